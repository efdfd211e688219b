"""Taking turns from an earlier run.

A request is unchanged when it has the same turn id, model, address, `params`, token limit, effort, reply
schema and prompt. The earlier run is not needed once the new one exists. A context file that the spec or a
flag names is read afresh. If the earlier run went on without a turn, the new one pays for that turn and for
the synthesis. The later turns are kept as they were, and still record that they did not see it. Only a round
that ranks the answers is asked again, with whatever sees that round.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from council_flow.errors import UsageError
from council_flow.journal.log import read_state
from council_flow.journal.run_dir import run_dir_of
from council_flow.journal.state import State
from council_flow.plan.compile import compile_spec
from council_flow.plan.discussion import Discussion
from council_flow.plan.material import reach_of, read_context
from council_flow.plan.memory import with_memory_of
from council_flow.plan.pictures import without_surplus_pages
from council_flow.plan.records import Plan
from council_flow.project import StrPath
from council_flow.prompting.dry_run import KEPT
from council_flow.prompting.render import Prompter
from council_flow.records.messages import Message
from council_flow.records.spec import Document, Spec


def recording(path: StrPath, plan: Plan) -> dict[str, Message]:
    """Return the messages of the run at `path` that `plan` may reuse, by the key of their request.

    Spoiled ballots are left out unless their round had a quorum. If that run went on past missing turns and
    has the same turns as `plan`, the messages that stay valid once those are answered are also listed under
    `KEPT` plus their turn's id.
    """
    state = read_state(run_dir_of(path))
    usable = {}
    missing = set(state.missing_ids())
    for message in state.replies():
        if not message.answer.spoiled or (message.round in state.closed and message.turn not in missing):
            usable[message.key] = message
    went_on_with_gaps = any(turn.step.id in state.closed for turn in state.missing())
    if not went_on_with_gaps or list(plan.turns) != list(state.plan.turns):
        return usable
    # Keep what would be asked in the same words if the missing turns stayed missing.
    scratch = Discussion(plan, skipped=dict(state.skipped), excused=dict(state.excused))
    prompter = Prompter(scratch)
    for message in kept_across_gaps(state).values():
        if message.key not in usable:
            continue
        turn = plan.turns[message.turn]
        key = scratch.entry_key(turn.step) if turn.step.round.council else prompter.prompt(turn).key
        if key in usable or KEPT + key in usable:
            scratch.messages[message.turn] = message
    return usable | {KEPT + turn_id: message for turn_id, message in scratch.messages.items()}


def kept_across_gaps(state: State) -> dict[str, Message]:
    """Collect the messages that stay valid when the run's missing turns are answered, in plan order.

    Each is keyed by `KEPT` plus its turn's id. A gap is a step with a missing turn. Left out are the
    synthesis, a final answer that follows a gap, and a review of a round with a gap, which has to weigh the
    new reply too. So is every step that follows such an answer or review.
    """
    plan = state.plan
    missing = {turn.id: turn for turn in state.missing()}
    gaps = {turn.step.id for turn in missing.values()}
    after_a_gap: set[str] = set()
    stale: set[str] = set()
    kept = {}
    for step in plan.steps:
        council, parents = state.holding(step), plan.waits_for(step)
        if any(parent in gaps or parent in after_a_gap for parent in parents):
            after_a_gap.add(step.id)
        reviews_a_gap = step.kind.reviews and any(seen.id in gaps for seen in council.visible_steps(step))
        is_answer = step.round.id in council.plan.answer_rounds or step.id == council.plan.synthesis_turn
        sums_up = step.closing and not step.in_discussion
        concludes = is_answer or sums_up or step.round.council or step.kind.revises_carried
        concludes_a_gap = concludes and step.id in after_a_gap
        if reviews_a_gap or concludes_a_gap or not stale.isdisjoint(parents):
            stale.add(step.id)
            continue
        for message in state.said_in(step):
            if message.turn not in missing:
                kept[KEPT + message.turn] = message
    return kept


def compile_rerun(spec: Spec, path: StrPath, options: Mapping[str, Any]) -> Plan:
    """Compile a spec on an earlier run's topic, with that run's material wherever `options` gives none.

    `path` names the earlier run, and `options` holds the keyword arguments of `compile_spec`. Refuses a run
    that is a follow-up.
    """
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
    is_mapped = spec.extent.maps_context
    if is_mapped:  # The documents decide the steps, so they cannot be added to the compiled plan.
        reach = reach_of(options["cwd"], (), tracked=False)
        given = read_context(options["context"], options["context_file"], reach, options["encoding"])
        spec = replace(spec, context=(*spec.context, *_not_read_afresh(earlier, [*spec.context, *given])))
    topic = None if options["base"] else earlier.change or earlier.topic
    plan = compile_spec(spec, topic, **{**options, **taken})
    if not options["base"]:
        plan = with_memory_of(plan, earlier, adds_to_it=bool(options["previous"] or options["dismiss"]))
    kept = [] if is_mapped else _not_read_afresh(earlier, plan.context)
    from_spec, from_flags = plan.context[: len(spec.context)], plan.context[len(spec.context) :]
    plan = replace(plan, context=(*from_spec, *kept, *from_flags), history=plan.history or earlier.history)
    return without_surplus_pages(plan)


def _not_read_afresh(earlier: Plan, fresh: Sequence[Document]) -> list[Document]:
    """List an earlier run's documents that no spec or flag names now. One with no path goes by its name."""
    names = {document.label for document in fresh} | {document.name for document in fresh}
    return [document for document in earlier.context if document.label not in names]
