"""Finding weighted words and phrases in a text, in time linear in its length."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from math import log

from council_flow.evidence.words import stem

# Closing punctuation is a word of its own, so that no phrase runs from one clause into the next.
_WORD = re.compile(r"[^\W_]+(?:&[^\W_]+|\+\+|#)?|[$€£¥]|@@|[.?!,;:](?!\S)")
_BRITISH = re.compile(r"(?<=...)is(?=(?:e[sd]?|ing|ations?)$)")
_LONGEST_WORD = 30
_MOST_FOR_REPEATS = 2.0

_Term = tuple[str, ...]


@dataclass(frozen=True)
class Found:
    """A term as the text first spells it, with its weight raised a little for repeats."""

    text: str
    score: float


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


class Vocabulary:
    """Terms that each count towards one or more labels."""

    def __init__(self, entries: Iterable[tuple[str, str, float]]) -> None:
        """`entries` are a label, terms separated by commas, and the weight of each."""
        self._weights: dict[_Term, dict[str, float]] = {}
        for label, line, weight in entries:
            for words in filter(None, map(split_words, line.split(","))):
                self._weights.setdefault(tuple(words), {})[label] = weight
        self._openings = {term[:length] for term in self._weights for length in range(1, len(term))}
        self._by_start: dict[str, list[str]] = {}
        for word in {word for term in self._weights for word in term}:
            self._by_start.setdefault(_american(word)[:-1], []).append(word)

    def find(self, words: list[str]) -> dict[str, list[Found]]:
        """The terms among `words`, by label. Labels and terms are in order of first mention."""
        times: Counter[_Term] = Counter()
        spelling: dict[_Term, str] = {}
        for start, term in self._matches(words):
            times[term] += 1
            if term not in spelling:
                spelling[term] = " ".join(words[start : start + len(term)])
        found: dict[str, list[Found]] = {}
        for term, text in spelling.items():
            repeats = min(_MOST_FOR_REPEATS, 1 + log(times[term]) / 3)
            for label, weight in self._weights[term].items():
                if weight:
                    found.setdefault(label, []).append(Found(text, weight * repeats))
        return found

    def _readings(self, word: str) -> list[str]:
        """The listed words that `word` is a form of, the closest first.

        A form has the same stem, and starts with all but the last letter of the listed word. The stem alone
        would take "markets" for "marketing", and every listed word would have to be stemmed at start-up.
        """
        word = _american(word)
        starts = (word[:length] for length in range(min(len(word), _LONGEST_WORD), -1, -1))
        near = (listed for start in starts for listed in self._by_start.get(start, ()))
        forms = (each for each in near if each == word or stem(_american(each)) == stem(word))
        shared = {each: len(each) - (not word.startswith(_american(each))) for each in forms}
        return sorted(shared, key=lambda each: (-shared[each], len(each), each))

    def _matches(self, words: list[str]) -> Iterator[tuple[int, _Term]]:
        """The longest term at each word, unless it lies wholly inside the one before."""
        readings = cache(self._readings)

        @cache
        def extend(openings: tuple[_Term, ...], word: str) -> tuple[tuple[_Term, ...], _Term]:
            """The openings of terms that go on with `word`, and the closest term that it completes."""
            longer = [(*opening, listed) for opening in openings for listed in readings(word)]
            whole = next((term for term in longer if term in self._weights), ())
            return tuple(term for term in longer if term in self._openings), whole

        end = 0
        for start, word in enumerate(words):
            (openings, longest), index = extend(((),), word), start + 1
            while openings and index < len(words):
                openings, term = extend(openings, words[index])
                longest, index = term or longest, index + 1
            if longest and start + len(longest) > end:
                end = start + len(longest)
                yield start, longest


def _american(word: str) -> str:
    """The word with `-ise` spelt `-ize`, which is the ending that the stemmer knows."""
    return _BRITISH.sub("iz", word) if "is" in word else word
