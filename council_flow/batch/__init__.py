"""Running one spec over many cases, with one estimate, one consent and one cap."""

from council_flow.batch.driver import CaseEndedEvent
from council_flow.batch.preflight import Preflight
from council_flow.batch.results import RESULTS, SHEET, Json
from council_flow.batch.session import TEMPORAL_JOBS, Batch, BatchOptions, serve

__all__ = [
    "RESULTS",
    "SHEET",
    "TEMPORAL_JOBS",
    "Batch",
    "BatchOptions",
    "CaseEndedEvent",
    "Json",
    "Preflight",
    "serve",
]
