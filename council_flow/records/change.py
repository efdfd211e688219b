"""A change to some files, as a council that reviews it is shown it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, replace

from council_flow.frozen import frozen
from council_flow.text import count, some_of

REMOVED, ADDED, KEPT = "-", "+", " "
_LEGEND = (
    "Each line of code follows its number in the new file. `+` marks an added line, and `-` a removed one, "
    "which has no number. `...` stands for lines that are not shown."
)


@frozen
class Hunk:
    """Changed lines among the code that encloses them."""

    first_line: int
    """The number, in the new file, of the first line that was not removed."""
    marks: str
    """One character for each line of `text`."""
    text: str

    def lines(self) -> Iterator[tuple[str, int, str]]:
        """Each line's mark, number and text. A removed line has the number of the nearest one that stays."""
        number = self.first_line
        last = max(number + len(self.marks) - self.marks.count(REMOVED) - 1, 1)
        for mark, text in zip(self.marks, self.text.split("\n"), strict=True):
            yield mark, min(number, last), text
            number += mark != REMOVED


@frozen
class ChangedFile:
    path: str
    how: str
    """Such as `added` or `renamed from old.py`."""
    hunks: tuple[Hunk, ...] = ()

    @property
    def text(self) -> str:
        hunks = (
            "\n".join(f"{'' if mark == REMOVED else n:>5} {mark} {text}" for mark, n, text in hunk.lines())
            for hunk in self.hunks
        )
        return f"## {self.path} ({self.how})\n" + "\n  ...\n".join(hunks)


@frozen
class Change:
    title: str
    files: tuple[ChangedFile, ...]
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why a changed file is not shown, by its path."""
    messages: str = ""
    """The commit messages, or whatever stood before a diff."""
    untracked: tuple[str, ...] = ()
    """The files that git does not track. They are no part of the change, and no seat hears of them."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """The entries of `left_out` that may be source, such as a file that is too large. They shut a gate."""
    prefix: str = ""
    """The project's folder within its repository, such as `svc/`. Every path here starts from that folder."""

    @property
    def text(self) -> str:
        """The change as a topic."""
        quoted = "\n".join(f"> {line}".rstrip() for line in self.messages.splitlines())
        left_out = "\n".join(f"- {path} ({why})" for path, why in self.left_out.items())
        parts = [
            self.title,
            quoted and f"Its author wrote:\n{quoted}",
            left_out and f"Changed, but not shown:\n{left_out}",
            *([_LEGEND, *(each.text for each in self.files)] if self.files else []),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    @property
    def not_reviewed(self) -> list[str]:
        """Each file that no seat was shown, with the reason."""
        names = [f"{path} ({why})" for path, why in self.left_out.items()]
        return names + ([f"{some_of(self.untracked)} (not tracked by git)"] if self.untracked else [])

    def masked(self, mask: Callable[[str], str]) -> "Change":
        """The change with its texts passed through a function that keeps their lines."""
        files = tuple(
            replace(each, hunks=tuple(replace(hunk, text=mask(hunk.text)) for hunk in each.hunks))
            for each in self.files
        )
        return replace(self, files=files, messages=mask(self.messages))


def title_of(files: int, base: str = "") -> str:
    return f"A change to {count(files, 'file')}" + (f" since {base}" if base else "")
