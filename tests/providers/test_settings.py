"""`reasoning`, `stream` and `api`, from a spec to the request, and the Responses API."""

import json

import pytest

from council_flow.records.spec import Model
from council_flow.records.usage import Usage
from tests.providers.calls import APIS, BALLOT, answered, at, call, run, write_spec
from tests.support.server import Response


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        *(
            ({"id": f"{name}:m"}, {"reasoning_effort": "low"})
            for name in ("openai", "azure", "gemini", "xai")
        ),
        ({"id": "openai:m", "api": "responses"}, {"reasoning": {"effort": "low"}}),
        ({"id": "openrouter:m"}, {"reasoning": {"effort": "low"}}),
        ({"id": "anthropic:m"}, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}),
        ({"id": "anthropic:m", "reasoning": "none"}, {"thinking": {"type": "disabled"}}),
        (
            {"id": "anthropic:claude-haiku-4-5", "max_output_tokens": 4000},
            {"thinking": {"type": "enabled", "budget_tokens": 3000}},
        ),
        ({"id": "ollama:m"}, {"think": "low"}),
        ({"id": "ollama:m", "reasoning": "none"}, {"think": False}),
        ({"id": "openai:m", "params": {"reasoning_effort": "max"}}, {"reasoning_effort": "max"}),
        *(({"id": f"{api}:m", "reasoning": None}, {}) for api in APIS),
    ],
)
def test_reasoning_is_sent_in_each_providers_terms(council, server, project, model, sent):
    result = run(council, write_spec(project, **{"base_url": server.url, "reasoning": "low", **model}))
    assert result.exit_code == 0, result.stderr
    body = server.requests[0].body
    body.get("output_config", {}).pop("format", None)
    names = ("reasoning_effort", "reasoning", "thinking", "output_config", "think")
    assert {name: body[name] for name in names if body.get(name, {}) != {}} == sent


@pytest.mark.parametrize(
    "model", [*({"id": f"{api}:m"} for api in APIS), {"id": "openai:m", "api": "responses"}]
)
def test_the_settings_outlive_the_process_that_read_the_spec(council, server, project, model):
    spec = write_spec(project, base_url=server.url, stream=False, max_output_tokens=32_000, **model)
    assert run(council, spec, "--max-calls", 1).exit_code == 3
    result = council("advance", "--run-dir", "run", "--max-calls", 20, "--json", "-y")
    assert json.loads(result.stdout)["status"] == "complete"
    assert {(seen.body["stream"], "stream_options" in seen.body) for seen in server.requests} == {
        (False, False)
    }
    assert {seen.api for seen in server.requests} == {model.get("api", model["id"][:-2])}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"id": "anthropic:m", "api": "responses"}, "`api` does not apply"),
        ({"id": "claude-cli", "stream": False}, "`stream` does not apply"),
        ({"id": "openai:m", "reasoning": "hard"}, "medium"),
        ({"id": "openai:m", "params": {"stream": False}}, "set `stream` beside `params`"),
        ({"id": "openai:m", "params": {"previous_response_id": "x"}}, "may not set"),
    ],
)
def test_a_setting_that_cannot_work_is_named(council, project, model, words):
    result = council("validate", write_spec(project, **model))
    assert result.exit_code == 2 and words in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("name", "api", "used"),
    [
        ("gpt-5.5-pro", None, "responses"),
        ("gpt-9-pro", None, "responses"),
        ("gpt-6-cyber", None, "responses"),
        ("gpt-6-luna", None, "openai"),
        ("somebodys-pro", None, "openai"),
        ("gpt-5.5-pro", "chat", "openai"),
    ],
)
def test_the_responses_api_is_chosen_for_models_that_need_it(server, name, api, used):
    assert call(Model(f"openai:{name}", api=api)).failure is None
    assert [seen.api for seen in server.requests] == [used]


def test_a_responses_request_is_not_stored_and_takes_chats_params(server):
    call(
        at(server, "openai", api="responses", params={"reasoning_effort": "high", "verbosity": "low"}),
        schema=BALLOT,
    )
    body = server.requests[0].body
    assert (body["store"], body["max_output_tokens"], body["reasoning"]) == (False, 500, {"effort": "high"})
    assert (body["text"]["verbosity"], body["text"]["format"]["strict"]) == ("low", True)


FAILED = {"status": "failed", "error": {"code": "server_error", "message": "Died."}}
REFUSED = [{"type": "response.refusal.delta", "delta": "No."}, {"type": "response.completed", "response": {}}]


@pytest.mark.parametrize(
    ("response", "kind", "usage"),
    [
        (Response("Half", finish="length", usage=Usage(9, 500)), "truncated", Usage(9, 500)),
        (Response("Half", finish="content_filter", usage=Usage(9, 1)), "refused", Usage(9, 1)),
        (Response("Half", finish=None), "incomplete", None),
        (Response("", reasoning="Hmm.", stream=False, usage=Usage(9, 1)), "empty", Usage(9, 1)),
        (Response(events=[{"type": "response.failed", "response": FAILED}]), "server", None),
        (
            Response(events=[{"type": "error", "code": "rate_limit_exceeded", "message": "Slow."}]),
            "rate-limit",
            None,
        ),
        (Response(events=REFUSED), "refused", None),
    ],
)
def test_how_a_response_can_fail(server, response, kind, usage):
    reply = answered(server, "openai", response, api="responses")
    assert (reply.failure.kind, reply.usage) == (kind, usage)


def test_openrouter_has_context_compression_switched_off(server):
    call(at(server, "openrouter"))
    assert server.requests[0].body["plugins"] == [{"id": "context-compression", "enabled": False}]


def test_ollamas_cloud_gets_no_format(server):
    call(at(server, "ollama", "m:cloud"), schema=BALLOT)
    assert "format" not in server.requests[0].body


def test_a_known_model_is_never_asked_for_more_than_it_writes(server):
    call(Model("anthropic:claude-haiku-4-5"), max_output_tokens=100_000)
    assert server.requests[0].max_tokens == 64_000
