"""What is known of a model from its name and settings: its reasoning, its limits and its retirement.

Nothing here imports an SDK or opens a connection. A model that is not recognised gets no assumption.
"""

import functools
import os
import re
from collections.abc import Mapping
from datetime import date, datetime
from importlib.util import find_spec
from pathlib import Path

from council_flow.frozen import frozen
from council_flow.model_ids import AGENT_CLIS, HTTP_PROVIDERS, URL_VARIABLES
from council_flow.records.spec import Model

_REASONS = (
    r"gpt-[5-9](?!.*-chat)|o\d|claude-\w+-[5-9](?!\d)|gemini-(2\.5-(?!flash-lite)|[3-9])"
    r"|grok-(3-mini|code|[4-9](?!.*non-reasoning))|qwen3(?!.*(instruct|coder))"
    r"|gpt-oss|deepseek-(r1|reasoner|v[4-9])|qwq|magistral|.*thinking"
)
_CANNOT_STOP = (
    r"grok-|o\d|gpt-5(-|$)|gpt-oss|claude-(fable|mythos)|gemini-[3-9]|deepseek-r1|.*-(pro|thinking)\b"
)
_EFFORTS = {"minimal": (4_000, 200), "low": (8_000, 500), "medium": (25_000, 2_000), "high": (32_000, 6_000)}
"""The room and the expected tokens for each effort. OpenAI advises 25,000; the others are our assumptions."""

_MODEL_LISTS = {"openai": "types/shared/chat_model.py", "anthropic": "types/model.py"}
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


@frozen
class Reasoning:
    """The tokens that a model spends on one call before it answers. Both are 0 if it does not reason."""

    room: int = 0
    """What to allow beyond the answer, so that the reply is not cut off."""
    expected: int = 0
    """What an estimate should count."""


@frozen
class Retirement:
    """The end of a model, as its maker's installed SDK gives it."""

    ended: bool
    day: date | None
    """Its last day, or `None` if the SDK has dropped the model and no longer says."""

    def warning(self, model: Model) -> str:
        when = f"on {self.day}" if self.day else "already"
        return f"The installed SDK says that {model.id} {'ended' if self.ended else 'ends'} {when}."


def base_name(model: Model) -> str:
    """The maker's own name for the model, without the prefix that a router or a cloud puts before it."""
    return model.name.lower().rpartition("/")[2].rpartition("anthropic.")[2].removeprefix("ft:")


def reasoning(model: Model) -> Reasoning:
    """How much a model reasons: as its `params` or `reasoning` say, else as it does by default."""
    if model.provider not in HTTP_PROVIDERS:
        return Reasoning()
    name, params = base_name(model), model.params
    nested = {
        key: value
        for part in map(params.get, ("output_config", "thinking", "reasoning"))
        if isinstance(part, Mapping)
        for key, value in part.items()
    }
    # Grok takes no budget, so one in a spec says nothing about what it will bill.
    if isinstance(budget := nested.get("budget_tokens"), int) and budget > 0 and not name.startswith("grok-"):
        return Reasoning(budget, min(budget, _EFFORTS["medium"][1]))
    by_default = bool(re.match(_REASONS, name))
    effort = params.get("reasoning_effort") or params.get("think") or nested.get("effort") or model.reasoning
    if effort == "none" or params.get("think") is False or nested.get("type") == "disabled":
        return Reasoning(*_EFFORTS["low"]) if by_default and re.match(_CANNOT_STOP, name) else Reasoning()
    if not (effort or by_default or nested.get("type") == "adaptive"):
        return Reasoning()
    return Reasoning(
        *_EFFORTS.get(effort, _EFFORTS["high"]) if isinstance(effort, str) else _EFFORTS["medium"]
    )


def limit_bounds_output(model: Model) -> bool:
    """Whether a call's token limit bounds all that is billed. xAI bills reasoning on top of it."""
    if model.provider in AGENT_CLIS:
        return False
    return not ((model.provider == "xai" or base_name(model).startswith("grok-")) and reasoning(model).room)


def largest_output(model: Model) -> int | None:
    """The highest token limit that the model takes, if it is known."""
    return _limits(model)[0]


def largest_input(model: Model) -> int | None:
    """The longest prompt that the model takes, if that is known to be less than its window."""
    return _limits(model)[1]


def _limits(model: Model) -> tuple[int | None, int | None]:
    name = base_name(model) if model.provider in HTTP_PROVIDERS else ""
    return next(((out, most) for pattern, out, most in _LIMITS if re.match(pattern, name)), (None, None))


def server_url(model: Model) -> str:
    """The address that the spec or the environment gives in place of the provider's own, if there is one."""
    return model.base_url or os.environ.get(URL_VARIABLES.get(model.provider, ""), "").strip()


def is_ollama_cloud(model: Model) -> bool:
    """Whether Ollama passes the model's calls on to its own servers, which charge for them."""
    return model.provider == "ollama" and (
        model.name.lower().endswith((":cloud", "-cloud")) or "//ollama.com" in server_url(model).lower()
    )


def needs_responses_api(model: Model) -> bool:
    """Whether OpenAI serves the model through its Responses API alone."""
    name = base_name(model)
    if re.match(r"(gpt-\d|o\d).*-(pro|codex|deep-research)\b", name):
        return True
    return f'"{name}"' in _sdk_file("openai", "types/shared/responses_model.py")


def is_listed(model: Model) -> bool:
    """Whether the installed SDK of the model's maker names it."""
    return not model.base_url and model.provider in _MODEL_LISTS and model.name in _listed(model.provider)


def retirement(model: Model) -> Retirement | None:
    """The model's end, if the installed SDK of its maker announces it or has dropped the model."""
    if model.base_url or model.provider not in _MODEL_LISTS:
        return None
    if day := _last_days(model.provider).get(model.name):
        return Retirement(day <= date.today(), day)
    # Anthropic's SDK forgets a model once it has ended. A name that it lacks may also be newer than the SDK.
    if model.provider == "anthropic" and model.name.startswith("claude-") and not is_listed(model):
        oldest = min(filter(None, map(_version, _listed("anthropic"))), default=())
        if () < _version(model.name) <= oldest:
            return Retirement(True, None)
    return None


def _listed(maker: str) -> list[str]:
    return re.findall(r'^ +"([\w.-]+)",$', _sdk_file(maker, _MODEL_LISTS[maker]), re.MULTILINE)


def _version(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"(?<=-)\d\d?(?=-|$)", name)))


@functools.cache
def _last_days(maker: str) -> dict[str, date]:
    if maker == "anthropic":
        text = _sdk_file(maker, "_data/deprecated_models.py")
        found = re.findall(r'"([\w.-]+)": "(\w+ \d+)\w*, (\d{4})"', text)
        return {name: datetime.strptime(f"{day} {year}", "%B %d %Y").date() for name, day, year in found}
    text = " ".join(_sdk_file(maker, _MODEL_LISTS[maker]).split())
    return {
        name: date.fromisoformat(day)
        for names, day in re.findall(r' - ("[^:]+"): Announced shutdown date: (\d{4}-\d\d-\d\d)', text)
        for name in re.findall(r'"([^"]+)"', names)
    }


@functools.cache
def _sdk_file(package: str, path: str) -> str:
    """Read one of an SDK's files as text, because importing the SDK takes up to two seconds."""
    spec = find_spec(package)
    file = Path(spec.origin).parent / path if spec and spec.origin else None
    return file.read_text("utf-8") if file and file.is_file() else ""
