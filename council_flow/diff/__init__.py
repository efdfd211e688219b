"""Reading a spec as its reviewer does: the shape of its plan (`plan`), and what a change does (`diff`)."""

from council_flow.diff.comparison import Comparison as Comparison
from council_flow.diff.comparison import compare as compare
from council_flow.diff.outline import as_mermaid as as_mermaid
from council_flow.diff.outline import as_table as as_table
from council_flow.diff.outline import outline_of as outline_of
from council_flow.diff.sources import Side as Side
from council_flow.diff.sources import load_sources as load_sources
from council_flow.diff.sources import plan_to_read as plan_to_read
from council_flow.diff.sources import resolved_values as resolved_values
from council_flow.diff.text import as_markdown as as_markdown
from council_flow.diff.text import as_text as as_text
from council_flow.report.escape import fenced as fenced
