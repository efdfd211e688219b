"""An outline as tables for a terminal, or as a Mermaid flowchart."""

import io
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from council_flow.diff.outline import Member, Outline, StepOutline
from council_flow.report.escape import one_line
from council_flow.text import count

_MOST_LISTED = 12
"""Past this many seats, those that are set up alike share a row."""
_MOST_DRAWN = 8
"""Past this many words, a box counts its speakers instead of naming them."""
_TASK_REPLIES = {"options": "the options", "synthesis": "the verdict", "judge": "a grade"}
"""What the Reply column calls a task's reply, where its id would not do."""


def as_table(outline: Outline, width: int) -> str:
    """The outline as two tables, of seats and of rounds, at most `width` columns wide."""

    def wrapped(line: str) -> str:
        return textwrap.fill(one_line(line), width, subsequent_indent="  ", break_on_hyphens=False)

    options = outline.options
    head = [
        ": ".join(filter(None, [outline.name, outline.description])),
        outline.pack and f"Pack: {outline.pack_reason or outline.pack}",
        options and f"Options: {'listed by the chair' if isinstance(options, str) else ' | '.join(options)}",
    ]
    path = outline.critical_path
    foot = [
        *(f"{step.id} is skipped: {step.skipped}." for step in outline.rounds if step.skipped),
        _calls(outline),
        f"Critical path, {count(len(path), 'turn')}: {_path(path)}",
    ]
    return "\n\n".join(
        [
            "\n".join(wrapped(line) for line in head if line),
            _table(
                ["Seat", "Name", "Model", "Falls back to", "Add-ons", "Own context"], _seats(outline), width
            ),
            _table(["Round", "After", "Speakers", "Sees", "Reply", "Calls"], _rounds(outline), width),
            "\n".join(map(wrapped, foot)),
        ]
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> str:
    """Lay out a table whose cells wrap, leaving out any column with nothing in it."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    used = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    table = Table(box=None, pad_edge=False)
    for index in used:
        table.add_column(
            headings[index], overflow="fold", justify="right" if headings[index] == "Calls" else "left"
        )
    for row in rows:
        table.add_row(*(Text(one_line(row[index])) for index in used))
    out = io.StringIO()
    Console(file=out, width=width, height=25, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in out.getvalue().rstrip().split("\n"))


def _seats(outline: Outline) -> list[list[str]]:
    def setup(member: Member) -> tuple[str, ...]:
        return member.model, *(", ".join(each) for each in (member.fallback, member.addons, member.context))

    others = [member for member in (outline.chair, outline.judge) if member]
    if len(outline.seats) <= _MOST_LISTED:
        rows = [[seat.id, seat.name, *setup(seat)] for seat in outline.seats]
    else:
        alike: dict[tuple[str, ...], list[str]] = {}
        for seat in outline.seats:
            alike.setdefault(setup(seat), []).append(seat.id)
        rows = [[", ".join(ids), "", *shared] for shared, ids in alike.items()]
    return rows + [[member.id, "", *setup(member)] for member in others]


def _rounds(outline: Outline) -> list[list[str]]:
    seats = tuple(seat.id for seat in outline.seats)
    return [
        [
            step.id,
            ", ".join(step.after) or "-",
            _speakers(step, seats),
            sees,
            _reply(step),
            "skipped" if step.skipped else f"0 or {step.calls}" if step.until else str(step.calls),
        ]
        for step, sees in zip(outline.rounds, _what_each_sees(outline.rounds), strict=True)
    ]


def _speakers(step: StepOutline, seats: Sequence[str]) -> str:
    in_turn = step.order == "sequential"
    speaking = set(step.speakers)
    absent = [seat for seat in seats if seat not in speaking]
    in_seat_order = list(step.speakers) == [seat for seat in seats if seat in speaking]
    if len(speaking) > max(2, 2 * len(absent)) and (in_seat_order or not in_turn):
        who = f"all but {', '.join(absent)}" if absent else f"all {len(seats)}"
        return f"{who}, in turn" if in_turn else who
    return (" then " if in_turn else ", ").join(step.speakers)


def _what_each_sees(steps: Sequence[StepOutline]) -> list[str]:
    """What each step sees, in words."""
    position = {step.id: index for index, step in enumerate(steps)}
    described = []
    for index, step in enumerate(steps):
        seen = []
        for _, pairs in groupby(enumerate(step.sees), lambda pair: position[pair[1]] - pair[0]):
            run = [step_id for _, step_id in pairs]
            seen += run if len(run) <= 3 else [f"{run[0]} ... {run[-1]}"]
        if len(step.sees) > 2 and {each.id for each in steps[:index] if each.by_seats} <= set(step.sees):
            seen = ["all earlier rounds"]
        seen += ["earlier speakers"] if step.order == "sequential" and len(step.speakers) > 1 else []
        hidden = " (anonymous)" if step.anonymous and seen else ""
        described.append((", ".join(seen) or "nobody") + hidden)
    return described


def _reply(step: StepOutline) -> str:
    kind = (step.ballot or "text") if step.by_seats else _TASK_REPLIES.get(step.id, step.id)
    return ", ".join(
        filter(None, [kind, "must cite" if step.must_cite else None, step.until and f"until {step.until}"])
    )


def _calls(outline: Outline) -> str:
    fewer = (
        f", or {outline.min_calls:,} if the vote settles at once" if outline.min_calls < outline.calls else ""
    )
    hosted = f" The host supplies {count(outline.host_turns, 'turn')}." if outline.host_turns else ""
    return f"{count(outline.calls, 'call')}{fewer}. Retries and repairs are extra.{hosted}"


def _path(turns: Sequence[str]) -> str:
    lengths = Counter(turn.partition(".")[0] for turn in turns)
    return " -> ".join(
        step if length == 1 else f"{step} ({length} in turn)" for step, length in lengths.items()
    )


def as_mermaid(outline: Outline) -> str:
    """The outline as a flowchart. Arrows mean "waits for", and the thick ones are the critical path."""
    seats = [seat.id for seat in outline.seats]
    node = {step.id: f"r{index}" for index, step in enumerate(outline.rounds)}
    critical = list(dict.fromkeys(turn.partition(".")[0] for turn in outline.critical_path))
    thick = set(pairwise(critical))
    lines = ["flowchart TD"]
    for step, sees in zip(outline.rounds, _what_each_sees(outline.rounds), strict=True):
        who = _speakers(step, seats)
        if who.count(" ") > _MOST_DRAWN:
            who = f"{len(step.speakers)} speakers{', in turn' if step.order == 'sequential' else ''}"
        notes = ["skipped" if step.skipped else f"sees {sees}"]
        notes += [_reply(step)] if step.ballot or step.must_cite else []
        label = "<br/>".join([f"<b>{_entities(step.title)}</b>", *map(_entities, [who, *notes])])
        box = f'["{label}"]'
        lines.append(f"    {node[step.id]}{box if step.by_seats else f'({box})'}")
    for step in outline.rounds:
        lines += [
            f"    {node[parent]} {'==>' if (parent, step.id) in thick else '-->'} {node[step.id]}"
            for parent in step.after
        ]
    return "\n".join(lines)


def _entities(text: str) -> str:
    """Escape a label, in which Mermaid would read quotes, HTML, Markdown, icons and directives."""
    return re.sub(r"[^\w ,.()-]|_", lambda match: f"#{ord(match[0])};", one_line(text))
