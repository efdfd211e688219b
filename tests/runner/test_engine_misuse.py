"""An engine keeps its accounts when a run is advanced twice, cancelled or topped up, or its loop changes."""

import asyncio
import threading
from pathlib import Path

import pytest

import council_flow as cf
from council_flow.journal.log import Journal
from tests.runner.councils import TOPIC, billed, events, faults, turns, write_spec
from tests.support.server import Response


def created(spec, run_dir="run"):
    return cf.create_run(cf.compile_spec(cf.load_spec(spec), TOPIC), run_dir=run_dir)


@pytest.mark.parametrize("cap", [0.1, 5])  # Under the lower cap, a second share would have to wait.
def test_a_run_that_is_advanced_twice_at_once_is_charged_once(server, cap):
    release = threading.Event()
    faults(server, a=Response(hold=release))
    run = created(write_spec("a", ["one"]))

    async def main():
        async with cf.Engine(max_usd=cap) as engine:
            first = asyncio.create_task(run.advance_async(confirm=True, engine=engine))
            while not server.requests:
                await asyncio.sleep(0.01)
            second = asyncio.create_task(run.advance_async(confirm=True, engine=engine))
            await asyncio.sleep(0)
            release.set()
            return await asyncio.gather(first, second, return_exceptions=True), engine.left_usd

    (result, refusal), left = asyncio.run(main())
    assert left == pytest.approx(cap - billed(server))
    assert result.status == "complete" and isinstance(refusal, cf.RunBusyError)


def test_a_cancelled_run_gives_back_all_but_its_call_in_doubt(server):
    faults(server, a=[Response(hold=threading.Event())])
    run = created(write_spec("a", ["one"]))

    async def main():
        async with cf.Engine(max_usd=5) as engine:
            task = asyncio.create_task(run.advance_async(confirm=True, engine=engine))
            while not server.requests:
                await asyncio.sleep(0.01)
            task.cancel()
            await asyncio.wait([task])
            return await run.advance_async(engine=engine), engine.left_usd

    result, left = asyncio.run(main())
    in_doubt = events("call-started")[0]["reserved"]
    assert (result.status, left) == ("complete", pytest.approx(5 - in_doubt - billed(server)))


def test_a_top_up_buys_no_further_round(server):
    # Each of these failures is held at its worst case, so together they use up the run's first share.
    faults(server, a=Response(text="Half", drop=True), b=Response(text="Half", drop=True))
    models = {"a": {"fallback": ["b"]}, "b": {"fallback": ["c"]}, "c": {}}
    run = created(write_spec("a", ["one", "two"], models=models, output={"chair": False}))

    async def main():
        async with cf.Engine(max_usd=5) as engine:
            return await run.advance_async(confirm="round", engine=engine)

    result = asyncio.run(main())
    assert len(events("budget-set")) > 1
    assert result.status == "awaiting-consent" and all(turn.startswith("one") for turn in turns(server))


def test_a_second_event_loop_is_refused_before_any_call(server):
    engine = cf.Engine(max_usd=5)
    spec = write_spec("a", ["one"])

    async def first():
        async with engine:
            await created(spec).advance_async(confirm=True, engine=engine)

    asyncio.run(first())
    server.requests.clear()
    with pytest.raises(cf.UsageError, match="another event loop"):
        created(spec, "second").advance(confirm=True, engine=engine)
    assert server.requests == []


def test_printing_the_events_of_a_busy_run_is_refused_at_once(server, council):
    created(write_spec("a", ["one"]))
    with Journal(Path("run")):
        done = council("advance", "--run-dir", "run", "-y", "--to", "events")
    assert (done.exit_code, "another process" in done.output) == (2, True)
