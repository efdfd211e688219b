"""A run's findings, as every report shows them."""

from collections import Counter
from collections.abc import Callable, Sequence
from textwrap import dedent

from council_flow.journal.state import State
from council_flow.records.findings import SEVERITIES, Finding
from council_flow.text import count


class FindingsView:
    """The findings by severity, in three groups. Only those that stand can fail a gate."""

    def __init__(self, state: State, name: Callable[[str], str]) -> None:
        self._name, change = name, state.plan.change
        ordered = sorted(state.findings(), key=lambda f: (SEVERITIES.index(f.severity), f.file, f.line or 0))
        self.standing = [each for each in ordered if each.stands]
        self.rejected = [each for each in ordered if each.status == "rejected"]
        self.unlocated = [each for each in ordered if not each.line and each.status != "rejected"]
        self._nothing = "Nothing to review" if change and not change.files else "No findings"

    @property
    def headline(self) -> str:
        """Such as `3 findings: 1 critical, 2 minor`."""
        if not self.standing:
            return "No located findings" if self.unlocated else self._nothing
        severities = Counter(each.severity for each in self.standing)
        return (
            f"{count(len(self.standing), 'finding')}: {', '.join(f'{n} {s}' for s, n in severities.items())}"
        )

    @property
    def groups(self) -> list[tuple[str, str, Sequence[Finding]]]:
        """For the full report: each group that has findings, with its title and what it means."""
        groups: list[tuple[str, str, Sequence[Finding]]] = [
            ("Findings", "", self.standing),
            (
                "Not located",
                "The quoted code is not in what the seat was shown of that file.",
                self.unlocated,
            ),
            ("Rejected", "Every seat that checked these rejected them.", self.rejected),
        ]
        return [group for group in groups if group[2]]

    @property
    def set_aside(self) -> str:
        """What a short report leaves to the full one."""
        parts = [f"{len(self.unlocated)} not located"] if self.unlocated else []
        parts += [f"{len(self.rejected)} rejected"] if self.rejected else []
        return " and ".join(parts) and f"{' and '.join(parts)}: see the full report."

    def code(self, finding: Finding) -> str:
        return dedent(finding.quote)

    def origin(self, finding: Finding) -> str:
        """Such as `F002, confirmed. Found by Security.`"""
        return f"{finding.id}, {finding.status}. Found by {', '.join(map(self._name, finding.found_by))}."

    def rulings(self, finding: Finding, only_against: bool = False) -> list[str]:
        return [
            f"{self._name(check.persona)} {'confirmed' if check.confirms else 'rejected'} it: {check.reason}"
            for check in finding.checks
            if not (only_against and check.confirms)
        ]
