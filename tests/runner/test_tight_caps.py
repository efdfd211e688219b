"""A cap stops only what would not fit."""

import asyncio
import functools
import json
import random
from pathlib import Path

import pytest

import council_flow
from council_flow.records.usage import Usage
from tests.runner.councils import TOPIC, billed, events, turns, write_spec
from tests.support.answers import default_text
from tests.support.cache import SimulatedCache
from tests.support.server import Response, tokens

SONNET = "anthropic:claude-sonnet-5-5"
OUTPUT_ONLY = {"price": {"input": 0, "output": 1000}}
"""A token costs a tenth of a cent. A seat's default limit is 2,848 tokens, and its floor 600."""


def write_diff(kilobytes):
    lines = (f"+    total_{n} = compute(order_{n}, rate={n % 97})\n" for n in range(kilobytes * 30))
    Path("change.diff").write_text(("diff --git a/x.py b/x.py\n" + "".join(lines))[: kilobytes * 1000])
    return "change.diff"


def brief(seen):
    """The default answer. After a long prefix the chair is sent no schema, and still answers in JSON."""
    schema = seen.schema or (chairs_schema() if "council's chair" in seen.prompt else None)
    return default_text(seen.model, seen.system, seen.prompt, schema)


@functools.cache
def chairs_schema():
    plan = council_flow.compile_spec(council_flow.load_spec("review"), TOPIC, model=SONNET)
    schema = next(council_flow.Preview(plan).prompts("synthesis")).schema
    return {**schema, "properties": {**schema["properties"], "choice": {"const": "approve"}}}


def full(seen):
    """A reply of about the length that was asked for."""
    return brief(seen).replace("Point", "I have read the change with care. " * 16 + "Point", 1)


def thinking(seen):
    """The same after 1,500 tokens of thought, from a denser tokenizer."""
    text = full(seen)
    usage = Usage(round(1.3 * tokens(seen.system + seen.prompt)), 1500 + tokens(text), reasoning=1500)
    if usage.output > seen.max_tokens:
        return Response("", finish="length", usage=Usage(usage.input, seen.max_tokens))
    return Response(text, usage=usage)


SERVERS = {"brief": lambda: brief, "thinking": lambda: thinking, "caching": lambda: SimulatedCache(full)}


@pytest.mark.parametrize("kilobytes", [30, 60, 100])
@pytest.mark.parametrize("kind", SERVERS)
def test_a_review_completes_under_half_as_much_again_as_it_costs(server, ask, kilobytes, kind):
    review = ["run", "review", write_diff(kilobytes), "-m", SONNET, "-y"]
    server.script = SERVERS[kind]()
    cost = ask(*review).cost["usd"]
    server.script = SERVERS[kind]()
    result = ask(*review, "--max-usd", 1.5 * cost)
    assert (result.status, result.calls["made"]) == ("complete", 16), (cost, result.reason)
    assert result.cost["usd"] <= 1.5 * cost


def test_a_batch_of_reviews_completes_under_half_as_much_again_as_it_costs(server, council):
    diff = Path(write_diff(30)).read_text()
    cases = (json.dumps({"id": f"c{n}", "topic": f"{n}\n{diff}"}) for n in range(3))
    Path("cases.jsonl").write_text("\n".join(cases))
    batch = ["batch", "review", "cases.jsonl", "-m", SONNET, "-y", "--json", "--output"]
    cost = json.loads(council(*batch, "free").stdout)["cost"]["usd"]
    summary = json.loads(council(*batch, "capped", "--max-usd", 1.5 * cost).stdout)
    assert summary["statuses"] == {"complete": 3} and summary["cost"]["usd"] <= 1.5 * cost
    assert "not expected to fit" in council(*batch, "none", "--max-usd", 0.01).stderr


def test_a_review_completes_within_a_servers_allowance(server):
    spec, diff = council_flow.load_spec("review"), Path(write_diff(60)).read_text()
    plan = council_flow.compile_spec(spec, diff, model=SONNET)
    cost = council_flow.run(plan, confirm=True).cost["usd"]
    assert asyncio.run(council_flow.create_run(plan).advance_within(1.5 * cost)).status == "complete"


def test_near_the_cap_calls_go_one_at_a_time_with_the_limit_that_the_money_buys(server, start):
    server.script = lambda seen: Response(usage=Usage(1, 100), delay=0.02)
    assert start(write_spec(rounds=["one"], every=OUTPUT_ONLY), "--max-usd", "4").status == "complete"
    limits = [seen.max_tokens for seen in server.requests]
    assert server.peak_concurrency == 1 and 600 < limits[2] < limits[1] < limits[0] < 2848
    assert [event["reserved"] for event in events("call-started")] == pytest.approx(
        [n / 1000 for n in limits]
    )


