"""What every kind of reply provides, and what all ballots share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from council_flow.replies import grammar
from council_flow.replies.proceedings import Proceedings
from council_flow.errors import UsageError
from council_flow.evidence.references import cited_messages
from council_flow.records.carried import Carried
from council_flow.records.messages import Answer, Message, Score
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.replies.fields import Fields, field_key, find_object, string
from council_flow.replies.outcome import Count, Poll
from council_flow.replies.overview import Briefing, Overview
from council_flow.replies.schemas import Field, Prose, Schema

__all__ = ["THE_OPTIONS", "Ballot", "Field", "ReplyKind", "Stance"]

THE_OPTIONS = "the options"
"""The subject of every ballot that chooses among the council's options."""


class Stance(NamedTuple):
    """A reply's label, divided as a report shows it."""

    values: Mapping[str, str]
    position: str = ""
    """One sentence of the seat's own that can stand for the whole reply."""
    condition: str = ""
    """What must hold for its choice to stand."""


class ReplyKind(ABC):
    """One kind of reply: how it is asked for, read and shown."""

    structured = True
    """Whether the reply is a JSON object."""
    is_aside = False
    """Whether the reply is about the discussion and no part of it, as a synthesis is. Its round has one
    speaker and no quorum, it gets no message id, and no later round of the discussion sees it."""
    needs_options = False
    """Whether the council must have options to choose from."""
    picks = False
    """Whether each seat comes down on a choice, which can be compared and can decide the verdict."""
    reviews = False
    """Whether it judges the other seats' messages, which each reader then gets in an order of its own."""
    reads_changes = False
    """Whether a diff given as the topic is shown to the council as a change, with numbered lines."""
    carries: type[Carried] | None = None
    """The state that its rounds hand on to later ones. Several kinds may share one."""
    revises_carried = False
    """Whether it only works on what earlier rounds put in that state."""

    @property
    def fills_carried(self) -> bool:
        """Tell whether its rounds add items of their own to carried state."""
        return self.carries is not None and not self.revises_carried

    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        return ()

    def briefing(self, name: str, overview: Overview) -> Briefing:
        """Say what a speaker who stands aside is told, and asked for. `name` is this kind's own."""
        return Briefing({}, ReplySpec(name))

    def needless_reason(self, overview: Overview) -> str | None:
        """Say why a round that stands aside has nothing to do, if so. It is then skipped."""
        return None

    def closing_score(self, proceedings: Proceedings) -> Score | None:
        """Score a run as it closes, if this kind does. Only kinds that stand aside are asked."""
        return None

    def counted_schema(self, spec: ReplySpec) -> Schema | None:
        """The reply's JSON Schema, with the length of each list. A small model may otherwise never end."""
        return grammar.reply_schema(self.fields(spec), spec.profile) if self.structured else None

    def schema(self, spec: ReplySpec) -> Schema | None:
        """The reply's JSON Schema, as any API takes it."""
        return grammar.schema_to_send(self.counted_schema(spec), spec.profile)

    def in_words(self, spec: ReplySpec) -> str:
        """The lines of a prompt that describe the reply."""
        fields = grammar.asked_fields(self.fields(spec), spec.profile)
        if not fields:
            return ""
        lines = [f'- "{field.name}": {field.words}' for field in fields]
        return "\n".join(["Reply with one JSON object and nothing else. Its fields:", *lines])

    def extra_tokens(self, spec: ReplySpec) -> int:
        """About how many tokens the reply takes besides its words, where that is many."""
        return 0

    @abstractmethod
    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read a reply that is not empty. Raises `Unreadable`."""

    def read(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read a model's reply. Raises `Unreadable`."""
        if not (text := string(text)):
            raise Unreadable("the reply is empty")
        return self.parse(spec, text, context)

    def salvage(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Keep the readable items of a reply that no repair could fix. Raises `Unreadable` if there are none.

        The answer counts as valid, so the kind must itself account for what it could not read.
        """
        raise Unreadable("no part of the reply can be kept")

    def read_host(self, spec: ReplySpec, text: str, context: ReplyContext) -> tuple[Answer, list[str]]:
        """Read a host's reply, and give warnings about it. Raises `Unreadable`."""
        return self.read(spec, text, context), []

    def label(self, answer: Answer) -> dict[str, str]:
        """The values that peers and transcripts show beside the text, by name."""
        return {}

    def stance(self, answer: Answer) -> Stance:
        return Stance(self.label(answer))

    def placeholder(self, turn_id: str) -> Answer:
        """What stands for the reply in a dry run."""
        return Answer(f"[[the reply of {turn_id}]]")

    def placeholder_under(self, turn_id: str, settings: Mapping[str, Any]) -> Answer:
        """The placeholder, for a kind whose settings decide how much it gives later rounds to answer."""
        return self.placeholder(turn_id)

    def carry(self, carried: Carried, said: Sequence[Message], speakers: Sequence[str]) -> Carried:
        """Return the carried state as a round leaves it. `said` includes the round's spoiled ballots."""
        return carried

    def idle_reason(self, carried: Carried | None, speaker: str) -> str | None:
        """Say why a speaker has nothing to revise in the carried state, if so. It is then not called."""
        return None

    def renumbered(self, answer: Answer, ids: Mapping[str, str]) -> Answer:
        """An answer reused from an earlier run, in which some messages had other ids."""
        return replace(answer, cites=tuple(ids.get(old, old) for old in answer.cites))

    def under(self, spec: ReplySpec, answer: Answer) -> Answer:
        """A reused answer as it counts under this run's settings, which its prompt may not have shown."""
        return answer

    def skip_reason(self, reviewable: int) -> str | None:
        """Why a round that has only this many messages to review should be skipped, if it should."""
        return None

    def blank_form(self, spec: ReplySpec) -> str:
        """The plain text that a person fills in, so that they need write no JSON."""
        return ""

    def directions(self, spec: ReplySpec) -> str:
        """How to fill the form in. It stands where a model is told the JSON fields."""
        return self.in_words(spec)

    def from_form(self, spec: ReplySpec, filled: str) -> str:
        """The reply that a filled form stands for. A person may also write the JSON itself."""
        return filled if filled.startswith("{") else self.read_form(spec, filled)

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        """The reply that a form in plain text stands for. Raises `UsageError` if it is not filled in."""
        return filled


class Ballot(ReplyKind):
    """A seat's reply that code counts: its reasons as `text`, then the ballot's own fields."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    """The settings that a spec may give it, with their defaults."""
    text_words = "your reasons."

    @abstractmethod
    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        """The fields besides `text`."""

    @abstractmethod
    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        """The ballot's `choice` and `values`. Raises `Unreadable`: a ballot is never guessed from prose."""

    @abstractmethod
    def count(self, poll: Poll) -> Count:
        """Count the valid ballots of a round, of which there may be none."""

    def setting_problems(self, settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
        """What is wrong with settings that fit the schema: for each, its key, the cause and the fix."""
        return iter(())

    def subject(self, settings: Mapping[str, Any]) -> str:
        """What its seats choose. A count replaces, and is compared with, only those on the same subject."""
        if self.needs_options:
            return THE_OPTIONS
        return type(self).__name__ if self.picks else ""

    def is_right(self, choice: str, expected: str, settings: Mapping[str, Any]) -> bool:
        """Say whether a choice is as good as the expected answer of an `eval` case."""
        return choice == expected

    def rules_out(self, expected: str, settings: Mapping[str, Any], count: Count) -> bool:
        """Say whether a count excludes the expected answer, as a range can, however near its winner is."""
        return False

    def is_same(self, choice: str, other: str, settings: Mapping[str, Any], count: Count) -> bool:
        """Say whether two choices agree. At least one of them usually comes from `count`."""
        return self.is_right(choice, other, settings)

    def backs(self, seat: str, choice: str, settings: Mapping[str, Any], count: Count) -> bool:
        """Say whether a seat's ballot in `count` agrees with a choice. One that does not is dissent."""
        return self.is_same(count.choices[seat], choice, settings, count)

    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        return [Field("text", Prose(), self.text_words), *self.ballot_fields(spec)]

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        prose = text
        try:
            fields, around = find_object(text, [f.name for f in self.fields(spec) if not f.optional])
            argument = string(fields.get("text")) or around
            prose = argument or text
            ballot = self.read_ballot(spec, fields)
            if not argument:
                raise Unreadable('"text" must give your reasons, as one string')
        except Unreadable as error:
            raise Unreadable(error.problem, prose) from None
        return replace(ballot, text=prose, cites=cited_messages(prose, spec, context))

    def blank_form(self, spec: ReplySpec) -> str:
        return (
            "".join(f"{f.name.capitalize()}: \n" for f in self.ballot_fields(spec) if not f.optional) + "\n"
        )

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        unfilled = {f.name: f for f in self.ballot_fields(spec)}
        needed, text, reply = {f.name for f in unfilled.values() if not f.optional}, filled, {}
        while True:
            line, _, rest = text.lstrip().partition("\n")
            name, colon, value = line.partition(":")
            if not colon or not (field := unfilled.pop(field_key(name), None)):
                break
            if value.strip():
                reply[field.name] = field.from_line(value.strip())
            text = rest
        # A position alone will do as the argument.
        text = text.strip() or " ".join(str(value) for name, value in reply.items() if name not in needed)
        if needed - reply.keys() or not text:
            raise UsageError(f"the ballot is not filled in. {self.directions(spec)}")
        return json.dumps({"text": text, **reply})
