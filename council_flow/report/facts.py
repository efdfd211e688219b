"""The facts about a run that reports draw on, assembled once as plain text.

`notices.py` words the warnings and notes from these, and `view.py` adds the rest of a report's wording.
Ballots are read only through `Outcome`, `Verdict` and a kind's `stance`, so a new kind needs nothing here.
"""

from collections.abc import Iterable, Mapping

from council_flow.cost.spending import spending
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.record import Record
from council_flow.records.messages import Message
from council_flow.replies.outcome import Outcome
from council_flow.replies.packaging import own_words
from council_flow.replies.synthesis.checks import checks
from council_flow.replies.synthesis.judge import grades
from council_flow.report.claims import Citation, section_views
from council_flow.report.escape import one_line
from council_flow.report.prose import gist
from council_flow.report.transcript import Visibility
from council_flow.verdict.closing import proceedings_of
from council_flow.verdict.gate import decide, unread_parts
from council_flow.verdict.revote import revote
from council_flow.verdict.votes import verdict
from council_flow.verdict.written_answer import answer_message


class MessageView(Record):
    """A seat's message. `ballot` is its ballot as a sentence, and `saw` says what its prompt held."""

    id: str
    persona: str
    model: str
    round: str
    text: str
    author: str
    round_title: str
    saw: str
    choice: str | None
    ballot: str
    position: str
    condition: str
    lookups: tuple[str, ...]
    """Each lookup that it asked for, with where the result came from."""

    def summary(self, length: int) -> str:
        """Return the seat's own position whole, or its message's two ends in about `length` characters."""
        return self.position or gist(self.text, length)


class RunFacts:
    """What was said, counted, checked and spent in one run."""

    def __init__(self, state: State, status: RunStatus, run_dir: str) -> None:
        """Work out the run's cost, verdict, gate, messages and checked synthesis from its state, once."""
        self.state = state
        self.plan = state.plan
        self.status = status
        self.run_dir = run_dir
        self.complete = status.status == "complete"
        self.spent = spending(state)
        self.visibility = Visibility(state)

        self.verdict = verdict(state)
        self.revote = revote(state, self.verdict)
        self.outcomes = {outcome.round: outcome for outcome in self.verdict.outcomes}
        self.gate = decide(state, status)
        self.gaps = unread_parts(state)

        self.messages = {message.id: self._message_view(message) for message in state.spoken()}
        answer = answer_message(state, status)
        self.answer_message = self.messages[answer.id] if answer else None
        """The message that `output.answer` makes the run's answer, once there is one."""

        self.proceedings = proceedings_of(state)
        self.grades = grades(state.messages.values())
        self.checks = checks(self.proceedings)
        self.sections = section_views(state, self.checks, run_dir)
        self.citations: list[Citation] = []
        for section in self.sections:
            for claim in section.claims:
                self.citations.extend(claim.citations)

    def name(self, persona: str) -> str:
        """Return a speaker's name on one line, given its id. An inner council's is followed by its entry."""
        name, (council, _, _) = one_line(self.plan.speaker[persona].name), persona.rpartition(".")
        return f"{name} ({council})" if council and persona not in self.plan.seat else name

    def names(self, messages: Iterable[Message | MessageView]) -> str:
        """Name the authors of some messages, with commas between them."""
        return ", ".join(self.name(message.persona) for message in messages)

    def byline(self, message_id: str) -> str:
        """Return `Ann, M001`, or the id alone for a note or a message that does not exist."""
        message = self.messages.get(message_id)
        return f"{message.author}, {message_id}" if message else message_id

    def said_in(self, round_id: str) -> list[MessageView]:
        """List the messages of one pass of a round. `round_id` is the id of that step."""
        return [self.messages[message.id] for message in self.state.said_in(self.plan.step[round_id])]

    def _message_view(self, message: Message) -> MessageView:
        """Gather what a report shows of one message."""
        step = self.plan.step[message.round]
        outcome = self.state.outcome(step)
        values, position, condition = step.kind.stance(message.answer)
        return MessageView(
            id=message.id,
            persona=message.persona,
            model=message.model,
            round=message.round,
            text=step.kind.as_markdown(message.answer),
            author=self.name(message.persona),
            round_title=step.title,
            saw=self.visibility.describe(message.saw),
            choice=outcome.choices.get(message.persona) if outcome else None,
            ballot=_describe_ballot(message, values, outcome),
            # Whatever shows a position names its seat, and a small model may have signed it.
            position=own_words(position, self.plan.speaker[message.persona].name),
            condition=condition,
            lookups=tuple(lookup.in_words(result) for lookup, result in message.lookups),
        )


def _describe_ballot(message: Message, values: Mapping[str, str], outcome: Outcome | None) -> str:
    """Put a message's ballot, whose shown values are `values`, into words. Return "" if it has no ballot."""
    if message.answer.spoiled:
        return f"Spoiled ballot: {message.answer.spoiled}"
    if outcome and outcome.ranking:
        return f"Ranked, best first: {', '.join(values.values())}."
    choice = outcome.choices.get(message.persona) if outcome else None
    if choice and list(values.values()) == [choice]:
        return f"Voted “{choice}”."
    return " ".join(f"{name.capitalize()}: {value}." for name, value in values.items())
