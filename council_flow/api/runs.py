"""Creating a run, and the methods that read or continue one."""

import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeVar, Union

from council_flow.api.forms import Form
from council_flow.api.result import Result
from council_flow.errors import RunBusyError, UsageError, command_name, option_name
from council_flow.journal.lock import is_held
from council_flow.journal.log import Journal, read_state
from council_flow.journal.run_dir import run_dir_of
from council_flow.plan.records import Plan
from council_flow.project import StrPath, find_project
from council_flow.runner.options import RunOptions, SpendOptions, secrets_policy
from council_flow.runner.schedule import run_status

if TYPE_CHECKING:
    from council_flow.api.estimate import Estimate
    from council_flow.events import Event
    from council_flow.runner.engine import Engine
    from council_flow.runner.observer import Observer

P = ParamSpec("P")
T = TypeVar("T")
Progress = Union[Callable[[str], None], "Observer", None]


def open_run(run_dir: StrPath) -> "Run":
    """The run in a directory, or the one that a checkpoint file belongs to."""
    return Run(run_dir_of(run_dir))


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The twin of an `..._async` function, which takes the same arguments and starts its own event loop."""

    @functools.wraps(function)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return _on_another_thread(function(*args, **kwargs))
        return asyncio.run(function(*args, **kwargs))

    twin.__name__ = function.__name__.removesuffix("_async")
    twin.__qualname__ = function.__qualname__.removesuffix("_async")
    return twin


def _on_another_thread(work: Coroutine[Any, Any, T]) -> T:
    """Wait for work on a thread of its own, since this one has a loop already, as a notebook's does.

    An interrupt cancels the work and waits for that, so nothing goes on spending behind the caller's back.
    """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor, wait

    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def drive() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(asyncio.wait_for(task, None))

    with ThreadPoolExecutor(1) as thread:
        try:
            outcome = thread.submit(drive)
            # A signal that the system hands to another thread does not end a wait that has no time limit.
            while not outcome.done():
                wait([outcome], timeout=0.1)
            return outcome.result()
        except KeyboardInterrupt:
            with contextlib.suppress(RuntimeError):  # The loop has closed, so the work is over.
                loop.call_soon_threadsafe(task.cancel)
            raise


class Run:
    """A run directory. Every method reads the journal afresh."""

    def __init__(self, run_dir: Path, first_estimate: "Estimate | None" = None) -> None:
        self.run_dir = run_dir
        self.first_estimate = first_estimate
        """The estimate that was made to create the run. `None` for a run that was opened."""

    @property
    def is_busy(self) -> bool:
        """Whether a process is writing to the run."""
        return is_held(self.run_dir)

    def status(self) -> Result:
        state = read_state(self.run_dir)
        return Result(self.run_dir, state, running=not state.is_closed and self.is_busy)

    def brief(self) -> dict[str, Any]:
        """The status, with `snapshot` (all that was said) and `turns` (the prompts due from the host)."""
        return self.status().brief()

    def estimate(self) -> dict[str, Any]:
        """What the turns still to come will cost, as `council estimate --json` gives it. Calls no model."""
        return self.status().remaining.to_dict()

    async def advance_async(
        self,
        *,
        confirm: bool | Literal["round"] = False,
        auto_continue: bool = False,
        max_usd: float | None = None,
        max_calls: int | None = None,
        model: str | Sequence[str] = (),
        max_output_tokens: int | None = None,
        reasoning: str | None = None,
        allow_host: str | Sequence[str] = (),
        allow_secrets: bool = False,
        config_reviewed: bool = False,
        progress: Progress = None,
        engine: "Engine | None" = None,
    ) -> Result:
        """Make the calls that are due. `confirm="round"` buys one round, whatever the spec says.

        `model`, `max_output_tokens` and `reasoning` change the turns still to come, as `change_models` does.
        """
        spending = SpendOptions(confirm, auto_continue, max_usd, max_calls)
        allowed = RunOptions(
            allow_host=allow_host, allow_secrets=allow_secrets, config_reviewed=config_reviewed
        )
        self.change_models(
            model, max_output_tokens, reasoning, options=allowed, max_usd=max_usd, max_calls=max_calls
        )
        return await self._advance(spending, progress, engine)

    advance = blocking(advance_async)

    def change_models(
        self,
        model: str | Sequence[str] = (),
        max_output_tokens: int | None = None,
        reasoning: str | None = None,
        *,
        options: RunOptions | None = None,
        max_usd: float | None = None,
        max_calls: int | None = None,
        check: Callable[[Plan], None] | None = None,
    ) -> None:
        """Give the turns still to come other models, another token limit or another effort. Calls no model.

        `options` holds any permission that the new models need, and `max_usd` and `max_calls` the caps that
        are about to be set. `check` may refuse the new plan before it is recorded.
        """
        if not model and max_output_tokens is None and reasoning is None:
            return
        from council_flow.runner.change import change_models, changed_plan
        from council_flow.runner.loop import require_sources

        def change(journal: Journal) -> None:
            journal.state.budget.with_caps(max_usd, max_calls)  # Refuses a bad cap before anything changes.
            plan = changed_plan(journal.state.plan, model, max_output_tokens, reasoning)
            if check:
                check(plan)
            change_models(journal, plan, options or RunOptions(), max_usd)
            require_sources(journal)

        self._change(change)

    async def advance_within(self, allowance: float, *, progress: Progress = None) -> Result:
        """Agree to all rounds, but spend at most this many more dollars. The run's own cap holds too."""
        from council_flow.runner.engine import Engine

        async with Engine(max_usd=allowance) as engine:
            return await self.advance_async(
                confirm=True, auto_continue=True, progress=progress, engine=engine
            )

    def events(self, after: int = 0, *, wait: float = 2.0) -> AsyncIterator["Event"]:
        """Replay the run's events, and then follow it until it ends or stops, whichever process advances it.

        Args:
            after: Leave out the events whose `seq` is this or less, to go on from where a reader stopped.
            wait: The seconds to wait for some process to take up a run that is `ready`.

        Example:
            async for event in run.events():
                print(event.to_dict())
        """
        from council_flow.runner.stream import follow

        return follow(self.run_dir, after, wait)

    def follow_up(
        self,
        question: str,
        *,
        seat: str | None = None,
        revote: bool = False,
        context: str | None = None,
        context_file: StrPath | Sequence[StrPath] = (),
        encoding: str | None = None,
        model: str | Sequence[str] = (),
        max_output_tokens: int | None = None,
        reasoning: str | None = None,
        cwd: StrPath | None = None,
    ) -> Plan:
        """The plan of a new run that puts a question to this closed one's council. Calls no model."""
        from council_flow.plan.change_models import with_limits
        from council_flow.plan.material import reach_of, read_context
        from council_flow.runner.follow_up import follow_up_plan

        facts = read_context(context, context_file, reach_of(cwd, (), tracked=False), encoding)
        models = [model] if isinstance(model, str) else model
        plan = follow_up_plan(self.run_dir, question, seat, revote, facts, models, find_project(cwd))
        return with_limits(plan, max_output_tokens, reasoning)

    async def ask_async(self, question: str, **options: Any) -> Result:
        """Run a follow-up, as `council ask` does. The options are those of `follow_up` and of `run`."""
        own = {name: options.pop(name) for name in Run.follow_up.__kwdefaults__ or () if name in options}
        return await run_async(self.follow_up(question, **own), **options)

    ask = blocking(ask_async)

    def due_turn(self, turn: str | None = None) -> str:
        """The id of the only turn that waits for the host, or `turn` if it does. Otherwise says why not."""
        from council_flow.runner.hosting import due_turn

        with Journal(self.run_dir) as journal:
            return due_turn(journal, turn)

    def host(
        self,
        message: str,
        *,
        expect_revision: int,
        turn: str | None = None,
        redact: bool = False,
        allow_secrets: bool = False,
        wait: float = 0,
    ) -> Result:
        """Supply a turn that is due, waiting up to `wait` seconds for other hosts. Calls no model."""
        from council_flow.runner.hosting import host

        secrets = secrets_policy(redact, allow_secrets)
        return self._change(lambda journal: host(journal, message, expect_revision, turn, secrets), wait)

    def note(
        self,
        message: str,
        *,
        expect_revision: int,
        redact: bool = False,
        allow_secrets: bool = False,
        wait: float = 0,
    ) -> Result:
        """Add information that every later turn sees."""
        from council_flow.runner.hosting import note

        secrets = secrets_policy(redact, allow_secrets)
        return self._change(lambda journal: note(journal, message, expect_revision, secrets), wait)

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
            raise UsageError(
                "recover needs one decision",
                f"give {option_name('accept')}, or {option_name('discard')} {option_name('reason', 'TEXT')}",
            )
        if discard and not (reason or "").strip():
            raise UsageError(
                "discarding an attempt needs a reason, for the record", f"add {option_name('reason', 'TEXT')}"
            )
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
        advance: bool = True,
        model: str | Sequence[str] = (),
        max_output_tokens: int | None = None,
        reasoning: str | None = None,
        options: RunOptions | None = None,
    ) -> Result:
        """Close the run with the host's synthesis or, with no message, the model chair's.

        With `advance=False`, any call to the chair or a judge is left to the next `advance`.
        `model`, `max_output_tokens`, `reasoning` and `options` are as for `change_models`.
        """
        from council_flow.runner.change import change_models, changed_plan
        from council_flow.runner.hosting import finalize
        from council_flow.runner.preflight import require_providers

        def close(journal: Journal) -> list[str]:
            state = journal.state
            if model or max_output_tokens is not None or reasoning is not None:
                plan = changed_plan(state.plan, model, max_output_tokens, reasoning)
                change_models(journal, plan, options or RunOptions(), closing=True)
            warnings = finalize(journal, message, expect_revision, reason)
            if advance and not state.is_closed and not state.started.offline:
                require_providers(state, closing=True)
            return warnings

        if partial != (reason is not None):
            raise UsageError(
                f"{option_name('partial')} and {option_name('reason')} go together",
                "give both to close a run early, or neither",
            )
        if message is not None and expect_revision is None:
            raise UsageError(
                "a synthesis must say what it has read",
                f"add {option_name('expect_revision', 'N')}, from {command_name('brief')}",
            )
        result = self._change(close)
        if advance and not result.is_closed:
            warnings, result = result.warnings, self.advance(progress=progress)
            result.warnings = warnings
        return result

    def render(self, *, to: Form = "md") -> str:
        """Rebuild the derived files from the journal, and return the report in one form. Calls no model."""
        result = self.status()
        result.write_files()
        return result.rendered(to)

    async def _advance(self, spending: SpendOptions, progress: Progress, engine: "Engine | None") -> Result:
        from council_flow.runner.engine import Engine
        from council_flow.runner.observer import Observer

        subscriber = None
        if progress is not None:
            subscriber = (progress if isinstance(progress, Observer) else Observer(progress)).event
        async with Engine() if engine is None else contextlib.nullcontext(engine) as chosen:
            return Result(self.run_dir, await chosen.advance(self.run_dir, spending, subscriber))

    def _change(self, change: Callable[[Journal], list[str] | None], wait: float = 0) -> Result:
        """Apply a change, which returns warnings. It queues behind other hosts, never behind a model."""
        from council_flow.report.files import write_derived

        deadline = time.monotonic() + wait
        while True:
            try:
                with Journal(self.run_dir) as journal:
                    with journal.transaction():  # A command that is refused changes nothing.
                        warnings = change(journal) or []
                    result = Result(self.run_dir, journal.state, warnings=warnings)
                    write_derived(self.run_dir, journal.state, run_status(journal.state))
                return result
            except RunBusyError:
                calls = read_state(self.run_dir).calls.values()
                if time.monotonic() > deadline or any(call.end is None for call in calls):
                    raise

    def __repr__(self) -> str:
        return f"<Run {self.run_dir}>"


