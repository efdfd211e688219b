"""Checking the templates of a spec before anything is spent: by their names, and then by a trial."""

import functools
import re
import time
from collections.abc import Iterable
from typing import Any

import yaml
from jinja2 import TemplateRuntimeError, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError

from council_flow.errors import LimitError, UsageError
from council_flow.records.spec import Spec
from council_flow.resources import builtin_path
from council_flow.spec.merge import MergedSpec
from council_flow.spec.problems import quote
from council_flow.spec.template_files import Parsed, TemplateFiles
from council_flow.spec.template_names import NameCheck, assigned_names
from council_flow.spec.yaml_reader import Loader
from council_flow.templates import bounds, sandbox

_NUMBERS = ("number", "words", "votes", "points", "score")
_SWITCHES = ("has_schema", "first", "last", "must_cite", "anonymous", "unsigned", "own")


@functools.cache
def _shapes_in(file_name: str) -> Any:
    """Read one of the built-in files that list a template's variables."""
    return yaml.load(builtin_path("prompts", file_name).read_bytes(), Loader)


def prompt_variables(reader: str = "seat") -> dict[str, Any]:
    """Return the names that the prompt of a `seat` or of the `chair` may use, each with its shape."""
    groups = _shapes_in("variables.yaml")
    return {**groups["shared"], **groups[reader]}


def report_variables(
    inputs: Iterable[str] = (), sections: Iterable[str] = (), rounds: Iterable[str] = ()
) -> dict[str, Any]:
    """Return the names that a report template may use, given the ids of inputs, sections and rounds.

    Each name maps to its shape, in the form that `prompts/report-variables.yaml` uses.
    """
    shapes = _shapes_in("report-variables.yaml")
    return {
        **shapes,
        "inputs": dict.fromkeys(inputs, "The input's value."),
        "section": dict.fromkeys(sections, shapes["sections"][0]),
        "round": dict.fromkeys(rounds, shapes["rounds"][0]),
    }


def check_templates(spec: Spec, merged: MergedSpec, templates: TemplateFiles) -> None:
    """Check the names in each of the user's templates, and try rendering those whose names are right.

    Mistakes are reported to `templates.problems`.
    """
    prompts = _round_prompts(spec, merged, templates)
    if templates.problems.past_limit:
        return
    report = _report_variables_of(spec, merged)
    inputs = {"inputs": report["inputs"]}
    uses = [(parsed, prompt_variables() | inputs) for parsed in prompts]
    if parsed := templates.parsed.get(spec.output.prompt):
        uses.append((parsed, prompt_variables("chair") | inputs))
    if parsed := templates.parsed.get(spec.output.template or ""):
        uses.append((parsed, report))
    assigned: set[str] = set()
    for parsed in (*prompts, *templates.parsed.values()):
        if parsed.tree:
            assigned.update(assigned_names(parsed.tree))
    trial = _Trial(spec, templates)
    for parsed, variables in uses:
        errors_before = templates.problems.reported
        try:
            NameCheck(templates, variables, assigned).run(parsed)
        except RecursionError:
            templates.problems.add("limit", parsed.at(1), "the template is nested too deeply", "simplify it")
        if templates.problems.reported == errors_before:
            trial.run(parsed, variables)


def _round_prompts(spec: Spec, merged: MergedSpec, templates: TemplateFiles) -> list[Parsed]:
    """List the user's templates for rounds: the objectives that hold Jinja, then the `prompt` files."""
    objectives = {}
    for round_node in merged.round_nodes.values():
        node = round_node["objective"]
        if node.value and not node.source.builtin:
            # An objective that an alias repeats is written once, so it is checked once.
            objectives[node.source, node.line, node.column] = node
    prompts = [templates.inline(node) for node in objectives.values() if sandbox.has_jinja(node.value)]
    keys = dict.fromkeys(round.prompt for round in spec.rounds)
    return prompts + [templates.parsed[key] for key in keys if key in templates.parsed]


def _report_variables_of(spec: Spec, merged: MergedSpec) -> dict[str, Any]:
    """Return the names that this spec's report template may use, each with its shape.

    `inputs`, `round` or `section` has the shape `None`, which allows any name, if an earlier mistake hides
    what it holds.
    """
    root, sections = merged.root, spec.output.format.sections
    section_ids = [section.id for section in sections]
    round_ids = [round.id for round in spec.rounds]
    variables = report_variables(spec.inputs, section_ids, round_ids)
    # Where a mistake that is already reported hides what exists, any name is let through.
    if not merged.complete or root["inputs"].broken:
        variables["inputs"] = None
    if not merged.rounds_known:
        variables["round"] = None
    if not merged.complete or not sections or not root["output"]["sections"].intact:
        variables["section"] = None
    return variables


