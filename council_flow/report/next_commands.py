"""What a user can do next, for each status of a run. The terminal lists all steps, and a report one."""

import json
import shlex
from pathlib import Path
from typing import NamedTuple

from council_flow.cost.remedy import model_flags, needed_flags, outgrew_window
from council_flow.journal.attempts import Attempts
from council_flow.journal.state import Call, State
from council_flow.journal.status import RunStatus
from council_flow.model_ids import HTTP_PROVIDERS
from council_flow.text import run_flag

_BY_STATUS = Path(__file__).with_name("next_commands.json")
"""Each status's steps. One with an `if` is shown only when that condition holds."""


class NextCommand(NamedTuple):
    """Something that the user can run next, and what for."""

    purpose: str
    command: str
    """A whole command or, if `repeats`, the flags to add to the one that started the run."""
    repeats: bool = False
    only_reads: bool = False

    def __str__(self) -> str:
        """Give "purpose: command" or, if `repeats`, say to repeat the command with these flags."""
        if self.repeats:
            return f"{self.purpose}: repeat the command with {self.command}"
        return f"{self.purpose}: {self.command}"


def cap_flag(state: State) -> str:
    """Return the flag that raises the cap which stopped the run, with a placeholder for its value.

    It is `--max-calls N` for the cap on calls, and otherwise `--max-usd USD`, even if no cap stopped the run.
    """
    return "--max-calls N" if state.stopped and state.stopped.cap == "calls" else "--max-usd USD"


def next_commands(state: State, status: RunStatus, run_dir: Path, caps: str = "") -> list[NextCommand]:
    """List what the user can run next. `caps` holds the flags to suggest for a capped run, if known.

    The commands for each status are in next_commands.json. For a run that awaits recovery, this may read
    stored replies from `run_dir`.
    """
    prompt_too_long = bool(outgrew_window(state))
    remedy = needed_flags(state)
    smaller_flags = _flags_for_a_smaller_run(state)
    placeholders = {
        "models": model_flags(state),
        "remedy": f" {remedy}" if remedy else "",
        "chair": " -m chair=MODEL" if prompt_too_long else "",
        "run": run_flag(run_dir),
        "revision": state.revision,
        "turn": " --turn ID" if len(status.next) > 1 else "",
        "cap": caps or cap_flag(state),
        "dir": shlex.quote(str(run_dir)),
        "smaller": " or ".join(smaller_flags),
    }

    anyone_spoke = bool(state.spoken())
    money_ran_out = state.stopped is not None and state.stopped.cap == "usd"
    unfinished = anyone_spoke and not state.discussion_over()
    conditions = {
        "spoken": anyone_spoke,
        "fits": not prompt_too_long,
        "money-ran-out": money_ran_out and anyone_spoke,
        "too-expensive-to-start": money_ran_out and not anyone_spoke,
        "can-shrink": bool(smaller_flags) and not anyone_spoke,
        # The cap has reserved money for the synthesis, unless it stopped a round that was already under way.
        "set-aside": money_ran_out and unfinished and state.opened <= state.closed,
        "unfinished": unfinished,
        "each-round": state.budget.confirm == "each-round",
        "captured": _may_have_a_reply_to_recover(state, status, run_dir),
    }

    commands = []
    for entry in json.loads(_BY_STATUS.read_bytes()).get(status.status, []):
        if "if" in entry and not conditions[entry["if"]]:
            continue
        command = entry["run"].format(**placeholders)
        commands.append(NextCommand(entry["to"], command, "repeats" in entry, "only-reads" in entry))
    return commands


def _flags_for_a_smaller_run(state: State) -> list[str]:
    """List the flags that could give a new run of this council fewer seats or fewer rounds."""
    flags = []
    if state.plan.pack:
        flags.append("--size N")
    if any(step.round.max_repeat and step.number > 1 for step in state.plan.rounds):
        flags.append("--rounds N")
    return flags


def _may_have_a_reply_to_recover(state: State, status: RunStatus, run_dir: Path) -> bool:
    """Tell whether `recover --accept` may find a reply to any call that halted the run."""
    if status.status != "pending-recovery":
        return False
    last_calls = [state.tries[turn][-1] for turn in status.next if turn in state.tries]
    return any(_may_have_answered(call, run_dir) for call in last_calls)


def _may_have_answered(call: Call, run_dir: Path) -> bool:
    """Tell whether a halted call has a stored reply, or went to a program that may have answered.

    An HTTP call counts only if it has no recorded end and its stored reply is not a failure. Any other call
    counts only if it is in doubt or timed out, as the program may have written a reply since.
    """
    if call.model.provider not in HTTP_PROVIDERS:
        timed_out = call.end and call.end.failure and call.end.failure.kind == "timeout"
        return bool(call.in_doubt or timed_out)
    if call.end is not None:
        return False
    attempt = Attempts(run_dir).read(call.start.attempt)
    return bool(attempt and attempt.reply and not attempt.reply.failure)
