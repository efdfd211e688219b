"""What a run makes of each kind of bad reply."""

import json
from pathlib import Path

import pytest

from tests.runner.councils import billed, default, events, faults, lines, turns, write_spec, write_vote
from tests.support.server import Response


def said(turn):
    return next(line["text"] for line in lines("run/transcript.jsonl") if line.get("turn") == turn)


@pytest.mark.parametrize("reply", [Response("", reasoning="I vote to proceed"), "<think>proceed</think> \n"])
def test_an_empty_reply_is_no_message_vote_or_quorum(server, start, reply):
    faults(server, a=reply, b=reply)
    result = start(write_vote())
    assert (result.code, result.status, result.verdict["tally"]) == (1, "failed", {})
    assert result.outcomes["one"]["tally"] == {"proceed": 1}
    assert result.missing == ["one.a", "one.b", "synthesis"]
    assert {end["failure"]["kind"] for end in events("call-ended") if "failure" in end} == {"empty"}


def test_parts_are_joined_and_reasoning_goes_to_nobody(server, start):
    faults(server, one_a=Response("<think>PRIVATE</think>\nUse a queue.", parts=True, reasoning="PRIVATE"))
    assert start(write_spec()).status == "complete"
    assert said("one.a") == "Use a queue."
    assert not [seen for seen in server.requests if "PRIVATE" in seen.prompt]


@pytest.mark.parametrize(
    ("fault", "kind", "reported"),
    [
        (Response("HALF", finish="length"), "truncated", True),
        (Response("HALF", finish=None), "incomplete", False),
        (Response("HALF", error="overloaded"), "server", False),
        (Response("HALF", drop=True), "network", False),
    ],
)
def test_a_cut_reply_is_a_failed_attempt_whose_cost_counts(server, start, fault, kind, reported):
    faults(server, one_a=[fault])
    result = start(write_spec())
    assert (result.status, result.calls["made"]) == ("complete", 8)
    assert [end["failure"]["kind"] for end in events("call-ended") if "failure" in end] == [kind]
    assert not [seen for seen in server.requests if "HALF" in seen.prompt]
    assert result.cost["known"] is reported
    assert result.cost["usd"] + result.cost["held_usd"] >= billed(server) - 1e-9
    assert (result.cost["usd"] == pytest.approx(billed(server))) is reported


@pytest.mark.parametrize(("limit", "factors"), [(None, [1, 2]), (300, [1])])
def test_a_truncated_reply_gets_twice_the_room_once_unless_the_spec_fixes_it(server, start, limit, factors):
    faults(server, one_a=Response("HALF", finish="length"))
    assert start(write_spec(rounds=["one"], every={"max_output_tokens": limit})).missing == ["one.a"]
    asked = [seen.max_tokens for seen in server.requests if seen.model == "a"]
    assert asked == [asked[0] * factor for factor in factors]


def test_json_in_a_fence_or_after_a_sentence_needs_no_repair(server, start):
    ballot = json.dumps({"text": "It needs work.", "choice": "Revise "})
    faults(server, a=f"```json\n{ballot}\n```", b=f"Here is my vote. {ballot}")
    result = start(write_vote())
    assert (result.verdict["tally"], result.calls["made"]) == ({"revise": 2, "proceed": 1}, 4)


def test_a_repair_shows_the_reply_and_can_save_the_ballot(server, start):
    faults(server, a=["UNREADABLE", {"text": "It needs work.", "choice": "revise"}])
    result = start(write_vote())
    assert (result.verdict["tally"], result.caveats["spoiled"]) == ({"proceed": 2, "revise": 1}, [])
    assert ["UNREADABLE" in seen.prompt for seen in server.requests if seen.model == "a"] == [False, True]


def test_a_choice_that_is_no_option_gets_one_repair_and_is_then_spoiled(server, start):
    faults(server, a={"text": "I vote revise, plainly.", "choice": "abstain"})
    result = start(write_vote())
    assert turns(server) == ["one.a", "one.a", "one.b", "one.c", "z"]
    assert (result.status, result.verdict["tally"]) == ("complete", {"proceed": 2})
    assert [ballot["persona"] for ballot in result.caveats["spoiled"]] == ["a"]
    assert said("one.a") == "I vote revise, plainly."
    assert "spoil" in Path("run/report.md").read_text().lower()


