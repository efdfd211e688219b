"""A run's one stream of events: printed, replayed, followed, and heard by subscribers that misbehave."""

import asyncio
import json
import subprocess
import sys
import threading
import time

import pytest

import council_flow as cf
from tests.runner.councils import OPTIONS, TOPIC, faults, turns, validate, write_spec, write_vote
from tests.support.server import Response


def plan_of(spec):
    return cf.compile_spec(cf.load_spec(spec), TOPIC)


def replay(run_dir="run", **options):
    async def collect():
        return [event.to_dict() async for event in cf.open_run(run_dir).events(**options)]

    return asyncio.run(collect())


def printed(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def of_type(events, name):
    return [event for event in events if event["type"] == name]


def journalled(events):
    return [event for event in events if "seq" in event]


def test_the_command_prints_the_stream_and_a_replay_gives_the_same(council, server):
    done = council(
        "run", "quick", TOPIC, "-m", "openai:gpt-5-mini", "-y", "--run-dir", "run", "--to", "events"
    )
    events = printed(done)
    assert done.exit_code == 0
    assert (events[0]["type"], events[0]["topic"], events[-1]["type"]) == ("run_started", TOPIC, "finished")
    assert validate(events[-1]["result"]) == cf.open_run("run").status().to_dict()
    assert [event["seq"] for event in journalled(events)] == list(range(1, len(journalled(events)) + 1))
    assert replay() == journalled(events)
    assert replay(after=5) == journalled(events)[5:]

    started = of_type(events, "call_started")
    assert len(started) == len(server.requests) == len(of_type(events, "message"))
    for call in started:
        own = [event for event in events if event.get("turn") == call["turn"]]
        pieces = of_type(own, "text")
        assert [event["type"] for event in own] == [
            "call_started",
            *["text"] * len(pieces),
            "call_ended",
            "message",
        ]
        assert "".join(piece["text"] for piece in pieces) in [seen.text for seen in server.requests]
    rounds = [event["round"] for event in of_type(events, "round_started")]
    assert rounds == [event["round"] for event in of_type(events, "round_ended")] == events[0]["rounds"]


def test_a_round_ends_with_its_outcome_or_with_why_it_was_skipped(council, server):
    rounds = [{"id": "one", "ballot": "vote"}, {"id": "two", "when": "split"}]
    events = printed(council("run", write_spec("ab", rounds, options=OPTIONS), TOPIC, "-y", "--to", "events"))
    one, two, _ = of_type(events, "round_ended")
    assert (one["outcome"]["tally"], one["skipped"]) == ({"proceed": 2}, None)
    assert two["outcome"] is None and "unanimous" in two["skipped"]
    assert [message["choice"] for message in of_type(events, "message")] == ["proceed"] * 3


@pytest.mark.parametrize(
    ("flags", "status", "code"),
    [
        ([], "awaiting-consent", 4),
        (["-y", "--max-calls", 3], "capped", 3),
        (["-y", "-m", "a=host"], "awaiting-host", 0),
    ],
)
def test_a_run_that_stops_says_so_once_and_keeps_its_exit_code(council, server, flags, status, code):
    done = council("run", write_vote(), TOPIC, "--run-dir", "run", "--to", "events", *flags)
    events = printed(done)
    assert of_type(events, "stopped") == events[-1:] == replay()[-1:]
    assert (events[-1]["status"], events[-1]["result"]["status"], done.exit_code) == (status, status, code)


def test_a_resumed_run_numbers_its_events_as_a_replay_does(server):
    class Recorder(cf.Observer):
        def event(self, event):
            heard.append(event.to_dict())

    heard = []
    cf.run(plan_of(write_vote()), run_dir="run", confirm=True, max_calls=3)
    before = len(replay())
    cf.open_run("run").advance(max_calls=4, progress=Recorder())
    assert journalled(heard) == replay(after=before)
    assert heard[-1]["totals"]["turns_done"] == 4


def test_another_process_follows_a_live_run(server):
    release = threading.Event()
    faults(server, z=Response(hold=release))
    run = cf.create_run(plan_of(write_vote()), run_dir="run")
    command = [sys.executable, "-m", "council_flow", "advance", "--run-dir", "run", "-y"]

    async def follow():
        types = []
        async for event in run.events(wait=120):
            types.append(event.type)
            # The chair is answered only once the follower has seen its call, so the run must be live.
            if event.type == "call_started" and event.turn == "synthesis":
                assert run.is_busy
                release.set()
            if event.type == "finished":
                assert json.loads((run.run_dir / "result.json").read_text()) == event.result
        return types

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as writer:
        try:
            types = asyncio.run(follow())
        finally:
            release.set()
    assert writer.returncode == 0
    assert types == [event["type"] for event in replay()] and types[-1] == "finished"


def test_a_run_that_nobody_takes_up_ends_its_stream(server):
    cf.create_run(plan_of(write_vote()), run_dir="run")
    started, stopped = replay(wait=0.01)
    assert (started["type"], stopped["type"], stopped["status"]) == ("run_started", "stopped", "ready")


def test_an_observer_that_fails_on_streamed_text_costs_no_reply(server):
    class Broken(cf.Observer):
        def text(self, attempt, piece):
            raise ConnectionResetError

    result = cf.run(plan_of(write_vote()), confirm=True, progress=Broken())
    assert (result.status, turns(server)) == ("complete", ["one.a", "one.b", "one.c", "z"])


@pytest.mark.parametrize("method", ["notice", "call_started", "call_ended", "changed"])
def test_any_other_exception_stops_the_run_once_its_calls_have_landed(server, method):
    def fail(self, *_):
        if server.requests:
            raise ConnectionResetError

    broken = type("Broken", (cf.Observer,), {method: fail})()
    with pytest.raises(ConnectionResetError):
        cf.run(plan_of(write_spec()), run_dir="run", confirm=True, progress=broken)
    stopped = cf.open_run("run").status()
    assert (stopped.status, stopped.calls["in_doubt"]) == ("ready", 0)
    assert len(stopped.messages) == len(server.requests) < 7
    assert cf.open_run("run").advance().status == "complete"
    assert len(turns(server)) == len(set(turns(server))) == 7


def test_a_slow_observer_makes_no_call_time_out(server):
    class Slow(cf.Observer):
        def text(self, attempt, piece):
            if not paused:
                paused.append(attempt)
                time.sleep(2.5)

    paused = []
    plan = plan_of(write_vote(models={"a": {"timeout": 2}, "b": {"timeout": 2}}, seats="ab"))
    result = cf.run(plan, confirm=True, progress=Slow())
    assert (result.status, turns(server)) == ("complete", ["one.a", "one.b", "z"])


def test_a_follower_that_lags_misses_nothing_and_holds_nothing_up(server):
    async def lag():
        run = cf.create_run(plan_of(write_vote()), run_dir="run")
        stream = run.events()
        events = [await anext(stream)]
        result = await run.advance_async(confirm=True)
        return result, events + [event async for event in stream]

    result, events = asyncio.run(lag())
    events = [event.to_dict() for event in events]
    assert result.status == "complete" and journalled(events) == replay()
    assert "".join(event["text"] for event in of_type(events, "text") if event["turn"] == "synthesis") == (
        server.requests[-1].text
    )


@pytest.mark.parametrize("form", ["md", "html", "json", "comment"])
def test_run_prints_any_form_that_render_does(council, server, form):
    done = council("run", write_vote(), TOPIC, "-y", "--run-dir", "run", "--to", form)
    assert done.stdout == council("render", "run", "--to", form).stdout


def test_a_form_that_the_council_lacks_is_refused_before_any_call(council, server):
    done = council("run", write_vote(), TOPIC, "-y", "--to", "sarif")
    assert (done.exit_code, server.requests) == (2, [])
