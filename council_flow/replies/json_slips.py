"""Reading JSON that has a model's usual slips, such as a trailing comma or a bare quotation mark.

json-repair makes something of any input, and on the way it may close a cut-off reply, drop words or round a
number. So it is shown only the object's outline, and its reading counts only if it accounts for all of that.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from council_flow.replies.backslashes import restore_in_string

LONGEST_OUTLINE, MOST_MARKS = 12_000, 600
"""Characters, and quotation marks and brackets, outside well-formed strings. On hostile input, the time that
json-repair takes grows with their product."""
_MARK = re.compile(r"""("[0-9]{6}")|["'“(\[]""")

# Each well-formed string, escape and number becomes a six-digit key, so any digits in an outline are keys.
_FIRST_KEY = 100_000
_KEY = re.compile(r"[0-9]{6}")
_PIECE = re.compile(
    r'(?<=[{\[,:\s])"(?P<string>(?:[^"\\]|\\.)++)"(?=\s*+[,:}\]"/#])'
    r"|(?P<exact>(?:\\u[0-9a-fA-F]{4})++|\\.|-?[0-9][0-9.]*+(?:[eE][-+]?[0-9]++)?)|[{}]",
    re.DOTALL,
)
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})++|\\(.)", re.DOTALL)
_QUOTES = "\"'“”"
_BETWEEN_VALUES = re.compile(rf"(?:[\s,:{_QUOTES}]|//[^\n]*+|#[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_OPEN_STRING = re.compile(rf"[:\[]\s*+[{_QUOTES}][\s,:\]}}]*+\Z")

MakeObject = Callable[[list[tuple[str, Any]]], Any]


def read_object(text: str, start: int, make_object: MakeObject) -> tuple[Any, int] | None:
    """Read the object that opens at `start`, and find its end. Return `None` if that would take a guess.

    Numbers come back as they were written, as text.

    `make_object` builds each object from its pairs of name and value.
    """
    found = _outline(text, start)
    if not found:
        return None
    outline, hidden, end = found
    if _MARK.findall(outline).count("") > MOST_MARKS:
        return None
    from json_repair import loads

    def restored(value: Any) -> Any:
        """Put the hidden strings, escapes and numbers back in place of their keys."""
        if isinstance(value, dict):
            return make_object([(restored(name), restored(item)) for name, item in value.items()])
        if isinstance(value, list):
            return [restored(item) for item in value]
        if value is None or isinstance(value, bool):
            return value
        return _unescaped(_KEY.sub(lambda key: hidden[int(key[0]) - _FIRST_KEY], str(value)))

    try:
        value = loads(outline, skip_json_loads=True)
        if not isinstance(value, dict) or not _accounts_for(value, outline):
            return None
        return restored(value), end
    except (ValueError, IndexError, RecursionError):
        return None


def _outline(text: str, start: int) -> tuple[str, list[str], int] | None:
    """Replace the object's strings, escapes and numbers with keys.

    Return that outline, the replaced parts and the object's end, or `None` if it never ends.

    It is also `None` if the outline grows past `LONGEST_OUTLINE`.
    """
    outline, depth, position = "", 0, start
    hidden: list[str] = []
    for piece in _PIECE.finditer(text, start):
        outline += text[position : piece.start()]
        position = piece.end()
        if len(outline) > LONGEST_OUTLINE:
            break
        part = piece["string"] or piece["exact"]
        if part:
            key = str(_FIRST_KEY + len(hidden))
            outline += f'"{key}"' if piece["string"] else key
            hidden.append(part)
        else:
            outline += piece[0]
            depth += 1 if piece[0] == "{" else -1
            if not depth:
                return outline, hidden, position
    return None


def _accounts_for(value: Any, outline: str) -> bool:
    """Tell whether `value`, which json-repair read from the outline, neither loses nor invents anything.

    The outline must hold the value's parts in order, with only punctuation and comments between them, and
    must not be cut off inside a string.
    """
    position = 0
    for part in filter(None, _parts(value)):
        spellings = {"true": "[Tt]rue", "false": "[Ff]alse", "null": "null|None"}
        if part in spellings:
            found = re.compile(spellings[part]).search(outline, position)
            start, end = found.span() if found else (-1, -1)
        else:
            start = outline.find(part, position)
            end = start + len(part)
        if start < 0 or not _BETWEEN_VALUES.fullmatch(outline, position, start):
            return False
        is_text = part not in ("{", "}", "[", "]")
        unclosed = is_text and outline[start - 1] in _QUOTES and outline[end : end + 1] not in _QUOTES
        if unclosed or part.count('"') % 2:
            return False
        position = end
    cut_off = outline.count('"') % 2 or _OPEN_STRING.search(outline)
    return position == len(outline) and not cut_off


def _parts(value: Any) -> Iterator[str]:
    """Yield a value's brackets, names and plain values in the order in which JSON writes them."""
    if isinstance(value, dict):
        yield "{"
        for name, item in value.items():
            yield from _parts(name)
            yield from _parts(item)
        yield "}"
    elif isinstance(value, list):
        yield "["
        for item in value:
            yield from _parts(item)
        yield "]"
    else:
        yield value if isinstance(value, str) else json.dumps(value)


def _unescaped(text: str) -> str:
    """Decode a string's escapes, and keep the single backslashes of a path or a formula."""

    def decoded(escape: re.Match[str]) -> str:
        return "'" if escape[1] == "'" else str(json.loads(f'"{escape[0]}"'))

    return _ESCAPE.sub(decoded, restore_in_string(text))
