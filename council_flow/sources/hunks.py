"""Cutting a file's diff into the hunks that seats are shown, once its credentials have been found."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from council_flow.records.change import ChangedFile, Hunk
from council_flow.secrets import SecretPart, mask_parts, secret_parts
from council_flow.text import printable

if TYPE_CHECKING:
    from unidiff.patch import Line, PatchedFile

_ENCLOSING_LINES = 40
"""How far from a changed line the code around it is shown."""


class Credentials:
    """The credentials on one side of a changed file, by line."""

    def __init__(self) -> None:
        self._by_line: dict[int | None, list[SecretPart]] = defaultdict(list)

    def scan(self, text: str, first_line: int = 1) -> None:
        """Find the credentials in a text, and remember them by their line in the file.

        The text is the whole file, or an excerpt of it that starts at `first_line`.
        """
        for part in secret_parts(printable(text), excerpt=first_line > 1):
            line = part.line + first_line - 1
            self._by_line[line].append(replace(part, line=line))

    def on(self, line: int | None) -> list[SecretPart]:
        """Return the parts of credentials on a line, or `[]` if it has none or `line` is `None`."""
        return self._by_line.get(line, [])


def with_hunks(file: ChangedFile, diff: "PatchedFile", old: Credentials, new: Credentials) -> ChangedFile:
    """Return a copy of a file with the hunks of `diff`, cut down to the lines near a change.

    `old` and `new` hold the credentials that were found on each side.

    A credential that the base already held is masked, since nobody needs it to judge the change. One on an
    added line is kept with its place: the run refuses it, masks it or sends it, as the user says.
    """
    hunks, added_credentials = [], []
    for hunk in diff:
        lines = [line for line in hunk if line.is_added or line.is_removed or line.is_context]
        for shown in _near_changes(lines):
            texts = []
            for line in shown:
                text = printable(line.value).removesuffix("\n")
                if line.is_added:
                    added_credentials += new.on(line.target_line_no)
                else:
                    text = mask_parts(text, old.on(line.source_line_no) + new.on(line.target_line_no))
                texts.append(text)
            numbers = (line.target_line_no for line in shown if line.target_line_no)
            marks = "".join(line.line_type for line in shown)
            hunks.append(Hunk(next(numbers, hunk.target_start + 1), marks, "\n".join(texts)))
    return replace(file, hunks=tuple(hunks), credentials=tuple(added_credentials))


def _near_changes(lines: "list[Line]") -> "Iterator[list[Line]]":
    """Yield each stretch of lines that are changed, or near to one that is."""
    start = end = 0
    for index, line in enumerate(lines):
        if line.is_context:
            continue
        if index - _ENCLOSING_LINES > end:
            if end:
                yield lines[start:end]
            start = index - _ENCLOSING_LINES
        end = index + _ENCLOSING_LINES + 1
    if end:
        yield lines[start:end]
