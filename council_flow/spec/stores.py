"""Where a spec's files are read from: the disk, or a git revision of it."""

import os
import subprocess
from pathlib import Path

from council_flow.errors import LimitError, UsageError
from council_flow.limits import MIB
from council_flow.text import decode, read_text

_MOST_LINKS = 40
_LINK, _FOLDER = "120000", "040000"


class MissingFile(UsageError):
    """No spec, pack or format has that name or path."""


class Disk:
    """The files on disk. It uses `os.path`, which unlike `Path` does not raise on an impossible name."""

    prefix = ""
    """What stands before a path in a diagnostic."""

    def real(self, path: Path) -> Path:
        """The path with symlinks resolved. A loop of links comes back as a path that is no file."""
        return Path(os.path.realpath(path))

    def exists(self, path: Path) -> bool:
        return os.path.lexists(path)

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)  # noqa: PTH113

    def is_folder(self, path: Path) -> bool:
        return os.path.isdir(path)  # noqa: PTH112

    def names(self, folder: Path) -> list[str]:
        return sorted(entry.name for entry in folder.glob("*")) if self.is_folder(folder) else []

    def read(self, path: Path, limit: int) -> str:
        return read_text(path, limit)


class Revision(Disk):
    """The repository around `project` as a revision has it. Nothing is checked out, and no filter runs."""

    def __init__(self, ref: str, project: Path) -> None:
        self.prefix, self._root = f"{ref}:", project
        top = self._git("rev-parse", "--show-toplevel")
        self._root = Path(os.fsdecode(top.rstrip(b"\r\n"))).resolve()
        try:
            tree = self._git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{tree}}").decode().strip()
        except UsageError:
            fix = "check the name; a shallow clone has to fetch it first"
            raise UsageError(f"git has no revision {ref!r}", fix) from None
        self._top = (_FOLDER, tree, 0)
        self._listings: dict[str, dict[str, tuple[str, str, int]]] = {}

    def real(self, path: Path) -> Path:
        found, waiting, links = Path(), list(reversed(path.absolute().parts)), 0
        while waiting and links <= _MOST_LINKS:
            part = waiting.pop()
            found = found.parent if part == ".." else found / part
            if (entry := self._entry(found)) and entry[0] == _LINK:
                target = os.fsdecode(self._git("cat-file", "blob", entry[1])) if entry[2] < 4096 else part
                waiting += reversed(Path(target.replace("\0", "")).parts)
                found, links = found.parent, links + 1
        return found

    def exists(self, path: Path) -> bool:
        return self._entry(self.real(path.parent) / path.name) is not None

    def is_file(self, path: Path) -> bool:
        return self._mode(path).startswith("100")

    def is_folder(self, path: Path) -> bool:
        return self._mode(path) == _FOLDER

    def names(self, folder: Path) -> list[str]:
        return list(self._listing(self._entry(self.real(folder))))

    def read(self, path: Path, limit: int) -> str:
        _, name, size = self._listing(self._entry(path.parent))[path.name]
        if size > limit:
            raise LimitError(f"{path} is larger than the limit of {limit // MIB} MiB", "shorten it")
        return decode(self._git("cat-file", "blob", name), str(path), limit)

    def _mode(self, path: Path) -> str:
        entry = self._entry(self.real(path))
        return entry[0] if entry else ""

    def _entry(self, path: Path) -> tuple[str, str, int] | None:
        """The mode, object name and size of what is at a path with no links among its folders."""
        if not path.is_relative_to(self._root):
            return None
        entry: tuple[str, str, int] | None = self._top
        for part in path.relative_to(self._root).parts:
            entry = self._listing(entry).get(part)
        return entry

    def _listing(self, entry: tuple[str, str, int] | None) -> dict[str, tuple[str, str, int]]:
        if entry is None or entry[0] != _FOLDER:
            return {}
        if entry[1] not in self._listings:
            listing = self._listings[entry[1]] = {}
            for line in os.fsdecode(self._git("ls-tree", "-z", "--long", entry[1])).split("\0")[:-1]:
                details, _, name = line.partition("\t")
                mode, _, object_name, size = details.split()
                listing[name] = (mode, object_name, int(size) if size.isdigit() else 0)
        return self._listings[entry[1]]

    def _git(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self._root, stdin=subprocess.DEVNULL, capture_output=True
            )
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot run git: {error}", "install git, or name a file") from None
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise UsageError(f"git failed: {reason}", "a revision can be read only inside its repository")
        return done.stdout
