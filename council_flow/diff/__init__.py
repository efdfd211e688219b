"""Reading a spec as its reviewer does: the shape of its plan (`plan`), and what a change does (`diff`)."""

from council_flow.diff.comparison import Comparison, compare
from council_flow.diff.outline import Outline, as_mermaid, as_table, outline_of
from council_flow.diff.sources import load_sources, plan_to_read, resolved_values
from council_flow.diff.text import as_markdown, as_text

__all__ = [
    "Comparison",
    "Outline",
    "as_markdown",
    "as_mermaid",
    "as_table",
    "as_text",
    "compare",
    "load_sources",
    "outline_of",
    "plan_to_read",
    "resolved_values",
]
