"""The change that a plan reviews: reading it, and keeping it apart from the council that judges it.

Under `--base`, seats get the commit messages, and each hunk with line numbers and its enclosing function, up
to 40 lines each way. The change is limited to the project's folder.

- The spec, the files that it names and `.council.yaml` are read from the base, though a lower cap in the
  working tree holds too. In Python, give `base=` to both `load_spec` and `compile_spec`. With a diff that is
  piped in or given as context, `--fail-on` is refused if the diff touches any of those files.
- `AGENTS.md` and `REVIEW.md` are read in every folder from the repository's root down to a changed file.
- Raw contents are compared, so no `.gitattributes` or diff driver can hide a line. UTF-16 with a byte-order
  mark is read, and other bytes that are not UTF-8 are spelt out. Credentials are looked for in whole files.
- While lookups are still to come, `advance` refuses a working tree that no longer holds the change.
- A piped diff may be coloured or have no prefixes. It has only the context that it came with, and lookups
  need `--library`. Source that git called binary counts as unread, and so does a file that the diff only
  names.
- A summary such as that of `--stat`, and a series of patches that changes one file twice, are refused. Give
  `git diff BASE...HEAD` instead. A source file that is named as the topic is reviewed as a new file.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from council_flow.errors import UsageError, option_name
from council_flow.limits import INPUT_BYTES
from council_flow.project import project_path
from council_flow.records.change import IGNORED, PRIVATE, Change
from council_flow.records.spec import Document, Spec
from council_flow.replies import kind_named
from council_flow.secrets import find_secrets
from council_flow.sources import diffs, omissions
from council_flow.sources.diff_headers import touched_paths
from council_flow.sources.git import maybe_decrypted, repository_of
from council_flow.sources.ignored import IgnoredPaths
from council_flow.sources.loaders import read_file
from council_flow.sources.reach import FILTERED, NamedPaths


def reads_changes(spec: Spec) -> bool:
    """Tell whether any round of a spec reviews a change line by line."""
    return any(kind_named(reply).reads_changes for reply in spec.extent.replies)


def splits_changes(spec: Spec) -> bool:
    """Tell whether a spec, or a council inside it at any depth, has `each: change`."""
    waiting, seen = [spec], set()
    while waiting:
        council = waiting.pop()
        if any(group.over == "change" for group in council.groups):
            return True
        seen.add(id(council))
        waiting += [inner for inner in council.councils.values() if id(inner) not in seen]
    return False


def is_reviewed_source(spec: Spec, name: str) -> bool:
    """Tell whether `name` is an existing source file and the spec reviews changes line by line."""
    is_file = os.path.isfile(name)  # noqa: PTH113 (never raises)
    return is_file and omissions.is_source(name) and reads_changes(spec)


def read_as_added(name: str, project: Path, encoding: str | None) -> Document:
    """Read a source file, and return it as a diff that adds every line of it.

    A web page or a notebook is read as it is written, without conversion. A file that is blank or already a
    diff is returned as it is.
    """
    path = Path(os.path.realpath(name))
    document = read_file(Path(name), name, INPUT_BYTES, encoding=encoding, own_lines=True)
    if not document.text.strip() or document.text.startswith(("diff ", "--- ")):
        return document
    path_in_diff = project_path(path, repository_of(project) or project) or path.name
    return replace(document, text=diffs.as_added(path_in_diff, document.text))


def change_since(base: str, topic: str | None, project: Path, ignored: IgnoredPaths) -> Change:
    """Read the change since the git revision `base`. It becomes the topic, so refuse any other `topic`."""
    from council_flow.sources import git_change

    if topic is not None:
        fix = (
            "drop the topic, and check out the branch that is to be reviewed; "
            f"{option_name('original_ask')} tells the seats what the change is for"
        )
        raise UsageError(f"{option_name('base')} makes the change the topic, and another topic is given", fix)
    return git_change.change_since(base, project, ignored)


def change_without_private(change: Change, private: Collection[str]) -> Change:
    """Return the change with the files withheld that the seats' `private` paths and globs name."""
    named = NamedPaths(private)
    return change.withholding({path: PRIVATE for path in change.paths if path in named})


