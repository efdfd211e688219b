"""Error statuses and unreachable servers."""

import json
import socket
import time
from email.utils import formatdate

import pytest

from council_flow.records.spec import Model
from council_flow.records.usage import Usage
from tests.providers.calls import APIS, answered, call
from tests.support.server import Response, ScriptedServer

each_api = pytest.mark.parametrize("api", APIS)


@each_api
@pytest.mark.parametrize(
    ("status", "kind", "retry", "billed"),
    [
        (400, "bad-request", False, False),
        (401, "auth", False, False),
        (402, "quota", False, False),
        (403, "auth", False, False),
        (404, "bad-request", False, False),
        (408, "timeout", True, True),
        (409, "server", True, False),
        (413, "overflow", False, False),
        (422, "bad-request", False, False),
        (429, "rate-limit", True, False),
        (500, "server", True, False),
        (502, "server", True, True),
        (503, "server", True, False),
        (504, "timeout", True, True),
        (529, "server", True, False),
    ],
)
def test_a_status_is_judged_after_one_request(server, api, status, kind, retry, billed):
    reply = answered(server, api, Response(status=status, error="Their own words."))
    failure = reply.failure
    assert (failure.kind, failure.retry, failure.billed) == (kind, retry, billed)
    assert f"HTTP {status}: Their own words." in failure.message and failure.help
    assert "Their own words." in json.dumps(reply.raw["error"])
    assert (len(server.requests), reply.usage) == (1, None)


def error(**fields):
    return {"error": {"message": "Their own words.", **fields}}


def gemini_limit(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "34s"}]
    return json.dumps([error(code=429, status="RESOURCE_EXHAUSTED", details=details)]).encode()


@pytest.mark.parametrize(
    ("api", "status", "body", "kind"),
    [
        ("openai", 429, error(type="insufficient_quota"), "quota"),
        ("openai", 429, error(code="credit_balance_exhausted"), "quota"),
        ("openai", 429, error(code="organization_usage_limit_exceeded"), "quota"),
        ("openai", 429, error(code="organization_spend_limit_exceeded"), "quota"),
        ("openai", 429, error(code="project_spend_limit_exceeded"), "quota"),
        ("anthropic", 429, error(details={"error_code": "enforced_spend_limit_reached"}), "quota"),
        ("anthropic", 400, "Your credit balance is too low to access the API.", "quota"),
        ("gemini", 429, gemini_limit("GenerateRequestsPerDayPerProjectPerModel"), "quota"),
        ("gemini", 400, "API key not valid. Please pass a valid API key.", "auth"),
        ("xai", 400, {"code": "invalid argument", "error": "Incorrect API key provided"}, "auth"),
        ("openai", 400, error(code="context_length_exceeded"), "overflow"),
        ("openai", 400, error(type="exceed_context_size_error", n_ctx=8, n_prompt_tokens=9), "overflow"),
        ("openai", 400, {"object": "error", "message": "The maximum context length is 8"}, "overflow"),
        ("anthropic", 400, "prompt is too long: 9 tokens > 8 maximum", "overflow"),
        ("openai", 400, error(code="content_filter"), "refused"),
    ],
)
def test_errors_that_no_retry_can_mend(server, api, status, body, kind):
    failure = answered(server, api, Response(status=status, error=body, headers={"Retry-After": 1})).failure
    assert (failure.kind, failure.retry, failure.billed) == (kind, False, False)


def test_geminis_limit_per_minute_gives_its_delay(server):
    body = gemini_limit("GenerateRequestsPerMinutePerProjectPerModel")
    failure = answered(server, "gemini", Response(status=429, error=body)).failure
    assert (failure.kind, failure.retry, failure.retry_after) == ("rate-limit", True, 34)
    assert failure.message.endswith("HTTP 429: Their own words.")


def test_openrouters_402_with_a_delay_passes(server):
    held = Response(status=402, error="This would exceed your available credits.", headers={"Retry-After": 3})
    failure = answered(server, "openrouter", held).failure
    assert (failure.retry, failure.retry_after) == (True, 3)


def test_openrouter_passes_on_its_upstreams_reason(server):
    response = Response(status=400, error=error(metadata={"raw": "The real cause."}))
    assert "The real cause." in answered(server, "openrouter", response).failure.message


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "0.5"}, 0.5),
        ({"Retry-After": "1", "Retry-After-Ms": "250"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "Wed, 21 Oct 99999 07:28:00 GMT"}, None),
        *(({"Retry-After": text}, None) for text in ("soon", "-1", "nan", "9" * 400)),
        ({}, None),
    ],
)
def test_retry_after(server, headers, seconds):
    assert answered(server, "openai", Response(status=429, headers=headers)).failure.retry_after == seconds


def test_retry_after_as_a_date(server):
    headers = {"Retry-After": formatdate(time.time() + 600, usegmt=True)}
    assert (
        500 < answered(server, "anthropic", Response(status=529, headers=headers)).failure.retry_after <= 600
    )


def test_usage_in_an_error_is_counted(server):
    body = {**error(), "usage": {"prompt_tokens": 10, "completion_tokens": 3}}
    reply = answered(server, "openai", Response(status=500, error=body))
    assert (reply.usage, reply.failure.billed) == (Usage(10, 3), True)


def test_a_long_error_page_is_marked_as_shortened_and_recorded_whole(server):
    page = "<html>\n" + "Bad gateway. " * 500
    reply = answered(server, "openai", Response(status=502, error=page.encode()))
    assert reply.failure.message.endswith("[shortened]") and len(reply.failure.message) < 700
    assert reply.raw["error"] == page


def test_an_unknown_ollama_model_names_the_command(server):
    failure = answered(server, "ollama", Response(status=404, error="not found"), name="qwen3:8b").failure
    assert "ollama pull qwen3:8b" in failure.help


@each_api
def test_a_server_that_was_never_reached_cannot_have_charged(api):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        failure = call(Model(f"{api}:m", base_url=f"http://user:hunter2@{host}")).failure
    assert (failure.kind, failure.retry, failure.billed) == ("network", True, False)
    assert host in failure.message and "hunter2" not in failure.message
    assert ("ollama serve" in failure.help) == (api == "ollama")


@each_api
def test_a_server_that_hangs_up_after_the_request_may_have_charged(server, api):
    failure = answered(server, api, Response(drop=True)).failure
    assert (failure.kind, failure.retry, failure.billed, len(server.requests)) == ("network", True, True, 1)


@each_api
def test_a_redirect_is_not_followed(server, api):
    with ScriptedServer() as elsewhere:
        moved = Response(status=307, headers={"Location": f"{elsewhere.url}/v1/chat/completions"})
        failure = answered(server, api, moved, api_key_env="OPENAI_API_KEY").failure
    assert (elsewhere.requests, failure.retry) == ([], False)
    assert "redirect" in failure.help
