"""A comparison as a pull-request comment.

Whatever comes from a spec stands in code, where a forge makes no link, image, mention or markup of it.
"""

from collections.abc import Sequence

from council_flow.diff.comparison import Comparison
from council_flow.diff.settings_text import setting_lines
from council_flow.diff.text import (
    Block,
    figures,
    headline,
    prompt_blocks,
    prompt_summary,
    wrapped,
)
from council_flow.report.escape import fenced, inline, one_line, ticks
from council_flow.text import count

_COMMENT = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""
_BLOCK_LINES = 120
_OPEN_LINES = 40
"""Prompt changes of more lines than this start folded."""


def as_markdown(comparison: Comparison, sources: Sequence[str]) -> str:
    parts = [f"### {_code(sources[-1])}: {headline(comparison)}", f"Compared with {_code(sources[0])}."]
    if comparison.status != "unchanged":
        heading, *rows = figures(comparison)
        rule = [":--", *["--:"] * (len(heading) - 1)]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *rows)))
    page = _Page(parts)
    if comparison.cautions:
        page.add("**Check**", wrapped([f"! {caution}" for caution in comparison.cautions]))
    for title, lines in setting_lines(comparison):
        page.add(f"**{title}**", wrapped(lines))
    if comparison.status in ("added", "changed"):
        _add_prompts(page, prompt_summary(comparison.prompts), prompt_blocks(comparison.prompts))
    parts += map(inline, comparison.notes)
    if page.left_out:
        parts.append(
            f"**Left out to fit a comment: {count(page.left_out, 'line')}.** `--to text` prints them all."
        )
    return "\n\n".join(parts)


class _Page:
    """Adds blocks while there is room, and counts the lines for which there is none."""

    def __init__(self, parts: list[str]) -> None:
        self.parts, self.left_out = parts, 0
        self._room = _COMMENT - sum(map(len, parts))

    def add(self, title: str, lines: Sequence[str]) -> None:
        shown, rest = list(lines[:_BLOCK_LINES]), max(len(lines) - _BLOCK_LINES, 0)
        body = "\n".join([*shown, f"@@ and {count(rest, 'more line')} @@"] if rest else shown)
        block = f"{title}\n\n{fenced(body, 'diff')}"
        fits = len(block) < self._room
        self.left_out += rest if fits else len(lines)
        if fits:
            self.parts.append(block)
            self._room -= len(block) + 2


def _add_prompts(page: _Page, summary: str, blocks: Sequence[Block]) -> None:
    if not blocks:
        page.parts.append(f"**Prompts**: {summary}")
        return
    state = " open" if sum(len(lines) for _, lines in blocks) <= _OPEN_LINES else ""
    page.parts.append(f"<details{state}><summary><b>Prompts</b>: {summary}</summary>")
    for title, lines in blocks:
        number, _, turns = title.partition(": ")
        page.add(f"{number}: {_code(turns)}", lines)
    page.parts.append("</details>")


def _code(text: str) -> str:
    marks = ticks(text, 1)
    pad = " " if len(marks) > 1 else ""
    return f"{marks}{pad}{one_line(text)}{pad}{marks}"
