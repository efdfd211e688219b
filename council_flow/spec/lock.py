"""The lock file, which pins each vendored folder to a commit, and what has been edited since."""

import hashlib
import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from council_flow.diagnostics import Diagnostic
from council_flow.errors import SpecError
from council_flow.limits import VENDOR_BYTES
from council_flow.project import VENDOR
from council_flow.record import Record, as_dict
from council_flow.spec.files import Files
from council_flow.spec.nodes import Node, SourceFile
from council_flow.spec.problems import check_ids, quote
from council_flow.spec.schema import conform, refuse_newer, schema_of
from council_flow.spec.stores import Disk
from council_flow.spec.yaml_reader import read_yaml

LOCK = VENDOR / "lock.yaml"


class Pin(Record):
    """Where a vendored folder came from, with a digest of each file as it was copied."""

    url: str
    ref: str
    commit: str
    files: Mapping[str, str]


def read_lock(project: Path) -> dict[str, Pin]:
    """Read the project's pins by name. Raise `SpecError` when the lock file is damaged."""
    return {name: Pin(**node.data()) for name, node in _read_pin_nodes(project).items()}


def lock_text(pins: Mapping[str, Pin]) -> str:
    """Return pins as the text of a lock file."""
    document = {"version": 1, "sources": {name: as_dict(pins[name]) for name in sorted(pins)}}
    body = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=4096)
    return f"# Written by `council add` and `council update`. Commit it with the folders beside it.\n{body}"


def file_digest(data: bytes) -> str:
    """Hash a file's bytes, with the same result whichever line endings a checkout has."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def composed(digests: Mapping[str, str]) -> dict[str, str]:
    """Normalise the paths that key some digests to NFC, since macOS and its git respell accents."""
    return {unicodedata.normalize("NFC", path): digest for path, digest in digests.items()}


def digests_on_disk(folder: Path) -> dict[str, str]:
    """Hash each visible file under a folder, by path.

    A link, a device, or a file that is unreadable or too large gets an empty digest, which matches no pin. A
    folder that is itself a link has no files.
    """
    if folder.is_symlink():
        return {}
    found = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        is_hidden = any(part.startswith(".") for part in relative.parts)
        if is_hidden or (path.is_dir() and not path.is_symlink()):
            continue
        is_readable = not path.is_symlink() and path.is_file() and os.access(path, os.R_OK)
        if is_readable and path.stat().st_size <= 2 * VENDOR_BYTES:
            found[relative.as_posix()] = file_digest(path.read_bytes())
        else:
            found[relative.as_posix()] = ""
    return composed(found)


def edited_files(project: Path) -> Iterator[Diagnostic]:
    """Yield a warning for each vendored file that was added, deleted or edited since it was pinned.

    Raise `SpecError` when the lock file is damaged.
    """
    for name, pin in _read_pin_nodes(project).items():
        pinned, found = composed(pin["files"].data()), digests_on_disk(project / VENDOR / name)
        for path in sorted({*pinned, *found}):
            if path not in pinned:
                change = "added"
            elif path not in found:
                change = "deleted"
            elif pinned[path] != found[path]:
                change = "edited"
            else:
                continue
            message = f"{quote(f'{VENDOR.as_posix()}/{name}/{path}')} was {change} after it was pinned"
            fix = "undo that, and put your change in a spec that `extends` the vendored one"
            yield Diagnostic("vendor-edited", pin.label.place, message, fix, "warning")


def _read_pin_nodes(project: Path) -> dict[str, Node]:
    """Read and check the lock file, and return each pin's YAML by name. With no lock file there are none.

    Raise `SpecError` when it is damaged.
    """
    path = project / LOCK
    if not os.path.lexists(path):
        return {}
    files = Files(project, project, Disk())
    problems = files.problems
    source = files.source(path, None) if files.confine(Node(None, SourceFile(path, "")), path.name) else None
    if source is None:
        raise SpecError(problems.sorted())
    raw = read_yaml(source, problems)
    refuse_newer(raw, "this lock file is", problems)
    sources = conform(raw, schema_of("lock"), problems, validate=True)["sources"].entries
    check_ids((node.label for node in sources.values()), "source", problems)
    problems.raise_errors()
    return sources
