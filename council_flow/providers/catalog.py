"""Which models their makers offer, and which they have retired."""

import functools
import re
import runpy
import tomllib
from datetime import date, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from council_flow.record import Record
from council_flow.records.spec import Model

_MODEL_TYPES = {
    "openai": ("types/shared/chat_model.py", "ChatModel"),
    "anthropic": ("types/model.py", "Model"),
}
"""For each maker, the module of its SDK and the type in it that lists the models."""


class Retirement(Record):
    """The end of a model, as its maker has announced it."""

    ended: bool
    day: date | None
    """The model's last day, or `None` if the SDK has dropped the model and no longer says."""

    def warning(self, model: Model) -> str:
        """Word the retirement for a user who chose this model."""
        verb = "ended" if self.ended else "ends"
        when = f"on {self.day}" if self.day else "already"
        return f"Its maker says that {model.id} {verb} {when}."


def is_listed(model: Model) -> bool:
    """Tell whether the installed SDK of the model's maker names it.

    The answer is no for any provider but `openai` and `anthropic`, and for a model with a `base_url`.
    """
    if model.base_url or model.provider not in _MODEL_TYPES:
        return False
    return model.name in _listed_names(model.provider)


def retirement(model: Model) -> Retirement | None:
    """Return the model's retirement, if its maker has announced one or its SDK has dropped the model.

    Only `openai` and `anthropic` models without a `base_url` are known. Any other gives `None`.
    """
    if model.base_url or model.provider not in _MODEL_TYPES:
        return None
    last_days = _anthropic_last_days() if model.provider == "anthropic" else _openai_last_days()
    if model.name in last_days:
        day = last_days[model.name]
        return Retirement(day <= date.today(), day)
    # Anthropic's SDK forgets a model once it has ended. A name that it lacks may also be newer than the SDK.
    if model.provider == "anthropic" and model.name.startswith("claude-") and not is_listed(model):
        listed_versions = filter(None, map(_version, _listed_names("anthropic")))
        version = _version(model.name)
        if version and version <= min(listed_versions, default=()):
            return Retirement(True, None)
    return None


def names_in(model_type: Any) -> set[str]:
    """Collect the model names in one of the SDKs' types, which are literals or unions of them."""
    names = set()
    for member in get_args(model_type):
        if isinstance(member, str):
            names.add(member)
        else:
            names |= names_in(member)
    return names


@functools.cache
def _listed_names(maker: str) -> set[str]:
    """Return the model names in a maker's installed SDK, or an empty set if they cannot be loaded."""
    return names_in(_sdk_export(maker, *_MODEL_TYPES[maker]))


def _version(name: str) -> tuple[int, ...]:
    """Read the version in a name, such as (4, 5) in `claude-opus-4-5-20251101`."""
    return tuple(int(part) for part in name.split("-") if part.isdecimal() and len(part) <= 2)


@functools.cache
def _anthropic_last_days() -> dict[str, date]:
    """Read the last day of each deprecated model, by name, from Anthropic's installed SDK."""
    announced = _sdk_export("anthropic", "_data/deprecated_models.py", "DEPRECATED_MODELS") or {}
    last_days = {}
    for name, day in announced.items():
        without_ordinal = re.sub("(st|nd|rd|th),", ",", day)  # as in "January 22nd, 2027"
        last_days[name] = datetime.strptime(without_ordinal, "%B %d, %Y").date()
    return last_days


@functools.cache
def _openai_last_days() -> dict[str, date]:
    """Read the last day of each model, by name, from the bundled `openai_shutdowns.toml`."""
    shutdowns = tomllib.loads(Path(__file__).with_name("openai_shutdowns.toml").read_text("utf-8"))
    last_days: dict[str, date] = {}
    for day, names in shutdowns.items():
        last_days |= dict.fromkeys(names, date.fromisoformat(day))
    return last_days


def _sdk_export(package: str, module_path: str, name: str) -> Any:
    """Load a value from one of an SDK's data modules, or `None` if this version keeps it elsewhere.

    The module is run by itself, because importing the whole SDK takes up to two seconds.
    """
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return None
    try:
        return runpy.run_path(str(Path(spec.origin).parent / module_path)).get(name)
    except (OSError, ImportError):
        return None
