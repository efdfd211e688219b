"""Running the cases that are left, a few at a time, under one cap."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from council_flow.batch.budget import (
    Amount,
    Ledger,
    Say,
    grant,
    may_spend,
    reclaim,
    retry_while_locked,
    take_back,
)
from council_flow.batch.cases import Case
from council_flow.batch.mending import prepared, try_to_run
from council_flow.batch.preflight import Job, Work, at_rest
from council_flow.cost.estimate import remaining
from council_flow.errors import StorageError, UsageError
from council_flow.files import storing
from council_flow.journal import events as ev
from council_flow.journal.log import Journal, create_journal
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.model_ids import HOST
from council_flow.plan.records import Plan
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Budget, Model
from council_flow.records.usage import Failure
from council_flow.runner.change import change_models
from council_flow.runner.loop import advance
from council_flow.runner.observer import Observer
from council_flow.runner.options import SpendOptions
from council_flow.runner.pacer import pacer_for
from council_flow.runner.pool import Pool
from council_flow.runner.retry import LONGEST_WAIT
from council_flow.runner.schedule import run_status

Engine = Callable[[Path], Awaitable[State]]
"""Takes a run as far as its journal allows."""

_LEAST_TOP_UP = Amount(0.001, 1)


class Watcher(Protocol):
    """Hears of a batch's progress."""

    def notice(self, line: str) -> None:
        """Show something that the user should know."""

    def ended(self, case_id: str, status: str, reason: str | None, spent: Amount) -> None:
        """Show that a case has gone as far as it can. `spent` is the whole batch's."""


class Driver:
    """Runs cases, each given with what it needs, and remembers which of them did not end."""

    def __init__(self, work: Work, cases: Sequence[tuple[Case, Amount]], *, agreed: bool) -> None:
        self._work, self._cases, self._agreed = work, cases, agreed
        self._ledger = Ledger(Budget(), Amount())
        self.errors: dict[str, str] = {}
        """By case id: why a council could not be run at all."""
        self.pending = {case.id for case, _ in cases}
        """The ids of the cases that have not yet gone as far as they can."""
        self.capped = False
        """Whether it was the cap that left them so, and not an interruption."""
        self.stopped: str | None = None
        """The failure that stopped the batch, because it would have struck every case."""
        self._disk_error: StorageError | None = None

    async def run(self, engine: Engine, watcher: Watcher, jobs: int) -> None:
        folder, queue = self._work.folder, iter(self._cases)
        self._ledger = Ledger(folder.budget, await reclaim(folder, watcher.notice))
        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(jobs):
                    lanes.create_task(self._lane(queue, engine, watcher))
        except ExceptionGroup as failed:
            raise failed.exceptions[0] from None
        if self._disk_error:
            raise self._disk_error
        self.capped = bool(self.pending) and not self.stopped

    async def _lane(self, queue: Iterator[tuple[Case, Amount]], engine: Engine, watcher: Watcher) -> None:
        for case, whole in queue:
            if self._ledger.admits(whole) and (
                outcome := await self._case(case, whole, engine, watcher.notice)
            ):
                self.pending.remove(case.id)
                watcher.ended(case.id, outcome.status, outcome.reason, self._ledger.spent)

    async def _case(self, case: Case, whole: Amount, engine: Engine, say: Say) -> RunStatus | None:
        """Run a case's councils and return its status, or `None` when the batch stopped before its end."""
        outcomes = []
        try:
            for job in self._work.jobs(case):
                if (outcome := await self._council(case, whole, job, engine, say)) is None:
                    return None
                outcomes.append(outcome)
                whole = Amount()
        except StorageError as error:
            # Raised only when the other councils have ended, so that their calls in flight can land.
            self._disk_error, self._ledger.closed = self._disk_error or error, True
            return None
        except UsageError as error:
            self.errors[case.id] = f"{error.message} ({error.help})" if error.help else error.message
            outcomes.append(RunStatus("failed", self.errors[case.id]))
        return next((outcome for outcome in outcomes if outcome.reason), outcomes[0])

    async def _council(
        self, case: Case, whole: Amount, job: Job, engine: Engine, say: Say
    ) -> RunStatus | None:
        started = None
        job, state, _ = try_to_run(self._work, job)
        if state:
            if at_rest(state):
                return run_status(state)
            if changed := self._work.changed_plan(job, state):
                state = await retry_while_locked(lambda: _change_models(job, changed), job.run_dir, say)
            ahead = remaining(state)
        else:
            started, ahead = prepared(job)
        budget, own = self._work.folder.budget, Amount.cap(job.plan.budget)
        need = Amount.worst(ahead)
        while allotment := await self._ledger.allot(case.line, need, whole):
            before, used = Amount.charged(state), Amount()
            cap = own.least((before + allotment.amount).where_capped(budget))
            try:
                if started and state is None:
                    with storing(job.run_dir):
                        job.run_dir.parent.mkdir(mode=0o700, exist_ok=True)
                    create_journal(job.run_dir, started)
                # Unless its spending can be read afterwards, the whole allotment stays spent.
                used = allotment.amount
                await grant(job.run_dir, cap, self._agreed, say)
                try:
                    state = await engine(job.run_dir)
                except UsageError:
                    used = Amount.charged(await take_back(job.run_dir, budget, say)) - before
                    raise
                if may_spend(state):
                    state = await take_back(job.run_dir, budget, say)
                used = Amount.charged(state) - before
            finally:
                self._ledger.settle(case.line, used)
            if cause := _cause_for_all(state, int(before.calls)):
                self.stopped, self._ledger.closed = self.stopped or cause, True
            outcome, part = run_status(state), state.stopped.cap if state.stopped else None
            if outcome.status != "capped" or not part or getattr(cap, part) >= getattr(own, part):
                return outcome
            if allotment.was_all(part):
                self._ledger.exhausted = True
                say(f"{case.id}: capped, with all that the batch had left: {outcome.reason}")
                break
            need, whole = need + need + _LEAST_TOP_UP, Amount()
        return None


