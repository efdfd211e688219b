"""The loop that carries out whatever is due."""

import asyncio
from collections import Counter
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from council_flow.cost.admission import admit, awaiting_consent, has_consent, is_unlimited
from council_flow.cost.budget import Capped, require_prices, shortfall
from council_flow.cost.searches import searches_left
from council_flow.errors import StorageError, UsageError
from council_flow.journal import events as ev
from council_flow.journal.log import Journal
from council_flow.journal.state import State
from council_flow.plan.steps import Step, Turn, is_host, own_id
from council_flow.prompting.dry_run import KEPT, recall
from council_flow.prompting.render import Prompter, RenderedPrompt
from council_flow.report.files import write_derived
from council_flow.runner import preflight, schedule
from council_flow.runner.agenda import Agenda
from council_flow.runner.answers import settle
from council_flow.runner.options import SpendOptions
from council_flow.runner.pool import Pool
from council_flow.runner.recovery import close_calls
from council_flow.runner.stream import Publisher
from council_flow.runner.turn import Halted, TurnTaker
from council_flow.sources.search_services import SearchFailed

if TYPE_CHECKING:
    from council_flow.runner.research import Researcher


async def advance(run_dir: Path, spend: SpendOptions, pool: Pool, publisher: Publisher) -> State:
    """Make every call that is due, until the run ends or needs something, and return its state.

    This both starts and resumes a run, and holds the journal's lock throughout. It records the caps and
    consent in `spend`, ends the calls that an earlier process left open, and reopens failed turns. A run that
    is closed or awaits recovery makes no call. The files derived from the state are rewritten at the end, and
    then any exception from the subscriber is raised.
    """
    with Journal(run_dir, publisher.on_entry) as journal:
        state = journal.state
        if not state.is_closed and not schedule.awaiting_recovery(state):
            researcher = _researcher(journal, publisher)
            _record_caps_and_consent(journal, spend)
            close_calls(journal)
            spoiled = tuple(schedule.blocking_ballots(state))
            if spoiled or state.open_failures():
                journal.append(ev.Reopened(spoiled))
            try:
                await _Runner(journal, pool, publisher, researcher).run()
            except asyncio.CancelledError:
                close_calls(journal)
                journal.append(ev.Stopped("ready", "interrupted"))
                write_derived(run_dir, state, schedule.run_status(state))
                raise
        await pool.on_disk(journal.sync)
        if not (state.is_closed and pool.writes_later(run_dir)):
            await pool.on_disk(lambda: write_derived(run_dir, state, schedule.run_status(state)))
        publisher.on_stop(state)
        if publisher.error:
            raise publisher.error
        return state


def require_sources(journal: Journal) -> None:
    """Refuse a run whose library or tools cannot be reached, as `advance` would."""
    if journal.state.plan.first_source and not journal.state.is_closed:
        from council_flow.runner.research import Researcher

        Researcher(journal, lambda notice: None)


def _researcher(journal: Journal, publisher: Publisher) -> "Researcher | None":
    """Make what answers the run's lookups, if it has a research round. Its imports are heavy."""
    if not journal.state.plan.first_source:
        return None
    from council_flow.runner.research import Researcher

    return Researcher(journal, publisher.notice)


def _record_caps_and_consent(journal: Journal, spend: SpendOptions) -> None:
    """Append entries for the caps and the consent that the user has just given.

    Unless the run is offline, it first refuses, with nothing recorded, if a price that the cap needs is
    unknown or a provider's key or program is missing.
    """
    state = journal.state
    budget = state.budget.with_caps(spend.max_usd, spend.max_calls)
    own_max_usd = state.own_max_usd if spend.max_usd is None else spend.max_usd
    if spend.share_usd is not None:
        budget = budget.with_caps(spend.share_usd, None)
    if not state.started.offline:
        require_prices(state.plan, budget)
        preflight.require_providers(state, closing=state.cut_short is not None)
    if own_max_usd != state.own_max_usd:
        journal.append(ev.BudgetSet(own_max_usd, budget.max_calls))
    if budget != state.budget:
        journal.append(ev.BudgetSet(budget.max_usd, budget.max_calls, allotted=budget.max_usd != own_max_usd))
    if state.consent == "all" or not (spend.confirm or (spend.auto_continue and state.consent)):
        return
    for_whole_run = spend.auto_continue or (spend.confirm is True and budget.confirm == "once")
    journal.append(ev.Consented("all" if for_whole_run else "round"))


