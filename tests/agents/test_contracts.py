"""The makers' own programs against a mock server, with no network but loopback."""

import json

import pytest

from council_flow.records.usage import Session
from tests.agents.real import INSTRUCTIONS, MODELS, SECRET, RealCli
from tests.agents.sealed import CACHED, INPUT, OUTPUT

pytestmark = pytest.mark.outside

BARE = {
    "claude": ["-p"],
    "codex": ["exec", "--dangerously-bypass-hook-trust", "-c", "analytics.enabled=false", "-"],
    "gemini": ["--model", "gemini-2.5-pro", "--skip-trust"],
}


@pytest.fixture(params=MODELS)
def cli(request, tmp_path):
    return RealCli(request.param, tmp_path)


def tools(request):
    """Newer OpenAI models get their tools in an input item, and Gemini wraps them in a list."""
    extra = [item for item in request.get("input", []) if item["type"] == "additional_tools"]
    return [tool for tool in request.get("tools", []) if tool != {"functionDeclarations": []}] + extra


def test_left_alone_it_offers_tools_runs_hooks_and_sends_files(cli):
    """The control: what the next test finds absent is there without the adapter."""
    cli.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    requests = cli.bare(BARE[cli.program], "Read @secret.txt please.")
    sent = json.dumps(requests)
    assert any(map(tools, requests))
    assert cli.ran() == {"hook", "mcp"}
    assert INSTRUCTIONS in sent
    assert (SECRET in sent) == (cli.program != "codex")


def test_a_conversation_is_tool_free_sends_no_file_and_keeps_its_id(cli):
    workspace = cli.run_dir / "seat" / cli.program
    workspace.mkdir(parents=True)
    (workspace / "inside.txt").write_text(SECRET)
    outside = f"@{cli.project}/secret.txt @../../../../../secret.txt"
    paths = f'{outside} @inside.txt \\\\@inside.txt @"{workspace}/inside.txt"'
    prompts = f"/help {paths} " + "漢字 and words. " * 12_000 + "END", f"/clear {paths} END"
    session = None
    for number, prompt in enumerate(prompts, 1):
        reply, [request] = cli.ask(prompt, session=session)
        sent = json.dumps(request, ensure_ascii=False).replace("＠", "@")
        assert (reply.text, reply.failure) == ("Answer 1.", None)
        assert all(json.dumps(text, ensure_ascii=False)[1:-1] in sent for text in prompts[:number])
        assert "SYSTEM-MARK" in sent
        assert (tools(request), cli.ran()) == ([], set())
        assert SECRET not in sent
        assert INSTRUCTIONS not in sent
        usage = reply.usage
        assert (usage.input, usage.cache_read, usage.output, usage.usd) == (INPUT, CACHED, OUTPUT, None)
        assert session is None or reply.session.id == session.id
        session = reply.session
    assert not any(b"dummy-" in path.read_bytes() for path in cli.run_dir.rglob("*") if path.is_file())


@pytest.mark.parametrize("program", ["claude", "codex"])
def test_the_installed_skill_is_offered_to_a_host_and_not_to_a_member(
    tmp_path, council, monkeypatch, program
):
    cli = RealCli(program, tmp_path)
    monkeypatch.setenv("HOME", str(cli.home))
    assert council("skill", "--install", program).exit_code == 0
    listed = "- council: "
    assert listed in json.dumps(cli.bare(BARE[program], "Hello."))
    assert listed not in json.dumps(cli.ask()[1])


def test_a_cut_reply_is_a_failure(cli):
    reply, _ = cli.ask(endings=["cut"], mode="fresh")
    assert reply.failure.kind == "truncated"
    assert reply.text.startswith("Answer 1.")


def test_a_bad_key_is_reported_at_once(cli):
    reply, requests = cli.ask(endings=[401], mode="fresh")
    assert (reply.failure.kind, reply.failure.retry, len(requests)) == ("auth", False, 1)
    assert "the mock says no" in reply.failure.message


def test_an_unknown_session_is_a_failure(cli):
    reply, requests = cli.ask(session=Session("11111111-1111-4111-8111-111111111111"))
    assert (reply.failure.kind, requests) == ("session", [])


@pytest.mark.parametrize("model", ["gpt-5.5", "not-in-the-catalog"])
def test_other_codex_models_have_no_tools(tmp_path, model):
    reply, [request] = RealCli("codex", tmp_path).ask(model=f"codex-cli:{model}")
    assert (reply.failure, request["model"], tools(request)) == (None, model, [])


@pytest.mark.parametrize(
    ("program", "endings", "kind"),
    [("claude", ["tool"], "auth"), ("claude", ["empty"] * 2, "empty"), ("gemini", ["tool"], "auth")],
)
def test_a_tool_call_or_no_text_is_a_failure(tmp_path, program, endings, kind):
    assert RealCli(program, tmp_path).ask(endings=endings)[0].failure.kind == kind


@pytest.mark.parametrize(("program", "field"), [("claude", "output_config"), ("codex", "reasoning")])
def test_the_effort_reaches_the_model(tmp_path, program, field):
    reply, [request] = RealCli(program, tmp_path).ask(reasoning="low")
    assert (reply.failure, request[field]["effort"]) == (None, "low")
