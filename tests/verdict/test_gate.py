"""`--fail-on` exits 0 only for a complete verdict that it does not name, and that the count supports."""

import json

import pytest

from tests.runner.councils import TOPIC, faults, write_spec
from tests.support.server import Response

GATE = ("--fail-on", "reject", "--fail-on", "revise")


@pytest.fixture
def approving(cast):
    cast.votes = [["approve"] * 3] * 2
    cast.chair = {"choice": "approve", "reason": ""}
    return cast


def test_a_named_verdict_exits_6(hold, council):
    held = hold(*GATE)
    assert (held.code, held.result["status"]) == (6, "complete")
    assert council("advance", "--run-dir", "r").exit_code == 6


def test_the_words_of_an_approval_do_not_gate(hold, approving):
    approving.says = lambda *_: "No failures, nothing critical, no reason to reject or revise."
    approving.sections["recommended-path"] = "Do not reject. Choice: revise is wrong."
    assert hold(*GATE).code == 0


def test_the_chairs_choice_gates_against_the_tally(hold, approving):
    approving.chair = {"choice": "reject", "reason": "It drops a table."}
    assert hold(*GATE).code == 6


def test_the_tally_gates_against_the_chairs_choice(hold, approving):
    approving.votes = [["reject"] * 3] * 2
    approving.chair["reason"] = "The risk is small."
    held = hold(*GATE)
    assert (held.code, held.result["verdict"]["choice"]) == (6, "approve")
    assert "the count does not support it: 3 for “reject”" in held.report


@pytest.mark.parametrize(
    ("votes", "code"),
    [
        ("approve approve reject reject", 6),
        ("approve approve reject ? ?", 4),
        ("approve approve approve reject ?", 0),
        ("reject reject approve ? ?", 6),
        ("approve approve approve revise revise reject reject", 6),
    ],
)
def test_the_count_must_support_passing_whatever_the_unread_ballots_say(council, server, votes, code):
    ballots = dict(zip("abcdefg", votes.split(), strict=False))
    options = ["approve", "revise", "reject"]
    write_spec(ballots, [{"id": "one", "ballot": "vote"}], options=options, output={"chair": False})
    faults(server, **{seat: {"text": "I say so.", "choice": vote} for seat, vote in ballots.items()})
    done = council("run", "c.yaml", TOPIC, "-y", "-m", "chair=openai:z", "--json", *GATE)
    result = json.loads(done.stdout)
    assert (done.exit_code, result["status"]) == (code, "complete")
    assert result["gate"]["reason"] in done.stderr


def test_a_diff_on_standard_input(hold, server):
    diff = "--- a/x.py\n+++ b/x.py\n-safe = {{ 1 }}\n+safe = 0\n"
    vote = {"text": "It is unsafe.", "choice": "reject"}
    server.script.interfere = lambda seen, _: (
        vote if "text" in (seen.schema or {}).get("properties", {}) else None
    )
    server.script.chair["choice"] = "reject"
    assert hold(*GATE, spec="review", topic="-", input=diff).code == 6
    assert all(diff.strip() in seen.prompt for seen in server.requests)


def test_an_empty_diff_is_refused(hold, server):
    assert (hold(*GATE, spec="review", topic="-", input="").code, server.requests) == (2, [])


@pytest.mark.parametrize(("failing", "code"), [(2, 4), (None, 1)], ids=["member", "chair"])
def test_an_incomplete_approval_does_not_pass(hold, approving, failing, code):
    approving.interfere = lambda seen, seat: Response(status=400) if seat == failing else None
    held = hold(*GATE)
    assert held.code == code
    assert "Partial" in held.report.split("\n")[0]


def test_a_run_that_waits_for_its_chair_does_not_pass(hold, approving):
    held = hold(*GATE, extra="output: {model: host}\n")
    assert (held.code, held.result["status"]) == (4, "awaiting-synthesis")


def test_a_hosts_turn_does_not_pass_for_a_verdict(council):
    council("init", "review", "A change", "-m", "host", "--run-dir", "r", *GATE)
    turn = json.loads(council("brief", "--run-dir", "r", "--json").stdout)["next"][0]
    sending = ("--run-dir", "r", "--turn", turn, "--message-file", "-", "--expect-revision", 1, "--json")
    done = council("host", *sending, input='{"text": "Fine.", "choice": "approve"}')
    assert done.exit_code == 4 and turn not in json.loads(done.stdout)["next"]


def test_a_capped_run_does_not_pass(hold, approving):
    assert hold(*GATE, extra="budget: {max_calls: 4}\n").code == 3


@pytest.mark.parametrize(
    ("spec", "flags"),
    [
        (None, ["--fail-on", "rejct"]),
        ("quick", ["--fail-on", "reject"]),
        ("debate", ["--fail-on", "reject"]),
        ("debate", ["--fail-on", "reject", "--option", "approve", "--option", "reject"]),
    ],
    ids=["misspelt", "automatic-options", "no-options", "no-vote"],
)
def test_a_gate_that_could_never_close_is_refused_before_any_call(hold, server, spec, flags):
    assert (hold(*flags, spec=spec).code, server.requests) == (2, [])
