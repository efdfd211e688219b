"""Every result has one answer, and `output.answer` makes a round's message that answer."""

import json
from pathlib import Path

import pytest

import council_flow as cf
from tests.runner.councils import OPTIONS, TOPIC, faults, turns, write_spec
from tests.support.server import Response

RUNBOOK = "# Runbook\n\n| N | SQL |\n|---|---|\n| 1 | `*` |\n\n```sql\nSELECT\t1;\n```\nUse <b> & __next__."
CHAIRED = ["one", {"id": "final", "speakers": ["chair"]}]
REVISED = [
    {"id": "draft", "speakers": ["a"]},
    {"id": "review", "except": ["a"]},
    {"id": "redo", "speakers": ["a"]},
]


def answering(rounds=CHAIRED, answer="final", **keys):
    return write_spec("abc", rounds, output={"model": "z", "answer": answer}, **keys)


def chairless(rounds, seats="abc", **keys):
    return write_spec(seats, rounds, output={"chair": False}, **keys)


def test_the_chair_speaks_in_a_round_and_its_message_is_the_answer(server, council):
    faults(server, z=RUNBOOK)
    done = council("run", answering(), TOPIC, "--run-dir", "run", "-y")
    assert (done.exit_code, done.stdout) == (0, RUNBOOK)
    assert turns(server) == ["final.z", "one.a", "one.b", "one.c"]
    assert (
        "You are the council's chair" in server.requests[-1].prompt and "M003" in server.requests[-1].prompt
    )
    result = cf.open_run("run").status()
    assert result.answer == {"text": RUNBOOK, "value": None, "round": "final"}
    assert (result.score, result.sections, result.messages[-1].name) == (None, {}, "Chair")
    assert council("render", "run", "--to", "answer").stdout == council("render", "run").stdout == RUNBOOK
    assert (
        "SELECT" in Path("run/report.html").read_text() and "Chair" in Path("run/transcript.md").read_text()
    )


def test_a_terminal_gets_the_answer_formatted_with_nothing_dropped(server, capsys):
    faults(
        server, z="## Plan\n\n<details>Keep **this**</details>\n\n[the guide](https://example.org/x)\x1b[2J"
    )
    cf.run(cf.compile_spec(cf.load_spec(answering()), TOPIC), confirm=True).show()
    shown = capsys.readouterr().out
    assert "<details>Keep this</details>" in shown and "https://example.org/x" in shown
    assert "##" not in shown and "\x1b" not in shown


def test_a_later_round_sees_what_the_chair_said_and_the_chair_may_vote(server, start):
    rounds = [
        {"id": "brief", "speakers": ["chair"]},
        {"id": "vote", "speakers": ["a", "chair"], "ballot": "vote"},
    ]
    result = start(write_spec("ab", rounds, options=OPTIONS))
    assert (result.status, result.verdict["tally"]) == ("complete", {"proceed": 2})
    assert all('author="Chair"' in seen.prompt for seen in server.requests[1:])


def test_a_run_that_fails_late_gives_the_latest_answer_with_a_warning(server, council):
    faults(server, draft_a="First draft.", redo_a=Response(status=400, error="no"))
    done = council("run", answering(REVISED, ["draft", "redo"]), TOPIC, "--run-dir", "run", "-y")
    assert (done.exit_code, done.stdout) == (1, "First draft.")
    assert "warning: Partial" in done.stderr
    faults(server, redo_a="Second draft.")
    assert council("advance", "--run-dir", "run").stdout == "Second draft."


def test_a_run_with_no_answer_yet_prints_none_and_keeps_its_exit_code(server, council):
    done = council("run", answering(), TOPIC, "--run-dir", "run")
    assert (done.exit_code, done.stdout) == (4, "")
    assert cf.open_run("run").status().answer is None
    refused = council("render", "run", "--to", "answer")
    assert (refused.exit_code, "no answer yet" in refused.stderr) == (2, True)


def test_the_cap_sets_the_answer_aside_and_finalize_runs_it(server, start, ask):
    rounds = ["one", "two", {"id": "final", "speakers": ["chair"]}]
    whole = start(answering(rounds, every={"max_output_tokens": 600}), to="whole")
    caps = (whole.cost["usd"] + 0.002 * step for step in range(40))
    stops = (start("c.yaml", "--max-usd", cap, to=f"run-{number}") for number, cap in enumerate(caps))
    stopped = next(run for run in stops if run.next and run.next[0].startswith("two"))
    assert (stopped.status, "and the answer need" in stopped.reason) == ("capped", True)
    closed = ask("finalize", "--run-dir", stopped.run_dir, "--partial", "--reason", "Enough")
    assert (closed.status, closed.answer["round"], closed.missing) == (
        "partial",
        "final",
        ["two.a", "two.b", "two.c"],
    )


