"""Breakpoints, reply schemas and warming, against a server that simulates Anthropic's prompt cache."""

import asyncio
import json
import threading

import pytest
from msgspec.structs import replace

from council_flow import compile_spec, load_spec
from council_flow.plan.discussion import Discussion
from council_flow.prompting.dry_run import planned_prompts
from council_flow.runner import prompt_cache
from council_flow.runner.prompt_cache import Breakpoints
from tests.providers.calls import BALLOT, at, call
from tests.support.answers import default_text
from tests.support.cache import SimulatedCache, input_cost
from tests.support.server import Response

DOCUMENT = "The nightly job bills every account once. " * 800
PRICE = {"input": 2, "output": 10, "cache_read": 0.2}
MODEL = {"id": "anthropic:m", "price": PRICE}
PROSE = [{"id": "one"}, {"id": "two"}, {"id": "three"}]


def write_spec(project, rounds=PROSE, seats=3, document=DOCUMENT, model=MODEL, **more):
    (project / "document.txt").write_text(document)
    spec = {
        "version": 1,
        "name": "cached",
        "context": ["document.txt"],
        "personas": {f"seat{number}": {"mission": f"Aim {number}."} for number in range(seats)},
        "rounds": rounds,
        "models": {"default": model},
    }
    (project / "cached.yaml").write_text(json.dumps(spec | more))
    return "cached.yaml"


def arranged(spec):
    """Each turn's prompt as it would be sent."""
    plan = compile_spec(load_spec(spec), "Should billing move to a queue?")
    sharing = Breakpoints(plan)
    return {
        r.prompt.turn.id: sharing.arranged(r.prompt, False) for r in planned_prompts(Discussion(plan), {})
    }


def marks(prompt):
    """What each breakpoint ends: the context, or a round."""
    ends = {end: span[-1] if span else "context" for span, end in prompt.prefixes}
    return [ends[end] for end in prompt.cache_after]


