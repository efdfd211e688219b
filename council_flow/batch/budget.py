"""One cap over many councils, with no lock between them.

Each council is allotted a cap of its own out of what the batch has left, and that cap goes into its journal.
Whoever runs the council, on any machine, need only keep to it. What it does not spend is taken back.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Self, TypeVar

from council_flow.batch.folder import Folder
from council_flow.cost.estimate import Estimate
from council_flow.errors import RunBusyError
from council_flow.files import JOURNAL
from council_flow.frozen import frozen
from council_flow.journal import events as ev
from council_flow.journal.log import Journal, read_state
from council_flow.journal.state import State
from council_flow.records.spec import Budget
from council_flow.report.files import write_derived
from council_flow.runner.schedule import run_status

T = TypeVar("T")
Say = Callable[[str], None]


@frozen
class Amount:
    """Dollars and calls. Infinity stands for no cap."""

    usd: float = 0.0
    calls: float = 0

    @classmethod
    def cap(cls, budget: Budget) -> Self:
        return cls(*(math.inf if cap is None else cap for cap in (budget.max_usd, budget.max_calls)))

    @classmethod
    def charged(cls, state: State | None) -> Self:
        """What a run has spent, with calls in doubt at their worst case."""
        return cls(state.charged, len(state.calls)) if state else cls()

    @classmethod
    def worst(cls, ahead: Estimate) -> Self:
        return cls(ahead.worst_usd or 0.0, ahead.calls)

    @classmethod
    def projected(cls, ahead: Estimate) -> Self:
        """The least under which the turns are projected to end."""
        return cls(ahead.needs_usd, ahead.calls)

    def caps(self) -> tuple[float | None, int | None]:
        return None if math.isinf(self.usd) else self.usd, None if math.isinf(self.calls) else int(self.calls)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.usd + other.usd, self.calls + other.calls)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(max(self.usd - other.usd, 0.0), max(self.calls - other.calls, 0))

    def where_capped(self, budget: Budget) -> "Amount":
        """This amount, but unlimited in whatever the budget does not cap."""
        return Amount(
            math.inf if budget.max_usd is None else self.usd,
            math.inf if budget.max_calls is None else self.calls,
        )

    def least(self, other: "Amount") -> "Amount":
        return Amount(min(self.usd, other.usd), min(self.calls, other.calls))

    def covers(self, other: "Amount") -> bool:
        return self.usd >= other.usd and self.calls >= other.calls


@frozen
class Allotment:
    """The share of the batch's cap that one council holds."""

    amount: Amount
    rest: Amount | None
    """What the batch had left, if no other council held any of it."""

    def was_all(self, part: str) -> bool:
        """Whether it held every dollar (`usd`), or every call (`calls`), that the batch had left."""
        return self.rest is not None and getattr(self.amount, part) >= getattr(self.rest, part)


class Ledger:
    """What the batch has spent, and what the councils under way hold of the rest."""

    def __init__(self, budget: Budget, spent: Amount) -> None:
        self.spent = spent
        self.exhausted = False
        """Set once a council could not go on with all that was left."""
        self.closed = False
        """Set once the batch must start no other council."""
        self._cap = Amount.cap(budget)
        self._held: dict[int, Amount] = {}
        self._waiting: set[int] = set()
        self._changed = asyncio.Event()

    def admits(self, whole: Amount) -> bool:
        """Whether a case that needs this much may start. Once the cap has stopped one, it has to fit."""
        return not self.closed and (not self.exhausted or (self._cap - self.spent).covers(whole))

    async def allot(self, place: int, need: Amount, whole: Amount) -> Allotment | None:
        """Wait for `need`, or for all that is left. The earliest `place` goes first, so cases end whole.

        `None` when the ledger no longer `admits` the `whole`, which is nothing for a case under way.
        """
        self._waiting.add(place)
        try:
            while self.admits(whole):
                free = self._cap - sum(self._held.values(), self.spent)
                if place == min(self._waiting) and (free.covers(need) or not self._held):
                    alone = not self._held
                    # Twice the need leaves room for retries.
                    self._held[place] = free.least(need + need)
                    return Allotment(self._held[place], free if alone else None)
                self._changed.clear()
                await self._changed.wait()
            return None
        finally:
            self._waiting.discard(place)
            self._changed.set()

    def settle(self, place: int, spent: Amount) -> None:
        del self._held[place]
        self.spent += spent
        self._changed.set()


async def retry_while_locked(attempt: Callable[[], Awaitable[T]], run_dir: Path, say: Say) -> T:
    """Wait out another writer of the run, such as a worker that an earlier command left at it."""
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
    """Write a council's cap, and the batch's consent, into its journal."""

    async def attempt() -> None:
        with Journal(run_dir) as journal:
            state = journal.state
            if not state.is_closed and cap != Amount.cap(state.budget):
                journal.append(ev.BudgetSet(*cap.caps()))
            if not state.is_closed and agreed and state.consent != "all":
                journal.append(ev.Consented("all"))

    await retry_while_locked(attempt, run_dir, say)


def may_spend(state: State) -> bool:
    """Whether anything could lead the run to another call."""
    return not state.is_closed and (
        bool(state.plan.judge or state.plan.checker) or run_status(state).status != "awaiting-synthesis"
    )


async def take_back(run_dir: Path, budget: Budget, say: Say) -> State:
    """Lower a run's cap to what it has spent, so that no late worker can spend what others are given."""

    async def attempt() -> State:
        with Journal(run_dir) as journal:
            state = journal.state
            cap, stopped = Amount.cap(state.budget), state.stopped
            lowered = cap.least(Amount.charged(state).where_capped(budget))
            changed = lowered != cap and may_spend(state)
            if changed:
                journal.append(ev.BudgetSet(*lowered.caps()))
                if stopped:
                    journal.append(stopped)
            if changed or not _is_rendered(run_dir):
                write_derived(run_dir, state, run_status(state))
            return state

    return await retry_while_locked(attempt, run_dir, say)


async def reclaim(folder: Folder, say: Say) -> Amount:
    """Take back what an earlier command allotted, and add up all that was ever spent."""
    spent = Amount()
    for run_dir in folder.run_dirs():
        state = read_state(run_dir)
        if not (state.is_closed and _is_rendered(run_dir)):
            state = await take_back(run_dir, folder.budget, say)
        spent += Amount.charged(state)
        await asyncio.sleep(0)  # Lets Ctrl-C in.
    return spent


def _is_rendered(run_dir: Path) -> bool:
    """Whether a run's report is current. A kill just after its last event leaves it stale."""
    report = run_dir / "report.html"
    return report.is_file() and report.stat().st_mtime_ns >= (run_dir / JOURNAL).stat().st_mtime_ns
