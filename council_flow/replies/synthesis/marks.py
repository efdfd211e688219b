"""The marks that the parts of the score are added up from."""

from collections.abc import Sequence
from typing import NamedTuple

from council_flow.records.messages import ScorePart
from council_flow.replies.synthesis.judge import PARTS


class ScoreMark(NamedTuple):
    """The points for one thing that code can observe.

    A mark that is out of 0 does not apply to this council, and the part's other marks are scaled up.
    """

    points: float
    out_of: int
    reason: str
    advice: str
    """Shown when points were lost."""


def add_up(name: str, marks: Sequence[ScoreMark]) -> ScorePart:
    """Add marks up to the part of the score with this name, with advice wherever points were lost.

    The total is scaled to what the part is out of in `PARTS`. At least one mark must be out of more than 0.
    """
    out_of = PARTS[name].out_of
    earned = sum(mark.points for mark in marks)
    possible = sum(mark.out_of for mark in marks)
    points = round(out_of * earned / possible)
    advice = []
    if points < out_of:
        advice = [mark.advice for mark in marks if mark.points < mark.out_of]
    reasons = " ".join(mark.reason for mark in marks)
    return ScorePart(name, points, out_of, reasons, " ".join(dict.fromkeys(advice)))
