"""Councils under random faults and `kill -9`, checked against the server's own log.

    python -m benchmarks.soak [--councils 200] [--seed 0] [--jobs 3]

Each council gets random seats, rounds (some of research), prices and a cap. It is run by the real command, in
a process forked from this one, and resumed until it closes. The server is a process of its own. Exits 1 if
any check fails, and then keeps the run directories.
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
from benchmarks.soak_server import FAULTS, TIMEOUT, digest, price_of, serve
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
)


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


def lines(path):
    """The whole lines of a file of JSON lines."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


class Council:
    def __init__(self, folder, number, seed):
        self.dice = dice = random.Random(f"{seed} {number}")
        self.run, self.log, self.output, self.spec = (
            folder / f"{number}{ending}" for ending in ("", ".log", ".out", ".yaml")
        )
        self.url = (folder / "url").read_text()
        seats = "abcd"[: dice.randint(2, 4)]
        models = {
            name: {
                "id": f"{dice.choice(['openai', 'anthropic'])}:{number}-{name}",
                "base_url": self.url,
                "price": price_of(f"{number}-{name}"),
                "timeout": TIMEOUT,
                **({"fallback": ["f"]} if name != "f" and dice.random() < 0.5 else {}),
            }
            for name in f"{seats}fz"
        }
        spec = {
            "version": 1,
            "name": "soak",
            "personas": {seat: {"model": seat, "mission": f"Speak for {seat}."} for seat in seats},
            "models": models,
            "options": dice.choice(["auto", ["go", "wait"]]),
            "rounds": [{**each, "objective": "Round {{ round.id }}."} for each in dice.choice(ROUNDS)],
            "output": {"format": "recommendation", "model": "z"},
        }
        if any("lookups" in each for each in spec["rounds"]):
            spec["library"] = ["library"]
        self.spec.write_text(json.dumps(spec))
        self.cap = round(dice.uniform(0.2, 1.5), 4)
        self.counts = collections.Counter()
        self.finished = {}
        """By attempt: its request and its reply, from when that was first seen whole in the run directory."""

    def soak(self):
        for _ in range(PROCESSES):
            code = self.command(kill=self.counts["kills"] < KILLS and self.dice.random() < 0.7)
            self.check()
            if code == -signal.SIGKILL:
                self.counts["kills"] += 1
                self.counts["kills with a lookup still to make"] += self.lookups_left() > 0
            elif code == 3:
                self.counts["stops at the cap"] += 1
                self.cap = round(self.cap + self.dice.uniform(0.1, 1), 4)
            elif code == 1:
                assert "Stopped (failed)" in self.output.read_text(), "exit 1, and not for a failed round"
                self.counts["failed, then resumed"] += 1
            else:
                assert code in (0, 4), f"exit {code}"
                return self.check_the_end()
        raise AssertionError(f"not closed after {PROCESSES} processes")

    def command(self, kill):
        begun = (self.run / "journal.jsonl").exists()
        arguments = ["advance"] if begun else ["run", str(self.spec), "--topic", "Should we go ahead?"]

        def work():
            with self.output.open("w") as output:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
            sys.argv[1:] = [*arguments, "-y", "--run-dir", str(self.run), "--max-usd", str(self.cap)]
            council()

        point = self.dice.choice(KILL_POINTS) if kill else None
        due = self.progress(point) + (
            self.dice.random() * 0.4 if point == "random" else self.dice.randint(1, 8)
        )
        pid, deadline = fork(work), time.monotonic() + PATIENCE
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            hung = time.monotonic() > deadline
            if hung or (point and self.progress(point) >= due):
                os.kill(pid, signal.SIGKILL)
                assert not hung, "the command hung"
            time.sleep(0.004 if point else 0.02)
        return os.waitstatus_to_exitcode(ended[1])

    def progress(self, point):
        with contextlib.suppress(FileNotFoundError):
            if point == "journal":
                return (self.run / "journal.jsonl").read_bytes().count(b"\n")
            if point == "attempts":
                return sum(b'"reply"' in path.read_bytes() for path in self.run.glob("attempts/*.json"))
        return time.monotonic() if point == "random" else 0

    def attempts(self):
        """Each call on disk, with its request as the server names it."""
        blocks = {line["id"]: line["text"] for line in lines(self.run / "attempts/blocks.jsonl")}
        for path in self.run.glob("attempts/*.json"):
            attempt = json.loads(path.read_bytes())
            prompt = "".join(blocks[block] for block in attempt["prompt"])
            yield attempt, [attempt["model"].partition(":")[2], digest(blocks[attempt["system"]], prompt)]

    def check(self):
        """After every process, however it ended."""
        log = lines(self.log)
        charged = sum(entry["usd"] for entry in log)
        assert charged <= self.cap + 1e-9, f"charged {charged} under a cap of {self.cap}"
        self.counts["closest"] = max(self.counts["closest"], charged / self.cap)
        unreadable = {e["attempt"] for e in lines(self.run / "journal.jsonl") if e["type"] == "rejected"}
        for attempt, request in self.attempts():
            reply = attempt.get("reply")
            if reply and "failure" not in reply:
                self.finished.setdefault(attempt["id"], (request, reply["text"]))
        for attempt_id, (request, text) in self.finished.items():
            stored = json.loads((self.run / f"attempts/{attempt_id}.json").read_bytes())
            assert stored.get("reply", {}).get("text") == text, f"the reply of {attempt_id} was lost"
            answers = [entry["text"] for entry in log if entry["request"] == request]
            assert text in answers, f"the server never sent the reply of {attempt_id}"
            if attempt_id not in unreadable and text != FAULTS["bad JSON in the reply"]["text"]:
                assert answers[-1] == text, f"{attempt_id} had finished, and was asked again"

    def lookups_left(self):
        """How many lookups have been asked for and have no result, once it is sure that none has two."""
        journal = lines(self.run / "journal.jsonl")
        made = collections.Counter(event["turn"] for event in journal if event["type"] == "looked-up")
        messages = [event["message"] for event in journal if event["type"] == "accepted"]
        asked = collections.Counter({m["turn"]: len(m["answer"].get("lookups", ())) for m in messages})
        assert not made - asked, "a lookup was made twice"
        self.counts["lookups"] = made.total()
        return (asked - made).total()

    def check_the_end(self):
        assert not self.lookups_left(), "a lookup was never made"
        log, journal = lines(self.log), lines(self.run / "journal.jsonl")
        result = json.loads((self.run / "result.json").read_text())
        assert result["status"] in ("complete", "partial"), result["status"]
        counted = result["cost"]["usd"] + result["cost"]["held_usd"]
        assert sum(entry["usd"] for entry in log) <= counted + 1e-6, "the run counts less than was charged"
        assert len(log) <= result["calls"]["made"], "the server saw a call that the run does not know of"
        accepted = [event["message"] for event in journal if event["type"] == "accepted"]
        used = {message["turn"]: json.dumps(message["answer"]) for message in accepted}
        assert len(used) == len(accepted), "a turn was accepted twice"
        for attempt_id, (_, text) in self.finished.items():
            if point := re.search(r"Point \w{8}", text):
                assert point[0] in used.get(attempt_id.rpartition(".")[0], ""), f"{attempt_id} was never used"
        # A good reply that is not on disk must be on the record, as in doubt or as too slow.
        kept = {text for _, text in self.finished.values()}
        unkept = sum(entry["fault"] is None and entry["text"] not in kept for entry in log)
        timeouts = sum(event.get("failure", {}).get("kind") == "timeout" for event in journal)
        assert unkept <= result["calls"]["in_doubt"] + timeouts, "a reply vanished without a record"
        self.counts.update(entry["fault"] for entry in log if entry["fault"])
        self.counts.update(
            {result["status"]: 1, "requests": len(log), "in doubt": result["calls"]["in_doubt"]}
        )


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
