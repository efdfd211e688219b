"""A dry run's prompts as files, one for each turn, to be committed and reviewed."""

from collections.abc import Mapping
from pathlib import Path

from council_flow.errors import UsageError

_HEADING = "=== turn "


def page(title: str, system: str, text: str) -> str:
    """A prompt as plain text. A file's title is its turn's id alone, since a model can differ by machine."""
    return f"{_HEADING}{title} ===\n--- system ---\n{system}\n--- prompt ---\n{text}\n"


def _is_page(path: Path) -> bool:
    """Whether a dry run wrote the file. A merge may have left conflict markers further down."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(200).rstrip() == f"{_HEADING}{path.stem} ==="


def write_pages(by_turn: Mapping[str, str], folder: Path, *, whole: bool) -> None:
    """Write a file for each turn. For a `whole` run, remove the files of turns that are gone."""
    pages = {folder / f"{turn}.txt": text for turn, text in by_turn.items()}
    try:
        if other := next((path for path in pages if path.exists() and not _is_page(path)), None):
            raise UsageError(
                f"{other} is not a prompt file, and would be lost", "choose another --prompts-dir"
            )
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob("*.txt") if whole else ():
            if old not in pages and _is_page(old):
                old.unlink()
        for path, text in pages.items():
            path.unlink(missing_ok=True)  # A fallback_index of that name is replaced, not written through.
            path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}", "choose another --prompts-dir"
        ) from None
