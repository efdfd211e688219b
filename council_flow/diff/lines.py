"""The lines in which two texts differ, in near-linear time however long a document is."""

import difflib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_MOST_PAIRS = 250_000
"""difflib's time grows with the product of two lengths. Past this, the texts are first cut at anchors."""

_Span = tuple[int, int, int, int]
"""Where a difference starts and ends in the old lines, and then in the new."""


@dataclass(frozen=True)
class Line:
    text: str
    """With its sign."""
    hunk: int
    above: str = ""
    """The unchanged line before its hunk."""


Lines = tuple[Line, ...]


def worded(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def changed_lines(before: str, after: str) -> Lines:
    """Blank lines are left out, unless they are all that changed."""
    if before == after:
        return ()
    old, new = worded(before), worded(after)
    if old == new:
        old, new = before.split("\n"), after.split("\n")
    lines: list[Line] = []
    for hunk, (i, j, k, m) in enumerate(_spans(old, new)):
        signed = [*(f"-{line}" for line in old[i:j]), *(f"+{line}" for line in new[k:m])]
        lines += [Line(text, hunk, old[i - 1] if i else "") for text in signed]
    return tuple(lines)


def _spans(old: Sequence[str], new: Sequence[str]) -> Iterator[_Span]:
    anchors = _anchors(old, new) if len(old) * len(new) > _MOST_PAIRS else []
    i = k = 0
    for j, m in [*anchors, (len(old), len(new))]:
        yield from _between(old, new, i, j, k, m)
        i, k = j + 1, m + 1


def _between(old: Sequence[str], new: Sequence[str], i: int, j: int, k: int, m: int) -> Iterator[_Span]:
    while i < j and k < m and old[i] == new[k]:
        i, k = i + 1, k + 1
    while i < j and k < m and old[j - 1] == new[m - 1]:
        j, m = j - 1, m - 1
    if (j - i) * (m - k) > _MOST_PAIRS:
        yield i, j, k, m
    elif i < j or k < m:
        for tag, a, b, c, d in difflib.SequenceMatcher(None, old[i:j], new[k:m]).get_opcodes():
            if tag != "equal":
                yield i + a, i + b, k + c, k + d


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the most lines that stand once in each text, and in the same order in both."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: index for index, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[tuple[int, int]] = []  # For each length, the last pair of the best chain that long.
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((index, place[line]) for index, line in enumerate(old) if line in place):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (earlier := previous[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]
