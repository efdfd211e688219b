"""Checking every name in a template, on every branch, against the variables that it will be given.

Shapes are written as in `prompts/variables.yaml`. `None` is an unknown shape, on which anything is allowed.
"""

from collections import ChainMap, Counter
from collections.abc import Collection, Iterable
from typing import Any

from jinja2 import nodes
from jinja2.runtime import LoopContext

from council_flow.spec.nodes import Node
from council_flow.spec.problems import Problems, nearest, quote, suggest
from council_flow.spec.template_files import Parsed, TemplateFiles, literal_text
from council_flow.templates import bounds, sandbox

_LOOP = dict.fromkeys(name for name in dir(LoopContext) if not name.startswith("_"))
_MOST_VISITS = 8
"""How often one included template is checked, each time with the names of the place that includes it."""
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
                if (key := literal_text(node.arg)) is not None:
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
        texts = [literal_text(argument) for argument in node.args]
        if node.name == "map" and texts and texts[0]:
            self._known("filter", parsed, node, texts[0])
        if (position := _TEST_POSITION.get(node.name, len(texts))) < len(texts) and (test := texts[position]):
            self._known("test", parsed, node, test)
        if not isinstance(value, list):
            return None
        named = {str(keyword.key): literal_text(keyword.value) for keyword in node.kwargs}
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
            fix = "a prompt extends `turn`, a report `report`, `report-html` or `adr`"
            self.problems.add("unknown-template", self.link, message, fix)


