"""Reaching Temporal, and the engine that hands councils to it."""

import asyncio
import contextlib
import hashlib
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from council_flow.batch.driver import Engine
from council_flow.batch.temporal.workflow import REFUSED, WORKFLOW
from council_flow.errors import CouncilError, UsageError
from council_flow.journal.log import read_state
from council_flow.journal.state import State

T = TypeVar("T")

DEFAULT_ADDRESS = "localhost:7233"
_CONNECT_SECONDS = 30
_OUTAGE_SECONDS = 60
_PASSING = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.DEADLINE_EXCEEDED,
)
_SETTINGS = "TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS"


async def connect(task_queue: str) -> tuple[Client, bool]:
    """A client with the SDK's usual settings, and whether any worker has polled the queue lately."""
    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError) as error:
        raise UsageError(f"cannot read Temporal's settings: {error}", f"check {_SETTINGS}") from None
    address = config.setdefault("target_host", DEFAULT_ADDRESS)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            client = await Client.connect(**config)
            queue = await client.workflow_service.describe_task_queue(
                DescribeTaskQueueRequest(
                    namespace=client.namespace,
                    task_queue=TaskQueue(name=task_queue),
                    task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
                )
            )
    except (RuntimeError, ValueError, OSError, RPCError) as error:
        raise UsageError(
            f"cannot use Temporal at {address}: {str(error) or 'it did not answer'}",
            f"start a server (`temporal server start-dev`), or check {_SETTINGS}",
        ) from None
    return client, bool(queue.pollers)


@contextlib.asynccontextmanager
async def temporal_engine(task_queue: str, say: Callable[[str], None]) -> AsyncIterator[Engine]:
    client, polled = await connect(task_queue)
    if not polled:
        say(f"Waiting for a worker. Start one with: council worker --task-queue {task_queue}")

    async def run(run_dir: Path) -> State:
        try:
            await _hand_over(client, task_queue, run_dir.absolute())
        except WorkflowFailureError as failure:
            raise _explained(failure) from None
        except RPCError as error:
            raise CouncilError(
                f"lost the Temporal server: {error}",
                "when it is back, run the same command again; every finished call is kept",
            ) from None
        return read_state(run_dir)

    yield run


async def _hand_over(client: Client, task_queue: str, run_dir: Path) -> None:
    name = f"council-{hashlib.sha256(os.fsencode(run_dir)).hexdigest()[:24]}"
    try:
        # One that a killed command left in the queue gives way. The journal holds all that it did.
        handle = await _through_outages(
            lambda: client.start_workflow(
                WORKFLOW,
                str(run_dir),
                id=name,
                task_queue=task_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
            )
        )
        await _through_outages(handle.result)
    except asyncio.CancelledError:
        with contextlib.suppress(RPCError):
            await client.get_workflow_handle(name).cancel(rpc_timeout=timedelta(seconds=5))
        raise


async def _through_outages(request: Callable[[], Awaitable[T]]) -> T:
    """A council may take hours, and a restarted server or a dropped connection must not end the batch."""
    deadline = 0.0
    while True:
        began = time.monotonic()
        try:
            return await request()
        except RPCError as error:
            now = time.monotonic()
            if not deadline or now - began > _OUTAGE_SECONDS:
                deadline = now + _OUTAGE_SECONDS
            if error.status not in _PASSING or now > deadline:
                raise
        await asyncio.sleep(2)


def _explained(failure: BaseException) -> UsageError:
    while failure.__cause__:
        failure = failure.__cause__
    if isinstance(failure, ApplicationError) and failure.type == REFUSED:
        return UsageError(f"on the worker: {failure.message}", *failure.details)
    return UsageError(f"no worker finished it: {failure}", "see the workers' output")
