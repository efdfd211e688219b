"""Turn a file's bytes into a document, by the built-in reader or the plug-in for its suffix.

Besides plain text, these formats are read. Whatever is left out is named in a note on standard error and in
the report. `--dry-run` shows the text exactly as the seats get it.

- A `.pdf` gives each page's text, filled form fields and comments, but not attached files or pictures among
  the text. In context, a page that is scanned, or whose fonts name no letters, is shown as a picture.
- A `.docx`, `.docm`, `.odt` or `.rtf` gives its text with numbering, tables, footnotes, comments, headers,
  footers, text boxes and forms. Tracked changes are read as accepted. Pictures, hidden text and embedded
  files are left out, and so is what is ticked or chosen in an RTF form.
- An `.xlsx` or `.xlsm` gives each sheet's values as they are formatted, with comments and text boxes. A
  formula with no stored value is shown as written. Charts, pictures, form controls and whatever is hidden are
  left out.
- A `.pptx`, `.pptm` or `.ppsx` gives each slide's text, tables, chart figures, speaker's notes and comments.
  Hidden slides and shapes, pictures, recordings and embedded files are left out.
- An `.html`, `.htm`, `.xhtml` or `.epub` gives its text with tables, lists, links, navigation and forms.
  Hidden text is marked, since a click may show it. Scripts, pictures, frames, comments and most style rules
  are left out.
- An `.eml`, `.mht` or `.mhtml` gives the sender, recipients, date, subject and body, and each attachment in a
  format that can be read.
- An `.ipynb` gives each cell and the text that it printed, but no plots or interactive output.

A citation names the page of a PDF, the slide of a presentation or the sheet of a workbook. The other formats
have no fixed pages. Save `.doc`, `.xls`, `.ods`, `.ppt` and `.odp` files in one of the formats above, or add
a loader.

A page, a mail or a download that is not UTF-8 is read in the encoding that it or its server declares. If
there is none, it needs `--encoding`.
"""

import functools
import hashlib
import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from council_flow import limits
from council_flow.errors import LimitError, UsageError, option_name
from council_flow.records.spec import Document
from council_flow.sources.readers import InputFile, NotText, WantedPictures, require_within
from council_flow.text import byte_size, count, decode, decode_material, plain_text

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINTS = "council_flow.loaders"

_READERS = {
    "pdf": "pdf",
    **dict.fromkeys(("docx", "docm"), "word"),
    **dict.fromkeys(("xlsx", "xlsm"), "workbook"),
    **dict.fromkeys(("pptx", "pptm", "ppsx"), "slides"),
    "odt": "opendocument",
    "rtf": "rtf",
    "epub": "epub",
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("eml", "mht", "mhtml"), "mail"),
    "ipynb": "notebook",
}
"""The module in `readers` for each suffix. It is imported when a file needs it."""
_NOT_REPLACEABLE = ("pdf", "docx")
"""The suffixes whose built-in reader is used even if there is a plug-in."""
_TEXT_FORMATS = ("html", "htm", "xhtml", "eml", "mht", "mhtml", "ipynb", "rtf")
_UNREADABLE = re.compile("[\ufffd\uf020-\uf0ff]")
"""A character that a parser gave up on, or one of the private codes of fonts such as Symbol and Wingdings."""
_PRIVATE_BULLET = re.compile("^( *)[\uf0b7\uf0a7\uf076\uf0d8]", re.MULTILINE)
"""One of those private codes that is a list's bullet."""
PICTURE_SUFFIXES = ("png", "jpg", "jpeg", "jfif", "webp", "gif")
_PICTURE_START = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|RIFF....WEBP|GIF8[79]a.{0,1000}?\0", re.DOTALL)
_IMAGE = ("an image", f"to show it to the council, name it with {option_name('context_file')}")
_OTHER_IMAGE = ("an image in another format", "save it as a PNG or a JPEG")
_NO_READER = {
    **dict.fromkeys(PICTURE_SUFFIXES, _IMAGE),
    **dict.fromkeys(("bmp", "tif", "tiff", "heic", "heif", "avif", "ico"), _OTHER_IMAGE),
    **dict.fromkeys(("xls", "xlsb", "ods"), ("a spreadsheet in another format", "save it as .xlsx")),
    **dict.fromkeys(("ppt", "odp"), ("a presentation in another format", "save it as .pptx")),
    "doc": ("a document in Word's older format", "save it as .docx"),
    **dict.fromkeys(("zip", "gz", "tar"), ("an archive", "unpack it, and name the folder")),
}
"""For each suffix that is refused, what the file is and what the user can do."""
_COLOURS = rb"(?:\x1b\[[\d;]*m)*+"
_DIFF = re.compile(rb"^%b--- .*\n%b\+\+\+ .*\n%b@@ " % (_COLOURS, _COLOURS, _COLOURS), re.MULTILINE)
"""A file's header in a diff, with or without a terminal's colours."""

