"""Reading the files that a spec names, without leaving the project.

- A path starts from the folder of the file that holds it, and stays inside the project.
- In a spec, a name with no `.` or `/` is always a built-in. Your own pack is `pack: packs/legal.yaml`.
- On the command line, `SPEC` is a path, a name under `councils/`, or a built-in, in that order. `--pack` and
  `--synthesis` look in `councils/packs/` and `councils/formats/` in the same way.
- By convention templates go in `councils/prompts/`.
"""

import functools
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from council_flow.errors import LimitError, UsageError
from council_flow.limits import INPUT_BYTES, MIB, SPEC_BYTES, SPEC_NODES
from council_flow.project import VENDOR, enters_git, is_bare, project_path, shortest
from council_flow.records.spec import Document
from council_flow.records.web import is_address
from council_flow.resources import builtin_path
from council_flow.secrets import find_secrets
from council_flow.sources.context import largest, read_folder
from council_flow.sources.picture_count import foresee_pictures, require_picture_limit
from council_flow.sources.reach import inside, is_glob
from council_flow.sources.readers import WantedPictures
from council_flow.spec.nodes import Node, SourceFile
from council_flow.spec.problems import Problems, nearest, quote, suggest
from council_flow.spec.schema import conform, report_credential, schema_of
from council_flow.spec.stores import Disk, Revision
from council_flow.spec.yaml_reader import TreeSize, read_yaml
from council_flow.text import byte_size, read_text

FOLDERS = {"spec": "", "pack": "packs", "format": "formats"}
"""Where each kind of file is kept, under `specs/` and by convention under a project's `councils/`."""
SUFFIXES = (".yaml", ".yml")
DEFINITION_BYTES = 2 * SPEC_BYTES
_JINJA = re.compile(
    r"\{\{-?\s{0,9}(?:inputs|topic|original_ask|options|persona|round)\b|\{%-?\s{0,9}(?:if|for) "
)


class MissingFile(UsageError):
    """No spec, pack or format has that name or path."""

    code = "not-found"


@functools.cache
def builtin_names(kind: str) -> tuple[str, ...]:
    """List the names of the built-in specs, packs or formats."""
    names = (path.stem for path in builtin_path("specs", FOLDERS[kind]).glob("*.yaml"))
    return tuple(sorted(name for name in names if name != "addons"))


@functools.cache
def builtin_tree(kind: str, name: str) -> Node:
    """Read a built-in spec, pack or format. The test suite validates them, so a load need not."""
    raw = read_builtin(FOLDERS[kind], f"{name}.yaml")
    return conform(raw, schema_of(kind), Problems(), validate=False)


def read_builtin(*parts: str) -> Node:
    """Read a YAML file under the package's `specs/`, with every scalar still text."""
    path, problems = builtin_path("specs", *parts), Problems()
    tree = read_yaml(SourceFile(path, read_text(path, SPEC_BYTES), builtin=True), problems)
    problems.raise_errors()
    return tree


