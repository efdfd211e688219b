"""Whole councils on each adapter, and on a provider from another package."""

import json
import subprocess
import sys
from functools import partial

import pytest

from council_flow import Reply
from council_flow.model_ids import plugin_providers
from tests.providers.calls import TOPIC, everything_written, run, write_spec
from tests.support.answers import default_text
from tests.support.server import Response


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "xai", "openrouter", "ollama"])
def test_a_council_completes_and_costs_what_the_server_counted(council, server, project, provider):
    price = {"input": 2, "output": 10}
    result = run(council, write_spec(project, id=f"{provider}:m", base_url=server.url, price=price))
    assert result.exit_code == 0, result.stderr
    report = json.loads(result.stdout)
    spent = sum(2 * seen.usage.input + 10 * seen.usage.output for seen in server.requests) / 1e6
    assert (report["status"], report["calls"]["made"]) == ("complete", len(server.requests))
    assert report["cost"]["usd"] == pytest.approx(spent, abs=1e-4)


def test_a_run_imports_no_library_that_it_does_not_use(server, project):
    spec = write_spec(project, id="openai:m", base_url=server.url, price={"input": 2, "output": 10})
    command = [sys.executable, "-X", "importtime", "-m", "council_flow", "run", spec, TOPIC, "-y"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "openai" in loaded
    assert not loaded & {"anthropic", "genai_prices", "networkx", "openai.resources", "rich"}


def test_a_missing_key_stops_the_run_before_any_call(council, server, project):
    spec = write_spec(project, id="openai:m", base_url=server.url, api_key_env="MY_KEY")
    result = run(council, spec)
    assert (result.exit_code, server.requests) == (2, [])
    assert "export MY_KEY=" in result.stdout + result.stderr


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "xai", "openrouter"])
@pytest.mark.parametrize("place", ["chair", "fallback"])
def test_a_key_that_is_only_needed_later_is_asked_for_first(
    council, server, project, monkeypatch, provider, place
):
    variable = f"{provider.upper()}_API_KEY"
    for name in (variable, f"{provider.upper()}_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", server.url)  # should the check fail, nothing leaves this machine
    model = {"id": "openai:seat", "base_url": server.url}
    if place == "chair":
        result = run(council, write_spec(project, **model), "-m", f"chair={provider}:m")
    else:
        result = run(council, write_spec(project, **model, fallback=[f"{provider}:m"]))
    assert (result.exit_code, server.requests, (project / "run").exists()) == (2, [], False)
    assert f"export {variable}=" in result.stderr


def test_a_bad_key_is_explained_once_a_seat_and_never_recorded(council, server, project):
    server.script = lambda seen: Response(
        status=401, error=f"Incorrect API key: {seen.headers['authorization']}"
    )
    result = run(council, "quick", "-m", "openai:m")
    written = everything_written(project, result)
    assert result.exit_code == 1
    assert len({seen.prompt for seen in server.requests}) == len(server.requests) > 0
    assert "Incorrect API key" in result.stderr and "export OPENAI_API_KEY=" in written
    assert "dummy-openai-key" not in written


def test_a_server_without_structured_output_still_serves(council, server):
    assert council("run", "quick", TOPIC, "-m", "openai:m", "-y").exit_code == 0
    answers = {seen.prompt: seen.text for seen in server.requests}
    refusal = Response(status=400, error="response_format is not supported")
    server.script = lambda seen: refusal if seen.schema else answers[seen.prompt]
    server.requests.clear()
    result = run(council, "quick", "-m", "openai:m")
    assert result.exit_code == 0, result.stderr
    assert [bool(seen.schema) for seen in server.requests] == [True] + [False] * len(answers)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_reasoning_never_reaches_another_seat(council, server, provider):
    def script(seen):
        answer = default_text(seen.model, seen.system, seen.prompt, seen.schema)
        return Response(f"<think>PRIVATE</think>\n{answer}", reasoning="PRIVATE")

    server.script = script
    result = run(council, "quick", "-m", f"{provider}:m")
    assert result.exit_code == 0, result.stderr
    assert "PRIVATE" not in server.requests[-1].prompt + result.stdout


PLUGIN = """
from council_flow import Provider, Reply, Usage
from tests.support.answers import default_text


class Acme(Provider):
    async def complete(self, request, on_text):
        text = default_text(self.model.name, request.system, request.prompt, request.schema)
        return Reply(text, Usage(input=10, output=10, usd=0.25))
"""


@pytest.fixture
def plugin(tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    (site / "acme_council.py").write_text(PLUGIN)
    (info := site / "acme_council-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-council\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[council_flow.providers]\nacme = acme_council:Acme\nopenai = acme_council:Acme\n"
        "broken = acme_gone:Acme\nwrong = acme_council:Reply\n"
    )
    monkeypatch.syspath_prepend(site)
    plugin_providers.cache_clear()
    yield
    plugin_providers.cache_clear()


def test_another_package_adds_a_provider(council, plugin):
    result = run(council, "quick", "-m", "acme:large")
    assert result.exit_code == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["cost"]["usd"] == 0.25 * report["calls"]["made"] > 0


def test_a_plug_in_cannot_take_a_built_in_name(council, server, plugin):
    assert run(council, "quick", "-m", "openai:m").exit_code == 0
    assert server.requests


@pytest.mark.parametrize(("name", "cause"), [("broken", "acme_gone"), ("wrong", "not a subclass")])
def test_a_faulty_plug_in_is_named(council, plugin, name, cause):
    result = run(council, "quick", "-m", f"{name}:m")
    assert result.exit_code == 2 and cause in result.stdout + result.stderr


def test_a_plug_ins_reply_is_kept_whatever_its_raw_holds(council, plugin, monkeypatch):
    monkeypatch.setattr("acme_council.Reply", partial(Reply, raw={"id": b"an SDK's own object"}))
    assert json.loads(run(council, "quick", "-m", "acme:large").stdout)["status"] == "complete"


def test_a_run_goes_on_without_a_plug_in_that_gave_no_reply_and_was_removed(
    council, server, plugin, monkeypatch
):
    monkeypatch.setattr("acme_council.Reply", lambda text, usage: text)
    failed = json.loads(run(council, "quick", "-m", "acme:large").stdout)
    assert failed["status"] == "failed" and "returned str, and not a Reply" in failed["reason"]
    monkeypatch.setattr("council_flow.model_ids.plugin_providers", tuple)
    done = council("advance", "--run-dir", failed["run_dir"], "-m", "openai:m", "-y", "--json")
    assert json.loads(done.stdout).get("status") == "complete", done.stdout
