"""Which ballots count, which round is the verdict's, and that a run has one writer."""

import json
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import council_flow as cf
from council_flow.journal import events as ev
from council_flow.journal.log import Journal
from council_flow.journal.state import State
from council_flow.runner.schedule import live_steps
from tests.runner.councils import TOPIC, default, events, faults, turn_of, write_spec
from tests.support.server import Response

OPTIONS = ["approve", "reject"]
PROSE = "I reject this change."
OPENING, FINAL = {"id": "opening", "ballot": "vote"}, {"id": "final", "ballot": "vote"}


def vote(choice):
    return {"text": f"I say {choice}.", "choice": choice}


def script(server, chair, reason="", **replies):
    """`replies` gives each round's replies in seat order, for the seats a, b, c and so on."""

    def answer(seen):
        if seen.model == "z":
            return {**json.loads(default(seen)), "choice": chair, "reason": reason}
        step, seat = turn_of(seen).split(".")
        reply = replies[step]["abcdef".index(seat)]
        return vote(reply) if reply in OPTIONS else reply

    server.script = answer


def test_the_gate_stays_shut_when_no_ballot_counts(server, start, advance):
    script(server, "approve", opening=[PROSE] * 3)
    result = start(write_spec("abc", [OPENING], options=OPTIONS), "--fail-on", "reject")
    assert (result.code, result.status, result.verdict["choice"]) == (1, "failed", None)
    assert "opening has 0 of the 2 answers it needs" in result.reason
    assert "z" not in {seen.model for seen in server.requests}

    script(server, "reject", opening=["reject"] * 3)
    result = advance()
    assert (result.code, result.status, result.verdict["tally"]) == (6, "complete", {"reject": 3})
    assert result.caveats["spoiled"] == []


def test_the_fallback_is_asked_before_a_ballot_is_spoiled(server, start):
    script(server, "reject", opening=[PROSE, "reject", "reject", PROSE, PROSE, "approve"])
    models = {"a": {"fallback": ["f"]}, "f": {}}
    result = start(write_spec("abc", [OPENING], options=OPTIONS, models=models))
    assert result.verdict["tally"] == {"reject": 2, "approve": 1}
    assert [(each["turn"], each["used"]) for each in result.caveats["substitutions"]] == [
        ("opening.a", "openai:f")
    ]


def test_a_ballot_that_the_fallback_spoils_too_keeps_the_seats_own_words(server, start):
    script(server, "reject", opening=[PROSE, "reject", "reject", PROSE, PROSE, "Other prose."])
    result = start(write_spec("abc", [OPENING], options=OPTIONS, models={"a": {"fallback": ["f"]}, "f": {}}))
    assert (result.status, result.caveats["substitutions"]) == ("complete", [])
    assert cf.open_run("run").status().messages[0].text == PROSE


def test_a_quorum_counts_valid_ballots_and_advance_asks_only_for_the_spoiled(server, start, advance):
    script(server, "approve", opening=["approve", *[PROSE] * 4])
    result = start(write_spec("abcde", [OPENING], options=OPTIONS))
    assert (result.status, result.verdict["tally"]) == ("failed", {})
    assert result.outcomes["opening"] == {
        "kind": "vote", "counted": 1, "speakers": 5, "has_quorum": False, "unanimous": False,
        "tally": {"approve": 1},
    }  # fmt: skip
    server.requests.clear()
    script(server, "approve", opening=["approve"] * 5)
    assert advance().outcomes["opening"]["unanimous"]
    assert sorted(seen.model for seen in server.requests) == list("bcdez")


def test_reuse_does_not_repeat_the_ballots_that_made_a_run_fail(server, start):
    script(server, "approve", opening=["approve", PROSE, PROSE])
    spec = write_spec("abc", [OPENING], options=OPTIONS)
    assert start(spec).status == "failed"
    script(server, "approve", opening=["approve"] * 3)
    result = start(spec, "--reuse", "run", to="again")
    assert (result.status, result.calls["reused"]) == ("complete", 1)


def test_uncounted_seats_are_reported_and_an_earlier_dissent_says_so(server, start):
    script(server, "approve", opening=[*["approve"] * 4, "reject"], final=[*["approve"] * 3, PROSE, PROSE])
    result = start(write_spec("abcde", [OPENING, FINAL], options=OPTIONS))
    assert (result.verdict["tally"], result.outcomes["final"]["unanimous"]) == ({"approve": 3}, False)
    assert [(each["persona"], each["earlier_round"]) for each in result.dissent] == [("e", "opening")]
    assert "3 of 5 seats, 2 not counted" in server.requests[-1].prompt