class Files:
    """The files of one spec. Each is read once, and only from the project or the spec's own folder."""

    def __init__(self, project: Path, folder: Path, store: Disk) -> None:
        """Start with nothing read and a new `Problems`. `folder` is the one that holds the spec."""
        self.problems, self.store = Problems(), store
        self.project, self.folder = store.real(project), folder
        self.encoding: str | None = None
        """The user's `--encoding`, for context files. A spec and its templates are always Unicode."""
        self._sources: dict[Path, SourceFile | None] = {}
        self._trees: dict[tuple[Path, str], Node] = {}
        self._documents: dict[Path, Document] = {}
        self._context_bytes = self._definition_bytes = 0
        self._size = TreeSize()
        self._named: set[Path] = set()

    @property
    def read_from_disk(self) -> frozenset[Path]:
        """Return the working tree's files that were read, and the paths that led to them."""
        if isinstance(self.store, Revision):
            return frozenset()
        return frozenset([*self._named, *self._sources, *self._documents])

    def note_names(self, paths: Iterable[Path]) -> None:
        """Add to `read_from_disk` the paths that decided which file was read, with no link resolved."""
        self._named.update(Path(os.path.normpath(path.absolute())) for path in paths)

    def named(self, kind: str, at: Node, name: str) -> Node:
        """Read the spec, pack or format that is named at `at`. A bare name always means a built-in.

        If there is none, or it may not be read, report that and return a broken node.
        """
        if not is_bare(name):
            path = self.confine(at, name)
            return self.tree(path, kind, at) if path else at.as_broken()
        if name in builtin_names(kind):
            return builtin_tree(kind, name)
        fix = suggest(name, builtin_names(kind), "give a path")
        for folder in (at.source.path.parent, self.project / "councils" / FOLDERS[kind]):
            own = folder / f"{name}.yaml"
            if self.store.is_file(own):
                relative = os.path.relpath(own, at.source.path.parent)
                fix = f"a bare name is always a built-in; for your own, write {relative}"
        noun = "council" if kind == "spec" else kind
        self.problems.add(f"unknown-{kind}", at, f"no built-in {noun} is named {quote(name)}", fix)
        return at.as_broken()

    def confine(self, at: Node, name: str, from_folder: str = "") -> Path | None:
        """Resolve the path of a file named at `at`. If a spec may not read it, report why and return `None`.

        The path must stay inside the project or the spec's folder, and outside `.git`. A vendored council's
        must stay inside its own folder. The file need not exist. `from_folder` is the same path as it reads
        from the spec's folder, if the caller knows that.
        """
        if not name.isprintable():
            report_unprintable(at, name, self.problems)
            return None
        written = at.source.path.parent / name.replace("\\", "/")
        path = self.store.real(self.folder / from_folder if from_folder else written)
        roots = [root for root in (self.project, self.folder) if path.is_relative_to(root)]
        vendored = self.vendored_folder(at.source.path)
        if vendored and not path.is_relative_to(vendored):
            message = f"{quote(name)} leads outside the folder of the vendored council that names it"
            fix = (
                "its owners have to move the file into their councils/; name your own files in your own spec"
            )
            self.problems.add("outside-project", at, message, fix)
        elif not roots:
            message = f"{quote(name)} leads outside the project and the spec's folder"
            self.problems.add("outside-project", at, message, "copy the file into the project")
        elif enters_git(path, roots[-1]):
            message = f"{quote(name)} leads into `.git`, which can hold credentials"
            self.problems.add("outside-project", at, message, "name a file of the working tree")
        else:
            self.note_names([written])
            return path
        return None

    def vendored_folder(self, file: Path) -> Path | None:
        """Find the folder under `councils/vendor/` that holds a file, if one does."""
        vendor = self.project / VENDOR
        return next((folder for folder in file.parents if folder.parent == vendor), None)

    def source(self, path: Path, at: Node | None, limit: int = SPEC_BYTES) -> SourceFile | None:
        """Read a text file once. If it cannot be read, report that at `at` and return `None`."""
        if path not in self._sources:
            self._sources[path] = None
            blank = SourceFile(path, "", prefix=self.store.prefix)
            try:
                _require_regular(path, self.store)
                self._sources[path] = SourceFile(path, self.store.read(path, limit), prefix=self.store.prefix)
            except UsageError as error:
                self._refuse(error, path, at or Node(None, blank))
        return self._sources[path]

    def tree(self, path: Path, kind: str, at: Node | None = None) -> Node:
        """Read a user's YAML file once, type its scalars, and validate it against the schema of `kind`.

        Mistakes are reported to `problems`, and a file that cannot be read gives a broken node. `at` is where
        the file is named.
        """
        if (path, kind) not in self._trees:
            source = self.definition(path, at) if self._size.nodes <= SPEC_NODES else None
            if source is None:
                return (at or Node(None, SourceFile(path, ""))).as_broken()
            raw = read_yaml(source, self.problems, self._size)
            self._trees[path, kind] = conform(raw, schema_of(kind), self.problems, validate=True)
            _warn_of_jinja(self._trees[path, kind], self.problems)
        return self._trees[path, kind]

    def own_content(self, top: Node) -> tuple[tuple[str, dict[str, Any]], ...]:
        """Return the kind and the YAML of each user's file that was read.

        If the spec `top` is a built-in, `{"extends": NAME}` comes first and stands for its content.
        """
        content = [(kind, tree.data()) for (_, kind), tree in self._trees.items()]
        if top.source.builtin:
            content.insert(0, ("spec", {"extends": top.source.path.stem}))
        return tuple(content)

    def definition(self, path: Path, at: Node | None) -> SourceFile | None:
        """Read a YAML file or a template, and count it towards the limit on their total size.

        Return `None` if it cannot be read or that limit is passed. A credential in it is reported, and the
        file is still returned.
        """
        if self._definition_bytes > DEFINITION_BYTES:
            return None
        source = self.source(path, at)
        if source is None:
            return None
        self._definition_bytes += byte_size(source.text)
        if at and self._definition_bytes > DEFINITION_BYTES:
            message = f"the YAML files and templates pass the limit of {DEFINITION_BYTES // MIB} MiB together"
            self.problems.add("limit", at, message, "put long text in `context` files")
            return None
        for secret in find_secrets(source.text):
            report_credential(Node(None, source, secret.line, secret.column), self.problems)
        return source

    def documents(self, names: Node) -> tuple[Document, ...]:
        """Read the documents in the files, folders and globs that a list names.

        A name that cannot be read is reported and skipped. Reading stops at the limit on all context.
        """
        named = [(name, path) for name in names.elements if (path := self.material(name))]
        if not named or not self._is_within_picture_limit([path for _, path in named], names):
            return ()
        found: list[Document] = []
        for name, path in named:
            if self._context_bytes > INPUT_BYTES:
                break
            try:
                found += self._documents_at(path, name.value.replace("\\", "/"))
            except UsageError as error:
                self._refuse(error, path, name)
            if self._context_bytes > INPUT_BYTES:
                message = f"the context files pass the limit of {INPUT_BYTES // MIB} MiB together"
                fix = "name fewer or shorter files, or move them to `library`"
                self.problems.add("limit", name, message + largest(list(self._documents.values())), fix)
        return tuple(found)

    def _is_within_picture_limit(self, paths: list[Path], at: Node) -> bool:
        """Tell whether these files and globs may be within the limit on pictures, and report it if not."""
        on_disk = not isinstance(self.store, Revision)
        try:
            require_picture_limit(foresee_pictures(paths, self.store.reach(self.project), on_disk=on_disk))
        except LimitError as error:
            self.problems.add("limit", at, error.message, error.help)
            return False
        return True

    def library(self, names: Node) -> tuple[str, ...]:
        """Return a list's files, folders and globs as paths from the project's root. None is read yet.

        A file that is missing or out of bounds is reported.
        """
        found = []
        for name in names.elements:
            path = self.material(name)
            if path is None:
                continue
            try:
                found.append(inside(path, self.project, name.value))
                if not (self.store.is_folder(path) or is_glob(name.value)):
                    _require_regular(path, self.store)
            except UsageError as error:
                self._refuse(error, path, name)
        return tuple(found)

    def material(self, name: Node) -> Path | None:
        """Resolve a file, folder or glob for seats to read.

        Report a web address, or a path that `confine` refuses, and return `None`.
        """
        if is_address(name.value):
            fix = "save it in the project, or give the address yourself with --context-file"
            self.problems.add("outside-project", name, "a spec cannot name an address to read", fix)
            return None
        return self.confine(name, name.value)

    def _documents_at(self, path: Path, written: str) -> list[Document]:
        """Read the document at a path, or all those in a folder or glob. `written` is the spec's own text."""
        store = self.store
        if store.is_folder(path) or (is_glob(written) and not store.exists(path)):
            within, reach = inside(path, self.project, written), store.reach(self.project)

            def read(name: str, pictures: WantedPictures) -> Document:
                return self._document(self.project / name, name, pictures)

            found = read_folder(within, reach, read, pictures="all")
            return [replace(document, found_by=within) for document in found]
        _require_regular(path, store)
        document = self._document(path, store.prefix + str(shortest(path)), "all")
        return [replace(document, name=Path(written).name, path=project_path(path, self.project))]

    def _document(self, path: Path, name: str, pictures: WantedPictures) -> Document:
        """Read a document once, and count it towards the limit on context."""
        if path not in self._documents:
            self._documents[path] = self.store.document(path, name, self.encoding, pictures)
            self._context_bytes += byte_size(self._documents[path].text)
        if self._documents[path].is_picture and pictures != "all":
            # A folder skips a picture, also one that was named elsewhere. Reading it so raises the reason.
            return self.store.document(path, name, self.encoding, pictures)
        return self._documents[path]

    def _refuse(self, error: UsageError, path: Path, at: Node) -> None:
        """Report an error from reading `path` as a problem at the place that names the file."""
        code = "limit" if isinstance(error, LimitError) else "unreadable-file"
        shown = SourceFile(path, "", prefix=self.store.prefix).shown
        self.problems.add(code, at, error.message.replace(str(path), shown), error.help)


