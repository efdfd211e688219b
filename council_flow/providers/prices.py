"""What a model charges. An unknown price is `None`, never zero."""

import functools
import os
import re
import runpy
import sys
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from council_flow.model_ids import AGENT_CLIS, ANTHROPIC_API, FREE, HTTP_PROVIDERS, is_loopback
from council_flow.providers import facts
from council_flow.records.spec import Model, Price
from council_flow.records.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices

Billing = Literal["free", "unmetered", "priced", "unpriced"]

_ANTHROPIC_CACHE_WRITE, _ANTHROPIC_CACHE_READ = 1.25, 0.1
_TYPICAL = Price(input=2, output=10)
_DATA = "genai_prices.data"
_TABLE_IDS = {"gemini": "google", "xai": "x-ai", "bedrock": "aws", "vertex": "google"}
_RELEASE = re.compile(r"([-@](\d{8}|\d{4}-\d\d-\d\d|\d\d-\d\d|\d\d-\d{4}|00\d|latest))?(-v\d+:\d+)?$")
_PRICED_PARAMS = ("service_tier", "speed", "inference_geo")
_STANDARD = ("auto", "default", "standard", "standard_only", "global")


def described(model: Model) -> Model:
    """Fill in a model's price and window where they are known. What the spec says stands."""
    if model.provider == "local":
        from council_flow.providers.local.source import window

        return replace(model, context_window=model.context_window or window(model))
    if price := model.price:
        if model.provider in ANTHROPIC_API and price.cache_write is None:
            # We ask for the writes, so billing them as plain input would let a run pass its cap.
            return replace(model, price=replace(price, cache_write=price.input * _ANTHROPIC_CACHE_WRITE))
        return model
    if (
        model.provider not in HTTP_PROVIDERS
        or model.provider == "ollama"
        or is_loopback(model.base_url or "")
    ):
        return model
    price, listed_window = _look_up(model)
    return replace(model, price=price, context_window=model.context_window or listed_window)


def lowest_list_price(model: Model) -> Price | None:
    """The model's list price or, if a tier, a region or a route leaves that unknown, the plain model's."""
    if model.provider not in HTTP_PROVIDERS or model.provider == "ollama":
        return None
    plain = replace(model, params={})
    if model.provider == "openrouter" and not model.name.lower().endswith(":free"):
        plain = replace(plain, id=f"openrouter:{model.name.partition(':')[0]}")
    return _look_up(model)[0] or _look_up(plain, any_region=True)[0]


def billing(model: Model) -> Billing:
    """How a described model's calls are paid for."""
    if price := model.price:
        return "priced" if any((price.input, price.output, price.cache_read, price.cache_write)) else "free"
    # Gemini CLI takes no personal login, so outside an enterprise it bills an API key.
    if model.provider == "gemini-cli" or facts.is_ollama_cloud(model):
        return "unpriced"
    if model.provider in FREE:
        return "free"
    return "unmetered" if model.provider in AGENT_CLIS else "unpriced"


def why_unpriced(model: Model) -> str:
    """Say why a model whose billing is `unpriced` has no price, in words that follow its id."""
    if model.provider == "gemini-cli":
        return "bills an API key, unless you have an enterprise login"
    if facts.is_ollama_cloud(model):
        return "runs in Ollama's cloud, which bills by the token"
    if facts.is_listed(model):
        return "is a current model that the installed price table does not have yet"
    return "is not in the price table"


def cache_rates(model: Model) -> tuple[float, float, float] | None:
    """The likely rates for plain, written and read input, or `None` if no discount is known.

    They say what is worth caching, and never go into a bill. Anthropic's models all have a discount, and
    without warming they would pay for a write on every call, so there a missing rate is assumed.
    """
    anthropic = model.provider in ANTHROPIC_API
    price = model.price or _TYPICAL
    if price.cache_read is None and not anthropic:
        return None
    written = price.cache_write or price.input * (_ANTHROPIC_CACHE_WRITE if anthropic else 1)
    read = price.input * _ANTHROPIC_CACHE_READ if price.cache_read is None else price.cache_read
    return price.input, written, read


def cost(price: Price, usage: Usage) -> float:
    """The charge that the provider reported, else the tokens at `price`."""
    if usage.usd is not None:
        return usage.usd
    tier = _tiers(price, usage.input)[-1]
    read = min(usage.cache_read, usage.input)
    written = min(usage.cache_write, usage.input - read)
    return _total(
        (usage.input - read - written, tier.input),
        (read, tier.input if tier.cache_read is None else tier.cache_read),
        (written, tier.input if tier.cache_write is None else tier.cache_write),
        (usage.output, tier.output),
    )


