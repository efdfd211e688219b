"""Turns a file's bytes into text. Built-in loaders load as plug-ins do, on first use."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path, PurePath
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.records.spec import Document
from council_flow.text import count, decode, plain_text

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINTS = "council_flow.loaders"

_BUILTIN = {"pdf": "pdf:PdfLoader", "docx": "word:WordLoader"}
_IMAGE = ("an image", "describe it in words, or recognise its text with an OCR program")
_NO_LOADER = {
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff", "heic", "ico"), _IMAGE),
    **dict.fromkeys(("xls", "xlsx", "ods"), ("a spreadsheet", "save it as CSV UTF-8")),
    **dict.fromkeys(("ppt", "pptx", "odp"), ("a presentation", "save it as PDF")),
    **dict.fromkeys(("doc", "odt"), ("a document in another format than .docx", "save it as .docx or PDF")),
    **dict.fromkeys(("zip", "gz", "tar"), ("an archive", "unpack it, and name the folder")),
}
_DIFF = re.compile(rb"^--- .*\n\+\+\+ .*\n@@ ", re.MULTILINE)


class Loader(ABC):
    """Extracts the text of one format. A plug-in is an entry point that bears the format's suffix."""

    @abstractmethod
    def load(self, data: bytes, name: str, notice: Callable[[str], None]) -> str:
        """The text in a file's bytes. Raise `UsageError` to refuse it, and tell `notice` what is left out.

        A line `[page N]` before each page lets a citation name its page.
        """


class NotText(UsageError):
    """A file holds no text that can be read."""

    def __init__(self, name: str, cause: str, help: str) -> None:
        super().__init__(f"{name} is not text that can be read: {cause}", help)
        self.cause = cause


def read_file(path: Path, name: str, limit: int, *, mend: bool = False) -> Document:
    """The document in a file, which messages call `name`."""
    most = size_limit(name, limit)
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}", "check the path") from None
    return extract(data, name, limit, mend=mend)


def size_limit(name: str, text_limit: int) -> int:
    """The most bytes that a file may have. One that a loader reads is far larger than its text."""
    return limits.DOCUMENT_BYTES if _loader_for(_suffix(name)) else text_limit


def extract(data: bytes, name: str, limit: int, suffix: str = "", *, mend: bool = False) -> Document:
    """The document in some bytes, whose text may be `limit` bytes long. The suffix defaults to the name's.

    Bytes that are not UTF-8 are refused. They are replaced only with `mend`, or in a diff, which quotes files
    that whoever gives it cannot save again.
    """
    if (is_pdf := data.startswith(b"%PDF-")) and not suffix and size_limit(name, limit) == limit < len(data):
        # Its name gave no reason to read further than a text's limit, so these are only its first bytes.
        message = f"{name} is larger than the limit of {limit // limits.MIB} MiB"
        raise LimitError(message, "give it as a file whose name ends in .pdf, or split it")
    suffix = "pdf" if is_pdf else suffix or _suffix(name)
    file_name, notices = PurePath(name).name, list[str]()
    if loader := _loader_for(suffix):
        _require_within(len(data), limits.DOCUMENT_BYTES, name)
        text = _load(loader, data, name, notices.append)
        _require_within(len(text), limit, f"the text of {name}")
        return Document(file_name, text, extracted=True, notices=tuple(notices))
    if suffix in _NO_LOADER:
        raise NotText(name, f"it is {_NO_LOADER[suffix][0]}", _NO_LOADER[suffix][1])
    _require_within(len(data), limit, name)
    try:
        return Document(file_name, decode(data, name, limit))
    except UsageError:
        if not (mend or _DIFF.search(data)):
            raise
    text = decode(data, name, limit, errors="replace")
    first = text.count("\n", 0, text.find("\ufffd")) + 1
    replaced = count(text.count("\ufffd"), "byte")
    notice = f"{name} is not all UTF-8: {replaced} replaced by \ufffd, the first on line {first}"
    return Document(file_name, text, notices=(notice,))


def _require_within(size: int, limit: int, name: str) -> None:
    if size > limit:
        fix = "shorten it or split it"
        fix += ", or let seats search it with --library" if limit < limits.DOCUMENT_BYTES else ""
        raise LimitError(f"{name} is larger than the limit of {limit // limits.MIB} MiB", fix)


def _load(loader: type[Loader], data: bytes, name: str, notice: Callable[[str], None]) -> str:
    try:
        text = plain_text(loader().load(data, name, notice))
    except UsageError:
        raise
    except Exception as error:  # A parser can raise anything on a damaged file, and a plug-in on any.
        cause = f"it is damaged ({str(error)[:200] or type(error).__name__})"
        raise NotText(name, cause, "open it, and save or export it again") from error
    if not text.strip():
        raise NotText(name, "it holds no text", "if it holds pictures of text, run it through OCR first")
    return text


def _suffix(name: str) -> str:
    base, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return suffix.lower() if base and dot else ""


@functools.cache
def _plugins() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


def _loader_for(suffix: str) -> type[Loader] | None:
    """The loader for a suffix, unless it is plain text. A plug-in cannot replace a built-in loader."""
    if suffix in _BUILTIN:
        builtin: type[Loader] = resolve_name(f"{__package__}.{_BUILTIN[suffix]}")
        return builtin
    if suffix not in _plugins().names:
        return None
    entry = _plugins()[suffix]
    fix = f"repair or reinstall the package that provides {entry.value}"
    try:
        found = entry.load()
    except Exception as error:  # Another package's code can raise anything.
        raise UsageError(f"the loader of .{suffix} files could not be loaded: {error}", fix) from error
    if not (isinstance(found, type) and issubclass(found, Loader)):
        raise UsageError(f"the loader of .{suffix} files is not a subclass of council_flow.Loader", fix)
    return found
