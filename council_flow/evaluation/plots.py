"""The geometry of the two plots on an eval's page, in pixels. The page's template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from council_flow.batch import Json
from council_flow.evaluation import summary
from council_flow.evaluation.arms import COUNCIL, ONE_CALL, OPENING, VOTE

_COLOURS = {ONE_CALL: "o1", VOTE: "o0", OPENING: "o2", COUNCIL: "accent"}
_WIDTH, _LINE, _LETTER = 640, 24, 8
"""In pixels: of the area between the axes, of a line of text, and at most of a letter."""


@dataclass(frozen=True)
class Point:
    """One arm in a plot. Its interval runs from `low` to `high`, and its label stands at the height `row`."""

    label: str
    colour: str
    x: float
    y: float
    low: float
    high: float
    row: float


@dataclass(frozen=True)
class Plot:
    axis: str
    """The title of the horizontal axis."""
    left: int
    bottom: int
    width: int
    points: Sequence[Point]
    x_ticks: Sequence[tuple[str, float]]
    y_ticks: Sequence[tuple[str, float]] = ()

    @property
    def right(self) -> int:
        return self.left + _WIDTH


def accuracy_plot(report: Json) -> Plot:
    """Names stand in a column beside the plot, because arms often land on the same spot."""
    priced = summary.is_priced(report)
    arms = sorted(report["arms"], key=lambda arm: (-arm["accuracy"], summary.tokens(arm)))
    costs = [arm["usd"] / arm["cases"] if priced else summary.tokens(arm) for arm in arms]
    ticks = _ticks(max(costs))
    left, top, height = 64, 16, max(320, _LINE * len(arms))

    def x(cost: float) -> float:
        return left + _WIDTH * cost / ticks[-1]

    def y(share: float) -> float:
        return top + height * (1 - share)

    points = []
    for arm, cost, row in zip(arms, costs, _spread([y(a["accuracy"]) for a in arms], y(0)), strict=True):
        label, (low, high) = f"{summary.title(arm['id'])}, {arm['accuracy']:.0%}", arm["interval"]
        colour = _COLOURS.get(arm["id"], "")
        points.append(Point(label, colour, x(cost), y(arm["accuracy"]), y(low), y(high), row))
    return Plot(
        axis="Cost per case" if priced else "Tokens per case",
        left=left,
        bottom=top + height,
        width=left + _WIDTH + 90 + _name_width([arm["id"] for arm in arms]),
        points=points,
        x_ticks=[("$" * priced + f"{tick:,.10f}".rstrip("0").rstrip("."), x(tick)) for tick in ticks],
        y_ticks=[(f"{share:.0%}", y(share)) for share in (0, 0.25, 0.5, 0.75, 1)],
    )


def difference_plot(report: Json) -> Plot:
    differences = report["differences"]
    left = _name_width([each["against"] for each in differences]) + 24
    reach = _ticks(100 * max(abs(end) for each in differences for end in each["interval"]))

    def x(points: float) -> float:
        return left + _WIDTH * (1 + points / reach[-1]) / 2

    points = []
    for number, each in enumerate(differences, 1):
        arm, row, (low, high) = each["against"], _LINE * number, each["interval"]
        across, colour = x(100 * each["difference"]), _COLOURS.get(arm, "")
        points.append(Point(summary.title(arm), colour, across, row, x(100 * low), x(100 * high), row))
    ticks = [(f"{tick:+g}" if tick else "0", x(tick)) for tick in (*(-each for each in reach[1:]), *reach)]
    return Plot("Points of accuracy", left, _LINE * (len(points) + 1), left + _WIDTH + 24, points, ticks)


def _ticks(most: float) -> list[float]:
    """Round numbers from 0 to just past `most`."""
    most = most or 1.0
    unit = 10.0 ** math.floor(math.log10(most / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 5 >= most)
    return [step * number for number in range(math.ceil(most / step) + 1)]


def _spread(wanted: Sequence[float], bottom: float) -> list[float]:
    """Places a line apart, near the wanted ones, which come from the top down."""
    places: list[float] = []
    for index, place in enumerate(wanted):
        place = min(place, bottom - _LINE * (len(wanted) - 1 - index))
        places.append(max(place, places[-1] + _LINE) if places else place)
    return places


def _name_width(arms: Sequence[str]) -> int:
    return _LETTER * max(len(summary.title(arm)) for arm in arms)
