"""A batch's directory: a run directory for each council, and the cap that holds over all of them."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal, Self

import msgspec

from council_flow import posix
from council_flow.errors import JournalError, RunBusyError, UsageError, option_name
from council_flow.files import JOURNAL, MANIFEST, private, storing, write_atomic
from council_flow.journal.log import read_state
from council_flow.journal.run_dir import keep_out_of_git, require_own_batch
from council_flow.journal.state import State
from council_flow.journal.upgrade import upgrade_manifest
from council_flow.local_catalog import DEFAULT_LOCAL
from council_flow.project import WINDOWS_DEVICE, shortest
from council_flow.records.spec import Budget

Kind = Literal["batch", "eval", "tune"]
FORMAT = 1


class Digests(msgspec.Struct, frozen=True):
    """The digests of what the user chose for one council."""

    areas: dict[str, str]
    """By the name that a refusal gives it, such as `rounds`."""
    files: dict[str, str]
    """By path, the context files that were read from a folder or a glob."""


def safe_name(text: str) -> str:
    """Return a folder name for any text: the text itself if it is safe everywhere, else a slug and hash."""
    if re.fullmatch("[a-z0-9][a-z0-9_-]{0,63}", text) and not WINDOWS_DEVICE.fullmatch(text):
        return text
    words = re.findall("[a-z0-9]+", text[:200].lower())
    slug = "-".join(words)[:40].strip("-") or "case"
    digest = hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]
    return f"{slug}.{digest}"


def default_folder(project: Path, kind: Kind, spec_name: str, cases: Path) -> Path:
    """Return the batch's folder under `.council/batches` for a command that has no --output.

    The same command always gets the same folder. Raise `UsageError` if it may have come with a checkout.
    """
    source = os.path.relpath(cases.parent / cases.stem, project)
    folder = project / ".council" / "batches" / safe_name(f"{kind}-{spec_name}-{source}")
    require_own_batch(project, folder)
    return shortest(folder)


def state_of(run_dir: Path) -> State | None:
    """Read the state of a run, or return `None` if it has not been created."""
    return read_state(run_dir) if (run_dir / JOURNAL).is_file() else None


class Folder:
    """A batch's directory. Use it in a `with` block, which locks it. Nothing is written before `create`.

    The lock is on `batch.json` itself, so no file can be deleted to let a second writer in.
    """

    def __init__(self, path: Path, kind: Kind) -> None:
        self.path = path
        self.kind = kind
        self.budget = Budget()
        """The caps that were last given."""
        self.local = DEFAULT_LOCAL
        """The model that `local` names in every case, fixed when the folder is created."""
        self.created = False
        """Whether the directory is there, with a manifest."""
        self._manifest: BinaryIO | None = None
        """`batch.json`, while it is open and locked."""

    def __enter__(self) -> Self:
        """Lock an existing batch and load its manifest, or else check that the path is absent or empty.

        Raise `RunBusyError` if another process holds the lock. A new batch is locked only by `create`.
        """
        if self._has_manifest():
            self._manifest = self._lock()
            try:
                self._read_manifest(self._manifest)
            except BaseException:
                self.__exit__()
                raise
            self.created = True
        else:
            self._require_empty()
        return self

    def __exit__(self, *error: object) -> None:
        """Release the lock, if it is held."""
        if self._manifest:
            self._manifest.close()
            self._manifest = None

    def create(self, budget: Budget) -> None:
        """Make and lock the directory if it is new, and record the caps in `batch.json`.

        Raise `UsageError` if a new batch's directory is not empty or cannot be made.
        """
        if self._manifest is None:
            self._require_empty()
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                self.path.chmod(0o700)
            except OSError as error:
                raise UsageError(
                    f"cannot create {self.path}: {error.strerror}", f"choose another {option_name('output')}"
                ) from None
            self._manifest = self._lock()
            self._require_empty()  # Another command may have come and gone since the first look.
        if not self.created or budget != self.budget:
            self._write_manifest(self._manifest, budget)
        self.created = True
        self.budget = budget
        with storing(self.path):
            (self.path / "runs").mkdir(mode=0o700, exist_ok=True)
        keep_out_of_git(self.path)

    def case_dir(self, case_id: str) -> Path:
        """Return the directory of a case's run or, in an eval or a tuning, of its runs."""
        return self.path / "runs" / safe_name(case_id)

    def run_dirs(self) -> Iterator[Path]:
        """Yield the directory of every run, those of cases that have left the file included."""
        pattern = "runs/*" if self.kind == "batch" else "runs/*/*"
        for journal in self.path.glob(f"{pattern}/{JOURNAL}"):
            yield journal.parent

    def read_digests(self, run_dir: Path) -> Digests | None:
        """Read the digests recorded for a run, or return `None`. A damaged file raises `JournalError`."""
        path = self._digests_path(run_dir)
        try:
            return msgspec.json.decode(path.read_bytes(), type=Digests)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, msgspec.DecodeError):
            raise JournalError(f"{path} is damaged", "restore it, or delete it") from None

    def write_digests(self, run_dir: Path, digests: Digests) -> None:
        """Record the digests of a run. They are kept outside it, so that they can be written first."""
        path = self._digests_path(run_dir)
        with storing(path):
            (self.path / "digests").mkdir(mode=0o700, exist_ok=True)
        write_atomic(path, msgspec.json.encode(digests).decode() + "\n", sync=True)

    def _digests_path(self, run_dir: Path) -> Path:
        return self.path / "digests" / f"{run_dir.relative_to(self.path / 'runs')}.json"

    def _has_manifest(self) -> bool:
        """Tell whether `batch.json` exists and is not empty. A command that dies early may leave it empty."""
        path = self.path / MANIFEST
        return path.is_file() and path.stat().st_size > 0

    def _require_empty(self) -> None:
        """Raise `UsageError` unless the path is absent, or a folder with at most an empty `batch.json`."""
        if not self.path.exists():
            return
        if not self.path.is_dir() or self._has_manifest() or set(os.listdir(self.path)) - {MANIFEST}:  # noqa: PTH208
            raise UsageError(
                f"{self.path} exists and is not empty", f"choose a new or empty {option_name('output')}"
            )

    def _lock(self) -> BinaryIO:
        """Open and lock `batch.json`, creating it if need be. Raise `RunBusyError` if it is held."""
        path = self.path / MANIFEST
        with storing(path):
            descriptor = private(str(path), os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0))
            file = os.fdopen(descriptor, "r+b", buffering=0)
            if posix.try_lock(file):
                return file
        file.close()
        raise RunBusyError(
            f"another process is writing to {self.path}",
            f"wait for it, or choose another {option_name('output')}",
        )

    def _read_manifest(self, file: BinaryIO) -> None:
        """Set `budget` and `local` from the manifest.

        Refuse one that is damaged, comes from a newer release, or was made by another command.
        """
        path = self.path / MANIFEST
        try:
            file.seek(0)
            manifest = upgrade_manifest(json.loads(file.read()))
            if manifest["version"] > FORMAT:
                raise JournalError(f"{path} comes from a newer release", "upgrade council-flow")
            if manifest["kind"] != self.kind:
                raise UsageError(
                    f"{self.path} was made by `council {manifest['kind']}`",
                    f"choose another {option_name('output')}",
                )
            self.budget = Budget().with_caps(manifest["max_usd"], manifest["max_calls"])
            self.local = manifest["local"]
        except (OSError, ValueError, KeyError, TypeError):
            raise JournalError(
                f"{path} is damaged", f"restore it, or choose another {option_name('output')}"
            ) from None

    def _write_manifest(self, file: BinaryIO, budget: Budget) -> None:
        """Rewrite `batch.json` in place, since a file that replaced it would not be locked."""
        manifest = {
            "version": FORMAT,
            "kind": self.kind,
            "max_usd": budget.max_usd,
            "max_calls": budget.max_calls,
            "local": self.local,
        }
        line = json.dumps(manifest).encode() + b"\n"
        with storing(self.path / MANIFEST):
            # Blanks cover the rest of a longer manifest, so that a kill before the truncation leaves JSON.
            old_size = file.seek(0, os.SEEK_END)
            file.seek(0)
            file.write(line.ljust(old_size))
            os.fsync(file.fileno())
            file.truncate(len(line))
            posix.sync_directory(self.path)
