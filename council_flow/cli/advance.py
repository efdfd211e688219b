"""`council advance`, and the loop in which a run asks a person for consent or for a turn."""

import shutil
import sys
import textwrap
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NamedTuple, NoReturn, cast

import click

from council_flow import Estimate, Observer, Result, Run, RunOptions
from council_flow.api.forms import Form
from council_flow.cli import options as o
from council_flow.cli.estimate import estimate_text
from council_flow.cli.main import INTERRUPTED
from council_flow.cli.output import emit, emit_json, interactive, say
from council_flow.cli.shaping import flags_for
from council_flow.cli.status import emit_answer, emit_form, show_status, spent, status_text
from council_flow.errors import StaleRevisionError, UsageError
from council_flow.text import count, dollars, run_flag

_HOSTS_TURN = ("awaiting-host", "awaiting-synthesis")
_UNDER_WAY = ("ready", "running", *_HOSTS_TURN)


class Change(NamedTuple):
    """The flags that change the turns still to come, and the permissions that a new model may need."""

    model: tuple[str, ...]
    max_output_tokens: int | None
    reasoning: str | None
    options: RunOptions


change_options = o.stacked(
    o.gathered("options", RunOptions, flags_for("allow_host", "allow_secrets", "config_reviewed")),
    o.gathered(
        "change",
        Change,
        click.option(
            "-m",
            "--model",
            multiple=True,
            metavar="MODEL",
            help="Another model for the turns still to come. NAME=MODEL sets one seat, alias or the chair.",
        ),
        flags_for("max_output_tokens", "reasoning"),
    ),
)
"""Gives a command `change: Change`."""


@click.command("advance")
@o.which_run_options
@o.consent_options
@o.cap_options
@o.env_file_option
@change_options
@o.open_option
@o.output_options
def command(
    which: o.WhichRun, consent: o.Consent, caps: o.Caps, change: Change, open_report: bool, form: str | None
) -> None:
    """Continue a run, from whatever stopped it. `resume` is the same command.

    Makes the calls that are due, repeats none that finished, and returns when the run ends or needs you.
    """
    run = which.open()
    if form not in (None, "json", "events"):
        run.status().require_form(cast("Form", form))
    run.change_models(**change._asdict(), **caps._asdict())
    result = advance_interactively(run, consent, caps, form, ask_for_turns=False)
    conclude(result, form, open_report)


def advance_interactively(
    run: Run, consent: o.Consent, caps: o.Caps, form: str | None, *, ask_for_turns: bool = True
) -> Result:
    """Advance a run, and keep it going for as long as a person at the terminal gives what it waits for."""
    confirm: bool | Literal["round"] = consent.confirm or consent.yes
    auto_continue = consent.auto_continue or consent.yes
    asking = interactive() and form not in ("json", "events")
    try:
        if confirm and run.first_estimate:
            show_estimate(run.first_estimate)
        elif confirm and (before := run.status()).costs_money:
            show_estimate(before.remaining.with_caps(*caps))
        while True:
            result = _advance(run, form, confirm=confirm, auto_continue=auto_continue, **caps._asdict())
            confirm, caps = False, o.Caps()
            waiting = result.status == "awaiting-consent"
            if asking and waiting and (scope := ask_consent(result, auto_continue)):
                confirm, auto_continue = "round", scope == "all"
            elif not (asking and ask_for_turns and result.status in _HOSTS_TURN and ask_host(run)):
                break
    except (KeyboardInterrupt, click.Abort):
        say("\nInterrupted. Every finished call is kept.")
        if form in (None, "json"):
            show_status(run.status(), form == "json")
        else:
            say(status_text(run.status()))
        sys.exit(INTERRUPTED)
    if waiting and not asking:
        if result.has_consent:
            show_outlook(result)
        else:
            show_estimate(result.remaining)
    return result


def _advance(run: Run, form: str | None, **options: Any) -> Result:
    if form == "events":
        from council_flow.cli.events import advance_printing_events

        return advance_printing_events(run, **options)
    with watching() as progress:
        return run.advance(progress=progress, **options)


def watching() -> AbstractContextManager[Observer]:
    """Show progress on standard error: live on a terminal, plain lines elsewhere."""
    if not sys.stderr.isatty():
        return nullcontext(Observer(say))
    from council_flow.cli.live import live_view

    return live_view()


def conclude(result: Result, form: str | None, open_report: bool) -> NoReturn:
    """Print the result and what to do next, and exit as the status says."""
    for warning in result.warnings:
        say(f"warning: {warning}")
    waiting = result.status in ("awaiting-consent", "capped")
    if form == "json":
        estimate = {"estimate": result.remaining.to_dict()} if waiting else {}
        emit_json({**result.to_dict(), **estimate})
    elif form == "events":
        pass  # The last event held the result.
    elif form == "answer":
        emit_answer(result)
    elif form:
        emit_form(result.rendered(cast("Form", form)), form)
    elif result.status in _UNDER_WAY:
        show_status(result, as_json=False)
    elif result.plan.answer_rounds and not sys.stdout.isatty():
        emit_answer(result)
    elif not sys.stdout.isatty():
        emit(result.report)
    elif not waiting or result.answer:
        result.show()
    page = result.run_dir / "report.html"
    if result.status not in _UNDER_WAY:
        stopped = [f"Stopped ({result.status}): {result.reason}"] if result.reason else []
        if result.gate and result.status == "complete":
            stopped.append(f"--fail-on: {result.gate['result'].replace('-', ' ')}. {result.gate['reason']}")
        report = [f"Report: {page}"] if result.messages or result.is_closed else []
        say("\n".join(["", *stopped, *result.next_commands(exact_caps=True), *report]))
    if open_report:
        click.launch(str(page))
    sys.exit(result.exit_code)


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


def ask_host(run: Run, turn: str | None = None, **secrets: bool) -> bool:
    """Ask for a turn that is due, by default the first. Returns False if the person gives none."""
    read = run.status()
    due = next((each for each in read.host_turns if turn in (None, each.id)), None)
    if due is None:
        return True  # Another process has just supplied it.
    draft = due.draft(run.run_dir)
    while True:
        say(f"\nYour turn: {due.id}. Opening {draft.path}; write nothing to stop here.")
        try:
            click.edit(filename=str(draft.path))
        except click.ClickException as error:
            say(f"{error.message}. EDITOR names the editor. Nothing was sent.")
            break
        try:
            if not (text := draft.written()):
                draft.path.unlink()
                say("Nothing was written. If your editor returned at once, give it its flag to wait.")
                return False
            result = run.host(due.from_form(text), expect_revision=read.revision, turn=due.id, **secrets)
        except UsageError as error:
            say(f"error: {error.message}")
            if not click.confirm("Edit it again?", default=True, err=True):
                break
            if isinstance(error, StaleRevisionError):
                return ask_host(run, turn, **secrets)  # with the new prompt
        else:
            draft.path.unlink()
            for warning in result.warnings:
                say(f"warning: {warning}")
            return True
    say(f"Your draft is kept in {draft.path}. To open it again: council host {run_flag(run.run_dir)}")
    return False
