"""Azure, Bedrock and Vertex, through their real sign-in libraries, on loopback and with dummy credentials."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pytest

from council_flow.records.spec import Model
from tests.conftest import NOWHERE
from tests.providers.calls import at, call, everything_written, run
from tests.support.outside import require
from tests.support.server import Response

TOKEN = "dummy-token-0123456789abcdef"
IDS = {
    "azure": "azure:gpt-6-luna",
    "bedrock": "bedrock:us.anthropic.claude-sonnet-5-5",
    "vertex": "vertex:claude-sonnet-5-5",
}
each_cloud = pytest.mark.parametrize("cloud", IDS)


@pytest.fixture(autouse=True)
def clouds(server, monkeypatch):
    """Each cloud's address is the scripted server, and any other address leads nowhere."""
    require(all(map(find_spec, ("azure", "boto3", "google"))), "needs the azure, bedrock and vertex extras")
    for name, value in {
        "AZURE_OPENAI_ENDPOINT": f"{server.url}/",
        "ANTHROPIC_BEDROCK_BASE_URL": server.url,
        "ANTHROPIC_VERTEX_BASE_URL": f"{server.url}/v1",
        "AWS_REGION": "eu-west-1",
        "GOOGLE_CLOUD_PROJECT": "acme",
        "https_proxy": f"http://{NOWHERE}",
        "http_proxy": f"http://{NOWHERE}",
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def signed_in(monkeypatch, tmp_path_factory):
    """A login for each cloud: AWS's variables, a stand-in for `az`, and a service account."""
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import rsa

    class Tokens(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(
                b'HTTP/1.0 200 OK\r\n\r\n{"access_token": "%s", "expires_in": 3600}' % TOKEN.encode()
            )

    folder = tmp_path_factory.mktemp("logins")
    (folder / "az").write_text(
        f"""#!/bin/sh\necho '{{"accessToken": "{TOKEN}", "expires_on": 9999999999}}'\n"""
    )
    (folder / "az").chmod(0o755)
    key = rsa.generate_private_key(65537, 2048)
    with HTTPServer(("127.0.0.1", 0), Tokens) as tokens:
        account = {
            "type": "service_account",
            "client_email": "dummy@acme.invalid",
            "private_key": key.private_bytes(
                pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
            ).decode(),
            "token_uri": f"http://127.0.0.1:{tokens.server_port}",
        }
        (folder / "account.json").write_text(json.dumps(account))
        for name, value in {
            "PATH": str(folder),
            "AZURE_TOKEN_CREDENTIALS": "AzureCliCredential",
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "account.json"),
            "AWS_ACCESS_KEY_ID": "DUMMYID",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_SESSION_TOKEN": TOKEN,
        }.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=tokens.serve_forever, args=[0.01], daemon=True).start()
        yield
        tokens.shutdown()


@pytest.fixture(autouse=True)
def no_cached_aws_login():
    """Anthropic's SDK keeps its AWS session, and the credentials in it, for the life of the process."""
    if module := sys.modules.get("anthropic._cloud_clients.aws._auth"):
        module._get_session.cache_clear()


@pytest.mark.parametrize(
    ("cloud", "path", "authorization"),
    [
        ("azure", "/openai/v1/chat/completions", f"Bearer {TOKEN}"),
        (
            "bedrock",
            "/model/us.anthropic.claude-sonnet-5-5/invoke-with-response-stream",
            "AWS4-HMAC-SHA256 Credential=DUMMYID/",
        ),
        (
            "vertex",
            "/v1/projects/acme/locations/global/publishers/anthropic/models/claude-sonnet-5-5:streamRawPredict",
            f"Bearer {TOKEN}",
        ),
    ],
)
def test_a_council_runs_on_the_users_login(
    council, server, signed_in, monkeypatch, cloud, path, authorization
):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer for-openai\nX-Gateway: for-openai")
    result = run(council, "quick", "-m", IDS[cloud], "--max-usd", 20)
    assert result.exit_code == 0, result.stderr
    assert json.loads(result.stdout)["cost"]["usd"] > 0
    for seen in server.requests:
        assert seen.path == path and seen.headers["authorization"].startswith(authorization)
        assert "openai-key" not in repr(seen.headers) and "for-openai" not in repr(seen.headers)
        assert "anthropic-key" not in repr(seen.headers)


