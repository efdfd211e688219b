"""The built-in readers: one module for each format, whose `read(file)` returns the file's text.

A library does the parsing. What a reader adds is whatever that library would drop or garble in silence: it is
written into the text in square brackets, such as `[comment: ...]`, or else the user gets a note of it.
"""

from dataclasses import dataclass, field

from council_flow import limits
from council_flow.errors import LimitError, UsageError


class NotText(UsageError):
    """A file holds no text that can be read."""

    def __init__(self, name: str, cause: str, help: str) -> None:
        super().__init__(f"{name} is not text that can be read: {cause}", help)
        self.cause = cause


@dataclass
class InputFile:
    """A file that is being read, and the notes for the user that reading it has led to."""

    data: bytes
    name: str
    """What messages call it."""
    encoding: str | None = None
    """The user's `--encoding`."""
    notes: list[str] = field(default_factory=list)

    def note(self, predicate: str) -> None:
        """Tell the user what was not carried over, in words that follow the file's name: `has 2 pictures`."""
        self.notes.append(f"{self.name} {predicate}")

    def require_pages(self, number: int, noun: str) -> None:
        """Refuse a file with too many pages, slides or sheets."""
        if number > limits.PAGES:
            message = f"{self.name} has {number:,} {noun}, past the limit of {limits.PAGES:,}"
            raise LimitError(message, f"split it, or export only the {noun} that matter")

    def require_unpacked(self, size: int) -> None:
        """Refuse a file that unpacks to too many bytes."""
        if size > limits.UNPACKED_BYTES:
            most = limits.UNPACKED_BYTES // limits.MIB
            message = f"{self.name} unpacks to more than the limit of {most} MiB"
            raise LimitError(message, "split it, or export only the parts that matter")
