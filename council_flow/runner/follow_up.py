"""Planning a run that continues a closed one. Its shape and its prompts are under specs/follow-up/.

The earlier discussion joins the context as a document, so a follow-up is an ordinary run, which needs its
parent's directory no more and can be followed up in turn.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from council_flow.errors import UsageError, option_name
from council_flow.evidence.references import MESSAGE_ID
from council_flow.files import hint
from council_flow.journal.log import read_state
from council_flow.journal.state import State
from council_flow.plan.change_models import with_model_flags
from council_flow.plan.graph import unroll
from council_flow.plan.records import FollowUp, Plan, Standing
from council_flow.project import project_path
from council_flow.records.fences import fence
from council_flow.records.messages import Message
from council_flow.records.spec import CHAIR, Document, Round
from council_flow.resources import builtin_path
from council_flow.sources.context import require_small, without_private
from council_flow.sources.reach import NamedPaths
from council_flow.spec.config import load_config
from council_flow.spec.load import load_spec
from council_flow.spec.problems import suggest
from council_flow.text import require_text
from council_flow.verdict.votes import sections, verdict


def follow_up_plan(
    run_dir: Path,
    question: str,
    seat: str | None,
    revote: bool,
    facts: Sequence[Document],
    models: Sequence[str],
    project: Path,
) -> Plan:
    """The parent's plan, with one round on the question in place of its own rounds. `models` are -m flags."""
    require_text(question, "the question")
    parent = read_state(run_dir)
    if not parent.is_closed:
        raise UsageError(
            f"{run_dir} has not ended",
            f"finish it first: {hint(run_dir, 'status')} says how",
            code="run-not-closed",
        )
    config = load_config(project)
    earlier, before = with_model_flags(parent.plan, models, config.models), _standing(parent)
    answering = _answering_round(earlier)
    shape = load_spec(
        builtin_path("specs", "follow-up", "answer.yaml" if answering else "ask.yaml"), cwd=project
    )
    seats = tuple(member for member in earlier.seats if member.id != CHAIR)
    seat_ids = [member.id for member in seats]
    rounds = [_question_round(shape.rounds[0], seat_ids, seat, revote, before)]
    if answering and not seat:
        kept = {name: getattr(answering, name) for name in ("speakers", "words", "style")}
        rounds.append(replace(shape.rounds[1], **kept))
    private = [document for each in earlier.seats for document in each.persona.context]
    # A private folder may have gained files since, or held some that its seat could not read.
    withheld = NamedPaths(earlier.withheld)
    private += [Document("", "", fact.path) for fact in facts if fact.path and fact.path in withheld]
    facts = without_private(facts, private, shared=True)
    recaps = (*(earlier.follow_up.recaps if earlier.follow_up else ()), len(earlier.context))
    number = len(recaps)
    plan = replace(
        earlier,
        follow_up=FollowUp(
            project_path(run_dir.resolve(), project) or str(run_dir), recaps, before, answering
        ),
        context=(
            *earlier.context,
            Document(f"the discussion before follow-up {number}", _discussion(parent)),
            *(each for each in facts if each not in earlier.context),
            Document(f"follow-up question {number}", question.strip()),
        ),
        options=parent.options,
        seats=seats,
        unrolled=unroll(rounds, seat_ids),
        scopes=(),
        chair_prompt=None if seat or answering else shape.output.prompt,
        answer_rounds=(rounds[-1].id,) if answering else (),
        assessors={},
        library=(),
        library_root="",
        tools={},
        format=shape.output.format,
        templates=shape.templates,
        report_template=None,
        budget=replace(parent.budget, max_usd=parent.own_max_usd).lowest(config.budget),
        project=str(project),
    )
    require_small(plan.documents, [plan.topic])
    return plan


def _answering_round(plan: Plan) -> Round | None:
    """Return the last round that gives the answer, with its speaker, if the council has `output.answer`."""
    if plan.follow_up:
        return plan.follow_up.answering
    steps = [step for step in plan.rounds if step.round.id in plan.answer_rounds]
    return replace(steps[-1].round, speakers=steps[-1].speakers) if steps else None


def _question_round(
    round_: Round, seats: Sequence[str], seat: str | None, revote: bool, before: Standing | None
) -> Round:
    """Give the round in which the question is put its one speaker, or the ballot to cast again."""
    if seat is not None:
        if revote:
            raise UsageError(
                "one seat cannot vote again for the council",
                f"drop {option_name('seat')} or {option_name('revote')}",
            )
        if seat not in (*seats, CHAIR):
            raise UsageError(f"that run has no seat {seat!r}", suggest(seat, [*seats, CHAIR]))
        return replace(round_, speakers=(seat,))
    if not revote:
        return round_
    if not before:
        raise UsageError("that run took no ballot that can be cast again", f"drop {option_name('revote')}")
    kept = ("ballot", "ballot_settings", "speakers", "excluded")
    return replace(round_, **{name: getattr(before.round, name) for name in kept})


def _standing(state: State) -> Standing | None:
    """The last count that could be taken again, in this run or else in one that it follows up."""
    votes = verdict(state)
    kinds = ((o, state.plan.step[o.round].kind) for o in state.other_outcomes())
    others = (o for o, kind in kinds if not (kind.reviews or kind.revises_carried))
    if outcome := votes.basis or next(others, None):
        choices = {seat: made for each in votes.history for seat, made in each.choices.items()}
        return Standing(state.plan.step[outcome.round].round, votes.choice, outcome.headline, choices)
    return state.plan.follow_up.before if state.plan.follow_up else None


def _discussion(state: State) -> str:
    """All that was said and concluded. Messages go by author and round, since the new run has its own ids."""
    plan, spoken = state.plan, state.spoken()
    names = {m.id: f"[{plan.speaker[m.persona].name} in {plan.step[m.round].title}]" for m in spoken}

    found = {source.id: source for message in spoken for source in message.sources}

    def named(text: str) -> str:
        text = re.sub(r"\bS\d{3,}\b", lambda id_: found[id_[0]].extent if id_[0] in found else id_[0], text)
        return MESSAGE_ID.sub(lambda id_: names.get(id_[0], id_[0]), text)

    def block(message: Message) -> str:
        step, labels = plan.step[message.round], (message.labels or {}).items()
        legend = ", ".join(f"{label} is {id_}" for label, id_ in labels if label in message.text)
        values = {**step.kind.label(message.answer), "labels": legend}
        about = {"author": plan.speaker[message.persona].name, "round": step.title}
        return fence("earlier", named(message.text), **{k: named(v) for k, v in values.items()} | about)

    votes = verdict(state)
    lines = [f"{outcome.title}: {outcome.headline}" for outcome in votes.outcomes]
    lines += [f"Verdict: {votes.choice}. {votes.reason}"] if votes.choice else []
    for section, claims in sections(state):
        lines += [f"{section.title}:", *(f"- {claim.text}" for claim in claims)] if claims else []
    lines += [f"These turns were missing: {', '.join(gaps)}"] if (gaps := state.missing_ids()) else []
    passages = dict.fromkeys(fence("found", each.text, place=each.extent) for each in found.values())
    parts = [*passages, *map(block, spoken), *(fence("note", note.text) for note in state.notes)]
    return "\n\n".join([*parts, fence("conclusion", named("\n".join(lines)))] if lines else parts)
