"""An eval's result in words and table rows, for the terminal and for its HTML page."""

import math
import textwrap
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from council_flow.batch import Json
from council_flow.evaluation.arms import ALL_FACTS, BASELINE, COUNCIL, ONE_CALL, OPENING, VOTE, WITHOUT
from council_flow.evaluation.comparison import Mark
from council_flow.report.render import render
from council_flow.text import count, dollars

_TITLES = {
    ONE_CALL: "One call",
    VOTE: "Blind vote",
    OPENING: "Opening vote",
    COUNCIL: "Council",
    ALL_FACTS: "One call, all facts",
}
_PHRASES = {
    ONE_CALL: "one call",
    VOTE: "a blind vote with as many calls",
    OPENING: "its own opening vote",
    ALL_FACTS: "one call that is given all the facts",
}

METHOD = (
    "Calls, tokens, cost and time are averages per case. A failed case counts as wrong. A tied vote goes to "
    "the option that the earliest seat chose; in the council, any chair decides. Intervals are 95%."
)


def as_text(report: Json, table: Callable[[list[list[str]], int], str]) -> str:
    """The result for a terminal. `table` lays out rows, given how many of their columns are words."""
    parts = [heading(report)]
    if report["marked"]:
        parts += [table(accuracy_rows(report), 1), table(difference_rows(report), 2)]
        parts.append(textwrap.fill(METHOD, 100))
    return "\n\n".join([*parts, "\n".join(conclusions(report))])


class Miss(NamedTuple):
    """A case that the council got wrong or failed on."""

    id: str
    title: str
    expect: str
    mark: Mark
    right: list[str]
    """The arms that got it right."""
    report: str | None
    """The council's page, from the eval's folder."""


def eval_page(report: Json, missed: Sequence[Miss]) -> str:
    """The result as a page. The template report/templates/eval.html.j2 lays out its two plots."""
    priced = is_priced(report)
    arms = sorted(report["arms"], key=lambda arm: (-arm["accuracy"], tokens(arm)))
    return render(
        "eval.html.j2",
        title=heading(report),
        conclusions=conclusions(report),
        method=METHOD,
        priced=priced,
        arms=[{**arm, "cost": arm["usd"] / arm["cases"] if priced else tokens(arm)} for arm in arms],
        accuracy_rows=accuracy_rows(report),
        differences=report["differences"],
        difference_rows=difference_rows(report),
        name_of=title,
        ticks_to=ticks_to,
        missed=missed,
    )


def ticks_to(most: float) -> list[float]:
    """Round numbers from 0 to just past `most`."""
    most = most or 1.0
    unit = 10.0 ** math.floor(math.log10(most / 3))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 3 >= most)
    return [step * number for number in range(math.ceil(most / step) + 1)]


def title(arm: str) -> str:
    if arm.startswith(WITHOUT):
        return f"Without {arm.removeprefix(WITHOUT)}"
    return _TITLES.get(arm) or f"Spec {arm.removeprefix(BASELINE)}"


def heading(report: Json) -> str:
    name, marked, cases = report["spec"]["name"], report["marked"], report["cases"]
    if marked < cases:
        return f"Partial: {name} on {marked:,} of {count(cases, 'case')}"
    return f"{name} on {count(cases, 'case')}"


def is_priced(report: Json) -> bool:
    """Whether dollars tell the arms apart. Otherwise tokens stand for cost."""
    costs = [arm["usd"] for arm in report["arms"]]
    return None not in costs and any(costs)


def tokens(arm: Json) -> float:
    return float((arm["input_tokens"] + arm["output_tokens"]) / arm["cases"])


def accuracy_rows(report: Json) -> list[list[str]]:
    money = any(arm["usd"] != 0 for arm in report["arms"])
    head = ["Arm", "Right", "Accuracy", "Interval", "Failed", "Ties", "Calls", "Tokens", "Time"]
    return [head + ["Cost"] * money] + [
        [
            title(arm["id"]),
            f"{arm['right']:,}/{arm['cases']:,}",
            f"{arm['accuracy']:.1%}",
            "{:.0%} to {:.0%}".format(*arm["interval"]),
            f"{arm['failed']:,}",
            f"{arm['ties']:,}",
            f"{arm['calls'] / arm['cases']:.1f}",
            f"{tokens(arm):,.0f}",
            f"{arm['seconds'] / arm['cases']:.1f} s",
            *[dollars(arm["usd"] and arm["usd"] / arm["cases"])] * money,
        ]
        for arm in report["arms"]
    ]


