"""Running the cases that are left, a few at a time, under one cap."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path

from council_flow.batch.budget import Say, grant, may_spend, reclaim, retry_while_locked, take_back
from council_flow.batch.cases import Case
from council_flow.batch.jobs import Job, Work
from council_flow.batch.preflight import at_rest
from council_flow.batch.resume import current_digests, require_same, with_changed_models
from council_flow.batch.tries import current_try, prepare_try, tries_of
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
        """Prepare to run `cases`, each paired with what it is projected to need.

        `agreed` says to record the user's consent to the cost in each run.
        """
        self._work = work
        self._cases = cases
        self._places = {case.id: place for place, (case, _) in enumerate(cases)}
        """Each case's turn for a share of the cap. Its line would not do, since cases may share one."""
        self._agreed = agreed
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
        """Run the cases, `jobs` at a time, after taking back the shares that an earlier command allotted.

        What became of them is left in `pending`, `errors`, `capped` and `stopped`. A `StorageError` in one
        case is raised only after the councils under way have ended.
        """
        folder = self._work.folder
        spent_before = await reclaim(folder, notices_to(subscriber))
        self._ledger = Ledger(folder.budget, spent_before)
        queue = iter(self._cases)
        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(jobs):
                    lanes.create_task(self._run_lane(queue, advance, subscriber))
        except ExceptionGroup as failed:
            raise failed.exceptions[0] from None
        if self._disk_error:
            raise self._disk_error
        self.capped = bool(self.pending) and not self.stopped

    async def _run_lane(
        self, queue: Iterator[tuple[Case, Amount]], advance: Advance, subscriber: Subscriber
    ) -> None:
        """Run one case after another from the queue that all lanes share.

        Each case that ends leaves `pending` and is announced with a `CaseEndedEvent`. One that the ledger
        does not admit is skipped, and stays pending.
        """
        for case, must_fit in queue:
            if not self._ledger.admits(must_fit):
                continue
            outcome = await self._run_case(case, must_fit, advance, notices_to(subscriber))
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

    async def _run_case(self, case: Case, must_fit: Amount, advance: Advance, say: Say) -> RunStatus | None:
        """Run a case's councils and return its status, or `None` when the batch stopped before its end.

        `must_fit` is what must be left for the case to start, once the cap has stopped another run. A
        `UsageError` is stored in `errors` and gives the status `failed`. A `StorageError` is kept for `run`
        to raise, and stops the batch.
        """
        outcomes = []
        try:
            for job in self._work.jobs(case):
                outcome = await self._run_council(case, must_fit, job, advance, say)
                if outcome is None:
                    return None
                outcomes.append(outcome)
                must_fit = Amount()  # The case is under way, so its other councils may start.
        except StorageError as error:
            # Raised only when the other councils have ended, so that their calls in flight can land.
            self._disk_error = self._disk_error or error
            self._ledger.closed = True
            return None
        except UsageError as error:
            self.errors[case.id] = f"{error.message} ({error.help})" if error.help else error.message
            outcomes.append(RunStatus("failed", self.errors[case.id]))
        # The first council that has a problem to report speaks for the case.
        for outcome in outcomes:
            if outcome.reason:
                return outcome
        return outcomes[0]

    async def _run_council(
        self, case: Case, must_fit: Amount, job: Job, advance: Advance, say: Say
    ) -> RunStatus | None:
        """Start, resume or retry one council under the batch's cap, and return its status.

        A run with no call due is not advanced. Return `None` if the batch stopped, or its cap ran out, before
        the council's end. Raise `UsageError` if the user has changed the job since its first run.
        """
        tries = tries_of(job.run_dir)
        if tries:  # A file may have been edited since the preflight.
            require_same(self._work, case, job, tries[job.run_dir])
        job, state = current_try(job, tries)
        first_event = None
        if state:
            if at_rest(state):
                return run_status(state)
            if changed := with_changed_models(job, state):
                state = await retry_while_locked(lambda: _change_models(job, changed), job.run_dir, say)
            estimate = remaining(state)
        else:
            first_event, estimate = prepare_try(job)
        own_cap = Amount.cap(job.plan.budget)
        applicant = Applicant(
            job.run_dir,
            self._places[case.id],
            Amount.worst(estimate),
            own_cap,
            Amount.charged(state),
            must_fit,
        )

        async def advance_under(cap: Amount) -> State:
            """Create the run if it is new, advance it under `cap`, and return its state.

            If it fails in a way that every other case would too, stop the batch.
            """
            nonlocal state
            if first_event and state is None:
                if not job.is_retry:
                    self._work.folder.write_digests(job.run_dir, current_digests(self._work, case, job))
                with storing(job.run_dir):
                    job.run_dir.parent.mkdir(mode=0o700, exist_ok=True)
                create_journal(job.run_dir, first_event)
            earlier_calls = len(state.calls) if state else 0
            state = await self._advance_granted(job.run_dir, cap, advance, say)
            if cause := _failure_for_every_case(state, earlier_calls):
                self.stopped = self.stopped or cause
                self._ledger.closed = True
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
        if may_spend(state):
            return await take_back(run_dir, budget, say)
        return state


