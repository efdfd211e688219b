"""A run that does not exist yet: its prompts, its cost and what it needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from council_flow.errors import UsageError
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.project import StrPath
from council_flow.prompting.dry_run import planned_prompts
from council_flow.prompting.prompt_files import page, write_pages
from council_flow.runner.options import RunOptions

if TYPE_CHECKING:
    from council_flow.api.estimate import Estimate
    from council_flow.api.runs import Run


@dataclass(frozen=True)
class Prompt:
    """What a turn would be sent, with a marked placeholder for each reply that does not exist yet."""

    id: str
    persona: str
    model: str
    sees: tuple[str, ...]
    system: str
    prompt: str
    schema: dict[str, Any] | None

    def __str__(self) -> str:
        return page(f"{self.id} ({self.model})", self.system, self.prompt)


class Preview:
    """A plan with its run's options, and the earlier runs that they name. Nothing here calls a model."""

    def __init__(self, plan: Plan, options: RunOptions | None = None) -> None:
        self.plan, self.options = plan, options or RunOptions()
        if self.options.reuse or self.options.continue_as_debate:
            from council_flow.runner.start import with_earlier_runs

            self.plan, self.options = with_earlier_runs(plan, self.options)

    @property
    def agent_clis(self) -> list[str]:
        """The agent CLIs that the run would start on the user's own login."""
        from council_flow.runner.start import agent_clis

        return agent_clis(self.plan)

    @property
    def paid_models(self) -> dict[str, bool]:
        """For each model that may cost money, by its id, whether its price is known."""
        from council_flow.cost.budget import costs_money
        from council_flow.cost.estimate import priced

        paid = list(filter(costs_money, priced(self.plan).models))
        return {model.id: all(same.price for same in paid if same.id == model.id) for model in paid}

    def require_allowed_hosts(self) -> None:
        """Refuse a plan that would send prompts to a host which the options do not allow."""
        from council_flow.runner.preflight import require_allowed_hosts

        require_allowed_hosts(self.plan, self.options.allow_host)

    def estimate(self) -> "Estimate":
        from council_flow.api.estimate import Estimate
        from council_flow.cost.estimate import estimate, priced

        return Estimate(estimate(Discussion(priced(self.plan)), self.options.recorded), self.plan.budget)

    def prompts(self, turn: str | None = None) -> Iterator[Prompt]:
        """The prompt of every turn in plan order, or of one turn."""
        plan = self.plan
        if self.options.fail_on or self.options.redact:
            from council_flow.runner import preflight, start

            start.gated_options(plan, self.options.fail_on)
            plan = preflight.redacted(plan) if self.options.redact else plan
        if turn and turn not in plan.turns:
            from difflib import get_close_matches

            nearest = ", ".join(get_close_matches(turn, plan.turns, cutoff=0))
            raise UsageError(f"this run would have no turn {turn!r}", f"the nearest are {nearest}")
        for p in (each.prompt for each in planned_prompts(Discussion(plan), self.options.recorded)):
            if not turn or p.turn.id == turn:
                yield Prompt(p.turn.id, p.turn.persona, p.model.id, p.saw, p.system, p.text, p.schema)
                if turn:
                    return
        if turn:
            raise UsageError(f"the round of {turn} would be skipped", "`council plan` shows which rounds run")

    def write_prompts(self, folder: StrPath, turn: str | None = None) -> list[Prompt]:
        """Write each prompt to a file, as `--prompts-dir` does, and return them."""
        prompts = list(self.prompts(turn))
        write_pages({p.id: page(p.id, p.system, p.prompt) for p in prompts}, Path(folder), whole=not turn)
        return prompts

    def create(self, run_dir: StrPath | None = None) -> "Run":
        """Create the run. Whatever can be refused is refused before its directory exists."""
        from council_flow.api.estimate import Estimate
        from council_flow.api.runs import Run
        from council_flow.runner.start import create_run

        created, ahead = create_run(self.plan, None if run_dir is None else Path(run_dir), self.options)
        return Run(created, Estimate(ahead, self.plan.budget))
