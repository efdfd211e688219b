"""The reports that a crowded server has yet to write.

Rendering a run's reports takes more CPU time than delivering its answer. When many runs end together, each
answer would wait behind the reports of all the others, which nobody is waiting for.
"""

import asyncio
import contextlib
import logging
from collections import deque
from pathlib import Path

from council_flow.errors import CouncilError
from council_flow.journal.log import read_state
from council_flow.report.files import write_derived
from council_flow.runner.schedule import run_status

CROWD = 8
"""A server with more runs than this under way is crowded."""
DELAY_SECONDS = 2.0
_LONGEST = 200
"""Past this many waiting runs, a run writes its own files, so that a shutdown never has long to wait."""


class ReportBacklog:
    """Writes the derived files of closed runs a little later, one run at a time."""

    def __init__(self) -> None:
        self._waiting: deque[Path] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()

    def take(self, run_dir: Path, runs_under_way: int) -> bool:
        """Queue a closed run if the server is crowded or still has a backlog, and tell whether it did."""
        if not (runs_under_way > CROWD or self._waiting) or len(self._waiting) >= _LONGEST:
            return False
        self._waiting.append(run_dir)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        return True

    async def _write_all(self) -> None:
        """Wait for the crowd to pass, and then write until no run is left. A failure is only logged."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), DELAY_SECONDS)
        while self._waiting:
            run_dir = self._waiting.popleft()
            try:
                await asyncio.to_thread(_write_files, run_dir)
            except Exception as error:
                trace = None if isinstance(error, CouncilError) else error
                log = logging.getLogger(__name__)
                log.error("cannot write the reports of %s: %s", run_dir.name, error, exc_info=trace)

    async def aclose(self) -> None:
        """Write what is left, with no further delay."""
        self._closing.set()
        if self._writer:
            await self._writer


def _write_files(run_dir: Path) -> None:
    """Write a closed run's derived files. It never changes again, so this needs no lock."""
    state = read_state(run_dir)
    write_derived(run_dir, state, run_status(state))
