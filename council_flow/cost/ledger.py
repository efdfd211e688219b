"""One cap over many runs, with no lock between them. Batches and engines both use it.

Each run is allotted a cap of its own out of what is left, and that cap goes into its journal. Whoever
advances the run, on any machine, need only keep to it. What it does not spend is taken back.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, Self

from council_flow.cost.budget import calls_made
from council_flow.cost.estimate import CostEstimate
from council_flow.errors import CouncilError
from council_flow.files import JOURNAL
from council_flow.journal.log import read_state
from council_flow.journal.state import State
from council_flow.record import Record
from council_flow.records.spec import Budget


class Amount(Record):
    """Dollars and calls. Infinity stands for no cap."""

    usd: float = 0.0
    calls: float = 0

    @classmethod
    def cap(cls, budget: Budget) -> Self:
        """Return a budget's caps as an amount, with infinity for a cap that is not set."""
        return cls(*(math.inf if cap is None else cap for cap in (budget.max_usd, budget.max_calls)))

    @classmethod
    def charged(cls, state: State | None) -> Self:
        """Return what a run has spent, with calls in doubt at their worst case. `None` gives zero."""
        return cls(state.charged, calls_made(state)) if state else cls()

    @classmethod
    def worst(cls, ahead: CostEstimate) -> Self:
        """Return an estimate's worst-case dollars and its calls. An unknown cost counts as 0."""
        return cls(ahead.worst_usd or 0.0, ahead.calls)

    @classmethod
    def projected(cls, ahead: CostEstimate) -> Self:
        """Return the lowest cap under which the turns are projected to end."""
        return cls(ahead.needs_usd, ahead.calls)

    def caps(self) -> tuple[float | None, int | None]:
        """Return the amount as `(max_usd, max_calls)`, with `None` in place of infinity."""
        return None if math.isinf(self.usd) else self.usd, None if math.isinf(self.calls) else int(self.calls)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.usd + other.usd, self.calls + other.calls)

    def __sub__(self, other: "Amount") -> "Amount":
        """Subtract the dollars and the calls, stopping each at zero."""
        return Amount(max(self.usd - other.usd, 0.0), max(self.calls - other.calls, 0))

    def where_capped(self, budget: Budget) -> "Amount":
        """Return this amount, but unlimited in whatever the budget does not cap."""
        return Amount(
            math.inf if budget.max_usd is None else self.usd,
            math.inf if budget.max_calls is None else self.calls,
        )

    def least(self, other: "Amount") -> "Amount":
        """Return the lower dollars and the lower calls of two amounts, each taken separately."""
        return Amount(min(self.usd, other.usd), min(self.calls, other.calls))

    def covers(self, other: "Amount") -> bool:
        """Tell whether this amount is at least the other, in both dollars and calls."""
        return self.usd >= other.usd and self.calls >= other.calls


_LEAST_TOP_UP = Amount(0.001, 1)


class Allotment(Record):
    """The share of the cap that one run holds."""

    amount: Amount
    rest: Amount | None
    """What was left of the cap, if no other run held any of it."""

    def was_all(self, part: str) -> bool:
        """Tell whether it held every dollar (`usd`), or every call (`calls`), that was left."""
        return self.rest is not None and getattr(self.amount, part) >= getattr(self.rest, part)


class Applicant(Record):
    """A run that asks for a share of the cap."""

    run_dir: Path
    place: int
    """Its place in the queue. The earliest goes first, so that runs end whole when money is short."""
    need: Amount
    """The worst case of its remaining turns."""
    own_cap: Amount
    """The run's own cap, which no share raises."""
    charged: Amount
    """What it has spent already. That is not charged to the ledger again."""
    must_fit: Amount = Amount()
    """What has to be left for it to start at all, once the cap has stopped another run."""


class Ending(NamedTuple):
    """Where a run's shares took it."""

    state: State
    ran_out: bool
    """Whether it was stopped with all that was left of the shared cap."""


