"""Whether a round may start: the user has agreed to it, and it is projected to fit under the caps."""

from collections.abc import Mapping
from typing import NamedTuple

from council_flow.cost.budget import costs_money, shortfall
from council_flow.cost.estimate import Estimate, estimate
from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.plan.records import Turn


class Admission(NamedTuple):
    """A round that may start."""

    turns: Estimate
    set_aside: float = 0.0
    """The dollars that its calls should leave for the synthesis."""


def admit(state: State, turn: Turn, admitted: Mapping[str, float]) -> ev.Stopped | Admission:
    """Admit the turn's round, or say why it must wait.

    `admitted` holds the projected cost of each turn that other rounds were allowed and have not yet sent.
    """
    budget, step = state.budget, turn.step
    unlimited = budget.max_usd is None and budget.max_calls is None
    if unlimited and (state.consent == "all" or not any(map(costs_money, state.plan.models))):
        return Admission(Estimate(()))
    # A task that prepares the discussion, such as listing the options, is of no use without its first round.
    names = [step.id] if step.by_seats or step.closing else [step.id, state.plan.rounds[0].id]
    sums_up = budget.max_usd is not None and not step.closing
    last = [task.id for task in state.plan.tasks if sums_up and task.closing and not task.optional]
    ahead = estimate(state, state.recorded, {*names, *last})
    if ahead.where(lambda item: item.step in names).paid and not _agreed(state, turn):
        return ev.Stopped("awaiting-consent", f"{step.id} may cost money, and has not been agreed to")
    unpaid = ahead.where(lambda item: item.turn not in state.failed and not _stored(state, item.turn))
    own = unpaid.where(lambda item: item.step in names)
    admission = Admission(own, sum(item.least for item in unpaid.items if item.step in last))
    if step.id in state.opened or step.optional:
        return admission
    usd = unpaid.needs_usd + sum(admitted.values()) if own.needs_usd else 0.0
    calls = own.calls + len(admitted)
    cost = "and the synthesis need about" if admission.set_aside else "needs about"
    return shortfall(state, " with ".join(names), usd, calls, cost) or admission


def _agreed(state: State, turn: Turn) -> bool:
    """Whether the user has agreed to the turn. Any consent covers a task, but a round needs its own."""
    if not turn.step.by_seats or turn.step.id in state.opened:
        return state.consent is not None
    return state.consent in ("all", "round")


def _stored(state: State, turn_id: str) -> bool:
    """Whether the turn's reply is already stored, so that it needs no call."""
    calls = state.tries.get(turn_id)
    return bool(calls and calls[-1].end and not calls[-1].end.failure and not calls[-1].rejected)
