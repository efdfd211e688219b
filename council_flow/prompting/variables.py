"""The values that a turn's template is given. `prompts/variables.yaml` lists the public names."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from msgspec.structs import replace

from council_flow.plan.change_parts import change_shown, extent_shown, part_of
from council_flow.plan.discussion import Discussion
from council_flow.plan.overview import overview_for
from council_flow.plan.research import room_for_evidence
from council_flow.plan.steps import Step, Turn, own_id
from council_flow.prompting.anonymise import NameMasker, labels_for, relabelled, rotated, unsigned_steps
from council_flow.prompting.lookups import ShownLookups
from council_flow.prompting.parts import PartKind, Role
from council_flow.record import Record
from council_flow.records.change import Change
from council_flow.records.fences import fence
from council_flow.records.messages import Message
from council_flow.records.replies import ReplySpec
from council_flow.records.spec import Document
from council_flow.replies.lookups import ASKED_AGAIN
from council_flow.replies.overview import UNCOUNTED, Briefing
from council_flow.templates.marks import marked

Groups = list[tuple[Step, list[Message]]]
Json = dict[str, Any]


class PromptInputs(Record):
    """Everything that goes into one turn's prompt."""

    variables: Json
    reply: ReplySpec
    saw: tuple[str, ...]
    """The ids of the messages and notes in it."""
    pictured: dict[str, Document]
    """By source id, the documents with pictures that its speaker is given."""
    request: Message | None = None
    """The speaker's request for lookups, if it is now asked again."""
    request_block: str = ""
    """That request with its results, and the words that ask again."""


