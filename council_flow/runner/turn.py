"""Taking one turn: calling, retrying, repairing and falling back, each step on the record."""

import asyncio
import random
import zlib
from collections.abc import Callable

from msgspec.structs import replace

from council_flow.cost.bounds import ModelHistory
from council_flow.cost.budget import Capped, call_ended, left_usd, shortfall
from council_flow.cost.estimate import overflow
from council_flow.errors import JournalError, LimitError, StorageError, UsageError, option_name
from council_flow.journal import events as ev
from council_flow.journal.attempts import Attempts
from council_flow.journal.events import Attempt
from council_flow.journal.log import Journal
from council_flow.journal.state import Call
from council_flow.prompting.render import Prompter, RenderedPrompt
from council_flow.providers.base import Provider, Request
from council_flow.records.replies import Unreadable
from council_flow.records.spec import Model
from council_flow.replies import kind_named
from council_flow.replies.packaging import answer_text
from council_flow.runner import answers, pacer
from council_flow.runner.call import captured_after_timeout, checked_reply, complete, final_at_highest_limit
from council_flow.runner.compression import Compressor
from council_flow.runner.pool import Pool
from council_flow.runner.prompt_cache import Breakpoints, Warming
from council_flow.runner.retry import GiveUp, Read, Send, Spoil, next_action
from council_flow.runner.stream import Publisher


class Halted(Exception):
    """The run sends no new call."""


class _PromptTooLong(LimitError):
    """The prompt would not fit the model's window, so it was not sent."""

    code = "too-large-for-window"