Reader = Callable[[InputFile], str]


class Loader(ABC):
    """Extracts the text of one format. A plug-in is an entry point that bears the format's suffix."""

    @abstractmethod
    def load(self, data: bytes, name: str, notice: Callable[[str], None]) -> str:
        """Return the text in a file's bytes, or raise `UsageError` to refuse the file.

        A line `[page N]`, `[slide N]` or `[sheet NAME]` before each part lets a citation name that part.

        Args:
            data: The file's bytes.
            name: What messages call the file.
            notice: A function to call with a sentence about anything that is left out.
        """


def is_text_format(name: str) -> bool:
    """Tell whether a file that a reader would convert is itself text, as HTML, mail, notebooks and RTF are.

    A review and `grep` want such a file's own lines, which `own_lines=True` gives them.
    """
    return _suffix(name) in _TEXT_FORMATS


def is_picture_name(name: str) -> bool:
    """Tell whether a file of this name is shown as a picture. It is not if a plug-in reads its suffix."""
    return _suffix(name) in PICTURE_SUFFIXES and not has_reader(_suffix(name))


def has_reader(suffix: str) -> bool:
    """Tell whether a built-in reader or a plug-in converts files with a suffix, such as `pdf`."""
    return suffix in _READERS or suffix in _plugins().names


def read_file(
    path: Path,
    name: str,
    limit: int,
    *,
    replace_bad_bytes: bool = False,
    encoding: str | None = None,
    own_lines: bool = False,
    pictures: WantedPictures = "none",
) -> Document:
    """Read the document in a file, which messages call `name`. The keywords are those of `extract`."""
    most_bytes = size_limit(name, limit, pictures)
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}", "check the path") from None
    return extract(
        data,
        name,
        limit,
        replace_bad_bytes=replace_bad_bytes,
        encoding=encoding,
        own_lines=own_lines,
        pictures=pictures,
    )


def size_limit(name: str, text_limit: int, pictures: WantedPictures = "none") -> int:
    """Return the most bytes that a file of this name may have: `text_limit`, unless it needs a reader.

    Such a file is far larger than its text, so it may have `DOCUMENT_BYTES`. Where all pictures are wanted, a
    file of any name may turn out to be one.
    """
    if has_reader(_suffix(name)):
        return limits.DOCUMENT_BYTES
    return max(limits.PICTURE_BYTES, text_limit) if pictures == "all" else text_limit


def extract(
    data: bytes,
    name: str,
    limit: int,
    suffix: str = "",
    *,
    replace_bad_bytes: bool = False,
    encoding: str | None = None,
    declared_encoding: str | None = None,
    own_lines: bool = False,
    pictures: WantedPictures = "none",
) -> Document:
    """Make a document of some bytes. Its `notices` say what was not read.

    Where the format has pages, slides or sheets, a line such as `[page 3]` opens each of them in the text:
    see `records.sources.place_at`.

    Args:
        name: What messages call the file.
        limit: The most bytes that its text may have.
        suffix: Its format, where the name does not tell.
        replace_bad_bytes: Replace what cannot be decoded, with a note, where the file would be refused.
        encoding: The encoding of text that is not UTF-8 and has no byte-order mark.
        declared_encoding: The charset that a server or a mail gave for it, which comes before `encoding`.
        own_lines: Give the lines of a text format as they are, and do not convert them.
        pictures: Which pictures the document may have. By default a picture or a scan is refused.
    """
    if data.startswith(b"%PDF-"):
        if not suffix and size_limit(name, limit) == limit and len(data) > limit:
            # Its name gave no reason to read further than a text's limit, so these are only its first bytes.
            message = f"{name} is larger than the limit of {limit // limits.MIB} MiB"
            raise LimitError(message, "give it as a file whose name ends in .pdf, or split it")
        suffix = "pdf"
    suffix = suffix or _suffix(name)
    file = InputFile(data, name, encoding, declared_encoding, wanted_pictures=pictures, text_limit=limit)
    reader = None if own_lines and suffix in _TEXT_FORMATS else _reader_for(suffix)
    # A user's plug-in for a picture's suffix, such as one that recognises text, comes first.
    is_picture = (suffix in PICTURE_SUFFIXES or _PICTURE_START.match(data)) and suffix not in _plugins().names
    if is_picture and pictures == "all":
        from council_flow.sources.readers import picture

        text = picture.read(file)
    elif reader:
        require_within(len(data), limits.DOCUMENT_BYTES, name)
        text = _convert(reader, file)
        file.require_text_size(byte_size(text))
    elif suffix in _NO_READER:
        kind, fix = _NO_READER[suffix]
        raise NotText(name, f"it is {kind}", fix)
    else:
        require_within(len(data), limit, name)
        text = _read_plain(file, limit, replace_bad_bytes)
    return Document(
        PurePath(name).name,
        text,
        extracted=reader is not None or bool(file.pictures),
        digest=hashlib.sha256(data).hexdigest(),
        notices=tuple(file.notes),
        pictures=tuple(file.pictures),
    )


