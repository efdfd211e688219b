"""`batch`, `eval`, `tune` and `worker`: their flags, the estimate, consent, progress and the exit code."""

import contextlib
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from council_flow import PlanOptions
from council_flow.api.result import EXIT_CODES, GATE_MATCHED
from council_flow.batch import (
    RESULTS,
    SHEET,
    TEMPORAL_JOBS,
    Batch,
    BatchOptions,
    CaseEndedEvent,
    Json,
    Preflight,
    serve,
)
from council_flow.cli import options as o
from council_flow.cli.estimate import estimate_rows
from council_flow.cli.main import INTERRUPTED
from council_flow.cli.output import emit_either, emit_json, interactive, say, table
from council_flow.cli.shaping import as_pairs, flags_for, permission_options, shaping_options, spec_for
from council_flow.errors import UsageError
from council_flow.events import Event, NoticeEvent
from council_flow.text import count, dollars, printable

_JOBS = click.IntRange(1, 1000)
_WHAT_NEXT = {
    "failed": "Run the same command again to retry the failed turns. To give them another model or limit, "
    "add --change-models with -m, --max-output-tokens or --reasoning.",
    "partial": "Run the same command again to fill in the missing turns.",
    "capped": "Run the same command with a higher cap to go on: --max-usd or --max-calls for the whole, "
    "or the budget of the spec or the settings for each council.",
    "pending-recovery": "Resolve each halted run with `council recover`, then run the same command again.",
    "awaiting-host": "Supply the turns with `council host`, then run the same command again.",
    "awaiting-synthesis": "Close each run with `council finalize`, then run the same command again.",
    "ready": "Interrupted. Every finished call is kept. Run the same command again to go on.",
}

task_queue_option = click.option(
    "--task-queue", default="council", show_default=True, metavar="NAME", help="Temporal's task queue."
)


def cases_options(shaping: o.Decorator) -> o.Decorator:
    """Gives a command `options: BatchOptions`, `confirm` and `as_json`."""
    return o.gathered(
        "options",
        BatchOptions,
        click.argument("cases", type=Path),
        click.option(
            "--column",
            multiple=True,
            metavar="FIELD=NAME",
            callback=as_pairs,
            help="Read a field from the column of another name, such as topic=question. Repeatable.",
        ),
        click.option(
            "--output",
            type=Path,
            metavar="DIR",
            help="New, or one to continue. Default: under .council/batches/.",
        ),
        click.option(
            "--confirm", "-y", "--yes", "confirm", is_flag=True, help="Agree to the cost of all cases."
        ),
        o.cap_options,
        o.env_file_option,
        click.option(
            "--jobs",
            type=_JOBS,
            metavar="N",
            help=f"Cases at a time. Default: the widest model's concurrency, "
            f"or {TEMPORAL_JOBS} with Temporal.",
        ),
        click.option(
            "--engine",
            type=click.Choice(["local", "temporal"]),
            default="local",
            help="Run the councils in this process, or hand them to `council worker` processes.",
        ),
        task_queue_option,
        o.switch(
            "--change-models",
            help="Go on although the models, their limits or their reasoning differ. "
            "Finished turns are kept.",
        ),
        shaping,
        permission_options,
        o.json_option,
    )


scale_options = o.stacked(click.argument("spec"), cases_options(shaping_options))
"""Gives a command `spec`, `options: BatchOptions`, `confirm` and `as_json`."""


def _as_percent(_: click.Context, flag: click.Parameter, text: str | None) -> Decimal | None:
    if text is None:
        return None
    if not (number := re.fullmatch(r"(\d*\.?\d+) ?(%?)", text.strip())) or Decimal(number[1]) > 100:
        raise UsageError(f"{flag.opts[0]} {text} is no percentage", "give a number from 0 to 100")
    if 0 < (percent := Decimal(number[1])) <= 1 and not number[2]:
        # Taken as a percentage, a fraction would let nearly any council pass.
        raise UsageError(
            f"{flag.opts[0]} {text} may be a fraction", f"write {float(100 * percent):g}, or {text}%"
        )
    return percent


@click.command("batch")
@scale_options
def batch(spec: str, options: BatchOptions, confirm: bool, as_json: bool) -> None:
    """Run one spec over many cases, with one estimate, one consent and one cap.

    CASES is JSON Lines, CSV or .xlsx with topic, and optionally id, context, context_file, private_context,
    inputs, options and expect. Running the same command again finishes what is left.
    """
    work = Batch(spec_for(spec, options.shaping), options)
    summary, output = run_batch(work, confirm, as_json), work.folder.path
    finish(summary, f"{totals_text(summary)}\nResults: {output / SHEET}, {output / RESULTS}", as_json)


