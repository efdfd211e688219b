"""The chair's synthesis: its choice, and the format's sections as claims that code checks."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from council_flow.replies.synthesis.sections import OTHER
from council_flow.records.messages import Score
from council_flow.replies.proceedings import Proceedings
from council_flow.evidence.references import inline_citations
from council_flow.records.messages import Answer, Claim, Quote
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.records.spec import Section
from council_flow.replies import markdown
from council_flow.replies.base import Field, ReplyKind
from council_flow.replies.fields import Fields, field_key, find_object, listed, read_choice, shown, string
from council_flow.replies.overview import Briefing, Overview
from council_flow.replies.schemas import Schema, array_of, object_of, one_of, some_text
from council_flow.replies.synthesis.briefing import leaders_of, summary_variables

_MOST_ITEMS = 8
"""The longest list that a grammar allows in a section which sets no `max_items`."""
_NOTHING = ("", "none", "n/a", "nothing")
_LOOSE_ID = re.compile(r"\[?([MNS])0*([0-9]{1,5})\]?", re.IGNORECASE)
_JSON_START = re.compile(r"(?:```\w*\s*)?\{")
_CITATION = object_of(message=some_text(), quote=some_text())
"""A grammar that holds a quotation to one sentence does harm: denied the next, a model writes junk."""
_CLAIM_IN_WORDS = (
    'A claim is {"text": "...", "cites": [{"message": "M001", "quote": "..."}]}. "message" is the id of a '
    "message, or of a source such as S001. Where a source backs the claim, cite it too: what members say is "
    "not evidence. Each quote is copied exactly from that text, with nothing left out: one whole sentence, "
    'or a clause with any "not" or "if" that governs it. Code checks every quote and every figure.'
)


class Synthesis(ReplyKind):
    is_aside = True

    def briefing(self, name: str, overview: Overview) -> Briefing:
        reply = ReplySpec(
            name, overview.choices, sections=overview.format.sections, leaders=leaders_of(overview)
        )
        return Briefing(summary_variables(overview), reply)

    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        sections = _in_writing_order(spec)
        lines = ["an object with these fields:", *(f"  - {_section_in_words(s, spec)}" for s in sections)]
        if any(_quotes(section, spec) for section in sections):
            lines.append(_CLAIM_IN_WORDS)
        shapes = {section.id: _section_schema(section, spec) for section in sections}
        written = Field("sections", object_of(**shapes), "\n".join(lines))
        if not spec.options:
            return [written]
        if len(spec.leaders) > 1:
            reason = "why you break the tie this way."
        elif spec.profile.steered and spec.leaders:
            reason = "only if you go against the vote, why."
        else:
            reason = "why, in one sentence. It is required if you go against the vote."
        choice = Field("choice", one_of(spec.options), f"one of {listed(spec.options)}.")
        return [choice, Field("reason", some_text(), reason), written]

    def counted_schema(self, spec: ReplySpec) -> Schema | None:
        if spec.profile.steered and spec.options:
            return {"anyOf": [_steered_to(option, spec) for option in spec.options]}
        return super().counted_schema(spec)

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read a model's synthesis, which must have every section."""
        answer = _answer(spec, context, *_from_json(spec, text)[:4])
        sections = answer.sections or {}
        if absent := [section.id for section in spec.sections if section.id not in sections]:
            raise Unreadable(f'"sections" lacks {listed(absent)}')
        if empty := [s.id for s in spec.sections if s.role == "recommendation" and not sections[s.id]]:
            raise Unreadable(f"{listed(empty)} must not be empty")
        return answer

    def read_host(self, spec: ReplySpec, text: str, context: ReplyContext) -> tuple[Answer, list[str]]:
        """Read a host's synthesis, which may be Markdown and may lack sections."""
        text = string(text)
        outline = (
            None if _JSON_START.match(text) else markdown.outline(text, spec.sections, bool(spec.options))
        )
        if outline is None or (not outline.sections and '"sections"' in text):
            choice, reason, written, other, around = _from_json(spec, text)
            answer = _answer(spec, context, choice, reason, written, [*other, around])
        else:
            answer = _from_markdown(spec, outline, context)
        return answer, _warnings(spec, answer.sections or {})

    def closing_score(self, proceedings: Proceedings) -> Score:
        from council_flow.replies.synthesis.score import score  # Only the end of a run needs it.

        return score(proceedings)

    def blank_form(self, spec: ReplySpec) -> str:
        ballot = ["Choice: \nReason: "] if spec.options else []
        return "\n\n".join([*ballot, *(f"## {section.title}" for section in spec.sections), ""])

    def directions(self, spec: ReplySpec) -> str:
        ballot = f"After `Choice:` give one of {listed(spec.options)}. " if spec.options else ""
        lines = (f"- {section.title}: {section.instruction}" for section in spec.sections)
        return "\n".join([f"{ballot}Write under each heading, and cite messages as [M001].", *lines])


