"""Finds the provider that serves a model id. Built-in ones load as plug-ins do, on first use."""

from pkgutil import resolve_name

from council_flow.errors import UsageError
from council_flow.model_ids import ENTRY_POINTS, HOST, check_model_id
from council_flow.providers.base import Provider
from council_flow.records.spec import Model

_BUILTIN = {
    **dict.fromkeys(("openai", "gemini", "xai", "openrouter"), "http.openai:OpenAIProvider"),
    "anthropic": "http.anthropic:AnthropicProvider",
    "ollama": "http.ollama:OllamaProvider",
    "azure": "http.clouds:AzureProvider",
    "bedrock": "http.clouds:BedrockProvider",
    "vertex": "http.clouds:VertexProvider",
    "local": "local.provider:LocalProvider",
    "claude-cli": "agents.claude:ClaudeCli",
    "codex-cli": "agents.codex:CodexCli",
    "gemini-cli": "agents.gemini:GeminiCli",
    "grok-cli": "agents.grok:GrokCli",
}


def provider_for(model: Model) -> Provider:
    """Create the provider for a model. A plug-in cannot take a built-in provider's name.

    Raises `UsageError` for a bad id, for the host, or for a plug-in that cannot be loaded.
    """
    check_model_id(model.id)
    if model.provider == HOST:
        raise UsageError("the host cannot be called as a model", "name a model here")
    if model.provider in _BUILTIN:
        found: type[Provider] = resolve_name(f"council_flow.providers.{_BUILTIN[model.provider]}")
        return found(model)
    return _plugin(model.provider)(model)


def _plugin(name: str) -> type[Provider]:
    """Load the provider class that another package has registered under this name.

    Raises `UsageError` if it fails to load or is no subclass of `Provider`.
    """
    from importlib.metadata import entry_points

    entry = entry_points(group=ENTRY_POINTS)[name]
    fix = f"repair or reinstall the package that provides {entry.value}"
    try:
        found = entry.load()
    except Exception as error:  # another package's code can raise anything
        raise UsageError(f"the provider {name!r} could not be loaded: {error}", fix) from error
    if not (isinstance(found, type) and issubclass(found, Provider)):
        raise UsageError(f"the provider {name!r} is not a subclass of council_flow.Provider", fix)
    return found
