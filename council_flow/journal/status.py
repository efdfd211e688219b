"""Where a run stands, as the scheduler sees it."""

from dataclasses import dataclass
from typing import Literal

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


@dataclass(frozen=True)
class RunStatus:
    status: Status
    reason: str | None = None
    next: tuple[str, ...] = ()
    """The turns that are due."""
