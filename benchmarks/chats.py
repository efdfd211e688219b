"""Measures `council serve` under many chats at once, against a bare server that makes the same calls.

python -m benchmarks.chats [crowd] [memory] [--chats 100] [--total 2000] [--repeats 3]

`crowd` sends streamed chats to `fuse-fast`, all at once and each with its own question. Three priced models
answer and the first then writes the answer, so a chat is four calls, under a daily cap. Every reply is 100
pieces over 5 s. Each server has answered one chat before the clock starts. The wall time ends with the last
chat. A crowded `council serve` writes its reports after that, so the CPU time is the server's until the last
report is on disk. The two servers take turns, and the medians are shown.

`memory` sends chats 50 at a time, on replies that come at once, and reads the server's resident memory after
each tenth of them. Every reply is checked in both parts, and so is the number of calls. It needs Linux.
The server keeps about 400 bytes for an hour after each answer, by which a late retry finds its run.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import MB, PYTHON, ROOT, Sample, environment, judged, medians, scratch, table
from benchmarks.streaming_model import PIECE

MODELS = ("gpt-4o-mini", "gpt-4.1-mini", "gpt-4.1-nano")
TOKEN = "dummy-server-token"
OURS, BARE = "`council serve`", "Starlette and the SDK"


class Model(NamedTuple):
    """The process that stands in for the models' API."""

    process: "subprocess.Popen[str]"
    url: str
    pieces: int

    def require_calls(self, chats: int) -> None:
        """End the benchmark unless that many chats made exactly their calls since the last check."""
        print(file=self.process.stdin, flush=True)
        calls = int(self.process.stdout.readline())
        if calls != chats * (len(MODELS) + 1):
            sys.exit(f"{chats} chats made {calls} calls")


@contextmanager
def model_api(seconds: float, pieces: int) -> Iterator[Model]:
    command = [PYTHON, "-m", "benchmarks.streaming_model", str(seconds), str(pieces)]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield Model(process, process.stdout.readline().strip(), pieces)


@contextmanager
def server(contender: str, model: Model) -> Iterator[tuple[int, int]]:
    """Start a server in a scratch project, and yield its process id and its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with scratch() as folder:
        command = [PYTHON, str(ROOT / "benchmarks/peers/bare_server.py"), str(port), *MODELS]
        if contender == OURS:
            # The bare server sends every call at once, and by default a model gets only a few at a time.
            aliases = {f"m{n}": {"id": f"openai:{name}", "concurrency": 500} for n, name in enumerate(MODELS)}
            settings = folder / ".config/council-flow/config.yaml"
            settings.parent.mkdir(parents=True)
            settings.write_text(json.dumps({"models": aliases}))
            command = [PYTHON, "-m", "council_flow", "serve", "fuse-fast", "--no-open", "--cwd", str(folder)]
            command += ["--port", str(port), "--daily-usd", "1000", *(f"--model={name}" for name in aliases)]
        env = environment(folder, model.url) | {"COUNCIL_TOKEN": TOKEN, "PYTHONPATH": str(ROOT)}
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(command, cwd=folder, env=env, stderr=log) as process,
        ):
            try:
                while not _is_listening(port):
                    if process.poll() is not None:
                        sys.exit((folder / "log").read_text())
                    time.sleep(0.1)
                yield process.pid, port
            finally:
                process.terminate()


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


async def chat(port: int, number: int, pieces: int) -> None:
    """Ask one question, and end the benchmark unless its whole answer comes."""
    messages = [{"role": "user", "content": f"Should team {number} move its billing from cron to a queue?"}]
    body = json.dumps({"model": "fuse-fast", "messages": messages, "stream": True})
    head = (
        f"POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {TOKEN}\r\n"
    )
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write((head + body).encode())
    stream = (await reader.read()).decode()
    writer.close()
    if "".join(re.findall(r'"content": "([^"]*)"', stream)) != PIECE * pieces or "[DONE]" not in stream:
        sys.exit(f"a chat got:\n{stream[-2000:]}")


def ask_at_once(port: int, numbers: range, model: Model) -> None:
    async def ask_all() -> None:
        await asyncio.gather(*(chat(port, number, model.pieces) for number in numbers))

    asyncio.run(ask_all())
    model.require_calls(len(numbers))


def wait_for_reports(pid: int) -> None:
    """Wait until each of a server's runs has its report, and end the benchmark if that takes a minute."""
    deadline = time.monotonic() + 60
    for run_dir in Path(f"/proc/{pid}/cwd").glob(".council/runs/*/"):
        while not (run_dir / "report.html").exists():
            if time.monotonic() > deadline:
                sys.exit(f"{run_dir.name} has no report")
            time.sleep(0.05)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, figure: str) -> float:
    """Read `VmRSS`, a process's resident memory, or `VmHWM`, its peak."""
    return int(re.findall(rf"{figure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / MB


def crowd(chats: int, repeats: int) -> None:
    samples: dict[str, list[Sample]] = {BARE: [], OURS: []}
    with model_api(5, 100) as model:
        for contender in [BARE, OURS] * repeats:
            with server(contender, model) as (pid, port):
                ask_at_once(port, range(1), model)
                began, cpu_before = time.perf_counter(), cpu_seconds(pid)
                ask_at_once(port, range(1, chats + 1), model)
                wall = time.perf_counter() - began
                wait_for_reports(pid)
                cpu = cpu_seconds(pid) - cpu_before
                samples[contender].append(Sample(wall, cpu, megabytes(pid, "VmHWM")))
    rows = []
    for contender, taken in samples.items():
        wall, cpu, memory, _ = medians(taken)
        walls = [sample.wall for sample in taken]
        rows.append(
            (contender, f"{wall:.1f} ({min(walls):.1f} to {max(walls):.1f})", f"{cpu:.1f}", f"{memory:.0f}")
        )
    table((f"{chats} chats at once", "Wall, s", "CPU, s", "Peak, MB"), rows)
    ratio = medians(samples[OURS]).wall / medians(samples[BARE]).wall
    print(f"Wall time against the bare server's, at most 1.25: {judged(ratio, 1.25)}\n")


def memory(total: int) -> None:
    rows, at_once = [], 50
    with model_api(0, 10) as model, server(OURS, model) as (pid, port):
        for done in range(at_once, total + 1, at_once):
            ask_at_once(port, range(done - at_once, done), model)
            if done % max(total // 10, at_once) < at_once:
                rows.append(
                    (done, f"{megabytes(pid, 'VmRSS'):.1f}", len(list(Path(f"/proc/{pid}/fd").iterdir())))
                )
    table(("Chats so far", "Resident, MB", "Open files"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["crowd", "memory"], metavar="PART")
    parser.add_argument("--chats", type=int, default=100)
    parser.add_argument("--total", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if set(arguments.parts) - {"crowd", "memory"}:
        parser.error("the parts are crowd and memory")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} at the start.\n")
    if "crowd" in arguments.parts:
        crowd(arguments.chats, arguments.repeats)
    if "memory" in arguments.parts:
        memory(arguments.total)


if __name__ == "__main__":
    main()
