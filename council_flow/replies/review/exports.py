"""The findings for machines: as SARIF 2.1.0, or as GitHub's workflow annotations."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from council_flow.records.carried import ReportFacts
from council_flow.replies.review.records import SEVERITIES, CodeLocation, Finding
from council_flow.text import printable

_SARIF_LEVELS = {"critical": "error", "major": "warning", "minor": "note"}
_ANNOTATION_LEVELS = {"critical": "error", "major": "warning", "minor": "notice"}


def sarif(findings: Sequence[Finding], facts: ReportFacts, notices: Sequence[str]) -> str:
    """Format a SARIF log. Its run is successful only if the whole review was read."""
    rules = [
        {
            "id": severity,
            "shortDescription": {"text": f"A {severity} defect, reported by a council of language models"},
            "defaultConfiguration": {"level": _SARIF_LEVELS[severity]},
        }
        for severity in SEVERITIES
    ]
    invocation: dict[str, Any] = {
        "executionSuccessful": facts.complete and not facts.gaps,
        "toolExecutionNotifications": [{"level": "warning", "message": _message(text)} for text in notices],
    }
    if facts.gate:
        invocation["properties"] = {"gate": facts.gate.result, "gateReason": facts.gate.reason}
    fingerprints = _fingerprints(findings)
    run = {
        "tool": {"driver": {"name": "council", "rules": rules}},
        "invocations": [invocation],
        "results": [_sarif_result(finding, fingerprints[finding.id]) for finding in findings],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def annotations(findings: Sequence[Finding], facts: ReportFacts, notices: Sequence[str]) -> str:
    """Format one workflow command for each finding, and one for each notice."""
    lines = []
    for finding in findings:
        properties = [f"file={_escape_property(finding.file)}"]
        if finding.line:
            properties.append(f"line={finding.line}")
        properties.append(f"title={_escape_property(_title(finding))}")
        text = _escape_data(_body(finding) or finding.title)
        lines.append(f"::{_ANNOTATION_LEVELS[finding.severity]} {','.join(properties)}::{text}\n")
    lines += [f"::notice title=council::{_escape_data(text)}\n" for text in notices]
    return "".join(lines)


def _title(finding: Finding) -> str:
    """Return a finding's title, with "Disputed: " before it if the finding is disputed."""
    return f"Disputed: {finding.title}" if finding.status == "disputed" else finding.title


def _body(finding: Finding) -> str:
    """Join a finding's detail, other places and fix, and say if its line was not located.

    The text is empty for a located finding that has none of them.
    """
    lines = [finding.detail, finding.other_places, finding.fix and f"Fix: {finding.fix}"]
    if not finding.line:
        lines.append("Its line could not be located.")
    return "\n".join(filter(None, lines))


def _fingerprints(findings: Sequence[Finding]) -> dict[str, str]:
    """Map each finding's id to a fingerprint by which it can be recognised after another push.

    It hashes the file's path and the first quoted line of code, since a push changes line numbers and a
    model's words. Findings with the same hash are numbered in line order.
    """
    seen = Counter[str]()
    fingerprints = {}
    for finding in sorted(findings, key=lambda finding: finding.line or 0):
        code = "".join(finding.quote.split("\n")[0].split())
        digest = hashlib.sha256(f"{finding.file}\0{code}".encode()).hexdigest()[:32]
        seen[digest] += 1
        fingerprints[finding.id] = f"{digest}:{seen[digest]}"
    return fingerprints


def _sarif_result(finding: Finding, fingerprint: str) -> dict[str, Any]:
    """Convert a finding to a SARIF result."""
    result: dict[str, Any] = {
        "ruleId": finding.severity,
        "level": _SARIF_LEVELS[finding.severity],
        "message": _message(f"{_title(finding)}\n{_body(finding)}".strip()),
        "locations": [_sarif_location(finding.place, finding.quote)],
        "partialFingerprints": {"councilFinding/v1": fingerprint},
        "properties": {"status": finding.status, "foundBy": finding.found_by},
    }
    if finding.also_at:
        result["relatedLocations"] = [_sarif_location(place) for place in finding.also_at]
    return result


def _sarif_location(place: CodeLocation, code: str = "") -> dict[str, Any]:
    """Describe a line or, for a finding that was not located, its whole file."""
    location: dict[str, Any] = {"artifactLocation": {"uri": quote(place.file)}}
    if place.line:
        location["region"] = {"startLine": place.line}
        if code:
            location["region"]["snippet"] = {"text": code}
    return {"physicalLocation": location}


def _message(text: str) -> dict[str, str]:
    """Make a SARIF message, escaping square brackets and braces, which could make a link or a placeholder."""
    escapes = {"[": "\\[", "]": "\\]", "\\": "\\\\", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(escapes))}


def _escape_data(text: str) -> str:
    """Make text printable, and escape `%` and newlines for a workflow command's message."""
    return printable(text).replace("%", "%25").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    """Escape a workflow command's property value: as for its message, and also `:` and `,`."""
    return _escape_data(text).replace(":", "%3A").replace(",", "%2C")
