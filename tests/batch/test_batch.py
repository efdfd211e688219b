"""`council batch`, against the scripted server."""

import csv
import gc
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from council_flow import load_spec
from council_flow.batch.folder import Folder
from council_flow.batch.results import inert
from council_flow.journal.state import State
from council_flow.plan.records import Plan
from tests.batch.conftest import CALLS, PANEL, billed, case_of, is_chair, results, write_cases, write_spec
from tests.sources.material import sample
from tests.support.server import Response

COMMAND = [
    sys.executable,
    "-m",
    "council_flow",
    "batch",
    "panel.yaml",
    "cases.jsonl",
    "--output",
    "out",
    "-y",
]


def sheet():
    with Path("out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_case_gets_a_run_and_a_result(batch, server, council):
    write_cases(3, expect="no")
    done = batch()
    assert (done.exit_code, done.summary["status"]) == (0, "complete")
    assert done.summary["calls"]["made"] == len(server.requests) == 3 * CALLS
    assert done.summary["cost"]["usd"] == pytest.approx(billed(server))
    assert list(results()) == ["c0", "c1", "c2"]
    for name, row in results().items():
        assert row == {"id": name, **json.loads(council("status", row["run_dir"], "--json").stdout)}
    first = sheet()[0]
    assert (first["id"], first["choice"], first["expect"], first["tally"]) == ("c0", "yes", "no", "yes: 3")
    assert first["recommendation"] == results()["c0"]["sections"]["answer"][0]["text"]
    assert Path("out").stat().st_mode & 0o077 == Path("out/results.csv").stat().st_mode & 0o077 == 0


def test_an_output_named_under_the_council_folder_is_kept_out_of_git(batch):
    write_cases(1)
    assert batch("--output", ".council/mine").exit_code == 0
    assert Path(".council/.gitignore").read_text() == "*\n"


def test_without_consent_it_prints_the_estimate_and_spends_nothing(council, server):
    write_cases(3)
    done = council("batch", "panel.yaml", "cases.jsonl", "--output", "out", "--json")
    one = json.loads(council("estimate", "panel.yaml", "Question <0>?", "--json").stdout)
    estimate = json.loads(done.stdout)["estimate"]
    assert done.exit_code == 4
    assert estimate["calls"] == 3 * CALLS
    assert estimate["worst_usd"] == pytest.approx(3 * one["worst_usd"])
    assert "--confirm" in done.stderr
    assert not server.requests
    assert not Path("out").exists()


@pytest.mark.parametrize(("answer", "code", "calls"), [("y\n", 0, 2 * CALLS), ("\n", 4, 0)])
def test_a_terminal_is_asked_once(council, server, monkeypatch, answer, code, calls):
    monkeypatch.setattr("council_flow.cli.batch_run.interactive", lambda: True)
    write_cases(2)
    spec = write_spec("careful", "budget: {confirm: each-round}")
    done = council("batch", spec, "cases.jsonl", input=answer)
    assert (done.exit_code, len(server.requests)) == (code, calls)


def test_free_models_need_no_consent_and_the_default_folder_is_found_again(council, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    write_cases(2)
    for _ in range(2):
        assert council("batch", "panel.yaml", "cases.jsonl", "-m", "ollama:m").exit_code == 0
    assert len(server.requests) == 2 * CALLS
    assert list(results(".council/batches/batch-panel-cases")) == ["c0", "c1"]


def test_a_models_concurrency_holds_across_councils(batch, server):
    Path("panel.yaml").write_text(PANEL.replace("concurrency: 4", "concurrency: 5"))
    write_cases(6)
    full = threading.Event()

    def script(seen):
        if len(server.requests) >= 5:
            full.set()
        return Response(hold=full, delay=0.02)

    server.script = script
    assert batch("--jobs", 6).exit_code == 0
    assert server.peak_concurrency == 5


def test_nothing_of_a_finished_council_stays_in_memory(batch, server):
    write_cases(8)
    alive = []

    def script(seen):
        if is_chair(seen) and case_of(seen) in (2, 7):
            gc.collect()
            alive.append(sum(type(each) in (Plan, State) for each in gc.get_objects()))

    server.script = script
    assert batch("--jobs", 1).exit_code == 0
    early, late = alive
    assert 0 < late <= early


def test_a_failed_council_stops_no_other_and_a_rerun_finishes_only_it(batch, server):
    write_cases(3)
    server.script = lambda seen: Response(status=400) if case_of(seen) == 1 and is_chair(seen) else None
    done = batch()
    assert (done.exit_code, done.summary["statuses"]) == (1, {"complete": 2, "failed": 1})
    assert "scripted fault" in sheet()[1]["reason"]
    server.script, before = None, len(server.requests)
    assert batch().exit_code == 0
    assert [(case_of(seen), is_chair(seen)) for seen in server.requests[before:]] == [(1, True)]


def test_a_halted_council_waits_for_recovery(batch, council, server):
    write_cases(2)
    spec = write_spec("halting", "on_failure: halt")
    server.script = lambda seen: Response(status=500) if case_of(seen) == 0 and is_chair(seen) else None
    assert batch(spec=spec).summary["statuses"] == {"pending-recovery": 1, "complete": 1}
    server.script = None
    assert (batch(spec=spec).exit_code, len(server.requests)) == (5, 2 * CALLS)
    council("recover", "--run-dir", "out/runs/c0", "--discard", "--reason", "An outage")
    assert batch(spec=spec).exit_code == 0


def test_councils_that_wait_for_a_host_are_not_called_complete(batch):
    write_cases(2)
    done = batch("-m", "chair=host")
    assert (done.exit_code, done.summary["status"]) == (0, "awaiting-synthesis")


def test_a_finished_batch_is_reported_again_with_no_key_and_no_consent(batch, council, monkeypatch):
    write_cases(2)
    batch()
    before = Path("out/results.jsonl").read_text()
    for name in ("results.jsonl", "runs/c0/report.html"):
        Path("out", name).unlink()
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert council("batch", "panel.yaml", "cases.jsonl", "--output", "out").exit_code == 0
    assert Path("out/results.jsonl").read_text() == before
    assert Path("out/runs/c0/report.html").exists()


@pytest.mark.parametrize("cap", [0, 3, 5.5, 8])
def test_the_cap_in_dollars_holds_over_councils_and_reruns(batch, server, cap):
    write_cases(8)
    done = batch("--max-usd", cap, "--jobs", 4)
    assert (done.exit_code, done.summary["status"]) == (3, "capped")
    assert billed(server) <= cap
    made = len(server.requests)
    assert batch().exit_code == 3, "the cap is remembered"
    assert len(server.requests) == made
    assert batch("--max-usd", 1000).exit_code == 0
    assert len(server.requests) == 8 * CALLS


def test_what_a_council_does_not_spend_goes_to_the_others(batch, council, server):
    write_cases(8)
    worst = json.loads(council("estimate", "panel.yaml", "Question <0>?", "--json").stdout)["worst_usd"]
    assert batch("--max-usd", 3 * worst).exit_code == 0
    assert billed(server) <= 3 * worst


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_case_too_dear_for_the_cap_does_not_hold_up_those_that_fit(batch, server, jobs):
    write_cases(4)
    dear = json.dumps({"id": "dear", "topic": "Question <9>?", "context": "word " * 16000})
    Path("cases.jsonl").write_text(f"{dear}\n{Path('cases.jsonl').read_text()}")
    done = batch("--max-usd", 50, "--jobs", jobs)
    assert (done.exit_code, done.summary["statuses"]) == (3, {"complete": 4, "capped": 1})
    assert "dear: capped" in done.stderr
    assert billed(server) <= 50


def test_a_council_that_cannot_be_created_takes_nothing_from_the_cap(batch, server):
    write_cases(3)
    batch("--max-calls", 0)
    Path("out/runs/c1").mkdir()
    Path("out/runs/c1/mine.txt").write_text("Keep")
    done = batch("--max-calls", 2 * CALLS, "--jobs", 1)
    assert (done.exit_code, done.summary["statuses"]) == (1, {"complete": 2, "failed": 1})


@pytest.mark.parametrize(("cap", "complete"), [(3, 0), (10, 2), (19, 4), (20, 5)])
def test_the_cap_on_calls_is_used_on_whole_councils(batch, server, cap, complete):
    write_cases(5)
    done = batch("--max-calls", cap, "--jobs", 5)
    assert len(server.requests) <= cap
    assert [row["status"] == "complete" for row in sheet()] == [n < complete for n in range(5)]
    assert done.exit_code == (0 if complete == 5 else 3)


def test_a_council_that_outgrows_its_allotment_is_topped_up(batch, server):
    write_cases(1)
    tries = {}

    def script(seen):
        tries[seen.prompt] = tries.get(seen.prompt, 0) + 1
        return Response(status=429, headers={"retry-after": "0"}) if tries[seen.prompt] < 3 else None

    server.script = script
    assert batch("--max-calls", 3 * CALLS).exit_code == 0
    assert len(server.requests) == 3 * CALLS


def test_cases_that_left_the_file_still_count_against_the_cap(batch, server):
    write_cases(2)
    batch("--max-calls", 2 * CALLS + 1)
    Path("cases.jsonl").write_text('{"id": "new", "topic": "Other"}')
    assert batch().exit_code == 3
    assert len(server.requests) == 2 * CALLS
    assert list(results()) == ["new"]


def test_a_capped_council_cannot_spend_by_itself_afterwards(batch, council, server):
    write_cases(1)
    server.script = lambda seen: Response(status=400) if is_chair(seen) else None
    batch("--max-calls", 100)
    server.script = None
    assert council("advance", "--run-dir", "out/runs/c0").exit_code == 3
    assert batch().exit_code == 0


def test_the_specs_budget_is_each_councils(batch, server):
    write_cases(3)
    done = batch("--max-usd", 1000, spec=write_spec("thrifty", "budget: {max_calls: 3}"))
    assert (done.exit_code, done.summary["statuses"]) == (3, {"capped": 3})
    assert len(server.requests) == 9
    assert batch(spec=write_spec("thrifty", "budget: {max_calls: 4}")).exit_code == 0


def test_a_cap_in_dollars_needs_prices(batch, server):
    write_cases(2)
    done = batch("-m", "openai:unheard-of", "--max-usd", 1)
    assert done.exit_code == 2
    assert "every case of cases.jsonl: a spending cap needs every model's price" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_batch_resumes_and_calls_in_doubt_stay_charged(batch, server, stop):
    write_cases(3)
    reached, never = threading.Event(), threading.Event()

    def script(seen):
        if case_of(seen) == 1 and is_chair(seen):
            reached.set()
            return Response(hold=never)
        return None

    server.script = script
    with subprocess.Popen([*COMMAND, "--jobs", "1", "--max-calls", "12"], stdout=subprocess.PIPE) as process:
        try:
            assert reached.wait(120)
        finally:
            process.send_signal(stop)
        process.communicate(timeout=120)
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert [row["status"] for row in sheet()] == ["complete", "ready", "ready"]
    server.script = None
    done = batch()
    assert (done.exit_code, done.summary["calls"]["in_doubt"], len(server.requests)) == (3, 1, 12)
    assert done.summary["cost"]["held_usd"] > 0
    assert batch("--max-calls", 13).exit_code == 0
    finished = [seen.prompt for seen in server.requests if seen.finished]
    assert len(finished) == len(set(finished)) == 3 * CALLS


CHANGES = {
    "models": lambda: ["-m", "openai:other"],
    "options": lambda: ["--option", "a", "--option", "b"],
    "context": lambda: write_cases(2, context="New"),
    "rounds": lambda: Path("panel.yaml").write_text(PANEL.replace("FIRST-ROUND", "Other")) and None,
    "seats": lambda: ["--addon", "ann=budget-hawk"],
}


@pytest.mark.parametrize("what", CHANGES)
def test_a_rerun_never_mixes_results(batch, server, what):
    write_cases(1)
    batch()
    write_cases(2)
    done = batch(*(CHANGES[what]() or ()))
    assert done.exit_code == 2
    assert f"cases.jsonl:1: its {what} changed" in done.stderr
    assert len(server.requests) == CALLS


def test_a_rerun_takes_new_cases_and_new_timeouts(batch, server):
    write_cases(1)
    batch("--redact")
    write_cases(2, expect="no")
    Path("panel.yaml").write_text("# A comment\n" + PANEL.replace("concurrency: 4", "timeout: 90"))
    assert batch("--redact").exit_code == 0
    assert len(server.requests) == 2 * CALLS


def test_reworded_built_in_prompts_are_pointed_out(batch, monkeypatch):
    write_cases(1)
    batch()

    def newer(*arguments, **names):
        spec = load_spec(*arguments, **names)
        return replace(spec, templates={**spec.templates, "system": "Reworded."})

    monkeypatch.setattr("council_flow.cli.plan_flags.load_spec", newer)
    done = batch()
    assert done.exit_code == 0
    assert "1 run here began under another release's built-in prompts" in done.stderr


def test_the_folder_is_one_batchs_alone(batch, server):
    write_cases(1, expect="yes")
    Path("out").mkdir()
    Path("out/mine.txt").write_text("Keep")
    assert "is not empty" in batch().stderr
    Path("out/mine.txt").unlink()
    assert batch().exit_code == 0
    assert "was made by `council batch`" in batch(command="eval").stderr
    with Folder(Path("out"), "batch"):
        assert "another process is writing" in batch().stderr
    Path("out/batch.json").write_text("{")
    assert "batch.json is damaged" in batch().stderr
    assert len(server.requests) == CALLS


def test_any_id_gets_a_directory_of_its_own(batch):
    ids = ["../up", "A", "a", "a/b", "a-b", ".", "日本", "x" * 500, "con"]
    Path("cases.jsonl").write_text("\n".join(json.dumps({"id": name, "topic": "T"}) for name in ids))
    assert batch().exit_code == 0
    assert list(results()) == ids
    assert len({path.name.lower() for path in Path("out/runs").iterdir()}) == len(ids)
    assert not Path("out/runs/con").exists(), "Windows reserves the name"


def test_no_text_becomes_a_formula(batch):
    case = {"id": "=1+1", "topic": "@SUM(A1);=2\n-3", "options": ["+a", "-b"], "expect": "-b"}
    Path("cases.jsonl").write_text(json.dumps(case))
    batch()
    row = sheet()[0]
    assert (row["id"], row["topic"], row["choice"]) == ("'=1+1", "'@SUM(A1);'=2\n'-3", "'+a")
    assert results()["=1+1"]["topic"] == case["topic"]


@given(st.text('=+-@ \t\r\n;,"a', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whichever_separator_is_assumed(text, separator):
    quoted = '"x","' + inert(text).replace('"', '""') + '"'
    cells = [cell for row in csv.reader(quoted.splitlines(True), delimiter=separator) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert inert(text).replace("'", "") == text.replace("\r\n", "\n").replace("\r", "\\r")


def test_what_is_left_out_of_the_documents_is_said_once_before_the_run(batch):
    Path("terms.docx").write_bytes(sample("word_hidden.docx"))
    write_cases(3)
    said = batch("--context-file", "terms.docx").stderr
    assert said.count("note: terms.docx has hidden text") == 1
    assert said.index("hidden text") < said.index("[1/3]")


def test_the_notes_of_many_cases_are_counted(batch):
    for number in range(12):
        Path(f"{number}.docx").write_bytes(sample("word_hidden.docx"))
    cases = (json.dumps({"topic": f"Question <{n}>?", "context_file": f"{n}.docx"}) for n in range(12))
    Path("cases.jsonl").write_text("\n".join(cases))
    said = batch().stderr
    assert said.count("has hidden text") == 10 and "2 more notes" in said


def test_the_library_is_described_once_for_all_cases(batch, server):
    Path("notes.md").write_text("Queues keep their order.")
    server.script = lambda seen: (
        Response({"text": "Looking.", "lookups": [{"tool": "search", "input": "queues"}]})
        if "lookups" in seen.schema["properties"]
        else Response()
    )
    write_cases(3)
    spec = write_spec("searching", "rounds: [{id: look, lookups: 1, before: opening}]")
    said = batch("--library", "notes.md", spec=spec).stderr
    assert said.count("The library holds 1 file") == 1
