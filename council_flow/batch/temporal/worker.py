"""A worker: takes run directories from Temporal, and advances each as its journal allows."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from council_flow.batch.budget import retry_while_locked
from council_flow.batch.driver import Engine, local_engine
from council_flow.batch.folder import state_of
from council_flow.batch.temporal.client import connect
from council_flow.batch.temporal.workflow import ACTIVITY, HEARTBEAT, REFUSED, Council
from council_flow.errors import CouncilError, UsageError
from council_flow.runner.preflight import require_allowed_hosts
from council_flow.runner.schedule import run_status


async def work(task_queue: str, jobs: int, allow_host: Sequence[str], say: Callable[[str], None]) -> None:
    """Work until cancelled. The councils in hand then go to other workers."""
    client, _ = await connect(task_queue)
    async with local_engine(say) as engine:
        worker = Worker(
            client,
            task_queue=task_queue,
            workflows=[Council],
            activities=[_Councils(engine, allow_host, say).advance],
            max_concurrent_activities=jobs,
            max_heartbeat_throttle_interval=HEARTBEAT,
            # Replaying so short a history costs less than waiting for a dead worker that had it cached.
            max_cached_workflows=0,
        )
        async with worker:
            say(f"Working on the task queue {task_queue}. Ctrl-C stops.")
            await asyncio.Event().wait()


class _Councils:
    def __init__(self, engine: Engine, allow_host: Sequence[str], say: Callable[[str], None]) -> None:
        self._engine, self._allow_host, self._say = engine, allow_host, say

    @activity.defn(name=ACTIVITY)
    async def advance(self, run_dir: str) -> None:
        beating = asyncio.create_task(_beat())
        try:
            await self._advance(Path(run_dir))
        except CouncilError as error:
            self._say(f"{run_dir}: {error}")
            raise ApplicationError(error.message, error.help, type=REFUSED) from None
        except asyncio.CancelledError:
            # Temporal hands it out again if it is still wanted. A benign failure logs no traceback.
            self._say(f"{run_dir}: interrupted")
            raise ApplicationError("interrupted", category=ApplicationErrorCategory.BENIGN) from None
        finally:
            beating.cancel()

    async def _advance(self, run_dir: Path) -> None:
        state = state_of(run_dir)
        if state is None:
            raise UsageError(
                f"there is no run at {run_dir}", "put --output on storage that every worker has at that path"
            )
        # The keys are this machine's, so it decides where they may be sent.
        require_allowed_hosts(state.plan, self._allow_host)
        self._say(f"{run_dir}: started")
        # A worker that was presumed dead may still hold the run. It lets go at its next heartbeat.
        state = await retry_while_locked(lambda: self._engine(run_dir), run_dir, self._say)
        self._say(f"{run_dir}: {run_status(state).status}")


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(HEARTBEAT.total_seconds())
