"""The checker's reply: a ruling on each claim of the synthesis, with the words that the ruling rests on.

The checker reads each claim beside what it cites. It reads the facts that the recommendation states beside
the messages, counts and sources, and its advice beside the choice. Of a source over 3,000 characters it gets
the 600 to each side of each quotation and of the sentences closest to the recommendation, or all of it when a
claim cites it with no quotation.
"""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from council_flow.records.fences import fence
from council_flow.records.messages import Answer, Claim, Quote
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.records.spec import Section
from council_flow.replies.base import Field, ReplyKind
from council_flow.replies.fields import field_key, find_object, listed, string
from council_flow.replies.overview import Briefing, Overview
from council_flow.replies.schemas import object_of, one_of, some_text
from council_flow.replies.synthesis.briefing import counts_of, written_synthesis

Check = Literal["supported", "contradicted", "unclear"]
_CHECKS: tuple[Check, ...] = get_args(Check)


class Checker(ReplyKind):
    """A second reading of the synthesis. A model that cannot quote gives only its bare rulings."""

    is_aside = True
    failure_warning = "The checker did not answer"

    def needless_reason(self, overview: Overview) -> str | None:
        """Say why the checker is skipped if the written synthesis has nothing to check, or return `None`."""
        synthesis = written_synthesis(overview)
        if synthesis and synthesis.sections and not items_to_check(overview.format.sections, synthesis):
            return "the synthesis cites nothing and makes no choice"
        return None

    def briefing(self, name: str, overview: Overview) -> Briefing:
        """Give the checker's template the claims with the texts that they rest on, and ask about each.

        While there is no synthesis, as in a dry run, it gives every text whole, which is the worst case.
        """
        synthesis = written_synthesis(overview)
        if synthesis is None:
            # At worst the chair will cite all of every text.
            claims = []
            for text_id, (tag, text, about) in overview.texts.items():
                claims.append(fence(tag, text, id=text_id, **about))
            claims.append("[[the claims of the synthesis]]")
            variables = {"claims": claims, "has_choice": True, "has_recommendation": True}
            return Briefing(variables, ReplySpec(name, candidates=("C1",)))
        items = items_to_check(overview.format.sections, synthesis)
        variables = {
            "claims": _claims_with_their_texts(items, overview),
            "has_choice": any(item.choice for item in items),
            "has_recommendation": any(item.recommends for item in items),
        }
        return Briefing(variables, ReplySpec(name, candidates=tuple(item.label for item in items)))

    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        """List a field for each claim: a ruling, with a quotation and a reason if the model can quote."""
        ruling = one_of(_CHECKS)
        if spec.profile.writes_quotations:
            ruling = object_of(check=ruling, quote=some_text(), reason=some_text())
        return [Field(label, ruling, "") for label in spec.candidates]

    def in_words(self, spec: ReplySpec) -> str:
        request = "Reply with one JSON object and nothing else. Under each claim's id it has"
        if not spec.profile.writes_quotations:
            return f"{request} one of {listed(_CHECKS)}."
        return (
            f'{request} {{"check": one of {listed(_CHECKS)}, "quote": the sentence of the source or message '
            'that goes against the claim, copied exactly, "reason": one short sentence}. Take the quote from '
            'the claim itself only where the task says so. Leave "quote" and "reason" empty when the claim '
            "is supported. A contradiction counts only if code finds its quote."
        )

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read the ruling, reason and quotation for each claim. The quotations are not looked up here.

        Raises `Unreadable` if any claim lacks a valid ruling.
        """
        fields = find_object(text, [field_key(label) for label in spec.candidates])[0]
        rulings, quotes = {}, {}
        for label in spec.candidates:
            ruling = fields.get(field_key(label))
            if not isinstance(ruling, dict):
                ruling = {"check": ruling}
            check = string(ruling.get("check")).lower()
            if check not in _CHECKS:
                raise Unreadable(f'"{label}" needs a "check", one of {listed(_CHECKS)}')
            rulings[label] = [check, string(ruling.get("reason"))]
            quotes[label] = string(ruling.get("quote"))
        return Answer(values={"rulings": rulings, "quotes": quotes})

    def blank_form(self, spec: ReplySpec) -> str:
        form = {label: {"check": "", "quote": "", "reason": ""} for label in spec.candidates}
        return json.dumps(form, indent=2) + "\n"


KIND = Checker()


class CheckerItem(NamedTuple):
    """One question for the checker, about a claim of the synthesis."""

    label: str
    """`C1`, ... by the claim's place among all the claims. Rulings are stored under it."""
    section: Section
    position: int
    claim: Claim
    cited: tuple[Quote, ...] = ()
    """Its citations of texts that the chair saw, whether or not the quotation is there."""
    recommends: bool = False
    """Whether the claim is a recommendation, whose facts are read against all the material."""
    choice: str | None = None
    """The chair's choice, when the question is only whether the recommendation follows it."""


