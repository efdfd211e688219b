import subprocess
import sys

import genai_prices
import pytest
from genai_prices.data import providers
from hypothesis import given
from hypothesis import strategies as st

from council_flow.providers.prices import billing, cost, described, worst_case
from council_flow.records.spec import Model, Price
from council_flow.records.usage import Usage

TABLES = {
    "openai": "openai",
    "anthropic": "anthropic",
    "gemini": "google",
    "xai": "x-ai",
    "openrouter": "openrouter",
}


@pytest.mark.parametrize(("provider", "table"), TABLES.items())
def test_costs_agree_with_the_table_for_every_priced_model(provider, table):
    listed = next(entry.models for entry in providers if entry.id == table)
    priced = [model for info in listed if (model := described(Model(f"{provider}:{info.id}"))).price]
    assert len(priced) > len(listed) / 2
    for model in priced:
        for size in (10_000, 200_000, 200_001, 900_000):
            theirs = genai_prices.Usage(
                input_tokens=size, output_tokens=700, cache_read_tokens=3000, cache_write_tokens=2000
            )
            expected = genai_prices.calc_price(theirs, model.name, provider_id=table).total_price
            assert cost(model.price, Usage(size, 700, 3000, 2000)) == pytest.approx(float(expected)), model.id


@pytest.mark.parametrize(
    ("release", "family"),
    [
        ("anthropic:claude-sonnet-4-5-20250929", "anthropic:claude-sonnet-4-5"),
        ("anthropic:claude-sonnet-4-20250514", "anthropic:claude-sonnet-4-0"),
        ("openai:gpt-5-nano-2025-08-07", "openai:gpt-5-nano"),
        ("gemini:models/gemini-2.5-pro", "gemini:gemini-2.5-pro"),
        ("xai:grok-4", "xai:grok-4-0709"),
    ],
)
def test_dated_releases_and_aliases_are_priced(release, family):
    assert described(Model(release)).price == described(Model(family)).price is not None


@pytest.mark.parametrize(
    "model",
    [
        Model("openai:no-such-model"),
        Model("anthropic:claude-sonnet-4-5-foo"),
        Model("gemini:gemini-3.6-flash-ultra"),
        Model("gemini:gemma-3"),
        Model("openrouter:perplexity/sonar-deep-research"),
        Model("openai:gpt-5", base_url="http://127.0.0.1:1/v1"),
        Model("openai:gpt-5", params={"service_tier": "platinum"}),
        Model("somebody:gpt-5"),
    ],
)
def test_a_doubtful_price_is_unknown(model):
    assert (described(model).price, billing(described(model))) == (None, "unpriced")


@pytest.mark.parametrize(
    ("model_id", "params"),
    [("openai:gpt-5.6-sol", {"service_tier": "priority"}), ("anthropic:claude-opus-5-5", {"speed": "fast"})],
)
def test_a_dearer_service_has_its_own_price(model_id, params):
    assert described(Model(model_id, params=params)).price.output > described(Model(model_id)).price.output


def test_what_the_spec_says_stands():
    assert described(Model("openai:gpt-4o")).context_window == 128_000
    assert described(Model("openai:gpt-4o", context_window=99)).context_window == 99
    assert described(Model("openai:gpt-4o", price=Price(1, 2))).price == Price(1, 2)
    assert described(Model("local:smollm2")).context_window == 8192


def test_anthropics_cache_writes_are_never_taken_for_plain_input():
    assert described(Model("anthropic:m", price=Price(4, 8))).price.cache_write == 5
    assert described(Model("anthropic:m", price=Price(4, 8, cache_write=4))).price.cache_write == 4


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        *((Model(name), "free") for name in ("local", "ollama:gpt-oss-120b", "host")),
        (Model("openai:gpt-5", price=Price(0, 0)), "free"),
        (Model("openai:m", price=Price(0, 0, cache_write=1)), "priced"),
        (Model("claude-cli:claude-opus-5"), "unmetered"),
        (Model("claude-cli", price=Price(1, 2)), "priced"),
        (Model("ollama:m", price=Price(1, 2)), "priced"),
        (Model("openai:gpt-5"), "priced"),
    ],
)
def test_billing(model, kind):
    assert billing(described(model)) == kind


def test_a_reported_charge_comes_first():
    assert cost(Price(1, 2), Usage(10**6, 10**6)) == 3
    assert cost(Price(1, 2), Usage(10**6, 10**6, usd=0.5)) == 0.5


RATE = st.floats(0, 1000)
COUNT = st.integers(0, 300_000)
FLAT = st.builds(Price, RATE, RATE, st.none() | RATE, st.none() | RATE)
TIERED = st.builds(Price, RATE, RATE, st.none() | RATE, st.none() | RATE, COUNT, FLAT)


@given(FLAT | TIERED, st.builds(Usage, COUNT, COUNT, COUNT, COUNT), COUNT, COUNT)
def test_no_cost_passes_its_worst_case(price, usage, more_input, more_output):
    assert 0 <= cost(price, usage) <= worst_case(price, usage.input + more_input, usage.output + more_output)


def test_a_stated_price_and_a_check_load_no_heavy_library(server):
    program = """
import sys
from council_flow.providers.prices import described
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model, Price
for name in ("openai:m", "anthropic:m"):
    provider_for(described(Model(name, price=Price(1, 2)))).check()
print(sorted({"genai_prices", "openai", "anthropic", "pydantic"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