class Ledger:
    """What has been spent under one cap, and what the runs under way hold of the rest."""

    def __init__(self, budget: Budget, spent: Amount) -> None:
        self.spent = spent
        self.exhausted = False
        """Set once a run could not go on with all that was left."""
        self.closed = False
        """Set once no other run may start."""
        self._budget, self._cap = budget, Amount.cap(budget)
        self._held: dict[int, Amount] = {}
        self._holders: dict[int, tuple[Path, Amount]] = {}
        """The directory of each run that holds a share, and what it had spent when it got that."""
        self._waiting: set[int] = set()
        self._changed = asyncio.Event()

    def left(self) -> Amount:
        """Return what is left of the cap, after what the runs under way have spent so far.

        This reads the journal of each run that holds a share. The unspent part of a share counts as left.
        """
        spent = self.spent
        for place in self._holders:
            spent += self._used_by(place)
        return self._cap - spent

    def admits(self, must_fit: Amount) -> bool:
        """Tell whether new work may start.

        None may once the ledger is `closed`. Once it is `exhausted`, the unspent cap has to cover `must_fit`.
        Until then, any work may.
        """
        return not self.closed and (not self.exhausted or (self._cap - self.spent).covers(must_fit))

    def is_free(self, need: Amount) -> bool:
        """Tell whether `need` is available now, or no run holds a share and so waiting would free nothing."""
        return not self._held or self._unallotted().covers(need)

    async def spend_in_shares(
        self, applicant: Applicant, advance: Callable[[Amount], Awaitable[State]]
    ) -> Ending | None:
        """Call `advance` with a cap for the run, and again with a higher one for as long as that stops it.

        Each share is settled afterwards, even if `advance` raises. A run that is stopped with all that was
        left sets `exhausted`, and its `Ending` has `ran_out`. Return `None` if the ledger would not let the
        run start or go on.
        """
        place, need, charged = applicant.place, applicant.need, applicant.charged
        must_fit = applicant.must_fit
        while allotment := await self.allot(place, need, must_fit):
            self._holders[place] = applicant.run_dir, charged
            cap = applicant.own_cap.least((charged + allotment.amount).where_capped(self._budget))
            try:
                state = await advance(cap)
            except BaseException:
                self.settle(place, self._used_by(place))
                raise
            self.settle(place, Amount.charged(state) - charged)
            part = state.stopped.cap if state.stopped else None
            if part is None or getattr(cap, part) >= getattr(applicant.own_cap, part):
                return Ending(state, ran_out=False)
            if allotment.was_all(part):
                self.exhausted = True
                return Ending(state, ran_out=True)
            need, charged, must_fit = need + need + _LEAST_TOP_UP, Amount.charged(state), Amount()
        return None

    async def allot(self, place: int, need: Amount, must_fit: Amount) -> Allotment | None:
        """Wait until `need` is free or no other run holds a share, then hold a share of up to twice `need`.

        The lowest waiting `place` is served first, and its share is held until `settle`. Return `None` as
        soon as `admits(must_fit)` is false.
        """
        self._waiting.add(place)
        try:
            while self.admits(must_fit):
                if place == min(self._waiting) and self.is_free(need):
                    free, alone = self._unallotted(), not self._held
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
        """Release the share of the run at `place`, add `spent` to the total, and wake the runs that wait."""
        del self._held[place]
        self._holders.pop(place, None)
        self.spent += spent
        self._changed.set()

    def _unallotted(self) -> Amount:
        """Return the cap, less what has been settled and the shares that runs now hold."""
        return self._cap - sum(self._held.values(), self.spent)

    def _used_by(self, place: int) -> Amount:
        """Read what a run has spent of its share. If its journal cannot be read, all of the share counts."""
        run_dir, charged = self._holders[place]
        if not (run_dir / JOURNAL).exists():
            return Amount()
        try:
            return Amount.charged(read_state(run_dir)) - charged
        except CouncilError:
            return self._held[place]
