"""What a model id says by itself."""

import functools
import ipaddress
from urllib.parse import urlsplit

from council_flow.errors import UsageError

HOST = "host"
ENTRY_POINTS = "council_flow.providers"

API_KEYS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "xai": "XAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
}
CLOUD_KEYS = {"azure": "AZURE_OPENAI_API_KEY", "bedrock": "AWS_BEARER_TOKEN_BEDROCK", "vertex": None}
"""The providers that can sign in without a key, each with the variable that may hold one."""
URL_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "ollama": "OLLAMA_HOST",
    "azure": "AZURE_OPENAI_ENDPOINT",
    "bedrock": "ANTHROPIC_BEDROCK_BASE_URL",
    "vertex": "ANTHROPIC_VERTEX_BASE_URL",
}
HTTP_PROVIDERS = (*API_KEYS, *CLOUD_KEYS, "ollama")
OPENAI_API = ("openai", "azure", "gemini", "xai", "openrouter")
"""The providers that speak OpenAI's API."""
ANTHROPIC_API = ("anthropic", "bedrock", "vertex")
"""The providers that speak Anthropic's."""
AGENT_CLIS = ("claude-cli", "codex-cli", "gemini-cli", "grok-cli")
FREE = ("local", "ollama", HOST)
TAKES_NO_EFFORT = ("local", "gemini-cli", "grok-cli", HOST)
"""The providers to which `reasoning` cannot be sent."""
BUILTIN_PROVIDERS = (*API_KEYS, *CLOUD_KEYS, *AGENT_CLIS, *FREE)


def split_id(model_id: str) -> tuple[str, str]:
    """Split `PROVIDER:NAME` into its two parts. The name may be empty."""
    provider, _, name = model_id.partition(":")
    return provider, name


@functools.cache
def plugin_providers() -> tuple[str, ...]:
    """List the names of the providers that other installed packages register."""
    from importlib.metadata import entry_points

    return tuple(sorted(entry_points(group=ENTRY_POINTS).names))


def check_model_id(model_id: str) -> None:
    """Raise `UsageError` if an id names no installed provider, or has a name that it cannot take.

    Whether the provider really has that model is not checked.
    """
    provider, name = split_id(model_id)
    if provider not in BUILTIN_PROVIDERS and provider not in plugin_providers():
        known = ", ".join((*BUILTIN_PROVIDERS, *plugin_providers()))
        raise UsageError(
            f"unknown model {model_id!r}",
            f"use an alias, or PROVIDER:NAME with one of {known}",
            code="unknown-model",
        )
    if not name and provider in HTTP_PROVIDERS:
        raise UsageError(f"the model id {model_id!r} names no model", f"write {provider}:NAME")
    if name.startswith("-") or (name and provider == HOST):
        raise UsageError(f"{name!r} is not a model name for {provider}", "correct the part after the colon")


def is_loopback(url: str) -> bool:
    """Tell whether an address names this machine, as `localhost` or by a loopback IP address."""
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
