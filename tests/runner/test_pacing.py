"""Rate limits and overloads are waited out, by all the runs of a process together, within a bound."""

import pytest

from council_flow.runner.retry import PATIENCE
from tests.runner.councils import faults, write_spec
from tests.support.server import Response


def refusing_until(clock, seconds, **refusal):
    return lambda seen: Response(**refusal) if clock.seconds < seconds else None


@pytest.mark.parametrize(
    ("seconds", "refusal"),
    [
        (20, {"status": 529}),
        (50, {"status": 429}),
        (70, {"status": 503}),
        (70, {"status": 429, "headers": {"Retry-After": "0"}}),
    ],
)
def test_a_window_of_refusals_is_outlasted_and_the_wait_is_shown(server, start, clock, seconds, refusal):
    server.script = refusing_until(clock, seconds, **refusal)
    result = start(write_spec(every={"id": "openai:m"}))
    assert (result.status, result.cost["held_usd"]) == ("complete", 0)
    assert "trying again in" in result.stderr and "openai:m is refusing requests" in result.stderr


def test_refusals_use_up_no_attempt(server, start):
    broken, limited = Response(status=500), Response(status=429)
    faults(server, one_a=[broken, *[limited] * 6, broken, limited])
    assert start(write_spec("a", ["one"])).status == "complete"


def test_the_wait_is_bounded_and_later_turns_do_not_repeat_it(server, start, clock):
    faults(server, a=Response(status=429))
    result = start(write_spec("a", ["one", "two", "three"], models={"a": {"fallback": ["f"]}, "f": {}}))
    assert [swap["used"] for swap in result.caveats["substitutions"]] == ["openai:f"] * 3
    assert all("HTTP 429" in swap["reason"] for swap in result.caveats["substitutions"])
    assert PATIENCE <= clock.seconds <= 1.4 * PATIENCE


def test_a_later_run_keeps_to_the_pace_until_it_is_forgotten(server, start, clock):
    spec = write_spec(every={"id": "openai:m"})
    faults(server, m=[Response(status=429)])
    start(spec, to="first")
    clock.waits.clear()
    assert start(spec, to="second").calls["made"] == 7 and clock.waits
    clock.waits.clear()
    clock.seconds += 600
    assert start(spec, to="third").calls["made"] == 7 and not clock.waits


def test_one_models_refusal_does_not_slow_another(server, start, clock):
    faults(server, m=[Response(status=429)])
    start(write_spec(every={"id": "openai:m"}), to="first")
    clock.waits.clear()
    assert start(write_spec(every={"id": "openai:other"}), to="second").status == "complete"
    assert not clock.waits


@pytest.mark.parametrize("status", [429, 529])
def test_a_refused_request_is_no_call(server, start, status):
    faults(server, one_a=[Response(status=status)] * 3)
    result = start(write_spec("abc", ["one"]), "--max-calls", 4)
    assert (result.status, len(server.requests)) == ("complete", 7)


def test_requests_with_a_bad_key_leave_the_cap_on_calls_whole(server, start, advance):
    server.script = lambda seen: Response(status=401)
    assert start(write_spec("abc", ["one"]), "--max-calls", 4).status == "failed"
    server.script = None
    assert advance().status == "complete"


def test_a_call_that_broke_down_counts(server, start):
    faults(server, one_a=[Response(status=500)])
    assert start(write_spec("abc", ["one"]), "--max-calls", 4).status == "capped"
