"""What to tell a user about an estimate and about a cap that is too low."""

import math
from collections.abc import Container, Iterator

from msgspec.structs import replace

from council_flow.cost.budget import calls_made, costs_money
from council_flow.cost.estimate import CostEstimate, remaining
from council_flow.cost.stated_prices import how_to_price, unpriced_models
from council_flow.journal.state import State
from council_flow.model_ids import TAKES_NO_EFFORT
from council_flow.providers import catalog, prices
from council_flow.records.conditions import in_plain_words
from council_flow.records.spec import Budget, Model
from council_flow.text import count, dollars

_MOST_NAMED_ROUNDS = 4
"""Past this many rounds that may not run, as in a map, they are counted and not named."""


def estimate_remarks(ahead: CostEstimate, budget: Budget, spent: tuple[float, int]) -> list[str]:
    """Return sentences on what an estimate leaves out, and on whether the caps will let the run end.

    The list ends with `estimate_warnings`. `spent` is the run's dollars and calls so far.
    """
    return [
        *_remarks_on_turns(ahead),
        *_remarks_on_models(ahead),
        *_remarks_on_the_cap(ahead, budget),
        *estimate_warnings(ahead, budget, spent),
    ]


def _remarks_on_turns(ahead: CostEstimate) -> Iterator[str]:
    """Yield sentences on the turns that are reused, on web searches, and on the rounds that may not run."""
    reused = sum(item.reused for item in ahead.items)
    if reused:
        yield f"{count(reused, 'turn')} of the earlier run can be reused at no cost."
    if ahead.search_usd:
        searches = sum(item.searches for item in ahead.items)
        yield f"The total includes {dollars(ahead.search_usd)} for web searches, at most {searches:,}."
    conditions = _conditions_in_words(ahead)
    if conditions:
        least = ahead.unconditional()
        cost = f" and {dollars(least.expected_usd)}" if least.expected_usd else ""
        yield (
            f"The total counts calls that may not be needed: {'; '.join(conditions)}. "
            f"The least is {count(least.calls, 'call')}{cost}."
        )


def _conditions_in_words(ahead: CostEstimate) -> list[str]:
    """Return a clause for each condition that some calls depend on, naming the rounds that it governs."""
    steps_by_condition: dict[str, dict[str, None]] = {}
    for item in ahead.items:
        if item.condition and not item.if_it_looks_up:
            steps_by_condition.setdefault(item.condition, {})[item.step] = None
    clauses = []
    if any(item.if_it_looks_up for item in ahead.items):
        clauses.append("a seat is called a second time only if it asks for lookups")
    for condition, steps in steps_by_condition.items():
        rounds = ", ".join(steps) if len(steps) <= _MOST_NAMED_ROUNDS else count(len(steps), "round")
        verb = "runs" if len(steps) == 1 else "run"
        clauses.append(f"{rounds} {verb} only {in_plain_words(condition)}")
    return clauses


def _remarks_on_models(ahead: CostEstimate) -> Iterator[str]:
    """Yield sentences on costs that are left out or only assumed, and on a prompt that fits no model."""
    if any(item.called and prices.billing(item.model) == "unmetered" for item in ahead.items):
        yield "Unmetered calls use an agent CLI's subscription, and count only against --max-calls."
    unpriced = [model for model in _callable_models(ahead) if prices.billing(model) == "unpriced"]
    if unpriced:
        yield f"No price is known for {unpriced_models(unpriced)}. To give one, {how_to_price(unpriced[0])}."
    too_long = [item for item in ahead.items if item.overflow]
    if too_long:
        yield f"This would be refused: in {too_long[0].turn}, {too_long[0].overflow}."
    paid_fallbacks: list[str] = []
    for item in ahead.items:
        paid_fallbacks += [model.id for model in item.fallbacks if costs_money(model)]
    if paid_fallbacks:
        yield f"A fallback that costs money may be called: {', '.join(dict.fromkeys(paid_fallbacks))}."
    assumed = {item.model.id: item.reasoning for item in ahead.items if item.reasoning and item.paid}
    if assumed:
        by_model = ", ".join(f"{tokens:,} for {model_id}" for model_id, tokens in assumed.items())
        yield f"The expected cost assumes this many reasoning tokens per call: {by_model}. See --reasoning."


