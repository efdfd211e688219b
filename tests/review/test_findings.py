"""Pooling, locating and verifying findings, and the gate on them."""

import json
from pathlib import Path

import pytest

import council_flow
from tests.review.conftest import DIVIDES, ROUNDS, finding, seats
from tests.runner.councils import turns, write_spec

CONFIRM, REJECT = ["F001 confirmed"], ["F001 rejected"]


def test_a_lone_true_finding_survives_on_its_true_line(review, server):
    seats(server, {"b": [finding()]}, a=CONFIRM, c=CONFIRM)
    result = review("--fail-on", "Major")
    [found] = result.findings
    assert (found["id"], found["line"], found["status"], found["found_by"]) == ("F001", 6, "confirmed", ["b"])
    assert result.code == 6
    assert review("--fail-on", "critical", "--reuse", "run", "--offline", to="run2").code == 0


@pytest.mark.parametrize(
    ("rulings", "status", "code"),
    [
        ({"a": REJECT, "b": CONFIRM, "c": REJECT}, "rejected", 0),
        ({"a": REJECT, "c": CONFIRM}, "disputed", 6),
    ],
)
def test_only_agreed_rejection_dismisses_and_the_finder_has_no_say(review, server, rulings, status, code):
    seats(server, {"b": [finding()]}, **rulings)
    result = review("--fail-on", "minor")
    assert (result.findings[0]["status"], result.code) == (status, code)


def test_code_merges_what_is_plainly_the_same_and_seats_merge_the_rest(review, server):
    found = {
        "a": [finding(severity="minor")],
        "b": [finding("division by zero!", f"    6 +     {DIVIDES}", "b/src/stats.py")],
        "c": [
            finding("The guard is gone", "if not values:", "stats.py"),
            finding("Vague name", "def mean"),
        ],
    }
    same = ["F002 duplicate F001", "F003 rejected"]
    seats(server, found, a=same, b=same, c=CONFIRM)
    merged, other = review().findings
    assert (merged["found_by"], merged["severity"], merged["status"]) == (list("abc"), "major", "confirmed")
    assert (other["id"], other["line"], other["status"]) == ("F003", 4, "rejected")


@pytest.mark.parametrize(
    "loose",
    [
        {"file": "/path/to/src/stats.py"},
        {"file": "src/auth.py"},
        {"file": "vendor/src/stats.py"},
        {"quote": f"{DIVIDES},"},
        {"quote": f"`{DIVIDES} ...`"},
    ],
)
def test_a_guessed_root_or_a_stray_stop_does_not_unseat_a_finding(review, server, loose):
    seats(server, {"b": [finding(**loose)]}, a=CONFIRM, c=CONFIRM)
    result = review("--fail-on", "minor")
    assert (result.findings[0]["file"], result.findings[0]["line"], result.code) == ("src/stats.py", 6, 6)


@pytest.mark.parametrize(
    "invented",
    [
        {"file": "lib/auth.py"},
        {"file": "/src/auth.py"},
        {"quote": "eval(values)"},
        {"quote": "..."},
        {"quote": ""},
    ],
)
def test_a_confirmed_finding_gates_though_it_has_no_line(review, server, invented):
    seats(server, {"b": [finding(severity="critical", line=6, **invented)]}, a=CONFIRM, c=CONFIRM)
    result = review("--fail-on", "minor")
    assert (result.findings[0]["line"], result.code) == (None, 6)
    assert "## Not located" in Path("run/report.md").read_text()


def test_one_seats_two_findings_on_a_line_stay_two(review, server):
    titles = ["Division by zero for a list", "Division by zero for a set"]
    seats(server, {"a": [finding(title) for title in titles]}, b=CONFIRM, c=CONFIRM)
    assert [each["title"] for each in review().findings] == titles


def test_an_invented_duplicate_neither_hides_a_true_finding_nor_raises_it(review, server):
    found = {"a": [finding(file="none.py", severity="critical")], "b": [finding(severity="minor")]}
    seats(server, found, a=["F002 duplicate F001"], b=REJECT, c=[*REJECT, "F002 duplicate F001"])
    [merged] = review().findings
    assert (merged["line"], merged["severity"], merged["status"]) == (6, "minor", "unchecked")


def test_with_no_findings_the_run_ends_after_the_blind_round(review, server):
    seats(server, {})
    assert review("--fail-on", "minor").code == 0
    assert turns(server) == ["find.a", "find.b", "find.c"]
    assert Path("run/report.md").read_text().startswith("# No findings\n")


def test_an_unreadable_review_opens_no_gate(review, server):
    seats(server, {"a": [finding(severity="awful")]})
    assert review("--fail-on", "major").code == 4
    assert "Findings may be lost" in Path("run/report.md").read_text()


def test_a_gate_that_is_no_severity_is_refused(review, server):
    assert "not a severity" in review("--fail-on", "reject").error["message"]
    assert not server.requests


def test_verifying_needs_an_earlier_round_of_findings(council):
    done = council("validate", write_spec("ab", ["talk", ROUNDS[1]]))
    assert done.exit_code == 2
    assert "follows no round that reports any" in done.output


def test_an_estimate_marks_verification_as_conditional_and_covers_the_fullest_run(ask, review, server):
    estimate = ask("estimate", "c.yaml", "--base", "main")
    assert [(each["id"], each.get("condition")) for each in estimate.rounds] == [
        ("find", None),
        ("check", "when found"),
    ]
    assert estimate.rounds[1]["output_tokens"] >= 3 * 20 * 60


def test_hosts_fill_in_forms(repository):
    spec = council_flow.load_spec("code-review", base="main")
    run = council_flow.create_run(council_flow.compile_spec(spec, None, base="main", model="host"))
    report = f"File: src/stats.py\nLine:\nQuote: {DIVIDES}\nSeverity: Major\nTitle: Crash\n\nI read it."
    forms = {"review.tests": report, "verify": "F001: confirmed, it does\nDone."}
    while not (now := run.advance()).is_closed:
        turn = now.host_turns[0]
        filled = forms.get(turn.id) or forms.get(turn.id.partition(".")[0], "File:\nTitle:\n\nNothing.")
        run.host(turn.from_form(filled), expect_revision=now.revision, turn=turn.id)
    assert [(f["line"], f["status"], f["found_by"]) for f in now.findings] == [(6, "confirmed", ["tests"])]


@pytest.mark.parametrize(("tool", "wanted"), [("search", "personas mean"), ("grep", "version")])
def test_the_built_in_locates_a_finding_in_a_caller_that_a_seat_looked_up(
    ask, server, repository, tool, wanted
):
    Path("secret.py").write_text("mean(hidden)\n")

    def script(seen):
        fields = seen.schema["properties"]
        if "lookups" in fields:
            return {"text": "Callers.", "lookups": [{"tool": tool, "input": wanted}]}
        if "findings" in fields:
            own = [finding(file="c.yaml", quote='"version": 1')] if "You are Tests" in seen.prompt else []
            return {"text": "Read.", "findings": own}
        return None

    server.script = script
    result = ask("run", "code-review", "--base", "main", "-m", "openai:m", "-y", "--run-dir", "run")
    assert [(f["file"], f["line"], f["status"]) for f in result.findings] == [("c.yaml", 1, "confirmed")]
    assert "secret.py" not in json.dumps([seen.prompt for seen in server.requests])
    assert result.not_reviewed == ["secret.py (not tracked by git)"]
