"""Conditional rounds, councils with no chair, and the keys that shape a prompt."""

import json
from pathlib import Path

import pytest

import council_flow as cf
from tests.runner.councils import TOPIC, default, events, turn_of, write_spec
from tests.runner.test_counting import FINAL, OPENING, OPTIONS, PROSE, script
from tests.support.server import Response

NO_CHAIR = {"chair": False}


def prompts(council, spec, *flags):
    done = council("run", spec, TOPIC, "--dry-run", "--json", *flags)
    assert done.exit_code == 0, done.stderr
    return {turn["id"]: turn for turn in json.loads(done.stdout)["turns"]}


@pytest.mark.parametrize(
    ("last", "calls", "said"),
    [("yes", 4, "The blind vote was unanimous."), ("no", 10, "The blind vote was split")],
)
def test_escalate_argues_only_after_a_split_vote(server, ask, last, calls, said):
    def answer(seen):
        if seen.schema and "position" in seen.schema["properties"]:
            return {"text": "As M001 says.", "choice": last if seen.model == "c" else "yes"}
        return json.loads(default(seen)) | {"choice": "yes"} if seen.schema else None

    server.script = answer
    models = [word for name in "abc" for word in ("-m", f"openai:{name}")]
    result = ask("run", "escalate", TOPIC, "--size", "3", "--option", "yes", "--option", "no", *models, "-y")
    assert (result.status, result.calls["made"]) == ("complete", calls)
    assert all(said in Path(result.run_dir, name).read_text() for name in ("report.md", "report.html"))


@pytest.mark.parametrize(
    ("opening", "final", "ran"),
    [
        (["approve"] * 3, [], ["opening", "cheer-1", "cheer-2"]),
        (["approve", "approve", PROSE], ["approve", "approve", "reject"], ["opening", "final"]),
        (["approve", "approve", "reject"], ["approve"] * 3, ["opening", "final", "cheer-1", "cheer-2"]),
    ],
)
def test_when_tests_the_nearest_vote_that_ran(server, start, opening, final, ran):
    script(server, "approve", opening=opening, final=final, cheer=["Good."] * 3)
    rounds = [OPENING, {**FINAL, "when": "split"}, {"id": "cheer", "when": "unanimous", "repeat": 2}]
    assert start(write_spec("abc", rounds, options=OPTIONS)).status == "complete"
    assert [event["round"] for event in events("round-closed")] == ran


def test_when_is_not_tested_again_between_passes(server, start):
    script(server, "approve", opening=["approve", "approve", "reject"], final=["approve"] * 3)
    result = start(write_spec("abc", [OPENING, {**FINAL, "when": "split", "repeat": 2}], options=OPTIONS))
    assert list(result.outcomes) == ["opening", "final-1", "final-2"]


def test_a_dry_run_and_the_plan_mark_conditional_rounds(council):
    turns = prompts(council, "escalate", "--size", "2")
    assert [turn["condition"] for turn in turns.values()] == [*[None] * 3, *["when split"] * 4, None]
    assert (
        council("run", "escalate", TOPIC, "--dry-run").stdout.count("(runs only when the vote is split)")
        == 10
    )
    plan = json.loads(council("plan", "escalate", "--json").stdout)
    assert (plan["min_calls"], plan["calls"]) == (7, 17)


def test_an_estimate_gives_the_least_and_the_most(ask, council):
    spec = write_spec(
        "abc", [OPENING, {**FINAL, "when": "split", "repeat": 3, "until": "stable"}], options=OPTIONS
    )
    ahead = ask("estimate", spec, TOPIC)
    assert (ahead.least["calls"], ahead.calls) == (4, 13)
    assert 0 < ahead.least["expected_usd"] < ahead.expected_usd
    conditions = [each.get("condition") for each in ahead.rounds]
    assert conditions == [None, "when split", "when split", "until stable", None]
    assert "The least is 4 calls and $" in council("estimate", spec, TOPIC).stdout


def test_diff_shows_the_new_keys(council):
    Path("a.yaml").write_text("version: 1\nname: a\nextends: matrix")
    changed = "{id: scores, style: verse, ballot: {kind: matrix, criteria: {looks: 7}}}"
    Path("b.yaml").write_text(f"version: 1\nname: a\nextends: matrix\nlanguage: Welsh\nrounds: [{changed}]")
    shown = council("diff", "a.yaml", "b.yaml").stdout.partition("Prompts")[0]
    assert all(word in shown for word in ("Welsh", "verse", "looks"))
    assert "split" in council("diff", "full", "escalate").stdout


