"""Cutting a passage from a file: where a query matches best, how much fits, and under which heading."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from council_flow.records.sources import Source
from council_flow.sources import terms
from council_flow.sources.index import Hit
from council_flow.sources.snapshot import Text
from council_flow.text import byte_size, first_bytes

_TAG_BYTES = 100
"""What a passage's tag takes of a result, besides its path and its heading."""
_STEM_LETTERS = 5
_LONGEST_HEADING = 120
_PROSE_SUFFIXES = ("", ".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc")
"""The text files that have headings. In source code, a line that starts with `#` is a comment."""
HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_HTML_HEADING = re.compile(r"<h([1-6])\b[^<>]*>(.{1,500}?)</h\1>", re.IGNORECASE | re.DOTALL)
_HEADING_OR_FENCE = re.compile(
    r"^(?:(?P<marks>#{1,6}|={1,6}) (?P<title>.+)"
    r"|(?P<underlined>\w.*+)\n(?P<rule>[-=~^])(?P=rule){2,}+ *$"
    r"| {0,3}(?P<fence>```|~~~))",
    re.MULTILINE,
)


class _Heading(NamedTuple):
    start: int
    level: int
    title: str


def room_in(limit: int, label: str) -> int:
    """Count the bytes that are left for text in a source of `limit` bytes, after its tag."""
    return limit - _TAG_BYTES - byte_size(json.dumps(label, ensure_ascii=False))


def line_start(text: str, line: int) -> int:
    """Find the offset of a line, counting from 1. A line past the end starts at the end."""
    parts = text.split("\n", line - 1)
    if len(parts) < line:
        return len(text)
    return len(text) - len(parts[-1])


def count_missing(text: str, identifiers: Sequence[str]) -> int:
    """Count the identifiers that a text does not hold exactly, as whole names."""
    return sum(not re.search(rf"\b{name}\b", text, re.ASCII) for name in identifiers)


def best_place(text: str, hit: Hit, phrases: Sequence[str], identifiers: Sequence[str]) -> int:
    """Return the offset in `text` at which a hit's chunk matches a query best.

    That is the approximate place of the longest match in the line that has the most of the identifiers, and
    then of the phrases. If no line matches, it is the chunk's start.
    """
    # A word's first letters stand in for its English stem. Spaces are ignored, since folding adds some.
    needles = set()
    for phrase in phrases:
        needles.add(phrase.replace(" ", ""))
        if " " not in phrase:
            needles.add(phrase[:_STEM_LETTERS])
    lines = [(line.start(), line[0]) for line in re.compile(".+").finditer(text, hit.start, hit.end)]
    for start, word in terms.hyphenated_words(text[hit.start : hit.end + 100]):
        if hit.start + start < hit.end:
            lines.append((hit.start + start, word))

    best, best_score = hit.start, (-len(identifiers), 0)
    for start, line in lines:
        folded = re.sub(r"[\s_.-]", "", terms.fold_letters(line).lower())
        found = [needle for needle in needles if needle in folded]
        score = (-count_missing(line, identifiers), sum(map(len, found)))
        if found and score > best_score:
            # Folding moves letters, so the place in the line is taken in proportion.
            share = folded.find(max(sorted(found), key=len)) / len(folded)
            best, best_score = start + int(share * len(line)), score
    return best


