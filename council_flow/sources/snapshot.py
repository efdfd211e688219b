"""The text of a library's files, each read once and kept with its credentials masked.

Every lookup works on this text. A file that is rewritten during a run therefore still agrees with its index,
and no lookup can match, or cut a passage from, a credential.
"""

import functools
import os
import re
import stat
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.secrets import mask
from council_flow.sources.index import Index, scratch_database
from council_flow.sources.loaders import extract, is_text_format
from council_flow.sources.readers import NotText

_WORD = re.compile("[^\x00-\x3f]+")
"""A run without spaces, digits or common punctuation, which no common encoding uses inside a character."""
_GOOD_CHARACTERS_PER_BAD_BYTE = 10
"""A file with this many, not counting ASCII, is UTF-8 with a flaw. Other encodings give far fewer."""


class Stamp(NamedTuple):
    """What tells one version of a file from another."""

    path: str
    size: int
    changed_at: int


class Text(NamedTuple):
    """The masked text of one file."""

    path: str
    text: str
    extracted: bool
    """Whether a reader converted it, so that its lines are not the file's own."""


@dataclass(slots=True)
class _Reading:
    """What came of reading a file. Its text is in the database, under `row`."""

    row: int | None = None
    extracted: bool = False
    notices: tuple[str, ...] = ()
    error: UsageError | None = None


class Snapshot:
    """The texts of some files, and their index. The councils of a batch share it across threads."""

    def __init__(
        self, project: Path, stamps: Iterable[Stamp], source_code: frozenset[str], encoding: str | None
    ) -> None:
        """Set up the snapshot. Files in `source_code` are never converted, whatever their format."""
        self._project = project
        self._paths = [stamp.path for stamp in stamps]
        self._source_code = source_code
        self._encoding = encoding
        self._readings: dict[tuple[str, bool], _Reading] = {}
        self._index: Index | None = None
        self._latest: tuple[int, Text] | None = None
        """The text that was fetched last, since a search asks for one long file again and again."""
        self._lock = threading.RLock()
        self._db = scratch_database("CREATE TABLE texts(text)")

    def __del__(self) -> None:
        self._db.close()

    def text(self, path: str, *, own_lines: bool = False) -> Text | None:
        """Return a file's text, or None if it cannot be read. With `own_lines`, text is never converted.

        A file is read on first use. Later calls get that same text, or the same failure, which `problems`
        explains.
        """
        key = self._key(path, own_lines)
        with self._lock:
            if key not in self._readings:
                return self._read(*key)
            reading = self._readings[key]
            if reading.row is None:
                return None
            if self._latest is None or self._latest[0] != reading.row:
                (text,) = self._db.execute("SELECT text FROM texts WHERE rowid = ?", [reading.row]).fetchone()
                self._latest = reading.row, Text(path, text, reading.extracted)
            return self._latest[1]

    def problems(self, path: str, *, own_lines: bool = False) -> tuple[UsageError | None, tuple[str, ...]]:
        """Return why a file that was asked for could not be read, and its reader's notes.

        This reads nothing, so it returns `(None, ())` until the file's text has been asked for.
        """
        reading = self._readings.get(self._key(path, own_lines))
        if reading is None:
            return None, ()
        return reading.error, reading.notices

    def has_two_texts(self, path: str) -> bool:
        """Tell whether `text` reads a file separately with and without `own_lines`.

        That depends only on the file's name and on `source_code`. The two texts are not compared.
        """
        return self._key(path, own_lines=True) != self._key(path, own_lines=False)

    def index(self) -> Index:
        """Return the index of every readable file. The first call reads them all and builds it."""
        with self._lock:
            if self._index is None:
                # Reading every file first measured faster than taking turns with the indexing.
                readable = [path for path in self._paths if self.text(path)]
                texts = filter(None, map(self.text, readable))
                self._index = Index((file.path, file.text) for file in texts)
            return self._index

    def _key(self, path: str, own_lines: bool) -> tuple[str, bool]:
        """Return the key of a file's reading: its path, and whether it is read without conversion."""
        return path, path in self._source_code or (own_lines and is_text_format(path))

    def _read(self, path: str, own_lines: bool) -> Text | None:
        """Read a file, and store and return its text with secrets masked.

        On failure, store the error and return None. The caller must hold the lock.
        """
        try:
            data = _read_bytes(f"{self._project}/{path}", path)
            document = extract(
                data,
                path,
                limits.DOCUMENT_BYTES,
                replace_bad_bytes=True,
                encoding=self._encoding,
                own_lines=own_lines,
            )
        except UsageError as error:
            # A copy, since the error's traceback and cause would keep the file's bytes in memory.
            self._readings[path, own_lines] = _Reading(error=_without_traceback(error, path))
            return None
        text = mask(document.text)
        if document.notices and not document.extracted:
            text = _without_garbled_words(text)
        row = self._db.execute("INSERT INTO texts VALUES (?)", (text,)).lastrowid
        self._readings[path, own_lines] = _Reading(row, document.extracted, document.notices)
        return Text(path, text, document.extracted)


def _read_bytes(location: str, path: str) -> bytes:
    """Read the file at `location`, which errors call `path`.

    Raise `LimitError` if it is too large, and `NotText` if it cannot be opened or has become a link or a pipe
    since it was listed.
    """
    try:
        status = os.lstat(location)
        if not stat.S_ISREG(status.st_mode):
            raise NotText(path, "it is no longer an ordinary file", "start a new run")
        if status.st_size > limits.DOCUMENT_BYTES:
            message = f"{path} is larger than the limit of {limits.DOCUMENT_BYTES // limits.MIB} MiB"
            raise LimitError(message, "shorten it or split it")
        with open(location, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each file adds a tenth)
            return file.read()
    except OSError as error:
        raise NotText(path, error.strerror or "it cannot be opened", "check the file") from None


def _without_traceback(error: UsageError, path: str) -> UsageError:
    """Copy an error without its traceback or the exception that caused it."""
    if isinstance(error, NotText):
        return NotText(path, error.cause, error.unspelt_help)
    if isinstance(error, LimitError):
        return LimitError(error.unspelt_message, error.unspelt_help, code=error.code)
    return UsageError(error.unspelt_message, error.unspelt_help, code=error.code)


def _without_garbled_words(text: str) -> str:
    """Put `[unreadable]` for each word that may be wrongly decoded, in a text that is not all UTF-8."""
    bad_bytes = text.count("\ufffd")
    good_characters = len(text) - len(text.encode("ascii", "ignore")) - bad_bytes
    is_mostly_utf8 = good_characters >= _GOOD_CHARACTERS_PER_BAD_BYTE * bad_bytes

    def unless_garbled(match: re.Match[str]) -> str:
        word = match[0]
        # A short word in another encoding can be valid UTF-8 by chance, and then reads as other letters.
        is_sound = word.isascii() or (is_mostly_utf8 and "\ufffd" not in word)
        return word if is_sound else "[unreadable]"

    return _WORD.sub(unless_garbled, text)


@functools.lru_cache(maxsize=2)
def shared_snapshot(
    project: Path, stamps: tuple[Stamp, ...], source_code: frozenset[str], encoding: str | None
) -> Snapshot:
    """Return the one snapshot of these versions of the files, so that a batch reads and indexes them once."""
    return Snapshot(project, stamps, source_code, encoding)
