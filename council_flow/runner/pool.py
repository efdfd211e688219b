"""The providers of an engine, shared by all of its runs so that each model's concurrency holds."""

import asyncio
import threading
from collections.abc import Callable, Sized
from pathlib import Path

from council_flow.errors import CouncilError, UsageError
from council_flow.providers.base import Provider
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model
from council_flow.runner.backlog import ReportBacklog

RETRY_SET_UP_SECONDS = 5.0
"""How long a server goes on giving the error of a model that could not be set up."""


class Pool:
    """One provider for each model, with the slots for its calls."""

    def __init__(self, for_server: bool = False, under_way: Sized = ()) -> None:
        """Start with no providers. `for_server` is as for `Engine`, and `under_way` holds that one's runs."""
        self.for_server = for_server
        self._providers: list[Provider] = []
        self._slots: dict[tuple[str, str | None], asyncio.Semaphore] = {}
        self._prepared: dict[Provider, CouncilError | None] = {}
        self._preparing = asyncio.Lock()
        self._backlog = ReportBacklog()
        self._under_way = under_way

    def provider(self, model: Model) -> Provider:
        """Return a model's provider, which is made the first time that it is asked for."""
        for provider in self._providers:
            if provider.model == model:
                return provider
        provider = provider_for(model)
        self._providers.append(provider)
        return provider

    async def prepared(self, model: Model, notify: Callable[[str], None]) -> Provider:
        """Return a model's provider, set up once. If that failed, everyone who asks gets the same error."""
        provider = self.provider(model)
        if provider not in self._prepared:
            async with self._preparing:
                if provider not in self._prepared:
                    try:
                        await provider.prepare(notify)
                        self._prepared[provider] = None
                    except CouncilError as error:
                        self._prepared[provider] = error
                    except Exception as error:  # A plug-in's bug must not cost the other seats their replies.
                        self._prepared[provider] = UsageError(
                            f"setting up {model.id} raised {type(error).__name__}: {error}",
                            "repair its provider, or choose another model",
                        )
                    if self.for_server and self._prepared[provider]:
                        loop = asyncio.get_running_loop()
                        loop.call_later(RETRY_SET_UP_SECONDS, self._prepared.pop, provider)
        if failure := self._prepared[provider]:
            raise failure
        return provider

    def slot(self, model: Model) -> asyncio.Semaphore:
        """Return the semaphore that limits a model's calls in flight.

        Aliases of one model on one server share it. The first to call sets its size.
        """
        # Embedded models take turns on the same cores, and waiting here is not part of a call's timeout.
        key = ("local", None) if model.provider == "local" else (model.id, model.base_url)
        if key not in self._slots:
            self._slots[key] = asyncio.Semaphore(model.concurrency or self.provider(model).concurrency)
        return self._slots[key]

    async def on_disk(self, write: Callable[[], None]) -> None:
        """Call a function that waits for the disk. A server does so in a thread, so its other runs go on.

        Even if the caller is cancelled, the function has ended by the time that this does.
        """
        if not self.for_server:
            write()
            return
        ended = threading.Event()

        def write_and_tell() -> None:
            try:
                write()
            finally:
                ended.set()

        writing = asyncio.get_running_loop().run_in_executor(None, write_and_tell)
        try:
            await asyncio.shield(writing)
        except asyncio.CancelledError:
            ended.wait()  # It may be storing a reply that has been paid for.
            raise

    def writes_later(self, run_dir: Path) -> bool:
        """Take over the writing of a closed run's reports if this is a crowded server's pool, and say so."""
        return self.for_server and self._backlog.take(run_dir, len(self._under_way))

    async def aclose(self) -> None:
        """Write any reports that are waiting, and close every provider that the pool has made."""
        await self._backlog.aclose()
        for provider in self._providers:
            await provider.aclose()