def test_with_no_chair_the_last_count_is_the_verdict(server, start):
    script(server, None, opening=["approve", "reject", "reject"])
    result = start(write_spec("abc", [OPENING], options=OPTIONS, output=NO_CHAIR), "--fail-on", "reject")
    assert (result.code, result.status, result.verdict["choice"]) == (6, "complete", "reject")
    assert (result.sections, result.score, result.missing, len(server.requests)) == ({}, None, [], 3)
    assert [(each["persona"], each["left_out"]) for each in result.dissent] == [("a", False)]


def test_with_no_chair_a_tie_goes_to_the_earliest_seat_and_is_reported(server, start):
    script(server, None, opening=["reject", "approve"])
    result = start(write_spec("ab", [OPENING], options=OPTIONS, output=NO_CHAIR))
    assert (result.verdict["choice"], result.verdict["tie"]) == ("reject", True)
    assert "earliest seat" in Path("run/report.md").read_text()


def test_with_no_chair_a_run_closes_early_on_its_last_count(server, start, ask):
    script(server, None, opening=["reject"] * 3, final=[Response(status=401)] * 3)
    assert start(write_spec("abc", [OPENING, FINAL], options=OPTIONS, output=NO_CHAIR)).status == "failed"
    assert "no chair" in ask("finalize", "--run-dir", "run").error["message"]
    result = ask("finalize", "--run-dir", "run", "--partial", "--reason", "No key.")
    assert (result.status, result.verdict["choice"]) == ("partial", "reject")


@pytest.mark.parametrize("key", [{"judge": "z"}, {"prompt": "synthesis"}])
def test_what_needs_a_chair_is_refused_without_one(key):
    with pytest.raises(cf.SpecError, match="needs a synthesis"):
        cf.load_spec(write_spec(output={**NO_CHAIR, **key}))


def test_a_seat_that_sees_its_own_messages_sees_no_other_and_no_count(server, start):
    script(server, "approve", opening=["approve"] * 3, final=["approve"] * 3)
    start(write_spec("abc", [OPENING, {**FINAL, "sees": "own", "order": "sequential"}], options=OPTIONS))
    saw = [event["message"]["saw"] for event in events("accepted") if event["message"]["round"] == "final"]
    assert saw == [["M001"], ["M002"], ["M003"]]
    assert not any("<count" in seen.prompt for seen in server.requests if turn_of(seen).startswith("final.b"))


def test_style_and_language_reach_the_prompts(council):
    spec = write_spec("a", [{"id": "one", "style": "verse"}, "two"], language="Welsh")
    turns = prompts(council, spec)
    assert ("words, as verse." in turns["one.a"]["prompt"], "first person" in turns["one.a"]["prompt"]) == (
        True,
        False,
    )
    assert "plain prose, in the first person" in turns["two.a"]["prompt"]
    assert all("Write in Welsh" in turn["system"] for turn in turns.values())
    assert "Write in German" in prompts(council, spec, "--language", "German")["synthesis"]["system"]
    assert "language of the topic" in prompts(council, "quick")["options"]["system"]


def test_the_chair_takes_a_template_of_its_own_which_validate_checks(council):
    template = '{% extends "synthesis" %}{% block objective %}Brief {{ seats | length }} seats.{% endblock %}'
    Path("chair.j2").write_text(template)
    spec = write_spec(output={"model": "z", "prompt": "chair.j2"})
    assert "Brief 3 seats." in prompts(council, spec)["synthesis"]["prompt"]
    Path("chair.j2").write_text(template.replace("seats |", "persona |"))
    assert "chair.j2:1:" in council("validate", spec).output


def test_no_seat_is_invited_to_play_a_brand(council):
    assert not any(
        "You are Claude" in t["prompt"] or "You are Grok" in t["prompt"]
        for t in prompts(council, "hosted").values()
    )


def test_a_conditional_vote_shows_its_condition(server, start):
    extras = {
        "position": "Ship it, since the queue is overdue.",
        "condition": "A rollback is rehearsed first.",
    }
    script(server, "approve", opening=[{"text": "Why.", "choice": "approve", **extras}, "approve", "approve"])
    start(write_spec("abc", [OPENING], options=OPTIONS))
    for text in (
        server.requests[-1].prompt,
        *(Path("run", f"report.{kind}").read_text() for kind in ("md", "html")),
    ):
        assert extras["condition"] in text


def test_the_chair_may_quote_a_seats_position(server, start):
    position = "Ship it, since the queue is overdue."
    claim = {"text": "It is late.", "cites": [{"message": "M001", "quote": "the queue is overdue"}]}
    vote = {"text": "Why.", "choice": "approve", "position": position}
    server.script = lambda seen: (
        {"choice": "approve", "sections": {"synthesis": claim}} if seen.model == "z" else vote
    )
    result = start(write_spec("a", [OPENING], options=OPTIONS, output={"model": "z", "format": "prose"}))
    assert result.sections["synthesis"][0]["support"] == "quoted"
    assert "the queue is overdue" in Path("run/report.html").read_text()
