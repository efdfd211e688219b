"""What the checks found wrong with the synthesis: in its citations, in its figures, and by the checker."""

from typing import NamedTuple

from council_flow.journal.state import State
from council_flow.records.messages import Quote
from council_flow.replies.synthesis.chair import invented_in_reason
from council_flow.text import count
from council_flow.verdict.rulings import Ruling, rulings
from council_flow.verdict.votes import sections


class Checks(NamedTuple):
    citations: list[Quote]
    """Every citation, failed ones included."""
    figures: list[str]
    """The figures that stand in no source and no message."""
    rulings: list[Ruling] | None
    """The checker's rulings, or `None` when no checker answered."""

    def ruling(self, section_id: str, position: int) -> Ruling | None:
        """Return the one ruling that stands for a claim, or `None` if the checker did not read it."""
        about = [
            ruling
            for ruling in self.rulings or ()
            if (ruling.item.section.id, ruling.item.position) == (section_id, position)
        ]
        if not about:
            return None
        # A recommendation has two: on its facts, and then on the choice, which counts only against it.
        ruling = next((ruling for ruling in about if ruling.check == "contradicted"), about[0])
        if ruling.check == "supported" and ruling.item.claim.support == "unsupported":
            # A model's opinion does not make up for citations that code could not find.
            return Ruling(ruling.item, "unclear")
        return ruling

    @property
    def contradicted(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings or () if ruling.check == "contradicted"]

    @property
    def unsupported_facts(self) -> list[Ruling]:
        """The rulings that name a fact of the recommendation which no text gives."""
        return [ruling for ruling in self.rulings or () if ruling.check == "unclear" and ruling.at_fault]

    @property
    def failed_citations(self) -> int:
        return sum(not quote.is_verified for quote in self.citations)

    @property
    def misleading(self) -> bool:
        """Whether the faults go beyond a few slips in copying."""
        if self.figures or self.contradicted or self.unsupported_facts:
            return True
        if any(quote.check in ("out-of-context", "misattributed") for quote in self.citations):
            return True
        return 2 * self.failed_citations > len(self.citations)

    @property
    def failures(self) -> tuple[str, ...]:
        """A sentence for each kind of check that failed."""
        failures = []
        if self.failed_citations:
            citations = count(len(self.citations), "citation")
            failures.append(f"{self.failed_citations} of its {citations} failed the check.")
        if self.figures:
            failures.append(f"It gives {count(len(self.figures), 'figure')} from no source and no message.")
        if self.contradicted:
            failures.append(f"The checker found {count(len(self.contradicted), 'contradiction')}.")
        if self.unsupported_facts:
            facts = count(len(self.unsupported_facts), "statement")
            failures.append(f"The checker found no support for {facts} in the recommendation.")
        return tuple(failures)


def checks(state: State) -> Checks:
    """Gather what code and the checker found in the run's synthesis."""
    citations: list[Quote] = []
    figures: list[str] = []
    for _, claims in sections(state):
        for claim in claims:
            citations += claim.quotes
            figures += claim.invented
    if state.synthesis:
        figures += invented_in_reason(state.synthesis.answer)
    return Checks(citations, list(dict.fromkeys(figures)), rulings(state))
