"""Making the lookups that seats ask for, and putting each result on the record."""

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from council_flow import limits
from council_flow.errors import UsageError
from council_flow.journal import events as ev
from council_flow.journal.log import Journal
from council_flow.plan.records import Plan, Turn
from council_flow.plan.research import result_bytes, server_of
from council_flow.records.sources import READ, SEARCH, Lookup, LookupResult, source_id
from council_flow.sources.library import Library
from council_flow.sources.reach import Reach
from council_flow.sources.tools import call_tool, describe_tools, require_sdk
from council_flow.text import first_bytes

_TOOLS_AT_ONCE = 4
_LONGEST_FAILURE = 500


class Researcher:
    """Answers the lookups of one run. It refuses, before any call, a library or a server that is gone."""

    def __init__(self, journal: Journal, notice: Callable[[str], None]) -> None:
        self._journal, self._state, self._notice = journal, journal.state, notice
        self._plan = plan = self._state.plan
        over = self._state.closed | self._state.skipped.keys()
        ahead = [step for step in plan.rounds if step.round.lookups and step.id not in over]
        if self._state.started.offline or self._state.cut_short is not None:
            ahead = []
        self._servers = {tool: server_of(tool) for tool in plan.tools if ahead}
        self._notices: list[str] = []
        self._libraries = {
            tracked: _library(plan, _root(plan, journal.run_dir), tracked, self._notices.append)
            for tracked in {step.round.tracked for step in ahead if plan.library}
        }
        self._in_library, self._at_a_tool = asyncio.Lock(), asyncio.Semaphore(_TOOLS_AT_ONCE)
        self._limit = result_bytes(plan)

    async def answer(self, turn: Turn) -> None:
        """Make each lookup of the turn's message that has no result yet."""
        for number, (lookup, known) in enumerate(self._state.messages[turn.id].lookups):
            if known:
                continue
            try:
                result = await self._look_up(lookup, turn)
            except UsageError as error:  # Raising would cancel the other seats' calls, which are paid for.
                result = LookupResult(
                    note=f"The lookup failed: {first_bytes(error.message, _LONGEST_FAILURE)}"
                )
            first = self._plan.first_source[turn.id] + number * limits.PASSAGES
            sources = tuple(replace(each, id=source_id(first + n)) for n, each in enumerate(result.sources))
            self._journal.append(ev.LookedUp(turn.id, result := replace(result, sources=sources)))
            while self._notices:
                self._notice(self._notices.pop(0))
            self._notice(f"  {turn.id}: {lookup.in_words(result)}")

    async def _look_up(self, lookup: Lookup, turn: Turn) -> LookupResult:
        library = self._libraries.get(turn.step.round.tracked)
        if library and lookup.tool in (SEARCH, READ):
            find = library.search if lookup.tool == SEARCH else library.read
            async with self._in_library:
                return await asyncio.to_thread(find, lookup.input, self._limit)
        if lookup.tool in self._servers:
            async with self._at_a_tool:
                return await call_tool(lookup.tool, self._servers[lookup.tool], lookup.input, self._limit)
        raise UsageError("the run is offline" if self._state.started.offline else "there is no such tool")


def _root(plan: Plan, run_dir: Path) -> Path:
    """The project that holds the library: where it was, or else where it has moved to with its runs."""
    if Path(plan.library_root).is_dir():
        return Path(plan.library_root)
    if home := next((folder for folder in run_dir.resolve().parents if folder.name == ".council"), None):
        return home.parent
    raise UsageError(
        f"this run's library was in {plan.library_root}, which is gone",
        "put the project back, or start a new run in it with --reuse",
    )


def _library(plan: Plan, root: Path, tracked: bool, notice: Callable[[str], None]) -> Library:
    return Library(Reach(root, tracked=tracked or plan.tracked, withheld=plan.withheld), plan.library, notice)


def require_library(plan: Plan) -> None:
    """Refuse a library that a research round could read nothing in, or that is past its limits."""
    for tracked in {step.round.tracked for step in plan.rounds if step.round.lookups and plan.library}:
        _library(plan, Path(plan.library_root), tracked, lambda _: None).check()


def with_tools_described(plan: Plan) -> Plan:
    """The plan with what each granted tool says of itself. Refuses a tool that its server does not have."""
    described = dict(plan.tools)
    for tool in (tool for tool, about in plan.tools.items() if not about):
        name, _, own_name = tool.partition("/")
        offered = _offered_by(name, repr(server_of(tool)))
        if own_name not in offered:
            raise UsageError(
                f"the MCP server {name} has no tool {own_name!r}", f"it has {', '.join(offered)}"
            )
        described[tool] = offered[own_name]
    return replace(plan, tools=described) if described else plan


@functools.cache
def _offered_by(name: str, _settings: str) -> dict[str, str]:
    """A server's tools, asked for once in a batch. It uses a thread, since an event loop may be running."""
    require_sdk()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, describe_tools(name, server_of(f"{name}/*"))).result()
