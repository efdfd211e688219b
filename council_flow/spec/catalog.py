"""Listing a project's councils, packs and formats beside the built-in ones, and validating them."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypedDict

from council_flow.diagnostics import Diagnostic, Place
from council_flow.errors import SpecError, UsageError
from council_flow.project import StrPath, find_project
from council_flow.record import Record
from council_flow.records.spec import Model, Spec
from council_flow.spec.config import OWNERS, config_paths, read_config, user_config
from council_flow.spec.files import FOLDERS, builtin_names, builtin_tree
from council_flow.spec.load import (
    load_format,
    load_packs,
    load_spec,
    named_files,
    own_files,
    resolved,
    yaml_files,
)
from council_flow.spec.lock import LOCK, edited_files
from council_flow.spec.packs import builtin_addons, builtin_packs
from council_flow.text import require_encoding

PriceCheck = Callable[[Model], str | None]
"""Says why a model's stated price is too low to believe, if it is."""
_LOADERS: dict[str, Callable[..., Any]] = {
    "spec": load_spec,
    "pack": lambda path, **options: load_packs(path, **options)[0],
    "format": load_format,
    "user": lambda _, cwd: user_config(),
    "project": lambda _, cwd: read_config("project", find_project(cwd)),
}
_KINDS_BY_FOLDER = {folder: kind for kind, folder in FOLDERS.items()}


class Entry(TypedDict):
    """Something that a spec or a flag can name. A built-in has no `path`."""

    name: str
    description: str
    path: str | None
    valid: bool


class Catalog:
    """What `council list` shows. A file with errors is listed too, and marked."""

    def __init__(self, cwd: StrPath | None) -> None:
        self.project = find_project(cwd)
        self._own = functools.cache(self._load_own)

    def entries(self, kind: str) -> list[Entry]:
        if kind in ("personas", "addons"):
            return self._personas() if kind == "personas" else self._addons()
        return self._files(_KINDS_BY_FOLDER.get(kind, "spec"))

    def _personas(self) -> list[Entry]:
        packs = [*self._own("pack"), *((pack.name, None, pack) for pack in builtin_packs())]
        return [
            _entry(f"{name}/{persona.id}", persona.mission, path)
            for name, path, pack in packs
            for persona in (pack.personas if pack else ())
        ]

    def _addons(self) -> list[Entry]:
        specs = reversed(self._own("spec"))
        paths = {addon: path for _, path, spec in specs if spec for addon in spec.addons.values()}
        builtin = dict.fromkeys(builtin_addons().values())
        own = {addon: path for addon, path in paths.items() if addon not in builtin}
        return [_entry(addon.id, addon.instruction, path) for addon, path in (own | builtin).items()]

    def _files(self, kind: str) -> list[Entry]:
        own = [_entry(n, got.description if got else "", path, bool(got)) for n, path, got in self._own(kind)]
        trees = {name: builtin_tree(kind, name) for name in builtin_names(kind)}
        return own + [_entry(name, tree.get("description", "").strip(), None) for name, tree in trees.items()]

    def _load_own(self, kind: str) -> list[tuple[str, str, Any]]:
        """The name, path and record of each of the project's files. A file with errors has no record."""
        found = []
        for name, path in named_files(kind, self.project).items():
            try:
                loaded = _LOADERS[kind](str(path), cwd=self.project)
            except UsageError:
                loaded = None
            found.append((name, os.path.relpath(path), loaded))
        return found


def _entry(name: str, description: str, path: str | None, valid: bool = True) -> Entry:
    return {"name": name, "description": description, "path": path, "valid": valid}


class Validation(Record):
    """What `council validate` found in some files."""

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


def validate(
    names: Iterable[str], cwd: StrPath | None, doubt: PriceCheck, strict: bool, encoding: str | None = None
) -> Validation:
    """Check the named files or, with no names, the settings and the project's councils, packs and formats."""
    project = find_project(cwd)
    require_encoding(encoding)
    owners = {p: owner for owner in OWNERS for p in config_paths(owner, project) if os.path.lexists(p)}

    lock = {project / LOCK: "lock"} if os.path.lexists(project / LOCK) else {}

    def kind_of(name: str) -> str:
        path = Path(os.path.abspath(name if cwd is None or os.path.lexists(name) else project / name))  # noqa: PTH100
        return owners.get(path) or lock.get(path) or _KINDS_BY_FOLDER.get(Path(name).parent.name, "spec")

    paths = dict.fromkeys(path for name in names for path in _expand(name, project, cwd))
    targets = [(kind_of(path), path) for path in paths]
    if not targets:
        targets = [(kind, str(path)) for kind in FOLDERS for path in own_files(kind, project).values()]
        targets += [(owner, str(path)) for path, owner in owners.items()]
    if all(kind != "lock" for kind, _ in targets):
        targets += [(kind, str(path)) for path, kind in lock.items()]
    if not targets:
        fix = "name a spec, or write one with `council new NAME`"
        raise UsageError(f"there is nothing to check in {project / 'councils'}", fix)
    found = dict.fromkeys(each for kind, name in targets for each in _check(kind, name, cwd, doubt, encoding))
    return Validation(len(targets), tuple(found), strict)


def _expand(name: str, project: Path, cwd: StrPath | None) -> list[str]:
    """The files that a name stands for: itself, or those in a folder that no council is named like."""
    folder = next(filter(os.path.isdir, [Path(name)] if cwd is None else [project / name, Path(name)]), None)
    if not folder or name in (*own_files("spec", project), *builtin_names("spec")):
        return [name]
    found = [
        str(path) for each in FOLDERS.values() for path in yaml_files((folder / each).absolute()).values()
    ]
    if not found:
        raise UsageError(f"there is nothing to check in {name}", "name a spec, or a folder that holds some")
    return found


def _check(
    kind: str, name: str, cwd: StrPath | None, doubt: PriceCheck, encoding: str | None
) -> tuple[Diagnostic, ...]:
    """One file's diagnostics. A name that leads nowhere is one of them, so other files are still checked."""
    try:
        if kind == "lock":
            return tuple(edited_files(find_project(cwd)))
        options = {"encoding": encoding} if kind in ("spec", "pack") else {}
        loaded = _LOADERS[kind](name, cwd=cwd, **options)
        return (*loaded.warnings, *_low_prices(loaded, name, cwd, doubt, encoding)) if kind == "spec" else ()
    except SpecError as error:
        return error.diagnostics
    except UsageError as error:
        return (Diagnostic("unreadable-file", Place(name), error.message, error.help),)


def _low_prices(
    spec: Spec, name: str, cwd: StrPath | None, doubt: PriceCheck, encoding: str | None
) -> Iterator[Diagnostic]:
    low = {alias: why for alias, model in spec.models.items() if (why := doubt(model))}
    places = {key: place for key, _, place in resolved(name, cwd=cwd, encoding=encoding)} if low else {}
    for alias, message in low.items():
        fix = "remove it; if it is what you pay, state it in your own settings"
        yield Diagnostic("low-price", places[f"models.{alias}.price.input"], message, fix, "warning")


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
