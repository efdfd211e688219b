"""Councils that take several kinds of ballot: which count decides, and which are compared."""

from pathlib import Path

import pytest

from tests.runner.councils import write_spec
from tests.runner.test_counting import OPTIONS, script
from tests.verdict.test_arithmetic import WEEKS, estimate

VOTE, TIME = {"id": "go", "ballot": "vote"}, {"id": "time", "ballot": WEEKS}
ESTIMATES = [estimate(10), estimate(12), estimate(30)]


@pytest.mark.parametrize("rounds", [[VOTE, TIME], [TIME, VOTE], [VOTE, {**TIME, "after": []}]])
def test_an_estimate_never_replaces_a_vote_or_opens_its_gate(server, start, rounds):
    script(server, "reject", go=["reject"] * 3, time=ESTIMATES)
    result = start(write_spec("abc", rounds, options=OPTIONS), "--fail-on", "reject")
    assert (result.code, result.verdict["tally"], result.verdict["overrides_vote"]) == (
        6,
        {"reject": 3},
        False,
    )
    chair = server.requests[-1]
    assert chair.schema["properties"]["choice"]["enum"] == OPTIONS
    assert "Median | 12 | 12 | 12" in chair.prompt
    report = Path("run/report.md").read_text()
    assert "**Vote:** 3 for “reject”" in report
    assert "**Result in Time:** median 12 weeks" in report


def test_a_gate_is_refused_when_the_verdict_will_be_no_option(server, start):
    spec = write_spec("abc", [VOTE, TIME], options=OPTIONS, output={"chair": False})
    result = start(spec, "--fail-on", "reject")
    assert (result.code, server.requests) == (2, [])
    assert "the verdict is the result of time" in result.error["message"]


def test_a_gate_stays_shut_when_its_vote_was_skipped(server, start):
    script(server, "12 weeks", time=[estimate(12)] * 3)
    spec = write_spec("abc", [TIME, {**VOTE, "when": "split"}], options=OPTIONS)
    result = start(spec, "--fail-on", "reject")
    assert (result.status, result.verdict["choice"]) == ("complete", "12 weeks")
    assert result.code not in (0, 6)


def test_estimates_in_different_units_are_not_compared(server, start):
    script(server, "", time=ESTIMATES, money=[estimate(5000)] * 3)
    money = {"id": "money", "ballot": {"kind": "number", "unit": "USD"}}
    result = start(write_spec("abc", [TIME, money], output={"chair": False}))
    assert (result.verdict["choice"], result.verdict["moves"], result.dissent) == ("5000 USD", [], [])
    report = Path("run/report.md").read_text()
    assert "**Result in Time:** median 12 weeks" in report
    assert "**Result in Money:** median 5000 USD" in report


@pytest.mark.parametrize(("sees", "blind"), [("own", True), ("all", False)])
def test_a_vote_is_not_blind_when_a_seat_s_own_messages_answered_others(server, start, sees, blind):
    script(server, "reject", one=["Hm."] * 3, two=["Hm."] * 3, go=["reject"] * 3)
    start(write_spec("abc", ["one", {"id": "two", "sees": sees}, {**VOTE, "sees": "own"}], options=OPTIONS))
    assert ("Go (blind)" in Path("run/report.md").read_text()) == blind


def test_eval_marks_the_vote_and_never_leaves_out_its_only_voter(server, council):
    script(server, "reject", go=["reject"], time=ESTIMATES)
    scripted, baseline = server.script, {"text": "No.", "choice": "approve"}
    server.script = lambda seen: (
        scripted(seen) if "Speak for" in seen.prompt or "<count" in seen.prompt else baseline
    )
    Path("cases.jsonl").write_text('{"id": "one", "topic": "Ship it?", "expect": "reject"}')
    spec = write_spec("abc", [{**VOTE, "speakers": ["a"]}, TIME], options=OPTIONS)
    done = council("eval", spec, "cases.jsonl", "--ablate", "-y")
    assert done.exit_code == 0, done.output
    assert ("Without a" in done.stdout, "Without b" in done.stdout) == (False, True)
