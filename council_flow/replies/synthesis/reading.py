"""Reading a synthesis, from JSON or from a host's Markdown, into claims that code has checked."""

import json
import re
from itertools import chain
from typing import Any, NamedTuple

from council_flow.evidence.references import inline_citations
from council_flow.records.messages import Answer, Quote
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.records.spec import Section
from council_flow.replies.fields import Fields, field_key, find_object, listed, read_choice, shown, string
from council_flow.replies.markdown import list_items
from council_flow.replies.synthesis.evidence.claims import Evidence
from council_flow.replies.synthesis.outline import SynthesisOutline, read_outline
from council_flow.replies.synthesis.sections import OTHER

_NOTHING = ("", "none", "n/a", "nothing")
_LOOSE_ID = re.compile(r"\[?([MNS])0*([0-9]{1,5})\]?", re.IGNORECASE)
_JSON_START = re.compile(r"(?:```\w*\s*)?\{")


class _UncheckedSynthesis(NamedTuple):
    """A reply divided into its parts, before any check."""

    choice: Any
    reason: str
    sections: Fields
    """Whatever was written for each section, by the section's id."""
    other: list[str]
    """The texts that belong to no section."""


def read_from_model(spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
    """Read a model's synthesis, which must have every section. Any prose around its JSON is dropped.

    Its claims are checked, and a failed check is recorded on the claim. Raises `Unreadable` for a malformed
    reply, a missing section, an empty recommendation or an invalid choice.
    """
    unchecked, _ = _from_json(spec, text)
    answer = _checked_answer(spec, context, unchecked)
    written = answer.sections or {}
    absent = [section.id for section in spec.sections if section.id not in written]
    if absent:
        raise Unreadable(f'"sections" lacks {listed(absent)}')
    required = [section.id for section in spec.sections if section.role == "recommendation"]
    empty = [section_id for section_id in required if not written[section_id]]
    if empty:
        raise Unreadable(f"{listed(empty)} must not be empty")
    return answer


def read_from_host(spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
    """Read a host's synthesis, which may be Markdown and may lack sections. All of its text is kept.

    Its claims are checked as a model's are. Raises `Unreadable` if it is malformed, says nothing, or lacks a
    valid choice where there are options.
    """
    text = string(text)
    if not _JSON_START.match(text):
        outline = read_outline(text, spec.sections, voted=bool(spec.options))
        is_json_after_prose = not outline.sections and '"sections"' in text
        if not is_json_after_prose:
            return _checked_answer(spec, context, _from_outline(spec, outline))
    unchecked, prose_around = _from_json(spec, text)
    unchecked.other.append(prose_around)
    return _checked_answer(spec, context, unchecked)


def _from_json(spec: ReplySpec, text: str) -> tuple[_UncheckedSynthesis, str]:
    """Divide a JSON reply into its parts, and return them with the prose around the JSON.

    A section may bear its title in place of its id, and may stand outside `sections`.
    """
    section_ids = {}
    for section in spec.sections:
        section_ids[field_key(section.title)] = section_ids[field_key(section.id)] = section.id
    wanted = ["sections", *(field_key(section.id) for section in spec.sections)]
    fields, prose_around = find_object(text, wanted)
    choice, reason = fields.get("choice"), string(fields.get("reason"))
    inner = fields.pop("sections") if isinstance(fields.get("sections"), dict) else {}
    for key in ("choice", "reason"):
        if key not in section_ids:
            fields.pop(key, None)
    written, other = {}, []
    for key, value in (fields | inner).items():
        if key in section_ids:
            written[section_ids[key]] = value
        elif value:
            as_text = string(value) or json.dumps(value, ensure_ascii=False)
            other.append(string(f"{key}: {as_text}"))
    return _UncheckedSynthesis(choice, reason, written, other), prose_around


def _from_outline(spec: ReplySpec, outline: SynthesisOutline) -> _UncheckedSynthesis:
    """Take the parts of a synthesis in Markdown. A format's only section needs no title.

    Raises `Unreadable` if there are options and it has no `Choice:` line.
    """
    if spec.options and outline.choice is None:
        raise Unreadable(f"the synthesis needs a line `Choice: OPTION`, with one of {listed(spec.options)}")
    written, other = outline.sections, outline.other
    if len(spec.sections) == 1 and not written:
        written, other = {spec.sections[0].id: other}, ""
    return _UncheckedSynthesis(outline.choice, outline.reason, written, [other])


def _checked_answer(spec: ReplySpec, context: ReplyContext, unchecked: _UncheckedSynthesis) -> Answer:
    """Read the choice, and check each claim's citations and figures against what the chair saw.

    The answer's text is the chair's reason. Raises `Unreadable` if the choice is invalid, a claim is
    malformed, or every section is empty.
    """
    choice, reason = _read_choice(spec, unchecked), unchecked.reason
    drafts = {}
    for section in spec.sections:
        if section.id in unchecked.sections:
            drafts[section] = _drafts(section, unchecked.sections[section.id])
    remarks = _drafts(OTHER, "\n\n".join(unchecked.other))
    if remarks:
        drafts[OTHER] = remarks
    evidence = Evidence(context, search=not spec.profile.writes_quotations)
    # Working that is shown once vouches for its result in every section.
    evidence.figures.accept_working(reason)
    for draft in chain.from_iterable(drafts.values()):
        evidence.figures.accept_working(draft.text)
    sections = {}
    for section, claims in drafts.items():
        sections[section.id] = tuple(evidence.claim(section, *draft) for draft in claims)
    if not any(sections.values()):
        raise Unreadable("the synthesis says nothing: every section is empty")
    invented = list(evidence.figures.invented(reason))
    return Answer(reason, choice, {"invented": invented} if invented else {}, sections=sections)


def _read_choice(spec: ReplySpec, unchecked: _UncheckedSynthesis) -> str | None:
    """Read the chair's choice, which needs a reason if it breaks a tie or goes against the vote.

    Return `None` if there are no options. Raises `Unreadable` if it is no option, or lacks a reason that it
    needs.
    """
    if not spec.options:
        return None
    choice, leaders = read_choice(unchecked.choice, spec.options), spec.leaders
    if leaders and leaders != (choice,) and not unchecked.reason:
        does = "breaks a tie" if choice in leaders else f"goes against the vote for {listed(leaders)}"
        raise Unreadable(
            f'the choice {does}, so it needs a "reason" (in Markdown, a `Reason:` line after it)'
        )
    return choice


class _UncheckedClaim(NamedTuple):
    """A claim as the chair wrote it, before any check."""

    text: str
    citations: list[Quote]


def _drafts(section: Section, value: Any) -> list[_UncheckedClaim]:
    """Read a section's claims. A text section is one claim, however many parts it came in.

    Citations inside a claim's text are added to its own. Empty claims are dropped, and so is a filler such as
    "None" in a list or a cited section. Raises `Unreadable` for a malformed claim.
    """
    if isinstance(value, str) and section.kind == "list":
        value = list_items(value)
    if not isinstance(value, list):
        value = [value]
    drafts = [_draft(section, item) for item in value]
    if section.kind == "text":
        whole = "\n\n".join(draft.text for draft in drafts).strip()
        citations = chain.from_iterable(draft.citations for draft in drafts)
        drafts = [_UncheckedClaim(whole, list(citations))]
    # "None" fills a list or a cited section in place of a claim. Elsewhere it may be the answer.
    nothing = _NOTHING if section.kind == "list" or section.cite else ("",)
    claims = []
    for draft in drafts:
        if draft.text.rstrip(".").casefold() not in nothing:
            claims.append(_UncheckedClaim(draft.text, [*draft.citations, *inline_citations(draft.text)]))
    return claims


def _draft(section: Section, item: Any) -> _UncheckedClaim:
    """Read one claim, which is a text, or an object with its text and its citations.

    Raises `Unreadable` for any other value, and for an object with any other field.
    """
    if item is None or isinstance(item, str):
        return _UncheckedClaim(string(item), [])
    if not isinstance(item, dict) or not isinstance(item.get("text"), str):
        raise Unreadable(f'"{section.id}" holds {shown(item)} where text, or an object with "text", belongs')
    unknown = [key for key in item if key not in ("text", "cites")]
    if unknown:
        raise Unreadable(
            f'a claim in "{section.id}" has the field {shown(unknown[0])}: it takes "text" and "cites"'
        )
    cites = item.get("cites") or []
    if not isinstance(cites, list):
        cites = [cites]
    return _UncheckedClaim(string(item["text"]), [_citation(section, cite) for cite in cites])


def _citation(section: Section, cite: Any) -> Quote:
    """Read one citation, which is a bare id, or an object with an id and a quotation.

    A loosely written id such as `[m3]` becomes `M003`. Raises `Unreadable` if the id is not a string.
    """
    message, words = cite, None
    if isinstance(cite, dict):
        message, words = cite.get("message"), cite.get("quote")
    if not isinstance(message, str):
        raise Unreadable(f'a citation in "{section.id}" must be {{"message": an id, "quote": its words}}')
    loose = _LOOSE_ID.fullmatch(message.strip())
    if loose:  # `[m3]` means M003.
        message = f"{loose[1].upper()}{int(loose[2]):03}"
    return Quote(string(message) or "?", string(words))


def warnings_about(spec: ReplySpec, answer: Answer) -> list[str]:
    """List the warnings for a host: sections that are absent, empty or too long, and claims that failed.

    Text outside the sections gets a warning too.
    """
    sections = answer.sections or {}
    warnings = []
    for section in (*spec.sections, OTHER):
        claims = sections.get(section.id)
        if section is OTHER:
            if claims:
                warnings.append(f'text outside the sections is kept under "{OTHER.title}"')
        elif claims is None:
            warnings.append(f'the section "{section.title}" is absent')
        elif not claims and section.kind == "text":
            warnings.append(f'the section "{section.title}" is empty')
        elif section.max_items and len(claims) > section.max_items:
            warnings.append(
                f'"{section.title}" asks for at most {section.max_items}; all {len(claims)} are kept'
            )
        for claim in claims or ():
            verified = all(quote.is_verified for quote in claim.quotes)
            if claim.support == "unsupported" or claim.invented or not verified:
                warnings.append(f'in "{section.title}": {claim.problem}')
    return list(dict.fromkeys(warnings))
