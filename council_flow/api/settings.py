"""The settings that hold in a project, and where each value came from."""

import os
from pathlib import Path
from typing import Any, TypedDict

from council_flow import env_file
from council_flow.errors import UsageError
from council_flow.project import StrPath


class Setting(TypedDict):
    key: str
    value: Any
    source: str
    """A file and line, or an environment variable."""


class SettingsFindings(TypedDict):
    """The two files of settings by owner, whether or not they exist, and the values that hold."""

    files: dict[str, str]
    values: list[Setting]
    problem: str | None
    """Why the settings could not be read."""


def load_env_file(path: StrPath) -> None:
    """Take keys and other variables from a file, as `--env-file` does. The environment's own values stay."""
    env_file.load_env_file(Path(path))


def find_settings(project: Path) -> SettingsFindings:
    """Read the settings, and the file of keys that they name."""
    from council_flow.spec.config import OWNERS, config_paths, load_config

    files: dict[str, str] = {}
    for owner in OWNERS:
        paths = config_paths(owner, project)
        files[owner] = str(next(filter(os.path.lexists, paths), paths[0]))
    try:
        config = load_config(project)
        env_file.load_env_file(config.env_file)
    except UsageError as error:
        return {"files": files, "values": [], "problem": str(error)}
    found = [(key, value, f"{at.path}:{at.line}") for key, (value, at) in config.origins.items()]
    if models := os.environ.get("COUNCIL_MODEL", "").strip(", "):
        found = [each for each in found if each[0] != "models.default"]
        found.append(("models.default", models, "COUNCIL_MODEL"))
    elif not config.default_models:
        found.append(("models.default", "local", "the built-in default"))
    if hosts := os.environ.get("COUNCIL_ALLOW_HOSTS"):
        found.append(("allow_hosts", hosts, "COUNCIL_ALLOW_HOSTS"))
    found += [(name, "set", str(path)) for name, path in env_file.loaded_from.items() if name in os.environ]
    values = [Setting(key=key, value=value, source=source) for key, value, source in found]
    return {"files": files, "values": values, "problem": None}
