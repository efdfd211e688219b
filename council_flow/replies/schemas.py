"""The pieces from which the JSON Schemas of replies are built.

Hosted APIs get only what all of them enforce: closed objects with every field required, and no lengths or
counts. A steered model's grammar also takes counts and patterns, which save it slow tokens.
"""

from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]


def object_of(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def array_of(items: Schema, **counts: int) -> Schema:
    return {"type": "array", "items": items, **counts}


def some_text(steered: bool = False) -> Schema:
    return {"type": "string", "minLength": 2} if steered else {"type": "string"}


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(values)}
