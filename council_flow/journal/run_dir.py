"""Naming and finding run directories."""

import os
import re
import time
from pathlib import Path

from council_flow.errors import UsageError
from council_flow.files import JOURNAL, storing, write_atomic
from council_flow.journal.log import is_closed
from council_flow.plan.records import Plan
from council_flow.project import StrPath, find_project, shortest
from council_flow.text import run_flag


def _slug(text: str, words: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", text[:200].lower())[:words])[:40].strip("-")


def runs_folder(project: Path) -> Path:
    """Create `.council/runs`, which git ignores."""
    folder = project / ".council" / "runs"
    keep_out_of_git(folder)
    with storing(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def keep_out_of_git(path: Path) -> None:
    """Have the `.council` folder that holds this path, if one does, ignore itself."""
    for folder in path.absolute().parents[:2]:
        with storing(folder):
            if folder.name == ".council" and not (folder / ".gitignore").exists():
                write_atomic(folder / ".gitignore", "*\n")


def new_run_dir(plan: Plan) -> Path:
    parts = [time.strftime("%Y%m%d"), _slug(plan.name, 4), _slug(plan.topic, 5), os.urandom(3).hex()]
    return shortest(runs_folder(Path(plan.project)) / "-".join(filter(None, parts)))


def run_dir_of(path: StrPath) -> Path:
    """The run that a directory, one of its files or one of its checkpoints belongs to."""
    found = Path(path)
    try:
        if found.is_file():
            folder = found.absolute().parent
            found = shortest(folder.parent if folder.name == "checkpoints" else folder)
        is_run = (found / JOURNAL).is_file()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", "check the path and its owner") from None
    if not is_run:
        raise UsageError(
            f"{path} is not a run", f"give a directory that holds {JOURNAL}, or one of its checkpoints"
        )
    return found


def default_run_dir(cwd: StrPath | None, *, read_only: bool) -> Path:
    """The project's only unfinished run or, for a command that only reads, its latest."""
    project = find_project(cwd)
    journals = sorted(
        project.glob(f".council/runs/*/{JOURNAL}"), key=lambda journal: journal.stat().st_mtime_ns
    )
    runs = [shortest(journal.parent) for journal in journals]
    if read_only and runs:
        return runs[-1]
    unfinished = [run for run in runs if not is_closed(run)]
    if len(unfinished) == 1:
        return unfinished[0]
    if not unfinished:
        which = "unfinished run" if runs else "run"
        raise UsageError(f"{project} has no {which} under .council/runs", "name one with --run-dir")
    choices = "".join(f"\n  {run_flag(run)}" for run in unfinished)
    raise UsageError(f"{project} has {len(unfinished)} unfinished runs", f"name one:{choices}")
