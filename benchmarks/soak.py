"""Councils under random faults and `kill -9`, checked against the server's own log.

    python -m benchmarks.soak [--councils 200] [--seed 0] [--jobs 3]

Each council gets random seats, rounds, ballots, prices and a cap. Some are a batch, change a model on the
way, or get a follow-up. Each is run by the real command, in a process forked from this one, and resumed until
it closes. The server is a process of its own. Exits 1 if any check fails, and then keeps the run directories.
"""

import argparse
import collections
import contextlib
import functools
import gc
import json
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from click.testing import CliRunner

from benchmarks.measure import environment
from benchmarks.soak_checks import Audit, lookups
from benchmarks.soak_server import TIMEOUT, price_of, serve
from council_flow.cli.main import cli
from council_flow.cli.main import main as council
from council_flow.runner import pacer, retry
from tests.support.answers import WORDS

PATIENCE = 120
"""Seconds after which a command counts as hung."""
KILLS = 3
"""The most that one council gets."""
PROCESSES = 25
"""The most that one council may need."""
KILL_POINTS = ("random", "attempts", "journal", "journal")
"""At a random time, or as soon as a random file under attempts/ or a random journal line appears."""
ROUNDS = (
    [{"id": "one", "ballot": "vote"}],
    [{"id": "one"}, {"id": "two", "ballot": "vote", "anonymous": True}],
    [{"id": "one", "order": "sequential"}, {"id": "two", "ballot": "vote"}],
    [{"id": "one"}, {"id": "two", "after": [], "ballot": "vote"}],
    [{"id": "one", "ballot": "vote", "repeat": 3, "until": "unanimous"}],
    [{"id": "one", "lookups": 2, "repeat": 2}, {"id": "two", "ballot": "vote"}],
    [{"id": "one", "lookups": 3, "order": "sequential"}, {"id": "two", "ballot": "vote"}],
    [{"id": "one", "ballot": "vote"}, {"id": "two", "when": "split", "ballot": "vote"}],
    [{"id": "one", "ballot": "vote"}, {"id": "two", "when": "unanimous"}],
    [{"id": "one"}, {"id": "two", "ballot": "rank", "anonymous": True}],
    [{"id": "one", "ballot": "answer"}],
    [{"id": "one", "ballot": "number", "repeat": 2}],
    [{"id": "one", "ballot": {"kind": "matrix", "criteria": {"cost": {"weight": 2}, "risk": {"weight": 1}}}}],
    [{"id": "one", "ballot": "findings"}, {"id": "two", "ballot": "verify", "when": "found"}],
)
BATCHES, FOLLOW_UPS, CHANGES = 0.15, 0.2, 0.25
"""The share of councils that are a batch, of others with a follow-up, and of resumes with a new model."""


def fork(work):
    if pid := os.fork():
        return pid
    code = 70
    try:
        work()
    except SystemExit as leaving:
        code = leaving.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(code)


class Council:
    def __init__(self, folder, number, seed):
        self.dice = dice = random.Random(f"{seed} {number}")
        self.run, self.log, self.output, self.spec = (
            folder / f"{number}{ending}" for ending in ("", ".log", ".out", ".yaml")
        )
        seats, self.rounds = "abcd"[: dice.randint(2, 4)], dice.choice(ROUNDS)
        models = {
            name: {
                "id": f"{dice.choice(['openai', 'anthropic'])}:{number}-{name}",
                "base_url": (folder / "url").read_text(),
                "price": price_of(f"{number}-{name}"),
                "timeout": TIMEOUT,
                **({"fallback": ["f"]} if name != "f" and dice.random() < 0.5 else {}),
            }
            for name in f"{seats}fnz"
        }
        spec = {
            "version": 1,
            "name": "soak",
            "personas": {f"seat-{s}": {"model": s, "mission": f"Speak for {s}."} for s in seats},
            "models": models,
            "rounds": [{**each, "objective": "Round {{ round.id }}."} for each in self.rounds],
            "output": {"format": "recommendation", "model": "z"},
        }
        ballots = {b["kind"] if isinstance(b := each.get("ballot"), dict) else b for each in self.rounds}
        if ballots & {"vote", "matrix"}:
            spec["options"] = dice.choice(["auto", ["go", "wait"]])
        if any("lookups" in each for each in self.rounds):
            spec["library"] = ["library"]
        self.spec.write_text(json.dumps(spec))
        self.counts = collections.Counter(f"ballot: {name}" for name in ballots if name)

    def soak(self):
        if self.dice.random() < BATCHES:
            cases = self.run.with_suffix(".jsonl")
            cases.write_text("".join(json.dumps({"topic": f"Should we do {n}?"}) + "\n" for n in range(2)))
            self.counts["batches"] += 1
            self.finish(self.run, lambda: ["batch", self.spec, cases, "--output", self.run])
            # A partial case is tried again in a folder of its own, ID.try-2.
            assert len({run.stem for run in self.run.glob("runs/*")}) == 2, "a case was never run"
            return
        self.finish_run(self.run, ["run", self.spec, "--topic", "Should we go ahead?"])
        if self.dice.random() < FOLLOW_UPS:
            revote = ["--revote"] if self.rounds[-1].get("ballot") == "vote" else []
            before = (self.run / "journal.jsonl").read_bytes()
            self.counts["follow-ups"] += 1
            self.finish_run(
                self.run.with_suffix(".ask"), ["ask", "And if it rains?", "--parent", self.run, *revote]
            )
            assert (self.run / "journal.jsonl").read_bytes() == before, "a follow-up changed its parent"

    def finish_run(self, run, first):
        def arguments():
            if not (journal := run / "journal.jsonl").exists():
                return [*first, "--run-dir", run]
            # A kill may come after the run has closed, and a closed run rightly refuses a new model.
            change = self.dice.random() < CHANGES and not re.search(
                rb'"type": ?"closed"', journal.read_bytes()
            )
            return ["advance", *(["-m", "seat-a=n"] if change else []), "--run-dir", run]

        self.finish(run, arguments)

    def finish(self, folder, arguments):
        """Repeat a command, with kills and under a rising cap, until everything in its folder has ended."""
        audit, cap, kills = Audit(folder, self.log, self.counts), round(self.dice.uniform(0.2, 1.5), 4), 0
        for _ in range(PROCESSES):
            kill = kills < KILLS and self.dice.random() < 0.7
            code = self.command([*arguments(), "-y", "--max-usd", cap], audit, kill)
            audit.after_a_process(cap)
            if code == -signal.SIGKILL:
                kills += 1
                self.counts["kills"] += 1
                self.counts["kills with a lookup still to make"] += any(lookups(run)[1] for run in audit.runs)
            elif code == 3:
                self.counts["stops at the cap"] += 1
                cap = round(cap + self.dice.uniform(0.1, 1), 4)
            elif code == 1:
                said = self.output.read_text()
                assert "failed" in said and "Traceback" not in said, "exit 1, and not for a failed round"
                self.counts["failed, then resumed"] += 1
            else:
                assert code in (0, 4), f"exit {code}"
                return audit.at_the_end()
        raise AssertionError(f"not closed after {PROCESSES} processes")

    def command(self, arguments, audit, kill):
        def work():
            with self.output.open("w") as output:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
            sys.argv[1:] = map(str, arguments)
            council()

        point = self.dice.choice(KILL_POINTS) if kill else None
        ahead = self.dice.random() * 0.4 if point == "random" else self.dice.randint(1, 8)
        due = progress(point, audit.folder) + ahead
        pid, deadline = fork(work), time.monotonic() + PATIENCE
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            hung = time.monotonic() > deadline
            if hung or (point and progress(point, audit.folder) >= due):
                os.kill(pid, signal.SIGKILL)
                assert not hung, "the command hung"
            time.sleep(0.004 if point else 0.02)
        return os.waitstatus_to_exitcode(ended[1])


