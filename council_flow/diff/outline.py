"""Who speaks when, and who sees what."""

from collections.abc import Sequence
from dataclasses import dataclass

from council_flow.plan.conditions import FEWEST_PASSES, skip_reason
from council_flow.plan.discussion import Discussion
from council_flow.plan.graph import critical_path
from council_flow.plan.records import CHAIR, JUDGE, Plan, Step, is_host
from council_flow.prompting.dry_run import placeholder
from council_flow.records.spec import Model, Persona


@dataclass(frozen=True)
class Member:
    """A seat, the chair or the judge."""

    id: str
    name: str
    model: str
    fallback: tuple[str, ...]
    addons: tuple[str, ...]
    context: tuple[str, ...]


@dataclass(frozen=True)
class StepOutline:
    """A pass of a round, or `options`, `synthesis` or `judge`."""

    id: str
    title: str
    after: tuple[str, ...]
    speakers: tuple[str, ...]
    sees: tuple[str, ...]
    """The steps whose messages it gets when no pass is skipped. `options` goes to everyone."""
    calls: int
    order: str
    anonymous: bool
    ballot: str | None
    must_cite: bool
    until: str | None
    """Set on the passes that a settled vote would skip."""
    skipped: str | None
    """Why it can never run."""
    by_seats: bool


@dataclass(frozen=True)
class Outline:
    """The shape of a plan. `plan --json` prints it."""

    name: str
    description: str
    pack: str | None
    pack_reason: str
    options: str | tuple[str, ...]
    seats: tuple[Member, ...]
    chair: Member
    judge: Member | None
    rounds: tuple[StepOutline, ...]
    calls: int
    """With every pass, and every turn answered at the first attempt."""
    min_calls: int
    """When every `until` is met as early as it can be."""
    host_turns: int
    critical_path: tuple[str, ...]


def outline_of(plan: Plan) -> Outline:
    """Describe a plan as it would run with every reply given."""
    discussion = Discussion(plan, {turn.id: placeholder(turn) for turn in plan.turns.values()})
    for step in plan.steps:
        # Only a skip that follows from the number of speakers is known before the run.
        if reason := skip_reason(discussion, step):
            discussion.skipped[step.id] = reason
            for turn in plan.turns_of(step):
                del discussion.messages[turn.id]
    steps = [_step(discussion, step) for step in plan.steps]
    calls = sum(step.calls for step in steps)
    return Outline(
        name=plan.name,
        description=plan.description,
        pack=plan.pack,
        pack_reason=plan.pack_reason,
        options=plan.options,
        seats=tuple(_member(seat.persona, seat.models) for seat in plan.seats),
        chair=_member(Persona(CHAIR, "Chair"), plan.chair),
        judge=_member(Persona(JUDGE, "Judge"), plan.judge) if plan.judge else None,
        rounds=tuple(steps),
        calls=calls,
        min_calls=calls - sum(step.calls for step in steps if step.until),
        host_turns=sum(len(step.speakers) for step in steps if not step.skipped) - calls,
        critical_path=tuple(critical_path(plan, discussion.skipped)),
    )


def _member(persona: Persona, models: Sequence[Model]) -> Member:
    first, *fallbacks = (model.id for model in models)
    context = tuple(document.name for document in persona.context)
    return Member(persona.id, persona.name, first, tuple(fallbacks), persona.addons, context)


def _step(discussion: Discussion, step: Step) -> StepOutline:
    round_, skipped, by_id = step.round, discussion.skipped.get(step.id), discussion.plan.step
    conclusions = (parent for parent in step.after if by_id[parent].closing)
    return StepOutline(
        id=step.id,
        title=step.title,
        after=step.after,
        speakers=step.speakers,
        sees=(*(earlier.id for earlier in discussion.visible_steps(step)), *conclusions),
        calls=0 if skipped else sum(not is_host(turn) for turn in discussion.plan.turns_of(step)),
        order=round_.order,
        anonymous=round_.anonymous,
        ballot=round_.ballot,
        must_cite=round_.must_cite,
        until=round_.until if step.number > FEWEST_PASSES else None,
        skipped=skipped,
        by_seats=step.by_seats,
    )
