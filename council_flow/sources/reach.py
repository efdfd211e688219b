"""Which files a folder, a glob or a lookup can reach. This is the one place that decides it.

None reaches a hidden or git-ignored file, a link, anything outside the project, a run's or a batch's folder,
a file that a git filter may have decrypted, or one that is withheld, such as a seat's private context.
A review's lookups alone reach the hidden files that git tracks, but for those that are known to hold logins.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from council_flow import limits
from council_flow.errors import LimitError, UsageError, option_name
from council_flow.files import JOURNAL, MANIFEST
from council_flow.records.spec import Document
from council_flow.sources.git import GitFailed, maybe_decrypted, repository_of, run_git
from council_flow.text import SURROGATE, some_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FILTERED = "it has a git filter, which may decrypt it"
_IGNORED = "ignored by git"
_KINDS = {stat.S_IFREG: "", stat.S_IFLNK: "a link", stat.S_IFDIR: "another repository"}
"""Git lists a folder among its files only when that is a repository of its own."""
_HOLDS_LOGINS = re.compile(
    r"\.(?:env.*|.*\.env|.*(?:secret|credential|token|passw|key|history).*|git|council|aws|azure|gcloud|ssh|gnupg"
    r"|kube|docker|netrc|npmrc|yarnrc.*|pypirc|pgpass|my\.cnf|s3cfg|boto|dockercfg|terraformrc|dev\.vars)",
    re.IGNORECASE,
)
"""The hidden files and folders that stay out of reach even when git tracks them."""


@dataclass
class Selection:
    """What a folder or a glob holds, by paths from the project's root."""

    files: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why a file, or a folder with a closing `/`, is left out."""

    @property
    def skipped_in_words(self) -> str:
        """Name the first few skipped paths, each with its reason, in one phrase."""
        return some_of([f"{path} ({why})" for path, why in sorted(self.skipped.items())])


def is_glob(name: str) -> bool:
    """Tell whether a name holds `*`, `?` or `[...]`. It does not check whether such a file exists."""
    return re.search(r"[*?]|\[.+\]", name) is not None


def inside(path: Path, project: Path, name: str) -> str:
    """Return a folder's or a glob's real path relative to the project's root. Refuse one that is outside.

    `name` is what the error calls it.
    """
    if not path.is_relative_to(project):
        raise UsageError(
            f"{name} leads outside the project, where no folder, glob or library reaches",
            "copy it into the project, "
            f"or make the folder that holds it the project with {option_name('cwd')}",
            code="path-not-allowed",
        )
    return path.relative_to(project).as_posix()


class NamedPaths:
    """All that some files, folders and globs name, whether or not it exists or can be read.

    Letter case is ignored, as many file systems ignore it.
    """

    def __init__(self, names: Collection[str]) -> None:
        self._names = {name.casefold() for name in names}
        self._globs: list[tuple[str, GitIgnoreSpec]] = []
        for name in filter(is_glob, self._names):
            # A real folder may be called `[id]`, so the glob may start at any depth.
            parts = name.split("/")
            for depth in range(len(parts)):
                folder = "".join(f"{part}/" for part in parts[:depth])
                pattern = name.removeprefix(folder)
                if is_glob(pattern):
                    with suppress(UsageError):  # A file's own name need not be a valid glob.
                        self._globs.append((folder, _patterns([f"/{pattern}"])))

    def __contains__(self, path: str) -> bool:
        """Tell whether a path, or a folder above it, is named or matches a glob, whatever its case."""
        path = ancestor = path.casefold().rstrip("/")
        while ancestor:
            if ancestor in self._names:
                return True
            ancestor = ancestor.rpartition("/")[0]
        for folder, glob in self._globs:
            if path.startswith(folder) and glob.match_file(path.removeprefix(folder)):
                return True
        return "." in self._names


def also_named(private: Iterable[Document], swept: Collection[Document]) -> list[Document]:
    """Make an empty document for each file in `swept` that a seat's private folder or glob also names.

    `swept` holds documents that the plan has read. The empty ones let `without_private` treat those files as
    private even if the seat does not hold them, as when `--base` reads the seat's folder as it was before a
    file was added.
    """
    sizes = {document.found_by: document.among for document in private if document.found_by}
    found = []
    for name, among in sizes.items():
        named = NamedPaths([name])
        found += [Document("", "", other.path, among=among) for other in swept if other.path in named]
    return found


class Reach:
    """The files of a project on disk. With `tracked`, only those that git tracks.

    `withheld` holds files, folders and globs, from the project's root. With both `tracked` and `hidden`,
    a hidden file such as a workflow is reached too.
    """

    def __init__(
        self, project: Path, *, tracked: bool = False, withheld: Collection[str] = (), hidden: bool = False
    ) -> None:
        self._reaches_hidden = tracked and hidden
        self.project = Path(os.path.realpath(project))
        self.tracked, self.withheld = tracked, tuple(withheld)
        self._withheld = NamedPaths(withheld)
        self._barred: dict[str, tuple[str, str] | None] = {"": None}

    def select(self, name: str) -> Selection:
        """List the files behind a path or a glob from the project's root, and why any others are skipped.

        A name that exists is taken literally, even if it looks like a glob. Raises `LimitError` past
        `LIBRARY_FILES` files.
        """
        parts = [] if name == "." else name.split("/")
        # The longest leading part that exists is taken literally, and the rest as a glob.
        depth = len(parts)
        while depth and not self.exists("/".join(parts[:depth])):
            depth -= 1
        base, pattern = "/".join(parts[:depth]), "/".join(parts[depth:])
        glob = _patterns([f"/{pattern}"]) if pattern else None
        found = Selection()
        for path, why in self.listing(base):
            if glob and not glob.match_file(path[len(base) :].lstrip("/")):
                continue
            if barred := self._bar(path.rstrip("/").rpartition("/")[0]):
                path, why = barred
            if f"/{path}".endswith("/.council/") and ".council" not in parts:
                continue  # The program's own folder is nothing that the user could miss.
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
        """Check that a file that was selected is still an ordinary file in the same place."""
        real = os.path.realpath(self.project / path)
        return real == str(self.project / path) and not self.why_not(path)

    def exists(self, path: str) -> bool:
        """Tell whether anything is at a path from the project's root, even a broken link or a hidden file."""
        return os.path.lexists(self.project / path)

    def is_link(self, path: str) -> bool:
        return os.path.islink(self.project / path)  # noqa: PTH114 (never raises)

    def why_not(self, path: str) -> str:
        """Return why a file is out of reach, or "" if it is not.

        This checks only the file itself, and not the folders above it or git's rules.
        """
        if self._is_hidden(path.rstrip("/").rpartition("/")[2]):
            return "hidden"
        if path in self._withheld:
            return "private context or cases"
        return "its name is not UTF-8" if SURROGATE.search(path) else self.irregular(path)

    def _is_hidden(self, name: str) -> bool:
        """Tell whether a file's or a folder's own name puts it out of reach."""
        if self._reaches_hidden:
            return _HOLDS_LOGINS.fullmatch(name) is not None
        return name.startswith(".")

    def irregular(self, path: str) -> str:
        """Return "" for an ordinary file, and otherwise what the path is, such as `a link` or `deleted`."""
        try:
            mode = os.lstat(f"{self.project}/{path}").st_mode
        except OSError:
            return "deleted"
        return _KINDS.get(stat.S_IFMT(mode), "not an ordinary file")

    def _bar(self, folder: str) -> tuple[str, str] | None:
        """Return the outermost folder on the way to this one that nothing may enter, with why, or `None`.

        A folder is barred if it is hidden, a link, or a run's or a batch's. The folder itself counts, and the
        answer is cached.
        """
        if folder not in self._barred:
            parent, _, name = folder.rpartition("/")
            why = ""
            if self._is_hidden(name):
                why = "hidden"
            elif self.is_link(folder):
                why = "a link"
            if any(self.exists(f"{folder}/{marker}") for marker in (JOURNAL, MANIFEST)):
                why = why or "a run directory"
            self._barred[folder] = self._bar(parent) or ((f"{folder}/", why) if why else None)
        return self._barred[folder]

    def listing(self, base: str) -> Iterator[tuple[str, str]]:
        """Yield each path at or under `base`, with why git's rules leave it out, or "" if they do not.

        `select` applies the remaining rules. With `tracked`, it refuses a project that is in no repository.
        """
        if repository_of(self.project):
            return self._from_git(base)
        if self.tracked:
            raise UsageError(f"{self.project} is in no git repository", "only tracked files may be read here")
        return self._from_disk("", base, [])

    def _from_git(self, base: str) -> Iterator[tuple[str, str]]:
        """Yield each path that git lists under `base`, with why it is left out, or "" if it is not."""
        if self.tracked:
            reached, left_out = ["--cached"], ["--others", "--directory"]
        else:
            reached = ["--cached", "--others", "--exclude-standard"]
            left_out = ["--others", "--ignored", "--exclude-standard", "--directory"]
        paths = self._git(base, reached)
        decrypted = maybe_decrypted(self.project, paths)
        for path in paths:
            yield path, FILTERED if path in decrypted else ""
        for path in self._git(base, left_out):
            yield path, "not tracked" if self.tracked else _IGNORED

    def _git(self, base: str, flags: list[str]) -> list[str]:
        """List the paths under `base` that `git ls-files` prints with these flags."""
        fix = "git says which files are ignored, so it has to work here; or name the files one by one"
        try:
            arguments = ("--literal-pathspecs", "ls-files", "-z", *flags, "--", base or ".")
            output = run_git(self.project, *arguments, fix=fix)
        except GitFailed:
            # Git cannot list what is left out from inside a folder that is left out whole.
            if "--directory" in flags:
                return [base]
            raise
        return list(dict.fromkeys(os.fsdecode(output).split("\0")[:-1]))

    def _from_disk(
        self, folder: str, base: str, rules: "list[tuple[str, GitIgnoreSpec]]"
    ) -> Iterator[tuple[str, str]]:
        """Yield what `listing` does for a project in no repository, by walking `folder` on disk.

        It obeys `.gitignore` files. `folder` is empty or ends with `/`. `rules` holds the `.gitignore` files
        of the folders above it, innermost first, each with its folder.
        """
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
    """Compile lines in the syntax of `.gitignore`. Raises `UsageError` if one is not valid."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise UsageError(f"a glob or a .gitignore cannot be read: {error}", "correct the pattern") from None
