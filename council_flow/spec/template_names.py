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
        """Prepare to check expressions against `variables`, and to report mistakes to `problems`.

        `variables` maps each name that a template is given to its shape, and must have `inputs`. `assigned`
        holds the names that some template sets, which `is defined` or `default` may therefore ask about.
        """
        self.problems, self.variables = problems, variables
        self.assigned = assigned
        """Names that some template sets, and that `is defined` or `default` may therefore ask about."""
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


class NameCheck:
    """Follows Jinja's scoping through the statements of a template and of those that it links to."""

    def __init__(self, templates: TemplateFiles, variables: dict[str, Any], assigned: set[str]) -> None:
        """Prepare to check templates against `variables`, reporting to `templates.problems`.

        `variables` maps each name that a template is given to its shape. `assigned` holds the names that some
        template sets, which `is defined` or `default` may therefore ask about.
        """
        self.templates, self.problems = templates, templates.problems
        self.expressions = Expressions(self.problems, variables, assigned)
        self.globals = dict.fromkeys(sandbox.language().globals) | {"self": None}
        self.visits: Counter[str] = Counter()
        self.scoped_blocks: dict[str, Scope] = {}
        self.macros: list[tuple[Parsed, list[nodes.Node], Scope]] = []

    def run(self, parsed: Parsed) -> None:
        """Report every name that is undefined in a template, or in those that it links to."""
        self._check_template(parsed, ChainMap({}, self.expressions.variables, self.globals))
        # A macro's body may use names that are set after its definition, so bodies go last.
        while self.macros:
            self._check_statements(*self.macros.pop())

    def _check_template(self, parsed: Parsed, scope: Scope) -> None:
        """Check a template and those that it extends: first their top-level statements, then their blocks.

        A template that has already been checked `_MOST_VISITS` times is skipped.
        """
        self.visits[parsed.key] += 1
        if self.visits[parsed.key] > _MOST_VISITS:
            return
        chain, complete = self._chain(parsed)
        for template in chain:
            if template.tree:
                self._check_statements(template, template.tree.body, scope)
        inherited: list[str] = []
        for template in reversed(chain):
            if not template.tree:
                continue
            is_child = template is not chain[-1]
            blocks = list(template.tree.find_all(nodes.Block))
            for block in blocks:
                inner = self.scoped_blocks.get(block.name, scope).new_child()
                if block.name in inherited or not complete or is_child:
                    inner["super"] = None
                self._check_statements(template, block.body, inner)
            if is_child and complete:
                self._check_child(template, template.tree.body, inherited)
            inherited += [block.name for block in blocks]

    def _chain(self, parsed: Parsed) -> tuple[list[Parsed], bool]:
        """List a template and those that it extends, and tell whether all of them could be read."""
        chain, complete = [parsed], True
        for template in chain:  # The list grows as it is walked.
            if template.tree is None:
                complete = False
                continue
            for extends in template.tree.find_all(nodes.Extends):
                parent = self._linked(template, extends.template)
                if parent is None or parent in chain:
                    complete = False
                else:
                    chain.append(parent)
        return chain, complete

    def _linked(self, parsed: Parsed, target: nodes.Expr) -> Parsed | None:
        """Find the template that an `extends`, `include` or `import` names, if it could be loaded.

        When a user's template names a built-in one, that place is kept in `expressions.link` for later
        reports.
        """
        name = literal_text(target)
        if name is None:
            return None
        linked = self.templates.get(sandbox.template_key(name, parsed.key))
        if linked and linked.builtin and not parsed.builtin:
            self.expressions.link = parsed.at(target.lineno, name)
        return linked

    def _check_child(self, parsed: Parsed, body: list[nodes.Node], inherited: list[str]) -> None:
        """Report what a child template has outside its parent's blocks, which Jinja silently drops.

        That is text outside any block, and any block whose name is not in `inherited`.
        """
        extended = False
        for node in body:
            extended |= isinstance(node, nodes.Extends)
            if isinstance(node, nodes.Block) and node.name not in inherited:
                message = f"the extended template has no block {quote(node.name)}"
                at = parsed.at(node.lineno, node.name, r"block\s+")
                self.problems.add("unknown-block", at, message, suggest(node.name, dict.fromkeys(inherited)))
            elif extended and isinstance(node, nodes.Output):
                text = _first_text(parsed, node)
                if text is None:
                    continue
                fix = f"move it into one of the blocks {', '.join(dict.fromkeys(inherited))}"
                self.problems.add("ignored-text", text, "text outside a block is never rendered", fix)

    def _check_statements(self, parsed: Parsed, body: Iterable[nodes.Node], scope: Scope) -> None:
        for node in body:
            self._check_statement(parsed, node, scope)

    def _check_statement(self, parsed: Parsed, node: nodes.Node, scope: Scope) -> None:
        """Check the expressions in one statement, and add the names that it sets to `scope`.

        The bodies of blocks and macros are left to be checked later.
        """

        def shape(expression: nodes.Node | None, within: Scope = scope) -> Any:
            return self.expressions.shape(parsed, expression, within)

        match node:
            case nodes.Block():
                if node.scoped:
                    self.scoped_blocks[node.name] = scope
            case nodes.For():
                items = shape(node.iter)
                item = items[0] if isinstance(items, list) else None
                inner = scope.new_child(_bindings(node.target, item))
                shape(node.test, inner)
                loop = _LOOP | {"previtem": item, "nextitem": item}
                self._check_statements(parsed, node.body, inner.new_child({"loop": loop}))
                self._check_statements(parsed, node.else_, scope.new_child())
            case nodes.If():
                shape(node.test)
                branches = [(body, scope.new_child()) for body in (node.body, node.elif_, node.else_)]
                for body, inner in branches:
                    self._check_statements(parsed, body, inner)
                # What a branch sets has one shape or another afterwards, so its attributes go unchecked.
                for _, inner in branches:
                    scope.update(dict.fromkeys(inner.maps[0]))
            case nodes.Assign():
                shape(node.target)
                scope.update(_bindings(node.target, shape(node.node)))
            case nodes.AssignBlock():
                self._check_statements(parsed, node.body, scope.new_child())
                shape(node.filter)
                scope.update(_bindings(node.target, None))
            case nodes.With():
                bound: dict[str, Any] = {}
                for target, value in zip(node.targets, node.values, strict=True):
                    bound = _bindings(target, shape(value)) | bound
                self._check_statements(parsed, node.body, scope.new_child(bound))
            case nodes.Macro() | nodes.CallBlock():
                names = [argument.name for argument in node.args] + ["caller", "varargs", "kwargs"]
                inner = scope.new_child(dict.fromkeys(names))
                self.macros.append((parsed, [*node.defaults, *node.body], inner))
                if isinstance(node, nodes.Macro):
                    scope[node.name] = None
                else:
                    shape(node.call)
            case nodes.Include() | nodes.Import() | nodes.FromImport():
                self._check_link(parsed, node, scope)
            case nodes.FilterBlock():
                self._check_statements(parsed, node.body, scope.new_child())
                shape(node.filter)
            case nodes.Expr():
                shape(node)
            case nodes.Output():
                self._check_statements(parsed, node.nodes, scope)

    def _check_link(
        self, parsed: Parsed, node: nodes.Include | nodes.Import | nodes.FromImport, scope: Scope
    ) -> None:
        """Check an included or imported template, and add the names that are imported to `scope`."""
        linked = self._linked(parsed, node.template)
        inner: Scope = scope.new_child() if node.with_context else ChainMap({}, self.globals)
        exported = None
        if linked and linked.tree:
            self._check_template(linked, inner)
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
    """List every name that a template sets, anywhere in it."""
    stored = [name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"]
    return stored + [macro.name for macro in tree.find_all(nodes.Macro)]


def _bindings(target: nodes.Node, shape: Any) -> dict[str, Any]:
    """Map the names that an assignment sets to their shapes. Those of an unpacked tuple are unknown."""
    if isinstance(target, nodes.Name):
        return {target.name: shape}
    return dict.fromkeys(name.name for name in target.find_all(nodes.Name))


def _literal_argument(node: nodes.Filter, position: int) -> str | None:
    """Return a filter's argument at a position, if it has one there and that is a string literal."""
    return literal_text(node.args[position]) if position < len(node.args) else None


def _first_text(parsed: Parsed, output: nodes.Output) -> Node | None:
    """Locate the first thing that a statement writes, other than blanks."""
    for part in output.nodes:
        if not isinstance(part, nodes.TemplateData):
            return parsed.at(part.lineno)
        if text := part.data.lstrip():
            return parsed.at(part.lineno + part.data.count("\n", 0, len(part.data) - len(text)))
    return None


def _as_written(node: nodes.Node | None) -> str:
    """Name an expression for a message: `persona.addons` for a chain of names, or else "this value"."""
    names = []
    while isinstance(node, nodes.Getattr):
        names.append(node.attr)
        node = node.node
    return quote(".".join([node.name, *reversed(names)])) if isinstance(node, nodes.Name) else "this value"