class TurnTaker:
    """Takes the turns of one run, which share its caps and the providers' caches."""

    def __init__(self, journal: Journal, prompter: Prompter, pool: Pool, publisher: Publisher) -> None:
        self._journal, self._prompter, self._pool, self._publisher = journal, prompter, pool, publisher
        self._state = journal.state
        self._halt = self._state.plan.on_failure == "halt"
        self._attempts = Attempts(journal.run_dir)
        self._compressor = Compressor(journal.run_dir, self._state.plan)
        self._breakpoints, self._warming = Breakpoints(self._state.plan), Warming()
        self._in_flight: dict[asyncio.Future[None], int] = {}
        """With the token limit of each call."""
        self._histories: dict[tuple[Provider, bool], ModelHistory] = {}
        self.set_aside: dict[str, float] = {}
        """By step id: the dollars that its calls leave for the synthesis, if they can."""

    @property
    def is_halted(self) -> bool:
        """Tell whether new calls must stop: on a pause, a subscriber's error, or a failure under `halt`."""
        if self._publisher.is_paused or self._publisher.error:
            return True
        return self._halt and bool(self._state.open_failures())

    async def take(self, first: RenderedPrompt) -> None:
        """Take a turn until it is accepted or given up. Raises `Capped` or `Halted` if it must stop.

        `first` is the prompt for the turn's own model. Every call and its end go in the journal, and a turn
        that is given up is recorded as failed without raising.
        """
        turn = first.turn
        unavailable: dict[int, str] = {}
        too_long = False
        # A request for lookups ends this too. The turn falls due again once they are made.
        while self._state.latest_reply(turn.id) is first.request:
            action = next_action(turn, self._state.tries.get(turn.id, ()), unavailable, self._halt)
            match action:
                case GiveUp(reason):
                    self._journal.append(ev.TurnFailed(turn.id, reason, too_long))
                    return
                case Read(call) | Spoil(call):
                    await self._read(self._prompt(first, call.start.fallback_index), call)
                case Send(fallback_index):
                    try:
                        await self._send(first, action, unavailable.get(0))
                    except JournalError:
                        raise
                    except UsageError as error:
                        unavailable[fallback_index] = f"{error.message} ({error.help})"
                        too_long |= isinstance(error, _PromptTooLong)
                        if fallback_index + 1 < len(turn.models) and not self._halt:
                            self._publisher.notice(f"  {turn.id}: {error.message}")

    async def let_calls_land(self) -> None:
        """Wait for the calls in flight, which are being paid for."""
        while self._in_flight:
            await asyncio.wait(self._in_flight.keys())

    def _prompt(self, first: RenderedPrompt, fallback_index: int) -> RenderedPrompt:
        """Return the turn's prompt for one model of its chain. `first` is that of its own model."""
        if not fallback_index:
            return first
        return self._prompter.prompt(first.turn, first.turn.models[fallback_index])

    def _stored(self, call: Call) -> tuple[Attempt, str]:
        """Load a call's attempt and the text of its reply from the run directory.

        Raises `JournalError` if either is gone.
        """
        attempt = self._attempts.read(call.start.attempt)
        if attempt is None or attempt.reply is None:
            raise JournalError(
                f"the reply in attempts/{call.start.attempt}.json is gone",
                "restore that file, "
                f"or start a new run that takes this one's turns with {option_name('reuse')}",
            )
        return attempt, attempt.reply.text

    async def _read(self, prompt: RenderedPrompt, call: Call) -> None:
        """Read a call's stored reply, and record in the journal that it is accepted or rejected.

        If the call was rejected before, what can be salvaged from the turn's replies is accepted instead, or
        else the reply's prose as a spoiled ballot.
        """
        attempt, text = self._stored(call)
        if call.rejected:
            if self._salvage(prompt):
                return
            prose = kind_named("text").read(
                prompt.reply, call.rejected.text, answers.reply_context(self._state, prompt)
            )
            answer = replace(prose, spoiled=call.rejected.problem)
        else:
            try:
                answer = await answers.read_without_blocking(self._state, prompt, text)
            except Unreadable as unreadable:
                self._journal.append(ev.ReplyRejected(attempt.id, unreadable.problem, unreadable.text))
                return
        self._journal.append(ev.Accepted(answers.message_of(prompt, answer, attempt)))

    def _salvage(self, first: RenderedPrompt) -> bool:
        """Accept what the turn's kind can keep of its unreadable replies, and tell whether it kept any."""
        for call in self._state.tries[first.turn.id]:
            if not call.rejected:
                continue
            prompt = self._prompter.prompt(first.turn, call.model)
            attempt, text = self._stored(call)
            context = answers.reply_context(self._state, prompt)
            try:
                answer = first.turn.step.kind.salvage(prompt.reply, answer_text(text), context)
            except Unreadable:
                continue
            self._journal.append(ev.Accepted(answers.message_of(prompt, answer, attempt)))
            return True
        return False

    async def _send(self, first: RenderedPrompt, action: Send, passed_over: str | None) -> None:
        """Wait for a slot and for room under the caps, and then make one call and record it in the journal.

        The reply is stored and not read. Raises `UsageError` if the model cannot be called or the prompt does
        not fit its window, and `Capped` or `Halted` if the run must stop.

        `passed_over` says why the turn's own model could not be called, if it could not.
        """
        prompt = self._prompt(first, action.fallback_index)
        model = prompt.model
        if action.repair and action.repair.rejected:
            reply = answer_text(self._stored(action.repair)[1])
            prompt = self._prompter.repair(prompt, reply, action.repair.rejected.problem)
        prompt = await self._compressor.fitted(prompt)
        if why := overflow(model, prompt.expected_input, prompt.output_to_fit):
            raise _PromptTooLong(why, "use a model with a larger window, or shorten what the turn sees")
        provider = await self._pool.prepared(model, self._publisher.notice)
        if action.wait:
            seconds = action.wait * random.uniform(1.0, 1.25)
            self._publisher.notice(f"  {prompt.turn.id}: trying again in {seconds:.1f} s")
            await pacer.clock.sleep(seconds)
        prompt = self._breakpoints.arranged(prompt, repair=bool(action.repair))
        release_waiters = await self._warming.wait(prompt)
        try:
            async with self._pool.slot(model):
                sent = await pacer.pacer_for(model).wait()
                limit, reserved = await self._make_room(prompt)
                # Nothing is awaited from here until the reservation is in the journal.
                request, attempt = self._request(prompt, action.fallback_index, limit, first.key)
                self._attempts.write(attempt)
                start = ev.CallStarted(
                    attempt.id,
                    prompt.turn.id,
                    model.id,
                    action.fallback_index,
                    reserved,
                    bool(action.repair),
                    passed_over,
                    limit,
                    _prefixes_to_count(prompt),
                    prompt.extra_tokens,
                )
                self._journal.append(start)
                await self._call(provider, prompt, request, attempt, release_waiters)
                end = self._state.calls[attempt.id].end
                pacer.pacer_for(model).call_ended(sent, end.failure if end else None, self._publisher.notice)
        finally:
            release_waiters()

    async def _make_room(self, prompt: RenderedPrompt) -> tuple[int, float]:
        """Return the call's token limit and worst-case dollars, once the caps and the disk have room for it.

        A call in flight usually takes less than was reserved for it, so this waits for those calls, and
        raises `Capped` or `StorageError` only when none is left.
        """
        while True:
            try:
                if room := self._reserve(prompt):
                    return room
            except (Capped, StorageError):
                if not self._in_flight:
                    raise
            await asyncio.wait(self._in_flight.keys(), return_when=asyncio.FIRST_COMPLETED)

    def _reserve(self, prompt: RenderedPrompt) -> tuple[int, float] | None:
        """Work out the call's token limit and worst-case dollars. The caller records the reservation.

        Returns `None` if money would lower the limit while calls are in flight, since those may yet free
        some. Raises `Capped` or `StorageError` if the caps or the disk lack room, and `Halted` if the run is
        halted.
        """
        state = self._state
        if self.is_halted:
            raise Halted
        bounds = self._history(prompt.model).bounds(prompt)
        limit = bounds.limit_within(left_usd(state) - self.set_aside.get(prompt.turn.step.id, 0.0))
        if limit < bounds.limit and self._in_flight:
            return None
        usd = bounds.usd(limit)
        if stop := shortfall(state, prompt.turn.id, usd, 1):
            raise Capped(stop)
        self._attempts.require_room(prompt.size, limit + sum(self._in_flight.values()))
        return limit, usd

    def _history(self, model: Model) -> ModelHistory:
        """Return what the run's calls have shown about a model, reading only those that have ended since."""
        provider = self._pool.provider(model)
        must_reason = provider.refused_to_stop_reasoning()
        if (provider, must_reason) not in self._histories:
            self._histories[provider, must_reason] = ModelHistory(model, (), must_reason=must_reason)
        history = self._histories[provider, must_reason]
        history.learn(self._state.ended_calls[history.calls_read :])
        return history

    def _request(
        self, prompt: RenderedPrompt, fallback_index: int, limit: int, key: str
    ) -> tuple[Request, Attempt]:
        """Make the request for the turn's next call, and the attempt that records it.

        It stores the prompt's blocks in the run directory, but not the attempt. `limit` is the most output
        tokens, and `key` is the request key by which a later run may reuse the reply.
        """
        turn, model = prompt.turn, prompt.model
        attempt_id = f"{turn.id}.{self._state.attempts.get(turn.id, 0) + 1}"
        # An inner council may sit many times, and no sitting may remember another.
        resumes = model.session == "resume" and not fallback_index and not turn.step.sitting
        session = self._state.sessions.get(turn.persona) if resumes else None
        seed = zlib.crc32(f"{self._state.plan.seed}:{attempt_id}".encode())
        request = Request(
            prompt.system, prompt.blocks, limit, prompt.schema, prompt.cache_after, seed, session
        )
        pictures = {index: picture.loaded() for index, picture in prompt.pictures.items()}
        is_loose = not turn.step.kind.fits_strict_mode(prompt.reply)
        request = replace(
            request, counted_schema=prompt.counted_schema, schema_is_loose=is_loose, pictures=pictures
        )
        ids = self._attempts.store_blocks((prompt.system, *prompt.blocks))
        attempt = Attempt(
            attempt_id,
            turn.persona,
            model.id,
            ids[0],
            ids[1:],
            limit,
            prompt.saw,
            key,
            prompt.schema,
            session,
            pictures=tuple(picture.file_name for picture in pictures.values()),
        )
        return self._attempts.located(request, attempt_id, turn.persona), attempt

    async def _call(
        self,
        provider: Provider,
        prompt: RenderedPrompt,
        request: Request,
        attempt: Attempt,
        release_waiters: Callable[[], None],
    ) -> None:
        """Sync the journal, send the request, and store the reply before recording the call's end.

        `release_waiters` is called as text streams in, to free the calls that wait for this one to fill the
        cache.
        """

        def on_text(piece: str) -> None:
            request.heartbeat.progress()
            release_waiters()
            self._publisher.text(attempt.id, prompt.turn.id, piece)

        landed = asyncio.get_running_loop().create_future()
        self._in_flight[landed] = request.max_output_tokens
        try:
            # Siblings journal their intent during this pause, so that one sync covers them all.
            await asyncio.sleep(0)
            await self._pool.on_disk(self._journal.sync)
            reply = await complete(provider, request, on_text)
            reply = final_at_highest_limit(prompt, request, reply)
            if not self._halt:  # Under `halt` a timeout stops the run, and `recover --accept` does this.
                reply = captured_after_timeout(provider, request, reply)
            reply = checked_reply(reply)
            answered = replace(attempt, reply=reply)
            await self._pool.on_disk(lambda: self._attempts.write(answered))
            self._journal.append(call_ended(attempt.id, provider.model, reply))
        finally:
            del self._in_flight[landed]
            landed.set_result(None)


def _prefixes_to_count(prompt: RenderedPrompt) -> tuple[str, ...]:
    """Pick the hashes of the prefixes for which later calls may reserve the tokens that this one reports.

    They are the shortest long prefix, which every turn shares, and the longest, which the next round does.
    """
    if not (prompt.model.price and prompt.long_prefixes):
        return ()
    shortest, _ = prompt.long_prefixes[0]
    longest, _ = prompt.long_prefixes[-1]
    return (shortest,) if shortest == longest else (shortest, longest)
