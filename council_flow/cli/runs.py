"""`council runs`: the project's past runs."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from council_flow import Project
from council_flow.cli.options import cwd_option, json_option
from council_flow.cli.output import emit_either
from council_flow.text import count, dollars

if TYPE_CHECKING:
    from council_flow.api.history import RunSummary


@click.command("runs")
@click.argument("words", nargs=-1)
@click.option(
    "--since", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Only from this day on: YYYY-MM-DD."
)
@json_option
@cwd_option
def command(words: tuple[str, ...], since: datetime | None, as_json: bool, cwd: Path | None) -> None:
    """List the runs under .council/runs/, newest first, and total their cost.

    With WORDS, only those that hold them all in their topic, options, verdict, dissent, council or status.
    """
    found = Project(cwd).runs(" ".join(words), since=since and since.date())
    entries = [_entry(run) for run in found.runs]
    total = f"{count(len(found.runs), 'run')}, {dollars(found.usd)}"
    unknown = sum(run["usd"] is None for run in found.runs)
    if unknown:
        total += f" without the {unknown} of unknown cost"
    nothing = "No run matches." if words or since else "There are no runs under .council/runs/."
    text = "\n\n".join([*entries, f"{total}."]) if entries else nothing
    emit_either(as_json, {"runs": found.runs, "usd": found.usd}, text)


def _entry(run: "RunSummary") -> str:
    """Describe a run in three lines: when and what, how it came out, and where it is."""
    started = run["started"][:16].replace("T", " ")  # To the minute.
    title = run["title"] or run["reason"] or ""
    if run["parent"]:
        title = f"Follow-up: {title}"
    verdict = f"verdict: {' '.join(run['choice'].split())}" if run["choice"] else None
    facts = (run["council"], run["status"], verdict, f"cost {dollars(run['usd'])}")
    return f"{started}  {title}\n  {', '.join(filter(None, facts))}\n  {run['run_dir']}"
