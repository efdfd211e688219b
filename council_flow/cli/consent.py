"""Showing what a run may cost, and asking before it does."""

import math
import shutil
import textwrap
from typing import Literal

import click

from council_flow.api.result import Result
from council_flow.cli.estimate import estimate_text
from council_flow.cli.output import say
from council_flow.cli.status import spent
from council_flow.cost.budget import costs_money
from council_flow.cost.estimate import Estimate, remaining
from council_flow.journal.state import State
from council_flow.records.spec import Budget
from council_flow.text import count, dollars


def show_projection(state: State, budget: Budget, ahead: Estimate | None = None) -> None:
    if any(map(costs_money, state.plan.models)) and (ahead := ahead or remaining(state)).paid:
        say(f"\n{estimate_text(ahead, budget)}")
        say("Stopping early costs less, and keeps every finished round.\n")


def show_outlook(result: Result) -> None:
    """The spending so far, the next round's estimate and that of all the rest."""
    ahead = remaining(result._state)
    due = _due_steps(result)
    parts = {f"Next, {step}": part for step, part in ahead.by_round().items() if step in due}
    say(f"\nSpent so far: {spent(result)}")
    for name, part in {**parts, "All that remains": ahead}.items():
        cost = f"{dollars(part.expected_usd)} expected, {dollars(part.worst_usd)} at worst"
        say(f"{name}: {count(part.calls, 'call')}, {'cost unknown' if part.worst_usd is None else cost}")


def _due_steps(result: Result) -> set[str]:
    return {result._state.plan.turns[turn_id].step for turn_id in result.next}


def enough(result: Result) -> str:
    """Flags that raise each cap which is too low, so that it covers the rest of the run at worst."""
    state, ahead = result._state, remaining(result._state)
    # A retry with more room, or a dearer fallback, needs more than the estimate holds.
    refused = state.stopped.needs if state.stopped and state.stopped.cap == "usd" else None
    due = _due_steps(result)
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


def ask_consent(result: Result, auto_continue: bool) -> Literal["all", "round"] | None:
    state = result._state
    if state.consent is None:
        show_projection(state, state.budget)
    else:
        _show_positions(result)
        show_outlook(result)
        say("")
    by_round = state.budget.confirm == "each-round" and not auto_continue
    choices = {
        "a": "run all rounds" if state.consent is None else "run all the remaining rounds",
        "r": ("go round by round" if state.consent is None else "run the next round")
        + " (recommended)" * by_round,
        "c": "cancel" if state.consent is None else "cancel, keeping the finished rounds",
    }
    if len(state.plan.stages) - len(state.closed) - len(state.skipped) <= 1:
        choices = {"a": "run it" if state.consent is None else "run the rest", "c": choices["c"]}
    say("\n".join(f"  {key}  {meaning}" for key, meaning in choices.items()))
    while True:
        answer = click.prompt("Your choice", "c", err=True).strip().lower()
        if answer in ("a", "all"):
            return "all"
        if answer in ("r", "round"):
            return "round"
        if answer in ("y", "yes"):
            return "round" if by_round else "all"
        if answer in ("c", "cancel", "n", "no"):
            return None
        say(f"Answer with one of {', '.join(choices)}.")


def _show_positions(result: Result) -> None:
    state = result._state
    width = max(shutil.get_terminal_size().columns - 5, 20)
    say("\nThe latest positions:")
    for message in {message.persona: message for message in state.spoken()}.values():
        vote = f", votes {message.answer.choice}" if message.answer.choice else ""
        lines = (textwrap.fill(line, width) for line in message.text.strip().split("\n"))
        body = "\n".join(lines).replace("\n", "\n    ")
        say(f"\n  {state.plan.seat[message.persona].name} ({message.id}{vote}):\n    {body}")
