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
from council_flow.records.web import is_address
from council_flow.sources.loaders import PICTURE_SUFFIXES, read_file
from council_flow.sources.picture_count import (
    count_needed_pictures,
    count_pictures,
    foresee_pictures,
    require_picture_limit,
)
from council_flow.sources.reach import Reach, inside, is_glob
from council_flow.sources.readers import NotText, WantedPictures
from council_flow.sources.web import read_address
from council_flow.text import byte_size, count, require_text

_USE_LIBRARY = (
    "give only the parts that bear on the question, "
    f"or let seats search the rest with {option_name('library')}"
)


def read_named(
    names: Sequence[StrPath], reach: Reach, encoding: str | None = None, pictures: WantedPictures = "none"
) -> tuple[Document, ...]:
    """Read the files, folders, globs and addresses that the user typed. A single file may lie anywhere.

    A folder or a glob must lie inside the project, and gives only the files that `reach` allows. An address
    is downloaded. Raises `LimitError` if the documents are too large together.
    """
    typed_names = [require_text(os.fspath(name), "a context file's name") for name in names]
    real_paths = [Path(os.path.realpath(typed)) for typed in typed_names]
    if pictures == "all":
        local = [path for name, path in zip(names, real_paths, strict=True) if not is_address(name)]
        require_picture_limit(foresee_pictures(local, reach))
    documents: list[Document] = []
    for name, typed, real_path in zip(names, typed_names, real_paths, strict=True):
        if is_address(name):
            documents.append(read_address(typed, limits.INPUT_BYTES, encoding, pictures))
        elif _is_folder_or_glob(typed):
            within = inside(real_path, reach.project, typed)
            documents += read_folder(within, reach, encoding=encoding, pictures=pictures)
        else:
            document = read_file(Path(typed), typed, limits.INPUT_BYTES, encoding=encoding, pictures=pictures)
            path = project_path(real_path, reach.project)
            # Only its name tells a file outside the project from another, so a namesake keeps its folder.
            if not path and any(earlier.label == document.name for earlier in documents):
                document = replace(document, name=typed)
            documents.append(replace(document, path=path))
        require_small(documents)
    return tuple(documents)


def _is_folder_or_glob(name: str) -> bool:
    """Tell whether a name stands for many files. An existing path, such as `[id].tsx`, is never a glob."""
    return os.path.isdir(name) or (is_glob(name) and not os.path.lexists(name))  # noqa: PTH112


def read_folder(
    name: str,
    reach: Reach,
    read: Callable[[str, WantedPictures], Document] | None = None,
    encoding: str | None = None,
    pictures: WantedPictures = "none",
) -> list[Document]:
    """Read the files in a folder or a glob. A notice on the first document says which were skipped.

    Args:
        name: The folder or glob, from the project's root.
        read: Reads one path in place of the file on disk, such as from a commit.
        pictures: Which pictures are wanted. Only a glob that ends in their suffix finds pictures and scans.
    """
    suffix = name.rpartition(".")[2].lower()
    if pictures == "all" and suffix not in (*PICTURE_SUFFIXES, "pdf"):
        pictures = "pages"
    found = reach.select(name)
    if len(found.files) > limits.CONTEXT_FILES:
        message = f"{name} holds {len(found.files):,} files, past the limit of {limits.CONTEXT_FILES:,}"
        raise LimitError(message, _USE_LIBRARY)
    listing_digest = hashlib.sha256("\0".join(found.files).encode("utf-8", "surrogatepass")).hexdigest()
    documents = []
    total_bytes = 0
    for path in found.files:
        try:
            if read:
                document = read(path, pictures)
            else:
                file = reach.project / path
                document = read_file(file, path, limits.INPUT_BYTES, encoding=encoding, pictures=pictures)
        except UsageError as error:
            # Text or a picture that is too large is refused, since the user may have meant it to be seen.
            if isinstance(error, LimitError) and (pictures == "all" or not _is_binary(reach.project / path)):
                raise
            found.skipped[path] = why_skipped(error, path)
            continue
        documents.append(replace(document, path=path, among=len(found.files), listing=listing_digest))
        total_bytes += byte_size(document.text)
        if total_bytes > limits.INPUT_BYTES or document.is_picture:
            require_small(documents)
        if pictures == "pages" and document.pictures and count_pictures(documents) > limits.PICTURES:
            pictures = "none"  # No more of them would be shown, and drawing them is slow.

    if not documents:
        cause = "holds no file"
        if found.skipped:
            cause = f"holds nothing to read: it skips {found.skipped_in_words}"
        raise UsageError(f"{name} {cause}", "check the path, or name a file itself")
    if found.skipped:
        notice = f"{name}: read {count(len(documents), 'file')}, and skipped {found.skipped_in_words}"
        documents[0] = replace(documents[0], notices=(notice, *documents[0].notices))
    return documents


