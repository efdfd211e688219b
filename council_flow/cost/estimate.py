"""What the rest of a run will cost, from its rendered prompts."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any

from council_flow.cost.budget import costs_money, most_input, worst_case
from council_flow.cost.stated_prices import with_believed_price
from council_flow.journal.state import State
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan, is_host
from council_flow.prompting.dry_run import planned_prompts
from council_flow.prompting.render import Prompt
from council_flow.providers import prices
from council_flow.records.messages import Message
from council_flow.records.spec import Model
from council_flow.records.usage import Usage


@dataclass(frozen=True)
class Item:
    """One turn, answered at the first attempt."""

    turn: str
    step: str
    model: Model
    called: bool
    """False for a host's turn and a reused one."""
    reused: bool
    paid: bool
    """Whether its model or a fallback may cost money."""
    tokens: Usage
    expected: float | None
    worst: float | None
    overflow: str | None
    """Why no model of its chain has room for the prompt."""
    fallbacks: tuple[Model, ...] = ()


@dataclass(frozen=True)
class Estimate:
    """Expected cost: replies of the target length, nothing cached. Worst: every reply at its token limit."""

    items: tuple[Item, ...]

    @property
    def calls(self) -> int:
        return sum(item.called for item in self.items)

    @property
    def paid(self) -> bool:
        return any(item.paid for item in self.items)

    @property
    def expected_usd(self) -> float | None:
        return _total([item.expected for item in self.items])

    @property
    def worst_usd(self) -> float | None:
        return _total([item.worst for item in self.items])

    @property
    def billing(self) -> str:
        """The dearest way in which any of its calls is billed."""
        kinds = {prices.billing(item.model) for item in self.items if item.called}
        return next((kind for kind in ("unpriced", "priced", "unmetered") if kind in kinds), "free")

    def by_round(self) -> dict[str, "Estimate"]:
        return self._grouped(lambda item: item.step)

    def by_model(self) -> dict[str, "Estimate"]:
        return self._grouped(lambda item: item.model.id)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.summary(),
            "rounds": [{"id": step, **part.summary()} for step, part in self.by_round().items()],
            "models": [{"id": model, **part.summary()} for model, part in self.by_model().items()],
        }

    def _grouped(self, key: Callable[[Item], str]) -> dict[str, "Estimate"]:
        groups: dict[str, list[Item]] = {}
        for item in self.items:
            groups.setdefault(key(item), []).append(item)
        return {name: Estimate(tuple(items)) for name, items in groups.items()}

    def summary(self) -> dict[str, Any]:
        return {
            "calls": self.calls,
            "reused": sum(item.reused for item in self.items),
            "input_tokens": sum(item.tokens.input for item in self.items),
            "output_tokens": sum(item.tokens.output for item in self.items),
            "expected_usd": self.expected_usd,
            "worst_usd": self.worst_usd,
            "known": self.expected_usd is not None,
            "billing": self.billing,
        }


def _total(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known, 0.0) if len(known) == len(amounts) else None


def priced(plan: Plan) -> Plan:
    """The plan with each model's price and window filled in where they are known."""
    described = [(model, prices.described(with_believed_price(model))) for model in plan.models]
    return plan.with_models(lambda model: next((new for old, new in described if old == model), model))


def overflow(model: Model, input_tokens: int, output_tokens: int) -> str | None:
    if model.context_window is None or input_tokens + output_tokens <= model.context_window:
        return None
    return (
        f"a prompt of about {input_tokens:,} tokens and its reply do not fit "
        f"the {model.context_window:,}-token window of {model.id}"
    )


def estimate(
    discussion: Discussion, recorded: Mapping[str, Message], steps: Container[str] | None = None
) -> Estimate:
    """The turns still to come in a priced plan, or only those of the given rounds and nodes."""
    unwritten: dict[str, tuple[int, int]] = {}
    items = []
    for planned in planned_prompts(discussion, recorded, steps):
        prompt, turn = planned.prompt, planned.prompt.turn
        # A placeholder is short, so add the length of the reply that it stands for.
        growth = [unwritten[name] for name in (*prompt.saw, *prompt.tasks_seen) if name in unwritten]
        items.append(_item(prompt, planned.reused, sum(g[0] for g in growth), sum(g[1] for g in growth)))
        if not planned.reused:
            unwritten[turn.message_id or turn.id] = (prompt.expected_output, prompt.output_limit)
    return Estimate(tuple(items))


def remaining(state: State) -> Estimate:
    """The turns that the run may still call. It has gone on without a failed turn of a closed round."""
    steps = {step.id for step in state.plan.steps if step.closing or state.cut_short is None}
    return estimate(state, state.recorded, set() if state.is_closed else steps - state.closed)


def _item(prompt: Prompt, reused: bool, expected_growth: int, worst_growth: int) -> Item:
    turn, model = prompt.turn, prompt.model
    if reused or is_host(turn):
        return Item(turn.id, turn.step.id, model, False, reused, False, Usage(), 0.0, 0.0, None)
    tokens = Usage(prompt.expected_input + expected_growth, prompt.expected_output)
    known = prices.billing(model) != "unpriced"
    overflows = [overflow(fallback_index, tokens.input, tokens.output) for fallback_index in turn.models]
    return Item(
        turn.id,
        turn.step.id,
        model,
        called=True,
        reused=False,
        paid=any(map(costs_money, turn.models)),
        tokens=tokens,
        expected=(prices.cost(model.price, tokens) if model.price else 0.0) if known else None,
        worst=worst_case(model, most_input(prompt) + worst_growth, prompt.output_limit) if known else None,
        overflow=overflows[0] if all(overflows) else None,
        fallbacks=turn.models[1:],
    )
