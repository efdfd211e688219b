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
    purpose: str
    command: str
    """A whole command or, if `repeats`, the flags to add to the one that started the run."""
    repeats: bool = False
    only_reads: bool = False

    def __str__(self) -> str:
        return f"{self.purpose}: {'repeat the command with ' * self.repeats}{self.command}"


def cap_flag(state: State) -> str:
    """The flag that raises the cap which stopped the run."""
    return "--max-calls N" if state.stopped and state.stopped.cap == "calls" else "--max-usd USD"


def next_commands(state: State, status: RunStatus, run_dir: Path, caps: str = "") -> list[NextCommand]:
    """The steps that are open to the run. `caps` holds the flags to suggest to a capped one, if known."""
    too_long, remedy, spoken = outgrew_window(state), needed_flags(state), state.spoken()
    money_ran_out = state.stopped and state.stopped.cap == "usd"
    unfinished = spoken and not state.discussion_over()
    repeated = any(step.round.max_repeat and step.number > 1 for step in state.plan.rounds)
    smaller = ["--size N"] * bool(state.plan.pack) + ["--rounds N"] * repeated
    halted = status.next if status.status == "pending-recovery" else ()
    values = {
        "models": model_flags(state),
        "remedy": remedy and f" {remedy}",
        "chair": " -m chair=MODEL" if too_long else "",
        "run": run_flag(run_dir),
        "revision": state.revision,
        "turn": " --turn ID" if len(status.next) > 1 else "",
        "cap": caps or cap_flag(state),
        "dir": shlex.quote(str(run_dir)),
        "smaller": " or ".join(smaller),
    }
    holds = {
        "spoken": spoken,
        "fits": not too_long,
        "money-ran-out": money_ran_out and spoken,
        "too-dear-to-start": money_ran_out and not spoken,
        "can-shrink": smaller and not spoken,
        # The cap has set the synthesis aside, unless it stopped a round that was already under way.
        "set-aside": money_ran_out and unfinished and state.opened <= state.closed,
        "unfinished": unfinished,
        "each-round": state.budget.confirm == "each-round",
        "captured": any(_may_have_answered(state.tries[t][-1], run_dir) for t in halted if t in state.tries),
    }
    return [
        NextCommand(each["to"], each["run"].format(**values), "repeats" in each, "only-reads" in each)
        for each in json.loads(_BY_STATUS.read_bytes()).get(status.status, [])
        if "if" not in each or holds[each["if"]]
    ]


def _may_have_answered(call: Call, run_dir: Path) -> bool:
    """Whether a halted call has a stored reply, or went to a program that may have written one since."""
    if call.model.provider in HTTP_PROVIDERS:
        attempt = Attempts(run_dir).read(call.start.attempt) if call.end is None else None
        return bool(attempt and attempt.reply and not attempt.reply.failure)
    return call.in_doubt or bool(call.end and call.end.failure and call.end.failure.kind == "timeout")
