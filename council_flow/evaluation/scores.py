"""Summing up graded answers, and comparing two arms on the cases in which both have a grade.

An answer that failed, or whose grade could not be wholly read, is left out and counted. Running the command
again retries the failed calls. Only `--fail-under` takes it for zero. A chair's reply that cannot be read
is an answer: it scores zero, and loses to any other.

A difference is the mean over the cases in which both arms have a grade, with Student's 95% interval. It is
within noise if that includes zero, or fewer than six cases differ. The seats and the one call share the 0.05.
Where every difference is a whole win, a whole loss or a tie, the method of `comparison.py` applies instead.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from council_flow.batch import Json
from council_flow.batch.preflight import plus
from council_flow.evaluation.comparison import (
    FALSE_ALARMS,
    Cost,
    accuracy_interval,
    difference_interval,
    sign_test,
)
from council_flow.evaluation.graders import ArmAnswer, Grade
from council_flow.record import Record, as_dict


class Scored(Record):
    """One arm's graded answer to one case, without its text."""

    score: float | None
    """`None` if a call for the answer failed, or its grade is missing."""
    met: tuple[bool | None, ...]
    words: int | None
    characters: int | None
    failure: str | None
    """Why there is no answer."""
    model: str | None
    """For an arm that is one model's answer."""
    cost: Cost

    @classmethod
    def of(cls, answer: ArmAnswer, grade: Grade, model: str | None) -> "Scored":
        """Put an answer's length and cost beside its grade."""
        text = answer.text
        if text is None:
            return cls(grade.score, (), None, None, answer.failure, model, answer.cost)
        return cls(grade.score, grade.met, len(text.split()), len(text), None, model, answer.cost)

    def to_json(self) -> Json:
        """Return it as a flat dictionary, with the fields of its cost beside its own."""
        fields = as_dict(self)
        cost = fields.pop("cost")
        return {**fields, **cost}


def arm_figures(answers: Sequence[Scored]) -> Json:
    """Sum up one arm: its mean score over the graded cases, its mean length, and its whole cost."""
    scores = [answer.score for answer in answers if answer.score is not None]
    written = [answer for answer in answers if answer.failure is None]
    missing = sum(answer.score is None for answer in written)
    models = {answer.model for answer in answers}
    return {
        "model": models.pop() if len(models) == 1 else None,
        "cases": len(answers),
        "graded": len(scores),
        "failed": len(answers) - len(scores) - missing,
        "missing": missing,
        "score": fmean(scores) if scores else None,
        "interval": list(score_interval(scores)) if scores else None,
        "words": fmean(answer.words or 0 for answer in written) if written else None,
        "characters": fmean(answer.characters or 0 for answer in written) if written else None,
        **as_dict(sum((answer.cost for answer in answers), Cost())),
    }


def paired_figures(
    cases: Sequence[Mapping[str, Scored]], arm: str, other: str, comparisons: int, scale: int = 1
) -> Json | None:
    """Compare `arm` with `other` on the cases in which both have a score. Return `None` if there are none.

    `comparisons` share the allowance for false alarms (Bonferroni). Each difference is multiplied by `scale`.
    """
    differences, cost, other_cost = [], Cost(), Cost()
    for case in cases:
        own, theirs = case.get(arm), case.get(other)
        if own and theirs and own.score is not None and theirs.score is not None:
            # Equal scores may have been added up in different orders.
            differences.append(round(scale * (own.score - theirs.score), 12))
            cost, other_cost = cost + own.cost, other_cost + theirs.cost
    if not differences:
        return None
    wins = sum(difference > 0 for difference in differences)
    losses = sum(difference < 0 for difference in differences)
    allowance = FALSE_ALARMS / comparisons
    if set(differences) <= {-1, 0, 1}:
        low, high = difference_interval(wins, losses, len(differences))
        could_be_chance = sign_test(wins, losses) > allowance
    else:
        low, high = mean_interval(differences, -1.0)
        strict_low, strict_high = mean_interval(differences, -1.0, allowance)
        # A few cases can agree by luck and leave no spread. No exact test passes with so few.
        could_be_chance = strict_low <= 0 <= strict_high or sign_test(wins + losses, 0) > allowance
    return {
        "cases": len(differences),
        "wins": wins,
        "losses": losses,
        "ties": len(differences) - wins - losses,
        "difference": fmean(differences),
        "interval": [low, high],
        "within_noise": low <= 0 <= high or could_be_chance,
        "extra_tokens": _tokens(cost) - _tokens(other_cost),
        "extra_usd": plus(cost.usd, None if other_cost.usd is None else -other_cost.usd),
    }


def _tokens(cost: Cost) -> int:
    return cost.input_tokens + cost.output_tokens


def score_interval(scores: Sequence[float]) -> tuple[float, float]:
    """Compute the 95% interval of a mean score: Wilson's if each is 0 or 1, and otherwise Student's."""
    if set(scores) <= {0, 1}:
        return accuracy_interval(int(sum(scores)), len(scores))
    return mean_interval(scores, 0.0)


def mean_interval(
    values: Sequence[float], least: float, outside: float = FALSE_ALARMS
) -> tuple[float, float]:
    """Compute Student's interval for the mean of values that lie between `least` and 1.

    It misses the true mean with the chance `outside`. One value says nothing of the spread.
    """
    if len(values) < 2:
        return least, 1.0
    mean = fmean(values)
    half = student_quantile(outside, len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return max(mean - half, least), min(mean + half, 1.0)


def student_quantile(outside: float, freedom: int) -> float:
    """Find the `t` beyond which Student's distribution has the share `outside`, in both tails together."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        if _share_within(angle, freedom) < 1 - outside:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(low)


def _share_within(angle: float, freedom: int) -> float:
    """Compute the share of Student's distribution within `sqrt(freedom) * tan(angle)` of zero.

    For whole degrees of freedom it is a finite series in the powers of the angle's cosine.
    """
    is_odd, cosine = freedom % 2 == 1, math.cos(angle)
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(freedom % 2, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return (angle + series) * 2 / math.pi if is_odd else series
