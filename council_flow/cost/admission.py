"""Whether a round may start: the user has agreed to it, and the caps can pay for all of it."""

from collections.abc import Mapping

from council_flow.cost.budget import costs_money, shortfall
from council_flow.cost.estimate import Estimate, estimate
from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.plan.records import Turn


def admit(state: State, turn: Turn, admitted: Mapping[str, float]) -> ev.Stopped | Estimate:
    """Why the turn's round must wait, or its estimate if it may start.

    `admitted` holds the worst case of each turn that other rounds were allowed and have not yet sent.
    """
    budget, step_id = state.budget, turn.step.id
    unlimited = budget.max_usd is None and budget.max_calls is None
    if unlimited and (state.consent == "all" or not any(map(costs_money, state.plan.models))):
        return Estimate(())
    # A task that prepares the discussion, such as listing the options, is of no use without its first round.
    first = [] if turn.step.by_seats or turn.step.closing else [state.plan.rounds[0].id]
    ahead = estimate(state, state.recorded, {step_id, *first})
    if ahead.paid and not _agreed(state, turn):
        return ev.Stopped("awaiting-consent", f"{step_id} may cost money, and has not been agreed to")
    # A turn whose reply is already stored needs no call.
    unpaid = Estimate(
        tuple(item for item in ahead.items if item.turn not in state.failed and not _stored(state, item.turn))
    )
    if step_id in state.opened or turn.step.optional:
        return unpaid
    usd = (unpaid.worst_usd or 0.0) + sum(admitted.values())
    return shortfall(state, " with ".join([step_id, *first]), usd, unpaid.calls + len(admitted)) or unpaid


def _agreed(state: State, turn: Turn) -> bool:
    """Whether the user has agreed to the turn. Any consent covers a task, but a round needs its own."""
    if not turn.step.by_seats or turn.step.id in state.opened:
        return state.consent is not None
    return state.consent in ("all", "round")


def _stored(state: State, turn_id: str) -> bool:
    calls = state.tries.get(turn_id)
    return bool(calls and calls[-1].end and not calls[-1].end.failure and not calls[-1].rejected)
