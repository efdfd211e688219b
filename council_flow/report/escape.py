"""Anyone's text as Markdown that shows that text, and nothing else.

Emphasis, lists and code keep their meaning, so that prose reads as it was written. Headings, rules, tables,
quotations, links, images and HTML lose theirs.
"""

import re
from collections.abc import Callable, Iterable

from council_flow.text import printable

# `<` becomes an entity: GitHub lets a bare URL swallow a backslash, which would leave the tag after it live.
# For the same reason a code span is kept only after white space.
_CODE_SPAN = r"(?P<code>(?<!\S)`[^`\n]+`(?!`))|"
_MARKUP = r"\\(?=[!-/:-@\[-`{-~]|$)|`|<(?=\S)|&(?=#?\w+;)|(?<=!)\[|(?<=\])[(:]"
_IN_PROSE = re.compile(_CODE_SPAN + _MARKUP, re.MULTILINE)
_IN_CELL = re.compile(_MARKUP + r"|\|")
_BLOCK_START = re.compile(
    r"^((?:[ \t]*(?:[-+*]|\d{1,9}[.)])(?=[ \t]))*+[ \t]*+)(?=[#>]|~~~|[-=_*:|][-=_*:| \t]*$)", re.MULTILINE
)
_LIST_START = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=[-+*](?: |$)))")
_BULLETS_ONLY = re.compile(r"^([ \t]*)(?=[-*][-* \t]*$)", re.MULTILINE)
RIGHT_TO_LEFT = re.compile(
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_ISOLATES = {"ltr": "\u2066{}\u2069", "rtl": "\u2067{}\u2069"}
_FENCE = re.compile(r"```([\w+#.-]*) *")


def _plain(match: re.Match[str]) -> str:
    return match[0] if match.lastgroup else "&lt;" if match[0] == "<" else "\\" + match[0]


def _lines(text: str) -> str:
    return printable(text).replace("\u2028", "\n").replace("\u2029", "\n").strip("\n")


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def direction(text: str) -> str:
    """`rtl` or `ltr`, by most of the words. The first letter is no guide: it may begin a product's name."""
    words = re.findall(r"[^\W\d_]+", text) if RIGHT_TO_LEFT.search(text) else []
    return "rtl" if words and 2 * sum(bool(RIGHT_TO_LEFT.match(w)) for w in words) >= len(words) else "ltr"


def isolated(text: str, names: Iterable[str], escape: Callable[[str], str], html: bool = False) -> str:
    """Escape text, and give it and each of the `names` in it a direction of its own if it needs one.

    Without that, a right-to-left option pulls the figures and words beside it out of their order.
    """

    def wrap(shown: str, way: str) -> str:
        return f'<bdi dir="{way}">{shown}</bdi>' if html else _ISOLATES[way].format(shown)

    escaped = escape(text)
    if not RIGHT_TO_LEFT.search(text):
        return escaped
    inner = sorted({escape(name) for name in names} - {escaped}, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, inner)) or '(?!)'})(?!\w)")
    own_words = pattern.sub("", escaped)
    return wrap(pattern.sub(lambda name: wrap(name[0], direction(name[0])), escaped), direction(own_words))


def prose(text: str) -> str:
    """Escape any number of lines."""
    escaped = _BULLETS_ONLY.sub(r"\1\\", _IN_PROSE.sub(_plain, _lines(text)))
    return _BLOCK_START.sub(r"\1\\", escaped)


def inline(text: str) -> str:
    """Escape text as one line, or as part of one."""
    return _LIST_START.sub(r"\1\\", prose(one_line(text)))


def heading(text: str) -> str:
    return inline(text).replace(" #", " \\#")


def cell(text: str) -> str:
    return _IN_CELL.sub(_plain, one_line(text))


def quote(text: str) -> str:
    """Make a block quotation that nothing inside can end. Fenced code stays code, under our own fence."""
    pieces: list[str] = []
    pending: list[str] = []
    language: str | None = None
    for line in _lines(text).split("\n"):
        if language is None and (opening := _FENCE.fullmatch(line)):
            pieces += [prose("\n".join(pending))] if pending else []
            pending, language = [], opening[1]
        elif language is not None and line.rstrip() == "```":
            pieces.append(fenced("\n".join(pending), language))
            pending, language = [], None
        else:
            pending.append(line)
    if language is not None:
        pending.insert(0, "```" + language)
    pieces += [prose("\n".join(pending))] if pending else []
    return "\n".join(f"> {line}" if line else ">" for line in "\n\n".join(pieces).split("\n"))


def ticks(text: str, least: int) -> str:
    """A run of backticks that none in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str) -> str:
    fence = ticks(line := one_line(text), 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def fenced(code: str, language: str) -> str:
    fence = ticks(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"
