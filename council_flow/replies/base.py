"""What every kind of reply provides, and what all ballots share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from msgspec.structs import replace

from council_flow.errors import UsageError
from council_flow.evidence.references import cited_messages
from council_flow.records.carried import Carried
from council_flow.records.messages import Answer, Message, Score
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.replies import grammar, lookups
from council_flow.replies.fields import Fields, field_key, find_object, string
from council_flow.replies.outcome import Count, Poll
from council_flow.replies.overview import Briefing, Overview
from council_flow.replies.schemas import Field, Prose, Schema

if TYPE_CHECKING:
    from council_flow.replies.proceedings import Proceedings

__all__ = ["THE_OPTIONS", "Ballot", "Field", "ReplyKind", "Stance"]

THE_OPTIONS = "the options"
"""The subject of every ballot that chooses among the council's options."""


class Stance(NamedTuple):
    """A reply's label, divided as a report shows it."""

    values: Mapping[str, str]
    position: str = ""
    """One sentence of the seat's own that can stand for the whole reply."""
    condition: str = ""
    """What must hold for its choice to be valid."""


class ReplyKind(ABC):
    """One kind of reply: how it is asked for, read and shown."""

    structured = True
    """Whether the reply is JSON."""
    is_aside = False
    """Whether the reply is about the discussion and no part of it, as a synthesis is. Its round has one
    speaker and no quorum, it gets no message id, and no later round of the discussion sees it."""
    failure_warning = ""
    """For an aside that a run can do without: the label of a warning, if its failure deserves one."""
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
        """List the fields of a JSON reply, in the order in which they are written."""
        return ()

    def _fields_to_ask(self, spec: ReplySpec) -> Sequence[Field]:
        """List the `fields`, with one after the first by which the writer may ask for lookups instead."""
        fields = list(self.fields(spec))
        if spec.offer:
            fields.insert(1, lookups.request_field(spec.offer))
        return fields

    def briefing(self, name: str, overview: Overview) -> Briefing:
        """Return an aside's template variables and the reply to ask for. `name` is this kind's own name."""
        return Briefing({}, ReplySpec(name))

    def needless_reason(self, overview: Overview) -> str | None:
        """Say why a round outside the discussion has nothing to do, if so. It is then skipped."""
        return None

    def closing_score(self, proceedings: "Proceedings") -> Score | None:
        """Score a run as it closes, if this kind does. Only kinds outside the discussion are asked."""
        return None

    def counted_schema(self, spec: ReplySpec) -> Schema | None:
        """Build the reply's JSON Schema with bounds on each list's length, or `None` for a plain-text kind.

        Without the bounds, a small model may never end a list.
        """
        return grammar.reply_schema(self._fields_to_ask(spec), spec.profile) if self.structured else None

    def schema(self, spec: ReplySpec) -> Schema | None:
        """Build the reply's JSON Schema as the model's API takes it, or `None` for a plain-text kind."""
        return grammar.schema_to_send(self.counted_schema(spec), spec.profile)

    def fits_strict_mode(self, spec: ReplySpec) -> bool:
        """Tell whether `schema` keeps its meaning if a provider requires every field and allows no other."""
        return True

    def in_words(self, spec: ReplySpec) -> str:
        """Return the lines of a prompt that describe the reply's JSON fields, or "" if it has none."""
        fields = grammar.asked_fields(self._fields_to_ask(spec), spec.profile)
        if not fields:
            return ""
        lines = [f'- "{field.name}": {field.words}' for field in fields]
        return "\n".join(["Reply with one JSON object and nothing else. Its fields:", *lines])

    def extra_tokens(self, spec: ReplySpec) -> int:
        """Estimate the tokens that the reply needs besides its prose, as for a table. The default is 0."""
        return 0

    @abstractmethod
    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read a reply that is not empty. Raises `Unreadable`."""

    def read(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Trim a model's reply and `parse` it, unless it asks for lookups in place of a ballot.

        Raises `Unreadable`, also if the reply is empty.
        """
        text = string(text)
        if not text:
            raise Unreadable("the reply is empty")
        request = lookups.read_request(text, spec.offer) if spec.offer else None
        return request or self.parse(spec, text, context)

    def salvage(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Keep the readable items of a reply that no repair could fix. Raises `Unreadable` if there are none.

        The answer counts as valid, so the kind must itself account for what it could not read.
        """
        raise Unreadable("no part of the reply can be kept")

    def read_host(self, spec: ReplySpec, text: str, context: ReplyContext) -> tuple[Answer, list[str]]:
        """Read a host's reply, and give warnings about it. Raises `Unreadable`."""
        return self.read(spec, text, context), []

    def label(self, answer: Answer) -> dict[str, str]:
        """Return the values that peers and transcripts show beside the text, by name."""
        return {}

    def value_of(self, answer: Answer) -> Any:
        """Return what a program gets as the `value` of a message that is the run's answer."""
        return None

    def as_markdown(self, answer: Answer) -> str:
        """Return a message's text as a report is to render it."""
        return answer.text

    def stance(self, answer: Answer) -> Stance:
        """Split the answer's `label` for a report into plain values, a position and a condition.

        By default the whole label is plain values.
        """
        return Stance(self.label(answer))

    def placeholder(self, turn_id: str) -> Answer:
        """Make what stands for the reply in a dry run."""
        return Answer(f"[[the reply of {turn_id}]]")

    def placeholder_under(self, turn_id: str, settings: Mapping[str, Any]) -> Answer:
        """Make the dry run's placeholder under a round's ballot settings. By default it is `placeholder`.

        A kind overrides this if its settings decide how much later rounds must answer.
        """
        return self.placeholder(turn_id)

    def carry(self, carried: Carried, said: Sequence[Message], spec: ReplySpec) -> Carried:
        """Return the carried state as a round leaves it. `said` includes the round's spoiled ballots.

        `spec` has the round's settings, its speakers and the state that it was handed. In a map, `carried`
        also holds what the other copies added. By default the state is unchanged.
        """
        return carried

    def idle_reason(self, spec: ReplySpec) -> str | None:
        """Say why a speaker has nothing to revise in the carried state, if so. It is then not called."""
        return None

    def unwritten_bytes(self, spec: ReplySpec) -> tuple[int, int]:
        """Estimate the likely and the most bytes that will replace a dry run's placeholders in `in_words`."""
        return 0, 0

    def renumbered(self, answer: Answer, ids: Mapping[str, str]) -> Answer:
        """Update the ids in an answer reused from an earlier run. `ids` maps the old ones to the new."""
        return replace(answer, cites=tuple(ids.get(old, old) for old in answer.cites))

    def under(self, spec: ReplySpec, answer: Answer) -> Answer:
        """Return a reused answer as it counts under this run's settings, which its prompt may not show."""
        return answer

    def skip_reason(self, reviewable: int) -> str | None:
        """Say why a round that has only this many messages to review should be skipped, if it should."""
        return None

    def blank_form(self, spec: ReplySpec) -> str:
        """Return the plain-text form that a person fills in instead of writing JSON. The default is empty."""
        return ""

    def directions(self, spec: ReplySpec) -> str:
        """Return the instructions for filling the form in, which replace `in_words` in a person's prompt."""
        return self.in_words(spec)

    def from_form(self, spec: ReplySpec, filled: str) -> str:
        """Turn a filled form into the text of a reply. A form that starts with `{` is returned as it is."""
        if filled.startswith("{"):
            return filled
        request = lookups.request_from_form(filled) if spec.offer else ""
        return request or self.read_form(spec, filled)

    def whole_directions(self, spec: ReplySpec) -> str:
        """Return the `directions`, and how to ask for lookups instead if the writer may."""
        directions = self.directions(spec)
        return f"{directions}\n{lookups.request_directions(spec.offer)}" if spec.offer else directions

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        """Turn a plain-text form into the text of a reply. Raises `UsageError` if it is not filled in.

        By default the form is the reply, and is returned unchecked.
        """
        return filled


class Ballot(ReplyKind):
    """A seat's reply that code counts: its reasons as `text`, then the ballot's own fields."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    """The settings that a spec may give it, with their defaults."""
    text_words = "your reasons."

    @abstractmethod
    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        """List the ballot's fields besides `text`."""

    @abstractmethod
    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        """Read the `choice` and `values`. Raises `Unreadable`: a ballot is never guessed from prose."""

    @abstractmethod
    def count(self, poll: Poll) -> Count:
        """Count the valid ballots of a round, of which there may be none."""

    def setting_problems(self, settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
        """Yield what is wrong with settings that fit the schema: the key, the cause and the fix."""
        return iter(())

    def subject(self, settings: Mapping[str, Any]) -> str:
        """Name what the seats choose, or return "" if they choose nothing.

        A count replaces, and is compared with, only the counts that have the same subject.
        """
        if self.needs_options:
            return THE_OPTIONS
        return type(self).__name__ if self.picks else ""

    def is_right(self, choice: str, expected: str, settings: Mapping[str, Any]) -> bool:
        """Say whether a choice is as good as the expected answer of an `eval` case."""
        return choice == expected

    def unmatchable(self, expected: str, settings: Mapping[str, Any]) -> str | None:
        """Say why no valid ballot could match an expected answer, if so, in words such as "is too long"."""
        return None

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
        """Read the ballot and its reasons from the reply's JSON object, and find the messages that it cites.

        If `text` is missing, the prose around the object serves as the reasons. Raises `Unreadable`, which
        carries the prose that a spoiled ballot keeps.
        """
        required = [field.name for field in self.fields(spec) if not field.optional]
        prose = text  # What a spoiled ballot keeps.
        try:
            fields, around = find_object(text, required)
            argument = string(fields.get("text")) or around
            prose = argument or text
            ballot = self.read_ballot(spec, fields)
            if not argument:
                raise Unreadable('"text" must give your reasons, as one string')
        except Unreadable as error:
            raise Unreadable(error.problem, prose) from None
        return replace(ballot, text=prose, cites=cited_messages(prose, spec, context))

    def blank_form(self, spec: ReplySpec) -> str:
        """Return a form with a `Name: ` line for each required field besides `text`."""
        lines = [f"{field.name.capitalize()}: \n" for field in self.ballot_fields(spec) if not field.optional]
        return "".join(lines) + "\n"

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        """Turn a form's opening `Name: value` lines, and the reasons under them, into a JSON reply.

        Raises `UsageError` if a required value or the reasons are missing.
        """
        fields = self.ballot_fields(spec)
        values, rest = _leading_values(filled, fields)
        required = {field.name for field in fields if not field.optional}
        argument = rest.strip()
        if not argument:  # An optional field, such as a position, will do as the argument.
            argument = " ".join(str(value) for name, value in values.items() if name not in required)
        if required - values.keys() or not argument:
            raise UsageError(f"the ballot is not filled in. {self.directions(spec)}")
        return json.dumps({"text": argument, **values})


def _leading_values(form: str, fields: Sequence[Field]) -> tuple[Fields, str]:
    """Read the `Name: value` lines at the top of a form. Return their values, and the text after them."""
    unread = {field.name: field for field in fields}
    values: Fields = {}
    while True:
        line, _, rest = form.lstrip().partition("\n")
        name, colon, value = line.partition(":")
        field = unread.pop(field_key(name), None)
        if not colon or not field:
            return values, form
        if value.strip():
            values[field.name] = field.from_line(value.strip())
        form = rest
