"""`council doctor`: what is installed, and what of the user's set-up could reach a council."""

from collections.abc import Iterator
from pathlib import Path

import click

from council_flow.api.machine import Findings, doctor
from council_flow.cli.options import cwd_option, json_option
from council_flow.cli.output import emit_either


@click.command()
@cwd_option
@json_option
def command(cwd: Path | None, as_json: bool) -> None:
    """Check the agent CLIs, keys, extras and local models. Calls no model and changes nothing."""
    report = doctor(cwd)
    emit_either(as_json, report, "\n".join(_lines(report)))


def _lines(report: Findings) -> Iterator[str]:
    yield f"Project: {report['project']}\n"
    for name in report["agents"]:
        yield from _agent_lines(report, name)
    yield ""
    for title, things, yes, no in (
        ("Keys", report["keys"], "set", "not set"),
        ("Extras", report["extras"], "installed", "not installed"),
        ("Local models", report["local_models"], "on disk", "fetched on first use"),
    ):
        yield title
        for label, wanted in ((yes, True), (no, False)):
            if names := [name for name, present in things.items() if present == wanted]:
                yield f"  {label}: {', '.join(names)}"
    if any(agent["path"] for agent in report["agents"].values()):
        yield "\nPolicy that an organization delivers at login may apply too, and may not show here."
        yield "Review whatever may still apply, then start a run with --config-reviewed."


def _agent_lines(report: Findings, name: str) -> Iterator[str]:
    agent = report["agents"][name]
    if not agent["path"]:
        yield f"{name}: {agent['problem']}"
        return
    yield f"{name}: {agent['version'] or 'unknown version'} at {agent['path']}"
    yield f"  not ready: {agent['problem']}" if agent["problem"] else "  lists the flags that a council needs"
    if name == "grok-cli":
        yield "  untested against the real program; `grok inspect --json` shows all that it loads"
    for label, items in (("may still apply", agent["may_apply"]), ("switched off", agent["switched_off"])):
        yield from (f"  {label}: {item['kind']} ({item['source']})" for item in items)
