"""Giving scalars the types that the JSON Schema asks for, then validating against it."""

import functools
import json
import math
import operator
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from council_flow.resources import builtin_path
from council_flow.spec.nodes import Node
from council_flow.spec.problems import MOST_PROBLEMS, Problems, nearest, quote, suggest
from council_flow.text import count

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "false": False}
_SWITCHES = {**_BOOLEANS, "yes": True, "no": False, "on": True, "off": False}
_INTEGER = re.compile(r"[-+]?(?:[0-9]{1,18}|[0-9]{1,3}(?:_[0-9]{3}){1,5})")
_FLOAT = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_KINDS = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}
_EXAMPLES = {
    ("models", "object"): "name each model, as in models: {default: PROVIDER:NAME}",
    ("pack", "string"): "name one pack, or join several with `+`, as in product+engineering",
    ("extends", "string"): "name one spec; to build on two, let one of them extend the other",
    ("rounds", "array"): "list them, each as `- id: NAME`; a round's `repeat` sets its number of passes",
}
"""The help for keys whose wrong type is a misunderstanding, which the general advice would not cure."""
_NAME = {"type": "string", "minLength": 1}
CREDENTIAL_NAME = re.compile(r"(?i)(x-)?(api[_-]?key|key|token|secret|password|authorization)")


@functools.cache
def schema_of(kind: str) -> Schema:
    """The JSON Schema of a kind of file, with each reference to another of them filled in."""

    def resolve(part: Schema) -> Schema:
        if "$ref" not in part:
            return part
        name, _, pointer = part["$ref"].partition(".schema.json#/")
        return functools.reduce(operator.getitem, pointer.split("/"), schema_of(name))

    text = builtin_path("schemas", f"{kind}.schema.json").read_bytes()
    schema: Schema = json.loads(text, object_hook=resolve)
    return schema


def conform(raw: Node, schema: Schema, problems: Problems, *, validate: bool) -> Node:
    """A typed copy of the tree, in which whatever the schema refuses is reported and marked broken."""
    root = _typed(raw, branches(schema), problems)
    if validate and not root.broken:
        errors = islice(_validator()(schema).iter_errors(root.data()), 2 * MOST_PROBLEMS)
        # Unknown keys go first, so that a misspelt key is not also reported as missing.
        for error in sorted(errors, key=lambda error: error.validator != "additionalProperties"):
            _report(error, root, problems)
    return root


def refuse_newer(raw: Node, subject: str, problems: Problems) -> None:
    """Raise for a file of a later version, whose keys would otherwise be reported as mistakes."""
    version = raw["version"]
    if isinstance(version.value, str) and re.fullmatch("[2-9]|[1-9][0-9]+", version.value):
        message = f"{subject} of version {quote(version.value)}, and this release reads version 1"
        problems.add("bad-value", version, message, "upgrade council-flow")
        problems.raise_errors()


def branches(schema: Schema) -> dict[str, Schema]:
    """The schema that applies to each JSON type that is allowed."""
    found = {}
    for branch in schema.get("anyOf", [schema]):
        kinds = branch.get("type", [])
        found.update(dict.fromkeys([kinds] if isinstance(kinds, str) else kinds, branch))
    return found


def _typed(node: Node, allowed: dict[str, Schema], problems: Problems) -> Node:
    if node.broken:
        return node.holding(None)
    if isinstance(node.value, str):
        # Quotes make text only where any text is allowed, so `words: "200"` is a number.
        takes_text = not allowed or "enum" not in allowed.get("string", {"enum": ()})
        is_text = node.style and (takes_text or node.value in _NULLS)
        return node.holding(node.value if is_text else _scalar(node.value, allowed))
    if not node.value:
        return node.holding(node.value.copy())
    is_list = isinstance(node.value, list)
    schema = allowed.get("array" if is_list else "object", {})
    most = schema.get("maxItems" if is_list else "maxProperties", math.inf)
    if len(node.value) > most:
        message = f"{_name(node)} has {len(node.value):,} entries, past the limit of {most:,}"
        problems.add("limit", node.label, message, "use fewer")
        return node.as_broken()
    if is_list:
        each = branches(schema.get("items", {}))
        return node.holding([_typed(item, each, problems) for item in node.value])
    known, other = schema.get("properties", {}), schema.get("additionalProperties") or {}
    return node.holding(
        {k: _typed(v, branches(known.get(k, other)), problems) for k, v in node.value.items()}
    )


