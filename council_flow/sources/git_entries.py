"""The paths that differ between a commit and the working tree, and their raw contents."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from council_flow.errors import UsageError
from council_flow.sources.diff_headers import shown_path
from council_flow.sources.git import run_git

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"
_RAW = ("--raw", "-z", "--no-abbrev", "--relative")


@dataclass
class Entry:
    """A changed path, with the mode and the object on each side. The new object is the one in the index."""

    project: Path
    old_name: str
    new_name: str
    old_mode: str
    new_mode: str
    old_object: str
    new_object: str
    on_disk: bool = False
    """Whether the working tree may differ from the index."""

    @property
    def old_path(self) -> str:
        """Return the old name as it is shown, or "" for an added file."""
        return "" if self.old_mode == ABSENT else shown_path(os.fsencode(self.old_name))

    @property
    def new_path(self) -> str:
        """Return the new name as it is shown, or "" for a deleted file."""
        return "" if self.new_mode == ABSENT else shown_path(os.fsencode(self.new_name))

    @property
    def path(self) -> str:
        """Return the new name as it is shown, or the old one for a deleted file."""
        return self.new_path or self.old_path

    def sizes(self) -> tuple[int, int]:
        """Measure the old and the new content without reading either."""
        old_size = self._blob_size(self.old_mode, self.old_object)
        if self.on_disk and self.new_path:
            with suppress(OSError):
                return old_size, (self.project / self.new_name).lstat().st_size
        return old_size, self.staged_size()

    def staged_size(self) -> int:
        """Return the size in bytes of the file in the index, or 0 if it is absent or a submodule."""
        return self._blob_size(self.new_mode, self.new_object)

    def old_content(self) -> bytes:
        """Read the file's old version from git. It is empty for an added file or a submodule."""
        return self._blob(self.old_mode, self.old_object)

    def staged_content(self) -> bytes:
        """Read the file from the index. It is empty for a deleted file or a submodule."""
        return self._blob(self.new_mode, self.new_object)

    def new_content(self) -> bytes:
        """Read the file from the working tree if it may differ there, and otherwise from the index."""
        return self.disk_content() if self.on_disk and self.new_path else self.staged_content()

    def disk_content(self, most: int = -1) -> bytes:
        """Read up to `most` bytes of the working tree's file, or all of it by default.

        A link gives its target's name, and is not followed. Anything else that is not a file gives no bytes.
        Raises `UsageError` if the file cannot be read.
        """
        path = self.project / self.new_name
        try:
            if path.is_symlink():
                return os.fsencode(path.readlink())
            if not path.is_file():
                return b""
            with path.open("rb") as file:
                return file.read(most)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}", "check its permissions") from None

    def is_staged(self) -> bool:
        """Tell whether the index already holds the working tree's file, as `git add` would store it.

        That allows for git's own conversions, such as filters and line endings. A link or a submodule that
        may differ on disk counts as not staged.
        """
        if not self.on_disk:
            return True
        if not self.new_mode.startswith("100"):
            return False
        stored = run_git(self.project, "hash-object", "--", self.new_name, success=(0, 128))
        return stored.decode().strip() == self.new_object

    def _blob_size(self, mode: str, object_id: str) -> int:
        return int(run_git(self.project, "cat-file", "-s", object_id)) if _is_blob(mode, object_id) else 0

    def _blob(self, mode: str, object_id: str) -> bytes:
        return run_git(self.project, "cat-file", "blob", object_id) if _is_blob(mode, object_id) else b""


def changed_entries(base: str, project: Path) -> list[Entry]:
    """List the paths that differ between the base and the index, or the index and the working tree.

    The list is sorted by name. Refuses a path that has a merge conflict.
    """
    entries = _listed(project, "diff-index", *_RAW, "--cached", "-M", "--ignore-submodules=none", base)
    for name, edited in _listed(project, "diff-files", *_RAW, "--ignore-submodules=dirty").items():
        entry = entries.setdefault(name, edited)
        entry.new_mode, entry.on_disk = edited.new_mode, True
        entry.new_object = edited.old_object
    return [entries[name] for name in sorted(entries) if entries[name].path]


def _listed(project: Path, *arguments: str) -> dict[str, Entry]:
    """Run a git command that prints a raw diff, and return its entries by their new names.

    Refuses a path that has a merge conflict.
    """
    entries = {}
    fields = iter(os.fsdecode(run_git(project, *arguments)).split("\0")[:-1])
    for field in fields:
        old_mode, new_mode, old_object, new_object, status = field.removeprefix(":").split()
        old_name = next(fields)
        if status == "U":
            raise UsageError(f"{shown_path(os.fsencode(old_name))} has a merge conflict", "resolve it first")
        new_name = next(fields) if status[0] in "RC" else old_name
        entries[new_name] = Entry(project, old_name, new_name, old_mode, new_mode, old_object, new_object)
    return entries


def _is_blob(mode: str, object_id: str) -> bool:
    """Tell whether a side of an entry has stored content: it exists, is no submodule and has a real id."""
    return mode not in (ABSENT, SUBMODULE) and bool(object_id.strip("0"))
