"""What a follow-up's ballot changed, compared with the count before it."""

from council_flow.journal.state import State
from council_flow.record import Record
from council_flow.verdict.votes import Move, Verdict


class Revote(Record):
    """A follow-up's count, set beside that of the run before it."""

    before: str
    after: str
    """The verdict then and now or, where the ballot gives no choice, its count."""
    changed: bool
    moves: tuple[Move, ...]


def revote(state: State, votes: Verdict) -> Revote | None:
    """Compare a follow-up's ballot with the earlier one.

    Return `None` unless the run is a follow-up that has closed, has an earlier count to compare with, and has
    a count of its own with a quorum.
    """
    before = state.plan.follow_up and state.plan.follow_up.before
    outcome = next((counted for counted in votes.outcomes if counted.has_quorum), None)
    if not (before and outcome and state.is_closed):
        return None
    moves = []
    for ballot in outcome.ballots:
        was, now = before.choices.get(ballot.persona), outcome.choices.get(ballot.persona)
        if was and now and not outcome.same(was, now):
            moves.append(Move(ballot.persona, was, now, ballot.id))
    if before.choice and votes.choice:
        changed = not outcome.same(before.choice, votes.choice)
        return Revote(before.choice, votes.choice, changed, tuple(moves))
    return Revote(before.count, outcome.headline, before.count != outcome.headline, tuple(moves))
