"""The drawings in report.html: how the votes moved, the DAG, and the timeline."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from council_flow.journal.state import Call
from council_flow.plan.records import JUDGE, OPTIONS, SYNTHESIS, Turn
from council_flow.report.html_rounds import Rounds
from council_flow.report.page import Content, Html, scroller, tag
from council_flow.report.summary import Summary

_ROW, _LANE_HEAD, _LANE_GAP = 24, 32, 8
_NAMES = 40
"""The percentage of the vote chart's width that the seats' names take."""


def _label(style: str, text: str, x: float | str, y: float, width: float | str, height: int = _ROW) -> Html:
    """Text in a drawing, which the browser shortens to fit."""
    return tag(
        "foreignObject", tag(f"div.label.{style}", text, title=text), x=x, y=y, width=width, height=height
    )


def vote_chart(summary: Summary, rounds: Rounds) -> Html:
    """A lane for each option, and a line for each seat through the lanes that it voted in."""
    votes = summary.votes.history
    step = (100 - _NAMES) / len(votes)
    xs = [_NAMES + step * (index + 0.5) for index in range(len(votes))]
    paths = {
        seat.id: [
            (x, ballot)
            for x, vote in zip(xs, votes, strict=True)
            if (ballot := summary.state.messages.get(f"{vote.round}.{seat.id}")) and ballot.answer.choice
        ]
        for seat in summary.plan.seats
    }
    back = [
        _label("column", vote.title, f"{x - step / 2:.2f}%", 0, f"{step:.2f}%", 30)
        for x, vote in zip(xs, votes, strict=True)
    ]
    ys: dict[tuple[str, str | None], float] = {}
    top = _ROW + 10
    for option in dict.fromkeys([*summary.votes.tally, *summary.state.options]):
        seats = [seat for seat, path in paths.items() if any(b.answer.choice == option for _, b in path)]
        if not seats:
            continue
        colour, height = rounds.colour(option), _LANE_HEAD + _ROW * len(seats) + 6
        back.append(tag(f"rect.lane.{colour}", y=top, width="100%", height=height, rx=8))
        back.append(_label(f"option.{colour}", option, 0, top + 6, "100%"))
        for row, seat in enumerate(seats):
            y: float = top + _LANE_HEAD + _ROW * row
            ys[seat, option] = y + _ROW / 2
            stayed = paths[seat][-1][1].answer.choice == option
            back.append(_label("seat" if stayed else "seat.left", summary.name(seat), 0, y, f"{_NAMES + 4}%"))
        top += height + _LANE_GAP
    lines, dots = [], []
    for seat, path in paths.items():
        points = [(x, ys[seat, ballot.answer.choice], ballot) for x, ballot in path]
        for (x1, y1, _), (x2, y2, ballot) in pairwise(points):
            middle = (x1 + x2) / 2
            curve = f"M{x1:.2f} {y1:g}C{middle:.2f} {y1:g} {middle:.2f} {y2:g} {x2:.2f} {y2:g}"
            style = f"path.{'move' if y1 != y2 else 'stay'}.{rounds.colour(ballot.answer.choice)}"
            lines.append(tag(style, d=curve))
        for x, y, ballot in points:
            dot = tag(f"circle.dot.{rounds.colour(ballot.answer.choice)}", cx=f"{x:.2f}%", cy=y, r=7)
            about = f"{summary.author(ballot.id)}: {ballot.answer.choice}"
            dots.append(tag("a", tag("title", about), dot, href=f"#{ballot.id}"))
    stretched = tag("svg", lines, viewBox=f"0 0 100 {top}", preserveAspectRatio="none")
    width = "100%" if len(votes) <= 4 else 130 * len(votes)
    return scroller("How each vote moved", tag("svg.votes", back, stretched, dots, width=width, height=top))


_BOX, _BOX_GAP, _DOT, _DOTS_ABREAST = 300, 26, 20, 14


def dag(summary: Summary, rounds: Rounds) -> Html:
    """A box for each step, below those that it waits for, with a dot for each turn."""
    plan = summary.plan
    first = (OPTIONS,) if OPTIONS in plan.turns else ()
    parents: dict[str, Sequence[str]] = dict.fromkeys(first, ())
    parents |= {stage.id: stage.after or first for stage in plan.rounds}
    followed = {parent for stage in plan.rounds for parent in stage.after}
    parents[SYNTHESIS] = [stage.id for stage in plan.rounds if stage.id not in followed]
    if JUDGE in plan.turns:
        parents[JUDGE] = [SYNTHESIS]
    depths: dict[str, int] = {}
    layers: dict[int, list[str]] = {}
    for step, before in parents.items():
        depths[step] = 1 + max((depths[parent] for parent in before), default=0)
        layers.setdefault(depths[step], []).append(step)
    pitch = _BOX + _BOX_GAP
    width = pitch * max(map(len, layers.values())) - _BOX_GAP + 2
    feet: dict[str, tuple[float, float]] = {}
    edges, boxes, y = [], [], 1
    for layer in layers.values():
        turns = {step: plan.turns_of(plan.step[step]) if plan.step[step].by_seats else [] for step in layer}
        height = 54 + _DOT * max(math.ceil(len(each) / _DOTS_ABREAST) for each in turns.values())
        for column, step in enumerate(layer):
            x = width / 2 + pitch * (column - (len(layer) - 1) / 2)
            feet[step] = (x, y + height)
            for x1, y1 in (feet[parent] for parent in parents[step]):
                curve = f"M{x1:g} {y1:g}C{x1:g} {y - 6} {x:g} {y1 + 6:g} {x:g} {y - 1}"
                edges.append(tag("path.edge", d=f"{curve}m-4 -6l4 6l4 -6"))
            box = _box(summary, rounds, step, turns[step], height)
            boxes.append(tag("g", box, transform=f"translate({x - _BOX / 2:g} {y})"))
        y += height + _BOX_GAP
    bottom = y - _BOX_GAP + 1
    style = "svg.dag.shrinks" if width < 2 * pitch else "svg.dag"
    return scroller(
        "The plan", tag(style, edges, boxes, width=width, height=bottom, viewBox=f"0 0 {width} {bottom}")
    )


def _box(
    summary: Summary, rounds: Rounds, step: str, turns: Sequence[Turn], height: int
) -> Iterator[Content]:
    state, stage = summary.state, next((s for s in summary.plan.rounds if s.id == step), None)
    said = state.said_in(stage) if stage else [state.messages[step]] if step in state.messages else []
    if not said:
        about = "skipped" if step in state.skipped else "no answer"
    else:
        about = f"saw {rounds.sight.of(said[0].saw)}"
        if stage and stage.round.order == "sequential":
            about = f"in turn; the first {about}"
    yield tag("rect.box" if said else "rect.box.absent", width=_BOX, height=height, rx=8)
    yield _label("step", stage.title if stage else step.title(), 0, 5, _BOX)
    yield _label("about", about, 0, 25, _BOX)
    for index, turn in enumerate(turns):
        row, column = divmod(index, _DOTS_ABREAST)
        message = state.messages.get(turn.id)
        style = f"circle.dot.{rounds.colour(message.answer.choice)}" if message else "circle.dot.absent"
        dot = tag(style, cx=19 + _DOT * column, cy=58 + _DOT * row, r=7)
        if message:
            title = tag("title", f"{summary.author(message.id)}, saw {rounds.sight.of(message.saw)}")
            dot = tag("a", title, dot, href=f"#{message.id}", tabindex=-1)
        yield dot


def timeline(summary: Summary) -> Iterator[Content]:
    """A row for each seat and a bar for each call. Time in which no call was under way is left out."""
    spans: dict[str, list[tuple[float, float, Call]]] = {seat: [] for seat in summary.spent.by_seat}
    idle = busy_until = 0.0
    for call in sorted(summary.state.calls.values(), key=lambda call: call.started_at):
        seconds = 0.0 if call.ended_at is None or call.in_doubt else max(0, call.ended_at - call.started_at)
        idle += max(0, call.started_at - busy_until)
        busy_until = max(busy_until, call.started_at + seconds)
        spans[summary.plan.turns[call.start.turn].persona].append((call.started_at - idle, seconds, call))
    total = max(busy_until - idle, 0.001)
    rows = []
    for seat, calls in spans.items():
        bars = []
        for start, seconds, call in calls:
            fault = call.end.failure.message if call.end and call.end.failure else ""
            fault = call.rejected.problem if call.rejected else fault or ("" if call.end else "no outcome")
            title = tag("title", f"{call.start.turn}: {fault or _duration(seconds)}")
            left, share = min(99.2, 100 * start / total), max(0.8, 100 * seconds / total)
            style = "rect.call.fault" if fault else "rect.call"
            bars.append(tag(style, title, x=f"{left:.2f}%", width=f"{share:.2f}%", height="100%", rx=3))
        spoken = f"{_duration(summary.spent.by_seat[seat].seconds)} in calls"
        rows.append([tag("span", summary.name(seat)), tag("svg", bars, role="img", aria_label=spoken)])
    yield tag(
        "div.timeline", rows, tag("span"), tag("div.axis", tag("span", "0"), tag("span", _duration(total)))
    )
    yield tag("p.small", "Each bar is a call, red if it failed or could not be read. Waits are left out.")


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.2f} s"
        if seconds < 10
        else f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.1f} min"
    )
