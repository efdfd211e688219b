"""Runs a program with its output going straight to files, so that a reply outlives the runner."""

import asyncio
import json
import os
import platform
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from council_flow import posix
from council_flow.files import private, write_atomic
from council_flow.limits import AGENT_OUTPUT_BYTES
from council_flow.record import Record

STDOUT, STDERR, RECORD = "stdout", "stderr", "process.json"
POLL_SECONDS = 0.02
GRACE_SECONDS = 1.0
"""How long a program has to save its login and session before it is killed."""

_KEY_NAMES = ("_API_KEY", "_AUTH_TOKEN", "_OAUTH_TOKEN", "_ACCESS_TOKEN")
_SHORTEST_KEY = 8


class Capture(Record):
    """What a program left in its folder."""

    folder: Path
    stdout: str
    stderr: str
    exit_code: int | None
    """The exit code, or `None` when nobody saw the program exit by itself."""
    overflowed: bool


async def run(
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path,
    folder: Path,
    stdin: Path = Path(os.devnull),
    on_output: Callable[[], None] = lambda: None,
) -> Capture:
    """Run `argv` until it exits, writes too much or is cancelled, and return what it printed.

    Its output and a record of the process go to files in `folder`. Its process group is always killed at the
    end, and keys are blanked in the output. `on_output` is called whenever the program has written something
    more.
    """
    record: dict[str, Any] = {"argv": list(argv), "host": platform.node()}
    write_atomic(folder / RECORD, json.dumps(record))
    with (
        stdin.open("rb") as source,
        open(folder / STDOUT, "wb", opener=private) as out,
        open(folder / STDERR, "wb", opener=private) as err,
    ):
        # The program inherits this lock, and the kernel drops it when the last writer is gone.
        # Unlike a process id, it cannot come to mean another process.
        posix.hold(out)
        child = subprocess.Popen(
            argv, stdin=source, stdout=out, stderr=err, cwd=cwd, env=env, start_new_session=True
        )
    try:
        record["pid"] = child.pid
        write_atomic(folder / RECORD, json.dumps(record))
        seen_bytes = 0
        while child.poll() is None and seen_bytes <= AGENT_OUTPUT_BYTES:
            written_bytes = _output_bytes(folder)
            if written_bytes > seen_bytes:
                seen_bytes = written_bytes
                on_output()
            await asyncio.sleep(POLL_SECONDS)
    finally:
        record |= {"ended": True, "exit_code": child.poll()}
        try:
            if not _overflowed(folder):
                await _ask_to_end(child)
        finally:
            posix.end_group(child, force=True)
            child.wait()
            _tidy(folder)
            write_atomic(folder / RECORD, json.dumps(record))
    return read_capture(folder)


def read_capture(folder: Path) -> Capture:
    """Read the output so far, with keys blanked, and the exit code. A missing file counts as empty."""
    stdout, stderr = (
        _without_keys(_head(folder / name)).decode("utf-8", "replace") for name in (STDOUT, STDERR)
    )
    record = _record(folder)
    return Capture(folder, stdout, stderr, record.get("exit_code"), _overflowed(folder))


def salvage(folder: Path) -> Capture:
    """Read the output of a call whose runner may have died.

    If the program has ended, this first does what that runner may not have: it blanks the keys in the files.
    """
    if not may_be_running(folder):
        _tidy(folder)
    return read_capture(folder)


def may_be_running(folder: Path) -> bool:
    """Tell whether the program that writes to this folder may still be running.

    The answer is yes when that cannot be told, as for an unfinished call that another machine started.
    """
    record = _record(folder)
    if record.get("ended") or not (folder / STDOUT).exists():
        return False
    return record.get("host") != platform.node() or posix.is_held(folder / STDOUT) is not False


async def _ask_to_end(child: "subprocess.Popen[bytes]") -> None:
    """Ask a program and its children to end, and give them a moment to."""
    posix.end_group(child, force=False)
    deadline = time.monotonic() + GRACE_SECONDS
    while child.poll() is None and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)


def _record(folder: Path) -> dict[str, Any]:
    """Read the folder's `process.json`, or return {} if it is missing or unreadable."""
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError):
        return {}


def _overflowed(folder: Path) -> bool:
    return _output_bytes(folder) > AGENT_OUTPUT_BYTES


def _output_bytes(folder: Path) -> int:
    """Add up the sizes of the standard output and standard error files in `folder`."""
    files = (folder / STDOUT, folder / STDERR)
    return sum(path.stat().st_size for path in files if path.exists())


def _head(path: Path) -> bytes:
    """Read a file up to one byte past the output limit. A missing file counts as empty."""
    if not path.exists():
        return b""
    with path.open("rb") as file:
        return file.read(AGENT_OUTPUT_BYTES + 1)


def _without_keys(data: bytes) -> bytes:
    """Replace the environment's API keys and tokens with asterisks, keeping the length the same.

    A program may quote them in an error.
    """
    for name, value in os.environ.items():
        key = os.fsencode(value)
        if name.endswith(_KEY_NAMES) and len(key) >= _SHORTEST_KEY:
            data = data.replace(key, b"*" * len(key))
    return data


def _tidy(folder: Path) -> None:
    """Rewrite the output files with keys blanked, cut each just past the limit, and sync them to disk."""
    for path in filter(Path.exists, (folder / STDOUT, folder / STDERR)):
        data = _without_keys(_head(path))
        with path.open("r+b") as file:
            file.write(data)
            file.truncate()
            os.fsync(file.fileno())
