"""What the release d5e03a2 stored still opens and finishes.

The fixtures in `d5e03a2/` were made by running that commit's command in a scratch copy of `project/`, with
the settings, repository and scripted models of `stage_d5e03a2.py`. A half-finished one was interrupted during
a call, or given consent for only its first rounds. HTML pages were left out. The fixtures are never edited or
recorded again, because they stand for what users have on disk.
"""

import json
import shutil
from pathlib import Path

import pytest

import council_flow as cf
from tests.released.stage import TOPIC, council
from tests.released.stage_d5e03a2 import (
    BATCH,
    EVAL,
    GIT,
    RELEASE,
    TUNE,
    build_repository,
    install_settings,
    models,
)
from tests.released.test_stored import assert_holds, lines

RUNS = {
    # name: its status, its exit code once finished, and the number of turns that it still needs
    "review-unstarted": ("ready", 6, 15),
    "review": ("awaiting-consent", 6, 5),
    "review-closed": ("complete", 6, 0),
    "research": ("awaiting-consent", 0, 11),
    "follow-up": ("ready", 0, 3),
    "matrix": ("ready", 0, 3),
    "checked": ("ready", 0, 3),
    "checked-closed": ("complete", 0, 0),
}
FOLDERS = {"batch": (BATCH, 6), "eval": (EVAL, 20), "tune": (TUNE, 3)}


@pytest.fixture(autouse=True)
def stage(project, server, monkeypatch, tmp_path_factory):
    """Rebuild the project in which the fixtures were recorded, with git as the only program on the path."""
    programs = tmp_path_factory.mktemp("bin")
    (programs / "git").symlink_to(GIT)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("OFFICE_API_KEY", "")  # The settings' file of keys sets it, and this undoes that.
    server.script = models
    install_settings()
    shutil.copytree(RELEASE / "project", project, dirs_exist_ok=True)
    build_repository()
    # A run under `.council/` finds its library in the project around it, wherever it was recorded.
    shutil.copytree(RELEASE / "runs", ".council/runs")


def stored_result(name):
    """Read what the release said of a run, less its caveats, which are advice whose wording may change."""
    result = json.loads((RELEASE / "runs" / name / "result.json").read_text())
    del result["caveats"]
    return result


def turns_called(released, continued):
    """List the turns called since the release, and check that none of them was already answered."""
    called = []
    for journal in continued.rglob("journal.jsonl"):
        stored = released / journal.relative_to(continued)
        old = []
        if stored.exists():
            assert journal.read_bytes().startswith(stored.read_bytes())
            old = lines(stored)
        answered = {event["message"]["turn"] for event in old if event["type"] == "accepted"}
        turns = {event["turn"] for event in lines(journal)[len(old) :] if event["type"] == "call-started"}
        assert not answered & turns
        called += turns
    return called


def finish(name):
    return council("advance", "--run-dir", f".council/runs/{name}", "-y")


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_and_says_what_it_said(name, server):
    run_dir = Path(".council/runs", name)
    assert cf.open_run(run_dir).status().status == RUNS[name][0]
    (run_dir / "result.json").unlink()
    assert council("render", run_dir)[0] == 0
    assert_holds(stored_result(name), json.loads((run_dir / "result.json").read_text()))
    assert_holds(lines(RELEASE / "runs" / name / "transcript.jsonl"), lines(run_dir / "transcript.jsonl"))
    assert (run_dir / "report.html").exists()
    assert not server.requests


@pytest.mark.parametrize("name", RUNS)
def test_a_run_finishes_with_no_finished_call_repeated(name):
    _, exit_code, turns = RUNS[name]
    code, result = finish(name)
    assert (result["status"], code) == ("complete", exit_code)
    assert len(turns_called(RELEASE / "runs" / name, Path(".council/runs", name))) == turns


@pytest.mark.parametrize("name", ["review-unstarted", "review", "review-closed"])
def test_a_review_ends_with_its_findings_located_and_confirmed(name, server):
    findings = finish(name)[1]["findings"]
    places = sorted((finding["file"], finding["line"], finding["status"]) for finding in findings)
    assert places == [("src/stats.py", 2, "confirmed"), ("src/stats.py", 3, "confirmed")]
    if name != "review-closed":
        assert "def average_order" in server.requests[-1].prompt
    sarif = json.loads(cf.open_run(f".council/runs/{name}").render(to="sarif"))
    assert len(sarif["runs"][0]["results"]) == 2


def test_a_research_run_keeps_its_old_passages_and_finds_new_ones(server):
    finish("research")
    assert "lost no message" in server.requests[0].prompt
    assert "takes ten minutes" not in server.requests[0].prompt
    assert any("takes ten minutes" in seen.prompt for seen in server.requests)


def test_the_judge_and_the_checker_still_come_after_the_chair():
    result = finish("checked")[1]
    called = turns_called(RELEASE / "runs/checked", Path(".council/runs/checked"))
    assert sorted(called) == ["checker", "judge", "synthesis"]
    assert (result["options"], result["verdict"]["choice"]) == (["ship", "wait"], "ship")


def test_a_closed_run_takes_a_follow_up():
    code, result = council("ask", "And in May?", "--parent", ".council/runs/checked-closed", "--revote", "-y")
    assert (code, result["follow_up"]["revote"]["before"]) == (0, "ship")


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_half_finished_folder_finishes(kind, server):
    command, turns = FOLDERS[kind]
    shutil.copytree(RELEASE / kind, kind)
    code, summary = council(*command)
    assert (code, summary.get("status"), summary.get("cases")) == (0, "complete", 3), summary
    assert len(turns_called(RELEASE / kind, Path(kind))) == len(server.requests) == turns
    rows = lines(Path(kind, "results.jsonl"))
    assert [row["id"] for row in rows] == ["done", "half", "unstarted"]
    finished = lines(RELEASE / kind / "results.jsonl")[0]
    finished.pop("caveats", None)
    assert_holds(finished, rows[0])


def test_both_settings_files_still_apply(server):
    assert council("validate", "--strict")[0] == 0
    code, result = council("run", "quick", TOPIC, "-y", "--run-dir", "new")
    assert (code, {seen.model for seen in server.requests}) == (0, {"small"})
    assert result["cost"]["known"]
    first = server.requests[0]
    assert "English" in first.system + first.prompt
    plan = lines(Path("new/journal.jsonl"))[0]["plan"]
    assert (plan["budget"]["max_usd"], plan["budget"]["max_calls"]) == (20, 40)


def test_the_lock_file_still_pins_its_vendored_council(server):
    assert council("run", "vendor/platform/gate", TOPIC, "-y")[0] == 0
    assert "No breaking changes." in server.requests[0].prompt
    assert "Be brief." in server.requests[1].prompt
    Path("councils/vendor/platform/rules.md").write_text("Anything goes.\n")
    diagnostics = council("validate")[1]["diagnostics"]
    assert [diagnostic["code"] for diagnostic in diagnostics] == ["vendor-edited"]
