"""A batch mends its partial cases, stops when it must, and trusts only what was made here."""

import errno
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from council_flow.journal import attempts
from tests.batch.conftest import CALLS, case_of, is_chair, results, write_cases, write_spec
from tests.conftest import NOWHERE
from tests.runner.councils import contents
from tests.support.server import Response

TWO_ROUNDS = "rounds: [{id: opening, ballot: vote, objective: FIRST-ROUND}, {id: last, ballot: vote}]"


def is_ann(seen):
    return not is_chair(seen) and "Ann" in seen.prompt.rpartition("## Your turn")[2]


def ann_fails(server, words="FIRST-ROUND"):
    def script(seen):
        struck = case_of(seen) == 0 and is_ann(seen) and words in seen.prompt
        return Response(status=400) if struck else None

    server.script = script


def calls_of(server, command):
    before = len(server.requests)
    return command(), server.requests[before:]


def test_running_it_again_mends_a_partial_case_and_leaves_the_closed_run_alone(batch, server):
    write_cases(2)
    ann_fails(server)
    assert batch().summary["statuses"] == {"partial": 1, "complete": 1}
    closed, server.script = contents("out/runs/c0"), None
    done, made = calls_of(server, batch)
    assert (done.exit_code, done.summary["calls"]["made"]) == (0, len(server.requests))
    assert [(case_of(seen), is_chair(seen)) for seen in made] == [(0, False), (0, True)]
    assert sum(results()["c0"]["verdict"]["tally"].values()) == 3
    assert contents("out/runs/c0") == closed
    assert calls_of(server, batch)[1] == []


def test_a_turn_that_fails_again_costs_nothing_else(batch, server):
    write_cases(1)
    spec = write_spec("longer", TWO_ROUNDS)
    ann_fails(server)
    batch(spec=spec)
    done, made = calls_of(server, lambda: batch(spec=spec))
    assert (done.summary["status"], len(made)) == ("partial", 1)
    server.script = None
    done, made = calls_of(server, lambda: batch(spec=spec))
    assert (done.summary["status"], len(made)) == ("complete", 1 + 3 + 1)


@pytest.mark.parametrize("own_budget", [False, True])
def test_mending_keeps_to_the_caps_and_loses_no_verdict(batch, server, own_budget):
    write_cases(1)
    # The request that fails is turned away, so it leaves room for one call. Mending needs two.
    spec = write_spec("capped", f"budget: {{max_calls: {CALLS}}}") if own_budget else "panel.yaml"
    ann_fails(server)
    batch(*([] if own_budget else ["--max-calls", CALLS]), spec=spec)
    server.script = None
    assert "capped" in batch(spec=spec).stderr
    assert len(server.requests) <= CALLS + 1 and results()["c0"]["status"] == "partial"
    write_spec("capped", "budget: {max_calls: 100}")
    assert batch("--max-calls", 100, spec=spec).exit_code == 0
    assert len(server.requests) == CALLS + 2


def test_a_mended_arm_of_an_eval_costs_what_a_whole_one_does(batch, server):
    write_cases(2, expect="yes")
    ann_fails(server)
    assert batch(command="eval").summary["status"] == "partial"
    server.script = None
    assert batch(command="eval").summary["status"] == "complete"
    assert [row["arms"]["council"]["calls"] for row in results().values()] == [CALLS, CALLS]


@pytest.mark.parametrize(
    "fault",
    [
        Response(status=401, error="Incorrect API key"),
        Response(status=429, error={"error": {"message": "No credit", "type": "insufficient_quota"}}),
        Response(status=404, error="No such thing"),
        Response(status=400, error="m is not a valid model ID"),
        Response(status=429, headers={"Retry-After": "3600"}),
    ],
)
@pytest.mark.parametrize("chair_only", [False, True])
def test_a_failure_that_would_strike_every_case_stops_the_batch(batch, server, fault, chair_only):
    write_cases(4)
    server.script = lambda seen: fault if is_chair(seen) or not chair_only else None
    done = batch("--jobs", 2)
    assert (done.exit_code, done.summary["statuses"]) == (1, {"failed": 2, "ready": 2})
    assert f"HTTP {fault.status}" in done.summary["stopped"] and "every case" in done.stderr
    server.script = None
    assert batch().exit_code == 0
    assert sum(seen.text is not None for seen in server.requests) == 4 * CALLS


def test_a_model_that_never_stops_refusing_stops_the_batch(batch, server):
    write_cases(10)
    server.script = lambda seen: Response(status=529)
    assert batch("--jobs", 1).summary["statuses"]["ready"] >= 8


