"""Reading a synthesis: the chair's choice, and its sections as checked claims."""

import json
import re
from collections.abc import Mapping
from typing import Any

from council_flow.evidence.claims import Evidence, is_verified
from council_flow.evidence.references import inline_citations
from council_flow.records.messages import Answer, Claim, Quote, ReplyContext, ReplySpec, Unreadable
from council_flow.records.spec import Section
from council_flow.replies import markdown
from council_flow.replies.fields import Fields, field_key, find_object, read_choice, shown, string
from council_flow.replies.shapes import listed
from council_flow.replies.tally import leaders

OTHER = Section("_other", "Other remarks")
"""Holds what was written outside the format's sections."""

_NOTHING = ("", "none", "n/a", "nothing")
_LOOSE_ID = re.compile(r"\[?([MN])0*([0-9]{1,5})\]?", re.IGNORECASE)
_JSON_START = re.compile(r"(?:```\w*\s*)?\{")


def read_synthesis(ask: ReplySpec, text: str, context: ReplyContext) -> Answer:
    """A model's synthesis, which must have every section."""
    answer = _answer(ask, context, *_from_json(ask, text)[:4])
    sections = answer.sections or {}
    if absent := [section.id for section in ask.sections if section.id not in sections]:
        raise Unreadable(f'"sections" lacks {listed(absent)}')
    if empty := [s.id for s in ask.sections if s.role == "recommendation" and not sections[s.id]]:
        raise Unreadable(f"{listed(empty)} must not be empty")
    return answer


def read_host_synthesis(ask: ReplySpec, text: str, context: ReplyContext) -> tuple[Answer, list[str]]:
    """A host's synthesis, in JSON or Markdown, and warnings about it."""
    text = string(text)
    outline = None if _JSON_START.match(text) else markdown.outline(text, ask.sections, bool(ask.options))
    if outline is None or (not outline.sections and '"sections"' in text):
        choice, reason, written, other, around = _from_json(ask, text)
        answer = _answer(ask, context, choice, reason, written, [*other, around])
    else:
        answer = _from_markdown(ask, outline, context)
    return answer, _warnings(ask, answer.sections or {})


def _from_json(ask: ReplySpec, text: str) -> tuple[Any, str, Fields, list[str], str]:
    """The choice, the reason, the sections by id, other fields as text, and the prose around the object."""
    keys = {field_key(name): section.id for section in ask.sections for name in (section.title, section.id)}
    fields, around = find_object(text, ["sections", *(field_key(section.id) for section in ask.sections)])
    choice, reason = fields.get("choice"), string(fields.get("reason"))
    inner = fields.pop("sections") if isinstance(fields.get("sections"), dict) else {}
    outer = {key: value for key, value in fields.items() if key in keys or key not in ("choice", "reason")}
    written, other = {}, []
    for key, value in (outer | inner).items():
        if key in keys:
            written[keys[key]] = value
        elif value:
            other.append(string(f"{key}: {string(value) or json.dumps(value, ensure_ascii=False)}"))
    return choice, reason, written, other, around


def _from_markdown(ask: ReplySpec, outline: markdown.Outline, context: ReplyContext) -> Answer:
    if len(ask.sections) == 1 and not outline.sections:
        outline.sections, outline.other = {ask.sections[0].id: outline.other}, ""
    if ask.options and outline.choice is None:
        raise Unreadable(f"the synthesis needs a line `Choice: OPTION`, with one of {listed(ask.options)}")
    return _answer(ask, context, outline.choice, outline.reason, outline.sections, [outline.other])


def _answer(
    ask: ReplySpec, context: ReplyContext, choice: Any, reason: str, written: Fields, other: list[str]
) -> Answer:
    chosen = read_choice(choice, ask.options) if ask.options else None
    ahead = leaders(context.tally)
    if chosen and ahead and ahead != (chosen,) and not reason:
        does = "breaks a tie" if chosen in ahead else f"goes against the vote for {listed(ahead)}"
        raise Unreadable(
            f'the choice {does}, so it needs a "reason" (in Markdown, a `Reason:` line after it)'
        )
    evidence = Evidence(context, search=ask.small)
    sections = {s.id: _claims(s, written[s.id], evidence) for s in ask.sections if s.id in written}
    if remarks := _claims(OTHER, "\n\n".join(other), evidence):
        sections[OTHER.id] = remarks
    if not any(sections.values()):
        raise Unreadable("the synthesis says nothing: every section is empty")
    return Answer(text=reason, choice=chosen, sections=sections)


def _claims(section: Section, value: Any, evidence: Evidence) -> tuple[Claim, ...]:
    if isinstance(value, str) and section.kind == "list":
        value = markdown.items(value)
    drafts = [_draft(section, item) for item in (value if isinstance(value, list) else [value])]
    if section.kind == "text":
        whole = "\n\n".join(text for text, _ in drafts).strip()
        drafts = [(whole, [citation for _, citations in drafts for citation in citations])]
    nothing = _NOTHING if section.kind == "list" or section.cite else ("",)
    return tuple(
        evidence.claim(section, text, [*citations, *inline_citations(text)])
        for text, citations in drafts
        if text.rstrip(".").casefold() not in nothing
    )


def _draft(section: Section, item: Any) -> tuple[str, list[Quote]]:
    if item is None or isinstance(item, str):
        return string(item), []
    if not isinstance(item, dict) or not isinstance(item.get("text"), str):
        raise Unreadable(f'"{section.id}" holds {shown(item)} where text, or an object with "text", belongs')
    if unknown := [key for key in item if key not in ("text", "cites")]:
        raise Unreadable(
            f'a claim in "{section.id}" has the field {shown(unknown[0])}: it takes "text" and "cites"'
        )
    cites = item.get("cites") or []
    return string(item["text"]), [
        _citation(section, c) for c in (cites if isinstance(cites, list) else [cites])
    ]


def _citation(section: Section, cite: Any) -> Quote:
    message, words = (cite.get("message"), cite.get("quote")) if isinstance(cite, dict) else (cite, "")
    if not isinstance(message, str):
        raise Unreadable(f'a citation in "{section.id}" must be {{"message": an id, "quote": its words}}')
    loose = _LOOSE_ID.fullmatch(message.strip())
    return Quote(f"{loose[1].upper()}{int(loose[2]):03}" if loose else string(message) or "?", string(words))


def _warnings(ask: ReplySpec, sections: Mapping[str, tuple[Claim, ...]]) -> list[str]:
    warnings = []
    for section in (*ask.sections, OTHER):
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
            if claim.support == "unsupported" or not all(map(is_verified, claim.quotes)):
                warnings.append(f'in "{section.title}": {claim.problem}')
    return list(dict.fromkeys(warnings))
