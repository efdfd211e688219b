"""What many runs share: connections, each model's concurrency, and one cap."""

import asyncio
import itertools
import math
from pathlib import Path
from types import TracebackType
from typing import Self

from msgspec.structs import replace

from council_flow.cost.budget import calls_made, may_cost_money
from council_flow.cost.estimate import CostEstimate, remaining
from council_flow.cost.ledger import Amount, Applicant, Ledger
from council_flow.errors import UsageError
from council_flow.events import Subscriber
from council_flow.journal.lock import busy_error, is_held
from council_flow.journal.log import read_state
from council_flow.journal.state import State
from council_flow.records.spec import Budget
from council_flow.runner import loop
from council_flow.runner.options import SpendOptions
from council_flow.runner.pool import Pool
from council_flow.runner.stream import Publisher


class Engine:
    """Lets the runs of one event loop share connections, each model's `concurrency` and one cap.

    It belongs to the first event loop that uses it, so use it with the `_async` functions.

    Args:
        max_usd: The most that all its runs may spend together. Each run's own cap holds too. It is no
            consent, so a run that costs money still needs `confirm`.
        for_server: Wait for the disk in threads, so that no run holds up the event loop, and try again
            after a while to set up a model that could not be. With over eight runs under way, a finished
            run's reports and `result.json` are written a few seconds after its result is returned, or when
            the engine is closed.

    Example:
        async with Engine(max_usd=5) as engine:
            results = await asyncio.gather(*(run_async(plan, confirm=True, engine=engine) for plan in plans))
    """

    def __init__(self, *, max_usd: float | None = None, for_server: bool = False) -> None:
        self.max_usd = max_usd
        self._ledger = Ledger(Budget().with_caps(max_usd, None), Amount())
        self._places = itertools.count()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._advancing: dict[Path, Publisher] = {}
        """The runs that are under way, or are waiting for a share of the cap, by their real paths."""
        self._pool = Pool(for_server, self._advancing)

    @property
    def left_usd(self) -> float | None:
        """Return what is left of the cap, with calls in flight at their worst case. `None` without a cap."""
        left = self._ledger.left().usd
        return None if math.isinf(left) else left

    async def advance(
        self,
        run_dir: Path,
        spend: SpendOptions,
        subscriber: Subscriber | None,
        first_estimate: CostEstimate | None = None,
    ) -> State:
        """Take a run as far as it can go, and return its state.

        If the engine has a cap and the run costs money, the run first waits for a share of that cap. Refuses
        a run that is already being advanced, here or in another process, and a call from a second event loop.
        Programs do not call this, but pass `engine=` to `run_async` or `advance_async`.

        The `first_estimate`, which was made to create the run, spares making another if nothing has happened.
        """
        self._require_own_loop()
        real_path = run_dir.resolve()
        # Refused before it gets a share, which would be charged with all that the other writer spends.
        if real_path in self._advancing or is_held(run_dir):
            raise busy_error(run_dir)
        publisher = Publisher(run_dir, subscriber)
        self._advancing[real_path] = publisher
        try:
            with publisher.under_way():
                if self.max_usd is not None:
                    state = read_state(run_dir)
                    if not state.is_closed and may_cost_money(state.plan):
                        ahead = _ahead_of(state, first_estimate)
                        return await self._advance_in_shares(run_dir, state, ahead, spend, publisher)
                return await loop.advance(run_dir, spend, self._pool, publisher)
        finally:
            del self._advancing[real_path]

    def pause(self, run_dir: Path, paused: bool = True) -> None:
        """Have a run that is under way start no more calls, and stop as `ready` once those in flight end.

        Args:
            run_dir: The run's directory. A run that this engine is not advancing is left alone.
            paused: `False` takes back a pause that has not stopped the run yet.

        Example:
            engine.pause(run.run_dir)
        """
        publisher = self._advancing.get(run_dir.resolve())
        if publisher:
            publisher.is_paused = paused

    def _require_own_loop(self) -> None:
        """Tie the engine to the first event loop that uses it, and refuse any other.

        On a second loop, the connections and queues would fail with calls in flight.
        """
        running = asyncio.get_running_loop()
        if self._loop is None:
            self._loop = running
        elif self._loop is not running:
            raise UsageError(
                "this engine belongs to another event loop, and each blocking call has a loop of its own",
                "await `run_async` or `advance_async` for all of an engine's runs, inside one `asyncio.run`",
            )

    async def _advance_in_shares(
        self, run_dir: Path, state: State, ahead: CostEstimate, spend: SpendOptions, publisher: Publisher
    ) -> State:
        """Advance a run that costs money, under a share of the cap that it holds for as long as it runs.

        `state` is the run's state beforehand. It is returned as it is if the run is never advanced.
        `ahead` estimates its remaining turns.
        """
        own_cap = Budget(state.own_max_usd).with_caps(spend.max_usd, None)
        # A call that an earlier process left open may turn out to have cost nothing. Counting it as this
        # engine's keeps its reservation from becoming money that the run could spend outside the cap.
        spent_before = sum(call.charge for call in state.calls.values() if call.end)
        spent_before += state.charged_for_searches
        applicant = Applicant(
            run_dir,
            place=next(self._places),
            need=Amount.worst(ahead),
            own_cap=Amount.cap(own_cap),
            charged=Amount(spent_before, calls_made(state)),
        )
        if not self._ledger.is_free(applicant.need):
            publisher.notice("Waiting for other runs, which hold the rest of the cap")

        async def advance_under(cap: Amount) -> State:
            nonlocal spend
            with_share = replace(spend, share_usd=cap.usd)
            # The journal keeps the consent. Giving it again with a top-up would buy one more round.
            spend = replace(spend, confirm=False, auto_continue=False)
            return await loop.advance(run_dir, with_share, self._pool, publisher)

        ending = await self._ledger.spend_in_shares(applicant, advance_under)
        return ending.state if ending else state

    async def aclose(self) -> None:
        """Close the connections and stop any embedded model. A later run opens them again."""
        pool, self._pool = self._pool, Pool(self._pool.for_server, self._advancing)
        await pool.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self.aclose()


def _ahead_of(state: State, first_estimate: CostEstimate | None) -> CostEstimate:
    """Estimate a run's remaining turns, unless its first estimate still holds."""
    has_changed = state.calls or state.messages or state.plan is not state.started.plan
    return remaining(state) if has_changed or first_estimate is None else first_estimate