@click.command("eval")
@click.option("--ablate", is_flag=True, help="Also run the council without each seat in turn.")
@click.option("--baseline", multiple=True, metavar="SPEC", help="Also compare with this spec. Repeatable.")
@click.option(
    "--fail-under",
    metavar="PERCENT",
    callback=_as_percent,
    help="Exit 6 if the council is less accurate than this.",
)
@scale_options
def evaluate(
    spec: str,
    options: BatchOptions,
    ablate: bool,
    baseline: Sequence[str],
    fail_under: Decimal | None,
    confirm: bool,
    as_json: bool,
) -> None:
    """Measure whether a council beats one call, a blind vote and its own opening vote.

    CASES is as for `council batch`. Each case needs the right answer under expect and, for a vote, options.
    Running the same command again finishes what is left.
    """
    from council_flow.evaluation import PAGE, Evaluation, as_text, shortfall

    baselines = [spec_for(name, options.shaping) for name in baseline]
    evaluation = Evaluation(spec_for(spec, options.shaping), options, ablate, baselines)
    report, page = run_batch(evaluation, confirm, as_json), evaluation.folder.path / PAGE
    finish(
        report,
        f"{as_text(report, table)}\n\n{totals_text(report)}\nPage:    {page}",
        as_json,
        shortfall(report, fail_under) if fail_under else None,
    )


@click.command("tune")
@cases_options(
    o.stacked(
        click.option(
            "-m",
            "--model",
            multiple=True,
            metavar="MODEL",
            help="A candidate: an id, or an alias from your settings. Give 2 to 12.",
        ),
        flags_for("context_file", "encoding", "option", "set", "language", "max_output_tokens", "reasoning"),
        o.gathered("shaping", PlanOptions, o.cwd_option),
    )
)
def tune(options: BatchOptions, confirm: bool, as_json: bool) -> None:
    """Find the most accurate council that costs no more than your best model.

    Each model casts one blind ballot on each case. Votes and cascades are worked out from those ballots,
    chosen on half of the cases and measured on the rest. The result is the spec DIR/council.yaml. CASES is as
    for `council eval`. Running the same command again finishes what is left.
    """
    from council_flow.tuning import PAGE, Tuning, as_text

    tuning = Tuning(options)
    report = run_batch(tuning, confirm, as_json)
    files = f"Spec:    {report['spec']}\n" * bool(report["spec"]) + f"Page:    {tuning.folder.path / PAGE}"
    finish(report, f"{as_text(report, table)}\n\n{totals_text(report)}\n{files}", as_json)


@click.command("worker")
@task_queue_option
@click.option("--jobs", type=_JOBS, default=8, show_default=True, metavar="N", help="Councils at a time.")
@click.option("--allow-host", multiple=True, metavar="HOST", help="Allow a spec's base_url on this host.")
@o.env_file_option
def worker(task_queue: str, jobs: int, allow_host: Sequence[str]) -> None:
    """Run the councils that `batch` and `eval` hand out with --engine temporal.

    Uses this machine's keys, and needs the batch's directory at the same path. The server is found through
    TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and Temporal's other usual settings.
    """
    serve(task_queue, jobs, allow_host, say)


def run_batch(batch: Batch, confirm: bool, as_json: bool) -> Json:
    """Show the estimate, get consent, and run what is left. Exits if there is no consent."""
    cases = len(batch.cases.cases)
    if batch.cases.ignored:
        say(f"warning: {batch.cases.path}: not used: {', '.join(batch.cases.ignored)}")
    say(f"Checking {count(cases, 'case')}. Output: {batch.folder.path}")
    with batch.checked() as ahead:
        _announce(ahead, cases)
        can_ask = interactive() and not as_json
        if not ahead.paid or confirm or (can_ask and click.confirm("Run them all?", err=True)):
            progress = _Progress(len(ahead.left), ahead.paid)
            with progress.bar or contextlib.nullcontext():
                return batch.run(ahead, progress)
    if as_json:
        emit_json(batch.awaiting_consent(ahead))
    say("Nothing was spent. Add --confirm to agree.")
    sys.exit(EXIT_CODES["awaiting-consent"])