def progress(point, folder):
    """How far a run or a batch has come, in the measure of a kill point."""
    with contextlib.suppress(FileNotFoundError):
        if point == "journal":
            return sum(path.read_bytes().count(b"\n") for path in folder.glob("**/journal.jsonl"))
        if point == "attempts":
            return sum(b'"reply"' in path.read_bytes() for path in folder.glob("**/attempts/*.json"))
    return time.monotonic() if point == "random" else 0


def warm_up(folder):
    """Run one council in this process, so that every forked command finds its imports and templates ready."""
    price, url = {"input": 1, "output": 1}, (folder / "url").read_text()
    models = {
        name: {"id": f"{name}:warm-up", "base_url": url, "price": price} for name in ("openai", "anthropic")
    }
    spec = {
        "version": 1,
        "name": "warm-up",
        "extends": "quick",
        "models": {**models, "default": list(models)},
    }
    (folder / "warm-up.yaml").write_text(json.dumps(spec))
    arguments = ["run", str(folder / "warm-up.yaml"), "A topic", "-y", "--run-dir", str(folder / "warm-up")]
    CliRunner().invoke(cli, arguments, catch_exceptions=False)
    gc.freeze()


def soak(folder, numbers, seed):
    """Leave each council's counts in a file."""
    for number in numbers:
        subject = Council(folder, number, seed)
        try:
            subject.soak()
        except AssertionError as failure:
            print(f"council {number}: {failure} (see {subject.run})", flush=True)
        else:
            (folder / f"{number}.passed").write_text(json.dumps(subject.counts))
    sys.exit(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--councils", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=3, help="councils at once")
    options = parser.parse_args()
    folder, began = Path(tempfile.mkdtemp(prefix="soak-")), time.monotonic()
    os.environ.clear()
    os.environ |= {"HOME": str(folder), "PATH": os.defpath}
    os.chdir(folder)
    (folder / "library").mkdir()
    for word in WORDS:
        (folder / "library" / f"{word}.md").write_text(f"Some notes on {word}.\n" * 3)
    retry.FIRST_WAIT, pacer.SLOWEST = 0.01, 1000
    server = fork(lambda: serve(folder, options.seed))
    try:
        while not (folder / "url").exists():
            assert time.monotonic() - began < PATIENCE, "the server did not start"
            time.sleep(0.01)
        os.environ.update(environment(folder, (folder / "url").read_text()))
        warm_up(folder)
        shares = [range(job, options.councils, options.jobs) for job in range(options.jobs)]
        for job in [fork(functools.partial(soak, folder, share, options.seed)) for share in shares]:
            os.waitpid(job, 0)
    finally:
        os.kill(server, signal.SIGKILL)
        os.waitpid(server, 0)
    passed = [collections.Counter(json.loads(path.read_text())) for path in folder.glob("*.passed")]
    closest = max((counts.pop("closest", 0) for counts in passed), default=0)
    for name, count in sorted(sum(passed, collections.Counter()).items()):
        print(f"{count:6}  {name}")
    print(f"The nearest that charges came to a cap: {closest:.1%}")
    print(f"{len(passed)} of {options.councils} councils passed, in {time.monotonic() - began:.0f} s")
    if len(passed) < options.councils:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
