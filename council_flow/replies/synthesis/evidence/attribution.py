"""Which seats a claim credits with a view. Naming a seat is not enough: "Security" may be the subject."""

import functools
import re
from collections import Counter
from collections.abc import Mapping

from council_flow.evidence.references import named_seats
from council_flow.replies.synthesis.evidence.languages import language_of

_SPEECH = (
    "says?|said|argue[sd]?|warn(?:s|ed)?|note[sd]|object(?:s|ed)|claim(?:s|ed)|state[sd]|writes|wrote"
    "|insist(?:s|ed)?|maintains|contend(?:s|ed)?|concede[sd]?|admit(?:s|ted)?|point(?:s|ed)? out"
    "|vote[sd]|dissent(?:s|ed)|propose[sd]?|suggest(?:s|ed)?|recommend(?:s|ed)?|(?:dis)?agree[sd]?"
    "|oppose[sd]?|believe[sd]?|thinks?|thought|puts? it"
)
_ATTITUDE = (
    "want(?:s|ed)?|prefer(?:s|red)?|holds?|held|finds?|found|fear(?:s|ed)?|worrie[sd]|doubt(?:s|ed)|sees|saw"
    "|favou?r(?:s|ed)?|back(?:s|ed)|support(?:s|ed)|reject(?:s|ed)?|accept(?:s|ed)?|ask(?:s|ed)|raise[sd]"
    "|flag(?:s|ged)|report(?:s|ed)|estimate[sd]|calls|considers|expects"
    "|(?:is|was) (?:worried|concerned|against)"
)
"""Verbs that a customer or a team may do as well as a seat, so they credit only a seat's whole name."""
_BETWEEN = (
    r"(?: \([^()]{0,40}\)| \[[MNS0-9, ]+\])?(?: (?:also|still|alone|only|both|all|now|has|had|\w+ly)){0,2}"
)
_VIEW = "view|point|objection|concern|worry|argument|position|condition|warning|dissent"
_AND = r"(?:,? and |, | & )(?:the )?"
_SENTENCE_START = re.compile(r"(?:^|[.!?。;] *)[*_]*(?:[Tt]he )?$")


def credited_seats(claim: str, names: Mapping[str, str]) -> dict[str, str]:
    """Find the seats to which a claim gives words, as in "Finance says", and the name that it uses for each.

    `names` has each seat's name by its id. One word of a name will do if no other seat has that word.
    """
    if not names:
        return {}
    seats, any_name, name_list = _name_patterns(tuple(names.items()))
    language = language_of(claim)
    foreign = language is not None and language.code != "en"
    credited: dict[str, str] = {}
    for match in name_list.finditer(claim):
        written = any_name.findall(match[0])
        before, after = claim[max(0, match.start() - 40) : match.start()], claim[match.end() :]
        if _speaks(before, after, is_whole_name=written[-1] in names.values(), foreign=foreign):
            credited |= {seats[name]: name for name in written}
    return credited


def mentioned_seats(claim: str, names: Mapping[str, str]) -> set[str]:
    """Find the seats that a claim names at all, in full or by a word of the name that is theirs alone."""
    seats, any_name, _ = _name_patterns(tuple(names.items()))
    return named_seats(claim, names) | {seats[name] for name in any_name.findall(claim)}


def _speaks(before: str, after: str, is_whole_name: bool, foreign: bool) -> bool:
    """Tell from the words on each side of a name whether the claim gives it a view.

    Part of a name counts only with a verb of speech or "according to". `foreign` means that the claim is in a
    known language other than English, where a whole name that opens a sentence is enough.
    """
    verbs = f"{_SPEECH}|{_ATTITUDE}" if is_whole_name else _SPEECH
    if re.match(rf"[*_]*{_BETWEEN} (?:{verbs})\b", after):
        return True
    if re.search(r"(?i)\baccording to (?:the )?$", before):
        return True
    if is_whole_name and _is_given_as_source(before, after):
        return True
    if not (is_whole_name and _SENTENCE_START.search(before)):
        return False
    if re.match(rf"[*_]*[:：]|['’]s (?:\w+ )?(?:{_VIEW})\b", after):
        return True
    # The verbs are English. In another language that code knows, a name that opens a sentence speaks.
    return foreign


def _is_given_as_source(before: str, after: str) -> bool:
    """Tell whether a name is a claim's source: "per X", "noted by X", "in X's view" or a last "(X)"."""
    if re.search(rf"(?i)(?:(?:^|[,.;(] ?|\bas )per|\b(?:{_SPEECH}) by) (?:the )?$", before):
        return True
    if re.search(r"(?i)\bin (?:the )?$", before) and re.match(r"['’]s (?:view|words|opinion)\b", after):
        return True
    return before.endswith("(") and re.fullmatch(r"\)\.?\s*", after) is not None


@functools.lru_cache(maxsize=8)
def _name_patterns(
    names: tuple[tuple[str, str], ...],
) -> tuple[dict[str, str], re.Pattern[str], re.Pattern[str]]:
    """Return the seat that each form of a name means, a pattern of one name, and one of a list of names.

    `names` holds pairs of a seat's id and its name. A form is the whole name, or a capitalised word of it
    that no other name has.
    """
    uses: Counter[str] = Counter()
    for _, name in names:
        uses.update(set(name.split()))
    seats: dict[str, str] = {}
    for seat, name in names:
        seats |= {word: seat for word in name.split() if uses[word] == 1 and word[0].isupper()}
    seats |= {name: seat for seat, name in names if name.strip()}
    # The longest comes first, so that "Security Engineer" is not also "Engineer".
    forms = "|".join(re.escape(form) for form in sorted(seats, key=len, reverse=True)) or "(?!)"
    one = rf"(?<![A-Za-z0-9])(?:{forms})(?![A-Za-z0-9])"
    return seats, re.compile(one), re.compile(rf"{one}(?:{_AND}{one})*")
