"""A finding: a defect that a seat reported, with what code and the other seats made of it."""

from typing import Literal, NamedTuple

from council_flow.frozen import frozen

SEVERITIES = ("critical", "major", "minor")
"""The worst comes first."""


class Check(NamedTuple):
    """One seat's ruling on a finding."""

    persona: str
    confirms: bool
    reason: str


@frozen
class Finding:
    id: str
    """`F001`, ... in plan order."""
    key: str
    """The turn that first reported it and its place there, which other rounds cannot change."""
    file: str
    line: int | None
    """`None` when code did not find the quoted words in that file."""
    quote: str
    """The whole lines as they stand in the file or, when it has no line, the seat's words."""
    severity: str
    title: str
    detail: str
    fix: str
    found_by: tuple[str, ...]
    checks: tuple[Check, ...] = ()

    @property
    def status(self) -> Literal["confirmed", "rejected", "disputed", "unchecked"]:
        rulings = {check.confirms for check in self.checks}
        if len(rulings) == 1:
            return "confirmed" if True in rulings else "rejected"
        return "disputed" if rulings else "unchecked"

    @property
    def stands(self) -> bool:
        """Whether it is located and not rejected, so that it can fail a gate."""
        return self.line is not None and self.status != "rejected"

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def is_at_least(self, severity: str) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)

    def in_words(self) -> str:
        """All that a later speaker needs of it, on one line."""
        status = self.status if self.line else f"{self.status}, its quotation is not in that file"
        said = f"{self.id} ({self.severity}, {status}) {self.place}: {self.title} | {self.detail}"
        return " ".join(said.split())
