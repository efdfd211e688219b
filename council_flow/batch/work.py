"""The councils that a case needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from council_flow.api.options import PlanOptions
from council_flow.batch import resume
from council_flow.batch.cases import Case
from council_flow.batch.folder import Folder
from council_flow.cost.estimate import priced
from council_flow.journal.state import State
from council_flow.plan.compile import read_context
from council_flow.plan.records import Plan
from council_flow.records.spec import Spec
from council_flow.runner import preflight
from council_flow.runner.options import RunOptions


@dataclass(frozen=True)
class Job:
    """One council to run."""

    run_dir: Path
    plan: Plan
    setup: RunOptions
    arm: str = ""
    borrowed: frozenset[str] = frozenset()
    """The turns that it should be able to reuse once the case's earlier jobs have run."""


class Work:
    """The councils that each case needs: here one, shaped by the command's flags and then by the case."""

    def __init__(self, spec: Spec, shaping: PlanOptions, setup: RunOptions, folder: Folder) -> None:
        self.shaping, self.setup, self.folder = shaping, setup, folder
        self.spec = replace(
            spec, context=(*spec.context, *read_context(shaping.context, shaping.context_file))
        )

    def jobs(self, case: Case) -> Iterator[Job]:
        """A case's councils, in order. A later one may depend on what an earlier one has journalled."""
        yield Job(self.folder.case_dir(case.id), self.plan(case), self.setup)

    def require_same(self, job: Job, state: State) -> bool:
        """Refuse a job that differs from its stored run, and say whether an upgrade has reworded it."""
        asked = priced(preflight.redacted(job.plan) if job.setup.redact else job.plan)
        return resume.require_same(state.plan, asked, self.folder.wordings)

    def plan(self, case: Case) -> Plan:
        # A spreadsheet's headers come in any letter case.
        declared = {name.casefold(): name for name in self.spec.inputs}
        inputs = {
            name if name in self.spec.inputs else declared.get(name.casefold(), name): value
            for name, value in case.inputs.items()
        }
        return replace(
            self.shaping,
            context=case.context or None,
            context_file=[case.context_file] if case.context_file else (),
            option=case.options or self.shaping.option,
            set={**(self.shaping.set or {}), **inputs},
        ).compile(self.spec, case.topic)
