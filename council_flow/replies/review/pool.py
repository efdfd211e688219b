"""The pool of findings that rounds hand on, and its part of the gate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from council_flow.records.carried import Carried, ReportFacts, ReportPart, SeatName
from council_flow.records.change import Change
from council_flow.records.gate import Gap, Gate, cannot_tell
from council_flow.replies.review import earlier
from council_flow.replies.review.intake import Intake
from council_flow.replies.review.records import SEVERITIES, Finding, Lost
from council_flow.text import count, some_of


@dataclass(frozen=True)
class FindingPool(Carried):
    findings: tuple[Finding, ...] = ()
    lost: tuple[Lost, ...] = ()
    dismissed: tuple[str, ...] = ()
    """Every fingerprint that was ever dismissed, whether or not a finding has it now."""

    gate_words = SEVERITIES
    gate_noun = "severity"

    @classmethod
    def recall(
        cls,
        result: Mapping[str, Any] | None,
        dismiss: Sequence[str],
        change: Change | None,
        unchanged: Collection[str],
    ) -> Mapping[str, Any]:
        return earlier.recall(result, dismiss, change, unchanged)

    @classmethod
    def starting_from(cls, recalled: Mapping[str, Any]) -> "FindingPool":
        if not recalled:
            return cls()
        findings, dismissed = earlier.recalled(recalled)
        return cls(findings, dismissed=dismissed)

    def has_open_items(self) -> bool:
        """Tell whether any finding stands."""
        return any(finding.stands for finding in self.findings)

    def excused_by_intent(self) -> set[str]:
        paths: set[str] = set()
        for finding in self.findings:
            if not finding.stands and any(check.as_intended for check in finding.checks):
                paths.update(place.file for place in (finding.place, *finding.also_at))
        return paths

    def joined(self, inner: Carried) -> "FindingPool":
        """Add an inner council's findings with their rulings, numbered on from this pool's own.

        Two with the same place and wording become one, unless either was rejected. So one council's rejection
        dismisses nothing that another found.
        """
        findings = {finding.key: finding for finding in self.findings}
        standing = {finding.wording: finding.key for finding in self.findings if finding.stands}
        last_number = max((int(finding.id[1:]) for finding in self.findings), default=0)
        # Both pools began with the earlier review's findings.
        last_number -= sum(new.key in findings for new in as_pool(inner).findings)
        intake = Intake(self.findings, self.dismissed)
        for new in as_pool(inner).findings:
            key = standing.get(new.wording) if new.stands else None
            if new.key in findings:
                findings[new.key] = _as_both_left_it(findings[new.key], new)
            elif key:
                findings[key] = findings[key].found_again(new)
            else:  # Where the pool was empty, a finding keeps the id that its council's messages give it.
                findings[new.key] = intake.named(replace(new, id=f"F{last_number + int(new.id[1:]):03}"))
        return FindingPool(tuple(findings.values()), self.lost + as_pool(inner).lost, self.dismissed)

    def gaps(self, seat_name: SeatName) -> list[Gap]:
        """List the unreadable replies and missing rulings that could hide a finding of any severity."""
        return self._gaps_from(SEVERITIES[-1], seat_name)

    def gate(self, words: Sequence[str], seat_name: SeatName) -> Gate:
        """Decide `--fail-on` for the severities in `words`, of which the mildest is the threshold.

        It matches if a finding that stands is that severe or worse. Otherwise it passes, unless an
        unreadable reply or a missing ruling could hide such a finding: then it cannot tell.
        """
        mildest = max(words, key=SEVERITIES.index)
        level = mildest if mildest == SEVERITIES[0] else f"{mildest} or worse"
        matching = [finding for finding in self.findings if finding.stands and finding.is_at_least(mildest)]
        if matching:
            verb = "is" if len(matching) == 1 else "are"
            ids = some_of([finding.id for finding in matching])
            return Gate("matched", f"{count(len(matching), 'finding')} {verb} {level}: {ids}.")
        if gaps := self._gaps_from(mildest, seat_name):
            return cannot_tell(gaps)
        return Gate("pass", f"No finding that stands is {level}.")

    def _gaps_from(self, severity: str, seat_name: SeatName) -> list[Gap]:
        """List the unread parts that could hide a finding of this severity or a worse one."""
        gaps = []
        if self.lost:
            sentences = [_describe_loss(lost, seat_name) for lost in self.lost]
            gaps.append(Gap("Findings may be lost", " ".join(sentences)))
        # One confirmation is enough to keep a finding, so a rejection is final only with every ruling.
        unsettled = []
        for finding in self.findings:
            if finding.status == "rejected" and finding.unruled_by and finding.is_at_least(severity):
                seats = ", ".join(map(seat_name, finding.unruled_by))
                unsettled.append(
                    f"{finding.id} ({finding.severity}, “{finding.title}”) was rejected without a "
                    f"readable ruling from {seats}."
                )
        if unsettled:
            gaps.append(Gap("Rulings are missing", " ".join(unsettled)))
        return gaps

    def to_json(self) -> dict[str, Any]:
        findings = [finding.to_json() for finding in self.findings]
        return {"findings": findings, "dismissed": list(self.dismissed)}

    def report_part(self, facts: ReportFacts) -> ReportPart:
        from council_flow.replies.review.report import FindingsPart

        return FindingsPart(self.findings, facts)


def _as_both_left_it(ours: Finding, theirs: Finding) -> Finding:
    """Join two councils' copies of a carried finding. It stays open if either looked at it and left it so."""
    is_untouched = not (ours.checks or ours.unruled_by or ours.is_reported_again or ours.is_new)
    if is_untouched or (theirs.stands and not ours.stands):
        return theirs
    return ours.found_again(theirs) if theirs.stands else ours


def _describe_loss(lost: Lost, seat_name: SeatName) -> str:
    """Say in a sentence which seat's reply, or which one of its findings, could not be read."""
    if lost.problem:
        return f"A finding of {seat_name(lost.persona)} could not be read: {lost.problem}."
    return f"The reply of {seat_name(lost.persona)} could not be read."


def as_pool(carried: Carried | None) -> FindingPool:
    """Return the carried state if it is a pool of findings, or else an empty pool."""
    return carried if isinstance(carried, FindingPool) else FindingPool()
