"""The pieces from which the JSON Schemas of replies are built.

Every object is closed, with all of its fields required, and every list says how long it may be.
"""

from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]
_LENGTHS = ("minItems", "maxItems", "minLength")


def object_of(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def array_of(items: Schema, most: int, least: int = 0) -> Schema:
    return {"type": "array", "items": items, **({"minItems": least} if least else {}), "maxItems": most}


def without_counts(schema: Any) -> Any:
    """A schema without the lengths of its lists and texts, which not every hosted API accepts."""
    if not isinstance(schema, dict):
        return schema
    return {key: without_counts(each) for key, each in schema.items() if key not in _LENGTHS}


def some_text(required: bool = False) -> Schema:
    return {"type": "string", "minLength": 2} if required else {"type": "string"}


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(values)}
