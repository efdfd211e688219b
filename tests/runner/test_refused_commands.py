"""A command that is refused leaves the run as it was, including the models that it would have changed."""

from pathlib import Path

import pytest

from tests.runner.councils import write_spec

OTHER = ("-m", "chair=openai:gpt-4o")


def files_of_run():
    return {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        ("finalize", *OTHER),
        ("finalize", *OTHER, "--partial"),
        ("finalize", *OTHER, "--partial", "--reason", " "),
        ("finalize", *OTHER, "--partial", "--reason", "Late", "--message-file", "c.yaml"),
        ("advance", *OTHER, "--max-calls", -1),
        ("advance", *OTHER, "--to", "sarif"),
    ],
)
def test_a_refused_command_changes_nothing(start, council, command):
    assert start(write_spec(), "--max-calls", 4).status == "capped"
    before = files_of_run()
    assert council(*command, "--run-dir", "run").exit_code == 2
    assert files_of_run() == before


def test_the_same_change_is_made_when_the_command_is_not_refused(start, council, server):
    start(write_spec(), "--max-calls", 4)
    council("finalize", *OTHER, "--partial", "--reason", "Late", "--run-dir", "run")
    council("advance", "--run-dir", "run", "-y")  # The new chair costs more, so it needs consent again.
    assert server.requests[-1].model == "gpt-4o"
