"""`estimate`."""

from typing import Any

import click

from council_flow.api.starting import set_up
from council_flow.cli import options as o
from council_flow.cli.output import emit, emit_json, table
from council_flow.cli.shaping import plan_for
from council_flow.cost.budget import costs_money
from council_flow.cost.estimate import Estimate, estimate, priced
from council_flow.plan.discussion import Discussion
from council_flow.providers import prices
from council_flow.records.spec import Budget
from council_flow.text import count, dollars, price_tag


@click.command("estimate")
@click.argument("spec")
@click.argument("topic", required=False)
@o.topic_options
@o.shaping_options
@o.cap_options
@o.reuse_options
@o.json_option
def command(spec: str, **flags: Any) -> None:
    """Show what a run would cost, by round and by model. Needs no key, and calls nothing."""
    plan, setup = set_up(plan_for(spec, flags), **o.picked(flags, *o.SETUP))
    ahead = estimate(Discussion(priced(plan)), setup.recorded)
    if flags["as_json"]:
        emit_json({"version": 1, **ahead.to_dict()})
    else:
        emit(estimate_text(ahead, plan.budget))


def estimate_text(ahead: Estimate, budget: Budget) -> str:
    heading = ["Calls", "Tokens in", "Tokens out", "Expected", "Worst case"]
    rows = [
        ["Round", *heading],
        *(_row(*pair) for pair in ahead.by_round().items()),
        [""] * 6,
        ["Model", *heading],
        *(_row(*pair) for pair in ahead.by_model().items()),
        [""] * 6,
        _row("Total", ahead),
    ]
    return "\n".join([table(rows), "", *_remarks(ahead, budget)]).rstrip()


def _row(name: str, part: Estimate) -> list[str]:
    summary = part.summary()
    money = [price_tag(usd, part.billing) for usd in (part.expected_usd, part.worst_usd)]
    numbers = [f"{summary[key]:,}" for key in ("calls", "input_tokens", "output_tokens")]
    return [name, *numbers, *money]


def _remarks(ahead: Estimate, budget: Budget) -> list[str]:
    remarks = []
    if reused := sum(item.reused for item in ahead.items):
        remarks.append(f"{count(reused, 'turn')} of the earlier run can be reused at no cost.")
    if any(item.called and prices.billing(item.model) == "unmetered" for item in ahead.items):
        remarks.append("Unmetered calls use an agent CLI's subscription, and count only against --max-calls.")
    models = [model for item in ahead.items if item.called for model in (item.model, *item.fallbacks)]
    if unpriced := dict.fromkeys(model.id for model in models if prices.billing(model) == "unpriced"):
        remarks.append(
            f"No price is known for {', '.join(unpriced)}. Give one with `price` under the spec's models."
        )
    if overflow := next((item for item in ahead.items if item.overflow), None):
        remarks.append(f"This would be refused: in {overflow.turn}, {overflow.overflow}.")
    if spare := dict.fromkeys(m.id for item in ahead.items for m in item.fallbacks if costs_money(m)):
        remarks.append(f"A fallback that costs money may be called: {', '.join(spare)}.")
    if ahead.paid:
        remarks.append("The worst case has every reply at its token limit. Retries and fallbacks are extra.")
        remarks.append(_cap(ahead, budget.max_usd))
    if budget.max_calls is not None and ahead.calls > budget.max_calls:
        remarks.append(f"The cap of {count(budget.max_calls, 'call')} will stop the run before its end.")
    return remarks


def _cap(ahead: Estimate, max_usd: float | None) -> str:
    if max_usd is None:
        return "No cap is set (--max-usd)."
    cap = f"The cap is {dollars(max_usd)}."
    if ahead.worst_usd is None:
        return f"{cap} A run with a cap needs every price."
    for step, part in ahead.by_round().items():
        if (part.worst_usd or 0.0) > max_usd:
            return f"{cap} It may stop the run before {step}: a round starts only if its worst case fits."
    return cap
