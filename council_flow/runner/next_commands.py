"""The commands that a user can run next, for each status of a run."""

import json
import shlex
from pathlib import Path

from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.runner.schedule import discussion_over
from council_flow.text import run_flag

_BY_STATUS = Path(__file__).with_name("next_commands.json")
"""Each status's lines. One with an `if` is shown only when that condition holds."""


def next_commands(state: State, status: RunStatus, run_dir: Path, caps: str) -> list[str]:
    """Lines of the form `Purpose: command`. `caps` holds the flags to suggest to a capped run."""
    values = {
        "run": run_flag(run_dir),
        "revision": state.revision,
        "turn": " --turn ID" if len(status.next) > 1 else "",
        "cap": caps,
        "dir": shlex.quote(str(run_dir)),
    }
    holds = {
        "spoken": state.spoken(),
        "answered": state.messages,
        "unfinished": state.spoken() and not discussion_over(state),
        "each-round": state.budget.confirm == "each-round",
    }
    commands = json.loads(_BY_STATUS.read_bytes()).get(status.status, [])
    return [each["line"].format(**values) for each in commands if "if" not in each or holds[each["if"]]]
