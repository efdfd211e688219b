"""Checking claims against what they cite. A match shows that words were said, not that they are true."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from typing import Literal

from council_flow.evidence.figures import Figures
from council_flow.evidence.languages import language_of
from council_flow.evidence.matching import Matcher
from council_flow.evidence.quotations import (
    FEWEST_WORDS,
    Omission,
    Searchable,
    is_substantial,
    may_hold,
    omission,
    sentence_around,
)
from council_flow.evidence.references import MESSAGE_ID, named_seats
from council_flow.records.messages import Claim, Quote
from council_flow.records.replies import ReplyContext, Unreadable
from council_flow.records.sources import source_id
from council_flow.records.spec import Section

CITATIONS = 1_000
"""The most that one synthesis may hold. Each can cost a search of every message and source."""
_PLACES = 20
"""How many places are tried, when a text repeats a quotation, for one that leaves nothing out."""
UNREAD_LANGUAGE = "code cannot read this language, so it vouches only for whole sentences"


class Evidence:
    """Checks the claims of one synthesis. With `search`, code also looks for supporting sentences."""

    def __init__(self, context: ReplyContext, search: bool = False) -> None:
        self._context = context
        self._matcher = Matcher(context.seen, context.source) if search else None
        self._texts = {each.id: [each.text] for each in context.sources}
        """By id: a text and then, for a message, the words that the seat wrote on its ballot."""
        self._texts |= {note.id: [note.text] for note in context.notes}
        for message in context.seen:
            on_ballot = (value for value in message.answer.values.values() if isinstance(value, str))
            self._texts[message.id] = [message.text, *on_ballot]
        self._authors = {message.id: message.persona for message in context.everything}
        self._searchable = cache(Searchable)
        self._checked = 0

    @cached_property
    def figures(self) -> Figures:
        """Every figure that the writer was given."""
        context = self._context
        ballots = (json.dumps([m.answer.choice, m.answer.values], ensure_ascii=False) for m in context.seen)
        texts = [text for each in self._texts.values() for text in each]
        spoken = " ".join(message.text for message in context.seen[:8])
        return Figures([*texts, *ballots], context.counted, len(context.names), spoken)

    def claim(self, section: Section, text: str, citations: Sequence[Quote]) -> Claim:
        with_words = {citation.message for citation in citations if citation.text}
        distinct = (c for c in dict.fromkeys(citations) if c.text or c.message not in with_words)
        checked = [self._check(citation, text) for citation in distinct]
        quotes, faults = [quote for quote, _ in checked], [fault for _, fault in checked if fault]
        invented = self.figures.invented(text)
        faults += [f"the figure {figure} is in no source and no message" for figure in invented]
        if not section.cite:
            return Claim(text, tuple(quotes), None, _joined(faults), invented)
        seats = 2 if section.role == "agreement" else 1
        if self._matcher:
            matches = [self._whole(found, text) for found in self._matcher.quotes(text, seats)]
            quotes.extend(dict.fromkeys(quote for found in matches for quote in found))
            if any(matches) and not all(matches):
                faults.append("only part of it matches a member's words")
        support, lack = self._support(quotes, seats)
        if faults and support == "quoted":
            support = "cited"
        return Claim(text, tuple(quotes), support, _joined([*faults, lack]), invented)

    def _whole(self, matches: Sequence[Quote], claim: str) -> list[Quote]:
        """The matches that leave nothing out. One may be a single line of a longer sentence."""
        placed = (self._place(match, claim) for match in matches)
        return [found[0] for found in placed if found and not found[1]]

    def _check(self, citation: Quote, claim: str) -> tuple[Quote, str]:
        """A citation with what code found, and what is wrong with it, if anything is."""
        self._checked += 1
        if self._checked > CITATIONS:
            raise Unreadable(f"the synthesis holds more than the limit of {CITATIONS:,} citations")
        cited = citation.message
        if cited in self._texts and not citation.text:
            return citation, ""
        if found := self._place(citation, claim) or self._corrected(citation, claim):
            return found
        if cited in self._texts:
            given = is_substantial(citation.text) and citation.text.lower() in self._source
            hint = ", but in the topic or context" if given and cited in self._authors else ""
            return replace(
                citation, check="not-found"
            ), f"the quotation is unverified: it is not in {cited}{hint}"
        if cited in self._authors or cited.startswith("S"):
            return replace(citation, check="unseen"), f"the writer could not see {cited}"
        fault = "does not exist" if cited[-1:].isdigit() else "is not the id of a message"
        return replace(citation, check="no-such-message"), f"{cited} {fault}"

    def _place(self, citation: Quote, claim: str) -> tuple[Quote, str] | None:
        """The citation with its sentence and its fault, or `None` if the cited text lacks its words."""
        places = list(islice(self._places(citation), _PLACES))
        if not places:
            return None
        quote, left_out = min(places, key=lambda place: place[1] is not None)
        cited = citation.message
        if left_out and left_out.kind != "unknown":
            fault = f"the quotation from {cited} leaves out the {left_out.kind} “{left_out.word}”"
            # A claim that states a condition of its own has cut the quotation short, but hides nothing.
            owned = (
                left_out.kind == "condition" and (own := language_of(claim)) and own.condition.search(claim)
            )
            return replace(quote, check="no-quote" if owned else "out-of-context"), fault
        if not is_substantial(citation.text):
            return citation, ""
        if left_out:
            return quote, UNREAD_LANGUAGE
        return replace(quote, check="found"), ""

    def _places(self, citation: Quote) -> Iterator[tuple[Quote, Omission | None]]:
        texts = self._texts.get(citation.message, [])
        for on_ballot, text in enumerate(texts):
            for start, end in self._searchable(text).find(citation.text):
                sentence = sentence_around(text, start, end)
                quote = replace(citation, sentence=tuple(sentence))
                nearby = texts[0] if on_ballot else text[max(0, start - 1000) : end + 1000]
                yield quote if on_ballot else replace(quote, start=start, end=end), omission(sentence, nearby)

    def _corrected(self, citation: Quote, claim: str) -> tuple[Quote, str] | None:
        """The citation under the right id, when only one seat or one document has its words."""
        made_up = MESSAGE_ID.fullmatch(citation.message) and citation.message not in self._texts
        if made_up or not is_substantial(citation.text):
            return None
        holders = [
            id_
            for id_, texts in self._texts.items()
            if any(
                may_hold(text, citation.text) and next(self._searchable(text).find(citation.text), None)
                for text in texts
            )
        ]
        # A member who quotes a document is not its author, and the words of the topic are no member's.
        sources = {each.id: each.path for each in self._context.sources if each.id in holders}
        if citation.message in self._authors and source_id(1) in sources:
            return None
        owners = sources or {id_: self._authors.get(id_, id_) for id_ in holders}
        if len(set(owners.values())) != 1:
            return None
        right, named = list(owners)[-1], named_seats(claim, self._context.names)
        if self._authors.get(citation.message) in named and owners[right] not in named:
            return None  # The claim itself gives the words to a seat that did not say them.
        return self._place(replace(citation, message=right, corrected_from=citation.message), claim)

    @cached_property
    def _source(self) -> str:
        return " ".join(self._context.source.lower().split())

    def _support(
        self, quotes: Sequence[Quote], seats: int
    ) -> tuple[Literal["quoted", "cited", "unsupported"], str]:
        """How well the citations that hold support a claim, and what they lack."""
        sound = [quote for quote in quotes if quote.is_verified]
        found = [quote for quote in sound if quote.check == "found"]
        if not quotes:
            return (
                "unsupported",
                "no member's sentence matches it" if self._matcher else "it cites no message",
            )
        if not sound:
            return "unsupported", ""
        if seats > 1 and self._seats(sound) < seats:
            return "unsupported", "agreement needs two different seats"
        if any(quote.sentence and quote.check != "found" for quote in sound):
            return "cited", ""
        if not found:
            short = any(quote.text for quote in sound)
            return (
                "cited",
                f"a quotation needs {FEWEST_WORDS} words or more" if short else "it gives no quotation",
            )
        if seats > 1 and self._seats(found) < seats:
            return "cited", "fewer than two seats are quoted"
        return "quoted", ""

    def _seats(self, quotes: Sequence[Quote]) -> int:
        """How many seats the citations come from. A source or a note is no seat."""
        return len({self._authors[quote.message] for quote in quotes if quote.message in self._authors})


def _joined(problems: Sequence[str]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, problems))) or None
