"""An eval's result files, rebuilt from the journals one case at a time."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from council_flow.batch.cases import Case
from council_flow.batch.driver import Driver
from council_flow.batch.folder import state_of
from council_flow.batch.preflight import AT_REST
from council_flow.batch.results import RESULTS, Json, Totals, replacing
from council_flow.errors import UsageError
from council_flow.evaluation.answers import marks
from council_flow.evaluation.arms import COUNCIL, Arms, expected
from council_flow.evaluation.comparison import Comparison
from council_flow.journal.state import State
from council_flow.runner.schedule import standing


def write_eval(arms: Arms, cases: Sequence[Case], driver: Driver) -> Json:
    """Only a case whose arms have all ended is marked, so that every arm is judged on the same cases."""
    totals, comparison = Totals(arms, driver), Comparison()
    with replacing(arms.folder.path / RESULTS) as lines:
        for case in cases:
            runs = _runs(arms, case)
            statuses = [_status(state) for state in runs.values()] or ["failed"]
            status = totals.add(case, statuses, list(runs.values()))
            ended = case.id not in driver.pending or all(s in (*AT_REST, "failed") for s in statuses)
            if ended and runs:
                options = council.options if (council := runs[COUNCIL]) else tuple(arms.plan(case).options)
                expect, marked = expected(case, options), marks(runs)
                comparison.add(expect, marked)
                answers = {
                    arm: {"choice": m.choice, "right": m.choice == expect, "tie": m.tie, "failure": m.failure}
                    | asdict(m.cost)
                    for arm, m in marked.items()
                }
                line = {
                    "id": case.id,
                    "status": status,
                    "options": options,
                    "expect": expect,
                    "arms": answers,
                }
                lines.write(json.dumps(line) + "\n")
    return {**totals.to_dict(), "marked": comparison.cases, **comparison.to_dict()}


def _runs(arms: Arms, case: Case) -> Mapping[str, State | None]:
    try:
        return {job.arm: state_of(job.run_dir) for job in arms.jobs(case)}
    except UsageError:
        return {}  # Its context file went away while the eval ran. The next command names the line.


def _status(state: State | None) -> str:
    """An arm that nobody chairs has ended when its votes are in."""
    status = standing(state).status if state else "ready"
    return "complete" if status == "awaiting-synthesis" else status
