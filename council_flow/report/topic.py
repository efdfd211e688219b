"""Gives a topic a title, and tells its prose from its code."""

import re
from typing import NamedTuple

from council_flow.report.escape import one_line
from council_flow.report.prose import excerpt
from council_flow.text import count

_LONGEST_TITLE = 160
_SEARCHED = 10_000
"""Only this many characters at the start of a topic are searched for a title or for code."""
_DIFF = re.compile(r"^(?:diff --git |Index: \S|--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_CHANGED_FILE = re.compile(r'^(?:diff --git .* "?b/|\+\+\+ (?!/dev/null)"?(?:b/)?)([^\t\n"]+)', re.MULTILINE)
_DEFINITION = re.compile(
    r"^(?:export |pub |public |async )*(?:def|class|func|function|fn) (\w+)", re.MULTILINE
)
# A line that ends as code does and is no list item, a directive, a declaration, or an indented statement.
_CODE_LINE = re.compile(
    r"(?!\s*(?:[-*>]|\d+\.) ).*[{};(\[]$|#[!i]|(?:import|from|def|class) \w|  +[\w\"].*[=(:]"
)
# A first paragraph of one line that reads as a sentence.
_QUESTION = re.compile(r"[^\W_a-z].*[.?:؟？。]\n\n")
# Front matter, or the headers of a mail or a commit.
_HEADERS = re.compile(
    r"---\n(?:.*\n){0,50}?---\n|(?:(?:From|commit) [0-9a-f]{7}|From: |Subject: )(?:.+\n)+\n"
)
_STATED_TITLE = re.compile(r"^(?:title|Subject): *(?:\[PATCH.*?\] *)?(['\"]?)(.+(?:\n .+)*)\1$", re.MULTILINE)
_PLAIN_FIRST_LINE = re.compile(r"[^\W_][^[\n]*(?:\n|$)")
_BOILERPLATE = re.compile(
    r"\W*(?:copyright [(©\d]|spdx-|licensed under|(?:status|date|authors?)\W*:)", re.IGNORECASE
)


class TopicView(NamedTuple):
    """A topic as reports show it: a title, its prose, and any code after that."""

    title: str
    prose: str
    code: str
    """A diff, source code or data, which follows the prose. Code that the prose fences is not here."""
    language: str = ""

    @property
    def is_title(self) -> bool:
        """Tell whether the title says all of the topic."""
        return not self.code and one_line(self.prose) == self.title


def read_topic(text: str) -> TopicView:
    """Split a topic into prose and code, and find it a title."""
    text = text.strip("\n")
    code_start, language = _find_code(text)
    prose, code = text[:code_start], text[code_start:]
    title = _stated_title(prose[:_SEARCHED].lstrip()) or _describe_code(text)
    return TopicView(excerpt(title, _LONGEST_TITLE), prose.strip("\n"), code, language)


def _find_code(text: str) -> tuple[int, str]:
    """Return where unfenced code starts, or the text's length if there is none, and its language if known."""
    diff = _DIFF.search(text)
    if diff and "```" not in text[: diff.start()]:
        return diff.start(), "diff"
    if "```" in text or not _looks_like_code(text):
        return len(text), ""
    question = _QUESTION.match(text)
    return (question.end() if question else 0), ""


def _looks_like_code(text: str) -> bool:
    """Tell whether several of the first lines, and more than two in five, look like code."""
    lines = [line[:200].rstrip() for line in text[:_SEARCHED].split("\n") if line.strip()]
    code_lines = [line for line in lines if _CODE_LINE.match(line)]
    return len(code_lines) > max(1, 0.4 * len(lines))


def _stated_title(prose: str) -> str:
    """Find the title in the front matter or mail headers, or else the first line that a reader would see.

    Lines such as a copyright notice or a date are passed over. Return "" if no title is found.
    """
    headers = _HEADERS.match(prose)
    if headers:
        stated = _STATED_TITLE.search(headers[0])
        if stated:
            return stated[2]
        prose = prose[headers.end() :].lstrip()
    # Most topics begin with a plain line, and need no Markdown parser loaded.
    begins_plainly = _PLAIN_FIRST_LINE.match(prose) and not _BOILERPLATE.match(prose)
    blocks = [prose] if begins_plainly else _visible_blocks(prose)
    for block in blocks:
        if _BOILERPLATE.match(block):
            continue
        unwrapped = re.sub(r"(?<![.?!])\n(?=[a-z])", " ", block)  # Rejoin a sentence that was wrapped.
        for line in unwrapped.split("\n"):
            if re.search(r"[^\W_]", line):
                return re.sub(r"^\*\*([^*]+)\*\*$", r"\1", line.strip())  # Take a bold line out of bold.
    return ""


def _visible_blocks(markdown: str) -> list[str]:
    """List the text of each paragraph and heading, without images and the targets of links."""
    from markdown_it import MarkdownIt

    blocks = []
    for token in MarkdownIt().disable(["emphasis", "backticks", "entity", "escape"]).parse(markdown):
        block = ""
        for part in token.children or ():
            if "break" in part.type:
                block += "\n"
            elif part.type != "image":
                block += part.content
        blocks.append(block)
    return blocks


def _describe_code(text: str) -> str:
    """Title code by the files that it changes, by the names that it defines, or else by its length."""
    for first_words, pattern in (("Changes to", _CHANGED_FILE), ("Code that defines", _DEFINITION)):
        names = list(dict.fromkeys(pattern.findall(text)))
        if names:
            return f"{first_words} {_list_in_short(names)}"
    lines = text.count("\n") + 1
    return f"{count(lines, 'line')} of code or data" if lines > 1 else text


def _list_in_short(names: list[str]) -> str:
    """Format `a`, `a and b`, `a, b and c`, or `a, b and 5 more`."""
    if len(names) == 1:
        return names[0]
    if len(names) > 3:
        names = [*names[:2], f"{len(names) - 2} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}"
