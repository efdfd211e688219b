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
    """Set a file's variables in `os.environ`, as `--env-file` does. One that has a value keeps it."""
    env_file.load_env_file(Path(path))


def find_settings(project: Path) -> SettingsFindings:
    """Return the project's settings files, and each value in force with where it came from.

    This also loads the env file that the settings name into `os.environ`. If the settings cannot be read, the
    error is returned under `problem` and is not raised.
    """
    from council_flow.spec.config import OWNERS, config_paths, load_config

    files: dict[str, str] = {}
    for owner in OWNERS:
        paths = config_paths(owner, project)
        # The one that exists, or else where it would go.
        files[owner] = str(next(filter(os.path.lexists, paths), paths[0]))
    try:
        config = load_config(project)
        env_file.load_env_file(config.env_file)
    except UsageError as error:
        return {"files": files, "values": [], "problem": str(error)}
    values = []
    for key, (value, place) in config.origins.items():
        values.append(Setting(key=key, value=value, source=f"{place.path}:{place.line}"))
    models = os.environ.get("COUNCIL_MODEL", "").strip(", ")
    if models:
        # The variable replaces the files' default model.
        values = [setting for setting in values if setting["key"] != "models.default"]
        values.append(Setting(key="models.default", value=models, source="COUNCIL_MODEL"))
    elif not config.default_models:
        values.append(Setting(key="models.default", value="local", source="the built-in default"))
    hosts = os.environ.get("COUNCIL_ALLOW_HOSTS")
    if hosts:
        values.append(Setting(key="allow_hosts", value=hosts, source="COUNCIL_ALLOW_HOSTS"))
    for name, path in env_file.loaded_from.items():
        if name in os.environ:
            values.append(Setting(key=name, value="set", source=str(path)))  # Never the key itself.
    return {"files": files, "values": values, "problem": None}
