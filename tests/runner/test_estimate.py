from pathlib import Path

import pytest

from tests.runner.councils import TOPIC, billed, write_spec
from tests.support.server import Response, tokens


def by_id(parts):
    return {part["id"]: part for part in parts}


def test_it_counts_options_growth_and_the_synthesis_by_round_and_by_model(ask, project):
    spec = write_spec(rounds=["one", {"id": "two", "ballot": "vote"}], options="auto")
    ahead = ask("estimate", spec, TOPIC)
    rounds, models = by_id(ahead.rounds), by_id(ahead.models)
    assert [(name, part["calls"]) for name, part in rounds.items()] == [
        ("options", 1),
        ("one", 3),
        ("two", 3),
        ("synthesis", 1),
    ]
    assert {name[-1]: part["calls"] for name, part in models.items()} == dict.fromkeys("zabc", 2)
    assert (
        rounds["two"]["input_tokens"]
        > rounds["one"]["input_tokens"] + 3 * rounds["one"]["output_tokens"] - 99
    )
    for parts in (rounds, models):
        assert sum(part["worst_usd"] for part in parts.values()) == pytest.approx(ahead.worst_usd)
    assert ahead.expected_usd == pytest.approx((2 * ahead.input_tokens + 10 * ahead.output_tokens) / 1e6)
    assert [path.name for path in project.iterdir()] == [spec]


def test_replies_of_the_target_length_cost_about_what_was_expected(ask, server, start):
    server.script = lambda seen: None if seen.schema else "word. " * 187
    ahead = ask("estimate", write_spec(), TOPIC)
    start("c.yaml")
    sent = sum(tokens(seen.system + seen.prompt) for seen in server.requests)
    assert ahead.input_tokens == pytest.approx(sent, rel=0.2)
    assert billed(server) == pytest.approx(ahead.expected_usd, rel=0.2)


def test_replies_at_their_limit_cost_no_more_than_the_worst_case(ask, server, start):
    server.script = lambda seen: None if seen.schema else Response("abc " * seen.max_tokens, piece=9999)
    ahead = ask("estimate", write_spec(), TOPIC)
    assert start("c.yaml").status == "complete"
    assert 0.8 * ahead.worst_usd < billed(server) + 0.04 and billed(server) <= ahead.worst_usd


def test_the_specs_price_comes_before_the_list_price(ask):
    def cost(price):
        return ask("estimate", write_spec(every={"id": "openai:gpt-5", "price": price}), TOPIC).expected_usd

    assert 0 < cost(None) < cost({"input": 500, "output": 500})


def test_unknown_prices_are_never_a_partial_sum_and_refuse_a_cap(ask, council, server, start, advance):
    spec = write_spec("abcde", ["one"], models={name: {"price": None} for name in "abc"})
    ahead = ask("estimate", spec, TOPIC)
    assert (ahead.expected_usd, ahead.worst_usd, ahead.known) == (None, None, False)
    assert by_id(ahead.models)["openai:d"]["worst_usd"] > 0
    total = next(
        line for line in council("estimate", spec, TOPIC).stdout.split("\n") if line.startswith("Total")
    )
    assert total.split()[-2:] == ["unknown", "unknown"]

    refused = start(spec, "--max-usd", "100")
    assert (refused.code, server.requests, Path("run").exists()) == (2, [], False)
    assert "openai:a, openai:b, openai:c" in refused.error["message"]
    assert ask("run", spec, TOPIC, "--run-dir", "run").status == "awaiting-consent"
    assert (advance("-y", "--max-usd", "100").code, server.requests) == (2, [])
    result = advance("-y")
    assert (result.status, result.cost["usd"], result.cost["known"]) == ("complete", None, False)


@pytest.mark.parametrize(
    ("model", "billing"),
    [
        ({"id": "local"}, "free"),
        ({"id": "ollama:m"}, "free"),
        ({"id": "openai:m", "price": {"input": 0, "output": 0}}, "free"),
        ({"id": "claude-cli"}, "unmetered"),
        ({"id": "claude-cli", "price": {"input": 1, "output": 1}}, "priced"),
        ({"id": "openai:gpt-5", "base_url": "http://127.0.0.1:1/v1"}, "unpriced"),
    ],
)
def test_what_is_free(ask, council, model, billing):
    spec = write_spec("a", ["one"], every={"price": None, **model})
    assert ask("estimate", spec, TOPIC).billing == billing
    assert {"priced": "$", "unpriced": "unknown"}.get(billing, billing) in council(
        "estimate", spec, TOPIC
    ).stdout


def test_it_warns_of_a_cap_that_is_too_low_and_of_a_paid_fallback(council):
    spec = write_spec(models={"a": {"fallback": ["f"]}, "f": {}})
    text = council("estimate", spec, TOPIC, "--max-usd", "0.01", "--max-calls", "2").stdout
    assert all(words in text for words in ("not expected to fit", "openai:f", "cap of 2 calls"))
