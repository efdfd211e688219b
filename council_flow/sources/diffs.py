"""Reading a unified diff as a change."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

from council_flow.errors import UsageError, option_name
from council_flow.records.change import Change, ChangedFile, title_of
from council_flow.sources import omissions
from council_flow.sources.diff_headers import paths_of, with_plain_headers
from council_flow.sources.hunks import Credentials, with_hunks
from council_flow.sources.omissions import Omission
from council_flow.text import printable

if TYPE_CHECKING:
    from unidiff.patch import Line, PatchedFile

_START = re.compile(r"^(?:diff --(?:git|cc|combined) |--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_MERGE = re.compile(r"^diff --(?:cc|combined) .*\nindex ", re.MULTILINE)
_SUMMARY = re.compile(
    r"^ ?\d+ files? changed, \d+ (?:insertion|deletion).*+(?:\n \w.*+)*+\s*+\Z", re.MULTILINE
)
_LIST_OF_FILES = re.compile(r"(?:(?:[\d-]++\t[\d-]++|[ACDMRTU]\d*+|:\d{6} [^\t\n]++)\t.++\n)++")
"""The output of `git diff` with `--numstat`, `--name-status` or `--raw`."""
_SUBMODULE_NOTICE = re.compile(r"^Submodule (.+) [0-9a-f]{7,}+\.{2,3}+[0-9a-f]{7,}+[: ]", re.MULTILINE)
_UNMERGED_NOTICE = re.compile(r"^\* Unmerged path (.+)$", re.MULTILINE)
_ONLY_IN_NOTICE = re.compile(r"^Only in ([^:\n]++): (.+)$", re.MULTILINE)
_NEW_CONTENT = re.compile(r"^index \w++\.\.(?!e69de29|473a0f4|0000000)", re.MULTILINE)
"""Git's line for a file whose content changes to something other than nothing, under either hash function."""
_HEADER = re.compile(
    r"^(?:\\ |--- |\+\+\+ |index \w+\.\.|(?:dis)?similarity index |(?:rename|copy) (?:from|to) "
    r"|Binary files? |(?:old|new|new file|deleted file) mode ).*\n"
    r"|^GIT binary patch\n(?:(?:literal|delta) \d+\n(?:\S+\n)*+\n?)*+",
    re.MULTILINE,
)
"""What git writes about a file besides its hunks."""
_COLOUR = r"\x1b\[[\d;]*m"
_COLOURED_HEADER = rf"(?m)^(?:{_COLOUR})++(?:diff --git|---) "
_GIVE_THE_DIFF = f"give the whole output of git diff, unedited, or use {option_name('base')}"


def plain_diff(text: str) -> str:
    """Take a terminal's colours out of a diff, and spell out each carriage return that ends no line.

    Git does not count such a character as a line's end, so reading it as one would break the hunk.
    """
    if re.search(_COLOURED_HEADER, text):
        text = re.sub(_COLOUR, "", text)
    return text.replace("\r\n", "\n").replace("\r", "\\r")


def is_summary(text: str) -> bool:
    """Tell whether a text is the output of `git diff --stat` or the like, which holds no changed line."""
    if _LIST_OF_FILES.fullmatch(text.strip() + "\n"):
        return True
    return bool(_SUMMARY.search(text)) and not _START.search(text)


def as_added(path: str, text: str) -> str:
    """Return a whole file as the diff that adds it."""
    lines = text.removesuffix("\n").split("\n")
    header = f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n"
    return header + "".join(f"+{line}\n" for line in lines)


