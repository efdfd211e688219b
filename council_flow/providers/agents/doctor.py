"""What `council doctor` finds out about each agent CLI."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from typing import TypedDict, cast

from council_flow.providers.agents import claude, codex, customizations, gemini, grok
from council_flow.providers.agents.probe import Installation, probe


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

    async def probe_all() -> list[Installation]:
        return await asyncio.gather(*map(probe, adapters))

    agents = {
        f"{adapter.program}-cli": {
            "ready": found.problem is None,
            **asdict(found),
            "may_apply": list(map(asdict, customizations.may_apply(adapter.program, project))),
            "switched_off": list(map(asdict, customizations.switched_off(adapter.program, project))),
        }
        for adapter, found in zip(adapters, asyncio.run(probe_all()), strict=True)
    }
    return cast(dict[str, AgentFindings], agents)
