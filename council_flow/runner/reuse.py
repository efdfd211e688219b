"""Taking turns from an earlier run."""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from council_flow.errors import UsageError, option_name
from council_flow.journal.log import read_state
from council_flow.journal.run_dir import run_dir_of
from council_flow.journal.state import State
from council_flow.plan.change import touched_among
from council_flow.plan.compile import compile_spec
from council_flow.plan.discussion import Discussion
from council_flow.plan.graph import unroll
from council_flow.plan.records import Plan
from council_flow.project import StrPath
from council_flow.prompting.dry_run import KEPT
from council_flow.prompting.render import Prompter
from council_flow.records.messages import Answer, Message
from council_flow.records.spec import CHAIR, Spec
from council_flow.spec.config import config_paths


def recording(path: StrPath, plan: Plan) -> dict[str, Message]:
    """An earlier run's messages by the keys of their requests, without the ballots that made it fail."""
    state = read_state(run_dir_of(path))
    usable = {m.key: m for m in state.messages.values() if not m.answer.spoiled or m.round in state.closed}
    went_on_with_gaps = any(turn.step.id in state.closed for turn in state.missing())
    if not went_on_with_gaps or list(plan.turns) != list(state.plan.turns):
        return usable
    # Keep what would be asked in the same words if the missing turns stayed missing.
    scratch = Discussion(plan, skipped=dict(state.skipped), excused=dict(state.excused))
    prompter = Prompter(scratch)
    for message in (each for each in kept_across_gaps(state).values() if each.key in usable):
        key = prompter.prompt(plan.turns[message.turn]).key
        if key in usable or KEPT + key in usable:
            scratch.messages[message.turn] = message
    return usable | {KEPT + turn_id: message for turn_id, message in scratch.messages.items()}


def kept_across_gaps(state: State) -> dict[str, Message]:
    """The messages that may stand as they are when the run's missing turns are answered, in plan order.

    The synthesis may not, nor an answer that follows a gap. Nor may a review of a round with a gap,
    which has to weigh the new reply too.
    """
    plan, gaps = state.plan, {turn.step.id for turn in state.missing()}
    reviews = (step for step in plan.rounds if step.kind.reviews or step.kind.revises_carried)
    stale = {step.id for step in reviews if any(seen.id in gaps for seen in state.visible_steps(step))}
    stale |= {
        step.id for step in plan.rounds if step.round.id in plan.answer_rounds and gaps & plan.ancestors(step)
    }
    kept = (
        s
        for s in plan.steps
        if (s.in_discussion or not s.closing) and stale.isdisjoint({s.id, *plan.ancestors(s)})
    )
    return {KEPT + message.turn: message for step in kept for message in state.said_in(step)}


def compile_rerun(spec: Spec, path: StrPath, options: Mapping[str, Any]) -> Plan:
    """Compile a spec on an earlier run's topic, with that run's material wherever `options` gives none."""
    earlier = read_state(run_dir_of(path)).plan
    if earlier.follow_up:
        raise UsageError(
            f"{path} is a follow-up, which no spec describes", "repeat its `council ask` instead"
        )
    inputs = {name: value for name, value in earlier.inputs.items() if name in spec.inputs}
    taken = {
        "option": options["option"] or (() if earlier.options == "auto" else earlier.options),
        "original_ask": options["original_ask"] or earlier.original_ask,
        "set": inputs | dict(options["set"] or {}),
        "seed": earlier.seed if options["seed"] is None else options["seed"],
    }
    plan = compile_spec(spec, None if options["base"] else earlier.topic, **{**options, **taken})
    if earlier.change and not plan.change:
        project = Path(plan.project)
        read_from = [*spec.read_from, *config_paths("project", project)]
        touched = touched_among(read_from, "", earlier.change, project)
        plan = replace(plan, change=earlier.change, touched_by_change=touched)
    # A file that the spec or a flag names now is read afresh. The first release stored no paths.
    fresh = {name for each in plan.context for name in (each.label, each.name)}
    kept, own = (each for each in earlier.context if each.label not in fresh), len(spec.context)
    return replace(plan, context=(*plan.context[:own], *kept, *plan.context[own:]))


