"""One writer for each run. The operating system releases a lock when its holder dies.

A run's lock is on the journal itself, so no file can be deleted to let a second writer in.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from council_flow import posix
from council_flow.errors import RunBusyError
from council_flow.files import JOURNAL, hint, private, storing

LOCK = ".lock"
_WAIT_FOR_READERS = 30.0
"""Seconds. A reader holds the lock only while it rebuilds the derived files."""


def lock_for_writing(journal: IO[bytes], run_dir: Path) -> None:
    """Become the run's one writer, for as long as its open journal stays open.

    Raises `RunBusyError` if another writer has the run, or if readers keep it locked for 30 seconds.
    """
    deadline = time.monotonic() + _WAIT_FOR_READERS
    while not posix.try_lock(journal):
        if is_held(run_dir) or time.monotonic() > deadline:
            raise busy_error(run_dir)
        time.sleep(0.02)


@contextlib.contextmanager
def without_writer(run_dir: Path) -> Iterator[bool]:
    """Hold a shared lock that keeps writers out of a run during the block, and yield `True`.

    If the run already has a writer, yield `False` and lock nothing. If the journal cannot be opened or
    locked, yield `True` without a lock.
    """
    with contextlib.ExitStack() as stack:
        try:
            journal = stack.enter_context((run_dir / JOURNAL).open("rb"))
            free = posix.try_lock(journal, shared=True)
        except OSError:  # There is no journal, or no lock that a writer could hold.
            free = True
        yield free


@contextlib.contextmanager
def creating(run_dir: Path) -> Iterator[None]:
    """Lock a new run's `.lock` file during the block, so that only one process writes the first entry.

    Raises `RunBusyError` at once if another process has that lock.
    """
    with storing(run_dir / LOCK), open(run_dir / LOCK, "ab", opener=private) as file:
        if not posix.try_lock(file):
            raise busy_error(run_dir)
        yield


def is_held(run_dir: Path) -> bool:
    """Tell whether a process is writing to the run."""
    with without_writer(run_dir) as free:
        return not free


def busy_error(run_dir: Path) -> RunBusyError:
    """Make the error for a run that another process is writing to."""
    return RunBusyError(
        f"another process is writing to {run_dir}", f"wait for it, or watch it: {hint(run_dir, 'status')}"
    )
