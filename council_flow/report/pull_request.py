"""A run for a pull request: as a short comment, as SARIF 2.1.0, or as GitHub's workflow annotations."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from council_flow.errors import UsageError
from council_flow.records.findings import SEVERITIES, Finding
from council_flow.report.findings import FindingsView
from council_flow.report.prose import excerpt
from council_flow.report.render import render
from council_flow.report.view import ReportView
from council_flow.text import printable, some_of
from council_flow.verdict.caveats import lost_findings

_SARIF_LEVELS = {"critical": "error", "major": "warning", "minor": "note"}
_ANNOTATIONS = {"critical": "error", "major": "warning", "minor": "notice"}
_MENTION = re.compile(r"\\.|(`+).+?\1|(?<![^\W_])(?P<at>@)(?=\w)")
"""An `@name` that GitHub would notify. Escapes and code spans are matched so as to be passed over."""


def comment(view: ReportView) -> str:
    """The result in Markdown that fits a screen. It says what it leaves to the full report."""
    text = render("comment.md.j2", view=view, excerpt=excerpt, some_of=some_of).strip("\n") + "\n"
    return _MENTION.sub(lambda found: "@&#8203;" if found["at"] else found[0], text)


def sarif(view: ReportView) -> str:
    review = _review(view, "sarif")
    rules = [
        {
            "id": severity,
            "shortDescription": {"text": f"A {severity} defect, reported by a council of language models"},
            "defaultConfiguration": {"level": _SARIF_LEVELS[severity]},
        }
        for severity in SEVERITIES
    ]
    notices = [{"level": "warning", "message": _sarif_message(text)} for text in _notices(view, review)]
    whole = view.complete and not lost_findings(view.state)
    run = {
        "tool": {"driver": {"name": "council", "rules": rules}},
        "invocations": [{"executionSuccessful": whole, "toolExecutionNotifications": notices}],
        "results": list(map(_result, review.standing, _fingerprints(review.standing))),
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def annotations(view: ReportView) -> str:
    """One workflow command for each finding that stands, and one for each thing that the review lacks."""
    review, lines = _review(view, "github"), []
    for each in review.standing:
        where = f"file={_property(each.file)},line={each.line},title={_property(_title(each))}"
        lines.append(f"::{_ANNOTATIONS[each.severity]} {where}::{_data(_body(each) or each.title)}\n")
    return "".join([*lines, *(f"::notice title=council::{_data(text)}\n" for text in _notices(view, review))])


FORMS = {"comment": comment, "sarif": sarif, "github": annotations}


def _review(view: ReportView, form: str) -> FindingsView:
    if not view.review:
        raise UsageError(
            f"{view.plan.name} reports no findings, so --to {form} has nothing to put on a line",
            "use --to comment, or run a council such as code-review",
        )
    return view.review


def _notices(view: ReportView, review: FindingsView) -> Iterator[str]:
    yield from (f"{warning.label}. {warning.text}" for warning in view.warnings)
    yield from (f"Not located, in {each.file}: {each.title}" for each in review.unlocated)
    if view.not_reviewed:
        yield f"Not reviewed: {', '.join(view.not_reviewed)}"


def _title(finding: Finding) -> str:
    return f"{'Disputed: ' * (finding.status == 'disputed')}{finding.title}"


def _body(finding: Finding) -> str:
    return "\n".join(filter(None, [finding.detail, finding.fix and f"Fix: {finding.fix}"]))


def _fingerprints(findings: Sequence[Finding]) -> Iterator[str]:
    """A digest of each finding's file and line of code. Its number and a model's words change with a push."""
    seen = Counter[str]()
    digests = {}
    for each in sorted(findings, key=lambda finding: finding.line or 0):
        code = "".join(each.quote.split("\n")[0].split())
        digest = hashlib.sha256(f"{each.file}\0{code}".encode()).hexdigest()[:32]
        seen[digest] += 1
        digests[each.id] = f"{digest}:{seen[digest]}"
    return (digests[each.id] for each in findings)


def _result(finding: Finding, fingerprint: str) -> dict[str, Any]:
    region = {"startLine": finding.line, "snippet": {"text": finding.quote}}
    place = {"artifactLocation": {"uri": quote(finding.file)}, "region": region}
    return {
        "ruleId": finding.severity,
        "level": _SARIF_LEVELS[finding.severity],
        "message": _sarif_message(f"{_title(finding)}\n{_body(finding)}".strip()),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"councilFinding/v1": fingerprint},
        "properties": {"status": finding.status, "foundBy": finding.found_by},
    }


def _sarif_message(text: str) -> dict[str, str]:
    """In a SARIF message, square brackets can make a link and braces a placeholder."""
    escapes = {"[": "\\[", "]": "\\]", "\\": "\\\\", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(escapes))}


def _data(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
