"""The two figures of an eval's page, as SVG."""

import math
from collections.abc import Sequence

from council_flow.evaluation import summary
from council_flow.evaluation.answers import ONE_CALL, OPENING
from council_flow.evaluation.arms import COUNCIL, VOTE
from council_flow.evaluation.summary import Json
from council_flow.report.page import Content, Html, scroller, tag

_COLOURS = {ONE_CALL: ".o1", VOTE: ".o0", OPENING: ".o2", COUNCIL: ".accent"}
_WIDTH, _LINE, _LETTER = 640, 24, 8
"""In pixels: of the area between the axes, of a line of text, and at most of a letter."""


def accuracy_plot(report: Json) -> Html:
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

    parts: list[Content] = []
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts += [_line(".box", left, y(share), left + _WIDTH, y(share))]
        parts += [_text(f"{share:.0%}", left - 8, y(share), "end")]
    for tick in ticks:
        shown = f"{tick:,.10f}".rstrip("0").rstrip(".")
        parts += [_text("$" * priced + shown, x(tick), y(0) + 16, "middle")]
    axis = "Cost per case" if priced else "Tokens per case"
    parts += [_text(axis, left + _WIDTH / 2, y(0) + 40, "middle")]
    parts += [tag("g", _text("Accuracy", 0, 0, "middle"), transform=f"translate(8 {y(0.5):g}) rotate(-90)")]
    rows = _spread([y(arm["accuracy"]) for arm in arms], y(0))
    for arm, cost, row in zip(arms, costs, rows, strict=True):
        across, up, edge = x(cost), y(arm["accuracy"]), left + _WIDTH
        leader = f"M{across:.1f} {up:.1f}H{edge}L{edge + 24} {row:.1f}"
        marks = [
            tag("path.edge", d=leader, stroke_dasharray="1 5", opacity=0.6),
            _line(".stay", across, y(arm["interval"][0]), across, y(arm["interval"][1])),
            tag("circle.dot", cx=across, cy=up, r=7),
            tag("circle.dot", cx=edge + 30, cy=row, r=6),
            _text(f"{summary.title(arm['id'])}, {arm['accuracy']:.0%}", edge + 42, row),
        ]
        parts += [tag("g" + _COLOURS.get(arm["id"], ""), marks)]
    width = left + _WIDTH + 90 + _name_width([arm["id"] for arm in arms])
    caption = "Up and to the left is better. The upright lines are 95% intervals."
    return _figure(f"Accuracy against {axis.lower()}", width, y(0) + 52, parts, caption)


def difference_plot(report: Json) -> Html:
    differences = report["differences"]
    left = _name_width([each["against"] for each in differences]) + 24
    reach = _ticks(100 * max(abs(end) for each in differences for end in each["interval"]))
    bottom = _LINE * (len(differences) + 1)

    def x(points: float) -> float:
        return left + _WIDTH * (1 + points / reach[-1]) / 2

    parts: list[Content] = []
    for tick in (*(-each for each in reach[1:]), *reach):
        parts += [_line(".box" if tick else ".edge", x(tick), 4, x(tick), bottom)]
        parts += [_text(f"{tick:+g}" if tick else "0", x(tick), bottom + 14, "middle")]
    parts += [_text("Points of accuracy", x(0), bottom + 38, "middle")]
    for number, each in enumerate(differences, 1):
        row, (low, high) = _LINE * number, each["interval"]
        marks = [
            _text(summary.title(each["against"]), left - 16, row, "end"),
            _line(".move", x(100 * low), row, x(100 * high), row),
            tag("circle.dot", cx=x(100 * each["difference"]), cy=row, r=7),
        ]
        parts += [tag("g" + _COLOURS.get(each["against"], ""), marks)]
    caption = "Right of zero, the council did better. A line that crosses zero is within noise."
    return _figure("Paired differences", left + _WIDTH + 24, bottom + 50, parts, caption)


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


def _line(style: str, x1: float, y1: float, x2: float, y2: float) -> Html:
    return tag("line" + style, x1=x1, y1=y1, x2=x2, y2=y2)


def _text(text: str, x: float, y: float, anchor: str = "start") -> Html:
    return tag("text", text, x=x, y=y + 4.5, text_anchor=anchor, fill="currentColor", font_size=13)


def _figure(label: str, width: float, height: float, parts: Content, caption: str) -> Html:
    drawing = tag("svg", parts, width=width, height=height, role="img", aria_label=label)
    return tag("figure.card", scroller(label, drawing), tag("figcaption.small", caption))
