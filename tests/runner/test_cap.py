"""The cap, checked against the server's own log."""

import json
import random
import re
import shutil
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import council_flow
from council_flow.records.usage import Usage
from tests.runner.councils import OPTIONS, TOPIC, billed, events, faults, turns, write_spec
from tests.support.server import Response

SMALL = {"max_output_tokens": 1000, "price": {"input": 0, "output": 1000}}
"""Every call's worst case is one dollar."""


def costing(usd, **more):
    return Response(usage=Usage(1, round(usd * 1000)), **more)


def test_a_round_that_cannot_be_paid_for_is_not_started(server, start):
    """Three replies are expected to cost $0.84, and the chair must be able to reserve a dollar."""
    result = start(write_spec(every=SMALL), "--max-usd", "1.83")
    assert (result.code, result.status, server.requests) == (3, "capped", [])
    assert (
        "council advance --run-dir run --max-usd 7.00" in result.stderr and "start smaller" in result.stderr
    )


def test_earlier_spending_counts_after_a_resume_and_the_suggested_cap_finishes(server, start, advance):
    server.script = lambda seen: costing(0.9)
    capped = start(write_spec(every=SMALL, budget={"max_usd": 5}))
    assert (capped.code, capped.cost["usd"], len(server.requests)) == (3, 2.7, 3)
    assert "council render --run-dir run" in capped.stderr
    assert (advance("-y").code, advance("--max-usd", "5.6").code, len(server.requests)) == (3, 3, 3)
    result = advance("--max-usd", re.search(r"--max-usd ([\d.]+)", capped.stderr)[1])
    assert (result.status, result.cost["usd"], len(server.requests)) == ("complete", 6.3, 7)


@pytest.mark.parametrize(
    "fault",
    [
        costing(1, finish="length"),
        Response("Half", drop=True),
        costing(1, text="no JSON"),
        costing(1, text=""),
    ],
    ids=["fallback", "unreported", "repair", "retry"],
)
def test_retries_repairs_and_fallbacks_need_room_too(server, start, fault):
    faults(server, a=fault)
    models = {"a": {"fallback": ["f"]}, "f": {}}
    spec = write_spec("a", [{"id": "one", "ballot": "vote"}], options=OPTIONS, every=SMALL, models=models)
    assert (start(spec, "--max-usd", "1.99").code, turns(server)) == (3, ["one.a"])


def test_the_suggested_cap_covers_a_dearer_fallback(server, start, advance):
    faults(server, a=Response(status=401), f=costing(5))
    models = {"a": {"fallback": ["f"]}, "f": {"max_output_tokens": 5000}}
    capped = start(write_spec("a", ["one"], every=SMALL, models=models), "--max-usd", "3")
    assert (capped.code, turns(server)) == (3, ["one.a"])
    assert advance("--max-usd", re.search(r"--max-usd (\S+)", capped.stderr)[1]).status == "complete"


@pytest.mark.parametrize(("flag", "way_on"), [("--max-usd", "USD"), ("--max-calls", "N")])
def test_status_names_the_cap_that_stopped_the_run(start, council, flag, way_on):
    start(write_spec(), flag, "0")
    assert f"council advance --run-dir run {flag} {way_on}" in council("status", "run").stdout


def test_a_retry_waits_for_calls_in_flight_to_free_their_reservations(server):
    failed = threading.Event()
    faults(server, a=[costing(1, text="")], b=costing(0, hold=failed))
    plan = council_flow.compile_spec(council_flow.load_spec(write_spec("ab", ["one"], every=SMALL)), TOPIC)
    result = council_flow.run(
        plan, confirm=True, max_usd=2.5, progress=lambda line: "trying again" in line and failed.set()
    )
    assert (result.status, turns(server)) == ("complete", ["one.a", "one.a", "one.b", "z"])


def test_parallel_branches_share_the_cap(server, start):
    server.script = lambda seen: costing(1)
    spec = write_spec("ab", ["one", {"id": "two", "after": []}], every=SMALL)
    assert (start(spec, "--max-usd", "2.1").code, turns(server)) == (3, ["one.a", "one.b"])
    assert [event["round"] for event in events("round-opened")] == ["one"]


def test_max_calls_counts_failures_and_free_models(server, start, advance):
    faults(server, one_a=[Response(status=500)])
    result = start(write_spec(every={"price": {"input": 0, "output": 0}}), "--max-calls", "6")
    assert (result.code, len(server.requests)) == (3, 4)
    assert "--max-calls 8" in result.stderr
    assert advance("--max-calls", "8").status == "complete"


