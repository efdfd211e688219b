"""Does a batch finish, at close to the pace allowed, against a server that limits its rate?

    python -m benchmarks.rate_limit [COUNCILS]

Runs `council batch` on 200 councils of three seats and a chair. The loopback server accepts a request only if
it has accepted fewer than 4 in the last second, and answers after 0.2 s. One server sends `Retry-After` and
another does not, and the two batches run side by side. Exits 1 if a target is missed.
"""

import json
import math
import os
import sys
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import COUNCIL, environment, judged, measure, scratch, table
from tests.support.server import Response, ScriptedServer, Seen

PER_SECOND, LATENCY = 4, 0.2
MOST_TIME, MOST_REFUSALS = 1.3, 0.2
SPEC = """\
version: 1
name: small
personas: {ann: {}, bob: {}, cy: {}}
rounds: [{id: opening, words: 40}]
output: {format: recommendation}
"""


class Limiter:
    """A server's script that refuses whatever passes the limit in a sliding second."""

    def __init__(self, retry_after: bool) -> None:
        self.answers = self.refusals = 0
        self._retry_after, self._lock = retry_after, threading.Lock()
        self._accepted = deque([-math.inf] * PER_SECOND, maxlen=PER_SECOND)

    def __call__(self, seen: Seen) -> Response:
        with self._lock:
            now = time.monotonic()
            if now - self._accepted[0] < 1:
                self.refusals += 1
                return Response(status=429, headers={"Retry-After": "1"} if self._retry_after else {})
            self._accepted.append(now)
            self.answers += 1
        return Response(delay=LATENCY)


def batch(councils: int, retry_after: bool) -> tuple[list[object], bool]:
    """A row of the table, and whether it meets every target."""
    limiter = Limiter(retry_after)
    with scratch() as folder, ScriptedServer(limiter) as server:
        cases = ({"id": f"case-{n}", "topic": f"Should we accept proposal {n}?"} for n in range(councils))
        (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        (folder / "small.yaml").write_text(SPEC)
        command = [COUNCIL, "batch", "small.yaml", "cases.jsonl", "--cwd", ".", "--output", "out"]
        command += ["-m", "openai:gpt-4o-mini", "--confirm"]
        wall = measure(command, folder, environment(folder, server.url)).wall
        with (folder / "out" / "results.jsonl").open() as lines:
            complete = sum(json.loads(line)["status"] == "complete" for line in lines)
    slowdown, refusals = wall / (limiter.answers / PER_SECOND), limiter.refusals / limiter.answers
    counts = [f"{complete} of {councils}", limiter.answers, limiter.refusals, f"{wall:.0f}"]
    row = [
        "yes" if retry_after else "no",
        *counts,
        judged(slowdown, MOST_TIME),
        judged(refusals, MOST_REFUSALS),
    ]
    return row, complete == councils and slowdown <= MOST_TIME and refusals <= MOST_REFUSALS


def main() -> None:
    councils, load = int(sys.argv[1]) if sys.argv[1:] else 200, os.getloadavg()[0]
    with ThreadPoolExecutor() as threads:
        rows, met = zip(*threads.map(batch, [councils] * 2, [True, False]), strict=True)
    table(
        ["Retry-After", "Complete", "Answers", "Refusals", "Wall, s", "Over ideal", "Refusals an answer"],
        rows,
    )
    print(f"{os.cpu_count()} cores, load average {load:.1f} before and {os.getloadavg()[0]:.1f} after.")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
