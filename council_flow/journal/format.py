"""Turning records into the JSON that a run directory stores, and back.

The records' own definitions are the format. It only grows, by fields that have defaults. To rename an
attribute without changing a stored byte, give it `msgspec.field(name=OLD_NAME)`.
"""

import re
from typing import Any, TypeVar, get_args

import msgspec

from council_flow.journal import events as ev
from council_flow.journal.upgrade import upgrade_entry

T = TypeVar("T")
FORMAT = 1

ENTRIES: dict[str, type[ev.Event]] = {kind.__struct_config__.tag: kind for kind in get_args(ev.Event)}
"""The class of each entry of a journal, by its stored `type`."""


def to_stored(record: Any) -> Any:
    """Convert a record to the JSON value that is stored."""
    # A plug-in may leave an SDK's own objects in a reply, which must not cost that reply.
    return msgspec.to_builtins(record, enc_hook=repr)


def from_stored(record: type[T], stored: Any) -> T:
    """Convert a stored value to its record.

    Raises `KeyError` for a key from a newer release, and `ValueError` for a value of the wrong type.
    """
    try:
        return msgspec.convert(stored, record, strict=False)
    except msgspec.ValidationError as error:
        if unknown := re.match(r"Object contains unknown field `(.*?)`", str(error)):
            raise KeyError(unknown[1]) from None
        raise ValueError(str(error)) from None


def read_entry(stored: dict[str, Any]) -> ev.Event:
    """Convert a journal's entry, which any release may have written. Raises as `from_stored` does.

    `stored` is upgraded in place. An unknown `type` raises `KeyError` too.
    """
    kind = ENTRIES[stored["type"]]
    upgrade_entry(stored)
    return from_stored(kind, stored)
