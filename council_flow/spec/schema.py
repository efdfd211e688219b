"""Giving scalars the types that the JSON Schema asks for, then validating against it."""

import functools
import json
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from council_flow.limits import GROUP_DEPTH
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
_TYPE_NAMES = {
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
_NAME_SCHEMA = {"type": "string", "minLength": 1}
CREDENTIAL_NAME = re.compile(r"(?i)(x-)?(api[_-]?key|key|token|secret|password|authorization)")


@functools.cache
def schema_of(kind: str) -> Schema:
    """Load the JSON Schema of a kind of file, with each reference to another schema filled in."""

    def resolve(part: Schema) -> Schema:
        """Replace a `$ref` with the part of another schema that it points to."""
        if part.get("$ref", "#").startswith("#"):
            return part
        name, _, pointer = part["$ref"].partition(".schema.json#/")
        target = schema_of(name)
        for key in pointer.split("/"):
            target = target[key]
        return target

    text = builtin_path("schemas", f"{kind}.schema.json").read_bytes()
    schema: Schema = json.loads(text, object_hook=resolve)
    if kind == "spec":
        rounds = schema["properties"]["rounds"]
        rounds["items"] = _nested_entry(rounds["items"], GROUP_DEPTH)
    return schema


def _nested_entry(entry: Schema, depth: int) -> Schema:
    """Copy the schema of an entry of `rounds`, with its reference to itself filled in `depth` times.

    Groups any deeper are refused as the rounds are merged.
    """
    inner = _nested_entry(entry, depth - 1) if depth else {}
    rounds = {**entry["properties"]["rounds"], "items": inner}
    return {**entry, "properties": {**entry["properties"], "rounds": rounds}}


def conform(raw: Node, schema: Schema, problems: Problems, *, validate: bool) -> Node:
    """Copy a tree with its scalars typed. With `validate`, report and mark broken what the schema refuses."""
    root = _typed(raw, branches(schema), problems)
    if validate and not root.broken:
        errors = islice(_validator()(schema).iter_errors(root.data()), 2 * MOST_PROBLEMS)
        # Unknown keys go first, so that a misspelt key is not also reported as missing.
        for error in sorted(errors, key=lambda error: error.validator != "additionalProperties"):
            _report(error, root, problems)
    return root


def refuse_newer(raw: Node, subject: str, problems: Problems) -> None:
    """Raise `SpecError` for a file of a later version, whose keys would otherwise be reported as mistakes.

    `subject` opens the message, as in "this lock file is".
    """
    version = raw["version"]
    if isinstance(version.value, str) and re.fullmatch("[2-9]|[1-9][0-9]+", version.value):
        message = f"{subject} of version {quote(version.value)}, and this release reads version 1"
        problems.add("bad-value", version, message, "upgrade council-flow")
        problems.raise_errors()


def branches(schema: Schema) -> dict[str, Schema]:
    """Map each JSON type that a schema allows to the schema that applies to it. Empty means any type."""
    found = {}
    for branch in schema.get("anyOf", [schema]):
        types = branch.get("type", [])
        if isinstance(types, str):
            types = [types]
        found.update(dict.fromkeys(types, branch))
    return found


def _typed(node: Node, allowed: dict[str, Schema], problems: Problems) -> Node:
    """Copy a node, giving each scalar one of the `allowed` types. Report a collection that is too long."""
    if node.broken:
        return node.holding(None)
    if isinstance(node.value, str):
        # Quotes make text only where any text is allowed, so `words: "200"` is a number.
        takes_text = not allowed or ("string" in allowed and "enum" not in allowed["string"])
        is_text = node.style and (takes_text or node.value in _NULLS)
        return node.holding(node.value if is_text else _scalar(node.value, allowed))
    if not node.value:
        return node.holding(node.value.copy())
    is_list = isinstance(node.value, list)
    schema = allowed.get("array" if is_list else "object", {})
    most = schema.get("maxItems" if is_list else "maxProperties", math.inf)
    if len(node.value) > most:
        message = f"{_subject(node)} has {len(node.value):,} entries, past the limit of {most:,}"
        problems.add("limit", node.label, message, "use fewer")
        return node.as_broken()
    if is_list:
        item_types = branches(schema.get("items", {}))
        return node.holding([_typed(item, item_types, problems) for item in node.value])
    known, other = schema.get("properties", {}), schema.get("additionalProperties") or {}
    entries = {}
    for key, child in node.value.items():
        entries[key] = _typed(child, branches(known.get(key, other)), problems)
    return node.holding(entries)


def _scalar(text: str, allowed: dict[str, Schema]) -> Any:
    """Read text as null, a boolean or a number if the schema has a use for that, or else keep the text."""
    if text in _NULLS and (not text or not allowed or "null" in allowed):
        return None
    word = text.lower()
    if "boolean" in allowed and word in _SWITCHES:
        return _SWITCHES[word]
    if not allowed and word in _BOOLEANS:
        return _BOOLEANS[word]
    if not allowed or "integer" in allowed or "number" in allowed:
        if _INTEGER.fullmatch(text):
            return int(text)
        if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
            number = float(text)
            return int(number) if "integer" in allowed and number.is_integer() else number
    return text


@functools.cache
def _validator() -> Any:
    """Make the validator class, with a more exact `anyOf` and a faster `items` than jsonschema's own."""
    from jsonschema import Draft7Validator, ValidationError, validators

    def by_type(validator: Any, choices: list[Schema], value: Any, schema: Schema) -> Iterator[Any]:
        """Validate against the one alternative whose type fits, since that one holds the real mistakes."""
        for choice in choices:
            if validator.is_type(value, choice["type"]):
                yield from validator.descend(value, choice)
                return
        yield ValidationError("no type fits")

    def items(validator: Any, item_schema: Schema, value: Any, schema: Schema) -> Iterator[Any]:
        """Validate a list's items, skipping valid names, which are most of a large spec."""
        if not isinstance(value, list):
            return
        for index, item in enumerate(value):
            is_valid_name = item_schema == _NAME_SCHEMA and item and isinstance(item, str)
            if not is_valid_name:
                yield from validator.descend(item, item_schema, path=index)

    return validators.extend(Draft7Validator, {"anyOf": by_type, "items": items})  # type: ignore[no-untyped-call]


def _report(error: "ValidationError", root: Node, problems: Problems) -> None:
    """Report one of the validator's errors at its node, unless a mistake there is already reported.

    The tree is changed so that later checks stay silent: a bad value or a missing key becomes a broken node,
    and an unknown key is removed.
    """
    node = root
    for step in error.absolute_path:
        if node.broken:
            return
        node = node.value[int(step)] if isinstance(node.value, list) else node[str(step)]
    schema: Any = error.schema
    if node.broken or node.absent:
        return
    if error.validator == "additionalProperties":
        _report_unknown_keys(node, schema["properties"], problems)
    elif error.validator == "required":
        missing = [key for key in schema["required"] if key not in node.entries]
        for key in missing:
            fix = "add `version: 1`" if key == "version" else f"add `{key}`"
            problems.add("missing-key", node, f"`{key}` is missing", fix)
            node.value[key] = Node(None, node.source, node.line, node.column, broken=True)
    elif "propertyNames" in error.schema_path:
        entry = node[str(error.instance)]
        message = f"{quote(error.instance)} cannot be an id"
        hint = "; `name` takes any text" if _subject(node) == "`personas`" else ""
        problems.add("bad-id", entry.label, message, schema["patternErrorMessage"] + hint)
    else:
        code, message, fix = _describe(str(error.validator), schema, node)
        problems.add(code, node if node.value is not None else node.label, message, fix)
        node.mark_broken()


def _report_unknown_keys(node: Node, known: Schema, problems: Problems) -> None:
    """Report and remove the keys of a mapping that are not among the `known` properties.

    A key such as `api_key` may be reported as a credential instead. A misspelt key leaves a broken node under
    the key that was meant.
    """
    is_model = bool(_params_of(known))
    unknown = [key for key in node.entries if key not in known]
    for key in unknown:
        entry = node.value.pop(key)
        if CREDENTIAL_NAME.fullmatch(key) and (is_model or not nearest(key, known)):
            report_credential(entry.label, problems)
            continue
        meant, fix = _guess_key(key, entry, known)
        problems.add("unknown-key", entry.label, f"unknown key {quote(key)}", fix)
        if meant and meant not in node.entries:
            # A broken node under the key that was meant keeps it from being reported as missing too.
            entry.mark_broken()
            node.value[meant] = entry


def _params_of(properties: Schema) -> Schema:
    """Return the schema's properties under `params`, or {} if these are not a model's `properties`."""
    params: Schema = properties.get("params", {}).get("properties", {})
    return params


def _guess_key(key: str, entry: Node, known: Schema) -> tuple[str | None, str]:
    """Guess what went wrong with an unknown key. Return the known key that was meant, if any, and a fix."""
    param = nearest(key, _params_of(known), 0.8)
    if param == key:
        return None, "put it under `params`"
    if param:
        return None, f"did you mean `{param}`? It goes under `params`"
    meant = nearest(key, known)
    fix = suggest(key, known)
    misplaced = None if meant else nearest(key, _places_of_keys(), 0.85)
    if misplaced:
        here = "" if "version" in known else f"; here, {fix}"
        return None, f"`{misplaced}` belongs under {' or '.join(_places_of_keys()[misplaced])}{here}"
    if entry.value is None and " " in key:
        return None, "inside { }, a comma ends the value: quote text that holds one"
    if entry.value is None and ":" in key:
        return nearest(key.partition(":")[0], known), "put a space after the colon"
    return meant, fix


def report_credential(at: Node, problems: Problems) -> None:
    """Report a credential that is written in a file, at most once for each line."""
    fix = "keep it in an environment variable, name that in `api_key_env`, and revoke it if it was shared"
    if not problems.has("literal-key", at):
        problems.add("literal-key", at, "a credential is written in the file", fix)


@functools.cache
def _places_of_keys() -> dict[str, list[str]]:
    """Map each key to the places in a spec where it belongs, to help with one written at the wrong level."""
    places: dict[str, list[str]] = {}

    def visit(schema: Schema, path: str) -> None:
        """Record the keys of a schema and of all those inside it. `path` is where the schema applies."""
        for branch in schema.get("anyOf", [schema]):
            for key, child in branch.get("properties", {}).items():
                places.setdefault(key, []).append(f"`{path}`" if path else "the top level of a spec")
                if (path, key) != ("rounds[]", "rounds"):  # A group's rounds have the same keys.
                    visit(child, f"{path}.{key}".lstrip("."))
            if child := branch.get("additionalProperties"):
                visit(child, f"{path}.ID")
            if child := branch.get("items"):
                visit(child, f"{path}[]")

    visit(schema_of("spec"), "")
    return places


def _subject(node: Node) -> str:
    """Name a node for a message: by its key, or as the file or an item of a list."""
    if node.key:
        return quote(node.key.value)
    return "the file" if node.column == 1 else "this item"


def _describe(keyword: str, schema: Schema, node: Node) -> tuple[str, str, str]:
    """Return the code, the message and the fix for a value that fails one keyword of its schema."""
    name, value = _subject(node), node.value
    if keyword in ("type", "anyOf"):
        return "wrong-type", *_wrong_type(schema, node)
    if keyword == "enum" and node.key and node.key.value == "words":
        # Text here is more often a number that was written with a unit than a misspelt `any`.
        return "wrong-type", *_wrong_type({"anyOf": [{"type": "integer"}, schema]}, node)
    if keyword == "enum":
        choices = [str(choice) for choice in schema["enum"] if choice is not None]
        fix = suggest(str(value), choices) if len(choices) > 1 else f"write `{choices[0]}`"
        if node.key and node.key.value in ("sees", "options"):
            fix += " A list goes in brackets" if fix.endswith("?") else "; or a list, in brackets"
        elif node.key and node.key.value == "until" and not fix.endswith("?"):
            fix += "; or `{choice: OPTION}` or `{all: OPTION}`, to wait for an option"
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


def _allowed_in_words(allowed: dict[str, Schema]) -> str:
    """Say what a value may be, as in "a list or `auto`"."""
    alternatives = []
    for type_name, branch in allowed.items():
        if type_name == "null":
            continue
        if "enum" in branch:
            alternatives += [f"`{choice}`" for choice in branch["enum"] if choice]
        else:
            alternatives.append(_TYPE_NAMES[type_name])
    return " or ".join(alternatives)


def _wrong_type(schema: Schema, node: Node) -> tuple[str, str]:
    """Return the message and the fix for a value whose type the schema does not allow."""
    allowed, value = branches(schema), node.value
    wanted = _allowed_in_words(allowed)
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
    elif "object" in allowed and allowed["object"].get("properties"):
        keys = list(allowed["object"]["properties"])
        fix = f"write `key: value` pairs, with keys such as {', '.join(keys[:3])}"
    elif "object" in allowed:
        fix = "write `ID: ...` for each entry, with no `-` before it"
    return f"{_subject(node)} must be {wanted}, but is {found}", fix
