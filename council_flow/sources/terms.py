"""How text and queries become search terms: folding, splitting identifiers, and other forms of a word."""

import functools
import re
import string
import unicodedata
from collections.abc import Callable
from itertools import pairwise

MOST_WORDS = 24
_COMMON_WORDS = (
    "a an and are as at be by do does for from how in is it of on or that the this to what when where which"
)
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])")
"""A character of a script that need not put spaces between words. Each is indexed as a word."""
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u0305\u0307-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200c\u200d\u2060]|(?<![иИ])\u0306"
)
"""What people leave out when they type: accents, Hebrew and Arabic vowels, soft hyphens and joiners.

The breve of the Cyrillic short i stays, since the stemmers need that letter.
"""
_PLAIN_LETTERS = {"ı": "i", "ł": "l", "ø": "o", "đ": "d", "œ": "oe", "æ": "ae"}
_SHAPES = bytes.maketrans(
    (string.ascii_lowercase + string.digits + string.ascii_uppercase).encode(), b"a" * 36 + b"A" * 26
)
_HUMP = re.compile(b"A(?:(?<=aA)|(?<=AA)(?=aa))")
_LINE_END_HYPHEN = re.compile("- ?\n[ \t]*(?=[^\\W\\d_])(\\w{1,40})")
_LAST_WORD = re.compile(r"[^\W\d_]+\Z")

_STEMMERS = {
    "LATIN": "german french spanish portuguese italian dutch swedish danish norwegian finnish hungarian "
    "polish czech romanian turkish",
    "CYRILLIC": "russian ukrainian",
    "GREEK": "greek",
    "ARABIC": "arabic persian",
    "ARMENIAN": "armenian",
    "DEVANAGARI": "hindi nepali",
    "TAMIL": "tamil",
}
"""The Snowball stemmers for each script. The index itself stems English."""
_ATTACHED_WORDS = {"ARABIC": "ال وال بال فال كال لل و ب ل", "HEBREW": "ה ו ב ל מ ש כ וה"}
"""The articles, conjunctions and prepositions that a script joins to the front of a word."""
_SHORTEST_STEM = 3
_LONGEST_WORD = 40
_LONGEST_ENDING = 3


def fold(text: str) -> str:
    """Spell text as it is indexed: identifiers in separate words, and no ligatures or accents."""
    return fold_letters(_split_identifiers(text))


def _split_identifiers(text: str) -> str:
    """Put a space before the R of `getRate` and the S of `HTTPServer`.

    It searches the text's shape, such as `aaaAaaa`, since one letter is found far faster than a class.
    """
    shape = text.encode("ascii", "replace").translate(_SHAPES)
    pieces = []
    start = 0
    for hump in _HUMP.finditer(shape):
        end = hump.start()
        pieces.append(text[start:end])
        start = end
    pieces.append(text[start:])
    return " ".join(pieces)


def fold_letters(text: str) -> str:
    """Remove differences of case, accents and ligatures, and space out scripts that have no spaces.

    Text that is all ASCII is returned unchanged, capitals included, since SQLite folds that itself.
    """
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKD", text).casefold()
    text = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", text))
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return " ".join(_UNSPACED.split(text))


def hyphenated_words(text: str) -> list[tuple[int, str]]:
    """Find each word that a hyphen breaks at a line's end. Return where it starts, and the whole word."""
    text = text.replace("\u2010", "-").replace("\u00ad", "-")
    words = []
    for hyphen in _LINE_END_HYPHEN.finditer(text):
        first_half = _LAST_WORD.search(text, max(hyphen.start() - _LONGEST_WORD, 0), hyphen.start())
        if first_half:
            words.append((first_half.start(), first_half[0] + hyphen[1]))
    return words


def query_words(query: str) -> list[str]:
    """Pick the first `MOST_WORDS` distinct words of a query. An identifier stays whole.

    Common English words are left out, unless the query has no others.
    """
    words = [word for word in dict.fromkeys(query.split()) if re.search(r"[^\W_]", word)]
    common = _COMMON_WORDS.split()
    telling = [word for word in words if word.lower() not in common]
    return (telling or words)[:MOST_WORDS]


def tokens_of(text: str) -> list[str]:
    """Split folded text into lower-case tokens as the index does: at all but letters, digits and marks."""
    kept = [character if unicodedata.category(character)[0] in "LNM" else " " for character in text]
    return "".join(kept).lower().split()


