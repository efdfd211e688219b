"""Comparing texts with git, outside their repository.

So no attribute, filter, text conversion or diff driver of the repository can hide or alter a line.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from council_flow.errors import LimitError, UsageError, option_name
from council_flow.limits import INPUT_BYTES, MIB
from council_flow.records.change import ChangedFile
from council_flow.sources import diffs
from council_flow.sources.git import run_git
from council_flow.sources.hunks import Credentials, with_hunks

_LANGUAGES = {
    "bash": "sh bash", "cpp": "c cc cpp h hpp", "csharp": "cs", "css": "css", "elixir": "ex exs",
    "golang": "go", "java": "java", "kotlin": "kt", "markdown": "md", "perl": "pl pm", "php": "php",
    "python": "py", "ruby": "rb", "rust": "rs",
}  # fmt: skip
"""The suffixes for which git has a rule of its own for where a function starts."""
_LANGUAGE_OF = {f".{suffix}": name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}
MAKE_ROOM = "free some space in the temporary folder, or set TMPDIR to another"


class Versions(NamedTuple):
    """A changed file that has no hunks yet, with its whole text before and after."""

    file: ChangedFile
    old: str
    new: str


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Provide a temporary folder, and turn a failure to write there into a message."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    except OSError as error:
        raise UsageError(
            f"cannot write the scratch files for {option_name('base')}: {error.strerror}", MAKE_ROOM
        ) from None


def compared(versions: Sequence[Versions]) -> list[ChangedFile]:
    """Diff each file's two texts with git, and return the files with their hunks, in the same order.

    The hunks show the enclosing function, except in a file over 1 MiB. Raises `LimitError` if the diff is too
    large.
    """
    if not versions:
        return []
    # Git may take all of a huge data file for one function.
    ordinary = {number: version for number, version in enumerate(versions) if _size(version) <= MIB}
    huge = {number: version for number, version in enumerate(versions) if number not in ordinary}
    output = _diff(ordinary, "--function-context", "--histogram") + _diff(huge)
    if len(output) > 2 * INPUT_BYTES:  # Parsing it would be slow, and the run would refuse it all the same.
        raise too_large(versions)
    files = [version.file for version in versions]
    for diff in diffs.parse(output.decode(errors="replace")):
        number = int(PurePosixPath(diff.target_file).stem)
        old, new = Credentials(), Credentials()
        old.scan(versions[number].old)
        new.scan(versions[number].new)
        files[number] = with_hunks(files[number], diff, old, new)
    return files


def too_large(versions: Sequence[Versions]) -> LimitError:
    """Make the error for a change whose files are past the limit together. It names the three largest."""
    largest = ", ".join(version.file.path for version in sorted(versions, key=_size, reverse=True)[:3])
    message = f"the change is past the limit of {INPUT_BYTES // MIB} MiB; the largest files are {largest}"
    return LimitError(message, "review the change in parts")


def _size(version: Versions) -> int:
    """Return the length, in characters, of the longer of a file's two texts."""
    return max(len(version.old), len(version.new))


def _diff(numbered: dict[int, Versions], *flags: str) -> bytes:
    """Run git diff on the texts, each in a file that is named by its number and its language."""
    if not numbered:
        return b""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with scratch_folder() as folder:
        (folder / "old").mkdir()
        (folder / "new").mkdir()
        for number, version in numbered.items():
            language = _LANGUAGE_OF.get(PurePosixPath(version.file.path).suffix, "text")
            (folder / "old" / f"{number}.{language}").write_bytes(version.old.encode())
            (folder / "new" / f"{number}.{language}").write_bytes(version.new.encode())
        # Git reads attributes only in a repository, so the scratch folder becomes an empty one.
        run_git(folder, "init", "--quiet", "--template=", env=env, fix=MAKE_ROOM)
        (folder / ".gitattributes").write_text("".join(f"*.{name} diff={name}\n" for name in _LANGUAGES))
        arguments = ("diff", "--no-index", "--text", "--no-renames", *flags, "old", "new")
        return run_git(folder, *arguments, env=env, success=(0, 1), fix=MAKE_ROOM)
