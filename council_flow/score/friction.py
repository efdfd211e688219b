"""How much the seats differed, answered each other and moved on. All of it is linear in the transcript."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from council_flow.evidence.references import LABELS, MESSAGE_ID
from council_flow.evidence.words import terms
from council_flow.journal.state import State
from council_flow.records.messages import Message
from council_flow.score.marks import Mark
from council_flow.verdict.caveats import saw_others
from council_flow.verdict.votes import Verdict

# Shares of a seat's terms that the average other seat uses too.
_DISTINCT = 0.3
_ECHO = 0.55
_ECHO_WHEN_UNANIMOUS = 0.45
_FEWEST_OWN_TERMS = 3


def terms_said(state: State) -> dict[str, list[str]]:
    """Each message's terms by its id, without the ids, labels and names that make an echo look different."""
    said = {}
    for message in state.spoken():
        own_name = set(terms(f"{message.persona} {state.plan.seat[message.persona].name}"))
        text = LABELS.sub("", MESSAGE_ID.sub("", message.text))
        said[message.id] = [term for term in terms(text) if term not in own_name]
    return said


def friction(state: State, votes: Verdict, said: Mapping[str, list[str]]) -> list[Mark]:
    unanimous = len({choice for outcome in votes.outcomes for choice in outcome.choices.values()}) == 1
    overlap = min((_overlap([said[m.id] for m in group]) for group in _positions(state)), default=None)
    advice = "Seat personas with opposed concerns, mix models, or add the devils-advocate add-on."
    if overlap is None:
        return [Mark(0, 30, "Fewer than two seats spoke.", "Seat at least three personas.")]
    if overlap >= (_ECHO_WHEN_UNANIMOUS if unanimous else _ECHO):
        # Citing an echo is no friction. Without these 30 points no council passes the default minimum.
        return [Mark(0, 30, "The seats said much the same thing.", advice)]
    share = 1 - 0.6 * max(0.0, overlap - _DISTINCT) / (_ECHO - _DISTINCT)
    reason = f"The seats' positions share {overlap:.0%} of their terms"
    if unanimous:
        positions = Mark(12 * share, 16, f"{reason}, and no vote ever differed.", advice)
    else:
        positions = Mark(16 * share, 16, f"{reason}.", advice)
    return [positions, *_exchange(state, said)]


def _positions(state: State) -> list[list[Message]]:
    """The groups of messages, one per seat, in which seats could differ."""
    first = {message.persona: message for message in reversed(state.spoken())}
    rounds = (state.said_in(step) for step in state.plan.rounds if not step.kind.reviews)
    return [group for group in (list(first.values()), *rounds) if len(group) > 1]


def _overlap(texts: Sequence[list[str]]) -> float:
    """The mean share of one text's terms in another. One with hardly any of its own counts as a copy."""
    vocabularies = [set(text) for text in texts]
    users = Counter(term for vocabulary in vocabularies for term in vocabulary)
    shares = []
    for vocabulary in vocabularies:
        shared = sum(users[term] - 1 for term in vocabulary) / (len(texts) - 1)
        shares.append(shared / len(vocabulary) if len(vocabulary) - shared >= _FEWEST_OWN_TERMS else 1.0)
    return fmean(shares)


def _exchange(state: State, said: Mapping[str, list[str]]) -> list[Mark]:
    spoken = state.spoken()
    authors = {message.id: message.persona for message in spoken}
    replies = [message for message in spoken if saw_others(message, authors)]
    if not replies:
        return [Mark(0, 14, "No seat saw another's answer.", "Add a round of replies, as `full` has.")]
    reviews = {
        m.id
        for step in state.plan.rounds
        if step.kind.reviews
        for m in state.said_in(step)
        if not m.answer.spoiled
    }
    referring = sum(bool(reply.answer.cites) or reply.id in reviews for reply in replies)
    new = _new_messages(spoken, said)
    fresh = sum(reply.id in new for reply in replies)
    return [
        Mark(
            8 * referring / len(replies),
            8,
            f"{referring} of {len(replies)} replies refer to another seat.",
            "Set `must_cite: true` on the later rounds, or use a stronger model.",
        ),
        Mark(
            6 * fresh / len(replies),
            6,
            f"{fresh} of {len(replies)} say something new.",
            "Run fewer rounds, or give each its own objective.",
        ),
    ]


def _new_messages(spoken: Sequence[Message], said: Mapping[str, list[str]]) -> set[str]:
    """The messages in which most pairs of adjacent terms had not been used before."""
    used: set[tuple[str, str]] = set()
    new = set()
    for message in spoken:
        pairs = set(zip(said[message.id], said[message.id][1:], strict=False))
        if 2 * len(pairs - used) > len(pairs):
            new.add(message.id)
        used |= pairs
    return new
