"""`pictures/`: each picture of a run, once, in a file that is named by its hash."""

import re
from pathlib import Path

from msgspec.structs import replace

from council_flow.files import UNFINISHED, write_atomic
from council_flow.plan.records import Plan
from council_flow.records.pictures import Picture
from council_flow.records.spec import Document

FOLDER = "pictures"
_OWN_FILE = re.compile(rf"\.?[0-9a-f]{{64}}\.(png|jpg)(\.\w+{UNFINISHED})?")


def store_pictures(plan: Plan, run_dir: Path) -> Plan:
    """Write a plan's pictures into a new run's directory, and return the plan as the journal holds it."""
    pictures = {picture.file_name: picture for document in plan.documents for picture in document.pictures}
    for picture in pictures.values():
        store_picture(picture, run_dir)
    return _with_folder(plan, "")


def store_picture(picture: Picture, run_dir: Path) -> Picture:
    """Write a picture into a run's directory, and return it with that place instead of its bytes."""
    write_atomic(run_dir / FOLDER / picture.file_name, picture.loaded().data, sync=True)
    return replace(picture, data=b"", folder=str(run_dir.absolute() / FOLDER))


def with_pictures_located(plan: Plan, run_dir: Path) -> Plan:
    """Tell each picture of a plan that was read from a journal where its file is."""
    return _with_folder(plan, str(run_dir.absolute() / FOLDER))


def _with_folder(plan: Plan, folder: str) -> Plan:
    """Return the plan with each picture's bytes left out, and `folder` as the place to find them."""
    if not any(document.pictures for document in plan.documents):
        return plan

    def located(document: Document) -> Document:
        pictures = tuple(replace(picture, data=b"", folder=folder) for picture in document.pictures)
        return replace(document, pictures=pictures)

    return plan.with_documents(located)


def holds_only_stored_pictures(path: Path) -> bool:
    """Tell whether a path is a folder that `store_pictures` made, and that holds nothing of the user's."""
    if path.name != FOLDER or path.is_symlink() or not path.is_dir():
        return False
    return all(_OWN_FILE.fullmatch(entry.name) for entry in path.iterdir())
