"""Reading a synthesis written in Markdown into the fields that its JSON form has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from council_flow.limits import MARKDOWN_LINES
from council_flow.records.replies import Unreadable
from council_flow.records.spec import Section
from council_flow.replies.fields import field_key

if TYPE_CHECKING:
    from markdown_it.token import Token

# People write `**Title:** text` and `Title: text` as often as a heading, but Markdown has no such block.
_BOLD_TITLE = re.compile(r"(?:\d{1,2}[.)] )?(\*\*|__)(.{1,120}?)\1(:?)(.*)")
_PLAIN_TITLE = re.compile(r"([^\s:*+-][^:]{0,120}):(?:\s(.*))?")
_LOWEST = 6
# No section id holds a colon.
_OUTSIDE, _CHOICE, _REASON = ":outside", ":choice", ":reason"


@dataclass
class Outline:
    choice: str | None
    reason: str
    sections: dict[str, str]
    """The text under each title that was found, by section id."""
    other: str
    """The text outside the sections, the choice and the reason."""


def outline(text: str, sections: Sequence[Section], voted: bool) -> Outline:
    """Divide a text at the titles of `sections` and, after a vote, at `Choice:` and `Reason:`."""
    titles = {_key(name): section.id for section in sections for name in (section.id, section.title)}
    ballot = {"choice": _CHOICE, "reason": _REASON} if voted else {}
    lines, blocks = _parse(text)
    code = {number for block, span in blocks if block.type == "fence" for number in span}
    levels = {span.start: len(block.markup) for block, span in blocks if block.type == "heading_open"}
    bodies: dict[str, list[str]] = {_OUTSIDE: []}
    current, depth, target = _OUTSIDE, _LOWEST, None
    for number, line in enumerate(lines):
        if target and set(line.strip()) in ({"-"}, {"="}):  # A title's underline.
            continue
        level = levels.get(number, 0) if line.lstrip().startswith("#") else 0
        title, rest = ("", "") if number in code else _title(line.strip()[level:].strip() if level else line)
        # `Choice: ship` is the ballot, but a bare heading belongs to a section of that name if there is one.
        first, second = (ballot, titles) if rest else (titles, ballot)
        target = first.get(_key(title)) or second.get(_key(title))
        if rest and not level and _runs_on(target, current, bodies):
            target = None
        if target:
            current, depth, line = target, level or _LOWEST, rest
        elif 0 < level <= depth or _has_ended(current, bodies[current], line):
            current = _OUTSIDE
        bodies.setdefault(current, []).append(line)
    choices = {line.strip() for line in bodies.pop(_CHOICE, []) if line.strip()}
    if len({choice.casefold() for choice in choices}) > 1:
        raise Unreadable("the synthesis has several different `Choice:` lines, and must have one")
    found = {name: "\n".join(lines).strip() for name, lines in bodies.items()}
    reason, other = found.pop(_REASON, ""), found.pop(_OUTSIDE)
    return Outline(min(choices, default=None), reason, found, other)


def items(body: str) -> list[str]:
    """Split a section into its items and paragraphs. What is indented or runs on stays with its item."""
    lines, blocks = _parse(body)
    starts, list_indent = {0}, None
    for block, span in blocks:
        line = lines[span.start]
        indent = len(line) - len(line.lstrip())
        if block.type == "list_item_open" and block.level == 1:
            if list_indent is None or indent <= list_indent:
                list_indent = indent
                lines[span.start] = line[indent + len(block.info + block.markup) :]
                starts.add(span.start)
        elif block.level == indent == 0 and not lines[span.start - 1].strip():
            starts.add(span.start)
    edges = [*sorted(starts), len(lines)]
    return ["\n".join(lines[start:end]).strip() for start, end in pairwise(edges)]


def _parse(text: str) -> tuple[list[str], list[tuple["Token", range]]]:
    """Return the lines of a text, and each Markdown block with the numbers of its lines."""
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", text)
    if len(lines) > MARKDOWN_LINES:
        raise Unreadable(f"the Markdown is past the limit of {MARKDOWN_LINES:,} lines, and must be shorter")
    parser = MarkdownIt("zero").enable(["code", "fence", "heading", "list"]).disable("inline")
    tokens = parser.parse(re.sub(r"(?m)^( *+)•", r"\1-", "\n".join(lines)))
    return lines, [(token, range(*token.map)) for token in tokens if token.map]


def _runs_on(target: str | None, current: str, bodies: dict[str, list[str]]) -> bool:
    """Tell whether a line such as `Reason: ...` is just the next line of the section that it stands in."""
    if current in (_OUTSIDE, _CHOICE, _REASON) or target == _CHOICE:
        return False
    return target == _REASON or target in bodies


def _has_ended(current: str, body: list[str], line: str) -> bool:
    """Tell whether `line` comes after a choice, which is one line, or a reason, which is one paragraph."""
    if current not in (_CHOICE, _REASON) or not line.strip():
        return False
    return (current == _CHOICE or not body[-1].strip()) and any(map(str.strip, reversed(body)))


def _title(line: str) -> tuple[str, str]:
    """Split a line into the title that it would be, and the text after it."""
    if bold := _BOLD_TITLE.fullmatch(line.rstrip()):
        title, colon, inside = bold[2].partition(":")
        if colon or bold[3] or title.endswith((".", "?")) or not bold[4]:
            return title, f"{inside}{bold[4]}".strip()
    if plain := _PLAIN_TITLE.fullmatch(line.rstrip()):
        return plain[1], (plain[2] or "").strip()
    return "" if line[:1] in " \t-*+" else line, ""


def _key(title: str) -> str:
    return field_key(re.sub(r"^\d{1,2}[.)] ", "", title.strip(" \t#*_:?.")))
