"""The results that are lists: the lines that `grep` found, and the files that `list` found."""

from collections import Counter
from collections.abc import Iterator, Sequence

from council_flow.records.sources import Location, place_at
from council_flow.sources.snapshot import Text
from council_flow.text import byte_size, count

_LINE_CHARACTERS = 200
"""How much of a matching line is shown, besides the match, so that minified code cannot fill a result."""


def matching_lines(text: str, wanted: str) -> Iterator[int]:
    """Find the offset of the first match in each line that holds some exact text."""
    place = text.find(wanted)
    while place >= 0:
        yield place
        line_end = text.find("\n", place)
        if line_end < 0:
            return
        place = text.find(wanted, line_end)


def grep_line(file: Text, place: int, length: int) -> str:
    """Return a match as `PATH:LINE: TEXT`. A converted file's line also names its page, slide or sheet.

    The match starts at the offset `place` and has `length` characters. A long line is cut around it.
    """
    text = file.text
    line_start = text.rfind("\n", 0, place) + 1
    line_end = text.find("\n", place)
    if line_end < 0:
        line_end = len(text)
    start, end = line_start, line_end
    if end - start > length + _LINE_CHARACTERS:
        start = max(start, place - _LINE_CHARACTERS // 2)
        end = min(end, start + length + _LINE_CHARACTERS)
    before = "…" if start > line_start else ""
    after = "…" if end < line_end else ""
    number = text.count("\n", 0, place) + 1
    part = f" [{_part(place_at(file.path, text, place))}]" if file.extracted else ""
    return f"{_on_one_line(file.path)}:{number}{part}: {before}{text[start:end]}{after}\n"


def _part(place: Location | None) -> str:
    """Name a location's page, slide or sheet without its path, or return `converted` for `None`."""
    if place is None:
        return "converted"
    return str(place).removeprefix(f"{place.path}, ")


def file_lines(paths: Sequence[str], folder: str, room: int) -> tuple[list[str], int]:
    """List files, one on a line, in `room` bytes. Return the lines, and how many files are left out.

    Where they do not all fit, the deepest folders under `folder` stand for their files.
    """
    deepest = max(path.count("/", len(folder)) for path in paths)
    for depth in range(deepest + 1, 0, -1):
        entries = Counter(_entry(path, folder, depth) for path in paths)
        lines, shown_files, room_left = [], 0, room
        for name, files in entries.items():
            size = f" ({count(files, 'file')})" if name.endswith("/") else ""
            line = f"{_on_one_line(name)}{size}\n"
            room_left -= byte_size(line)
            if room_left < 0:
                break
            lines.append(line)
            shown_files += files
        if shown_files == len(paths):
            break
    return lines, len(paths) - shown_files


def _entry(path: str, folder: str, depth: int) -> str:
    """Name a file or, if it lies deeper than `depth`, the folder at that depth that holds it."""
    parts = path[len(folder) :].split("/")
    if len(parts) <= depth:
        return path
    return folder + "/".join(parts[:depth]) + "/"


def _on_one_line(path: str) -> str:
    """Escape the newlines in a path."""
    return path.replace("\n", "\\n")