def _remarks_on_the_cap(ahead: CostEstimate, budget: Budget) -> Iterator[str]:
    """Yield the sentences that explain the worst case and the cap, if any call is paid for."""
    if not ahead.paid:
        return
    yield "The worst case has every reply at its token limit. Retries and fallbacks are extra."
    if budget.max_usd is None:
        yield "No cap is set (--max-usd)."
    elif ahead.worst_usd is None:
        yield f"The cap is {dollars(budget.max_usd)}. A run with a cap needs every price."
    else:
        yield f"The cap is {dollars(budget.max_usd)}."


def estimate_warnings(ahead: CostEstimate, budget: Budget, spent: tuple[float, int]) -> list[str]:
    """Return `model_warnings`, and a warning for each cap that may stop the run before its end.

    `spent` is the run's dollars and calls so far.
    """
    spent_usd, spent_calls = spent
    warnings = model_warnings(ahead)
    if budget.max_usd is not None and ahead.expected_usd:
        required = ahead.where(lambda item: not item.optional)
        warnings += _warn_of_low_cap(required, budget.max_usd, spent_usd)
    if budget.max_calls is not None and ahead.calls and spent_calls + ahead.calls > budget.max_calls:
        warnings.append(f"The cap of {count(budget.max_calls, 'call')} will stop the run before its end.")
    return warnings


def model_warnings(ahead: CostEstimate) -> list[str]:
    """Return a warning for each model that is retired, ignores `reasoning`, or has no bound on its cost."""
    models = {(model.id, model.base_url): model for model in _callable_models(ahead)}.values()
    warnings = []
    for model in models:
        if retirement := catalog.retirement(model):
            warnings.append(f"{retirement.warning(model)} Choose another with -m.")
    for model in models:
        if model.reasoning and model.provider in TAKES_NO_EFFORT:
            warnings.append(f"{model.id} takes no reasoning effort, and keeps its own.")
    allowances = {item.model.id: item.allowance for item in ahead.items if item.called and item.allowance}
    for model_id, tokens in allowances.items():
        warnings.append(
            f"The cost of {model_id} cannot be bounded, because its reasoning is billed on top of the token "
            f"limit. The worst case and the cap allow {tokens:,} tokens a call for it."
        )
    return warnings


def _callable_models(ahead: CostEstimate) -> Iterator[Model]:
    """Yield the model and the fallbacks of every turn that needs a call."""
    for item in ahead.items:
        if item.called:
            yield item.model
            yield from item.fallbacks


def _warn_of_low_cap(ahead: CostEstimate, max_usd: float, spent: float) -> list[str]:
    """Return one warning if `spent` and the turns' expected, uncached cost exceed the cap, or else []."""
    uncached = CostEstimate(tuple(replace(item, projected=item.expected or 0.0) for item in ahead.items))
    needed = spent + uncached.needs_usd
    if needed <= max_usd + 1e-9:
        return []
    may_fit = spent + ahead.needs_usd <= max_usd
    unless = ", unless caching or brief reasoning lowers its cost" if may_fit else ""
    return [
        f"This run is not expected to fit under its cap of {dollars(max_usd)}{unless}. "
        f"Give it --max-usd {_rounded_up(needed)} or more, or choose a cheaper model."
    ]


def _rounded_up(usd: float) -> str:
    """Round dollars up to a whole cent, and format them with two decimals and no `$`."""
    return f"{math.ceil(round(usd * 100, 6)) / 100:.2f}"


def sufficient_caps(state: State, due: Container[str]) -> str:
    """Return flags that raise each cap which is too low for the rest of the run at worst, or "" if none is.

    `due` holds the ids of the steps that the cap stopped.
    """
    ahead = remaining(state)
    # A retry with more room, or a more expensive fallback, needs more than the estimate holds.
    refused = state.stopped.needs if state.stopped and state.stopped.cap == "usd" else None
    later = ahead.where(lambda item: item.step not in due)
    most = max(state.charged + (ahead.worst_usd or 0.0), (refused or 0.0) + (later.worst_usd or 0.0))
    calls = calls_made(state) + ahead.calls
    flags = []
    if state.budget.max_usd is not None and most > state.budget.max_usd:
        flags.append(f"--max-usd {_rounded_up(most)}")
    if state.budget.max_calls is not None and calls > state.budget.max_calls:
        flags.append(f"--max-calls {calls}")
    return " ".join(flags)