def test_a_limit_that_the_user_set_never_shrinks(server, start):
    result = start(
        write_spec("a", ["one"], every={**OUTPUT_ONLY, "max_output_tokens": 2848}), "--max-usd", 2.8
    )
    assert (result.status, server.requests) == ("capped", [])


def test_a_reply_that_a_lowered_limit_cut_off_waits_for_a_higher_cap(server, start, advance):
    server.script = lambda seen: Response("HALF", finish="length", usage=Usage(1, seen.max_tokens))
    assert start(write_spec("a", ["one"], every=OUTPUT_ONLY), "--max-usd", "4").status == "capped"
    assert turns(server) == ["one.a"]
    server.script = None
    assert advance("--max-usd", "20").status == "complete"
    assert server.requests[1].max_tokens >= 2 * server.requests[0].max_tokens


def test_the_synthesis_is_set_aside_so_that_a_capped_run_can_be_summed_up(server, start, ask):
    server.script = lambda seen: Response(usage=Usage(1, 280))
    capped = start(write_spec(rounds=["one", "two", "three"], every=OUTPUT_ONLY), "--max-usd", "3")
    assert (capped.status, turns(server)) == ("capped", ["one.a", "one.b", "one.c"])
    assert "two and the synthesis need about" in capped.reason
    closed = ask("finalize", "--run-dir", "run", "--partial", "--reason", "no more money")
    assert (closed.status, bool(closed.sections)) == ("partial", True)


def test_a_reported_count_replaces_a_token_a_byte_even_after_a_resume(server, start, advance):
    spec = write_spec("a", every={"id": "openai:m", "price": {"input": 1, "output": 0}})
    start(spec, "--context-file", write_diff(100), "--max-calls", 1)
    advance("--max-calls", 3)
    first, *later = (event["reserved"] for event in events("call-started"))
    assert first > 0.1 and len(later) == 2 and all(0.025 < usd < 0.035 for usd in later)


def test_one_models_count_says_nothing_about_another(server, start):
    start(
        write_spec("a", ["one"], every={"price": {"input": 1, "output": 0}}), "--context-file", write_diff(30)
    )
    assert all(event["reserved"] > 0.03 for event in events("call-started"))


def test_a_run_that_is_not_expected_to_fit_says_so_before_it_spends(server, council):
    spec = write_spec(rounds=["one", "two", "three"], every=OUTPUT_ONLY)
    said = council("run", spec, TOPIC, "-y", "--max-usd", 3.5).stderr
    assert 0 < said.index("not expected to fit") < said.index("asking")
    enough = said.partition("Give it --max-usd ")[2].split()[0]
    server.script = lambda seen: Response(usage=Usage(1, 280))
    done = council("run", spec, TOPIC, "-y", "--max-usd", enough)
    assert done.exit_code == 0 and "not expected to fit" not in done.stderr
    lines, plan = [], council_flow.compile_spec(council_flow.load_spec(spec), TOPIC)
    council_flow.run(plan, confirm=True, max_usd=3.5, progress=lines.append)
    assert "not expected to fit" in lines[0]


@pytest.mark.parametrize("seed", range(6))
def test_a_greedy_server_never_passes_the_cap_on_a_long_prompt(server, start, advance, seed):
    """The shared text counts for little, all else for a token a byte, and every reply takes its limit."""
    dice, diff = random.Random(seed), Path(write_diff(20)).read_text()
    density = dice.uniform(0.1, 1)

    def greedy(seen):
        size = len((seen.system + seen.prompt + json.dumps(seen.schema)).encode())
        return Response(usage=Usage(round(size - len(diff) * (1 - density)), seen.max_tokens))

    server.script = greedy
    spec = write_spec(rounds=["one", {"id": "two", "anonymous": True}, "three"], every={"id": "openai:m"})
    cap = dice.uniform(0.12, 0.3)
    start(spec, "--context-file", "change.diff", "--max-usd", cap)
    for _ in range(3):
        assert 0 < billed(server) <= cap
        advance("--max-usd", cap := cap + dice.uniform(0.02, 0.2))
    assert billed(server) <= cap
    reserved = {event["attempt"]: event["reserved"] for event in events("call-started")}
    assert all(event["usd"] <= reserved[event["attempt"]] for event in events("call-ended"))