def test_a_fallback_that_works_keeps_the_batch_going(batch, server):
    write_cases(3)
    spec = write_spec("spare", "models: {default: {id: 'openai:m', fallback: ['openai:gpt-4o-mini']}}")
    server.script = lambda seen: Response(status=401) if seen.model == "m" else None
    assert batch("--jobs", 1, spec=spec).summary["statuses"] == {"complete": 3}


def test_a_full_disk_lets_calls_in_flight_land_and_the_help_names_the_batch(batch, server, monkeypatch):
    write_cases(4)
    sent, full, require_room = threading.Event(), threading.Event(), attempts.Attempts.require_room

    def filling(self, *sizes):
        if sent.is_set():
            full.set()
            with attempts.storing(Path("out/runs/c0/attempts")):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        require_room(self, *sizes)

    def script(seen):
        if case_of(seen) == 0:
            return Response(hold=sent)
        sent.set()
        return Response(hold=full, delay=0.3)

    server.script = script
    with monkeypatch.context() as patch:
        patch.setattr(attempts.Attempts, "require_room", filling)
        done = batch("--jobs", 2)
    assert done.exit_code == 1 and "the batch in out" in done.summary["error"]["help"]
    assert {case_of(seen) for seen in server.requests} == {0, 1}
    server.script = None
    assert batch().summary["calls"] == {"made": 4 * CALLS, "reused": 0, "in_doubt": 0}


def test_one_reply_that_cannot_be_stored_costs_its_council_no_other(batch, server, monkeypatch):
    write_cases(1)
    full, write = threading.Event(), attempts.Attempts.write

    def filling(self, attempt):
        if attempt.reply and attempt.persona == "ann":
            full.set()
            with attempts.storing(Path("out/runs/c0/attempts")):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(self, attempt)

    server.script = lambda seen: None if is_ann(seen) else Response(hold=full, delay=0.3)
    with monkeypatch.context() as patch:
        patch.setattr(attempts.Attempts, "write", filling)
        assert batch().exit_code == 1
    server.script = None
    assert batch().summary["calls"] == {"made": CALLS + 1, "reused": 0, "in_doubt": 1}


def test_deleting_the_lock_file_lets_no_second_command_in(batch, server):
    write_cases(1)
    second = []

    def script(seen):
        if is_chair(seen):
            Path("out/.lock").unlink(missing_ok=True)
            command = [sys.executable, "-m", "council_flow", "batch", "panel.yaml", "cases.jsonl"]
            second.append(subprocess.run([*command, "--output", "out"], capture_output=True, text=True))

    server.script = script
    assert batch().exit_code == 0
    assert second[0].returncode == 2 and "another process is writing to out" in second[0].stderr


def track_council():
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "add", "-f", ".council"], check=True)


def test_a_batch_that_came_with_the_checkout_is_used_only_when_named(council, server):
    write_cases(1)
    command = ["batch", "panel.yaml", "cases.jsonl", "-y", "--json"]
    output = json.loads(council(*command).stdout)["output"]
    assert Path(".council/.gitignore").exists()
    track_council()
    refused = council(*command)
    assert refused.exit_code == 2 and f"git tracks {output}" in refused.stderr
    assert council(*command, "--output", output).exit_code == 0


def test_a_run_that_came_with_the_checkout_is_never_the_default(council, server):
    council("init", "panel.yaml", "Theirs")
    track_council()
    for command in ("status", "render", "advance"):
        refused = council(command)
        assert refused.exit_code == 2 and "git tracks .council/runs/" in refused.stderr
    council("init", "panel.yaml", "Ours")
    os.utime(next(Path(".council/runs").glob("*theirs*/journal.jsonl")), (2e9, 2e9))
    assert json.loads(council("status", "--json").stdout)["topic"] == "Ours"


@pytest.mark.parametrize(
    ("link", "command"),
    [
        (".council", "run panel.yaml Topic -y"),
        (".council", "batch panel.yaml cases.jsonl -y"),
        (".council/runs", "status"),
        (".council/batches", "batch panel.yaml cases.jsonl -y"),
    ],
)
def test_a_symlink_leads_no_default_path_out_of_the_project(council, server, tmp_path_factory, link, command):
    write_cases(1)
    outside = tmp_path_factory.mktemp("outside")
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(outside)
    refused = council(*command.split())
    assert refused.exit_code == 2 and f"{link} is a symlink" in refused.stderr
    assert (list(outside.iterdir()), server.requests) == ([], [])


def test_a_server_that_cannot_be_reached_stops_the_batch(batch, monkeypatch):
    write_cases(6)
    with monkeypatch.context() as down:
        down.setenv("OPENAI_BASE_URL", f"http://{NOWHERE}")
        done = batch("--jobs", 1)
    assert done.summary["statuses"] == {"failed": 1, "ready": 5}
    assert "cannot connect" in done.summary["stopped"]
    assert batch().exit_code == 0
