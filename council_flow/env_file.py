"""Files of keys, such as `.env`. No value is taken from one unless the user names it."""

import io
import os
import re
import shlex
from pathlib import Path

from council_flow.errors import UsageError, option_name
from council_flow.limits import SPEC_BYTES
from council_flow.project import find_project, shortest
from council_flow.text import count, read_text

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)

loaded_from: dict[str, Path] = {}
"""The file that gave each variable its value, for `doctor`."""


def load_env_file(path: Path | None) -> None:
    """Set each of the file's variables that the environment leaves unset or empty."""
    if path is None:
        return
    for name, value in _variables(path).items():
        if not os.environ.get(name):
            os.environ[name], loaded_from[name] = value, path


def env_file_help(message: str, project: str) -> str | None:
    """The flag to add, if a `.env` here or in the project sets a variable that an error names."""
    missing = [name for name in re.findall(r"\w+", message) if not os.environ.get(name)]
    for path in (folder / ".env" for folder in (Path.cwd(), Path(project) if project else find_project())):
        try:
            names = _variables(path) if os.path.isfile(path) else {}  # noqa: PTH113 (never raises)
        except UsageError:
            continue
        if found := next(filter(names.get, missing), None):
            shown = shlex.quote(str(shortest(path)))
            others = f" and {count(len(names) - 1, 'other variable')}" if len(names) > 1 else ""
            return (
                f"{shown} sets {found}{others}: if you trust that file, add {option_name('env_file')} {shown}"
            )
    return None


def _variables(path: Path) -> dict[str, str]:
    """The variables that a file gives a value. `${NAME}` stays text, so that no other secret is copied in."""
    from dotenv.parser import parse_stream

    found = {}
    for binding in parse_stream(io.StringIO(read_text(path, SPEC_BYTES))):
        if binding.error or (binding.key and not _NAME.fullmatch(binding.key)):
            text, line = binding.original
            line += text[: len(text) - len(text.lstrip())].count("\n")
            raise UsageError(f"line {line} of {path} is not NAME=VALUE", "correct it, or start it with #")
        if binding.key and binding.value:
            found[binding.key] = binding.value
    return found
