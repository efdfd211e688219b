"""`council status`, and the status text that other commands print."""

from pathlib import Path

import click

from council_flow.api.result import Result
from council_flow.cli import options as o
from council_flow.cli.output import emit, emit_json
from council_flow.text import count, dollars


def spent(result: Result) -> str:
    """The calls and cost of a run so far, on one line."""
    cost, calls = result.cost, result.calls
    parts = [count(calls["made"], "call"), f"cost {dollars(cost['usd'])}"]
    if calls["in_doubt"]:
        parts.append(f"{calls['in_doubt']} in doubt")
    if cost["held_usd"]:
        parts.append(f"up to {dollars(cost['held_usd'])} more not reported")
    if cost["unmetered_calls"]:
        parts.append(f"{cost['unmetered_calls']} unmetered")
    return ", ".join(parts)


def status_text(result: Result) -> str:
    said = len(result.messages)
    facts = {
        "Status": f"{result.status}: {result.reason}" if result.reason else result.status,
        "Run": f"{result.run_dir} ({result.spec['name']})",
        "Revision": result.revision,
        "Turns": f"{said} of {said + result.turns_left}",
        "Next": ", ".join(result.next),
        "Verdict": result.verdict["choice"],
        "Spent": spent(result),
    }
    lines = [f"{name + ':':10}{value}" for name, value in facts.items() if value]
    return "\n".join([*lines, "", *result.next_commands()]).rstrip()


def show_status(result: Result, as_json: bool) -> None:
    if as_json:
        emit_json(result.to_dict())
    else:
        emit(status_text(result))


@click.command("status")
@click.argument("path", type=Path, required=False)
@o.run_dir_option
@o.cwd_option
@o.json_option
def command(path: Path | None, run_dir: Path | None, cwd: Path | None, as_json: bool) -> None:
    """Show where a run stands, and how to go on. Changes nothing, and exits 0 whatever the status."""
    show_status(o.find_run(path or run_dir, cwd, read_only=True).status(), as_json)
