"""Creating a run from a plan, and running it."""

from collections.abc import Sequence
from typing import Literal

from council_flow.api.preview import Preview
from council_flow.api.result import Result
from council_flow.api.runs import Progress, Run, blocking
from council_flow.plan.records import Plan
from council_flow.project import StrPath
from council_flow.runner.loop import SpendOptions
from council_flow.runner.options import RunOptions


def create_run(plan: Plan, options: RunOptions | None = None, *, run_dir: StrPath | None = None) -> Run:
    """Create a run and call nothing, as `council init` does."""
    return Preview(plan, options).create(run_dir)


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
) -> Result:
    """Create a run, and take it as far as it can go. The options are the flags of `council run`.

    A caller's mistake raises `UsageError` before anything is sent. What models do is the result's `status`.
    `progress` is called with a line of text at each step.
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
    return await created.advance_async(confirm=confirm, auto_continue=auto_continue, progress=progress)


run = blocking(run_async)
