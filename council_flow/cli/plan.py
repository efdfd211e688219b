"""`plan`."""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from council_flow.cli import options as o
from council_flow.cli.output import emit, emit_json
from council_flow.cli.shaping import shaping_options, spec_for, topic_options
from council_flow.diagnostics import Place
from council_flow.diff.outline import outline
from council_flow.diff.outline_text import as_mermaid, as_table
from council_flow.errors import UsageError
from council_flow.plan.compile import compile_spec, with_unset_inputs
from council_flow.resources import builtin_path
from council_flow.spec.load import resolved

_WIDTH = 110
"""When the output is not a terminal, so that it is the same everywhere."""
_ORIGIN_COLUMN = 72


@click.command("plan")
@click.argument("spec")
@o.to_option("table", "mermaid", "json", help="What to print. Default: table.")
@click.option("--resolved", is_flag=True, help="Print the merged spec, with the origin of each value.")
@topic_options
@shaping_options
@o.json_option
def command(spec: str, **flags: Any) -> None:
    """Show who speaks when, who sees what, the number of calls and the critical path.

    Needs no key, and calls nothing. TOPIC matters only to a spec whose pack is auto.
    """
    form = o.output_form(flags["to"], flags["as_json"], "table")
    if flags["resolved"]:
        _print_resolved(spec, form, flags)
        return
    loaded, options = spec_for(spec, flags["shaping"]), dict(vars(flags["shaping"]))
    options["set"] = with_unset_inputs(loaded, options["set"])
    shape = outline(compile_spec(loaded, flags["topic"].given(), **options))
    if form == "json":
        emit_json({"version": 1, **asdict(shape)})
    elif form == "mermaid":
        emit(as_mermaid(shape))
    else:
        emit(as_table(shape, max(shutil.get_terminal_size().columns, 60) if sys.stdout.isatty() else _WIDTH))


def _print_resolved(spec: str, form: str, flags: dict[str, Any]) -> None:
    if form == "mermaid":
        raise UsageError("--resolved has no Mermaid form", "drop one of --resolved and --to mermaid")
    shaping = {name: value for name, value in vars(flags["shaping"]).items() if name != "cwd"}
    if given := [name for name, value in shaping.items() if value not in (None, (), {})]:
        raise UsageError(
            f"--resolved shows only what the files say, so --{given[0].replace('_', '-')} would do nothing",
            "drop one of the two",
        )
    values = [
        {"key": key, "value": value, **_origin(place)}
        for key, value, place in resolved(spec, cwd=flags["shaping"].cwd)
    ]
    if form == "json":
        emit_json({"version": 1, "values": values})
        return
    settings = [f"{each['key']}: {json.dumps(each['value'], ensure_ascii=False)}" for each in values]
    width = max(len(setting) for setting in settings if len(setting) <= _ORIGIN_COLUMN)
    for setting, each in zip(settings, values, strict=True):
        emit(f"{setting:{width}}  # {'built-in ' if each['builtin'] else ''}{each['path']}:{each['line']}")


def _origin(place: Place) -> dict[str, Any]:
    path = Path(place.path).absolute()
    builtin = path.is_relative_to(builtin_path("specs"))
    shown = path.relative_to(builtin_path("specs")).as_posix() if builtin else place.path
    return {"path": shown, "line": place.line, "builtin": builtin}
