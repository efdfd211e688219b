"""Dividing a synthesis written in Markdown into the fields that its JSON form has."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from council_flow.records.replies import Unreadable
from council_flow.records.spec import Section
from council_flow.replies.fields import field_key
from council_flow.replies.markdown import parse_blocks

# People write `**Title:** text` and `Title: text` as often as a heading, but Markdown has no such block.
_BOLD_TITLE = re.compile(r"(?:\d{1,2}[.)] )?(\*\*|__)(.{1,120}?)\1(:?)(.*)")
_PLAIN_TITLE = re.compile(r"([^\s:*+-][^:]{0,120}):(?:\s(.*))?")
_LOWEST = 6
"""The level of the least heading. A title that is no heading counts as one of these."""
# No section id holds a colon.
_OUTSIDE, _CHOICE, _REASON = ":outside", ":choice", ":reason"


class SynthesisOutline(NamedTuple):
    """A synthesis in Markdown, divided at its titles."""

    choice: str | None
    reason: str
    sections: dict[str, str]
    """The text under each title that was found, by section id."""
    other: str
    """The text outside the sections, the choice and the reason."""


def read_outline(text: str, sections: Sequence[Section], voted: bool) -> SynthesisOutline:
    """Divide a text at the titles of `sections` and, if `voted`, at `Choice:` and `Reason:`.

    Raises `Unreadable` if the text gives several different choices.
    """
    bodies = _lines_by_title(text, sections, voted)
    choices = {line.strip() for line in bodies.pop(_CHOICE, []) if line.strip()}
    if len({choice.casefold() for choice in choices}) > 1:
        raise Unreadable("the synthesis has several different `Choice:` lines, and must have one")
    found = {name: "\n".join(lines).strip() for name, lines in bodies.items()}
    reason, other = found.pop(_REASON, ""), found.pop(_OUTSIDE)
    return SynthesisOutline(min(choices, default=None), reason, found, other)


def _lines_by_title(text: str, sections: Sequence[Section], voted: bool) -> dict[str, list[str]]:
    """Sort a text's lines under the section that each belongs to, or the choice, the reason or the rest."""
    titles = {}
    for section in sections:
        titles[_title_key(section.id)] = titles[_title_key(section.title)] = section.id
    ballot = {"choice": _CHOICE, "reason": _REASON} if voted else {}
    lines, blocks = parse_blocks(text)
    code_lines: set[int] = set()
    heading_levels = {}
    for block, span in blocks:
        if block.type == "fence":
            code_lines.update(span)
        elif block.type == "heading_open" and lines[span.start].lstrip().startswith("#"):
            heading_levels[span.start] = len(block.markup)

    bodies: dict[str, list[str]] = {_OUTSIDE: []}
    current, current_level = _OUTSIDE, _LOWEST
    target = None  # What the latest line was the title of, if anything.
    for number, line in enumerate(lines):
        if target and set(line.strip()) in ({"-"}, {"="}):  # A title's underline.
            continue
        level = heading_levels.get(number, 0)
        if number in code_lines:
            title, rest = "", ""
        elif level:
            title, rest = _split_title(line.strip()[level:].strip())
        else:
            title, rest = _split_title(line)
        # `Choice: ship` is the ballot, but a bare heading belongs to a section of that name if there is one.
        preferred, otherwise = (ballot, titles) if rest else (titles, ballot)
        target = preferred.get(_title_key(title)) or otherwise.get(_title_key(title))
        if rest and not level and _runs_on(target, current, bodies):
            target = None
        if target:
            current, current_level, line = target, level or _LOWEST, rest
        elif 0 < level <= current_level or _has_ended(current, bodies[current], line):
            current = _OUTSIDE
        bodies.setdefault(current, []).append(line)
    return bodies


def _runs_on(target: str | None, current: str, bodies: dict[str, list[str]]) -> bool:
    """Tell whether a line such as `Reason: ...` continues the `current` section, and starts nothing new.

    `target` is what the line would be the title of. Inside a section, it continues if that is the reason or a
    section that is already in `bodies`.
    """
    if current in (_OUTSIDE, _CHOICE, _REASON) or target == _CHOICE:
        return False
    return target == _REASON or target in bodies


def _has_ended(current: str, body: list[str], line: str) -> bool:
    """Tell whether `line` is past the end of the choice (one line) or of the reason (one paragraph).

    `current` is the part being read, and `body` its lines so far. It is false for any other part.
    """
    if current not in (_CHOICE, _REASON) or not line.strip():
        return False
    return (current == _CHOICE or not body[-1].strip()) and any(map(str.strip, reversed(body)))


def _split_title(line: str) -> tuple[str, str]:
    """Split a line into the title that it would be, and the text after it.

    A line with no title markup is returned whole as the title. An indented line or a list item gives ("",
    "").
    """
    bold = _BOLD_TITLE.fullmatch(line.rstrip())
    if bold:
        title, colon, inside = bold[2].partition(":")
        # Bold words that only start a sentence are no title.
        if colon or bold[3] or title.endswith((".", "?")) or not bold[4]:
            return title, f"{inside}{bold[4]}".strip()
    plain = _PLAIN_TITLE.fullmatch(line.rstrip())
    if plain:
        return plain[1], (plain[2] or "").strip()
    if line[:1] in " \t-*+":  # An indented line or a list item is no title.
        return "", ""
    return line, ""


def _title_key(title: str) -> str:
    """Reduce a title to what it is compared by, without its number, marks and case."""
    return field_key(re.sub(r"^\d{1,2}[.)] ", "", title.strip(" \t#*_:?.")))
