"""Changed settings as lines that start with `+` (added), `-` (removed) or `!` (changed)."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from council_flow.diff.comparison import Comparison
from council_flow.diff.lines import changed_lines, worded
from council_flow.diff.prompts import GAP
from council_flow.diff.settings import Change
from council_flow.plan.records import CHAIR, JUDGE
from council_flow.report.escape import one_line
from council_flow.text import count

_TITLES = {"sections": "Output sections"}
_PROSE = ("mission", "optimizes_for", "distrusts", "objective", "instruction", "description", "text")
"""Compared line by line, and not repeated when the changed prompts show them."""


def setting_lines(comparison: Comparison) -> list[tuple[str, list[str]]]:
    """The title and lines of each area."""
    if comparison.status == "removed":
        return []
    writer = _Writer(comparison)
    return [
        (_TITLES.get(area, area.capitalize()), list(writer.area(list(changes))))
        for area, changes in groupby(comparison.changes, lambda change: change.area)
    ]


class _Writer:
    def __init__(self, comparison: Comparison) -> None:
        lines = [line for edit in comparison.prompts.edits for line in edit.lines]
        self._lines = set(lines)
        self._text = {sign: "\n".join(line for line in lines if line[0] == sign) for sign in "+-"}
        gone = (
            each.before for each in comparison.changes if (each.area, each.change) == ("files", "removed")
        )
        self._removed = {line for file in gone for line in worded(file.get("text", ""))}
        before, self._seats = (side.seats if side else () for side in (comparison.before, comparison.after))
        self._kept = [seat for seat in self._seats if seat in before]

    def area(self, changes: Sequence[Change]) -> Iterator[str]:
        subjects: dict[tuple[str, tuple[str, ...]], list[Change]] = {}
        for change in changes:
            subjects.setdefault((change.change, change.ids), []).append(change)
        for (kind, ids), shared in subjects.items():
            sign = {"added": "+", "removed": "-"}.get(kind, "!")
            yield from [f"{sign} {self._who(shared[0])}"] if ids else []
            for change in shared if kind != "removed" else ():
                lines = self._added(change) if kind == "added" else self._changed(change)
                yield from (f"{line[0]} {'  ' if ids else ''}{line[1:]}" for line in lines)

    def _added(self, change: Change) -> Iterator[str]:
        for key, value in change.after.items():
            if change.area == "files":
                yield from self._new_file(value)
            elif not _is_prose(key, value):
                yield f"+{key}: {_value(value)}"
            elif self._in_prompts(change, lines := [line.text for line in changed_lines("", value)]):
                continue
            elif len(lines) == 1:
                yield f"+{key}: {lines[0][1:]}"
            else:
                yield from [f"+{key}:", *(f"+  {line[1:]}" for line in lines)]

    def _new_file(self, text: str) -> Iterator[str]:
        """A file that is only renamed is not printed again."""
        lines = worded(text)
        own = [line for line in lines if line not in self._removed]
        kept = f", {len(lines) - len(own):,} of them as in a removed file" if own != lines else ""
        quoted = bool(own) and self._lines.issuperset(f"+{line}" for line in own)
        yield f"+{count(len(lines), 'line')}{kept}{', see Prompts' if quoted else ':' if own else ''}"
        yield from [] if quoted else (f"+  {line}" for line in own)

    def _changed(self, change: Change) -> Iterator[str]:
        key = change.key or ""
        if not (_is_prose(key, change.before) or _is_prose(key, change.after)):
            unset = "everyone" if key == "speakers" else "none"
            yield f"!{key}: {_value(change.before, unset)} -> {_value(change.after, unset)}"
            return
        lines = changed_lines(_value(change.before, ""), _value(change.after, ""))
        if self._in_prompts(change, [line.text for line in lines]):
            yield f"!{key}: see Prompts"
            return
        yield f"!{key}:"
        for number, (_, hunk) in enumerate(groupby(lines, lambda line: line.hunk)):
            yield from [f"   {GAP}"] if number else []
            yield from (f"{line.text[0]}  {line.text[1:]}" for line in hunk)

    def _in_prompts(self, change: Change, signed: Sequence[str]) -> bool:
        if change.area == "files":
            return self._lines.issuperset(signed)
        return all(line in self._lines or line[1:] in self._text[line[0]] for line in signed)

    def _who(self, change: Change) -> str:
        among = self._seats if change.change == "added" else self._kept
        absent = [seat for seat in among if seat not in change.ids]
        others = [name for name in change.ids if name in (CHAIR, JUDGE)]
        if change.area not in ("seats", "models") or len(change.ids) - len(others) <= 2 * len(absent) + 1:
            return ", ".join(map(one_line, change.ids))
        every = "every seat" if len(among) == len(self._seats) else "every earlier seat"
        return ", ".join([*others, f"{every} but {', '.join(absent)}" if absent else every])


def _is_prose(key: str, value: Any) -> bool:
    return isinstance(value, str) and (key.split(".")[-1] in _PROSE or "\n" in value)


def _value(value: Any, unset: str = "none") -> str:
    if value in (None, "", (), []):
        return unset
    if isinstance(value, tuple | list) and all(isinstance(item, str) and "," not in item for item in value):
        return f"[{', '.join(value)}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
