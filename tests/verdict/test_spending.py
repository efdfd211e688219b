"""What result.json says a run cost."""

import pytest

from council_flow.cost.spending import spending
from council_flow.journal.log import read_state
from council_flow.records.usage import Usage
from tests.support.server import Response

PRICED = "models:\n  default: {id: 'openai:m', price: {input: 10, output: 100, cache_read: 1}%s}\n"


def with_usage(server, cast, usage):
    server.script = lambda seen: Response(cast(seen), usage=usage(seen))


def test_cost_tokens_and_cache_savings_add_up(hold, cast, server, project):
    with_usage(server, cast, lambda seen: Usage(input=100, output=10, cache_read=50))
    result = hold(extra=PRICED % "").result
    assert result["cost"] == {"usd": 0.01085, "known": True, "held_usd": 0, "unmetered_calls": 0}
    assert (result["tokens"]["input"], result["tokens"]["cache_read"]) == (700, 350)
    spent = spending(read_state(project / "r"))
    assert {seat: bill.calls for seat, bill in spent.by_seat.items()} == {
        "ann": 2,
        "bob": 2,
        "cy": 2,
        "chair": 1,
    }
    assert list(spent.by_round) == ["opening", "final", "synthesis"]
    assert spent.cache_saved == pytest.approx(7 * 50 * 9e-6)


def test_one_unpriced_model_makes_the_cost_unknown(hold):
    cost = hold("-m", "cy=openai:no-such-price", extra=PRICED % "").result["cost"]
    assert (cost["usd"], cost["known"]) == (None, False)


def test_a_call_that_reports_no_usage_is_held_apart(hold, cast, server):
    with_usage(server, cast, lambda seen: cast.seat(seen) is not None and Usage(input=100, output=10))
    cost = hold(extra=PRICED % "").result["cost"]
    assert (cost["usd"], cost["known"]) == (0.012, False)
    assert cost["held_usd"] > 0.002


def test_a_substitution_is_named_with_its_cause(hold, cast):
    retired = Response(status=404, error="model retired")
    cast.interfere = lambda seen, seat: retired if (seen.model, seat) == ("m", 2) else None
    held = hold(extra=PRICED % ", fallback: ['openai:gpt-5-mini']")
    first, _ = held.result["caveats"]["substitutions"]
    assert (first["turn"], first["planned"], first["used"]) == ("opening.cy", "openai:m", "openai:gpt-5-mini")
    assert "model retired" in first["reason"]
    assert held.result["caveats"]["one_model"] is None
    assert "gpt-5-mini" in held.report
