"""The status of a run, as the scheduler sees it."""

from typing import Literal

from council_flow.record import Record

Status = Literal[
    "complete",
    "partial",
    "ready",
    "running",
    "awaiting-host",
    "awaiting-synthesis",
    "awaiting-consent",
    "capped",
    "failed",
    "pending-recovery",
]


class RunStatus(Record):
    status: Status
    reason: str | None = None
    next: tuple[str, ...] = ()
    """The turns that are due."""
