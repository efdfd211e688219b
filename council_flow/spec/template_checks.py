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
_SWITCHES = ("first", "last", "must_cite", "anonymous", "unsigned", "own")


@functools.cache
def prompt_variables(reader: str = "seat") -> dict[str, Any]:
    """The names that the prompt of a `seat` or of the `chair` may use, each with its shape."""
    groups = yaml.load(builtin_path("prompts", "variables.yaml").read_bytes(), Loader)
    return {**groups["shared"], **groups[reader]}


def report_variables(
    inputs: Iterable[str] = (), sections: Iterable[str] = (), rounds: Iterable[str] = ()
) -> dict[str, Any]:
    """The names that a report template may use, given the spec's inputs and its sections' and rounds' ids."""
    shapes = yaml.load(builtin_path("prompts", "report-variables.yaml").read_bytes(), Loader)
    return {
        **shapes,
        "inputs": dict.fromkeys(inputs, "The input's value."),
        "section": dict.fromkeys(sections, shapes["sections"][0]),
        "round": dict.fromkeys(rounds, shapes["rounds"][0]),
    }


def check_templates(spec: Spec, merged: MergedSpec, templates: TemplateFiles) -> None:
    root = merged.root
    report = report_variables(
        spec.inputs, (s.id for s in spec.output.format.sections), (r.id for r in spec.rounds)
    )
    # Where a mistake that is already reported hides what exists, any name is let through.
    if not merged.complete or root["inputs"].broken:
        report["inputs"] = None
    if not merged.rounds_known:
        report["round"] = None
    if not merged.complete or not spec.output.format.sections or not root["output"]["sections"].intact:
        report["section"] = None
    objectives = [node["objective"] for node in root["rounds"].elements if node.get("objective")]
    # An objective that an alias repeats is written once, so it is checked once.
    own = {(n.source, n.line, n.column): n for n in objectives if not n.source.builtin}
    prompts = [templates.inline(node) for node in own.values() if sandbox.has_jinja(node.value)]
    prompts += filter(None, map(templates.parsed.get, dict.fromkeys(r.prompt for r in spec.rounds)))
    if templates.problems.past_limit:
        return
    uses = [(parsed, prompt_variables() | {"inputs": report["inputs"]}) for parsed in prompts]
    if parsed := templates.parsed.get(spec.output.prompt):
        uses.append((parsed, prompt_variables("chair") | {"inputs": report["inputs"]}))
    if parsed := templates.parsed.get(spec.output.template or ""):
        uses.append((parsed, report))
    trees = [parsed.tree for parsed in (*prompts, *templates.parsed.values()) if parsed.tree]
    assigned = {name for tree in trees for name in assigned_names(tree)}
    trial = _Trial(spec, templates)
    for parsed, variables in uses:
        before = templates.problems.reported
        try:
            NameCheck(templates, variables, assigned).run(parsed)
        except RecursionError:
            templates.problems.add("limit", parsed.at(1), "the template is nested too deeply", "simplify it")
        if templates.problems.reported == before:
            trial.run(parsed, variables)


class _Trial:
    """A rendering with made-up values, which reports only the failures that real values would meet too."""

    def __init__(self, spec: Spec, templates: TemplateFiles) -> None:
        self.spec, self.templates, self.problems = spec, templates, templates.problems
        self.inputs = {name: "1" if i.default is None else i.default for name, i in spec.inputs.items()}
        self.spent = 0.0

    def run(self, parsed: Parsed, variables: dict[str, Any]) -> None:
        # Each rendering is bounded, but a spec can hold thousands. A run bounds the ones not tried here.
        if self.spent > bounds.SECONDS or None in variables.values():
            return
        started = time.thread_time()
        reached = self.templates.reached(parsed)
        if reached and all([self._compiles(each) for each in reached]):  # noqa: C419 (reports every one)
            for full in (True, False):
                if not self._renders(parsed, _sample(variables, full) | {"inputs": self.inputs}, full):
                    break
        self.spent += time.thread_time() - started

    def _compiles(self, parsed: Parsed) -> bool:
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
        renderer = sandbox.templates_for(self.spec.templates)
        try:
            if parsed.inline:
                renderer.render_inline(parsed.text, values)
            else:
                renderer.render(parsed.key, values)
        except UsageError as error:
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
            return False
        return True


def _sample(shape: Any, full: bool, name: str = "") -> Any:
    """Values as they are late in a run, or else at its start, with every list empty."""
    if isinstance(shape, dict):
        return {key: _sample(item, full, key) for key, item in shape.items()}
    if isinstance(shape, list):
        return [_sample(shape[0], full)] * (2 if full else 0)
    if name in _SWITCHES:
        return full != (name == "first")
    return 1 + full if name in _NUMBERS else "1"
