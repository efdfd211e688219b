"""All that a run has said and counted, as plain data for a kind of reply that assesses it."""

from collections.abc import Mapping
from typing import NamedTuple

from council_flow.records.messages import Message, Note
from council_flow.records.sources import Source
from council_flow.records.spec import Format, Model, Persona
from council_flow.replies.outcome import Outcome


class RoundHeld(NamedTuple):
    """One pass of a round of the discussion."""

    messages: tuple[Message, ...]
    reviews: bool
    """Whether its speakers judge each other's messages, as in a ranking."""


class AsideReply(NamedTuple):
    """A reply outside the discussion, such as the synthesis."""

    message: Message
    models: tuple[Model, ...]
    """Its speaker's model, and then the fallbacks."""
    sources: tuple[Source, ...]
    """The sources that its speaker could see."""


class Proceedings(NamedTuple):
    """A run as a whole. An `Overview` holds only what one turn is told of it."""

    format: Format
    given: tuple[str, ...]
    """What every seat was given: the topic, the original request, the options and the context."""
    options: tuple[str, ...]
    seat_count: int
    personas: Mapping[str, Persona]
    """Everyone who speaks in the discussion, by id."""
    rounds: tuple[RoundHeld, ...]
    invites_replies: bool
    """Whether any round was meant to show its speakers what other seats had said."""
    spoken: tuple[Message, ...]
    """The messages of all rounds, in plan order."""
    notes: tuple[Note, ...]
    outcomes: Mapping[str, Outcome]
    """The count of each round that took a ballot, by the round's id."""
    has_vote: bool
    """Whether the verdict can be set beside a count."""
    dissent: tuple[Message, ...]
    """Each seat's last ballot, if it is not for the verdict."""
    asides: Mapping[str, AsideReply]
    """By the name of their kind."""

    @property
    def authors(self) -> dict[str, str]:
        """Map each message's id to the id of its seat."""
        return {message.id: message.persona for message in self.spoken}


def saw_others(message: Message, authors: Mapping[str, str]) -> bool:
    """Tell whether a message's prompt held another seat's message. `authors` has the seats by message id."""
    return any(authors.get(seen, message.persona) != message.persona for seen in message.saw)
