"""Whether a round may start: the user has agreed to it, and the caps can pay for all of it."""

from collections.abc import Mapping

from council_flow.cost.budget import costs_money, shortfall
from council_flow.cost.estimate import Estimate, estimate
from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.plan.records import JUDGE, OPTIONS, Turn


def admit(state: State, turn: Turn, admitted: Mapping[str, float]) -> ev.Stopped | Estimate:
    """Why the turn's round must wait, or its estimate if it may start.

    `admitted` holds the worst case of each turn that other rounds were allowed and have not yet sent.
    """
    budget, step = state.budget, turn.step
    unlimited = budget.max_usd is None and budget.max_calls is None
    if unlimited and (state.consent == "all" or not any(map(costs_money, state.plan.models))):
        return Estimate(())
    # Options are of no use without the first round.
    first = [stage.id for stage in state.plan.stages if not stage.after][:1] if step == OPTIONS else []
    ahead = estimate(state, state.started.recorded, {step, *first})
    if ahead.paid and not _agreed(state, turn):
        return ev.Stopped("awaiting-consent", f"{step} may cost money, and has not been agreed to")
    # A turn whose reply is already stored needs no call.
    unpaid = Estimate(
        tuple(item for item in ahead.items if item.turn not in state.failed and not _stored(state, item.turn))
    )
    if step in state.opened or step == JUDGE:
        return unpaid
    usd = (unpaid.worst_usd or 0.0) + sum(admitted.values())
    return shortfall(state, " with ".join([step, *first]), usd, unpaid.calls + len(admitted)) or unpaid


def _agreed(state: State, turn: Turn) -> bool:
    """The chair's calls come with any consent. A round needs its own."""
    if turn.stage is None or turn.step in state.opened:
        return state.consent is not None
    return state.consent in ("all", "round")


def _stored(state: State, turn_id: str) -> bool:
    calls = state.tries.get(turn_id)
    return bool(calls and calls[-1].end and not calls[-1].end.failure and not calls[-1].rejected)
