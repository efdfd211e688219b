"""The progress of a run, as lines of text and as events."""

from collections.abc import Callable
from typing import NamedTuple

from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.text import dollars


class CallProgress(NamedTuple):
    """A call to a model that has just started or ended."""

    attempt: str
    turn: str
    speaker: str
    model: str
    purpose: str
    """`asking`, `asking the fallback` or `repairing its reply`."""
    fallback: bool
    structured: bool
    """Whether the reply is JSON."""
    usd: float
    """What it counts for against the cap: its cost, or its worst case while that is unknown."""


class Totals(NamedTuple):
    """How far a run has come. `usd` is `None` when a price is unknown."""

    turns_done: int
    turns: int
    tokens: int
    usd: float | None


class Observer:
    """Passes a run's progress to `say` in plain lines. A subclass overrides the events that it wants."""

    def __init__(self, say: Callable[[str], None] | None = None) -> None:
        self._say = say
        self._announced: set[str] = set()
        self._state: State | None = None

    def notice(self, line: str) -> None:
        """There is a line of progress to show."""
        if self._say:
            self._say(line)

    def call_started(self, call: CallProgress) -> None:
        """A call is about to be sent."""
        self.notice(f"  {call.turn}: {call.purpose} ({call.model})")

    def text(self, attempt: str, piece: str) -> None:
        """A call has streamed some more of its reply."""

    def call_ended(self, call: CallProgress) -> None:
        """A call has been answered or has failed."""

    def changed(self) -> None:
        """The run has a new revision, so `totals()` may differ."""

    def totals(self) -> Totals:
        if not (state := self._state):
            return Totals(0, 0, 0, 0.0)
        ends = [call.end for call in state.calls.values() if call.end]
        tokens = sum(end.usage.input + end.usage.output for end in ends if end.usage)
        usd = None if any(end.billing == "unpriced" for end in ends) else sum(end.usd for end in ends)
        return Totals(len(state.messages), len(state.plan.turns), tokens, usd)

    def event(self, state: State, event: ev.Event) -> None:
        """Turn a journal event into the calls above. The runner calls this."""
        self._state = state
        if isinstance(event, ev.CallStarted):
            turn = state.plan.turns[event.turn]
            if turn.step.id not in self._announced:
                self._announced.add(turn.step.id)
                self.notice(turn.step.title)
            self.call_started(_call_progress(state, event.attempt))
        elif isinstance(event, ev.CallEnded):
            self.call_ended(_call_progress(state, event.attempt))
        if line := describe(state, event):
            self.notice(line)
        self.changed()


def _call_progress(state: State, attempt: str) -> CallProgress:
    call = state.calls[attempt]
    start, turn = call.start, state.plan.turns[call.start.turn]
    fallback = bool(start.fallback_index)
    return CallProgress(
        attempt,
        turn.id,
        state.plan.seat[turn.persona].name if turn.step.by_seats else turn.persona.title(),
        start.model,
        "repairing its reply" if start.repair else "asking the fallback" if fallback else "asking",
        fallback,
        turn.step.kind.structured,
        call.charge,
    )


def describe(state: State, event: ev.Event) -> str | None:
    """The line of progress for an event, if it has one."""
    match event:
        case ev.RoundSkipped():
            return f"{event.round}: skipped, because {event.reason}"
        case ev.CallEnded():
            return _ending(state, event)
        case ev.ReplyRejected():
            return f"  {state.calls[event.attempt].start.turn}: unreadable reply: {event.problem}"
        case ev.Accepted(message) if message.origin == "reused":
            return f"  {message.turn}: reused from the earlier run"
        case ev.TurnFailed():
            return f"  {event.turn}: given up: {event.reason}"
    return None


def _ending(state: State, end: ev.CallEnded) -> str:
    call = state.calls[end.attempt]
    if end.failure:
        return f"  {call.start.turn}: {end.failure.kind}: {end.failure.message}"
    facts = [f"{state.updated_at - call.started_at:.1f} s"]
    if end.usage:
        facts.append(f"{end.usage.input:,} tokens in, {end.usage.output:,} out")
    if end.billing == "reported":
        facts.append(dollars(end.usd))
    if end.usd > call.start.reserved > 0:
        facts.append(f"more than the {dollars(call.start.reserved)} that its price allows for")
    return f"  {call.start.turn}: answered ({', '.join(facts)})"
