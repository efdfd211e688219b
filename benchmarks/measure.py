"""Running whole processes in a scratch project, and printing what they used as Markdown tables."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PYTHON = sys.executable
COUNCIL = str(Path(PYTHON).with_name("council"))
MB = 1_000_000
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Sample(NamedTuple):
    wall: float
    cpu: float
    memory: float
    """The peak in MB. Linux counts the parent's size at the fork, so the parent must stay small."""
    stored: float = 0.0
    """MB in files."""


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty project and home. It is in the checkout, since a temporary folder in memory syncs for free."""
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as name:
        (Path(name) / ".gitignore").write_text("*\n")
        yield Path(name)


def environment(home: Path, url: str = "http://127.0.0.1:9") -> dict[str, str]:
    """Nothing is inherited, so no real key, proxy or tracing setting reaches a contender."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "OPENAI_BASE_URL": f"{url}/v1",
        "ANTHROPIC_BASE_URL": url,
        "OLLAMA_HOST": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "OPENAI_API_KEY": "dummy",
        "ANTHROPIC_API_KEY": "dummy",
    }


def measure(command: Sequence[str], folder: Path, env: Mapping[str, str]) -> Sample:
    """Run a command to its end. Its failure ends the benchmark."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{' '.join(command)} exited {process.returncode}:\n{output.read().decode()}")
    return Sample(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * _RSS_UNIT / MB)


def medians(samples: Sequence[Sample]) -> Sample:
    return Sample(*map(median, zip(*samples, strict=True)))


def table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def judged(ratio: float, most: float) -> str:
    return f"{ratio:.2f}, {'met' if ratio <= most else '**missed**'}"
