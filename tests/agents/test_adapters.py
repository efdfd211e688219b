"""Each adapter against a stand-in for its program."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_flow.errors import UsageError
from council_flow.limits import MIB
from council_flow.providers.agents.results import reported, since
from council_flow.records.usage import Usage
from tests.agents.seat import Seat
from tests.support.standins import PROGRAMS

each = pytest.mark.parametrize("program", PROGRAMS)
SUCCESS = {"type": "result", "subtype": "success", "is_error": False, "result": "Yes.", "num_turns": 1}


@each
def test_a_long_awkward_prompt_and_reply_arrive_whole(standins, project, program):
    text = "/cost $(touch x) `id` {{ x }} 漢字 \u2028 \r\n\\ end"
    prompt = text * 5000
    standins.script(program, {"text": text})
    seat = Seat(program, project)
    reply = seat.ask(prompt)
    [call] = standins.calls()
    assert len(prompt.encode()) > 200_000
    assert call.prompt.endswith(prompt)
    assert "touch" not in " ".join(call.argv)
    assert (reply.text, reply.failure, reply.session, seat.streamed) == (text, None, None, [text])
    assert (reply.usage.input, reply.usage.cache_read, reply.usage.output, reply.usage.usd) == (
        100,
        30,
        7,
        None,
    )


@each
def test_it_works_in_a_private_folder_away_from_the_captures(standins, project, program):
    seat = Seat(program, project)
    seat.ask()
    cwd = Path(standins.calls()[0].cwd)
    assert cwd.parent == seat.last.seat_dir
    assert {path.name for path in cwd.iterdir()} <= {".gemini"}
    assert {path.stat().st_mode & 0o777 for path in seat.folder.rglob("*")} == {0o600, 0o700}


@each
def test_an_at_path_uploads_nothing(standins, project, program):
    secret = project / "secret.txt"
    secret.write_text("SECRET")
    seat = Seat(program, project)
    seat.ask()
    earlier = seat.last.call_dir / "stdout"
    seat.ask(f"@{secret} \\@{secret} a@{secret} @ {secret} @{earlier} @.gemini/settings.json")
    prompt = standins.calls()[1].prompt
    assert prompt.count(str(secret)) == 4
    assert not any(leak in prompt for leak in ("SECRET", "reply 1", "hooksConfig"))


@pytest.mark.parametrize("program", ["gemini", "grok"])
def test_a_quoted_at_sign_comes_back_as_written(standins, project, program):
    standins.script(program, {"text": "Write to ann＠example.com"})
    assert Seat(program, project).ask("ann@example.com").text == "Write to ann@example.com"
    assert "ann＠example.com" in standins.calls()[0].prompt


@each
def test_the_schema_follows_the_prompt(standins, project, program):
    schema = {"type": "object", "properties": {"choice": {"enum": ["sí"]}}}
    Seat(program, project).ask(schema=schema)
    assert json.loads(standins.calls()[0].prompt.strip().rpartition("\n")[2]) == schema


@each
def test_resume_keeps_the_id_and_counts_each_call_once(standins, project, program):
    seat, session = Seat(program, project, session="resume"), None
    for _ in range(3):
        reply = seat.ask(session=session)
        assert (reply.usage.input, reply.usage.output, reply.usage.usd) == (100, 7, None)
        assert seat.provider.captured(seat.last) == reply
        session = reply.session
    assert [call.resumed for call in standins.calls()] == [None, session.id, session.id]


@each
@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("api-error", "server"),
        ("denied", "auth"),
        ("truncated", "truncated"),
        ("refused", "refused"),
        ("empty", "empty"),
        ("unknown-shape", "protocol"),
        ("no-session", "session"),
        ("new-session", "session"),
    ],
)
def test_a_fault_is_named_and_its_session_abandoned(standins, project, program, fault, kind):
    standins.script(program, {}, {"fault": fault})
    seat = Seat(program, project, session="resume")
    reply = seat.ask(session=seat.ask().session)
    assert (reply.failure.kind, reply.session, len(seat.streamed)) == (kind, None, 1)
    assert fault != "api-error" or "it broke" in reply.failure.message
    assert fault != "truncated" or reply.text.startswith(f"{program} reply 2")
    assert seat.provider.captured(seat.last) == reply


@each
@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ({"stdout": ""}, "empty"),
        ({"stdout": "Plain words."}, "protocol"),
        ({"stdout": "[" * 100_000}, "protocol"),
        ({"stdout": "", "stderr": "Not logged in", "exit": 1}, "auth"),
        ({"stdout": "", "stderr": "error: unknown option '--x'", "exit": 2}, "bad-request"),
        ({"exit": 3}, "server"),
    ],
)
def test_output_that_is_no_result(standins, project, program, step, kind):
    standins.script(program, step)
    assert Seat(program, project).ask().failure.kind == kind


@pytest.mark.parametrize(
    ("events", "kind"),
    [
        ([SUCCESS], None),
        ([SUCCESS | {"num_turns": 0}], "protocol"),
        ([SUCCESS | {"num_turns": 3}], "truncated"),
        ([SUCCESS | {"stop_reason": "pause_turn"}], "protocol"),
        ([SUCCESS | {"usage": {"input_tokens": "many"}}], "protocol"),
        ([SUCCESS | {"is_error": True, "result": "Not logged in · Please run /login"}], "auth"),
        ([SUCCESS, SUCCESS], "protocol"),
        ([{"type": "system", "subtype": "init", "tools": ["Bash"]}, SUCCESS], "auth"),
        ([{"type": "assistant", "message": {"content": [{"type": "tool_use"}]}}, SUCCESS], "auth"),
    ],
)
def test_claude_results_that_say_success(standins, project, events, kind):
    standins.script("claude", {"stdout": "\n".join(map(json.dumps, events))})
    failure = Seat("claude", project).ask().failure
    assert (failure and failure.kind) == kind


def test_a_session_id_cannot_become_a_flag(standins, project):
    standins.script(
        "claude", {"stdout": json.dumps(SUCCESS | {"session_id": "--dangerously-skip-permissions"})}
    )
    assert Seat("claude", project, session="resume").ask().failure.kind == "session"


def test_an_older_grok_spells_its_reason_differently(standins, project):
    standins.script("grok", {"stdout": json.dumps({"text": "Yes.", "stopReason": "EndTurn"}, indent=2)})
    reply = Seat("grok", project).ask()
    assert (reply.text, reply.failure, reply.usage) == ("Yes.", None, None)
    assert "Be brief." in standins.calls()[0].prompt


def test_codex_repeats_every_option_on_resume(standins, project):
    seat = Seat("codex", project / 'a "quoted" 漢字 🙂 folder', session="resume")
    seat.ask(session=seat.ask().session)
    first, second = ([word.replace("attempts/2", "attempts/1") for word in c.argv] for c in standins.calls())
    assert first[1:-1] == second[2:-2]
    settings = tomllib.loads("\n".join(word for word in first if "=" in word))
    [model] = json.loads(Path(settings["model_catalog_json"]).read_text())["models"]
    assert model["apply_patch_tool_type"] is None
    assert "tool_mode" not in model


def test_codex_is_not_called_when_its_tools_cannot_be_turned_off(standins, project):
    program = standins.bin / "codex"
    program.write_text(program.read_text().replace("json.dumps(CATALOG)", "'no such command'"))
    failure = Seat("codex", project).ask().failure
    assert (failure.kind, failure.billed, standins.calls()) == ("protocol", False, [])


def test_gemini_stopping_early_with_a_warning_is_no_answer(standins, project):
    standins.script("gemini", {"stdout": json.dumps({"response": "Hal", "warnings": ["Loop detected"]})})
    failure = Seat("gemini", project).ask().failure
    assert (failure.kind, failure.message) == ("incomplete", "Loop detected")


def test_gemini_is_not_given_more_than_it_reads(standins, project):
    failure = Seat("gemini", project).ask("x" * 8 * MIB).failure
    assert (failure.kind, failure.billed, standins.calls()) == ("overflow", False, [])


@each
@pytest.mark.parametrize(
    "model",
    [
        {"name": "m --yolo"},
        {"name": "m\n"},
        {"name": "m&calc"},
        {"params": {"command": "sh"}},
        {"base_url": "http://127.0.0.1:1"},
        {"api_key_env": "HOME"},
    ],
)
def test_a_spec_cannot_shape_the_command(standins, project, program, model):
    seat = Seat(program, project, **model)
    with pytest.raises(UsageError):
        seat.provider.check()
    assert (seat.ask().failure.kind, standins.calls()) == ("bad-request", [])


@each
def test_the_model_is_one_argument(standins, project, program):
    Seat(program, project, "opus-5.6[1m]").ask()
    argv = standins.calls()[0].argv
    assert argv[argv.index("--model") + 1] == "opus-5.6[1m]"


def test_a_missing_or_broken_program_names_the_fix(standins, project):
    (standins.bin / "claude").unlink()
    with pytest.raises(UsageError, match="npm install"):
        Seat("claude", project).provider.check()
    (standins.bin / "grok").write_text("#!/no/such/interpreter\n")
    seat = Seat("grok", project)
    assert "cannot start" in seat.ask().failure.message
    assert not seat.provider.may_be_running(seat.last)


@pytest.mark.parametrize(
    ("message", "status", "kind", "retry"),
    [
        ("Prompt is too long", 400, "overflow", False),
        ("Credit balance is too low", 400, "quota", False),
        ("API key not valid", 400, "auth", False),
        ("model: nope", 404, "bad-request", False),
        ("You've hit your usage limit", 429, "quota", False),
        ("exceeded retry limit, last status: 429 Too Many Requests", 0, "rate-limit", True),
        ("Overloaded", 529, "server", True),
        ("Unable to connect to API", 0, "network", True),
    ],
)
def test_reported_faults(message, status, kind, retry):
    failure = reported("claude", message, status)
    assert (failure.kind, failure.retry, failure.message) == (kind, retry, message)


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 10**6))))
def test_running_totals_give_back_each_call(calls):
    before = Usage()
    for read, written in calls:
        totals = Usage(before.input + read, before.output + written)
        assert since(totals, before) == Usage(read, written)
        before = totals
