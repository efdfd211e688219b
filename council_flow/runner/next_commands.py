"""The commands that a user can run next, for each status of a run."""

import shlex
from pathlib import Path

from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.runner.schedule import discussion_over
from council_flow.text import run_flag

_ADVANCE = "council advance {run}"
_RENDER = ("Read what there is", "council render {run}")
_SUM_UP = ("Have the chair sum up what there is", "council finalize {run} --partial --reason TEXT")
_ALL_ROUNDS = ("Agree to all rounds", _ADVANCE + " --confirm --auto-continue")
_OTHER_MODEL = ("Change a model and keep the finished turns", "repeat the command with --reuse {dir}")
_BRIEF = ("Read the prompt", "council brief {run}")
_BY_STATUS = {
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


def next_commands(state: State, status: RunStatus, run_dir: Path, caps: str) -> list[str]:
    """Lines of the form `Purpose: command`. `caps` holds the flags to suggest to a capped run."""
    values = {
        "run": run_flag(run_dir),
        "revision": state.revision,
        "turn": " --turn ID" if len(status.next) > 1 else "",
        "cap": caps,
        "dir": shlex.quote(str(run_dir)),
    }
    applies = {
        _RENDER: bool(state.spoken()),
        _OTHER_MODEL: bool(state.messages),
        _SUM_UP: bool(state.spoken()) and not discussion_over(state),
        _ALL_ROUNDS: state.budget.confirm == "each-round",
    }
    fitting = [command for command in _BY_STATUS.get(status.status, []) if applies.get(command, True)]
    return [f"{purpose}: {command.format(**values)}" for purpose, command in fitting]