def _scalar(text: str, allowed: dict[str, Schema]) -> Any:
    """A plain scalar stays the words that were typed unless the schema has a use for another type."""
    if text in _NULLS and (not text or not allowed or "null" in allowed):
        return None
    booleans = _SWITCHES if "boolean" in allowed else {} if allowed else _BOOLEANS
    if text.lower() in booleans:
        return booleans[text.lower()]
    if not allowed or "integer" in allowed or "number" in allowed:
        if _INTEGER.fullmatch(text):
            return int(text)
        if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
            return int(number) if "integer" in allowed and number.is_integer() else number
    return text


@functools.cache
def _validator() -> Any:
    from jsonschema import Draft7Validator, ValidationError, validators

    def by_type(validator: Any, choices: list[Schema], value: Any, schema: Schema) -> Iterator[Any]:
        """Alternatives differ in type, so the one whose type fits holds the real mistakes."""
        fitting = next((each for each in choices if validator.is_type(value, each["type"])), None)
        yield from validator.descend(value, fitting) if fitting else [ValidationError("no type fits")]

    def items(validator: Any, each: Schema, value: Any, schema: Schema) -> Iterator[Any]:
        """Lists of names are most of a large spec, and sound ones need no descent."""
        for index, item in enumerate(value) if isinstance(value, list) else ():
            if not (each == _NAME and item and isinstance(item, str)):
                yield from validator.descend(item, each, path=index)

    return validators.extend(Draft7Validator, {"anyOf": by_type, "items": items})  # type: ignore[no-untyped-call]


def _report(error: "ValidationError", root: Node, problems: Problems) -> None:
    node = root
    for step in error.absolute_path:
        if node.broken:
            return
        node = node.value[int(step)] if isinstance(node.value, list) else node[str(step)]
    schema: Any = error.schema
    if node.broken or node.absent:
        return
    if error.validator == "additionalProperties":
        _unknown_keys(node, schema["properties"], problems)
    elif error.validator == "required":
        for key in (key for key in schema["required"] if key not in node.entries):
            fix = "add `version: 1`" if key == "version" else f"add `{key}`"
            problems.add("missing-key", node, f"`{key}` is missing", fix)
            node.value[key] = Node(None, node.source, node.line, node.column, broken=True)
    elif "propertyNames" in error.schema_path:
        entry = node[str(error.instance)]
        message = f"{quote(error.instance)} cannot be an id"
        hint = "; `name` takes any text" if _name(node) == "`personas`" else ""
        problems.add("bad-id", entry.label, message, schema["patternErrorMessage"] + hint)
    else:
        code, message, fix = _describe(str(error.validator), schema, node)
        problems.add(code, node if node.value is not None else node.label, message, fix)
        node.mark_broken()


def _unknown_keys(node: Node, known: Schema, problems: Problems) -> None:
    params = known.get("params", {}).get("properties", {})
    for key in [key for key in node.entries if key not in known]:
        entry = node.value.pop(key)
        if CREDENTIAL_NAME.fullmatch(key) and (params or not nearest(key, known)):
            report_credential(entry.label, problems)
            continue
        meant = nearest(key, known)
        fix = suggest(key, known)
        if param := nearest(key, params, 0.8):
            meant, fix = None, f"did you mean `{param}`? It goes under `params`"
            fix = "put it under `params`" if param == key else fix
        elif not meant and (misplaced := nearest(key, _homes(), 0.85)):
            here = "" if "version" in known else f"; here, {fix}"
            fix = f"`{misplaced}` belongs under {' or '.join(_homes()[misplaced])}{here}"
        elif entry.value is None and " " in key:
            meant, fix = None, "inside { }, a comma ends the value: quote text that holds one"
        elif entry.value is None and ":" in key:
            meant, fix = nearest(key.partition(":")[0], known), "put a space after the colon"
        problems.add("unknown-key", entry.label, f"unknown key {quote(key)}", fix)
        if meant and meant not in node.entries:
            entry.mark_broken()
            node.value[meant] = entry


