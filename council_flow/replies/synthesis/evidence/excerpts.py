"""Choosing the parts of a long text that the checker needs."""

from collections import Counter
from collections.abc import Sequence

from council_flow.evidence.words import sentences, terms
from council_flow.records.messages import Quote

_WHOLE = 3_000
_AROUND = 600
"""Characters. A text longer than `_WHOLE` is shown only this far to each side of the words that matter."""
_PLACES_PER_STATEMENT = 3
_FEWEST_SHARED_TERMS = 2


def excerpts(text: str, quotes: Sequence[Quote], recommendation: str) -> str:
    """Cut a long text down to what surrounds its quotations and its sentences closest to the recommendation.

    A short text is returned whole, and so is one that a claim cites without a quotation that code could
    place. The result is empty when nothing in a long text bears on a claim.
    """
    spans = [
        (quote.start, quote.end) for quote in quotes if quote.start is not None and quote.end is not None
    ]
    if len(text) <= _WHOLE or len(spans) < len(quotes):
        return text
    if recommendation:
        spans += _closest_sentences(text, recommendation)
    if not spans:
        return ""
    pieces, shown_to = [], 0
    for start, end in sorted(spans):
        first, last = max(shown_to, start - _AROUND), max(shown_to, end + _AROUND)
        if first > shown_to:
            pieces.append("\n[…]\n")
        pieces.append(text[first:last])
        shown_to = last
    if shown_to < len(text):
        pieces.append("\n[…]")
    return "".join(pieces)


def _closest_sentences(text: str, recommendation: str) -> list[tuple[int, int]]:
    """Find, for each sentence of the recommendation, the spans of the text that share most of its terms."""
    terms_at = {(start, end): set(terms(text[start:end])) for start, end in sentences(text)}
    frequency: Counter[str] = Counter()
    for found in terms_at.values():
        frequency.update(found)
    closest = []
    for start, end in sentences(recommendation):
        wanted = set(terms(recommendation[start:end]))
        weights = {}
        for span, found in terms_at.items():
            shared = sorted(wanted & found)
            if len(shared) >= _FEWEST_SHARED_TERMS:
                # A rare term says more about where a fact stands than a common one.
                weights[span] = sum(1 / frequency[term] for term in shared)
        closest += sorted(weights, key=weights.__getitem__, reverse=True)[:_PLACES_PER_STATEMENT]
    return closest
