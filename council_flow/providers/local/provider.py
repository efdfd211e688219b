"""The provider of every `local` model."""

import asyncio
import concurrent.futures
import importlib.util
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from council_flow.errors import UsageError, option_name
from council_flow.local_catalog import Builtin
from council_flow.model_ids import AGENT_CLIS, API_KEYS
from council_flow.posix import find_program
from council_flow.profiles import PROFILES
from council_flow.providers.base import OnText, Provider, Reply, Request, check_params
from council_flow.providers.local import completion
from council_flow.providers.local.download import Report, model_file
from council_flow.providers.local.engine import LocalEngine, engine_for, memory_bound, threads
from council_flow.providers.local.source import read_header, source_of
from council_flow.records.usage import Failure

T = TypeVar("T")

_EXTRA = ("xllamacpp", "huggingface_hub", "gguf", "numpy")

_busy = threading.Lock()
"""Held while a model loads or answers. Each uses every core, and loading one may stop another."""


class LocalProvider(Provider):
    """Runs a model on this machine, after downloading and converting it if need be."""

    concurrency = 1
    timeout = 1800.0

    _file: Path | None = None
    _window = 0

    def check(self) -> None:
        """Refuse a missing [local] extra, and settings that cannot work, without downloading anything."""
        source = source_of(self.model)
        if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
            raise UsageError(
                f"the model {self.model.id} needs the [local] extra, and {missing[0]} is not installed",
                'run `pip install ".[local]"` in a clone of council_flow, or '
                '`pip install "council-flow[local] @ git+URL"` with its URL; '
                f"or choose another {option_name('model')}",
                code="missing-extra",
            )
        check_params(self.model)
        threads()
        memory_bound()
        if isinstance(source, Path):
            self._window_for(source)

    async def prepare(self, notify: OnText) -> None:
        """Warn of a built-in model's quality, fetch its file, and load it unless another model is busy."""
        source = source_of(self.model)
        if isinstance(source, Builtin):
            notify(quality_notice(source))
        file = await self._fetch(notify)
        # Loading now shows a bad file before any call. While another model answers, the first call loads it.
        if _busy.acquire(blocking=False):
            try:
                await self._load(file)
            finally:
                _busy.release()

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        """Wait until no local model is busy, then fetch and load this one if need be, and answer.

        It holds the process-wide `_busy` lock meanwhile. A `UsageError` becomes an unbilled failure.
        """
        # Runs in other threads have their own event loops, so an asyncio lock would not hold them off.
        while not _busy.acquire(blocking=False):
            request.heartbeat.progress()  # Waiting for another run's call is not this model's silence.
            await asyncio.sleep(0.05)
        try:
            engine = await self._load(self._file or await self._fetch(lambda line: None))
            quoting = completion.QUOTING if PROFILES[self.model.profile].writes_quotations else {}
            return await completion.complete(
                engine, self._window, {**quoting, **self.model.params}, request, on_text
            )
        except UsageError as error:
            return Reply(failure=Failure("bad-request", error.message, error.help, billed=False))
        finally:
            _busy.release()

    async def _fetch(self, notify: OnText) -> Path:
        """Download and convert the model if need be, remember its file and window, and return the file."""
        file = await _in_thread(lambda report: model_file(source_of(self.model), report), notify)
        self._window, self._file = self._window_for(file), file
        return file

    async def _load(self, file: Path) -> LocalEngine:
        """Return the file's server, starting it if need be, which may stop other models' servers.

        Call it after `_fetch`, while holding `_busy`.
        """
        return await _in_thread(lambda report: engine_for(file, self._window), lambda line: None)

    def _window_for(self, file: Path) -> int:
        """Choose the window to load the file with. Refuses one longer than the model was trained for."""
        header = read_header(file)
        if (self.model.context_window or 0) > header.trained_window:
            raise UsageError(
                f"{self.model.id} was trained for a window of {header.trained_window:,} tokens",
                f"set context_window to {header.trained_window} or less",
            )
        return self.model.context_window or header.default_window


def stronger_models() -> list[tuple[str, str]]:
    """List the stronger models that this machine seems to offer, each with how it was noticed.

    This only looks: no program is run and no socket is opened.
    """
    found = []
    for provider, variable in API_KEYS.items():
        if os.environ.get(variable):
            found.append((f"{provider}:MODEL", f"{variable} is set"))
    programs = {cli: cli.removesuffix("-cli") for cli in AGENT_CLIS} | {"ollama:MODEL": "ollama"}
    for model_id, program in programs.items():
        if find_program(program):
            found.append((model_id, f"{program} is on PATH"))
    return found


def quality_notice(builtin: Builtin) -> str:
    """Return a warning that a built-in model is weak, with what to use instead."""
    choices = ", ".join(f"--model {model} ({sign})" for model, sign in stronger_models())
    advice = "For a real decision, choose a stronger one with --model."
    if choices:
        advice = f"Better here: {choices}."
    return f"{builtin.title} is a small model of demo quality. {advice}"


async def _in_thread(work: Callable[[Report], T], notify: OnText) -> T:
    """Run blocking `work` in a thread, and return its result.

    `work` is given a function that passes lines of progress to `notify`. Once the caller is cancelled, that
    function raises, which stops the work. The thread is a daemon: with `asyncio.to_thread`, Ctrl-C would wait
    for a stalled download.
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
