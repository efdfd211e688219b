"""The loaded models of this process: one llama.cpp server for each file, together within a memory bound.

A server is a child process, because llama.cpp takes over signals, logs to the terminal and aborts on a
bad file.
"""

import atexit
import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from council_flow.errors import UsageError
from council_flow.posix import physical_memory
from council_flow.providers.local.source import read_header

THREADS = "COUNCIL_LOCAL_THREADS"
MEMORY = "COUNCIL_LOCAL_MEMORY_GB"
_MAX_THREADS = 512
_ASSUMED_MEMORY = 16_000_000_000
_PROMPT_CACHE_MIB = 512
"""Room for the prompts that a server sets aside when an unrelated one takes their place."""
_WORKING_BYTES = 350_000_000
"""What a server takes besides its weights, its window and its prompt cache."""
_LOG_LINES = 4


def threads() -> int:
    """Read how many threads to compute with. -1 leaves it to llama.cpp, which takes the physical cores.

    Raises `UsageError` if COUNCIL_LOCAL_THREADS has a bad value.
    """
    value = os.environ.get(THREADS, "").strip()
    if not value:
        return -1
    if not value.isdecimal() or not 1 <= int(value) <= _MAX_THREADS:
        raise UsageError(
            f"{THREADS} is {value!r}", f"set it to a number from 1 to {_MAX_THREADS}, or unset it"
        )
    return int(value)


def memory_bound() -> int:
    """Read the bytes that the loaded models may take together: by default, half of the machine's memory.

    Raises `UsageError` if COUNCIL_LOCAL_MEMORY_GB has a bad value.
    """
    value = os.environ.get(MEMORY, "").strip()
    if not value:
        return (physical_memory() or _ASSUMED_MEMORY) // 2
    try:
        bound = float(value) * 1e9
    except ValueError:
        bound = 0
    if not 0 < bound < math.inf:
        raise UsageError(f"{MEMORY} is {value!r}", "set it to a number of gigabytes, such as 8, or unset it")
    return int(bound)


def memory_needed(path: Path, window: int) -> int:
    """Estimate the most bytes that a server takes for this file and window."""
    window_bytes = window * read_header(path).bytes_per_token
    return path.stat().st_size + window_bytes + _PROMPT_CACHE_MIB * 2**20 + _WORKING_BYTES


class LocalEngine:
    """A running server. The constructor blocks until the model is loaded."""

    def __init__(self, path: Path, window: int) -> None:
        """Start the server's process and wait for its address. Raises `UsageError` if the load fails.

        The server is stopped when this process exits, if not before.
        """
        self.path = path
        self.window = window
        self.memory = memory_needed(path, window)
        self.key = secrets.token_urlsafe(32)
        settings = {
            "path": str(path),
            "window": window,
            "threads": threads(),
            "key": self.key,
            "prompt_cache_mib": _PROMPT_CACHE_MIB,
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("serve.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
        )
        atexit.register(self.stop)
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(json.dumps(settings).encode() + b"\n")
        self.url = self.process.stdout.readline().decode().strip()
        if not self.url:
            self.process.wait()
            reason = self._exit_reason()
            self.stop()
            raise UsageError(
                f"llama.cpp could not load {path}: {reason}",
                "if the file is incomplete, delete it and fetch it again; "
                "if memory is short, set a smaller context_window",
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def _exit_reason(self) -> str:
        """Return the first lines of the process's standard error, or its exit code if it wrote none."""
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return "\n".join(lines[:_LOG_LINES]) or f"exit code {self.process.returncode}"

    def stop(self) -> None:
        """End the server and free its memory. Stopping it again does nothing."""
        atexit.unregister(self.stop)
        with self.process:
            self.process.kill()
        self._log.close()


_engines: list[LocalEngine] = []
"""The running servers, with the one that was used last at the end."""
_loading = threading.Lock()


def engine_for(path: Path, window: int) -> LocalEngine:
    """Return the server that holds `path` with at least that window, starting one if need be. Blocks.

    Other servers are stopped to keep within the memory bound, so none may be answering a call.
    """
    with _loading:
        for dead in [engine for engine in _engines if not engine.alive]:
            _engines.remove(dead)
            dead.stop()
        suitable = [engine for engine in _engines if engine.path == path and engine.window >= window]
        if suitable:
            engine = suitable[0]
            _engines.remove(engine)
        else:
            room = memory_bound() - memory_needed(path, window)
            while _engines and sum(other.memory for other in _engines) > room:
                # Seats speak in rotation, so the model that spoke last is the one needed latest.
                _engines.pop().stop()
            engine = LocalEngine(path, window)
        _engines.append(engine)
        return engine
