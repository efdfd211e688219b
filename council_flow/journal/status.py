"""Where a run stands, as the scheduler sees it."""

from typing import Literal

from council_flow.frozen import frozen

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


@frozen
class RunStatus:
    status: Status
    reason: str | None = None
    next: tuple[str, ...] = ()
    """The turns that are due."""
