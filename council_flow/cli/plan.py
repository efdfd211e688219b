"""The commands that read a spec as its reviewer does: `plan` and `diff`."""

import json
import shutil
import sys

import click

from council_flow import PlanOptions
from council_flow.cli import options as o
from council_flow.cli.output import emit, emit_either, emit_json, say, table
from council_flow.cli.plan_flags import plan_flags, spec_for
from council_flow.cli.topic import Topic, topic_options
from council_flow.diff import (
    as_markdown,
    as_mermaid,
    as_table,
    as_text,
    compare,
    load_sources,
    outline_of,
    plan_to_read,
    resolved_values,
)
from council_flow.errors import UsageError
from council_flow.record import as_dict

_WIDTH = 110
"""When the output is not a terminal, so that it is the same everywhere."""
_ORIGIN_COLUMN = 72


@click.command("plan")
@click.argument("spec")
@o.form_options("table", "mermaid", "json", help="What to print. Default: table.")
@click.option("--resolved", is_flag=True, help="Print the merged spec, with the origin of each value.")
@topic_options
@plan_flags
def plan(spec: str, topic: Topic, plan_options: PlanOptions, form: str | None, resolved: bool) -> None:
    """Show who speaks when, who sees what, the number of calls and the critical path.

    Needs no key, and calls nothing. TOPIC matters only to a spec whose pack is auto.
    """
    if resolved:
        _print_resolved(spec, form, plan_options)
        return
    outline = outline_of(plan_to_read(spec_for(spec, plan_options), topic.given(plan_options), plan_options))
    if form == "json":
        emit_json({"version": 1, **as_dict(outline)})
    elif form == "mermaid":
        emit(as_mermaid(outline))
    else:
        width = max(shutil.get_terminal_size().columns, 60) if sys.stdout.isatty() else _WIDTH
        emit(as_table(outline, width))


def _print_resolved(spec: str, form: str | None, plan_options: PlanOptions) -> None:
    """Print every value of the merged spec, with the file and line that it came from.

    Raise `UsageError` for the Mermaid form, or for any plan flag other than --cwd and --encoding.
    """
    if form == "mermaid":
        raise UsageError("--resolved has no Mermaid form", "drop one of --resolved and --to mermaid")
    for name, value in vars(plan_options).items():
        # `is`, since a value of 0 equals False and was still given.
        is_given = value is not False and value not in (None, (), {})
        if is_given and name not in ("cwd", "encoding"):
            raise UsageError(
                f"--resolved shows only what the files say, so --{name.replace('_', '-')} would do nothing",
                "drop one of the two",
            )
    values = resolved_values(spec, plan_options.cwd, plan_options.encoding)
    settings = [f"{entry['key']}: {json.dumps(entry['value'], ensure_ascii=False)}" for entry in values]
    width = max(len(setting) for setting in settings if len(setting) <= _ORIGIN_COLUMN)
    lines = []
    for setting, entry in zip(settings, values, strict=True):
        built_in = "built-in " if entry["builtin"] else ""
        lines.append(f"{setting:{width}}  # {built_in}{entry['path']}:{entry['line']}")
    emit_either(form == "json", {"values": values}, "\n".join(lines))


@click.command("diff")
@click.argument("before", metavar="SPEC")
@click.argument("after", metavar="SPEC")
@o.form_options("text", "md", "json", help="What to print. md suits a pull-request comment. Default: text.")
@topic_options
@plan_flags
def diff(before: str, after: str, topic: Topic, plan_options: PlanOptions, form: str | None) -> None:
    """Show what a change to a spec does to its seats, models, calls, cost and prompts.

    Either SPEC may be GITREF:path, which reads the spec and every file that it names from that revision.
    Flags shape both sides. Needs no key, calls nothing, and exits 0 whether or not they differ.

    \b
    Try:  council diff HEAD:councils/review.yaml councils/review.yaml
    """
    first, second = load_sources(before, after, plan_options.cwd, plan_options.encoding)
    if second.spec:
        for warning in second.spec.warnings:
            say(f"{warning}\n")
    comparison = compare(first, second, topic.given(plan_options), plan_options)
    if form == "json":
        emit_json({"version": 1, **as_dict(comparison)})
    elif form == "md":
        emit(as_markdown(comparison, (before, after)))
    else:
        emit(as_text(comparison, (before, after), table))
