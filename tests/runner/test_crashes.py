"""Stopping a run at any moment loses nothing that was finished."""

import errno
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import council_flow
from tests.runner.councils import OPTIONS, TOPIC, events, faults, lines, turn_of, turns, write_spec
from tests.runner.processes import PATIENCE, process, until
from tests.support.server import Response

RUN = ("run", "c.yaml", TOPIC, "--run-dir", "run", "-y")
EVERY_TURN = ["one.a", "one.b", "two.a", "two.b", "z"]


@pytest.fixture(autouse=True)
def quick_to_start(server, monkeypatch):
    """These councils use the Ollama adapter, which imports no SDK."""
    monkeypatch.setenv("OLLAMA_HOST", server.url)


def outcome(run_dir):
    """All that a run concluded, without what it spent on the way."""
    result = json.loads(Path(run_dir, "result.json").read_text())
    kept = {k: v for k, v in result.items() if k not in ("run_dir", "revision", "calls", "cost", "tokens")}
    return kept, Path(run_dir, "transcript.jsonl").read_text()


def has_spoken(turn):
    journal = Path("run/journal.jsonl")
    return journal.exists() and f'"message":{{"turn":"{turn}"' in journal.read_text()


@pytest.mark.parametrize("torn", [False, True], ids=["after-each-event", "in-mid-line"])
def test_a_journal_cut_anywhere_resumes_to_the_same_result(server, torn):
    """With a repair, a fallback and the options call. A call's reply is there when its end is, or is not."""

    def script(seen):
        if turn_of(seen) == "one.a":
            return Response(status=401)
        return "NO-BALLOT" if turn_of(seen) == "two.b" and "NO-BALLOT" not in seen.prompt else None

    server.script = script
    rounds = ["one", {"id": "two", "ballot": "vote", "anonymous": True}]
    models = {"a": {"fallback": ["f"]}, "f": {}}
    spec = write_spec("ab", rounds, provider="ollama", options="auto", models=models)
    plan = council_flow.compile_spec(council_flow.load_spec(spec), TOPIC)
    whole = council_flow.run(plan, run_dir="whole", confirm=True)
    journal, recorded = (
        Path("whole/journal.jsonl").read_bytes().splitlines(True),
        lines("whole/journal.jsonl"),
    )
    assert (whole.status, whole.calls["made"]) == ("complete", 8)

    for kept in range(1, len(journal) + (not torn)):
        cut = Path(f"cut-{kept}")
        (cut / "attempts").mkdir(parents=True)
        rest = journal[kept][: len(journal[kept]) * (kept % 3 + 1) // 3 - 1] if torn else b""
        (cut / "journal.jsonl").write_bytes(b"".join(journal[:kept]) + rest)
        started, ended = (
            {event["attempt"] for event in recorded[:kept] if event["type"] == kind}
            for kind in ("call-started", "call-ended")
        )
        stored = started if torn else ended
        for attempt in stored:
            shutil.copy(f"whole/attempts/{attempt}.json", cut / "attempts")
        server.requests.clear()
        result = council_flow.open_run(cut).advance(confirm=True)
        assert outcome(cut) == outcome("whole"), kept
        assert (len(server.requests), result.calls["in_doubt"]) == (8 - len(stored), len(started - stored))
        assert result.cost["usd"] == pytest.approx(whole.cost["usd"])
        assert council_flow.open_run(cut).status().to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("sign", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_a_signal_loses_only_the_call_in_flight(server, ask, advance, sign, code):
    spec = write_spec("ab", provider="ollama")
    faults(server, two_a=[Response(hold=threading.Event())])
    with process(*RUN) as child:
        until(lambda: has_spoken("two.b") and "two.a" in turns(server))
        busy, second = ask("status", "run"), advance()
        assert (busy.status, busy.calls["in_doubt"]) == ("running", 0)
        assert second.code == 2 and "another process" in second.error["message"]
        child.send_signal(sign)
        _, errors = child.communicate(timeout=PATIENCE)
    assert child.returncode == code and "Traceback" not in errors
    stopped = ask("status", "run")
    assert (stopped.status, stopped.next, stopped.calls["in_doubt"]) == ("ready", ["two.a"], 1)
    assert stopped.cost["held_usd"] == pytest.approx(events("call-started")[2]["reserved"])

    Path(spec).unlink()
    too_tight = stopped.cost["usd"] + 1.1 * stopped.cost["held_usd"]
    assert advance("--max-usd", too_tight).status == "capped"
    result = advance("--max-usd", 9)
    assert (result.status, result.calls["in_doubt"]) == ("complete", 1)
    assert turns(server) == sorted([*EVERY_TURN, "two.a"])


def test_under_halt_a_call_in_doubt_waits_for_recover(server, ask, advance):
    write_spec("a", provider="ollama", on_failure="halt")
    faults(server, two_a=[Response(hold=threading.Event())])
    with process(*RUN):
        until(lambda: "two.a" in turns(server))
    assert (advance().code, len(server.requests)) == (5, 2)
    assert ask("recover", "--run-dir", "run", "--accept").code == 2
    ask("recover", "--run-dir", "run", "--discard", "--reason", "killed")
    assert advance().status == "complete"


def test_editing_the_spec_and_its_files_does_not_affect_a_started_run(server, start, advance):
    Path("facts.md").write_text("FACT-ONE")
    Path("turn.j2").write_text('{% extends "turn" %}{% block rules %}RULE-ONE{% endblock %}')
    spec = write_spec("ab", ["one", {"id": "two", "prompt": "./turn.j2"}], context=["facts.md"])
    assert start(spec, "--max-calls", 2).status == "capped"
    write_spec("xy", ["other"])
    Path("facts.md").write_text("FACT-TWO")
    Path("turn.j2").unlink()
    assert (advance("--max-calls", 5).status, turns(server)) == ("complete", EVERY_TURN)
    assert all(words in server.requests[2].prompt for words in ("FACT-ONE", "RULE-ONE"))


def test_a_stored_reply_survives_even_if_its_seats_own_model_has_come_back(
    server, start, advance, monkeypatch
):
    from council_flow.providers.http.openai import OpenAIProvider

    async def unavailable(provider, notify):
        if provider.model.name == "a":
            raise council_flow.UsageError("cannot be set up")

    with monkeypatch.context() as patch:
        patch.setattr(OpenAIProvider, "prepare", unavailable)
        start(write_spec("a", ["one"], models={"a": {"fallback": ["f"]}, "f": {}}))
    journal = Path("run/journal.jsonl")
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(True)[: events("call-ended")[0]["seq"]]))
    server.requests.clear()
    assert (advance().status, turns(server)) == ("complete", ["z"])


