"""Where the built-in specs, prompts and schemas are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def builtin_path(*parts: str) -> Path:
    """Return a path under `specs`, `prompts` or `schemas`, in a wheel or in a checkout."""
    return _ROOT.joinpath(*parts)