def test_half_a_vote_never_replaces_a_whole_one(server, start, ask):
    down = Response(status=401)
    script(server, "approve", "One seat came round.", opening=["reject"] * 5, final=["approve", *[down] * 4])
    assert start(write_spec("abcde", [OPENING, FINAL], options=OPTIONS)).status == "failed"
    result = ask("finalize", "--run-dir", "run", "--partial", "--reason", "The key was revoked.")
    assert (result.verdict["tally"], result.verdict["overrides_vote"]) == ({"reject": 5}, True)
    assert (result.verdict["moves"], len(result.dissent)) == ([], 5)


@pytest.mark.parametrize("choice", OPTIONS)
def test_votes_that_run_side_by_side_are_never_compared(server, start, choice):
    script(server, choice, "It matters more.", cheapest=["approve"] * 3, easiest=["reject"] * 3)
    rounds = [{"id": name, "ballot": "vote", "after": []} for name in ("cheapest", "easiest")]
    result = start(write_spec("abc", rounds, options=OPTIONS))
    tallies = {name: outcome["tally"] for name, outcome in result.outcomes.items()}
    assert tallies == {"cheapest": {"approve": 3}, "easiest": {"reject": 3}}
    verdict = result.verdict
    assert (verdict["moves"], verdict["opening_tally"], verdict["overrides_vote"]) == ([], None, False)
    assert result.dissent == []
    assert all(f"3 for “{option}”" in server.requests[-1].prompt for option in OPTIONS)


def test_previous_looks_through_a_skipped_round(server, start):
    rounds = ["answer", {"id": "review", "ballot": "rank"}, {"id": "last", "sees": "previous"}]
    assert start(write_spec("ab", rounds)).caveats["skipped"][0]["round"] == "review"
    saw = {e["message"]["turn"]: e["message"].get("saw") for e in events("accepted")}
    assert saw["last.a"] == saw["last.b"] == ["M001", "M002"]


def test_a_prompt_has_the_count_only_of_the_rounds_that_it_sees_whole(server, start):
    script(server, "approve", opening=["approve", "approve", "reject"], final=["approve"] * 3)
    start(write_spec("abc", [OPENING, {**FINAL, "order": "sequential"}], options=OPTIONS))
    [prompt] = [seen.prompt for seen in server.requests if turn_of(seen) == "final.c" and seen.model == "c"]
    assert prompt.count("<count>") == 1
    assert "2 for “approve”, 1 for “reject”" in prompt


def test_derived_files_never_go_backwards(server, start, advance):
    assert start(write_spec(), "--max-calls", "3").status == "capped"
    stale = cf.open_run("run").status()
    assert advance("--max-calls", "9").status == "complete"
    stale.write_files()
    assert json.loads(Path("run/result.json").read_text())["status"] == "complete"


def test_deleting_a_file_lets_no_second_writer_in(server, start, council):
    faults(server, z=Response(status=401))
    start(write_spec())
    with Journal(Path("run")):
        for stray in Path("run").glob(".*"):
            stray.unlink()
        second = council("advance", "--run-dir", "run")
    assert (second.exit_code, "another process is writing" in second.stderr) == (2, True)


@settings(max_examples=25)
@given(st.lists(st.sets(st.integers(0, 4)), min_size=1, max_size=5), st.randoms())
def test_the_scheduler_follows_the_graph(parents, random):
    rounds = [
        {"id": f"r{n}", "ballot": "vote", "after": [f"r{p}" for p in sorted(after) if p < n]}
        for n, after in enumerate(parents)
    ]
    spec = write_spec("a", rounds, options="auto", output={"model": "z", "judge": "z"})
    plan = cf.compile_spec(cf.load_spec(spec), TOPIC)
    state, left = State(ev.Started(1, plan), 0), nx.DiGraph(plan.graph)
    assert {"options", "synthesis", "judge"} <= set(left)
    while left:
        live = live_steps(state)
        assert {step.id for step in live} == {node for node, waits in left.in_degree if not waits}
        step = random.choice(live)
        left.remove_node(step.id)
        state.closed.add(step.id)
        state.messages[step.id] = None
    assert live_steps(state) == []
