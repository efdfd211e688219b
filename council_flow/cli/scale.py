"""`batch`, `eval` and `worker`: their flags, the estimate, consent, progress and the exit code."""

import contextlib
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from council_flow.api.result import EXIT_CODES
from council_flow.batch import (
    RESULTS,
    SHEET,
    TEMPORAL_JOBS,
    Amount,
    Batch,
    BatchOptions,
    Json,
    Preflight,
    serve,
)
from council_flow.cli import options as o
from council_flow.cli.estimate import estimate_rows
from council_flow.cli.main import INTERRUPTED
from council_flow.cli.output import emit_either, emit_json, interactive, say, table
from council_flow.cli.shaping import permission_options, shaping_options, spec_for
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
scale_options = o.gathered(
    "options",
    BatchOptions,
    click.argument("spec"),
    click.argument("cases", type=Path),
    click.option(
        "--output",
        type=Path,
        metavar="DIR",
        help="New, or one to continue. Default: under .council/batches/.",
    ),
    click.option("--confirm", "-y", "--yes", "confirm", is_flag=True, help="Agree to the cost of all cases."),
    o.cap_options,
    o.env_file_option,
    click.option(
        "--jobs",
        type=_JOBS,
        metavar="N",
        help=f"Cases at a time. Default: the widest model's concurrency, or {TEMPORAL_JOBS} with Temporal.",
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
        help="Go on although the models, their limits or their reasoning differ. Finished turns are kept.",
    ),
    shaping_options,
    permission_options,
    o.json_option,
)
"""Gives a command `spec`, `options: BatchOptions`, `confirm` and `as_json`."""


@click.command("batch")
@scale_options
def batch(spec: str, options: BatchOptions, confirm: bool, as_json: bool) -> None:
    """Run one spec over many cases, with one estimate, one consent and one cap.

    CASES is JSON Lines or CSV with id and topic, and optionally context, context_file, inputs, options and
    expect. Running the same command again finishes what is left.
    """
    work = Batch(spec_for(spec, options.shaping), options)
    summary, output = run_batch(work, confirm, as_json), work.folder.path
    finish(summary, f"{totals_text(summary)}\nResults: {output / SHEET}, {output / RESULTS}", as_json)


@click.command("eval")
@click.option("--ablate", is_flag=True, help="Also run the council without each seat in turn.")
@click.option("--baseline", multiple=True, metavar="SPEC", help="Also compare with this spec. Repeatable.")
@scale_options
def evaluate(
    spec: str, options: BatchOptions, ablate: bool, baseline: Sequence[str], confirm: bool, as_json: bool
) -> None:
    """Measure whether a council beats one call, a blind vote and its own opening vote.

    CASES is as for `council batch`. Each case needs options, and the right one under expect. Running the same
    command again finishes what is left.
    """
    from council_flow.evaluation import PAGE, Evaluation, as_text

    baselines = [spec_for(name, options.shaping) for name in baseline]
    evaluation = Evaluation(spec_for(spec, options.shaping), options, ablate, baselines)
    report, page = run_batch(evaluation, confirm, as_json), evaluation.folder.path / PAGE
    finish(report, f"{as_text(report, table)}\n\n{totals_text(report)}\nPage:    {page}", as_json)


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
        facts = {"output": str(batch.folder.path), "status": "awaiting-consent", "cases": cases}
        emit_json({"version": 1, **facts, "estimate": asdict(ahead.total)})
    say("Nothing was spent. Add --confirm to agree.")
    sys.exit(EXIT_CODES["awaiting-consent"])


def finish(summary: Json, text: str, as_json: bool) -> NoReturn:
    """Print the summary or its text, say what to do next, and exit."""
    emit_either(as_json, summary, text)
    if cause := summary.get("stopped"):
        say(f"\nStopped, since every case would fail the same way: {cause}")
    if advice := _WHAT_NEXT.get(summary["status"]):
        say(f"\n{advice}")
    sys.exit(INTERRUPTED if summary["status"] == "ready" else EXIT_CODES.get(summary["status"], 0))


def _announce(ahead: Preflight, cases: int) -> None:
    if done := cases - len(ahead.left):
        say(f"{done:,} done before, {len(ahead.left):,} left.")
    if ahead.mending:
        say(
            f"Mending {count(ahead.mending, 'partial run')}: the missing turns, and those that will see them."
        )
    if ahead.other_models:
        say(
            f"warning: {count(ahead.other_models, 'run')} here began on other models, so the results mix them"
        )
    if ahead.reworded:
        say(f"warning: {count(ahead.reworded, 'run')} here began under another release's built-in prompts")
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

    def notice(self, line: str) -> None:
        if self.bar:
            self.bar.console.out(printable(line), highlight=False)
        else:
            say(line)

    def ended(self, case_id: str, status: str, reason: str | None, spent: Amount) -> None:
        self._done += 1
        facts = count(int(spent.calls), "call")
        if self._paid and spent.usd:
            facts += f", {dollars(spent.usd)}"
        if left := self._cases - self._done:
            seconds = (time.monotonic() - self._began) / self._done * left
            facts += f", about {timedelta(seconds=round(seconds))} left"
        if not self.bar:
            why = f"\n  {reason}" if reason else ""
            say(f"[{self._done}/{self._cases}] {case_id}: {status} ({facts}){why}")
            return
        if reason:
            self.notice(f"{case_id}: {status}: {reason}")
        self.bar.update(self._task, completed=self._done, description=facts)
