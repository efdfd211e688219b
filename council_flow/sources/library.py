"""The library: the files that seats may search and read, and what a lookup in it returns.

A lookup's input is only ever compared with the list of reachable files, and is never used as a path.
"""

import functools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.records.sources import PAGE_MARK, LookupResult, Source
from council_flow.records.spec import Document
from council_flow.secrets import mask
from council_flow.sources.context import why_skipped
from council_flow.sources.index import Hit, Index, parts_of, words_of
from council_flow.sources.loaders import read_file
from council_flow.sources.reach import Reach, Selection
from council_flow.text import count, first_bytes

_TAG_BYTES = 80
"""What a passage's tag takes of a result, besides its path."""
_NOTE_BYTES = 120
_SMALLEST_PASSAGE = 900
_HITS = 24
_MASK_MARGIN = 16_384
"""How far around a passage a credential is looked for, since a private key spans many lines."""

Stamp = tuple[str, int, int]
"""A file's path, size and time of change."""


class Library:
    """The reachable files behind some paths and globs, as they are listed when it is made."""

    def __init__(self, reach: Reach, names: Sequence[str], notice: Callable[[str], None]) -> None:
        self._reach, self._notice = reach, notice
        self._selections = {name: reach.select(name) for name in names}
        self._files = dict.fromkeys(sorted(path for each in self._selections.values() for path in each.files))

    def check(self) -> None:
        """Refuse a path that gives nothing to read, and a library past its limits."""
        for name, found in self._selections.items():
            if not found.files:
                cause = f"it skips {found.skipped_in_words}" if found.skipped else "no such file is there"
                fix = "check the path; to show the council a hidden or ignored file, give it as context"
                raise UsageError(f"the library {name} holds nothing to read: {cause}", fix)
            if found.files == [name]:
                _document(self._reach.project, name, self._stamp(name))
        sizes = [size for _, size, _ in self._stamps() if size <= limits.DOCUMENT_BYTES]
        if len(self._files) > limits.LIBRARY_FILES or sum(sizes) > limits.LIBRARY_BYTES:
            most = f"{limits.LIBRARY_FILES:,} files and {limits.LIBRARY_BYTES // limits.MIB:,} MiB"
            raise LimitError(f"the library is past the limit of {most}", "name the folders that matter")

    def search(self, query: str, limit: int) -> LookupResult:
        """The best passages for some words, in at most `limit` bytes."""
        wanted = max(min(limits.PASSAGES, limit // _SMALLEST_PASSAGE), 1)
        passages: list[Source] = []
        shown: list[Hit] = []
        for hit in self._index.search(query, _HITS):
            if not (document := self._read(hit.path)):
                continue
            middle = _best_place(document.text, hit, query)
            if any(each.path == hit.path and each.start <= middle < each.end for each in shown):
                continue
            if len(passages) == wanted:
                return LookupResult(tuple(passages), "More passages match. Read a file, or use other words.")
            if (room := _room((limit - _NOTE_BYTES) // wanted, hit.path)) > 0:
                start, end = _around(document.text, middle, room)
                shown.append(Hit(hit.path, start, end))
                passages.append(_passage(document, hit.path, start, end))
        return LookupResult(tuple(passages), "" if passages else "Nothing matches. Try other words.")

    def read(self, wanted: str, limit: int) -> LookupResult:
        """The lines that `PATH` or `PATH:FIRST-LAST` names, as far as `limit` bytes go."""
        path, first, last = wanted.strip(" `\"'").replace("\\", "/").removeprefix("./"), 1, None
        if path not in self._files and (lines := re.fullmatch(r"(.+):(\d{1,9})(?: ?- ?(\d{0,9}))?", path)):
            path, first, last = lines[1], max(int(lines[2]), 1), int(lines[3]) if lines[3] else None
        if path not in self._files:
            return LookupResult(note=self._not_a_file(path, limit))
        if not (document := self._read(path)):
            return LookupResult(note="That file holds no text that can be read.")
        text = document.text
        total = text.count("\n") + (text[-1:] not in ("", "\n"))
        last = total if last is None else min(last, total)
        if first > last:
            return LookupResult(note=f"There are no such lines. The file has {count(total, 'line')}.")
        start = _line_start(text, first)
        asked = _line_start(text, last + 1)
        end = min(_fitting(text, start, _room(limit - _NOTE_BYTES, path)), asked)
        passage, note = _passage(document, path, start, end), ""
        if end < asked and text[end - 1 : end] != "\n":
            note = f"Line {first} is too long, and is cut. The file has {count(total, 'line')}."
        elif end < asked:
            note = f"There is more: read PATH:{passage.last_line + 1}-{last}."
        return LookupResult((passage,), note)

    def _not_a_file(self, path: str, limit: int) -> str:
        """What a folder holds, or else the files of that name. It never says why a file is out of reach."""
        folder = "" if path in ("", ".", "/") else f"{path.rstrip('/')}/"
        within = (
            "".join(each[len(folder) :].partition("/")[:2]) for each in self._files if each.startswith(folder)
        )
        if names := list(dict.fromkeys(within)):
            note = f"That is a folder. It holds: {', '.join(names)}"
        elif alike := [each for each in self._files if f"/{each}".endswith(f"/{path.rpartition('/')[2]}")]:
            note = f"The library has no such file. It has: {', '.join(alike)}"
        else:
            return "The library has no such file. Search for it."
        kept = first_bytes(mask(note), limit - _NOTE_BYTES)
        return kept if len(kept) == len(note) else f"{kept.rpartition(', ')[0]}, and more."

    def _read(self, path: str) -> Document | None:
        with suppress(UsageError, OSError):
            if self._reach.still_reaches(path):
                return _document(self._reach.project, path, self._stamp(path))
        return None

    def _stamp(self, path: str) -> Stamp:
        status = (self._reach.project / path).lstat()
        return path, status.st_size, status.st_mtime_ns

    def _stamps(self) -> Iterator[Stamp]:
        for path in self._files:
            with suppress(OSError):
                yield self._stamp(path)

    @functools.cached_property
    def _index(self) -> Index:
        index, unread = _indexed(self._reach.project, tuple(self._stamps()))
        skipped = Selection(
            skipped={p: why for s in self._selections.values() for p, why in s.skipped.items()}
        )
        skipped.skipped |= unread
        left_out = f", and skips {skipped.skipped_in_words}" if skipped.skipped else ""
        self._notice(f"The library holds {count(len(self._files) - len(unread), 'file')}{left_out}")
        return index


@functools.lru_cache(maxsize=8)
def _document(project: Path, path: str, _stamp: Stamp) -> Document:
    """A file's text, kept while the file is unchanged, since a long PDF is slow to read."""
    return read_file(project / path, path, limits.DOCUMENT_BYTES, mend=True)


@functools.lru_cache(maxsize=2)
def _indexed(project: Path, stamps: tuple[Stamp, ...]) -> tuple[Index, dict[str, str]]:
    """The index of some files, and why any could not be read. A batch's councils share it."""
    unread = {}

    def texts() -> Iterator[tuple[str, str]]:
        for stamp in stamps:
            try:
                yield stamp[0], _document(project, stamp[0], stamp).text
            except UsageError as error:
                unread[stamp[0]] = why_skipped(error, stamp[0])

    return Index(texts()), unread


def _room(limit: int, path: str) -> int:
    return limit - _TAG_BYTES - len(json.dumps(path))


def _line_start(text: str, line: int) -> int:
    parts = text.split("\n", line - 1)
    return len(text) - len(parts[-1]) if len(parts) == line else len(text)


def _best_place(text: str, hit: Hit, query: str) -> int:
    """Where in a chunk the query's words stand closest: the first of them in the line that has most."""
    words = [word.lower() for word in words_of(query)]
    # A word's opening stands in for its stem.
    terms = {*words, *(part[:5] for word in words for part in parts_of(word))}
    best, most = min(hit.start, len(text)), 0
    for line in re.compile(".+").finditer(text, hit.start, hit.end):
        lowered = line[0].lower()
        found = {term: lowered.find(term) for term in terms if term in lowered}
        if (score := sum(map(len, found))) > most:
            best, most = line.start() + min(*found.values(), len(line[0]) - 1), score
    return best


def _around(text: str, middle: int, room: int) -> tuple[int, int]:
    """The span of whole lines, where they fit, that has a place about a third of the way down."""
    start = middle - len(first_bytes(text[max(middle - room, 0) : middle][::-1], room // 3))
    if start and text[start - 1] != "\n":
        start = text.find("\n", start, middle) + 1 or start
    return start, _fitting(text, start, room, middle)


def _fitting(text: str, start: int, room: int, after: int = 0) -> int:
    """Where the text from `start` has to end to fit: after a whole line, unless none fits."""
    end = start + len(first_bytes(text[start : start + max(room, 0)], room))
    return end if end == len(text) else text.rfind("\n", max(start, after), end) + 1 or end


def _passage(document: Document, path: str, start: int, end: int) -> Source:
    """A span of a file, with its credentials masked. The runner gives it its id."""
    text, before = document.text, min(start, _MASK_MARGIN)
    words = mask(text[start - before : end + _MASK_MARGIN])[before : before + end - start]
    line_end = text.find("\n", start) + 1 or len(text)
    pages = PAGE_MARK.findall(text, 0, line_end) if document.extracted else []
    first_line = text.count("\n", 0, start) + 1
    return Source("", path, words, True, document.extracted, first_line, int(pages[-1]) if pages else None)
