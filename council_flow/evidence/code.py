"""Finding quoted code in the files that a seat was shown."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

from council_flow.records.change import REMOVED, Change
from council_flow.records.sources import Source

_GUTTER = re.compile(r"(?m)^ *(?:\d+ [+ ]|\d+:|[+-])|^ *```\w*$")
"""What a seat may copy along with the code: a line's number and mark, or a fence."""

Passage = list[tuple[int, str]]
"""Consecutive lines, each with its number."""


class Found(NamedTuple):
    path: str
    line: int
    code: str
    """The whole lines that hold the quotation."""


def locate(
    file: str, quote: str, near: int, change: Change | None, sources: Sequence[Source]
) -> Found | None:
    """Where a file has the quoted words, apart from spacing. Of several places, the nearest to a line."""
    shown = _passages(change, sources)
    if not (path := _path_among(file, shown)):
        return None
    bare = _GUTTER.sub("", quote.strip("`"))
    for words in map(_squeezed, (quote, _GUTTER.sub("", quote), bare, bare.rstrip(",.;… "))):
        if words and (found := [each for lines in shown[path] for each in _places(path, lines, words)]):
            return min(found, key=lambda each: abs(each.line - near))
    return None


def _passages(change: Change | None, sources: Sequence[Source]) -> dict[str, list[Passage]]:
    shown: dict[str, list[Passage]] = {}
    for file in change.files if change else ():
        for lines in (list(hunk.lines()) for hunk in file.hunks):
            after = [(number, text) for mark, number, text in lines if mark != REMOVED]
            before = [(number, text) for mark, number, text in lines if mark in (REMOVED, " ")]
            shown.setdefault(file.path, []).extend([after, before, [line[1:] for line in lines]])
    # The first source is the topic, which for a change is no file.
    for source in (each for each in sources[bool(change) :] if not each.extracted):
        shown.setdefault(source.path, []).append(list(enumerate(source.text.split("\n"), source.first_line)))
    return shown


def _path_among(file: str, paths: Collection[str]) -> str | None:
    """The one path that a name means, allowing for a prefix, a line number, a root and missing folders."""
    if file in paths:
        return file
    name = re.sub(r":\d+(?:-\d+)?$", "", file.strip("`\"' ")).replace("\\", "/")
    for each in (name, re.sub(r"^(?:[ab.]?/)", "", name)):
        if each in paths:
            return each
    if name.startswith("/"):  # No seat knows where the project lies, so it can only have guessed the root.
        return max((path for path in paths if name.endswith(f"/{path}")), key=len, default=None)
    endings = [path for path in paths if path.endswith(f"/{name}")]
    return endings[0] if len(endings) == 1 else None


def _places(path: str, lines: Passage, words: str) -> list[Found]:
    squeezed = [_squeezed(text) for _, text in lines]
    ends = list(accumulate(map(len, squeezed)))
    spans = {
        (bisect_right(ends, match.start()), bisect_right(ends, match.end() - 1)): None
        for match in re.finditer(re.escape(words), "".join(squeezed))
    }
    return [
        Found(path, lines[first][0], "\n".join(text for _, text in lines[first : last + 1]))
        for first, last in spans
    ]


def _squeezed(text: str) -> str:
    return "".join(text.split())
