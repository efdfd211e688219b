"""Gives a topic a title, and tells its prose from its code."""

import re
from typing import NamedTuple

from council_flow.report.escape import one_line
from council_flow.report.prose import excerpt
from council_flow.text import count

_LONGEST_TITLE, _OPENING = 160, 10_000
"""Characters. Only a topic's opening is searched for a title."""
_DIFF = re.compile(r"^(?:diff --git |Index: \S|--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_CHANGED_FILE = re.compile(r'^(?:diff --git .* "?b/|\+\+\+ (?!/dev/null)"?(?:b/)?)([^\t\n"]+)', re.MULTILINE)
_DEFINITION = re.compile(
    r"^(?:export |pub |public |async )*(?:def|class|func|function|fn) (\w+)", re.MULTILINE
)
_CODE_LINE = re.compile(
    r"(?!\s*(?:[-*>]|\d+\.) ).*[{};(\[]$|#[!i]|(?:import|from|def|class) \w|  +[\w\"].*[=(:]"
)
_QUESTION = re.compile(r"[^\W_a-z].*[.?:؟？。]\n\n")
_HEADERS = re.compile(
    r"---\n(?:.*\n){0,50}?---\n|(?:(?:From|commit) [0-9a-f]{7}|From: |Subject: )(?:.+\n)+\n"
)
_STATED_TITLE = re.compile(r"^(?:title|Subject): *(?:\[PATCH.*?\] *)?(['\"]?)(.+(?:\n .+)*)\1$", re.MULTILINE)
_BOILERPLATE = re.compile(
    r"\W*(?:copyright [(©\d]|spdx-|licensed under|(?:status|date|authors?)\W*:)", re.IGNORECASE
)


class Topic(NamedTuple):
    title: str
    prose: str
    code: str
    """A diff, source code or data, which follows the prose. Code that the prose fences is not here."""
    language: str = ""

    @property
    def is_title(self) -> bool:
        """Whether the title says all of it."""
        return not self.code and one_line(self.prose) == self.title


def read_topic(text: str) -> Topic:
    text = text.strip("\n")
    start, language = len(text), ""
    lines = [line[:200].rstrip() for line in text[:_OPENING].split("\n") if line.strip()]
    if (diff := _DIFF.search(text)) and "```" not in text[: diff.start()]:
        start, language = diff.start(), "diff"
    elif "```" not in text and sum(bool(_CODE_LINE.match(line)) for line in lines) > max(1, 0.4 * len(lines)):
        start = question.end() if (question := _QUESTION.match(text)) else 0
    title = _stated_title(text[: min(start, _OPENING)].lstrip()) or _describe_code(text)
    return Topic(excerpt(title, _LONGEST_TITLE), text[:start].strip("\n"), text[start:], language)


def _stated_title(prose: str) -> str:
    """The title in the front matter or mail headers, or else the first line that a reader would see."""
    if headers := _HEADERS.match(prose):
        if stated := _STATED_TITLE.search(headers[0]):
            return stated[2]
        prose = prose[headers.end() :].lstrip()
    blocks = [prose]
    if not re.match(r"[^\W_][^[\n]*(?:\n|$)", prose) or _BOILERPLATE.match(prose):
        from markdown_it import MarkdownIt

        tokens = MarkdownIt().disable(["emphasis", "backticks", "entity", "escape"]).parse(prose)
        inlines = ([part for part in token.children or () if part.type != "image"] for token in tokens)
        blocks = [
            "".join("\n" if "break" in part.type else part.content for part in parts) for parts in inlines
        ]
    kept = "\n".join(re.sub(r"(?<![.?!])\n(?=[a-z])", " ", b) for b in blocks if not _BOILERPLATE.match(b))
    first = next((line for line in kept.split("\n") if re.search(r"[^\W_]", line)), "")
    return re.sub(r"^\*\*([^*]+)\*\*$", r"\1", first.strip())


def _describe_code(text: str) -> str:
    for opening, pattern in (("Changes to", _CHANGED_FILE), ("Code that defines", _DEFINITION)):
        if names := list(dict.fromkeys(pattern.findall(text))):
            shown = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"]
            return f"{opening} {' and '.join(filter(None, [', '.join(shown[:-1]), shown[-1]]))}"
    return f"{count(text.count(chr(10)) + 1, 'line')} of code or data" if "\n" in text else text
