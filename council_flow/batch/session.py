"""One command's work on a batch: check the cases, run what is left, and write the results."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from msgspec import field

from council_flow.api.blocking import blocking
from council_flow.api.options import PlanOptions
from council_flow.batch.budget import Say
from council_flow.batch.cases import Cases, read_cases
from council_flow.batch.driver import Driver, default_jobs, in_this_process, notices_to
from council_flow.batch.folder import Folder, Kind, default_folder
from council_flow.batch.jobs import Work
from council_flow.batch.preflight import Preflight, check_cases
from council_flow.batch.results import Json, write_results
from council_flow.errors import StorageError, UsageError
from council_flow.events import Subscriber
from council_flow.plan.material import reach_of, read_context
from council_flow.project import find_project
from council_flow.record import Record
from council_flow.records.spec import Spec
from council_flow.runner.options import RunOptions

TEMPORAL_JOBS = 32
"""How many cases are handed out at a time, unless --jobs says otherwise."""


class BatchOptions(Record):
    """The arguments of `council batch`, apart from the spec."""

    cases: Path
    output: Path | None = None
    caps: tuple[float | None, int | None] = (None, None)
    """Dollars and calls for the whole batch. The spec's own budget holds for each council."""
    jobs: int | None = None
    engine: Literal["local", "temporal"] = "local"
    task_queue: str = "council"
    plan_options: PlanOptions = field(default_factory=PlanOptions)
    options: RunOptions = field(default_factory=RunOptions)
    column: Mapping[str, str] = field(default_factory=dict)
    """By field, the name that the file of cases has for it."""


def cases_for(given: BatchOptions) -> Cases:
    """Read the file of cases that the options name."""
    return read_cases(
        given.cases, find_project(given.plan_options.cwd), given.column, given.plan_options.encoding
    )


class Batch:
    """One spec over a file of cases. Call `run` inside `with batch.checked()`."""

    kind: Kind = "batch"

    def __init__(self, spec: Spec, given: BatchOptions, cases: Cases | None = None) -> None:
        """Read the cases, unless they are given, and the shared context, and choose the batch's folder.

        Nothing is written. The file of cases is withheld from the councils, since it may hold the answers.
        """
        remote = given.engine == "temporal"
        if remote:
            _require_temporal()
        project = find_project(given.plan_options.cwd)
        self.cases = cases or cases_for(given)
        path = given.output or default_folder(project, self.kind, spec.name, given.cases)
        self.folder = Folder(path, self.kind)
        # The file of cases may hold the expected answers.
        plan_options = replace(given.plan_options, withhold=[*given.plan_options.withhold, given.cases])
        reach = reach_of(plan_options.cwd, plan_options.withhold, plan_options.tracked)
        context = read_context(plan_options.context, plan_options.context_file, reach, plan_options.encoding)
        self.work = Work(spec, plan_options, replace(given.options, elsewhere=remote), self.folder, context)
        self._given = given

    @contextlib.contextmanager
    def checked(self) -> Iterator[Preflight]:
        """Yield the check and price of every case, holding an existing folder's lock for the block.

        Nothing is written or spent. Raise `UsageError` if any case could not be run.
        """
        with self.folder:
            budget = self.folder.budget.with_caps(*self._given.caps)
            yield check_cases(self.work, self.cases, budget)

    def awaiting_consent(self, ahead: Preflight) -> Json:
        """Build the summary of a batch whose cost was not agreed to."""
        return {
            "version": 1,
            "output": str(self.folder.path),
            "status": "awaiting-consent",
            "cases": len(self.cases.cases),
            "estimate": asdict(ahead.total),
        }

    def run(self, ahead: Preflight, subscriber: Subscriber) -> Json:
        """Run the cases that are left, write the result files, and return the summary.

        Calling this agrees to the cost in `ahead`, which is what `checked` yielded. After Ctrl-C the results
        are still written and the status is `ready`, unless the folder was not yet created.
        """
        driver = Driver(self.work, ahead.left, agreed=ahead.paid)
        try:
            try:
                blocking(self._drive)(driver, ahead, subscriber)
            except KeyboardInterrupt:
                if not self.folder.created:
                    raise
            return self._write_results(driver)
        except StorageError as error:
            raise StorageError(
                error.message,
                "free some disk space or fix the permissions, then run the same command again: "
                f"the {self.kind} in {self.folder.path} goes on from what was recorded",
            ) from None

    async def _drive(self, driver: Driver, ahead: Preflight, subscriber: Subscriber) -> None:
        """Create the folder, and run the remaining cases in this process or on workers."""
        say = notices_to(subscriber)
        if self._given.engine == "temporal" and ahead.left:
            from council_flow.batch.temporal import on_workers

            engine = on_workers(self._given.task_queue, say)
            jobs = TEMPORAL_JOBS
        else:
            engine = in_this_process(say)
            jobs = default_jobs(ahead.models)
        async with engine as advance:
            self.folder.create(ahead.budget)
            for run_dir, digests in ahead.missing_digests.items():
                self.folder.write_digests(run_dir, digests)
            await driver.run(advance, subscriber, self._given.jobs or jobs)

    def _write_results(self, driver: Driver) -> Json:
        return write_results(self.work, self.cases.cases, driver)


def _require_temporal() -> None:
    """Raise `UsageError` if the `temporalio` package is not installed."""
    if find_spec("temporalio") is None:
        raise UsageError(
            "Temporal needs the [temporal] extra, and temporalio is not installed",
            'run `pip install ".[temporal]"` in a clone of council_flow',
            code="missing-extra",
        )


def serve(task_queue: str, jobs: int, allow_host: Sequence[str], say: Say) -> None:
    """Run a Temporal worker on the task queue, with `jobs` councils at a time, until interrupted."""
    _require_temporal()
    from council_flow.batch.temporal import work

    asyncio.run(work(task_queue, jobs, allow_host, say))
