"""What people type by mistake gets a message that names the fix."""

import pytest


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        (["rnu", "quick"], "Did you mean 'run'?"),
        (["help"], "Did you mean '--help'?"),
        (["quick", "Ship?"], "council run SPEC"),
        (["run", "Should we ship v2.1?"], 'council run quick "TOPIC"'),
        (["run", "quick", "Should", "we", "ship"], "in quotes"),
        (["note", "runs/a", "--message-file", "-", "--expect-revision", "1"], "--run-dir DIR"),
        (["plan", "quick", "-m", "claude-sonnet-4-5"], "`anthropic:claude-sonnet-4-5`"),
        (["plan", "quick", "-m", "antropic:m"], "`anthropic:m`"),
        (["plan", "quick", "-m", "claude-cl"], "`claude-cli`"),
        (["diff", "HEAD~1", "quick"], "HEAD~1:SPEC"),
        (["run", "review", "Ship?", "--dry-run", "--fail-on", "rejcet"], "approve, revise, reject"),
        (["plan", "quick", "--addon", "budget-hawk"], "names no seat"),
    ],
)
def test_a_slip_is_refused_with_the_fix(council, typed, advice):
    result = council(*typed)
    assert result.exit_code == 2
    assert advice in result.stderr


def test_a_bad_model_in_the_environment_is_traced_to_it(council, monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "sonnet")
    assert "'sonnet' in COUNCIL_MODEL" in council("plan", "quick").stderr


@pytest.mark.parametrize(("topic", "warns"), [("change.diff", True), ("Use Node.js", False)])
def test_a_topic_that_looks_like_a_path_draws_a_warning(council, topic, warns):
    result = council("plan", "quick", topic)
    assert (result.exit_code, "is not a file" in result.stderr) == (0, warns)


def test_new_says_when_it_hides_a_builtin(council):
    assert "not the built-in" in council("new", "review").stderr
    assert "not the built-in" not in council("new", "mine").stderr


@pytest.mark.parametrize("command", [("run", "--dry-run"), ("init",)])
def test_a_gate_that_reached_no_verdict_does_not_pass(council, server, command):
    typed = (*command, "review", "Ship?", "-m", "openai:m")
    assert (council(*typed).exit_code, council(*typed, "--fail-on", "reject").exit_code) == (0, 4)


def test_closed_standard_input_is_named(monkeypatch, capsys):
    from council_flow.cli.main import cli

    monkeypatch.setattr("sys.stdin", None)
    assert cli(["run", "quick", "-", "--dry-run"], standalone_mode=False) == 2
    assert "standard input is closed" in capsys.readouterr().err
