"""Whether a run on disk is the council that the command asks for now."""

from dataclasses import replace
from typing import Any

from council_flow import codec
from council_flow.batch.work import Job
from council_flow.cost.estimate import priced
from council_flow.errors import UsageError
from council_flow.plan.records import Plan
from council_flow.records.spec import Model
from council_flow.resources import builtin_path
from council_flow.runner import preflight

_BUILT_IN = frozenset(path.stem for path in builtin_path("prompts").glob("*.j2"))


def require_same(job: Job, earlier: Plan) -> None:
    """Budgets, prices, timeouts and the like may change, because no answer depends on them."""
    now = _aspects(priced(preflight.redacted(job.plan) if job.setup.redact else job.plan))
    if changed := [name for name, before in _aspects(earlier).items() if before != now[name]]:
        raise UsageError(
            f"its {', '.join(changed)} changed since it was run",
            "results would be mixed: undo the change, choose another --output, or give the case a new id",
        )


def reworded(job: Job, earlier: Plan) -> bool:
    """Whether another release's built-in prompts made the run."""
    return any(earlier.templates.get(name) != job.plan.templates.get(name) for name in _BUILT_IN)


def _aspects(plan: Plan) -> dict[str, Any]:
    chains = [*(seat.models for seat in plan.seats), plan.chair, plan.judge]
    aspects = {
        "topic": [plan.topic, plan.original_ask],
        "context": plan.context,
        "inputs": plan.inputs,
        "options": plan.options,
        "seats": [replace(seat, models=()) for seat in plan.seats],
        "models": [[_request_part(model) for model in chain] for chain in chains],
        "rounds": [plan.stages, plan.on_failure, plan.quorum],
        "output": [plan.format, plan.min_score],
        "templates": {name: text for name, text in plan.templates.items() if name not in _BUILT_IN},
        "seed": plan.seed,
    }
    return {name: codec.dump(value) for name, value in aspects.items()}


def _request_part(model: Model) -> list[Any]:
    return [model.id, model.base_url, model.params, model.max_output_tokens, model.session]
