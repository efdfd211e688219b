"""The councils that each case needs, checked and priced before anything is spent."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from council_flow.api.options import PlanOptions
from council_flow.batch import resume
from council_flow.batch.cases import Case, Cases, Problems
from council_flow.batch.folder import Folder
from council_flow.batch.mending import prepared, try_to_run
from council_flow.cost.advice import model_warnings
from council_flow.cost.budget import require_prices
from council_flow.cost.estimate import Estimate, priced, remaining
from council_flow.cost.ledger import Amount
from council_flow.frozen import frozen
from council_flow.journal.state import State
from council_flow.plan.records import Plan
from council_flow.records.spec import Budget, Document, Model, Spec
from council_flow.runner import preflight
from council_flow.runner.change import checked_change
from council_flow.runner.options import RunOptions
from council_flow.runner.schedule import run_status

AT_REST = ("complete", "partial", "awaiting-host", "awaiting-synthesis", "pending-recovery")
"""The statuses in which no call of a run is due, however often the batch is run."""
_BILLINGS = ("unpriced", "priced", "unmetered", "free")


@frozen
class Job:
    """One council to run."""

    run_dir: Path
    plan: Plan
    setup: RunOptions
    arm: str = ""
    borrowed: frozenset[str] = frozenset()
    """The turns that it should be able to reuse once the case's earlier jobs have run."""
    mends: bool = False
    """Whether it is a later try at a council that closed with turns missing."""


@dataclass
class Work:
    """The councils that each case needs: here one, shaped by the command's flags and then by the case."""

    spec: Spec
    shaping: PlanOptions
    setup: RunOptions
    folder: Folder
    context: tuple[Document, ...]
    """What the flags give to every case. It is read once, since a pipe cannot be read again."""

    def jobs(self, case: Case) -> Iterator[Job]:
        """A case's councils, in order. A later one may depend on what an earlier one has journalled."""
        yield Job(self.folder.case_dir(case.id), self.plan(case), self.setup)

    def require_same(self, job: Job, state: State) -> bool:
        """Refuse a job that differs from its stored run, and say whether an upgrade has reworded it."""
        asked = priced(preflight.redacted(job.plan) if job.setup.redact else job.plan)
        stored = state.plan if resume.same_models(state.plan, asked) else state.started.plan
        if job.setup.change_models:
            stored = stored.with_chains(asked.chains)
        return resume.require_same(stored, asked, self.folder.wordings)

    def changed_plan(self, job: Job, state: State) -> Plan | None:
        """The stored run's plan with the job's models, if the user asked for the change and they differ."""
        plan = state.plan.with_chains(job.plan.chains)
        return plan if job.setup.change_models and not resume.same_models(state.plan, plan) else None

    def plan(self, case: Case) -> Plan:
        # A spreadsheet's headers come in any letter case.
        declared = {name.casefold(): name for name in self.spec.inputs}
        inputs = {
            name if name in self.spec.inputs else declared.get(name.casefold(), name): value
            for name, value in case.inputs.items()
        }
        plan = replace(
            self.shaping,
            context=case.context or None,
            context_file=[case.context_file] if case.context_file else (),
            option=case.options or self.shaping.option,
            set={**(self.shaping.set or {}), **inputs},
        ).compile(
            replace(self.spec, context=(*self.spec.context, *self.context), local=self.folder.local),
            case.topic,
        )
        return _dealt(plan, case.private_context)


def _dealt(plan: Plan, texts: tuple[str, ...]) -> Plan:
    """The plan with the texts dealt to its seats in turn, after the private context that they have."""
    if not texts:
        return plan
    documents = [Document(f"evidence-{number}", text) for number, text in enumerate(texts, 1)]
    seats = []
    for place, seat in enumerate(plan.seats):
        context = (*seat.persona.context, *documents[place :: len(plan.seats)])
        seats.append(replace(seat, persona=replace(seat.persona, context=context)))
    return replace(plan, seats=tuple(seats))


@dataclass
class TotalEstimate:
    """The sum of many estimates, in constant space."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    expected_usd: float | None = 0.0
    worst_usd: float | None = 0.0
    billing: str = "free"

    def add(self, ahead: Estimate) -> None:
        self.calls += ahead.calls
        self.input_tokens += sum(item.tokens.input for item in ahead.items)
        self.output_tokens += sum(item.tokens.output for item in ahead.items)
        self.expected_usd = plus(self.expected_usd, ahead.expected_usd)
        self.worst_usd = plus(self.worst_usd, ahead.worst_usd)
        self.billing = min(self.billing, ahead.billing, key=_BILLINGS.index)


def plus(first: float | None, second: float | None) -> float | None:
    """A sum of money, which is unknown if either part is."""
    return None if first is None or second is None else round(first + second, 9)


@dataclass
class Preflight:
    """What is left to do, and what it will cost."""

    budget: Budget
    """The batch's caps."""
    left: list[tuple[Case, Amount]] = field(default_factory=list)
    """The cases that have a call to make, each with what it is projected to need."""
    total: TotalEstimate = field(default_factory=TotalEstimate)
    by_model: dict[str, TotalEstimate] = field(default_factory=dict)
    models: list[Model] = field(default_factory=list)
    paid: bool = False
    mending: int = 0
    """How many councils closed with turns missing, and will be mended."""
    warnings: dict[str, None] = field(default_factory=dict)
    """Sentences on the models, each once."""
    other_models: int = 0
    """How many runs began on other models than those now asked for."""
    reworded: int = 0
    """How many runs were made with another release's prompts."""


def at_rest(state: State) -> bool:
    return run_status(state).status in AT_REST


def check_cases(work: Work, cases: Cases, budget: Budget) -> Preflight:
    """Check and price every case, writing nothing. A `UsageError` names each one that could not be run."""
    found, problems = Preflight(budget), Problems(cases.path)
    for case in cases.cases:
        with problems.at(case.line):
            if needs := [need for job in work.jobs(case) if (need := _add(found, work, job))]:
                found.left.append((case, sum(needs, Amount())))
    problems.raise_any(len(cases.cases))
    return found


def _add(found: Preflight, work: Work, job: Job) -> Amount | None:
    """Add one council to the sums, and return what it needs, or `None` if it has no call to make."""
    job, state, reworded = try_to_run(work, job)
    found.reworded += reworded
    if state:
        changed = work.changed_plan(job, state)
        found.other_models += bool(changed or state.model_changes)
        if at_rest(state):
            return None
        if changed and (event := checked_change(state, changed, job.setup)):
            state.apply(event, state.updated_at)  # Only in memory, to price what the driver will do.
        if not job.setup.elsewhere:
            preflight.require_providers(state)
        plan, ahead = state.plan, remaining(state)
    else:
        started, ahead = prepared(job)
        plan = started.plan
        ahead = replace(ahead, items=tuple(item for item in ahead.items if item.turn not in job.borrowed))
    require_prices(plan, found.budget)
    found.mending += job.mends
    found.paid |= ahead.paid
    found.warnings |= dict.fromkeys(model_warnings(ahead))
    found.total.add(ahead)
    found.models += [model for model in plan.models if model not in found.models]
    for model, part in ahead.by_model().items():
        if part.calls:
            found.by_model.setdefault(model, TotalEstimate()).add(part)
    return Amount.projected(ahead)
