"""Runs on one engine share each model's concurrency, and one cap."""

import asyncio
import threading

import pytest

import council_flow as cf
from council_flow.records.usage import Usage
from tests.runner.councils import billed, write_spec
from tests.support.server import Response


def run_all(engine, spec, runs, **options):
    async def main():
        plans = [cf.compile_spec(cf.load_spec(spec), f"Question {number}?") for number in range(runs)]
        async with engine:
            return await asyncio.gather(*(cf.run_async(plan, engine=engine, **options) for plan in plans))

    return asyncio.run(main())


def test_five_runs_have_one_request_in_flight_when_the_model_allows_one(server):
    server.script = lambda seen: Response(delay=0.01)
    spec = write_spec("ab", ["one"], every={"id": "openai:only", "concurrency": 1})
    results = run_all(cf.Engine(), spec, 5, confirm=True)
    assert [result.status for result in results] == ["complete"] * 5
    assert (len(server.requests), server.peak_concurrency) == (15, 1)


def test_paid_runs_go_side_by_side_under_one_cap(server):
    everyone = threading.Barrier(3, timeout=60)

    def answer_together(seen):
        everyone.wait()

    server.script = answer_together
    engine = cf.Engine(max_usd=5)
    results = run_all(engine, write_spec("a", ["one"]), 3, confirm=True)
    assert [result.status for result in results] == ["complete"] * 3
    assert engine.left_usd == pytest.approx(5 - billed(server))


@pytest.mark.parametrize("cap", [0, 0.02, 0.05, 0.09, 0.15])
def test_greedy_replies_never_pass_the_shared_cap(server, cap):
    server.script = lambda seen: Response(usage=Usage(input=len(seen.prompt) // 4, output=seen.max_tokens))
    engine = cf.Engine(max_usd=cap)
    results = run_all(engine, write_spec("ab", ["one"], every={"max_output_tokens": 1000}), 6, confirm=True)
    statuses = [result.status for result in results]
    assert billed(server) <= cap and engine.left_usd == pytest.approx(cap - billed(server))
    assert "capped" in statuses and set(statuses) <= {"complete", "capped"}
    assert ("complete" in statuses) == (cap >= 0.05)


def test_the_cap_is_no_consent_and_raises_no_runs_own(server):
    spec = write_spec("a", ["one"])
    [waiting] = run_all(cf.Engine(max_usd=5), spec, 1)
    [capped] = run_all(cf.Engine(max_usd=5), spec, 1, confirm=True, max_usd=0.0001)
    assert (waiting.status, capped.status, server.requests) == ("awaiting-consent", "capped", [])


def test_a_cap_that_is_no_number_is_refused():
    with pytest.raises(cf.UsageError, match="not a cap"):
        cf.Engine(max_usd=float("nan"))