def test_cached_and_reasoning_tokens_are_counted(server, start):
    server.script = lambda seen: Response(usage=Usage(100, 500, cache_read=80, reasoning=400))
    result = start(write_spec("a", ["one"], every={"price": {"input": 10, "output": 20, "cache_read": 1}}))
    assert result.cost["usd"] == pytest.approx(2 * (20 * 10 + 80 * 1 + 500 * 20) / 1e6)
    assert (result.tokens["cache_read"], result.tokens["reasoning"]) == (160, 800)


def test_a_reply_with_no_usage_keeps_its_worst_case_against_the_cap(server, start):
    server.script = lambda seen: Response(usage=False)
    result = start(write_spec(every=SMALL), "--max-usd", "5")
    assert (result.code, result.cost["held_usd"], result.cost["known"]) == (3, 3, False)


def test_a_model_that_charged_past_its_worst_case_reserves_more(server, start):
    server.script = lambda seen: costing(3)
    result = start(write_spec("a", ["one", "two", "three"], every=SMALL), "--max-usd", "5")
    assert (result.code, result.cost["usd"]) == (3, 3)
    assert "more than the $1.00" in result.stderr


def test_a_judge_that_does_not_fit_is_left_out(server, start):
    output = {"format": "recommendation", "model": "z", "judge": "a"}
    result = start(write_spec("a", ["one"], output=output), "--max-calls", "2")
    assert (result.status, result.score["judge"], len(server.requests)) == ("complete", None, 2)


def test_a_refused_request_costs_nothing(server, start):
    faults(server, one_a=[Response(status=429)] * 3)
    result = start(write_spec())
    assert (result.cost["usd"], result.cost["known"]) == (pytest.approx(billed(server)), True)


class Greedy:
    """A provider that charges all that it may: up to a token a byte and the whole limit, for failures too."""

    FAULTS = (
        *[{}] * 9,
        *({"text": "Half", **fault} for fault in ({"drop": True}, {"finish": None}, {"finish": "length"})),
        *({"status": status} for status in (401, 429, 500, 502)),
        {"text": "no JSON"},
        {"usage": False},
    )

    def __init__(self, seed, prices):
        self.seed, self.prices, self.charges, self.sent = seed, prices, [], {}
        self.statuses = []

    def __call__(self, seen):
        key = (seen.model, seen.prompt)
        self.sent[key] = self.sent.get(key, 0) + 1
        dice = random.Random(f"{self.seed}{key}{self.sent[key]}")
        size = len((seen.system + seen.prompt + json.dumps(seen.schema)).encode())
        share = dice.choice([1, 1, 1, dice.random()])
        usage = Usage(int(size * share), int(seen.max_tokens * share))
        response = Response(**{"usage": usage, "delay": dice.random() / 100, **dice.choice(self.FAULTS)})
        price = self.prices[seen.model]
        charge = (usage.input * price["input"] + usage.output * price["output"]) / 1e6
        self.charges.append(charge if response.status in (200, 502) else 0)
        self.statuses.append(response.status)
        return response


SHAPES = [
    ["one", {"id": "two", "ballot": "vote"}],
    [{"id": "one", "ballot": "vote", "order": "sequential"}],
    [{"id": "one", "ballot": "vote"}, {"id": "two", "after": []}],
]


def test_spending_never_passes_the_cap(server):
    closest = []

    @settings(max_examples=30)
    @given(st.integers(0, 2**32))
    def check(seed):
        dice = random.Random(seed)
        prices = {name: {"input": dice.uniform(0, 30), "output": dice.uniform(0, 60)} for name in "abcfz"}
        server.script = greedy = Greedy(seed, prices)
        models = {
            name: {"price": price, "fallback": None if name == "f" else ["f"]}
            for name, price in prices.items()
        }
        options = dice.choice(["auto", OPTIONS])
        spec = write_spec("abc"[: dice.randint(1, 3)], dice.choice(SHAPES), options=options, models=models)
        plan = council_flow.compile_spec(council_flow.load_spec(spec), TOPIC)
        shutil.rmtree("run", ignore_errors=True)
        run = council_flow.open_run(council_flow.run(plan, run_dir="run").run_dir)
        max_usd, max_calls = 0, 0
        for _ in range(4):
            max_usd, max_calls = max_usd + dice.uniform(0.1, 0.6), max_calls + dice.choice([2, 5, 20])
            result = run.advance(confirm=True, max_usd=max_usd, max_calls=max_calls)
            counted = result.cost["usd"] + result.cost["held_usd"]
            assert sum(greedy.charges) - 1e-8 <= counted <= max_usd + 1e-8
            assert len(greedy.charges) == result.calls["made"] == len(events("call-ended"))
            assert sum(status not in (401, 429) for status in greedy.statuses) <= max_calls
            closest.append(sum(greedy.charges) / max_usd)

    check()
    assert max(closest) > 0.8, "no case came near its cap"
