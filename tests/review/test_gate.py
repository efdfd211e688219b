"""A gate on findings passes only when the whole review was read, and every output says the same."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

import council_flow
from tests.review.conftest import AFTER, DIVIDES, ROUNDS, commit, finding, seats
from tests.runner.councils import events, faults, turns, write_spec
from tests.spec.conftest import git

CONFIRM, REJECT = ["F001 confirmed"], ["F001 rejected"]
PROSE = "I would rather not say."


def reports(*findings):
    return {"text": "I read it.", "findings": list(findings)}


def rules(*rulings):
    names = ("finding", "ruling", "same_as")
    return {"text": "I checked.", "checks": [dict(zip(names, r.split(), strict=False)) for r in rulings]}


def put_the_council_in_the_base():
    commit()
    git("branch", "-f", "main", "HEAD")
    commit({"src/stats.py": AFTER.replace("def mean(values)", "def mean(values=())")})


@pytest.fixture
def render(council):
    return lambda form: council("render", "run", "--to", form).stdout


@pytest.fixture
def five(review, server):
    """Review with five seats. A seat that is given no review finds nothing."""
    write_spec("abcde", ROUNDS, output={"chair": False})
    put_the_council_in_the_base()

    def run(*flags, **script):
        faults(server, **{f"find_{seat}": reports() for seat in "abcde"} | script)
        return review(*flags)

    return run


def test_four_finders_outweigh_one_rejection_and_are_not_asked_again(five, server):
    found = {f"find_{seat}": reports(finding(severity="critical")) for seat in "abcd"}
    result = five("--fail-on", "critical", **found, check_e=rules(*REJECT))
    assert (result.code, result.status, result.findings[0]["status"]) == (6, "complete", "disputed")
    assert result.gate == {
        "fail_on": ["critical"],
        "result": "matched",
        "reason": "1 finding is critical: F001.",
    }
    assert [turn for turn in turns(server) if turn.startswith("check")] == ["check.e"]
    assert (result.missing, result.outcomes["check"]["has_quorum"]) == ([], True)
    assert json.loads(Path("run/checkpoints/check.json").read_text())["missing"] == []
    assert "No answer." not in Path("run/report.html").read_text()


def test_finders_in_their_own_words_back_each_other_and_the_worst_severity_wins(five):
    severities = {"a": "minor", "b": "critical", "c": "major"}
    script = {f"find_{s}": reports(finding(f"Bug of {s}", severity=severities[s])) for s in "abc"}
    for seat, own in zip("abc", ("F001", "F002", "F003"), strict=True):
        script[f"check_{seat}"] = rules(*(f"F00{n} duplicate {own}" for n in "123" if f"F00{n}" != own))
    script["check_d"] = script["check_e"] = rules("F001 rejected", "F002 rejected", "F003 rejected")
    result = five("--fail-on", "critical", **script)
    [merged] = result.findings
    assert (merged["severity"], merged["status"], result.code) == ("critical", "disputed", 6)


def test_the_worst_severity_wins_when_code_merges(review, server):
    found = {"a": [finding(severity="minor")], "b": [finding(severity="critical")], "c": [finding()]}
    seats(server, found)
    result = review("--fail-on", "critical")
    assert ([f["severity"] for f in result.findings], result.code) == (["critical"], 6)
    assert turns(server) == ["find.a", "find.b", "find.c"]


@pytest.mark.parametrize(("duplicates", "left"), [(1, 2), (2, 1)])
def test_two_findings_merge_only_when_half_of_the_rulings_say_so(five, duplicates, left):
    script = {"find_a": reports(finding(), finding("The total overflows", "total = sum(values)"))}
    for number, seat in enumerate("bcde"):
        script[f"check_{seat}"] = rules(
            *CONFIRM, "F002 duplicate F001" if number < duplicates else "F002 confirmed"
        )
    assert len(five(**script).findings) == left


@pytest.mark.parametrize(
    "reply",
    [PROSE, rules("F002 rejected"), rules("F001 perhaps", "F002 rejected")],
    ids=["spoiled", "passed-over", "garbled"],
)
def test_a_rejection_needs_every_ruling(review, server, render, reply):
    found = reports(finding(), finding("Nit", "def mean", severity="minor"))
    both = rules(*REJECT, "F002 rejected")
    faults(server, find_a=found, find_b=reports(), find_c=reports(), check_b=both, check_c=reply)
    result = review("--fail-on", "major")
    assert (result.code, result.status, result.gate["result"]) == (4, "complete", "cannot-tell")
    assert "F001 (major, “Division by zero”) was rejected without a readable ruling from C." in result.stderr
    for form in ("md", "html", "comment", "sarif", "github"):
        assert "Rulings are missing" in render(form)
        assert "The gate cannot tell" in render(form)
        assert "No findings" not in render(form)
    [invocation] = json.loads(render("sarif"))["runs"][0]["invocations"]
    assert (invocation["executionSuccessful"], invocation["properties"]["gate"]) == (False, "cannot-tell")
    # The missing ruling cannot make the finding worse than it was reported.
    assert review("--fail-on", "critical", "--reuse", "run", "--offline", to="run2").code == 0


def test_an_odd_severity_loses_neither_the_other_findings_nor_its_own_name(review, server, render):
    found = {"a": [finding("The total overflows", severity="high"), finding()]}
    seats(server, found, b=CONFIRM, c=CONFIRM)
    result = review("--fail-on", "critical")
    assert turns(server).count("find.a") == 2
    assert [(f["title"], f["status"]) for f in result.findings] == [("Division by zero", "confirmed")]
    assert result.code == 4
    for text in (result.gate["reason"], render("md"), render("comment")):
        assert "The total overflows" in text
        assert "high" in text


@pytest.mark.parametrize(
    "other",
    [
        finding("Spurious warning for string proxies"),
        finding("Spurious warning for environment proxies") | {"detail": "Another input raises."},
    ],
)
def test_code_never_merges_findings_that_differ(review, server, other):
    both = [*CONFIRM, "F002 confirmed"]
    seats(
        server,
        {"a": [finding("Spurious warning for environment proxies")], "b": [other]},
        a=both,
        b=both,
        c=both,
    )
    assert [f["found_by"] for f in review().findings] == [["a"], ["b"]]


def test_a_merged_duplicate_keeps_its_place(review, server, render):
    rulings = [*CONFIRM, "F002 duplicate F001"]
    seats(server, {"a": [finding(), finding("Again", "total = sum(values)")]}, b=rulings, c=rulings)
    [merged] = review().findings
    assert (merged["line"], merged["also_at"]) == (6, [{"file": "src/stats.py", "line": 5}])
    assert all("Also at src/stats.py:5" in render(form) for form in ("md", "html", "comment", "github"))
    [related] = json.loads(render("sarif"))["runs"][0]["results"][0]["relatedLocations"]
    assert related["physicalLocation"]["region"] == {"startLine": 5}


NOTEBOOK = json.dumps({"cells": [{"source": ['row = frame["price"]\n', 'print("café\\n", row)']}]}, indent=1)


@pytest.mark.parametrize(
    ("said", "place"),
    [
        ({"quote": "return ... / len(values)"}, ("src/stats.py", 6)),
        ({"quote": f"def mean(values):\n    ...\n    {DIVIDES}"}, ("src/stats.py", 4)),
        ({"quote": f"{DIVIDES}  # values may be empty"}, ("src/stats.py", 6)),
        ({"quote": f"// no guard\n{DIVIDES}"}, ("src/stats.py", 6)),
        ({"file": "lib/src/stats.py", "quote": "len(values)"}, ("src/stats.py", 6)),
        ({"file": "src/other.py"}, ("src/stats.py", 6)),
        ({"file": "n.ipynb", "quote": 'row = frame["price"]'}, ("n.ipynb", 5)),
        ({"file": "n.ipynb", "quote": 'row = frame["price"]\nprint("café\\n", row)'}, ("n.ipynb", 5)),
        # Two files have this line, and a caller's file would have these words in a line of its own.
        ({"file": "src/auth.py", "quote": "total = sum(values)"}, ("src/auth.py", None)),
        ({"file": "src/auth.py", "quote": "mean(values)"}, ("src/auth.py", None)),
        ({"file": "b/src/stats.py", "quote": ""}, ("src/stats.py", None)),
    ],
)
def test_a_loose_quotation_is_located_where_that_is_unambiguous(review, server, said, place):
    commit({"src/other.py": "total = sum(values)\n", "n.ipynb": NOTEBOOK})
    seats(server, {"b": [finding(**said)]}, a=CONFIRM, c=CONFIRM)
    result = review("--fail-on", "major")
    assert ((result.findings[0]["file"], result.findings[0]["line"]), result.code) == (place, 6)


def test_an_unlocated_finding_is_shown_everywhere(review, server, render, capsys):
    seats(server, {"b": [finding("The lock is never released", quote="")]}, a=CONFIRM, c=CONFIRM)
    review()
    council_flow.open_run("run").status().show()
    assert "major (not located) src/stats.py The lock is never released" in capsys.readouterr().out
    assert render("comment").startswith("### 1 finding: 1 major\n")
    assert "**Major (not located)** `src/stats.py` The lock is never released" in render("comment")
    assert render("github").startswith("::warning file=src/stats.py,title=The lock is never released::")
    [result] = json.loads(render("sarif"))["runs"][0]["results"]
    assert result["locations"] == [{"physicalLocation": {"artifactLocation": {"uri": "src/stats.py"}}}]


def advance_with(ask, **change):
    """Review the branch as though git had told these facts about its change."""
    plan = council_flow.compile_spec(council_flow.load_spec("c.yaml"), None, base="main")
    plan = replace(plan, change=replace(plan.change, **change))
    council_flow.create_run(plan, council_flow.RunOptions(fail_on="major"), run_dir="run")
    return ask("advance", "--run-dir", "run", "--confirm", "--auto-continue")


def test_source_that_no_seat_was_shown_keeps_the_gate_shut(ask, server, repository, render):
    seats(server, {})
    too_large = {"big.py": "larger than 64 MiB"}
    result = advance_with(ask, left_out=too_large, unread=too_large)
    assert (result.code, result.gate["reason"]) == (4, "No seat could be shown big.py (larger than 64 MiB).")
    assert render("comment").startswith("### Incomplete review\n")


def test_a_pull_request_gets_paths_from_the_root_of_the_repository(ask, server, repository, render):
    rulings = [*CONFIRM, "F002 duplicate F001"]
    seats(server, {"a": [finding(), finding("Again", "total = sum(values)")]}, b=rulings, c=rulings)
    assert advance_with(ask, prefix="svc/").findings[0]["file"] == "src/stats.py"
    assert render("github").startswith("::warning file=svc/src/stats.py,line=6,")
    assert "`svc/src/stats.py:6`" in render("comment")
    assert "Also at svc/src/stats.py:5" in render("comment")
    assert render("sarif").count('"uri": "svc/src/stats.py"') == 2


def test_a_project_in_a_folder_of_its_repository_is_annotated_from_the_root(ask, server, repository, render):
    Path("c.yaml").rename("src/c.yaml")
    put_the_council_in_the_base()
    seats(server, {"a": [finding(file="stats.py")]}, b=CONFIRM, c=CONFIRM)
    run_dir = Path("run").resolve()
    assert ask("run", "c.yaml", "--cwd", "src", "--base", "main", "--run-dir", run_dir, "-y").code == 0
    assert render("github").startswith("::warning file=src/stats.py,line=6,")


def test_a_review_that_a_condition_skipped_does_not_pass(review, server):
    rounds = [{"id": "one", "ballot": "vote"}, {**ROUNDS[0], "when": "split"}]
    write_spec("abc", rounds, options=["yes", "no"], output={"chair": False})
    put_the_council_in_the_base()
    vote = {"text": "Fine.", "choice": "yes"}
    faults(server, a=vote, b=vote, c=vote)
    result = review("--fail-on", "major")
    assert (result.code, events("round-skipped")[0]["round"]) == (4, "find")
    assert "Find was skipped" in result.gate["reason"]
