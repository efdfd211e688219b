"""What is known of a model from its name and settings: its reasoning, its limits and its address.

Nothing here imports an SDK or opens a connection. A model that is not recognised gets no assumption.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from council_flow.model_ids import AGENT_CLIS, HTTP_PROVIDERS, URL_VARIABLES
from council_flow.record import Record
from council_flow.records.spec import Model

_REASONS_BY_DEFAULT = (
    r"gpt-[5-9](?!.*-chat)|o\d|claude-\w+-[5-9](?!\d)|gemini-(2\.5-(?!flash-lite)|[3-9])"
    r"|grok-(3-mini|code|[4-9](?!.*non-reasoning))|qwen3(?!.*(instruct|coder))"
    r"|gpt-oss|deepseek-(r1|reasoner|v[4-9])|qwq|magistral|.*thinking"
)
_CANNOT_STOP_REASONING = (
    r"grok-|o\d|gpt-5(-|$)|gpt-oss|claude-(fable|mythos|opus-5[-.][5-9](?!\d))|gemini-[3-9]|deepseek-r1"
    r"|.*-(pro|thinking)\b"
)
_STOPS_WITH_BETWEEN_TOOLS = r"claude-sonnet-5[-.][5-9](?!\d)"

_LIMITS = (
    # The first match gives the largest output and, where it is less than the window, the largest input.
    (r"gpt-4o|gpt-5.*-chat", 16_384, None),
    (r"gpt-4\.1", 32_768, None),
    (r"gpt-(5\.6|6)(?!.*cyber)", 128_000, 922_000),
    (r"gpt-5(\.[123]|\.4-(mini|nano))?(-|$)", 128_000, 272_000),
    (r"gpt-5|claude-\w+-([5-9](?!\d)|4[-.][6-9](?!\d))", 128_000, None),
    (r"o[134](?!-mini-2024|-preview)", 100_000, None),
    (r"claude-\w+-4[-.]5", 64_000, None),
    (r"gemini-(2\.5|3)", 65_536, None),
)
_BILLING_VARIABLES = {
    "claude-cli": (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "CLAUDE_CODE_USE_FOUNDRY",
    ),
    "codex-cli": ("CODEX_API_KEY",),
    "grok-cli": ("XAI_API_KEY",),
}
"""The variables that make an agent CLI bill by the token, in place of the user's subscription."""


class Reasoning(Record):
    """The tokens that a model spends on one call before it answers. Both are 0 if it does not reason."""

    room: int = 0
    """The tokens to allow beyond the answer, so that the reply is not cut off."""
    expected: int = 0
    """The tokens that an estimate should count."""


# OpenAI advises a room of 25,000 tokens. The other figures are our assumptions.
_EFFORTS = {
    "minimal": Reasoning(4_000, 200),
    "low": Reasoning(8_000, 500),
    "medium": Reasoning(25_000, 2_000),
    "high": Reasoning(32_000, 6_000),
}


def base_name(model: Model) -> str:
    """Return the maker's own name for the model in lower case, without a router's or a cloud's prefix."""
    without_router = model.name.lower().rpartition("/")[2]
    without_region = without_router.rpartition("anthropic.")[2]
    return without_region.removeprefix("ft:")


def reasoning(model: Model) -> Reasoning:
    """Work out how much a model reasons: as its `params` or `reasoning` say, else as it does by default.

    A model that is not reached through an HTTP API always gets zero tokens.
    """
    if model.provider not in HTTP_PROVIDERS:
        return Reasoning()
    name, params = base_name(model), model.params
    nested = _nested_reasoning_params(params)
    budget = nested.get("budget_tokens")
    # Grok takes no budget, so one in a spec says nothing about what it will bill.
    if isinstance(budget, int) and budget > 0 and not name.startswith("grok-"):
        return Reasoning(budget, min(budget, _EFFORTS["medium"].expected))
    effort = params.get("reasoning_effort") or params.get("think") or nested.get("effort") or model.reasoning
    switched_off = params.get("think") is False or nested.get("type") in ("disabled", "between_tools")
    if effort == "none" or switched_off:
        return _EFFORTS["low"] if cannot_stop_reasoning(model) else Reasoning()
    if effort and isinstance(effort, str):
        return _EFFORTS.get(effort, _EFFORTS["high"])
    if effort or re.match(_REASONS_BY_DEFAULT, name) or nested.get("type") == "adaptive":
        return _EFFORTS["medium"]
    return Reasoning()


def _nested_reasoning_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the mappings in which the various APIs take their settings for reasoning."""
    merged: dict[str, Any] = {}
    for name in ("output_config", "thinking", "reasoning"):
        settings = params.get(name)
        if isinstance(settings, Mapping):
            merged.update(settings)
    return merged


def cannot_stop_reasoning(model: Model) -> bool:
    """Tell whether the model is known to reason even under `reasoning: none`."""
    name = base_name(model)
    return bool(re.match(_REASONS_BY_DEFAULT, name) and re.match(_CANNOT_STOP_REASONING, name))


def stops_with_between_tools(model: Model) -> bool:
    """Tell whether a Claude model refuses `thinking: disabled`, and calls that setting `between_tools`."""
    return bool(re.match(_STOPS_WITH_BETWEEN_TOOLS, base_name(model)))


def limit_bounds_output(model: Model) -> bool:
    """Tell whether a call's token limit bounds all the output that is billed.

    It does not for an agent CLI, nor for a Grok model that reasons, since xAI bills reasoning on top of it.
    """
    if model.provider in AGENT_CLIS:
        return False
    is_grok = model.provider == "xai" or base_name(model).startswith("grok-")
    return not (is_grok and reasoning(model).room)


def largest_output(model: Model) -> int | None:
    """Return the highest token limit that the model takes, if it is known."""
    return _limits(model)[0]


def largest_input(model: Model) -> int | None:
    """Return the longest prompt that the model takes, if that is known to be less than its window."""
    return _limits(model)[1]


def _limits(model: Model) -> tuple[int | None, int | None]:
    """Return the model's largest output and largest input in tokens, each `None` if it is not listed."""
    if model.provider in HTTP_PROVIDERS:
        name = base_name(model)
        for pattern, output_tokens, input_tokens in _LIMITS:
            if re.match(pattern, name):
                return output_tokens, input_tokens
    return None, None


def server_url(model: Model) -> str:
    """Return the address that the spec or the environment gives in place of the provider's own, or ""."""
    variable = URL_VARIABLES.get(model.provider, "")
    return model.base_url or os.environ.get(variable, "").strip()


def is_ollama_cloud(model: Model) -> bool:
    """Tell whether Ollama passes the model's calls on to its own servers, which charge for them."""
    if model.provider != "ollama":
        return False
    return model.name.lower().endswith((":cloud", "-cloud")) or "//ollama.com" in server_url(model).lower()


def billing_variable(model: Model) -> str | None:
    """Name the variable, if one is set, that makes an agent CLI bill by the token."""
    for variable in _BILLING_VARIABLES.get(model.provider, ()):
        if os.environ.get(variable, "").strip().lower() not in ("", "0", "false"):
            return variable
    return None
