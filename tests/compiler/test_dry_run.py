"""`run --dry-run`, and the ways to give a topic."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from council_flow import UsageError, compile_spec, limits, load_spec
from tests.compiler.councils import SECTIONS, as_json, dry, hold, refusal, reply, spec, transcript, turn_of

TWO = [{"id": "a"}, {"id": "b"}]


@pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])
def test_a_dry_run_prints_what_the_server_receives(server, council, model):
    Path("facts.md").write_text("A fact.\n")
    rounds = [
        {"id": "a"},
        {"id": "b", "order": "sequential", "must_cite": True},
        {"id": "c", "anonymous": True, "repeat": 2, "sees": "previous"},
    ]
    path = spec(rounds, context=["facts.md"], models={"default": model})
    planned = dry(council, path, "Do we ship?")
    assert not server.requests
    assert not Path(".council").exists()
    result, asked = hold(server, path, lambda seen: reply(seen, f"[[the reply of {turn_of(seen)}]]"))
    assert {id: (turn["system"], turn["prompt"]) for id, turn in planned.items()} == {
        id: (seen.system, seen.prompt) for id, seen in asked.items()
    }
    assert all(
        planned[turn]["sees"] == message["saw"] for turn, message in transcript(result).items() if "." in turn
    )


def test_with_reuse_it_shows_the_real_options_votes_and_count(server, council):
    rounds = [{"id": "a", "ballot": "vote"}, {"id": "r", "ballot": "rank", "anonymous": True}]
    path = spec(rounds, options="auto", output={"sections": SECTIONS, "judge": "openai:j"})
    blind = dry(council, path, "Do we ship?")
    result, asked = hold(server, path)
    assert blind["options"]["prompt"] == asked["options"].prompt
    assert "[[the vote of a.ann]]" in blind["synthesis"]["prompt"]
    planned = dry(council, path, "Do we ship?", "--reuse", result.run_dir)
    assert {id: turn["prompt"] for id, turn in planned.items()} == {
        id: seen.prompt for id, seen in asked.items()
    }


def test_the_text_form_holds_every_turn_and_needs_no_key(council):
    path = spec(TWO)
    printed = council("run", path, "t", "--dry-run").stdout
    planned = dry(council, path, "t")
    assert re.findall(r"=== turn (\S+) \(openai:m\)", printed) == list(planned)
    assert all(turn["system"] in printed and turn["prompt"] in printed for turn in planned.values())
    assert set(planned["b.ann"]) >= {"id", "persona", "model", "sees", "system", "prompt"}


def test_redact_shows_what_would_be_sent(council):
    key = "sk-ant-api03-" + "aB3dE6gH9jK2mN5pQ8sT" * 3
    assert key in dry(council, spec(TWO), f"Is {key} safe?")["a.ann"]["prompt"]
    assert key not in dry(council, spec(TWO), f"Is {key} safe?", "--redact")["a.ann"]["prompt"]


def test_turn_picks_one(council):
    path = spec(TWO)
    assert dry(council, path, "t", "--turn", "b.bob") == {"b.bob": dry(council, path, "t")["b.bob"]}
    assert "b.bob" in refusal(council("run", path, "t", "--dry-run", "--turn", "b.bop"))
    assert "--dry-run" in refusal(council("run", path, "t", "--turn", "b.bob"))


def test_turn_says_why_a_skipped_turn_has_no_prompt(council):
    path = spec([{"id": "a"}, {"id": "r", "ballot": "rank"}], "ann bob")
    assert "skipped" in refusal(council("run", path, "t", "--dry-run", "--turn", "r.bob"))


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_prompts_dir_is_the_same_on_another_machine(project, tmp_path_factory):
    Path("facts.md").write_text("Größe\nmatters\n", encoding="utf-8")
    rounds = [{"id": "a", "ballot": "vote"}, {"id": "r", "ballot": "rank", "anonymous": True}]
    spec(rounds, "", pack="auto", options="auto", context=["facts.md"], models={})
    other = shutil.copytree(project, tmp_path_factory.mktemp("elsewhere") / "clone")
    (other / "facts.md").write_bytes("Größe\r\nmatters\r\n".encode("utf-8-sig"))
    machines = {
        project: {"PYTHONHASHSEED": "1", "COUNCIL_MODEL": "openai:m"},
        other: {"PYTHONHASHSEED": "2", "COUNCIL_MODEL": "anthropic:n", "LC_ALL": "C", "TZ": "Asia/Tokyo"},
    }
    for folder, variables in machines.items():
        command = ["run", folder / "spec.yaml", "Raise our API prices?", "--dry-run", "--prompts-dir", "out"]
        subprocess.run(
            [sys.executable, "-m", "council_flow", *command],
            cwd=folder,
            env=os.environ | variables,
            check=True,
        )
    assert len(files(project / "out")) == 12
    assert files(project / "out") == files(other / "out")


def test_prompts_dir_follows_the_spec_and_leaves_other_files_alone(council):
    def write_prompts(path, *flags):
        return council("run", path, "t", "--dry-run", "--prompts-dir", "out/p", *flags)

    assert write_prompts(spec(TWO, "ann bob")).stdout == ""
    assert dry(council, "spec.yaml", "t")["b.bob"]["prompt"] in Path("out/p/b.bob.txt").read_text()
    Path("out/p/notes.txt").write_text("mine")
    stale = Path("out/p/b.bob.txt")
    stale.write_bytes(stale.read_bytes().replace(b"\n", b"\r\n"))
    write_prompts(spec(TWO, "ann"), "--turn", "a.ann")
    assert len(files("out/p")) == 6
    write_prompts("spec.yaml")
    assert sorted(files("out/p")) == ["a.ann.txt", "b.ann.txt", "notes.txt", "synthesis.txt"]
    Path("out/p/synthesis.txt").write_text("my own summary")
    assert "would be lost" in refusal(write_prompts("spec.yaml"))
    assert Path("out/p/synthesis.txt").read_text() == "my own summary"


def test_prompts_dir_that_cannot_be_made_is_refused(council):
    assert "cannot write" in refusal(
        council("run", spec(TWO), "t", "--dry-run", "--prompts-dir", "spec.yaml/p")
    )


@pytest.fixture
def topic_of(council):
    Path("echo.j2").write_text("{{ topic }}")
    path = spec([{"id": "a", "prompt": "echo.j2"}], "ann")
    return lambda *given, **options: dry(council, path, *given, **options)["a.ann"]["prompt"]


def test_the_positional_topic_is_text_a_file_or_standard_input(topic_of):
    Path("plan").write_text("From the file.")
    assert topic_of("plan") == "From the file."
    assert topic_of("-", input="From a pipe.") == "From a pipe."
    for text in ("Should we rename README.md", "node.js", "x" * 5000):
        assert topic_of(text) == text


def test_the_named_forms_never_guess(topic_of):
    Path("plan.md").write_text("From the file.")
    for text in ("plan.md", "gone.md", "-"):
        assert topic_of("--topic", text) == text
    assert topic_of("--topic-file", "plan.md") == "From the file."
    assert compile_spec(load_spec("spec.yaml"), "plan.md").topic == "plan.md"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_topic_file_as_people_save_it_gives_the_clean_file_s_prompts(council, encoding, newline):
    path = spec([{"id": "a"}, {"id": "b", "anonymous": True}], "", pack="auto")
    Path("clean.md").write_text("Shard the café database?\nIt is slow.\n", encoding="utf-8")
    Path("saved.md").write_text(
        Path("clean.md").read_text(encoding="utf-8"), encoding=encoding, newline=newline
    )
    assert dry(council, path, "saved.md") == dry(council, path, "clean.md")


@pytest.mark.parametrize("ending", ["", "\n", "\n\n \n"])
def test_a_topic_file_s_last_lines_do_not_make_it_another_topic(council, ending):
    path = spec([{"id": "a"}, {"id": "b", "anonymous": True}])
    Path("topic.md").write_text(f"Do we ship?{ending}")
    assert dry(council, path, "topic.md") == dry(council, path, "Do we ship?")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        *(([name], f"no file {name}") for name in ("gone.md", "docs/gone.txt", "GONE.RST")),
        (["--topic-file", "Some words"], "cannot read"),
        (["t", "--topic", "u"], "twice"),
        ([], "no topic"),
        ([" "], "empty"),
        (["-"], "empty"),
        (["scan.pdf"], "not text"),
        (["t", "--context-file", "scan.pdf"], "not text"),
        (["t", "--context-file", "gone"], "cannot read"),
    ],
)
def test_a_topic_or_context_that_cannot_be_used_is_refused(council, given, cause):
    Path("scan.pdf").write_bytes(b"%PDF-1.7\n")
    assert cause in refusal(council("run", spec(TWO), *given, "--dry-run"))


def test_topic_and_context_share_one_limit():
    half = "x" * (limits.INPUT_BYTES // 2)
    loaded = load_spec(spec(TWO))
    assert compile_spec(loaded, half, context=half).context[0].text == half
    with pytest.raises(UsageError, match="8 MiB"):
        compile_spec(loaded, half, context=half + "x")


def test_json_names_the_pack(council):
    assert (
        as_json(council("run", spec(TWO), "t", "--dry-run", "--json", "--pack", "sales"))["pack"] == "sales"
    )
