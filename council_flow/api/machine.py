"""What this machine offers a council: agent CLIs, keys, extras and models."""

import os
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TypedDict, cast

from council_flow.model_ids import AGENT_CLIS, API_KEYS, HOST, split_id
from council_flow.project import StrPath, find_project

MODEL_PREFIXES = ("local", HOST, *AGENT_CLIS, *(f"{provider}:" for provider in (*API_KEYS, "ollama")))
"""How the id of a built-in provider's model begins."""
_EXTRAS = {
    "local": ("xllamacpp", "huggingface_hub", "gguf", "numpy"),
    "mcp": ("mcp",),
    "temporal": ("temporalio",),
}


class AgentFindings(TypedDict):
    """Whether an agent CLI can serve a council, and which of the user's customizations could reach one."""

    ready: bool
    path: str | None
    version: str | None
    missing_flags: tuple[str, ...]
    problem: str | None
    may_apply: list[dict[str, str]]
    switched_off: list[dict[str, str]]


class Findings(TypedDict):
    """What `council doctor` reports. Each flag says whether the thing is present."""

    project: str
    agents: dict[str, AgentFindings]
    keys: dict[str, bool]
    extras: dict[str, bool]
    local_models: dict[str, bool]


def doctor(cwd: StrPath | None = None) -> Findings:
    """Check the agent CLIs, keys, extras and local models. Calls no model and changes nothing."""
    from council_flow.providers.local.catalog import BUILTINS
    from council_flow.providers.local.store import converted_path

    project = find_project(cwd)
    return {
        "project": str(project),
        "agents": _agents(project),
        "keys": {name: bool(os.environ.get(name)) for name in API_KEYS.values()},
        "extras": {name: all(map(find_spec, modules)) for name, modules in _EXTRAS.items()},
        "local_models": {
            f"local:{name}".rstrip(":"): converted_path(model).exists() for name, model in BUILTINS.items()
        },
    }


def model_file(model_id: str) -> str | None:
    """The file that a model id names, as `local:FILE` does."""
    from council_flow.providers.local.catalog import BUILTINS

    provider, name = split_id(model_id)
    return name if provider == "local" and name not in BUILTINS else None


def _agents(project: Path) -> dict[str, AgentFindings]:
    import asyncio

    from council_flow.providers.agents import claude, codex, customizations, gemini, grok
    from council_flow.providers.agents.probe import Installation, probe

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