def why_skipped(error: UsageError, path: str) -> str:
    """Shorten the refusal of a file to the few words that follow its name in a list of skipped files."""
    cause = error.cause if isinstance(error, NotText) else error.message.removeprefix(f"{path} is ")
    if "--encoding" in error.help and "--encoding" not in cause:
        return f"{cause}; name its encoding with --encoding"
    return cause


def _is_binary(path: Path) -> bool:
    """Tell whether a file has a zero byte near its start, which is git's test too."""
    try:
        with path.open("rb") as file:
            return b"\0" in file.read(8000)
    except OSError:
        return False


def require_small(documents: Sequence[Document], others: Iterable[str] = ()) -> None:
    """Raise `LimitError` if the documents and the texts in `others` are together past `INPUT_BYTES`.

    It also does if they hold too many pictures.
    """
    require_picture_limit(count_needed_pictures(documents))
    texts = [document.text for document in documents]
    if sum(map(byte_size, [*others, *texts])) > limits.INPUT_BYTES:
        message = (
            f"the topic and context together are past the limit of {limits.INPUT_BYTES // limits.MIB} MiB"
        )
        raise LimitError(message + largest(documents), _USE_LIBRARY)


def largest(documents: Sequence[Document]) -> str:
    """Name the three largest documents, in a clause that ends a refusal for size.

    The clause starts with a semicolon, and is empty if there are no documents.
    """
    sizes = []
    for document in dict.fromkeys(documents):
        picture_bytes = sum(picture.size for picture in document.pictures)
        sizes.append((byte_size(document.text) + picture_bytes, document.label))
    if not sizes:
        return ""
    sizes.sort(reverse=True)
    named = ", ".join(f"{label} ({max(size // 1024, 1):,} KB)" for size, label in sizes[:3])
    files_are = "files are" if len(sizes) > 1 else "file is"
    return f"; the largest {files_are} {named}"


def as_one_text(documents: Sequence[Document]) -> str:
    """Join documents into a topic. Where there are several, each has its path as a heading."""
    if len(documents) == 1:
        return documents[0].text
    return "\n".join(f"## {document.label}\n\n{document.text.rstrip()}\n" for document in documents)


def without_private(
    held: Sequence[Document], others: Iterable[Document], shared: bool
) -> tuple[Document, ...]:
    """Drop the documents that a folder or a glob swept up, and that are another seat's private context.

    A file belongs to whoever named it most narrowly, so `notes/` does not take what `notes/ann/` gave to Ann.
    A document's `among` is the number of files in its folder or glob, and 0 if it was named by itself.

    Args:
        held: The shared context, or one seat's own.
        others: The documents that are private to other seats.
        shared: Whether `held` is the shared context, which loses a file that a seat named just as narrowly.
    """
    narrowest_rival: dict[str, int] = {}
    for other in others:
        narrowest_rival[other.path] = min(other.among, narrowest_rival.get(other.path, other.among))

    shown_paths = {document.path for document in held if not document.among}
    kept: list[Document] = []
    for document in held:
        if document.among:
            rival = narrowest_rival.get(document.path, limits.CONTEXT_FILES + 1)
            belongs_to_rival = rival < document.among or (shared and rival == document.among)
            if belongs_to_rival or document.path in shown_paths:
                continue
        kept.append(document)
        shown_paths.add(document.path)

    # A dropped document may carry the notice of what its folder skipped, which the user must still get.
    orphaned_notices: list[str] = []
    for document in held:
        if document.notices and document not in kept:
            orphaned_notices += document.notices
    if kept and orphaned_notices:
        kept[0] = replace(kept[0], notices=(*orphaned_notices, *kept[0].notices))
    return tuple(kept)
