"""One command's work on a batch: check the cases, run what is left, and write the results."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from council_flow.api.options import PlanOptions
from council_flow.batch.cases import read_cases
from council_flow.batch.driver import Driver, Watcher, default_jobs, local_engine
from council_flow.batch.folder import Folder, Kind, default_folder
from council_flow.batch.preflight import Preflight, check_cases
from council_flow.batch.results import Json, write_results
from council_flow.batch.temporal import TEMPORAL_JOBS, require_extra
from council_flow.batch.work import Work
from council_flow.project import find_project
from council_flow.records.spec import Spec
from council_flow.runner.options import RunOptions


@dataclass(frozen=True)
class BatchOptions:
    """The arguments of `council batch`, but for the spec."""

    cases: Path
    output: Path | None = None
    caps: tuple[float | None, int | None] = (None, None)
    """Dollars and calls for the whole batch. The spec's own budget holds for each council."""
    jobs: int | None = None
    engine: Literal["local", "temporal"] = "local"
    task_queue: str = "council"
    shaping: PlanOptions = field(default_factory=PlanOptions)
    options: RunOptions = field(default_factory=RunOptions)


class Batch:
    """One spec over a file of cases. Call `run` inside `with batch.checked()`."""

    kind: Kind = "batch"

    def __init__(self, spec: Spec, given: BatchOptions) -> None:
        if remote := given.engine == "temporal":
            require_extra()
        project = find_project(given.shaping.cwd)
        self.cases = read_cases(given.cases, project)
        path = given.output or default_folder(project, self.kind, spec.name, given.cases)
        self.folder = Folder(path, self.kind)
        self.work = Work(spec, given.shaping, replace(given.options, elsewhere=remote), self.folder)
        self._given = given

    @contextlib.contextmanager
    def checked(self) -> Iterator[Preflight]:
        """Lock the folder, and check and price every case. Nothing is written or spent."""
        with self.folder:
            budget = self.folder.budget.with_caps(*self._given.caps)
            yield check_cases(self.work, self.cases, budget)

    def run(self, ahead: Preflight, watcher: Watcher) -> Json:
        """Agree to the cost, run what is left, and return the summary. After Ctrl-C its status is `ready`."""
        driver = Driver(self.work, ahead.left, agreed=ahead.paid)
        try:
            asyncio.run(self._drive(driver, ahead, watcher))
        except KeyboardInterrupt:
            if not self.folder.created:
                raise
        return self._write_results(driver)

    async def _drive(self, driver: Driver, ahead: Preflight, watcher: Watcher) -> None:
        if self._given.engine == "temporal" and ahead.left:
            from council_flow.batch.temporal.client import temporal_engine

            engine, jobs = temporal_engine(self._given.task_queue, watcher.notice), TEMPORAL_JOBS
        else:
            engine, jobs = local_engine(watcher.notice), default_jobs(ahead.models)
        async with engine as started:
            self.folder.create(ahead.budget)
            await driver.run(started, watcher, self._given.jobs or jobs)

    def _write_results(self, driver: Driver) -> Json:
        return write_results(self.work, self.cases.cases, driver)
