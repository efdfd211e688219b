"""The paths in a diff's headers, as git writes them under its various settings."""

import codecs
import re
from collections.abc import Iterator

from council_flow.text import printable

_GIT_HEADER = re.compile(
    r"^diff --git (?P<names>.+)\n"
    r"(?P<details>(?:(?:old|new|deleted|similarity|dissimilarity|rename|copy|index) .*\n)*+)"
    r"(?:--- (?P<old>.+)\n\+\+\+ (?P<new>.+)\n)?",
    re.MULTILINE,
)
_PLAIN_HEADER = re.compile(r"^--- ([^\t\n]*+).*\n\+\+\+ ([^\t\n]*+).*\n@@", re.MULTILINE)
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_PREFIX = re.compile(r"^[abciow12]/")
_NO_FILE = "/dev/null"


def shown_path(name: bytes) -> str:
    """Decode a path for display on one line, with escapes for newlines and for bytes that are not UTF-8."""
    return printable(name.decode(errors="backslashreplace")).replace("\n", "\\n")


def with_plain_headers(diff: str) -> str:
    """Rewrite each of git's headers with the usual prefixes, and with no space in a name.

    Without prefixes, or with ` b/` in a name, the parser cannot tell where the first name ends.
    """

    def rewrite(header: re.Match[str]) -> str:
        old, new = _git_paths(header)
        old_name, new_name = _quoted(f"a/{old}"), _quoted(f"b/{new}")
        text = f"diff --git {old_name} {new_name}\n{header['details']}"
        if header["old"]:
            text += f"--- {_NO_FILE if header['old'] == _NO_FILE else old_name}\n"
            text += f"+++ {_NO_FILE if header['new'] == _NO_FILE else new_name}\n"
        return text

    return _GIT_HEADER.sub(rewrite, diff)


def paths_of(old_name: str, new_name: str) -> tuple[str, str]:
    """Return the old and the new path of a header's two names, without quotes or prefixes such as `a/`.

    The path of a side that has no file is empty. Two names that are identical keep their prefix.
    """
    old, new = _unquoted(old_name), _unquoted(new_name)
    if old == new:  # There are no prefixes, so `a/` is a real folder.
        return old, new
    return _PREFIX.sub("", old), _PREFIX.sub("", new)


def touched_paths(text: str) -> set[str]:
    """List every path that the diffs in a text name, even if they cannot be read as one change."""
    return set(filter(None, _named_paths(text.replace("\r\n", "\n") + "\n")))


def _named_paths(text: str) -> Iterator[str]:
    """Yield both paths of each git or plain diff header in a text, with any repeats and empty paths."""
    for header in _GIT_HEADER.finditer(text):
        yield from _git_paths(header)
    for header in _PLAIN_HEADER.finditer(_GIT_HEADER.sub("", text)):
        yield from paths_of(header[1], header[2])


def _git_paths(header: re.Match[str]) -> tuple[str, str]:
    """Read the old and the new path. Git names a file on both sides even when it is added or deleted."""
    moved = re.findall(r"(?m)^(?:rename|copy) (?:from|to) (.+)$", header["details"])
    if len(moved) == 2:
        return _unquoted(moved[0]), _unquoted(moved[1])
    names = header["names"]
    if header["old"] and _NO_FILE not in (header["old"], header["new"]):
        old, new = paths_of(header["old"].partition("\t")[0], header["new"].partition("\t")[0])
    elif quoted := re.fullmatch(f"({_QUOTED}) ({_QUOTED})", names):
        old, new = paths_of(quoted[1], quoted[2])
    else:
        middle = len(names) // 2
        old, new = paths_of(names[:middle], names[middle + 1 :])
    return old, new


def _quoted(path: str) -> str:
    """Put a path in double quotes as git does, with octal escapes for whitespace, quotes and backslashes."""
    escaped = re.sub(r'[\s"\\]', lambda match: "".join(f"\\{byte:03o}" for byte in match[0].encode()), path)
    return f'"{escaped}"'


def _unquoted(name: str) -> str:
    """Undo git's quoting of a name, and return it as `shown_path` does. `/dev/null` gives an empty path."""
    if name == _NO_FILE:
        return ""
    data = name.encode()
    if name.startswith('"'):
        data = codecs.decode(data[1:-1], "unicode_escape", "replace").encode("latin-1", "replace")
    return shown_path(data)
