"""A tuning's result as JSON, and from that in words, for the terminal, the spec and the page."""

import math
import textwrap
from collections.abc import Callable, Sequence

from council_flow.batch import Json
from council_flow.evaluation.comparison import FALSE_ALARMS, accuracy_interval, sign_test
from council_flow.evaluation.summary import ticks_to
from council_flow.report.render import render
from council_flow.text import count, dollars
from council_flow.tuning.choice import Choice, Half, Lead, Lineup, LineUpScore, Row

METHOD = (
    "The choice was made on one half of the cases, and these figures come from the other. A missing or "
    "spoiled ballot gives no answer, and a tie goes to the earliest seat. Intervals are 95%."
)


def figures(choice: Choice, choosing: Sequence[Row], held_out: Sequence[Row], names: Sequence[str]) -> Json:
    """Build the keys of `tune.json` that hold the choice, and how it does on the held-out cases.

    `names` are the candidates' names, in the order of their places in a `Row`.
    """
    half, best, contender = Half(held_out), choice.best_single.lineup, choice.contender.lineup

    def seated(lineup: Lineup) -> Json:
        decider = None if lineup.decider is None else names[lineup.decider]
        return {"kind": lineup.kind, "voters": [names[voter] for voter in lineup.voters], "decider": decider}

    def measured(score: LineUpScore) -> Json:
        return {**_share(score.right, score.cases), "usd": score.usd}

    def against_best(lead: Lead, cases: int) -> Json:
        difference = {
            "difference": (lead.wins - lead.losses) / cases,
            "difference_interval": list(lead.interval),
        }
        return {"wins": lead.wins, "losses": lead.losses, **difference}

    shown = dict.fromkeys([*choice.singles, choice.contender, *choice.frontier])
    council, model = half.score(contender), names[best.voters[0]]
    rows = [*choosing, *held_out]
    return {
        "recommended": seated(choice.recommended),
        "held_out": {
            **measured(half.score(choice.recommended)),
            "best_single": {"model": model, **measured(half.score(best))},
        },
        "contender": {
            **seated(contender),
            "affordable": choice.affordable,
            "choosing": {**measured(choice.contender), **against_best(choice.lead, len(choosing))},
            "held_out": {**measured(council), **against_best(half.lead(contender, best), half.cases)},
            "unanimous": _share(council.unanimous_right, council.unanimous),
            "split": _share(council.right - council.unanimous_right, council.cases - council.unanimous),
        },
        "lineups": [
            {
                **seated(score.lineup),
                "choosing": measured(score),
                "held_out": measured(half.score(score.lineup)),
            }
            for score in shown
        ],
        "councils_tried": choice.councils,
        "unanswered": {name: sum(row.answers[at] is None for row in rows) for at, name in enumerate(names)},
    }


def _share(right: int, cases: int) -> Json:
    """Build the JSON for `right` of `cases`, with the accuracy and its interval, or `None` for no cases."""
    if not cases:
        return {"cases": 0, "right": 0, "accuracy": None, "interval": None}
    interval = list(accuracy_interval(right, cases))
    return {"cases": cases, "right": right, "accuracy": right / cases, "interval": interval}


def heading(report: Json) -> str:
    """Say how many cases the tuning rests on, starting with "Partial" if some are not yet graded."""
    marked, cases = report["marked"], report["cases"]
    if marked < cases:
        return f"Partial: tuned on {marked:,} of {count(cases, 'case')}"
    return f"Tuned on {count(cases, 'case')}"


def title(lineup: Json) -> str:
    """Describe a line-up in words."""
    *others, last = lineup["voters"]
    voters = f"{', '.join(others)} and {last} vote" if others else str(last)
    return f"{voters}, and {lineup['decider']} decides a split" if lineup["decider"] else voters


def conclusions(report: Json) -> list[str]:
    """Say in sentences what to seat and why. The first is the recommendation."""
    if not report["held_out"]:
        return ["Too few cases have finished to choose on some and report on others."]
    single = report["recommended"]["kind"] == "single"
    lines = _for_one_model(report) if single else _for_a_council(report)
    missed = [f"{ballots:,} from {name}" for name, ballots in report["unanswered"].items() if ballots]
    if missed:
        lines.append(f"Missing or spoiled ballots count against a model: {', '.join(missed)}.")
    return lines


def _for_a_council(report: Json) -> list[str]:
    """Word the recommendation of a council, with how it did on the held-out cases."""
    held, best = report["contender"]["held_out"], report["held_out"]["best_single"]
    low, high = held["difference_interval"]
    cost = f"{held['usd'] / best['usd']:.2f} times as much" if best["usd"] else dollars(held["usd"])
    confirmed = sign_test(held["wins"], held["losses"]) <= FALSE_ALARMS
    if confirmed and low > 0:
        reading = "Its lead holds on the held-out cases"
    elif confirmed and high < 0:
        reading = "The held-out cases contradict the choice, so do not rely on it"
    else:
        reading = "The held-out cases do not confirm its lead, which is within noise there"
    return [
        f"Seat a council: {title(report['recommended'])}.",
        f"On {count(held['cases'], 'held-out case')} it got {_percent(held)} right, against "
        f"{best['accuracy']:.1%} for the best single model, {best['model']}. It cost {cost}.",
        f"{reading}: {_points(held)}.",
        f"When the vote was unanimous, {_how_often(report['contender']['unanimous'])}. "
        f"When it was split, {_how_often(report['contender']['split'])}.",
    ]