RANKED = ["one", {"id": "two", "ballot": "rank", "anonymous": True}]


@pytest.mark.parametrize("mangle", [lambda r: [r[0], "Q"], lambda r: r[:1], lambda r: [r[0], r[0]]])
def test_a_bad_ranking_gets_one_repair_and_is_then_spoiled(server, start, mangle):
    def script(seen):
        if seen.model == "a" and seen.schema:
            ballot = json.loads(default(seen))
            return {**ballot, "ranking": mangle(ballot["ranking"])}
        return None

    server.script = script
    result = start(write_spec(rounds=RANKED))
    assert (result.status, turns(server).count("two.a")) == ("complete", 2)
    assert [ballot["persona"] for ballot in result.caveats["spoiled"]] == ["a"]


@pytest.mark.parametrize("seats", ["a", "ab"])
def test_a_ranking_among_one_or_two_is_skipped_with_the_reason(server, start, seats):
    result = start(write_spec(seats, RANKED))
    [skipped] = result.caveats["skipped"]
    assert (result.status, skipped["round"]) == ("complete", "two")
    assert turns(server) == [*(f"one.{seat}" for seat in seats), "z"]
    assert skipped["reason"][2:] in Path("run/report.md").read_text()
    assert all(said(f"one.{seat}") in server.requests[-1].prompt for seat in seats)


@pytest.mark.parametrize(("gate", "code"), [("revise", 0), ("proceed", 6)])
def test_only_the_structured_choice_gates(server, start, gate, code):
    vote = {"text": "No failures, nothing critical, no need to revise.", "choice": "proceed"}
    faults(server, a=vote, b=vote, c=vote)
    assert start(write_vote(), "--fail-on", gate).code == code


def test_a_real_quotation_with_an_invented_ending_is_unverified(server, start):
    real = "The queue doubles our costs in March"

    def script(seen):
        if seen.model != "z":
            return f"{real}."
        synthesis = json.loads(default(seen))
        cited = next(v for v in synthesis["sections"].values() if isinstance(v, list) and "cites" in v[0])
        for claim, quote in zip(cited, [real, f"{real} and bankrupts the company"], strict=False):
            claim["cites"] = [{"message": "M001", "quote": quote}]
        return synthesis

    server.script = script
    claims = [claim for section in start(write_spec(rounds=["one"])).sections.values() for claim in section]
    checks = {q["text"]: q["check"] for claim in claims for q in claim["quotes"] if q["by"] == "chair"}
    assert checks == {real: "found", f"{real} and bankrupts the company": "not-found"}


@pytest.mark.parametrize(
    ("status", "error", "fix"),
    [
        (401, {"message": "Incorrect API key provided"}, "export OPENAI_API_KEY"),
        (404, {"message": "That model has been retired"}, "still offers"),
        (429, {"message": "You exceeded your quota", "type": "insufficient_quota"}, "add credit"),
    ],
)
def test_a_hopeless_error_gives_the_reason_the_seat_and_the_fix_with_no_retry(
    server, start, status, error, fix
):
    faults(server, a=Response(status=status, error={"error": error}))
    result = start(write_spec("ab"))
    assert (result.code, turns(server)) == (1, ["one.a", "one.b"])
    assert all(words in result.reason for words in ("one.a", error["message"], fix))
    assert result.cost["held_usd"] == 0


def test_half_a_surrogate_pair_and_line_separators_break_nothing(server, start, advance):
    faults(server, one_a="Left \ud83d right\u2028below")
    assert start(write_spec()).status == advance().status == "complete"
    assert said("one.a") == "Left \ufffd right\u2028below"


def test_a_reply_past_the_limit_is_not_passed_on(server, start):
    faults(server, a=Response("word " * 220_000, piece=300_000))
    result = start(write_spec(rounds=["one"]))
    assert (result.missing, turns(server).count("one.a")) == (["one.a"], 1)
    assert "1 MiB" in result.reason
