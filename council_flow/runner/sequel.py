"""Continuing an earlier run as a debate, with its opening answers as the first round."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from council_flow.errors import UsageError, option_name
from council_flow.journal.log import read_state
from council_flow.journal.run_dir import run_dir_of
from council_flow.journal.state import State
from council_flow.plan.compile import compile_spec
from council_flow.plan.pictures import without_surplus_pages
from council_flow.plan.records import Plan
from council_flow.project import StrPath
from council_flow.records.messages import Answer, Message
from council_flow.records.spec import CHAIR, Spec


def compile_sequel(spec: Spec, topic: str | None, path: StrPath, options: Mapping[str, Any]) -> Plan:
    """Compile the spec for a debate that continues the run at `path`. Pass the result to `continued`.

    With no `topic`, it takes that run's. `options` holds the keyword arguments of `compile_spec`. Refuses
    options that ask for other members, add-ons or models than that run had, or that set a token limit or
    reasoning.
    """
    earlier = read_state(run_dir_of(path)).plan
    # Seat the source's personas with no model of their own, so that flags mean what they meant for it.
    personas: dict[str, dict[str, Any]] = {seat.id: {} for seat in earlier.seats}
    reseated = options["pack"] is not None
    seated_spec = spec if reseated else replace(spec, packs=(), personas=personas)
    size = options["size"] or len(earlier.seats)
    require_same("number of members", [str(len(earlier.seats))], [str(size)])
    sized = {**options, "size": size if reseated else None}
    plan = compile_spec(seated_spec, earlier.topic if topic is None else topic, **sized)
    require_same("members", list(earlier.seat), list(plan.seat))
    if options["addon"]:
        require_same("add-ons", _addons(earlier), _addons(plan))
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


def _addons(plan: Plan) -> list[str]:
    """List a plan's add-ons as lines of `seat: add-on`."""
    lines = []
    for seat in plan.seats:
        lines += [f"{seat.id}: {addon.id}" for addon in seat.addons]
    return lines


def _models(plan: Plan, who: set[str]) -> list[str]:
    """List the first models of those speakers as lines of `speaker: model`."""
    chains = {seat.id: seat.models for seat in plan.seats}
    chains[CHAIR] = plan.chair
    return [f"{name}: {chain[0].id}" for name, chain in chains.items() if name in who]


def continued(plan: Plan, source: State) -> tuple[Plan, dict[str, Message]]:
    """Give a plan an earlier run's seats, models and material, for `--continue-as-debate`.

    Returns that plan, and the earlier run's opening answers by the ids of the turns that they now answer.

    Refuses a different topic, a plan that opens with a ballot, and a `source` that has no opening answer from
    a speaker of the plan's first round.
    """
    earlier = source.plan
    require_same("topic", earlier.topic.strip().split("\n"), plan.topic.strip().split("\n"))
    if plan.rounds[0].round.ballot:
        raise UsageError(
            f"{option_name('continue_as_debate')} cannot fill the first round of {plan.name}, "
            "which is a ballot",
            "use it with `council debate`, or with a spec that opens in prose",
        )
    if any(place.group.over for step in (*plan.steps, *earlier.steps) for place in step.within):
        raise UsageError(
            f"{option_name('continue_as_debate')} cannot continue from or into a council that has `each`",
            "start a new run without it",
        )
    if plan.councils or earlier.councils:
        raise UsageError(
            f"{option_name('continue_as_debate')} cannot continue from or into inner councils",
            "start a new run without it",
        )
    opening = source.said_in(earlier.rounds[0])
    if not opening:
        raise UsageError("the earlier run has no opening answers to debate", "finish its first round first")
    # A seat that resumed an agent CLI's conversation would bring authors' names into an anonymous round.
    seats = []
    for seat in earlier.seats:
        models = tuple(replace(model, session="fresh") for model in seat.models)
        seats.append(replace(seat, models=models))
    documents = {}
    for document in (*earlier.context, *plan.context):
        documents[document.name, document.text, document.picture_hashes] = document
    plan = replace(
        plan,
        seats=tuple(seats),
        chair=earlier.chair,
        topic=earlier.topic,
        history=plan.history or earlier.history,
        language=plan.language or earlier.language,
        original_ask=plan.original_ask or earlier.original_ask,
        context=tuple(documents.values()),
        pack=earlier.pack,
        pack_reason=earlier.pack_reason,
        aliases=earlier.aliases,
    )
    plan = without_surplus_pages(plan)
    recorded = {}
    for message in opening:
        answer = Answer(message.text, message.answer.choice)
        turn_id = plan.rounds[0].turn_id(message.persona)
        recorded[turn_id] = replace(message, answer=answer, labels=None, results=())
    if recorded.keys().isdisjoint(plan.turns):
        raise UsageError(
            f"nobody who opened the earlier run speaks in the first round of {plan.name}",
            f"start a new run, without {option_name('continue_as_debate')}",
        )
    return plan, recorded


def require_same(what: str, earlier: Sequence[str], given: Sequence[str]) -> None:
    """Refuse something given explicitly that differs from the run being continued.

    `what` names the thing in the error, which shows a diff of the two lists of lines.
    """
    if list(earlier) != list(given):
        lines = difflib.unified_diff(
            list(earlier), list(given), "the earlier run", "given now", lineterm="", n=1
        )
        raise UsageError(
            f"{option_name('continue_as_debate')} keeps the earlier run's {what}, "
            "and you gave something else:\n" + "\n".join(lines),
            "leave it out, or start a new debate",
        )
