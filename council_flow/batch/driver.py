"""Running the cases that are left, a few at a time, under one cap."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path

from council_flow.batch.budget import Say, grant, may_spend, reclaim, retry_while_locked, take_back
from council_flow.batch.cases import Case
from council_flow.batch.mending import prepared, try_to_run
from council_flow.batch.preflight import Job, Work, at_rest
from council_flow.cost.estimate import remaining
from council_flow.cost.ledger import Amount, Applicant, Ledger
from council_flow.errors import StorageError, UsageError
from council_flow.events import Event, NoticeEvent, Subscriber
from council_flow.files import storing
from council_flow.journal.log import Journal, create_journal
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.model_ids import HOST
from council_flow.plan.records import Plan
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Budget, Model
from council_flow.records.usage import Failure
from council_flow.runner.change import change_models
from council_flow.runner.engine import Engine
from council_flow.runner.options import SpendOptions
from council_flow.runner.pacer import pacer_for
from council_flow.runner.retry import LONGEST_WAIT
from council_flow.runner.schedule import run_status

Advance = Callable[[Path], Awaitable[State]]
"""Takes a run as far as its journal allows, in this process or on a worker."""


class CaseEndedEvent(Event, frozen=True, kw_only=True, tag="case_ended"):
    """A case of a batch has gone as far as it can."""

    case: str
    status: str
    reason: str | None
    calls: int
    usd: float
    """What the whole batch has spent so far, in calls and in dollars."""


def notices_to(subscriber: Subscriber) -> Say:
    """Return a function that sends a line to the subscriber as a notice."""
    return lambda line: subscriber(NoticeEvent(text=line))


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

    async def run(self, advance: Advance, subscriber: Subscriber, jobs: int) -> None:
        """Run the cases, this many at a time."""
        folder, queue = self._work.folder, iter(self._cases)
        self._ledger = Ledger(folder.budget, await reclaim(folder, notices_to(subscriber)))
        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(jobs):
                    lanes.create_task(self._lane(queue, advance, subscriber))
        except ExceptionGroup as failed:
            raise failed.exceptions[0] from None
        if self._disk_error:
            raise self._disk_error
        self.capped = bool(self.pending) and not self.stopped

    async def _lane(
        self, queue: Iterator[tuple[Case, Amount]], advance: Advance, subscriber: Subscriber
    ) -> None:
        """Run one case after another from the queue that all lanes share."""
        for case, must_fit in queue:
            if not self._ledger.admits(must_fit):
                continue
            outcome = await self._case(case, must_fit, advance, notices_to(subscriber))
            if outcome is None:
                continue
            self.pending.remove(case.id)
            spent = self._ledger.spent
            subscriber(
                CaseEndedEvent(
                    case=case.id,
                    status=outcome.status,
                    reason=outcome.reason,
                    calls=int(spent.calls),
                    usd=spent.usd,
                )
            )

    async def _case(self, case: Case, must_fit: Amount, advance: Advance, say: Say) -> RunStatus | None:
        """Run a case's councils and return its status, or `None` when the batch stopped before its end."""
        outcomes = []
        try:
            for job in self._work.jobs(case):
                outcome = await self._council(case, must_fit, job, advance, say)
                if outcome is None:
                    return None
                outcomes.append(outcome)
                must_fit = Amount()  # The case is under way, so its other councils may start.
        except StorageError as error:
            # Raised only when the other councils have ended, so that their calls in flight can land.
            self._disk_error, self._ledger.closed = self._disk_error or error, True
            return None
        except UsageError as error:
            self.errors[case.id] = f"{error.message} ({error.help})" if error.help else error.message
            outcomes.append(RunStatus("failed", self.errors[case.id]))
        return next((outcome for outcome in outcomes if outcome.reason), outcomes[0])

    async def _council(
        self, case: Case, must_fit: Amount, job: Job, advance: Advance, say: Say
    ) -> RunStatus | None:
        """Run one council under the batch's cap. Returns `None` if the batch stopped before its end."""
        first_entry = None
        job, state, _ = try_to_run(self._work, job)
        if state:
            if at_rest(state):
                return run_status(state)
            if changed := self._work.changed_plan(job, state):
                state = await retry_while_locked(lambda: _change_models(job, changed), job.run_dir, say)
            ahead = remaining(state)
        else:
            first_entry, ahead = prepared(job)
        own_cap = Amount.cap(job.plan.budget)
        applicant = Applicant(
            job.run_dir, case.line, Amount.worst(ahead), own_cap, Amount.charged(state), must_fit
        )

        async def advance_under(cap: Amount) -> State:
            nonlocal state
            if first_entry and state is None:
                with storing(job.run_dir):
                    job.run_dir.parent.mkdir(mode=0o700, exist_ok=True)
                create_journal(job.run_dir, first_entry)
            earlier_calls = len(state.calls) if state else 0
            state = await self._advance_granted(job.run_dir, cap, advance, say)
            if cause := _cause_for_all(state, earlier_calls):
                self.stopped, self._ledger.closed = self.stopped or cause, True
            return state

        ending = await self._ledger.spend_in_shares(applicant, advance_under)
        if ending is None:
            return None
        outcome = run_status(ending.state)
        if ending.ran_out:
            say(f"{case.id}: capped, with all that the batch had left: {outcome.reason}")
            return None
        return outcome

    async def _advance_granted(self, run_dir: Path, cap: Amount, advance: Advance, say: Say) -> State:
        """Write a cap into a run's journal, advance the run, and take back what it did not spend."""
        budget = self._work.folder.budget
        await grant(run_dir, cap, self._agreed, say)
        try:
            state = await advance(run_dir)
        except UsageError:
            await take_back(run_dir, budget, say)
            raise
        return await take_back(run_dir, budget, say) if may_spend(state) else state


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


@contextlib.asynccontextmanager
async def in_this_process(say: Say) -> AsyncIterator[Advance]:
    """Advance councils on one engine, so that each model's concurrency holds across them all."""

    def pass_on_notices(event: Event) -> None:
        # What a provider says, such as that it is downloading a model, and nothing about single turns.
        if isinstance(event, NoticeEvent) and event.seq is None:
            say(event.text)

    async with Engine() as engine:
        yield lambda run_dir: engine.advance(run_dir, SpendOptions(), pass_on_notices)


def default_jobs(models: Sequence[Model]) -> int:
    """Enough cases at once to keep the widest model busy. The embedded model is quickest on one prefix."""
    called = [model for model in models if model.id != HOST and model.provider != "local"]
    return max((model.concurrency or provider_for(model).concurrency for model in called), default=1)
