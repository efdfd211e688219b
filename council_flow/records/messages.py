"""What is asked of a reply, and what was read from it. These records are stored in the journal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from council_flow.records.spec import Section


@dataclass(frozen=True)
class ReplySpec:
    """The kind of reply that a turn needs."""

    kind: Literal["text", "vote", "rank", "options", "synthesis", "judge"]
    options: tuple[str, ...] = ()
    """What `choice` may be. Empty for a synthesis when there was no vote."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Label to message id, for everything the writer sees. Empty unless the round is anonymous."""
    candidates: tuple[str, ...] = ()
    """The labels to rank (message ids where the round is not anonymous), in the order shown."""
    sections: tuple[Section, ...] = ()
    small: bool = False
    """The writer is the embedded model, so the schema asks only for what it does well."""
    leaders: tuple[str, ...] = ()
    """For a synthesis: the options with the most votes."""


@dataclass(frozen=True)
class Quote:
    """One citation in a claim, and what code found when it checked it."""

    message: str
    text: str = ""
    check: Literal["found", "no-quote", "not-found", "unseen", "no-such-message"] = "no-quote"
    start: int | None = None
    end: int | None = None
    """When found: the span in the message's text."""
    by: Literal["chair", "code"] = "chair"
    """Who picked the words."""


@dataclass(frozen=True)
class Claim:
    text: str
    quotes: tuple[Quote, ...] = ()
    support: Literal["quoted", "cited", "unsupported"] | None = None
    """`None` in a section that does not ask for citations."""
    problem: str | None = None
    """Why it is less than `quoted`, for a reader."""


@dataclass(frozen=True)
class ScorePart:
    id: str
    points: int
    out_of: int
    reason: str
    advice: str = ""
    """What would raise it."""


@dataclass(frozen=True)
class Score:
    total: int
    parts: tuple[ScorePart, ...]


@dataclass(frozen=True)
class Answer:
    """What was read from a reply. Only the fields of its kind are set."""

    text: str = ""
    """What other seats and readers get. For a synthesis, the reason for its choice."""
    choice: str | None = None
    ranking: tuple[str, ...] = ()
    """Message ids, best first."""
    spoiled: str | None = None
    """Why the ballot does not count."""
    cites: tuple[str, ...] = ()
    """The ids of other seats' visible messages that the text refers to."""
    options: tuple[str, ...] = ()
    sections: Mapping[str, tuple[Claim, ...]] | None = None
    grade: Score | None = None


@dataclass(frozen=True)
class Message:
    """An accepted turn."""

    turn: str
    id: str
    """`M001`, ... Empty for `options`, `synthesis` and `judge`, as `round` is."""
    round: str
    persona: str
    model: str
    """The id of the model that wrote it: a fallback's, when one stood in."""
    answer: Answer
    saw: tuple[str, ...] = ()
    """The ids of the messages and notes in its prompt."""
    labels: Mapping[str, str] | None = None
    """Label to message id, in an anonymous round."""
    key: str = ""
    """The digest of its request, by which a later run can reuse it."""
    origin: Literal["call", "host", "reused"] = "call"

    @property
    def text(self) -> str:
        return self.answer.text


@dataclass(frozen=True)
class Note:
    id: str
    text: str


@dataclass(frozen=True)
class ReplyContext:
    persona: str
    """Who wrote the reply."""
    seen: tuple[Message, ...]
    """The messages in its prompt, in plan order."""
    everything: tuple[Message, ...]
    names: Mapping[str, str]
    """Seats' names by id."""
    notes: tuple[Note, ...] = ()
    tally: Mapping[str, int] = field(default_factory=dict)
    source: str = ""
    """The topic and the context."""


class Unreadable(Exception):
    """A reply without the shape that was asked for."""

    def __init__(self, problem: str, text: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        """What is wrong, in words that serve both the writer and a reader."""
        self.text = text
        """The prose to keep, if this becomes a spoiled ballot."""
