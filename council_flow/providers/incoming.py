"""A reply as it arrives over HTTP, and the judgement of whether it is whole."""

from abc import ABC, abstractmethod
from typing import Any

from council_flow.limits import MIB, REPLY_BYTES
from council_flow.providers.base import OnText
from council_flow.providers.faults import excerpt
from council_flow.records.usage import Failure, Usage
from council_flow.text import byte_size

_COMPLETE = ("stop", "end_turn", "stop_sequence", "eos", "eos_token")
_TRUNCATED = ("length", "max_tokens")
_WINDOW_FULL = ("model_context_window_exceeded", "model_length")
_BLOCKED = ("content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii")
_TOOL_USE = ("tool_calls", "function_call", "tool_use", "pause_turn")

TOO_LONG = Failure(
    "overflow",
    f"the reply is larger than the limit of {REPLY_BYTES // MIB} MiB",
    "lower the model's `max_output_tokens`",
)


class TooLong(Exception):
    """The server sent more than a reply may hold."""


class Malformed(Exception):
    """The server sent something that its API does not define. The argument is that text."""


class Incoming(ABC):
    """Gathers one reply. A subclass knows one API's events."""

    def __init__(self, on_text: OnText) -> None:
        self.finish: str | None = None
        self.error: Any = None
        """The event that reported an error."""
        self.refusal = ""
        self.done = False
        """Whether the stream's last event has come."""
        self.reported: dict[str, Any] = {}
        """The usage, as the API spells it."""
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self._on_text = on_text
        self._text_bytes = self._reasoning_bytes = 0

    @abstractmethod
    def take(self, event: dict[str, Any]) -> None:
        """Add a streamed event, or a whole reply that came as plain JSON."""

    @abstractmethod
    def usage(self) -> Usage | None:
        """`None` unless the counts are final, since running ones would understate the cost."""

    def add_text(self, piece: str) -> None:
        if piece:
            self._text_bytes += byte_size(piece)
            if self._text_bytes > REPLY_BYTES:
                raise TooLong
            self.text.append(piece)
            self._on_text(piece)

    def add_reasoning(self, piece: str) -> None:
        if piece:
            self._reasoning_bytes += byte_size(piece)
            if self._reasoning_bytes > REPLY_BYTES:
                raise TooLong
            if not self.reasoning:
                self._on_text("")
            self.reasoning.append(piece)

    def failure(self, token_limit: int) -> Failure | None:
        """What is wrong with a reply that has stopped arriving."""
        finish = (self.finish or "").lower()
        if self.refusal or finish.startswith(_BLOCKED):
            reason = excerpt(self.refusal or finish)
            return Failure(
                "refused", f"the model refused: {reason}", "reword the topic, or choose another model"
            )
        if finish in _TRUNCATED:
            spent = "" if self.text else " before any answer, which reasoning can cause"
            message = f"the reply reached its limit of {token_limit:,} tokens{spent}"
            return Failure("truncated", message, "raise the model's `max_output_tokens`")
        if finish in _WINDOW_FULL:
            fix = "shorten the context, or choose a model with a larger window"
            return Failure("truncated", "the reply was cut off by the model's context window", fix)
        if finish in _TOOL_USE:
            return Failure("protocol", "the model asked for a tool, though it was offered none", retry=True)
        if finish not in _COMPLETE:
            ending = f"the finish reason {excerpt(finish)!r}" if finish else "no finish reason"
            return Failure("incomplete", f"the reply ended with {ending}", retry=True)
        if not any(piece.strip() for piece in self.text):
            held = "reasoning but no answer" if self.reasoning else "no text"
            return Failure("empty", f"the reply holds {held}", retry=True)
        return None


def section(data: dict[str, Any], name: str) -> dict[str, Any]:
    """A field that should be an object. Servers send null, or other things, for what they do not have."""
    value = data.get(name)
    return value if isinstance(value, dict) else {}


def string(data: dict[str, Any], name: str) -> str:
    value = data.get(name)
    return value if isinstance(value, str) else ""


def objects(data: dict[str, Any], name: str) -> list[dict[str, Any]]:
    value = data.get(name)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def amount(data: dict[str, Any], name: str) -> float | None:
    """A field that should be a count or a charge."""
    value = data.get(name)
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else None


def tokens(data: dict[str, Any], name: str) -> int:
    return int(amount(data, name) or 0)
