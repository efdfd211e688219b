"""The discussion in report.html: the rounds side by side, with the quoted words highlighted."""

import math
from collections.abc import Iterator, Sequence

from council_flow.plan.records import Step
from council_flow.records.messages import Message, Quote
from council_flow.report.html_text import Span, merged, prose
from council_flow.report.page import Content, Html, tag
from council_flow.report.sight import Sight
from council_flow.report.summary import Summary
from council_flow.report.transcript import ballot_line, label_key

_ABREAST = 3
_COLOURS = 6


class Rounds:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.sight = Sight(summary)
        self._colours = {option: f"o{index % _COLOURS}" for index, option in enumerate(summary.state.options)}
        spans: dict[str, list[Span]] = {}
        for _, claims in summary.sections:
            for quote in (quote for claim in claims for quote in claim.quotes):
                if quote.start is not None and quote.end is not None:
                    spans.setdefault(quote.message, []).append((quote.start, quote.end))
        self._marks = {
            message: {span: f"q{message}-{number}" for number, span in enumerate(merged(found), 1)}
            for message, found in spans.items()
        }

    def colour(self, option: str | None) -> str:
        """The class that gives an option its colour."""
        return self._colours.get(option or "", "none")

    def chip(self, option: str | None) -> Html | None:
        return tag(f"span.chip.{self.colour(option)}", option) if option else None

    def target(self, quote: Quote) -> str:
        """Where a citation leads: to its words if they were found, else to the message."""
        for (start, end), mark in self._marks.get(quote.message, {}).items():
            if quote.start is not None and start <= quote.start < end:
                return f"#{mark}"
        return f"#{quote.message}"

    def content(self) -> Iterator[Content]:
        state = self.summary.state
        for note in state.notes:
            head = tag("header", tag("h4", "A note from the host"), tag("span.id", note.id))
            yield tag("article.message", head, prose(note.text, self._marks.get(note.id)), id=note.id)
        stages = [stage for stage in state.plan.rounds if state.said_in(stage) or self._failed(stage)]
        abreast = math.ceil(len(stages) / math.ceil(len(stages) / _ABREAST)) if stages else 1
        for first in range(0, len(stages), abreast):
            group = stages[first : first + abreast]
            speakers = {speaker for stage in group for speaker in stage.speakers}
            seats = [seat.id for seat in state.plan.seats if seat.id in speakers]
            style = "div.rounds.abreast" if len(group) > 1 else "div.rounds.alone"
            yield tag(style, (self._round(stage, seats) for stage in group))

    def _failed(self, stage: Step) -> bool:
        return any(f"{stage.id}.{seat}" in self.summary.state.failed for seat in stage.speakers)

    def _round(self, stage: Step, seats: Sequence[str]) -> Html:
        labels = label_key(self.summary.state.said_in(stage))
        head = tag("header", tag("h3", stage.title), labels and tag("p.small", labels))
        return tag("section.round", head, (self._turn(stage, seat) for seat in seats), id=f"round-{stage.id}")

    def _turn(self, stage: Step, seat: str) -> Html:
        state, turn_id = self.summary.state, f"{stage.id}.{seat}"
        if turn_id in state.messages:
            return self._message(state.messages[turn_id])
        if turn_id not in state.plan.turns:
            return tag("div.gap")
        why = f"No answer: {state.failed[turn_id]}" if turn_id in state.failed else "No answer."
        return tag("article.message.absent", tag("header", tag("h4", self.summary.name(seat))), tag("p", why))

    def _message(self, message: Message) -> Html:
        choice = message.answer.choice
        origin = " (reused)" if message.origin == "reused" else ""
        return tag(
            f"article.message.{self.colour(choice)}",
            tag("header", tag("h4", self.summary.name(message.persona)), tag("span.id", message.id)),
            self.chip(choice) or ((line := ballot_line(message)) and tag("p.ballot", line)),
            prose(message.text, self._marks.get(message.id), frozenset(message.saw)),
            tag("footer", f"{message.model}{origin} · saw {self.sight.of(message.saw)}"),
            id=message.id,
        )
