"""Download a model, convert it if it is a built-in one, and keep the file. Everything here blocks."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from council_flow.errors import UsageError
from council_flow.local_catalog import Builtin
from council_flow.providers.local.source import HubFile, WeightsSource

Report = Callable[[str], None]
"""A function that shows a line of progress. It also gets "" between lines, and may raise to stop the work."""

_MAKE_ROOM = "free some space there, or move the caches with HF_HOME and XDG_CACHE_HOME"
_LEAST_BYTES_TO_REPORT = 20_000_000


def converted_path(builtin: Builtin) -> Path:
    """Return where a built-in model's GGUF file is kept, whether or not it is there yet."""
    name = f"{builtin.title}-{builtin.revision[:12]}-{builtin.quantization}.gguf"
    return platformdirs.user_cache_path("council-flow", appauthor=False) / "models" / name


def model_file(source: WeightsSource, report: Report) -> Path:
    """Return the file to load, downloading and converting it if need be. A cached one costs no request.

    A path is returned unchecked. A built-in model is fetched under a lock that other processes wait for.
    Raises `UsageError` if the file cannot be downloaded or written.
    """
    if isinstance(source, Path):
        return source
    if isinstance(source, HubFile):
        return download(source.repo, source.filename, None, report)
    target = converted_path(source)
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _lock(target, report):
            if not target.exists():
                _download_and_convert(source, target, report)
    except OSError as error:
        reason = error.strerror or "the disk is full"  # numpy reports a short write without its cause.
        raise UsageError(f"cannot write the model to {target.parent}: {reason}", _MAKE_ROOM) from None
    return target


def _lock(target: Path, report: Report) -> AbstractContextManager[object]:
    """Take the file lock for `target`, and return a context manager that releases it.

    While another process holds the lock, this waits, and says so once through `report`.
    """
    lock = filelock.FileLock(target.with_suffix(".lock"))
    line = "Waiting for another process that is fetching the same model."
    while True:
        try:
            return lock.acquire(timeout=0.5)
        except filelock.Timeout:
            report(line)
            line = ""


def _download_and_convert(builtin: Builtin, target: Path, report: Report) -> None:
    """Download a built-in model's weights and convert them. `target` appears only when complete."""
    from council_flow.providers.local.convert import convert

    if not all(_cached(builtin.repo, name, builtin.revision) for name in builtin.weights):
        report(
            f"{builtin.title} needs a download of {builtin.download_gb:g} GB. "
            "It is converted to a smaller file, once, and can then be deleted."
        )
    files = [download(builtin.repo, name, builtin.revision, report) for name in builtin.files]
    # The name is fixed, so that what a killed process left is overwritten.
    partial = target.with_suffix(".partial")
    try:
        progress = _in_steps(f"Converting {builtin.title}, once", 25, report)
        convert(builtin, files[0].parent, partial, progress)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    report(
        f"{builtin.title} is ready. To free the {builtin.download_gb:g} GB of its download, "
        f"run `hf cache rm model/{builtin.repo}`."
    )


def _in_steps(label: str, step: int, report: Report) -> Callable[[float], None]:
    """Return a function that takes the share done, from 0 to 1, and reports it every `step` per cent.

    In between it reports "", which gives `report` the chance to stop the work.
    """
    last = -1

    def progress(share: float) -> None:
        nonlocal last
        percent = int(share * 100) // step * step
        report(f"{label}: {percent}%" if percent > last else "")
        last = max(last, percent)

    return progress


def _cached(repo: str, filename: str, revision: str | None) -> Path | None:
    """Return a file's path in Hugging Face's cache, or `None` if it is not there. Makes no request."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repo, filename, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download(repo: str, filename: str, revision: str | None, report: Report) -> Path:
    """Return the path of a file in Hugging Face's cache, downloading it unless it is there.

    Raises `UsageError` if the file is unknown or gated, or cannot be fetched or written.
    """
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    what = f"{repo}/{filename}"
    try:
        if cached := _cached(repo, filename, revision):
            return cached
        # With no network this fails at once, where the download would retry for 23 seconds.
        size = hub.get_hf_file_metadata(hub.hf_hub_url(repo, filename, revision=revision)).size or 0
        progress = _in_steps(f"Downloading {what} ({size / 1e6:,.0f} MB)", 5, report)
        if size > _LEAST_BYTES_TO_REPORT:
            progress(0)
        return Path(hub.hf_hub_download(repo, filename, revision=revision, tqdm_class=_bar(progress)))
    except (errors.HFValidationError, OSError, httpx2.HTTPError, RuntimeError) as error:
        # When nothing is cached, huggingface_hub wraps the real cause in an error of its own.
        cause: BaseException = error
        if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
            cause = error.__cause__
        status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
        if status in (401, 403, 404) or isinstance(cause, errors.HFValidationError):
            raise UsageError(
                f"{what} is neither a file here nor one that Hugging Face lets you download",
                "check the name; for a gated or private model, accept its terms and set HF_TOKEN",
            ) from None
        if isinstance(cause, OSError) and cause.errno:
            raise UsageError(
                f"cannot write to {constants.HF_HUB_CACHE}: {cause.strerror}", _MAKE_ROOM
            ) from None
        raise UsageError(
            f"cannot download {what}: {' '.join(str(cause).split())}",
            "check the connection to huggingface.co and run the command again, or use local:FILE.gguf",
        ) from None


def _bar(progress: Callable[[float], None]) -> Any:
    """Make a progress bar class for huggingface_hub that draws nothing and reports the share done."""
    from huggingface_hub.utils.tqdm import tqdm

    class ProgressBar(tqdm):
        def __init__(self, *, total: int | None = None, initial: int = 0, **_style: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)  # type: ignore[no-untyped-call]

        def update(self, n: float = 1) -> None:
            self.n += n
            if (self.total or 0) > _LEAST_BYTES_TO_REPORT:
                progress(self.n / self.total)

        def update_transfer(self, *_: Any, **__: Any) -> None:
            """Do nothing. Without this and its alias, a Xet download opens a second progress bar."""

        set_transfer_postfix_str = update_transfer

    return ProgressBar
