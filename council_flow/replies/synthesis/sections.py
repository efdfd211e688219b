"""The sections of a written synthesis, and which seats they give a voice to."""

from council_flow.evidence.references import named_seats
from council_flow.records.messages import Claim, Message
from council_flow.records.spec import Format, Section
from council_flow.replies.proceedings import Proceedings

OTHER = Section("_other", "Other remarks")
"""The section that holds whatever was written outside the format's own."""


def synthesis_in(proceedings: Proceedings) -> Message | None:
    """Return a run's synthesis, or `None` while there is none."""
    reply = proceedings.asides.get("synthesis")
    return reply.message if reply else None


def sections(format: Format, synthesis: Message | None) -> list[tuple[Section, tuple[Claim, ...]]]:
    """Pair each section of the format with its claims, and then what was written outside the sections.

    A section that was not written has no claims. Return `[]` if there is no synthesis.
    """
    if synthesis is None:
        return []
    written = synthesis.answer.sections or {}
    shown = list(format.sections)
    if OTHER.id in written:
        shown.append(OTHER)
    return [(section, written.get(section.id, ())) for section in shown]


def claims_of(format: Format, synthesis: Message | None, role: str | None = None) -> list[Claim]:
    """List the claims of the sections with this `role`, or of all sections if no role is given."""
    found: list[Claim] = []
    for section, claims in sections(format, synthesis):
        if role is None or section.role == role:
            found += claims
    return found


def seats_heard(proceedings: Proceedings) -> set[str]:
    """Find the seats that the synthesis cites or names, other than to say that they agree."""
    authors = proceedings.authors
    names = {seat: persona.name for seat, persona in proceedings.personas.items()}
    heard = set()
    for section, claims in sections(proceedings.format, synthesis_in(proceedings)):
        if section.role == "agreement":
            continue
        for claim in claims:
            heard |= named_seats(claim.text, names)
            for quote in claim.quotes:
                if quote.is_verified and quote.message in authors:
                    heard.add(authors[quote.message])
    return heard


def left_out(proceedings: Proceedings) -> tuple[Message, ...]:
    """Find the dissenting votes that the synthesis ignores, or return `()` if there is no synthesis.

    A vote is not ignored if the synthesis cites or names any seat that made the same choice.
    """
    if synthesis_in(proceedings) is None:
        return ()
    heard = seats_heard(proceedings)
    voiced = [vote.answer.choice or "" for vote in proceedings.dissent if vote.persona in heard]
    dropped = []
    for vote in proceedings.dissent:
        outcome = proceedings.outcomes[vote.round]
        if not any(outcome.same(vote.answer.choice or "", choice) for choice in voiced):
            dropped.append(vote)
    return tuple(dropped)
