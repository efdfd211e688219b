"""Running a batch, an eval or a tuning at the terminal: its estimate, consent, progress and exit code."""

import contextlib
import sys
import time
from dataclasses import asdict
from datetime import timedelta
from typing import NoReturn

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from council_flow.api.result import EXIT_CODES, GATE_MATCHED
from council_flow.batch import (
    Batch,
    CaseEndedEvent,
    Json,
    Preflight,
)
from council_flow.cli.estimate import estimate_rows
from council_flow.cli.output import INTERRUPTED, emit_either, emit_json, interactive, say, table
from council_flow.events import Event, NoticeEvent
from council_flow.text import count, dollars, printable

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

_NOTICES_SHOWN = 10


def run_batch(batch: Batch, confirm: bool, as_json: bool) -> Json:
    """Show the estimate, get consent if anything is paid for, run what is left, and return the summary.

    Without consent, exit the process with code 4.
    """
    cases = len(batch.cases.cases)
    if batch.cases.ignored:
        say(f"warning: {batch.cases.path}: not used: {', '.join(batch.cases.ignored)}")
    say(f"Checking {count(cases, 'case')}. Output: {batch.folder.path}")
    with batch.checked() as preflight:
        _announce(preflight, cases)
        can_ask = interactive() and not as_json
        if not preflight.paid or confirm or (can_ask and click.confirm("Run them all?", err=True)):
            progress = _Progress(len(preflight.left), preflight.paid)
            with progress.bar or contextlib.nullcontext():
                return batch.run(preflight, progress)
    if as_json:
        emit_json(batch.awaiting_consent(preflight))
    say("Nothing was spent. Add --confirm to agree.")
    sys.exit(EXIT_CODES["awaiting-consent"])


def finish(summary: Json, text: str, as_json: bool, gate: str | None = None) -> NoReturn:
    """Print the summary as JSON or else `text`, say what to do next, and exit with the status's code.

    `gate` is why a check such as --fail-under failed. It is printed, and turns exit code 0 into 6.
    """
    emit_either(as_json, summary, text)
    cause = summary.get("stopped")
    if cause:
        say(f"\nStopped, since every case would fail the same way: {cause}")
    advice = _WHAT_NEXT.get(summary["status"])
    if advice:
        say(f"\n{advice}")
    code = INTERRUPTED if summary["status"] == "ready" else EXIT_CODES.get(summary["status"], 0)
    if gate:
        say(f"\n{gate}")
    sys.exit(code or (GATE_MATCHED if gate else 0))


def _announce(preflight: Preflight, cases: int) -> None:
    """Say what was done before, what will be retried, and what the rest will cost."""
    done = cases - len(preflight.left)
    if done:
        say(f"{done:,} done before, {len(preflight.left):,} left.")
    if preflight.retries:
        runs = count(preflight.retries, "partial run")
        say(f"Retrying {runs}: the missing turns, and those that will see them.")
    if preflight.other_models:
        runs = count(preflight.other_models, "run")
        say(f"warning: {runs} here began on other models, so the results mix them")
    if preflight.upgraded:
        runs = count(preflight.upgraded, "run")
        say(f"warning: {runs} here began under another release's built-in prompts")
    if not preflight.left:
        return
    _show_cost(preflight)


def _show_cost(preflight: Preflight) -> None:
    """Show the estimate of the cases that are left, by model, and the cap that they run under."""
    totals = dict(preflight.by_model)
    if len(totals) > 1:
        totals["Total"] = preflight.total
    rows = estimate_rows("Model", {name: asdict(total) for name, total in totals.items()})
    say(f"\n{table(rows)}\n")
    caps = []
    if preflight.budget.max_usd is not None:
        caps.append(dollars(preflight.budget.max_usd))
    if preflight.budget.max_calls is not None:
        caps.append(count(preflight.budget.max_calls, "call"))
    if preflight.paid:
        say("The worst case has every reply at its token limit. Retries and fallbacks are extra.")
    if caps:
        say(f"The cap is {' and '.join(caps)}, for all that this directory has spent and will spend.")
    elif preflight.paid:
        say("No cap is set (--max-usd).")
    notices = list(preflight.notices)
    for notice in notices[:_NOTICES_SHOWN]:
        say(f"note: {notice}")
    if unshown := notices[_NOTICES_SHOWN:]:
        say(f"note: the cases' reports will have {count(len(unshown), 'more note')} on their documents")
    for warning in preflight.warnings:
        say(f"warning: {warning}")
    cap, expected = preflight.budget.max_usd, preflight.total.expected_usd
    if cap is not None and expected and expected > cap:
        say(f"warning: these cases are not expected to fit under the cap: they come to {dollars(expected)}")


def totals_text(summary: Json) -> str:
    """Return two lines that sum up a batch: its cases by status, and what was spent."""
    statuses = []
    for status, cases in summary["statuses"].items():
        name = "not finished" if status == "ready" else status
        statuses.append(f"{cases:,} {name}")
    cost, calls = summary["cost"], summary["calls"]
    spent = [count(calls["made"], "call"), f"cost {dollars(cost['usd'])}"]
    if calls["reused"]:
        spent.append(f"{calls['reused']:,} reused")
    if calls["in_doubt"]:
        spent.append(f"{calls['in_doubt']:,} in doubt")
    if cost["held_usd"]:
        spent.append(f"up to {dollars(cost['held_usd'])} more not reported")
    return f"Cases:   {', '.join(statuses)}\nSpent:   {', '.join(spent)}"


class _Progress:
    """A batch's progress on standard error: a bar on a terminal, and a line for each case elsewhere."""

    def __init__(self, cases: int, paid: bool) -> None:
        """Prepare to follow `cases` cases. `bar` stays `None` with no cases or no terminal."""
        self._cases = cases
        self._paid = paid
        self._done = 0
        self._began = time.monotonic()
        self.bar = None
        if cases and sys.stderr.isatty():
            columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
            self.bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self._task = self.bar.add_task("", total=cases)

    def __call__(self, event: Event) -> None:
        """Show a notice or the end of a case, and ignore every other event."""
        if isinstance(event, NoticeEvent):
            self._notice(event.text)
        elif isinstance(event, CaseEndedEvent):
            self._ended(event)

    def _notice(self, line: str) -> None:
        """Print a line, above the bar if there is one."""
        if self.bar:
            self.bar.console.out(printable(line), highlight=False)
        else:
            say(line)

    def _ended(self, case: CaseEndedEvent) -> None:
        """Count a case that has ended, and show the batch's spending so far and the estimated time left."""
        self._done += 1
        facts = count(case.calls, "call")
        if self._paid and case.usd:
            facts += f", {dollars(case.usd)}"
        left = self._cases - self._done
        if left:
            seconds = (time.monotonic() - self._began) / self._done * left
            facts += f", about {timedelta(seconds=round(seconds))} left"
        if not self.bar:
            why = f"\n  {case.reason}" if case.reason else ""
            say(f"[{self._done}/{self._cases}] {case.case}: {case.status} ({facts}){why}")
            return
        if case.reason:
            self._notice(f"{case.case}: {case.status}: {case.reason}")
        self.bar.update(self._task, completed=self._done, description=facts)
