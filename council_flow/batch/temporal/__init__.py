"""Running councils on other machines, through Temporal.

The command that was given the cases stays in charge of the order and the cap. It starts one small workflow
for each council, so no history or payload grows with the batch.
"""

import asyncio
from collections.abc import Callable, Sequence
from importlib.util import find_spec

from council_flow.errors import UsageError

TEMPORAL_JOBS = 32
"""How many cases are handed out at a time, unless --jobs says otherwise."""


def require_extra() -> None:
    if find_spec("temporalio") is None:
        raise UsageError(
            "Temporal needs the [temporal] extra, and temporalio is not installed",
            'run `pip install ".[temporal]"` in a clone of council_flow',
        )


def serve(task_queue: str, jobs: int, allow_host: Sequence[str], say: Callable[[str], None]) -> None:
    """Be a worker on the task queue until interrupted."""
    require_extra()
    from council_flow.batch.temporal.worker import work

    asyncio.run(work(task_queue, jobs, allow_host, say))
