"""Text on its way in from files and out to terminals."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import webencodings

from council_flow.errors import LimitError, UsageError
from council_flow.limits import MIB

SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes, name: str, limit: int, errors: str = "strict") -> str:
    """Decode UTF-8, or what a byte-order mark says, with every line ending as a newline."""
    _require_within(len(data), name, limit)
    try:
        text: str = webencodings.decode(data, "utf-8", errors=errors)[0]
    except UnicodeDecodeError as error:
        if b"\0" not in data:
            line = len((error.object[: error.start] + b".").splitlines())
            fix = 'save it as UTF-8; a spreadsheet program calls that "CSV UTF-8"'
            raise UsageError(f"{name} is not text in UTF-8, at line {line}", fix) from None
        text = "\0"
    if "\0" in text or text.startswith("%PDF-"):
        raise UsageError(f"{name} is not text", "save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _require_within(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise LimitError(f"{name} is larger than the limit of {limit // MIB} MiB", "shorten it or split it")


def plain_text(text: str) -> str:
    """Text from a parser or a program, made as `decode` would have left it."""
    return SURROGATE.sub("\ufffd", text).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    """A file's text. Reads no more than it takes to see that the file is past `limit` bytes."""
    try:
        with path.open("rb") as file:
            _require_within(path.stat().st_size, str(path), limit)
            data = file.read(limit + 1)  # A pipe has no size.
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", "check the path") from None
    return decode(data, str(path), limit)


def require_text(text: str, name: str) -> str:
    """Refuse a string that is blank, or that holds bytes which the shell could not decode."""
    if not text.strip():
        raise UsageError(f"{name} is empty", "give it some text")
    if SURROGATE.search(text):
        raise UsageError(f"{name} is not valid UTF-8 text", "put it in a file saved as UTF-8")
    return text


def byte_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def first_bytes(text: str, most: int) -> str:
    """As much of a text as fits in that many bytes, in whole characters."""
    return text.encode("utf-8", "replace")[: max(most, 0)].decode("utf-8", "ignore")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, so that they show as text."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def count(number: int, noun: str) -> str:
    """A number with its noun, such as `1 call` or `3 calls`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(items: Sequence[str], most: int = 10) -> str:
    """A list in words, of which a long one ends with how many more there are."""
    return ", ".join(items[:most]) + (f", and {len(items) - most:,} more" if len(items) > most else "")


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if usd >= 1 or usd == round(usd, 2):
        return f"${usd:,.2f}"
    # One call to a small model would otherwise read as free.
    return f"${usd:.6f}" if round(usd, 6) and not round(usd, 4) else f"${usd:.4f}"


def price_tag(usd: float | None, billing: str) -> str:
    """An estimate's amount, or the word for calls that have none."""
    return billing if billing in ("free", "unmetered") else dollars(usd)


def run_flag(run_dir: Path) -> str:
    """The `--run-dir` flag, quoted so that it can be pasted into a shell."""
    return f"--run-dir {shlex.quote(str(run_dir))}"


def fill_template(file: Path, filters: Mapping[str, Callable[..., str]] | None = None, **values: Any) -> str:
    """Render one of the package's own Jinja templates as plain text, with no sandbox and no escaping."""
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(filters or {})
    return environment.from_string(file.read_text("utf-8")).render(values)