def finish(summary: Json, text: str, as_json: bool, gate: str | None = None) -> NoReturn:
    """Print the summary or its text, say what to do next, and exit. `gate` is why a check has failed."""
    emit_either(as_json, summary, text)
    if cause := summary.get("stopped"):
        say(f"\nStopped, since every case would fail the same way: {cause}")
    if advice := _WHAT_NEXT.get(summary["status"]):
        say(f"\n{advice}")
    code = INTERRUPTED if summary["status"] == "ready" else EXIT_CODES.get(summary["status"], 0)
    if gate:
        say(f"\n{gate}")
    sys.exit(code or (GATE_MATCHED if gate else 0))


def _announce(ahead: Preflight, cases: int) -> None:
    if done := cases - len(ahead.left):
        say(f"{done:,} done before, {len(ahead.left):,} left.")
    if ahead.retries:
        say(
            f"Mending {count(ahead.retries, 'partial run')}: the missing turns, and those that will see them."
        )
    if ahead.other_models:
        say(
            f"warning: {count(ahead.other_models, 'run')} here began on other models, so the results mix them"
        )
    if ahead.upgraded:
        say(f"warning: {count(ahead.upgraded, 'run')} here began under another release's built-in prompts")
    if not ahead.left:
        return
    totals = ahead.by_model | ({"Total": ahead.total} if len(ahead.by_model) > 1 else {})
    rows = estimate_rows("Model", {name: asdict(total) for name, total in totals.items()})
    say(f"\n{table(rows)}\n")
    caps = [] if ahead.budget.max_usd is None else [dollars(ahead.budget.max_usd)]
    caps += [] if ahead.budget.max_calls is None else [count(ahead.budget.max_calls, "call")]
    if ahead.paid:
        say("The worst case has every reply at its token limit. Retries and fallbacks are extra.")
    if caps:
        say(f"The cap is {' and '.join(caps)}, for all that this directory has spent and will spend.")
    elif ahead.paid:
        say("No cap is set (--max-usd).")
    for warning in ahead.warnings:
        say(f"warning: {warning}")
    cap, expected = ahead.budget.max_usd, ahead.total.expected_usd
    if cap is not None and expected and expected > cap:
        say(f"warning: these cases are not expected to fit under the cap: they come to {dollars(expected)}")


def totals_text(summary: Json) -> str:
    names = {"ready": "not finished"}
    statuses = ", ".join(f"{n:,} {names.get(status, status)}" for status, n in summary["statuses"].items())
    cost, calls = summary["cost"], summary["calls"]
    spent = [count(calls["made"], "call"), f"cost {dollars(cost['usd'])}"]
    spent += [f"{calls['reused']:,} reused"] * bool(calls["reused"])
    spent += [f"{calls['in_doubt']:,} in doubt"] * bool(calls["in_doubt"])
    spent += [f"up to {dollars(cost['held_usd'])} more not reported"] * bool(cost["held_usd"])
    return f"Cases:   {statuses}\nSpent:   {', '.join(spent)}"


class _Progress:
    """A batch's progress on standard error: a bar on a terminal, and a line for each case elsewhere."""

    def __init__(self, cases: int, paid: bool) -> None:
        self._cases, self._paid, self._done, self._began = cases, paid, 0, time.monotonic()
        self.bar = None
        if cases and sys.stderr.isatty():
            columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
            self.bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self._task = self.bar.add_task("", total=cases)

    def __call__(self, event: Event) -> None:
        if isinstance(event, NoticeEvent):
            self._notice(event.text)
        elif isinstance(event, CaseEndedEvent):
            self._ended(event)

    def _notice(self, line: str) -> None:
        if self.bar:
            self.bar.console.out(printable(line), highlight=False)
        else:
            say(line)

    def _ended(self, case: CaseEndedEvent) -> None:
        self._done += 1
        facts = count(case.calls, "call")
        if self._paid and case.usd:
            facts += f", {dollars(case.usd)}"
        if left := self._cases - self._done:
            seconds = (time.monotonic() - self._began) / self._done * left
            facts += f", about {timedelta(seconds=round(seconds))} left"
        if not self.bar:
            why = f"\n  {case.reason}" if case.reason else ""
            say(f"[{self._done}/{self._cases}] {case.case}: {case.status} ({facts}){why}")
            return
        if case.reason:
            self._notice(f"{case.case}: {case.status}: {case.reason}")
        self.bar.update(self._task, completed=self._done, description=facts)
