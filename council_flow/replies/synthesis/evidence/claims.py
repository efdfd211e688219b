"""Checking claims against what they cite. A match shows that words were said, not that they are true."""

import json
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Literal

from msgspec.structs import replace

from council_flow.records.messages import Claim, Quote
from council_flow.records.replies import ReplyContext
from council_flow.records.spec import Section
from council_flow.replies.synthesis.evidence.attribution import credited_seats, mentioned_seats
from council_flow.replies.synthesis.evidence.citations import CheckedCitation, Citations
from council_flow.replies.synthesis.evidence.figures import Figures
from council_flow.replies.synthesis.evidence.matching import Matcher
from council_flow.replies.synthesis.evidence.quotations import FEWEST_WORDS

Support = Literal["quoted", "cited", "unsupported"]


class Evidence:
    """Checks the claims of one synthesis. With `search`, code also looks for supporting sentences."""

    def __init__(self, context: ReplyContext, search: bool = False) -> None:
        self._context = context
        self._matcher = Matcher(context.seen, context.source) if search else None
        self._citations = Citations(context)
        self._authors = self._citations.authors

    @cached_property
    def figures(self) -> Figures:
        """Collect every figure that the writer was given."""
        context = self._context
        texts = list(chain.from_iterable(self._citations.texts.values()))
        for message in context.seen:
            texts.append(json.dumps([message.answer.choice, message.answer.values], ensure_ascii=False))
        spoken = " ".join(message.text for message in context.seen[:8])
        return Figures(texts, context.counted, len(context.names), spoken)

    def claim(self, section: Section, text: str, citations: Sequence[Quote]) -> Claim:
        """Check a claim's citations, whom it credits with them, and its figures, and return it as a `Claim`.

        Faults go in its `problem`, and its `support` is `None` in a section that asks for no citations. In
        any other section code may add quotations of its own. Raises `Unreadable` past the limit on citations.
        """
        credited = credited_seats(text, self._context.names)
        checked = [self._citations.check(citation, text) for citation in _distinct(citations)]
        checked = self._attributed(checked, text, credited)
        quotes = [found.quote for found in checked]
        faults = [found.fault for found in checked if found.fault]
        invented = self.figures.invented(text, sets_deadlines=section.role == "next-action")
        faults += [f"the figure {figure} is in no source and no message" for figure in invented]
        if not section.cite:
            return Claim(text, tuple(quotes), None, _joined(faults), invented)

        seats = 2 if section.role == "agreement" else 1
        if self._matcher:
            by_sentence = self._matcher.quotes(text, seats, among=credited.keys())
            matches = [self._whole(found, text) for found in by_sentence]
            quotes.extend(dict.fromkeys(chain.from_iterable(matches)))
            if any(matches) and not all(matches):
                faults.append("only part of it matches a member's words")
        support, lack = self._support(quotes, seats)
        if faults and support == "quoted":
            support = "cited"
        quotes += self._originals(quotes, text)
        return Claim(text, tuple(quotes), support, _joined([*faults, lack]), invented)

    def _attributed(
        self, checked: list[CheckedCitation], claim: str, credited: dict[str, str]
    ) -> list[CheckedCitation]:
        """Return the citations, with `misattributed` on each whose words the claim gives to another seat.

        `credited` is what `credited_seats` found in the claim. Nothing fails if one valid citation is of a
        credited seat, and a citation does not fail if the claim also names its author.
        """
        cited_seats = self._seats([found.quote for found in checked if found.quote.is_verified])
        if not credited or not cited_seats.isdisjoint(credited):
            return checked
        names = self._context.names
        named = mentioned_seats(claim, names)
        attributed = []
        for quote, fault in checked:
            author = self._authors.get(quote.message)
            if author and author not in named and quote.is_verified and not self._speaks_for(quote, credited):
                speakers = " and ".join(names[seat] for seat in credited)
                fault = f"it credits {speakers}, but {quote.message} is by {names.get(author, author)}"
                quote = replace(quote, check="misattributed")
            attributed.append(CheckedCitation(quote, fault))
        return attributed

    def _speaks_for(self, quote: Quote, credited: dict[str, str]) -> bool:
        """Tell whether a quotation reports a credited seat's view by name, or that seat said the same."""
        sentence = "".join(quote.sentence).casefold()
        if any(name.casefold() in sentence for name in credited.values()):
            return True
        holders = self._citations.holders(quote.text) if quote.sentence else []
        return any(self._authors.get(holder) in credited for holder in holders)

    def _originals(self, quotes: Sequence[Quote], claim: str) -> list[Quote]:
        """Quote the files from which members copied their words, so that none is "said only by members".

        Return `[]` if the claim already quotes a source or a note.
        """
        found = [quote for quote in quotes if quote.check == "found"]
        if any(quote.message not in self._authors for quote in found):
            return []
        originals = [self._citations.copied_from(quote, claim) for quote in found]
        return list(dict.fromkeys(filter(None, originals)))

    def _whole(self, matches: Sequence[Quote], claim: str) -> list[Quote]:
        """Keep the sentences that code matched, with their context, if they omit no negation or condition.

        A match may be a single line of a longer sentence.
        """
        placed = [self._citations.place(match, claim) for match in matches]
        return [found.quote for found in placed if found and not found.fault]

    def _support(self, quotes: Sequence[Quote], seats: int) -> tuple[Support, str]:
        """Return how well the citations that passed support a claim, and any words on what they lack.

        `seats` is 2 for a claim of agreement, which must cite two different seats, and otherwise 1.
        """
        sound = [quote for quote in quotes if quote.is_verified]
        found = [quote for quote in sound if quote.check == "found"]
        if not quotes:
            lack = "no member's sentence matches it" if self._matcher else "it cites no message"
            return "unsupported", lack
        if not sound:
            return "unsupported", ""
        if seats > 1 and len(self._seats(sound)) < seats:
            return "unsupported", "agreement needs two different seats"
        if any(quote.sentence and quote.check != "found" for quote in sound):
            return "cited", ""
        if not found and any(quote.text for quote in sound):
            return "cited", f"a quotation needs {FEWEST_WORDS} words or more"
        if not found:
            return "cited", "it gives no quotation"
        if seats > 1 and len(self._seats(found)) < seats:
            return "cited", "fewer than two seats are quoted"
        return "quoted", ""

    def _seats(self, quotes: Sequence[Quote]) -> set[str]:
        """Return the seats that the citations come from. A source or a note is no seat."""
        return {self._authors[quote.message] for quote in quotes if quote.message in self._authors}


def _distinct(citations: Sequence[Quote]) -> list[Quote]:
    """Drop repeated citations, and a bare id that is also cited with words."""
    with_words = {citation.message for citation in citations if citation.text}
    unique = dict.fromkeys(citations)
    return [citation for citation in unique if citation.text or citation.message not in with_words]


def _joined(problems: Sequence[str]) -> str | None:
    """Join the different problems into one text, or return `None` if there are none."""
    return "; ".join(dict.fromkeys(filter(None, problems))) or None
