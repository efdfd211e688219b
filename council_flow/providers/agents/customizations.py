"""Finds the hooks, plug-ins, MCP servers, instructions and policies that an agent CLI could load.

Only paths are reported. The files may hold keys.
"""

import os
import re
from pathlib import Path

HOME_VARIABLES = {
    "claude": "CLAUDE_CONFIG_DIR",
    "codex": "CODEX_HOME",
    "gemini": "GEMINI_CLI_HOME",
    "grok": "GROK_HOME",
}
_BILLED_KEYS = {
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "codex": ("CODEX_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "grok": ("XAI_API_KEY",),
}
_SERVER_VARIABLES = {
    "claude": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
    "grok": "GROK_MODELS_BASE_URL",
}

HOOKS, MCP, PLUGINS, INSTRUCTIONS = "hooks", "MCP servers", "plug-ins", "instructions"
POLICY, ENVIRONMENT = "managed policy", "environment"
SETTINGS = "settings"
"""A file that counts for whichever of `_KEYS` it mentions."""

# Searched for and not parsed: the files are JSON, JSON with comments and TOML.
_KEYS = {HOOKS: "hooks", MCP: "mcpServers|mcp_servers", PLUGINS: "enabledPlugins|plugins"}

_Places = tuple[tuple[str, str], ...]
"""Kinds and paths. `{own}` is the program's folder in the user's home."""

_STILL_READ: dict[str, _Places] = {
    "claude": (
        (POLICY, "/etc/claude-code"),
        (POLICY, "/Library/Application Support/ClaudeCode"),
        (POLICY, "/Library/Managed Preferences/com.anthropic.claudecode.plist"),
        (POLICY, "C:/Program Files/ClaudeCode"),
        (POLICY, "{own}/remote-settings.json"),
    ),
    "codex": (
        (POLICY, "/etc/codex"),
        (POLICY, "/Library/Managed Preferences/com.openai.codex.plist"),
        (POLICY, "C:/ProgramData/OpenAI/Codex"),
        (INSTRUCTIONS, "{own}/AGENTS.md"),
        (INSTRUCTIONS, "{own}/AGENTS.override.md"),
    ),
    "gemini": (
        (POLICY, "/etc/gemini-cli"),
        (POLICY, "/Library/Application Support/GeminiCli"),
        (POLICY, "C:/ProgramData/gemini-cli"),
        (INSTRUCTIONS, "{own}/GEMINI.md"),
        (ENVIRONMENT, "{own}/.env"),
        (ENVIRONMENT, "{home}/.env"),
        (ENVIRONMENT, "{project}/.gemini/.env"),
    ),
    # Nothing was seen to be off in this program, so all of it may apply.
    "grok": (
        (POLICY, "/etc/grok"),
        (POLICY, "{own}/managed_config.toml"),
        (POLICY, "{own}/requirements.toml"),
        *((SETTINGS, f"{folder}/config.toml") for folder in ("{own}", "{project}/.grok")),
        *((HOOKS, f"{folder}/hooks") for folder in ("{own}", "{project}/.grok")),
        *((PLUGINS, f"{folder}/plugins") for folder in ("{own}", "{project}/.grok", "{home}/.claude")),
        *((INSTRUCTIONS, f"{folder}/AGENTS.md") for folder in ("{own}", "{project}")),
        *((INSTRUCTIONS, f"{folder}/CLAUDE.md") for folder in ("{home}/.claude", "{project}")),
        (SETTINGS, "{home}/.claude/settings.json"),
        (SETTINGS, "{home}/.claude.json"),
        (HOOKS, "{home}/.cursor/hooks.json"),
        (MCP, "{home}/.cursor/mcp.json"),
        (MCP, "{project}/.mcp.json"),
    ),
}
_SWITCHED_OFF: dict[str, _Places] = {
    "claude": (
        (SETTINGS, "{own}/settings.json"),
        (SETTINGS, "{home}/.claude.json"),
        (SETTINGS, "{project}/.claude/settings.json"),
        (SETTINGS, "{project}/.claude/settings.local.json"),
        (MCP, "{project}/.mcp.json"),
        (PLUGINS, "{own}/plugins"),
        (INSTRUCTIONS, "{own}/CLAUDE.md"),
        (INSTRUCTIONS, "{project}/CLAUDE.md"),
    ),
    "codex": (
        (SETTINGS, "{own}/config.toml"),
        (SETTINGS, "{project}/.codex/config.toml"),
        (HOOKS, "{own}/hooks.json"),
        (HOOKS, "{project}/.codex/hooks.json"),
        (PLUGINS, "{own}/plugins"),
        (INSTRUCTIONS, "{project}/AGENTS.md"),
    ),
    "gemini": (
        (SETTINGS, "{own}/settings.json"),
        (SETTINGS, "{project}/.gemini/settings.json"),
        (PLUGINS, "{own}/extensions"),
        (INSTRUCTIONS, "{project}/GEMINI.md"),
    ),
    "grok": (),
}
_POLICY_VARIABLES = {
    "claude": "CLAUDE_CODE_MANAGED_SETTINGS_PATH",
    "gemini": "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
}


def may_apply(program: str, project: Path) -> list[dict[str, str]]:
    """List what the program can still load, or be steered by, during a council's calls."""
    variables = (
        (POLICY, _POLICY_VARIABLES.get(program)),
        ("another server", _SERVER_VARIABLES.get(program)),
        *(("a key that may be billed instead of the subscription", name) for name in _BILLED_KEYS[program]),
    )
    named = [{"kind": kind, "source": name} for kind, name in variables if name and os.environ.get(name)]
    return _found(program, _STILL_READ[program], project) + named


def switched_off(program: str, project: Path) -> list[dict[str, str]]:
    """List what the user has set up and a council's calls do not load."""
    return _found(program, _SWITCHED_OFF[program], project)


def _found(program: str, places: _Places, project: Path) -> list[dict[str, str]]:
    folders = {"own": _own_folder(program), "home": Path.home(), "project": project}
    paths = ((kind, Path(place.format(**folders))) for kind, place in places)
    found = dict.fromkeys((name, str(path)) for kind, path in paths for name in _kinds(kind, path))
    return [{"kind": kind, "source": path} for kind, path in found]  # once, if the project is the home


def _own_folder(program: str) -> Path:
    moved = os.environ.get(HOME_VARIABLES[program])
    if moved and program != "gemini":  # whose variable names the folder above
        return Path(moved).absolute()
    return Path(moved or Path.home()).absolute() / f".{program}"


def _kinds(kind: str, path: Path) -> list[str]:
    try:
        if not path.is_absolute() or not (path.is_file() or (path.is_dir() and any(path.iterdir()))):
            return []
        if kind != SETTINGS:
            return [kind]
        text = path.read_text("utf-8", "replace")
    except OSError:
        return [f"{kind} (unreadable)"]
    declared = r'"({0})"\s*:\s*\{{\s*[^\s}}]|^\s*\[*({0})\s*[.\]=]'
    return [name for name, keys in _KEYS.items() if re.search(declared.format(keys), text, re.MULTILINE)]
