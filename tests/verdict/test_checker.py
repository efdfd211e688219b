"""The checker, and what a run reports about sources, figures and quotations that were cut."""

import json
import re

import pytest

from benchmarks import checker as benchmark
from tests.support.server import Response
from tests.verdict.material import claim

RUNBOOK = (
    "# Runbook\n\nRestores were last tested in March.\nA full restore does not\nfinish within 6 hours.\n"
)
DISSENT = "remaining-disagreement"


def is_checker(seen):
    return "<claim " in seen.prompt


def rule(cast, **rulings):
    """Have the checker support each claim but those named."""

    def answer(seen, seat):
        if is_checker(seen):
            labels = re.findall(r'<claim id="(C\d+)"', seen.prompt)
            return {
                label: {"check": rulings.get(label, "supported"), "reason": "So I read"} for label in labels
            }
        return None

    cast.interfere = answer


@pytest.fixture
def runbook(project):
    (project / "docs").mkdir()
    (project / "docs/run book.md").write_text(RUNBOOK)
    return ["--context-file", "docs/run book.md"]


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (
            "delay = base delay ** tries + jitter(**options)",
            "`delay = base delay ** tries + jitter(**options)`",
        ),
        ("**Note:** delay = base delay for each try.", "Note: **delay = base delay** for each try."),
    ],
)
def test_a_quoted_line_keeps_the_asterisks_that_are_not_emphasis(hold, cast, project, line, shown):
    (project / "retry.txt").write_text(f"{line}\n")
    cast.sections[DISSENT] = [claim("Cy: the delay has a base delay.", ("S002", "delay = base delay"))]
    assert f"“{shown}”" in hold("--context-file", "retry.txt").report


def test_a_source_is_cited_with_its_line_and_told_from_what_members_said(hold, cast, council, runbook):
    cast.sections[DISSENT] = [
        claim("Cy: restores take over 6 hours.", ("S002", "does not finish within 6 hours"))
    ]
    held = hold(*runbook)
    (backed,), (agreed,) = held.result["sections"][DISSENT], held.result["sections"]["convergence"]
    assert (backed["support"], backed["backing"], backed["check"]) == ("quoted", "source", None)
    assert backed["quotes"][0]["location"] == {"path": "docs/run book.md", "line": 4, "page": None}
    assert (agreed["backing"], held.result["score"]["passed"]) == ("members", True)
    assert "[docs/run book.md:4](../docs/run%20book.md#L4)" in held.report
    assert "“A full restore **does not finish within 6 hours**.”" in held.report
    assert "(quoted; said only by members)" in held.report
    assert "**Evidence:**" not in held.report
    page = council("render", "--run-dir", "r", "--to", "html").stdout
    assert '<a href="../docs/run%20book.md#L4">' in page
    assert "A full restore <b>does not finish within 6 hours</b>." in page


@pytest.mark.parametrize(
    ("sections", "reason", "warning"),
    [
        (
            {DISSENT: [claim("Cy: restores work.", ("M003", "restored a backup since spring"))]},
            "",
            "1 citation failed",
        ),
        ({"recommended-path": "Rehearse the migration, which saves 40%."}, "", "no message has 40%"),
        ({}, "It saves 12,000 dollars.", "no message has 12,000"),
    ],
)
def test_a_misleading_synthesis_never_passes(hold, cast, sections, reason, warning):
    cast.sections, cast.chair["reason"] = sections, reason
    held = hold(extra="output: {min_score: 10}\n")
    score = held.result["score"]
    assert (score["total"], score["passed"], len(score["failures"])) == (65, False, 1)
    assert warning in held.report.partition("**Vote")[0]


def test_a_wrong_id_is_corrected_and_the_report_says_so(hold, cast):
    cast.sections[DISSENT] = [claim("Recovery is unproven.", ("M001", "Nobody has restored a backup"))]
    held = hold()
    (fixed,) = held.result["sections"][DISSENT]
    assert (fixed["support"], fixed["cites"], fixed["quotes"][0]["corrected_from"]) == (
        "quoted",
        ["M003"],
        "M001",
    )
    assert "corrected by code: the chair cited M001" in held.report


