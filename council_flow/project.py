"""The project (the folder that holds `councils/` and `.council/`), and rules for paths."""

import os
import re
from pathlib import Path

from council_flow.errors import UsageError, option_name

StrPath = str | os.PathLike[str]

VENDOR = Path("councils", "vendor")
"""Where a project keeps its copies of other repositories' councils, a folder for each."""
WINDOWS_DEVICE = re.compile("con|prn|aux|nul|com[1-9]|lpt[1-9]")
"""In lower case, the names that no file can have there."""


def find_project(cwd: StrPath | None = None) -> Path:
    """Find the project's folder: `cwd` if given, else the enclosing git repository, else the current one."""
    if cwd is not None:
        if not os.path.isdir(Path(cwd)):  # noqa: PTH112 (never raises)
            raise UsageError(f"{cwd} is not a directory", f"give {option_name('cwd')} the project's folder")
        return Path(cwd).resolve()
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / ".git").exists():
            return folder
    return here


def shortest(path: Path) -> Path:
    """Return a path as the user would type it: from the current directory, if it lies under that."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def project_path(path: Path, project: Path) -> str:
    """Format a real path from the project's root, or return an empty string if it lies outside."""
    return path.relative_to(project).as_posix() if path.is_relative_to(project) else ""


def enters_git(path: Path, root: Path) -> bool:
    """Tell whether a real path under `root` leads into `.git`, which can hold credentials."""
    return ".git" in (part.lower() for part in path.relative_to(root).parts)


def is_bare(name: str) -> bool:
    """Tell whether a name has no folder and no suffix, which makes it a built-in's."""
    return not any(mark in name for mark in "./\\")
