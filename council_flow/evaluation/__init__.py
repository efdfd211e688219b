"""Measuring whether a council answers better than simpler ways of asking."""

from council_flow.evaluation.session import PAGE, Evaluation
from council_flow.evaluation.summary import as_text, shortfall

__all__ = ["PAGE", "Evaluation", "as_text", "shortfall"]
