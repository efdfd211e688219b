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


def cited_messages(text: str, spec: ReplySpec, context: ReplyContext) -> tuple[str, ...]:
    """List the ids of the other seats' visible messages that a reply's text refers to, in plan order.

    Where the prompt labelled the messages, only those labels count. Otherwise a message's id counts, and so
    does a seat's name, which stands for its latest message unless one of its ids is cited.
    """
    others = [message for message in context.seen if message.persona != context.persona]
    if not others:
        return ()
    if spec.labels:
        cited = _cited_by_label(text, spec.labels)
    else:
        cited = set(MESSAGE_ID.findall(text))
        # A name stands for that seat's latest message, unless the text says which one it means.
        cited_seats = {message.persona for message in others if message.id in cited}
        latest_of = {message.persona: message.id for message in others}
        for seat in named_seats(text, context.names) - cited_seats:
            if seat in latest_of:
                cited.add(latest_of[seat])
    return tuple(message.id for message in others if message.id in cited)


def _cited_by_label(text: str, labels: Mapping[str, str]) -> set[str]:
    """Find the ids of the messages that a text names by their anonymous labels, such as `Response A`."""
    letters = set()
    for match in LABELS.finditer(text):
        letters.update(re.findall(_LETTERS, match[0][len("Response ") :]))
    return {message_id for label, message_id in labels.items() if label.rpartition(" ")[2] in letters}


def named_seats(text: str, names: Mapping[str, str]) -> set[str]:
    """Return the ids of the seats that a text names, by name or by id. `names` maps ids to names.

    A single word in lower case does not count, since "the operator" may be anyone, unless the seat's name is
    spelt just so.
    """
    pattern, seats = _name_pattern(tuple(names.items()))
    named = set()
    for written in set(pattern.findall(text)):
        key = _name_key(written)
        if key in seats and (" " in key or written == names[seats[key]] or not written.islower()):
            named.add(seats[key])
    return named


def inline_citations(text: str) -> list[Quote]:
    """Find each id in a text, with any quotation beside it: `[M003]`, `M003 "words"`, `"words" (M003)`.

    An id with no quotation gives a `Quote` with no words, and one with several gives a `Quote` for each.
    """
    marks = list(_ID_OR_QUOTATION.finditer(text))
    # The quotations of each id, by the id's place among the marks.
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
            # Between two ids, it goes to the one that has fewer quotations so far.
            owner = min(owners, key=lambda candidate: len(quoted[candidate]))
            quoted[owner].append(mark[2])
    citations = []
    for index, quotations in quoted.items():
        citations += [Quote(marks[index][1], words) for words in quotations or [""]]
    return citations


def _name_key(name: str) -> str:
    """Normalise a name's case, hyphens and spaces."""
    return " ".join(name.casefold().replace("-", " ").split())


@functools.lru_cache(maxsize=8)
def _name_pattern(names: tuple[tuple[str, str], ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    """Return a pattern of any seat's id or name, and the seat that each `_name_key` means."""
    seats = {}
    for seat, name in names:
        for key in (_name_key(seat), _name_key(name)):
            if key:
                seats[key] = seat
    # The longest comes first, so that "Security Engineer" is not also "Engineer".
    forms = ("[ -]".join(map(re.escape, key.split())) for key in sorted(seats, key=len, reverse=True))
    return re.compile(rf"{_START}(?:{'|'.join(forms)}){_END}", re.IGNORECASE), seats
