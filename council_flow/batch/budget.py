"""Writing a council's share of a batch's cap into its journal, and taking back what it did not spend."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from council_flow.batch.folder import Folder
from council_flow.cost.ledger import Amount
from council_flow.errors import RunBusyError
from council_flow.files import JOURNAL
from council_flow.journal import events as ev
from council_flow.journal.log import Journal, read_state
from council_flow.journal.state import State
from council_flow.records.spec import Budget
from council_flow.report.files import write_derived
from council_flow.runner.schedule import run_status

T = TypeVar("T")
Say = Callable[[str], None]


async def retry_while_locked(attempt: Callable[[], Awaitable[T]], run_dir: Path, say: Say) -> T:
    """Await `attempt` and return its result, retrying each second while the run is locked.

    There is no time limit, and `say` is told once of the wait. The lock's holder may be a worker that an
    earlier command left running.
    """
    told = False
    while True:
        try:
            return await attempt()
        except RunBusyError:
            if not told:
                say(f"Waiting for the process that is writing to {run_dir}")
            told = True
            await asyncio.sleep(1)


async def grant(run_dir: Path, cap: Amount, agreed: bool, say: Say) -> None:
    """Record a run's new cap in its journal and, if `agreed`, consent to all of its rounds.

    This waits for the run's lock. A closed run is left unchanged.
    """

    async def attempt() -> None:
        with Journal(run_dir) as journal:
            state = journal.state
            if not state.is_closed and cap != Amount.cap(state.budget):
                journal.append(ev.BudgetSet(*cap.caps()))
            if not state.is_closed and agreed and state.consent != "all":
                journal.append(ev.Consented("all"))

    await retry_while_locked(attempt, run_dir, say)


def may_spend(state: State) -> bool:
    """Tell whether the run could still make a call.

    It cannot once it is closed, or when it only awaits a host's synthesis and has no assessors.
    """
    if state.is_closed:
        return False
    if state.plan.assessors:  # They are called after a host's synthesis too.
        return True
    return run_status(state).status != "awaiting-synthesis"


async def take_back(run_dir: Path, budget: Budget, say: Say) -> State:
    """Lower a run's cap to what it has spent, so that no late worker can spend what others are given.

    Only the kinds of cap that the batch's `budget` sets are lowered. This waits for the run's lock, rewrites
    stale derived files, and returns the run's state.
    """

    async def attempt() -> State:
        """Lower the run's cap if it may still spend, and rewrite its derived files if they are stale."""
        with Journal(run_dir) as journal:
            state = journal.state
            cap = Amount.cap(state.budget)
            stopped = state.stopped
            lowered = cap.least(Amount.charged(state).where_capped(budget))
            changed = lowered != cap and may_spend(state)
            if changed:
                journal.append(ev.BudgetSet(*lowered.caps()))
                if stopped:  # A new cap clears the reason why the run stopped, which still holds.
                    journal.append(stopped)
            if changed or not _is_rendered(run_dir):
                write_derived(run_dir, state, run_status(state))
            return state

    return await retry_while_locked(attempt, run_dir, say)


async def reclaim(folder: Folder, say: Say) -> Amount:
    """Apply `take_back` to the batch's open or stale runs, and return what all its runs have spent.

    This frees the shares of the cap that an earlier command allotted.
    """
    spent = Amount()
    for run_dir in folder.run_dirs():
        state = read_state(run_dir)
        if not (state.is_closed and _is_rendered(run_dir)):
            state = await take_back(run_dir, folder.budget, say)
        spent += Amount.charged(state)
        await asyncio.sleep(0)  # Lets Ctrl-C in.
    return spent


def _is_rendered(run_dir: Path) -> bool:
    """Tell whether a run's report.html exists and is at least as new as its journal.

    A kill just after the last journal entry leaves it stale.
    """
    report = run_dir / "report.html"
    return report.is_file() and report.stat().st_mtime_ns >= (run_dir / JOURNAL).stat().st_mtime_ns
