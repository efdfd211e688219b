"""A run's findings, as every report shows them."""

from collections import Counter
from collections.abc import Callable, Sequence
from textwrap import dedent
from typing import Any, NamedTuple

from msgspec.structs import replace

from council_flow.records.carried import ReportFacts, ReportPart, Styled, TerminalEntry
from council_flow.records.memory import UNCHANGED
from council_flow.replies.review.exports import annotations, code_quality, sarif
from council_flow.replies.review.records import SEVERITIES, CodeLocation, Finding
from council_flow.replies.review.threads import github_review
from council_flow.text import count

_STYLES = {"critical": "bold red", "major": "bold yellow", "minor": "bold"}
_NOT_LOCATED = "The quoted code is not in what the seat was shown. These count like any other finding."
_CLOSED = {
    "fixed": "Every seat that checked these earlier findings ruled them fixed.",
    "dismissed": "These were dismissed, and fail no gate.",
    "rejected": "Every seat that checked these rejected them.",
}
"""What each status means with which a finding does not stand."""


class FindingGroup(NamedTuple):
    """A section of the full report."""

    title: str
    meaning: str
    findings: Sequence[Finding]


class FindingsPart(ReportPart):
    """The findings, worst first. Only those that stand can fail a gate."""

    template = "findings"

    def __init__(self, findings: Sequence[Finding], facts: ReportFacts) -> None:
        """Sort the findings worst first, and divide them into `standing` and `closed`, by their status."""
        self._facts = facts
        ordered = sorted(findings, key=_worst_first)
        self.standing = [finding for finding in ordered if finding.stands]
        self.closed: dict[str, list[Finding]] = {status: [] for status in _CLOSED}
        for finding in ordered:
            if not finding.stands:
                self.closed[finding.status].append(finding)

    def headline(self) -> str:
        """Return a title such as `3 findings: 1 critical, 2 minor`, which counts the findings that stand.

        The title says so if the run is unfinished or part of the review could not be read.
        """
        facts = self._facts
        severities = Counter(finding.severity for finding in self.standing)
        breakdown = ", ".join(f"{number} {severity}" for severity, number in severities.items())
        found = f"{count(len(self.standing), 'finding')}: {breakdown}" if self.standing else ""
        if not facts.complete:
            # With no finding yet, the seats may not have read a line.
            return f"Partial review. {found} so far" if found else "Partial review, with no result"
        if facts.gaps:
            return f"{found} (incomplete review)" if found else "Incomplete review"
        if facts.change and not (facts.change.files or UNCHANGED in facts.change.left_out.values()):
            return found or "Nothing to review"
        return found or "No findings"

    def groups(self) -> list[FindingGroup]:
        """List the sections of the full report that have findings."""
        groups = [
            FindingGroup("Findings", "", [finding for finding in self.standing if finding.line]),
            FindingGroup(
                "Not located", _NOT_LOCATED, [finding for finding in self.standing if not finding.line]
            ),
            *(
                FindingGroup(status.capitalize(), _CLOSED[status], found)
                for status, found in self.closed.items()
            ),
        ]
        return [group for group in groups if group.findings]

    def set_aside(self) -> str:
        """Say how many findings were fixed, dismissed or rejected, or return "" if none was."""
        counts = [f"{len(found)} {status}" for status, found in self.closed.items() if found]
        return f"{', '.join(counts)}: see the full report." if counts else ""

    def in_repository(self) -> list[Finding]:
        """Copy the findings that stand, with their paths made relative to the repository's root.

        A pull request names its files in that way.
        """
        prefix = self._facts.change.prefix if self._facts.change else ""
        moved = []
        for finding in self.standing:
            also_at = tuple(CodeLocation(prefix + place.file, place.line) for place in finding.also_at)
            moved.append(replace(finding, file=prefix + finding.file, also_at=also_at))
        return moved

    def code(self, finding: Finding) -> str:
        """Return a finding's quoted code without its common indentation."""
        return dedent(finding.quote)

    def origin(self, finding: Finding) -> str:
        """Return a line such as `F002, confirmed. Found by Security. Fingerprint 3f9a1c0b7e42-major.`"""
        if finding.earlier_status:  # Its finders need not be seats of this council.
            return (
                f"{finding.id}, {finding.status}. From an earlier review. Fingerprint {finding.fingerprint}."
            )
        finders = ", ".join(map(self._facts.seat_name, finding.found_by))
        origin = f"{finding.id}, {finding.status}. Found by {finders}. Fingerprint {finding.fingerprint}."
        if finding.lowered_from and not finding.is_at_least(finding.lowered_from):
            origin += f" Reported as {finding.lowered_from}, and lowered by every seat that ruled on it."
        return origin

    def rulings(self, finding: Finding, only_against: bool = False) -> list[str]:
        """Return a sentence for each ruling on a finding or, with `only_against`, for each rejection."""
        lines = []
        for check in finding.checks:
            if not (only_against and check.confirms):
                verb = "confirmed" if check.confirms else "rejected"
                why = " as what the change intends" if check.as_intended else ""
                lines.append(f"{self._facts.seat_name(check.persona)} {verb} it{why}: {check.reason}")
        return lines

    def terminal_entries(self) -> list[TerminalEntry]:
        """Lay out each finding that stands, for the terminal."""
        entries = []
        for finding in self.standing:
            heading = [
                Styled(finding.label, _STYLES[finding.severity]),
                Styled(f"{finding.where} {finding.title}", "bold"),
            ]
            paragraphs = [
                Styled(self.code(finding), "cyan"),
                Styled(finding.detail),
                Styled(finding.other_places),
                Styled(finding.fix and f"Fix: {finding.fix}"),
                Styled(self.origin(finding), "dim"),
                *(Styled(ruling, "dim") for ruling in self.rulings(finding, only_against=True)),
            ]
            entries.append(TerminalEntry(heading, [paragraph for paragraph in paragraphs if paragraph.text]))
        return entries

    def template_variables(self, inline: Callable[[str], str], prose: Callable[[str], str]) -> dict[str, Any]:
        """Build the variable `findings` for a user's template, of those that stand.

        `inline` escapes a value of one line, and `prose` one of several.
        """
        findings = []
        for finding in self.standing:
            keys = ("id", "place", "severity", "status", "title")
            values = {key: inline(str(getattr(finding, key))) for key in keys}
            findings.append(values | {"detail": prose(finding.detail), "fix": prose(finding.fix)})
        return {"findings": findings}

    def export(self, form: str, notices: Sequence[str], inline: Callable[[str], str]) -> str | None:
        """Format the findings that stand as `sarif`, `github`, `gitlab` or `review`; else return `None`."""
        if form == "review":
            return github_review(self.in_repository(), self._facts.change, notices, inline)
        write = {"sarif": sarif, "github": annotations, "gitlab": code_quality}.get(form)
        return write(self.in_repository(), self._facts, notices) if write else None


def _worst_first(finding: Finding) -> tuple[int, str, int]:
    """Return the key that sorts findings by severity, then by file and line."""
    return SEVERITIES.index(finding.severity), finding.file, finding.line or 0
