"""What `council doctor` finds out about each agent CLI. No model is called."""

import asyncio
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import TypedDict

from council_flow.providers.agents import claude, codex, customizations, gemini, grok, process
from council_flow.providers.agents.base import AgentCli

PROBE_SECONDS = 30


class AgentFindings(TypedDict):
    """Whether an agent CLI can serve a council, and which of the user's customizations could reach one."""

    ready: bool
    path: str | None
    version: str | None
    missing_flags: tuple[str, ...]
    problem: str | None
    may_apply: list[dict[str, str]]
    switched_off: list[dict[str, str]]


def examine_agents(project: Path) -> dict[str, AgentFindings]:
    """Ask each agent CLI for its version and options, and look for its customizations."""
    adapters = (claude.ClaudeCli, codex.CodexCli, gemini.GeminiCli, grok.GrokCli)

    async def examine_all() -> list[AgentFindings]:
        return await asyncio.gather(*(_examine(adapter, project) for adapter in adapters))

    return {
        f"{cli.program}-cli": found for cli, found in zip(adapters, asyncio.run(examine_all()), strict=True)
    }


async def _examine(adapter: type[AgentCli], project: Path) -> AgentFindings:
    found = shutil.which(adapter.program)
    path, version, problem = found and str(Path(found).absolute()), None, None
    missing: list[str] = []
    try:
        if not path:
            raise ChildProcessError(f"not on PATH: {adapter.install}")
        for arguments, words in adapter.needs.items():
            listed = set(re.findall(r"[\w-]+", await _ask(path, arguments)))
            missing += [word for word in words if word not in listed]
        # A program that lacks the options may be a namesake, which would take `version` for a prompt.
        said = await _ask(path, "--version" if missing else adapter.version_arguments)
        version = match[0] if (match := re.search(r"\d+\.\d+[\w.+-]*", said)) else None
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
    )


async def _ask(path: str, arguments: str) -> str:
    """Run the program and return what it prints. It gets a scratch home, since even `--help` writes there."""
    command = f"{Path(path).name} {arguments}"
    with tempfile.TemporaryDirectory() as scratch:
        homes = dict.fromkeys(customizations.HOME_VARIABLES, scratch)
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
