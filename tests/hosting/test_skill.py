"""`council skill`, and the commands that the skill teaches."""

import json
import re
import shlex
from pathlib import Path

import click
import pytest
import yaml

from council_flow.cli import skill
from council_flow.cli.main import cli
from council_flow.spec.files import builtin_names
from tests.hosting.replies import SYNTHESIS, reply_to

TEXT = skill.SKILL.read_text()
BLOCKS = [block.splitlines() for block in re.findall(r"```sh\n(.*?)```", TEXT, re.DOTALL)]


@pytest.fixture
def typed(host, council):
    """Run one of the skill's lines, with its capital placeholders filled in."""
    for name in "TEM":
        host.file(name, f"The text of {name}.")
    host.file("S", SYNTHESIS)

    def run(line, **values):
        values = {"PROJECT": ".", "USD": "5", "MODEL": "openai:gpt-4o-mini", "TEXT": "why", **values}
        if " N" in line:
            values.setdefault("N", host.status()["revision"])
        result = council(*(values.get(word, word) for word in shlex.split(line)[1:]))
        assert result.exit_code == 0, f"{line}\n{result.stderr}"
        return result.stdout

    return run


def test_the_front_matter_suits_all_three_agents(council):
    assert council("skill").stdout == TEXT
    _, front, _ = TEXT.split("---\n", 2)
    fields = yaml.safe_load(front)
    assert (list(fields), fields["name"], len(front.splitlines())) == (["name", "description"], "council", 2)
    assert len(fields["description"]) < 160


def test_every_command_flag_and_council_that_it_names_exists():
    lines = [*re.findall(r"`(council [^`]+)`", TEXT), *(line for block in BLOCKS for line in block)]
    assert len(lines) > 15
    flags = set()
    for line in lines:
        _, name, *arguments = shlex.split(line)
        command = cli.get_command(click.Context(cli), name)
        command.make_context(name, [{"N": "1", "USD": "1"}.get(word, word) for word in arguments])
        flags |= {flag for parameter in command.params for flag in parameter.opts}
    assert set(re.findall(r"`(--?[a-z-]+)", TEXT)) <= flags
    assert set(re.findall(r"^\| `([a-z-]+)` \| [A-Z]", TEXT, re.MULTILINE)) <= set(builtin_names("spec"))


def test_its_run_on_models_works(typed, host, server):
    for line in BLOCKS[0]:
        typed(line)
    assert host.status()["status"] == "complete"
    assert typed(*BLOCKS[-1]).startswith("# Verdict unchanged")


def test_its_hosted_loop_works(typed, host, standins):
    setting_up, loop, note, closing = BLOCKS[1:5]
    for line in [*setting_up, *note, *loop * 4, *closing]:
        typed(line)
    status = host.status()
    assert (status["status"], len(standins.calls())) == ("complete", 10)
    assert re.findall("## .*", SYNTHESIS) == re.findall("`(## [^`]+)`", TEXT)


def test_its_sub_agent_loop_works(typed, host):
    init, brief, send = BLOCKS[5]
    typed(init)
    while (due := json.loads(typed(brief)))["status"] == "awaiting-host":
        for turn in due["turns"]:
            host.file("M", reply_to(turn))
            typed(send, ID=turn["id"], N=due["revision"])
    host.file("S", reply_to(due["turns"][0]))
    typed(BLOCKS[4][0])
    assert host.status()["status"] == "complete"


def test_it_is_installed_where_each_agent_looks(council, project, monkeypatch):
    every = ("--install", "claude", "--install", "Codex", "--install", "openclaw")
    for root, flags, folders in (
        (Path.home(), (), [".agents", ".claude", ".openclaw"]),
        (project, ("--project",), [".agents", ".claude"]),
    ):
        assert council("skill", *every, *flags).exit_code == 0
        found = sorted(root.rglob("SKILL.md"))
        assert found == [root / folder / "skills" / "council" / "SKILL.md" for folder in folders]
        assert {path.read_text() for path in found} == {TEXT}
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(project / "moved"))
    council("skill", "--install", "claude")
    assert (project / "moved/skills/council/SKILL.md").read_text() == TEXT


def test_an_earlier_release_is_replaced_and_an_edit_is_not(council, project, monkeypatch):
    installed = Path.home() / ".claude/skills/council/SKILL.md"
    with monkeypatch.context() as earlier:
        (project / "SKILL.md").write_text("An earlier release.")
        earlier.setattr(skill, "SKILL", project / "SKILL.md")
        council("skill", "--install", "claude")
    assert installed.read_text() == "An earlier release."
    assert (council("skill", "--install", "claude").exit_code, installed.read_text()) == (0, TEXT)

    installed.write_text(f"{TEXT}My own rule.")
    refused = council("skill", "--install", "codex", "--install", "claude")
    assert (refused.exit_code, "--force" in refused.stderr) == (2, True)
    assert [path.read_text() for path in Path.home().rglob("SKILL.md")] == [f"{TEXT}My own rule."]
    assert (council("skill", "--install", "claude", "--force").exit_code, installed.read_text()) == (0, TEXT)


def test_an_install_that_cannot_work_says_why(council):
    (Path.home() / ".claude").write_text("a file")
    for flags, cause in ((["--install", "claude"], "cannot install"), (["--force"], "only work with")):
        result = council("skill", *flags)
        assert (result.exit_code, cause in result.stderr) == (2, True)
