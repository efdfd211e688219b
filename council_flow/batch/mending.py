"""Mending a council that closed with turns missing.

A closed run never changes, so each mending is a new run beside it: `ID.try-2`, `ID.try-3` and so on. It takes
over every reply whose prompt is unchanged, and pays for the missing turns and for those that now see them.
"""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from council_flow.batch.folder import state_of
from council_flow.cost.estimate import Estimate
from council_flow.cost.ledger import Amount
from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.runner.reuse import kept_across_gaps
from council_flow.runner.start import prepare

if TYPE_CHECKING:
    from council_flow.batch.preflight import Job, Work

Tries = dict[Path, State]
"""The runs of one council by their directories, oldest first."""


def tries_of(run_dir: Path) -> Tries:
    """The run in that directory, if there is one, and those that were started to mend it."""
    tries: Tries = {}
    for path in (_try_dir(run_dir, number) for number in itertools.count(1)):
        if (state := state_of(path)) is None:
            break
        tries[path] = state
    return tries


def best_try(tries: Tries) -> Path:
    """The try that stands for the council. A verdict is never displaced by a mending that has not ended."""
    return next((path for path in reversed(tries) if tries[path].is_closed), next(iter(tries)))


def as_one_run(tries: Tries) -> State:
    """The best try, changed to hold the calls behind the replies that it took over, as its own."""
    best = tries[best_try(tries)]
    for earlier in reversed([state for state in tries.values() if state.is_closed and state is not best]):
        for turn, message in earlier.messages.items():
            taken = best.messages.get(turn)
            if taken and taken.origin == "reused" and taken.answer == message.answer:
                best.messages[turn] = replace(taken, origin=message.origin)
                own = (call for call in earlier.calls.values() if call.start.turn == turn)
                best.calls |= {call.start.attempt: call for call in own}
    return best


def try_to_run(work: "Work", job: "Job") -> tuple["Job", State | None, bool]:
    """The try to work on, its state if it has begun, and whether an upgrade reworded it."""
    if not (tries := tries_of(job.run_dir)):
        return job, None, False
    states = list(tries.values())
    last, reworded = states[-1], work.require_same(job, states[0])
    state, earlier = (None, states) if _can_be_mended(last) else (last, states[:-1])
    if not earlier:
        return job, state, reworded
    # The spec's budget holds for all the tries together.
    max_usd, max_calls = (Amount.cap(job.plan.budget) - sum(map(Amount.charged, earlier), Amount())).caps()
    plan = replace(last.plan, budget=replace(job.plan.budget, max_usd=max_usd, max_calls=max_calls))
    replies = {message.key: message for each in earlier for message in each.messages.values()}
    if (changed := work.changed_plan(job, last)) or last.model_changes:
        # Other models are for the turns still to come, though they change the requests of the finished ones.
        plan = plan.with_chains(changed.chains) if changed else plan
        replies |= kept_across_gaps(earlier[-1])
    setup = replace(job.setup, recorded={**job.setup.recorded, **replies})
    run_dir = _try_dir(job.run_dir, len(earlier) + 1)
    return replace(job, run_dir=run_dir, plan=plan, setup=setup, mends=True), state, reworded


def prepared(job: "Job") -> tuple[ev.Started, Estimate]:
    """The first event and the estimate of a try that has not begun."""
    started, ahead = prepare(job.plan, job.setup)
    # If a missing turn fails again, the later prompts are unchanged, and must not be paid for again.
    return (replace(started, recorded=job.setup.recorded) if job.mends else started), ahead


def _can_be_mended(state: State) -> bool:
    """Whether failures alone left a run partial. What a person added or decided cannot be done over."""
    by_hand = (
        state.cut_short is not None or state.notes or any(m.origin == "host" for m in state.messages.values())
    )
    return state.is_closed and bool(state.missing_ids()) and not by_hand


def _try_dir(run_dir: Path, number: int) -> Path:
    return run_dir if number == 1 else run_dir.with_name(f"{run_dir.name}.try-{number}")
