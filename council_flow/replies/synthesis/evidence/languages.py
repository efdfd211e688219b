"""Which language a text is in, among those whose negations and conditions code can read."""

import functools
import re
from pathlib import Path

from council_flow.evidence.words import words

_SAMPLE = 4_000
"""Characters. A text's language is told from this many."""
_FEWEST_WORDS = 12
"""A text of plain ASCII that is shorter may be English without one common word."""
_COMMON_SHARE = 0.06
_CODE_SYNTAX = re.compile(r"\w[(\[]|\w ?[-+*/:=!<>]?= ?\S|[{}]")
_PHRASE = re.compile(r"(?<![\w.])[a-z]+ [a-z]+ [a-z]+(?![\w(\[]| ?=)", re.IGNORECASE)
"""Three plain words in a row, as prose has them."""


class Language:
    """The patterns of one language, each compiled when it is first used. languages.toml explains them."""

    def __init__(self, code: str, spaced: bool, **patterns: str) -> None:
        """Keep the patterns by name. With `spaced`, they match only whole words."""
        self.code, self._patterns = code, patterns
        self._shape = r"(?<!\w)(?:{})(?!\w)" if spaced else "{}"

    def __getattr__(self, name: str) -> re.Pattern[str]:
        """Compile the pattern with this name, such as `negation`."""
        if name not in self._patterns:
            raise AttributeError(name)
        return re.compile(self._shape.format(self._patterns[name]), re.IGNORECASE)


def language_of(text: str) -> Language | None:
    """Tell which language a text is written in. Return `None` if code cannot read it."""
    sample = text[:_SAMPLE]
    hits = {code: len(language.common.findall(sample)) for code, language in _languages().items()}
    best, length = max(hits, key=hits.__getitem__), len(words(sample))
    is_short = length < _FEWEST_WORDS
    fewest_hits = max(1 if is_short else 2, _COMMON_SHARE * length)
    if hits[best] >= fewest_hits:
        return _languages()[best]
    # Code, tables and terse notes have few common words, and what words they have are English.
    if sample.isascii() and (hits["en"] or is_short):
        return _languages()["en"]
    return None


def language_of_code(text: str) -> Language | None:
    """Return English, the language of keywords, for source code with no prose in it, and else `None`."""
    if text.isascii() and _CODE_SYNTAX.search(text) and not _PHRASE.search(text):
        return _languages()["en"]
    return None


def is_english(text: str) -> bool:
    language = language_of(text)
    return language is not None and language.code == "en"


@functools.cache
def _languages() -> dict[str, Language]:
    """Load the languages of languages.toml, by their codes."""
    import tomllib

    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {code: Language(code, **patterns) for code, patterns in listed.items()}
