"""Which messages a text refers to."""

import functools
import re
from collections.abc import Mapping

from council_flow.records.messages import Quote
from council_flow.records.replies import ReplyContext, ReplySpec

_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
_ID = rf"{_START}[MN][0-9]{{3,5}}{_END}"
# Past S099 a source's id needs its bracket, since S100 is as likely to name a product.
_SOURCE_ID = rf"{_START}(?:S0[0-9]{{2}}|(?<=\[)S[0-9]{{3,5}}){_END}"
_LETTERS = rf"[A-Z]{{1,3}}[0-9]{{0,4}}{_END}"

MESSAGE_ID = re.compile(_ID)
LABELS = re.compile(
    rf"{_START}(?i:response)(?:s {_LETTERS}(?:(?:,? and |,? or |, | & ){_LETTERS})*| {_LETTERS})"
)
"""`Response A`, `Response B2`, or `Responses A and C`."""

_ID_OR_QUOTATION = re.compile(rf'({_ID}|{_SOURCE_ID})|["“]([^"“”]*)["”]')
_ID_THEN_QUOTATION = re.compile(
    r"[\])]?(?:,? (?:says|said|writes|wrote|argues|argued|notes|noted))?[\s:,(—–-]*"
)
_QUOTATION_THEN_ID = re.compile(r"[\s,(\[—–-]*(?:(?:in|from) \[?)?")


def cited_messages(text: str, ask: ReplySpec, context: ReplyContext) -> tuple[str, ...]:
    """List the other seats' visible messages that a turn refers to, in plan order."""
    others = [message for message in context.seen if message.persona != context.persona]
    if not others:
        return ()
    if ask.labels:
        letters = {found for match in LABELS.finditer(text) for found in re.findall(_LETTERS, match[0][9:])}
        cited = {message for label, message in ask.labels.items() if label.rpartition(" ")[2] in letters}
    else:
        cited = set(MESSAGE_ID.findall(text))
        # A name stands for that seat's latest message, unless the text says which one it means.
        named = named_seats(text, context.names) - {m.persona for m in others if m.id in cited}
        cited |= set({m.persona: m.id for m in others if m.persona in named}.values())
    return tuple(message.id for message in others if message.id in cited)


def named_seats(text: str, names: Mapping[str, str]) -> set[str]:
    """Find the seats that a text names. A one-word name needs its capital: "the operator" may be anyone."""
    pattern, seats = _name_pattern(tuple(names.items()))
    named = set()
    for written in set(pattern.findall(text)):
        key = _name_key(written)
        if key in seats and (" " in key or written == names[seats[key]] or not written.islower()):
            named.add(seats[key])
    return named


def inline_citations(text: str) -> list[Quote]:
    """Find each id in a text, with any quotation beside it: `[M003]`, `M003 "words"`, `"words" (M003)`."""
    marks = list(_ID_OR_QUOTATION.finditer(text))
    quoted: dict[int, list[str]] = {index: [] for index, mark in enumerate(marks) if mark[1]}
    for index, mark in enumerate(marks):
        if mark[1]:
            continue
        owners = []
        if index - 1 in quoted and _ID_THEN_QUOTATION.fullmatch(text, marks[index - 1].end(), mark.start()):
            owners.append(index - 1)
        if index + 1 in quoted and _QUOTATION_THEN_ID.fullmatch(text, mark.end(), marks[index + 1].start()):
            owners.append(index + 1)
        if owners:
            quoted[min(owners, key=lambda owner: len(quoted[owner]))].append(mark[2])
    return [Quote(marks[index][1], words) for index, found in quoted.items() for words in found or [""]]


def _name_key(name: str) -> str:
    return " ".join(name.casefold().replace("-", " ").split())


@functools.lru_cache(maxsize=8)
def _name_pattern(names: tuple[tuple[str, str], ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    seats = {_name_key(form): seat for seat, name in names for form in (seat, name) if _name_key(form)}
    # The longest comes first, so that "Security Engineer" is not also "Engineer".
    forms = ("[ -]".join(map(re.escape, key.split())) for key in sorted(seats, key=len, reverse=True))
    return re.compile(rf"{_START}(?:{'|'.join(forms)}){_END}", re.IGNORECASE), seats
