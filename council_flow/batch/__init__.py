"""Running one spec over many cases, with one estimate, one consent and one cap."""

from council_flow.batch.budget import Amount
from council_flow.batch.driver import Watcher
from council_flow.batch.preflight import Preflight
from council_flow.batch.results import RESULTS, SHEET, Json
from council_flow.batch.session import TEMPORAL_JOBS, Batch, BatchOptions, serve

__all__ = [
    "RESULTS",
    "SHEET",
    "TEMPORAL_JOBS",
    "Amount",
    "Batch",
    "BatchOptions",
    "Json",
    "Preflight",
    "Watcher",
    "serve",
]
