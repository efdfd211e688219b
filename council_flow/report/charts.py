"""The geometry of the drawings in report.html, which templates then draw."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from council_flow.journal.state import Call
from council_flow.plan.records import Plan
from council_flow.plan.steps import Step
from council_flow.replies.outcome import Outcome, Range, in_figures
from council_flow.report.escape import one_line
from council_flow.report.facts import MessageView
from council_flow.report.view import ReportView

# Sizes are in pixels. templates/charts.html.j2 draws to the same ones.
_ROW = 24
_CHART_HEAD = _ROW + 10
_LANE_HEAD = 32
_LANE_FOOT = 6
_LANE_GAP = 8
_BOX_WIDTH = 300
_BOX_HEAD = 54
_BOX_GAP = 26
_DOT = 20
_DOTS_IN_A_ROW = 14


class Lane(NamedTuple):
    """An option's band in the vote chart, with the height of the row of each seat that ever chose it."""

    option: str
    top: int
    height: int
    rows: dict[str, int]


class VoteChart(NamedTuple):
    """The layout of the chart that shows how each seat's vote moved."""

    lanes: list[Lane]
    paths: dict[str, list[tuple[int, int, MessageView]]]
    """By seat: the column, the height and the message of each of its votes."""
    height: int


def vote_chart(view: ReportView) -> VoteChart:
    """Lay out a lane for each option, and a line for each seat through the lanes that it voted in.

    An option that nobody ever chose gets no lane. The verdict's history must hold at least one count.
    """
    votes: list[tuple[int, MessageView]] = []
    for column, outcome in enumerate(view.verdict.history):
        votes.extend((column, message) for message in view.said_in(outcome.round) if message.choice)

    lanes: dict[str | None, Lane] = {}
    top = _CHART_HEAD
    most_votes_first = dict.fromkeys([*view.verdict.history[-1].tally, *view.options])
    for option in most_votes_first:
        voters = {message.persona for _, message in votes if message.choice == option}
        seats = [seat.id for seat in view.plan.members if seat.id in voters]
        if not seats:
            continue
        rows = {seat: top + _LANE_HEAD + _ROW * row + _ROW // 2 for row, seat in enumerate(seats)}
        lanes[option] = Lane(option, top, _LANE_HEAD + _ROW * len(seats) + _LANE_FOOT, rows)
        top += lanes[option].height + _LANE_GAP

    paths: dict[str, list[tuple[int, int, MessageView]]] = {}
    for column, vote in votes:
        height = lanes[vote.choice].rows[vote.persona]
        paths.setdefault(vote.persona, []).append((column, height, vote))
    return VoteChart(list(lanes.values()), paths, top)


class RangeRow(NamedTuple):
    """An estimate in the range chart, with its three points as percentages of the chart's width."""

    name: str
    message_id: str
    """Empty for the median."""
    words: str
    move: str
    """How the estimate moved since the round before, in words. Empty in the first."""
    points: tuple[float, ...]


class Tick(NamedTuple):
    """A round number on the range chart's axis, at a percentage of the chart's width."""

    label: str
    at: float


class RangeChart(NamedTuple):
    """The layout of the chart of estimates: the rows of each round by its title, and their one axis."""

    rounds: dict[str, list[RangeRow]]
    ticks: list[Tick]
    unit: str


def range_chart(history: Sequence[Outcome]) -> RangeChart:
    """Lay out each seat's range and the median in each round, all on one scale."""
    ranges: list[Range] = []
    for outcome in history:
        ranges.extend(outcome.ranges.values())
    least = min(estimate.low for estimate in ranges)
    most = max(estimate.high for estimate in ranges)
    unit = history[-1].figures.get("unit", "")

    def percentage(number: Decimal) -> float:
        """Place a number on the scale, which leaves a margin of 2% at each end."""
        if most <= least:
            return 50
        return float(2 + 96 * (number - least) / (most - least))

    rounds = {}
    earlier: dict[str, Decimal] = {}
    for outcome in history:
        if not (outcome.median and outcome.table):
            continue
        # The table has a row for each ballot, and then one for the median.
        message_ids = [ballot.id for ballot in outcome.ballots] + [""]
        estimates = {**outcome.ranges, "": outcome.median}
        rows = []
        for cells, message_id, seat in zip(outcome.table.rows, message_ids, estimates, strict=False):
            estimate = estimates[seat]
            name, low, value, high = cells
            words = f"{value} {unit}".rstrip() + f" ({low} to {high})"
            move = _describe_move(earlier.get(seat), estimate.value)
            earlier[seat] = estimate.value
            rows.append(RangeRow(one_line(name), message_id, words, move, tuple(map(percentage, estimate))))
        rounds[outcome.title] = rows
    ticks = [Tick(in_figures(number), percentage(number)) for number in _round_numbers(least, most)]
    return RangeChart(rounds, ticks, unit)


def _describe_move(before: Decimal | None, now: Decimal) -> str:
    """Say how an estimate moved, however little, or return "" if there was none before."""
    if before is None:
        return ""
    if before == now:
        return "did not move"
    return f"moved {'up' if now > before else 'down'} from {in_figures(before)}"


def _round_numbers(least: Decimal, most: Decimal) -> list[Decimal]:
    """List a few evenly spaced round numbers from `least` to `most`, few enough to fit on a phone."""
    if most <= least:
        return [least]
    longest_label = max(len(in_figures(least)), len(in_figures(most)))
    shortest_step = (most - least) / (5 if longest_label <= 4 else 3)
    power_of_ten = Decimal(1).scaleb(shortest_step.adjusted())
    step = next(power_of_ten * factor for factor in (1, 2, 5, 10) if power_of_ten * factor >= shortest_step)
    numbers = [step * index for index in range(math.ceil(least / step), math.floor(most / step) + 1)]
    return numbers if len(numbers) > 1 else [least, most]


class Box(NamedTuple):
    """A step in the drawing of the plan. `x` is its middle."""

    step: Step
    x: float
    top: int
    bottom: int


def plan_chart(plan: Plan) -> tuple[dict[str, Box], int]:
    """Lay out each step below those that it waits for. Returns the boxes by step id, and the width."""
    depths: dict[str, int] = {}
    layers: dict[int, list[Step]] = {}
    for step in plan.steps:
        depths[step.id] = 1 + max((depths[parent] for parent in plan.waits_for(step)), default=0)
        layers.setdefault(depths[step.id], []).append(step)
    pitch = _BOX_WIDTH + _BOX_GAP
    widest_layer = max(len(layer) for layer in layers.values())
    width = pitch * widest_layer - _BOX_GAP + 2  # A pixel on each side keeps the outlines whole.
    boxes = {}
    top = 1
    for layer in layers.values():
        dots = max((len(step.speakers) for step in layer if step.in_discussion), default=0)
        bottom = top + _BOX_HEAD + _DOT * math.ceil(dots / _DOTS_IN_A_ROW)
        middle_column = (len(layer) - 1) / 2
        for column, step in enumerate(layer):
            boxes[step.id] = Box(step, width / 2 + pitch * (column - middle_column), top, bottom)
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
        seconds = 0.0
        if call.ended_at is not None and not call.in_doubt:
            seconds = max(0, call.ended_at - call.started_at)
        idle += max(0, call.started_at - busy_until)
        busy_until = max(busy_until, call.started_at + seconds)
        seat = view.plan.turns[call.start.turn].persona
        bars[seat].append(Bar(call.start.turn, call.started_at - idle, seconds, _describe_fault(call)))
    return bars, max(busy_until - idle, 0.001)  # The template divides by the length.


def _describe_fault(call: Call) -> str:
    """Say in a word or two what went wrong with a call, or return "" for a good one."""
    if call.rejected:
        return "unreadable"
    if call.end is None:
        return "no outcome"
    return "failed" if call.end.failure else ""
