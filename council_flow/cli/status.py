"""`status`, and the ways on from each status."""

import shlex
from pathlib import Path

import click

from council_flow.api.result import Result
from council_flow.cli import options as o
from council_flow.cli.output import emit, emit_json
from council_flow.journal.files import run_flag
from council_flow.runner.schedule import discussion_over
from council_flow.text import count, dollars

_ADVANCE = "council advance {run}"
_RENDER = ("Read what there is", "council render {run}")
_SUM_UP = ("Have the chair sum up what there is", "council finalize {run} --partial --reason TEXT")
_ALL_ROUNDS = ("Agree to all rounds", _ADVANCE + " --confirm --auto-continue")
_OTHER_MODEL = ("Change a model and keep the finished turns", "repeat the command with --reuse {dir}")
_BRIEF = ("Read the prompt", "council brief {run}")
_WAYS_ON = {
    "ready": [("Continue", _ADVANCE)],
    "failed": [("Try the failed turns again", _ADVANCE), _SUM_UP, _OTHER_MODEL],
    "partial": [("Ask for the missing turns in a new run", "repeat the command with --reuse {dir}")],
    "awaiting-consent": [("Agree and continue", _ADVANCE + " --confirm"), _ALL_ROUNDS, _RENDER, _SUM_UP],
    "capped": [
        ("Continue with a higher cap", _ADVANCE + " {cap}"),
        _RENDER,
        ("Or start smaller", "fewer seats (--size), fewer rounds (--rounds) or a cheaper model (-m)"),
    ],
    "awaiting-host": [
        _BRIEF,
        ("Answer it", "council host {run} --message-file FILE --expect-revision {revision}{turn}"),
    ],
    "awaiting-synthesis": [
        _BRIEF,
        ("Write the synthesis", "council finalize {run} --message-file FILE --expect-revision {revision}"),
    ],
    "pending-recovery": [
        ("Keep a result that was captured", "council recover {run} --accept"),
        ("Drop the attempt", "council recover {run} --discard --reason TEXT"),
    ],
}


def next_commands(result: Result, caps: str = "") -> list[str]:
    """`caps` are the flags to suggest to a capped run. They take an estimate, which `status` skips."""
    values = {
        "run": run_flag(result.run_dir),
        "revision": result.revision,
        "turn": " --turn ID" if len(result.next) > 1 else "",
        "cap": caps or result._cap_flag,
        "dir": shlex.quote(str(result.run_dir)),
    }
    state = result._state
    applies = {
        _RENDER: bool(state.spoken()),
        _OTHER_MODEL: bool(state.messages),
        _SUM_UP: bool(state.spoken()) and not discussion_over(state),
        _ALL_ROUNDS: state.budget.confirm == "each-round",
    }
    ways = [way for way in _WAYS_ON.get(result.status, []) if applies.get(way, True)]
    return [f"{what}: {how.format(**values)}" for what, how in ways]


def spent(result: Result) -> str:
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
    state = result._state
    said = len(state.spoken())
    facts = {
        "Status": f"{result.status}: {result.reason}" if result.reason else result.status,
        "Run": f"{result.run_dir} ({result.spec['name']})",
        "Revision": result.revision,
        "Turns": f"{said} of {said + len(state.missing())}",
        "Next": ", ".join(result.next),
        "Verdict": result.verdict["choice"],
        "Spent": spent(result),
    }
    lines = [f"{name + ':':10}{value}" for name, value in facts.items() if value]
    return "\n".join([*lines, "", *next_commands(result)]).rstrip()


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
