"""The tools. Their names, arguments and docstrings are what a calling agent reads."""

import asyncio
import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import fields
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from council_flow import Estimate, PlanOptions, Preview, Result, Run, load_spec
from council_flow.api.project import Kind
from council_flow.errors import RunBusyError, UsageError
from council_flow.mcp_server.background import Background
from council_flow.mcp_server.grants import Grants

Json = dict[str, Any]
Call = Context[Any, Any]
_SHAPING = [field for field in fields(PlanOptions) if field.metadata.get("mcp")]
_CHANGEABLE = ("model", "max_output_tokens", "reasoning")
_POLL_SECONDS = 0.25
_STOPPED = ("ready", "failed", "capped", "awaiting-consent")


def _about(text: str, **limits: Any) -> Any:
    return Field(description=text, **limits)


_SPEC = _about("A council's name, or the path of a spec in the project.")
_TOPIC = _about("The question itself. Never taken for a file name.")
_REVISION = _about("The revision of the brief that you read.")
RunDir = Annotated[str, _about("The run_dir that start gave.")]
AnyRun = Annotated[str | None, _about("The run_dir that start gave. Default: the project's latest run.")]
LowerCap = Annotated[float | None, _about("A lower cap for this run. It raises no other.", ge=0)]
Revision = Annotated[int, _REVISION]
Wait = Annotated[
    float, _about("Seconds to wait, with progress, until the run ends or needs you.", ge=0, le=3600)
]


def _shaped(tool: Callable[..., Awaitable[Json]]) -> Callable[..., Awaitable[Json]]:
    """Show a tool's `shaping` parameter to the agent as one argument for each option that it may give."""

    @functools.wraps(tool)
    async def call(self: "Tools", **arguments: Any) -> Json:
        shaping = PlanOptions(**{field.name: arguments.pop(field.name) for field in _SHAPING})
        return await tool(self, shaping=shaping, **arguments)

    signature = inspect.signature(tool)
    parameters = list(signature.parameters.values())
    place = list(signature.parameters).index("shaping")
    parameters[place : place + 1] = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[
                tuple[str, ...] if field.default == () else field.type, _about(field.metadata["mcp"])
            ],
        )
        for field in _SHAPING
    ]
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


