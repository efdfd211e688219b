"""`ballot: answer`: each seat writes a short answer of its own, and code tallies the equal ones."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, ClassVar

from council_flow.records.messages import Answer
from council_flow.records.replies import ReplySpec, Unreadable
from council_flow.replies.base import Ballot, Field
from council_flow.replies.fields import Fields, shown, string, written_number
from council_flow.replies.outcome import Count, Poll, tally_of
from council_flow.replies.schemas import some_text

LONGEST = 1_000
"""The most characters in an answer."""
_WRAPPED = re.compile(r"\"(.*)\"|'(.*)'|`(.*)`|“(.*)”|‘(.*)’|«(.*)»|„(.*)“|「(.*)」", re.DOTALL)
_FULL_STOP = re.compile(r"(?<=[^.。])[.。]\Z")


class FreeAnswer(Ballot):
    picks = True
    defaults: ClassVar[Mapping[str, Any]] = {"case": False}
    text_words = "your reasoning."

    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        return [Field("answer", some_text(), "your final answer alone, as short as it can be, as a string.")]

    def directions(self, spec: ReplySpec) -> str:
        return "After `Answer:` give your answer alone, as short as it can be. Write your reasoning under it."

    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        given = fields.get("answer")
        if not (answer := json.dumps(given) if isinstance(given, bool) else string(given)):
            raise Unreadable(
                f'"answer" {f"is {shown(given)}" if given else "is missing"}, and must be a string'
            )
        if len(answer) > LONGEST:
            raise Unreadable(
                f'"answer" is past the limit of {LONGEST:,} characters; give your reasons in "text"'
            )
        return Answer(choice=answer)

    def label(self, answer: Answer) -> dict[str, str]:
        return {"answer": answer.choice} if answer.choice else {}

    def placeholder(self, turn_id: str) -> Answer:
        return replace(super().placeholder(turn_id), choice=f"[[the answer of {turn_id}]]")

    def is_right(self, choice: str, expected: str, settings: Mapping[str, Any]) -> bool:
        return _meaning(choice, settings) == _meaning(expected, settings)

    def count(self, poll: Poll) -> Count:
        """Tally equal answers, each spelt as the earliest seat that gave it spelt it."""
        spellings: dict[str | Decimal, str] = {}
        choices = {
            ballot.persona: spellings.setdefault(_meaning(answer, poll.settings), answer)
            for ballot in poll.ballots
            if (answer := ballot.answer.choice)
        }
        return tally_of(choices, list(spellings.values()))


def _meaning(answer: str, settings: Mapping[str, Any]) -> str | Decimal:
    """An answer without what does not count: outer space and quotation marks, a full stop, and spelling."""
    text = _FULL_STOP.sub("", unicodedata.normalize("NFC", answer.strip()))
    if wrapped := _WRAPPED.fullmatch(text):
        text = _FULL_STOP.sub("", wrapped[wrapped.lastindex or 0])
    if (number := written_number(text)) is not None:
        return number
    return text if settings["case"] else text.casefold()


KIND = FreeAnswer()
