"""What the adapters send."""

import datetime
import json

import jsonschema
import pytest
from msgspec.structs import replace

from council_flow.errors import UsageError
from council_flow.providers.http.endpoint import endpoint_for
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model
from council_flow.records.usage import Usage
from tests.providers.calls import APIS, BALLOT, REQUEST, answered, at, call, calls
from tests.support.server import Response


def parts(seen):
    return seen.body["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("model_id", "own_url", "field"),
    [
        ("openai:gpt-5", False, "max_completion_tokens"),
        ("openai:o3", False, "max_completion_tokens"),
        ("openai:gpt-oss-120b", False, "max_tokens"),
        ("openai:gpt-5", True, "max_tokens"),
        ("gemini:m", True, "max_tokens"),
        ("xai:m", True, "max_tokens"),
        ("openrouter:m", True, "max_tokens"),
    ],
)
def test_the_token_limit_goes_by_the_name_that_the_server_obeys(server, model_id, own_url, field):
    call(Model(model_id, base_url=server.url if own_url else None))
    body = server.requests[0].body
    assert {name: value for name, value in body.items() if name.startswith("max_")} == {field: 500}
    assert "temperature" not in body


@pytest.mark.parametrize("api", APIS)
def test_a_schema_goes_by_structured_output(server, api):
    reply = call(at(server, api), schema=BALLOT)
    jsonschema.validate(json.loads(reply.text), BALLOT)
    assert list(server.requests[0].schema["properties"]) == list(BALLOT["properties"])


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_strict_schema_is_closed_and_keeps_its_bounds_in_words(server, api):
    call(at(server, api), schema=BALLOT)
    schema = server.requests[0].schema
    assert (schema["additionalProperties"], schema["required"]) == (False, ["text", "ranking", "minimum"])
    assert schema["properties"]["minimum"] == {
        "type": "integer",
        "description": '{"minimum": 1, "maximum": 5}',
    }
    assert set(schema["properties"]["ranking"]) == {"type", "items", "description"}
    if api == "openai":
        assert server.requests[0].body["response_format"]["json_schema"]["strict"] is True


