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
    paths_as_typed,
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


class CatalogEntry(TypedDict):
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

    def entries(self, kind: str) -> list[CatalogEntry]:
        """List the councils, packs, formats, personas or add-ons, with the project's own first.

        `kind` is "packs", "formats", "personas" or "addons". Any other value lists the councils.
        """
        if kind == "personas":
            return self._personas()
        if kind == "addons":
            return self._addons()
        return self._files(_KINDS_BY_FOLDER.get(kind, "spec"))

    def _personas(self) -> list[CatalogEntry]:
        """List the personas of every valid pack, as `PACK/ID`."""
        builtin = [(pack.name, None, pack) for pack in builtin_packs()]
        entries = []
        for name, path, pack in [*self._own("pack"), *builtin]:
            if pack:
                entries += [
                    _entry(f"{name}/{persona.id}", persona.mission, path) for persona in pack.personas
                ]
        return entries

    def _addons(self) -> list[CatalogEntry]:
        """List the add-ons that the project's specs define or change, and then the built-in ones."""
        builtin = builtin_addons().values()
        paths = {}
        # In reverse, so that an add-on which several specs share is listed under the first of them.
        for _, path, spec in reversed(self._own("spec")):
            if spec:
                paths.update(dict.fromkeys(spec.addons.values(), path))
        own = [
            _entry(addon.id, addon.instruction, path) for addon, path in paths.items() if addon not in builtin
        ]
        return own + [_entry(addon.id, addon.instruction, None) for addon in builtin]

    def _files(self, kind: str) -> list[CatalogEntry]:
        """List the project's specs, packs or formats, and then the built-in ones."""
        entries = []
        for name, path, loaded in self._own(kind):
            description = loaded.description if loaded else ""
            entries.append(_entry(name, description, path, valid=bool(loaded)))
        for name in builtin_names(kind):
            description = builtin_tree(kind, name).get("description", "").strip()
            entries.append(_entry(name, description, None))
        return entries

    def _load_own(self, kind: str) -> list[tuple[str, str, Any]]:
        """Load the project's files of a kind as (name, path, record). A file with errors has no record."""
        found = []
        for name, path in named_files(kind, self.project).items():
            try:
                loaded = _LOADERS[kind](str(path), cwd=self.project)
            except UsageError:
                loaded = None
            found.append((name, os.path.relpath(path), loaded))
        return found


def _entry(name: str, description: str, path: str | None, valid: bool = True) -> CatalogEntry:
    return {"name": name, "description": description, "path": path, "valid": valid}


class Validation(Record):
    """What `council validate` found in some files."""

    files: int
    diagnostics: tuple[Diagnostic, ...]
    strict: bool

    @property
    def errors(self) -> int:
        """Count the errors."""
        return sum(diagnostic.severity == "error" for diagnostic in self.diagnostics)

    @property
    def warnings(self) -> int:
        """Count the warnings."""
        return len(self.diagnostics) - self.errors

    @property
    def valid(self) -> bool:
        """Tell whether the files pass: with no errors, and under `strict` with no warnings either."""
        return not (self.diagnostics if self.strict else self.errors)

    def document(self) -> dict[str, Any]:
        """Build the JSON that `--json` prints."""
        totals = {"version": 1, "valid": self.valid, "errors": self.errors, "warnings": self.warnings}
        return {**totals, "diagnostics": [_diagnostic_json(diagnostic) for diagnostic in self.diagnostics]}


def validate(
    names: Iterable[str],
    cwd: StrPath | None,
    check_price: PriceCheck,
    strict: bool,
    encoding: str | None = None,
) -> Validation:
    """Check the named files or, with no names, the settings and the project's councils, packs and formats.

    Mistakes are returned, not raised. `UsageError` is raised if there is nothing to check, or the encoding is
    unknown. With `strict`, a warning makes the result invalid too.
    """
    project = find_project(cwd)
    require_encoding(encoding)
    targets = _files_to_check(names, project, cwd)
    if not targets:
        fix = "name a spec, or write one with `council new NAME`"
        raise UsageError(f"there is nothing to check in {project / 'councils'}", fix)
    diagnostics: list[Diagnostic] = []
    for kind, name in targets:
        diagnostics += _check_file(kind, name, cwd, check_price, encoding)
    # Specs that share a file each report its mistakes.
    distinct = tuple(dict.fromkeys(diagnostics))
    return Validation(len(targets), distinct, strict)


