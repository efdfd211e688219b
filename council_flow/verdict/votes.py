"""The verdict: the chair's choice, set beside what code counted."""

from collections.abc import Callable, Mapping, Sequence
from operator import eq

from council_flow.frozen import frozen
from council_flow.journal.state import State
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
    choice: str | None
    """The chair's choice or, with no chair, the last count's winner. `None` until there is one."""
    reason: str
    """The chair's reason for it."""
    outcomes: tuple[Outcome, ...]
    """Every round that has ballots, in plan order, whether or not it has a quorum."""
    finals: tuple[Outcome, ...]
    """The last count with a quorum in each independent line of voting on the verdict. Usually one."""
    basis: Outcome | None
    """The last of those that the choice follows, or else the last of all."""
    history: tuple[Outcome, ...]
    """The ancestors of `basis` that took the same kind of ballot on the same subject, then `basis` itself."""
    moves: tuple[Move, ...]
    dissent: tuple[Message, ...]
    """Each seat's last valid ballot in `history`, if it is not for `choice`, in seat order."""
    ranking: tuple[Placing, ...]
    """The last ranking with a quorum, best first."""

    @property
    def tally(self) -> Mapping[str, int]:
        """The tally of the last round with a quorum."""
        return self.finals[-1].tally if self.finals else {}

    @property
    def opening(self) -> Outcome | None:
        """The first count, when a later one can be set beside it."""
        return self.history[0] if len(self.history) > 1 else None

    @property
    def leaders(self) -> tuple[str, ...]:
        return self.basis.leaders if self.basis else ()

    @property
    def tie(self) -> bool:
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
        """The ballots that do not count. `answer.spoiled` says why."""
        return tuple(message for outcome in self.outcomes for message in outcome.spoiled)


def verdict(state: State) -> Verdict:
    plan, synthesis = state.plan, state.synthesis
    choice = synthesis.answer.choice if synthesis else None
    reason = synthesis.text if synthesis else ""
    outcomes, finals = state.outcomes(), state.final_outcomes()
    if state.is_closed and finals and not plan.chair_prompt:
        choice = finals[-1].winner
        reason = "With no chair, a tie goes to the earliest seat's choice." if finals[-1].leaders[1:] else ""
    basis = max(reversed(finals), key=lambda outcome: choice in outcome.leaders, default=None)
    history = []
    if basis:
        line = {basis.round, *plan.ancestors(plan.step[basis.round])}
        alike = (each for each in outcomes if (each.kind, each.subject) == (basis.kind, basis.subject))
        history = [outcome for outcome in alike if outcome.round in line]
    cast: dict[str, list[tuple[str, Message]]] = {seat.id: [] for seat in plan.members}
    for outcome in history:
        for ballot in outcome.ballots:
            cast[ballot.persona].append((outcome.choices[ballot.persona], ballot))
    same = basis.same if basis else eq
    last = [made[-1][1] for made in cast.values() if made]
    backs = {outcome.round: outcome.backs for outcome in history}
    rankings = [outcome.ranking for outcome in state.other_outcomes() if outcome.ranking]
    return Verdict(
        choice=choice,
        reason=reason,
        outcomes=tuple(outcomes),
        finals=tuple(finals),
        basis=basis,
        history=tuple(history),
        moves=tuple(
            _move(made, same) for made in cast.values() if made and not same(made[-1][0], made[0][0])
        ),
        dissent=tuple(
            ballot
            for ballot in last
            if choice is not None and not backs[ballot.round](ballot.persona, choice)
        ),
        ranking=rankings[-1] if rankings else (),
    )


def _move(made: Sequence[tuple[str, Message]], same: Callable[[str, str], bool]) -> Move:
    """The move of a seat that made these choices, each in the message beside it."""
    changed = max(index for index in range(1, len(made)) if not same(made[-1][0], made[index - 1][0]))
    return Move(made[0][1].persona, made[0][0], made[-1][0], made[changed][1].id)