def items_to_check(sections: Sequence[Section], synthesis: Answer) -> list[CheckerItem]:
    """List the claims that cite something or recommend, and then the question about the chair's choice.

    That last item is there only if the chair made a choice and recommends something. When the chair made a
    choice and no section has the role `recommendation`, the first section serves as one.
    """
    recommending = [section for section in sections if section.role == "recommendation"]
    if synthesis.choice and not recommending:
        recommending = list(sections[:1])
    written = synthesis.sections or {}
    items = []
    number = 0
    for section in sections:
        for position, claim in enumerate(written.get(section.id, ())):
            number += 1
            cited = tuple(quote for quote in claim.quotes if quote.check not in ("unseen", "no-such-message"))
            if cited or section in recommending:
                items.append(
                    CheckerItem(f"C{number}", section, position, claim, cited, section in recommending)
                )
    advice = [item for item in items if item.recommends]
    if synthesis.choice and advice:
        whole = Claim("\n".join(item.claim.text for item in advice))
        items.append(CheckerItem(f"C{number + 1}", advice[0].section, 0, whole, choice=synthesis.choice))
    return items


def _claims_with_their_texts(items: Sequence[CheckerItem], overview: Overview) -> list[str]:
    """Format the blocks of the checker's prompt: each claim, after the cited texts not yet shown.

    A recommendation comes after every text and the counts. A long text may be cut down to excerpts.
    """
    # Only the checker's own prompt needs this, and every report loads this module.
    from council_flow.replies.synthesis.evidence.excerpts import excerpts

    recommendation = "\n".join(item.claim.text for item in items if item.recommends)
    unshown_texts = dict(overview.texts)
    unshown_counts = [count["block"] for count in counts_of(overview)]
    blocks = []
    for item in items:
        cited = list(dict.fromkeys(quote.message for quote in item.cited))
        # A recommendation seldom cites, and its facts may come from anything that the chair read.
        needed = list(overview.texts) if item.recommends else cited
        for text_id in needed:
            if text_id not in unshown_texts:
                continue
            tag, text, about = unshown_texts.pop(text_id)
            if tag == "source" or not recommendation:
                text = excerpts(text, _quotes_from(text_id, items), recommendation)
            if text:
                blocks.append(fence(tag, text, id=text_id, **about))
        if item.recommends:
            blocks += unshown_counts
            unshown_counts = []
            about = {"role": "recommendation", "cites": "every text above"}
        else:
            about = {"cites": " ".join(cited), "choice": item.choice or ""}
        blocks.append(fence("claim", item.claim.text, id=item.label, **about))
    return blocks


def _quotes_from(text_id: str, items: Sequence[CheckerItem]) -> list[Quote]:
    """Collect every item's citations of one text."""
    quotes = []
    for item in items:
        quotes += [quote for quote in item.cited if quote.message == text_id]
    return quotes


class RawRuling(NamedTuple):
    """What the checker said of one item, before code has looked up its words."""

    check: Check
    reason: str
    quote: str | None
    """`None` if the stored answer has no `quotes`, since its checker was asked for no words."""


def gave_words(answer: Answer) -> bool:
    """Tell whether the checker's answer has the key `quotes`, for the words that its rulings rest on.

    `Checker.parse` always stores that key, even if every quotation is empty. An answer that an earlier
    release stored may lack it.
    """
    return "quotes" in answer.values


def said_about(answer: Answer, items: Sequence[CheckerItem]) -> list[tuple[CheckerItem, RawRuling]]:
    """Pair each item with the checker's ruling in `answer`, leaving out the items that it did not rule on."""
    rulings, quotes = answer.values["rulings"], answer.values.get("quotes")
    if quotes is None:
        items = _as_asked_without_words(items)
    said = []
    for item in items:
        if item.label in rulings:
            check, reason = rulings[item.label]
            said.append((item, RawRuling(check, reason, None if quotes is None else quotes[item.label])))
    return said


def _as_asked_without_words(items: Sequence[CheckerItem]) -> list[CheckerItem]:
    """Restate the items for a stored answer that has no `quotes`.

    Its checker was asked only whether an uncited recommendation follows the chair's choice, so each such item
    is given that choice.
    """
    choice = items[-1].choice if items else None
    restated = []
    for item in items:
        only_recommends = item.recommends and not item.cited
        restated.append(item._replace(choice=choice) if only_recommends else item)
    return restated
