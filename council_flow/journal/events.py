"""Everything that can happen to a run. `format.py` says how each is stored."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any, Literal

from council_flow.frozen import frozen
from council_flow.plan.records import Plan
from council_flow.providers.base import Reply
from council_flow.records.messages import Message, Note, Score
from council_flow.records.sources import LookupResult
from council_flow.records.spec import Model
from council_flow.records.usage import Failure, Session, Usage


@frozen
class Permissions:
    """What the user allowed or stated when the run began."""

    hosts: tuple[str, ...] = ()
    secrets: Literal["refuse", "redact", "allow"] = "refuse"
    config_reviewed: bool = False


@frozen
class Attempt:
    """What one call asked and what came back. It is kept in a file of its own, beside the journal."""

    id: str
    persona: str
    model: str
    system: str
    prompt: tuple[str, ...]
    """Block ids, like `system`."""
    max_output_tokens: int
    saw: tuple[str, ...]
    key: str
    schema: Mapping[str, Any] | None = None
    session: Session | None = None
    reply: Reply | None = None


@frozen
class Started:
    format: int
    plan: Plan
    permissions: Permissions = Permissions()
    recorded: Mapping[str, Message] = field(default_factory=dict)
    """Messages of an earlier run that stand in for calls, by request key or by turn id."""
    offline: bool = False
    fail_on: tuple[str, ...] = ()


@frozen
class BudgetSet:
    max_usd: float | None
    max_calls: int | None
    allotted: bool = False
    """Whether `max_usd` is a share of an MCP server's cap, and not the user's cap for this run."""


@frozen
class ModelsChanged:
    """The turns still to come get other models, token limits or efforts."""

    chains: Mapping[str, tuple[Model, ...]]
    """The new model and fallbacks of each seat, chair or judge that changes."""
    aliases: Mapping[str, Model] = field(default_factory=dict)
    permissions: Permissions = Permissions()
    """The run's permissions from now on."""
    dearer: bool = False
    """Whether the run may now cost more, so that the user must agree again."""


@frozen
class Consented:
    scope: Literal["all", "round"]


@frozen
class RoundOpened:
    round: str
    paid: bool
    """Whether it used up the consent to one round."""


@frozen
class RoundClosed:
    round: str


@frozen
class RoundSkipped:
    round: str
    reason: str


@frozen
class TurnExcused:
    """A speaker has nothing to do in its round, and is not asked."""

    turn: str
    reason: str


@frozen
class CallStarted:
    attempt: str
    """`TURN.N`, which names its file under `attempts/`."""
    turn: str
    model: str
    fallback_index: int
    """The model's place in the seat's chain: 0, or the number of the fallback."""
    reserved: float
    """Its worst case in USD. 0 when it is free, unmetered or has no known price."""
    repair: bool = False
    passed_over: str | None = None
    """Why the seat's own model could not be called, on a fallback's call."""
    limit: int | None = None
    """Its token limit. The first release did not record it."""
    prefixes: tuple[str, ...] = ()
    """Digests of long openings of its prompt, whose tokens its usage will bound for later calls."""
    ballot_tokens: int = 0
    """The tokens that its reply was expected to take beyond its prose."""


@frozen
class CallEnded:
    attempt: str
    billing: Literal["reported", "free", "unmetered", "unpriced", "unreported"]
    """`unreported`: it may have cost money but no usage came back, so its reservation stays spent."""
    usd: float = 0.0
    usage: Usage | None = None
    failure: Failure | None = None
    session: Session | None = None


@frozen
class ReplyRejected:
    """A call's reply did not have the shape asked for."""

    attempt: str
    problem: str
    text: str = ""
    """The prose in it, which a spoiled ballot keeps."""


@frozen
class Accepted:
    message: Message


@frozen
class LookedUp:
    """The next lookup that a turn's message asked for has been made."""

    turn: str
    result: LookupResult


@frozen
class TurnFailed:
    turn: str
    reason: str
    too_long: bool = False
    """Whether a model of its chain was not called because the prompt would not fit its window."""


@frozen
class Reopened:
    """The failed turns of the rounds still open get another try."""

    spoiled: tuple[str, ...] = ()
    """Turns whose spoiled ballots are set aside and asked for again, since their round has no quorum."""


@frozen
class NoteAdded:
    note: Note


@frozen
class Recovered:
    turn: str
    action: Literal["accept", "discard"]
    reason: str = ""
    session: Session | None = None


@frozen
class Stopped:
    status: Literal["capped", "awaiting-consent", "ready"]
    reason: str
    cap: Literal["usd", "calls"] | None = None
    """Which cap stopped it."""
    needs: float | None = None
    """The least value of that cap under which it would have gone on."""


@frozen
class CutShort:
    """The user asked for a synthesis of what there is."""

    reason: str


@frozen
class Closed:
    score: Score | None = None
    """`None` for a council with no chair, and for a follow-up."""


Event = (
    Started
    | BudgetSet
    | ModelsChanged
    | Consented
    | RoundOpened
    | RoundClosed
    | RoundSkipped
    | TurnExcused
    | CallStarted
    | CallEnded
    | ReplyRejected
    | Accepted
    | LookedUp
    | TurnFailed
    | Reopened
    | NoteAdded
    | Recovered
    | Stopped
    | CutShort
    | Closed
)
