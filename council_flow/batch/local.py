"""The engine that runs councils in this process."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from council_flow.batch.driver import Engine
from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.model_ids import HOST
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model
from council_flow.runner.loop import SpendOptions, advance
from council_flow.runner.observer import Observer
from council_flow.runner.pool import Pool


class _Notices(Observer):
    """Passes on what a provider says, such as that it is downloading a model, and nothing about turns."""

    def event(self, state: State, event: ev.Event) -> None:
        pass


@contextlib.asynccontextmanager
async def local_engine(say: Callable[[str], None]) -> AsyncIterator[Engine]:
    """All councils share one pool, so each model's concurrency holds across them."""
    async with Pool() as pool:

        async def run(run_dir: Path) -> State:
            return await advance(run_dir, SpendOptions(), pool, _Notices(say))

        yield run


def default_jobs(models: Sequence[Model]) -> int:
    """Enough cases at once to keep the widest model busy. The embedded model is quickest on one prefix."""
    called = [model for model in models if model.id != HOST and model.provider != "local"]
    return max((model.concurrency or provider_for(model).concurrency for model in called), default=1)
