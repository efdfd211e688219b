"""A run directory, and the commands that read or continue it.

Methods import what they need when called, because `status` must not pay for the runner.
"""

import json
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Literal, TypeVar

from council_flow.api.result import Result
from council_flow.errors import UsageError
from council_flow.journal.lock import is_held
from council_flow.journal.log import Journal, read_state
from council_flow.journal.run_dir import run_dir_of
from council_flow.project import StrPath
from council_flow.runner.observer import Observer

T = TypeVar("T")
Progress = Callable[[str], None] | Observer | None


def open_run(run_dir: StrPath) -> "Run":
    """The run in a directory, or the one that a checkpoint file belongs to."""
    return Run(run_dir_of(run_dir))


def briefing(result: Result) -> dict[str, Any]:
    from council_flow.runner.hosting import brief

    return {**result.to_dict(), **brief(result._state)}


def blocking(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        work.close()
        raise UsageError("an event loop is already running here", "await run_async() or Run.advance_async()")
    return asyncio.run(work)


class Run:
    """Holds no state of its own: every method reads the journal."""

    def __init__(self, run_dir: Path) -> None:
        self.run_dir = run_dir

    def status(self) -> Result:
        state = read_state(self.run_dir)
        return Result(self.run_dir, state, running=not state.score and is_held(self.run_dir))

    def brief(self) -> dict[str, Any]:
        """The status, with `snapshot` (all that was said) and `turns` (the prompts due from the host)."""
        return briefing(self.status())

    def estimate(self) -> dict[str, Any]:
        """What the turns still to come will cost, as `council estimate --json` gives it. Calls no model."""
        from council_flow.cost.estimate import remaining

        return remaining(read_state(self.run_dir)).to_dict()

    def advance(
        self,
        *,
        confirm: bool | Literal["round"] = False,
        auto_continue: bool = False,
        max_usd: float | None = None,
        max_calls: int | None = None,
        progress: Progress = None,
    ) -> Result:
        """Make the calls that are due. `confirm="round"` buys one round, whatever the spec says."""
        return blocking(
            self.advance_async(
                confirm=confirm,
                auto_continue=auto_continue,
                max_usd=max_usd,
                max_calls=max_calls,
                progress=progress,
            )
        )

    async def advance_async(
        self,
        *,
        confirm: bool | Literal["round"] = False,
        auto_continue: bool = False,
        max_usd: float | None = None,
        max_calls: int | None = None,
        progress: Progress = None,
    ) -> Result:
        from council_flow.runner.loop import SpendOptions, advance
        from council_flow.runner.pool import Pool

        observer = progress if isinstance(progress, Observer) else Observer(progress)
        async with Pool() as pool:
            state = await advance(
                self.run_dir, SpendOptions(confirm, auto_continue, max_usd, max_calls), pool, observer
            )
        return Result(self.run_dir, state)

    def host(
        self,
        message: str,
        *,
        expect_revision: int,
        turn: str | None = None,
        redact: bool = False,
        allow_secrets: bool = False,
    ) -> Result:
        """Supply a turn that is due. Calls no model."""
        from council_flow.runner.hosting import host
        from council_flow.runner.preflight import secrets_policy

        secrets = secrets_policy(redact, allow_secrets)
        return self._change(lambda journal: host(journal, message, expect_revision, turn, secrets))

    def note(
        self, message: str, *, expect_revision: int, redact: bool = False, allow_secrets: bool = False
    ) -> Result:
        """Add information that every later turn sees."""
        from council_flow.runner.hosting import note
        from council_flow.runner.preflight import secrets_policy

        secrets = secrets_policy(redact, allow_secrets)
        return self._change(lambda journal: note(journal, message, expect_revision, secrets))

    def recover(
        self,
        *,
        accept: bool = False,
        discard: bool = False,
        reason: str | None = None,
        turn: str | None = None,
        confirm_stopped: bool = False,
    ) -> Result:
        """Resolve the attempts that `on_failure: halt` stopped at. Calls no model."""
        from council_flow.runner.recovery import recover

        if accept == discard:
            raise UsageError("recover needs one decision", "give --accept, or --discard --reason TEXT")
        if discard and not (reason or "").strip():
            raise UsageError("discarding an attempt needs a reason, for the record", "add --reason TEXT")
        return self._change(
            lambda j: recover(
                j, accept=accept, reason=reason or "", turn=turn, confirm_stopped=confirm_stopped
            )
        )

    def finalize(
        self,
        message: str | None = None,
        *,
        expect_revision: int | None = None,
        partial: bool = False,
        reason: str | None = None,
        progress: Progress = None,
    ) -> Result:
        """Close the run with the host's synthesis or, with no message, the model chair's."""
        from council_flow.runner.hosting import finalize
        from council_flow.runner.preflight import require_providers

        def close(journal: Journal) -> list[str]:
            if message is None and not journal.state.started.offline:
                require_providers(journal.state, closing=True)
            return finalize(journal, message, expect_revision, reason)

        if partial != (reason is not None):
            raise UsageError(
                "--partial and --reason go together", "give both to close a run early, or neither"
            )
        if message is not None and expect_revision is None:
            raise UsageError(
                "a synthesis must say what it has read", "add --expect-revision N, from council brief"
            )
        result = self._change(close)
        if result.score is None:
            result = Result(self.run_dir, self.advance(progress=progress)._state, warnings=result.warnings)
        return result

    def render(self, *, to: Literal["md", "html", "json"] = "md") -> str:
        """Rebuild the derived files from the journal, and return one of them. Calls no model."""
        from council_flow.report.files import write_derived
        from council_flow.report.html import report_html

        if to not in ("md", "html", "json"):
            raise UsageError(f"cannot render to {to!r}", "choose md, html or json")
        result = self.status()
        if result.status != "running":
            write_derived(self.run_dir, result._state, result._standing)
        if to == "html":
            return report_html(result._state, result._standing, str(self.run_dir))
        return result.report if to == "md" else json.dumps(result.to_dict(), indent=2) + "\n"

    def _change(self, change: Callable[[Journal], list[str] | None]) -> Result:
        from council_flow.report.files import write_derived

        with Journal(self.run_dir) as journal:
            warnings = change(journal) or []
            result = Result(self.run_dir, journal.state, warnings=warnings)
            write_derived(self.run_dir, journal.state, result._standing)
        return result

    def __repr__(self) -> str:
        return f"<Run {self.run_dir}>"
