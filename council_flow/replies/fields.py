"""Finding the JSON object in a reply, and reading its plain fields."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any

from council_flow.records.replies import Unreadable
from council_flow.replies import backslashes, json_slips
from council_flow.text import SURROGATE

Fields = dict[str, Any]

_OPENING = re.compile(r"""\{\s*+(?:(?P<proper>")|['“]|//|\w++\s*+:)""")
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)
_NUMBER = re.compile(r"[+-]?(?:(?:(?!0)\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?")
_FALSE_STARTS = 20
"""Each one can cost a pass over the whole reply."""
_MENDS = 5
"""How many objects with slips are tried."""
_SHOWN = 80


def field_key(name: str) -> str:
    """A field's name, however its case and separators were written."""
    return "-".join(name.casefold().replace("_", " ").replace("-", " ").split())


def _fields(pairs: list[tuple[str, Any]]) -> Fields:
    fields: Fields = {}
    for name, value in pairs:
        if fields.setdefault(field_key(name), value) != value:
            raise Unreadable(f"the field {shown(name)} is given twice")
    return fields


# Numbers stay as they were written, so that a vote for 3.10 is not one for 3.1.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_fields, parse_float=str, parse_int=str, parse_constant=str, strict=False
)


def find_object(text: str, wanted: Collection[str]) -> tuple[Fields, str]:
    """The one JSON object with a wanted field, and the prose around it. Its keys are `field_key`s."""
    found: list[tuple[Fields, int, int]] = []
    # An object whose first key has no double quotes may be a piece of code, so any other comes first.
    doubtful: list[tuple[Fields, int, int]] = []
    errors: list[str] = []
    position = slips = 0
    while len(errors) < _FALSE_STARTS and (opening := _OPENING.search(text, position)):
        start, position = opening.span()
        fields: Fields = {}
        if opening["proper"]:
            try:
                fields, position = _DECODER.raw_decode(text, start)
                restored = backslashes.restore_in_json(text[start:position])
                if len(restored) > position - start:
                    fields = _DECODER.decode(restored)
            except json.JSONDecodeError as error:
                problem = error.msg.removesuffix(" at").lower()
                errors.append(f"{problem} at line {error.lineno}, column {error.colno}")
                position = max(error.pos, position)
            except RecursionError:
                raise Unreadable("the JSON is nested too deeply") from None
        if not fields and (slips := slips + 1) <= _MENDS:
            fields, position = json_slips.read_object(text, start, _fields) or ({}, position)
        if any(name in fields for name in wanted):
            (found if opening["proper"] else doubtful).append((fields, start, position))
    found = found or doubtful
    if not found or len(errors) == _FALSE_STARTS:
        missing = f"the reply holds no JSON object with the fields {listed(wanted)}"
        raise Unreadable(f"the JSON is not valid: {errors[0]}" if errors else missing)
    fields, start, end = found[0]
    if any(other != fields for other, _, _ in found[1:]):
        raise Unreadable("the reply holds several different JSON objects, and must hold one")
    return fields, string(_FENCE.sub("", f"{text[:start]}\n{text[end:]}"))


def string(value: Any) -> str:
    """A field's text, or nothing if it is not text. Half a surrogate pair could never be written out."""
    return SURROGATE.sub("\ufffd", value).strip() if isinstance(value, str) else ""


def written_number(text: str) -> Decimal | None:
    """The number that a text is, such as `1,200`, `-0.5` or `1e3`, or `None` if it is anything more."""
    text = text.replace("−", "-")
    return Decimal(text.replace(",", "")) if _NUMBER.fullmatch(text) else None


def pick(value: Any, allowed: Sequence[str]) -> str | None:
    """The one allowed value that this is, apart from case, spacing and the marks around it."""
    text = json.dumps(value) if isinstance(value, bool) else string(value)
    if text in allowed:
        return text
    bare = _bare(text)
    matches = [candidate for candidate in allowed if _bare(candidate) == bare]
    return matches[0] if bare and len(matches) == 1 else None


def read_choice(value: Any, options: Sequence[str]) -> str:
    choice = pick(value, options)
    if choice is None:
        given = "is missing" if value in (None, "") else f"is {shown(value)}"
        raise Unreadable(f'"choice" {given}, and must be one of {listed(options)}')
    return choice


def listed(values: Iterable[str]) -> str:
    return ", ".join(json.dumps(value, ensure_ascii=False) for value in values)


def shown(value: Any) -> str:
    """A bad value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if isinstance(value, str) and len(value) > _SHOWN:
        return f"a text of {len(value):,} characters"
    return string(json.dumps(value, ensure_ascii=False))


def _bare(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split()).strip(" .*`\"'“”‘’[]")