def parse(diff: str) -> "list[PatchedFile]":
    """Parse a unified diff into its files. Raises `UsageError` if it is malformed."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        return PatchSet(diff)
    except (UnidiffParseError, ValueError) as error:
        _refuse(str(error).strip()[:200])


def change_in(text: str) -> Change | None:
    """Read the change in a text, if it is a diff. The words around the diff are its author's message.

    Returns `None` if the text holds no diff. Files that a review leaves out are listed with the reason.
    Refuses a malformed diff, a merge's combined diff, and a series of commits that changes one file twice.
    """
    text = plain_diff(text)
    start = _START.search(text)
    if not start:
        return None
    if _MERGE.search(text):
        _refuse(
            "it is the combined diff of a merge", f"give git diff BASE...HEAD, or use {option_name('base')}"
        )
    diff = with_plain_headers(text[start.start() :].removesuffix("\n") + "\n")
    patch = parse(diff)
    if not any(map(_changes_something, patch)):
        return None
    _require_one_state(patch)
    paths = [paths_of(file.source_file, file.target_file) for file in patch]
    # A change to the attributes can have git call any file binary.
    sets_attributes = any(path.endswith(".gitattributes") for pair in paths for path in pair)
    files, left_out = [], {}
    for file, (old_path, new_path) in zip(patch, paths, strict=True):
        omission = _omission(file, old_path, new_path, sets_attributes)
        if omission:
            left_out[new_path or old_path] = omission
        else:
            files.append(_changed_file(file, old_path, new_path))
    left_out |= _named_in_notices(text, [file.path for file in files])
    words = text[: start.start()] + "".join(_between(patch, diff.split("\n")))
    return Change(
        title_of(len({file.path for file in files}) + len(left_out)),
        tuple(files),
        {path: omission.reason for path, omission in left_out.items()},
        printable(words).strip(),
        unread={path: omission.reason for path, omission in left_out.items() if omission.is_unread},
    )


def _named_in_notices(text: str, shown_paths: list[str]) -> dict[str, Omission]:
    """Find the changed paths for which a diff has only a line of prose, such as `Only in new: job.py`.

    `shown_paths` lists the files whose lines the diff does show. A submodule that holds one is not reported.
    """
    left_out = dict.fromkeys(_UNMERGED_NOTICE.findall(text), omissions.ONLY_NAMED)
    for path in _SUBMODULE_NOTICE.findall(text):
        # With `diff.submodule=diff`, the submodule's own changes follow.
        if not any(shown.startswith(f"{path}/") for shown in shown_paths):
            left_out[path] = omissions.SUBMODULE
    # Only `diff -r` writes these. In git's output such a line is part of a commit's message.
    if not re.search(r"(?m)^diff --git ", text):
        for folder, name in _ONLY_IN_NOTICE.findall(text):
            path = f"{folder.rstrip('/')}/{name}"
            left_out[path] = omissions.BINARY if omissions.is_media(path) else omissions.ONLY_NAMED
    return {printable(path): omission for path, omission in left_out.items()}


def _refuse(cause: str, fix: str = _GIVE_THE_DIFF) -> NoReturn:
    """Raise the `UsageError` for a diff that cannot be read."""
    raise UsageError(f"the diff cannot be read: {cause}", fix) from None


def _changes_something(file: "PatchedFile") -> bool:
    """Tell whether a parsed file is a real diff, and not a line of prose that only starts like one."""
    details = "".join((file.patch_info or [])[1:])
    return len(file) > 0 or file.is_binary_file or bool(_HEADER.match(details))


def _require_one_state(patch: "list[PatchedFile]") -> None:
    """Refuse a series of commits that changes a file twice, since its earlier lines are out of date."""
    earlier: dict[str, PatchedFile] = {}
    for file in patch:
        old_path, new_path = paths_of(file.source_file, file.target_file)
        is_copy = "\ncopy from " in str(file.patch_info)
        for path in dict.fromkeys([new_path] if is_copy else [old_path, new_path]):
            if path in earlier and not _changes_type(earlier[path], file):
                _refuse(
                    f"it is a series of commits, and more than one changes {path}",
                    f"give their net change with git diff BASE...HEAD, or use {option_name('base')}",
                )
            if path:
                earlier[path] = file


def _changes_type(first: "PatchedFile", second: "PatchedFile") -> bool:
    """Tell whether a deletion and an addition are git's way of turning a file into a link, or back."""
    old_type, new_type = (first.source_mode or "")[:3], (second.target_mode or "")[:3]
    return first.target_file == second.source_file == "/dev/null" and old_type != new_type


def _omission(file: "PatchedFile", old_path: str, new_path: str, sets_attributes: bool) -> Omission | None:
    """Say why a file of a diff is left out of the review, or return `None` if it is shown.

    `sets_attributes` says that the diff also changes a `.gitattributes` file, so that git's word that a file
    is binary is not trusted.
    """
    path = new_path or old_path
    if file.is_submodule:
        return omissions.SUBMODULE
    size = sum(len(line.value) for hunk in file for line in hunk)
    old_beginning = new_beginning = ""
    if len(file) > 0 and max(file[0].source_start, file[0].target_start) <= 1:
        old_beginning, new_beginning = _text_of(file[0].source_lines()), _text_of(file[0].target_lines())
    omission = omissions.by_name(old_path, new_path, size) or omissions.as_generated(
        old_path, new_path, old_beginning, new_beginning, size
    )
    if omission:
        return omission
    if file.is_binary_file:
        if not new_path or omissions.is_media(path):
            return omissions.BINARY
        return omissions.NOT_TEXT if sets_attributes else omissions.as_called_binary(path)
    if new_beginning.startswith("version https://git-lfs") and omissions.is_source(path):
        return omissions.SOURCE_IN_LFS
    # The diff was cut off after this header, as by `head`.
    if len(file) == 0 and _NEW_CONTENT.search(str(file.patch_info)):
        return omissions.ONLY_NAMED
    return None


def _changed_file(file: "PatchedFile", old_path: str, new_path: str) -> ChangedFile:
    """Convert one file of a diff to a `ChangedFile`, scanning both sides for credentials.

    Refuses a hunk that marks no line as added or removed.
    """
    path = new_path or old_path
    old, new = Credentials(), Credentials()
    for hunk in file:
        if not hunk.added and not hunk.removed:
            _refuse(f"a hunk of {path} marks no line as added or removed, as with --word-diff")
        old.scan(_text_of(hunk.source_lines()), hunk.source_start)
        new.scan(_text_of(hunk.target_lines()), hunk.target_start)
    if not old_path:
        how = "added"
    elif not new_path:
        how = "deleted"
    elif "\nrename from " in str(file.patch_info):
        how = f"renamed from {old_path}"
    else:
        how = "changed"
    if old_path and new_path and file.source_mode != file.target_mode:
        how += f", mode {file.source_mode} to {file.target_mode}"
    moved_from = "" if old_path == path else old_path
    return with_hunks(ChangedFile(path, how, old_path=moved_from), file, old, new)


def _text_of(lines: "Iterator[Line]") -> str:
    return "".join(line.value for line in lines)


def _between(patch: "list[PatchedFile]", lines: list[str]) -> Iterator[str]:
    """Yield the words that follow each file's part of a diff, such as the next commit's message."""
    starts = [file.diff_line_no or 1 for file in patch]
    for file, first, following in zip(patch, starts, [*starts[1:], len(lines) + 1], strict=True):
        last = max((line.diff_line_no or 0 for hunk in file for line in hunk), default=first)
        yield _HEADER.sub("", "".join(f"{line}\n" for line in lines[last : following - 1]))
