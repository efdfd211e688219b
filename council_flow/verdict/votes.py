"""The verdict: the chair's choice, set beside what code counted."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from council_flow.journal.state import State
from council_flow.record import Record
from council_flow.records.messages import Message
from council_flow.replies.outcome import Outcome, Placing


class Move(Record):
    """A seat whose last choice is not its first."""

    persona: str
    before: str
    after: str
    message: str
    """The id of the message in which it last changed its choice."""


class Verdict(Record):
    """What the council decided, and how its votes led there."""

    choice: str | None
    """The chair's choice or, with no chair, the last count's winner. `None` until there is one."""
    reason: str
    """The chair's reason for it."""
    outcomes: tuple[Outcome, ...]
    """Every round that has ballots, in plan order, whether or not it has a quorum."""
    finals: tuple[Outcome, ...]
    """The last count with a quorum in each independent line of voting on the verdict. Usually one."""
    basis: Outcome | None
    """The count that decided the verdict: the last final one that the choice leads, or else the very last."""
    history: tuple[Outcome, ...]
    """The ancestors of `basis` that took the same kind of ballot on the same subject, then `basis` itself."""
    moves: tuple[Move, ...]
    dissent: tuple[Message, ...]
    """Each seat's last valid ballot in `history`, if it is not for `choice`, in seat order."""
    ranking: tuple[Placing, ...]
    """The last ranking with a quorum, best first."""

    @property
    def tally(self) -> Mapping[str, int]:
        """Return the tally of the last final count, which need not be `basis`, or {} if there is none."""
        return self.finals[-1].tally if self.finals else {}

    @property
    def opening(self) -> Outcome | None:
        """Return the first count, if there is a later one to set beside it."""
        return self.history[0] if len(self.history) > 1 else None

    @property
    def leaders(self) -> tuple[str, ...]:
        """Return the choices that lead the count which decided the verdict."""
        return self.basis.leaders if self.basis else ()

    @property
    def tie(self) -> bool:
        """Say whether several choices lead the count which decided the verdict."""
        return len(self.leaders) > 1

    @property
    def overrides_vote(self) -> bool:
        """Say whether the chair chose something that leads no final count."""
        if self.choice is None or self.basis is None or not self.leaders:
            return False
        # A stored chair may have been offered the same answer in another spelling.
        return not any(self.basis.same(self.choice, leader) for leader in self.leaders)

    @property
    def spoiled(self) -> tuple[Message, ...]:
        """List the ballots that do not count. `answer.spoiled` says why."""
        return tuple(chain.from_iterable(outcome.spoiled for outcome in self.outcomes))


class _CastBallot(NamedTuple):
    """A seat's valid ballot, with its choice as the count spells it."""

    choice: str
    message: Message
    outcome: Outcome


def verdict(state: State) -> Verdict:
    """Set the run's choice beside its counts, and find who dissents and who changed their vote."""
    outcomes, finals = state.outcomes(), state.final_outcomes()
    choice, reason = _choice_and_reason(state, finals)
    followed = [outcome for outcome in finals if choice in outcome.leaders] or finals
    basis = followed[-1] if followed else None
    history: list[Outcome] = []
    moves, dissent = [], []
    if basis:
        history = _history_of(basis, outcomes, state)
        for ballots in _ballots_by_seat(history, state):
            first, last = ballots[0], ballots[-1]
            if not basis.same(last.choice, first.choice):
                moves.append(_move(ballots, basis.same))
            if choice is not None and not last.outcome.backs(last.message.persona, choice):
                dissent.append(last.message)
    rankings = [outcome.ranking for outcome in state.other_outcomes() if outcome.ranking]
    return Verdict(
        choice=choice,
        reason=reason,
        outcomes=tuple(outcomes),
        finals=tuple(finals),
        basis=basis,
        history=tuple(history),
        moves=tuple(moves),
        dissent=tuple(dissent),
        ranking=rankings[-1] if rankings else (),
    )


def _choice_and_reason(state: State, finals: Sequence[Outcome]) -> tuple[str | None, str]:
    """Return the chair's choice and reason or, once a run with no chair has closed, the count's winner.

    Return `(None, "")` while there is neither.
    """
    if state.is_closed and finals and not state.plan.chair_prompt:
        is_tie = len(finals[-1].leaders) > 1
        reason = "With no chair, a tie goes to the earliest seat's choice." if is_tie else ""
        return finals[-1].winner, reason
    if state.synthesis:
        return state.synthesis.answer.choice, state.synthesis.text
    return None, ""


def _history_of(basis: Outcome, outcomes: Sequence[Outcome], state: State) -> list[Outcome]:
    """List the counts that led up to one, with the same kind of ballot and subject, and then that one."""
    rounds = {basis.round, *state.plan.ancestors(state.plan.step[basis.round])}
    history = []
    for outcome in outcomes:
        if outcome.round in rounds and (outcome.kind, outcome.subject) == (basis.kind, basis.subject):
            history.append(outcome)
    return history


def _ballots_by_seat(history: Sequence[Outcome], state: State) -> list[list[_CastBallot]]:
    """List the ballots of each seat that cast any, in seat order and oldest first."""
    cast: dict[str, list[_CastBallot]] = {seat.id: [] for seat in state.plan.members}
    for outcome in history:
        for ballot in outcome.ballots:
            cast[ballot.persona].append(_CastBallot(outcome.choices[ballot.persona], ballot, outcome))
    return [ballots for ballots in cast.values() if ballots]


def _move(ballots: Sequence[_CastBallot], same: Callable[[str, str], bool]) -> Move:
    """Describe how a seat went from its first choice to its last, and in which message it last changed."""
    first, last = ballots[0], ballots[-1]
    changed = len(ballots) - 1
    while same(last.choice, ballots[changed - 1].choice):
        changed -= 1
    return Move(first.message.persona, first.choice, last.choice, ballots[changed].message.id)
