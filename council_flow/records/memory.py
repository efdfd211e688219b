"""What a review of a change keeps for the next one, and takes from the one before."""

from collections.abc import Mapping
from typing import Any

from msgspec import field

from council_flow.record import Record

UNCHANGED = "unchanged since the earlier review"
"""Why a changed file is left out when `--previous` has reviewed the same change to it."""
BEFORE_INTENT = "/"
"""Joins a file's digest to `Memory.intent`, if the file's review rests on what the author said."""


class Memory(Record):
    council: str
    """A digest of all that decides how a change is reviewed, but for the change."""
    models: tuple[str, ...]
    """The ids of the seats' models that went into `council`."""
    files: Mapping[str, str]
    """A digest of the change to each file that is shown, or is left out as `UNCHANGED`."""
    carried: Mapping[str, Any] = field(default_factory=dict)
    """What `Carried.recall` took over. Only the kind of reply that wrote it can read it."""
    intent: str = ""
    """A digest of what the author says the change is for."""
