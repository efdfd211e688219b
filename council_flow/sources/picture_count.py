"""Holding context to the limit on pictures, if possible before decoding them, which takes seconds."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.records.spec import Document
from council_flow.sources.loaders import is_picture_name
from council_flow.sources.reach import Reach, inside, is_glob


def count_pictures(documents: Iterable[Document]) -> int:
    """Count the documents' pictures, scanned pages included."""
    return sum(len(document.pictures) for document in documents)


def count_needed_pictures(documents: Iterable[Document]) -> int:
    """Count the pictures that the documents cannot do without, which leaves out those of a PDF with text."""
    return count_pictures(document for document in dict.fromkeys(documents) if document.is_picture)


def foresee_pictures(paths: Iterable[Path], reach: Reach, *, on_disk: bool = True) -> int:
    """Count the pictures that some files and globs are sure to give, without decoding any.

    The paths have their links resolved. A scan's pages are counted only if the files are `on_disk`.
    """
    files: set[Path] = set()
    for path in paths:
        if is_picture_name(path.name) or _is_pdf(path):
            files.update(_files_behind(path, reach))
    number = sum(is_picture_name(file.name) for file in files)
    pdfs = list(filter(_is_pdf, files))
    # One PDF alone needs no early count, since its reader counts the pages before it draws them.
    if on_disk and pdfs and len(files) > 1:
        from council_flow.sources.readers.pdf_inspection import pages_of_scan

        number += sum(map(pages_of_scan, pdfs))
    return number


def _is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def _files_behind(path: Path, reach: Reach) -> list[Path]:
    """List the files of a glob, or else the path itself. A bad glob has none, and is refused when read."""
    if not is_glob(str(path)):
        return [path]
    with suppress(UsageError):
        return [reach.project / name for name in reach.select(inside(path, reach.project, str(path))).files]
    return []


def require_picture_limit(number: int, holder: str = "the context") -> None:
    """Raise `LimitError` if that number of pictures is past the limit. `holder` says where they are."""
    if number > limits.PICTURES:
        raise LimitError(
            f"{holder} holds at least {number:,} pictures, past the limit of {limits.PICTURES}",
            "give only those that bear on the question; each scanned page counts as one",
        )
