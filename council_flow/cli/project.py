"""The commands on a project's councils: `list`, `new` and `validate`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from council_flow.api.project import KINDS, Kind, Project, builtin_names
from council_flow.cli.options import cwd_option, json_option
from council_flow.cli.output import emit_either, emit_workflow_commands, say, table
from council_flow.diagnostics import Diagnostic
from council_flow.errors import UsageError
from council_flow.text import count

if TYPE_CHECKING:
    from council_flow.api.project import CatalogEntry


@click.command("list")
@click.argument("kind", type=click.Choice(KINDS), required=False)
@json_option
@cwd_option
def list_(kind: Kind | None, as_json: bool, cwd: Path | None) -> None:
    """Show councils, packs, personas, add-ons and formats.

    The project's own come first, with their paths.
    """
    groups = Project(cwd).catalog(kind)
    emit_either(as_json, groups, "\n\n".join(_table(name, entries) for name, entries in groups.items()))


def _table(kind: str, entries: list["CatalogEntry"]) -> str:
    """Lay out the catalog's entries of one kind under a heading."""
    rows = []
    for entry in entries:
        text = " ".join(entry["description"].split())
        if not entry["valid"]:
            text = f"Has errors: run council validate {entry['path']}"
        elif entry["path"]:
            text += f" ({entry['path']})"
        rows.append(["", entry["name"], text.strip()])
    return f"{'Add-ons' if kind == 'addons' else kind.title()}\n{table(rows, left=3)}"


@click.command("new")
@click.argument("name")
@click.option(
    "--from", "parent", metavar="SPEC", default="full", show_default=True, help="The council to extend."
)
@json_option
@cwd_option
def new(name: str, parent: str, as_json: bool, cwd: Path | None) -> None:
    """Write a commented spec to councils/NAME.yaml.

    Also copies the JSON Schema beside it, so that editors complete keys offline. Commit both.
    """
    path = Project(cwd).new_spec(name, extends=parent)
    name, shown = path.stem, os.path.relpath(path)
    if name in builtin_names("spec"):
        say(f"warning: in this project, `{name}` now means {shown} and not the built-in council")
    emit_either(as_json, {"name": name, "path": shown}, shown)
    if not as_json:
        say(f'Edit it, then: council validate {name}, and council run {name} "TOPIC" --dry-run')


@click.command("validate")
@click.argument("specs", metavar="[SPEC]...", nargs=-1)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--github",
    is_flag=True,
    envvar="GITHUB_ACTIONS",
    help="Also print GitHub annotations. On by itself in GitHub Actions.",
)
@click.option("--encoding", metavar="NAME", help="The encoding of the context files that are not UTF-8.")
@json_option
@cwd_option
def validate(
    specs: tuple[str, ...], strict: bool, github: bool, encoding: str | None, as_json: bool, cwd: Path | None
) -> None:
    """Check specs and the files that they name.

    With no SPEC, checks the project's councils, packs, formats and settings, and your own settings.
    SPEC may be a folder. A file in a folder named `packs` or `formats` is checked as one of those. Exits 2
    on an error.
    """
    checked = Project(cwd).validate(*specs, strict=strict, encoding=encoding)
    found = checked.diagnostics
    totals = f"{count(checked.errors, 'error')}, {count(checked.warnings, 'warning')}"
    summary = f"Checked {count(checked.files, 'file')}: {totals if found else 'no problems'}."
    report = "\n\n".join([*map(str, found), summary])
    if github and found and not as_json:
        emit_workflow_commands(_for_github(report, found))
    else:
        emit_either(as_json, checked.document(), report)
    if not checked.valid:
        raise click.exceptions.Exit(UsageError.exit_code)


def _for_github(report: str, found: Sequence[Diagnostic]) -> str:
    """Return the report, followed by a GitHub annotation for each diagnostic.

    GitHub obeys lines that start with `::`, so workflow commands are switched off around the report.
    """
    token = os.urandom(16).hex()
    return "\n".join([f"::stop-commands::{token}", report, f"::{token}::", *map(_annotation, found)])


def _annotation(diagnostic: Diagnostic) -> str:
    """Format a diagnostic as the workflow command that makes GitHub show it on its line."""

    def escaped(text: str, marks: str) -> str:
        """Percent-encode each character of `text` that is in `marks`."""
        return "".join(f"%{ord(char):02X}" if char in marks else char for char in text)

    place = diagnostic.place
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    path = Path(place.path).absolute()
    if path.is_relative_to(workspace):
        path = path.relative_to(workspace)
    file = escaped(path.as_posix(), "%\r\n:,")
    text = escaped(f"{diagnostic.message}\nhelp: {diagnostic.help}", "%\r\n")
    where = f"file={file},line={place.line},col={place.column}"
    return f"::{diagnostic.severity} {where},title={diagnostic.code}::{text}"
