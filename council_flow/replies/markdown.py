"""Dividing Markdown that a person or an agent wrote into its blocks and its list items."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from council_flow.limits import MARKDOWN_LINES
from council_flow.records.replies import Unreadable

if TYPE_CHECKING:
    from markdown_it.token import Token


def list_items(body: str) -> list[str]:
    """Split Markdown into its top-level list items, without their markers, and its paragraphs.

    What is indented or runs on stays with its item. Raises `Unreadable` if the text has too many lines.
    """
    lines, blocks = parse_blocks(body)
    starts, list_indent = {0}, None
    for block, span in blocks:
        line = lines[span.start]
        indent = len(line) - len(line.lstrip())
        if block.type == "list_item_open" and block.level == 1:
            # An item that is indented further than the list belongs to the item before it.
            if list_indent is None or indent <= list_indent:
                list_indent = indent
                lines[span.start] = line[indent + len(block.info + block.markup) :]
                starts.add(span.start)
        elif block.level == indent == 0 and not lines[span.start - 1].strip():
            starts.add(span.start)  # A paragraph after a blank line.
    edges = [*sorted(starts), len(lines)]
    return ["\n".join(lines[start:end]).strip() for start, end in pairwise(edges)]


def parse_blocks(text: str) -> tuple[list[str], list[tuple["Token", range]]]:
    """Return the lines of a text, and each Markdown block with the numbers of its lines.

    The numbers start at 0, and `•` counts as a bullet. Raises `Unreadable` past `MARKDOWN_LINES` lines.
    """
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", text)
    if len(lines) > MARKDOWN_LINES:
        raise Unreadable(f"the Markdown is past the limit of {MARKDOWN_LINES:,} lines, and must be shorter")
    parser = MarkdownIt("zero").enable(["code", "fence", "heading", "list"]).disable("inline")
    tokens = parser.parse(re.sub(r"(?m)^( *+)•", r"\1-", "\n".join(lines)))
    return lines, [(token, range(*token.map)) for token in tokens if token.map]