def _failure_for_every_case(state: State, earlier_calls: int) -> str | None:
    """Return the reason why a required turn failed, if any other case would fail too. Else return `None`.

    That holds when the last failure of every model tried for the turn passes `_is_hopeless`. The run's first
    `earlier_calls` calls are ignored, since what made them fail may have been fixed. It also holds when
    the search service cannot be used.
    """
    if state.stopped and state.stopped.status == "failed":
        return state.stopped.reason
    last_failure: dict[tuple[str, int], Failure | None] = {}
    for call in list(state.calls.values())[earlier_calls:]:
        if call.end:
            last_failure[call.start.turn, call.start.fallback_index] = call.end.failure
    for turn_id, reason in state.failed.items():
        turn = state.plan.turns[turn_id]
        hopeless = []
        for index, model in enumerate(turn.models):
            if (turn_id, index) in last_failure:
                hopeless.append(_is_hopeless(model, last_failure[turn_id, index]))
        if hopeless and all(hopeless) and not turn.step.optional:
            return reason
    return None


def _is_hopeless(model: Model, failure: Failure | None) -> bool:
    """Tell whether a failure is about the account, the server or the model, and not the request.

    A refusal counts only if the model has refused every call for longer than any turn would wait, or asks for
    a wait longer than `LONGEST_WAIT`.
    """
    if failure is None:
        return False
    if failure.is_refusal:
        return pacer_for(model).outlasted or (failure.retry_after or 0) > LONGEST_WAIT
    return failure.kind in ("auth", "quota") or failure.cause in ("unknown-model", "unreachable")


async def _change_models(job: Job, plan: Plan) -> State:
    """Record in the job's journal that its remaining turns use `plan`'s models, and return the state."""
    with Journal(job.run_dir) as journal:
        change_models(journal, plan, job.setup)
        return journal.state


@contextlib.asynccontextmanager
async def in_this_process(say: Say) -> AsyncIterator[Advance]:
    """Yield a function that advances a run in this process, and passes each new notice to `say`.

    All runs share one engine, so that each model's concurrency holds across them.
    """
    # Every case would repeat the same notes on the library.
    say_once = functools.lru_cache(maxsize=1000)(say)

    def pass_on_notices(event: Event) -> None:
        # What a provider or the library says, such as that a model is being downloaded.
        if isinstance(event, NoticeEvent) and event.seq is None:
            say_once(event.text)

    async with Engine() as engine:
        yield lambda run_dir: engine.advance(run_dir, SpendOptions(), pass_on_notices)


def default_jobs(models: Sequence[Model]) -> int:
    """Return how many cases to run at once: enough to fill the highest concurrency of any model.

    The host and local models are not counted. With no other model, return 1.
    """
    # The embedded model does not count, since it is quickest when its prompts share one prefix.
    called = [model for model in models if model.id != HOST and model.provider != "local"]
    return max((model.concurrency or provider_for(model).concurrency for model in called), default=1)
