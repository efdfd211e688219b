"""The facts that every report shows, assembled once as plain text. Each format escapes them its own way.

Ballots are read only through `Outcome`, `Verdict` and a kind's `stance`, so a new kind needs nothing here.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from council_flow.cost.spending import Bill, spending
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.plan.steps import Step
from council_flow.record import Record
from council_flow.records.carried import ReportFacts
from council_flow.records.messages import Message
from council_flow.replies.outcome import Outcome
from council_flow.replies.synthesis.judge import PARTS
from council_flow.report import notices
from council_flow.report.claims import SectionView, section_views, summary
from council_flow.report.escape import RIGHT_TO_LEFT, one_line
from council_flow.report.prose import gist
from council_flow.report.topic import Topic, read_topic
from council_flow.report.transcript import Visibility
from council_flow.text import count, dollars
from council_flow.verdict.checks import checks
from council_flow.verdict.gate import decide, unread_parts
from council_flow.verdict.revote import revote
from council_flow.verdict.votes import verdict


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
        """The seat's own one-sentence position, or else how its message begins and ends."""
        return self.position or gist(self.text, length)


class Move(NamedTuple):
    """A change of choice, with the message that made it."""

    message: MessageView
    text: str


class Source(NamedTuple):
    name: str
    size: str
    readers: str


