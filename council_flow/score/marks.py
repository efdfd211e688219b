"""The observations that a part of the score is added up from."""

from collections.abc import Sequence
from typing import NamedTuple

from council_flow.records.messages import ScorePart
from council_flow.replies.rubric import PARTS


class Mark(NamedTuple):
    points: float
    out_of: int
    reason: str
    advice: str
    """Shown when points were lost."""


def part(name: str, marks: Sequence[Mark]) -> ScorePart:
    points, out_of = round(sum(mark.points for mark in marks)), PARTS[name].out_of
    advice = dict.fromkeys(mark.advice for mark in marks if mark.points < mark.out_of and points < out_of)
    return ScorePart(name, points, out_of, " ".join(mark.reason for mark in marks), " ".join(advice))