def difference_rows(report: Json) -> list[list[str]]:
    priced = is_priced(report)
    extra = "Extra cost" if priced else "Extra tokens"
    return [["Council against", "Reading", "Won", "Lost", "Points", "Interval", extra]] + [
        [
            title(each["against"]),
            _reading(each),
            f"{each['wins']:,}",
            f"{each['losses']:,}",
            f"{100 * each['difference']:+.1f}",
            "{:+.1f} to {:+.1f}".format(*(100 * end for end in each["interval"])),
            _signed_dollars(each["extra_usd"] / each["cases"])
            if priced
            else f"{each['extra_tokens'] / each['cases']:+,.0f}",
        ]
        for each in report["differences"]
    ]


def _signed_dollars(usd: float) -> str:
    return ("-" if usd < 0 else "+") + dollars(abs(usd))


def _reading(difference: Json) -> str:
    if difference["within_noise"]:
        return "within noise"
    return "better" if difference["difference"] > 0 else "worse"


def conclusions(report: Json) -> list[str]:
    """What the cases show, in sentences."""
    if not report["marked"]:
        return ["No case has finished, so there is nothing to compare."]
    lines = [_sentence(each) for each in report["differences"] if not each["against"].startswith(WITHOUT)]
    lines.append(_worth(report))
    turned = report["discussion"]
    lines.append(
        f"From the opening vote to the verdict, {count(turned['wrong_to_right'], 'answer')} turned "
        f"from wrong to right, and {turned['right_to_wrong']:,} from right to wrong."
    )
    seats = [each for each in report["differences"] if each["against"].startswith(WITHOUT)]
    clear = [each for each in seats if not each["within_noise"]]
    lines += [
        f"The council is {_reading(each)} with {each['against'].removeprefix(WITHOUT)} than without, "
        f"{_margin(each)}."
        for each in clear
    ]
    if len(clear) < len(seats):
        lines.append(f"What {'each other' if clear else 'each'} seat adds is within noise.")
    if any(arm["failed"] for arm in report["arms"]):
        lines.append("Some cases failed and count as wrong, so a difference may come from failures alone.")
    return lines


def _worth(report: Json) -> str:
    """Whether what the council gains over one call is worth what it costs."""
    arms, priced = {arm["id"]: arm for arm in report["arms"]}, is_priced(report)
    gain = next(each for each in report["differences"] if each["against"] == ONE_CALL)
    council, one = (arms[id_]["usd"] if priced else tokens(arms[id_]) for id_ in (COUNCIL, ONE_CALL))
    if not one or council <= one:
        return "These cases give no extra cost over one call to weigh the council against."
    costs = f"The council costs {council / one:.1f} times as much as one call" + (
        "" if priced else " in tokens"
    )
    if gain["within_noise"]:
        return f"{costs}, and these cases do not show that it is worth it."
    if gain["difference"] < 0:
        return f"{costs} and does worse, so it is not worth it."
    each = gain["extra_usd" if priced else "extra_tokens"] / (gain["wins"] - gain["losses"])
    price = dollars(each) if priced else f"{each:,.0f} tokens"
    return f"{costs}: {price} more for each extra right answer. It is worth it if a wrong one costs you more."


def shortfall(report: Json, percent: Decimal) -> str | None:
    """A sentence that says so, if the council's accuracy is under that percentage."""
    council = next((arm for arm in report["arms"] if arm["id"] == COUNCIL), None)
    if council is None or 100 * council["right"] >= percent * council["cases"]:
        return None
    got = f"{council['right']:,} of {council['cases']:,} right ({council['accuracy']:.1%})"
    return f"The council got {got}, which is under {percent}%."


def _sentence(difference: Json) -> str:
    arm = difference["against"]
    other = _PHRASES.get(arm) or f"the spec {arm.removeprefix(BASELINE)}"
    if difference["within_noise"]:
        return f"The difference between the council and {other} is within noise."
    return f"The council is {_reading(difference)} than {other}, {_margin(difference)}."


def _margin(difference: Json) -> str:
    low, high = sorted(100 * abs(end) for end in difference["interval"])
    return f"by {100 * abs(difference['difference']):.1f} points (95% interval {low:.1f} to {high:.1f})"