def passage_around(file: Text, place: int, limit: int) -> tuple[Source, Hit]:
    """Cut the passage that has `place` about a third of the way down, and return it with its span.

    `place` is an offset in the file's text, and the passage with its tag fits in `limit` bytes.
    """
    headings = _headings_above(file, place)
    room = room_in(limit, file.path + _trail(headings))
    start = _start_before(file, place, room // 3)
    if start > 0 and headings:
        # The end of the section before would seem to belong under this heading.
        start = max(start, headings[-1].start)
    end = _end_after(file, start, room, place)
    # A passage from the top of a file shows its headings itself.
    heading = _trail(headings) if start > 0 else ""
    return _passage(file, start, end, heading), Hit(file.path, start, end)


def passage_from(file: Text, start: int, stop: int, limit: int) -> Source:
    """Cut the passage from `start` to `stop`, or as much of it as fits in `limit` bytes."""
    heading = _trail(_headings_above(file, start)) if start > 0 else ""
    end = _end_after(file, start, room_in(limit, file.path + heading), start)
    return _passage(file, start, min(end, stop), heading)


def _passage(file: Text, start: int, end: int, heading: str) -> Source:
    passage = Source.passage(file.path, file.text, start, file.text[start:end], extracted=file.extracted)
    return replace(passage, heading=heading)


def _gutter_bytes(file: Text, offset: int) -> int:
    """Return the most bytes that a prompt's line number adds to each line of a passage near `offset`.

    It is 0 for a converted file, whose lines are not numbered.
    """
    if file.extracted:
        return 0
    last_possible_line = file.text.count("\n", 0, offset + 10_000) + 1
    return len(f"{last_possible_line}: ")


def _start_before(file: Text, place: int, room: int) -> int:
    """Return the earliest offset at most `room` bytes before `place`: a line's start, if one fits."""
    gutter = _gutter_bytes(file, place)
    start = file.text.rfind("\n", 0, place) + 1
    own_line = file.text[max(start, place - room - 1) : place]
    room_left = room - gutter - byte_size(own_line)
    if room_left < 0:
        return place - len(first_bytes(own_line[::-1], room))
    while start > 0:
        previous = file.text.rfind("\n", 0, start - 1) + 1
        room_left -= gutter + byte_size(file.text[previous:start])
        if room_left < 0:
            break
        start = previous
    return start


def _end_after(file: Text, start: int, room: int, place: int) -> int:
    """Return the offset at which a passage from `start` must end to fit in `room` bytes.

    It ends after a whole line. A line that does not fit is cut only if the passage has not yet passed
    `place`.
    """
    gutter = _gutter_bytes(file, start)
    end = start
    for line in re.findall(".*\n|.+", file.text[start : start + max(room, 0) + 1]):
        room -= gutter
        if byte_size(line) > room:
            if end <= place:
                end += len(first_bytes(line, room))
            break
        room -= byte_size(line)
        end += len(line)
    return end


def _headings_above(file: Text, offset: int) -> list[_Heading]:
    """List the headings of the sections that hold `offset`, outermost first."""
    suffix = PurePosixPath(file.path).suffix.lower()
    if file.extracted or suffix in _PROSE_SUFFIXES:
        headings = _prose_headings(file.text)
    elif suffix in HTML_SUFFIXES:
        headings = _html_headings(file.text)
    else:
        return []
    above: list[_Heading] = []
    for heading in headings:
        if heading.start > offset:
            break
        while above and above[-1].level >= heading.level:
            above.pop()
        above.append(heading)
    return above


def _prose_headings(text: str) -> Iterator[_Heading]:
    """Find the headings of Markdown, AsciiDoc and reStructuredText, outside fenced code."""
    open_fence = None
    rules = ["="]  # A kind of underline ranks by when it first appears.
    front_matter = re.match(r"(?s)---\n.{0,5000}?\n---\n", text)
    for match in _HEADING_OR_FENCE.finditer(text, front_matter.end() if front_matter else 0):
        if open_fence:
            if match["fence"] == open_fence or match["rule"] == open_fence[0]:
                open_fence = None
        elif match["fence"]:
            open_fence = match["fence"]
        elif match["marks"]:
            yield _Heading(match.start(), len(match["marks"]), match["title"].strip())
        else:
            if match["rule"] not in rules:
                rules.append(match["rule"])
            yield _Heading(match.start(), rules.index(match["rule"]) + 1, match["underlined"].strip())


def _html_headings(text: str) -> Iterator[_Heading]:
    for match in _HTML_HEADING.finditer(text):
        title = re.sub("<[^<>]*>", "", match[2])
        yield _Heading(match.start(), int(match[1]), " ".join(title.split()))


def _trail(headings: Sequence[_Heading]) -> str:
    """Join headings into one line. Where that is too long, the outer ones give way to the innermost."""
    titles = [heading.title for heading in headings]
    while len(titles) > 1 and byte_size(" > ".join(titles)) > _LONGEST_HEADING:
        del titles[0]
    trail = " > ".join(titles)
    if byte_size(trail) > _LONGEST_HEADING:
        return first_bytes(trail, _LONGEST_HEADING) + "…"
    return trail
