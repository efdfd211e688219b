"""The shape of a Jinja expression, with a diagnostic for each name in it that does not exist.

Shapes are written as in `variables.py`. `None` is a shape that is not known, on which anything is allowed.
"""

from collections import ChainMap
from collections.abc import Collection, Iterable
from typing import Any

from jinja2 import nodes

from council_flow.spec.nodes import Node
from council_flow.spec.problems import Problems, nearest, quote, suggest
from council_flow.spec.template_files import Parsed
from council_flow.templates import bounds, sandbox

Scope = ChainMap[str, Any]

_PLAIN = "a plain value"
_MAPPING_METHODS = ("get", "items", "keys", "values")
_KEEP_ITEMS = ("list", "reject", "rejectattr", "reverse", "select", "selectattr", "sort", "unique")
_PICK_ITEM = ("first", "last", "max", "min")
_NAMES_ATTRIBUTE = ("groupby", "rejectattr", "selectattr")
_TEST_POSITION = {"reject": 0, "select": 0, "rejectattr": 1, "selectattr": 1}


class Expressions:
    def __init__(self, problems: Problems, variables: dict[str, Any], assigned: Collection[str]) -> None:
        self.problems, self.variables = problems, variables
        self.assigned = assigned
        """Names that some template sets, and that `is defined` or `default` may therefore ask about."""
        self.link: Node | None = None
        """Where a user's template last named a built-in one."""

    def shape(self, parsed: Parsed, node: nodes.Node | None, scope: Scope) -> Any:
        match node:
            case None:
                return None
            case nodes.Name(ctx="load") | nodes.NSRef():
                return self._name(parsed, node, scope)
            case nodes.Getattr():
                return self._attribute(parsed, node, self.shape(parsed, node.node, scope), node.attr)
            case nodes.Getitem():
                owner = self.shape(parsed, node.node, scope)
                self.shape(parsed, node.arg, scope)
                if (key := _text(node.arg)) is not None:
                    return self._attribute(parsed, node, owner, key)
                if isinstance(owner, list):
                    return owner if isinstance(node.arg, nodes.Slice) else owner[0]
                return None
            case nodes.Filter() | nodes.Test():
                return self._applied(parsed, node, scope)
            case nodes.Sub() if self._is_hyphenated(parsed, node, scope):
                return None
        for child in node.iter_child_nodes():
            self.shape(parsed, child, scope)
        return None

    def _is_hyphenated(self, parsed: Parsed, node: nodes.Node, scope: Scope) -> bool:
        """Report `section.next-action`, which Jinja reads as a subtraction, as the one mistake that it is."""
        while isinstance(node, nodes.Sub):
            node = node.left
        if not isinstance(node, nodes.Getattr) or not isinstance(node.node, nodes.Name):
            return False
        owner, start = node.node.name, node.attr
        keys = scope.get(owner)
        if not isinstance(keys, dict) or start in keys:
            return False
        meant = next((k for k in keys if k.startswith(f"{start}-") and f"{owner}.{k}" in parsed.text), None)
        if meant:
            message, fix = f"Jinja reads the `-` in {quote(meant)} as a minus", f'write {owner}["{meant}"]'
            self._report("template-syntax", parsed, node, start, r"\.", message, fix)
        return meant is not None

    def _name(self, parsed: Parsed, node: nodes.Name | nodes.NSRef, scope: Scope) -> Any:
        name = node.name
        if name in scope:
            return scope[name]
        fix = suggest(name, [known for known in self.variables if known in scope], "set it first")
        if name in self.variables:
            fix = "import the template `with context`, or pass the value as an argument"
        elif name in (self.variables["inputs"] or ()):
            fix = f"did you mean `inputs.{name}`?"
        elif close := nearest(name, scope):
            fix = f"did you mean `{close}`?"
        self._report("undefined-name", parsed, node, name, r"(?<!\.)", f"{quote(name)} is undefined", fix)
        return None

    def _attribute(self, parsed: Parsed, node: nodes.Node, owner: Any, name: str) -> Any:
        if isinstance(owner, dict) and name in owner:
            return owner[name]
        code, written = "undefined-name", _written(getattr(node, "node", None))
        message = f"{written} has no attribute {quote(name)}"
        if isinstance(node, nodes.Filter):
            message = f"the items of {written} have no attribute {quote(name)}"
        if name.startswith("_"):
            message, fix = f"{quote(name)} is private", "a template can read only the documented variables"
        elif owner is None or name in (_MAPPING_METHODS if isinstance(owner, dict) else bounds.METHODS):
            return None
        elif isinstance(owner, list):
            fix = "it is a list: loop over it, or use a filter such as `length` or `first`"
        elif not isinstance(owner, dict):
            fix = "it is a plain value" + ("; use the `format` filter" if name == "format" else "")
        elif owner is self.variables["inputs"]:
            code, message = "unknown-input", f"unknown input {quote(name)}"
            fix = suggest(name, owner, "declare it under `inputs`")
        elif owner is self.variables.get("round") and "rounds" in self.variables:
            code, message, fix = "unknown-round", f"unknown round {quote(name)}", suggest(name, owner or ())
        else:
            fix = suggest(name, owner)
        self._report(code, parsed, node, name, r"[.'\"]\s?", message, fix)
        return None

    def _applied(self, parsed: Parsed, node: nodes.Filter | nodes.Test, scope: Scope) -> Any:
        asks = node.name in ("defined", "undefined", "default", "d")
        if asks and isinstance(node.node, nodes.Name) and node.node.name in self.assigned:
            scope.setdefault(node.node.name, None)
        value = self.shape(parsed, node.node, scope)
        for argument in node.iter_child_nodes(exclude=("node",)):
            self.shape(parsed, argument, scope)
        is_test = isinstance(node, nodes.Test)
        self._known("test" if is_test else "filter", parsed, node, node.name)
        if is_test:
            return _PLAIN
        texts = [_text(argument) for argument in node.args]
        if node.name == "map" and texts and texts[0]:
            self._known("filter", parsed, node, texts[0])
        if (position := _TEST_POSITION.get(node.name, len(texts))) < len(texts) and (test := texts[position]):
            self._known("test", parsed, node, test)
        if not isinstance(value, list):
            return None
        named = {str(keyword.key): _text(keyword.value) for keyword in node.kwargs}
        path = texts[0] if texts and node.name in _NAMES_ATTRIBUTE else named.get("attribute")
        picked = None
        for dotted in path.split(",") if path else ():
            picked = value[0]
            for name in dotted.split("."):
                picked = None if name.isdigit() else self._attribute(parsed, node, picked, name)
        if node.name == "map":
            return [picked]
        return value if node.name in _KEEP_ITEMS else value[0] if node.name in _PICK_ITEM else None

    def _known(self, noun: str, parsed: Parsed, node: nodes.Node, name: str) -> None:
        language = sandbox.language()
        known: Iterable[str] = language.tests if noun == "test" else language.filters
        known = sorted(entry for entry in known if entry.isidentifier())
        if name not in known:
            close = nearest(name, known, 0.75)
            fix = f"did you mean `{close}`?" if close else f"use one of {', '.join(known)}"
            message = f"there is no {noun} {quote(name)}"
            self._report("undefined-name", parsed, node, name, r"(?:\|\s?|is\s|['\"])", message, fix)

    def _report(
        self, code: str, parsed: Parsed, node: nodes.Node, word: str, after: str, message: str, fix: str
    ) -> None:
        if not parsed.builtin:
            self.problems.add(code, parsed.at(node.lineno, word, after), message, fix)
        elif self.link:
            message = "this built-in template reads variables that are not given here"
            self.problems.add(
                "unknown-template", self.link, message, "a prompt extends `turn`, a report `adr`"
            )


def _text(node: nodes.Node) -> str | None:
    return node.value if isinstance(node, nodes.Const) and isinstance(node.value, str) else None


def _written(node: nodes.Node | None) -> str:
    """`persona.addons` for a chain of names, and a vaguer word for anything else."""
    names = []
    while isinstance(node, nodes.Getattr):
        names.append(node.attr)
        node = node.node
    return quote(".".join([node.name, *reversed(names)])) if isinstance(node, nodes.Name) else "this value"
