"""Which key goes where, and that none is ever shown."""

import pytest

from council_flow.errors import UsageError
from council_flow.model_ids import API_KEYS
from council_flow.providers.http.endpoint import endpoint_for
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model
from tests.providers.calls import APIS, answered, at, call
from tests.support.server import Response, ScriptedServer

AMBIENT = (
    *API_KEYS.values(),
    *("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE"),
)
KEY = "dummy-key-0123456789abcdef"


@pytest.fixture
def ambient(server, monkeypatch):
    """Everything that an SDK would pick up by itself."""
    for name in AMBIENT:
        monkeypatch.setenv(name, f"ambient-{name}")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(
            name, "X-Gateway: ambient-1\nAuthorization: Bearer ambient-2\nX-Api-Key: ambient-3"
        )


@pytest.mark.parametrize("provider", [*API_KEYS, "ollama"])
@pytest.mark.parametrize("variable", [None, "MY_KEY"])
def test_a_base_url_gets_only_the_key_that_the_spec_names(server, ambient, monkeypatch, provider, variable):
    monkeypatch.setenv("MY_KEY", f" {KEY}\r\n")
    assert call(at(server, provider, api_key_env=variable)).failure is None
    (seen,) = server.requests
    assert "ambient" not in repr(seen.headers)
    assert seen.headers.get("authorization") == (variable and f"Bearer {KEY}")


@pytest.mark.parametrize("provider", APIS)
def test_a_password_in_the_url_displaces_no_named_key(server, ambient, provider):
    url = server.url.replace("//", "//user:pass@")
    call(Model(f"{provider}:m", base_url=url))
    call(Model(f"{provider}:m", base_url=url, api_key_env="XAI_API_KEY"))
    sent = [seen.headers["authorization"] for seen in server.requests]
    assert sent == ["Basic dXNlcjpwYXNz", "Bearer ambient-XAI_API_KEY"]


def test_the_users_own_base_url_gets_their_key_and_headers(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    call(Model("openai:m"))
    call(Model("anthropic:m"))
    first, second = server.requests
    assert (first.path, second.path) == ("/v1/chat/completions", "/v1/messages")
    assert first.headers["authorization"] == "Bearer dummy-openai-key"
    assert first.headers["openai-organization"] == "org-1"
    assert second.headers["authorization"] == "Bearer dummy-anthropic-key"
    assert second.headers["anthropic-version"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_loopback_needs_no_key(server, monkeypatch, provider):
    monkeypatch.delenv(API_KEYS[provider])
    assert call(Model(f"{provider}:m")).failure is None
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize("provider", APIS)
def test_loopback_is_not_reached_through_a_proxy(server, monkeypatch, provider):
    with ScriptedServer() as proxy:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        call(at(server, provider))
    assert (len(server.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize(("provider", "variable"), API_KEYS.items())
def test_a_missing_key_names_the_export_line(monkeypatch, provider, variable):
    monkeypatch.delenv(f"{provider.upper()}_BASE_URL", raising=False)  # loopback needs no key
    with pytest.raises(UsageError) as caught:
        provider_for(Model(f"{provider}:m")).check()
    assert variable in caught.value.message and caught.value.help.startswith(f"export {variable}=")


def test_a_named_variable_must_be_set(server):
    with pytest.raises(UsageError, match="export MY_KEY="):
        provider_for(at(server, "openai", api_key_env="MY_KEY")).check()


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"“{KEY}”"])
def test_a_badly_pasted_key_is_refused_unseen(server, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(UsageError, match="OPENAI_API_KEY") as caught:
        provider_for(Model("openai:m")).check()
    assert KEY not in str(caught.value)


def test_each_provider_has_its_own_host_and_key(ambient):
    found = [endpoint_for(Model(f"{name}:m")) for name in ("gemini", "xai", "openrouter")]
    assert [(endpoint.host, endpoint.key) for endpoint in found] == [
        ("generativelanguage.googleapis.com", "ambient-GEMINI_API_KEY"),
        ("api.x.ai", "ambient-XAI_API_KEY"),
        ("openrouter.ai", "ambient-OPENROUTER_API_KEY"),
    ]


@pytest.mark.parametrize("provider", APIS)
@pytest.mark.parametrize(
    "response",
    [
        Response(status=401, error=f"Incorrect API key: {KEY}"),
        Response(status=500, error={"error": {"message": "x" * 590 + KEY, "headers": [{KEY: KEY}]}}),
        Response("Half", error=f"Bad key {KEY}"),
        Response(error=f"<p>{KEY}</p>".encode()),
        Response(f"Your key is {KEY}.", reasoning=KEY, piece=5),
    ],
)
def test_an_echoed_key_is_hidden(server, monkeypatch, provider, response):
    monkeypatch.setenv("MY_KEY", KEY)
    shown = repr(answered(server, provider, response, api_key_env="MY_KEY"))
    assert KEY[:9] not in shown and "[key hidden]" in shown


def test_a_placeholder_key_does_not_garble_an_answer_or_an_error(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "error")
    assert answered(server, "openai", "One error.", api_key_env="MY_KEY").text == "One error."
    refusal = Response(status=429, error={"error": {"message": "No.", "type": "insufficient_quota"}})
    failure = answered(server, "openai", refusal, api_key_env="MY_KEY").failure
    assert failure.kind == "quota" and failure.message.endswith("429: No.")


def test_a_401_without_a_key_points_to_api_key_env(server):
    assert "api_key_env" in answered(server, "openai", Response(status=401)).failure.help


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://127.0.0.1", "http://", "http://[::1", "http://x:port"]
)
def test_a_bad_url_names_its_source(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(UsageError, match="OPENAI_BASE_URL is not a URL"):
        provider_for(Model("openai:m")).check()


@pytest.mark.parametrize(
    ("provider", "given", "path"),
    [
        ("openai", "/v1/", "/v1/chat/completions"),
        ("openai", "/v1/chat/completions", "/v1/chat/completions"),
        ("openai", "/openai/v1?api-version=preview", "/openai/v1/chat/completions?api-version=preview"),
        ("anthropic", "/v1", "/v1/messages"),
        ("anthropic", "/gateway/v1/messages", "/gateway/v1/messages"),
        ("ollama", "/v1/", "/api/chat"),
    ],
)
def test_urls_as_people_paste_them(server, provider, given, path):
    call(Model(f"{provider}:m", base_url=server.url + given))
    assert server.requests[0].path == path
