"""A change to some files, as a council that reviews it is shown it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import field
from msgspec.structs import replace

from council_flow.record import Record
from council_flow.secrets import SecretPart, mask, mask_parts
from council_flow.text import count, some_of

REMOVED, ADDED, KEPT = "-", "+", " "
PRIVATE = "private to one seat"
"""Why a file is left out of which the other seats do not hear even the name."""
_LEGEND = (
    "Each line of code follows its number in the new file. `+` marks an added line, and `-` a removed one, "
    "which has no number. `...` stands for lines that are not shown."
)


class Hunk(Record):
    """Changed lines among the code that encloses them."""

    first_line: int
    """The number, in the new file, of the first line that was not removed."""
    marks: str
    """One character for each line of `text`."""
    text: str

    def lines(self) -> Iterator[tuple[str, int, str]]:
        """Yield each line's mark, its number in the new file, and its text.

        A removed line takes the number of the next line that stays, or of the hunk's last one if none
        follows.
        """
        number = self.first_line
        last = max(number + len(self.marks) - self.marks.count(REMOVED) - 1, 1)
        for mark, text in zip(self.marks, self.text.split("\n"), strict=True):
            yield mark, min(number, last), text
            if mark != REMOVED:
                number += 1


class ChangedFile(Record):
    """One file of a change, with the hunks that seats are shown."""

    path: str
    how: str
    """Such as `added` or `renamed from old.py`."""
    hunks: tuple[Hunk, ...] = ()
    old_path: str = ""
    """Where it was renamed or copied from."""
    credentials: tuple[SecretPart, ...] = ()
    """Those on its added lines. They were found in the whole file, since a hunk may cut a key."""

    @property
    def text(self) -> str:
        """Return the file's heading and its hunks, with each line after its number."""
        hunks = []
        for hunk in self.hunks:
            lines = []
            for mark, number, text in hunk.lines():
                shown_number = "" if mark == REMOVED else number
                lines.append(f"{shown_number:>5} {mark} {text}")
            hunks.append("\n".join(lines))
        return f"## {self.path} ({self.how})\n" + "\n  ...\n".join(hunks)

    def masked(self) -> "ChangedFile":
        """Return a copy with the credentials in its hunks masked. No line or column moves."""
        by_line = defaultdict(list)
        for part in self.credentials:
            by_line[part.line].append(part)
        hunks = []
        for hunk in self.hunks:
            lines = []
            for mark, number, text in hunk.lines():
                lines.append(mask_parts(text, by_line[number]) if mark == ADDED else text)
            # A stored change may list no `credentials` and still hold one, so the text is scanned too.
            hunks.append(replace(hunk, text=mask("\n".join(lines))))
        return replace(self, hunks=tuple(hunks), credentials=())


class Change(Record, omit_defaults=False):
    """The files under review, and the changed files that no seat is shown."""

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
    base: str = ""
    """The commit that the working tree was compared with. Empty for a piped diff."""

    @property
    def text(self) -> str:
        """Format the change as the topic that seats read.

        It holds the title, the commit messages, a list of the files left out, and the numbered hunks. Files
        that are private to a seat are counted and not named.
        """
        parts = [self.title]
        if self.messages:
            quoted = "\n".join(f"> {line}".rstrip() for line in self.messages.splitlines())
            parts.append(f"Its author wrote:\n{quoted}")
        if self.left_out:
            names = [f"- {path} ({why})" for path, why in self.left_out.items() if why != PRIVATE]
            unnamed = len(self.left_out) - len(names)
            if unnamed:
                names.append(f"- {count(unnamed, 'file')} ({PRIVATE})")
            parts.append("\n".join(["Changed, but not shown:", *names]))
        if self.files:
            parts += [_LEGEND, *(file.text for file in self.files)]
        return "\n\n".join(parts) + "\n"

    @property
    def paths(self) -> set[str]:
        """Collect every path that the change touches, with old paths and the files that are left out."""
        shown = {path for file in self.files for path in (file.path, file.old_path) if path}
        return shown | self.left_out.keys()

    @property
    def not_reviewed(self) -> list[str]:
        """List each file that no seat was shown, with the reason. Untracked files share one item."""
        names = [f"{path} ({why})" for path, why in self.left_out.items()]
        if self.untracked:
            names.append(f"{some_of(self.untracked)} (not tracked by git)")
        return names

    def masked(self) -> "Change":
        """Return a copy with the credentials in its files and commit messages masked."""
        return replace(self, files=tuple(file.masked() for file in self.files), messages=mask(self.messages))

    def withholding(self, reasons: Mapping[str, str]) -> "Change":
        """Return a copy that leaves out each file whose path or old path is a key of `reasons`.

        Those files are also listed as `unread`, which shuts a gate. A file that was already left out only
        takes the new reason.
        """
        left_out = {path: reasons.get(path, why) for path, why in self.left_out.items()}
        unread = {path: left_out[path] for path in self.unread}
        shown = []
        for file in self.files:
            if reason := reasons.get(file.path) or reasons.get(file.old_path):
                left_out[file.path] = unread[file.path] = reason
            else:
                shown.append(file)
        return replace(self, files=tuple(shown), left_out=left_out, unread=unread)


def title_of(files: int, base: str = "") -> str:
    """Word the title of a change to that many files."""
    return f"A change to {count(files, 'file')}" + (f" since {base}" if base else "")
