"""A synthesis written in Markdown, taken apart into the fields that its JSON form has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from council_flow.records.messages import Unreadable
from council_flow.records.spec import Section
from council_flow.replies.fields import field_key

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_BOLD = re.compile(r"(?:\d{1,2}[.)] )?(\*\*|__)(.{1,120}?)\1(:?)(.*)")
_LABEL = re.compile(r"([^\s:*+-][^:]{0,120}):(?:\s(.*))?")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*")
_NUMBER = re.compile(r"\d{1,2}[.)] ")
_BULLET = re.compile(r"( {0,3})(?:[-*+•]|\d{1,3}[.)])[ \t]+(.*)")
_FENCES = ("```", "~~~")
_LOWEST = 6
# No section id holds a colon.
_OUTSIDE, _CHOICE, _REASON = ":outside", ":choice", ":reason"


@dataclass
class Outline:
    choice: str | None = None
    reason: str = ""
    sections: dict[str, str] = field(default_factory=dict)
    """The text under each title that was found, by section id."""
    other: str = ""
    """Everything else."""


def outline(text: str, sections: Sequence[Section], voted: bool) -> Outline:
    titles = {_key(name): section.id for section in sections for name in (section.id, section.title)}
    ballot = {"choice": _CHOICE, "reason": _REASON} if voted else {}
    bodies: dict[str, list[str]] = {_OUTSIDE: []}
    current, depth, fenced, titled = _OUTSIDE, _LOWEST, False, False
    for line in text.replace("\r\n", "\n").split("\n"):
        fenced ^= line.lstrip().startswith(_FENCES)
        if titled and _UNDERLINE.fullmatch(line):
            continue
        level, title, rest = (0, "", "") if fenced else _title(line)
        # `Choice: ship` is the ballot, but a bare heading belongs to a section of that name if there is one.
        first, second = (ballot, titles) if rest else (titles, ballot)
        target = first.get(_key(title)) or second.get(_key(title))
        if rest and not level and _runs_on(target, current, bodies):
            target = None
        titled = target is not None
        if target:
            current, depth = target, level or _LOWEST
            bodies.setdefault(current, []).append(rest)
            continue
        if 0 < level <= depth or _has_ended(current, bodies[current], line):
            current = _OUTSIDE
        bodies[current].append(line)
    choices = {line.strip() for line in bodies.pop(_CHOICE, []) if line.strip()}
    if len({choice.casefold() for choice in choices}) > 1:
        raise Unreadable("the synthesis has several different `Choice:` lines, and must have one")
    found = {name: "\n".join(lines).strip() for name, lines in bodies.items()}
    reason, other = found.pop(_REASON, ""), found.pop(_OUTSIDE)
    return Outline(min(choices, default=None), reason, found, other)


def _runs_on(target: str | None, current: str, bodies: dict[str, list[str]]) -> bool:
    """Whether a line such as `Reason: ...` is just the next line of the section that it stands in."""
    if current in (_OUTSIDE, _CHOICE, _REASON) or target == _CHOICE:
        return False
    return target == _REASON or target in bodies


def _has_ended(current: str, body: list[str], line: str) -> bool:
    """A choice is one line, and a reason one paragraph."""
    if current not in (_CHOICE, _REASON) or not line.strip():
        return False
    return (current == _CHOICE or not body[-1].strip()) and any(map(str.strip, reversed(body)))


def items(body: str) -> list[str]:
    """A section's list items and paragraphs. What is indented under an item stays with it."""
    found: list[list[str]] = []
    indent, fenced, after_gap = None, False, True
    for line in body.split("\n"):
        bullet = None if fenced else _BULLET.fullmatch(line)
        if bullet and (indent is None or len(bullet[1]) <= indent):
            indent = len(bullet[1])
            found.append([bullet[2]])
        elif not found or (after_gap and not fenced and line[:1].strip()):
            found.append([line])
        else:
            found[-1].append(line)
        fenced ^= line.lstrip().startswith(_FENCES)
        after_gap = not line.strip()
    return ["\n".join(lines).strip() for lines in found]


def _title(line: str) -> tuple[int, str, str]:
    """Read a line as if it were a title: its heading level or 0, the title, and the text after it."""
    heading = _HEADING.fullmatch(line)
    level, line = (len(heading[1]), heading[2]) if heading else (0, line.rstrip())
    if bold := _BOLD.fullmatch(line):
        title, colon, inside = bold[2].partition(":")
        if colon or bold[3] or title.endswith((".", "?")) or not bold[4]:
            return level, title, f"{inside}{bold[4]}".strip()
    if label := _LABEL.fullmatch(line):
        return level, label[1], (label[2] or "").strip()
    return level, "" if line[:1] in " \t-*+" else line, ""


def _key(title: str) -> str:
    title = title.strip(" \t#*_:?.")
    number = _NUMBER.match(title)
    return field_key(title[number.end() :] if number else title)
