"""`--to events`: printing a run's events as JSON Lines while it advances."""

import asyncio
import json
import sys
from typing import Any

import click

from council_flow import Result, Run, RunBusyError
from council_flow.cli.output import defused


async def _print_events(run: Run) -> None:
    """Print a run's events as JSON Lines, from its first one until the run stops."""
    async for event in run.events(wait=0):
        line = defused(json.dumps(event.to_dict()), sys.stdout, "json")
        # A full pipe blocks its writer, which must not be the thread that makes the calls.
        await asyncio.to_thread(click.echo, line)


async def _advance(run: Run, options: dict[str, Any]) -> Result:
    """Advance a run and print its events at the same time."""
    # The run goes first, so that it is under way when the printer first looks.
    advancing = asyncio.create_task(run.advance_async(**options))
    printing = asyncio.create_task(_print_events(run))
    try:
        return await advancing
    except RunBusyError:
        printing.cancel()  # It would follow the other process to its end, and hold back the error.
        raise
    finally:
        # The events end when the run does, also after an interrupt or an error.
        if not printing.cancelling():
            await printing


def advance_printing_events(run: Run, **options: Any) -> Result:
    """Advance a run with the options of `Run.advance`, and print all its events to standard output."""
    return asyncio.run(_advance(run, options))
