"""Calls that the run did not see the end of, and turns that `on_failure: halt` stopped at."""

from contextlib import suppress

from msgspec.structs import replace

from council_flow.cost.budget import call_ended
from council_flow.errors import UsageError, option_name
from council_flow.files import hint
from council_flow.journal import events as ev
from council_flow.journal.attempts import Attempts
from council_flow.journal.log import Journal
from council_flow.journal.state import Call
from council_flow.prompting.render import Prompter
from council_flow.providers.base import Recoverable, Reply, Request
from council_flow.providers.registry import provider_for
from council_flow.records.messages import Message
from council_flow.records.replies import Unreadable
from council_flow.records.usage import Failure
from council_flow.runner import answers
from council_flow.runner.call import checked_reply
from council_flow.runner.schedule import awaiting_recovery

IN_DOUBT = Reply(failure=Failure("in-doubt", "the run stopped during this call, which may have been charged"))


class InterruptedCall:
    """What is left of one call in the run directory."""

    def __init__(self, journal: Journal, call: Call) -> None:
        """Load the call's stored attempt, and its provider if that can recover a reply, as agent CLIs can."""
        self._journal, self._call = journal, call
        self._attempts = Attempts(journal.run_dir)
        self._turn = journal.state.plan.turns[call.start.turn]
        self._model = call.model
        self._attempt = attempt = self._attempts.read(call.start.attempt)
        request = Request("", (), 0, session=attempt.session if attempt else None)
        self._request = self._attempts.located(request, call.start.attempt, self._turn.persona)
        self._program: Recoverable | None = None
        with suppress(UsageError):  # A plug-in that is gone must not keep the run from another model.
            provider = provider_for(self._model)
            self._program = provider if isinstance(provider, Recoverable) else None

    def may_be_running(self) -> bool:
        """Tell whether the agent CLI that was making the call may still be at work."""
        if self._call.end is not None or self._program is None:
            return False
        return self._program.may_be_running(self._request)

    def reply(self) -> Reply | None:
        """Return the stored reply, or a whole one that an agent CLI wrote after the runner had gone.

        Returns `None` if there is neither. The reply may be a failure.
        """
        if self._attempt is None:
            return None
        stored = self._attempt.reply
        if (stored is None or stored.failure) and self._program:
            captured = self._program.captured(self._request)
            if captured and (stored is None or not captured.failure):
                return checked_reply(captured)
        return stored

    def close(self) -> None:
        """Record the end of the call, if it has none, and store any reply that was recovered for it.

        The call ends as in doubt if it has no reply or its program may still be running.
        """
        if self._call.end is None:
            reply = None if self.may_be_running() else self.reply()
            if reply and self._attempt and self._attempt.reply is None:
                self._attempts.write(replace(self._attempt, reply=reply))
            self._journal.append(call_ended(self._call.start.attempt, self._model, reply or IN_DOUBT))

    def amend(self, reply: Reply) -> None:
        """Record that a call which timed out had written its whole reply, and count its usage.

        Does nothing unless the call has a stored attempt and ended in a failure.
        """
        if self._attempt and self._call.end and self._call.end.failure:
            self._attempts.write(replace(self._attempt, reply=reply))
            self._journal.append(call_ended(self._call.start.attempt, self._model, reply))

    def message(self, reply: Reply) -> Message:
        """Read the reply into a message. Raises `Unreadable`."""
        state = self._journal.state
        prompt = Prompter(state).prompt(self._turn, self._model)
        return answers.message_of(prompt, answers.read(state, prompt, reply.text), self._attempt)


def close_calls(journal: Journal) -> None:
    """End every call that a stopped runner left open: with its reply if that was kept, else as in doubt."""
    open_calls = [call for call in journal.state.calls.values() if call.end is None]
    for call in open_calls:
        InterruptedCall(journal, call).close()


def accept_stored(journal: Journal) -> None:
    """Accept the replies that were paid for and never read, before a run is cut short.

    It first ends any open calls. Only a turn's last reply is tried, and one that cannot be read is skipped.
    """
    close_calls(journal)
    for turn_id, calls in list(journal.state.tries.items()):
        if turn_id in journal.state.messages:
            continue
        call = InterruptedCall(journal, calls[-1])
        reply = call.reply()
        if reply and not reply.failure:
            with suppress(Unreadable):
                journal.append(ev.Accepted(call.message(reply)))


def recover(journal: Journal, *, accept: bool, reason: str, turn: str | None, confirm_stopped: bool) -> None:
    """Accept the stored replies of the turns that await recovery, or discard their attempts. Calls no model.

    `turn` limits this to one turn, and `reason` goes in the journal. Nothing is changed, and `UsageError` is
    raised, if no such turn awaits recovery, if a reply to accept is missing or not valid, or if a call's
    program may still be running and `confirm_stopped` is false.
    """
    state = journal.state
    pending = list(awaiting_recovery(state))
    if not pending:
        raise UsageError("no attempt awaits recovery", f"see {hint(journal.run_dir, 'status')}")
    if turn is not None and turn not in pending:
        raise UsageError(f"{turn} does not await recovery", f"choose from {', '.join(pending)}")
    chosen = [turn] if turn else pending
    interrupted = {}
    for turn_id in chosen:
        if turn_id in state.tries:
            interrupted[turn_id] = InterruptedCall(journal, state.tries[turn_id][-1])
    for turn_id, call in interrupted.items():
        if call.may_be_running() and not confirm_stopped:
            raise UsageError(
                f"the process that was answering {turn_id} may still be running",
                f"wait for it or end it; if you know that it has ended, add {option_name('confirm_stopped')}",
            )
    # Every result is read before any is recorded, so that a refusal changes nothing.
    accepted = {}
    if accept:
        for turn_id in chosen:
            accepted[turn_id] = _captured_result(turn_id, interrupted.get(turn_id), several=len(chosen) > 1)
    for turn_id in chosen:
        if turn_id in interrupted:
            interrupted[turn_id].close()
        if accept:
            message, reply = accepted[turn_id]
            interrupted[turn_id].amend(reply)
            journal.append(ev.Accepted(message))
            journal.append(ev.Recovered(turn_id, "accept", reason, reply.session))
        else:
            journal.append(ev.Recovered(turn_id, "discard", reason))
    answers.settle(journal)


def _captured_result(
    turn_id: str, interrupted: InterruptedCall | None, several: bool
) -> tuple[Message, Reply]:
    """Read what was captured of a turn's last call. Refuse a result that is missing or not valid.

    `several` says that other turns are being recovered too, so the error's fix has to name this one.
    """
    reply = interrupted.reply() if interrupted else None
    if interrupted is None or reply is None:
        problem = "nothing was captured"
    elif reply.failure:
        problem = reply.failure.message
    else:
        try:
            return interrupted.message(reply), reply
        except Unreadable as unreadable:
            problem = unreadable.problem
    only = f" {option_name('turn')} {turn_id}" if several else ""
    raise UsageError(
        f"{turn_id} has no valid result to accept: {problem}",
        f"use {option_name('discard')}{only} {option_name('reason', 'TEXT')}",
    )
