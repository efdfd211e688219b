"""The councils that a case needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from council_flow.batch import resume
from council_flow.batch.cases import Case
from council_flow.batch.folder import Folder
from council_flow.cost.estimate import priced
from council_flow.journal.state import State
from council_flow.plan.compile import compile_spec, read_context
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
    borrowed: frozenset[str] = field(default_factory=frozenset)
    """The turns that it should be able to reuse once the case's earlier jobs have run."""


class Work:
    """One council for each case. `shaping` holds keywords of `compile_spec`, which a case overrides."""

    def __init__(self, spec: Spec, shaping: Mapping[str, Any], setup: RunOptions, folder: Folder) -> None:
        self.folder, self.setup = folder, setup
        self._shaping = dict(shaping)
        self._shared = read_context(None, self._shaping.pop("context_file", ()))
        self.spec = replace(spec, context=(*spec.context, *self._shared))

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
        own: dict[str, Any] = {
            "context": case.context or None,
            "context_file": case.context_file or (),
            "option": case.options or self._shaping.get("option", ()),
            "set": {**self._shaping.get("set", {}), **inputs},
        }
        return compile_spec(self.spec, case.topic, **{**self._shaping, **own})
