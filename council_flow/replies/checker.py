"""The checker's rulings: whether each claim of the synthesis follows from what it cites."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from council_flow.records.messages import Answer, Claim, Quote
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.records.spec import Section
from council_flow.replies.base import Field, ReplyKind
from council_flow.replies.fields import field_key, find_object, listed, string
from council_flow.replies.schemas import object_of, one_of, some_text

Check = Literal["supported", "contradicted", "unclear"]
_CHECKS: tuple[Check, ...] = get_args(Check)
_WHOLE = 3_000
_AROUND = 600
"""Characters. A text longer than `_WHOLE` is shown only this far to each side of its quotations."""


class Checker(ReplyKind):
    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        ruling = object_of(check=one_of(_CHECKS), reason=some_text())
        return [
            Field(label, one_of(_CHECKS) if spec.profile.steered else ruling, "") for label in spec.candidates
        ]

    def in_words(self, spec: ReplySpec) -> str:
        value = f"one of {listed(_CHECKS)}"
        if not spec.profile.steered:
            value = f'{{"check": {value}, "reason": one short sentence, or empty when it is supported}}'
        return f"Reply with one JSON object and nothing else. Under each claim's id it has {value}."

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        fields, rulings = find_object(text, [field_key(label) for label in spec.candidates])[0], {}
        for label in spec.candidates:
            given = fields.get(field_key(label))
            ruling = given if isinstance(given, dict) else {"check": given}
            if (check := string(ruling.get("check")).lower()) not in _CHECKS:
                raise Unreadable(f'"{label}" needs a "check", one of {listed(_CHECKS)}')
            rulings[label] = [check, string(ruling.get("reason"))]
        return Answer(values={"rulings": rulings})

    def blank_form(self, spec: ReplySpec) -> str:
        return json.dumps({label: {"check": "", "reason": ""} for label in spec.candidates}, indent=2) + "\n"


KIND = Checker()


class Item(NamedTuple):
    """A claim of the synthesis, with what the checker reads it beside."""

    label: str
    """`C1`, ... by its place among all the claims. Rulings are stored under it."""
    section: Section
    position: int
    claim: Claim
    cited: tuple[Quote, ...]
    """Its citations of texts that the chair saw, whether or not the quotation is there."""
    choice: str | None
    """The chair's choice, for a claim that is the recommendation."""


def items_to_check(sections: Sequence[Section], synthesis: Answer) -> list[Item]:
    """The claims that cite something, and the recommendation if there is a choice to set it beside."""
    recommending = [section for section in sections if section.role == "recommendation"] or sections[:1]
    written = synthesis.sections or {}
    claims = ((s, position, claim) for s in sections for position, claim in enumerate(written.get(s.id, ())))
    items = []
    for number, (section, position, claim) in enumerate(claims, 1):
        cited = tuple(quote for quote in claim.quotes if quote.check not in ("unseen", "no-such-message"))
        choice = synthesis.choice if section in recommending else None
        if cited or choice:
            items.append(Item(f"C{number}", section, position, claim, cited, choice))
    return items


def passages(text: str, quotes: Sequence[Quote]) -> str:
    """As much of a cited text as the checker needs: all of a short one, or what surrounds each quotation."""
    spans = sorted((q.start, q.end) for q in quotes if q.start is not None and q.end is not None)
    if len(text) <= _WHOLE or len(spans) < len(quotes):
        return text
    pieces, done = [], 0
    for start, end in spans:
        first, last = max(done, start - _AROUND), max(done, end + _AROUND)
        pieces += ["\n[…]\n" * (first > done), text[first:last]]
        done = last
    return "".join(pieces) + "\n[…]" * (done < len(text))


class Ruling(NamedTuple):
    check: Check
    reason: str


def rulings_in(answer: Answer, items: Sequence[Item]) -> Iterator[tuple[Item, Ruling]]:
    """The checker's ruling on each of the items that it read."""
    stored: Mapping[str, list[str]] = answer.values["rulings"]
    return ((item, Ruling._make(stored[item.label])) for item in items if item.label in stored)
