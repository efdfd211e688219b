"""The judge's grade of a discussion."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from council_flow.records.messages import Answer, Message, Score, ScorePart
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.replies.base import Field, ReplyKind
from council_flow.replies.fields import find_object, string
from council_flow.replies.overview import Briefing, Overview
from council_flow.replies.schemas import object_of, some_text
from council_flow.replies.synthesis.briefing import summary_variables

_POINTS = re.compile(r"([0-9]{1,3})(?:\.0+)?")


class Judge(ReplyKind):
    """Points and a reason for each part of the score, given by a model."""

    is_aside = True

    def briefing(self, name: str, overview: Overview) -> Briefing:
        """Give the judge's template the synthesis, the counts and the seats' names."""
        return Briefing(summary_variables(overview), ReplySpec(name))

    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        fields = []
        for name, part in PARTS.items():
            points = {"type": "integer", "enum": list(range(part.out_of + 1))}
            words = f'{{"reason": one sentence, "points": 0 to {part.out_of}}}. {part.question}'
            fields.append(Field(name, object_of(reason=some_text(), points=points), words))
        return fields

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read the points and the reason for each part of the score into the answer's `grade`.

        Raises `Unreadable` unless every part has a whole number of points within its range.
        """
        fields = find_object(text, PARTS)[0]
        parts = []
        for name, part in PARTS.items():
            given = fields.get(name)
            graded = given if isinstance(given, dict) else {"points": given}
            points = _POINTS.fullmatch(string(graded.get("points")))
            if not points or int(points[1]) > part.out_of:
                raise Unreadable(f'"{name}" needs "points", a whole number from 0 to {part.out_of}')
            parts.append(ScorePart(name, int(points[1]), part.out_of, string(graded.get("reason"))))
        return Answer(grade=Score(sum(part.points for part in parts), tuple(parts)))

    def blank_form(self, spec: ReplySpec) -> str:
        return json.dumps({name: {"points": None, "reason": ""} for name in PARTS}, indent=2) + "\n"


KIND = Judge()


def grades(messages: Iterable[Message]) -> list[Message]:
    """Select the messages in which a judge graded the discussion."""
    return [message for message in messages if message.answer.grade]


class ScoreCriterion(NamedTuple):
    """A part of the score, with the question that the judge is asked about it."""

    title: str
    out_of: int
    question: str


PARTS = {
    "fit": ScoreCriterion(
        "Fit of the seats", 15, "Did the members bring different concerns that matter to this topic?"
    ),
    "friction": ScoreCriterion(
        "Productive friction", 30, "Did they challenge each other's points, and get somewhere new by it?"
    ),
    "synthesis": ScoreCriterion(
        "Synthesis", 35, "Is the synthesis true to what was said, the dissent included?"
    ),
    "actionability": ScoreCriterion(
        "Actionability", 20, "Is there a clear recommendation and a concrete next step?"
    ),
}
