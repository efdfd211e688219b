"""The shape of each structured reply, as a JSON Schema and in words.

Hosted APIs get only what all of them enforce: closed objects with every field required, and no lengths or
counts. The embedded model's grammar also takes counts and alternatives, which save it slow tokens.
"""

import json
from collections.abc import Iterable
from typing import Any

from council_flow.records.messages import ReplySpec
from council_flow.records.spec import Section
from council_flow.replies.rubric import PARTS

Schema = dict[str, Any]

FEWEST_OPTIONS, MOST_OPTIONS = 2, 5
_SMALL_ITEMS = 2
_SMALL_OPTIONS = 3
"""Past this the embedded model lists rewordings, which split the vote."""
_SENTENCE = {"type": "string", "pattern": "^([^ \n]+ ){5}.+$"}
"""Six words or more. Asked for a list, the embedded model tends to list names."""
_WRITTEN_FIRST = ("recommendation", "next-action")
_IN_PATTERN = str.maketrans({char: f"\\{char}" for char in "^$.*+?()[]{}|"} | {'"': "[\"']", "\\": r"[\\/]"})
"""`re.escape` will not do: llama.cpp's grammar drops what follows a literal quotation mark or backslash."""


def schema_for(ask: ReplySpec) -> Schema | None:
    match ask.kind:
        case "text":
            return None
        case "vote":
            return _object(text=_string(ask.small), choice=_one_of(ask.options))
        case "rank":
            size = len(ask.candidates)
            counts = {"minItems": size, "maxItems": size} if ask.small else {}
            return _object(text=_string(ask.small), ranking=_array(_one_of(ask.candidates), **counts))
        case "options":
            counts = {"minItems": FEWEST_OPTIONS, "maxItems": _SMALL_OPTIONS} if ask.small else {}
            return _object(options=_array(_string(ask.small), **counts))
        case "judge":
            return _object(**{name: _grade(part.out_of) for name, part in PARTS.items()})
        case "synthesis":
            return _synthesis(ask)


def fields_in_words(ask: ReplySpec) -> str:
    """The lines of a prompt that describe the reply. They carry each section's instruction."""
    match ask.kind:
        case "text":
            return ""
        case "vote":
            lines = [
                '- "text": your argument.',
                f'- "choice": the option that your argument supports, one of {listed(ask.options)}.',
            ]
        case "rank":
            lines = [
                '- "text": your reasons.',
                f'- "ranking": a list that holds each of these once, best first: {listed(ask.candidates)}.',
            ]
        case "options":
            most = _SMALL_OPTIONS if ask.small else MOST_OPTIONS
            lines = [f'- "options": {FEWEST_OPTIONS} to {most} different options, a few words each.']
        case "judge":
            lines = [
                f'- "{name}": {{"reason": one sentence, "points": 0 to {part.out_of}}}. {part.question}'
                for name, part in PARTS.items()
            ]
        case "synthesis":
            lines = _synthesis_in_words(ask)
    return "\n".join(["Reply with one JSON object and nothing else. Its fields:", *lines])


def listed(values: Iterable[str]) -> str:
    return ", ".join(json.dumps(value, ensure_ascii=False) for value in values)


def _synthesis(ask: ReplySpec) -> Schema:
    if not ask.options:
        return _object(sections=_sections(ask))
    if not ask.small:
        return _object(choice=_one_of(ask.options), reason=_string(), sections=_sections(ask))
    return {"anyOf": [_having_chosen(ask, option) for option in ask.options]}


def _having_chosen(ask: ReplySpec, option: str) -> Schema:
    reason = {} if ask.leaders == (option,) else {"reason": _string(ask.small)}
    return _object(choice=_one_of([option]), **reason, sections=_sections(ask, option))


def _sections(ask: ReplySpec, choice: str | None = None) -> Schema:
    """Left free, the embedded model recommends the first message's view whatever it has just chosen."""
    fields = {section.id: _section(section, ask.small) for section in _in_writing_order(ask)}
    for section in ask.sections:
        if choice and section.role == "recommendation" and section.kind == "text":
            opening = (choice[0].upper() + choice[1:]).translate(_IN_PATTERN)
            fields[section.id] = _with_reason(opening)
    return _object(**fields)


def _with_reason(opening: str) -> Schema:
    return {"type": "string", "pattern": f"^{opening}, because .+$"}


def _in_writing_order(ask: ReplySpec) -> list[Section]:
    return sorted(ask.sections, key=lambda section: ask.small and section.role not in _WRITTEN_FIRST)


def _section(section: Section, small: bool) -> Schema:
    if small and section.kind == "text" and section.instruction.casefold().startswith("yes or no"):
        return _with_reason("(Yes|No)")
    claim = _string(small)
    if section.cite and not small:
        claim = _object(text=_string(), cites=_array(_object(message=_string(), quote=_string())))
    if section.kind == "text":
        return claim
    return _array(_SENTENCE, maxItems=_most_items(section, small) or _SMALL_ITEMS) if small else _array(claim)


def _most_items(section: Section, small: bool) -> int | None:
    return min(section.max_items or _SMALL_ITEMS, _SMALL_ITEMS) if small else section.max_items


def _synthesis_in_words(ask: ReplySpec) -> list[str]:
    lines = []
    if ask.options:
        lines.append(f'- "choice": one of {listed(ask.options)}.')
        if len(ask.leaders) > 1:
            lines.append('- "reason": why you break the tie this way.')
        elif ask.small and ask.leaders:
            lines.append('- "reason": only if you go against the vote, why.')
        else:
            lines.append('- "reason": why, in one sentence. It is required if you go against the vote.')
    lines.append('- "sections": an object with these fields:')
    lines.extend(f"  - {_section_in_words(section, ask.small)}" for section in _in_writing_order(ask))
    if not ask.small and any(section.cite for section in ask.sections):
        lines.append(
            'A claim is {"text": "...", "cites": [{"message": "M001", "quote": "..."}]}. Each quote is '
            "3 to 25 consecutive words copied exactly from that message, with nothing left out. "
            "Code checks every quote."
        )
    return lines


def _section_in_words(section: Section, small: bool) -> str:
    cited = section.cite and not small
    if section.kind == "text":
        shape = "one claim" if cited else "text"
    else:
        most = _most_items(section, small)
        shape = f"a list of {'claims' if cited else 'sentences'}{f', at most {most}' if most else ''}"
    demand = " Quote two different members for each." if cited and section.role == "agreement" else ""
    return f'"{section.id}" ({shape}): {section.instruction or section.title}{demand}'


def _grade(out_of: int) -> Schema:
    return _object(reason=_string(), points={"type": "integer", "enum": list(range(out_of + 1))})


def _object(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _array(items: Schema, **counts: int) -> Schema:
    return {"type": "array", "items": items, **counts}


def _string(small: bool = False) -> Schema:
    return {"type": "string", "minLength": 2} if small else {"type": "string"}


def _one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(values)}
