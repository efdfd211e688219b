"""The verdict on one screen of a terminal. The rest of the report stays in its files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.report import notices
from council_flow.report.escape import one_line
from council_flow.report.summary import SUPPORT, Summary, Written, excerpt
from council_flow.text import printable

_WIDEST = 110
_DISSENTERS_QUOTED = 2
_NOTES_SPELT_OUT = 2


def print_report(state: State, standing: RunStatus, run_dir: str) -> None:
    summary = Summary(state, standing, run_dir)
    console = Console(highlight=False)
    width = min(console.width, _WIDEST)
    console.print(_text(summary.headline, "bold green" if summary.complete else "bold yellow"), width=width)
    console.print(_text(summary.title, "dim"), width=width)
    for warning in notices.warnings(summary):
        console.print(_text(f"{warning.label}. ", "bold yellow") + _text(one_line(warning.text)), width=width)
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in _rows(summary):
        if value:
            grid.add_row(label, value)
    console.print()
    console.print(grid, width=width)
    console.print()
    console.print(_text(f"In full: {Path(run_dir) / 'report.md'} and transcript.md", "dim"), soft_wrap=True)


def _text(text: str, style: str = "") -> Text:
    """Never markup, whatever it holds."""
    return Text(printable(text), style)


def _rows(summary: Summary) -> Iterator[tuple[str, Text]]:
    score = summary.state.score
    yield "Recommendation", _claims(summary.recommendation)
    yield "Vote", _text(summary.vote)
    yield "Opening vote", _text(summary.opening)
    yield "Ranking", _text(summary.winners)
    yield "Dissent", _dissent(summary)
    yield "Next action", _claims(summary.next_action)
    yield "Evidence", _text(summary.evidence)
    yield "Score", _text(f"{score.total} out of 100, for the discussion" if score else "")
    yield "Cost", _text(summary.cost)
    notes = list(notices.notes(summary))
    if len(notes) > _NOTES_SPELT_OUT:
        yield "Notes", _text(f"{notices.labels(notes)}: see the report.")
    else:
        yield "Notes", _text("\n".join(one_line(str(note)) for note in notes))


def _claims(written: Sequence[Written]) -> Text:
    lines = []
    for section, claims in written:
        for claim in claims:
            line = _text(("• " if section.kind == "list" else "") + claim.text)
            if claim.problem:
                level = f"{SUPPORT[claim.support]}: " if claim.support else ""
                line += _text(f" ({level}{claim.problem})", "yellow")
            lines.append(line)
    return Text("\n").join(lines)


def _dissent(summary: Summary) -> Text:
    dissent = summary.votes.dissent
    if not dissent:
        return _text(summary.no_dissent) or _claims(summary.disputed)
    lines = [
        _text(f"{summary.name(vote.persona)} ({vote.answer.choice}, {vote.id}): ", "cyan")
        + _text(f"“{excerpt(vote.text, 150)}”")
        for vote in dissent[:_DISSENTERS_QUOTED]
    ]
    if others := dissent[_DISSENTERS_QUOTED:]:
        lines.append(_text(f"And {len(others)} more: {summary.names(others)}", "cyan"))
    return Text("\n").join(lines)
