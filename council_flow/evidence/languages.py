"""Which language a text is in, among those whose negations and conditions code can read."""

import functools
import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from council_flow.evidence.words import words

_SAMPLE = 4_000
"""Characters. A text's language is told from this many."""
_FEWEST_WORDS = 12
"""A text of plain ASCII that is shorter may be English without one common word."""
_COMMON_SHARE = 0.06


class Language(NamedTuple):
    """The patterns of one language. languages.toml explains each."""

    code: str
    common: re.Pattern[str]
    negation: re.Pattern[str]
    reaching: re.Pattern[str]
    condition: re.Pattern[str]
    without: re.Pattern[str]
    joining: re.Pattern[str]
    contrast: re.Pattern[str]


def language_of(text: str) -> Language | None:
    """The language that a text is written in, or `None` if code cannot read it."""
    sample = text[:_SAMPLE]
    hits = {code: len(each.common.findall(sample)) for code, each in _languages().items()}
    best, length = max(hits, key=hits.__getitem__), len(words(sample))
    if hits[best] >= max(1 if length < _FEWEST_WORDS else 2, _COMMON_SHARE * length):
        return _languages()[best]
    # Code, tables and terse notes have few common words, and what words they have are English.
    return _languages()["en"] if sample.isascii() and (hits["en"] or length < _FEWEST_WORDS) else None


def is_english(text: str) -> bool:
    language = language_of(text)
    return language is not None and language.code == "en"


@functools.cache
def _languages() -> dict[str, Language]:
    languages = {}
    for code, patterns in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items():
        shape = r"(?<!\w)(?:{})(?!\w)" if patterns.pop("spaced") else "{}"
        compiled = {name: re.compile(shape.format(each), re.IGNORECASE) for name, each in patterns.items()}
        languages[code] = Language(code, **compiled)
    return languages
