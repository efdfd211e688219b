"""Marking each arm's answers, and comparing the arms with 95% intervals that hold for small samples."""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from statistics import NormalDist

from council_flow.batch import Json
from council_flow.batch.preflight import plus
from council_flow.cost.spending import spending
from council_flow.evaluation.arms import COUNCIL, ONE_CALL, OPENING, VOTE, WITHOUT, first_vote, is_right
from council_flow.frozen import frozen
from council_flow.journal.state import State
from council_flow.model_ids import HOST
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.replies.outcome import Outcome
from council_flow.runner.schedule import run_status
from council_flow.verdict.votes import verdict

Z = NormalDist().inv_cdf(0.975)


@frozen
class Cost:
    """What some calls cost."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0
    """With calls that reported no usage at their worst case. `None` when a model has no price."""
    seconds: float = 0.0
    """The calls' durations, added up, so that waiting for other cases does not count."""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            plus(self.usd, other.usd),
            round(self.seconds + other.seconds, 3),
        )


@frozen
class Mark:
    """One arm's answer to one case."""

    choice: str | None = None
    right: bool = False
    tie: bool = False
    failure: str | None = "it could not be run"
    """Why there is no choice."""
    cost: Cost = Cost()

    def to_json(self) -> Json:
        fields = asdict(self)
        cost = fields.pop("cost")
        return {**fields, **cost}


def marks(runs: Mapping[str, State | None], plan: Plan, expect: str) -> dict[str, Mark]:
    """Mark each arm. `runs` holds a case's runs by arm, two of which serve a second arm each."""
    council, vote = runs[COUNCIL], runs[VOTE]
    found = {
        ONE_CALL: _one_call(vote) if vote else Mark(),
        VOTE: Mark(),
        OPENING: _opening(council) if council else Mark(),
    }
    for arm, state in runs.items():
        found[arm] = _final(state) if state else Mark()
        if arm.startswith(WITHOUT) and state and council:
            # The question is what the smaller council would cost by itself.
            reused = {turn for turn, message in state.messages.items() if message.origin == "reused"}
            found[arm] = replace(found[arm], cost=found[arm].cost + cost_of(council, reused))
    for arm, mark in found.items():
        if mark.choice is not None:
            own = state.plan if (state := runs.get(arm)) else plan
            found[arm] = replace(mark, right=is_right(mark.choice, expect, plan, own), failure=None)
    return found


def _one_call(vote: State) -> Mark:
    turn = next(iter(vote.plan.turns.values()))
    outcome, ballot = vote.outcome(turn.step), vote.messages.get(turn.id)
    failure = ballot.answer.spoiled if ballot else vote.failed.get(turn.id) or _why(vote)
    choice = outcome.choices.get(turn.persona) if outcome else None
    return Mark(choice, failure=failure, cost=cost_of(vote, {turn.id}))


def _opening(council: State) -> Mark:
    """The first vote, which costs its own round and every round that leads into its prompts."""
    plan, step = council.plan, first_vote(council.plan)
    needed = [step]
    for each in needed:
        needed += [seen for seen in Discussion(plan).visible_steps(each) if seen not in needed]
    cost = cost_of(council, {turn.id for each in needed for turn in plan.turns_of(each)})
    return _counted(council, council.outcome(step) if step.id in council.closed else None, cost)


def _final(state: State) -> Mark:
    """The chair's choice or, where no model makes one, the last count."""
    result, cost = verdict(state), cost_of(state, state.plan.turns)
    unchaired = state.plan.chair[0].id == HOST or not state.plan.chair_prompt
    if not unchaired and (result.choice or not state.synthesis):
        return Mark(result.choice, tie=result.tie, failure=_why(state), cost=cost)
    ended = all(s.id in state.closed or s.id in state.skipped for s in state.plan.rounds if s.kind.picks)
    return _counted(state, result.finals[-1] if ended and result.finals else None, cost)


def _counted(state: State, outcome: Outcome | None, cost: Cost) -> Mark:
    """The winner of a round. One without a quorum has none."""
    if outcome is None or not outcome.has_quorum:
        return Mark(failure=f"no quorum: {outcome.turnout}" if outcome else _why(state), cost=cost)
    return Mark(outcome.winner, tie=len(outcome.leaders) > 1, failure=_why(state), cost=cost)


def _why(state: State) -> str:
    status = run_status(state)
    return status.reason or f"it gave no answer, and is {status.status}"


def cost_of(state: State, turns: Container[str]) -> Cost:
    """The cost of some turns. A call that a stop of the eval cut off is no cost of the arm that it struck."""
    part = State(state.started, state.started_at)
    part.calls = {name: c for name, c in state.calls.items() if c.start.turn in turns and not c.in_doubt}
    bill = spending(part)
    return Cost(
        bill.calls, bill.tokens.input, bill.tokens.output, plus(bill.usd, bill.held), round(bill.seconds, 3)
    )


def compare(cases: Sequence[Mapping[str, Mark]]) -> Json:
    """The figures of an eval's report, from each case's marks by arm."""
    arms = sorted(dict.fromkeys(chain.from_iterable(cases)), key=lambda arm: arm.startswith(WITHOUT))
    answered = (case for case in cases if None not in (case[OPENING].choice, case[COUNCIL].choice))
    turned = Counter((case[OPENING].right, case[COUNCIL].right) for case in answered)
    # A seat that is routed by topic does not sit on every case, so each arm has cases of its own.
    ran = {arm: [case for case in cases if arm in case] for arm in arms}
    return {
        "marked": len(cases),
        "arms": [_accuracy(arm, [case[arm] for case in ran[arm]]) for arm in arms],
        "differences": [_difference(arm, ran[arm]) for arm in arms if arm != COUNCIL],
        "discussion": {"wrong_to_right": turned[False, True], "right_to_wrong": turned[True, False]},
    }


def _accuracy(arm: str, marks: Sequence[Mark]) -> Json:
    right = sum(mark.right for mark in marks)
    return {
        "id": arm,
        "cases": len(marks),
        "right": right,
        "failed": sum(mark.choice is None for mark in marks),
        "ties": sum(mark.tie for mark in marks),
        "accuracy": right / len(marks),
        "interval": list(accuracy_interval(right, len(marks))),
        **asdict(sum((mark.cost for mark in marks), Cost())),
    }


def _difference(arm: str, cases: Sequence[Mapping[str, Mark]]) -> Json:
    """The council's verdict less this arm, on the cases that the arm ran."""
    wins = sum(case[COUNCIL].right and not case[arm].right for case in cases)
    losses = sum(case[arm].right and not case[COUNCIL].right for case in cases)
    low, high = difference_interval(wins, losses, len(cases))
    own, council = (sum((case[name].cost for case in cases), Cost()) for name in (arm, COUNCIL))
    return {
        "against": arm,
        "cases": len(cases),
        "wins": wins,
        "losses": losses,
        "difference": (wins - losses) / len(cases),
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
