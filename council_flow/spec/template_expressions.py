"""Working out the shape of a Jinja expression, and finding the names in it that do not exist.

Shapes are written as in `prompts/variables.yaml`. `None` is an unknown shape, on which anything is allowed.
"""

from collections import ChainMap
from collections.abc import Collection, Iterable
from typing import Any

from jinja2 import nodes

from council_flow.spec.nodes import Node
from council_flow.spec.problems import Problems, nearest, quote, suggest
from council_flow.spec.template_files import Parsed, literal_text
from council_flow.templates import bounds, sandbox

Scope = ChainMap[str, Any]

_PLAIN = "a plain value"
_MAPPING_METHODS = ("get", "items", "keys", "values")
_KEEP_ITEMS = ("list", "reject", "rejectattr", "reverse", "select", "selectattr", "sort", "unique")
_PICK_ITEM = ("first", "last", "max", "min")
_NAMES_ATTRIBUTE = ("groupby", "rejectattr", "selectattr")
_TEST_POSITION = {"reject": 0, "select": 0, "rejectattr": 1, "selectattr": 1}


class Expressions:
    """Works out the shape of a Jinja expression, and reports each name in it that does not exist."""

    def __init__(self, problems: Problems, variables: dict[str, Any], assigned: Collection[str]) -> None:
        """Prepare to check expressions against `variables`, and to report mistakes to `problems`.

        `variables` maps each name that a template is given to its shape, and must have `inputs`. `assigned`
        holds the names that some template sets, which `is defined` or `default` may therefore ask about.
        """
        self.problems, self.variables = problems, variables
        self.assigned = assigned
        self.link: Node | None = None
        """Where a user's template last named a built-in one."""

    def shape(self, parsed: Parsed, node: nodes.Node | None, scope: Scope) -> Any:
        """Check the names in an expression, and return its shape."""
        match node:
            case None:
                return None
            case nodes.Name(ctx="load") | nodes.NSRef():
                return self._name_shape(parsed, node, scope)
            case nodes.Getattr():
                return self._attribute_shape(parsed, node, self.shape(parsed, node.node, scope), node.attr)
            case nodes.Getitem():
                owner = self.shape(parsed, node.node, scope)
                self.shape(parsed, node.arg, scope)
                if (key := literal_text(node.arg)) is not None:
                    return self._attribute_shape(parsed, node, owner, key)
                if isinstance(owner, list):
                    return owner if isinstance(node.arg, nodes.Slice) else owner[0]
                return None
            case nodes.Filter() | nodes.Test():
                return self._filter_shape(parsed, node, scope)
            case nodes.Sub() if self._is_hyphenated(parsed, node, scope):
                return None
        for child in node.iter_child_nodes():
            self.shape(parsed, child, scope)
        return None

    def _is_hyphenated(self, parsed: Parsed, node: nodes.Node, scope: Scope) -> bool:
        """Tell whether a subtraction is really a key with a hyphen, such as `section.next-action`.

        If it is, report that as one mistake, in place of the undefined names on each side of the minus.
        """
        while isinstance(node, nodes.Sub):
            node = node.left
        if not isinstance(node, nodes.Getattr) or not isinstance(node.node, nodes.Name):
            return False
        owner, start = node.node.name, node.attr
        keys = scope.get(owner)
        if not isinstance(keys, dict) or start in keys:
            return False
        for key in keys:
            if key.startswith(f"{start}-") and f"{owner}.{key}" in parsed.text:
                message, fix = f"Jinja reads the `-` in {quote(key)} as a minus", f'write {owner}["{key}"]'
                self._report("template-syntax", parsed, node, start, r"\.", message, fix)
                return True
        return False

    def _name_shape(self, parsed: Parsed, node: nodes.Name | nodes.NSRef, scope: Scope) -> Any:
        """Return a variable's shape, or report that it is undefined."""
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

    def _attribute_shape(self, parsed: Parsed, node: nodes.Node, owner: Any, name: str) -> Any:
        """Return the shape of an attribute of the shape `owner`, or report that it has no such attribute."""
        if isinstance(owner, dict) and name in owner:
            return owner[name]
        code, written = "undefined-name", _as_written(getattr(node, "node", None))
        message = f"{written} has no attribute {quote(name)}"
        if isinstance(node, nodes.Filter):
            message = f"the items of {written} have no attribute {quote(name)}"
        methods = _MAPPING_METHODS if isinstance(owner, dict) else bounds.METHODS
        if name.startswith("_"):
            message, fix = f"{quote(name)} is private", "a template can read only the documented variables"
        elif owner is None or name in methods:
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

    def _filter_shape(self, parsed: Parsed, node: nodes.Filter | nodes.Test, scope: Scope) -> Any:
        """Check a filter or a test with its arguments, and return the shape of its result.

        If `defined`, `undefined` or `default` asks about a name in `assigned`, that name is added to `scope`,
        so later uses of it there are not reported either.
        """
        allows_undefined = node.name in ("defined", "undefined", "default", "d")
        if allows_undefined and isinstance(node.node, nodes.Name) and node.node.name in self.assigned:
            scope.setdefault(node.node.name, None)
        value = self.shape(parsed, node.node, scope)
        for argument in node.iter_child_nodes(exclude=("node",)):
            self.shape(parsed, argument, scope)
        if isinstance(node, nodes.Test):
            self._check_exists("test", parsed, node, node.name)
            return _PLAIN
        self._check_exists("filter", parsed, node, node.name)
        # Some filters take the name of another filter, or of a test.
        if node.name == "map" and (name := _literal_argument(node, 0)):
            self._check_exists("filter", parsed, node, name)
        if node.name in _TEST_POSITION and (name := _literal_argument(node, _TEST_POSITION[node.name])):
            self._check_exists("test", parsed, node, name)
        if not isinstance(value, list):
            return None
        picked = self._picked_shape(parsed, node, value[0])
        if node.name == "map":
            return [picked]
        if node.name in _KEEP_ITEMS:
            return value
        if node.name in _PICK_ITEM:
            return value[0]
        return None

    def _picked_shape(self, parsed: Parsed, node: nodes.Filter, item: Any) -> Any:
        """Check the attributes that a filter reads from each item of a list. Return the last one's shape."""
        if node.args and node.name in _NAMES_ATTRIBUTE:
            paths = literal_text(node.args[0])
        else:
            keywords = {str(keyword.key): literal_text(keyword.value) for keyword in node.kwargs}
            paths = keywords.get("attribute")
        if not paths:
            return None
        picked = None
        for path in paths.split(","):  # `sort` takes several, as in "a.b,c".
            picked = item
            for name in path.split("."):
                picked = None if name.isdigit() else self._attribute_shape(parsed, node, picked, name)
        return picked

    def _check_exists(self, noun: str, parsed: Parsed, node: nodes.Node, name: str) -> None:
        """Report a name that is no filter or no test of the sandbox. `noun` says which it should be."""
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
        """Report a mistake at a word, which `Parsed.at` locates with the pattern `after`.

        A mistake in a built-in template gets a general message instead, at the place where the user's
        template names the built-in.
        """
        if not parsed.builtin:
            self.problems.add(code, parsed.at(node.lineno, word, after), message, fix)
        elif self.link:
            message = "this built-in template reads variables that are not given here"
            fix = "a prompt extends `turn`, a report `report`, `report-html` or `adr`"
            self.problems.add("unknown-template", self.link, message, fix)


def _literal_argument(node: nodes.Filter, position: int) -> str | None:
    """Return a filter's argument at a position, if it has one there and that is a string literal."""
    return literal_text(node.args[position]) if position < len(node.args) else None


def _as_written(node: nodes.Node | None) -> str:
    """Name an expression for a message: `persona.addons` for a chain of names, or else "this value"."""
    names = []
    while isinstance(node, nodes.Getattr):
        names.append(node.attr)
        node = node.node
    return quote(".".join([node.name, *reversed(names)])) if isinstance(node, nodes.Name) else "this value"
