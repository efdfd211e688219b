"""The arithmetic of tuning: what each line-up of models would have answered, and which is the best buy.

Nothing here calls a model. `Lineup.decide` follows the rules by which `council.yaml.j2` runs.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from council_flow.evaluation.comparison import difference_interval
from council_flow.frozen import frozen

RIGHT = 0
"""Stands for the right answer in a `Row`."""
VOTERS, FIRST_VOTERS = (2, 3, 4, 5), (2, 3)
"""The sizes of the votes that are tried, and of a cascade's first round."""

Answers = tuple[int | None, ...]


class Row(NamedTuple):
    """Every candidate's ballot on one case."""

    answers: Answers
    """Equal answers have equal numbers. `None` is a missing or spoiled ballot."""
    usd: tuple[float, ...]


class Decision(NamedTuple):
    right: bool
    unanimous: bool
    """Whether the voters all gave the same valid answer."""
    escalated: bool


@frozen
class Lineup:
    """One way to seat the candidates, who are given by their places in a `Row`."""

    voters: tuple[int, ...]
    decider: int | None = None
    """Who answers when the voters are split."""

    @property
    def kind(self) -> Literal["single", "vote", "cascade"]:
        return "cascade" if self.decider is not None else "vote" if self.voters[1:] else "single"

    @property
    def seats(self) -> tuple[int, ...]:
        return self.voters if self.decider is None else (*self.voters, self.decider)

    def decide(self, answers: Answers) -> Decision:
        valid = [answers[voter] for voter in self.voters if answers[voter] is not None]
        if not valid:  # The quorum is one. A run that misses it fails before the decider is asked.
            return Decision(right=False, unanimous=False, escalated=False)
        unanimous = valid.count(valid[0]) == len(self.voters)
        if self.decider is not None and not unanimous:
            return Decision(answers[self.decider] == RIGHT, unanimous=False, escalated=True)
        # `max` keeps the first of equals, so a tie goes to the earliest seat.
        return Decision(max(valid, key=valid.count) == RIGHT, unanimous, escalated=False)


@frozen
class Score:
    """How a line-up does on some cases."""

    lineup: Lineup
    cases: int
    right: int
    usd: float
    unanimous: int
    unanimous_right: int


class Lead(NamedTuple):
    """The cases that only one line-up got right, those that only the other did, and the 95% interval."""

    wins: int
    losses: int
    interval: tuple[float, float]

    @property
    def is_clear(self) -> bool:
        return self.interval[0] > 0

    @property
    def is_level(self) -> bool:
        """Whether the difference is within one standard error."""
        return (self.wins - self.losses) ** 2 <= self.wins + self.losses


class Half:
    """Some cases. Those on which the candidates agreed and erred alike are counted together, for speed."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.cases = len(rows)
        alike: dict[Answers, list[tuple[float, ...]]] = {}
        for row in rows:
            numbers: dict[int | None, int | None] = {None: None, RIGHT: RIGHT}
            answers = tuple(numbers.setdefault(answer, len(numbers)) for answer in row.answers)
            alike.setdefault(answers, []).append(row.usd)
        self._groups = [
            (answers, len(bills), [math.fsum(each) for each in zip(*bills, strict=True)])
            for answers, bills in alike.items()
        ]
        self._usd = [math.fsum(each) for each in zip(*(row.usd for row in rows), strict=True)]

    def score(self, lineup: Lineup) -> Score:
        right = unanimous = unanimous_right = 0
        usd = sum(self._usd[voter] for voter in lineup.voters)
        for answers, cases, bills in self._groups:
            decision = lineup.decide(answers)
            right += cases * decision.right
            unanimous += cases * decision.unanimous
            unanimous_right += cases * (decision.unanimous and decision.right)
            if lineup.decider is not None and decision.escalated:
                usd += bills[lineup.decider]
        return Score(lineup, self.cases, right, round(usd, 9), unanimous, unanimous_right)

    def lead(self, lineup: Lineup, other: Lineup) -> Lead:
        pairs: Counter[tuple[bool, bool]] = Counter()
        for answers, cases, _ in self._groups:
            pairs[lineup.decide(answers).right, other.decide(answers).right] += cases
        wins, losses = pairs[True, False], pairs[False, True]
        return Lead(wins, losses, difference_interval(wins, losses, self.cases))


@frozen
class Choice:
    """What the choosing half shows."""

    singles: tuple[Score, ...]
    """Best first."""
    contender: Score
    """The best council that costs no more than the best model or, if none does, the cheapest."""
    lead: Lead
    """The contender's, over the best model."""
    frontier: tuple[Score, ...]
    """The councils that gain a point or more on each cheaper model, and on the last such council."""
    councils: int
    """How many were tried."""

    @property
    def best_single(self) -> Score:
        return self.singles[0]

    @property
    def affordable(self) -> bool:
        return self.contender.usd <= self.best_single.usd

    @property
    def recommended(self) -> Lineup:
        """The best of many councils leads by luck alone, so its lead must be clear of the noise."""
        clear = self.affordable and self.lead.is_clear
        return (self.contender if clear else self.best_single).lineup


def choose(half: Half, candidates: int) -> Choice:
    """Try every line-up of two or more candidates on the choosing half."""
    singles = sorted((half.score(Lineup((each,))) for each in range(candidates)), key=_merit)
    councils = [half.score(each) for each in _councils([single.lineup.voters[0] for single in singles])]
    best = singles[0]
    affordable = [council for council in councils if council.usd <= best.usd]
    contender = _best_of(affordable, best, half) if affordable else min(councils, key=_thrift)
    frontier, most = [], -1
    for score in sorted([*singles, *councils], key=_thrift):
        if score.lineup.kind == "single":
            most = max(most, score.right)
        elif 100 * (score.right - most) >= half.cases:
            most = score.right
            frontier.append(score)
    lead = half.lead(contender.lineup, best.lineup)
    return Choice(tuple(singles), contender, lead, tuple(frontier), len(councils))


def _best_of(councils: Sequence[Score], single: Score, half: Half) -> Score:
    """The most accurate council or, if it clearly beats the single model, the cheapest that is as good."""
    top = min(councils, key=_merit)
    if not half.lead(top.lineup, single.lineup).is_clear:
        return top
    return next(
        each
        for each in sorted(councils, key=_thrift)
        if each.right > single.right
        and half.lead(top.lineup, each.lineup).is_level
        and half.lead(each.lineup, single.lineup).is_clear
    )


def _merit(score: Score) -> tuple[int, float, int]:
    return -score.right, score.usd, len(score.lineup.seats)


def _thrift(score: Score) -> tuple[float, int, int]:
    return score.usd, -score.right, len(score.lineup.seats)


def _councils(best_first: Sequence[int]) -> Iterator[Lineup]:
    """Every vote and cascade. The more accurate voter sits earlier, and so breaks ties."""
    for size in VOTERS:
        yield from map(Lineup, combinations(best_first, size))
    for size in FIRST_VOTERS:
        for voters in combinations(best_first, size):
            yield from (Lineup(voters, decider) for decider in best_first if decider not in voters)


def held_out_ids(ids: Iterable[str]) -> set[str]:
    """Half of the cases, by their ids alone. Neither the file's order nor a flag can pick a kinder half."""
    shuffled = sorted(ids, key=lambda each: hashlib.sha256(each.encode()).digest())
    return set(shuffled[(len(shuffled) + 1) // 2 :])
