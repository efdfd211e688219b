"""Runs, batches and evals that the first release, ee4671d, stored still open and finish.

The fixtures in `project/` were made by running that commit's command with the scripted models of `stage.py`.
They are never edited or recorded again, because they stand for what users have on disk.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import council_flow as cf
from tests.released.stage import BATCH, COMMAND, EVAL, PROJECT, SYNTHESIS, TOPIC, council, write

RUNS = {
    # name: its status, the exit code for that, and the calls that it still needs
    "complete": ("complete", 0, 0),
    "gated": ("complete", 6, 0),
    "partial": ("partial", 4, 0),
    "reusing": ("awaiting-consent", 4, 1),
    "awaiting-consent": ("awaiting-consent", 4, 4),
    "capped": ("capped", 3, 3),
    "awaiting-host": ("awaiting-host", 0, 1),
    "awaiting-synthesis": ("awaiting-synthesis", 0, 0),
    "interrupted": ("ready", 0, 2),
    "killed": ("ready", 0, 2),
    "unread": ("ready", 0, 5),
    "failed": ("failed", 1, 5),
    "pending-recovery": ("pending-recovery", 5, 5),
    "local": ("ready", 0, None),
}
CLOSED = ["complete", "gated", "partial"]
FOLDERS = {"batch": (BATCH, 6), "eval": (EVAL, 20)}


def copied(folder):
    return shutil.copytree(PROJECT / folder, Path(folder))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_holds(old, new, where="result"):
    """All that `old` says, `new` says too. An object may have more keys, unless it is a tally."""
    if where == "result" and "verdict" in old and new["verdict"]["tally"] != old["verdict"]["tally"]:
        # The release gave a round that lacked a quorum as the tally. That count is now only an outcome.
        [short] = new["outcomes"].values()
        assert (short["tally"], short["has_quorum"]) == (old["verdict"]["tally"], False)
        old = {**old, "verdict": {**old["verdict"], "tally": {}}}
    if isinstance(old, dict) and not where.endswith("tally"):
        for key, value in old.items():
            assert key in new, f"{where}.{key} is gone"
            assert_holds(value, new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert new == old, where


def assert_continued(folder, server, calls):
    """Each journal only grew, and the server got `calls` calls, none of them for an answered turn."""
    for released in (PROJECT / folder).rglob("journal.jsonl"):
        journal = released.relative_to(PROJECT)
        assert journal.read_bytes().startswith(released.read_bytes())
        old = lines(released)
        answered = {event["message"]["turn"] for event in old if event["type"] == "accepted"}
        called = {event["turn"] for event in lines(journal)[len(old) :] if event["type"] == "call-started"}
        assert not answered & called
    assert len(server.requests) == calls


def test_the_fixtures_hold_every_event_of_the_release():
    types = {event["type"] for journal in PROJECT.rglob("journal.jsonl") for event in lines(journal)}
    assert types == {
        "started", "budget-set", "consented", "round-opened", "round-closed", "round-skipped", "call-started",
        "call-ended", "accepted", "rejected", "turn-failed", "reopened", "note-added", "recovered",
        "cut-short", "stopped", "closed",
    }  # fmt: skip


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_and_says_what_it_said(name, server):
    run_dir = copied(f"runs/{name}")
    after_a_kill = PROJECT / f"runs/{name}.json"
    said = json.loads((after_a_kill if after_a_kill.exists() else run_dir / "result.json").read_text())
    result = cf.open_run(run_dir).status()
    assert (result.status, result.exit_code) == RUNS[name][:2]
    assert_holds(said, council("status", run_dir)[1])
    assert council("render", run_dir)[0] == 0
    assert_holds(said, json.loads((run_dir / "result.json").read_text()))
    assert TOPIC in (run_dir / "report.html").read_text()
    assert_continued(run_dir, server, 0)


@pytest.mark.parametrize("name", CLOSED)
def test_a_closed_run_is_rebuilt_from_its_journal_alone(name):
    released, run_dir = PROJECT / "runs" / name, Path("runs", name)
    run_dir.mkdir(parents=True)
    shutil.copy(released / "journal.jsonl", run_dir)
    assert council("render", run_dir)[0] == 0
    assert_holds(lines(released / "transcript.jsonl"), lines(run_dir / "transcript.jsonl"))
    for path in [released / "result.json", *released.glob("checkpoints/*.json")]:
        assert_holds(json.loads(path.read_text()), json.loads(path.relative_to(PROJECT).read_text()))
    if name == "complete":  # Its report comes from the user's own template.
        assert (run_dir / "report.md").read_text() == (released / "report.md").read_text()


@pytest.mark.parametrize("name", [name for name in RUNS if name != "local"])
def test_a_run_finishes_with_no_finished_call_repeated(name, server):
    run_dir = copied(f"runs/{name}")
    if name == "pending-recovery":
        assert council("recover", "--run-dir", run_dir, "--discard", "--reason", "It is back")[0] == 0
    if name == "awaiting-host":
        assert write("host", run_dir, "M001 has not convinced me.")[0] == 0
    if name == "awaiting-synthesis":
        code, result = write("finalize", run_dir, SYNTHESIS)
    else:
        cap = ["--max-calls", 6] if name == "capped" else []
        code, result = council("advance", "--run-dir", run_dir, "-y", *cap)
    ends = {"partial": ("partial", 4), "gated": ("complete", 6), "reusing": ("complete", 6)}
    assert (result["status"], code) == ends.get(name, ("complete", 0))
    assert_continued(run_dir, server, RUNS[name][2])


def test_a_run_can_be_continued_as_a_debate(server):
    code, result = council("debate", "--continue-as-debate", copied("runs/gated"), "-y")
    assert (code, result["calls"]["reused"], len(server.requests)) == (0, 3, 4)


def assert_finished(kind, server, summary):
    assert (summary["status"], summary["cases"]) == ("complete", 3)
    assert_continued(kind, server, FOLDERS[kind][1])
    rows = lines(Path(kind, "results.jsonl"))
    assert [row["id"] for row in rows] == ["done", "half", "unstarted"]
    assert_holds(lines(PROJECT / kind / "results.jsonl")[0], rows[0])
    assert_holds(*(json.loads((root / kind / "batch.json").read_text()) for root in (PROJECT, Path())))


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_half_finished_folder_finishes(kind, server, specs):
    copied(kind)
    code, summary = council(*FOLDERS[kind][0])
    assert code == 0, summary
    assert_finished(kind, server, summary)


def reword_templates(release):
    for path in release.rglob("prompts/*.j2"):
        text = path.read_text()
        if path.stem == "system":
            path.write_text(f"Reworded. {text}")
        else:
            path.write_text(f"{text}{{# Reworded. #}}")


def reword_everything(release):
    """Also the prompt text that built-in councils, packs and formats hold."""

    def reword(value):
        if isinstance(value, list):
            return [reword(item) for item in value]
        if isinstance(value, dict):
            prose = ("objective", "instruction", "mission")
            return {k: f"Reworded. {v}" if k in prose else reword(v) for k, v in value.items()}
        return value

    reword_templates(release)
    for path in release.rglob("specs/**/*.yaml"):
        path.write_text(yaml.safe_dump(reword(yaml.safe_load(path.read_text())), sort_keys=False))


@pytest.mark.parametrize(
    ("kind", "reword"),
    [
        ("batch", reword_templates),
        ("eval", reword_templates),
        ("batch", reword_everything),
        ("eval", reword_everything),
    ],
)
def test_a_half_finished_folder_finishes_after_the_prompts_are_reworded(
    kind, reword, server, specs, tmp_path
):
    checkout, release = Path(cf.__file__).parents[1], tmp_path / "next-release"
    for name in ("council_flow", "specs", "prompts", "schemas"):
        if (checkout / name).is_dir():
            shutil.copytree(checkout / name, release / name)
    reword(release)
    copied(kind)
    done = subprocess.run(
        [*COMMAND, *FOLDERS[kind][0], "--json"],
        env={**os.environ, "PYTHONPATH": str(release)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert_finished(kind, server, json.loads(done.stdout))
    assert "Reworded." in server.requests[-1].system
