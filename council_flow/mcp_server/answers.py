"""What a tool says about a run, or about an error."""

import shlex
from typing import Any

from council_flow import Result
from council_flow.errors import CouncilError
from council_flow.mcp_server.background import Job
from council_flow.mcp_server.grants import FLAGS

_CONTINUE = "call start with this run_dir"
_NEXT_STEP = {
    "running": "call status with wait",
    "ready": f"to continue, {_CONTINUE}",
    "awaiting-consent": f"once the user agrees to the cost, {_CONTINUE}",
    "awaiting-host": "call brief, then host for each of its turns",
    "awaiting-synthesis": "call brief, check the claims that matter, then call finalize",
    "failed": f"tell the user the reason; to try the failed turns again, {_CONTINUE}",
    "capped": "tell the user, who alone can raise a cap: the server's by starting it with a higher --max-usd "
    f"(then {_CONTINUE}), the run's own with `council advance {{run}} {{cap}}`",
    "pending-recovery": "tell the user the reason; after `council recover {run}` with --accept, "
    f"or with --discard --reason TEXT, {_CONTINUE}",
    "complete": "show the user the verdict and the dissent in the report",
    "partial": "show the user the report, and say that it is partial and what is missing",
}


def answer(result: Result, job: Job | None) -> dict[str, Any]:
    """The run's `result.json`, with new progress lines, the next step and, once it is closed, the report."""
    data = result.to_dict()
    if job and not job.task.done():
        # It may be waiting for its turn to spend, and so not hold the run's lock yet.
        data |= {"status": "running", "reason": None}
    data["progress"] = job.news() if job else []
    run = f"--run-dir {shlex.quote(str(result.run_dir))}"
    data["help"] = _NEXT_STEP[data["status"]].format(run=run, cap=result.cap_flag)
    if result.is_closed:
        data["report"] = result.report
    elif job and job.error:
        data["error"] = described(job.error)
    return data


def described(error: CouncilError) -> dict[str, str]:
    """An error for the calling agent, which is told when only the user can apply the fix."""
    help = error.help
    if any(flag in help for flag in FLAGS):
        help += " (only the user can do that, with a flag on `council mcp`; no tool argument grants it)"
    return {"message": error.message, "help": help}