class ReportView:
    """Everything that a report says about one run."""

    def __init__(self, state: State, status: RunStatus, run_dir: str) -> None:
        self.state, self.status, self.run_dir, self.plan = state, status, run_dir, state.plan
        self.complete = status.status == "complete"
        self.date = datetime.fromtimestamp(state.started_at, UTC).date().isoformat()
        change, topic = state.plan.change, state.plan.topic
        self.topic = Topic(change.title, "", topic.rstrip("\n")) if change else read_topic(topic)
        self.verdict = verdict(state)
        self.revote = revote(state, self.verdict)
        self.follow_up = list(notices.follow_up(self))
        self.spent = spending(state)
        self.visibility = Visibility(state)
        self.score_titles = {part_id: part.title for part_id, part in PARTS.items()}

        self.outcomes = {outcome.round: outcome for outcome in self.verdict.outcomes}
        self.polls = [outcome for outcome in self.verdict.outcomes if outcome.choices]
        """The counts in which seats came down on a choice."""
        self.counts = [*self.verdict.finals, *state.other_outcomes()]
        """The results that stand: the last count with a quorum in each line of voting."""
        self.messages = {message.id: self._message(message) for message in state.spoken()}
        self.dissent = [self.messages[message.id] for message in self.verdict.dissent]
        final_ballots = (self.messages[m.id] for outcome in self.counts for m in outcome.ballots)
        self.conditions = [message for message in final_ballots if message.condition]

        self.checks = checks(state)
        self.sections = section_views(state, self.checks, run_dir)
        self.citations = [c for section in self.sections for claim in section.claims for c in claim.citations]
        self.recommendation = self._with_role("recommendation") or self.sections[:1]
        """A format that gives no section this role leads with its first."""
        self.next_action = [s for s in self._with_role("next-action") if s not in self.recommendation]
        disputed = [] if self.polls else self._with_role("dissent")
        self.disputed = [s for s in disputed if s not in self.recommendation]
        """With no vote, the chair's account of the disagreement stands in for the dissent."""
        leading = (*self.recommendation, *self.next_action, *self.disputed)
        self.other_sections = [s for s in self.sections if s not in leading]

        self.not_reviewed = change.not_reviewed if change else []
        self.gate, self.gaps = decide(state, status), unread_parts(state)
        facts = ReportFacts(self.name, change, self.complete, self.gaps, self.gate)
        self.parts = [carried.report_part(facts) for carried in state.all_carried()]
        """What the kinds of reply that carry state add to the report."""
        self.warnings = list(notices.warnings(self))
        self.low_score = notices.low_score(self)
        self.notes = list(notices.notes(self))

    def _message(self, message: Message) -> MessageView:
        step, outcome = self.plan.step[message.round], self.outcomes.get(message.round)
        values, position, condition = step.kind.stance(message.answer)
        choice = outcome.choices.get(message.persona) if outcome else None
        if message.answer.spoiled:
            ballot = f"Spoiled ballot: {message.answer.spoiled}"
        elif outcome and outcome.ranking:
            ballot = f"Ranked, best first: {', '.join(values.values())}."
        elif choice and list(values.values()) == [choice]:
            ballot = f"Voted “{choice}”."
        else:
            ballot = " ".join(f"{name.capitalize()}: {value}." for name, value in values.items())
        saw = self.visibility.describe(message.saw)
        lookups = tuple(lookup.in_words(result) for lookup, result in message.lookups)
        own = (message.id, message.persona, message.model, message.round, message.text)
        return MessageView(
            *own, self.name(message.persona), step.title, saw, choice, ballot, position, condition, lookups
        )

    def _with_role(self, role: str) -> list[SectionView]:
        return [section for section in self.sections if section.role == role]

    def name(self, persona: str) -> str:
        return one_line(self.plan.speaker[persona].name)

    def names(self, messages: Iterable[Message | MessageView]) -> str:
        return ", ".join(self.name(message.persona) for message in messages)

    def byline(self, message_id: str) -> str:
        """`Ann, M001`, or the id alone for a note or a message that does not exist."""
        message = self.messages.get(message_id)
        return f"{message.author}, {message_id}" if message else message_id

    def said_in(self, round_id: str) -> list[MessageView]:
        return [self.messages[message.id] for message in self.state.said_in(self.plan.step[round_id])]

    def earlier_round(self, dissent: MessageView) -> str:
        """The title of a dissent's round, when that is not the round whose tally the verdict shows."""
        basis = self.verdict.basis
        return "" if basis and basis.round == dissent.round else dissent.round_title

    @cached_property
    def options(self) -> list[str]:
        """Every option, and then any other choice that a seat made."""
        made = (choice for poll in self.polls for choice in poll.choices.values())
        return list(dict.fromkeys([*self.state.options, *made]))

    @cached_property
    def right_to_left(self) -> list[str]:
        """The right-to-left texts that may stand inside one of the report's own sentences."""
        titles = (each.title for group in (self.plan.rounds, self.sections) for each in group)
        names = (each.name for group in (self.plan.seats, self.sources) for each in group)
        texts = {*self.options, *titles, *names, self.verdict.choice or "", self.verdict.reason}
        return [text for text in texts if RIGHT_TO_LEFT.search(text)]

    @property
    def label(self) -> str:
        if self.parts and not self.verdict.choice:
            return ". ".join(part.headline() for part in self.parts)
        if not self.sections and not self.verdict.choice and not (self.complete or self.last_words):
            return "Partial: no verdict yet"
        if self.last_words and not self.counts:
            return self.last_words[0].round_title + ("" if self.complete else " (partial)")
        noun = "Answer" if self.plan.follow_up and not self.counts else "Verdict"
        if self.revote:
            noun += " changed" if self.revote.changed else " unchanged"
        return noun if self.complete else f"Partial {noun.lower()}"

    @property
    def headline(self) -> str:
        return f"{self.label}: {self.verdict.choice}" if self.verdict.choice else self.label

    @property
    def council(self) -> str:
        ran = len({message.round for message in self.messages.values()})
        return f"council {self.plan.name}, {count(len(self.plan.seats), 'seat')}, {count(ran, 'round')}"

    @property
    def reason(self) -> str:
        """The chair's reason for its choice, unless a warning already gives it."""
        return "" if self.verdict.tie or self.verdict.overrides_vote else self.verdict.reason

    def count_title(self, outcome: Outcome) -> str:
        """`Vote` or `Ranking`, with the round's title when the reader could mistake which round is meant."""
        word = _count_word(outcome)
        due = (
            s for s in self.plan.rounds if s.round.ballot == outcome.kind and s.id not in self.state.skipped
        )
        alike = [each.round for each in self.counts if _count_word(each) == word]
        aside = outcome.choices and outcome not in self.verdict.finals
        return word if alike == [step.id for step in due][-1:] and not aside else f"{word} in {outcome.title}"

    def count_line(self, outcome: Outcome) -> str:
        """A count in one line, with its turnout when some ballots were not counted."""
        line = outcome.headline + (" (a tie)" if len(outcome.leaders) > 1 else "")
        if first := [placing for placing in outcome.ranking if placing.place == 1]:
            line = ", ".join(f"{self.name(p.message.persona)} ({count(p.points, 'point')})" for p in first)
            line += f" {'tied for' if len(first) > 1 else 'ranked'} first"
        return f"{line} ({outcome.turnout})" if outcome.turnout else line

    @property
    def opening_title(self) -> str:
        opening = self.verdict.opening
        noun = "vote" if not opening or opening.tally else "result"
        return f"Blind opening {noun}" if opening and opening.blind else f"First {noun}"

    @property
    def agreement(self) -> str:
        """Whether the blind vote was unanimous, in a council whose later rounds depend on that."""
        first = self.verdict.history[0] if self.verdict.history else None
        if not (first and first.blind and any(step.round.when for step in self.plan.rounds)):
            return ""
        if first.unanimous:
            return "The blind vote was unanimous."
        return "The blind vote was split, so trust this verdict less than a unanimous one."

    @cached_property
    def moves(self) -> list[Move]:
        """Every change of choice on the way to the verdict's tally, a change back included."""
        last: dict[str, str] = {}
        moves = []
        for outcome in self.verdict.history:
            for ballot in outcome.ballots:
                message, choice = self.messages[ballot.id], outcome.choices[ballot.persona]
                if not outcome.same(choice, before := last.get(ballot.persona, choice)):
                    moves.append(Move(message, f"{message.author} moved from “{before}” to “{choice}”."))
                last[ballot.persona] = choice
        return moves

    @cached_property
    def discussion(self) -> list[Step]:
        """The rounds in which some seat spoke or failed to."""
        tried = {self.plan.turns[turn].step.id for turn in (*self.state.messages, *self.state.failed)}
        return [step for step in self.plan.rounds if step.id in tried]

    @cached_property
    def last_words(self) -> list[MessageView]:
        """List what a run with no synthesis ends on: its answer, a round of prose, or the best-ranked."""
        if self.plan.answer_rounds:
            answers = [
                message
                for message in self.messages.values()
                if self.plan.step[message.round].round.id in self.plan.answer_rounds
            ]
            return answers[-1:]
        if self.sections or not (self.state.is_closed and self.messages):
            return []
        last = self.plan.step[self.state.spoken()[-1].round]
        if not (self.counts and last.round.ballot):
            return self.said_in(last.id)
        best = () if self.verdict.choice else self.verdict.ranking
        return [self.messages[placing.message.id] for placing in best if placing.place == 1]

    @property
    def no_dissent(self) -> str:
        """What to say in place of dissent. Empty when there is some, or no verdict to dissent from."""
        basis = self.verdict.basis
        agreed = self.verdict.choice and basis and basis.choices and not self.dissent
        what = "estimate is close to" if basis and basis.ranges else "vote is for"
        return f"None: every counted {what} the verdict." if agreed else ""

    @property
    def evidence(self) -> str:
        return summary(self.sections)

    @cached_property
    def sources(self) -> list[Source]:
        """The documents and passages that the council read besides the topic."""
        sources = []
        for document in dict.fromkeys(self.plan.documents):
            owners = ", ".join(seat.name for seat in self.plan.seats if document in seat.persona.context)
            readers = "every seat" if document in self.plan.context or not owners else f"only {owners}"
            sources.append(Source(document.label, count(len(document.text.splitlines()), "line"), readers))
        found: dict[str, tuple[int, list[Message]]] = {}
        for message in self.state.spoken():
            for passage in message.sources:
                lines = passage.last_line - passage.first_line + 1
                found.setdefault(passage.extent, (lines, []))[1].append(message)
        for extent, (lines, messages) in found.items():
            askers = ", ".join(dict.fromkeys(self.name(message.persona) for message in messages))
            sources.append(Source(extent, count(lines, "line"), f"{askers}, in a lookup"))
        return sources

    @property
    def read(self) -> str:
        names = [source.name for source in self.sources]
        return (
            ", ".join(names)
            if len(names) <= 3
            else count(len(names), "source" if self.plan.first_source else "document")
        )

    @property
    def cost(self) -> str:
        spent = self.spent
        calls, reused = (
            count(spent.calls, "call"),
            f"{count(spent.reused, 'turn')} reused from an earlier run",
        )
        if spent.reused and not spent.calls:
            return f"no new call: {reused}, whose cost is not known here"
        if spent.usd is None:
            parts = [f"unknown for {calls}, since there is no price for {', '.join(spent.unpriced)}"]
        elif spent.calls and spent.unmetered == spent.calls:
            parts = [f"not metered: {calls} on a subscription"]
        else:
            parts = [f"{dollars(spent.usd)}{'' if spent.known else ' reported'} for {calls}"]
        if spent.unreported:
            parts.append(f"up to {dollars(spent.held)} more for {spent.unreported} that reported no usage")
        if 0 < spent.unmetered < spent.calls:
            parts.append(f"{spent.unmetered} on a subscription are not metered")
        if spent.cache_saved:
            effect = "the cache saved" if spent.cache_saved > 0 else "writing to the cache added"
            parts.append(f"{effect} {dollars(abs(spent.cache_saved))}")
        return "; ".join([*parts, f"{reused}, whose cost is not included"] if spent.reused else parts)

    @cached_property
    def cost_by_seat(self) -> list[list[str]]:
        """A table of what each seat cost, its head first. Empty when no call was made."""
        models: dict[str, set[str]] = {}
        for call in self.state.calls.values():
            models.setdefault(self.plan.turns[call.start.turn].persona, set()).add(call.start.model)
        rows = [["Seat", "Model", "Calls", "Tokens in", "Tokens out", "Cost"]] if models else []
        for seat, bill in self.spent.by_seat.items():
            figures = (f"{number:,}" for number in (bill.calls, bill.tokens.input, bill.tokens.output))
            rows.append([self.name(seat), ", ".join(sorted(models[seat])), *figures, _amount(bill)])
        return rows


def _count_word(outcome: Outcome) -> str:
    return "Ranking" if outcome.ranking else "Vote" if outcome.tally else "Result"


def _amount(bill: Bill) -> str:
    if bill.calls and bill.unmetered == bill.calls:
        return "not metered"
    if bill.usd is not None and bill.unreported:
        return f"up to {dollars(bill.usd + bill.held)}"
    return dollars(bill.usd)
