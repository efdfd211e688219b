"""Loading specs to read and not to run: from a path or `GITREF:path`, merged or compiled."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from council_flow.api.options import PlanOptions
from council_flow.plan.overrides import with_unset_inputs
from council_flow.plan.records import Plan
from council_flow.project import StrPath, find_project
from council_flow.record import Record
from council_flow.records.spec import Spec
from council_flow.resources import builtin_path
from council_flow.spec.files import MissingFile
from council_flow.spec.load import load_spec, load_spec_at, resolved


class Side(Record):
    """One side of a diff, with its `source` as the user wrote it."""

    source: str
    spec: Spec | None
    """`None` when the spec is new at the other side, or deleted at this one."""


def resolved_values(spec: str, cwd: StrPath | None, encoding: str | None = None) -> list[dict[str, Any]]:
    """List every value of a spec after `extends`, with its dotted key and where it was written."""
    values, builtins = [], builtin_path("specs")
    for key, value, place in resolved(spec, cwd=cwd, encoding=encoding):
        path = Path(place.path).absolute()
        builtin = path.is_relative_to(builtins)
        shown = path.relative_to(builtins).as_posix() if builtin else place.path
        values.append({"key": key, "value": value, "path": shown, "line": place.line, "builtin": builtin})
    return values


def plan_to_read(spec: Spec, topic: str | None, plan_options: PlanOptions) -> Plan:
    """Compile a spec to print: credentials are masked, and a missing input gets a marked placeholder."""
    plan = replace(plan_options, set=with_unset_inputs(spec, plan_options.set or {})).compile(spec, topic)
    return plan.with_masked_documents()


def load_sources(
    first: str, second: str, cwd: StrPath | None, encoding: str | None = None
) -> tuple[Side, Side]:
    """Load the two specs of a diff, each given as a name, a path or `GITREF:name`.

    One side may be missing if both name the same spec, as when it is new or deleted, and its `spec` is then
    `None`. Any other missing spec raises `MissingFile`.
    """
    specs: list[Spec | None] = []
    missing = []
    for ref, name in map(_split, (first, second)):
        try:
            specs.append(
                load_spec_at(ref, name, cwd=cwd, encoding=encoding)
                if ref
                else load_spec(name, cwd=cwd, encoding=encoding)
            )
        except MissingFile as error:
            if not ref and re.fullmatch(r"(HEAD|main|master|origin/[\w-]+)([~^]\d*)*", name):
                raise MissingFile(error.message, f"for a spec at that revision, write {name}:SPEC") from None
            specs.append(None)
            missing.append(error)
    if len(missing) == 2 or (missing and not _possible_paths(first, cwd) & _possible_paths(second, cwd)):
        raise missing[-1]
    return Side(first, specs[0]), Side(second, specs[1])


def _split(source: str) -> tuple[str, str]:
    """Split `GITREF:name` into the revision and the name.

    The revision is empty if there is none, or if the colon is part of an existing path or of a drive.
    """
    ref, _, name = source.partition(":")
    is_path = os.path.lexists(source) or os.path.splitdrive(source)[0]
    return (ref, name) if ref and name and not is_path else ("", source)


def _possible_paths(source: str, cwd: StrPath | None) -> set[str]:
    """List the paths that a side's name could stand for."""
    name, project = _split(source)[1], find_project(cwd)
    paths = [
        Path(name),
        project / name,
        *(project / "councils" / f"{name}{end}" for end in ("", ".yaml", ".yml")),
    ]
    return {os.path.normpath(path.absolute()) for path in paths}
