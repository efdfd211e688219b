"""The tools. Their names, arguments and docstrings are what a calling agent reads."""

import asyncio
import contextlib
from typing import Annotated, Any, Literal, get_args

from mcp.server.mcpserver import Context
from pydantic import Field

from council_flow.api.result import Result
from council_flow.api.runs import Run, briefing
from council_flow.cost.estimate import estimate, priced
from council_flow.errors import RunBusyError, UsageError
from council_flow.journal.lock import is_held
from council_flow.mcp_server.answers import answer
from council_flow.mcp_server.background import Background
from council_flow.mcp_server.grants import Grants
from council_flow.plan.compile import compile_spec
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.runner import hosting
from council_flow.runner.start import create_run
from council_flow.spec.catalog import Catalog, validate
from council_flow.spec.load import load_spec

Json = dict[str, Any]
Call = Context[Any, Any]
Kind = Literal["councils", "packs", "personas", "addons", "formats"]
_SHAPING = (
    *("model", "context", "context_file", "option", "pack", "size", "addon"),
    *("set", "rounds", "synthesis", "original_ask"),
)
_POLL_SECONDS = 0.25
_STOPPED = ("ready", "failed", "capped", "awaiting-consent")


def _about(text: str, **limits: Any) -> Any:
    return Field(description=text, **limits)


_SPEC = _about("A council's name, or the path of a spec in the project.")
_TOPIC = _about("The question itself. Never taken for a file name.")
_REVISION = _about("The revision of the brief that you read.")
Models = Annotated[
    tuple[str, ...],
    _about(
        "Ids such as anthropic:MODEL or claude-cli, dealt to the seats in turn. NAME=ID sets one alias, "
        "persona or the chair. With host, you supply the turns. Default: the spec's, else the user's."
    ),
]
Evidence = Annotated[str | None, _about("Evidence for every seat, as text.")]
Files = Annotated[tuple[str, ...], _about("Text files in the project, for every seat.")]
Options = Annotated[tuple[str, ...], _about("What a vote chooses from: two or more.")]
Pack = Annotated[str | None, _about("A pack to seat, a mix such as product+engineering, or auto.")]
Size = Annotated[int | None, _about("The number of seats to take from the pack.")]
Addons = Annotated[tuple[str, ...], _about("Each is PERSONA=ADDON.")]
Inputs = Annotated[dict[str, str] | None, _about("Values for the spec's inputs.")]
Rounds = Annotated[int | None, _about("The number of passes of the spec's repeated round.")]
Format = Annotated[str | None, _about("The output format: a name, or a path in the project.")]
OriginalAsk = Annotated[str | None, _about("The user's own words, shown to every seat beside the topic.")]
RunDir = Annotated[str, _about("The run_dir that start gave.")]
AnyRun = Annotated[str | None, _about("The run_dir that start gave. Default: the project's latest run.")]
Revision = Annotated[int, _REVISION]
Wait = Annotated[
    float, _about("Seconds to wait, with progress, until the run ends or needs you.", ge=0, le=3600)
]


