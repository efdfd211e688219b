"""List prices and context windows, from the table that ships in genai-prices. Opens no connection."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from genai_prices.data import providers
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from council_flow.records.spec import Model, Price

_TABLE_IDS = {"gemini": "google", "xai": "x-ai"}
_RELEASE = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d|\d\d-\d\d|\d\d-\d{4}|00\d|latest)$")
_PRICED_PARAMS = ("service_tier", "speed", "inference_geo")
_STANDARD = ("auto", "default", "standard", "standard_only", "global")


def look_up(model: Model) -> tuple[Price | None, int | None]:
    """The price and the window, each `None` unless the table has this very model."""
    table_id = _TABLE_IDS.get(model.provider, model.provider)
    name = model.name.lower().removeprefix("models/")
    info = next(provider for provider in providers if provider.id == table_id).find_model(name)
    if info is None or not _is_named(info, name):
        return None, None
    asked = {key: str(model.params[key]) for key in _PRICED_PARAMS if key in model.params}
    special = {key: value for key, value in asked.items() if value not in _STANDARD}
    if special and not any(variant.when == special for variant in info.price_variants or ()):
        return None, info.context_window
    return _price(info.get_prices(datetime.now(UTC), special)), info.context_window


def _is_named(info: ModelInfo, name: str) -> bool:
    """The table also matches by prefix, which would give `X-flash-ultra` the price of `X-flash`."""

    def listed_in_full(text: str) -> bool:
        return info.is_match(text) and not info.is_match(f"{text}~") and not info.is_match(f"~{text}")

    stem = _RELEASE.sub("", name)
    same = stem.replace(".", "-") == _RELEASE.sub("", info.id.lower()).replace(".", "-")
    return same or listed_in_full(name) or listed_in_full(stem)


def _price(listed: ModelPrice) -> Price | None:
    rates = (listed.input_mtok, listed.output_mtok, listed.cache_read_mtok, listed.cache_write_mtok)
    if (
        not (listed.input_mtok and listed.output_mtok)
        or listed.requests_kcount
        or listed.output_reasoning_mtok
    ):
        return None  # no rates, or charges that a Price cannot express
    starts = {tier.start for rate in rates if isinstance(rate, TieredPrices) for tier in rate.tiers}
    price, end = None, None
    for start in sorted({0, *starts}, reverse=True):
        sent, received, read, written = (_above(rate, start) for rate in rates)
        price, end = Price(sent or 0, received or 0, read, written, long_from=end, long=price), start
    return price


def _above(rate: Decimal | TieredPrices | None, tokens: int) -> float | None:
    """The rate for a prompt just longer than `tokens`."""
    if isinstance(rate, TieredPrices):
        rate = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= tokens)][-1]
    return None if rate is None else float(rate)
