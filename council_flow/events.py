"""The events that a run tells its subscribers. Every front end shows progress from these alone.

Most are worked out from the journal, so a run gives the same ones whenever it is replayed. Those have a
`seq`, which counts up from 1. The others are live only, and their `seq` is `None`.

    async for event in run.events():
        if event.type == "message":
            print(event.name, event.text)
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec


class Totals(NamedTuple):
    """How far a run has come. `usd` is `None` when a price is unknown."""

    turns_done: int = 0
    turns: int = 0
    tokens: int = 0
    usd: float | None = 0.0


class Event(msgspec.Struct, frozen=True, kw_only=True, tag_field="type"):
    """The base of every event."""

    seq: int | None = None
    at: float | None = None
    """Seconds since the epoch, for an event that comes from the journal."""
    totals: Totals | None = None
    """The run's totals just after an event that comes from the journal."""

    @property
    def type(self) -> str:
        """Name the kind of event, such as `call_started`."""
        return str(self.__struct_config__.tag)

    def to_dict(self) -> dict[str, Any]:
        """Return the event as `--to events` prints it. The fields above are left out when they are unset."""
        document = {"type": self.type, **msgspec.structs.asdict(self)}
        document["totals"] = self.totals._asdict() if self.totals else None
        for name in Event.__struct_fields__:
            if document[name] is None:
                del document[name]
        return document


Subscriber = Callable[[Event], None]


class RunStartedEvent(Event, frozen=True, kw_only=True, tag="run_started"):
    """The run was created."""

    council: str
    topic: str
    rounds: list[str]
    """The ids of all the rounds that may run, in plan order."""


class RoundStartedEvent(Event, frozen=True, kw_only=True, tag="round_started"):
    """A round began."""

    round: str
    title: str
    turns: list[str]


class CallProgress(Event, frozen=True, kw_only=True):
    """What is known of a call to a model from its start."""

    attempt: str
    turn: str
    round: str
    title: str
    """The round's title."""
    speaker: str
    """The speaker's name."""
    model: str
    purpose: str
    """`asking`, `asking the fallback` or `repairing its reply`."""
    fallback: bool
    structured: bool
    """Whether the reply is JSON."""
    usd: float
    """What the call counts for against the cap: its cost, or its worst case while that is unknown."""


class CallStartedEvent(CallProgress, frozen=True, kw_only=True, tag="call_started"):
    """A call is about to be sent."""


class TextEvent(Event, frozen=True, kw_only=True, tag="text"):
    """A call streamed some more of its reply. Only the process that makes the call hears of it."""

    attempt: str
    turn: str
    text: str


class CallEndedEvent(CallProgress, frozen=True, kw_only=True, tag="call_ended"):
    """A call was answered, or failed."""

    seconds: float
    tokens: dict[str, int] | None
    """`input` and `output`, if the provider reported them."""
    billing: str
    """`reported`, `free`, `unmetered`, `unpriced`, or `unreported` when `usd` is only the worst case."""
    reserved_usd: float
    failure: dict[str, str] | None
    """The `kind` and `message` of what went wrong."""


class MessageEvent(Event, frozen=True, kw_only=True, tag="message"):
    """A turn was answered."""

    id: str
    """Such as `M003`. Empty for a reply that is no part of the discussion, such as the synthesis."""
    turn: str
    round: str
    persona: str
    name: str
    model: str
    text: str
    choice: str | None
    ballot: dict[str, str]
    origin: str
    """`call`, `host` or `reused`."""


class RoundEndedEvent(Event, frozen=True, kw_only=True, tag="round_ended"):
    """A round is over, or was skipped."""

    round: str
    title: str
    outcome: dict[str, Any] | None
    """The count of its ballots, as `outcomes` in the result gives it."""
    skipped: str | None
    """Why it did not run."""


class NoticeEvent(Event, frozen=True, kw_only=True, tag="notice"):
    """There is something else to tell the user, such as a retry or a download."""

    text: str


class StoppedEvent(Event, frozen=True, kw_only=True, tag="stopped"):
    """The run can go no further until someone continues it."""

    status: str
    reason: str | None
    result: dict[str, Any]


class FinishedEvent(Event, frozen=True, kw_only=True, tag="finished"):
    """The run has ended for good, as `complete` or `partial`."""

    status: str
    result: dict[str, Any]
