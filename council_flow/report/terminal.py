"""The verdict on one screen of a terminal. The rest of the report stays in its files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from council_flow.report.claims import SectionView
from council_flow.report.escape import isolated, one_line
from council_flow.report.view import ReportView
from council_flow.text import count, printable, some_of

_WIDEST = 110
_SPELT_OUT = 2
"""How many dissents, moves or notes are given in words."""


def print_answer(view: ReportView, text: str) -> None:
    """Print an answer as formatted Markdown, after any warnings on standard error."""
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown  # It brings a syntax highlighter, which a verdict does not need.

    errors, console = Console(highlight=False, stderr=True), Console(highlight=False)
    for warning in view.warnings:
        errors.print(Text(printable(f"warning: {warning}"), "yellow"), soft_wrap=True)
    # With no hyperlinks, a link shows its address, so that a model's text cannot disguise one.
    document = Markdown(printable(text), hyperlinks=False)
    # Markdown would drop raw HTML in silence, and an answer may well be about a tag.
    document.parsed = (
        MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(document.markup)
    )
    console.print(document, width=min(console.width, _WIDEST))


def print_report(view: ReportView) -> None:
    def text(words: str, style: str = "") -> Text:
        """Never markup, whatever it holds."""
        return Text(isolated(words, view.right_to_left, printable), style)

    console = Console(highlight=False)
    width = min(console.width, _WIDEST)
    gate_is_shut = view.gate is not None and view.gate.result != "pass"
    all_is_well = view.complete and not view.gaps and not gate_is_shut
    console.print(text(view.headline, "bold green" if all_is_well else "bold yellow"), width=width)
    console.print(text(view.topic.title, "dim"), width=width)
    for each in view.follow_up:
        console.print(text(f"{each.label}. ", "bold") + text(each.text), width=width)
    for warning in view.warnings:
        console.print(text(f"{warning.label}. ", "bold yellow") + text(one_line(warning.text)), width=width)
        if warning.command:  # On a line of its own and never wrapped, so that it can be pasted.
            console.print(Text(printable(f"  {warning.command}")), soft_wrap=True)
    for entry in (entry for part in view.parts for entry in part.terminal_entries()):
        heading = Text(" ").join(text(one_line(words), style) for words, style in entry.heading)
        # Unwrapped, so that an editor can open a path in it.
        console.print("", heading, sep="\n", soft_wrap=True)
        for words, style in entry.paragraphs:
            console.print(Padding(text(words, style), (0, 0, 0, 2), expand=False), width=width)
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", max_width=24, overflow="fold")
    grid.add_column(overflow="fold")
    for label, lines in _rows(view):
        if any(lines):
            grid.add_row(text(label), Text("\n").join(map(text, lines)))
    console.print("", grid, "", width=width, sep="\n")
    for head, rows in (outcome.table for outcome in view.counts if outcome.table):
        table = Table(*(Column(text(title), overflow="fold") for title in head), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*map(text, row))
        console.print(table, "", width=width, sep="\n")
    console.print(
        text(f"In full: {Path(view.run_dir) / 'report.md'} and transcript.md", "dim"), soft_wrap=True
    )


def _rows(view: ReportView) -> Iterator[tuple[str, Sequence[str]]]:
    verdict, recommendation = view.verdict, ("Recommendation", _claims(view.recommendation))
    if not verdict.choice:
        yield recommendation
    yield from ((view.count_title(outcome), [view.count_line(outcome)]) for outcome in view.counts)
    yield from ((message.author, [message.text]) for message in view.last_words)
    yield "Remarks", [remark for outcome in view.counts for remark in outcome.remarks]
    yield "Agreement", [view.agreement]
    yield "Dissent", list(_dissent(view)) or _claims(view.disputed) or [view.no_dissent]
    yield "Conditions", [f"{message.author}: {message.condition}" for message in view.conditions]
    yield "Next action", _claims(view.next_action)
    if verdict.choice:
        yield recommendation
    if verdict.opening:
        moves = [
            f"{message.author} moved in {message.round_title} ({message.id})." for message, _ in view.moves
        ]
        moves = [f"{count(len(moves), 'move')}: see the report."] if len(moves) > _SPELT_OUT else moves
        yield (
            "Opening vote" if verdict.opening.tally else "Opening result",
            [" ".join([f"{view.count_line(verdict.opening)}.", *moves])],
        )
    yield "Set aside", [part.set_aside() for part in view.parts]
    yield "Not reviewed", [some_of(view.not_reviewed)]
    yield "Claims", [view.evidence]
    yield "Read", [view.read]
    yield "Low score", [view.low_score.text if view.low_score else ""]
    yield "Cost", [view.cost]
    labels = ", ".join(dict.fromkeys(note.label for note in view.notes)).capitalize()
    notes = [one_line(str(note)) for note in view.notes]
    yield "Notes", [f"{labels}: see the report."] if len(notes) > _SPELT_OUT else notes


def _claims(sections: Sequence[SectionView]) -> list[str]:
    return [
        ("• " if section.kind == "list" else "")
        + claim.text
        + (claim.problem and f" ({': '.join(filter(None, [claim.finding, claim.problem]))})")
        for section in sections
        for claim in section.claims
    ]


def _dissent(view: ReportView) -> Iterator[str]:
    for message in view.dissent[:_SPELT_OUT]:
        earlier = f", from the earlier round {title}" if (title := view.earlier_round(message)) else ""
        yield f"{message.author} ({message.choice}, {message.id}{earlier}):"
        yield f"“{message.summary(170)}”"
    if others := view.dissent[_SPELT_OUT:]:
        yield f"And {len(others)} more: {view.names(others)}"
