"""The change from the merge base with a revision to the working tree.

Git lists the changed paths and hands over raw contents, which are then compared outside the repository. So no
attribute, filter, text conversion or diff driver can hide or alter a line.
"""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from council_flow.errors import UsageError
from council_flow.limits import DOCUMENT_BYTES, MIB
from council_flow.records.change import Change, ChangedFile, Hunk, title_of
from council_flow.sources import diffs
from council_flow.text import printable

_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"
_RAW = ("--raw", "-z", "--no-abbrev", "--relative")
_LANGUAGES = {
    "bash": "sh bash", "cpp": "c cc cpp h hpp", "csharp": "cs", "css": "css", "elixir": "ex exs",
    "golang": "go", "java": "java", "kotlin": "kt", "markdown": "md", "perl": "pl pm", "php": "php",
    "python": "py", "ruby": "rb", "rust": "rs",
}  # fmt: skip
"""The suffixes for which git has a rule of its own for where a function starts."""
_LANGUAGE_OF = {f".{suffix}": name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}


@dataclass
class _Entry:
    """A changed path, with the mode and the object on each side."""

    old_mode: str
    new_mode: str
    old_object: str
    new_object: str
    old_path: bytes
    on_disk: bool = False
    """Whether the working tree may differ from the index."""


def change_since(ref: str, project: Path) -> Change:
    base = _merge_base(ref, project)
    left_out: dict[str, str] = {}
    unread: dict[str, str] = {}
    compared: dict[str, tuple[str, str, str]] = {}
    for name, entry in sorted(_entries(base, project).items()):
        path, old_path = diffs.shown_path(name), diffs.shown_path(entry.old_path)
        if entry.old_mode == entry.new_mode == _ABSENT:
            continue
        if _SUBMODULE in (entry.new_mode, entry.old_mode if entry.new_mode == _ABSENT else ""):
            left_out[path] = diffs.SUBMODULE
            continue
        if _largest_side(name, entry, project) > DOCUMENT_BYTES:
            left_out[path] = unread[path] = f"larger than {DOCUMENT_BYTES // MIB} MiB"
            continue
        old, new = _blob(entry.old_mode, entry.old_object, project), _content(name, entry, project)
        if (old, entry.old_mode, old_path) == (new, entry.new_mode, path):
            continue
        before, after = _text(old), _text(new)
        # A file cannot leave the review by taking a generated file's name or mark.
        sides = [(old_path, before, entry.old_mode), (path, after, entry.new_mode)]
        reasons = [_why_left_out(name, text) for name, text, mode in sides if mode != _ABSENT]
        if after is None or all(reasons):
            left_out[path] = reasons[-1]
        elif (how := _how(entry, path, old_path)) != "changed" or before != after:
            compared[path] = how, before or "", after
        elif not entry.on_disk:
            left_out[path] = "only its line endings changed"
    listed = _git(
        project, "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"
    )
    untracked = tuple(map(diffs.shown_path, listed.split(b"\0")[:-1]))
    if not compared and not left_out:
        fix = (
            "`git add` the new files" if untracked else "name the branch that the change will be merged into"
        )
        raise UsageError(f"no tracked file has changed since the merge base with {ref}", fix)
    hunks = _compare([(path, old, new) for path, (_, old, new) in compared.items()])
    files = tuple(ChangedFile(path, how, hunks.get(path, ())) for path, (how, _, _) in compared.items())
    log = ("log", "--reverse", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B")
    messages = printable(_git(project, *log, f"{base}..HEAD", "--").decode(errors="replace")).strip()
    prefix = diffs.shown_path(_git(project, "rev-parse", "--show-prefix").removesuffix(b"\n"))
    title = title_of(len(files) + len(left_out), base[:12])
    return Change(title, files, left_out, messages, untracked, unread, prefix)


def _merge_base(ref: str, project: Path) -> str:
    shallow = _git(project, "rev-parse", "--is-shallow-repository").strip() == b"true"
    deepen = "run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
    try:
        commit = _git(project, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except UsageError:
        raise UsageError(f"git has no commit {ref!r}", deepen if shallow else "check the name") from None
    try:
        return _git(project, "merge-base", commit.decode().strip(), "HEAD").decode().strip()
    except UsageError:
        if shallow:
            raise UsageError(f"this shallow clone lacks the merge base with {ref}", deepen) from None
        raise UsageError(f"{ref} and HEAD share no history", "name the branch that this one left") from None


def _entries(base: str, project: Path) -> dict[bytes, _Entry]:
    """The paths that differ between the base and the index, or between the index and the working tree."""
    entries = _listed(_git(project, "diff-index", *_RAW, "--cached", "-M", "--ignore-submodules=none", base))
    for name, edited in _listed(_git(project, "diff-files", *_RAW, "--ignore-submodules=dirty")).items():
        entry = entries.setdefault(name, edited)
        entry.new_mode, entry.on_disk = edited.new_mode, True
        entry.new_object = edited.old_object
    return entries


def _listed(output: bytes) -> dict[bytes, _Entry]:
    entries, fields = {}, iter(output.split(b"\0")[:-1])
    for field in fields:
        old_mode, new_mode, old_object, new_object, status = field.decode().removeprefix(":").split()
        old_path = next(fields)
        if status == "U":
            raise UsageError(f"{diffs.shown_path(old_path)} has a merge conflict", "resolve it first")
        path = next(fields) if status[0] in "RC" else old_path
        entries[path] = _Entry(old_mode, new_mode, old_object, new_object, old_path)
    return entries


def _largest_side(name: bytes, entry: _Entry, project: Path) -> int:
    """The bytes of a changed file before or after the change, whichever is more. Nothing is read."""
    sides = ((entry.old_mode, entry.old_object), (entry.new_mode, entry.new_object))
    sizes = [int(_git(project, "cat-file", "-s", blob)) for mode, blob in sides if _is_blob(mode, blob)]
    with suppress(OSError):
        sizes.append((project / os.fsdecode(name)).lstat().st_size)
    return max(sizes, default=0)


def _is_blob(mode: str, name: str) -> bool:
    return mode not in (_ABSENT, _SUBMODULE) and bool(name.strip("0"))


def _blob(mode: str, name: str, project: Path) -> bytes:
    return _git(project, "cat-file", "blob", name) if _is_blob(mode, name) else b""


def _content(name: bytes, entry: _Entry, project: Path) -> bytes:
    """What a path holds now. A link holds its target's name, and is not followed."""
    if not entry.on_disk or entry.new_mode == _ABSENT:
        return _blob(entry.new_mode, entry.new_object, project)
    path = project / os.fsdecode(name)
    try:
        if path.is_symlink():
            return os.fsencode(path.readlink())
        data = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", "check its permissions") from None
    # An attribute can have git write a text file in UTF-16, which would pass for binary.
    staged = _blob(entry.new_mode, entry.new_object, project) if _text(data) is None else b""
    return staged if staged and _text(staged) is not None else data


def _text(data: bytes) -> str | None:
    """A file's text, or `None` if it is binary. One NUL in a comment does not make source code binary."""
    text = data.decode(errors="backslashreplace")
    if b"\0" in data and (100 * data.count(b"\0") > len(data) or text.encode() != data):
        return None
    return text.replace("\r\n", "\n")


def _why_left_out(path: str, text: str | None) -> str:
    if text is None:
        return diffs.BINARY
    return diffs.left_out_by_name(path) or diffs.GENERATED * diffs.says_generated(text)


def _how(entry: _Entry, path: str, old_path: str) -> str:
    link = ", a symbolic link" * (entry.new_mode == _LINK)
    if _ABSENT in (entry.old_mode, entry.new_mode):
        return "deleted" if entry.new_mode == _ABSENT else f"added{link}"
    mode = f", mode {entry.old_mode} to {entry.new_mode}" * (entry.old_mode != entry.new_mode)
    return ("changed" if path == old_path else f"renamed from {old_path}") + mode + link


def _compare(files: Sequence[tuple[str, str, str]]) -> dict[str, tuple[Hunk, ...]]:
    """The hunks of each path's old and new text, with the functions that enclose them."""
    names = {f"{n}.{_LANGUAGE_OF.get(PurePosixPath(each[0]).suffix)}": each for n, each in enumerate(files)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for side, index in (("old", 1), ("new", 2)):
            (folder / side).mkdir()
            for name, each in names.items():
                (folder / side / name).write_bytes(each[index].encode())
        # Git reads attributes only in a repository, so the scratch folder becomes an empty one.
        plain = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        plain |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        _git(folder, "init", "--quiet", "--template=", env=plain)
        (folder / ".gitattributes").write_text("".join(f"*.{name} diff={name}\n" for name in _LANGUAGES))
        flags = ("--no-index", "--text", "--no-renames", "--function-context", "--histogram")
        output = _git(folder, "diff", *flags, "old", "new", env=plain, success=(0, 1))
    return {
        names[file.target_file.rpartition("/")[2]][0]: diffs.hunks_of(file)
        for file in diffs.parse(output.decode(errors="replace"))
    }


def _git(
    folder: Path, *arguments: str, env: Mapping[str, str] | None = None, success: Sequence[int] = (0,)
) -> bytes:
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot run git: {error}", "install git, or give a diff as the topic") from None
    if done.returncode not in success:
        reason = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise UsageError(f"git failed: {reason}", "--base works only inside a repository")
    return done.stdout
