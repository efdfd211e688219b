"""`council list`: what can be named in a spec or on the command line."""

from pathlib import Path

import click

from council_flow.api.project import KINDS, Entry, Kind, Project
from council_flow.cli.options import cwd_option, json_option
from council_flow.cli.output import emit, emit_json


@click.command("list")
@click.argument("kind", type=click.Choice(KINDS), required=False)
@json_option
@cwd_option
def command(kind: Kind | None, as_json: bool, cwd: Path | None) -> None:
    """Show councils, packs, personas, add-ons and formats.

    The project's own come first, with their paths.
    """
    groups = Project(cwd).catalog(kind)
    if as_json:
        emit_json({"version": 1, **groups})
    else:
        emit("\n\n".join(_table(name, entries) for name, entries in groups.items()))


def _table(kind: str, entries: list[Entry]) -> str:
    width = max(len(entry["name"]) for entry in entries)
    lines = ["Add-ons" if kind == "addons" else kind.title()]
    for entry in entries:
        text = " ".join(entry["description"].split())
        if not entry["valid"]:
            text = f"Has errors: run council validate {entry['path']}"
        elif entry["path"]:
            text += f" ({entry['path']})"
        lines.append(f"  {entry['name']:<{width}}  {text.strip()}".rstrip())
    return "\n".join(lines)
