"""Checking claims against the transcript. A match shows that words were said, not that they are true."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Literal

from council_flow.evidence.matching import Matcher
from council_flow.evidence.words import WORD, terms, words
from council_flow.records.messages import Claim, Quote
from council_flow.records.replies import ReplyContext, Unreadable
from council_flow.records.spec import Section

CITATIONS = 1_000
"""The most that one synthesis may hold. Each can cost a search of a whole message."""

_FAULTS = {
    "not-found": "the quotation is unverified: it is not in {}",
    "unseen": "the writer could not see {}",
    "no-such-message": "{} does not exist",
}


def is_verified(quote: Quote) -> bool:
    """Whether a citation passed every check that applied to it."""
    return quote.check not in _FAULTS


class Evidence:
    """Checks the claims of one synthesis. With `search`, code also looks for supporting sentences."""

    def __init__(self, context: ReplyContext, search: bool = False) -> None:
        self._context = context
        self._matcher = Matcher(context.seen, context.source) if search else None
        self._texts = {m.id: m.text for m in context.seen} | {note.id: note.text for note in context.notes}
        self._beside = {
            m.id: [v for v in m.answer.values.values() if isinstance(v, str)] for m in context.seen
        }
        """The words that a seat wrote on its ballot, beside its text. A quotation from them has no span."""
        self._authors = {message.id: message.persona for message in context.everything}
        self._searchable: dict[str, Searchable] = {}
        self._checked = 0

    def claim(self, section: Section, text: str, citations: Sequence[Quote]) -> Claim:
        with_words = {citation.message for citation in citations if citation.text}
        distinct = (c for c in dict.fromkeys(citations) if c.text or c.message not in with_words)
        quotes = [self._check(citation) for citation in distinct]
        faults = [self._fault(quote) for quote in quotes if not is_verified(quote)]
        if not section.cite:
            return Claim(text, tuple(quotes), None, _joined(faults))
        seats = 2 if section.role == "agreement" else 1
        if self._matcher:
            matches = self._matcher.quotes(text, seats)
            quotes.extend(dict.fromkeys(quote for found in matches for quote in found))
            if any(matches) and not all(matches):
                faults.append("only part of it matches a member's words")
        support, lack = self._support(quotes, seats)
        if faults and support == "quoted":
            support = "cited"
        return Claim(text, tuple(quotes), support, _joined([*faults, lack]))

    def _check(self, citation: Quote) -> Quote:
        self._checked += 1
        if self._checked > CITATIONS:
            raise Unreadable(f"the synthesis holds more than the limit of {CITATIONS:,} citations")
        cited = citation.message
        if cited not in self._texts:
            return replace(citation, check="unseen" if cited in self._authors else "no-such-message")
        if not citation.text:
            return citation
        if cited not in self._searchable:
            self._searchable[cited] = Searchable(self._texts[cited])
        span = self._searchable[cited].find(citation.text)
        if span is None:
            beside = (Searchable(text).find(citation.text) for text in self._beside.get(cited, ()))
            return replace(
                citation, check="found" if any(beside) and is_substantial(citation.text) else "not-found"
            )
        if not is_substantial(citation.text):
            return citation
        return replace(citation, check="found", start=span[0], end=span[1])

    def _fault(self, quote: Quote) -> str:
        fault = _FAULTS[quote.check].format(quote.message)
        if quote.check == "not-found" and is_substantial(quote.text) and quote.text.lower() in self._source:
            return f"{fault}, but in the topic or context"
        return fault

    @cached_property
    def _source(self) -> str:
        return " ".join(self._context.source.lower().split())

    def _support(
        self, quotes: Sequence[Quote], seats: int
    ) -> tuple[Literal["quoted", "cited", "unsupported"], str]:
        """How well the citations that hold support a claim, and what they lack."""
        sound = [quote for quote in quotes if is_verified(quote)]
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
        """How many seats the citations come from. A note is evidence, but its writer holds no seat."""
        return len({self._authors[quote.message] for quote in quotes if quote.message in self._authors})


def _joined(problems: Sequence[str]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, problems))) or None


# Quotation marks and Markdown emphasis are no token, so they never make a difference.
_TOKEN = rf"""{WORD}|[^\s"'“”‘’„«»*_`\u200b\u00ad]"""
_PLAIN = str.maketrans("’‐‑‒–—−", "'------")
_EDGES = " \t\n.,;:!?…。，\"'“”‘’"
FEWEST_WORDS = 3


class Searchable:
    """A text that matches whole words, whatever the case, spacing, emphasis and style of quotes or dashes."""

    def __init__(self, text: str) -> None:
        matches = list(re.finditer(_TOKEN, text))
        tokens = [_plain(match[0]) for match in matches]
        self._spans = [match.span() for match in matches]
        self._offsets = [0, *accumulate(len(token) + 1 for token in tokens)]
        self._joined = f" {' '.join(tokens)} "

    def find(self, quotation: str) -> tuple[int, int] | None:
        """The span of the text that the quotation repeats. One with words left out is not found."""
        tokens = [_plain(token) for token in re.findall(_TOKEN, quotation.strip(_EDGES))]
        at = self._joined.find(f" {' '.join(tokens)} ") if tokens else -1
        if at < 0:
            return None
        first = bisect_left(self._offsets, at)
        return self._spans[first][0], self._spans[first + len(tokens) - 1][1]


def is_substantial(quotation: str) -> bool:
    """Whether finding a quotation shows anything. A word or two can be found almost anywhere."""
    return len(words(quotation)) >= FEWEST_WORDS and bool(terms(quotation))


def _plain(token: str) -> str:
    return (
        token.lower() if token.isascii() else unicodedata.normalize("NFC", token.casefold()).translate(_PLAIN)
    )
