"""Each arm's answer to one case, and what it cost, read from the journals."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from council_flow.batch.preflight import plus
from council_flow.cost.spending import spending
from council_flow.evaluation.arms import COUNCIL, VOTE, WITHOUT, first_vote
from council_flow.journal.state import State
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import SYNTHESIS, Step, is_host
from council_flow.runner.schedule import run_status
from council_flow.verdict.votes import verdict

ONE_CALL, OPENING = "one-call", "opening"


@dataclass(frozen=True)
class Cost:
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


@dataclass(frozen=True)
class Mark:
    choice: str | None
    cost: Cost = Cost()
    tie: bool = False
    failure: str | None = None
    """Why there is no choice."""


def marks(runs: Mapping[str, State | None]) -> dict[str, Mark]:
    """By arm. `runs` holds a case's runs by arm, and two of them serve a second arm each."""
    council, vote = runs[COUNCIL], runs[VOTE]
    absent = Mark(None, failure="it could not be run")
    found = {
        ONE_CALL: _one_call(vote) if vote else absent,
        VOTE: absent,
        OPENING: _opening(council) if council else absent,
    }
    for arm, state in runs.items():
        found[arm] = _outcome(state) if state else absent
        if arm.startswith(WITHOUT) and state and council:
            # The question is what the smaller council would cost by itself.
            reused = {turn for turn, message in state.messages.items() if message.origin == "reused"}
            found[arm] = replace(found[arm], cost=found[arm].cost + _cost(council, reused))
    return found


def _one_call(vote: State) -> Mark:
    turn = vote.plan.turns_of(vote.plan.rounds[0])[0].id
    cost = _cost(vote, {turn})
    if ballot := vote.messages.get(turn):
        return Mark(ballot.answer.choice, cost, failure=ballot.answer.spoiled)
    return Mark(None, cost, failure=vote.failed.get(turn) or _why(vote))


def _opening(council: State) -> Mark:
    plan, stage = council.plan, first_vote(council.plan)
    needed = [stage]
    for each in needed:
        needed += [seen for seen in Discussion(plan).visible_steps(each) if seen not in needed]
    turns = {turn.id for each in needed for turn in plan.turns_of(each)}
    return _count(council, stage, _cost(council, turns))


def _outcome(state: State) -> Mark:
    """The chair's choice or, where no model chairs, the last vote."""
    cost = _cost(state, state.plan.turns)
    if is_host(state.plan.turns[SYNTHESIS]):
        votes = [s for s in state.plan.rounds if s.round.ballot == "vote" and s.id not in state.skipped]
        return _count(state, votes[-1], cost)
    votes_cast = verdict(state)
    return Mark(votes_cast.choice, cost, votes_cast.tie, None if votes_cast.choice else _why(state))


def _count(state: State, stage: Step, cost: Cost) -> Mark:
    """The option with the most votes. A tie goes to the one that the earliest seat chose."""
    if stage.id not in state.closed:
        return Mark(None, cost, failure=_why(state))
    outcome = state.outcome(stage)
    if outcome is None or not outcome.has_quorum:
        return Mark(None, cost, failure="too few ballots were valid")
    return Mark(outcome.winner, cost, len(outcome.leaders) > 1)


def _why(state: State) -> str:
    stands = run_status(state)
    return stands.reason or f"it gave no answer, and is {stands.status}"


def _cost(state: State, turns: Container[str]) -> Cost:
    """A call that a stop of the eval cut off is no cost of the arm that it happened to strike."""
    part = State(state.started, state.started_at)
    part.calls = {name: c for name, c in state.calls.items() if c.start.turn in turns and not c.in_doubt}
    bill = spending(part)
    return Cost(
        bill.calls, bill.tokens.input, bill.tokens.output, plus(bill.usd, bill.held), round(bill.seconds, 3)
    )
