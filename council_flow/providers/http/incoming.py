"""A reply as it arrives over HTTP, and the judgement of whether it is whole."""

import codecs
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import Any

import httpx2

from council_flow.limits import MIB, REPLY_BYTES
from council_flow.providers.base import OnText
from council_flow.providers.http.endpoint import HIDDEN, REAL_KEY_LENGTH
from council_flow.providers.http.faults import excerpt
from council_flow.records.usage import Failure, Usage
from council_flow.text import byte_size

_COMPLETE = ("stop", "end_turn", "stop_sequence", "eos", "eos_token")
_TRUNCATED = ("length", "max_tokens")
_WINDOW_FULL = ("model_context_window_exceeded", "model_length")
_BLOCKED = ("content_filter", "refusal", "safety", "recitation", "blocklist", "prohibited_content", "spii")
_TOOL_USE = ("tool_calls", "function_call", "tool_use", "pause_turn")
BODY_BYTES = 8 * REPLY_BYTES
"""Room for the longest reply with every character escaped."""
_EVENT_STREAM = {"content-type": "text/event-stream"}
_TICKS_PER_DOLLAR = 1e10
_decode = json.JSONDecoder(parse_constant=str).decode  # NaN could not be stored as JSON

TOO_LONG = Failure(
    "overflow",
    f"the reply is larger than the limit of {REPLY_BYTES // MIB} MiB",
    "lower the model's `max_output_tokens`",
)


class TooLong(Exception):
    """The server sent more than a reply may hold."""


class Malformed(Exception):
    """The server sent something that its API does not define. The argument is that text."""


class Rejected(Exception):
    """The server answered with an error status or a redirect."""

    def __init__(self, response: httpx2.Response, body: Any) -> None:
        self.status, self.headers, self.body = response.status_code, response.headers, body


class Incoming(ABC):
    """One reply, gathered from its events. A subclass knows one API's events."""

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

    @property
    def written_bytes(self) -> int:
        """Count the bytes of text and reasoning that have come so far."""
        return self._text_bytes + self._reasoning_bytes

    @abstractmethod
    def take(self, event: dict[str, Any]) -> None:
        """Add a streamed event, or a whole reply that came as plain JSON."""

    @abstractmethod
    def usage(self) -> Usage | None:
        """Return the tokens used, or `None` unless the counts are final: running ones understate the cost."""

    async def events(self, response: httpx2.Response, on_bytes: Callable[[], None]) -> AsyncGenerator[str]:
        """Yield the data of each server-sent event, or the one body of a server that does not stream.

        The SDKs' own streams read a line of any length, find nothing in a plain body, and drop the usage that
        comes with an error. So this uses the reader of the HTTP library beneath them.
        `on_bytes` hears of everything that arrives, including the keep-alives that are no event.
        """
        # Servers mislabel their streams, so the first bytes decide.
        chunks, first_bytes = response.aiter_bytes(), b""
        async for chunk in chunks:
            on_bytes()
            first_bytes = (first_bytes + chunk).removeprefix(codecs.BOM_UTF8).lstrip()
            if len(first_bytes) >= len(b"event:"):
                break

        async def whole() -> AsyncIterator[bytes]:
            yield first_bytes
            async for chunk in chunks:
                on_bytes()
                yield chunk

        relabelled = httpx2.Response(200, headers=_EVENT_STREAM, content=whole(), request=response.request)
        if not first_bytes.startswith((b"data:", b"event:", b"id:", b"retry:", b":")):
            yield await _body(relabelled)
            return
        try:
            async for event in httpx2.EventSource(relabelled, max_event_size=BODY_BYTES):
                yield event.data
        except httpx2.SSEError:
            raise TooLong from None

    def take_text(self, data: str) -> None:
        """Parse the raw data of one event, note any error in it, and pass it to `take`.

        Anything after the stream's last event is ignored. Raises `Malformed` for data that is no JSON object,
        unless the reply has already finished or failed.
        """
        data = data.strip()
        self.done |= data == "[DONE]"
        if self.done or not data:
            return
        event = _parsed(data)
        if isinstance(event, dict):
            if event.get("error") or event.get("object") == "error":
                self.error = event
            self.take(event)
        elif not (self.finish or self.error):
            raise Malformed(data)

    def raw(self) -> dict[str, Any]:
        """Collect what came besides the text, for the attempt's record."""
        return {
            "finish_reason": self.finish,
            "usage": self.reported,
            "reasoning": "".join(self.reasoning),
            "refusal": self.refusal,
            "error": self.error,
        }

    def add_text(self, piece: str) -> None:
        """Add a piece of the answer, and pass it to `on_text`. Raises `TooLong` past the size limit."""
        if piece:
            self._text_bytes += byte_size(piece)
            if self._text_bytes > REPLY_BYTES:
                raise TooLong
            self.text.append(piece)
            self._on_text(piece)

    def add_reasoning(self, piece: str) -> None:
        """Add a piece of the reasoning. Raises `TooLong` past the size limit.

        Reasoning is not passed on, but its first piece calls `on_text("")` to say that the reply has begun.
        """
        if piece:
            self._reasoning_bytes += byte_size(piece)
            if self._reasoning_bytes > REPLY_BYTES:
                raise TooLong
            if not self.reasoning:
                self._on_text("")
            self.reasoning.append(piece)

    def failure(self, token_limit: int) -> Failure | None:
        """Return the failure of a reply that was refused, cut off, unfinished or empty, or else `None`.

        Call it once the reply has stopped arriving. A request for a tool fails too. `token_limit` is only
        quoted in the message, and `self.error` is not looked at.
        """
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
            return Failure("overflow", "the reply was cut off by the model's context window", fix)
        if finish in _TOOL_USE:
            return Failure("protocol", "the model asked for a tool, though it was offered none", retry=True)
        if finish not in _COMPLETE:
            ending = f"the finish reason {excerpt(finish)!r}" if finish else "no finish reason"
            return Failure("incomplete", f"the reply ended with {ending}", retry=True)
        if not any(piece.strip() for piece in self.text):
            held = "reasoning but no answer" if self.reasoning else "no text"
            return Failure("empty", f"the reply holds {held}", retry=True)
        return None


