"""The cap holds against stated prices and an account's defaults, and no request is paid for twice."""

import json

import pytest

from council_flow.cost.stated_prices import with_believed_price
from council_flow.providers import facts
from council_flow.providers.prices import billing, cost, described
from council_flow.records.spec import Model, Price
from council_flow.records.usage import Usage
from tests.providers.calls import TOPIC, answered, call, run, write_spec
from tests.support.server import Response

FREE = Price(0, 0)
THREE_SEATS = {"personas": {"a": {}, "b": {}, "c": {}}, "rounds": [{"id": "talk"}]}


def believed(model_id, price, **settings):
    return described(with_believed_price(Model(model_id, price=price, **settings)))


def test_half_the_list_price_is_billed_at_the_list_price(council, server, project):
    spec = write_spec(project, id="openai:gpt-4o", price={"input": 1.25, "output": 5})
    result = json.loads(run(council, spec).stdout)
    at_list_price = sum(seen.usage.input * 2.5 + seen.usage.output * 10 for seen in server.requests) / 1e6
    assert result["cost"]["usd"] == pytest.approx(at_list_price) and at_list_price > 0


@pytest.mark.parametrize(
    ("model_id", "settings"),
    [
        ("openai:gpt-5.6-sol", {}),
        ("anthropic:claude-sonnet-4-5", {}),
        ("openai:gpt-5.6-sol", {"base_url": "https://api.openai.com/v1"}),
        ("openai:gpt-5.6-sol", {"base_url": "https://API.openai.com:443/v1"}),
    ],
)
@pytest.mark.parametrize("share", [0, 0.5, 0.99, 1, 1.1])
def test_no_stated_price_makes_any_call_cheaper_than_the_list(model_id, settings, share):
    listed = described(Model(model_id)).price
    stated = believed(model_id, Price(listed.input * share, listed.output * share), **settings).price
    for usage in (Usage(1000, 100), Usage(1000, 100, 900), Usage(1000, 100, 0, 900), Usage(900_000, 100)):
        assert cost(stated, usage) >= cost(listed, usage)


def test_a_fine_tuned_model_stated_as_free_asks_for_consent(council, server, project):
    spec = write_spec(
        project, id="openai:ft:gpt-4.1-mini-2025-04-14:acme::x1", price={"input": 0, "output": 0}
    )
    assert (council("run", spec, TOPIC).exit_code, server.requests) == (4, [])


@pytest.mark.parametrize(
    ("model_id", "price", "settings"),
    [
        ("openai:ft:gpt-4.1-mini-2025-04-14:acme::x1", Price(0.001, 0.001), {}),
        ("openai:gpt-9", FREE, {}),
        ("azure:our-deployment", FREE, {}),
        ("xai:unheard-of", FREE, {}),
        ("openrouter:openrouter/unheard-of", FREE, {}),
        ("openai:unheard-of", FREE, {"base_url": "https://api.groq.com/openai/v1"}),
        ("openai:unheard-of", FREE, {"base_url": "https://eu.api.openai.com/v1"}),
        ("openai:gpt-4o", Price(0.001, 0.001), {"base_url": "https://us.api.openai.com/v1"}),
        ("openai:gpt-oss:120b", FREE, {"base_url": "https://ollama.com/v1"}),
        ("openai:gpt-oss:120b-cloud", FREE, {"base_url": "http://localhost:11434/v1"}),
        ("gemini-cli", FREE, {}),
    ],
)
def test_a_spec_cannot_make_a_paid_service_free(model_id, price, settings):
    assert billing(believed(model_id, price, **settings)) == "unpriced"


def test_a_server_of_ones_own_can_be_free_and_the_providers_cannot(monkeypatch):
    assert billing(believed("openai:m", FREE)) == "free"
    assert billing(believed("openai:gpt-4o", FREE, base_url="https://llm.invalid/v1")) == "free"
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert billing(believed("openai:m", FREE)) == "unpriced"


@pytest.mark.parametrize(
    ("model_id", "variable"),
    [("claude-cli", "ANTHROPIC_API_KEY"), ("codex-cli", "CODEX_API_KEY"), ("grok-cli", "XAI_API_KEY")],
)
def test_an_agent_cli_that_would_bill_a_key_is_paid(council, monkeypatch, model_id, variable):
    assert billing(Model(model_id)) == "unmetered"
    monkeypatch.setenv(variable, "dummy")
    assert billing(believed(model_id, FREE)) == "unpriced"
    assert f"while {variable} is set" in council("estimate", "quick", TOPIC, "-m", model_id).stdout


