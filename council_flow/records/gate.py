"""The decision of `--fail-on`, and the unread parts of a run that keep it from passing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from council_flow.record import Record


class Gap(NamedTuple):
    """A part of a run that went unread, and that could have changed the result."""

    label: str
    """A few words, for the heading of a warning."""
    text: str
    """What is missing, in whole sentences."""


class Gate(Record):
    result: Literal["pass", "matched", "cannot-tell"]
    reason: str
    """Why, in whole sentences."""
    gaps: tuple[Gap, ...] = ()
    """The unread parts that `reason` describes."""


def cannot_tell(gaps: Sequence[Gap]) -> Gate:
    """Return a gate that stays shut because of unread parts."""
    return Gate("cannot-tell", " ".join(gap.text for gap in gaps), tuple(gaps))
