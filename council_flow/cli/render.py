"""`council render`: print a run's report again."""

import sys
from pathlib import Path
from typing import Literal, cast

import click

from council_flow.cli import options as o
from council_flow.cli.output import emit
from council_flow.errors import UsageError


@click.command("render")
@click.argument("path", type=Path, required=False)
@o.run_dir_option
@o.to_option("md", "html", "json", help="What to print. Default: the verdict on a terminal, else md.")
@o.json_option
@o.open_option
@o.cwd_option
def command(
    path: Path | None,
    run_dir: Path | None,
    to: str | None,
    as_json: bool,
    open_report: bool,
    cwd: Path | None,
) -> None:
    """Rebuild a run's reports from its journal, and print one.

    PATH is a run directory or one of its checkpoint files. Calls no model, and exits 0 whatever the status.
    """
    form = cast(Literal["md", "html", "json"], o.output_form(to, as_json, "md"))
    if path and run_dir:
        raise UsageError("PATH and --run-dir both name a run", "give one of them")
    run = o.find_run(path or run_dir, cwd, read_only=True)
    text = run.render(to=form)
    if form == "html":
        click.echo(text.encode(), nl=False)  # The page says that it is UTF-8, whatever the locale says.
    elif to or as_json or not sys.stdout.isatty():
        emit(text)
    else:
        run.status().show()
    if open_report:
        click.launch(str(run.run_dir / "report.html"))
