"""Models that reason: their room, their estimate, and those whose reasoning no limit bounds."""

import json
from pathlib import Path

import pytest

import council_flow
from council_flow.cost.estimate import estimate, remaining
from council_flow.journal.log import read_state
from council_flow.plan.discussion import Discussion
from council_flow.records.usage import Usage
from tests.runner.councils import TOPIC, billed, events, write_spec
from tests.support.server import Response

SONNET = "anthropic:claude-sonnet-5-5"


def thinks(tokens, reported=True):
    def script(seen):
        used = min(tokens + 200, seen.max_tokens)
        usage = Usage(500, used, reasoning=min(tokens, used) * reported)
        return Response(usage=usage) if used > tokens else Response("", finish="length", usage=usage)

    return script


@pytest.mark.parametrize("tokens", [3500, 7000])
@pytest.mark.parametrize("model", [SONNET, "openai:gpt-6.2-sol"])
def test_a_model_known_to_reason_wastes_no_call_and_stays_under_its_worst_case(server, ask, model, tokens):
    server.script = thinks(tokens)
    ahead = ask("estimate", "review", TOPIC, "-m", model)
    result = ask("run", "review", TOPIC, "-m", model, "-y")
    assert (result.status, result.calls["made"]) == ("complete", 16)
    assert result.cost["usd"] < ahead.worst_usd


@pytest.mark.parametrize(("tokens", "reported"), [(7000, True), (3500, False)])
def test_a_limit_that_had_to_grow_stays_grown_across_turns_and_resumes(
    server, start, advance, tokens, reported
):
    server.script = thinks(tokens, reported)
    assert (
        start(write_spec("a", ["one", "two", "three"], every={"id": "openai:m"}), "--max-calls", 3).code == 3
    )
    assert (advance("--max-calls", 9).status, len(server.requests)) == ("complete", 5)


def test_advance_does_not_repeat_a_limit_that_was_too_low(server, start, advance):
    server.script = thinks(7000, reported=False)
    assert start(write_spec("a", every={"id": "openai:m"})).status == "failed"
    assert (advance().status, len(server.requests)) == ("complete", 2 + 3)


def test_the_estimate_counts_reasoning_by_its_effort(ask, council):
    def tokens(*flags):
        return ask("estimate", "quick", TOPIC, "-m", SONNET, *flags).output_tokens

    assert (
        tokens("--reasoning", "none")
        < tokens("--reasoning", "low")
        < tokens()
        < tokens("--reasoning", "HIGH")
    )
    assert f"2,000 for {SONNET}" in council("estimate", "quick", TOPIC, "-m", SONNET).stdout


def test_the_effort_is_sent_can_be_changed_and_is_part_of_a_request(server, start, advance):
    spec = write_spec("a", every={"id": "openai:gpt-6.2-sol"})
    start(spec, "--reasoning", "high", "--max-calls", 1)
    assert advance("--reasoning", "low", "--max-calls", 9).status == "complete"
    assert [seen.body["reasoning_effort"] for seen in server.requests] == ["high", "low", "low"]
    assert start(spec, "--reasoning", "high", "--reuse", "run", to="again").calls["reused"] == 1
    plan = council_flow.compile_spec(council_flow.load_spec(spec), TOPIC, reasoning="none")
    assert {model.reasoning for model in plan.models} == {"none"}


def test_reasoning_outside_the_limit_gets_an_allowance_and_a_warning(server, start, advance, monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy")
    server.script = lambda seen: Response(usage=Usage(500, 15_200, reasoning=15_000))
    grok = {"id": "xai:grok-4.7", "base_url": f"{server.url}/v1", "api_key_env": "MY_KEY"}
    capped = start(write_spec(every=grok), "--max-usd", 0.10)
    assert (capped.status, server.requests) == ("capped", []) and "cannot be bounded" in capped.stderr
    advance("--max-usd", 1)
    assert 0 < billed(server) <= 1
    assert all(event["reserved"] > 0.25 and event["limit"] < 5000 for event in events("call-started"))


def test_ollamas_cloud_is_paid_at_an_unknown_price(server, ask, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    waiting = ask("run", "quick", TOPIC, "-m", "ollama:big:cloud")
    assert (waiting.status, waiting.estimate["billing"], server.requests) == (
        "awaiting-consent",
        "unpriced",
        [],
    )
    assert ask("run", "quick", TOPIC, "-m", "ollama:big:cloud", "-y", "--max-usd", 1).code == 2


def test_a_run_and_a_batch_warn_of_an_ended_model_before_they_start(server, council):
    said = council("run", "quick", TOPIC, "-m", "openai:gpt-5", "-y").stderr
    assert 0 < said.index("openai:gpt-5 ended on") < said.index("asking")
    Path("cases.jsonl").write_text(json.dumps({"id": "a", "topic": TOPIC}))
    assert "openai:gpt-5 ended on" in council("batch", "quick", "cases.jsonl", "-m", "openai:gpt-5").stderr
    assert "Its maker says" not in council("estimate", "quick", TOPIC, "-m", SONNET).stdout


@pytest.mark.parametrize(
    ("model", "calls"),
    [
        ({"context_window": 2500}, 1),
        ({"id": "openai:gpt-4o", "price": None, "reasoning": "high"}, 1),
        ({"reasoning": "high"}, 2),
    ],
)
def test_a_reply_cut_off_at_a_limit_that_cannot_grow_is_not_bought_again(server, start, model, calls):
    server.script = thinks(10**6)
    result = start(write_spec("a", ["one"], models={"a": model}))
    assert len({seen.max_tokens for seen in server.requests}) == len(server.requests) == calls
    assert "Try the failed turns again" not in result.stderr and "another model" in result.stderr


def test_a_ballots_own_tokens_are_not_taken_for_reasoning(server, start):
    rounds = [{"id": name, "ballot": "vote"} for name in ("one", "two")]
    spec = write_spec("a", rounds, options=["proceed", "revise"])
    plan = council_flow.compile_spec(council_flow.load_spec(spec), TOPIC)
    before = estimate(Discussion(plan), {}, {"two"}).items[0].tokens.output
    server.script = lambda seen: Response(usage=Usage(500, before))
    assert start(spec, "--max-calls", 1).status == "capped"
    assert remaining(read_state(Path("run"))).items[0].tokens.output == before


def test_an_effort_that_cannot_be_sent_is_warned_of(council):
    said = council("estimate", "quick", TOPIC, "-m", "grok-cli", "-m", SONNET, "--reasoning", "low").output
    assert said.count("takes no reasoning effort") == 1 and "grok-cli takes no" in said


@pytest.mark.parametrize("budget", [-(10**6), 0, 1])
@pytest.mark.parametrize("model", ["openai:m", "openai:grok-4.7"])
def test_no_thinking_budget_in_a_spec_lowers_a_reservation(server, start, model, budget):
    every = {"id": model, "params": {"thinking": {"budget_tokens": budget}}}
    cap = 0.1 if "grok" in model else 0.001
    assert start(write_spec("a", ["one"], every=every), "--max-usd", cap).status == "capped"
    assert server.requests == []