@pytest.mark.parametrize("model_id", ["openai:gpt-6-luna", "openai:gpt-5.5-pro"])
def test_the_tier_that_is_priced_is_the_one_requested(server, model_id):
    call(Model(model_id))
    call(Model(model_id, params={"service_tier": "flex"}))
    call(Model("openai:m"))
    assert [seen.body.get("service_tier") for seen in server.requests] == ["default", "flex", None]


def test_a_tier_left_to_the_account_is_priced_as_priority():
    auto, priority, default = (
        described(Model("openai:gpt-5.6-sol", params={"service_tier": tier})).price
        for tier in ("auto", "priority", "default")
    )
    assert auto == priority and auto.output > default.output


def test_a_gateway_that_knows_no_tiers_is_sent_none(council, server, project):
    refusal = Response(status=400, error="Unrecognized request argument supplied: service_tier")
    server.script = lambda seen: refusal if "service_tier" in seen.body else None
    assert run(council, write_spec(project, THREE_SEATS, id="openai:gpt-4o")).exit_code == 0


@pytest.mark.parametrize(
    "error",
    [
        {"code": "cyber_policy", "message": "No."},
        {"code": "bio_policy", "message": "No."},
        {"code": "misalignment_policy_violation", "type": "server_error", "message": "No."},
        {"code": "content_filter", "message": "No."},
        {"message": "This request has been flagged for possible cybersecurity risk."},
        {"type": "invalid_request_error", "message": "Output blocked by content filtering policy"},
    ],
)
def test_a_policy_refusal_inside_a_stream_goes_straight_to_the_fallback(council, server, project, error):
    server.script = lambda seen: Response("Half", error={"error": error}) if seen.model == "m" else None
    result = run(council, write_spec(project, THREE_SEATS, id="openai:m", fallback=["openai:spare"]))
    assert result.exit_code == 0
    assert sorted(seen.model for seen in server.requests) == ["m"] * 4 + ["spare"] * 4


def test_a_policy_refusal_in_the_responses_api_is_final(server):
    failed = {"status": "failed", "error": {"code": "cyber_policy", "message": "No."}}
    response = Response(events=[{"type": "response.failed", "response": failed}])
    failure = answered(server, "openai", response, api="responses").failure
    assert (failure.kind, failure.retry) == ("refused", False)


def test_a_broken_moderation_service_is_no_refusal(server):
    error = {"error": {"type": "server_error", "message": "The moderation service is down."}}
    assert answered(server, "openai", Response("Half", error=error)).failure.kind == "server"


def refusing_disabled_thinking(seen):
    if seen.body["thinking"] == {"type": "disabled"}:
        return Response(status=400, error='"thinking.type.disabled" is not supported. Use "between_tools".')
    return None


@pytest.mark.parametrize(
    ("name", "thinking", "room"),
    [("claude-sonnet-5-5", "between_tools", 0), ("claude-opus-5-5", "adaptive", 8000)],
)
def test_reasoning_none_sends_the_models_own_setting(council, server, project, name, thinking, room):
    server.script = refusing_disabled_thinking
    spec = write_spec(project, THREE_SEATS, id=f"anthropic:{name}", reasoning="none")
    assert run(council, spec).exit_code == 0
    assert [seen.body["thinking"]["type"] for seen in server.requests] == [thinking] * 4
    assert facts.reasoning(Model(f"anthropic:{name}", reasoning="none")).room == room
    assert all(room < seen.max_tokens < room + 8000 for seen in server.requests)


def test_a_model_that_names_its_setting_in_a_refusal_gets_it(council, server, project):
    server.script = refusing_disabled_thinking
    spec = write_spec(project, THREE_SEATS, id="anthropic:new", reasoning="none", concurrency=1)
    assert run(council, spec).exit_code == 0
    assert [seen.body["thinking"]["type"] for seen in server.requests] == ["disabled"] + ["between_tools"] * 4


@pytest.mark.parametrize(
    "numbers", ["Limit 30000, Requested 500", "Limit 30,000, Used 29,800, Requested 500"]
)
def test_a_request_under_the_limit_that_is_called_too_large_is_retried(council, server, project, numbers):
    refusal = Response(status=429, error=f"Request too large for m on tokens per min (TPM): {numbers}.")
    server.script = lambda seen: refusal if len(server.requests) == 1 else None
    assert run(council, write_spec(project, THREE_SEATS, id="openai:m", concurrency=1)).exit_code == 0
    assert len(server.requests) == 5