@pytest.mark.parametrize(
    ("api", "field", "reason"),
    [
        ("openai", "response_format", "This response_format type is unavailable now"),
        ("openai", "stream_options", "Extra inputs are not permitted: stream_options"),
        ("openai", "max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("anthropic", "output_config", "'m' does not support output format."),
    ],
)
def test_a_field_that_the_server_lacks_is_left_out_of_the_retry(server, api, field, reason):
    server.script = lambda seen: Response(status=400, error=reason) if field in seen.body else None
    request = replace(REQUEST, schema=BALLOT)
    first, second = calls(at(server, api), request, request)
    assert (first.failure.retry, first.failure.billed, second.failure) == (True, False, None)
    assert [seen.max_tokens for seen in server.requests] == [500, 500]


def test_a_refusal_that_outlasts_the_change_is_not_retried(server):
    server.script = lambda seen: Response(status=400, error="bad stream_options")
    assert [reply.failure.retry for reply in calls(at(server, "openai"), REQUEST, REQUEST)] == [True, False]


@pytest.mark.parametrize("model_id", ["anthropic:m", "openrouter:anthropic/m"])
def test_cache_breakpoints_end_the_shared_prefixes(server, model_id):
    blocks = ("Topic.", "\n", "First.", "", "Second.", "Persona.", "\n")
    call(Model(model_id, base_url=server.url), blocks=blocks, cache_after=(1, 4))
    sent = [(part["text"], part.get("cache_control")) for part in parts(server.requests[0])]
    mark = {"type": "ephemeral"}
    assert sent == [("Topic.", mark), ("\nFirst.", None), ("Second.", mark), ("Persona.\n", None)]


def test_openai_gets_one_cache_key_for_calls_that_open_alike(server):
    for blocks in (("Topic.", "Critic."), ("Topic.", "Builder."), ("Other.", "Critic.")):
        call(Model("openai:gpt-5"), blocks=blocks, cache_after=(0,))
    critic, builder, other = (seen.body["prompt_cache_key"] for seen in server.requests)
    assert critic == builder != other
    assert parts(server.requests[0]) == "Topic.Critic."


@pytest.mark.parametrize("name", ["gpt-5.6-sol", "gpt-5.10", "gpt-6"])
def test_models_that_charge_for_cache_writes_cache_only_the_shared_prefix(server, name):
    call(Model(f"openai:{name}"), cache_after=(1,))
    (seen,) = server.requests
    assert seen.body["prompt_cache_options"] == {"mode": "explicit"}
    assert ["prompt_cache_breakpoint" in part for part in parts(seen)] == [False, True, False]


def test_another_server_gets_a_plain_request(server):
    call(at(server, "openai", "gpt-5.6"), cache_after=(1,))
    (seen,) = server.requests
    assert set(seen.body) == {"model", "messages", "max_tokens", "stream", "stream_options"}
    assert parts(seen) == REQUEST.prompt


def test_openrouter_is_told_not_to_shorten_the_prompt(server):
    call(at(server, "openrouter"))
    assert server.requests[0].body["transforms"] == []


def test_params_go_into_the_body_beside_ours(server):
    call(at(server, "openai", params={"temperature": 0.2}))
    call(at(server, "anthropic", params={"output_config": {"effort": "low"}}), schema=BALLOT)
    call(at(server, "ollama", params={"think": False, "temperature": 0.2, "options": {"top_k": 5}}))
    openai, anthropic, ollama = server.requests
    assert openai.body["temperature"] == 0.2
    assert set(anthropic.body["output_config"]) == {"effort", "format"}
    assert ollama.body["think"] is False
    assert ollama.body["options"] == {"top_k": 5, "temperature": 0.2, "num_ctx": 8192, "num_predict": 500}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "params",
    [
        *({name: 1} for name in ("model", "messages", "tools", "n", "max_tokens", "Max_Tokens", "stream")),
        *({name: 1} for name in ("response_format", "system", "truncate", "models", "options")),
        {"options": {"num_predict": -1}},
        {"output_config": {"format": {}}},
        {"user": datetime.date(2026, 1, 1)},
    ],
)
def test_params_cannot_set_what_the_runner_owns(server, api, params):
    with pytest.raises(UsageError, match=f"params.* of {api}:m"):
        call(at(server, api, params=params))
    assert server.requests == []


def test_temperature_for_anthropic_is_refused_before_any_call(server):
    with pytest.raises(UsageError, match="temperature"):
        provider_for(Model("anthropic:m", params={"temperature": 1})).check()


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("localhost:9", "http://localhost:9"),
        ("https://localhost/ollama/", "https://localhost/ollama"),
    ],
)
def test_ollama_host(monkeypatch, value, url):
    monkeypatch.setenv("OLLAMA_HOST", value)
    assert endpoint_for(Model("ollama:m")).url == url


def contexts(server):
    return [seen.body["options"]["num_ctx"] for seen in server.requests]


def of_size(size):
    return replace(REQUEST, blocks=("x" * size,))


def test_ollamas_context_fits_the_prompt_and_never_shrinks(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    calls(Model("ollama:grows"), *map(of_size, (100, 5_000, 56_000, 60_000)))
    call(Model("ollama:grows", params={"temperature": 0}))
    assert contexts(server) == [8192, 8192, 32768, 32768, 32768]
    assert {(seen.body["truncate"], seen.body["shift"]) for seen in server.requests} == {(False, False)}


@pytest.mark.parametrize(("window", "sizes"), [(None, [8192, 32768]), (10_000, [8192, 10_000])])
def test_ollamas_context_grows_once_for_dense_text(server, window, sizes):
    server.script = lambda seen: Response(status=400, error="the input length exceeds the context length")
    replies = calls(at(server, "ollama", f"dense{window}", context_window=window), *[of_size(20_000)] * 2)
    assert [(r.failure.kind, r.failure.retry) for r in replies] == [("overflow", True), ("overflow", False)]
    assert contexts(server) == sizes


def test_an_ollama_that_cut_the_prompt_is_found_out(server):
    assert answered(server, "ollama", Response("Yes.", usage=Usage(8192, 2))).failure.kind == "overflow"
