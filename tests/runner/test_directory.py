"""A run directory: what is in it, who may read it, and what happens when it is moved or edited."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runner.councils import TOPIC, contents, events, faults, lines, write_spec
from tests.support.server import Response

JOURNAL = Path("run/journal.jsonl")


@pytest.fixture
def half(start):
    assert start(write_spec("ab"), "--max-calls", 2).status == "capped"


def test_it_is_private_and_holds_no_key_and_no_path_of_this_machine(server, start, project):
    faults(server, one_a=[Response(status=500, error="bad header: Bearer dummy-openai-key")])
    previous = os.umask(0)
    try:
        start(write_spec("ab"))
    finally:
        os.umask(previous)
    for path in [Path("run"), *Path("run").rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path
    written = b"".join(contents("run").values())
    assert b"bad header" in written and b"dummy-openai-key" not in written
    assert str(project).encode() not in written


def test_attempts_hold_what_was_asked_and_what_came_back(server, start):
    start(write_spec("ab"))
    blocks = {line["id"]: line["text"] for line in lines("run/attempts/blocks.jsonl")}
    attempts = [lines(f"run/attempts/{event['attempt']}.json")[0] for event in events("call-started")]
    rebuilt = [
        (blocks[a["system"]], "".join(map(blocks.get, a["prompt"])), a["reply"]["text"]) for a in attempts
    ]
    assert sorted(rebuilt) == sorted((seen.system, seen.prompt, seen.text) for seen in server.requests)


def test_a_moved_run_continues_where_it_now_is(half, advance, project, tmp_path_factory, monkeypatch):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    shutil.move("run", elsewhere / "moved")
    monkeypatch.chdir(elsewhere)
    result = advance("--max-calls", 5, to="moved")
    assert (result.status, result.run_dir, list(contents(project))) == ("complete", "moved", ["c.yaml"])


def test_status_changes_nothing_not_even_a_torn_line(half, ask):
    JOURNAL.write_bytes(JOURNAL.read_bytes() + b'{"seq":99,"at":1,"type":"closed"')
    before = contents("run")
    for path in ("run", "run/journal.jsonl", "run/checkpoints/one.json"):
        assert ask("status", path).status == "capped"
    assert contents("run") == before


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        (lambda rows: [rows[0].replace(b'"max_calls":2', b'"max_calls":9'), *rows[1:]], 1),
        (lambda rows: [*rows[:3], *rows[4:]], 4),
        (lambda rows: [*rows[:3], rows[4], rows[3], *rows[5:]], 4),
        (lambda rows: [*rows[:4], *rows[3:]], 5),
        (lambda rows: [*rows[:2], b"\xff\x00\n", *rows[2:]], 3),
        (lambda rows: [], 1),
    ],
    ids=["edited", "deleted", "swapped", "repeated", "garbage", "empty"],
)
def test_a_tampered_journal_is_refused_at_its_line(half, server, ask, advance, edit, line):
    JOURNAL.write_bytes(b"".join(edit(JOURNAL.read_bytes().splitlines(True))))
    before = contents("run")
    for result in (ask("status", "run"), advance("--max-calls", 9)):
        assert result.code == 2 and f"journal.jsonl:{line}: the journal was edited" in result.error["message"]
    assert (contents("run"), len(server.requests)) == (before, 2)


def test_windows_line_endings_and_a_blank_line_are_no_damage(half, advance, ask):
    JOURNAL.write_bytes(JOURNAL.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert advance("--max-calls", 5).status == ask("status", "run").status == "complete"


@pytest.mark.parametrize(
    ("grow", "what"),
    [
        (lambda rows: rows[0].update(format=2), "format 2"),
        (lambda rows: rows[0]["plan"]["budget"].update(max_tokens=5), "max_tokens"),
        (lambda rows: rows.append({"seq": 99, "at": 1, "type": "refunded"}), "refunded"),
    ],
)
def test_what_a_newer_release_wrote_asks_for_an_upgrade(half, advance, grow, what):
    """Also holds the seal to the recipe in the manual."""
    rows = [{k: v for k, v in row.items() if k != "hash"} for row in lines(JOURNAL)]
    grow(rows)
    seal, text = "", ""
    for row in rows:
        body = json.dumps(row, separators=(",", ":"))[:-1]
        seal = hashlib.sha256((seal + body).encode()).hexdigest()[:16]
        text += f'{body},"hash":"{seal}"}}\n'
    JOURNAL.write_text(text)
    error = advance().error
    assert what in error["message"] and "upgrade" in error["help"]


@pytest.mark.parametrize("taken", ["run", "notes", "notes/a.md", "notes/a.md/below"])
def test_a_new_run_needs_an_empty_directory(half, start, project, taken):
    Path("notes").mkdir()
    Path("notes/a.md").write_text("mine")
    before = contents(project)
    assert (start("c.yaml", to=taken).code, contents(project)) == (2, before)


def test_commands_find_the_only_unfinished_run_or_the_latest(ask, server):
    assert "no run" in ask("status").error["message"]
    waiting = ask("run", write_spec("a"), TOPIC).run_dir
    finished = ask("run", "c.yaml", TOPIC, "-y").run_dir
    assert ask("status").run_dir == finished
    found = ask("advance")
    assert found.run_dir == waiting and f"--run-dir {waiting}" in found.stderr
    other = ask("init", "c.yaml", TOPIC).run_dir
    assert all(f"--run-dir {run}" in ask("advance").error["help"] for run in (waiting, other))


@pytest.mark.parametrize("arguments", [["--help"], ["status", "run"], ["status", "run", "--json"]])
def test_help_and_status_import_no_heavy_library(half, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "council_flow", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.split("\n")}
    assert "click" in imported
    assert not imported & {"yaml", "jsonschema", "jinja2", "networkx", "openai", "anthropic", "rich"}


@pytest.mark.parametrize("named", [".council/runs/mine", ".council/mine"])
def test_a_named_run_under_the_council_folder_is_ignored_by_git_too(council, named):
    assert council("init", "quick", TOPIC, "-m", "host", "--run-dir", named).exit_code == 0
    assert Path(".council/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("flag", ["--run-dir", "--reuse"])
def test_a_path_that_the_system_refuses_is_an_error_that_says_why(council, flag):
    done = council("init", "quick", TOPIC, "-m", "host", flag, "x" * 300)
    assert done.exit_code == 2 and "File name too long" in done.stderr


def test_a_note_cannot_follow_a_synthesis_whose_run_crashed_before_it_closed(start, council):
    start(write_spec("a", [{"id": "one", "order": "sequential"}]))
    kept = JOURNAL.read_bytes().splitlines(True)[:-1]
    JOURNAL.write_bytes(b"".join(kept))
    done = council(
        "note", "--run-dir", "run", "--message-file", "-", "--expect-revision", len(kept), input="x"
    )
    assert (done.exit_code, "closed" in done.stderr, JOURNAL.read_bytes()) == (2, True, b"".join(kept))
