"""Retries, fallbacks, quorum, timeouts and windows."""

import threading
from pathlib import Path

import pytest

from tests.runner.councils import events, faults, turn_of, turns, write_spec
from tests.support.server import Response

BAD_KEY = Response(status=401, error="Incorrect API key")
BROKEN = Response(status=500)
EVERY_TURN = ["one.a", "one.b", "one.c", "two.a", "two.b", "two.c", "z"]


@pytest.fixture
def waits(clock):
    """The pauses between attempts, recorded and not slept."""
    return clock.waits


def test_only_the_failed_seat_is_repeated_with_backoff_and_jitter(server, start, waits):
    faults(server, one_a=[BROKEN, BROKEN])
    result = start(write_spec())
    assert (result.status, turns(server)) == ("complete", ["one.a", "one.a", *EVERY_TURN])
    assert len(waits) == 2 and 1 < waits[0] <= 1.25 and 2 < waits[1] <= 2.5
    assert "one.a: trying again in" in result.stderr


def test_retry_after_is_honoured_and_a_rate_limit_gets_more_attempts(server, start, waits):
    faults(server, one_a=[Response(status=429, headers={"Retry-After": "40"})] * 4)
    assert start(write_spec()).status == "complete"
    waits = [wait for wait in waits if wait > 2]  # The short ones space out the calls that follow.
    assert len(waits) == 4 and all(40 <= wait <= 50 for wait in waits)


@pytest.mark.parametrize(
    ("fault", "attempts"),
    [
        (BROKEN, 3),
        (Response(status=429, headers={"Retry-After": "3600"}), 1),
        (Response(status=504), 2),
        (Response(status=400), 1),
        (BAD_KEY, 1),
    ],
)
def test_the_fallback_follows_the_attempts_that_could_succeed(server, start, fault, attempts):
    faults(server, a=fault)
    result = start(write_spec("a", ["one"], models={"a": {"fallback": ["f"]}, "f": {}}))
    assert (result.status, [seen.model for seen in server.requests]) == (
        "complete",
        [*"a" * attempts, "f", "z"],
    )


def test_seats_and_the_chair_walk_their_chains_and_the_report_names_each_substitution(server, start):
    faults(server, one_a=BAD_KEY, f=BAD_KEY, z=BAD_KEY)
    chains = {
        "a": {"fallback": ["f", "spare"]},
        "z": {"fallback": ["deputy"]},
        "f": {},
        "spare": {},
        "deputy": {},
    }
    result = start(write_spec(models=chains))
    assert result.status == "complete"
    assert [(s["turn"], s["planned"], s["used"]) for s in result.caveats["substitutions"]] == [
        ("one.a", "openai:a", "openai:spare"),
        ("synthesis", "openai:z", "openai:deputy"),
    ]
    assert all("Incorrect API key" in s["reason"] for s in result.caveats["substitutions"])
    assert all(name in Path("run/report.md").read_text() for name in ("openai:spare", "openai:deputy"))
    assert "two.a" in turns(server)


def test_a_run_goes_on_without_a_turn_and_then_says_partial(server, start, advance):
    faults(server, one_a=BAD_KEY)
    result = start(write_spec())
    assert (result.code, result.status, result.missing, turns(server)) == (
        4,
        "partial",
        ["one.a"],
        EVERY_TURN,
    )
    report = Path("run/report.md").read_text()
    assert report.lstrip("# ").startswith("Partial") and "one.a" in report
    assert "--reuse run" in result.stderr
    assert (advance().code, turns(server)) == (4, EVERY_TURN)


@pytest.mark.parametrize(("quorum", "chair_calls"), [({}, 0), ({"quorum": 2}, 2)])
def test_two_of_four_members_and_the_chair_time_out(server, council, ask, quorum, chair_calls):
    stall = Response(hold=threading.Event())
    faults(server, a=stall, b=stall, z=stall)
    spec = write_spec("abcd", ["one"], models={name: {"timeout": 0.05} for name in "abz"}, **quorum)
    done = council("run", spec, "A topic", "--run-dir", "run", "-y")
    result = ask("status", "run")
    assert (done.exit_code, result.status, result.sections) == (1, "failed", {})
    assert result.missing == ["one.a", "one.b", "synthesis"]
    assert (
        done.stdout.lstrip("# ").startswith("Partial") and "one.a" in done.stdout and "one.b" in done.stdout
    )
    started = [event["turn"] for event in events("call-started")]
    assert (started.count("one.a"), started.count("synthesis")) == (2, chair_calls)
    assert result.cost["held_usd"] > 0 and "within 0.05 s" in result.reason


