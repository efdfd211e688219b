"""The built-in readers: one module for each format, whose `read(file)` returns the file's text.

A library does the parsing. What a reader adds is whatever that library would drop or garble in silence: it is
written into the text in square brackets, such as `[comment: ...]`, or else the user gets a note of it.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import webencodings

from council_flow import limits
from council_flow.errors import LimitError, UsageError, option_name
from council_flow.records.pictures import Picture
from council_flow.text import count, plain_text, some_of

WantedPictures = Literal["none", "pages", "all"]
"""Which pictures a file may give. `pages` is only the scanned pages of a PDF that has text as well."""


class NotText(UsageError):
    """A file holds no text that can be read."""

    def __init__(self, name: str, cause: str, help: str) -> None:
        lead = f"{name} is not text that can be read: "
        super().__init__(lead + cause, help, code="not-text")
        self.cause = self.message.removeprefix(lead)


@dataclass
class InputFile:
    """A file that is being read, and the notes for the user that reading it has led to."""

    data: bytes
    name: str
    """What messages call it."""
    encoding: str | None = None
    """The user's `--encoding`."""
    declared_encoding: str | None = None
    """The charset that its server, or the mail that it is attached to, gave for it."""
    notes: list[str] = field(default_factory=list)
    wanted_pictures: WantedPictures = "none"
    pictures: list[Picture] = field(default_factory=list)
    """The picture that it is, or those of its pages."""
    text_limit: int = limits.DOCUMENT_BYTES
    """The limit, in bytes, on the text that is read out of the file. Past it, the file is refused."""

    def decode(self, data: bytes, declared_encoding: str | None = None) -> str:
        """Decode the file or a part of it. Nothing is guessed.

        A byte-order mark or valid UTF-8 decides, since programs that save a page again leave its old
        declaration in it. Otherwise the declared charset does, and then the user's `--encoding`.
        """
        declared = webencodings.lookup(declared_encoding or "")
        # These two are written in bytes that are also valid UTF-8.
        looks_like_utf8 = declared and declared.name in ("iso-2022-jp", "utf-16le", "utf-16be")
        encodings = [declared] if looks_like_utf8 and re.search(b"[\0\x1b]", data) else []
        encodings += [webencodings.UTF8, None if looks_like_utf8 else declared]
        for encoding in filter(None, encodings):
            with suppress(UnicodeDecodeError):
                return plain_text(webencodings.decode(data, encoding, errors="strict")[0])
        if self.encoding:
            with suppress(UnicodeDecodeError):
                return plain_text(data.decode(self.encoding))
        fix = (
            f"name its encoding with {option_name('encoding')}, such as {option_name('encoding')} cp1252, "
            "or save it as UTF-8"
        )
        raise NotText(self.name, f"it is not in UTF-8, and needs the right {option_name('encoding')}", fix)

    def note(self, predicate: str) -> None:
        """Tell the user what was not carried over, in words that follow the file's name: `has 2 pictures`."""
        self.notes.append(f"{self.name} {predicate}")

    def note_unseen(self, noun: str, places: Sequence[str]) -> None:
        """Note things such as pictures, given the place of each: `slide 2`, or "" where it is not known."""
        if not places:
            return
        named = [place for place in dict.fromkeys(places) if place]
        where = f": {some_of(named)}" if named else ""
        self.note(f"has {count(len(places), noun)}, which no seat is shown{where}")

    def note_hidden_text(self) -> None:
        self.note("has hidden text, which is left out")

    def note_tracked_changes(self) -> None:
        self.note("has tracked changes, and is read as if all were accepted")

    def require_pages(self, number: int, noun: str) -> None:
        """Refuse a file with too many pages, slides or sheets."""
        if number > limits.PAGES:
            message = f"{self.name} has {number:,} {noun}, past the limit of {limits.PAGES:,}"
            raise LimitError(message, f"split it, or export only the {noun} that matter")

    def require_text_size(self, size: int) -> None:
        """Refuse the file if that many bytes of text are too many."""
        require_within(size, self.text_limit, f"the text of {self.name}")

    def require_unpacked(self, size: int) -> None:
        """Refuse a file that unpacks to too many bytes."""
        if size > limits.UNPACKED_BYTES:
            most = limits.UNPACKED_BYTES // limits.MIB
            message = f"{self.name} unpacks to more than the limit of {most} MiB"
            raise LimitError(message, "split it, or export only the parts that matter")


def require_within(size: int, limit: int, name: str) -> None:
    """Refuse a file, or its text, that is past a limit in bytes."""
    if size <= limit:
        return
    fix = "shorten it or split it"
    if limit < limits.DOCUMENT_BYTES:
        fix += f", or let seats search it with {option_name('library')}"
    raise LimitError(f"{name} is larger than the limit of {limit // limits.MIB} MiB", fix)
