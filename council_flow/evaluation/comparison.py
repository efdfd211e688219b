"""Comparing the arms of an eval: their accuracy and cost, with 95% intervals that hold for small samples."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from statistics import NormalDist

from council_flow.batch import Json
from council_flow.batch.preflight import plus
from council_flow.evaluation.answers import Cost, Mark
from council_flow.evaluation.arms import COUNCIL, OPENING, WITHOUT

Z = NormalDist().inv_cdf(0.975)


@dataclass
class _Arm:
    cases: int = 0
    right: int = 0
    failed: int = 0
    ties: int = 0
    cost: Cost = field(default_factory=Cost)
    wins: int = 0
    """Cases that the council got right and this arm did not."""
    losses: int = 0
    council_cost: Cost = field(default_factory=Cost)
    """On this arm's cases. A seat that is routed by topic does not sit on all of them."""


class Comparison:
    """The running totals of each arm, added up one case at a time."""

    def __init__(self) -> None:
        self.cases = 0
        self._arms: defaultdict[str, _Arm] = defaultdict(_Arm)
        self._turned: Counter[tuple[bool, bool]] = Counter()

    def add(self, marks: Mapping[str, Mark]) -> None:
        self.cases += 1
        council, opening = marks[COUNCIL], marks[OPENING]
        for name, mark in marks.items():
            arm = self._arms[name]
            arm.cases += 1
            arm.right += mark.right
            arm.failed += mark.choice is None
            arm.ties += mark.tie
            arm.wins += council.right and not mark.right
            arm.losses += mark.right and not council.right
            arm.cost += mark.cost
            arm.council_cost += council.cost
        if council.choice is not None and opening.choice is not None:
            self._turned[opening.right, council.right] += 1

    def to_dict(self) -> Json:
        arms = sorted(self._arms.items(), key=lambda pair: pair[0].startswith(WITHOUT))
        return {
            "arms": [_accuracy(name, arm) for name, arm in arms],
            "differences": [_difference(name, arm) for name, arm in arms if name != COUNCIL],
            "discussion": {
                "wrong_to_right": self._turned[False, True],
                "right_to_wrong": self._turned[True, False],
            },
        }


def _accuracy(name: str, arm: _Arm) -> Json:
    return {
        "id": name,
        "cases": arm.cases,
        "right": arm.right,
        "failed": arm.failed,
        "ties": arm.ties,
        "accuracy": arm.right / arm.cases,
        "interval": list(accuracy_interval(arm.right, arm.cases)),
        **asdict(arm.cost),
    }


def _difference(name: str, arm: _Arm) -> Json:
    """The council's verdict less this arm, on the cases that the arm ran."""
    low, high = difference_interval(arm.wins, arm.losses, arm.cases)
    own, council = arm.cost, arm.council_cost
    return {
        "against": name,
        "cases": arm.cases,
        "wins": arm.wins,
        "losses": arm.losses,
        "difference": (arm.wins - arm.losses) / arm.cases,
        "interval": [low, high],
        "within_noise": low <= 0 <= high,
        "extra_tokens": council.input_tokens + council.output_tokens - own.input_tokens - own.output_tokens,
        "extra_usd": plus(council.usd, None if own.usd is None else -own.usd),
    }


def accuracy_interval(right: int, cases: int) -> tuple[float, float]:
    """Wilson's score interval."""
    centre = (right + Z * Z / 2) / (cases + Z * Z)
    half = Z * math.sqrt(right * (cases - right) / cases + Z * Z / 4) / (cases + Z * Z)
    return 0.0 if right == 0 else centre - half, 1.0 if right == cases else centre + half


def difference_interval(wins: int, losses: int, cases: int) -> tuple[float, float]:
    """Bonett and Price's adjusted Wald interval for paired proportions.

    `wins` are the cases that only the first arm got right, and `losses` those that only the second did.
    """
    won, lost = (wins + 1) / (cases + 2), (losses + 1) / (cases + 2)
    half = Z * math.sqrt((won + lost - (won - lost) ** 2) / (cases + 2))
    return max(won - lost - half, -1.0), min(won - lost + half, 1.0)