class _Trial:
    """A rendering with made-up values, which reports only the failures that real values would meet too."""

    def __init__(self, spec: Spec, templates: TemplateFiles) -> None:
        self.spec, self.templates, self.problems = spec, templates, templates.problems
        self.inputs = {
            name: "1" if declared.default is None else declared.default
            for name, declared in spec.inputs.items()
        }
        self.seconds_spent = 0.0

    def run(self, parsed: Parsed, variables: dict[str, Any]) -> None:
        """Compile a template and those that it reaches, then render it with made-up values.

        It is rendered as late in a run, with full lists, and then as at the start, with empty ones. Nothing
        is tried if a variable's shape is unknown, or once the trials together have used up their time.
        """
        # Each rendering is bounded, but a spec can hold thousands. A run bounds the ones not tried here.
        if self.seconds_spent > bounds.SECONDS or None in variables.values():
            return
        started = time.thread_time()
        reached = self.templates.reached(parsed)
        compiles = [self._compiles(template) for template in reached]  # Every failure is reported.
        if reached and all(compiles):
            for full in (True, False):
                if not self._renders(parsed, _sample(variables, full) | {"inputs": self.inputs}, full):
                    break
        self.seconds_spent += time.thread_time() - started

    def _compiles(self, parsed: Parsed) -> bool:
        """Compile a template, report any failure, and return whether it compiled."""
        try:
            sandbox.compiled(parsed.key, parsed.text)
        except TemplateSyntaxError as error:
            at = parsed.at(error.lineno)
            self.problems.add("template-syntax", at, str(error.message), "rewrite this tag")
        except LimitError as error:
            self.problems.add("limit", parsed.at(1), f"the template {error.message}", error.help)
        else:
            return True
        return False

    def _renders(self, parsed: Parsed, values: dict[str, Any], full: bool) -> bool:
        """Render a template and return whether that worked. `full` says that no list of values is empty.

        A failure goes to `_report_failure`.
        """
        renderer = sandbox.templates_for(self.spec.templates)
        try:
            if parsed.inline:
                renderer.render_inline(parsed.text, values)
            else:
                renderer.render(parsed.key, values)
        except UsageError as error:
            self._report_failure(parsed, error, full)
            return False
        return True

    def _report_failure(self, parsed: Parsed, error: UsageError, full: bool) -> None:
        """Report a failed rendering at its line, unless the made-up values may be to blame."""
        cause = error.__cause__ or error
        key, line = sandbox.failing_line(cause) or (parsed.key, 1)
        holder = parsed if key == parsed.key else self.templates.parsed.get(key)
        at = holder.at(line) if holder else parsed.at(1)
        is_mistyped = isinstance(cause, TypeError | TemplateRuntimeError)
        if isinstance(error, LimitError):
            reason = cause.message if isinstance(cause, LimitError) else "passed the limit on recursion"
            reason = reason.removeprefix(f"the template {key} ")
            self.problems.add("limit", at, f"the template {reason}", error.help)
        elif unset := re.fullmatch(r"'(\w+)' is undefined", str(cause)):
            at = holder.at(line, unset[1]) if holder else at
            message = f"{quote(unset[1])} is undefined on some branches"
            self.problems.add("undefined-name", at, message, "set it before the branch, too")
        elif full and is_mistyped and not isinstance(cause, UndefinedError):
            fix = "join text with `~`; an input is text, so use `| int` to count with it"
            if isinstance(cause, SecurityError):
                fix = "that method is not available; most have a filter, such as `format`"
            self.problems.add("template-fails", at, f"the template fails: {str(cause)[:200]}", fix)


def _sample(shape: Any, full: bool, name: str = "") -> Any:
    """Make up a value of a shape: if `full`, as late in a run, and else as at its start, with empty lists.

    `name` is the variable's own name, which decides whether a plain value is a boolean, a number or text.
    """
    if isinstance(shape, dict):
        return {key: _sample(item, full, key) for key, item in shape.items()}
    if isinstance(shape, list):
        if not full:
            return []
        item = _sample(shape[0], full)
        return [item, item]
    if name in _SWITCHES:
        return not full if name == "first" else full
    if name in _NUMBERS:
        return 2 if full else 1
    return "1"
