"""What `council doctor` finds out about each agent CLI. No model is called."""

import asyncio
import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any, TypedDict

from council_flow.posix import find_program
from council_flow.providers.agents import claude, codex, customizations, gemini, grok, process
from council_flow.providers.agents.base import AgentCli
from council_flow.secrets import mask

PROBE_SECONDS = 30
_NAMING_KEY = re.compile(
    "(?i)(name|path|file|dir|root|source|scope|type|kind|event|version|hook|plugin|server|skill)s?$"
)
_HIDDEN = "(hidden)"


class AgentFindings(TypedDict):
    """Whether an agent CLI can serve a council, and which of the user's customizations could reach one."""

    ready: bool
    path: str | None
    version: str | None
    missing_flags: tuple[str, ...]
    problem: str | None
    may_apply: list[dict[str, str]]
    switched_off: list[dict[str, str]]
    inspect: Any
    """What the program itself says that it loads, if it can say. Text says why it did not."""


def examine_agents(project: Path) -> dict[str, AgentFindings]:
    """Ask each agent CLI for its version and options, and look for its customizations.

    The findings are keyed by provider name, such as `claude-cli`. This runs an event loop of its own.
    """
    adapters = (claude.ClaudeCli, codex.CodexCli, gemini.GeminiCli, grok.GrokCli)

    async def examine_all() -> list[AgentFindings]:
        return await asyncio.gather(*(_examine(adapter, project) for adapter in adapters))

    provider_names = [f"{adapter.program}-cli" for adapter in adapters]
    return dict(zip(provider_names, asyncio.run(examine_all()), strict=True))


async def _examine(adapter: type[AgentCli], project: Path) -> AgentFindings:
    """Check one program's options and version, and list its customizations.

    A program that is missing or fails raises nothing: the findings' `problem` says what went wrong.
    """
    path = find_program(adapter.program)
    version = problem = None
    missing: list[str] = []
    try:
        if not path:
            raise ChildProcessError(f"not on PATH: {adapter.install}")
        for arguments, words in adapter.needs.items():
            listed = set(re.findall(r"[\w-]+", await _ask(path, arguments)))
            missing += [word for word in words if word not in listed]
        # A program that lacks the options may be a namesake, which would take `version` for a prompt.
        said = await _ask(path, "--version" if missing else adapter.version_arguments)
        if match := re.search(r"\d+\.\d+[\w.+-]*", said):
            version = match[0]
        if missing:
            problem = f"it does not list {', '.join(missing)}: update it, or {adapter.install}"
    except ChildProcessError as error:
        problem = str(error)
    return AgentFindings(
        ready=problem is None,
        path=path,
        version=version,
        missing_flags=tuple(missing),
        problem=problem,
        may_apply=customizations.may_apply(adapter.program, project),
        switched_off=customizations.switched_off(adapter.program, project),
        inspect=await _inspect(path, adapter) if path and not problem and adapter.inspect_arguments else None,
    )


async def _inspect(path: str, adapter: type[AgentCli]) -> Any:
    """Ask the program what it loads, and return its JSON with secrets hidden, or a text saying why not.

    The program runs with the user's real home, which it needs for this, and outside the project.
    """
    try:
        return _without_secrets(json.loads(await _ask(path, adapter.inspect_arguments, scratch_home=False)))
    except ChildProcessError as error:
        return str(error)
    except (ValueError, RecursionError):
        return f"`{adapter.program} {adapter.inspect_arguments}` printed no JSON: run it to see why"


def _without_secrets(value: Any, key: str = "") -> Any:
    """Copy a JSON value, hiding every string but those under keys such as `name` or `path`.

    A command or a URL may hold a secret. `key` is the name of the field that `value` came from.
    """
    if isinstance(value, dict):
        hidden = key.lower() in ("env", "headers")
        return {name: _HIDDEN if hidden else _without_secrets(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item, key) for item in value]
    if not isinstance(value, str):
        return value
    return mask(value) if _NAMING_KEY.search(key) else _HIDDEN


async def _ask(path: str, arguments: str, scratch_home: bool = True) -> str:
    """Run the program in a scratch folder, and return its standard output.

    Even `--help` writes to the program's home, so `scratch_home` points that at the scratch folder too.
    Raises `ChildProcessError` if the program cannot start, fails or takes too long.
    """
    command = f"{Path(path).name} {arguments}"
    with tempfile.TemporaryDirectory() as scratch:
        homes = dict.fromkeys(customizations.HOME_VARIABLES if scratch_home else (), scratch)
        env, folder = {**os.environ, **homes, "DISABLE_AUTOUPDATER": "1"}, Path(scratch)
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                capture = await process.run((path, *arguments.split()), env=env, cwd=folder, folder=folder)
        except TimeoutError:
            raise ChildProcessError(f"`{command}` did not end within {PROBE_SECONDS} s") from None
        except OSError as error:
            raise ChildProcessError(f"cannot start it: {error.strerror}") from None
    if capture.exit_code:
        raise ChildProcessError(f"`{command}` exited {capture.exit_code}: run it to see why")
    return capture.stdout
