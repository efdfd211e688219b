"""What `batch` and `eval` share: their flags, and the way from a file of cases to an exit code."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from council_flow.api.result import EXIT_CODES
from council_flow.batch.budget import Amount
from council_flow.batch.cases import Case, Cases, read_cases
from council_flow.batch.driver import Driver, Engine, Watcher, default_jobs, local_engine
from council_flow.batch.folder import Folder, Kind, default_folder
from council_flow.batch.preflight import Preflight, Total, check_cases
from council_flow.batch.temporal import require_extra
from council_flow.batch.work import Work
from council_flow.cli import options as o
from council_flow.cli.main import INTERRUPTED
from council_flow.cli.output import emit, emit_json, interactive, say, table
from council_flow.cli.shaping import permission_options, shaping_options, spec_for
from council_flow.journal.status import RunStatus
from council_flow.project import find_project
from council_flow.records.spec import Budget, Spec
from council_flow.runner.options import RunOptions
from council_flow.text import count, dollars, price_tag, printable

W = TypeVar("W", bound=Work)
Json = dict[str, Any]

TEMPORAL_JOBS = 32
_WAYS_ON = {
    "failed": "Run the same command again to retry the failed turns.",
    "capped": "Run the same command with a higher cap to go on: --max-usd or --max-calls for the whole, "
    "or the spec's budget for each council.",
    "pending-recovery": "Resolve each halted run with `council recover`, then run the same command again.",
    "awaiting-host": "Supply the turns with `council host`, then run the same command again.",
    "awaiting-synthesis": "Close each run with `council finalize`, then run the same command again.",
    "ready": "Interrupted. Every finished call is kept. Run the same command again to go on.",
}

task_queue_option = click.option(
    "--task-queue", default="council", show_default=True, metavar="NAME", help="Temporal's task queue."
)
scale_options = o.stacked(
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
    click.option(
        "--jobs",
        type=click.IntRange(1, 1000),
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
    shaping_options,
    permission_options,
    o.json_option,
)


def carry_out(
    kind: Kind,
    flags: Json,
    make_work: Callable[[Spec, Json, RunOptions, Folder], W],
    write: Callable[[W, Sequence[Case], Driver], Json],
    describe: Callable[[Json], str],
) -> NoReturn:
    if flags["engine"] == "temporal":
        require_extra()
    spec, project = spec_for(flags["spec"], flags["shaping"]), find_project(flags["shaping"].cwd)
    cases = read_cases(flags["cases"], project)
    if cases.ignored:
        say(f"warning: {cases.path}: not used: {', '.join(cases.ignored)}")
    # The caps on the command line are the whole batch's. The spec's own budget holds for each council.
    shaping = dict(vars(flags["shaping"]))
    setup = replace(flags["options"], elsewhere=flags["engine"] == "temporal")
    with Folder(flags["output"] or default_folder(project, kind, spec.name, cases.path), kind) as folder:
        budget = folder.budget.with_caps(*flags["caps"])
        work = make_work(spec, shaping, setup, folder)
        say(f"Checking {count(len(cases.cases), 'case')}. Output: {folder.path}")
        ahead = check_cases(work, cases, budget)
        _announce(ahead, cases, budget)
        if ahead.paid and not _agreed(flags):
            _await_consent(ahead, cases, folder, flags)
        summary = write(work, cases.cases, _drive(work, ahead, budget, flags))
    if flags["as_json"]:
        emit_json(summary)
    else:
        emit(describe(summary))
    if way_on := _WAYS_ON.get(summary["status"]):
        say(f"\n{way_on}")
    sys.exit(INTERRUPTED if summary["status"] == "ready" else EXIT_CODES.get(summary["status"], 0))


def _drive(work: Work, ahead: Preflight, budget: Budget, flags: Json) -> Driver:
    remote = flags["engine"] == "temporal" and bool(ahead.left)
    jobs = flags["jobs"] or (TEMPORAL_JOBS if remote else default_jobs(ahead.models))
    driver = Driver(work, ahead.left, agreed=ahead.paid)

    def engine(watcher: Watcher) -> AbstractAsyncContextManager[Engine]:
        if not remote:
            return local_engine(watcher.notice)
        from council_flow.batch.temporal.client import temporal_engine

        return temporal_engine(flags["task_queue"], watcher.notice)

    async def run(watcher: Watcher) -> None:
        async with engine(watcher) as started:
            work.folder.create(budget)
            await driver.run(started, watcher, jobs)

    try:
        with watching(len(ahead.left), ahead.paid) as watcher:
            asyncio.run(run(watcher))
    except KeyboardInterrupt:
        if not work.folder.created:
            raise
    return driver


def _announce(ahead: Preflight, cases: Cases, budget: Budget) -> None:
    if done := len(cases.cases) - len(ahead.left):
        say(f"{done:,} done before, {len(ahead.left):,} left.")
    if ahead.reworded:
        say(f"warning: {count(ahead.reworded, 'run')} here began under another release's built-in prompts")
    if not ahead.left:
        return
    rows = [
        ["Model", "Calls", "Tokens in", "Tokens out", "Expected", "Worst case"],
        *(_row(*pair) for pair in ahead.by_model.items()),
        *([_row("Total", ahead.total)] if len(ahead.by_model) > 1 else []),
    ]
    say(f"\n{table(rows)}\n")
    caps = [dollars(budget.max_usd)] * (budget.max_usd is not None)
    caps += [count(budget.max_calls or 0, "call")] * (budget.max_calls is not None)
    if ahead.paid:
        say("The worst case has every reply at its token limit. Retries and fallbacks are extra.")
    if caps:
        say(f"The cap is {' and '.join(caps)}, for all that this directory has spent and will spend.")
    elif ahead.paid:
        say("No cap is set (--max-usd).")


def _row(name: str, total: Total) -> list[str]:
    money = [price_tag(usd, total.billing) for usd in (total.expected_usd, total.worst_usd)]
    numbers = [f"{number:,}" for number in (total.calls, total.input_tokens, total.output_tokens)]
    return [name, *numbers, *money]


def _agreed(flags: Json) -> bool:
    if flags["confirm"]:
        return True
    return interactive() and not flags["as_json"] and click.confirm("Run them all?", err=True)


def _await_consent(ahead: Preflight, cases: Cases, folder: Folder, flags: Json) -> NoReturn:
    if flags["as_json"]:
        facts = {"output": str(folder.path), "status": "awaiting-consent", "cases": len(cases.cases)}
        emit_json({"version": 1, **facts, "estimate": asdict(ahead.total)})
    say("Nothing was spent. Add --confirm to agree.")
    sys.exit(EXIT_CODES["awaiting-consent"])


def totals_text(summary: Json) -> str:
    names = {"ready": "not finished"}
    statuses = ", ".join(f"{n:,} {names.get(status, status)}" for status, n in summary["statuses"].items())
    cost, calls = summary["cost"], summary["calls"]
    spent = [count(calls["made"], "call"), f"cost {dollars(cost['usd'])}"]
    spent += [f"{calls['reused']:,} reused"] * bool(calls["reused"])
    spent += [f"{calls['in_doubt']:,} in doubt"] * bool(calls["in_doubt"])
    spent += [f"up to {dollars(cost['held_usd'])} more not reported"] * bool(cost["held_usd"])
    return f"Cases:   {statuses}\nSpent:   {', '.join(spent)}"


class _Lines(Watcher):
    def __init__(self, cases: int, paid: bool) -> None:
        self._cases, self._paid = cases, paid
        self._done = 0
        self._began = time.monotonic()

    def notice(self, line: str) -> None:
        say(line)

    def ended(self, case: Case, outcome: RunStatus, spent: Amount) -> None:
        self._done += 1
        facts = [count(int(spent.calls), "call")]
        if self._paid and spent.usd:
            facts.append(dollars(spent.usd))
        if left := self._cases - self._done:
            seconds = (time.monotonic() - self._began) / self._done * left
            facts.append(f"about {timedelta(seconds=round(seconds))} left")
        self._show(f"{case.id}: {outcome.status}", outcome.reason, ", ".join(facts))

    def _show(self, what: str, reason: str | None, facts: str) -> None:
        say(f"[{self._done}/{self._cases}] {what} ({facts})" + (f"\n  {reason}" if reason else ""))


class _Bar(_Lines):
    def __init__(self, cases: int, paid: bool) -> None:
        super().__init__(cases, paid)
        columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
        self.bar = Progress(*columns, console=Console(stderr=True), transient=True)
        self._task = self.bar.add_task("", total=cases)

    def notice(self, line: str) -> None:
        self.bar.console.print(printable(line), markup=False, highlight=False, emoji=False, soft_wrap=True)

    def _show(self, what: str, reason: str | None, facts: str) -> None:
        if reason:
            self.notice(f"{what}: {reason}")
        self.bar.update(self._task, completed=self._done, description=facts)


@contextlib.contextmanager
def watching(cases: int, paid: bool) -> Iterator[Watcher]:
    if not (cases and sys.stderr.isatty()):
        yield _Lines(cases, paid)
        return
    view = _Bar(cases, paid)
    with view.bar:
        yield view
