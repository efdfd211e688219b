"""Finding the JSON object in a reply, and reading its plain fields."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from council_flow.records.replies import Unreadable
from council_flow.replies import backslashes, json_slips
from council_flow.text import SURROGATE

Fields = dict[str, Any]

_OBJECT_START = re.compile(r"""\{\s*+(?:(?P<proper>")|['“]|//|\w++\s*+:)""")
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)
_NUMBER = re.compile(r"[+-]?(?:(?:(?!0)\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?")
_FALSE_STARTS = 20
"""Each one can cost a pass over the whole reply."""
_MOST_REPAIRS = 5
"""How many objects with slips are tried."""
_LONGEST_SHOWN = 80


def field_key(name: str) -> str:
    """Normalise a field's name, however its case and separators were written."""
    return "-".join(name.casefold().replace("_", " ").replace("-", " ").split())


def _as_fields(pairs: list[tuple[str, Any]]) -> Fields:
    """Key an object's values by `field_key`. Raises `Unreadable` if one name has two different values."""
    fields: Fields = {}
    for name, value in pairs:
        if fields.setdefault(field_key(name), value) != value:
            raise Unreadable(f"the field {shown(name)} is given twice")
    return fields


# Numbers stay as they were written, so that a vote for 3.10 is not one for 3.1.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_as_fields, parse_float=str, parse_int=str, parse_constant=str, strict=False
)


class _ObjectInText(NamedTuple):
    """A JSON object in a reply, with its span."""

    fields: Fields
    start: int
    end: int


def find_object(text: str, wanted: Collection[str]) -> tuple[Fields, str]:
    """Find the one JSON object with a wanted field. Return it, keyed by `field_key`, and the prose around.

    Numbers come back as text, and common slips in the JSON are repaired. Raises `Unreadable` if there is no
    such object, or if there are several that differ.
    """
    found: list[_ObjectInText] = []
    # An object whose first key has no double quotes may be a piece of code, so any other comes first.
    doubtful: list[_ObjectInText] = []
    errors: list[str] = []
    position = repairs = 0
    while len(errors) < _FALSE_STARTS:
        match = _OBJECT_START.search(text, position)
        if not match:
            break
        start, position = match.span()
        fields: Fields = {}
        if match["proper"]:
            try:
                fields, position = _decode_at(text, start)
            except json.JSONDecodeError as error:
                problem = error.msg.removesuffix(" at").lower()
                errors.append(f"{problem} at line {error.lineno}, column {error.colno}")
                position = max(error.pos, position)
            except RecursionError:
                raise Unreadable("the JSON is nested too deeply") from None
        if not fields and repairs < _MOST_REPAIRS:
            repairs += 1
            fields, position = json_slips.read_object(text, start, _as_fields) or ({}, position)
        if any(name in fields for name in wanted):
            candidates = found if match["proper"] else doubtful
            candidates.append(_ObjectInText(fields, start, position))
    found = found or doubtful
    if not found or len(errors) == _FALSE_STARTS:
        missing = f"the reply holds no JSON object with the fields {listed(wanted)}"
        raise Unreadable(f"the JSON is not valid: {errors[0]}" if errors else missing)
    fields, start, end = found[0]
    if any(other.fields != fields for other in found[1:]):
        raise Unreadable("the reply holds several different JSON objects, and must hold one")
    return fields, string(_FENCE.sub("", f"{text[:start]}\n{text[end:]}"))


def _decode_at(text: str, start: int) -> tuple[Fields, int]:
    """Decode the valid object at `start` and find its end, keeping the backslashes of formulas and paths."""
    fields, end = _DECODER.raw_decode(text, start)
    restored = backslashes.restore_in_json(text[start:end])
    if len(restored) > end - start:
        fields = _DECODER.decode(restored)
    return fields, end


def string(value: Any) -> str:
    """Return a field's text without outer space, or "" if it is not text.

    Lone surrogates are replaced, since they could never be stored.
    """
    return SURROGATE.sub("\ufffd", value).strip() if isinstance(value, str) else ""


def written_number(text: str) -> Decimal | None:
    """Read a text such as `1,200`, `-0.5` or `1e3` as a number. Return `None` if it is anything more."""
    text = text.replace("−", "-")
    return Decimal(text.replace(",", "")) if _NUMBER.fullmatch(text) else None


def pick(value: Any, allowed: Sequence[str]) -> str | None:
    """Find the one allowed value that this is, apart from case, spacing and the marks around it.

    Return `None` if none matches, or if several do and none exactly.
    """
    text = json.dumps(value) if isinstance(value, bool) else string(value)
    if text in allowed:
        return text
    bare = _bare(text)
    matches = [candidate for candidate in allowed if _bare(candidate) == bare]
    return matches[0] if bare and len(matches) == 1 else None


def read_choice(value: Any, options: Sequence[str]) -> str:
    """Return the option that a reply's `choice` names. Raises `Unreadable` if it names none."""
    choice = pick(value, options)
    if choice is None:
        given = "is missing" if value in (None, "") else f"is {shown(value)}"
        raise Unreadable(f'"choice" {given}, and must be one of {listed(options)}')
    return choice


def listed(values: Iterable[str]) -> str:
    """List values for a prompt or an error, each in double quotes."""
    return ", ".join(json.dumps(value, ensure_ascii=False) for value in values)


def shown(value: Any) -> str:
    """Describe a bad value briefly enough for an error message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if isinstance(value, str) and len(value) > _LONGEST_SHOWN:
        return f"a text of {len(value):,} characters"
    return string(json.dumps(value, ensure_ascii=False))


def _bare(text: str) -> str:
    """Strip a text of its case, extra spaces and surrounding marks, for comparing."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split()).strip(" .*`\"'“”‘’[]")