def test_a_write_that_fails_at_any_point_gives_an_error_and_a_run_that_resumes(server, council, monkeypatch):
    """From the nth write on, the disk is full."""
    spec = write_spec("a", [{"id": "one", "ballot": "vote"}], provider="ollama", options=OPTIONS)
    real_sync, real_replace = os.fsync, os.replace

    for room in itertools.count():
        writes, run_dir = itertools.count(), f"run-{room}"

        def limited(real, writes=writes, room=room):
            def write(*arguments):
                if next(writes) >= room:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return real(*arguments)

            return write

        server.requests.clear()
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", limited(real_sync))
            patch.setattr(os, "replace", limited(real_replace))
            done = council("run", spec, TOPIC, "-y", "--run-dir", run_dir)
        if done.exit_code == 0:
            break
        assert done.exit_code == 1 and "No space left" in done.stderr
        began = Path(run_dir, "journal.jsonl").exists()
        assert bool(re.search(f"council advance --run-dir .*{run_dir}", done.stderr)) is began
        assert (
            council(*(["advance"] if began else ["run", spec, TOPIC]), "-y", "--run-dir", run_dir).exit_code
            == 0
        )
        calls = council_flow.open_run(run_dir).status().calls
        assert len(server.requests) <= calls["made"] == 2 + calls["in_doubt"]
    assert room > 10


def test_no_call_is_paid_for_when_the_disk_could_not_keep_its_reply(server, start, advance, monkeypatch):
    """There is room for one reply at a time, and for none after the third."""
    real = shutil.disk_usage
    with monkeypatch.context() as patch:
        patch.setattr(
            shutil, "disk_usage", lambda path: real(path)._replace(free=70_000 * (len(server.requests) < 3))
        )
        stopped = start(write_spec("ab"))
    assert (stopped.code, len(server.requests), server.peak_concurrency) == (1, 3, 1)
    assert "No space left" in stopped.error["message"]
    assert (advance().calls["in_doubt"], turns(server)) == (0, EVERY_TURN)


def test_a_journal_that_cannot_grow_is_left_torn_and_resumes(server, ask, advance):
    ask(*RUN[:1], write_spec("ab", provider="ollama"), *RUN[2:-1])
    most = Path("run/journal.jsonl").stat().st_size + 1000
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({most}, {most}))"
    before = f"import sys; sys.dont_write_bytecode = True; {limit}"
    with process("advance", "--run-dir", "run", "-y", before=before) as child:
        _, errors = child.communicate(timeout=PATIENCE)
    assert child.returncode == 1 and "cannot write" in errors and "Traceback" not in errors
    assert Path("run/journal.jsonl").stat().st_size == most
    result = advance()
    assert (result.status, result.calls["made"] - result.calls["in_doubt"]) == ("complete", 5)


def test_a_closed_progress_pipe_does_not_stop_the_run(server, ask):
    write_spec("ab", provider="ollama")
    with process(*RUN) as child:
        child.stderr.close()
        report = child.stdout.read()
    assert (ask("status", "run").status, turns(server)) == ("complete", EVERY_TURN)
    assert report == Path("run/report.md").read_text()


def test_a_short_soak_finds_nothing():
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "benchmarks.soak", "--councils", "3"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