def worst_case(price: Price, input_tokens: int, output_tokens: int) -> float:
    """The most that a call of at most this many tokens comes to at `price`, however it is cached."""
    return max(
        _total(
            (input_tokens, max(tier.input, tier.cache_read or 0, tier.cache_write or 0)),
            (output_tokens, tier.output),
        )
        for tier in _tiers(price, input_tokens)
    )


def _tiers(price: Price, input_tokens: int) -> list[Price]:
    """Every tier that a prompt of up to `input_tokens` can fall in, shortest first."""
    if price.long and price.long_from is not None and input_tokens > price.long_from:
        return [price, *_tiers(price.long, input_tokens)]
    return [price]


def _total(*items: tuple[int, float]) -> float:
    # Summed exactly, so that rounding cannot lift a cost above its worst case.
    return float(sum(tokens * Fraction(rate) for tokens, rate in items if tokens) / 1_000_000)


def _look_up(model: Model, *, any_region: bool = False) -> tuple[Price | None, int | None]:
    """Find the list price and the window, each `None` unless genai-prices has this very model."""
    name = model.name.lower().removeprefix("models/")
    tables = _tables(model.provider, facts.server_url(model), moved=bool(model.base_url))
    info = tables[0].find_model(name, all_providers=tables) if tables else None
    if info is None or not _is_named(info, name):
        return None, None
    asked = {key: str(model.params[key]) for key in _PRICED_PARAMS if key in model.params}
    special = {key: value for key, value in asked.items() if value not in _STANDARD}
    # The table has only Vertex's global prices, and a region costs more.
    regional = model.provider == "vertex" and os.environ.get("CLOUD_ML_REGION", "") not in ("", "global")
    if (regional and not any_region) or (
        special and not any(variant.when == special for variant in info.price_variants or ())
    ):
        return None, info.context_window
    return _price(info.get_prices(datetime.now(UTC), special)), info.context_window


@functools.lru_cache(maxsize=32)
def _tables(provider: str, url: str, *, moved: bool) -> "list[Provider]":
    """The price list of the server's address, else the provider's unless a spec `moved` it to another.

    The lists that it falls back on follow it. The others take 4 MB, so their module is run and not kept.
    """
    data = vars(sys.modules[_DATA]) if _DATA in sys.modules else runpy.run_module(_DATA)
    tables: list[Provider] = data["providers"]
    own = (table for table in tables if table.id == _TABLE_IDS.get(provider, provider) and not moved)
    found = next((table for table in tables if _serves(table, url)), None) or next(own, None)
    return [found, *(t for t in tables if t.id in (found.fallback_model_providers or ()))] if found else []


def _serves(table: "Provider", url: str) -> bool:
    """Whether a list's pattern covers the whole host, or `api.groq.com.example` would pass for Groq."""
    match = url.startswith("https://") and re.match(table.api_pattern, url)
    return bool(match and match.end() >= len(f"https://{urlsplit(url).netloc}"))


def _is_named(info: "ModelInfo", name: str) -> bool:
    """Whether `info` is this very model. The table alone would price `X-flash-ultra` as `X-flash`."""

    def listed_in_full(text: str) -> bool:
        return info.is_match(text) and not info.is_match(f"{text}~") and not info.is_match(f"~{text}")

    stem = _RELEASE.sub("", name)
    # Bedrock's names begin with a region, which the table has already told apart.
    ours, theirs = (text.rpartition("anthropic.")[2] for text in (stem, _RELEASE.sub("", info.id.lower())))
    same = ours.replace(".", "-") == theirs.replace(".", "-")
    return same or listed_in_full(name) or listed_in_full(stem)


def _price(listed: "ModelPrice") -> Price | None:
    rates = (listed.input_mtok, listed.output_mtok, listed.cache_read_mtok, listed.cache_write_mtok)
    if (
        not (listed.input_mtok and listed.output_mtok)
        or listed.requests_kcount
        or listed.output_reasoning_mtok
    ):
        return None  # no rates, or charges that a Price cannot express
    starts = {tier.start for rate in rates for tier in getattr(rate, "tiers", ())}
    price, end = None, None
    for start in sorted({0, *starts}, reverse=True):
        sent, received, read, written = (_above(rate, start) for rate in rates)
        price, end = Price(sent or 0, received or 0, read, written, long_from=end, long=price), start
    return price


def _above(rate: "Decimal | TieredPrices | None", tokens: int) -> float | None:
    """The rate for a prompt just longer than `tokens`."""
    if not isinstance(rate, Decimal | None):
        rate = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= tokens)][-1]
    return None if rate is None else float(rate)
