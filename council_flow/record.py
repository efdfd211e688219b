"""The base of the program's immutable records. One definition gives a record's type and its stored JSON."""

from typing import Any, dataclass_transform

import msgspec


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A frozen `msgspec.Struct`. Copy one with `msgspec.structs.replace`.

    A field that holds its default is not stored, so the default of a stored field must never change.
    """


def as_dict(record: Record) -> dict[str, Any]:
    """Convert a record, and those inside it, to dicts that have every field, defaults included."""
    return {name: _plain(getattr(record, name)) for name in record.__struct_fields__}


def _plain(value: Any) -> Any:
    """Convert each record in a value to a dict, looking inside dicts, lists and tuples."""
    if isinstance(value, Record):
        return as_dict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value
