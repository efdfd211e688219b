"""Runs that go on between tool calls, under one cap for all of them, and what a tool says about one."""

import asyncio
import logging
import tomllib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from council_flow import Engine, Observer, Result, Run
from council_flow.errors import CouncilError
from council_flow.mcp_server.grants import FLAGS
from council_flow.text import run_flag

WORDING = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
OnLine = Callable[[int, str], Awaitable[None]]


class Job(Observer):
    """One stretch of a run, from whatever set it going until it ends or needs something."""

    task: "asyncio.Task[None]"

    def __init__(self) -> None:
        super().__init__(self._add)
        self.lines: list[str] = []
        self.told = 0
        """How many of the lines a tool result has carried."""
        self.error: CouncilError | None = None
        self._changed = asyncio.Event()

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def follow(self, on_line: OnLine) -> None:
        """Pass on each new line until the job ends. Cancelling this leaves the job alone."""
        sent = self.told
        while sent < len(self.lines) or not self.task.done():
            if sent < len(self.lines):
                sent += 1
                await on_line(sent, self.lines[sent - 1])
            else:
                await self._changed.wait()

    def news(self) -> list[str]:
        lines, self.told = self.lines[self.told :], len(self.lines)
        return lines

    def _add(self, line: str) -> None:
        self.lines.append(line.strip())
        self.wake()


class Background:
    """The server's runs, which share one engine and so one cap."""

    def __init__(self, max_usd: float | None) -> None:
        self._engine = Engine(max_usd=max_usd or 0.0)
        self._advancing = 0
        self.jobs: dict[Path, Job] = {}
        """The latest job of each run."""

    @property
    def left_usd(self) -> float:
        return self._engine.left_usd or 0.0

    def busy(self, run: Run) -> bool:
        return run.run_dir in self.jobs and not self.jobs[run.run_dir].task.done()

    def advance(self, run: Run) -> None:
        """Set a run going."""
        self.jobs[run.run_dir] = job = Job()
        job.task = asyncio.create_task(self._work(run, job))
        job.task.add_done_callback(lambda _: job.wake())

    def answer(self, result: Result) -> dict[str, Any]:
        """The run's `result.json`, with new progress lines, the next step and, once closed, the report."""
        data, job = result.to_dict(), self.jobs.get(result.run_dir)
        if job and not job.task.done():
            # It may be waiting for its share of the cap, and so not hold the run's lock yet.
            data |= {"status": "running", "reason": None}
        data["progress"] = job.news() if job else []
        data["help"] = WORDING["next_step"][data["status"]].format(
            run=run_flag(result.run_dir), cap=result.cap_flag
        )
        if result.is_closed:
            data["report"] = result.report
        elif job and job.error:
            data["error"] = described(job.error)
        return data

    async def stop(self) -> None:
        """Interrupt every run, as Ctrl-C would. Each can be continued."""
        tasks = [job.task for job in self.jobs.values()]
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, run: Run, job: Job) -> None:
        self._advancing += 1
        try:
            # The server's cap is the user's consent, so a run that costs money needs no other.
            agreed = run.status().costs_money
            await run.advance_async(confirm=agreed, auto_continue=agreed, progress=job, engine=self._engine)
        except CouncilError as error:
            job.error = error
        except Exception as error:  # Nobody awaits this task, so the caller would otherwise never hear of it.
            logging.getLogger(__name__).exception("the run in %s crashed", run.run_dir)
            job.error = CouncilError(
                f"the run stopped on {type(error).__name__}", "the server's standard error has the details"
            )
        finally:
            self._advancing -= 1
            if not self._advancing:
                # An idle server holds no model in memory, and tries again any set-up that failed.
                await self._engine.aclose()


def described(error: CouncilError) -> dict[str, str]:
    """An error for the calling agent, which is told when only the user can apply the fix."""
    help = error.help
    if any(flag in help for flag in FLAGS):
        help += " (only the user can do that, with a flag on `council mcp`; no tool argument grants it)"
    return {"message": error.message, "help": help}