def _files_to_check(names: Iterable[str], project: Path, cwd: StrPath | None) -> list[tuple[str, str]]:
    """List the kind and the name of each file to validate. The lock file, if any, is always among them.

    A named folder stands for the files in it. No names means the project's own specs, packs and formats, and
    the files of settings.
    """
    settings: dict[Path, str] = {}
    for owner in OWNERS:
        for path in filter(os.path.lexists, config_paths(owner, project)):
            settings[path] = owner
    lock = project / LOCK
    has_lock = os.path.lexists(lock)

    def kind_of(name: str) -> str:
        """Tell what kind of file a name refers to, from where the file is."""
        written = name if cwd is None or os.path.lexists(name) else project / name
        path = Path(os.path.abspath(written))  # noqa: PTH100
        if path in settings:
            return settings[path]
        if has_lock and path == lock:
            return "lock"
        return _KINDS_BY_FOLDER.get(Path(name).parent.name, "spec")

    expanded = []
    for name in names:
        expanded += _expand_folder(name, project, cwd)
    targets = [(kind_of(name), name) for name in dict.fromkeys(expanded)]
    if not targets:
        for kind in FOLDERS:
            targets += [(kind, str(path)) for path in own_files(kind, project).values()]
        targets += [(owner, str(path)) for path, owner in settings.items()]
    if has_lock and all(kind != "lock" for kind, _ in targets):
        targets.append(("lock", str(lock)))
    return targets


def _expand_folder(name: str, project: Path, cwd: StrPath | None) -> list[str]:
    """List a folder's specs, packs and formats. Any other name, or a council's name, is returned alone.

    Raise `UsageError` for a folder that holds none.
    """
    folder = next(filter(os.path.isdir, paths_as_typed(name, project, cwd)), None)
    if not folder or name in own_files("spec", project) or name in builtin_names("spec"):
        return [name]
    found = []
    for subfolder in FOLDERS.values():
        found += [str(path) for path in yaml_files((folder / subfolder).absolute()).values()]
    if not found:
        raise UsageError(f"there is nothing to check in {name}", "name a spec, or a folder that holds some")
    return found


def _check_file(
    kind: str, name: str, cwd: StrPath | None, check_price: PriceCheck, encoding: str | None
) -> tuple[Diagnostic, ...]:
    """Return one file's diagnostics. A missing file is one of them, so that the others are still checked."""
    try:
        if kind == "lock":
            return tuple(edited_files(find_project(cwd)))
        options = {"encoding": encoding} if kind in ("spec", "pack") else {}
        loaded = _LOADERS[kind](name, cwd=cwd, **options)
        if kind != "spec":
            return ()
        return (*loaded.warnings, *_low_prices(loaded, name, cwd, check_price, encoding))
    except SpecError as error:
        return error.diagnostics
    except UsageError as error:
        return (Diagnostic("unreadable-file", Place(name), error.message, error.help),)


def _low_prices(
    spec: Spec, name: str, cwd: StrPath | None, check_price: PriceCheck, encoding: str | None
) -> Iterator[Diagnostic]:
    """Yield a warning for each price in a spec that is too low to believe."""
    low = {}
    for alias, model in spec.models.items():
        if reason := check_price(model):
            low[alias] = reason
    if not low:
        return  # Finding the places means loading the spec again.
    places = {key: place for key, _, place in resolved(name, cwd=cwd, encoding=encoding)}
    for alias, message in low.items():
        fix = "remove it; if it is what you pay, state it in your own settings"
        yield Diagnostic("low-price", places[f"models.{alias}.price.input"], message, fix, "warning")


def _diagnostic_json(diagnostic: Diagnostic) -> dict[str, Any]:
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
