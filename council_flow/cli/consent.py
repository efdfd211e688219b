"""Showing what a run may cost, and asking before it does."""

import shutil
import textwrap
from typing import Literal

import click

from council_flow import Estimate, Result
from council_flow.cli.estimate import estimate_text
from council_flow.cli.output import say
from council_flow.cli.status import spent
from council_flow.text import count, dollars


def show_estimate(estimate: Estimate) -> None:
    """Show the whole estimate, if any of it costs money."""
    if estimate.paid:
        say(f"\n{estimate_text(estimate)}")
        say("Stopping early costs less, and keeps every finished round.\n")


def show_outlook(result: Result) -> None:
    """Show the spending so far, the next round's estimate and that of all the rest."""
    rest, due = result.remaining, result.next_rounds
    parts = {f"Next, {step}": part for step, part in rest.rounds.items() if step in due}
    say(f"\nSpent so far: {spent(result)}")
    for name, part in {**parts, "All that remains": rest.total}.items():
        cost = f"{dollars(part['expected_usd'])} expected, {dollars(part['worst_usd'])} at worst"
        say(
            f"{name}: {count(part['calls'], 'call')}, {'cost unknown' if part['worst_usd'] is None else cost}"
        )


def ask_consent(result: Result, auto_continue: bool) -> Literal["all", "round"] | None:
    """Ask how much of the run to buy. Returns `None` if the user cancels."""
    first = not result.has_consent
    if first:
        show_estimate(result.remaining)
    else:
        _show_positions(result)
        show_outlook(result)
        say("")
    by_round = result.asks_each_round and not auto_continue
    choices = {
        "a": "run all rounds" if first else "run all the remaining rounds",
        "r": ("go round by round" if first else "run the next round") + " (recommended)" * by_round,
        "c": "cancel" if first else "cancel, keeping the finished rounds",
    }
    if result.rounds_left <= 1:
        choices = {"a": "run it" if first else "run the rest", "c": choices["c"]}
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
    width = max(shutil.get_terminal_size().columns - 5, 20)
    say("\nThe latest positions:")
    for message in {message.persona: message for message in result.messages}.values():
        vote = f", votes {message.choice}" if message.choice else ""
        lines = (textwrap.fill(line, width) for line in message.text.strip().split("\n"))
        body = "\n".join(lines).replace("\n", "\n    ")
        say(f"\n  {message.name} ({message.id}{vote}):\n    {body}")
