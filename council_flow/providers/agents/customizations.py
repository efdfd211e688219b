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
    """List what the program can still load, or be influenced by, during a council's calls.

    Each item has a `kind` and a `source`, which is a path or the name of an environment variable that is set.
    """
    found = _found(program, "still_read", project)
    for kind, names in _PROGRAMS[program]["variables"].items():
        for name in names:
            if os.environ.get(name):
                found.append({"kind": kind, "source": name})
    return found


def switched_off(program: str, project: Path) -> list[dict[str, str]]:
    """List what the user has set up and a council's calls do not load."""
    return _found(program, "switched_off", project)


def _found(program: str, table: str, project: Path) -> list[dict[str, str]]:
    """List the `kind` and `source` path of each of the program's customizations on this machine.

    `table` names the list of places in `customizations.toml` to look in: `still_read` or `switched_off`.
    """
    folders = {"own": _own_folder(program), "home": Path.home(), "project": project}
    found = []
    for listed_kind, places in _PROGRAMS[program][table].items():
        for place in places:
            path = Path(place.format(**folders))
            for kind in _kinds(listed_kind, path):
                entry = {"kind": kind, "source": str(path)}
                if entry not in found:  # The project may be the home.
                    found.append(entry)
    return found


def _own_folder(program: str) -> Path:
    """Find the folder where the program keeps its settings."""
    moved = os.environ.get(_PROGRAMS[program]["home_variable"])
    if moved and not _PROGRAMS[program].get("home_variable_names_parent"):
        return Path(moved).absolute()
    return Path(moved or Path.home()).absolute() / f".{program}"


def _kinds(kind: str, path: Path) -> list[str]:
    """Name the kinds of customization at a path, or return [] if it is missing or an empty folder.

    `kind` is what the path is listed as. A file of the kind `settings` is searched instead, and may declare
    several or none. A path that cannot be read is reported as unreadable.
    """
    try:
        if not path.is_absolute():  # a place on another operating system
            return []
        if not (path.is_file() or (path.is_dir() and any(path.iterdir()))):
            return []
        if kind != "settings":
            return [kind]
        text = path.read_text("utf-8", "replace")
    except OSError:
        return [f"{kind} (unreadable)"]
    declared = r'"({0})"\s*:\s*\{{\s*[^\s}}]|^\s*\[*({0})\s*[.\]=]'
    return [name for name, keys in _KEYS.items() if re.search(declared.format(keys), text, re.MULTILINE)]
