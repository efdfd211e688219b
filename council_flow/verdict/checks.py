"""What the checks found wrong with the synthesis: in its citations, in its figures, and by the checker."""

from collections.abc import Mapping
from typing import NamedTuple

from council_flow.journal.state import State
from council_flow.plan.records import CHECKER
from council_flow.records.messages import Quote
from council_flow.replies.checker import Item, Ruling, items_to_check, rulings_in
from council_flow.replies.synthesis import invented_in_reason
from council_flow.text import count
from council_flow.verdict.votes import sections

_NOT_READ = Ruling("unclear", "")


class Checks(NamedTuple):
    citations: list[Quote]
    """Every citation, failed ones included."""
    figures: list[str]
    """The figures that stand in no source and no message."""
    rulings: Mapping[tuple[str, int], Ruling] | None
    """The checker's, by a claim's section id and position. `None` when no checker ran."""
    contradicted: list[tuple[Item, Ruling]]

    def ruling(self, section_id: str, position: int) -> Ruling | None:
        """The checker's ruling on a claim. One that gave it nothing to read is unclear."""
        return None if self.rulings is None else self.rulings.get((section_id, position), _NOT_READ)

    @property
    def failed_citations(self) -> int:
        return sum(not quote.is_verified for quote in self.citations)

    @property
    def misleading(self) -> bool:
        """Whether the faults go beyond a few slips in copying."""
        cut = any(quote.check == "out-of-context" for quote in self.citations)
        return bool(
            cut or self.figures or self.contradicted or 2 * self.failed_citations > len(self.citations)
        )

    @property
    def failures(self) -> tuple[str, ...]:
        """A sentence for each kind of check that failed."""
        found = {
            f"{self.failed_citations} of its {count(len(self.citations), 'citation')} failed the check.": (
                self.failed_citations
            ),
            f"It gives {count(len(self.figures), 'figure')} from no source and no message.": self.figures,
            f"The checker found {count(len(self.contradicted), 'contradiction')}.": self.contradicted,
        }
        return tuple(sentence for sentence, failed in found.items() if failed)


def checks(state: State) -> Checks:
    synthesis, checker = state.synthesis, state.messages.get(CHECKER) if state.plan.checker else None
    claims = [claim for _, written in sections(state) for claim in written]
    figures = [figure for claim in claims for figure in claim.invented]
    figures += invented_in_reason(synthesis.answer) if synthesis else ()
    items = items_to_check(state.plan.format.sections, synthesis.answer) if synthesis else []
    ruled = list(rulings_in(checker.answer, items)) if checker else []
    return Checks(
        [quote for claim in claims for quote in claim.quotes],
        list(dict.fromkeys(figures)),
        {(item.section.id, item.position): ruling for item, ruling in ruled} if checker else None,
        [(item, ruling) for item, ruling in ruled if ruling.check == "contradicted"],
    )
