"""Loading the two specs of a diff, each named by a path or by `GITREF:path`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from council_flow.project import StrPath, find_project
from council_flow.records.spec import Spec
from council_flow.spec.load import load_spec, load_spec_at
from council_flow.spec.stores import MissingFile


@dataclass(frozen=True)
class Side:
    """One side of a diff, with its `source` as the user wrote it."""

    source: str
    spec: Spec | None
    """`None` when the spec is new at the other side, or deleted at this one."""


def load_sources(first: str, second: str, cwd: StrPath | None) -> tuple[Side, Side]:
    """Load both sides. One may lack its spec only if both name the same one; anything else is a slip."""
    specs: list[Spec | None] = []
    missing = []
    for ref, name in map(_split, (first, second)):
        try:
            specs.append(load_spec_at(ref, name, cwd=cwd) if ref else load_spec(name, cwd=cwd))
        except MissingFile as error:
            if not ref and re.fullmatch(r"(HEAD|main|master|origin/[\w-]+)([~^]\d*)*", name):
                raise MissingFile(error.message, f"for a spec at that revision, write {name}:SPEC") from None
            specs.append(None)
            missing.append(error)
    if len(missing) == 2 or (missing and not _meanings(first, cwd) & _meanings(second, cwd)):
        raise missing[-1]
    return Side(first, specs[0]), Side(second, specs[1])


def _split(source: str) -> tuple[str, str]:
    """The git revision, if any, and the spec's name. A colon in a file's name or a drive's splits nothing."""
    ref, _, name = source.partition(":")
    is_path = os.path.lexists(source) or os.path.splitdrive(source)[0]
    return (ref, name) if ref and name and not is_path else ("", source)


def _meanings(source: str, cwd: StrPath | None) -> set[str]:
    """The paths that a side could stand for."""
    name, project = _split(source)[1], find_project(cwd)
    paths = [
        Path(name),
        project / name,
        *(project / "councils" / f"{name}{end}" for end in ("", ".yaml", ".yml")),
    ]
    return {os.path.normpath(path.absolute()) for path in paths}
