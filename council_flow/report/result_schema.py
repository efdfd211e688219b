"""Generates schemas/result.schema.json from the result's types. `make docs` writes the file."""

import json
import re
from typing import Any, TypedDict, get_type_hints

import msgspec

from council_flow.report import result_types
from council_flow.report.result_fields import ResultFields

_HEAD = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "council_flow result",
    "description": (
        "The content of result.json, and of --json on the commands that act on a run. "
        "A later release may add keys."
    ),
}


def result_schema_text() -> str:
    """Return the text of schemas/result.schema.json."""
    # These are the names that result_fields.py imports only for the type checker.
    names = {"types": result_types, **vars(result_types)}
    keys = get_type_hints(result_types.EnvelopeJson, include_extras=True)
    keys |= get_type_hints(ResultFields, localns=names, include_extras=True)
    document_type = TypedDict("DocumentJson", keys)  # type: ignore[misc]
    _, components = msgspec.json.schema_components([document_type, result_types.ErrorJson])

    definitions = {}
    for class_name, definition in components.items():
        del definition["title"]
        _allow_older_results(definition)
        definitions[_definition_name(class_name)] = definition
    document = definitions.pop("document")
    text = json.dumps({**_HEAD, **document, "$defs": definitions}, indent=2)
    return re.sub(r"(?<=#/\$defs/)\w+", lambda reference: _definition_name(reference[0]), text) + "\n"


def _allow_older_results(definition: dict[str, Any]) -> None:
    """Take the keys marked `ADDED_LATER` out of an object's `required`, and drop that mark, in place."""
    for key, schema in definition["properties"].items():
        if schema.pop(result_types.ADDED_LATER_KEYWORD, False):
            definition["required"].remove(key)


def _definition_name(class_name: str) -> str:
    """Name a type's entry in `$defs`: `ScorePartJson` becomes `score_part`."""
    words = re.findall(r"[A-Z][a-z]*", class_name.removesuffix("Json"))
    return "_".join(words).lower()
