"""`output.answer`, a chair that speaks and a chat's history, with the commands that build on a run."""

import csv
import json
from pathlib import Path

import council_flow as cf
from tests.hosting.client import connected
from tests.runner.councils import OPTIONS, TOPIC, faults, turns, write_spec

VOTE = {"id": "vote", "ballot": "vote"}
FINAL = {"id": "final", "speakers": ["chair"]}


def answering(rounds, answer="final"):
    return write_spec("abc", rounds, options=OPTIONS, output={"model": "z", "answer": answer})


def one_case():
    Path("cases.jsonl").write_text(json.dumps({"id": "x", "topic": TOPIC, "expect": "proceed"}))
    return "cases.jsonl"


def test_both_results_files_of_a_batch_give_the_answer(server, council):
    faults(server, z="Move it.\n\nStart in May.")
    assert council("batch", answering([VOTE, FINAL]), one_case(), "-y", "--output", "out").exit_code == 0
    with Path("out/results.csv").open(encoding="utf-8-sig", newline="") as sheet:
        [row] = csv.DictReader(sheet)
    line = json.loads(Path("out/results.jsonl").read_text())
    assert row["recommendation"] == line["answer"]["text"] == "Move it.\n\nStart in May."


def test_eval_can_drop_the_seat_that_gives_the_answer(server, council):
    spec = answering([VOTE, {"id": "final", "speakers": ["a"]}])
    assert council("eval", spec, one_case(), "-y", "--ablate", "--output", "out").exit_code == 0
    assert json.loads(Path("out/results.jsonl").read_text())["arms"]["without-a"]["right"]


def test_a_spec_that_could_skip_every_answer_is_refused(council):
    done = council("validate", answering([VOTE, FINAL | {"when": "split"}]))
    assert (done.exit_code, "could end with no answer" in done.output) == (2, True)


def test_closing_early_runs_the_answer_that_no_condition_can_skip(server, start, ask):
    rounds = [VOTE, {"id": "tiebreak", "speakers": ["a"], "when": "split"}, "more", FINAL]
    assert start(answering(rounds, ["tiebreak", "final"]), "--max-calls", 4).status == "capped"
    closed = ask("finalize", "--run-dir", "run", "--partial", "--reason", "Enough")
    assert (closed.status, closed.answer["round"]) == ("partial", "final")


def test_a_run_is_not_cut_short_for_an_answer_that_would_sum_up_nothing(server, council):
    council("run", answering([VOTE, FINAL]), TOPIC, "--run-dir", "run")
    refused = council("finalize", "--run-dir", "run", "--partial", "--reason", "Enough")
    assert (refused.exit_code, "nobody has spoken" in refused.stderr) == (2, True)
    assert council("advance", "--run-dir", "run", "-y").exit_code == 0
    assert turns(server) == ["final.z", "vote.a", "vote.b", "vote.c"]


def test_a_debate_that_could_take_no_opening_answer_is_refused(server, start, council):
    start(answering([{"id": "brief", "speakers": ["chair"]}, "one", FINAL]))
    server.requests.clear()
    refused = council("debate", "--continue-as-debate", "run", "-y")
    assert (refused.exit_code, "nobody who opened" in refused.stderr, server.requests) == (2, True, [])


def test_a_debate_and_a_rerun_keep_the_chats_history(server, council):
    history = [{"role": "user", "content": "We have two engineers."}]
    plan = cf.compile_spec(cf.load_spec(answering(["one", FINAL])), TOPIC, history=history)
    cf.run(plan, confirm=True, run_dir="run")
    server.requests.clear()
    assert council("run", "c.yaml", "--reuse", "run", "-y").exit_code == 0
    assert server.requests == []
    assert council("debate", "--continue-as-debate", "run", "-y").exit_code == 0
    assert server.requests and all("two engineers" in seen.prompt for seen in server.requests)


def test_an_agent_gives_the_chairs_answer_and_follows_it_up_through_mcp(server):
    with connected("--max-usd", 5) as agent:
        waiting = agent("start", spec=answering(["one", FINAL]), topic=TOPIC, model=["chair=host"], wait=50)
        run = {"run_dir": waiting["run_dir"]}
        assert (waiting["status"], waiting["answer"]) == ("awaiting-host", None)
        closed = agent("host", **run, message="Move it.", expect_revision=waiting["revision"], wait=50)
        assert closed["answer"] == {"text": "Move it.", "value": None, "round": "final"}
        faults(server, z="In May.")
        again = agent("ask", question="When?", parent=run["run_dir"], model=["chair=z"], wait=50)
        assert again["answer"]["text"] == "In May."
