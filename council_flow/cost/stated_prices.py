"""Which stated price to believe. A spec may come from a stranger, and a false price would lift the cap."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from council_flow.providers import facts, prices
from council_flow.records.spec import Model, Price
from council_flow.spec.config import config_paths, user_config

_RATES = ("input", "output", "cache_read", "cache_write")


def with_believed_price(model: Model) -> Model:
    """The model with the user's own price, else with the spec's unless that is too low to believe."""
    same = (each for each in user_config().models.values() if _service(each) == _service(model))
    own = [each.price for each in same if each.price]
    if own:
        return model if model.price in own else replace(model, price=own[0])
    return replace(model, price=None) if why_not_believed(model) else model


def why_not_believed(model: Model) -> str | None:
    """Why the price that a spec states for the model is set aside, if it is."""
    if model.price is None or model.base_url:
        return None
    if listed := prices.lowest_list_price(model):
        if all(_rate(model.price, name) >= _rate(listed, name) / 2 for name in _RATES):
            return None
        return (
            "this price is below half of the list price, so consent and the cap use that: "
            f"{listed.input:g} for input and {listed.output:g} for output"
        )
    if (facts.is_listed(model) or facts.is_ollama_cloud(model)) and not (
        model.price.input and model.price.output
    ):
        return "this model is not free, so consent and the cap take its price as unknown"
    return None


def unpriced_models(models: Iterable[Model]) -> str:
    """The ids of some models that have no price, with the reason after those that share one."""
    ids: dict[str, dict[str, None]] = {}
    for model in models:
        ids.setdefault(prices.why_unpriced(model), {})[model.id] = None
    return ", ".join(
        f"{', '.join(same)} ({'each' if len(same) > 1 else 'it'} {why})" for why, same in ids.items()
    )


def how_to_price(model: Model) -> str:
    """The advice for a model that has no price."""
    address = f', base_url: "{model.base_url}"' if model.base_url else ""
    entry = f'models: {{NAME: {{id: "{model.id}"{address}, price: {{input: USD, output: USD}}}}}}'
    return f"add `{entry}`, per million tokens, to {config_paths('user', Path())[0]}"


def _service(model: Model) -> tuple[str, str | None]:
    return model.id, model.base_url


def _rate(price: Price, name: str) -> float:
    rate: float | None = getattr(price, name)
    return price.input if rate is None else rate