def parts_of(word: str) -> list[str]:
    """Split an identifier into its words or, in a script without spaces, into pairs of characters."""
    tokens = tokens_of(fold(word))
    if len(tokens) > 1 and _UNSPACED.search(word):
        return [" ".join(pair) for pair in pairwise(tokens)]
    return tokens


def spellings_of(word: str) -> list[str]:
    """List the phrases under which a word may be indexed, as `JavaScript` is under `java script`."""
    whole = " ".join(tokens_of(fold_letters(word)))
    in_parts = " ".join(tokens_of(fold(word)))
    return list(dict.fromkeys([whole, in_parts]))


def splits_of(word: str) -> list[str]:
    """Split a word in two at each place, since `javascript` lacks the capital at which the index split it.

    Each split is one phrase, such as `java script`. Return [] for a word that is too long, is not ASCII
    letters and digits, or already has such a capital.
    """
    whole = " ".join(tokens_of(fold_letters(word)))
    if not (whole.isascii() and whole.isalnum()) or len(whole) > _LONGEST_WORD or fold(word) != word:
        return []
    return [f"{whole[:place]} {whole[place:]}" for place in range(1, len(whole) - 1)]


def identifiers_in(query: str) -> list[str]:
    """Pick the names of several words, such as `getRate`, which the index cannot tell from `get_rate`."""
    names = re.findall(r"\w+", query, re.ASCII)
    return [name for name in names if "_" in name or fold(name) != name][:MOST_WORDS]


def inflections_of(word: str, terms_starting: Callable[[str], list[str]]) -> list[str]:
    """Find the indexed terms that share a word's stem in some language of its script.

    No language is guessed, since a query is too short for that and a library may mix several. The stems
    themselves are returned too. `terms_starting` lists the indexed terms that have a prefix. Return [] for a
    word that has a digit or several parts, or is too short or too long.
    """
    tokens = tokens_of(fold(word))
    if len(tokens) != 1 or not _SHORTEST_STEM <= len(tokens[0]) <= _LONGEST_WORD:
        return []
    (token,) = tokens
    if any(map(str.isdigit, token)):
        return []
    script = unicodedata.name(token[0], "").partition(" ")[0]
    attached = ["", *_ATTACHED_WORDS.get(script, "").split()]
    if script not in _STEMMERS:
        return _with_other_endings(token, attached, terms_starting)
    as_typed = "".join(tokens_of(unicodedata.normalize("NFC", word)))
    found = []
    for stem_of in _stemmers(script):
        # A stemmer knows endings by their accents, which the indexed terms have lost.
        stems = dict.fromkeys([fold_letters(stem_of(as_typed)), fold_letters(stem_of(token))])
        for stem in stems:
            if len(stem) < _SHORTEST_STEM:
                continue
            found.append(stem)
            for front in attached:
                for term in terms_starting(front + stem):
                    if any(fold_letters(stem_of(form)) in stems for form in _unstemmed(term, front)):
                        found.append(term)
    return list(dict.fromkeys(found))


def _unstemmed(term: str, front: str) -> list[str]:
    """List the words that an indexed term may stand for, without the attached prefix `front`.

    The index drops a last `s` as if it were an English plural's, so an ASCII word is also listed with one.
    """
    word = term.removeprefix(front)
    return [word, f"{word}s"] if word.isascii() else [word]


def _with_other_endings(
    token: str, attached: list[str], terms_starting: Callable[[str], list[str]]
) -> list[str]:
    """Find the terms that differ from a word only by a short ending, in a script that has no stemmer.

    `attached` lists the prefixes, such as articles, that the word or a term may have in front.
    """
    found = []
    for bare in dict.fromkeys(map(token.removeprefix, attached)):
        stem = bare[: max(len(bare) - 2, _SHORTEST_STEM)]
        if len(stem) < _SHORTEST_STEM:
            continue
        for front in attached:
            longest = len(front + bare) + _LONGEST_ENDING
            found += [term for term in terms_starting(front + stem) if len(term) <= longest]
    return list(dict.fromkeys(found))


def _stemmers(script: str) -> list[Callable[[str], str]]:
    """Make the stemmers of a script. They have state, so threads cannot share them."""
    import snowballstemmer  # type: ignore[import-untyped]

    installed = snowballstemmer.algorithms()
    languages = [language for language in _STEMMERS[script].split() if language in installed]
    return [functools.cache(snowballstemmer.stemmer(language).stemWord) for language in languages]