def compile_sequel(spec: Spec, topic: str | None, path: StrPath, options: Mapping[str, Any]) -> Plan:
    """Compile the plan that `continued` completes, refusing members or models that the source lacks."""
    earlier = read_state(run_dir_of(path)).plan
    # Seat the source's personas with no model of their own, so that flags mean what they meant for it.
    personas: dict[str, dict[str, Any]] = {seat.id: {} for seat in earlier.seats}
    reseated = options["pack"] is not None
    shaped = spec if reseated else replace(spec, packs=(), personas=personas)
    size = options["size"] or len(earlier.seats)
    require_same("number of members", [str(len(earlier.seats))], [str(size)])
    sized = {**options, "size": size if reseated else None}
    plan = compile_spec(shaped, earlier.topic if topic is None else topic, **sized)
    require_same("members", list(earlier.seat), list(plan.seat))
    if options["addon"]:
        require_same(
            "add-ons", *([f"{s.id}: {a.id}" for s in p.seats for a in s.addons] for p in (earlier, plan))
        )
    if options["max_output_tokens"] is not None or options["reasoning"] is not None:
        raise UsageError(
            f"{option_name('continue_as_debate')} keeps the earlier run's models, "
            "with their limits and reasoning",
            "leave the flag out; `council advance` takes it once the debate has been created",
        )
    if options["model"]:
        # NAME=ID for a seat or the chair says nothing about the others.
        named = {flag.partition("=")[0] for flag in options["model"]}
        who = named if named <= {*earlier.seat, CHAIR} else {*earlier.seat, CHAIR}
        require_same("models", _models(earlier, who), _models(plan, who))
    return plan


def _models(plan: Plan, who: set[str]) -> list[str]:
    chains = {**{seat.id: seat.models for seat in plan.seats}, CHAIR: plan.chair}
    return [f"{name}: {chain[0].id}" for name, chain in chains.items() if name in who]


def continued(plan: Plan, source: State) -> tuple[Plan, dict[str, Message]]:
    """The plan with the source's seats, models and material, and its first round answered by the source's."""
    earlier = source.plan
    require_same("topic", earlier.topic.strip().split("\n"), plan.topic.strip().split("\n"))
    if plan.rounds[0].round.ballot:
        raise UsageError(
            f"{option_name('continue_as_debate')} cannot fill the first round of {plan.name}, "
            "which is a ballot",
            "use it with `council debate`, or with a spec that opens in prose",
        )
    opening = source.said_in(earlier.rounds[0])
    if not opening:
        raise UsageError("the earlier run has no opening answers to debate", "finish its first round first")
    # A seat that resumed an agent CLI's conversation would bring authors' names into an anonymous round.
    seats = tuple(
        replace(seat, models=tuple(replace(model, session="fresh") for model in seat.models))
        for seat in earlier.seats
    )
    rounds = list({step.round.id: step.round for step in plan.rounds}.values())
    plan = replace(
        plan,
        seats=seats,
        unrolled=unroll(rounds, [seat.id for seat in seats]),
        chair=earlier.chair,
        topic=earlier.topic,
        language=plan.language or earlier.language,
        original_ask=plan.original_ask or earlier.original_ask,
        context=tuple({(each.name, each.text): each for each in (*earlier.context, *plan.context)}.values()),
        pack=earlier.pack,
        pack_reason=earlier.pack_reason,
        aliases=earlier.aliases,
    )
    first = plan.rounds[0].id
    return plan, {
        f"{first}.{m.persona}": replace(m, answer=Answer(m.text, m.answer.choice), labels=None, results=())
        for m in opening
    }


def require_same(what: str, earlier: Sequence[str], given: Sequence[str]) -> None:
    """Refuse something given explicitly that differs from the run being continued."""
    if list(earlier) != list(given):
        lines = difflib.unified_diff(
            list(earlier), list(given), "the earlier run", "given now", lineterm="", n=1
        )
        raise UsageError(
            f"{option_name('continue_as_debate')} keeps the earlier run's {what}, "
            "and you gave something else:\n" + "\n".join(lines),
            "leave it out, or start a new debate",
        )
