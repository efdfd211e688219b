"""Checking one named file by the rule for folders and globs, for a caller who is not the user."""

from pathlib import Path


def why_unreachable(path: Path, project: Path) -> str:
    """Return why a folder or glob would skip this file, such as `hidden`, or "" if it would be read.

    Args:
        path: The file's real path, which lies in the project.
        project: The project's real path.
    """
    from council_flow.sources.reach import Reach

    name = path.relative_to(project).as_posix()
    selection = Reach(project).select(name)
    if name in selection.files:
        return ""
    # Git lists nothing at all inside a submodule or another repository.
    return next(iter(selection.skipped.values()), "not a file of the project's own repository")
