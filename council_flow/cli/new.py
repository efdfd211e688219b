"""`council new`: a short spec to start from."""

import os
from pathlib import Path

import click

from council_flow.api.project import Project, builtin_names
from council_flow.cli.options import cwd_option, json_option
from council_flow.cli.output import emit, emit_json, say


@click.command("new")
@click.argument("name")
@click.option(
    "--from", "parent", metavar="SPEC", default="full", show_default=True, help="The council to extend."
)
@json_option
@cwd_option
def command(name: str, parent: str, as_json: bool, cwd: Path | None) -> None:
    """Write a commented spec to councils/NAME.yaml.

    Also copies the JSON Schema beside it, so that editors complete keys offline. Commit both.
    """
    path = Project(cwd).new_spec(name, extends=parent)
    name, shown = path.stem, os.path.relpath(path)
    if name in builtin_names("spec"):
        say(f"warning: in this project, `{name}` now means {shown} and not the built-in council")
    if as_json:
        emit_json({"version": 1, "name": name, "path": shown})
    else:
        emit(shown)
        say(f'Edit it, then: council validate {name}, and council run {name} "TOPIC" --dry-run')
