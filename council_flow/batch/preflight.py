"""Checking and pricing every case before anything is spent."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from council_flow.batch import resume
from council_flow.batch.cases import Case, CaseProblems, Cases
from council_flow.batch.folder import Digests
from council_flow.batch.jobs import Job, Work
from council_flow.batch.tries import current_try, prepare_try, tries_of
from council_flow.cost.advice import model_warnings
from council_flow.cost.budget import require_prices
from council_flow.cost.estimate import CostEstimate, Item, remaining
from council_flow.cost.ledger import Amount
from council_flow.journal.state import State
from council_flow.plan.records import Plan
from council_flow.providers import prices
from council_flow.records.spec import Budget, Model
from council_flow.records.usage import Usage
from council_flow.runner import preflight
from council_flow.runner.change import checked_change
from council_flow.runner.schedule import run_status

AT_REST = ("complete", "partial", "awaiting-host", "awaiting-synthesis", "pending-recovery")
"""The statuses in which no call of a run is due, however often the batch is run."""
_BILLINGS = ("unpriced", "priced", "unmetered", "free")
"""The kinds of billing. A sum of estimates has the first of them that any of its parts has."""


@dataclass
class TotalEstimate:
    """The sum of many estimates, in constant space."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    expected_usd: float | None = 0.0
    worst_usd: float | None = 0.0
    billing: str = "free"

    def add(self, estimate: CostEstimate) -> None:
        """Add an estimate to the sums in place. A sum in dollars becomes `None` once any part is unknown."""
        self.calls += estimate.calls
        self.input_tokens += sum(item.tokens.input for item in estimate.items)
        self.output_tokens += sum(item.tokens.output for item in estimate.items)
        self.expected_usd = plus(self.expected_usd, estimate.expected_usd)
        self.worst_usd = plus(self.worst_usd, estimate.worst_usd)
        self.billing = min(self.billing, estimate.billing, key=_BILLINGS.index)


def plus(first: float | None, second: float | None) -> float | None:
    """Add two sums of money. The result is unknown if either of them is."""
    if first is None or second is None:
        return None
    return round(first + second, 9)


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
    retries: int = 0
    """How many councils closed with turns missing, and will be tried again."""
    warnings: dict[str, None] = field(default_factory=dict)
    """Sentences on the models, each once."""
    notices: dict[str, None] = field(default_factory=dict)
    """Notes on the cases' documents, such as that a PDF has unread pages. Each is printed once."""
    other_models: int = 0
    """How many runs began on other models than those now asked for."""
    upgraded: int = 0
    """How many runs send other requests than this release would."""
    missing_digests: dict[Path, Digests] = field(default_factory=dict)
    """By run directory, the digests to record for the runs that were stored without any."""

    def add(self, plan: Plan, estimate: CostEstimate) -> None:
        """Add one council's estimate to the sums, and note its models, warnings, notices and any cost."""
        self.paid |= estimate.paid
        self.warnings |= dict.fromkeys(model_warnings(estimate))
        self.notices |= dict.fromkeys(plan.unread)
        self.total.add(estimate)
        self.models += [model for model in plan.models if model not in self.models]
        for model, part in estimate.by_model().items():
            if part.calls:
                self.by_model.setdefault(model, TotalEstimate()).add(part)


def at_rest(state: State) -> bool:
    """Tell whether running the batch again would make no call for this run.

    That is so when it is complete or partial, or waits for a host or for recovery.
    """
    return run_status(state).status in AT_REST


def check_cases(work: Work, cases: Cases, budget: Budget) -> Preflight:
    """Check and price every case, and return what is left to run with its cost. Nothing is written.

    Raise one `UsageError` that lists the cases which could not be run.
    """
    found = Preflight(budget)
    problems = CaseProblems(cases.path)
    for case in cases.cases:
        with problems.at(case.line):
            needs = []
            for job in work.foreseen_jobs(case):
                need = _check_job(found, work, case, job)
                if need is not None:
                    needs.append(need)
            if needs:
                found.left.append((case, sum(needs, Amount())))
    problems.raise_any(len(cases.cases))
    return found


def _check_job(found: Preflight, work: Work, case: Case, job: Job) -> Amount | None:
    """Check one council and add it to `found`. Return what it needs, or `None` if it has no call to make.

    Raise `UsageError` if the user has changed it since it was run, or if it could not be run, as when a
    dollar cap meets a model with no price.
    """
    tries = tries_of(job.run_dir)
    if tries:
        resume.require_same(work, case, job, tries[job.run_dir])
        found.upgraded += resume.changed_by_upgrade(job, tries[job.run_dir])
        # With --change-models, the models that are asked for need not be those that the run began with.
        if not job.setup.change_models and work.folder.read_digests(job.run_dir) is None:
            found.missing_digests[job.run_dir] = resume.current_digests(work, case, job)
    job, state = current_try(job, tries)
    if state:
        changed = resume.with_changed_models(job, state)
        found.other_models += bool(changed or state.model_changes)
        if at_rest(state):
            return None
        if changed and (event := checked_change(state, changed, job.setup)):
            state.apply(event, state.updated_at)  # Only in memory, to price what the driver will do.
        if not job.setup.elsewhere:
            preflight.require_providers(state)
        plan, estimate = state.plan, remaining(state)
    else:
        started, estimate = prepare_try(job)
        plan = started.plan
        to_pay_for = [item for item in estimate.items if item.turn not in job.borrowed]
        estimate = CostEstimate(tuple(_with_unwritten(item, job.unwritten_tokens) for item in to_pay_for))
    require_prices(plan, found.budget)
    found.retries += job.is_retry
    found.add(plan, estimate)
    return Amount.projected(estimate)


def _with_unwritten(item: Item, tokens: int) -> Item:
    """Add the price of more input tokens to a call's worst case."""
    if not tokens or item.worst is None or item.model.price is None:
        return item
    return replace(item, worst=item.worst + prices.cost(item.model.price, Usage(tokens, 0)))
