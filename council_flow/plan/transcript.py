"""What has been said so far, and who may see it."""

import hashlib
from collections.abc import Sequence
from copy import copy as shallow_copy
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from council_flow.plan.inner_plan import plan_of
from council_flow.plan.maps import copy_apart, is_other_copy, kept_in_copies
from council_flow.plan.records import Plan
from council_flow.plan.steps import Instance, Step, Turn
from council_flow.records.messages import Message, Note
from council_flow.records.sources import Source


@dataclass
class Transcript:
    """A plan with the messages and notes that it has so far."""

    plan: Plan
    messages: dict[str, Message] = field(default_factory=dict)
    """The accepted replies by turn id. They include those that no later round sees, such as the synthesis."""
    notes: list[Note] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why a step did not run, by its id."""
    excused: dict[str, str] = field(default_factory=dict)
    """Why a speaker had nothing to do and was not asked, by the turn's id."""
    requests: dict[str, Message] = field(default_factory=dict)
    """The replies that asked for lookups in place of a ballot, by turn id. None of them answers its turn."""

    def holding(self, step: Step) -> Self:
        """Return the discussion as the council that holds a step has it. It shares this one's messages."""
        return self._under(plan_of(self.plan, step.sitting))

    def within(self, entry: Step) -> Self:
        """Return the discussion as an entry's inner council has it. It shares this one's messages."""
        return self._under(plan_of(self.plan, entry.id))

    def _under(self, plan: Plan) -> Self:
        if plan is self.plan:
            return self
        view = shallow_copy(self)
        view.plan = plan
        return view

    @property
    def options(self) -> tuple[str, ...]:
        """Return the council's options, or none while the chair has yet to list them."""
        if self.plan.options != "auto":
            return self.plan.options
        from council_flow.replies.options import listed_options

        listing = self.messages.get(self.plan.options_turn)
        return listed_options(listing.answer) if listing else ()

    def options_in(self, step: Step) -> tuple[str, ...]:
        """Return the options that a step chooses from: its round's, its scope's or the council's."""
        return step.round.options or self.plan.scope[step.scope].options or self.options

    @property
    def synthesis(self) -> Message | None:
        """Return the chair's synthesis, once it is written."""
        return self.messages.get(self.plan.synthesis_turn)

    def accept(self, message: Message) -> None:
        """Store a reply. A ballot takes on the lookups of its turn's request, so that readers see those."""
        if message.answer.is_request:
            self.requests[message.turn] = message
            return
        if request := self.requests.get(message.turn):
            answer = replace(message.answer, lookups=request.answer.lookups)
            message = replace(message, answer=answer, results=request.results)
        self.messages[message.turn] = message

    def latest_reply(self, turn_id: str) -> Message | None:
        """Return a turn's message, or else its request for lookups."""
        return self.messages.get(turn_id) or self.requests.get(turn_id)

    def replies(self) -> list[Message]:
        """List every reply that was accepted: the requests for lookups, and then the messages."""
        return [*self.requests.values(), *self.messages.values()]

    def said_in(self, step: Step) -> list[Message]:
        """List a step's messages, in seat order."""
        return [message for turn in self.plan.turns_of(step) if (message := self.messages.get(turn.id))]

    def spoken(self) -> list[Message]:
        """List the discussion's messages in plan order, with the inner councils' and without the asides."""
        return [message for step in self.plan.all_rounds for message in self.said_in(step)]

    def missing(self) -> list[Turn]:
        """List the turns that are required and have no message, in plan order."""
        missing = []
        for turn in self.plan.turns.values():
            if turn.id in self.messages or turn.id in self.excused:
                continue
            if not turn.step.optional and turn.step.id not in self.skipped:
                missing.append(turn)
        return missing

    def speakers_in(self, step: Step) -> list[str]:
        """List a step's speakers, without those who were excused."""
        return [turn.persona for turn in self.plan.turns_of(step) if turn.id not in self.excused]

    def entry_key(self, entry: Step) -> str:
        """Hash the requests that an entry's message follows from, by which a rerun recognises it."""
        keys = [entry.id]
        for turn_id in self.within(entry).plan.turns:
            keys.append(self.messages[turn_id].key if turn_id in self.messages else "")
        return hashlib.sha256(" ".join(keys).encode()).hexdigest()[:32]

    def sources(self) -> list[Source]:
        """List every source of the run so far, in plan order."""
        sources = list(self.plan.sources)
        for message in self.spoken():
            sources += message.sources
        return sources

    # Who sees what.

    def visible_steps(self, step: Step) -> list[Step]:
        """List the earlier steps of the discussion that a step's speakers see, in plan order.

        They follow from the round's `sees`. Skipped steps are left out, and so are a map's other copies. From
        outside a map only each copy's last round shows, unless `sees` names another.
        """
        plan, sees = self.plan, step.round.sees
        if sees == "previous":
            chosen = self.parents_that_ran(step)
        elif sees in ("all", "own"):
            chosen = plan.ancestors(step)
        elif plan.groups:
            chosen = {earlier for earlier in plan.ancestors(step) if _is_named(plan.step[earlier], sees)}
        else:  # The loader has checked that these rounds come first. Only a round's own passes may not.
            chosen = set()
            for round_id in sees:
                for named in plan.passes.get(round_id, ()):
                    if round_id != step.round.id or named.number < step.number:
                        chosen.add(named.id)
        ran = [earlier for earlier in plan.in_order(chosen - self.skipped.keys()) if earlier.in_discussion]
        if not plan.copies:
            return ran
        kept = kept_in_copies(plan, plan.ancestors(step), self.skipped, step)
        named_rounds = () if isinstance(sees, str) else sees
        shown = [earlier for earlier in ran if earlier.id not in kept or earlier.round.id in named_rounds]
        return [earlier for earlier in shown if not is_other_copy(earlier, step)]

    def parents_that_ran(self, step: Step) -> set[str]:
        """Collect the ids of a step's parents, with each skipped one replaced by its own parents."""
        return self.plan.ancestors(step, only_through=self.skipped) - self.skipped.keys()

    def visible(self, turn: Turn) -> list[tuple[Step, list[Message]]]:
        """List the messages that a turn's prompt holds, grouped by step.

        They follow from the plan alone, and never from what else happens to have finished.
        """
        step = turn.step
        groups = []
        for earlier in self.visible_steps(step):
            is_unfinished = earlier.round.council and not self.said_in(earlier)
            if is_unfinished and step.closing:  # The run was cut short, and sums up what there is.
                groups += [(inner, self.said_in(inner)) for inner in self.within(earlier).plan.all_rounds]
            else:
                groups.append((earlier, self.said_in(earlier)))
        if step.round.order == "sequential":
            before = set(step.speakers[: step.speakers.index(turn.persona)])
            groups.append((step, [message for message in self.said_in(step) if message.persona in before]))
        visible = []
        for earlier, said in groups:
            if step.round.sees == "own":
                said = [message for message in said if message.persona == turn.persona]
            if said:
                visible.append((earlier, said))
        return visible

    def given(self) -> list[tuple[Step, list[Message]]]:
        """List what the entries around an inner council see, by step. All of its turns get that."""
        entry = self.plan.entry
        if entry is None:
            return []
        outer = self.holding(entry)
        return [*outer.given(), *outer.visible(outer.plan.turns_of(entry)[0])]

    def visible_sources(self, turn: Turn) -> list[Source]:
        """List the sources that a turn's prompt holds, in plan order."""
        plan = self.plan
        private = plan.speaker[turn.persona].persona.context
        given = {*plan.history, *plan.scope[turn.step.scope].context, *private}
        topic = plan.sources[0]
        shown = [topic]
        shown += sorted(
            (plan.source_of[document] for document in given), key=lambda source: int(source.id[1:])
        )
        if plan.first_source:  # Only the messages of a research round bring sources of their own.
            for _, said in (*self.given(), *self.visible(turn)):
                for message in said:
                    shown += message.sources
        if turn.id in self.requests:
            shown += self.requests[turn.id].sources
        return shown

    def reviewed_in(self, step: Step) -> list[Message]:
        """List the messages that a step reviews: those of the last other round that it sees.

        The list is empty if the step's kind of reply reviews nothing. Rounds without messages are passed
        over. After a map, they are all that it sees of every copy.
        """
        if not step.kind.reviews:
            return []
        # The step's own earlier passes sort first, so they are reviewed only if no other round has a message.
        seen = sorted(self.visible_steps(step), key=lambda earlier: earlier.round.id != step.round.id)
        for earlier in reversed(seen):
            if not self.said_in(earlier):
                continue
            copy = copy_apart(earlier, step)
            if not copy:
                return self.said_in(earlier)
            in_map = [other for other in seen if _map_of(copy_apart(other, step)) == _map_of(copy)]
            return [message for other in in_map for message in self.said_in(other)]
        return []


def _is_named(step: Step, ids: Sequence[str]) -> bool:
    """Tell whether a `sees` list names a step's round, or a group around it."""
    return step.round.id in ids or any(place.group.id in ids for place in step.within)


def _map_of(copy: Instance) -> tuple[Instance, list[str]]:
    """Name the map that a copy belongs to, by where it lies and its id. All its copies give the same."""
    return copy[:-1], [group_id for group_id, _ in copy[-1:]]