def _for_one_model(report: Json) -> list[str]:
    """Word the recommendation of a single model, with why no council was chosen."""
    best, contender = report["held_out"]["best_single"], report["contender"]
    chosen_on = contender["choosing"]
    cases = f"the {count(chosen_on['cases'], 'case')} that the choice was made on"
    if not contender["affordable"]:
        why = "Every council of these models costs more than it does."
    elif chosen_on["difference"] <= 0:
        why = f"No council that costs as little was more accurate on {cases}."
    else:
        why = (
            f"The best council for the money ({title(contender)}) led on {cases}, "
            f"but within noise: {_points(chosen_on)}. More cases may tell them apart."
        )
    return [
        f"One model is the best buy: {best['model']}.",
        f"On {count(best['cases'], 'held-out case')} it got {_percent(best)} right, "
        f"at {_per_thousand(best)} for 1,000 cases.",
        why,
    ]


def _percent(share: Json) -> str:
    """Format an accuracy as a percentage, with its 95% interval."""
    return "{:.1%} (95% interval {:.1%} to {:.1%})".format(share["accuracy"], *share["interval"])


def _points(lead: Json) -> str:
    """Format a difference in accuracy as signed percentage points, with its 95% interval."""
    ends = (100 * end for end in lead["difference_interval"])
    return "{:+.1f} points (95% interval {:+.1f} to {:+.1f})".format(100 * lead["difference"], *ends)


def _how_often(share: Json) -> str:
    """Word how often the verdict was right on some cases, or that there were none, as a clause."""
    if not share["cases"]:
        return "there was no case to judge by"
    cases = count(share["cases"], "case")
    return f"the verdict was right in {share['right']:,} of {cases} ({share['accuracy']:.0%})"


def _per_thousand(score: Json) -> str:
    """Format what 1,000 cases would cost, to the cent unless that would show as nothing."""
    usd = 1000 * score["usd"] / score["cases"]
    return dollars(round(usd, 2) or usd)


def _ranked(report: Json) -> list[Json]:
    """List the line-ups, cheapest first, each with its number and whether it is the recommended one.

    The held-out figures decide the order, and are copied to the top level of each line-up.
    """
    ranked = []
    cheapest_first = sorted(report["lineups"], key=lambda lineup: lineup["held_out"]["usd"])
    for number, lineup in enumerate(cheapest_first, 1):
        chosen = all(lineup[key] == value for key, value in report["recommended"].items())
        ranked.append({**lineup, **lineup["held_out"], "number": number, "chosen": chosen})
    return ranked


def _held_out_rows(report: Json) -> list[list[str]]:
    """Build the table of each single model and any recommended council, with its heading row."""
    rows = [["Held out", "Right", "Accuracy", "Interval", "1,000 cases"]]
    for lineup in _ranked(report):
        single = lineup["kind"] == "single"
        if single or lineup["chosen"]:
            rows.append(
                [
                    lineup["voters"][0] if single else "The council",
                    f"{lineup['right']:,}/{lineup['cases']:,}",
                    f"{lineup['accuracy']:.1%}",
                    "{:.0%} to {:.0%}".format(*lineup["interval"]),
                    _per_thousand(lineup),
                ]
            )
    return rows


def as_text(report: Json, table: Callable[[list[list[str]], int], str]) -> str:
    """Return the result for a terminal. `table` lays out rows, given how many columns are words."""
    parts = [heading(report)]
    if report["held_out"]:
        parts += [table(_held_out_rows(report), 1), textwrap.fill(METHOD, 100)]
    lines = (textwrap.fill(line, 100, break_on_hyphens=False) for line in conclusions(report))
    return "\n\n".join([*parts, "\n".join(lines)])


def tune_page(report: Json) -> str:
    """Return the result as HTML. The template report/templates/tune.html.j2 lays out its plot."""
    lineups = _ranked(report) if report["held_out"] else []
    ends = [100 * end for lineup in lineups for end in lineup["interval"]] or [0, 100]
    low, high = 10 * math.floor(min(ends) / 10), 10 * math.ceil(max(ends) / 10)
    return render(
        "tune.html.j2",
        title=heading(report),
        conclusions=conclusions(report),
        method=METHOD,
        report=report,
        lineups=lineups,
        percents=list(range(low, high + 1, 5 if high - low <= 30 else 10)),
        costs=ticks_to(max((1000 * lineup["usd"] / lineup["cases"] for lineup in lineups), default=0)),
        name_of=title,
        per_thousand=_per_thousand,
    )