class Tools:
    """The tools. None awaits between a check and the change that it allows, so calls cannot interleave."""

    def __init__(self, grants: Grants, background: Background) -> None:
        self._grants, self._background = grants, background

    async def list(self, kind: Kind | None = None) -> Json:
        """The councils, packs, personas, add-ons and formats that can be named, the project's own first."""
        return {"version": 1, **self._grants.project.catalog(kind)}

    async def validate(self, spec: Annotated[str | None, _SPEC] = None) -> Json:
        """Check a spec, or with no spec all of the project's. Gives each problem with its place and fix."""
        names = [] if spec is None else [self._grants.definition(spec)]
        return self._grants.project.validate(*names).document()

    @_shaped
    async def estimate(
        self,
        spec: Annotated[str, _SPEC],
        topic: Annotated[str | None, _TOPIC] = None,
        *,
        shaping: PlanOptions,
    ) -> Json:
        """The calls and cost of a run, and what is left of the server's cap. Calls no model.

        Show the user this, and get their yes, before you start a run that costs money.
        """
        ahead = self._preview(spec, topic, shaping).estimate()
        cap = self._grants.max_usd
        return {
            "version": 1,
            **ahead.to_dict(),
            "warnings": self._within_cap(ahead).warnings,
            "server_cap": None if cap is None else {"max_usd": cap, "left_usd": self._background.left_usd},
        }

    @_shaped
    async def start(
        self,
        call: Call,
        spec: Annotated[str | None, _SPEC] = None,
        topic: Annotated[str | None, _TOPIC] = None,
        *,
        shaping: PlanOptions,
        max_usd: LowerCap = None,
        run_dir: Annotated[
            str | None,
            _about(
                "Continue this stopped run. model, max_output_tokens and reasoning change the turns to come."
            ),
        ] = None,
        wait: Wait = 0,
    ) -> Json:
        """Start a council on a topic. It goes on in the background: follow it with status.

        The topic and context go to every member's provider, so give only what the user lets you share.
        """
        if run_dir is None:
            run = self._created(self._preview(spec, topic, shaping), max_usd)
        else:
            given = {**vars(shaping), "spec": spec, "topic": topic, "max_usd": max_usd}
            change = {name: given.pop(name) for name in _CHANGEABLE}
            defaults = vars(PlanOptions())
            if extra := next((name for name, value in given.items() if value != defaults.get(name)), None):
                raise UsageError(
                    f"a run keeps what it began with, so run_dir takes no {extra}",
                    f"beside run_dir, give only {', '.join(_CHANGEABLE)}",
                )
            run = self._grants.run(run_dir)
            if any(value not in (None, ()) for value in change.values()):
                self._change_models(run, self._grants.checked(shaping))
            self._grants.require_startable(run.status())
        warnings = []
        if not self._background.busy(run) and (before := run.status()).status in _STOPPED:
            warnings = self._within_cap(before.remaining).warnings if run_dir is None else []
            self._background.advance(run)
        return {**await self._answer(call, run, wait), **({"warnings": warnings} if warnings else {})}

    async def ask(
        self,
        call: Call,
        question: Annotated[str, _about("The follow-up question, or the new fact.")],
        parent: Annotated[str | None, _about("The run_dir of a closed run. Default: the latest.")] = None,
        seat: Annotated[str | None, _about("Ask only this seat, or the chair, in one call.")] = None,
        revote: Annotated[bool, _about("Take the last ballot again, and report who moved.")] = False,
        context: Annotated[str | None, _about("New evidence for every seat, as text.")] = None,
        context_file: Annotated[tuple[str, ...], _about("New evidence: files in the project.")] = (),
        encoding: Annotated[str | None, _about("As for start.")] = None,
        model: Annotated[tuple[str, ...], _about("As for start. Default: the parent's models.")] = (),
        max_output_tokens: Annotated[int | None, _about("As for start.")] = None,
        reasoning: Annotated[str | None, _about("As for start.")] = None,
        max_usd: LowerCap = None,
        wait: Wait = 0,
    ) -> Json:
        """Follow up a closed run in a new one: one round of the same seats, then the chair.

        It costs about as much as the parent's last round and synthesis, so get the user's yes first.
        """
        grants = self._grants
        earlier = grants.run(parent or str(grants.project.latest_closed_run().run_dir))
        given = grants.checked(PlanOptions(context_file=context_file, model=model))
        plan = earlier.follow_up(
            question,
            seat=seat,
            revote=revote,
            context=context,
            context_file=given.context_file,
            encoding=encoding,
            model=model,
            max_output_tokens=max_output_tokens,
            reasoning=reasoning,
            cwd=given.cwd,
        )
        run = self._created(Preview(plan, grants.options), max_usd)
        return await self._advance_and_answer(call, run, run.status(), wait)

    async def status(self, call: Call, run_dir: AnyRun = None, wait: Wait = 0) -> Json:
        """Where a run stands, what is new, and what to do next. Once it is closed, also its report."""
        return await self._answer(call, self._grants.run(run_dir), wait)

    async def brief(self, run_dir: AnyRun = None) -> Json:
        """All that was said, and the system text, prompt and reply schema of each turn that waits for you.

        Give a sub-agent its turn's system, prompt and schema, and never the snapshot: rounds may be blind.
        """
        result = self._grants.run(run_dir).status()
        return {**result.brief(), **self._background.answer(result)}

    async def host(
        self,
        call: Call,
        run_dir: RunDir,
        message: Annotated[str, _about("The turn's text, or JSON text if the turn has a schema.")],
        expect_revision: Revision,
        turn: Annotated[str | None, _about("The turn's id. Needed when several are due.")] = None,
        wait: Wait = 0,
    ) -> Json:
        """Supply a turn that is due. The run then goes on by itself. Never fake another member's turn."""
        run = self._idle(run_dir)
        result = run.host(
            message, expect_revision=expect_revision, turn=turn, redact=self._grants.options.redact
        )
        return await self._advance_and_answer(call, run, result, wait)

    async def note(
        self,
        call: Call,
        run_dir: RunDir,
        message: Annotated[str, _about("New information, such as a test's result or the user's correction.")],
        expect_revision: Revision,
    ) -> Json:
        """Add information that every later turn sees. Calls no model."""
        run = self._idle(run_dir)
        run.note(message, expect_revision=expect_revision, redact=self._grants.options.redact)
        return await self._answer(call, run, 0)

    async def finalize(
        self,
        call: Call,
        run_dir: RunDir,
        message: Annotated[
            str | None,
            _about("The synthesis: JSON text as brief shows, or Markdown under the section titles."),
        ] = None,
        expect_revision: Annotated[int | None, _REVISION] = None,
        partial: Annotated[bool, _about("Close the run before the discussion is over.")] = False,
        reason: Annotated[str | None, _about("Why it is closed early. Goes with partial.")] = None,
        wait: Wait = 0,
    ) -> Json:
        """Close a run for good with your synthesis. First check the claims that it rests on.

        With partial and no message, a model chair sums up what there is. Tell the user that it is partial.
        """
        if partial != (reason is not None):
            raise UsageError("partial and reason go together", "give both to close a run early, or neither")
        if message is not None and expect_revision is None:
            raise UsageError("a synthesis must say what it has read", "add expect_revision, from brief")
        run = self._idle(run_dir)
        # The calls to the chair or a judge are made in the background, under the server's cap.
        result = run.finalize(
            message, expect_revision=expect_revision, partial=partial, reason=reason, advance=False
        )
        return await self._advance_and_answer(call, run, result, wait)

    def _change_models(self, run: Run, given: PlanOptions) -> None:
        self._require_idle(run)
        self._grants.require_no_more_secrets(run.status())
        change = (given.model, given.max_output_tokens, given.reasoning)
        run.change_models(*change, options=self._grants.options, check=self._grants.require_allowed)

    def _within_cap(self, ahead: Estimate) -> Estimate:
        """The estimate of a new run, under what is left of the server's cap too."""
        return ahead if self._grants.max_usd is None else ahead.within(self._background.left_usd)

    def _preview(self, spec: str | None, topic: str | None, shaping: PlanOptions) -> Preview:
        if spec is None or (topic is None and shaping.base is None):
            raise UsageError(
                "a new run needs a spec and a topic",
                "give both, or base in place of the topic to review a change; start continues a run_dir",
            )
        shaping = self._grants.checked(shaping)
        loaded = load_spec(
            self._grants.definition(spec), cwd=shaping.cwd, base=shaping.base, encoding=shaping.encoding
        )
        return Preview(shaping.compile(loaded, topic), self._grants.options)

    def _created(self, preview: Preview, max_usd: float | None) -> Run:
        if max_usd is not None:
            own = preview.plan.budget.max_usd
            preview.plan = preview.plan.capped(max_usd if own is None else min(max_usd, own), None)
        self._grants.require_cap(preview)
        self._grants.inside(".council/runs")
        run = self._grants.run(str(preview.create().run_dir))
        run.render()
        return run

    def _idle(self, run_dir: str) -> Run:
        """A run that may be changed now."""
        run = self._grants.run(run_dir)
        self._grants.require_startable(run.status())
        self._require_idle(run)
        return run

    def _require_idle(self, run: Run) -> None:
        if self._background.busy(run):
            raise RunBusyError("the run is making calls", "call status with wait, then send this again")

    async def _advance_and_answer(self, call: Call, run: Run, changed: Result, wait: float) -> Json:
        self._background.jobs.pop(run.run_dir, None)
        if changed.status == "ready":
            self._background.advance(run)
        warnings = {"warnings": changed.warnings} if changed.warnings else {}
        return {**await self._answer(call, run, wait), **warnings}

    async def _answer(self, call: Call, run: Run, wait: float) -> Json:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait):
                if wait and (job := self._background.jobs.get(run.run_dir)):
                    await job.follow(lambda number, line: call.report_progress(number, message=line))
                while wait and run.is_busy:  # by a command that the user ran
                    await asyncio.sleep(_POLL_SECONDS)
        return self._background.answer(run.status())