@pytest.mark.parametrize("broken", ["ab", "z"])
def test_advance_tries_only_the_failed_turns_again(server, start, advance, broken):
    faults(server, **dict.fromkeys(broken, BAD_KEY))
    failed = start(write_spec())
    assert (failed.code, failed.status) == (1, "failed")
    server.script = None
    assert advance().status == "complete"
    assert turns(server) == sorted([*EVERY_TURN, *(["z"] if broken == "z" else failed.next)])


def test_an_unreadable_synthesis_goes_to_the_chairs_fallback(server, start):
    faults(server, z="I agree with everyone.")
    result = start(write_spec("a", ["one"], models={"z": {"fallback": ["deputy"]}, "deputy": {}}))
    assert (result.status, turns(server)) == ("complete", ["deputy", "one.a", "z", "z"])


def test_a_prompt_that_cannot_fit_is_refused_before_anything_is_spent(server, start):
    Path("long.md").write_text("word " * 11_200)
    result = start(write_spec(models={"z": {"context_window": 8192}}), "--context-file", "long.md")
    assert (result.code, server.requests, Path("run").exists()) == (2, [], False)
    assert "8,192-token window of openai:z" in result.error["message"]


@pytest.mark.parametrize(("fallback", "missing"), [([], ["two.a"]), (["f"], [])])
def test_a_prompt_that_outgrows_the_window_stops_before_the_call(server, start, fallback, missing):
    faults(server, one_b="word " * 8000)
    result = start(write_spec(models={"a": {"context_window": 8192, "fallback": fallback or None}, "f": {}}))
    assert result.missing == missing
    assert ("two.a" in turns(server), "two.f" in turns(server)) == (False, bool(fallback))
    assert "8,192-token window" in result.stderr
    reasons = [swap["reason"] for swap in result.caveats["substitutions"]]
    assert ["8,192-token window" in reason for reason in reasons] == [True] * len(fallback)


def test_a_provider_that_crashes_while_it_is_set_up_costs_only_its_own_turn(server, start, monkeypatch):
    from council_flow.providers.http.openai import OpenAIProvider

    async def crashing(provider, notify):
        if provider.model.name == "c":
            raise RuntimeError("no driver")

    monkeypatch.setattr(OpenAIProvider, "prepare", crashing)
    result = start(write_spec("abc", ["one"]))
    assert (result.missing, turns(server)) == (["one.c"], ["one.a", "one.b", "z"])
    assert "RuntimeError: no driver" in result.reason


def test_halt_neither_retries_nor_falls_back_and_waits_for_recover(server, start, advance, ask):
    faults(server, one_a=[BROKEN])
    result = start(write_spec("a", on_failure="halt", models={"a": {"fallback": ["f"]}, "f": {}}))
    assert (result.code, advance().code, turns(server)) == (5, 5, ["one.a"])
    assert ask("recover", "--run-dir", "run", "--discard", "--reason", "an outage").status == "ready"
    assert (advance().status, turns(server)) == ("complete", ["one.a", "one.a", "two.a", "z"])


def test_halt_does_not_stop_at_an_optional_field_that_the_server_lacks(server, start):
    refusal = Response(status=400, error="Unknown field: stream_options")
    server.script = lambda seen: refusal if "stream_options" in seen.body else None
    assert start(write_spec("a", ["one"], on_failure="halt")).status == "complete"


@pytest.mark.parametrize("concurrency", [1, 2, 8])
def test_an_opening_stays_blind_at_any_concurrency_and_after_a_resume(server, start, advance, concurrency):
    spec = write_spec("abcd", every={"id": "openai:m", "concurrency": concurrency}, quorum=4)
    faults(server, m=["MARKER says so.", BAD_KEY])
    assert (start(spec).status, advance().status) == ("failed", "complete")
    assert {(turn_of(seen), "MARKER" in seen.prompt) for seen in server.requests} == {
        ("one.m", False),
        ("two.m", True),
        ("m", True),
    }
    assert server.peak_concurrency <= concurrency


def test_a_turn_starts_as_soon_as_its_own_inputs_exist(server, start):
    later_branch_done = threading.Event()

    def script(seen):
        if turn_of(seen) == "three.a":
            later_branch_done.set()
        return Response(hold=later_branch_done) if turn_of(seen) == "one.a" else None

    server.script = script
    spec = write_spec("a", ["one", {"id": "two", "after": []}, "three"], every={"timeout": 30})
    assert start(spec).calls["made"] == 4
