"""`ballot: vote`: each seat chooses one of the options, and code tallies them."""

from collections.abc import Sequence
from dataclasses import replace

from council_flow.records.messages import Answer
from council_flow.records.replies import ReplySpec
from council_flow.replies.base import Ballot, Field
from council_flow.replies.fields import Fields, listed, read_choice
from council_flow.replies.outcome import Count, Poll, tally_of
from council_flow.replies.schemas import one_of


class Vote(Ballot):
    needs_options = picks = True
    text_words = "your argument."

    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        words = f"the option that your argument supports, one of {listed(spec.options)}."
        return [Field("choice", one_of(spec.options), words)]

    def directions(self, spec: ReplySpec) -> str:
        return f"After `Choice:` give one of {listed(spec.options)}. Write your argument under it."

    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        return Answer(choice=read_choice(fields.get("choice"), spec.options))

    def label(self, answer: Answer) -> dict[str, str]:
        return {"vote": answer.choice} if answer.choice else {}

    def placeholder(self, turn_id: str) -> Answer:
        return replace(super().placeholder(turn_id), choice=f"[[the vote of {turn_id}]]")

    def count(self, poll: Poll) -> Count:
        return tally_of({m.persona: m.answer.choice for m in poll.ballots if m.answer.choice}, poll.options)


KIND = Vote()
