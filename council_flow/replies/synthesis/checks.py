"""What the checks found wrong with the synthesis: in its citations, in its figures, and by the checker."""

from typing import NamedTuple

from council_flow.records.messages import Quote
from council_flow.replies.proceedings import Proceedings
from council_flow.replies.synthesis.rulings import ClaimRuling, rulings
from council_flow.replies.synthesis.sections import claims_of, synthesis_in
from council_flow.text import count


class Checks(NamedTuple):
    """What code and the checker found in one synthesis."""

    citations: list[Quote]
    """Every citation, failed ones included."""
    figures: list[str]
    """The figures that stand in no source and no message."""
    rulings: list[ClaimRuling] | None
    """The checker's rulings, or `None` when no checker answered."""

    def ruling(self, section_id: str, position: int) -> ClaimRuling | None:
        """Return the one ruling that counts for a claim, or `None` if the checker did not read it.

        A contradiction outranks any other ruling on the claim. `supported` becomes `unclear` if code found
        the claim unsupported.
        """
        about = []
        for ruling in self.rulings or ():
            if ruling.item.section.id == section_id and ruling.item.position == position:
                about.append(ruling)
        if not about:
            return None
        # A recommendation has two: on its facts, and then on the choice, which counts only against it.
        ruling = next((ruling for ruling in about if ruling.check == "contradicted"), about[0])
        if ruling.check == "supported" and ruling.item.claim.support == "unsupported":
            # A model's opinion does not make up for citations that code could not find.
            return ClaimRuling(ruling.item, "unclear")
        return ruling

    @property
    def contradicted(self) -> list[ClaimRuling]:
        """List the rulings that show a claim to be contradicted."""
        return [ruling for ruling in self.rulings or () if ruling.check == "contradicted"]

    @property
    def unsupported_facts(self) -> list[ClaimRuling]:
        """List the rulings that name a fact of the recommendation which no text gives."""
        return [ruling for ruling in self.rulings or () if ruling.check == "unclear" and ruling.at_fault]

    @property
    def failed_citations(self) -> int:
        """Count the citations that failed a check."""
        return sum(not quote.is_verified for quote in self.citations)

    @property
    def misleading(self) -> bool:
        """Tell whether the faults go beyond a few slips in copying.

        They do with an invented figure, a contradiction, an unsupported fact, or a quotation that is out of
        context or misattributed. They also do when more than half of the citations failed.
        """
        if self.figures or self.contradicted or self.unsupported_facts:
            return True
        if any(quote.check in ("out-of-context", "misattributed") for quote in self.citations):
            return True
        return 2 * self.failed_citations > len(self.citations)

    @property
    def failures(self) -> tuple[str, ...]:
        """Return a sentence for each kind of check that failed."""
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


def checks(proceedings: Proceedings) -> Checks:
    """Gather what code and the checker found in a run's synthesis."""
    synthesis = synthesis_in(proceedings)
    citations: list[Quote] = []
    figures: list[str] = []
    for claim in claims_of(proceedings.format, synthesis):
        citations += claim.quotes
        figures += claim.invented
    if synthesis:
        figures += synthesis.answer.values.get("invented", ())  # Those of the reason for its choice.
    return Checks(citations, list(dict.fromkeys(figures)), rulings(proceedings))
