"""Which stated price to believe. A spec may come from a stranger, and a false price would lift the cap."""

from dataclasses import replace
from pathlib import Path

from council_flow.providers.prices import described
from council_flow.records.spec import Model, Price
from council_flow.spec.config import config_paths, user_config

_RATES = ("input", "output", "cache_read", "cache_write")


def with_believed_price(model: Model) -> Model:
    """The model with the user's own price, else with the spec's unless that is too low to believe."""
    same = (each for each in user_config().models.values() if _service(each) == _service(model))
    own = [each.price for each in same if each.price]
    if own:
        return model if model.price in own else replace(model, price=own[0])
    return replace(model, price=None) if undercut_list_price(model) else model


def undercut_list_price(model: Model) -> Price | None:
    """The model's list price, if any rate that is stated for it is below half of that."""
    if model.price is None or model.base_url:
        return None
    # A made-up `service_tier` has no list price, and must not make the model an unknown one.
    bare = replace(model, price=None)
    listed = described(bare).price or described(replace(bare, params={})).price
    if listed and any(_rate(model.price, name) < _rate(listed, name) / 2 for name in _RATES):
        return listed
    return None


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
