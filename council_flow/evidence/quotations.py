"""Finding a quotation in a text, the sentence around it, and what it leaves out of that sentence."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from council_flow.evidence.languages import Language, language_of
from council_flow.evidence.words import WORD, terms, words

FEWEST_WORDS = 3

# Quotation marks and Markdown emphasis are no token, so they never make a difference.
_TOKEN = rf"""{WORD}|[^\s"'“”‘’„«»*_`\u200b\u00ad]"""
_PLAIN = str.maketrans("’‐‑‒–—−", "'------")
_EDGES = " \t\n.,;:!?…。，！？।؟\"'“”‘’"

_REACH = 600
"""Characters. A sentence that runs further than this from a quotation is cut there, with an ellipsis."""
_STOP = (
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bapprox)(?<!\bMr)(?<!\bMs)(?<!\bDr)"
    r"[.!?؟۔।][\"'”’)*]{0,3}(?=\s|$)|[。！？]"
)
# Documents wrap their lines. A line ends a sentence only before a blank line, an item or a heading, or
# when it is too short to have been wrapped and a capital follows.
_SENTENCE_END = re.compile(
    rf"{_STOP}|\f|\n(?=[ \t\r]*(?:\n|[-+*•] |[#|]|\d+[.)] ))|(?m:^)[^\n.!?]{{0,40}}\n(?=[A-Z])"
)
_STATEMENT_END = re.compile(r"[;:；：](?!\d|//)")
_COMMA = re.compile(r",(?!\d)|[，、—]|\s[–-]\s")
_ASIDE = re.compile(r"\([^()]*\)|（[^（）]*）")
_ALTERNATIVE = re.compile(r" n?or\b")


class Searchable:
    """A text that matches whole words, whatever the case, spacing, emphasis and style of quotes or dashes."""

    def __init__(self, text: str) -> None:
        matches = list(re.finditer(_TOKEN, text))
        tokens = [_plain(match[0]) for match in matches]
        self._spans = [match.span() for match in matches]
        self._offsets = [0, *accumulate(len(token) + 1 for token in tokens)]
        self._joined = f" {' '.join(tokens)} "

    def find(self, quotation: str) -> Iterator[tuple[int, int]]:
        """Each span of the text that the quotation repeats. One with words left out is not found."""
        tokens = [_plain(token) for token in re.findall(_TOKEN, quotation.strip(_EDGES))]
        wanted, at = f" {' '.join(tokens)} ", -1
        while tokens and (at := self._joined.find(wanted, at + 1)) >= 0:
            first = bisect_left(self._offsets, at)
            yield self._spans[first][0], self._spans[first + len(tokens) - 1][1]


def may_hold(text: str, quotation: str) -> bool:
    """A quick test that spares most texts a search: a quotation's plain words must all stand in it."""
    if not (text.isascii() and quotation.isascii()):
        return True
    lowered = text.lower()
    return all(word in lowered for word in re.findall("[a-z0-9]+", quotation.lower()))


def is_substantial(quotation: str) -> bool:
    """Whether finding a quotation shows anything. A word or two can be found almost anywhere."""
    return len(words(quotation)) >= FEWEST_WORDS and bool(terms(quotation))


def _plain(token: str) -> str:
    return (
        token.lower() if token.isascii() else unicodedata.normalize("NFC", token.casefold()).translate(_PLAIN)
    )


class Sentence(NamedTuple):
    """A quotation inside its whole sentence, or sentences."""

    before: str
    quoted: str
    after: str


def sentence_around(text: str, start: int, end: int) -> Sentence:
    low, high = max(0, start - _REACH), min(len(text), end + _REACH)
    first = max(
        (m.end() for m in _SENTENCE_END.finditer(text, low, start + 4) if m.end() <= start), default=0
    )
    stops = (m.end() for m in _SENTENCE_END.finditer(text, end - 1, high + 4))
    last = next((stop for stop in stops if stop >= end), len(text))
    before = "…" * (first < low) + text[max(first, low) : start].lstrip()
    after = text[end : min(last, high)].rstrip() + "…" * (last > high)
    return Sentence(*(re.sub(r"\s+", " ", part) for part in (before, text[start:end], after)))


class Omission(NamedTuple):
    """What a quotation leaves out. `unknown` is part of a sentence in a language that code cannot read."""

    kind: Literal["negation", "condition", "unknown"]
    word: str = ""


def omission(sentence: Sentence, surroundings: str) -> Omission | None:
    """The negation or condition that governs a quotation and is not in it.

    `surroundings` is the text nearby, by which the language is told.
    """
    before, after = (_ASIDE.sub("", part) for part in (sentence.before, sentence.after))
    if not words(before + after):
        return None
    if not (language := language_of("".join(sentence) + " " + surroundings)):
        return Omission("unknown")
    # Only the statement that holds the quotation can govern it.
    for boundary in (_STATEMENT_END, language.contrast):
        before, after = boundary.split(before)[-1], boundary.split(after)[0]
    if language.contrast.match(sentence.quoted):
        before = ""
    if word := _negation(language, before, sentence.quoted, after):
        return Omission("negation", word)
    if word := _condition(language, before, sentence.quoted, after):
        return Omission("condition", word)
    return None


def _negation(language: Language, before: str, quoted: str, after: str) -> str | None:
    lead, tail = _COMMA.split(before)[-1], _COMMA.split(after)[0]
    lead = "" if language.joining.match(quoted) else language.joining.split(lead)[-1]
    tail = language.reaching.split(language.joining.split(tail)[0])[0]
    if found := language.negation.search(lead) or language.negation.search(tail):
        return found[0]
    # An earlier clause's negation reaches on through "that", and through a list that ends in "or".
    clause = re.split(rf"[,，]\s*(?:{language.joining.pattern})", before, flags=re.IGNORECASE)[-1]
    if not (found := language.negation.search(clause)):
        return None
    in_a_list = after.startswith(",") or _ALTERNATIVE.match(after)
    listed = _ALTERNATIVE.search(clause, found.end()) or (in_a_list and _ALTERNATIVE.search(after))
    return found[0] if listed or language.reaching.search(clause, found.end()) else None


def _condition(language: Language, before: str, quoted: str, after: str) -> str | None:
    next_clause = re.compile(rf"[,，]\s*(?:{language.joining.pattern})", re.IGNORECASE)
    clauses, tail = next_clause.split(before), language.joining.split(after)[0]
    opening = before.lstrip(" ,，-*>")
    found = (
        language.condition.search(clauses[-1])
        or language.condition.match(opening)
        or language.without.match(opening)
        or language.condition.search(tail)
        or (language.without.search(tail) if language.negation.search(quoted) else None)
    )
    return found[0] if found else None
