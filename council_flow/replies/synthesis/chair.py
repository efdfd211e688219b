"""Asking the chair for its synthesis: its choice, and the format's sections as claims that code checks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from council_flow.records.messages import Answer, Score
from council_flow.records.replies import ReplyContext, ReplySpec
from council_flow.records.spec import Section
from council_flow.replies import grammar
from council_flow.replies.base import Field, ReplyKind
from council_flow.replies.fields import listed
from council_flow.replies.overview import Briefing, Overview
from council_flow.replies.schemas import Schema, array_of, object_of, one_of, some_text
from council_flow.replies.synthesis.briefing import leaders_of, summary_variables

if TYPE_CHECKING:
    from council_flow.replies.proceedings import Proceedings

_MOST_ITEMS = 8
"""The longest list that a grammar allows in a section which sets no `max_items`."""
_CITATION = object_of(message=some_text(), quote=some_text())
"""A grammar that holds a quotation to one sentence does harm: denied the next, a model writes junk."""
_CLAIM_IN_WORDS = (
    'A claim is {"text": "...", "cites": [{"message": "M001", "quote": "..."}]}. "message" is the id of a '
    "message, or of a source such as S001. Where a source backs the claim, cite it too: what members say is "
    "not evidence. Each quote is copied exactly from that text, with nothing left out: one whole sentence, "
    'or a clause with any "not" or "if" that governs it. Code checks every quote and every figure.'
)


class Synthesis(ReplyKind):
    """The chair's reply. Reading and scoring it are imported late, since a dry run does neither."""

    is_aside = True

    def briefing(self, name: str, overview: Overview) -> Briefing:
        """Give the chair's template the counts, and ask for the format's sections and any choice."""
        reply = ReplySpec(
            name, overview.choices, sections=overview.format.sections, leaders=leaders_of(overview)
        )
        return Briefing(summary_variables(overview), reply)

    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        """List the reply's fields: `choice` and `reason` if there are options, and then `sections`."""
        sections = grammar.in_writing_order(spec)
        lines = ["an object with these fields:"]
        lines += [f"  - {_section_in_words(section, spec)}" for section in sections]
        if any(_asks_for_quotes(section, spec) for section in sections):
            lines.append(_CLAIM_IN_WORDS)
        written = Field("sections", object_of(**_section_schemas(spec)), "\n".join(lines))
        if not spec.options:
            return [written]
        if len(spec.leaders) > 1:
            reason = "why you break the tie this way."
        elif spec.leaders and grammar.omits_reason_when_agreeing(spec.profile):
            reason = "only if you go against the vote, why."
        else:
            reason = "why, in one sentence. It is required if you go against the vote."
        choice = Field("choice", one_of(spec.options), f"one of {listed(spec.options)}.")
        return [choice, Field("reason", some_text(), reason), written]

    def counted_schema(self, spec: ReplySpec) -> Schema | None:
        """Build the reply's schema: the narrower one of `grammar.schema_per_choice`, if that gives one."""
        return grammar.schema_per_choice(spec, _section_schemas(spec)) or super().counted_schema(spec)

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read a model's synthesis, and check its claims.

        Raises `Unreadable` if it is malformed, lacks a section or has an invalid choice.
        """
        from council_flow.replies.synthesis.reading import read_from_model

        return read_from_model(spec, text, context)

    def read_host(self, spec: ReplySpec, text: str, context: ReplyContext) -> tuple[Answer, list[str]]:
        """Read and check a host's synthesis, in Markdown or JSON. Raises `Unreadable`.

        A missing section or a failed citation is only a warning, which is returned beside the answer.
        """
        from council_flow.replies.synthesis.reading import read_from_host, warnings_about

        answer = read_from_host(spec, text, context)
        return answer, warnings_about(spec, answer)

    def closing_score(self, proceedings: "Proceedings") -> Score:
        from council_flow.replies.synthesis.score import score

        return score(proceedings)

    def blank_form(self, spec: ReplySpec) -> str:
        ballot = ["Choice: \nReason: "] if spec.options else []
        return "\n\n".join([*ballot, *(f"## {section.title}" for section in spec.sections), ""])

    def directions(self, spec: ReplySpec) -> str:
        ballot = f"After `Choice:` give one of {listed(spec.options)}. " if spec.options else ""
        lines = (f"- {section.title}: {section.instruction}" for section in spec.sections)
        return "\n".join([f"{ballot}Write under each heading, and cite messages as [M001].", *lines])


KIND = Synthesis()


def _asks_for_quotes(section: Section, spec: ReplySpec) -> bool:
    """Tell whether the chair is asked for quotations in this section."""
    return section.cite and spec.profile.writes_quotations


def _section_schemas(spec: ReplySpec) -> dict[str, Schema]:
    """Map each section's id to its schema, in the order in which the model writes them."""
    schemas = {}
    for section in grammar.in_writing_order(spec):
        schemas[section.id] = grammar.section_schema(section, _claims_schema(section, spec), spec.profile)
    return schemas


def _claims_schema(section: Section, spec: ReplySpec) -> Schema:
    """Build the schema of a section: one claim or a list of them, with citations if they are asked for."""
    is_required = section.role == "recommendation"
    if _asks_for_quotes(section, spec):
        fewest_citations = 2 if section.role == "agreement" else 0
        claim = object_of(text=some_text(is_required), cites=array_of(_CITATION, 3, fewest_citations))
    else:
        claim = some_text(required=True)
    if section.kind == "text":
        return claim
    return array_of(claim, section.max_items or _MOST_ITEMS, least=int(is_required))


def _section_in_words(section: Section, spec: ReplySpec) -> str:
    """Describe a section for the prompt: its id, its shape and what it should say."""
    is_cited = _asks_for_quotes(section, spec)
    if section.kind == "text":
        shape = "one claim" if is_cited else "text"
    else:
        shape = "a list of claims" if is_cited else "a list of sentences"
        most = grammar.most_claims(section, spec.profile)
        if most:
            shape += f", at most {most}"
    if section.opens_with:
        shape += f" that opens with one of {listed(section.opens_with)}"
    words = f'"{section.id}" ({shape}): {section.instruction or section.title}'
    if is_cited and section.role == "agreement":
        words += " Quote two different members for each."
    return words