class _Runner:
    """Admits each round of a run, and keeps an asyncio task going for each turn that is due."""

    def __init__(
        self, journal: Journal, pool: Pool, publisher: Publisher, researcher: "Researcher | None"
    ) -> None:
        self._researcher = researcher
        self._journal, self._state = journal, journal.state
        self._prompter = Prompter(self._state)
        self._taker = TurnTaker(journal, self._prompter, pool, publisher)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._done: asyncio.Queue[str] = asyncio.Queue()
        """The ids of the turns whose tasks have ended."""
        self._agenda = Agenda(self._state)
        self._open: set[str] = set()
        """The ids of the steps that were admitted."""
        self._allowed: dict[str, float] = {}
        """The projected cost of each of their turns that has not been sent."""
        self._busy: Counter[str] = Counter()
        """The number of tasks in each outermost map, by its id."""
        self._next_wave: dict[str, list[Step]] = {}
        """By the same id: the steps that wait for those tasks, to be admitted together."""
        self._refusals: list[ev.Stopped] = []
        """Why steps have been held back, since the run was last idle."""
        self._stop: ev.Stopped | None = None
        """Why nothing more may start: a cap, or a search service that cannot be used."""

    async def run(self) -> None:
        """Take turns as they fall due, until none can start. Record why, if a cap or consent stopped them."""
        try:
            while True:
                self._start_due()
                if not self._tasks:
                    self._look_at_everything()
                if not self._tasks:
                    break
                self._finish(await self._done.get())
                while not self._done.empty():
                    self._finish(self._done.get_nowait())
        except StorageError:
            await self._taker.let_calls_land()
            raise
        finally:
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._stop:
            self._journal.append(self._stop)
        elif self._refusals and not self._taker.is_halted:
            self._journal.append(self._refusals[0])

    def _look_at_everything(self) -> None:
        """Go through every live step until that changes nothing, when no task is left.

        This closes the run, gives up the items that failed before any other had a result, and lets a step
        that a cap held back try again, since the calls before it may have cost less than was projected.
        """
        revision = None
        while revision != self._state.revision and not self._tasks:
            revision = self._state.revision
            settle(self._journal)
            self._agenda = Agenda(self._state)
            self._refusals.clear()
            self._start_due()

    def _finish(self, turn_id: str) -> None:
        """Collect a turn's ended task, and raise any unexpected error from it.

        If the turn hit a cap, an optional turn is recorded as failed, and any other stops the run. So does
        a search service that cannot be used, since the later rounds would be paid to discuss no evidence.
        """
        step = self._state.plan.turns[turn_id].step
        self._agenda.add(step)
        self._busy[step.outermost_map] -= 1
        if not self._busy[step.outermost_map]:
            self._agenda.add(*self._next_wave.pop(step.outermost_map, ()))
        try:
            self._tasks.pop(turn_id).result()
        except Halted:
            pass
        except Capped as capped:
            if step.optional:
                self._journal.append(ev.TurnFailed(turn_id, capped.stop.reason))
            else:
                self._stop = self._stop or capped.stop
        except SearchFailed as failure:
            self._stop = self._stop or ev.Stopped("failed", f"the web cannot be searched: {failure}")

    def _start_due(self) -> None:
        """Record whatever needs no call in the steps on the agenda, and start the turns that they have due.

        Nothing starts once the run is stopped or halted.
        """
        state = self._state
        prompts: dict[str, list[RenderedPrompt]] = {}
        while step := self._agenda.take():
            revision = state.revision
            if not state.has_ended(step):
                settle(self._journal, step)
            if state.has_ended(step):
                self._agenda.end(step)
                prompts.pop(step.id, None)
            elif not (self._stop or self._taker.is_halted):
                due = [turn for turn in schedule.due_in(state, step) if turn.id not in self._tasks]
                prompts[step.id] = [prompt for turn in due if (prompt := self._to_send(turn))]
                if state.revision != revision:  # A turn that needed no call may have made others due.
                    self._agenda.add(step)
        if self._stop or self._taker.is_halted:
            return
        self._start_turns({step_id: due for step_id, due in prompts.items() if due})
        for step in state.plan.in_order(prompts):
            is_held_back = bool(prompts[step.id]) and step.id not in self._open
            for turn in schedule.due_lookups_in(state, step):
                if self._researcher and turn.id not in self._tasks:
                    self._start_lookups(self._researcher, turn, is_held_back)

    def _start_turns(self, prompts: dict[str, list[RenderedPrompt]]) -> None:
        """Start a task for each prompt whose step is or can be admitted. `prompts` is by step id.

        Under a cap a map goes in waves. All the copies of a round are then weighed at once, with the answer
        that has to read them all.
        """
        state = self._state
        steps = state.plan.in_order(prompts)
        rounds: dict[tuple[str, bool], list[Step]] = {}
        for step in steps:
            if step.id in self._open:
                continue
            if step.outermost_map and self._busy[step.outermost_map] and not is_unlimited(state):
                self._next_wave.setdefault(step.outermost_map, []).append(step)
            else:
                # Each sitting of an inner council has that council's rounds under ids of its own.
                council = state.plan.sitting[step.sitting].council if step.sitting else ""
                key = f"{council}.{own_id(step.round.id)}", step.id in state.opened
                rounds.setdefault(key, []).append(step)
        for copies in rounds.values():
            self._admit(copies)
        for step in steps:
            for prompt in prompts[step.id] if step.id in self._open else ():
                self._start_task(prompt.turn, self._taker.take(prompt))

    def _start_task(self, turn: Turn, work: Coroutine[Any, Any, None]) -> None:
        """Run a turn's calls or lookups, and queue its id when they end."""
        self._busy[turn.step.outermost_map] += 1
        self._tasks[turn.id] = asyncio.create_task(work)
        self._tasks[turn.id].add_done_callback(lambda _: self._done.put_nowait(turn.id))

    def _start_lookups(self, researcher: "Researcher", turn: Turn, is_held_back: bool) -> None:
        """Start the task that makes a turn's lookups, unless they must wait for a cap or for consent.

        A host's or a reused message needed no call, so its paid searches may be the first that its round
        spends. `is_held_back` says that the round's calls may not start.
        """
        state = self._state
        asking = state.latest_reply(turn.id)
        assert asking
        if state.plan.usd_per_search and searches_left(asking, [*state.recorded.values(), *state.replies()]):
            if is_held_back:
                return
            if not has_consent(state, turn.step):
                self._refusals.append(awaiting_consent(turn.step.id))
                return
            if turn.step.id not in state.opened:
                self._journal.append(ev.RoundOpened(turn.step.id, paid=True))
        self._start_task(turn, researcher.answer(turn, self._room_for_search))

    async def _room_for_search(self, turn: Turn, usd: float) -> None:
        """Return once the cap has room for a search. Raise `Capped` or `Halted` if the run must stop.

        A search leaves alone what is set aside for the closing steps. Calls in flight usually take less than
        was reserved for them, so they are waited for first.
        """
        set_aside = self._taker.set_aside.get(turn.step.id, 0.0) if usd else 0.0
        what = f"a search of {turn.id}" + (", with the end of the run," if set_aside else "")
        if shortfall(self._state, what, usd + set_aside, 0):
            await self._taker.let_calls_land()
        if self._taker.is_halted:
            raise Halted
        if stop := shortfall(self._state, what, usd + set_aside, 0):
            raise Capped(stop)

    def _to_send(self, turn: Turn) -> RenderedPrompt | None:
        """Return a turn's prompt if a model must be called, and otherwise `None`.

        A turn that has an earlier run's message to reuse is recorded as answered. One whose prompt cannot be
        rendered, or that an offline run has no message for, is recorded as failed. A host's turn with nothing
        to reuse is left waiting.
        """
        state = self._state
        if is_host(turn) and not state.recorded:
            return None
        try:
            prompt = self._prompter.prompt(turn)
        except UsageError as error:
            self._journal.append(ev.TurnFailed(turn.id, f"{error.message} ({error.help})"))
            return None
        if reused := recall(state.recorded, prompt):
            # The library may have changed, so only a replay keeps what the lookups found.
            keeps_results = state.started.offline or reused.key.startswith(KEPT)
            self._journal.append(ev.Accepted(reused if keeps_results else replace(reused, results=())))
        elif state.started.offline:
            self._journal.append(
                ev.TurnFailed(turn.id, "the run is offline, and this request was not recorded")
            )
        elif not is_host(turn):
            return prompt
        return None

    def _admit(self, copies: Sequence[Step]) -> None:
        """Check a round's steps against the caps and consent, and record that they opened, or why not."""
        state = self._state
        for turn_id in list(self._allowed):
            if turn_id in state.tries or turn_id in state.failed or turn_id in state.messages:
                del self._allowed[turn_id]
        admission = admit(state, copies, self._allowed)
        if isinstance(admission, ev.Stopped):
            self._refusals.append(admission)
            return
        ahead, set_aside = admission
        self._open.update(step.id for step in copies)
        for item in ahead.items:
            if item.called and item.step in self._open:
                self._allowed[item.turn] = item.projected + item.search_usd
        is_paid = ahead.paid
        for step in copies:
            self._taker.set_aside[step.id] = set_aside
            if step.in_discussion and step.id not in state.opened:
                self._journal.append(ev.RoundOpened(step.id, is_paid))
