"""`council advance`, the loop that keeps a run going at a terminal, and what is printed at its end."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal, NamedTuple, NoReturn

import click

from council_flow import Observer, Result, Run, RunOptions
from council_flow.api.forms import Form
from council_flow.cli import options as o
from council_flow.cli.consent import ask_consent, show_estimate, show_outlook
from council_flow.cli.editor import ask_host
from council_flow.cli.output import emit, emit_json, exit_interrupted, interactive, say
from council_flow.cli.record_flags import flags_for
from council_flow.cli.status import emit_answer, emit_form, show_status, status_text

_HOSTS_TURN = ("awaiting-host", "awaiting-synthesis")
_UNDER_WAY = ("ready", "running", *_HOSTS_TURN)
_NEEDS_MONEY = ("awaiting-consent", "capped")


class ModelFlags(NamedTuple):
    """The flags that change the turns still to come, and the permissions that a new model may need."""

    model: tuple[str, ...]
    max_output_tokens: int | None
    reasoning: str | None
    options: RunOptions


change_options = o.stacked(
    o.gathered("options", RunOptions, flags_for("allow_host", "allow_secrets", "config_reviewed")),
    o.gathered(
        "change",
        ModelFlags,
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
"""Gives a command `change: ModelFlags`."""


@click.command("advance")
@o.which_run_options
@o.consent_options
@o.cap_options
@o.env_file_option
@change_options
@o.open_option
@o.output_options
def command(
    which: o.WhichRun,
    consent: o.Consent,
    caps: o.Caps,
    change: ModelFlags,
    open_report: bool,
    form: o.OutputForm | None,
) -> None:
    """Continue a run, from whatever stopped it. `resume` is the same command.

    Makes the calls that are due, repeats none that finished, and returns when the run ends or needs you.
    """
    run = which.open()
    report_form = o.report_form(form)
    if report_form:
        run.status().require_form(report_form)
    run.change_models(**change._asdict(), **caps._asdict())
    result = advance_interactively(run, consent, caps, form, ask_for_turns=False)
    conclude(result, form, open_report)


def advance_interactively(
    run: Run, consent: o.Consent, caps: o.Caps, form: o.OutputForm | None, *, ask_for_turns: bool = True
) -> Result:
    """Advance a run and return its result, asking at a terminal for any consent or host turn it needs.

    Nothing is asked if `form` is `json` or `events`, and no turn is asked for unless `ask_for_turns`. On
    Ctrl-C, this prints the status and exits the process with code 130.
    """
    confirm: bool | Literal["round"] = consent.confirm or consent.yes
    auto_continue = consent.auto_continue or consent.yes
    asking = interactive() and form not in ("json", "events")
    try:
        if confirm:
            _show_agreed_cost(run, caps)
        while True:
            result = _advance(run, form, confirm=confirm, auto_continue=auto_continue, **caps._asdict())
            # The journal now holds the consent and the caps, so they are given only once.
            confirm, caps = False, o.Caps()
            if not asking:
                break
            if result.status == "awaiting-consent":
                agreed_to = ask_consent(result, auto_continue)
                if agreed_to is None:
                    break
                confirm, auto_continue = "round", agreed_to == "all"
            elif ask_for_turns and result.status in _HOSTS_TURN:
                if not ask_host(run):
                    break
            else:
                break
    except (KeyboardInterrupt, click.Abort):
        say("\nInterrupted. Every finished call is kept.")
        if form in (None, "json"):
            show_status(run.status(), form == "json")
        else:
            say(status_text(run.status()))
        exit_interrupted()
    if result.status == "awaiting-consent" and not asking:
        if result.has_consent:
            show_outlook(result)
        else:
            show_estimate(result.remaining, result.plan)
    return result


def _show_agreed_cost(run: Run, caps: o.Caps) -> None:
    """Show the estimate that --confirm or --yes agreed to: a new run's, or what remains under `caps`.

    Nothing is shown if it costs no money.
    """
    before = run.status()
    if run.first_estimate:
        show_estimate(run.first_estimate, before.plan)
    elif before.costs_money:
        show_estimate(before.remaining.with_caps(*caps), before.plan)


def _advance(run: Run, form: o.OutputForm | None, **options: Any) -> Result:
    """Advance a run once, printing its events or showing its progress."""
    if form == "events":
        from council_flow.cli.events import advance_printing_events

        return advance_printing_events(run, **options)
    with watching() as progress:
        return run.advance(progress=progress, **options)


def watching() -> AbstractContextManager[Observer]:
    """Return a context manager whose observer shows progress on standard error.

    It is the live view on a terminal, and plain lines elsewhere.
    """
    if not sys.stderr.isatty():
        return nullcontext(Observer(say))
    from council_flow.cli.live import live_view

    return live_view()


def conclude(result: Result, form: o.OutputForm | None, open_report: bool) -> NoReturn:
    """Print the result and what to do next, open the HTML report if asked, and exit with the run's code."""
    for warning in result.warnings:
        say(f"warning: {warning}")
    if form is None:
        _print_by_default(result)
    elif form != "events":  # The last event held the result.
        _print_as(result, form)
    page = result.run_dir / "report.html"
    if result.status not in _UNDER_WAY:
        _say_how_it_ended(result, page)
    if open_report:
        click.launch(str(page))
    sys.exit(result.exit_code)


def _print_as(result: Result, form: Form) -> None:
    """Print a result in the form that the user asked for.

    JSON also gets an `estimate` of the rest, if the run is capped or awaits consent.
    """
    if form == "json":
        document = dict(result.to_dict())
        if result.status in _NEEDS_MONEY:
            document["estimate"] = result.remaining.to_dict()
        emit_json(document)
    elif form == "answer":
        emit_answer(result)
    else:
        emit_form(result.rendered(form), form)


def _print_by_default(result: Result) -> None:
    """Print a result for which no form was asked.

    A run that is under way gets its status. Otherwise a terminal gets the one-screen view, unless the run
    stopped for money with no answer. A pipe gets the answer if the spec has `output.answer`, and else the
    Markdown report.
    """
    if result.status in _UNDER_WAY:
        show_status(result, as_json=False)
    elif sys.stdout.isatty():
        if result.answer or result.status not in _NEEDS_MONEY:
            result.show()
    elif result.plan.prints_answer:
        emit_answer(result)
    else:
        emit(result.report)


def _say_how_it_ended(result: Result, page: Path) -> None:
    """Say why the run stopped, what the gate decided, which commands come next and where the report is."""
    lines = [""]
    if result.reason:
        lines.append(f"Stopped ({result.status}): {result.reason}")
    if result.gate and result.status == "complete":
        lines.append(f"--fail-on: {result.gate['result'].replace('-', ' ')}. {result.gate['reason']}")
    lines += result.next_commands(exact_caps=True)
    if result.messages or result.is_closed:
        lines.append(f"Report: {page}")
    say("\n".join(lines))
