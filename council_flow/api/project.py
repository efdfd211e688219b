"""A project: the councils that it can name, and its runs."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from council_flow.project import StrPath, enters_git, find_project

if TYPE_CHECKING:
    from council_flow.api.history import History
    from council_flow.api.runs import Run
    from council_flow.records.spec import Model, Spec
    from council_flow.spec.catalog import CatalogEntry as CatalogEntry
    from council_flow.spec.catalog import Validation

Kind = Literal["councils", "packs", "personas", "addons", "formats"]
KINDS: tuple[Kind, ...] = get_args(Kind)
FileKind = Literal["spec", "pack", "format"]


class Project:
    """The folder that holds `councils/` and `.council/`: `cwd`, else the enclosing repository, else here."""

    def __init__(self, cwd: StrPath | None = None) -> None:
        self.path, self._cwd = find_project(cwd), cwd

    def catalog(self, kind: Kind | None = None) -> dict[str, list["CatalogEntry"]]:
        """What can be named, of one kind or of all, with the project's own first."""
        from council_flow.spec.catalog import Catalog

        catalog = Catalog(self._cwd)
        return {name: catalog.entries(name) for name in ([kind] if kind else KINDS)}

    def names(self, kind: FileKind) -> list[str]:
        """The names of the project's own, vendored and built-in files of a kind. Reads none of them."""
        from council_flow.spec.load import named_files

        return [*named_files(kind, self.path), *builtin_names(kind)]

    def validate(self, *specs: str, strict: bool = False, encoding: str | None = None) -> "Validation":
        """Find every problem in some specs or, with none, in the settings and the project's own files."""
        from council_flow.spec.catalog import validate

        return validate(specs, self._cwd, _doubt_about_price, strict, encoding)

    def new_spec(self, name: str, *, extends: str = "full") -> Path:
        """Write a commented spec to `councils/NAME.yaml`, and return its path."""
        from council_flow.spec.starter import write_starter

        return write_starter(name, extends, self._cwd)

    def default_run(self, *, read_only: bool = False) -> "Run":
        """The project's only unfinished run or, for a caller that only reads, its latest."""
        from council_flow.api.runs import open_run
        from council_flow.journal.run_dir import default_run_dir

        return open_run(default_run_dir(self._cwd, read_only=read_only))

    def read_topic(
        self, name: str, data: bytes | None = None, *, encoding: str | None = None
    ) -> tuple[str, list[str]]:
        """The text of a file, folder, glob or address, or of `data`, and notices of what was left out."""
        from council_flow.limits import INPUT_BYTES
        from council_flow.sources.context import as_one_text, read_named
        from council_flow.sources.loaders import extract
        from council_flow.sources.reach import Reach
        from council_flow.text import require_encoding

        encoding = require_encoding(encoding)
        if data is None:
            found = read_named([name], Reach(self.path), encoding)
        else:
            found = (extract(data, name, INPUT_BYTES, encoding=encoding),)
        return as_one_text(found), [notice for document in found for notice in document.notices]

    def file_as_topic(self, spec: "Spec", name: str, text: str) -> str:
        """Turn a topic that was read from a source file into a change, if the spec reports findings."""
        from council_flow.plan.change import file_as_topic

        return file_as_topic(spec, name, text, self.path)

    def latest_closed_run(self) -> "Run":
        """The run that `council ask` follows up when it is given none."""
        from council_flow.api.runs import Run
        from council_flow.journal.run_dir import latest_closed

        return Run(latest_closed(self.path))

    def runs(self, words: str = "", *, since: date | None = None) -> "History":
        """The runs under `.council/runs` that hold all of the words, and began on that day or later."""
        from council_flow.api.history import search

        return search(self.path, words, since)

    def enters_git(self, path: Path) -> bool:
        """Whether a real path in the project leads into `.git`, which can hold credentials."""
        return enters_git(path, self.path)


def builtin_names(kind: FileKind) -> list[str]:
    from council_flow.spec import files

    return list(files.builtin_names(kind))


def _doubt_about_price(model: "Model") -> str | None:
    if model.price is None:
        return None
    from council_flow.cost.stated_prices import why_not_believed

    return why_not_believed(model)
