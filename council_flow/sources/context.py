"""Reading the files, folders, globs and addresses that a council is shown whole."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from council_flow import limits
from council_flow.errors import LimitError, UsageError, option_name
from council_flow.project import StrPath, project_path
from council_flow.records.spec import Document
from council_flow.sources.loaders import read_file
from council_flow.sources.reach import Reach, inside, is_glob
from council_flow.sources.readers import NotText
from council_flow.sources.web import is_address, read_address
from council_flow.text import byte_size, count, require_text

_USE_LIBRARY = (
    "give only the parts that bear on the question, "
    f"or let seats search the rest with {option_name('library')}"
)


def read_named(names: Iterable[StrPath], reach: Reach, encoding: str | None = None) -> tuple[Document, ...]:
    """The documents behind names that the user typed. A single file may lie anywhere."""
    documents: list[Document] = []
    for name in names:
        text = require_text(os.fspath(name), "a context file's name")
        real = Path(os.path.realpath(text))
        if is_address(name):
            documents.append(read_address(text, limits.INPUT_BYTES, encoding))
        elif os.path.isdir(text) or (is_glob(text) and not os.path.lexists(text)):  # noqa: PTH112
            documents += read_folder(inside(real, reach.project, text), reach, encoding=encoding)
        else:
            document = read_file(Path(text), text, limits.INPUT_BYTES, encoding=encoding)
            path = project_path(real, reach.project)
            # Only its name tells a file outside the project from another.
            taken = not path and any(each.label == document.name for each in documents)
            documents.append(replace(document, path=path, name=text if taken else document.name))
        require_small(documents)
    return tuple(documents)


def read_folder(
    name: str, reach: Reach, read: Callable[[str], Document] | None = None, encoding: str | None = None
) -> list[Document]:
    """The documents in a folder or a glob, given from the project's root. The first says what was skipped."""
    found = reach.select(name)
    if len(found.files) > limits.CONTEXT_FILES:
        message = f"{name} holds {len(found.files):,} files, past the limit of {limits.CONTEXT_FILES:,}"
        raise LimitError(message, _USE_LIBRARY)
    listing = hashlib.sha256("\0".join(found.files).encode("utf-8", "surrogatepass")).hexdigest()
    documents, size = [], 0
    for path in found.files:
        try:
            if read:
                document = read(path)
            else:
                document = read_file(reach.project / path, path, limits.INPUT_BYTES, encoding=encoding)
        except UsageError as error:
            if isinstance(error, LimitError) and not _is_binary(reach.project / path):
                raise
            found.skipped[path] = why_skipped(error, path)
            continue
        documents.append(replace(document, path=path, among=len(found.files), listing=listing))
        if (size := size + byte_size(document.text)) > limits.INPUT_BYTES:
            require_small(documents)
    if not documents:
        cause = (
            f"holds nothing to read: it skips {found.skipped_in_words}" if found.skipped else "holds no file"
        )
        raise UsageError(f"{name} {cause}", "check the path, or name a file itself")
    if found.skipped:
        notice = f"{name}: read {count(len(documents), 'file')}, and skipped {found.skipped_in_words}"
        documents[0] = replace(documents[0], notices=(notice, *documents[0].notices))
    return documents


def why_skipped(error: UsageError, path: str) -> str:
    """A refusal of one file, in the few words that stand beside its name."""
    cause = error.cause if isinstance(error, NotText) else error.message.removeprefix(f"{path} is ")
    if "--encoding" in error.help and "--encoding" not in cause:
        return f"{cause}; name its encoding with --encoding"
    return cause


def _is_binary(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"\0" in file.read(8000)
    except OSError:
        return False


def require_small(documents: Sequence[Document], others: Iterable[str] = ()) -> None:
    """Refuse documents and other texts that are past the limit together."""
    if sum(map(byte_size, (*others, *(each.text for each in documents)))) > limits.INPUT_BYTES:
        message = (
            f"the topic and context together are past the limit of {limits.INPUT_BYTES // limits.MIB} MiB"
        )
        raise LimitError(message + largest(documents), _USE_LIBRARY)


def largest(documents: Sequence[Document]) -> str:
    """The end of a refusal for size, which names the largest documents."""
    sizes = sorted(((byte_size(each.text), each.label) for each in dict.fromkeys(documents)), reverse=True)
    named = ", ".join(f"{label} ({max(size // 1024, 1):,} KB)" for size, label in sizes[:3])
    return named and f"; the largest {'files are' if len(sizes) > 1 else 'file is'} {named}"


def as_one_text(documents: Sequence[Document]) -> str:
    """Documents as a topic. Several stand under their paths."""
    if len(documents) == 1:
        return documents[0].text
    return "\n".join(f"## {each.label}\n\n{each.text.rstrip()}\n" for each in documents)


def without_private(
    held: Sequence[Document], others: Iterable[Document], shared: bool
) -> tuple[Document, ...]:
    """Documents less those which a folder or a glob swept up, and which are another seat's private context.

    A file belongs to whoever named it most narrowly, so `notes/` does not take what `notes/ann/` gave to Ann.
    """
    narrowest: dict[str, int] = {}
    for other in others:
        narrowest[other.path] = min(other.among, narrowest.get(other.path, other.among))
    named = {each.path for each in held if not each.among}
    kept: list[Document] = []
    for each in held:
        rival = narrowest.get(each.path, limits.CONTEXT_FILES + 1)
        if not each.among or not (each.path in named or rival < each.among + shared):
            kept.append(each)
            named.add(each.path)
    if moved := [notice for each in held if each not in kept for notice in each.notices]:
        kept[:1] = [replace(each, notices=(*moved, *each.notices)) for each in kept[:1]]
    return tuple(kept)