def test_a_host_can_give_the_answer(server, start):
    waiting = start(answering(), "-m", "chair=host")
    assert (waiting.status, waiting.next) == ("awaiting-host", ["final.chair"])
    assert cf.open_run("run").host(RUNBOOK, expect_revision=waiting.revision).answer["text"] == RUNBOOK


@pytest.mark.parametrize(
    ("rounds", "answer", "model"), [(CHAIRED, "final", "z"), (REVISED, ["draft", "redo"], "a")]
)
def test_a_follow_up_has_the_seats_and_then_the_same_speaker_answer(
    server, start, ask, rounds, answer, model
):
    start(answering(rounds, answer))
    alone = ask("ask", "And you?", "--parent", "run", "--run-dir", "alone", "--seat", "b", "-y")
    assert (alone.answer["text"], server.requests[-1].model) == (server.requests[-1].text, "b")
    server.requests.clear()
    again = ask("ask", "And next year?", "--parent", "alone", "-y")
    assert sorted(seen.model for seen in server.requests[:3]) == ["a", "b", "c"]
    [last] = server.requests[3:]
    assert (last.model, last.schema, again.answer["text"]) == (model, None, last.text)


def test_a_synthesis_answers_with_its_recommendation_and_choice(server, start):
    result = start(write_spec("ab", [{"id": "one", "ballot": "vote"}], options=OPTIONS))
    [recommending] = [
        part.id for part in cf.load_spec("c.yaml").output.format.sections if part.role == "recommendation"
    ]
    [claim] = result.sections[recommending]
    assert result.answer == {"text": claim["text"], "value": "proceed", "round": "synthesis"}


def test_a_count_answers_with_its_winner_and_a_tie_has_no_value(server, start):
    spec = chairless([{"id": "one", "ballot": "vote"}], "ab", options=OPTIONS)
    assert start(spec).answer == {"text": "proceed", "value": "proceed", "round": "one"}
    faults(server, b={"text": "No.", "choice": "revise", "position": "Not yet."})
    tied = start(spec, to="tied").answer
    assert tied["value"] is None and all(word in tied["text"] for word in ("tie", *OPTIONS))


def test_a_ranking_answers_with_the_winning_message(server, start):
    result = start(chairless(["one", {"id": "two", "ballot": "rank"}]))
    best = result.verdict["ranking"][0]
    [message] = [message for message in cf.open_run("run").status().messages if message.id == best["message"]]
    assert result.answer["text"] == message.text


def test_one_speakers_last_words_are_the_answer_and_several_speakers_are_none(server, start, council):
    faults(server, redo_a="Done.")
    assert start(chairless(REVISED)).answer == {"text": "Done.", "value": None, "round": "redo"}
    assert start(chairless(["one"]), to="several").answer is None
    server.requests.clear()
    refused = council("run", "c.yaml", TOPIC, "-y", "--to", "answer", "--run-dir", "refused")
    assert (refused.exit_code, server.requests, Path("refused").exists()) == (2, [], False)


def test_findings_answer_with_the_short_comment(server, council):
    diff = "--- a/pay.py\n+++ b/pay.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
    done = council(
        "run", "code-review", "-", "-m", "openai:gpt-5-mini", "-y", "--run-dir", "run", "--json", input=diff
    )
    answer = json.loads(done.stdout)["answer"]
    assert (answer["text"], answer["value"]) == (council("render", "run", "--to", "comment").stdout, None)


@pytest.mark.parametrize(
    ("rounds", "output", "words"),
    [
        (CHAIRED, {"answer": "finale"}, "unknown round"),
        (CHAIRED, {"answer": ["one"]}, "has 3 speakers"),
        (CHAIRED, {"answer": "final", "judge": "z"}, "needs a synthesis"),
        ([{"id": "one", "speakers": ["a"], "ballot": "answer"}], {"answer": "one"}, "cannot have `ballot`"),
        ([{"id": "one", "except": ["chair"]}], {}, "has no seat"),
    ],
)
def test_a_spec_whose_answer_cannot_work_is_refused_at_its_place(council, rounds, output, words):
    done = council("validate", write_spec("abc", rounds, output=output))
    assert done.exit_code == 2 and words in done.output and "c.yaml:1:" in done.output


def test_the_plan_and_the_diff_show_the_chairs_round(council):
    Path("before.yaml").write_text(Path(write_spec("abc", ["one"])).read_text())
    outline = json.loads(council("plan", answering(), "--json").stdout)
    assert [step["speakers"] for step in outline["rounds"]] == [["a", "b", "c"], ["chair"]]
    assert "output.answer" in council("diff", "before.yaml", "c.yaml").stdout
