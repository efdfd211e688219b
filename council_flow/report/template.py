"""A team's own report (`output.template`). Every text reaches it as Markdown that shows only that text."""

from collections.abc import Sequence
from typing import Any

from council_flow.errors import UsageError
from council_flow.evidence.claims import is_verified
from council_flow.plan.records import Step
from council_flow.records.messages import Claim, Message
from council_flow.records.spec import Section
from council_flow.report import notices
from council_flow.report.claims import claims_markdown
from council_flow.report.escape import inline, prose, quote
from council_flow.report.summary import Summary, Written
from council_flow.templates.sandbox import templates_for


def fill_template(summary: Summary, name: str) -> str:
    text = templates_for(summary.plan.templates).render(name, variables(summary))
    if not text.strip():
        raise UsageError(f"the template {name} wrote nothing", "give it something to write for every run")
    return text


def variables(summary: Summary) -> dict[str, Any]:
    """The names that spec/report_variables.py describes."""
    state, plan, votes = summary.state, summary.plan, summary.votes
    unwritten: list[Written] = [(section, ()) for section in plan.format.sections]
    sections = [_section(summary, *written) for written in summary.sections or unwritten]
    passes: dict[str, list[Step]] = {}
    for stage in plan.rounds:
        passes.setdefault(stage.round.id, []).append(stage)
    return {
        "council": inline(plan.name),
        "title": inline(summary.title),
        "topic": prose(plan.topic),
        "original_ask": prose(plan.original_ask),
        "inputs": {name: prose(value) for name, value in plan.inputs.items()},
        "date": summary.date,
        "status": summary.standing.status,
        "warnings": [inline(str(each)) for each in notices.warnings(summary) if each.label != "Partial"],
        "options": [
            {"name": inline(option), "votes": votes.tally.get(option, 0)} for option in state.options
        ],
        "choice": votes.choice and inline(votes.choice),
        "reason": prose(votes.reason),
        "vote": inline(summary.vote),
        "recommendation": _joined(summary, summary.recommendation),
        "next_action": _joined(summary, summary.next_action),
        "sections": sections,
        "section": {section["id"]: section for section in sections},
        "dissent": [_message(summary, vote) for vote in votes.dissent],
        "rounds": [_round(summary, stage.id, stage.title, [stage]) for stage in plan.rounds],
        "round": {id_: _round(summary, id_, stages[0].round.title, stages) for id_, stages in passes.items()},
        "seats": [{"id": s.id, "name": inline(s.name), "model": inline(s.models[0].id)} for s in plan.seats],
        "score": state.score and state.score.total,
        "cost": inline(summary.cost),
    }


def _joined(summary: Summary, written: Sequence[Written]) -> str:
    return "\n\n".join(claims_markdown(summary, section, claims) for section, claims in written if claims)


def _section(summary: Summary, section: Section, claims: Sequence[Claim]) -> dict[str, Any]:
    return {
        "id": section.id,
        "title": inline(section.title),
        "role": section.role,
        "text": claims_markdown(summary, section, claims),
        "claims": [
            {
                "text": prose(claim.text),
                "support": claim.support,
                "cites": list(dict.fromkeys(cited.message for cited in claim.quotes if is_verified(cited))),
            }
            for claim in claims
        ],
    }


def _round(summary: Summary, round_id: str, title: str, stages: Sequence[Step]) -> dict[str, Any]:
    state = summary.state
    return {
        "id": round_id,
        "title": inline(title),
        "skipped": inline(state.skipped.get(stages[0].id, "")),
        "messages": [_message(summary, message) for stage in stages for message in state.said_in(stage)],
    }


def _message(summary: Summary, message: Message) -> dict[str, Any]:
    return {
        "id": message.id,
        "persona": message.persona,
        "author": inline(summary.name(message.persona)),
        "model": inline(message.model),
        "choice": message.answer.choice and inline(message.answer.choice),
        "text": prose(message.text),
        "quote": quote(message.text),
    }
