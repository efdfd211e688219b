"""The chair's synthesis, by section."""

from collections.abc import Sequence

from council_flow.evidence.claims import is_verified
from council_flow.evidence.references import named_seats
from council_flow.journal.state import State
from council_flow.records.messages import Claim, Message
from council_flow.records.spec import Section
from council_flow.replies.synthesis import OTHER


def sections(state: State) -> list[tuple[Section, tuple[Claim, ...]]]:
    """Every section of the format, then what was written outside them. Empty with no synthesis."""
    synthesis = state.synthesis
    if synthesis is None:
        return []
    written = synthesis.answer.sections or {}
    extra = (OTHER,) if OTHER.id in written else ()
    return [(section, written.get(section.id, ())) for section in (*state.plan.format.sections, *extra)]


def by_role(state: State, role: str) -> tuple[Claim, ...]:
    return tuple(claim for section, claims in sections(state) if section.role == role for claim in claims)


def seats_heard(state: State) -> set[str]:
    """The seats that the synthesis cites or names, other than to say that they agree."""
    authors = {message.id: message.persona for message in state.spoken()}
    names = {seat.id: seat.name for seat in state.plan.seats}
    heard = set()
    for section, claims in sections(state):
        for claim in claims if section.role != "agreement" else ():
            heard |= {authors[q.message] for q in claim.quotes if is_verified(q) and q.message in authors}
            heard |= named_seats(claim.text, names)
    return heard


def left_out(state: State, dissent: Sequence[Message]) -> tuple[Message, ...]:
    """The dissenting votes for options whose voters the synthesis neither cites nor names."""
    heard = seats_heard(state)
    kept = {vote.answer.choice for vote in dissent if vote.persona in heard}
    return tuple(vote for vote in dissent if vote.answer.choice not in kept)