def _read_plain(file: InputFile, limit: int, replace_bad_bytes: bool) -> str:
    """Decode a file that needs no reader. A diff also loses a terminal's colours.

    Bytes that cannot be decoded raise `UsageError`. In a diff, or with `replace_bad_bytes`, they are replaced
    instead, and the file gets a note.
    """
    is_diff = b"@@ -" in file.data and _DIFF.search(file.data) is not None
    if is_diff:
        from council_flow.sources.diffs import plain_diff

        # Latin-1 leaves every other byte as it is, for the decoding below.
        file = replace(file, data=plain_diff(file.data.decode("latin-1")).encode("latin-1"))
    try:
        return _decode(file, limit)
    except UsageError:
        # A diff is never refused, since it quotes files that whoever gives it cannot save again.
        if not replace_bad_bytes and not is_diff:
            raise
    text = decode(file.data, file.name, limit, errors="replace")
    first_line = text.count("\n", 0, text.find("\ufffd")) + 1
    replaced = count(text.count("\ufffd"), "byte")
    fix = "check --encoding" if file.encoding else "name its encoding with --encoding"
    file.note(f"is not all UTF-8: {replaced} replaced by \ufffd, the first on line {first_line}; {fix}")
    return text


def _decode(file: InputFile, limit: int) -> str:
    """Decode plain text in the charset that was declared for it, or else as the user's own files are."""
    # Zero bytes mean a binary file, whatever was declared, unless that is UTF-16.
    if file.declared_encoding and (b"\0" not in file.data or "16" in file.declared_encoding):
        return file.decode(file.data, file.declared_encoding)
    return decode_material(file.data, file.name, limit, file.encoding)


def _convert(reader: Reader, file: InputFile) -> str:
    """Run a reader. Refuse a damaged or empty file, and note the characters that could not be read."""
    try:
        text = plain_text(reader(file))
    except UsageError:
        raise
    except Exception as error:  # A parser can raise anything on a damaged file, and a plug-in on any.
        cause = f"it is damaged ({str(error)[:200] or type(error).__name__})"
        raise NotText(file.name, cause, "open it, and save or export it again") from error
    if not text.strip():
        fix = "if it holds pictures of text, run it through OCR first"
        raise NotText(file.name, "it holds no text", fix)
    if not text.isascii():
        text = _PRIVATE_BULLET.sub(r"\1•", text)
        text, lost = _UNREADABLE.subn("\ufffd", text)
        if lost:
            file.note(f"has {count(lost, 'character')} that could not be read, shown as \ufffd")
    return text


def _suffix(name: str) -> str:
    """Return a file's suffix in lower case, without its dot. A name such as `.env` has none."""
    stem, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem and dot else ""


@functools.cache
def _plugins() -> "EntryPoints":
    """List the loaders that installed packages provide, each named for its suffix."""
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


def _reader_for(suffix: str) -> Reader | None:
    """Choose the user's plug-in for a suffix, or else the built-in reader. Plain text has neither."""
    if suffix not in _NOT_REPLACEABLE and suffix in _plugins().names:
        loader = _load_plugin(suffix)
        return lambda file: loader().load(file.data, file.name, file.notes.append)
    if suffix not in _READERS:
        return None
    reader: Reader = importlib.import_module(f"{__package__}.readers.{_READERS[suffix]}").read
    return reader


def _load_plugin(suffix: str) -> type[Loader]:
    """Import the plug-in for a suffix, and check that it is a `Loader`."""
    entry = _plugins()[suffix]
    fix = f"repair or reinstall the package that provides {entry.value}"
    try:
        found = entry.load()
    except Exception as error:  # Another package's code can raise anything.
        raise UsageError(f"the loader of .{suffix} files could not be loaded: {error}", fix) from error
    if not (isinstance(found, type) and issubclass(found, Loader)):
        raise UsageError(f"the loader of .{suffix} files is not a subclass of council_flow.Loader", fix)
    return found