class NameCheck:
    """Follows Jinja's scoping through the statements of a template and of those that it links to."""

    def __init__(self, templates: TemplateFiles, variables: dict[str, Any], assigned: set[str]) -> None:
        self.templates, self.problems = templates, templates.problems
        self.expressions = Expressions(self.problems, variables, assigned)
        self.globals = dict.fromkeys(sandbox.language().globals) | {"self": None}
        self.visits: Counter[str] = Counter()
        self.scoped_blocks: dict[str, Scope] = {}
        self.macros: list[tuple[Parsed, list[nodes.Node], Scope]] = []

    def run(self, parsed: Parsed) -> None:
        self._template(parsed, ChainMap({}, self.expressions.variables, self.globals))
        # A macro's body may use names that are set after its definition, so bodies go last.
        while self.macros:
            self._statements(*self.macros.pop())

    def _template(self, parsed: Parsed, scope: Scope) -> None:
        self.visits[parsed.key] += 1
        if self.visits[parsed.key] > _MOST_VISITS:
            return
        chain, complete = self._chain(parsed)
        for link in chain:
            self._statements(link, link.tree.body if link.tree else [], scope)
        inherited: list[str] = []
        for link in reversed(chain):
            blocks = list(link.tree.find_all(nodes.Block)) if link.tree else []
            for block in blocks:
                outer = self.scoped_blocks.get(block.name, scope)
                has_super = block.name in inherited or not complete or link is not chain[-1]
                self._statements(link, block.body, outer.new_child({"super": None} if has_super else {}))
            if link.tree and link is not chain[-1] and complete:
                self._check_child(link, link.tree.body, inherited)
            inherited += [block.name for block in blocks]

    def _chain(self, parsed: Parsed) -> tuple[list[Parsed], bool]:
        """The template and those that it extends, and whether all of them could be read."""
        chain, complete = [parsed], True
        for link in chain:
            complete &= link.tree is not None
            for extends in link.tree.find_all(nodes.Extends) if link.tree else ():
                parent = self._linked(link, extends.template)
                complete &= parent is not None and parent not in chain
                chain += [parent] if parent and parent not in chain else []
        return chain, complete

    def _linked(self, parsed: Parsed, target: nodes.Expr) -> Parsed | None:
        if (name := literal_text(target)) is None:
            return None
        linked = self.templates.get(sandbox.template_key(name, parsed.key))
        if linked and linked.builtin and not parsed.builtin:
            self.expressions.link = parsed.at(target.lineno, name)
        return linked

    def _check_child(self, parsed: Parsed, body: list[nodes.Node], inherited: list[str]) -> None:
        """Report what a child template has outside its parent's blocks, which Jinja silently drops."""
        extended = False
        for node in body:
            extended |= isinstance(node, nodes.Extends)
            if isinstance(node, nodes.Block) and node.name not in inherited:
                message = f"the extended template has no block {quote(node.name)}"
                at = parsed.at(node.lineno, node.name, r"block\s+")
                self.problems.add("unknown-block", at, message, suggest(node.name, dict.fromkeys(inherited)))
            elif extended and isinstance(node, nodes.Output) and (text := _first_text(parsed, node)):
                fix = f"move it into one of the blocks {', '.join(dict.fromkeys(inherited))}"
                self.problems.add("ignored-text", text, "text outside a block is never rendered", fix)

    def _statements(self, parsed: Parsed, body: Iterable[nodes.Node], scope: Scope) -> None:
        for node in body:
            self._statement(parsed, node, scope)

    def _statement(self, parsed: Parsed, node: nodes.Node, scope: Scope) -> None:
        def shape(expression: nodes.Node | None, within: Scope = scope) -> Any:
            return self.expressions.shape(parsed, expression, within)

        match node:
            case nodes.Block():
                if node.scoped:
                    self.scoped_blocks[node.name] = scope
            case nodes.For():
                items = shape(node.iter)
                item = items[0] if isinstance(items, list) else None
                inner = scope.new_child(_bound(node.target, item))
                shape(node.test, inner)
                loop = _LOOP | {"previtem": item, "nextitem": item}
                self._statements(parsed, node.body, inner.new_child({"loop": loop}))
                self._statements(parsed, node.else_, scope.new_child())
            case nodes.If():
                shape(node.test)
                branches = [(body, scope.new_child()) for body in (node.body, node.elif_, node.else_)]
                for body, inner in branches:
                    self._statements(parsed, body, inner)
                # What a branch sets has one shape or another afterwards, so its attributes go unchecked.
                scope.update({name: None for _, inner in branches for name in inner.maps[0]})
            case nodes.Assign():
                shape(node.target)
                scope.update(_bound(node.target, shape(node.node)))
            case nodes.AssignBlock():
                self._statements(parsed, node.body, scope.new_child())
                shape(node.filter)
                scope.update(_bound(node.target, None))
            case nodes.With():
                pairs = [_bound(t, shape(v)) for t, v in zip(node.targets, node.values, strict=True)]
                self._statements(parsed, node.body, scope.new_child(dict(ChainMap(*pairs))))
            case nodes.Macro() | nodes.CallBlock():
                names = [argument.name for argument in node.args] + ["caller", "varargs", "kwargs"]
                inner = scope.new_child(dict.fromkeys(names))
                self.macros.append((parsed, [*node.defaults, *node.body], inner))
                if isinstance(node, nodes.Macro):
                    scope[node.name] = None
                else:
                    shape(node.call)
            case nodes.Include() | nodes.Import() | nodes.FromImport():
                self._link(parsed, node, scope)
            case nodes.FilterBlock():
                self._statements(parsed, node.body, scope.new_child())
                shape(node.filter)
            case nodes.Expr():
                shape(node)
            case nodes.Output():
                self._statements(parsed, node.nodes, scope)

    def _link(
        self, parsed: Parsed, node: nodes.Include | nodes.Import | nodes.FromImport, scope: Scope
    ) -> None:
        linked = self._linked(parsed, node.template)
        inner: Scope = scope.new_child() if node.with_context else ChainMap({}, self.globals)
        exported = None
        if linked and linked.tree:
            self._template(linked, inner)
            exported = dict.fromkeys(assigned_names(linked.tree))
        if isinstance(node, nodes.Import):
            scope[node.target] = exported
        elif isinstance(node, nodes.FromImport):
            for entry in node.names:
                name, alias = entry if isinstance(entry, tuple) else (entry, entry)
                if exported is not None and name not in exported:
                    message = f"the imported template does not define {quote(name)}"
                    at = parsed.at(node.lineno, name)
                    self.problems.add("undefined-name", at, message, suggest(name, exported))
                scope[alias] = None


def assigned_names(tree: nodes.Template) -> list[str]:
    """Every name that a template sets, anywhere in it."""
    stored = [name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"]
    return stored + [macro.name for macro in tree.find_all(nodes.Macro)]


def _bound(target: nodes.Node, shape: Any) -> dict[str, Any]:
    if isinstance(target, nodes.Name):
        return {target.name: shape}
    return dict.fromkeys(name.name for name in target.find_all(nodes.Name))


def _first_text(parsed: Parsed, output: nodes.Output) -> Node | None:
    for part in output.nodes:
        if not isinstance(part, nodes.TemplateData):
            return parsed.at(part.lineno)
        if text := part.data.lstrip():
            return parsed.at(part.lineno + part.data.count("\n", 0, len(part.data) - len(text)))
    return None


def _written(node: nodes.Node | None) -> str:
    """`persona.addons` for a chain of names, and a vaguer word for anything else."""
    names = []
    while isinstance(node, nodes.Getattr):
        names.append(node.attr)
        node = node.node
    return quote(".".join([node.name, *reversed(names)])) if isinstance(node, nodes.Name) else "this value"
