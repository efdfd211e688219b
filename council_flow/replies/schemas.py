"""The pieces from which the JSON Schemas of replies are built.

Every object is closed, with all of its fields required, and every list says how long it may be.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Schema = dict[str, Any]
_LENGTHS = ("minItems", "maxItems", "minLength")


class Field(NamedTuple):
    """One field of a JSON reply. The schema, the prompt's words and the host's form all come from it."""

    name: str
    schema: Schema
    words: str
    from_line: Callable[[str], Any] = str
    """Turns what a host typed after `Name:` into the field's value."""
    optional: bool = False
    """Whether a reply without it is still valid."""


class Prose(dict[str, Any]):
    """The schema of a text that the writer should fill in. `grammar.py` makes sure that a small one does."""

    def __init__(self) -> None:
        super().__init__(type="string")


def object_of(**fields: Schema) -> Schema:
    """Build the schema of an object that has exactly these fields."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def array_of(items: Schema, most: int, least: int = 0) -> Schema:
    """Build the schema of a list of `least` to `most` items."""
    schema: Schema = {"type": "array", "items": items}
    if least:
        schema["minItems"] = least
    schema["maxItems"] = most
    return schema


def without_counts(schema: Schema) -> Schema:
    """Copy a schema without the lengths of its lists and texts, which not every hosted API accepts."""
    copied = {}
    for key, value in schema.items():
        if key not in _LENGTHS:
            copied[key] = without_counts(value) if isinstance(value, dict) else value
    return copied


def some_text(required: bool = False) -> Schema:
    """Build the schema of a text, which may be empty unless it is `required`."""
    return {"type": "string", "minLength": 2} if required else {"type": "string"}


def one_of(values: Iterable[str]) -> Schema:
    """Build the schema of a text that is one of these values."""
    return {"type": "string", "enum": list(values)}
