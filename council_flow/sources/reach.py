"""Which files a folder, a glob or a lookup can reach. This is the one place that decides it.

None reaches a hidden or git-ignored file, a link, anything outside the project, a run's or a batch's folder,
or a file that is withheld, such as a seat's private context.
"""

import os
import re
import stat
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.files import JOURNAL, MANIFEST
from council_flow.text import SURROGATE, some_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_IGNORED = "ignored by git"
_KINDS = {stat.S_IFREG: "", stat.S_IFLNK: "a link", stat.S_IFDIR: "another repository"}
"""Git lists a folder among its files only when that is a repository of its own."""


@dataclass
class Selection:
    """What a folder or a glob holds, by paths from the project's root."""

    files: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why a file, or a folder with a closing `/`, is left out."""

    @property
    def skipped_in_words(self) -> str:
        return some_of([f"{path} ({why})" for path, why in sorted(self.skipped.items())])


def is_glob(name: str) -> bool:
    return re.search(r"[*?]|\[.+\]", name) is not None


def inside(path: Path, project: Path, name: str) -> str:
    """A folder's or a glob's real path, as it reads from the project's root. Refuses one that is outside."""
    if not path.is_relative_to(project):
        raise UsageError(
            f"{name} leads outside the project, where no folder, glob or library reaches",
            "copy it into the project, or make the folder that holds it the project with --cwd",
        )
    return path.relative_to(project).as_posix()


class Reach:
    """The files of a project on disk. With `tracked`, only those that git tracks."""

    def __init__(self, project: Path, *, tracked: bool = False, withheld: Collection[str] = ()) -> None:
        self.project = Path(os.path.realpath(project))
        self.tracked, self.withheld = tracked, tuple(withheld)
        self._folded = {path.casefold() for path in withheld}
        self._barred: dict[str, tuple[str, str] | None] = {"": None}

    def select(self, name: str) -> Selection:
        """The files behind a path or a glob from the project's root. An existing path beats a glob."""
        parts = [] if name == "." else name.split("/")
        depth = next(n for n in range(len(parts), -1, -1) if not n or self.exists("/".join(parts[:n])))
        base, pattern = "/".join(parts[:depth]), "/".join(parts[depth:])
        glob = _patterns([f"/{pattern}"]) if pattern else None
        found = Selection()
        for path, why in self.listing(base):
            if glob and not glob.match_file(path[len(base) :].lstrip("/")):
                continue
            if barred := self._bar(path.rstrip("/").rpartition("/")[0]):
                path, why = barred
            if why := why or self.why_not(path):
                found.skipped[path] = why
            else:
                found.files.append(path)
            if len(found.files) > limits.LIBRARY_FILES:
                message = f"{name} holds more files than the limit of {limits.LIBRARY_FILES:,}"
                raise LimitError(message, "name the folders that bear on the question")
        found.files.sort()
        return found

    def still_reaches(self, path: str) -> bool:
        """Whether a file that was selected is still an ordinary file in the same place."""
        real = os.path.realpath(self.project / path)
        return real == str(self.project / path) and not self.why_not(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.project / path)

    def is_link(self, path: str) -> bool:
        return os.path.islink(self.project / path)  # noqa: PTH114 (never raises)

    def why_not(self, path: str) -> str:
        """Why a file in a folder that may be reached is left out, or nothing."""
        if path.rstrip("/").rpartition("/")[2].startswith("."):
            return "hidden"
        if path.casefold() in self._folded:
            return "private context or cases"
        return "its name is not UTF-8" if SURROGATE.search(path) else self.irregular(path)

    def irregular(self, path: str) -> str:
        """What a path is, unless it is an ordinary file."""
        try:
            mode = os.lstat(f"{self.project}/{path}").st_mode
        except OSError:
            return "deleted"
        return _KINDS.get(stat.S_IFMT(mode), "not an ordinary file")

    def _bar(self, folder: str) -> tuple[str, str] | None:
        """The outermost folder on the way to this one that nothing may enter, and why."""
        if folder not in self._barred:
            parent, _, name = folder.rpartition("/")
            why = "hidden" if name.startswith(".") else "a link" if self.is_link(folder) else ""
            if any(self.exists(f"{folder}/{marker}") for marker in (JOURNAL, MANIFEST)):
                why = why or "a run directory"
            self._barred[folder] = self._bar(parent) or ((f"{folder}/", why) if why else None)
        return self._barred[folder]

    def listing(self, base: str) -> Iterator[tuple[str, str]]:
        """Each file at or under `base`, and each thing there that git leaves out, with the reason."""
        if any((folder / ".git").exists() for folder in (self.project, *self.project.parents)):
            return self._from_git(base)
        if self.tracked:
            raise UsageError(f"{self.project} is in no git repository", "only tracked files may be read here")
        return self._from_disk("", base, [])

    def _from_git(self, base: str) -> Iterator[tuple[str, str]]:
        if self.tracked:
            reached, left_out = ["--cached"], ["--others", "--directory"]
        else:
            reached = ["--cached", "--others", "--exclude-standard"]
            left_out = ["--others", "--ignored", "--exclude-standard", "--directory"]
        yield from ((path, "") for path in self._git(base, reached))
        yield from ((path, "not tracked" if self.tracked else _IGNORED) for path in self._git(base, left_out))

    def _git(self, base: str, flags: list[str]) -> list[str]:
        command = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z", *flags]
        fix = "git says which files are ignored, so it has to work here; or name the files one by one"
        try:
            done = subprocess.run(
                [*command, "--", base or "."], cwd=self.project, stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise UsageError(f"cannot run git: {error}", fix) from None
        # Git cannot list what is left out from inside a folder that is left out whole.
        if done.returncode and "--directory" in flags:
            return [base]
        if done.returncode:
            raise UsageError(f"git failed: {done.stderr.decode(errors='replace').strip()}", fix)
        return list(dict.fromkeys(os.fsdecode(done.stdout).split("\0")[:-1]))

    def _from_disk(
        self, folder: str, base: str, rules: "list[tuple[str, GitIgnoreSpec]]"
    ) -> Iterator[tuple[str, str]]:
        """Outside a repository, `.gitignore` files still hold. `folder` is empty or ends with `/`."""
        try:
            if not self.irregular(own := f"{folder}.gitignore"):
                lines = (self.project / own).read_text("utf-8-sig", "replace").splitlines()
                rules = [(folder, _patterns(lines)), *rules]
            entries = list(os.scandir(self.project / folder))
        except OSError as error:
            yield folder, error.strerror or "unreadable"
            return
        for entry in entries:
            path = folder + entry.name
            if base and not (f"{path}/".startswith(f"{base}/") or base.startswith(f"{path}/")):
                continue
            path += "/" if entry.is_dir(follow_symlinks=False) else ""
            rulings = (rule.check_file(path[len(home) :]).include for home, rule in rules)
            if next((ruling for ruling in rulings if ruling is not None), False):
                yield path, _IGNORED
            elif not path.endswith("/"):
                yield path, ""
            elif barred := self._bar(path[:-1]):
                yield barred
            else:
                yield from self._from_disk(path, base, rules)


def _patterns(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise UsageError(f"a glob or a .gitignore cannot be read: {error}", "correct the pattern") from None
