"""The soak's checks: what the server logged, against what the runs stored."""

import collections
import json
import re

from benchmarks.soak_server import FAULTS, digest


def lines(path):
    """The whole lines of a file of JSON lines."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def events(run, kind):
    return [event for event in lines(run / "journal.jsonl") if event["type"] == kind]


def attempts(run):
    """Each call on disk, with its request as the server names it."""
    blocks = {line["id"]: line["text"] for line in lines(run / "attempts/blocks.jsonl")}
    for path in run.glob("attempts/*.json"):
        attempt = json.loads(path.read_bytes())
        prompt = "".join(blocks[block] for block in attempt["prompt"])
        yield attempt, [attempt["model"].partition(":")[2], digest(blocks[attempt["system"]], prompt)]


def lookups(run):
    """How many lookups were made, and how many have no result yet. None may have two."""
    made = collections.Counter(event["turn"] for event in events(run, "looked-up"))
    messages = [event["message"] for event in events(run, "accepted")]
    asked = collections.Counter({m["turn"]: len(m["answer"].get("lookups", ())) for m in messages})
    assert not made - asked, "a lookup was made twice"
    return made.total(), (asked - made).total()


class Audit:
    """Checks the runs in a folder, which share one cap, against the server's log from now on."""

    def __init__(self, folder, log, counts):
        self.folder, self.counts = folder, counts
        self._log, self._earlier = log, len(lines(log))
        self._finished = {}
        """By run and attempt: its request and its reply, from when that was first seen whole on disk."""

    @property
    def runs(self):
        return [journal.parent for journal in self.folder.glob("**/journal.jsonl")]

    @property
    def log(self):
        return lines(self._log)[self._earlier :]

    def after_a_process(self, cap):
        """The checks that hold however a process ended."""
        log = self.log
        charged = sum(entry["usd"] for entry in log)
        assert charged <= cap + 1e-9, f"charged {charged} under a cap of {cap}"
        self.counts["closest"] = max(self.counts["closest"], charged / cap)
        unreadable = {(run, event["attempt"]) for run in self.runs for event in events(run, "rejected")}
        for run in self.runs:
            for attempt, request in attempts(run):
                if (reply := attempt.get("reply")) and "failure" not in reply:
                    self._finished.setdefault((run, attempt["id"]), (request, reply["text"]))
        for (run, attempt_id), (request, text) in self._finished.items():
            stored = json.loads((run / f"attempts/{attempt_id}.json").read_bytes())
            assert stored.get("reply", {}).get("text") == text, f"the reply of {attempt_id} was lost"
            answers = [entry["text"] for entry in log if entry["request"] == request]
            assert text in answers, f"the server never sent the reply of {attempt_id}"
            if (run, attempt_id) not in unreadable and text != FAULTS["bad JSON in the reply"]["text"]:
                assert answers[-1] == text, f"{attempt_id} had finished, and was asked again"

    def at_the_end(self):
        log, results = self.log, [self._ended(run) for run in self.runs]
        counted = sum(result["cost"]["usd"] + result["cost"]["held_usd"] for result in results)
        assert sum(entry["usd"] for entry in log) <= counted + 1e-5, "the run counts less than was charged"
        requests = sum(len(list(events(run, "call-started"))) for run in self.runs)
        assert len(log) <= requests, "the server saw a request that no run knows of"
        # A good reply that is not on disk must be on the record, as in doubt or as too slow.
        kept = {text for _, text in self._finished.values()}
        unkept = sum(entry["fault"] is None and entry["text"] not in kept for entry in log)
        ends = [event for run in self.runs for event in events(run, "call-ended")]
        timeouts = sum(event.get("failure", {}).get("kind") == "timeout" for event in ends)
        in_doubt = sum(result["calls"]["in_doubt"] for result in results)
        assert unkept <= in_doubt + timeouts, "a reply vanished without a record"
        self.counts.update(f"fault: {entry['fault']}" for entry in log if entry["fault"])
        self.counts.update(f"runs that ended {result['status']}" for result in results)
        self.counts.update({"requests": len(log), "calls in doubt": in_doubt})

    def _ended(self, run):
        """Check one run that has ended, and return its result."""
        made, left = lookups(run)
        assert not left, "a lookup was never made"
        result = json.loads((run / "result.json").read_text())
        assert result["status"] in ("complete", "partial"), result["status"]
        accepted = [event["message"] for event in events(run, "accepted")]
        used = {message["turn"]: json.dumps(message["answer"]) for message in accepted}
        set_aside = sum(len(event.get("spoiled", ())) for event in events(run, "reopened"))
        assert len(used) >= len(accepted) - set_aside, "a turn was accepted twice"
        for (home, attempt_id), (_, text) in self._finished.items():
            if home == run and (point := re.search(r"Point \w{8}", text)):
                assert point[0] in used.get(attempt_id.rpartition(".")[0], ""), f"{attempt_id} was never used"
        self._no_old_model(run)
        skipped = events(run, "round-skipped")
        begun = {event["turn"].partition(".")[0] for event in events(run, "call-started")}
        assert not begun & {event["round"] for event in skipped}, "a skipped round was paid for"
        self.counts.update({"lookups": made, "rounds skipped": len(skipped)})
        return result

    def _no_old_model(self, run):
        """Once a seat has new models, only they are called for it."""
        allowed = {}
        for event in lines(run / "journal.jsonl"):
            if event["type"] == "models-changed":
                allowed |= {seat: {model["id"] for model in chain} for seat, chain in event["chains"].items()}
                self.counts["changes of model"] += 1
            elif event["type"] == "call-started" and (models := allowed.get(event["turn"].partition(".")[2])):
                assert event["model"] in models, f"{event['attempt']} went to a model that had been replaced"