def report_unprintable(at: Node, name: str, problems: Problems) -> None:
    """Report a path that holds a control character, which the system's calls may refuse with an exception."""
    fix = "in double quotes a backslash starts an escape; write folders with `/`"
    problems.add("unreadable-file", at, f"{quote(name)} is not a path", fix)


def _warn_of_jinja(node: Node, problems: Problems, key: str = "") -> None:
    """Warn of a prompt's variables in text that is not a template, and would be sent as it is.

    Everything under `node` is searched, but for `objective`, `description` and `models`. `key` is the node's
    own key, for the message.
    """
    if isinstance(node.value, str) and _JINJA.search(node.value):
        fix = "only a round's `objective` and the files that `prompt` and `template` name take Jinja"
        problems.add(
            "literal-jinja", node, f"`{key}` is not a template, so its braces are sent as they are", fix
        )
    children = list(node.entries.items())
    children += [(key, item) for item in node.elements]  # An item goes by the key of its list.
    for name, child in children:
        if name not in ("objective", "description", "models"):
            _warn_of_jinja(child, problems, name)


def digest(text: str) -> str:
    """Return a text's SHA-256 in hexadecimal."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def _require_regular(path: Path, store: Disk) -> None:
    """Refuse anything but a regular file, since opening a pipe or a device could wait for ever."""
    if store.is_file(path):
        return
    if store.exists(path):
        raise UsageError(f"{path} is not a regular file", "name a text file")
    fix = "a path starts from the folder of the file that holds it"
    if close := nearest(path.name, store.names(path.parent), 0.8):
        fix = f"did you mean `{close}`?"
    raise UsageError(f"{path} does not exist", fix)