def piped_change(
    spec: Spec, topic: str, project: Path, private: Collection[str], ignored: IgnoredPaths
) -> Change | None:
    """Read the diff in a topic as a change, withholding private files and those that git may decrypt.

    Returns `None` if the topic is to be shown as it came. That is so if it holds no diff. It is also so for a
    council that reports no findings, unless a file is withheld, ignored or unread, or the topic is a bare
    diff that holds a credential.
    """
    topic = diffs.plain_diff(topic)
    paths = touched_paths(topic)
    withheld = _withheld(paths, project, private)
    is_needed = reads_changes(spec) or splits_changes(spec) or bool(withheld)
    try:
        change = diffs.change_in(topic)
    except UsageError:
        if is_needed:
            raise
        return None
    if change is None:
        return None
    change = without_ignored(replace(change, prefix=_prefix(change, project)), ignored, project)
    is_needed |= IGNORED in change.left_out.values()
    # A change tells an old credential from a new one, but would make a question into its author's message.
    if not (is_needed or change.unread or (not change.messages and find_secrets(topic))):
        return None
    return change.withholding(withheld)


def without_ignored(change: Change, ignored: IgnoredPaths, project: Path) -> Change:
    """Leave out of a change the files that the user ignores. The globs start from the project's folder."""
    repository = repository_of(project)
    root = project if change.prefix or not repository else repository
    names = {path: project_path(Path(os.path.normpath(root / path)), project) for path in change.paths}
    return change.without({path for path, name in names.items() if name and name in ignored}, IGNORED)


def touched_among(
    files: Collection[Path], topic: str, change: Change | None, project: Path
) -> tuple[str, ...]:
    """List the paths that the change, or a diff in the topic, touches among `files`, in sorted order.

    A path also counts if it is a folder on the way to one of them, as a link or a submodule can be. Case is
    ignored.
    """
    if change and change.base:
        places = {path: [project / path] for path in change.paths}
    else:
        paths = touched_paths(diffs.plain_diff(topic)) | (change.paths if change else set())
        places = {path: _places(path, project) for path in paths}
    if not places:
        return ()
    guarded = {str(place).casefold() for file in files for place in (file, *file.parents)}
    touched = []
    for path, candidates in places.items():
        if any(str(place).casefold() in guarded for place in candidates):
            touched.append(path)
    return tuple(sorted(touched))


def _places(path: str, project: Path) -> list[Path]:
    """List where a piped diff's path may lead: from a repository's root or, if `--relative`, the project."""
    roots = dict.fromkeys([repository_of(project), project, repository_of(Path.cwd())])
    return [Path(os.path.normpath(root / path)) for root in roots if root]


def _withheld(paths: Collection[str], project: Path, private: Collection[str]) -> dict[str, str]:
    """Give the reason for each path of a piped diff that no seat may be shown."""
    withheld = dict.fromkeys(_maybe_decrypted(paths, project), FILTERED)
    named = NamedPaths(private)
    for path in paths:
        names = [project_path(place, project) for place in _places(path, project)]
        if any(name and name in named for name in names):
            withheld[path] = PRIVATE
    return withheld


def _maybe_decrypted(paths: Collection[str], project: Path) -> list[str]:
    """Select the paths that have a git filter, whose text `git diff` may have decrypted.

    git-crypt's text conversion does that. The list is empty outside a repository, or if git cannot run.
    """
    repository = repository_of(project) or repository_of(Path.cwd())
    if repository is None:
        return []
    paths_by_name = {}
    for path in paths:
        for place in _places(path, project):
            if name := project_path(place, repository):
                paths_by_name[name] = path
    with suppress(UsageError):  # Where git cannot run, the diff was not made.
        return [paths_by_name[name] for name in maybe_decrypted(repository, paths_by_name)]
    return []


def _prefix(change: Change, project: Path) -> str:
    """Return the project's folder in its repository, if a piped diff's paths start from that folder.

    It ends in a slash. It is empty if any path exists from the repository's root, or none from the project.
    """
    repository = repository_of(project) or project
    if any(os.path.lexists(repository / path) for path in change.paths):
        return ""
    if any(os.path.lexists(project / path) for path in change.paths):
        return f"{project_path(project, repository)}/"
    return ""