def test_the_checker_reads_each_claim_beside_what_it_cites_in_one_call(hold, cast, server, runbook):
    rule(cast)
    held = hold("--check", *runbook)
    (prompt,) = [seen.prompt for seen in server.requests if is_checker(seen)]
    assert re.findall(r'<(?:message|source|claim) id="(\w+)"', prompt) == [
        "M004",
        "M005",
        "C1",
        "M003",
        "C2",
        "C4",
    ]
    assert '<claim id="C4" choice="revise">' in prompt
    checks = [each["check"] for section in held.result["sections"].values() for each in section]
    assert checks == ["supported", "supported", "unclear", "supported", "unclear", "unclear", "unclear"]
    assert (held.result["calls"]["made"], held.result["score"]["total"]) == (8, 100)
    assert "the checker found 3 supported" in held.report


def test_the_checker_gets_only_the_cited_part_of_a_long_source(hold, cast, server, project):
    (project / "long.md").write_text("Padding comes first. " * 900 + RUNBOOK + "Padding comes last. " * 900)
    cast.sections[DISSENT] = [claim("Cy: restores are old.", ("S002", "Restores were last tested in March"))]
    rule(cast)
    hold("--check", "--context-file", "long.md")
    assert "does not\nfinish within 6 hours" in server.requests[-1].prompt
    assert len(server.requests[-1].prompt) < 4000


@pytest.mark.parametrize(
    ("label", "warning"),
    [("C2", "“Recovery is unproven.” So I read"), ("C4", "does not follow the choice “revise”")],
)
def test_a_contradiction_stands_above_the_verdict_and_fails_the_score(hold, cast, server, label, warning):
    rule(cast, **{label: "Contradicted"})
    held = hold(extra="output: {checker: 'anthropic:claude-sonnet-4-5'}\n")
    assert [seen.api for seen in server.requests if is_checker(seen)] == ["anthropic"]
    assert warning in held.report.partition("**Vote")[0]
    assert (held.code, held.result["score"]["total"], held.result["score"]["passed"]) == (0, 65, False)


@pytest.mark.parametrize("reply", [Response(status=400), {"C1": "supported"}])
def test_a_checker_that_fails_is_reported_and_vouches_for_nothing(hold, cast, reply):
    cast.interfere = lambda seen, seat: reply if is_checker(seen) else None
    held = hold(extra="output: {checker: default}\n")
    assert (held.result["status"], held.result["sections"][DISSENT][0]["check"]) == ("complete", None)
    assert "The checker did not answer" in held.report.partition("**Vote")[0]


def test_the_checker_is_estimated_and_under_the_cap(hold, council, server):
    hold("--check", "--max-calls", "7")
    assert not any(map(is_checker, server.requests))
    estimate = council("estimate", "trio.yaml", "A topic?", "-m", "openai:gpt-5-mini", "--check", "--json")
    assert json.loads(estimate.stdout)["calls"] == 8


def test_no_call_is_made_when_there_is_nothing_to_check(hold, server, project):
    spec = {"version": 1, "name": "bare", "personas": {"ann": {}}, "rounds": [{"id": "opening"}]}
    (project / "bare.yaml").write_text(json.dumps(spec | {"output": {"sections": [{"id": "gist"}]}}))
    held = hold("--check", spec="bare.yaml")
    assert (held.result["status"], len(server.requests)) == ("complete", 2)
    assert "cites nothing" in held.report


def test_a_checker_needs_a_chair(hold):
    held = hold("--check", extra="output: {chair: false}\n")
    assert (held.code, "no synthesis to check" in held.stderr) == (2, True)


def test_the_benchmark_counts_rulings_and_asks_nothing_twice(council, cast, server, project, capsys):
    claims = [{"text": f"Claim {word}.", "supported": word in "ab"} for word in "abcde"]
    lines = [json.dumps({"source": f"{RUNBOOK}{name}", "claims": claims}) for name in ("One", "Two")]
    (project / "claims.jsonl").write_text("\n".join(lines))
    rule(cast, C1="contradicted", C3="contradicted", C4="contradicted", C5="unclear")
    arguments = [str(project / "claims.jsonl"), "-m", "openai:gpt-5-mini", "--output", str(project / "out")]
    benchmark.main([*arguments, "--limit", "1"])
    benchmark.main(arguments)
    assert len(server.requests) == 2
    assert "Caught 4 of 6 wrong claims. Wrongly flagged 2 of 4." in capsys.readouterr().out
