"""The geometry of the drawings in report.html, which templates then draw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from council_flow.plan.steps import Step
from council_flow.replies.outcome import Outcome, Range
from council_flow.report.escape import one_line
from council_flow.report.view import MessageView, ReportView

_ROW, _LANE_HEAD, _LANE_GAP = 24, 32, 8
_BOX, _BOX_GAP, _DOT, _DOTS_ABREAST = 300, 26, 20, 14


class Lane(NamedTuple):
    """An option's band in the vote chart, with the height of the row of each seat that ever chose it."""

    option: str
    top: int
    height: int
    rows: dict[str, int]


class VoteChart(NamedTuple):
    lanes: list[Lane]
    paths: dict[str, list[tuple[int, int, MessageView]]]
    """By seat: the column, the height and the message of each of its votes."""
    height: int


def vote_chart(view: ReportView) -> VoteChart:
    """Lay out a lane for each option, and a line for each seat through the lanes that it voted in."""
    history = enumerate(view.verdict.history)
    votes = [(column, m) for column, outcome in history for m in view.said_in(outcome.round) if m.choice]
    lanes: dict[str | None, Lane] = {}
    top = _ROW + 10
    for option in dict.fromkeys([*view.verdict.history[-1].tally, *view.options]):
        voters = {message.persona for _, message in votes if message.choice == option}
        if seats := [seat.id for seat in view.plan.members if seat.id in voters]:
            rows = {seat: top + _LANE_HEAD + _ROW * row + _ROW // 2 for row, seat in enumerate(seats)}
            lanes[option] = Lane(option, top, _LANE_HEAD + _ROW * len(seats) + 6, rows)
            top += lanes[option].height + _LANE_GAP
    chart = VoteChart(list(lanes.values()), {}, top)
    for column, vote in votes:
        chart.paths.setdefault(vote.persona, []).append((column, lanes[vote.choice].rows[vote.persona], vote))
    return chart


class Span(NamedTuple):
    """An estimate in the range chart, with its three points as percentages of the chart's width."""

    name: str
    message_id: str
    words: str
    points: tuple[float, ...]


def range_chart(history: Sequence[Outcome]) -> dict[str, list[Span]]:
    """Lay out the rows of each pass's table, a seat's range or the median, all on one scale."""
    ranges = [each for outcome in history for each in outcome.ranges.values()]
    least, most = min(each.low for each in ranges), max(each.high for each in ranges)

    def span(row: Sequence[str], message_id: str, each: Range) -> Span:
        points = tuple(float(2 + 96 * (n - least) / (most - least)) if most > least else 50 for n in each)
        name, low, value, high = row
        return Span(one_line(name), message_id, f"{value} ({low} to {high})", points)

    return {
        outcome.title: list(
            map(
                span,
                outcome.table.rows,
                [*(ballot.id for ballot in outcome.ballots), ""],
                [*outcome.ranges.values(), outcome.median],
            )
        )
        for outcome in history
        if outcome.median and outcome.table
    }


class Box(NamedTuple):
    """A step in the drawing of the plan. `x` is its middle."""

    step: Step
    x: float
    top: int
    bottom: int


def plan_chart(steps: Sequence[Step]) -> tuple[dict[str, Box], int]:
    """Lay out each step below those that it waits for. Returns the boxes by step id, and the width."""
    depths: dict[str, int] = {}
    layers: dict[int, list[Step]] = {}
    for step in steps:
        depths[step.id] = 1 + max((depths[parent] for parent in step.after), default=0)
        layers.setdefault(depths[step.id], []).append(step)
    pitch, top, boxes = _BOX + _BOX_GAP, 1, {}
    width = pitch * max(map(len, layers.values())) - _BOX_GAP + 2
    for layer in layers.values():
        dots = max(len(step.speakers) if step.in_discussion else 0 for step in layer)
        bottom = top + 54 + _DOT * math.ceil(dots / _DOTS_ABREAST)
        for column, step in enumerate(layer):
            boxes[step.id] = Box(step, width / 2 + pitch * (column - (len(layer) - 1) / 2), top, bottom)
        top = bottom + _BOX_GAP
    return boxes, width


class Bar(NamedTuple):
    """A call on the timeline, in seconds."""

    turn: str
    start: float
    seconds: float
    fault: str


def timeline(view: ReportView) -> tuple[dict[str, list[Bar]], float]:
    """Lay out each seat's calls, leaving out time in which none was under way. Also returns the length."""
    bars: dict[str, list[Bar]] = {seat: [] for seat in view.spent.by_seat}
    idle = busy_until = 0.0
    for call in sorted(view.state.calls.values(), key=lambda call: call.started_at):
        seconds = 0.0 if call.ended_at is None or call.in_doubt else max(0, call.ended_at - call.started_at)
        idle += max(0, call.started_at - busy_until)
        busy_until = max(busy_until, call.started_at + seconds)
        fault = "no outcome" if call.end is None else "failed" if call.end.failure else ""
        bar = Bar(call.start.turn, call.started_at - idle, seconds, "unreadable" if call.rejected else fault)
        bars[view.plan.turns[bar.turn].persona].append(bar)
    return bars, max(busy_until - idle, 0.001)
