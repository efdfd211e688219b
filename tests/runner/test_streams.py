"""What becomes of the command when its output is lost, or is read by GitHub Actions."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.runner.councils import TOPIC, faults, write_vote
from tests.runner.processes import process

GATE = ["run", "c.yaml", TOPIC, "-y", "--fail-on", "proceed"]
COMMANDS = "Fine.\n::error title=x::FORGED\n \u200b::add-mask::e\nand ##[error]FORGED"
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@needs_full_device
@pytest.mark.parametrize(("arguments", "code"), [(["--help"], 1), (["list", "--json"], 1), (GATE, 6)])
def test_full_standard_output_is_one_line_and_keeps_the_gates_code(server, monkeypatch, arguments, code):
    write_vote("a", provider="ollama")
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    with Path("/dev/full").open("w") as full, process(*arguments, stdout=full) as child:
        errors = child.communicate()[1]
    assert child.returncode == code and "Traceback" not in errors
    assert errors.count("cannot write to standard output: No space left on device") == 1


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_reader_that_has_gone_changes_no_gates_code(server, monkeypatch, stream):
    write_vote("a", provider="ollama")
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    reader, writer = os.pipe()
    os.close(reader)
    with process(*GATE, **{stream: writer}) as child:
        os.close(writer)
        child.communicate()
    assert child.returncode == 6


def test_no_command_prints_a_workflow_command_from_a_spec_topic_or_reply(server, council, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    write_vote("a", personas={"a": {"model": "a", "mission": COMMANDS}}, description=COMMANDS)
    faults(server, a={"text": COMMANDS, "choice": "proceed"})
    Path("cases.jsonl").write_text(json.dumps({"id": "##[error]FORGED", "topic": COMMANDS}))
    for arguments in [
        ["run", "c.yaml", COMMANDS, "--dry-run"],
        ["run", "c.yaml", COMMANDS, "-y", "--run-dir", "run"],
        ["status", "run", "--json"],
        *(["render", "run", "--to", form] for form in ("md", "html", "json")),
        ["batch", "c.yaml", "cases.jsonl", "-y"],
        ["run", "c.yaml", "Topic", COMMANDS],
        ["run", "##[error]FORGED.yaml", "Topic"],
    ]:
        done = council(*arguments)
        assert "FORGED" in done.output, arguments
        assert not re.search(r"^[\s\u200b]*::|##\[", done.output, re.MULTILINE), arguments
        if arguments[-1].endswith("json"):
            assert json.loads(done.stdout)["topic"] == COMMANDS


def test_output_that_goes_to_a_file_is_exact(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    with (
        Path("out.txt").open("w") as file,
        process("run", write_vote("a"), COMMANDS, "--dry-run", stdout=file) as child,
    ):
        child.communicate()
    assert COMMANDS in Path("out.txt").read_text()
