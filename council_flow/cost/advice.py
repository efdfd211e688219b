"""What to tell a user about an estimate and about a cap that is too low."""

import math
from collections.abc import Container
from dataclasses import replace

from council_flow.cost.budget import costs_money
from council_flow.cost.estimate import Estimate, remaining
from council_flow.cost.stated_prices import how_to_price, unpriced_models
from council_flow.journal.state import State
from council_flow.model_ids import TAKES_NO_EFFORT
from council_flow.providers import catalog, prices
from council_flow.records.spec import Budget
from council_flow.text import count, dollars


def estimate_remarks(ahead: Estimate, budget: Budget, spent: tuple[float, int]) -> list[str]:
    """Sentences on what the figures leave out, and on whether the caps will let the run end."""
    remarks = []
    if reused := sum(item.reused for item in ahead.items):
        remarks.append(f"{count(reused, 'turn')} of the earlier run can be reused at no cost.")
    if conditions := {item.step: item.condition for item in ahead.items if item.condition}:
        least = ahead.unconditional()
        rounds = "; ".join(f"{step} runs only {condition}" for step, condition in conditions.items())
        cost = f" and {dollars(least.expected_usd)}" if least.expected_usd else ""
        remarks.append(f"The total is the most: {rounds}. The least is {count(least.calls, 'call')}{cost}.")
    if any(item.called and prices.billing(item.model) == "unmetered" for item in ahead.items):
        remarks.append("Unmetered calls use an agent CLI's subscription, and count only against --max-calls.")
    models = [model for item in ahead.items if item.called for model in (item.model, *item.fallbacks)]
    if unpriced := [model for model in models if prices.billing(model) == "unpriced"]:
        advice = how_to_price(unpriced[0])
        remarks.append(f"No price is known for {unpriced_models(unpriced)}. To give one, {advice}.")
    if overflow := next((item for item in ahead.items if item.overflow), None):
        remarks.append(f"This would be refused: in {overflow.turn}, {overflow.overflow}.")
    if spare := dict.fromkeys(m.id for item in ahead.items for m in item.fallbacks if costs_money(m)):
        remarks.append(f"A fallback that costs money may be called: {', '.join(spare)}.")
    if assumed := {item.model.id: item.reasoning for item in ahead.items if item.reasoning and item.paid}:
        each = ", ".join(f"{tokens:,} for {model}" for model, tokens in assumed.items())
        remarks.append(
            f"The expected cost assumes these tokens of reasoning a call: {each}. See --reasoning."
        )
    if ahead.paid:
        remarks.append("The worst case has every reply at its token limit. Retries and fallbacks are extra.")
        cap = (
            "No cap is set (--max-usd)."
            if budget.max_usd is None
            else f"The cap is {dollars(budget.max_usd)}."
        )
        unknown = budget.max_usd is not None and ahead.worst_usd is None
        remarks.append(f"{cap} A run with a cap needs every price." if unknown else cap)
    return [*remarks, *estimate_warnings(ahead, budget, spent)]


def estimate_warnings(ahead: Estimate, budget: Budget, spent: tuple[float, int]) -> list[str]:
    """Sentences on why the run may not end, or not under its cap. `spent` is its dollars and calls so far."""
    warnings = model_warnings(ahead)
    if budget.max_usd is not None and ahead.expected_usd:
        warnings += _will_not_fit(ahead.where(lambda item: not item.optional), budget.max_usd, spent[0])
    if budget.max_calls is not None and ahead.calls and spent[1] + ahead.calls > budget.max_calls:
        warnings.append(f"The cap of {count(budget.max_calls, 'call')} will stop the run before its end.")
    return warnings


def model_warnings(ahead: Estimate) -> list[str]:
    """Sentences on the models that have ended, that ignore `reasoning`, or whose cost cannot be bounded."""
    called = [item for item in ahead.items if item.called]
    models = {(m.id, m.base_url): m for item in called for m in (item.model, *item.fallbacks)}.values()
    ended = [f"{end.warning(m)} Choose another with -m." for m in models if (end := catalog.retirement(m))]
    no_effort = [
        f"{m.id} takes no reasoning effort, and keeps its own."
        for m in models
        if m.reasoning and m.provider in TAKES_NO_EFFORT
    ]
    unbounded = [
        f"The cost of {model} cannot be bounded, because its reasoning is billed on top of the token limit. "
        f"The worst case and the cap allow {tokens:,} tokens a call for it."
        for model, tokens in {item.model.id: item.allowance for item in called if item.allowance}.items()
    ]
    return [*ended, *no_effort, *unbounded]


def _will_not_fit(ahead: Estimate, max_usd: float, spent: float) -> list[str]:
    uncached = Estimate(tuple(replace(item, projected=item.expected or 0.0) for item in ahead.items))
    if (needs := spent + uncached.needs_usd) <= max_usd + 1e-9:
        return []
    unless = (
        ", unless caching or brief reasoning lowers its cost" if spent + ahead.needs_usd <= max_usd else ""
    )
    return [
        f"This run is not expected to fit under its cap of {dollars(max_usd)}{unless}. "
        f"Give it --max-usd {_rounded_up(needs)} or more, or choose a cheaper model."
    ]


def _rounded_up(usd: float) -> str:
    return f"{math.ceil(round(usd * 100, 6)) / 100:.2f}"


def sufficient_caps(state: State, due: Container[str]) -> str:
    """Flags that raise each cap which is too low, so that it covers the rest of the run at worst.

    `due` holds the ids of the steps that the cap stopped.
    """
    ahead = remaining(state)
    # A retry with more room, or a dearer fallback, needs more than the estimate holds.
    refused = state.stopped.needs if state.stopped and state.stopped.cap == "usd" else None
    later = ahead.where(lambda item: item.step not in due)
    most = max(state.charged + (ahead.worst_usd or 0.0), (refused or 0.0) + (later.worst_usd or 0.0))
    calls = len(state.calls) + ahead.calls
    flags = []
    if state.budget.max_usd is not None and most > state.budget.max_usd:
        flags.append(f"--max-usd {_rounded_up(most)}")
    if state.budget.max_calls is not None and calls > state.budget.max_calls:
        flags.append(f"--max-calls {calls}")
    return " ".join(flags)
