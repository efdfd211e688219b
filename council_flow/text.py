"""Text on its way in from files and out to terminals."""

import codecs
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import webencodings

from council_flow.errors import LimitError, UsageError, option_name
from council_flow.limits import MIB

SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_CHARACTER_SETS = ("unicode-escape", "raw-unicode-escape", "idna", "punycode", "charmap")
"""Codecs that Python counts as text encodings, though no file is saved in them."""
_SAVE_AS_UTF8 = 'save it as UTF-8; a spreadsheet program calls that "CSV UTF-8"'


def decode(data: bytes, name: str, limit: int, errors: str = "strict") -> str:
    """Decode UTF-8, or what a byte-order mark says, with every line ending as a newline.

    Raise `LimitError` past `limit` bytes, and `UsageError` for a binary file, a PDF or bad bytes. Messages
    call the file `name`. `errors` is as for `bytes.decode`, so "replace" lets bad bytes through.
    """
    _require_within(len(data), name, limit)
    try:
        text: str = webencodings.decode(data, "utf-8", errors=errors)[0]
    except UnicodeDecodeError as error:
        if b"\0" not in data:
            # The dot takes the place of the bad byte, so that a line which starts with it is counted.
            line = len((error.object[: error.start] + b".").splitlines())
            raise UsageError(
                f"{name} is not text in UTF-8, at line {line}", _SAVE_AS_UTF8, code="not-text"
            ) from None
        text = "\0"  # Zero bytes mean a binary file, which is refused below.
    if "\0" in text or text.startswith("%PDF-"):
        raise UsageError(f"{name} is not text", "save it as UTF-8 text", code="not-text")
    if "\r" not in text:  # One character is found far faster than two.
        return text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_material(data: bytes, name: str, limit: int, encoding: str | None) -> str:
    """Decode a topic, a context or library file, or a file of cases, to which `--encoding` applies.

    `encoding` is used only where the bytes are not UTF-8 and have no byte-order mark. Nothing is guessed.
    Raise what `decode` does if the file is too large, or cannot be decoded either way.
    """
    try:
        return decode(data, name, limit)
    except UsageError as error:
        if isinstance(error, LimitError) or data.startswith(_BYTE_ORDER_MARKS):
            raise
        # Only UTF-16 and UTF-32 put zero bytes in text. In any other encoding they mean a binary file.
        is_wide = encoding and len("ab".encode(encoding)) >= 4
        if b"\0" in data and not is_wide:
            raise
        if not encoding:
            fix = (
                f"name its encoding with {option_name('encoding')}, such as cp1252 or cp932; "
                f"or {_SAVE_AS_UTF8}"
            )
            raise UsageError(error.message, fix, code=error.code) from None
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = plain_text(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        message = f"{name} is not text in UTF-8 or in {encoding}, at line {line}"
        raise UsageError(
            message, f"check {option_name('encoding')}; or {_SAVE_AS_UTF8}", code="not-text"
        ) from None
    if "\0" in text or text.startswith("%PDF-"):
        raise UsageError(f"{name} is not text", "save it as UTF-8 text", code="not-text")
    return plain_text(text)


def require_encoding(name: str | None) -> str | None:
    """Return Python's own name for the user's `--encoding`, or refuse one that is no text encoding.

    `None` is returned as it is.
    """
    if name is None:
        return None
    fix = "give a name such as cp1252 (Western Windows), cp932 (Japanese Windows), gb18030 or mac-roman"
    try:
        codec = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise UsageError(f"{option_name('encoding')} {name!r} is not a known encoding", fix) from None
    try:
        "a".encode(codec)
    except (LookupError, ValueError):
        is_text = False
    else:
        is_text = codec not in _NOT_CHARACTER_SETS
    if not is_text:
        raise UsageError(f"{option_name('encoding')} {name!r} is not an encoding of text files", fix)
    return codec


def _require_within(size: int, name: str, limit: int) -> None:
    """Refuse a file called `name` whose size in bytes is past a limit."""
    if size > limit:
        raise LimitError(f"{name} is larger than the limit of {limit // MIB} MiB", "shorten it or split it")


def plain_text(text: str) -> str:
    """Turn every line ending into a newline, drop NULs, and replace surrogates with U+FFFD.

    This is for text from a parser or a program, which has not been through `decode`.
    """
    try:
        text.encode()  # This finds a surrogate many times faster than the pattern does.
    except UnicodeEncodeError:
        text = SURROGATE.sub("\ufffd", text)
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    """Read a text file, or refuse one that is past `limit` bytes.

    It is decoded by `decode`. Raise `UsageError` if it cannot be read or is not text.
    """
    return decode(read_bytes(path, limit), str(path), limit)


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a file. Raise `LimitError` if its size is past `limit` bytes, and `UsageError` if it fails.

    A pipe has no size, so up to `limit + 1` of its bytes are returned, and the caller must check the length.
    """
    try:
        with path.open("rb") as file:
            _require_within(path.stat().st_size, str(path), limit)
            return file.read(limit + 1)  # A pipe has no size.
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", "check the path") from None


def require_text(text: str, name: str) -> str:
    """Return a string unchanged, or raise `UsageError` if it is blank or is not valid UTF-8.

    An invalid one holds surrogates, which stand for bytes from the shell that could not be decoded. Messages
    call the string `name`.
    """
    if not text.strip():
        code = "empty-topic" if name == "the topic" else "empty-input"
        raise UsageError(f"{name} is empty", "give it some text", code=code)
    if SURROGATE.search(text):
        raise UsageError(f"{name} is not valid UTF-8 text", "put it in a file saved as UTF-8")
    return text


def byte_size(text: str) -> int:
    """Count the bytes that a text takes in UTF-8."""
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def first_bytes(text: str, most: int) -> str:
    """Keep as much of a text as fits in `most` bytes, in whole characters."""
    return text.encode("utf-8", "replace")[: max(most, 0)].decode("utf-8", "ignore")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, so that they show as text."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def count(number: int, noun: str) -> str:
    """Format a number with its noun, such as `1 call` or `3 calls`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(items: Sequence[str], most: int = 10) -> str:
    """Join the first `most` items with commas, and say how many more there are."""
    shown = ", ".join(items[:most])
    if len(items) <= most:
        return shown
    return f"{shown}, and {len(items) - most:,} more"


def dollars(usd: float | None) -> str:
    """Format an amount such as `$1.50` or `$0.0032`, or `unknown` for `None`."""
    if usd is None:
        return "unknown"
    if usd >= 1 or usd == round(usd, 2):
        return f"${usd:,.2f}"
    if round(usd, 6) and not round(usd, 4):
        # One call to a small model would otherwise read as free.
        return f"${usd:.6f}"
    return f"${usd:.4f}"


def price_tag(usd: float | None, billing: str) -> str:
    """Format an estimate in dollars, or as `free` or `unmetered`."""
    return billing if billing in ("free", "unmetered") else dollars(usd)


def run_flag(run_dir: Path) -> str:
    """Format the `--run-dir` flag, quoted so that it can be pasted into a shell."""
    return f"--run-dir {shlex.quote(str(run_dir))}"


def fill_template(file: Path, filters: Mapping[str, Callable[..., str]] | None = None, **values: Any) -> str:
    """Render one of the package's own Jinja templates as plain text, with no sandbox and no escaping."""
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(filters or {})
    return environment.from_string(file.read_text("utf-8")).render(values)
