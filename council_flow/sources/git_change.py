"""The change from the merge base with a revision to the working tree."""

import codecs
import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from council_flow.errors import UsageError, option_name
from council_flow.limits import DOCUMENT_BYTES, INPUT_BYTES
from council_flow.records.change import IGNORED, KEPT, Change, ChangedFile, title_of
from council_flow.sources import omissions
from council_flow.sources.diff_headers import shown_path
from council_flow.sources.git import LARGE_FILE_FILTER, GitFailed, attribute_values, filters_of, run_git
from council_flow.sources.git_compare import MAKE_ROOM, Versions, compared, scratch_folder, too_large
from council_flow.sources.git_entries import LINK, SUBMODULE, Entry, changed_entries
from council_flow.sources.omissions import Omission
from council_flow.text import printable

_SNIFF_BYTES = 8000
"""How much of a file tells whether it is binary, as in git."""
_LOG = ("log", "--reverse", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")


class _Attributes(NamedTuple):
    """What `.gitattributes` files say about a changed file."""

    filters: set[str]
    """The names of its filters, in the base and now."""
    generated_in_base: bool


def change_since(ref: str, project: Path, ignored: Container[str] = ()) -> Change:
    """Read the change from the merge base of `ref` and HEAD to the working tree, uncommitted edits included.

    Untracked files are only named, and so are the `ignored` paths. Raises if there is no merge base, if no
    tracked file has changed, or if the change is too large.
    """
    base = _merge_base(ref, project)
    files, left_out = _changed_files(base, project, ignored)
    untracked = tuple(map(shown_path, run_git(project, *_UNTRACKED).split(b"\0")[:-1]))
    if not files and not left_out:
        fix = "check out the branch with the change, and name the branch that it will be merged into"
        raise UsageError(
            f"no tracked file has changed since the merge base with {ref}",
            "`git add` the new files" if untracked else fix,
            code="no-change",
        )
    messages = run_git(project, *_LOG, f"{base}..HEAD", "--").decode(errors="replace")
    return Change(
        title_of(len(files) + len(left_out), base[:12]),
        tuple(files),
        {path: omission.reason for path, omission in left_out.items()},
        printable(messages).strip(),
        untracked,
        unread={path: omission.reason for path, omission in left_out.items() if omission.is_unread},
        prefix=shown_path(run_git(project, "rev-parse", "--show-prefix").removesuffix(b"\n")),
        base=base[:12],
    )


def require_checked_out(change: Change, project: Path) -> None:
    """Refuse a working tree that no longer holds a change, since lookups would read other code.

    Only the files that the change shows are compared. A change that has no base commit, as one read from a
    diff, always passes.
    """
    if not change.base:
        return
    fix = "check out that change again, with the edits that it had, or start a new review"
    try:
        ignored = {path for path, why in change.left_out.items() if why == IGNORED}
        files, left_out = _changed_files(change.base, project, ignored)
    except GitFailed as error:
        raise UsageError(f"the change under review cannot be found here: {error.message}", fix) from None
    now = {file.path: file for file in files}
    for file in change.files:
        # The stored change may show a file that is now left out, which cannot be compared.
        if file.path not in left_out and not _is_same_edit(file, now.get(file.path)):
            message = f"{file.path} is no longer as it is in the change under review"
            raise UsageError(f"{message}, so lookups would read other code", fix)


def _is_same_edit(stored: ChangedFile, now: ChangedFile | None) -> bool:
    """Tell whether two readings of a file have the same added and removed lines. False if `now` is `None`.

    Either may have masked a credential, so a `*` matches any character.
    """
    if now is None:
        return False
    stored_lines, lines_now = _changed_lines(stored), _changed_lines(now)
    if len(stored_lines) != len(lines_now):
        return False
    pairs = zip(stored_lines, lines_now, strict=True)
    return all(old == new or "*" in (old, new) for old, new in pairs)


def _changed_lines(file: ChangedFile) -> str:
    """Join a file's added and removed lines into one text, each after its mark."""
    lines = (line for hunk in file.hunks for line in hunk.lines())
    return "\n".join(f"{mark}{text}" for mark, _, text in lines if mark != KEPT)


def _merge_base(ref: str, project: Path) -> str:
    """Find the commit at which HEAD left `ref`, or raise an error that says why git cannot."""
    fix = f"{option_name('base')} works only inside a repository"
    shallow = run_git(project, "rev-parse", "--is-shallow-repository", fix=fix).strip() == b"true"
    deepen = "run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
    try:
        commit = run_git(project, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except UsageError:
        raise UsageError(f"git has no commit {ref!r}", deepen if shallow else "check the name") from None
    try:
        return run_git(project, "merge-base", commit.decode().strip(), "HEAD").decode().strip()
    except UsageError:
        if shallow:
            raise UsageError(f"this shallow clone lacks the merge base with {ref}", deepen) from None
        raise UsageError(f"{ref} and HEAD share no history", "name the branch that this one left") from None


def _changed_files(
    base: str, project: Path, ignored: Container[str]
) -> tuple[list[ChangedFile], dict[str, Omission]]:
    """Return the files changed since `base` that are shown, with their hunks, and the omissions by path.

    A file whose content has not really changed is in neither. Raises `LimitError` if the change is too large.
    """
    entries = changed_entries(base, project)
    shown: list[Versions] = []
    left_out: dict[str, Omission] = {}
    growth = 0
    for entry, attributes in zip(entries, _attributes(entries, base, project), strict=True):
        # Moving a file to an ignored place takes its code away from where it was.
        is_ignored = all(path in ignored for path in (entry.old_path, entry.new_path) if path)
        reading = Omission(IGNORED) if is_ignored else _read(entry, attributes)
        if isinstance(reading, Omission):
            left_out[entry.path] = reading
        elif reading is not None:
            shown.append(reading)
            growth += abs(len(reading.new) - len(reading.old))
        if growth > INPUT_BYTES:
            raise too_large(shown)
    return compared(shown), left_out


def _attributes(entries: list[Entry], base: str, project: Path) -> list[_Attributes]:
    """Look up each entry's git filters, and whether the base commit marks it as generated."""
    names = {name for entry in entries for name in (entry.old_name, entry.new_name)}
    filters_now = filters_of(project, names)
    with scratch_folder() as folder:
        # Git reads a commit's attributes only from an index.
        index = folder / "index"
        env = {**os.environ, "GIT_INDEX_FILE": str(index)}
        run_git(project, "-c", "core.splitIndex=false", "read-tree", base, env=env, fix=MAKE_ROOM)
        filters_before = attribute_values(project, "filter", names, staged=True, index=index)
        generated = attribute_values(project, "linguist-generated", names, staged=True, index=index)
    attributes = []
    for entry in entries:
        filters = set()
        for known in (filters_before, filters_now):
            filters |= {known[name] for name in (entry.old_name, entry.new_name) if name in known}
        # A pattern of the base also matches new files, which it cannot vouch for.
        was_there = bool(entry.old_path) and entry.old_name == entry.new_name
        attributes.append(
            _Attributes(filters, was_there and generated.get(entry.old_name) in ("set", "true"))
        )
    return attributes


def _read(entry: Entry, attributes: _Attributes) -> Versions | Omission | None:
    """Read both versions of a changed file, or return why it is left out.

    Returns `None` if git lists the file although its content has not changed.
    """
    if SUBMODULE in (entry.new_mode, "" if entry.new_path else entry.old_mode):
        return omissions.SUBMODULE
    is_in_place = (entry.old_path, entry.old_mode) == (entry.new_path, entry.new_mode)
    old_size, new_size = entry.sizes()
    size = max(old_size, new_size)
    # These files are never compared here, so git has to tell an edit from a touch.
    is_opaque = bool(attributes.filters) or old_size == new_size > DOCUMENT_BYTES
    if is_opaque and is_in_place and entry.old_object == entry.new_object and entry.is_staged():
        return None
    excuse = omissions.by_name(entry.old_path, entry.new_path, size)
    if attributes.generated_in_base:
        excuse = excuse or omissions.GENERATED
    if attributes.filters and (omission := _as_filtered(entry, attributes.filters, new_size)):
        return excuse or omission
    if size > DOCUMENT_BYTES:
        return excuse or _as_too_large(entry, DOCUMENT_BYTES)
    if abs(new_size - old_size) > INPUT_BYTES:
        return excuse or _as_too_large(entry, INPUT_BYTES)
    old, new = entry.old_content(), entry.new_content()
    if entry.on_disk and b"\0" in new and entry.is_staged():
        new = entry.staged_content()  # An attribute can have git write a text file in UTF-16.
    if is_in_place and old == new:
        return None
    return _as_versions(entry, old, new, is_in_place, excuse)


def _as_versions(
    entry: Entry, old: bytes, new: bytes, is_in_place: bool, excuse: Omission | None
) -> Versions | Omission | None:
    """Decode a file's two versions, or say why it is left out. Return `None` if it has not changed.

    `is_in_place` says that its path and mode are unchanged. `excuse` is a reason that was already found for
    leaving it out.
    """
    before, after = _text(old), _text(new)
    differs_in_line_endings = is_in_place and old.replace(b"\r\n", b"\n") == new.replace(b"\r\n", b"\n")
    if differs_in_line_endings and after is not None:
        # On disk they may be git's own doing.
        return None if entry.on_disk and entry.old_object == entry.new_object else omissions.LINE_ENDINGS
    size = max(len(old), len(new))
    excuse = excuse or omissions.as_generated(entry.old_path, entry.new_path, before or "", after or "", size)
    if excuse:
        return excuse
    if after is None:
        # A few NULs in a comment would otherwise take a script out of the review.
        was_text = bool(before) and not omissions.is_media(entry.path)
        return omissions.NOT_TEXT if was_text or new.startswith(b"#!") else omissions.as_binary(entry.path)
    if before is None and not entry.new_path:
        return omissions.BINARY
    how = "changed, only in its encoding" if is_in_place and before == after else _how(entry)
    moved_from = "" if entry.old_path == entry.path else entry.old_path
    return Versions(ChangedFile(entry.path, how, old_path=moved_from), before or "", after)


def _as_filtered(entry: Entry, filters: set[str], size: int) -> Omission | None:
    """Return why a file that has a git filter is left out, or `None` if it may be read as usual.

    A deleted file may be read, and so may one under Git LFS alone that is not stored as a pointer. Any other
    must be text that is the same on disk as in the repository. Only then is it certain that nothing was
    decrypted, and that the stored bytes are the file's real ones.
    """
    if not entry.new_path:
        return None
    if filters == {LARGE_FILE_FILTER}:
        staged_size = entry.staged_size()
        if staged_size > _SNIFF_BYTES or not entry.staged_content().startswith(b"version https://git-lfs"):
            return None
        return Omission("kept in Git LFS", is_unread=omissions.is_source(entry.path))
    if omissions.is_media(entry.path):
        return omissions.BINARY
    if size > DOCUMENT_BYTES or entry.staged_size() > DOCUMENT_BYTES:
        return omissions.FILTERED
    stored = entry.staged_content()
    if stored == entry.disk_content(len(stored) + 1) and _text(stored) is not None:
        return None
    return omissions.FILTERED


def _as_too_large(entry: Entry, limit: int) -> Omission:
    """Return the omission for a file past `limit` bytes: binary, or else too large and so unread.

    Its name and its first bytes decide which. A deleted file counts as binary unless it is named like source.
    """
    if omissions.is_media(entry.path) and not entry.new_path:
        return omissions.BINARY
    first_bytes = entry.disk_content(_SNIFF_BYTES)
    is_binary = b"\0" in first_bytes and not first_bytes.startswith(
        (b"#!", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    )
    if omissions.is_source(entry.path):
        return omissions.too_large(limit)
    return omissions.BINARY if is_binary or not entry.new_path else omissions.too_large(limit)


def _text(data: bytes) -> str | None:
    """Decode a file, or return `None` if it is binary. One NUL in a comment does not make source binary."""
    if b"\0" in data and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(UnicodeDecodeError):
            data = data.decode("utf-16").encode()
    text = data.decode(errors="backslashreplace")
    if b"\0" in data and (100 * data.count(b"\0") > len(data) or text.encode() != data):
        return None
    return text.replace("\r\n", "\n")


def _how(entry: Entry) -> str:
    """Describe how a file changed, such as `added` or `renamed from PATH`."""
    if not entry.new_path:
        return "deleted"
    if not entry.old_path:
        words = ["added"]
    elif entry.old_path == entry.new_path:
        words = ["changed"]
    else:
        words = [f"renamed from {entry.old_path}"]
    if entry.old_path and entry.old_mode != entry.new_mode:
        words.append(f"mode {entry.old_mode} to {entry.new_mode}")
    if entry.new_mode == LINK:
        words.append("a symbolic link")
    return ", ".join(words)
