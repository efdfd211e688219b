"""A user's own report (`output.template`), which runs in the sandbox and gets every text already escaped."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import nodes
from markupsafe import escape

from council_flow.errors import UsageError
from council_flow.plan.steps import Step
from council_flow.report import escape as md
from council_flow.report.claims import SectionView
from council_flow.report.prose import prose
from council_flow.report.render import render
from council_flow.report.view import MessageView, ReportView
from council_flow.templates import sandbox
from council_flow.text import printable


class Form(NamedTuple):
    """How text is escaped for Markdown or for HTML. `partial` is the line that opens an unfinished report."""

    suffix: str
    inline: Callable[[str], str]
    prose: Callable[[str], str]
    quote: Callable[[str], str]
    partial: str


def _html(text: str) -> str:
    return str(escape(printable(text)))


MARKDOWN = Form("md", md.inline, md.prose, md.quote, "**Partial.** {}")
HTML = Form(
    "html",
    _html,
    _html,
    lambda text: f"<blockquote>{prose(text)}</blockquote>",
    '<p class="warning"><strong>Partial.</strong> {}</p>',
)


def form_of(name: str, sources: Mapping[str, str]) -> Form:
    """A template writes the page if it extends `report-html`, directly or not, and report.md otherwise."""
    for _ in sources:
        extends = sandbox.parse(sources[name]).find(nodes.Extends) if name != "report-html" else None
        if not extends or not isinstance(extends.template, nodes.Const):
            break
        name = sandbox.template_key(extends.template.value, name)
    return HTML if name == "report-html" else MARKDOWN


def fill(
    name: str, view: ReportView, form: Form, standard: Mapping[str, str], context: Mapping[str, object]
) -> str:
    """Render the user's template. `standard` holds the standard blocks, and `context` what made them."""
    variables = _variables(view, form, context) | {"standard": dict(standard)}
    text = sandbox.templates_for(view.plan.templates).render(name, variables)
    if not text.strip():
        raise UsageError(f"the template {name} wrote nothing", "give it something to write for every run")
    return text


def _variables(view: ReportView, form: Form, context: Mapping[str, object]) -> dict[str, Any]:
    """The values of the names that prompts/report-variables.yaml describes."""
    state, plan, verdict, inline = view.state, view.plan, view.verdict, form.inline

    def sentence(text: object) -> str:
        return md.isolated(str(text), view.right_to_left, inline)

    def part(template: str, **more: object) -> str:
        return render(f"{template}.{form.suffix}.j2", **context, **more).strip("\n")

    def written(sections: Sequence[SectionView]) -> str:
        return "\n\n".join(part("claims", section=section) for section in sections if section.claims)

    def section(each: SectionView) -> dict[str, Any]:
        claims = []
        for claim in each.claims:
            cites = dict.fromkeys(cited.quote.message for cited in claim.citations if cited.verified)
            claims.append({"text": form.prose(claim.text), "support": claim.support, "cites": list(cites)})
        return each._asdict() | {"title": inline(each.title), "text": written([each]), "claims": claims}

    def message(each: MessageView) -> dict[str, Any]:
        lines = ("id", "persona", "author", "model", "round_title", "ballot", "position", "condition")
        texts = {"text": form.prose(each.text), "quote": form.quote(each.text)}
        return (
            {key: inline(getattr(each, key)) for key in lines}
            | texts
            | {"choice": each.choice and inline(each.choice)}
        )

    def round_(round_id: str, title: str, steps: Sequence[Step]) -> dict[str, Any]:
        said = [messages[each.id] for step in steps for each in view.said_in(step.id)]
        skipped = inline(state.skipped.get(steps[0].id, ""))
        return {"id": round_id, "title": inline(title), "skipped": skipped, "messages": said}

    tally = verdict.basis.tally if verdict.basis else {}
    messages = {each.id: message(each) for each in view.messages.values()}
    unwritten = [SectionView(s.id, s.title, s.kind, s.role, ()) for s in plan.format.sections]
    sections = [section(each) for each in view.sections or unwritten]
    warnings = [*view.warnings[not view.complete :], *filter(None, [view.low_score])]
    of_parts: dict[str, Any] = {"findings": []}  # Every template may use it, whatever its council does.
    for report_part in view.parts:
        of_parts |= report_part.template_variables(inline, form.prose)
    return {
        "council": inline(plan.name),
        "title": inline(view.topic.title),
        "topic": form.prose(plan.topic),
        "topic_quote": part("topic"),
        "original_ask": form.prose(plan.original_ask),
        "inputs": {name: form.prose(value) for name, value in plan.inputs.items()},
        "sources": [{key: inline(text) for key, text in each._asdict().items()} for each in view.sources],
        "date": view.date,
        "status": view.status.status,
        "warnings": [sentence(warning) for warning in warnings],
        "follow_up": [sentence(each) for each in view.follow_up],
        "notes": [sentence(note) for note in view.notes],
        "options": [{"name": inline(name), "votes": tally.get(name, 0)} for name in state.options],
        "choice": verdict.choice and inline(verdict.choice),
        "reason": form.prose(verdict.reason),
        "vote": sentence(view.count_line(verdict.basis) if verdict.basis else "no quorum" * bool(view.polls)),
        "counts": [
            {"title": sentence(view.count_title(o)), "result": sentence(view.count_line(o))}
            for o in view.counts
        ],
        **of_parts,
        "recommendation": written(view.recommendation),
        "next_action": written(view.next_action),
        "sections": sections,
        "section": {each["id"]: each for each in sections},
        "dissent": [messages[each.id] for each in view.dissent],
        "conditions": [messages[each.id] for each in view.conditions],
        "rounds": [round_(step.id, step.title, [step]) for step in plan.rounds],
        "round": {id_: round_(id_, steps[0].round.title, steps) for id_, steps in plan.passes.items()},
        "seats": [{"id": s.id, "name": inline(s.name), "model": inline(s.models[0].id)} for s in plan.seats],
        "score": state.score and state.score.total,
        "cost": inline(view.cost),
    }
