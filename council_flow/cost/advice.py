"""What to tell a user about an estimate and about a cap that is too low."""

import math
from collections.abc import Container

from council_flow.cost.budget import costs_money
from council_flow.cost.estimate import Estimate, remaining
from council_flow.cost.stated_prices import how_to_price
from council_flow.journal.state import State
from council_flow.providers import prices
from council_flow.records.spec import Budget
from council_flow.text import count, dollars


def estimate_remarks(ahead: Estimate, budget: Budget) -> list[str]:
    """Sentences on what the figures leave out, and on whether the caps will let the run end."""
    remarks = []
    if reused := sum(item.reused for item in ahead.items):
        remarks.append(f"{count(reused, 'turn')} of the earlier run can be reused at no cost.")
    if any(item.called and prices.billing(item.model) == "unmetered" for item in ahead.items):
        remarks.append("Unmetered calls use an agent CLI's subscription, and count only against --max-calls.")
    models = [model for item in ahead.items if item.called for model in (item.model, *item.fallbacks)]
    if unpriced := {model.id: model for model in models if prices.billing(model) == "unpriced"}:
        advice = how_to_price(next(iter(unpriced.values())))
        remarks.append(f"No price is known for {', '.join(unpriced)}. To give one, {advice}.")
    if overflow := next((item for item in ahead.items if item.overflow), None):
        remarks.append(f"This would be refused: in {overflow.turn}, {overflow.overflow}.")
    if spare := dict.fromkeys(m.id for item in ahead.items for m in item.fallbacks if costs_money(m)):
        remarks.append(f"A fallback that costs money may be called: {', '.join(spare)}.")
    if ahead.paid:
        remarks.append("The worst case has every reply at its token limit. Retries and fallbacks are extra.")
        remarks.append(_cap_remark(ahead, budget.max_usd))
    if budget.max_calls is not None and ahead.calls > budget.max_calls:
        remarks.append(f"The cap of {count(budget.max_calls, 'call')} will stop the run before its end.")
    return remarks


def _cap_remark(ahead: Estimate, max_usd: float | None) -> str:
    if max_usd is None:
        return "No cap is set (--max-usd)."
    cap = f"The cap is {dollars(max_usd)}."
    if ahead.worst_usd is None:
        return f"{cap} A run with a cap needs every price."
    for step, part in ahead.by_round().items():
        if (part.worst_usd or 0.0) > max_usd:
            return f"{cap} It may stop the run before {step}: a round starts only if its worst case fits."
    return cap


def sufficient_caps(state: State, due: Container[str]) -> str:
    """Flags that raise each cap which is too low, so that it covers the rest of the run at worst.

    `due` holds the ids of the steps that the cap stopped.
    """
    ahead = remaining(state)
    # A retry with more room, or a dearer fallback, needs more than the estimate holds.
    refused = state.stopped.needs if state.stopped and state.stopped.cap == "usd" else None
    later = Estimate(tuple(item for item in ahead.items if item.step not in due))
    most = max(state.charged + (ahead.worst_usd or 0.0), (refused or 0.0) + (later.worst_usd or 0.0))
    usd = math.ceil(most * 100) / 100
    calls = len(state.calls) + ahead.calls
    flags = []
    if state.budget.max_usd is not None and usd > state.budget.max_usd:
        flags.append(f"--max-usd {usd:.2f}")
    if state.budget.max_calls is not None and calls > state.budget.max_calls:
        flags.append(f"--max-calls {calls}")
    return " ".join(flags)