class Variables:
    """Gathers the inputs of each prompt of one discussion."""

    def __init__(self, discussion: Discussion) -> None:
        """Set up the caches, and build the variables that all prompts share, such as the topic."""
        self._discussion = discussion
        self._plan = plan = discussion.plan
        self._fence = cache(fence)
        # A step's labels change only when a step is skipped.
        self._labels = lru_cache(8)(lambda step, _skipped: labels_for(discussion, step))
        self._unsigned = unsigned_steps(plan)
        self._masked = cache(NameMasker(plan).masked) if self._unsigned else str
        self._shown: dict[str, tuple[Message, Json]] = {}
        self._legends: dict[tuple[str, ...], str] = {}
        self._pictured = {
            source.id: document for document, source in plan.source_of.items() if document.pictures
        }
        self._contexts: dict[str, list[Json]] = {}
        """By scope. Caching the method itself would make a cycle, which keeps a finished run in memory."""
        self._topics: dict[tuple[int, str], tuple[Change | None, Json]] = {}
        self._fixed: Json = {
            "original_ask": plan.original_ask,
            "history": [self._chat_message(message) for message in plan.history],
            "inputs": dict(plan.inputs),
            "language": plan.language,
        }

    def of(self, turn: Turn) -> PromptInputs:
        """Gather the inputs of a turn's prompt, from the discussion so far.

        In an anonymous round, or one that reviews messages, each reader gets the messages in its own order.
        """
        step, discussion = turn.step, self._discussion
        groups = discussion.visible(turn)
        given = discussion.given()
        saw = [message.id for _, said in (*given, *groups) for message in said]
        labels = self._labels(step, len(discussion.skipped)) if step.round.anonymous else {}
        if step.round.anonymous or step.kind.reviews:
            groups = _in_readers_order(groups, turn, labels)
        change, topic_variables = self._topic_in(step)
        lookups = ShownLookups(self._fence, change)
        # What an inner council is given is material, so none of its rounds hides the authors or ranks it.
        transcript = [self._round(earlier, said, turn, {}, lookups) for earlier, said in given]
        transcript += [self._round(earlier, said, turn, labels, lookups) for earlier, said in groups]
        notes = []
        for note in discussion.notes:
            saw.append(note.id)
            notes.append(
                {"id": note.id, "text": note.text, "block": self._fence("note", note.text, id=note.id)}
            )
        if step.in_discussion:
            briefing = self._briefing(turn, groups, labels)
        else:
            briefing = step.kind.briefing(step.round.reply, overview_for(discussion, step))
        holders = (step, *reversed(self._plan.entries_around(step)))
        in_map = next((holder for holder in holders if holder.item), step)
        variables = {
            **self._fixed,
            **topic_variables,
            **briefing.variables,
            "context": self._shared_context(step.scope),
            "options": list(discussion.options_in(step)),
            "item": in_map.item,
            "item_is_part": in_map.item_is_part,
            "failed_items": discussion.failed_items_before(step),
            "transcript": transcript,
            "notes": notes,
        }
        reply = replace(briefing.reply, schema=step.round.schema or {})
        pictured, request = self._pictured_in(variables), discussion.requests.get(turn.id)
        if request is None:
            reply = replace(reply, offer=self._plan.offer_beside_ballot(step))
            return PromptInputs(variables, reply, tuple(saw), pictured)
        asked = fence("your-request", request.text) + lookups.after(request, str)
        return PromptInputs(variables, reply, tuple(saw), pictured, request, f"\n\n{asked}\n\n{ASKED_AGAIN}")

    def _topic_in(self, step: Step) -> tuple[Change | None, Json]:
        """Return the change as a step is shown it, if there is one, and the variables that hold the topic."""
        plan = self._plan
        extent = extent_shown(plan, step)
        key = (part_of(plan, step), extent)
        if key not in self._topics:
            change = change_shown(plan, step)
            topic = change.text if change and extent != "whole" else plan.topic
            question = fence("topic", topic, id=plan.sources[0].id)
            if plan.original_ask:
                question += "\n\n" + fence("original-ask", plan.original_ask)
            self._topics[key] = change, {"topic": topic, "question": marked(question, Role("question"))}
        return self._topics[key]

    def _pictured_in(self, variables: Json) -> dict[str, Document]:
        """Pick, by source id, the documents with pictures among those that a template is given."""
        if not self._pictured:
            return {}
        private = variables.get("persona", {}).get("context", ())
        given = [document["id"] for document in (*variables["history"], *variables["context"], *private)]
        return {source_id: self._pictured[source_id] for source_id in given if source_id in self._pictured}

    def _role(self, kind: PartKind, source_id: str) -> Role:
        """Make the mark of a document's block, by which any pictures find their place after it."""
        return Role(kind, source=source_id if source_id in self._pictured else "")

    def _chat_message(self, message: Document) -> Json:
        """Describe one message of the chat's history for a template."""
        source_id = self._plan.source_of[message].id
        block = fence("chat", message.text, id=source_id, role=message.name)
        return {
            "id": source_id,
            "role": message.name,
            "text": message.text,
            "block": marked(block, self._role("history", source_id)),
        }

    def _shared_context(self, scope_id: str) -> list[Json]:
        """Describe the documents that all speakers in a scope read."""
        if scope_id not in self._contexts:
            documents = self._documents("context", self._plan.scope[scope_id].context)
            for document in documents:
                document["block"] = marked(document["block"], self._role("context", document["id"]))
            self._contexts[scope_id] = documents
        return self._contexts[scope_id]

    def _documents(self, tag: str, documents: Sequence[Document]) -> list[Json]:
        """Describe documents for a template, each with a block that is delimited by `tag`."""
        described = []
        for document in documents:
            source_id = self._plan.source_of[document].id
            block = fence(tag, document.text, id=source_id, name=document.label)
            if document.pictures:  # A seat's own documents need a mark for no other reason.
                block = marked(block, self._role("instructions", source_id))
            described.append(
                {
                    "id": source_id,
                    "name": document.name,
                    "path": document.label,
                    "text": document.text,
                    "block": block,
                }
            )
        return described

    def _round(
        self, step: Step, said: list[Message], reader: Turn, labels: Mapping[str, str], lookups: ShownLookups
    ) -> Json:
        """Describe one step of the transcript as the reader sees it, with the count of any ballots.

        `said` holds the step's visible messages, and `labels` maps message ids to anonymous labels. The count
        is left out for the reader's own step, and for a reader whose round has `sees: own`.
        """
        count = ""
        if step.round.ballot and step.id != reader.step.id and reader.step.round.sees != "own":
            outcome = self._discussion.outcome(step)
            count = self._fence("count", relabelled(outcome.in_a_line, labels) if outcome else UNCOUNTED)
        return {
            "id": step.id,
            "title": step.title,
            "legend": "" if labels else self._legend(said),
            "messages": [self._message(step, message, reader, labels, lookups) for message in said],
            "count": count,
        }

    def _legend(self, said: list[Message]) -> str:
        """Say which message each label of an anonymous round stood for, or return "" if it had none.

        The text is cached, because every message of the round holds all of the labels.
        """
        turns = tuple(message.turn for message in said)
        if turns not in self._legends:
            meant: dict[str, str] = {}
            for message in said:
                meant.update(message.labels or {})
            self._legends[turns] = ", ".join(f"{label} means {meant[label]}" for label in sorted(meant))
        return self._legends[turns]

    def _message(
        self, step: Step, message: Message, reader: Turn, labels: Mapping[str, str], lookups: ShownLookups
    ) -> Json:
        """Describe one message as the reader sees it, followed by its lookups and their results."""
        shown = self._as_shown(step, message, labels) if labels else self._signed(step, message)
        block = shown["block"]
        if message.answer.lookups:
            masked = self._masked if message.id in labels else str
            block = marked(block + lookups.after(message, masked), Role("message", step.id))
        is_own = message.persona == reader.persona and reader.step.in_discussion
        return {**shown, "own": is_own, "block": block}

    def _signed(self, step: Step, message: Message) -> Json:
        """Describe a message under its author's name. Every reader gets the same, so it is made once."""
        known = self._shown.get(message.turn)
        if not known or known[0] is not message:
            known = self._shown[message.turn] = message, self._as_shown(step, message, {})
        return known[1]

    def _as_shown(self, step: Step, message: Message, labels: Mapping[str, str]) -> Json:
        """Describe a message under its anonymous label if it has one, and else under its id and author.

        `labels` maps message ids to labels. Under a label, seats' names are masked in the text and the
        ballot.
        """
        label = labels.get(message.id)
        ballot = step.kind.label(message.answer)
        if labels and step.kind.reviews:
            ballot = {name: relabelled(value, labels) for name, value in ballot.items()}
        if label:
            text, author, heading = self._masked(message.text), "", {"label": label}
            # The choice has to match an option, even one that is also somebody's name.
            chosen = message.answer.choice
            ballot = {
                name: value if value == chosen else self._masked(value) for name, value in ballot.items()
            }
        else:
            text, author, heading = message.text, self._plan.speaker[message.persona].name, {"id": message.id}
        # Under a label it is described again for each reader. Under its id it is described only once.
        delimit = self._fence if label else fence
        block = delimit("message", text, **heading, author=author, **ballot)
        return {
            "label": label or message.id,
            "author": author,
            "text": text,
            "choice": message.answer.choice,
            "block": marked(block, Role("message", step.id)),
        }

    def _briefing(self, turn: Turn, groups: Groups, labels: Mapping[str, str]) -> Briefing:
        """Build a seat's `persona` and `round` variables, and the description of the reply it must give.

        `groups` holds the messages that the seat sees, by step.
        """
        step, round_, seat = turn.step, turn.step.round, self._plan.speaker[turn.persona]
        persona = seat.persona
        shown = {labels.get(message.id, message.id): message for _, said in groups for message in said}
        others = [label for label, message in shown.items() if message.persona != persona.id]
        reviewed = {message.id for message in self._discussion.reviewed_in(step)}
        reply = ReplySpec(
            round_.reply,
            options=self._discussion.options_in(step),
            labels={label: message.id for label, message in shown.items()} if labels else {},
            candidates=tuple(label for label in others if shown[label].id in reviewed) if reviewed else (),
            settings=self._plan.reply_settings(step),
            persona=persona.id,
            carried=self._discussion.carried_into(step),
            speakers=step.speakers,
            follows_research=self._plan.can_look_up,
        )
        if step.kind.revises_carried:
            found = {source.id for message in shown.values() for source in message.sources}
            if extent_shown(self._plan, step) != "overview":
                found.add(self._plan.sources[0].id)
            reply = replace(reply, room=room_for_evidence(self._plan, turn), shown_sources=frozenset(found))
        variables = {
            "persona": {
                "id": own_id(persona.id),
                "name": persona.name,
                "mission": persona.mission,
                "optimizes_for": persona.optimizes_for,
                "distrusts": persona.distrusts,
                "grounded_in": list(persona.grounded_in),
                "addons": [{"name": addon.name, "instruction": addon.instruction} for addon in seat.addons],
                "context": self._documents("evidence", persona.context),
            },
            "round": {
                "id": own_id(step.id),
                "title": step.title,
                "number": step.number,
                "first": step.number == 1,
                "last": step.number == (round_.repeat or 1),
                "words": round_.expected_words,
                "any_length": round_.any_length,
                "style": round_.style,
                "ballot": round_.ballot,
                "has_schema": round_.schema is not None,
                "must_cite": round_.must_cite,
                "anonymous": round_.anonymous,
                "unsigned": step.id in self._unsigned,
                "own": [label for label, message in shown.items() if message.persona == persona.id],
                "others": others,
                "rival": self._rival(turn, shown) if others else "",
                "candidates": list(reply.candidates),
            },
        }
        return Briefing(variables, reply)

    def _rival(self, turn: Turn, shown: Mapping[str, Message]) -> str:
        """Return the label of the latest message of the next seat whose choice differs from the reader's.

        Seats are tried in seating order, wrapping around. If none differs, the next seat that spoke is taken.
        `shown` maps labels or ids to the visible messages, and must include one by another seat.
        """
        latest = {message.persona: label for label, message in shown.items()}
        chose = {
            message.persona: message.answer.choice for message in shown.values() if message.answer.choice
        }
        seats = list(dict.fromkeys([*self._plan.names, *latest]))
        own = seats.index(turn.persona)
        following = [seat for seat in (*seats[own + 1 :], *seats[:own]) if seat in latest]
        for seat in following:
            if chose.get(seat) != chose.get(turn.persona):
                return latest[seat]
        return latest[following[0]]


def _in_readers_order(groups: Groups, reader: Turn, labels: Mapping[str, str]) -> Groups:
    """Sort each step's messages by label, then rotate them to begin with the reader's own, if it has one.

    Across the readers, each message then appears in each position.
    """
    seat_number = reader.step.speakers.index(reader.persona)
    reordered = []
    for step, said in groups:
        by_label = sorted(said, key=lambda message: labels.get(message.id, ""))
        reordered.append((step, rotated(by_label, reader, seat_number)))
    return reordered