@pytest.mark.parametrize(
    ("cloud", "variable", "header"),
    [("azure", "AZURE_OPENAI_API_KEY", "api-key"), ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", "authorization")],
)
def test_a_key_needs_no_login(server, monkeypatch, cloud, variable, header):
    monkeypatch.setenv(variable, TOKEN)
    assert call(Model(IDS[cloud])).failure is None
    assert server.requests[0].headers[header].endswith(TOKEN)


@each_cloud
def test_a_reply_need_not_be_streamed(server, signed_in, cloud):
    reply = call(Model(IDS[cloud], stream=False))
    assert (reply.text, reply.usage, reply.failure) == (
        server.requests[0].text,
        server.requests[0].usage,
        None,
    )


@each_cloud
def test_without_a_login_nothing_is_sent_or_charged(council, server, cloud):
    result = run(council, "quick", "-m", IDS[cloud])
    assert (result.exit_code, server.requests, json.loads(result.stdout)["cost"]["held_usd"]) == (1, [], 0)
    assert "cannot sign in" in result.stderr and "sign in with `" in result.stderr


@each_cloud
def test_a_token_that_the_cloud_quotes_is_never_recorded(council, server, project, signed_in, cloud):
    server.script = lambda seen: Response(status=403, error=f"Denied for {TOKEN}")
    written = everything_written(project, run(council, "quick", "-m", IDS[cloud]))
    assert TOKEN not in written and "Denied for [key hidden]" in written


@each_cloud
@pytest.mark.parametrize("variable", [None, "MY_KEY"])
def test_a_specs_own_address_never_gets_the_users_login(server, signed_in, monkeypatch, cloud, variable):
    for name in ("AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, TOKEN)
    monkeypatch.setenv("MY_KEY", "named")
    assert call(at(server, cloud, api_key_env=variable)).failure is None
    (seen,) = server.requests
    assert "dummy" not in repr(seen.headers).lower()
    assert seen.headers.get("authorization") == (variable and "Bearer named")


@pytest.mark.parametrize(
    ("cloud", "variable", "named"),
    [
        ("azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_ENDPOINT"),
        ("bedrock", "AWS_REGION", "AWS_REGION"),
        ("vertex", "GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"),
    ],
)
def test_a_missing_place_stops_the_run_before_it_starts(council, monkeypatch, cloud, variable, named):
    monkeypatch.delenv(variable)
    result = run(council, "quick", "-m", IDS[cloud])
    assert result.exit_code == 2 and f"export {named}=" in result.stderr


@pytest.mark.parametrize(
    ("cloud", "module"),
    [("azure", "azure.identity"), ("bedrock", "boto3"), ("vertex", "google.auth.exceptions")],
)
def test_a_missing_extra_is_named(council, monkeypatch, cloud, module):
    monkeypatch.setitem(sys.modules, module, None)
    result = run(council, "quick", "-m", IDS[cloud])
    assert result.exit_code == 2 and f'pip install ".[{cloud}]"' in result.stderr


def test_bedrocks_throttling_inside_a_stream_is_a_rate_limit(server, signed_in):
    server.script = lambda seen: Response("Half", error="Too many tokens, please wait.")
    reply = call(Model(IDS["bedrock"]))
    assert (reply.text, reply.failure.kind) == ("Half", "rate-limit")


def test_a_role_that_may_not_stream_still_holds_its_council(council, server, signed_in):
    denied = Response(status=403, error="Not authorized to perform: bedrock:InvokeModelWithResponseStream")
    server.script = lambda seen: denied if seen.body["stream"] else None
    assert run(council, "quick", "-m", IDS["bedrock"]).exit_code == 0


def test_foundry_gets_its_key_in_its_own_header(server, monkeypatch):
    monkeypatch.setenv("FOUNDRY_KEY", TOKEN)
    call(Model("anthropic:m", base_url=f"{server.url}/anthropic", api_key_env="FOUNDRY_KEY"))
    assert (server.requests[0].path, server.requests[0].headers["x-api-key"]) == (
        "/anthropic/v1/messages",
        TOKEN,
    )


def test_the_workspace_goes_only_to_the_users_own_account(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    call(Model("anthropic:m"))
    call(at(server, "anthropic", api_key_env="ANTHROPIC_API_KEY"))
    assert [seen.headers.get("anthropic-workspace-id") for seen in server.requests] == ["wrkspc_1", None]
