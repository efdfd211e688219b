"""Reads an agent CLI's JSON, and names the failures that it reports."""

import json
import re
from typing import Any, TypeVar

from msgspec.structs import replace

from council_flow.providers.agents.process import STDERR, Capture
from council_flow.providers.base import failure_cause
from council_flow.records.usage import Failure, FailureKind, Usage

T = TypeVar("T")
Json = dict[str, Any]

# These programs report most faults only in words. The first match wins.
_WORDINGS: tuple[tuple[FailureKind, str], ...] = (
    ("session", r"no conversation found|no rollout found|resuming session|session\b.{0,60}not found"),
    ("overflow", r"prompt is too long|context.(window|length)|exceeds the maximum (length|number of tokens)"),
    ("truncated", r"max_output_tokens|output token maximum|token limit"),
    (
        "quota",
        r"credit|insufficient.quota|billing|usage.limit|spend(ing)?.limit|hit your .{0,20}limit|daily quota",
    ),
    ("refused", r"content.filter|usage polic|(cyber|bio)_policy|(was|been) flagged|safety|was blocked"),
    ("auth", r"log(ged)?.?in\b|sign(ed)?.in\b|api.key|unauthori[sz]ed|authenticat|auth method|permission"),
    ("rate-limit", r"rate.limit|too many requests"),
    ("bad-request", r"unknown (option|argument|feature)|unexpected argument|invalid_request"),
    ("network", r"connection|unable to connect|fetch failed|stream disconnected|error sending request"),
)
_STATUSES: dict[int, FailureKind] = {
    401: "auth",
    402: "quota",
    403: "auth",
    413: "overflow",
    429: "rate-limit",
}
_HELP: dict[FailureKind, str] = {
    "auth": "start `{program}` by itself and log in",
    "quota": "wait for the plan's limit to reset, or add credit",
    "bad-request": "check the model's name, then run `council doctor`",
    "overflow": "shorten the context or hold fewer rounds; `session: fresh` sends less than `resume`",
    "session": "discard the attempt, and the next call starts a new conversation from the transcript",
    "truncated": "ask for fewer words",
    "protocol": "run `council doctor` to check the version of `{program}`",
}
_RETRIED = ("rate-limit", "server", "network", "empty", "incomplete", "session")
_UNBILLED = ("auth", "quota", "bad-request", "rate-limit")
_STDERR_LINES = 5
_STDERR_CHARACTERS = 1000


class ShapeError(Exception):
    """The output is not what this adapter knows how to read."""


def parse(text: str) -> Json:
    """Parse a JSON object. Raises `ShapeError` for anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise ShapeError("it is not JSON") from None
    if not isinstance(value, dict):
        raise ShapeError("it is not a JSON object")
    return value


def parse_lines(text: str) -> list[Json]:
    """Parse each non-blank line as a JSON object. Raises `ShapeError` if any line is not one."""
    return [parse(line) for line in text.split("\n") if line.strip()]


def need(data: Any, key: str, kind: type[T]) -> T:
    """Read a field that must be there, with this type. Raises `ShapeError` otherwise."""
    value = data.get(key) if isinstance(data, dict) else None
    if not isinstance(value, kind):
        raise ShapeError(f"`{key}` is missing or of another type")
    return value


def optional(data: Any, key: str, kind: type[T]) -> T:
    """Read a field as `need` does, taking a missing or null one as empty, or zero."""
    if isinstance(data, dict) and data.get(key) is None:
        return kind()
    return need(data, key, kind)


def bucketed_usage(result: Json) -> Usage | None:
    """Read a result's usage, or return `None` if it has none.

    Its `input_tokens` leaves the cached tokens out, so they are added to the input here.
    """
    usage = optional(result, "usage", dict)
    if not usage:
        return None
    read = optional(usage, "cache_read_input_tokens", int)
    written = optional(usage, "cache_creation_input_tokens", int)
    return Usage(
        input=optional(usage, "input_tokens", int) + read + written,
        output=optional(usage, "output_tokens", int),
        cache_read=read,
        cache_write=written,
        reasoning=optional(usage, "reasoning_tokens", int),
    )


def since(totals: Usage, before: Usage | None) -> Usage:
    """Return one call's usage: the running `totals` less the totals `before` the call.

    Totals that fell have started again from zero, and are returned as they are.
    """
    if before is None or totals.input < before.input or totals.output < before.output:
        return totals
    names = (name for name in Usage.__struct_fields__ if name != "usd")
    return Usage(**{name: max(0, getattr(totals, name) - getattr(before, name)) for name in names})


def failure(program: str, kind: FailureKind, message: str) -> Failure:
    """Make a failure of this kind, with its advice and whether it is retried and billed."""
    help = _HELP.get(kind, "").format(program=program)
    return Failure(kind, message, help, retry=kind in _RETRIED, billed=kind not in _UNBILLED)


def reported(program: str, message: str, status: int = 0) -> Failure:
    """Make a failure of an error that the program reported, classified by its words and HTTP status.

    With no `status`, one is looked for in the message. An error with neither a status nor known words counts
    as the server's.
    """
    if not status and (match := re.search(r"status:? ([45]\d\d)\b", message)):
        status = int(match[1])
    worded = _kind_in_words(message)
    if not status or (status < 500 and worded in ("overflow", "quota", "refused")):
        kind = worded or "server"
    elif status >= 500:
        kind = "server"
    else:  # Google answers a bad key with 400.
        kind = _STATUSES.get(status, "auth" if worded == "auth" else "bad-request")
    return replace(failure(program, kind, message), cause=failure_cause(kind, status, message))


def _kind_in_words(message: str) -> FailureKind | None:
    for kind, pattern in _WORDINGS:
        if re.search(pattern, message, re.IGNORECASE):
            return kind
    return None


def last_words(capture: Capture) -> str:
    """Return the end of standard error as one line, without stack frames.

    If that is not all of it, the text also names the file that holds the rest.
    """
    lines = [line.strip() for line in capture.stderr.split("\n") if not re.match(r"\s+at |\s*$", line)]
    whole, end = " ".join(lines), " ".join(lines[-_STDERR_LINES:])[-_STDERR_CHARACTERS:]
    return end if end == whole else f"... {end} (all of it is in {capture.folder / STDERR})"