KIND = Synthesis()


# Asking for it.


def _quotes(section: Section, spec: ReplySpec) -> bool:
    """Tell whether the chair is asked for quotations in this section."""
    return section.cite and spec.profile.writes_quotations


def _section_schema(section: Section, spec: ReplySpec) -> Schema:
    if spec.profile.steered:
        return _steered_section(section)
    cites = array_of(_CITATION, 3, least=2 if section.role == "agreement" else 0)
    required = section.role == "recommendation"
    claim = object_of(text=some_text(required), cites=cites) if _quotes(section, spec) else some_text(True)
    if section.kind == "text":
        return claim
    return array_of(claim, section.max_items or _MOST_ITEMS, least=int(required))


def _section_in_words(section: Section, spec: ReplySpec) -> str:
    cited = _quotes(section, spec)
    if section.kind == "text":
        shape = "one claim" if cited else "text"
    else:
        most = _steered_items(section) if spec.profile.steered else section.max_items
        shape = f"a list of {'claims' if cited else 'sentences'}{f', at most {most}' if most else ''}"
    if section.opens_with:
        shape += f" that opens with one of {listed(section.opens_with)}"
    demand = " Quote two different members for each." if cited and section.role == "agreement" else ""
    return f'"{section.id}" ({shape}): {section.instruction or section.title}{demand}'


# Steering a small model, by a grammar that leaves it only what it does well.

_STEERED_ITEMS = 2
_SENTENCE = {"type": "string", "pattern": "^([^ \n]+ ){5}.+$"}
"""Six words or more. Asked for a list, a small model tends to list names."""
_IN_PATTERN = str.maketrans({char: f"\\{char}" for char in "^$.*+?()[]{}|"} | {'"': "[\"']", "\\": r"[\\/]"})
"""`re.escape` will not do: llama.cpp's grammar drops what follows a literal quotation mark or backslash."""


def _in_writing_order(spec: ReplySpec) -> list[Section]:
    first = ("recommendation", "next-action")
    return sorted(spec.sections, key=lambda section: spec.profile.steered and section.role not in first)


def _steered_to(option: str, spec: ReplySpec) -> Schema:
    """Build the schema of a reply that chooses this option.

    Left free, a small model recommends the first view that it read.
    """
    shapes = {section.id: _steered_section(section) for section in _in_writing_order(spec)}
    for section in spec.sections:
        if section.role == "recommendation" and section.kind == "text":
            shapes[section.id] = _opening_with([option[0].upper() + option[1:]])
    reason = {} if spec.leaders == (option,) else {"reason": some_text(True)}
    return object_of(choice=one_of([option]), **reason, sections=object_of(**shapes))


def _steered_section(section: Section) -> Schema:
    if section.kind == "list":
        return array_of(_SENTENCE, _steered_items(section))
    return _opening_with(section.opens_with) if section.opens_with else some_text(True)


def _steered_items(section: Section) -> int:
    return min(section.max_items or _STEERED_ITEMS, _STEERED_ITEMS)


def _opening_with(openings: Iterable[str]) -> Schema:
    either = "|".join(opening.translate(_IN_PATTERN) for opening in openings)
    return {"type": "string", "pattern": f"^({either}), because .+$"}


# Reading it.


