"""Finding weighted words and phrases in a text, in time linear in its length."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import log

# Closing punctuation is a word of its own, so that no phrase runs from one clause into the next.
_WORD = re.compile(r"[^\W_]+(?:&[^\W_]+|\+\+|#)?|[$€£¥]|@@|[.?!,;:](?!\S)")
_VERB_ENDING = re.compile(r"(?:ing|(?<!e)ed)$")
_BRITISH = re.compile(r"(?<=...)is(?=e$|ation|$)")
_VOWEL = re.compile("[aeiouy]")
_MOST_FOR_REPEATS = 2.0

_Stems = tuple[str, ...]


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
        terms = [
            (label, words, weight)
            for label, line, weight in entries
            for words in map(split_words, line.split(","))
            if words
        ]
        self._listed = {words[0] for _, words, _ in terms if len(words) == 1}
        stem_of = self._stems(word for _, words, _ in terms for word in words)
        self._weights: dict[_Stems, dict[str, float]] = {}
        self._longest: dict[str, int] = {}
        for label, words, weight in terms:
            key = tuple(stem_of[word] for word in words)
            self._weights.setdefault(key, {})[label] = weight
            self._longest[key[0]] = max(len(key), self._longest.get(key[0], 0))

    def find(self, words: list[str]) -> dict[str, list[Found]]:
        """The terms among `words`, by label. Labels and terms are in order of first mention."""
        stem_of = self._stems(words)
        times: Counter[_Stems] = Counter()
        spelling: dict[_Stems, str] = {}
        for start, key in self._matches(tuple(stem_of[word] for word in words)):
            times[key] += 1
            if key not in spelling:
                spelling[key] = " ".join(words[start : start + len(key)])
        found: dict[str, list[Found]] = {}
        for key, text in spelling.items():
            repeats = min(_MOST_FOR_REPEATS, 1 + log(times[key]) / 3)
            for label, weight in self._weights[key].items():
                if weight:
                    found.setdefault(label, []).append(Found(text, weight * repeats))
        return found

    def _matches(self, stems: _Stems) -> Iterator[tuple[int, _Stems]]:
        """The longest term at each word, unless it lies wholly inside the one before."""
        end = 0
        for start, stem in enumerate(stems):
            if stem in self._longest:
                for stop in range(min(start + self._longest[stem], len(stems)), max(start, end), -1):
                    if stems[start:stop] in self._weights:
                        end = stop
                        yield start, stems[start:stop]
                        break

    def _stems(self, words: Iterable[str]) -> dict[str, str]:
        return {word: self._stem(word) for word in set(words)}

    def _stem(self, word: str) -> str:
        """Drop English endings. A form listed as a term keeps its own, since it may mean something else."""
        if len(word) > 2 and word[-1] == "s" and word[-2] != "s" and word not in self._listed:
            word = word[:-1]
        if word.endswith(("ing", "ed")) and word not in self._listed:
            root = _VERB_ENDING.sub("", word)
            if len(root) > 2 and _VOWEL.search(root):
                doubled = len(root) > 3 and root[-1] == root[-2] and root[-1] not in "flsz"
                word = root[:-1] if doubled else root
        if len(word) > 3:
            word = word[:-1] + "i" if word[-1] == "y" else word.removesuffix("e")
        return _BRITISH.sub("iz", word) if "is" in word else word
