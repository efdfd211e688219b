"""A finding: a defect that a seat reported, with what code and the other seats made of it."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from council_flow.record import Record
from council_flow.records.sources import Source

SEVERITIES = ("critical", "major", "minor")
"""The worst comes first."""
Status = Literal["confirmed", "rejected", "disputed", "unchecked", "fixed", "dismissed"]


def worst(severities: Iterable[str]) -> str:
    """Return the worst of some severities."""
    return min(severities, key=SEVERITIES.index)


def plain_wording(text: str) -> str:
    """Strip a text of the case, spacing and final stop by which two copies of it may differ."""
    return " ".join(text.casefold().split()).rstrip(".!")


class Check(NamedTuple):
    """One seat's ruling on a finding."""

    persona: str
    confirms: bool
    reason: str
    as_intended: bool = False
    """Whether it rejects the finding as what the change is meant to do."""
    as_fixed: bool = False
    """Whether it rejects an earlier review's finding because the code has since been mended."""


class CodeLocation(NamedTuple):
    file: str
    line: int | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Lost(NamedTuple):
    """A seat's review, or one finding in it, that could not be read."""

    persona: str
    problem: str = ""
    """What is wrong with one finding. Empty when the whole review is lost."""


class Finding(Record):
    id: str
    """`F001`, ... in plan order."""
    key: str
    """The turn that first reported it and its position there, which other rounds cannot change."""
    file: str
    line: int | None
    """`None` when code did not find the quoted words."""
    quote: str
    """The whole lines as they stand in the file or, when it has no line, the seat's words."""
    severity: str
    title: str
    detail: str
    fix: str
    found_by: tuple[str, ...]
    checks: tuple[Check, ...] = ()
    unruled_by: tuple[str, ...] = ()
    """The seats that were asked to rule on it, and whose ruling is missing or could not be read."""
    also_at: tuple[CodeLocation, ...] = ()
    """The other places of the duplicates that were merged into it."""
    evidence: tuple[Source, ...] = ()
    """The passages from its finder's lookups that it rests on."""
    lowered_from: str = ""
    """The severity that it was reported with, if the rulings have lowered that."""
    is_placeholder: bool = False
    """Whether it only stands for a finding, in a dry run."""
    added: bool = False
    """Whether the change adds any of the quoted lines."""
    removed: bool = False
    """Whether it quotes code that the change removes. `line` is then where that stood, in the new file."""
    suggestion: str | None = None
    """The lines to put in place of the quoted ones."""
    identity: str = ""
    """The part of its fingerprint that never changes."""
    dismissed_up_to: str = ""
    """The worst severity at which the user has dismissed it, if they have."""
    earlier_status: Status | None = None
    """Its status in the earlier review, if it is carried over from one."""
    is_reported_again: bool = False
    """Whether a seat of this run has reported what was carried over."""
    fixed_in: tuple[str, ...] = ()
    """The other changed files that may hold its fix, should it be ruled fixed or stay so."""
    is_fix_edited: bool = False
    """Whether an earlier review ruled the finding fixed, and a file that may hold the fix was then edited."""

    @property
    def fingerprint(self) -> str:
        return f"{self.identity}-{self.severity}"

    @property
    def is_new(self) -> bool:
        return self.earlier_status is None

    @property
    def was_upheld(self) -> bool:
        """Tell whether an earlier review's rulings kept it, so that only a fix can close it."""
        return self.earlier_status not in (None, "unchecked")

    @property
    def stays_fixed(self) -> bool:
        """Tell whether an earlier review ruled it fixed, and nothing has touched the fix."""
        return self.earlier_status == "fixed" and not self.is_fix_edited

    @property
    def is_settled(self) -> bool:
        """Tell whether it is closed whatever this run's verifiers say, so that none is asked."""
        return self.stays_fixed or self.status == "dismissed"

    def is_dismissed_at(self, severity: str) -> bool:
        """Tell whether the user's dismissal of it, if there is one, goes as far as this severity."""
        return bool(self.dismissed_up_to) and worst([severity, self.dismissed_up_to]) == self.dismissed_up_to

    @property
    def status(self) -> Status:
        """Sum up the user's dismissal, the earlier review and the seats' rulings.

        A finding that is carried over closes only with every ruling in. One that was upheld closes only as
        `fixed`: were a rejection enough, every push would be another chance to be rid of a true finding.
        One that was fixed stays so until its fix is edited, and is then open until every ruling clears it.
        """
        if self.is_dismissed_at(self.severity):
            return "dismissed"
        ruled = self._ruled_status()
        if self.is_new:
            return ruled
        if self.stays_fixed:
            return "fixed"
        if not self.checks:
            return self.earlier_status if self.earlier_status in ("confirmed", "disputed") else ruled
        if self.unruled_by:
            return "disputed" if ruled == "rejected" else ruled
        is_cleared = self.earlier_status == "fixed" and not any(check.confirms for check in self.checks)
        if (is_cleared or all(check.as_fixed for check in self.checks)) and not self.is_reported_again:
            return "fixed"
        return "disputed" if ruled == "rejected" and self.was_upheld else ruled

    def _ruled_status(self) -> Status:
        """Sum up this run's rulings: `unchecked` with none, and `confirmed` if all of them confirm it.

        After a rejection it is `disputed` if a seat confirmed it or several seats found it, and else
        `rejected`.
        """
        if not self.checks:
            return "unchecked"
        if all(check.confirms for check in self.checks):
            return "confirmed"
        # A finder never rules on its own finding, but several finders back each other.
        is_backed = len(self.found_by) > 1 or any(check.confirms for check in self.checks)
        return "disputed" if is_backed else "rejected"

    @property
    def stands(self) -> bool:
        """Tell whether it can fail a gate, as any finding can that was not rejected, fixed or dismissed."""
        return self.status not in ("rejected", "fixed", "dismissed")

    @property
    def place(self) -> CodeLocation:
        return CodeLocation(self.file, self.line)

    @property
    def where(self) -> str:
        """Name its place, and say so if its code is no longer there."""
        return f"{self.place} (removed code)" if self.removed else str(self.place)

    @property
    def wording(self) -> tuple[object, ...]:
        """Return what two findings must share for code to merge them. One line can hold two defects."""
        texts = (self.title, self.detail, "" if self.line else self.quote)
        return (self.place, *map(plain_wording, texts))

    @property
    def label(self) -> str:
        """Return its severity with any doubt about it, such as `major (disputed)`."""
        doubts = []
        if self.status == "disputed":
            doubts.append("disputed")
        if not self.line:
            doubts.append("not located")
        return f"{self.severity} ({', '.join(doubts)})" if doubts else self.severity

    @property
    def other_places(self) -> str:
        """Name the places in `also_at` in a sentence, or return "" if there are none."""
        return f"Also at {', '.join(map(str, self.also_at))}." if self.also_at else ""

    def found_again(self, again: "Finding") -> "Finding":
        """Make one finding of two with the same wording. It has both finders, and the worse severity."""
        return replace(
            self,
            severity=worst([self.severity, again.severity]),
            found_by=tuple(dict.fromkeys([*self.found_by, *again.found_by])),
            checks=(*self.checks, *again.checks),
            unruled_by=tuple(dict.fromkeys([*self.unruled_by, *again.unruled_by])),
            also_at=tuple(dict.fromkeys([*self.also_at, *again.also_at])),
            evidence=(*self.evidence, *again.evidence),
        )

    def is_at_least(self, severity: str) -> bool:
        """Tell whether the finding has this severity or a worse one."""
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)

    def in_words(self) -> str:
        """Describe it on one line, for a later speaker."""
        status: str = self.status
        if not self.line:
            status += ", its quotation is not in that file"
        said = f"{self.id} ({self.severity}, {status}) {self.where}: {self.title} | {self.detail}"
        return " ".join(said.split())

    def to_json(self) -> dict[str, Any]:
        """Build the finding's item in result.json, which has its status but not the rulings behind it."""
        keys = ("id", "file", "line", "quote", "severity", "title", "detail", "fix", "status")
        document = {key: getattr(self, key) for key in keys}
        document["found_by"] = list(self.found_by)
        document["also_at"] = [place._asdict() for place in self.also_at]
        document |= {key: getattr(self, key) for key in ("fingerprint", "added", "removed", "suggestion")}
        document["new"] = self.is_new
        document["fixed_in"] = list(self.fixed_in) if self.status == "fixed" else []
        return document
