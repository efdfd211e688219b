"""Finding a quotation in a text."""

import re
import unicodedata
from bisect import bisect_left
from itertools import accumulate

from council_flow.evidence.words import WORD, terms, words

# Quotation marks and Markdown emphasis are no token, so they never make a difference.
_TOKEN = re.compile(rf"""{WORD}|[^\s"'“”‘’„«»*_`\u200b\u00ad]""")
_PLAIN = str.maketrans("’‐‑‒–—−", "'------")
_EDGES = " \t\n.,;:!?…。，\"'“”‘’"
FEWEST_WORDS = 3


class Searchable:
    """A text that matches whole words, whatever the case, spacing, emphasis and style of quotes or dashes."""

    def __init__(self, text: str) -> None:
        matches = list(_TOKEN.finditer(text))
        tokens = [_plain(match[0]) for match in matches]
        self._spans = [match.span() for match in matches]
        self._offsets = [0, *accumulate(len(token) + 1 for token in tokens)]
        self._joined = f" {' '.join(tokens)} "

    def find(self, quotation: str) -> tuple[int, int] | None:
        """The span of the text that the quotation repeats. One with words left out is not found."""
        tokens = [_plain(token) for token in _TOKEN.findall(quotation.strip(_EDGES))]
        at = self._joined.find(f" {' '.join(tokens)} ") if tokens else -1
        if at < 0:
            return None
        first = bisect_left(self._offsets, at)
        return self._spans[first][0], self._spans[first + len(tokens) - 1][1]


def is_substantial(quotation: str) -> bool:
    """Whether finding it shows anything. A word or two can be found almost anywhere."""
    return len(words(quotation)) >= FEWEST_WORDS and bool(terms(quotation))


def _plain(token: str) -> str:
    return (
        token.lower() if token.isascii() else unicodedata.normalize("NFC", token.casefold()).translate(_PLAIN)
    )
