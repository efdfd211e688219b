"""The changes that a reviewer should not miss: where text goes, what may be spent, what breaks a caller."""

from collections.abc import Callable, Iterable, Iterator
from urllib.parse import urlsplit

from council_flow.cost.estimate import Estimate
from council_flow.model_ids import HOST, is_loopback
from council_flow.plan.records import Plan
from council_flow.text import count, dollars


def warnings(before: Plan | None, after: Plan, cost: Estimate) -> Iterator[str]:
    """One sentence for each risk that the new plan brings."""

    def new(listed: Callable[[Plan], Iterable[str]]) -> str:
        return _only_in(listed(after), listed(before) if before else ())

    if places := new(_destinations):
        yield f"Prompts now go to {places}."
    if keys := new(_keys):
        yield f"Secrets are now read from the environment and sent: {keys}."
    if files := new(lambda plan: (document.name for document in plan.documents)):
        yield f"Models now get these files: {files}."
    if prices := new(_prices):
        yield f"The spec sets a new price, which the cap relies on: {prices}."
    if before:
        yield from _loosened(before, after)
        yield from _breaking(before, after)
    yield from _unaffordable(after, cost)


def _only_in(these: Iterable[str], those: Iterable[str]) -> str:
    known = set(those)
    return ", ".join(each for each in dict.fromkeys(these) if each not in known)


def _destinations(plan: Plan) -> Iterator[str]:
    for model in plan.models:
        if model.base_url:
            allowed = "" if is_loopback(model.base_url) else " (a run needs --allow-host)"
            yield f"{urlsplit(model.base_url).netloc.rpartition('@')[2]}{allowed}"
        elif model.provider not in ("local", HOST):
            yield model.provider


def _keys(plan: Plan) -> Iterator[str]:
    return (f"{m.api_key_env} to {m.base_url or m.provider}" for m in plan.models if m.api_key_env)


def _prices(plan: Plan) -> Iterator[str]:
    for model in plan.models:
        if model.price:
            yield f"{model.id} at ${model.price.input:g} in and ${model.price.output:g} out"


def _loosened(before: Plan, after: Plan) -> Iterator[str]:
    was, now = before.budget, after.budget
    if was.max_usd is not None and now.max_usd is None:
        yield f"The cap of {dollars(was.max_usd)} is removed."
    elif was.max_usd is not None and now.max_usd is not None and now.max_usd > was.max_usd:
        yield f"The cap rises from {dollars(was.max_usd)} to {dollars(now.max_usd)}."
    if was.max_calls is not None and now.max_calls is None:
        yield f"The cap of {count(was.max_calls, 'call')} is removed."
    elif was.max_calls is not None and now.max_calls is not None and now.max_calls > was.max_calls:
        yield f"The cap rises from {was.max_calls:,} to {count(now.max_calls, 'call')}."
    if (was.confirm, now.confirm) == ("each-round", "once"):
        yield "Consent is now asked once, not before each round."


def _breaking(before: Plan, after: Plan) -> Iterator[str]:
    was, now = (() if plan.options == "auto" else plan.options for plan in (before, after))
    if options := _only_in(was, now):
        yield f"--fail-on can no longer name: {options}."
    if sections := _only_in(*((section.id for section in plan.format.sections) for plan in (before, after))):
        yield f"result.json loses these sections: {sections}."
    if inputs := _only_in(before.inputs, after.inputs):
        yield f"--set can no longer name: {inputs}."


def _unaffordable(plan: Plan, cost: Estimate) -> Iterator[str]:
    budget, expected = plan.budget, cost.expected_usd
    if budget.max_usd is not None and expected is None:
        yield "There is a cap, but not every model has a known price, so a run would refuse to start."
    elif budget.max_usd is not None and expected is not None and expected > budget.max_usd:
        yield f"The expected cost, {dollars(expected)}, is above the cap of {dollars(budget.max_usd)}."
    if budget.max_calls is not None and cost.calls > budget.max_calls:
        yield f"The plan has {count(cost.calls, 'call')}, more than the cap of {budget.max_calls:,}."
    if item := next((item for item in cost.items if item.overflow), None):
        yield f"A run would be refused: in {item.turn}, {item.overflow}."
