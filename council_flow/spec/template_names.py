"""Checking every name in a template, on every branch, against the variables that it will be given."""

from collections import ChainMap, Counter
from collections.abc import Iterable
from typing import Any

from jinja2 import nodes

from council_flow.spec.nodes import Node
from council_flow.spec.problems import quote, suggest
from council_flow.spec.template_expressions import Expressions, Scope
from council_flow.spec.template_files import Parsed, TemplateFiles
from council_flow.templates import sandbox

_LOOP = dict.fromkeys(
    (
        "index",
        "index0",
        "revindex",
        "revindex0",
        "first",
        "last",
        "length",
        "depth",
        "depth0",
        "cycle",
        "changed",
    )
)
_MOST_VISITS = 8
"""How often one included template is checked, each time with the names of the place that includes it."""


class NameCheck:
    """Follows Jinja's scoping through the statements of a template and of those that it links to."""

    def __init__(self, templates: TemplateFiles, variables: dict[str, Any], expressions: Expressions) -> None:
        self.templates, self.problems, self.expressions = templates, templates.problems, expressions
        self.globals = dict.fromkeys(sandbox.language().globals) | {"self": None}
        self.variables = variables
        self.visits: Counter[str] = Counter()
        self.scoped_blocks: dict[str, Scope] = {}
        self.macros: list[tuple[Parsed, list[nodes.Node], Scope]] = []

    def run(self, parsed: Parsed) -> None:
        self.visits.clear()
        self._template(parsed, ChainMap({}, self.variables, self.globals))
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
        if not isinstance(target, nodes.Const) or not isinstance(target.value, str):
            return None
        linked = self.templates.get(sandbox.template_key(target.value, parsed.key))
        if linked and linked.builtin and not parsed.builtin:
            self.expressions.link = parsed.at(target.lineno, target.value)
        return linked

    def _check_child(self, parsed: Parsed, body: list[nodes.Node], inherited: list[str]) -> None:
        """Jinja silently drops whatever a child template has outside its parent's blocks."""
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
                self.macros.append(
                    (parsed, [*node.defaults, *node.body], scope.new_child(dict.fromkeys(names)))
                )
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
                    self.problems.add(
                        "undefined-name", parsed.at(node.lineno, name), message, suggest(name, exported)
                    )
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