async def reject_errors(response: httpx2.Response) -> None:
    """Raise `Rejected` for an error status before an SDK sees it, since an SDK reads a body of any size."""
    if not response.is_success:
        try:
            text = await _body(response)
        except (TooLong, httpx2.RequestError):
            text = "an unreadable body"
        # A cloud may quote the token that its SDK signed in with, which the endpoint does not know.
        for name in ("authorization", "x-amz-security-token"):
            secret = response.request.headers.get(name, "").removeprefix("Bearer ")
            if len(secret) >= REAL_KEY_LENGTH:
                text = text.replace(secret, HIDDEN)
        raise Rejected(response, _parsed(text))


def _parsed(text: str) -> Any:
    """Parse `text` as JSON, or return it as it is if it is not. A list of one item gives that item."""
    try:
        value = _decode(text)
    except (ValueError, RecursionError):
        return text
    return value[0] if isinstance(value, list) and len(value) == 1 else value  # Gemini wraps errors in a list


async def _body(response: httpx2.Response) -> str:
    """Read a whole body as text. Raises `TooLong` past the limit."""
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > BODY_BYTES:
            raise TooLong
    return data.decode("utf-8-sig", "replace")


def section(data: dict[str, Any], name: str) -> dict[str, Any]:
    """Read a field that should be an object, or return {}. Servers may send null for what they lack."""
    value = data.get(name)
    return value if isinstance(value, dict) else {}


def string(data: dict[str, Any], name: str) -> str:
    """Read a field that should be text, or return an empty string."""
    value = data.get(name)
    return value if isinstance(value, str) else ""


def objects(data: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """Read a field that should be a list of objects, leaving out anything else."""
    value = data.get(name)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def amount(data: dict[str, Any], name: str) -> float | None:
    """Read a field that should be a count or a charge, or return `None`."""
    value = data.get(name)
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else None


def tokens(data: dict[str, Any], name: str) -> int:
    """Read a count of tokens, or return 0."""
    return int(amount(data, name) or 0)


def reported_charge(counts: dict[str, Any]) -> float | None:
    """Read the charge in USD that xAI or OpenRouter puts beside the counts, or `None` if it is unknown."""
    ticks = amount(counts, "cost_in_usd_ticks")
    if ticks is not None:
        return ticks / _TICKS_PER_DOLLAR
    usd = amount(counts, "cost")
    if usd is None or not counts.get("is_byok"):
        return usd
    # With the user's own upstream key, OpenRouter's `cost` is only its fee.
    upstream = amount(section(counts, "cost_details"), "upstream_inference_cost")
    return None if upstream is None else usd + upstream
