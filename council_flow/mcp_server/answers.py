"""What a tool says about a run, or about an error."""

import tomllib
from pathlib import Path
from typing import Any

from council_flow import Result
from council_flow.errors import CouncilError
from council_flow.mcp_server.background import Job
from council_flow.mcp_server.grants import FLAGS
from council_flow.text import run_flag

WORDING = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))


def answer(result: Result, job: Job | None) -> dict[str, Any]:
    """The run's `result.json`, with new progress lines, the next step and, once it is closed, the report."""
    data = result.to_dict()
    if job and not job.task.done():
        # It may be waiting for its turn to spend, and so not hold the run's lock yet.
        data |= {"status": "running", "reason": None}
    data["progress"] = job.news() if job else []
    data["help"] = WORDING["next_step"][data["status"]].format(
        run=run_flag(result.run_dir), cap=result.cap_flag
    )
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
