"""Running git in a project, and reading what it prints."""

import os
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from council_flow.errors import UsageError

LARGE_FILE_FILTER = "lfs"
"""Git LFS stores a file elsewhere and keeps nothing secret. Any other filter may be decrypting it."""


class GitFailed(UsageError):
    """Git ran, and gave a reason for failing."""


class TreeEntry(NamedTuple):
    """One line of `git ls-tree`. The size of a folder or a submodule is 0."""

    mode: str
    object_id: str
    size: int
    name: str


def run_git(
    folder: Path,
    *arguments: str,
    fix: str = "check that git works in this folder",
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    success: Sequence[int] = (0,),
) -> bytes:
    """Run git in a folder, and return its standard output.

    Raises `GitFailed`, with `fix` as its help, if the exit code is not in `success`, and `UsageError` if git
    cannot be run. `env`, if given, replaces the whole environment.
    """
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot run git: {error}", "install git", code="missing-program") from None
    if done.returncode not in success:
        reason = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise GitFailed(f"git failed: {reason}", fix)
    return done.stdout


def repository_of(folder: Path) -> Path | None:
    """Find the nearest folder, this one or above, that has a `.git`. Returns `None` if there is none."""
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    return None


def tree_entries(listing: bytes) -> list[TreeEntry]:
    """Parse the output of `git ls-tree -z --long`."""
    entries = []
    for line in listing.decode(errors="surrogateescape").split("\0")[:-1]:
        details, _, name = line.partition("\t")
        mode, _, object_id, size = details.split()
        entries.append(TreeEntry(mode, object_id, int(size) if size.isdigit() else 0, name))
    return entries


def attribute_values(
    folder: Path, attribute: str, paths: Collection[str], *, staged: bool = False, index: Path | None = None
) -> dict[str, str]:
    """Map each of the paths for which a git attribute is set to that attribute's value.

    The values come from the working tree's `.gitattributes` files or, with `staged`, from those in an index.
    `index` names an index file to use in place of the repository's own.
    """
    if not paths:
        return {}
    env = None if index is None else {**os.environ, "GIT_INDEX_FILE": str(index)}
    flags = ["--cached"] if staged else []
    names = b"".join(os.fsencode(path) + b"\0" for path in paths)
    output = run_git(folder, "check-attr", "-z", "--stdin", *flags, attribute, stdin=names, env=env)
    fields = os.fsdecode(output).split("\0")[:-1]
    values = zip(fields[0::3], fields[2::3], strict=True)
    return {path: value for path, value in values if value not in ("unspecified", "unset")}


def filters_of(folder: Path, paths: Collection[str]) -> dict[str, str]:
    """Map each path that has a filter to the filter's name.

    A file stays decrypted on disk after its line is deleted from `.gitattributes`, so the index counts too.
    """
    filters = attribute_values(folder, "filter", paths)
    for path, name in attribute_values(folder, "filter", paths, staged=True).items():
        if filters.get(path, LARGE_FILE_FILTER) == LARGE_FILE_FILTER:
            filters[path] = name
    return filters


def maybe_decrypted(folder: Path, paths: Collection[str]) -> set[str]:
    """Select the paths whose text on disk may be kept secret in the repository, as git-crypt keeps it."""
    return {path for path, name in filters_of(folder, paths).items() if name != LARGE_FILE_FILTER}