class Tools:
    """Nothing is awaited between a check and the change that it allows, so calls cannot interleave there."""

    def __init__(self, grants: Grants, background: Background) -> None:
        self._grants, self._background = grants, background

    async def list(self, kind: Kind | None = None) -> Json:
        """The councils, packs, personas, add-ons and formats that can be named, the project's own first."""
        catalog = Catalog(self._grants.project)
        return {
            "version": 1,
            **{name: getattr(catalog, name)() for name in ([kind] if kind else get_args(Kind))},
        }

    async def validate(self, spec: Annotated[str | None, _SPEC] = None) -> Json:
        """Check a spec, or with no spec all of the project's. Gives each problem with its place and fix."""
        names = [] if spec is None else [self._grants.definition(spec)]
        return validate(names, self._grants.project).document()

    async def estimate(
        self,
        spec: Annotated[str, _SPEC],
        topic: Annotated[str, _TOPIC],
        model: Models = (),
        context: Evidence = None,
        context_file: Files = (),
        option: Options = (),
        pack: Pack = None,
        size: Size = None,
        addon: Addons = (),
        set: Inputs = None,
        rounds: Rounds = None,
        synthesis: Format = None,
        original_ask: OriginalAsk = None,
    ) -> Json:
        """The calls and cost of a run, and what is left of the server's cap. Calls no model.

        Show the user this, and get their yes, before you start a run that costs money.
        """
        ahead = estimate(Discussion(priced(self._plan(locals()))), {})
        cap = self._grants.max_usd
        return {
            "version": 1,
            **ahead.to_dict(),
            "server_cap": None if cap is None else {"max_usd": cap, "left_usd": self._background.left_usd},
        }

    async def start(
        self,
        call: Call,
        spec: Annotated[str | None, _SPEC] = None,
        topic: Annotated[str | None, _TOPIC] = None,
        model: Models = (),
        context: Evidence = None,
        context_file: Files = (),
        option: Options = (),
        pack: Pack = None,
        size: Size = None,
        addon: Addons = (),
        set: Inputs = None,
        rounds: Rounds = None,
        synthesis: Format = None,
        original_ask: OriginalAsk = None,
        max_usd: Annotated[
            float | None, _about("A lower cap for this run. It raises no other.", ge=0)
        ] = None,
        run_dir: Annotated[str | None, _about("Continue this stopped run, in place of a new one.")] = None,
        wait: Wait = 0,
    ) -> Json:
        """Start a council on a topic. It goes on in the background: follow it with status.

        The topic and context go to every member's provider, so give only what the user lets you share.
        """
        given = dict(locals())
        if run_dir is None:
            run = self._create(given)
        elif extra := [
            name for name in (*_SHAPING, "spec", "topic", "max_usd") if given[name] not in (None, ())
        ]:
            raise UsageError(
                f"a run keeps what it began with, so run_dir takes no {extra[0]}", "give run_dir alone"
            )
        else:
            run = self._grants.run(run_dir)
            self._grants.require_startable(run.status()._state)
        if not self._background.busy(run) and run.status().status in _STOPPED:
            self._background.advance(run)
        return await self._answer(call, run, wait)

    async def status(self, call: Call, run_dir: AnyRun = None, wait: Wait = 0) -> Json:
        """Where a run stands, what is new, and what to do next. Once it is closed, also its report."""
        return await self._answer(call, self._grants.run(run_dir), wait)

    async def brief(self, run_dir: AnyRun = None) -> Json:
        """All that was said, and the system text, prompt and reply schema of each turn that waits for you.

        Give a sub-agent its turn's system, prompt and schema, and never the snapshot: rounds may be blind.
        """
        run = self._grants.run(run_dir)
        result = run.status()
        return {**briefing(result), **answer(result, self._background.jobs.get(run.run_dir))}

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
            message, expect_revision=expect_revision, turn=turn, redact=self._grants.setup.redact
        )
        return await self._carry_on(call, run, result, wait)

    async def note(
        self,
        call: Call,
        run_dir: RunDir,
        message: Annotated[str, _about("New information, such as a test's result or the user's correction.")],
        expect_revision: Revision,
    ) -> Json:
        """Add information that every later turn sees. Calls no model."""
        run = self._idle(run_dir)
        run.note(message, expect_revision=expect_revision, redact=self._grants.setup.redact)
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
        # `Run.finalize` would go on to call the chair or the judge itself, outside the server's cap.
        result = run._change(lambda journal: hosting.finalize(journal, message, expect_revision, reason))
        return await self._carry_on(call, run, result, wait)

    def _plan(self, given: Json) -> Plan:
        grants, options = self._grants, {name: given[name] for name in _SHAPING}
        options["model"] = grants.models(options["model"])
        options["context_file"] = [grants.file(name) for name in options["context_file"]]
        options |= {name: grants.definition(options[name]) for name in ("pack", "synthesis") if options[name]}
        spec = load_spec(grants.definition(given["spec"]), cwd=grants.project)
        return compile_spec(spec, given["topic"], cwd=grants.project, **options)

    def _create(self, given: Json) -> Run:
        if given["spec"] is None or given["topic"] is None:
            raise UsageError("a new run needs a spec and a topic", "give both, or run_dir to continue a run")
        plan = self._plan(given)
        if (asked := given["max_usd"]) is not None:
            own = plan.budget.max_usd
            plan = plan.capped(asked if own is None else min(asked, own), None)
        self._grants.require_cap(priced(plan))
        self._grants.inside(".council/runs")
        run = self._grants.run(str(create_run(plan, None, self._grants.setup)))
        run.render()
        return run

    def _idle(self, run_dir: str) -> Run:
        """A run that may be changed now."""
        run = self._grants.run(run_dir)
        self._grants.require_startable(run.status()._state)
        if self._background.busy(run):
            raise RunBusyError("the run is making calls", "call status with wait, then send this again")
        return run

    async def _carry_on(self, call: Call, run: Run, changed: Result, wait: float) -> Json:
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
                while wait and is_held(run.run_dir):  # by a command that the user ran
                    await asyncio.sleep(_POLL_SECONDS)
        return answer(run.status(), self._background.jobs.get(run.run_dir))