def report_credential(at: Node, problems: Problems) -> None:
    fix = "keep it in an environment variable, name that in `api_key_env`, and revoke it if it was shared"
    if not problems.has("literal-key", at):
        problems.add("literal-key", at, "a credential is written in the file", fix)


@functools.cache
def _homes() -> dict[str, list[str]]:
    """Where in a spec each key belongs, for a key that was written at the wrong level."""
    homes: dict[str, list[str]] = {}

    def visit(schema: Schema, path: str) -> None:
        for branch in schema.get("anyOf", [schema]):
            for key, child in branch.get("properties", {}).items():
                homes.setdefault(key, []).append(f"`{path}`" if path else "the top level of a spec")
                visit(child, f"{path}.{key}".lstrip("."))
            if child := branch.get("additionalProperties"):
                visit(child, f"{path}.ID")
            if child := branch.get("items"):
                visit(child, f"{path}[]")

    visit(schema_of("spec"), "")
    return homes


def _name(node: Node) -> str:
    return quote(node.key.value) if node.key else "the file" if node.column == 1 else "this item"


def _describe(keyword: str, schema: Schema, node: Node) -> tuple[str, str, str]:
    name, value = _name(node), node.value
    if keyword in ("type", "anyOf"):
        return "wrong-type", *_wrong_type(schema, node)
    if keyword == "enum":
        choices = [str(choice) for choice in schema["enum"] if choice is not None]
        fix = suggest(str(value), choices) if len(choices) > 1 else f"write `{choices[0]}`"
        if node.key and node.key.value in ("sees", "options"):
            fix += " A list goes in brackets" if fix.endswith("?") else "; or a list, in brackets"
        elif node.key and node.key.value == "size":
            fix = "write a whole number, or `models`"
        return "bad-value", f"{name} cannot be {quote(value)}", fix
    if keyword == "pattern":
        code = "bad-id" if name == "`id`" else "bad-value"
        return code, f"{name} cannot be {quote(value)}", schema["patternErrorMessage"]
    bound = schema[keyword]
    if keyword in ("minLength", "minItems", "minProperties"):
        fix = "give it a value, or remove it" if bound == 1 else f"give it at least {count(bound, 'item')}"
        return "bad-value", f"{name} is {'too short' if value else 'empty'}", fix
    if keyword == "maxLength":
        return "limit", f"{name} is past the limit of {bound:,} characters", "shorten it"
    relation = {"minimum": "at least", "exclusiveMinimum": "more than", "maximum": "at most"}[keyword]
    return "bad-value", f"{name} cannot be {quote(value)}", f"make it {relation} {bound:,}"


def _wrong_type(schema: Schema, node: Node) -> tuple[str, str]:
    allowed, value = branches(schema), node.value
    wanted = " or ".join(
        " or ".join(f"`{choice}`" for choice in branch["enum"] if choice)
        if "enum" in branch
        else _KINDS[kind]
        for kind, branch in allowed.items()
        if kind != "null"
    )
    found = {type(None): "empty", dict: "a mapping", list: "a list"}.get(type(value)) or quote(value)
    fix = f"write {wanted}"
    example = _EXAMPLES.get((node.key.value, next(iter(allowed)))) if node.key else None
    if example and "anyOf" not in schema:
        fix = example
    elif "array" in allowed and isinstance(value, str):
        fix = "put the items in brackets, as in [a, b]"
    elif "array" in allowed and isinstance(value, dict):
        fix = "start each item with `- `"
    elif "string" in allowed and isinstance(value, dict | list):
        fix = "if this is meant as text, put it in quotes"
    elif "number" in allowed or "integer" in allowed:
        fix = "write it in digits, with no unit or thousands separator, and `.` as the decimal point"
    elif "object" in allowed and (keys := list(allowed["object"].get("properties", {}))):
        fix = f"write `key: value` pairs, with keys such as {', '.join(keys[:3])}"
    elif "object" in allowed:
        fix = "write `ID: ...` for each entry, with no `-` before it"
    return f"{_name(node)} must be {wanted}, but is {found}", fix
