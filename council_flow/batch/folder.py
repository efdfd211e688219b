"""A batch's directory: a run directory for each council, and the cap that holds over all of them."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from council_flow import posix
from council_flow.batch.resume import current_wording, first_wording
from council_flow.errors import JournalError, RunBusyError, UsageError
from council_flow.files import JOURNAL, MANIFEST, UNFINISHED, storing, write_atomic
from council_flow.journal.lock import LOCK, acquire
from council_flow.journal.log import read_state
from council_flow.journal.run_dir import keep_out_of_git, require_own_batch
from council_flow.journal.state import State
from council_flow.local_catalog import DEFAULT_LOCAL
from council_flow.project import WINDOWS_DEVICE, shortest
from council_flow.records.spec import Budget

Kind = Literal["batch", "eval", "tune"]
FORMAT = 1


def safe_name(text: str) -> str:
    """A folder name for any text: the text if every file system takes it, else a slug and a digest."""
    if re.fullmatch("[a-z0-9][a-z0-9_-]{0,63}", text) and not WINDOWS_DEVICE.fullmatch(text):
        return text
    slug = "-".join(re.findall("[a-z0-9]+", text[:200].lower()))[:40].strip("-") or "case"
    return f"{slug}.{hashlib.sha256(text.encode('utf-8', 'surrogatepass')).hexdigest()[:12]}"


def default_folder(project: Path, kind: Kind, spec_name: str, cases: Path) -> Path:
    """The folder for a command with no --output. Running the command again finds the same one."""
    source = os.path.relpath(cases.parent / cases.stem, project)
    folder = project / ".council" / "batches" / safe_name(f"{kind}-{spec_name}-{source}")
    require_own_batch(project, folder)
    return shortest(folder)


def state_of(run_dir: Path) -> State | None:
    """The state of a run, or `None` if it has not been created."""
    return read_state(run_dir) if (run_dir / JOURNAL).is_file() else None


class Folder:
    """A batch's directory. Use it in a `with` block, which locks it. Nothing is written before `create`."""

    def __init__(self, path: Path, kind: Kind) -> None:
        self.path, self.kind = path, kind
        self.budget = Budget()
        """The caps that were last given."""
        self.wordings = [current_wording()]
        """The built-in wording of each release that has run councils here."""
        self.local = DEFAULT_LOCAL
        """The model that `local` names in every case, fixed when the folder is created."""
        self.created = False
        """Whether the directory is there, and locked."""
        self._held = contextlib.ExitStack()

    def case_dir(self, case_id: str) -> Path:
        return self.path / "runs" / safe_name(case_id)

    def run_dirs(self) -> Iterator[Path]:
        """Every run, those of cases that have left the file included."""
        pattern = "runs/*" if self.kind == "batch" else "runs/*/*"
        return (journal.parent for journal in self.path.glob(f"{pattern}/{JOURNAL}"))

    def create(self, budget: Budget) -> None:
        """Make the directory if it is new, and record the caps and this release in it."""
        if not self.created:
            self._require_empty()
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                self.path.chmod(0o700)
            except OSError as error:
                raise UsageError(
                    f"cannot create {self.path}: {error.strerror}", "choose another --output"
                ) from None
            self._acquire()
            self._require_empty()
        caps = {"max_usd": budget.max_usd, "max_calls": budget.max_calls}
        wordings = [" ".join(sorted(each)) for each in dict.fromkeys([*self.wordings, current_wording()])]
        manifest = {"version": FORMAT, "kind": self.kind, **caps, "wordings": wordings, "local": self.local}
        write_atomic(self.path / MANIFEST, json.dumps(manifest) + "\n", sync=True)
        with storing(self.path):
            (self.path / "runs").mkdir(mode=0o700, exist_ok=True)
        keep_out_of_git(self.path)
        self.budget = budget

    def __enter__(self) -> Self:
        if not (self.path / MANIFEST).is_file():
            self._require_empty()
            return self
        with self._held:  # This lets go of the lock if the manifest is refused.
            self._acquire()
            self._read_manifest()
            self._held = self._held.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._held.close()

    def _acquire(self) -> None:
        """Lock `.lock`, which the first release goes by, and the directory, since a file can be deleted."""
        try:
            self._held.callback(acquire(self.path).release)
            self.created = self._held.enter_context(posix.locking_directory(self.path))
        except RunBusyError:
            self.created = False
        if not self.created:
            raise RunBusyError(
                f"another process is writing to {self.path}", "wait for it, or choose another --output"
            )

    def _require_empty(self) -> None:
        if self.path.exists() and (
            not self.path.is_dir()
            or any(e.name != LOCK and not e.name.endswith(UNFINISHED) for e in self.path.iterdir())
        ):
            raise UsageError(f"{self.path} exists and is not empty", "choose a new or empty --output")

    def _read_manifest(self) -> None:
        path = self.path / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["version"] > FORMAT:
                raise JournalError(f"{path} comes from a newer release", "upgrade council-flow")
            if manifest["kind"] != self.kind:
                raise UsageError(
                    f"{self.path} was made by `council {manifest['kind']}`", "choose another --output"
                )
            self.budget = Budget().with_caps(manifest["max_usd"], manifest["max_calls"])
            self.wordings = [frozenset(w.split()) for w in manifest.get("wordings", ())] or [first_wording()]
            # The first release's plans hold the bare id, and its later cases must match them.
            self.local = manifest.get("local", "local")
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise JournalError(f"{path} is damaged", "restore it, or choose another --output") from None
