"""`brief`, `host`, `note`, `recover` and `finalize`."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from council_flow import limits
from council_flow.api.result import Result
from council_flow.api.runs import Run, briefing
from council_flow.cli import options as o
from council_flow.cli.advance import conclude
from council_flow.cli.consent import show_projection
from council_flow.cli.editor import ask_host
from council_flow.cli.forms import blank_form
from council_flow.cli.output import emit, emit_json, interactive, say
from council_flow.cli.progress import watching
from council_flow.cli.shaping import read_input
from council_flow.cli.status import show_status, status_text
from council_flow.errors import RunBusyError, UsageError
from council_flow.journal.log import Journal
from council_flow.plan.records import SYNTHESIS
from council_flow.prompting.fence import fence
from council_flow.prompting.render import Prompt
from council_flow.runner.hosting import due_prompts, due_turn

_QUEUE_SECONDS = 20
_on_a_run = o.stacked(o.run_dir_option, o.cwd_option, o.json_option)


def _message_options(*, required: bool) -> Callable[[o.F], o.F]:
    return o.stacked(
        click.option(
            "--message-file",
            type=o.FILE,
            required=required,
            metavar="FILE",
            help="The text, or - for standard input.",
        ),
        click.option(
            "--expect-revision",
            type=int,
            required=required,
            metavar="N",
            help="The revision that you read. Refused if something you should see came later.",
        ),
    )


@click.command()
@_on_a_run
def brief(run_dir: Path | None, cwd: Path | None, as_json: bool) -> None:
    """Show the prompt of each turn that waits for you or, when none does, the discussion so far."""
    run = o.find_run(run_dir, cwd, read_only=True)
    result = run.status()
    if as_json:
        emit_json(briefing(result))
        return
    parts = list(map(_turn_text, due_prompts(result._state))) or _snapshot_text(briefing(result)["snapshot"])
    emit("\n\n".join([*parts, status_text(result)]))


def _turn_text(prompt: Prompt) -> str:
    parts = {"system": prompt.system, "prompt": prompt.text}
    if prompt.schema:
        parts["reply schema"] = json.dumps(prompt.schema, ensure_ascii=False)
    if prompt.turn.id == SYNTHESIS:
        parts["or reply in Markdown, citing messages as [M001]"] = blank_form(prompt.ask).rstrip()
    return "\n".join([f"=== turn {prompt.turn.id} ===", *(f"--- {k} ---\n{v}" for k, v in parts.items())])


def _snapshot_text(snapshot: dict[str, Any]) -> list[str]:
    return [
        fence("topic", snapshot["topic"]),
        *(fence("context", each["text"], name=each["name"]) for each in snapshot["context"]),
        *(
            fence("message", m["text"], id=m["id"], turn=m["turn"], vote=m["choice"], saw=" ".join(m["saw"]))
            for m in snapshot["messages"]
        ),
        *(fence("note", each["text"], id=each["id"]) for each in snapshot["notes"]),
    ]


@click.command()
@_message_options(required=False)
@click.option("--turn", metavar="ID", help="Which turn, when several are due.")
@o.secret_options
@_on_a_run
def host(
    run_dir: Path | None, cwd: Path | None, as_json: bool, message_file: Path | None, **flags: Any
) -> None:
    """Supply a turn that is due. Calls no model.

    A ballot and the options take JSON, as `council brief` shows. On a terminal, with no --message-file, your
    editor opens instead.
    """
    if message_file is None and (not interactive() or flags["expect_revision"] is not None):
        raise UsageError("there is no message", "add --message-file FILE, or - for standard input")
    if message_file and flags["expect_revision"] is None:
        raise UsageError("a turn must say what it has read", "add --expect-revision N, from council brief")
    run = o.find_run(run_dir, cwd)
    if message_file:
        message = read_input(message_file, limits.REPLY_BYTES)
        _show(_in_turn(run, lambda: run.host(message, **flags)), as_json)
    with Journal(run.run_dir) as journal:
        turn = due_turn(journal, flags["turn"])
    ask_host(run, turn, **o.picked(flags, "redact", "allow_secrets"))
    _show(run.status(), as_json)


@click.command()
@_message_options(required=True)
@o.secret_options
@_on_a_run
def note(run_dir: Path | None, cwd: Path | None, as_json: bool, message_file: Path, **flags: Any) -> None:
    """Add information that every later turn sees. Calls no model."""
    run, message = o.find_run(run_dir, cwd), read_input(message_file, limits.REPLY_BYTES)
    _show(_in_turn(run, lambda: run.note(message, **flags)), as_json)


@click.command()
@click.option("--accept", is_flag=True, help="Commit the valid result that was captured.")
@click.option("--discard", is_flag=True, help="Drop the attempt and that seat's own session.")
@click.option("--reason", metavar="TEXT", help="Why, for the record. Needed with --discard.")
@click.option("--turn", metavar="ID", help="Only this turn. Default: all that await recovery.")
@click.option("--confirm-stopped", is_flag=True, help="State that the old process has ended.")
@_on_a_run
def recover(run_dir: Path | None, cwd: Path | None, as_json: bool, **flags: Any) -> None:
    """Accept or discard an attempt that halted a run. Calls no model."""
    _show(o.find_run(run_dir, cwd).recover(**flags), as_json)


@click.command()
@_message_options(required=False)
@click.option("--partial", is_flag=True, help="Close the run before the discussion is over.")
@click.option("--reason", metavar="TEXT", help="Why it is closed early, for the report.")
@o.open_option
@_on_a_run
def finalize(run_dir: Path | None, cwd: Path | None, message_file: Path | None, **flags: Any) -> None:
    """Close a run with a synthesis.

    The message is JSON, as `council brief` shows, or Markdown under the format's section titles. With
    --partial and no message, the model chair sums up what there is, under the cap.
    """
    run = o.find_run(run_dir, cwd)
    message = read_input(message_file, limits.REPLY_BYTES) if message_file else None
    with watching() as progress:
        result = run.finalize(
            message, **o.picked(flags, "expect_revision", "partial", "reason"), progress=progress
        )
    if result.status == "awaiting-consent":
        show_projection(result._state, result._state.budget)
    conclude(result, flags)


def _in_turn(run: Run, change: Callable[[], Result]) -> Result:
    """Sub-agents send their turns at the same moment. Queue behind them, but not behind a model's call."""
    deadline = time.monotonic() + _QUEUE_SECONDS
    while True:
        try:
            return change()
        except RunBusyError:
            calling = any(call.end is None for call in run.status()._state.calls.values())
            if calling or time.monotonic() > deadline:
                raise


def _show(result: Result, as_json: bool) -> NoReturn:
    for warning in result.warnings:
        say(f"warning: {warning}")
    show_status(result, as_json)
    raise SystemExit(result.exit_code)
