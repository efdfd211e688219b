"""`council validate`: every problem in a spec, with no key and no network."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from council_flow import Project
from council_flow.cli.options import cwd_option, json_option
from council_flow.cli.output import emit, emit_json
from council_flow.diagnostics import Diagnostic
from council_flow.errors import UsageError
from council_flow.text import count


@click.command("validate")
@click.argument("specs", metavar="[SPEC]...", nargs=-1)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--github",
    is_flag=True,
    envvar="GITHUB_ACTIONS",
    help="Also print GitHub annotations. On by itself in GitHub Actions.",
)
@json_option
@cwd_option
def command(specs: tuple[str, ...], strict: bool, github: bool, as_json: bool, cwd: Path | None) -> None:
    """Check specs and the files that they name.

    With no SPEC, checks the project's councils, packs and formats. SPEC may be a folder. A file in a
    folder named `packs` or `formats` is checked as one of those. Exits 2 on an error.
    """
    checked = Project(cwd).validate(*specs, strict=strict)
    if as_json:
        emit_json(checked.document())
    else:
        found = checked.diagnostics
        totals = f"{count(checked.errors, 'error')}, {count(checked.warnings, 'warning')}"
        summary = f"Checked {count(checked.files, 'file')}: {totals if found else 'no problems'}."
        report = "\n\n".join([*map(str, found), summary])
        emit(_for_github(report, found) if github else report)
    if not checked.valid:
        raise click.exceptions.Exit(UsageError.exit_code)


def _for_github(report: str, found: Sequence[Diagnostic]) -> str:
    """Add annotations to a report. GitHub obeys lines that start with `::`, so the report is fenced."""
    if not found:
        return report
    token = os.urandom(16).hex()
    return "\n".join([f"::stop-commands::{token}", report, f"::{token}::", *map(_annotation, found)])


def _annotation(diagnostic: Diagnostic) -> str:
    def escaped(text: str, marks: str) -> str:
        return "".join(f"%{ord(char):02X}" if char in marks else char for char in text)

    place, workspace = diagnostic.place, Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    path = Path(place.path).absolute()
    path = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    file = escaped(path.as_posix(), "%\r\n:,")
    text = escaped(f"{diagnostic.message}\nhelp: {diagnostic.help}", "%\r\n")
    where = f"file={file},line={place.line},col={place.column}"
    return f"::{diagnostic.severity} {where},title={diagnostic.code}::{text}"
