"""Finds the hooks, plug-ins, MCP servers, instructions and policies that an agent CLI could load.

Only paths are reported. The files may hold keys.
"""

import os
import re
import tomllib
from pathlib import Path

_PROGRAMS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
HOME_VARIABLES = [program["home_variable"] for program in _PROGRAMS.values()]

# Searched for and not parsed: the files are JSON, JSON with comments and TOML.
_KEYS = {"hooks": "hooks", "MCP servers": "mcpServers|mcp_servers", "plug-ins": "enabledPlugins|plugins"}


def may_apply(program: str, project: Path) -> list[dict[str, str]]:
    """List what the program can still load, or be steered by, during a council's calls."""
    variables = ((kind, name) for kind, names in _PROGRAMS[program]["variables"].items() for name in names)
    named = [{"kind": kind, "source": name} for kind, name in variables if os.environ.get(name)]
    return _found(program, "still_read", project) + named


def switched_off(program: str, project: Path) -> list[dict[str, str]]:
    """List what the user has set up and a council's calls do not load."""
    return _found(program, "switched_off", project)


def _found(program: str, table: str, project: Path) -> list[dict[str, str]]:
    folders = {"own": _own_folder(program), "home": Path.home(), "project": project}
    places = _PROGRAMS[program][table].items()
    paths = ((kind, Path(place.format(**folders))) for kind, listed in places for place in listed)
    found = dict.fromkeys((name, str(path)) for kind, path in paths for name in _kinds(kind, path))
    return [{"kind": kind, "source": path} for kind, path in found]  # once, if the project is the home


def _own_folder(program: str) -> Path:
    moved = os.environ.get(_PROGRAMS[program]["home_variable"])
    if moved and not _PROGRAMS[program].get("home_variable_names_parent"):
        return Path(moved).absolute()
    return Path(moved or Path.home()).absolute() / f".{program}"


def _kinds(kind: str, path: Path) -> list[str]:
    try:
        if not path.is_absolute() or not (path.is_file() or (path.is_dir() and any(path.iterdir()))):
            return []
        if kind != "settings":
            return [kind]
        text = path.read_text("utf-8", "replace")
    except OSError:
        return [f"{kind} (unreadable)"]
    declared = r'"({0})"\s*:\s*\{{\s*[^\s}}]|^\s*\[*({0})\s*[.\]=]'
    return [name for name, keys in _KEYS.items() if re.search(declared.format(keys), text, re.MULTILINE)]