def _from_json(spec: ReplySpec, text: str) -> tuple[Any, str, Fields, list[str], str]:
    """Split a reply into its choice, reason, sections by id, other fields, and the prose around it."""
    keys = {field_key(name): section.id for section in spec.sections for name in (section.title, section.id)}
    fields, around = find_object(text, ["sections", *(field_key(section.id) for section in spec.sections)])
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


def _from_markdown(spec: ReplySpec, outline: markdown.Outline, context: ReplyContext) -> Answer:
    if len(spec.sections) == 1 and not outline.sections:
        outline.sections, outline.other = {spec.sections[0].id: outline.other}, ""
    if spec.options and outline.choice is None:
        raise Unreadable(f"the synthesis needs a line `Choice: OPTION`, with one of {listed(spec.options)}")
    return _answer(spec, context, outline.choice, outline.reason, outline.sections, [outline.other])


def _answer(
    spec: ReplySpec, context: ReplyContext, choice: Any, reason: str, written: Fields, other: list[str]
) -> Answer:
    from council_flow.replies.synthesis.evidence.claims import Evidence

    chosen = read_choice(choice, spec.options) if spec.options else None
    leaders = spec.leaders
    if chosen and leaders and leaders != (chosen,) and not reason:
        does = "breaks a tie" if chosen in leaders else f"goes against the vote for {listed(leaders)}"
        raise Unreadable(
            f'the choice {does}, so it needs a "reason" (in Markdown, a `Reason:` line after it)'
        )
    evidence = Evidence(context, search=not spec.profile.writes_quotations)
    drafts = {
        section: _drafts(section, written[section.id]) for section in spec.sections if section.id in written
    }
    if remarks := _drafts(OTHER, "\n\n".join(other)):
        drafts[OTHER] = remarks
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
    return Answer(reason, chosen, {"invented": invented} if invented else {}, sections=sections)


class _Draft(NamedTuple):
    """A claim as the chair wrote it, before any check."""

    text: str
    citations: list[Quote]


def _drafts(section: Section, value: Any) -> list[_Draft]:
    """Read a section's claims. A text section is one claim, however many parts it came in."""
    if isinstance(value, str) and section.kind == "list":
        value = markdown.items(value)
    if not isinstance(value, list):
        value = [value]
    drafts = [_draft(section, item) for item in value]
    if section.kind == "text":
        whole = "\n\n".join(draft.text for draft in drafts).strip()
        drafts = [_Draft(whole, [citation for draft in drafts for citation in draft.citations])]
    nothing = _NOTHING if section.kind == "list" or section.cite else ("",)
    return [
        _Draft(text, [*citations, *inline_citations(text)])
        for text, citations in drafts
        if text.rstrip(".").casefold() not in nothing
    ]


def _draft(section: Section, item: Any) -> _Draft:
    if item is None or isinstance(item, str):
        return _Draft(string(item), [])
    if not isinstance(item, dict) or not isinstance(item.get("text"), str):
        raise Unreadable(f'"{section.id}" holds {shown(item)} where text, or an object with "text", belongs')
    if unknown := [key for key in item if key not in ("text", "cites")]:
        raise Unreadable(
            f'a claim in "{section.id}" has the field {shown(unknown[0])}: it takes "text" and "cites"'
        )
    cites = item.get("cites") or []
    if not isinstance(cites, list):
        cites = [cites]
    return _Draft(string(item["text"]), [_citation(section, cite) for cite in cites])


def _citation(section: Section, cite: Any) -> Quote:
    message, words = (cite.get("message"), cite.get("quote")) if isinstance(cite, dict) else (cite, "")
    if not isinstance(message, str):
        raise Unreadable(f'a citation in "{section.id}" must be {{"message": an id, "quote": its words}}')
    loose = _LOOSE_ID.fullmatch(message.strip())
    if loose:  # `[m3]` means M003.
        message = f"{loose[1].upper()}{int(loose[2]):03}"
    return Quote(string(message) or "?", string(words))


def _warnings(spec: ReplySpec, sections: Mapping[str, tuple[Claim, ...]]) -> list[str]:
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
