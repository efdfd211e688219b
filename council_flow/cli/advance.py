"""`council advance`, and the loop in which a run asks a person for consent or for a turn."""

import sys
from pathlib import Path
from typing import Literal, NoReturn

import click

from council_flow import Result, Run
from council_flow.cli import options as o
from council_flow.cli.consent import ask_consent, show_estimate, show_outlook
from council_flow.cli.editor import ask_host
from council_flow.cli.main import INTERRUPTED
from council_flow.cli.output import emit, emit_json, interactive, say
from council_flow.cli.progress import watching
from council_flow.cli.status import show_status

_HOSTS_TURN = ("awaiting-host", "awaiting-synthesis")
_UNDER_WAY = ("ready", "running", *_HOSTS_TURN)


@click.command("advance")
@o.run_dir_option
@o.consent_options
@o.cap_options
@o.open_option
@o.cwd_option
@o.json_option
def command(
    run_dir: Path | None, consent: o.Consent, caps: o.Caps, open_report: bool, cwd: Path | None, as_json: bool
) -> None:
    """Continue a run, from whatever stopped it. `resume` is the same command.

    Makes the calls that are due, repeats none that finished, and returns when the run ends or needs you.
    """
    result = advance_interactively(o.find_run(run_dir, cwd), consent, caps, as_json, ask_for_turns=False)
    conclude(result, as_json, open_report)


def advance_interactively(
    run: Run, consent: o.Consent, caps: o.Caps, as_json: bool, *, ask_for_turns: bool = True
) -> Result:
    """Advance a run, and keep it going for as long as a person at the terminal gives what it waits for."""
    confirm: bool | Literal["round"] = consent.confirm or consent.yes
    auto_continue = consent.auto_continue or consent.yes
    asking = interactive() and not as_json
    try:
        if confirm and run.first_estimate:
            show_estimate(run.first_estimate)
        elif confirm and (before := run.status()).costs_money:
            show_estimate(before.remaining.with_caps(*caps))
        while True:
            with watching() as progress:
                result = run.advance(
                    confirm=confirm,
                    auto_continue=auto_continue,
                    max_usd=caps.max_usd,
                    max_calls=caps.max_calls,
                    progress=progress,
                )
            confirm, caps = False, o.Caps()
            waiting = result.status == "awaiting-consent"
            if asking and waiting and (scope := ask_consent(result, auto_continue)):
                confirm, auto_continue = "round", scope == "all"
            elif not (asking and ask_for_turns and result.status in _HOSTS_TURN and ask_host(run)):
                break
    except (KeyboardInterrupt, click.Abort):
        say("\nInterrupted. Every finished call is kept.")
        show_status(run.status(), as_json)
        sys.exit(INTERRUPTED)
    if waiting and not asking:
        if result.has_consent:
            show_outlook(result)
        else:
            show_estimate(result.remaining)
    return result


def conclude(result: Result, as_json: bool, open_report: bool) -> NoReturn:
    """Print the result and what to do next, and exit as the status says."""
    for warning in result.warnings:
        say(f"warning: {warning}")
    waiting = result.status in ("awaiting-consent", "capped")
    if as_json:
        emit_json({**result.to_dict(), **({"estimate": result.remaining.to_dict()} if waiting else {})})
    elif result.status in _UNDER_WAY:
        show_status(result, as_json=False)
    elif not sys.stdout.isatty():
        emit(result.report)
    elif not waiting:
        result.show()
    page = result.run_dir / "report.html"
    if result.status not in _UNDER_WAY:
        stopped = [f"Stopped ({result.status}): {result.reason}"] if result.reason else []
        report = [f"Report: {page}"] if result.messages or result.score else []
        say("\n".join(["", *stopped, *result.next_commands(exact_caps=True), *report]))
    if open_report:
        click.launch(str(page))
    sys.exit(result.exit_code)
