"""`advance`, and the loop in which a run asks a person for consent or for a turn."""

import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from council_flow.api.result import Result
from council_flow.api.runs import Run
from council_flow.cli import options as o
from council_flow.cli.consent import ask_consent, enough, show_outlook, show_projection
from council_flow.cli.editor import ask_host
from council_flow.cli.main import INTERRUPTED
from council_flow.cli.output import emit, emit_json, interactive, say
from council_flow.cli.progress import watching
from council_flow.cli.status import next_commands, show_status
from council_flow.cost.estimate import Estimate, remaining
from council_flow.journal.log import read_state

_UNDER_WAY = ("ready", "running", "awaiting-host", "awaiting-synthesis")


@click.command("advance")
@o.run_dir_option
@o.consent_options
@o.cap_options
@o.open_option
@o.cwd_option
@o.json_option
def command(run_dir: Path | None, cwd: Path | None, **flags: Any) -> None:
    """Continue a run, from whatever stopped it. `resume` is the same command.

    Makes the calls that are due, repeats none that finished, and returns when the run ends or needs you.
    """
    advance_interactively(o.find_run(run_dir, cwd), flags, ask_for_turns=False)


def advance_interactively(
    run: Run, flags: o.Flags, *, ask_for_turns: bool = True, ahead: Estimate | None = None
) -> NoReturn:
    """`ahead` is the estimate of a run that was just created, which saves rendering its prompts again."""
    auto_continue = flags["auto_continue"] or flags["yes"]
    terms = {"confirm": flags["confirm"] or flags["yes"], **o.picked(flags, "max_usd", "max_calls")}
    asking = interactive() and not flags["as_json"]
    try:
        if terms["confirm"]:
            state = read_state(run.run_dir)
            show_projection(state, state.budget.with_caps(flags["max_usd"], flags["max_calls"]), ahead)
        while True:
            with watching() as progress:
                result = run.advance(**terms, auto_continue=auto_continue, progress=progress)
            terms = {}
            if (
                asking
                and result.status == "awaiting-consent"
                and (scope := ask_consent(result, auto_continue))
            ):
                terms, auto_continue = {"confirm": "round"}, scope == "all"
            elif not (asking and ask_for_turns and result.status in _UNDER_WAY[2:] and ask_host(run)):
                break
    except (KeyboardInterrupt, click.Abort):
        say("\nInterrupted. Every finished call is kept.")
        show_status(run.status(), flags["as_json"])
        sys.exit(INTERRUPTED)
    if result.status == "awaiting-consent" and not asking:
        if result._state.consent:
            show_outlook(result)
        else:
            show_projection(result._state, result._state.budget)
    conclude(result, flags)


def conclude(result: Result, flags: o.Flags) -> NoReturn:
    """Print the result and the ways on, and exit as the status says."""
    for warning in result.warnings:
        say(f"warning: {warning}")
    waiting = result.status in ("awaiting-consent", "capped")
    if flags["as_json"]:
        emit_json(
            {**result.to_dict(), **({"estimate": remaining(result._state).to_dict()} if waiting else {})}
        )
    elif result.status in _UNDER_WAY:
        show_status(result, as_json=False)
    elif not sys.stdout.isatty():
        emit(result.report)
    elif not waiting:
        from council_flow.report.terminal import print_report

        print_report(result._state, result._standing, str(result.run_dir))
    if result.status not in _UNDER_WAY:
        stopped = [f"Stopped ({result.status}): {result.reason}"] if result.reason else []
        ways = next_commands(result, enough(result) if result.status == "capped" else "")
        report = [f"Report: {result.run_dir / 'report.html'}"] if result._state.messages else []
        say("\n".join(["", *stopped, *ways, *report]))
    if flags.get("open_report"):
        click.launch(str(result.run_dir / "report.html"))
    sys.exit(result.exit_code)
