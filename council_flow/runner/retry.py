"""What to do next about one turn, as a pure function of its calls so far."""

from collections.abc import Mapping, Sequence

from council_flow.journal.state import Call
from council_flow.plan.steps import Turn
from council_flow.record import Record
from council_flow.records.usage import Failure

ATTEMPTS = 3
"""Failed calls to one model before the next fallback gets the turn."""
BILLED_REFUSALS = 5
"""The same for refusals that may have been charged for. Any others use up no attempt."""
PATIENCE = 180.0
"""The seconds that a turn waits, in all, for a model that refuses it."""
DROPPED_PARAMETERS = 8
"""The parameters of a request that may be dropped, one refusal at a time. These use up no attempt."""
FIRST_WAIT = 1.0
LONGEST_BACKOFF = 15.0
LONGEST_WAIT = 120.0
"""A provider that asks for a longer wait, in seconds, is passed over."""
_TAKEN_AT_ITS_WORD = 3
"""After this many refusals of one turn, the wait grows past what the provider asks for."""


class Send(Record):
    """Call a model of the chain, with the unreadable reply of `repair` if there is one."""

    fallback_index: int
    repair: Call | None = None
    wait: float = 0.0
    """Seconds. The caller adds jitter."""


class Read(Record):
    """Read the stored reply of a call."""

    call: Call


class Spoil(Record):
    """Keep the prose of a ballot that could not be read."""

    call: Call


class GiveUp(Record):
    """Fail the turn."""

    reason: str


def next_action(
    turn: Turn, calls: Sequence[Call], unavailable: Mapping[int, str], halt: bool
) -> Send | Read | Spoil | GiveUp:
    """Decide what to do next about a turn, given its `calls` so far.

    The turn's chain is its own model followed by its fallbacks. `unavailable` says, by position in that
    chain, why a model cannot be called. With `halt`, no fallback is used, and a failed call is retried only
    to drop a parameter that the server refused.
    """
    reasons = []
    # A model that was passed over may be callable after a resume, but must not displace a paid reply.
    reached = max((call.start.fallback_index for call in calls), default=0)
    for fallback_index, model in enumerate(turn.models[:1] if halt else turn.models):
        made = [call for call in calls if call.start.fallback_index == fallback_index and not call.in_doubt]
        action = _on_model(fallback_index, made, halt, fixed_limit=model.max_output_tokens is not None)
        if isinstance(action, Send) and (fallback_index in unavailable or fallback_index < reached):
            action = GiveUp(unavailable.get(fallback_index, "it could not be called"))
        if not isinstance(action, GiveUp):
            return action
        reasons.append(f"{model.id}: {action.reason}")
    # A ballot is spoiled only when no model of the chain could cast a valid one.
    spoiled = next((call for call in calls if call.rejected and call.rejected.text.strip()), None)
    if spoiled and turn.step.in_discussion:
        return Spoil(spoiled)
    return GiveUp("; then ".join(reasons))


def _on_model(
    fallback_index: int, calls: Sequence[Call], halt: bool, fixed_limit: bool
) -> Send | Read | GiveUp:
    """Decide what to do next on one model of the chain, given the turn's calls to it.

    An unreadable reply gets one repair. `fixed_limit` says that the model has `max_output_tokens` set, so a
    reply that was cut off is not asked for again.
    """
    if not calls:
        return Send(fallback_index)
    last = calls[-1]
    failures = [call.end.failure for call in calls if call.end and call.end.failure]
    repair = next((call for call in calls if call.rejected), None)
    if last.rejected:
        if last is repair:
            return Send(fallback_index, repair)
        return GiveUp(f"the reply could not be read, even after a repair: {last.rejected.problem}")
    if not (last.end and last.end.failure):
        return Read(last)
    failure = failures[-1]
    if (halt and not _drops_a_parameter(failure)) or not _may_succeed(failures, fixed_limit):
        return GiveUp(f"{failure.message} ({failure.help})" if failure.help else failure.message)
    return Send(fallback_index, repair, _wait_after(failures))


def backoff(failures: int) -> float:
    """Return the seconds to wait after that many failures in a row.

    The wait doubles from `FIRST_WAIT` up to `LONGEST_BACKOFF`, and is 0 after no failure.
    """
    return min(FIRST_WAIT * 2.0 ** min(failures - 1, 30), LONGEST_BACKOFF) if failures > 0 else 0.0


def _wait_after(failures: Sequence[Failure]) -> float:
    """Return the seconds to wait after the last of these failures."""
    failure = failures[-1]
    alike = sum(earlier.is_refusal == failure.is_refusal for earlier in failures)
    if failure.retry_after is not None:
        return max(failure.retry_after, backoff(alike - _TAKEN_AT_ITS_WORD))
    return 0.0 if failure.kind == "truncated" else backoff(alike)


def _drops_a_parameter(failure: Failure) -> bool:
    """Tell whether a server refused an optional field that the adapter will now leave out.

    The adapter forgets that when its process ends, so halting here would repeat the same request for ever.
    """
    return failure.kind == "bad-request" and failure.retry and not failure.billed


def _may_succeed(failures: Sequence[Failure], fixed_limit: bool) -> bool:
    """Tell whether another call is worth making after these failures.

    `fixed_limit` says that the model has `max_output_tokens` set, so a cut-off reply is not asked for again.
    """
    failure = failures[-1]
    if _drops_a_parameter(failure):
        return sum(map(_drops_a_parameter, failures)) <= DROPPED_PARAMETERS
    failures = [earlier for earlier in failures if not _drops_a_parameter(earlier)]
    refusals = [index for index, earlier in enumerate(failures) if earlier.is_refusal]
    attempts = len(failures) - len(refusals)
    billed_refusals = sum(failures[index].billed for index in refusals)
    if attempts >= ATTEMPTS or billed_refusals >= BILLED_REFUSALS:
        return False
    seconds_waited = sum(_wait_after(failures[: index + 1]) for index in refusals[:-1])
    if seconds_waited >= PATIENCE or (failure.retry_after or 0) > LONGEST_WAIT:
        return False
    # A cut-off reply and a timeout cost the most, so they get one more try and not two.
    first_of_its_kind = sum(earlier.kind == failure.kind for earlier in failures) == 1
    if failure.kind == "truncated":
        return first_of_its_kind and not fixed_limit
    return failure.retry and (first_of_its_kind or failure.kind != "timeout")