def _cause_for_all(state: State, earlier_calls: int) -> str | None:
    """Why a turn has just failed, if every model that could take it would fail any other case too."""
    last = {
        (call.start.turn, call.start.fallback_index): call.end.failure
        for call in list(state.calls.values())[earlier_calls:]
        if call.end
    }
    for turn_id, reason in state.failed.items():
        turn = state.plan.turns[turn_id]
        tried = [(model, last[turn_id, i]) for i, model in enumerate(turn.models) if (turn_id, i) in last]
        if tried and not turn.step.optional and all(_is_hopeless(*pair) for pair in tried):
            return reason
    return None


def _is_hopeless(model: Model, failure: Failure | None) -> bool:
    """Whether a failure is about the account, the server or the model, and not about what was asked."""
    if failure is None:
        return False
    if failure.is_refusal:
        return pacer_for(model).outlasted or (failure.retry_after or 0) > LONGEST_WAIT
    return failure.kind in ("auth", "quota") or failure.cause in ("unknown-model", "unreachable")


async def _change_models(job: Job, plan: Plan) -> State:
    with Journal(job.run_dir) as journal:
        change_models(journal, plan, job.setup)
        return journal.state


class _Notices(Observer):
    """Passes on what a provider says, such as that it is downloading a model, and nothing about turns."""

    def event(self, state: State, event: ev.Event) -> None:
        pass


@contextlib.asynccontextmanager
async def local_engine(say: Say) -> AsyncIterator[Engine]:
    """The engine that runs councils in this process. Each model's concurrency holds across them all."""
    async with Pool() as pool:

        async def run(run_dir: Path) -> State:
            return await advance(run_dir, SpendOptions(), pool, _Notices(say))

        yield run


def default_jobs(models: Sequence[Model]) -> int:
    """Enough cases at once to keep the widest model busy. The embedded model is quickest on one prefix."""
    called = [model for model in models if model.id != HOST and model.provider != "local"]
    return max((model.concurrency or provider_for(model).concurrency for model in called), default=1)
