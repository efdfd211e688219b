"""What a change to a spec does."""

from dataclasses import dataclass, replace
from typing import Literal

from council_flow.api.options import PlanOptions
from council_flow.cost.estimate import Estimate, estimate, priced
from council_flow.diff.outline import outline_of
from council_flow.diff.prompts import PromptChanges, changed_prompts
from council_flow.diff.settings import Change, changed_settings
from council_flow.diff.sources import Side, plan_to_read
from council_flow.diff.warnings import warnings
from council_flow.errors import SpecError, UsageError
from council_flow.plan.compile import with_unset_inputs
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan


@dataclass(frozen=True)
class Totals:
    """The size and cost of one side's plan."""

    source: str
    name: str
    sha256: str
    seats: tuple[str, ...]
    calls: int
    critical_path: int
    """In turns."""
    input_tokens: int
    output_tokens: int
    expected_usd: float | None
    worst_usd: float | None
    billing: str


@dataclass(frozen=True)
class Comparison:
    """All that differs between two specs. `diff --json` prints it."""

    status: Literal["added", "removed", "changed", "unchanged"]
    before: Totals | None
    after: Totals | None
    cautions: tuple[str, ...]
    changes: tuple[Change, ...]
    prompts: PromptChanges
    notes: tuple[str, ...]
    """What the comparison had to assume."""


def compare(first: Side, second: Side, topic: str | None, shaping: PlanOptions) -> Comparison:
    """Compile both sides with the same topic and flags, and find all that differs."""
    declared = {name for side in (first, second) if side.spec for name in side.spec.inputs}
    before, after = (_plan(side, topic, shaping, declared) for side in (first, second))
    old_cost, cost = (estimate(Discussion(priced(plan)), {}) if plan else None for plan in (before, after))
    changes, prompts = changed_settings(before, after), changed_prompts(before, after)
    warned = list(warnings(before, after, cost)) if after and cost else []
    if first.spec and second.spec:
        needed = with_unset_inputs(first.spec, {})
        required = [name for name in with_unset_inputs(second.spec, {}) if name not in needed]
        warned += [f"A run now needs --set for: {', '.join(required)}."] if required else []
    differs = bool(changes or prompts.edits or prompts.added or prompts.removed or prompts.messages_only)
    return Comparison(
        status="removed" if not after else "added" if not before else "changed" if differs else "unchanged",
        before=_totals(first, before, old_cost),
        after=_totals(second, after, cost),
        cautions=tuple(warned),
        changes=changes,
        prompts=prompts,
        notes=tuple(_notes(before, after, topic, differs)),
    )


def _plan(side: Side, topic: str | None, shaping: PlanOptions, declared: set[str]) -> Plan | None:
    if (spec := side.spec) is None:
        return None
    # An input that only the other side has is no mistake. One that neither has still is.
    given = {
        name: v for name, v in (shaping.set or {}).items() if name in spec.inputs or name not in declared
    }
    try:
        return plan_to_read(spec, topic, replace(shaping, set=given))
    except SpecError:
        raise
    except UsageError as error:
        raise type(error)(f"{side.source}: {error.message}", error.help) from None


def _totals(side: Side, plan: Plan | None, cost: Estimate | None) -> Totals | None:
    if plan is None or cost is None:
        return None
    summary = cost.summary()
    return Totals(
        source=side.source,
        name=plan.name,
        sha256=plan.sha256,
        seats=tuple(plan.seat),
        critical_path=len(outline_of(plan).critical_path),
        **{
            key: summary[key]
            for key in ("calls", "input_tokens", "output_tokens", "expected_usd", "worst_usd", "billing")
        },
    )


def _notes(before: Plan | None, after: Plan | None, topic: str | None, differs: bool) -> list[str]:
    notes = []
    if before and after and not differs and before.sha256 != after.sha256:
        notes.append("The specs differ only in what this plan does not use, such as a spare model or seat.")
    if topic is None and after and differs:
        notes.append("No topic was given, so the tokens and costs leave it out.")
    if routed := next((plan for plan in (after, before) if plan and plan.pack_reason), None):
        notes.append(f"Pack: {routed.pack_reason}.")
    return notes
