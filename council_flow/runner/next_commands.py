"""The commands that a user can run next, for each status of a run."""

import json
import shlex
from pathlib import Path

from council_flow.cost.remedy import model_flags, needed_flags, outgrew_window
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.runner.schedule import discussion_over
from council_flow.text import run_flag

_BY_STATUS = Path(__file__).with_name("next_commands.json")
"""Each status's lines. One with an `if` is shown only when that condition holds."""


def next_commands(state: State, status: RunStatus, run_dir: Path, caps: str) -> list[str]:
    """Lines of the form `Purpose: command`. `caps` holds the flags to suggest to a capped run."""
    too_long, remedy = outgrew_window(state), needed_flags(state)
    money_ran_out = state.stopped and state.stopped.cap == "usd" and state.spoken()
    values = {
        "models": model_flags(state),
        "remedy": remedy and f" {remedy}",
        "chair": " -m chair=MODEL" if too_long else "",
        "run": run_flag(run_dir),
        "revision": state.revision,
        "turn": " --turn ID" if len(status.next) > 1 else "",
        "cap": caps,
        "dir": shlex.quote(str(run_dir)),
    }
    holds = {
        "spoken": state.spoken(),
        "silent": not state.spoken(),
        "fits": not too_long,
        "money-ran-out": money_ran_out,
        # The cap has set the synthesis aside, unless it stopped a round that was already under way.
        "set-aside": money_ran_out and state.opened <= state.closed and not discussion_over(state),
        "unfinished": state.spoken() and not discussion_over(state),
        "each-round": state.budget.confirm == "each-round",
    }
    commands = json.loads(_BY_STATUS.read_bytes()).get(status.status, [])
    return [each["line"].format(**values) for each in commands if "if" not in each or holds[each["if"]]]
