"""Reading a unified diff as a change, and which changed files are not worth a reviewer's time."""

import codecs
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from council_flow.errors import UsageError
from council_flow.records.change import KEPT, Change, ChangedFile, Hunk, title_of
from council_flow.text import printable

if TYPE_CHECKING:
    from unidiff.patch import PatchedFile

BINARY, GENERATED, SUBMODULE = "binary", "generated", "a submodule"
_ENCLOSING_LINES = 40
"""How far from a changed line the code around it is shown."""
_START = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_HEADER = re.compile(
    r"^(?:\\ |--- |index \w+\.\.|(?:dis)?similarity index |(?:rename|copy) (?:from|to) |Binary files? "
    r"|(?:old|new|new file|deleted file) mode ).*\n"
    r"|^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:\S+\n)*+\n?)*+",
    re.MULTILINE,
)
"""What git writes about a file besides its hunks."""
_PREFIX = re.compile(r"^[abciow]/")
_LOCK_FILE = re.compile(
    r".*\.lock|.*[.-]lock\.(?:json|ya?ml|hcl)|.*\.lockfile|go\.sum|npm-shrinkwrap\.json|Package\.resolved"
)
_GENERATED_FILE = re.compile(
    r".*(?:\.min\.(?:js|css)|\.(?:js|css)\.map|_pb2(?:_grpc)?\.pyi?|\.pb\.(?:go|cc|h))"
)
_GENERATED_MARK = re.compile(r"^\W+(?:@generated\b|.*(?i:generated).*DO NOT EDIT)", re.MULTILINE)


def left_out_by_name(path: str) -> str:
    """Why a file of that name is not reviewed, or nothing."""
    name = PurePosixPath(path).name
    return "a lock file" if _LOCK_FILE.fullmatch(name) else GENERATED * bool(_GENERATED_FILE.fullmatch(name))


def says_generated(text: str) -> bool:
    """Whether a comment in a file's first lines says that a program wrote it."""
    return bool(_GENERATED_MARK.search("\n".join(line[:200] for line in text.split("\n", 5)[:5])))


def shown_path(name: bytes) -> str:
    """A path on one line, with any byte that is not UTF-8 spelt out."""
    return printable(name.decode(errors="backslashreplace")).replace("\n", "\\n")


def parse(diff: str) -> "list[PatchedFile]":
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        return PatchSet(diff)
    except (UnidiffParseError, ValueError) as error:
        fix = "give the whole output of git diff, unedited and without colour, or use --base"
        raise UsageError(f"the diff cannot be read: {str(error).strip()[:200]}", fix) from None


def hunks_of(file: "PatchedFile") -> tuple[Hunk, ...]:
    return tuple(_hunks(file))


def _hunks(file: "PatchedFile") -> Iterator[Hunk]:
    for hunk in file:
        lines = [line for line in hunk if line.is_added or line.is_removed or line.is_context]
        changed = (at for at, line in enumerate(lines) if line.line_type != KEPT)
        near = {n for at in changed for n in range(at - _ENCLOSING_LINES, at + _ENCLOSING_LINES + 1)}
        for shown, group in groupby(range(len(lines)), near.__contains__):
            if shown and (part := [lines[at] for at in group]):
                numbers = (line.target_line_no for line in part if line.target_line_no)
                yield Hunk(
                    next(numbers, hunk.target_start + 1),
                    "".join(line.line_type for line in part),
                    "\n".join(printable(line.value).removesuffix("\n") for line in part),
                )


def change_in(text: str) -> Change | None:
    """The change that a text holds, if it is a diff. The words around the diff are its author's message."""
    text = text.replace("\r\n", "\n")
    if not (start := _START.search(text)):
        return None
    files, left_out = [], {}
    diff = text[start.start() :].removesuffix("\n") + "\n"
    if not (patch := parse(diff)):
        return None
    for file in patch:
        old, new = _paths(file)
        path, hunks = new or old, hunks_of(file)
        # A file cannot leave the review by taking a generated file's name or mark.
        by_name = left_out_by_name(old or new) and left_out_by_name(path)
        why = SUBMODULE if file.is_submodule else BINARY if file.is_binary_file else by_name
        opening = "".join(line.value for line in file[0] if line.is_context or not old) if file else ""
        if why := why or GENERATED * bool(file and file[0].target_start <= 1 and says_generated(opening)):
            left_out[path] = why
            continue
        renamed = "\nrename from " in str(file.patch_info)
        how = (
            "added" if not old else "deleted" if not new else f"renamed from {old}" if renamed else "changed"
        )
        if old and new and file.source_mode != file.target_mode:
            how += f", mode {file.source_mode} to {file.target_mode}"
        files.append(ChangedFile(path, how, hunks))
    title = title_of(len({each.path for each in files}) + len(left_out))
    words = text[: start.start()] + "".join(_between(patch, diff.split("\n")))
    return Change(title, tuple(files), left_out, printable(words).strip())


def _between(patch: "list[PatchedFile]", lines: list[str]) -> Iterator[str]:
    """The words that follow each file's part of a diff, such as the next commit's message."""
    starts = [file.diff_line_no or 1 for file in patch]
    for file, first, following in zip(patch, starts, [*starts[1:], len(lines) + 1], strict=True):
        last = max((line.diff_line_no or 0 for hunk in file for line in hunk), default=first)
        yield _HEADER.sub("", "".join(f"{line}\n" for line in lines[last : following - 1]))


def _paths(file: "PatchedFile") -> tuple[str, str]:
    """A file's old and new path without git's prefixes. With `--no-prefix`, `a/` is a real folder."""
    old, new = _unquoted(file.source_file), _unquoted(file.target_file)
    name = file.source_file if old else file.target_file
    if old == new or {f"diff --git {name} {name}\n", f"rename from {name}\n"} & set(file.patch_info or ()):
        return old, new
    return _PREFIX.sub("", old), _PREFIX.sub("", new)


def _unquoted(name: str) -> str:
    """A path of a diff's header, without git's quoting. Empty for the side that has no file."""
    data = name.encode()
    if name.startswith('"'):
        data = codecs.decode(data[1:-1], "unicode_escape", "replace").encode("latin-1", "replace")
    return "" if name == "/dev/null" else shown_path(data)