def run(council, server, spec, exact=True):
    """Run against the cache. An `exact` model keeps to a reply's fields with no schema to force it."""
    endings = {p.blocks[-1][-200:]: replace(p, constrained=True).schema for p in arranged(spec).values()}

    def answer(seen):
        asked = endings.get(seen.prompt[-200:]) if exact else None
        return default_text(seen.model, seen.system, seen.prompt, seen.schema or asked)

    server.script = SimulatedCache(answer)
    result = council("run", spec, "Should billing move to a queue?", "-y", "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("seats", [3, 22])
def test_each_shared_token_is_written_once(council, server, project, seats):
    """With 22 seats a round is longer than the 20 blocks that a breakpoint looks back over."""
    report = run(council, server, write_spec(project, seats=seats, model=MODEL | {"concurrency": 1}))
    usages = [seen.usage for seen in server.requests]
    assert len(usages) == 3 * seats + 1
    assert sum(usage.cache_write for usage in usages) == usages[-1].cache_read > len(DOCUMENT) / 4
    assert all(usage.cache_read for usage in usages[1:])
    spent = (2 * input_cost(usages) + 10 * sum(usage.output for usage in usages)) / 1e6
    assert report["cost"]["usd"] == pytest.approx(spent, abs=1e-4)


def test_a_repair_has_the_schema_that_the_first_call_went_without(council, server, project):
    run(council, server, write_spec(project), exact=False)
    first, repair = server.requests[-2:]
    assert first.schema is None and first.usage.cache_read
    assert repair.schema and repair.prompt.startswith(first.prompt) and not repair.usage.cache_write


def test_votes_keep_their_schema_and_share_a_cache_of_their_own(project):
    rounds = [{"id": "one", "ballot": "vote"}, {"id": "two"}, {"id": "three", "ballot": "vote"}]
    prompts = arranged(write_spec(project, rounds, options="auto"))
    sent = {turn: (bool(p.schema), marks(p)) for turn, p in prompts.items() if not turn.endswith(("1", "2"))}
    assert sent == {
        "options": (False, ["context"]),
        "one.seat0": (True, ["context"]),
        "two.seat0": (False, ["context", "one"]),
        "three.seat0": (True, ["context", "one", "two"]),
        "synthesis": (False, ["context", "one"]),
    }


@pytest.mark.parametrize(
    "change",
    [
        {"document": "A short note."},
        {"model": MODEL | {"price": {"input": 0.1, "output": 1, "cache_read": 0.01}}},
        {"model": MODEL | {"price": PRICE | {"cache_read": 2}}},
        {"model": MODEL | {"id": "openai:gpt-5"}},
        {"output": {"model": "anthropic:another"}},
        {"rounds": [{"id": "one", "ballot": "vote"}], "options": ["yes", "no"]},
    ],
    ids=["short", "cheap", "no discount", "OpenAI-style", "another chair", "only votes"],
)
def test_the_schema_stays_where_nothing_would_be_saved(project, change):
    synthesis = arranged(write_spec(project, **change))["synthesis"]
    assert synthesis.schema and not synthesis.cache_after


def test_a_prefix_that_no_one_else_sends_to_that_model_is_not_marked(project):
    personas = {name: {"model": f"anthropic:{name}"} for name in ("a", "b")}
    prompts = arranged(write_spec(project, personas=personas))
    assert [marks(prompts[f"{round_}.a"]) for round_ in ("one", "two", "three")] == [
        ["context"],
        ["context", "one"],
        ["context", "one"],
    ]


def test_rounds_shown_in_each_readers_own_order_are_not_marked(project):
    prompts = arranged(
        write_spec(project, [{"id": "one"}, {"id": "two", "anonymous": True, "ballot": "rank"}])
    )
    assert [(p.schema, marks(p)) for turn, p in prompts.items() if "two" in turn] == [(None, ["context"])] * 3


def test_there_are_at_most_four_breakpoints(project):
    prompts = arranged(write_spec(project, [{"id": f"r{number}"} for number in range(7)]))
    assert marks(prompts["r6.seat0"]) == ["context", "r3", "r4", "r5"]


def test_a_sequential_round_reads_what_the_previous_speaker_wrote(council, server, project):
    run(council, server, write_spec(project, [{"id": "one", "order": "sequential"}], seats=4))
    usages = [seen.usage for seen in server.requests[:4]]
    assert [u.cache_read for u in usages[1:]] == [u.cache_read + u.cache_write for u in usages[:-1]]


def test_siblings_start_once_the_first_call_responds_and_before_it_ends(council, server, project):
    """The first reply holds no text until its siblings have arrived, as when a model thinks at length."""
    arrived = threading.Event()

    def script(seen):
        if len(server.requests) == 3:
            arrived.set()
        return Response("", pause=arrived) if seen is server.requests[0] else None

    server.script = script
    model = MODEL | {"timeout": prompt_cache.LONGEST_WAIT - 1}
    spec = write_spec(project, [{"id": "one"}], model=model, on_failure="halt")
    result = council("run", spec, "Move billing?", "-y")
    assert len(server.requests) == 3 and "timeout" not in result.stderr


def waiting(*prompts):
    """Who is held back before the first call responds, and who after."""

    async def main():
        warm = prompt_cache.Warming()
        tasks = [asyncio.create_task(warm.wait(prompt)) for prompt in prompts]
        await asyncio.sleep(0)
        before = [not task.done() for task in tasks]
        tasks[0].result()()
        for _ in range(5):
            await asyncio.sleep(0)
        return before, [not task.done() for task in tasks]

    return asyncio.run(main())


def test_only_a_call_that_shares_the_cache_waits(project):
    rounds = [{"id": "one"}, {"id": "two", "after": [], "ballot": "vote"}]
    prompts = arranged(write_spec(project, rounds, options=["yes", "no"]))
    first, sibling, voter = (prompts[turn] for turn in ("one.seat0", "one.seat1", "two.seat0"))
    elsewhere = replace(sibling, model=replace(sibling.model, id="anthropic:another"))
    assert waiting(first, sibling, voter, elsewhere) == ([False, True, False, False], [False] * 4)


@pytest.mark.parametrize(
    "change",
    [
        {"document": "A short note."},
        {"model": MODEL | {"price": {"input": 0.1, "output": 1, "cache_read": 0.01}}},
        {"model": "ollama:m"},
    ],
    ids=["short", "cheap", "free"],
)
def test_no_one_waits_for_a_small_saving(project, change):
    prompts = arranged(write_spec(project, **change))
    assert waiting(prompts["one.seat0"], prompts["one.seat1"])[0] == [False, False]


@pytest.mark.parametrize("model", [{"id": "anthropic:m"}, MODEL | {"price": {"input": 2, "output": 10}}])
def test_anthropics_discount_is_assumed_when_the_price_leaves_it_out(project, model):
    prompts = arranged(write_spec(project, model=model))
    assert waiting(prompts["one.seat0"], prompts["one.seat1"])[0] == [False, True]


def test_a_stalled_call_does_not_hold_its_siblings_for_ever(project, monkeypatch):
    monkeypatch.setattr(prompt_cache, "LONGEST_WAIT", 0)
    prompts = arranged(write_spec(project))

    async def main():
        warm = prompt_cache.Warming()
        await warm.wait(prompts["one.seat0"])
        done, _ = await asyncio.wait([asyncio.create_task(warm.wait(prompts["one.seat1"]))], timeout=30)
        return done

    assert asyncio.run(main())


def test_the_simulation_keeps_anthropics_rules(server):
    server.script = SimulatedCache(lambda seen: "Yes.")

    def read(name="m", more=0, head=DOCUMENT, **changes):
        blocks = (head, *(f"Block {more}.{number}" for number in range(more)), "The end.")
        reply = call(at(server, "anthropic", name), blocks=blocks, **{"cache_after": (more,)} | changes)
        return reply.failure.kind if reply.failure else bool(reply.usage.cache_read)

    assert [read(), read(), read(more=19)] == [False, True, True]
    assert not any([read(more=20), read("another"), read(schema=BALLOT), read(cache_after=())])
    assert not any([read(head="Short."), read(head="Short.")])
    assert read(more=4, cache_after=tuple(range(5))) == "bad-request"
