"""What the project and the built-ins offer. A file with errors is listed too, and marked."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from council_flow.diagnostics import Diagnostic, Place
from council_flow.errors import SpecError, UsageError
from council_flow.project import StrPath, find_project
from council_flow.records.spec import Format, Pack, Spec
from council_flow.spec.files import FOLDERS, builtin_file, builtin_names, builtin_tree
from council_flow.spec.load import load_format, load_packs, load_spec, own_files, yaml_files
from council_flow.spec.packs import builtin_addons, builtin_packs

T = TypeVar("T")
Entry = dict[str, Any]
_KINDS_BY_FOLDER = {folder: kind for kind, folder in FOLDERS.items()}


class Catalog:
    """Each entry has a `name`, a `description`, `valid`, and a `path` that is `None` for a built-in."""

    def __init__(self, cwd: StrPath | None) -> None:
        self.project = find_project(cwd)

    def councils(self) -> list[Entry]:
        return _entries(self._specs) + _builtins("spec")

    def packs(self) -> list[Entry]:
        return _entries(self._packs) + _builtins("pack")

    def formats(self) -> list[Entry]:
        return _entries(self._own("format", lambda path: load_format(path, cwd=self.project))) + _builtins(
            "format"
        )

    def personas(self) -> list[Entry]:
        packs = [*self._packs, *((pack.name, None, pack) for pack in builtin_packs())]
        return [
            _entry(f"{name}/{persona.id}", persona.mission, path)
            for name, path, pack in packs
            for persona in (pack.personas if pack else ())
        ]

    def addons(self) -> list[Entry]:
        found = {
            addon: path for _, path, spec in reversed(self._specs) if spec for addon in spec.addons.values()
        }
        builtin = builtin_addons().values()
        own = [
            _entry(addon.id, addon.instruction, path) for addon, path in found.items() if addon not in builtin
        ]
        return own + [_entry(addon.id, addon.instruction, None) for addon in builtin]

    @cached_property
    def _specs(self) -> list[tuple[str, str, Spec | None]]:
        return self._own("spec", lambda path: load_spec(path, cwd=self.project))

    @cached_property
    def _packs(self) -> list[tuple[str, str, Pack | None]]:
        return self._own("pack", lambda path: load_packs(path, cwd=self.project)[0])

    def _own(self, kind: str, load: Callable[[str], T]) -> list[tuple[str, str, T | None]]:
        found: list[tuple[str, str, T | None]] = []
        for name, path in own_files(kind, self.project).items():
            try:
                found.append((name, os.path.relpath(path), load(str(path))))
            except UsageError:
                found.append((name, os.path.relpath(path), None))
        return found


def _entry(name: str, description: str, path: str | None, valid: bool = True) -> Entry:
    return {"name": name, "description": description, "path": path, "valid": valid}


def _entries(own: Iterable[tuple[str, str, Spec | Pack | Format | None]]) -> list[Entry]:
    return [
        _entry(name, found.description if found else "", path, found is not None) for name, path, found in own
    ]


def _builtins(kind: str) -> list[Entry]:
    trees = {name: builtin_tree(builtin_file(kind, name), kind) for name in builtin_names(kind)}
    return [_entry(name, tree.get("description", "").strip(), None) for name, tree in trees.items()]


@dataclass(frozen=True)
class Validation:
    files: int
    diagnostics: tuple[Diagnostic, ...]
    strict: bool

    @property
    def errors(self) -> int:
        return sum(diagnostic.severity == "error" for diagnostic in self.diagnostics)

    @property
    def warnings(self) -> int:
        return len(self.diagnostics) - self.errors

    @property
    def valid(self) -> bool:
        return not (self.diagnostics if self.strict else self.errors)

    def document(self) -> dict[str, Any]:
        """What `--json` prints."""
        totals = {"version": 1, "valid": self.valid, "errors": self.errors, "warnings": self.warnings}
        return {**totals, "diagnostics": [_record(diagnostic) for diagnostic in self.diagnostics]}


def validate(names: Iterable[str], cwd: StrPath | None = None, *, strict: bool = False) -> Validation:
    """With no names, the project's own councils, packs and formats."""
    project = find_project(cwd)
    paths = dict.fromkeys(path for name in names for path in _expand(name, project, cwd))
    targets = [(_KINDS_BY_FOLDER.get(Path(path).parent.name, "spec"), path) for path in paths]
    targets = targets or [(kind, str(path)) for kind in FOLDERS for path in own_files(kind, project).values()]
    if not targets:
        fix = "name a spec, or write one with `council new NAME`"
        raise UsageError(f"there is nothing to check in {project / 'councils'}", fix)
    found = dict.fromkeys(each for kind, name in targets for each in _check(kind, name, cwd))
    return Validation(len(targets), tuple(found), strict)


def _expand(name: str, project: Path, cwd: StrPath | None) -> list[str]:
    """A folder stands for the files in it, its `packs` and its `formats`. A council of that name wins."""
    folder = next(filter(os.path.isdir, [Path(name)] if cwd is None else [project / name, Path(name)]), None)
    if not folder or name in (*own_files("spec", project), *builtin_names("spec")):
        return [name]
    found = [
        str(path) for each in FOLDERS.values() for path in yaml_files((folder / each).absolute()).values()
    ]
    if not found:
        raise UsageError(f"there is nothing to check in {name}", "name a spec, or a folder that holds some")
    return found


def _check(kind: str, name: str, cwd: StrPath | None) -> tuple[Diagnostic, ...]:
    """A name that leads nowhere is one more diagnostic, so that the other files are still checked."""
    try:
        if kind == "spec":
            return load_spec(name, cwd=cwd).warnings
        (load_packs if kind == "pack" else load_format)(name, cwd=cwd)
    except SpecError as error:
        return error.diagnostics
    except UsageError as error:
        return (Diagnostic("unreadable-file", Place(name), error.message, error.help),)
    return ()


def _record(diagnostic: Diagnostic) -> dict[str, Any]:
    def where(place: Place) -> dict[str, Any]:
        return {"path": place.path, "line": place.line, "column": place.column}

    return {
        **where(diagnostic.place),
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "help": diagnostic.help,
        "related": where(diagnostic.related) if diagnostic.related else None,
    }
