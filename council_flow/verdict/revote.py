"""What a follow-up's ballot changed, compared with the count before it."""

from council_flow.journal.state import State
from council_flow.record import Record
from council_flow.verdict.votes import Move, Verdict


class Revote(Record):
    before: str
    after: str
    """The verdict then and now or, where the ballot gives no choice, its count."""
    changed: bool
    moves: tuple[Move, ...]


def revote(state: State, votes: Verdict) -> Revote | None:
    """`None` unless the run is a follow-up that took the ballot again, and has ended."""
    before = state.plan.follow_up and state.plan.follow_up.before
    outcome = next((each for each in votes.outcomes if each.has_quorum), None)
    if not (before and outcome and state.is_closed):
        return None
    moves = []
    for ballot in outcome.ballots:
        was, now = before.choices.get(ballot.persona), outcome.choices.get(ballot.persona)
        if was and now and not outcome.same(was, now):
            moves.append(Move(ballot.persona, was, now, ballot.id))
    if before.choice and votes.choice:
        return Revote(
            before.choice, votes.choice, not outcome.same(before.choice, votes.choice), tuple(moves)
        )
    return Revote(before.count, outcome.headline, before.count != outcome.headline, tuple(moves))