def create_run(plan: Plan, options: RunOptions | None = None, *, run_dir: StrPath | None = None) -> Run:
    """Create a run and call nothing, as `council init` does."""
    options = options or RunOptions()
    if options.reuse or options.continue_as_debate:
        from council_flow.runner.start import with_earlier_runs

        plan, options = with_earlier_runs(plan, options)
    return create_prepared(plan, options, run_dir)


def create_prepared(plan: Plan, options: RunOptions, run_dir: StrPath | None) -> Run:
    """Create a run whose plan and options already hold what they take from earlier runs."""
    from council_flow.api.estimate import Estimate
    from council_flow.runner import start

    created, ahead = start.create_run(plan, None if run_dir is None else Path(run_dir), options)
    return Run(created, Estimate(ahead, plan.budget))


async def run_async(
    plan: Plan,
    *,
    run_dir: StrPath | None = None,
    confirm: bool | Literal["round"] = False,
    auto_continue: bool = False,
    max_usd: float | None = None,
    max_calls: int | None = None,
    reuse: StrPath | None = None,
    offline: bool = False,
    continue_as_debate: StrPath | None = None,
    fail_on: str | Sequence[str] = (),
    allow_host: str | Sequence[str] = (),
    redact: bool = False,
    allow_secrets: bool = False,
    config_reviewed: bool = False,
    progress: Progress = None,
    engine: "Engine | None" = None,
) -> Result:
    """Create a run, and take it as far as it can go. The options are the flags of `council run`.

    A caller's mistake raises `UsageError` before anything is sent. What models do is the result's `status`.
    `progress` is called with a line of text at each step. Runs that are given one `engine` share its
    connections, each model's concurrency and its cap.
    """
    SpendOptions(confirm, auto_continue)  # Refuses bad ones before the directory exists.
    options = RunOptions(
        reuse=reuse,
        continue_as_debate=continue_as_debate,
        fail_on=fail_on,
        allow_host=allow_host,
        offline=offline,
        redact=redact,
        allow_secrets=allow_secrets,
        config_reviewed=config_reviewed,
    )
    created = create_run(plan.capped(max_usd, max_calls), options, run_dir=run_dir)
    if progress and created.first_estimate:
        for warning in created.first_estimate.warnings:
            (progress if callable(progress) else progress.notice)(f"warning: {warning}")
    return await created.advance_async(
        confirm=confirm, auto_continue=auto_continue, progress=progress, engine=engine
    )


run = blocking(run_async)
