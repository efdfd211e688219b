"""The embedded runtime: `local`, `local:tiny`, `local:FILE.gguf` and `local:OWNER/REPO/FILE.gguf`."""

import asyncio
import concurrent.futures
import importlib.util
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from council_flow.errors import UsageError
from council_flow.providers.base import OnText, Provider, Reply, Request, check_params
from council_flow.providers.local import advice, catalog, completion, store
from council_flow.providers.local.engine import Engine, engine_for, threads
from council_flow.providers.local.header import trained_window
from council_flow.records.usage import Failure

T = TypeVar("T")

_EXTRA = ("xllamacpp", "huggingface_hub", "gguf", "numpy")


class LocalProvider(Provider):
    concurrency = 1
    timeout = 1800.0

    _engine: Engine | None = None
    _window = 0

    def check(self) -> None:
        source = catalog.source_of(self.model)
        if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
            raise UsageError(
                f"the model {self.model.id} needs the [local] extra, and {missing[0]} is not installed",
                'run `pip install ".[local]"` in a clone of council_flow, or '
                '`pip install "council-flow[local] @ git+URL"` with its URL; or choose another --model',
            )
        check_params(self.model)
        threads()
        if isinstance(source, Path):
            self._window_for(source)

    async def prepare(self, notify: OnText) -> None:
        source = catalog.source_of(self.model)
        if isinstance(source, catalog.Builtin):
            notify(advice.notice(source))
        await _in_thread(self._load, notify)

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        engine = self._engine
        if engine is None or not engine.alive:
            try:
                engine = await _in_thread(self._load, lambda line: None)
            except UsageError as error:
                return Reply(failure=Failure("bad-request", error.message, error.help, billed=False))
        return await completion.complete(engine, self._window, self.model.params, request, on_text)

    def _load(self, report: store.Report) -> Engine:
        path = store.model_file(catalog.source_of(self.model), report)
        self._window = self._window_for(path)
        self._engine = engine_for(path, self._window)
        return self._engine

    def _window_for(self, path: Path) -> int:
        trained = trained_window(path)
        if (self.model.context_window or 0) > trained:
            raise UsageError(
                f"{self.model.id} was trained for a window of {trained:,} tokens",
                f"set context_window to {trained} or less",
            )
        return self.model.context_window or catalog.file_window(path)


async def _in_thread(work: Callable[[store.Report], T], notify: OnText) -> T:
    """Run blocking work, which stops at its next report once cancelled.

    The thread is a daemon: with `asyncio.to_thread`, Ctrl-C would wait for a stalled download.
    """
    loop = asyncio.get_running_loop()
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()
    waiting = asyncio.wrap_future(outcome)

    def report(line: str) -> None:
        if waiting.cancelled():
            raise asyncio.CancelledError
        if line:
            loop.call_soon_threadsafe(notify, line)

    def run() -> None:
        try:
            outcome.set_result(work(report))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await waiting
