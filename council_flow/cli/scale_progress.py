"""A batch's progress on standard error: a bar on a terminal, and a line for each case elsewhere."""

import contextlib
import sys
import time
from collections.abc import Iterator
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from council_flow.batch.budget import Amount
from council_flow.batch.cases import Case
from council_flow.batch.driver import Watcher
from council_flow.cli.output import say
from council_flow.journal.status import RunStatus
from council_flow.text import count, dollars, printable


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
