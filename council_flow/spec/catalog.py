"""What the project and the built-ins offer. A file with errors is listed too, and marked."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from council_flow.errors import UsageError
from council_flow.project import StrPath, find_project
from council_flow.records.spec import Format, Pack, Spec
from council_flow.spec.files import builtin_file, builtin_names, builtin_tree
from council_flow.spec.load import load_format, load_packs, load_spec, own_files
from council_flow.spec.packs import builtin_addons, builtin_packs

T = TypeVar("T")
Entry = dict[str, Any]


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
