"""The marks for the discussion itself: how well the seats fit the topic, and the friction between them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from council_flow.evidence.references import LABELS, MESSAGE_ID
from council_flow.evidence.words import terms
from council_flow.records.messages import Message
from council_flow.replies.proceedings import Proceedings, saw_others
from council_flow.replies.synthesis.evidence.languages import is_english
from council_flow.replies.synthesis.marks import ScoreMark
from council_flow.text import count

TermsByMessage = Mapping[str, list[str]]

# Shares of a seat's terms that the average other seat uses too.
_DISTINCT = 0.3
_ECHO = 0.55
_FEWEST_OWN_TERMS = 3


def terms_said(proceedings: Proceedings) -> TermsByMessage:
    """Map each message's id to its terms, in order.

    Message ids, anonymous labels and the speaker's own name are left out, since they would make two seats
    that say the same thing look different.
    """
    said = {}
    for message in proceedings.spoken:
        own_name = set(terms(f"{message.persona} {proceedings.personas[message.persona].name}"))
        text = LABELS.sub("", MESSAGE_ID.sub("", message.text))
        said[message.id] = [term for term in terms(text) if term not in own_name]
    return said


def fit_marks(proceedings: Proceedings, said: TermsByMessage) -> list[ScoreMark]:
    """Mark how many seats spoke, how far their briefs and models differ, and whether they kept on topic."""
    model_of = {message.persona: message.model for message in proceedings.spoken}
    speakers, seats = len(model_of), proceedings.seat_count
    if not speakers:
        return [ScoreMark(0, 15, "No seat spoke.", "Finish the run.")]
    turnout = ScoreMark(
        5 * min(1, (speakers - 1) / 2) * speakers / seats,
        5,
        f"{speakers} of {count(seats, 'seat')} spoke.",
        "Hear from every seat, and from three at least.",
    )
    pairings = set()
    for seat, model in model_of.items():
        brief = proceedings.personas[seat]
        pairings.add(
            (brief.mission, brief.optimizes_for, brief.distrusts, brief.addons, brief.context, model)
        )
    variety = ScoreMark(
        5 * len(pairings) / speakers,
        5,
        f"They bring {count(len(pairings), 'distinct pairing')} of brief and model.",
        "Give each seat its own mission or its own model.",
    )
    return [turnout, variety, _on_topic_mark(proceedings, said, speakers)]


def _on_topic_mark(proceedings: Proceedings, said: TermsByMessage, speakers: int) -> ScoreMark:
    """Mark how many of the speakers used any term of the topic, the options or the context.

    The mark does not apply if some did not and only one of the topic and the first message is in English.
    """
    subject: set[str] = set()
    for text in proceedings.given:
        subject.update(terms(text))
    spoken = proceedings.spoken
    on_topic = {message.persona for message in spoken if not subject.isdisjoint(said[message.id])}
    # Replies in another language than the topic's cannot share its words.
    if len(on_topic) < speakers and is_english(" ".join(proceedings.given)) != is_english(spoken[0].text):
        return ScoreMark(0, 0, "They wrote in another language than the topic's.", "")
    return ScoreMark(
        5 * len(on_topic) / speakers,
        5,
        f"{len(on_topic)} used the topic's terms.",
        "State the topic more concretely, or choose a pack that suits it.",
    )


def friction_marks(proceedings: Proceedings, said: TermsByMessage) -> list[ScoreMark]:
    """Mark how far the seats' wording differed where it differed most, and how they answered each other.

    Return a single mark of 0 if fewer than two seats spoke, or if they said much the same thing throughout.
    """
    overlaps = []
    for group in _positions(proceedings):
        overlaps.append(_overlap([said[message.id] for message in group]))
    if not overlaps:
        return [ScoreMark(0, 30, "Fewer than two seats spoke.", "Seat at least three personas.")]
    overlap = min(overlaps)
    advice = "Seat personas with opposed concerns, mix models, or add the devils-advocate add-on."
    if overlap >= _ECHO:
        # Citing an echo is no friction. Without these 30 points no council passes the default minimum.
        return [ScoreMark(0, 30, "The seats said much the same thing.", advice)]
    share = 1 - 0.6 * max(0.0, overlap - _DISTINCT) / (_ECHO - _DISTINCT)
    reason = f"The seats' positions share {overlap:.0%} of their terms."
    return [ScoreMark(16 * share, 16, reason, advice), *_reply_marks(proceedings, said)]


def _positions(proceedings: Proceedings) -> list[Sequence[Message]]:
    """List the groups of messages to compare: all the seats' first messages, and then each round's.

    Rounds that review other messages, such as a ranking, and groups of one message are left out.
    """
    first_of = {message.persona: message for message in reversed(proceedings.spoken)}
    groups: list[Sequence[Message]] = [list(first_of.values())]
    groups += [held.messages for held in proceedings.rounds if not held.reviews]
    return [group for group in groups if len(group) > 1]


def _overlap(texts: Sequence[list[str]]) -> float:
    """Measure how alike two or more lists of terms are, from 0 to 1.

    It is the mean share of a text's terms that another text has too. A text with fewer than
    `_FEWEST_OWN_TERMS` terms of its own counts as a full copy.
    """
    vocabularies = [set(text) for text in texts]
    users: Counter[str] = Counter()
    for vocabulary in vocabularies:
        users.update(vocabulary)
    shares = []
    for vocabulary in vocabularies:
        shared = sum(users[term] - 1 for term in vocabulary) / (len(texts) - 1)
        is_copy = len(vocabulary) - shared < _FEWEST_OWN_TERMS
        shares.append(1.0 if is_copy else shared / len(vocabulary))
    return sum(shares) / len(shares)


def _reply_marks(proceedings: Proceedings, said: TermsByMessage) -> list[ScoreMark]:
    """Mark how many of the messages that could answer another seat refer to one, and say something new."""
    authors = proceedings.authors
    replies = [message for message in proceedings.spoken if saw_others(message, authors)]
    if not replies:
        if proceedings.invites_replies:
            return [ScoreMark(0, 14, "No seat saw another's answer.", "Let the rounds of replies run.")]
        return [ScoreMark(0, 0, "The protocol called for no replies.", "")]
    # A valid review is about the other seats' messages, whether or not its text names them.
    reviews: set[str] = set()
    for held in proceedings.rounds:
        if held.reviews:
            reviews.update(message.id for message in held.messages if not message.answer.spoiled)
    referring = sum(bool(reply.answer.cites) or reply.id in reviews for reply in replies)
    new = _new_messages(proceedings.spoken, said)
    fresh = sum(reply.id in new for reply in replies)
    return [
        ScoreMark(
            8 * referring / len(replies),
            8,
            f"{referring} of {len(replies)} replies refer to another seat.",
            "Set `must_cite: true` on the later rounds, or use a stronger model.",
        ),
        ScoreMark(
            6 * fresh / len(replies),
            6,
            f"{fresh} of {len(replies)} say something new.",
            "Run fewer rounds, or give each its own objective.",
        ),
    ]


def _new_messages(spoken: Sequence[Message], said: TermsByMessage) -> set[str]:
    """Return the ids of the messages in which most pairs of adjacent terms are in no earlier message."""
    used: set[tuple[str, str]] = set()
    new = set()
    for message in spoken:
        pairs = set(pairwise(said[message.id]))
        if 2 * len(pairs - used) > len(pairs):
            new.add(message.id)
        used |= pairs
    return new
