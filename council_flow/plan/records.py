"""A compiled council: everything that a run needs, frozen."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from council_flow import limits
from council_flow.model_ids import AGENT_CLIS, HOST
from council_flow.plan.step_graph import StepGraph
from council_flow.plan.steps import Scope, Step
from council_flow.records.sources import PLACE_MARK, Source, source_id
from council_flow.records.spec import CHAIR, Document, Model
from council_flow.secrets import mask

FUSING_ONE_MODEL = "Fusing a model with itself may gain little, so give the council several models."
NO_TOPIC = "[[the topic]]"
"""The topic of a plan that is only read."""


class Plan(StepGraph):
    """A spec compiled for one topic."""

    # Its fields are declared in `StoredPlan`, and its steps and turns are derived in `StepGraph`.

    @property
    def entry(self) -> Step | None:
        """Return the step whose inner council this plan is. `None` for the plan of a whole run."""
        return None

    @property
    def whole(self) -> "Plan":
        """Return the plan of the whole run."""
        return self

    @cached_property
    def inner_plans(self) -> dict[str, "Plan"]:
        """Hold the plans that `inner_plan.plan_of` has made of sittings, by their entries' ids."""
        return {}

    @property
    def all_inputs(self) -> dict[str, str]:
        """Map each input's name to its value. An inner council's are named as `ENTRY.NAME`."""
        inputs = dict(self.inputs)
        for council in self.councils:
            inputs.update((f"{council.id}.{name}", value) for name, value in council.inputs.items())
        return inputs

    @property
    def reads_changes(self) -> bool:
        """Tell whether any round reviews a change line by line."""
        return any(step.kind.reads_changes for step in self.all_rounds)

    @property
    def prints_answer(self) -> bool:
        """Tell whether a run prints its answer by default, in place of a report."""
        return bool(self.answer_rounds) or self.schema is not None

    def capped(self, max_usd: float | None, max_calls: int | None) -> "Plan":
        """Return the plan with those caps, where given, in place of its own."""
        return replace(self, budget=self.budget.with_caps(max_usd, max_calls))

    @property
    def notices(self) -> list[str]:
        """List what to tell the user before a run: the `unread`, and if a model is `fused_with_itself`."""
        if not self.fused_with_itself:
            return self.unread
        return [*self.unread, f"every seat has the model {self.seats[0].models[0].id}. {FUSING_ONE_MODEL}"]

    @property
    def unread(self) -> list[str]:
        """List what documents lose, by being left out or compressed, and any research that is skipped."""
        notices = list(dict.fromkeys(notice for document in self.documents for notice in document.notices))
        if sum(sizes := self.picture_sizes) > limits.SENT_PICTURE_BYTES:
            notices.append(
                f"the {len(sizes)} pictures pass {limits.SENT_PICTURE_BYTES // limits.MIB} MiB together, so "
                "a request that would hold that much has the largest compressed, and small text may be lost"
            )
        # A council that writes an answer does so from what its models know, and only adds research to that.
        if self.first_source and not (self.can_look_up or self.answer_rounds):
            notices.append(
                "the research is skipped, since there is no library: give one with --library, or add --web"
            )
        return notices

    # Documents and sources.

    @property
    def documents(self) -> tuple[Document, ...]:
        """List every document that a prompt may hold: the history, the shared ones, then the seats' own."""
        in_scopes = (document for scope in self.scopes for document in scope.context)
        inner = (document for council in self.councils for document in council.context)
        private = (document for seat in self.all_seats for document in seat.persona.context)
        return (*self.history, *self.context, *in_scopes, *inner, *private)

    @property
    def picture_sizes(self) -> list[int]:
        """List the bytes of each picture in the `documents`, counting a repeated document once."""
        return [picture.size for document in dict.fromkeys(self.documents) for picture in document.pictures]

    @property
    def material(self) -> tuple[Document, ...]:
        """List the `documents`, then a document for each changed file, so that the largest can be named."""
        changed = self.change.files if self.change else ()
        return (*self.documents, *(Document(file.path, file.text) for file in changed))

    @property
    def maps_context(self) -> bool:
        """Tell whether a map goes through the shared documents, so that only its own copy reads each."""
        return any(group.over == "context" for group in self.groups)

    @cached_property
    def scope(self) -> Mapping[str, Scope]:
        """Map each scope's id to the scope, with the documents and the options that it inherits filled in.

        The whole council's scope has the empty id, and no options if they are `auto`.
        """
        shared = () if self.maps_context else self.context
        scopes = {"": Scope("", shared, () if self.options == "auto" else self.options)}
        for scope in self.scopes:
            around = scopes[scope.parent]
            mapped = () if scope.document is None else (self.context[scope.document],)
            context = around.context + mapped + scope.context
            scopes[scope.id] = replace(scope, context=context, options=scope.options or around.options)
        return scopes

    @property
    def follow_up_question(self) -> str:
        """Return the question that a follow-up asks. Empty for any other run."""
        return self.context[-1].text if self.follow_up else ""

    @property
    def follow_up_questions(self) -> list[Document]:
        """List the documents that hold the questions of this follow-up and of those before it."""
        asked = len(self.follow_up.recaps) if self.follow_up else 0
        names = {f"follow-up question {number}" for number in range(1, asked + 1)}
        return [document for document in self.context if document.name in names and not document.path]

    @property
    def recaps(self) -> set[str]:
        """Collect the ids of the sources that only repeat what models said in an earlier run or a chat."""
        places = self.follow_up.recaps if self.follow_up else ()
        said = [self.context[place] for place in places]
        said += [message for message in self.history if message.name == "assistant"]
        return {self.source_of[document].id for document in said}

    @cached_property
    def source_of(self) -> Mapping[Document, Source]:
        """Map each of the `documents` to its source. They are numbered from 2, since the topic is first."""
        sources = {}
        passages = self.follow_up.passages if self.follow_up else {}
        for number, document in enumerate(dict.fromkeys(self.documents), 2):
            in_project = bool(document.path)
            source = Source(source_id(number), document.label, document.text, in_project, document.extracted)
            if document.is_picture:
                source = replace(source, pictures=document.picture_hashes)
            sources[document] = source
            if document.name in passages and not document.path:
                sources[document] = replace(passages[document.name], id=source_id(number), text=document.text)
        return sources

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        """List the sources that a run starts with: the topic, and then the `documents`."""
        has_places = PLACE_MARK.match(self.topic) is not None  # It was read from a PDF, slides or a workbook.
        return (Source(source_id(1), "topic", self.topic, extracted=has_places), *self.source_of.values())

    def with_documents(self, change: Callable[[Document], Document]) -> "Plan":
        """Return the plan with each of its `documents` changed."""

        def changed(documents: tuple[Document, ...]) -> tuple[Document, ...]:
            return tuple(map(change, documents))

        return replace(
            self,
            history=changed(self.history),
            context=changed(self.context),
            scopes=tuple(replace(scope, context=changed(scope.context)) for scope in self.scopes),
            seats=tuple(seat.with_context(changed(seat.persona.context)) for seat in self.seats),
            councils=tuple(council.with_documents(change) for council in self.councils),
        )

    def with_masked_documents(self) -> "Plan":
        """Return the plan with the credentials in its `documents` masked, for printing.

        A spec may name a file such as `.env` as context.
        """
        return self.with_documents(lambda document: replace(document, text=mask(document.text)))

    # Lookups.

    @property
    def own_library(self) -> tuple[str, ...]:
        """List what the council's own research rounds may look in."""
        return tuple(name for name in self.library if name not in self.inner_library)

    @property
    def can_look_up(self) -> bool:
        """Tell whether a research round has anywhere to look: a library, the web or a tool."""
        return bool(self.library or self.web or self.tools)

    @cached_property
    def first_source(self) -> Mapping[str, int]:
        """Map each research turn's id to the first of the source numbers that are set aside for it."""
        first, number = {}, len(self.sources) + 1
        for turn in self.turns.values():
            if lookups := turn.step.round.lookups:
                first[turn.id] = number
                number += lookups * limits.PASSAGES
        return first

    def reply_settings(self, step: Step) -> dict[str, Any]:
        """Return the settings of the reply that a step asks for."""
        return self._offer(step) if step.round.is_research else step.ballot_settings

    def offer_beside_ballot(self, step: Step) -> dict[str, Any] | None:
        """Describe the lookups that a step's speakers may ask for in place of their ballots, if any."""
        has_a_tool = self.own_library or self.web or self.tools
        return self._offer(step) if step.round.lookups and step.round.ballot and has_a_tool else None

    def _offer(self, step: Step) -> dict[str, Any]:
        places = {"library": self.own_library, "web": self.web, "tools": self.tools}
        return {"lookups": step.round.lookups, **places}

    # Models.

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """List every model that a turn may call, fallbacks included, once each."""
        found: list[Model] = []
        chains = {turn.persona: turn.models for turn in self.turns.values() if not turn.step.round.council}
        for chain in chains.values():
            found.extend(model for model in chain if model not in found)
        return tuple(found)

    @property
    def chains(self) -> dict[str, tuple[Model, ...]]:
        """Map each speaker's id to their model and its fallbacks."""
        return {id_: seat.models for id_, seat in self.speaker.items()}

    @property
    def agent_clis(self) -> list[str]:
        """List the agent CLIs that a run would start on the user's own login."""
        return list(dict.fromkeys(model.provider for model in self.models if model.provider in AGENT_CLIS))

    @property
    def fused_with_itself(self) -> bool:
        """Tell whether the chair writes the answer from seats that all have one model, and no brief."""
        if self.copies:
            return False  # The chair then brings items together, and not rival answers.
        answerers = {step.speakers for step in self.rounds if step.round.id in self.answer_rounds}
        models = {seat.models[0].id for seat in self.seats}
        has_briefs = any(seat.persona.mission or seat.persona.context for seat in self.seats)
        return answerers == {(CHAIR,)} and len(models) == 1 and HOST not in models and not has_briefs

    def with_chains(self, chains: Mapping[str, tuple[Model, ...]]) -> "Plan":
        """Return the plan with the models of the speakers in `chains` replaced. The others keep theirs."""
        return replace(
            self,
            seats=tuple(replace(seat, models=chains.get(seat.id, seat.models)) for seat in self.seats),
            chair=chains.get(CHAIR, self.chair),
            assessors={id_: chains.get(id_, models) for id_, models in self.assessors.items()},
            councils=tuple(council.with_chains(chains) for council in self.councils),
        )

    def with_models(self, change: Callable[[Model], Model]) -> "Plan":
        """Return the plan with each of its models changed."""
        return self.with_chains({id_: tuple(map(change, chain)) for id_, chain in self.chains.items()})
