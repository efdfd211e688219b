"""Have anydoc parse a file, and write its blocks as Markdown.

anydoc's own Markdown has marks for bold and italic type and a backslash before much punctuation, so that a
sentence could not be quoted as it was typed. This has neither.
"""

from collections.abc import Sequence
from typing import Literal

import anydoc
from anydoc import Block, Inline, Style

from council_flow.errors import LimitError
from council_flow.sources.readers import InputFile, NotText, marks

_LIST_KINDS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def parse(
    file: InputFile, data: bytes, suffix: Literal["docx", "xlsx", "pptx", "odt", "rtf"]
) -> anydoc.Document:
    """Parse a file's bytes, which its reader may have edited. This function of anydoc uploads nothing.

    Refuses a file that is encrypted, too large or too deeply nested.
    """
    try:
        return anydoc.to_document(data, suffix)
    except anydoc.EncryptedError:
        fix = "open it with its password, and save a copy without one"
        raise NotText(file.name, "it is encrypted", fix) from None
    except anydoc.ResourceLimitError as error:
        message = f"{file.name} is too large or too deeply nested to read ({error})"
        raise LimitError(message, "split it, or export only the parts that matter") from None


class Writer:
    """Writes one parsed document, and keeps the place of each picture that it leaves out."""

    def __init__(self, file: InputFile, document: anydoc.Document) -> None:
        self.file = file
        self.document = document
        self.place = ""
        """The slide that is being written, in a file that has slides."""
        self._pictures: list[str] = []
        self._footnotes = {note.id: note for note in document.notes}
        self._footnote_numbers: dict[str, int] = {}

    def write(self) -> str:
        """Return the whole document as Markdown, with its footnotes last.

        It also notes on the file which pictures were left out.
        """
        parts = [self.blocks(self.document.blocks)]
        for note_id, note in list(self._footnotes.items()):
            parts.append(f"{self._footnote_mark(note_id)}: {self.blocks(note.blocks).strip()}")
        self.file.note_unseen("picture", self._pictures)
        return marks.spell_out("\n\n".join(parts)).strip("\n") + "\n"

    def blocks(self, blocks: Sequence[Block] | None, between: str = "\n\n") -> str:
        """Format blocks as Markdown, and join those that are not empty with `between`."""
        written = [self.block(block) for block in blocks or ()]
        return between.join(filter(None, written))

    def block(self, block: Block) -> str:
        """Format one block, such as a paragraph, a list or a table, as Markdown."""
        kind = block.kind
        if kind == "paragraph":
            return self.inlines(block.content).strip()
        if kind == "heading":
            return f"{'#' * (block.level or 1)} {self.inlines(block.content).strip()}"
        if block.list:
            return self._list(block.list)
        if block.table:
            return self._table(block.table)
        if kind == "block_quote":
            return "> " + self.blocks(block.blocks).replace("\n", "\n> ")
        if kind == "code_block":
            return f"```{block.lang or ''}\n{block.text}\n```"
        if kind == "math":
            return f"$${block.text}$$"
        return "---"

    def inlines(self, inlines: Sequence[Inline] | None) -> str:
        """Format the runs of text, links and other pieces of a paragraph as one string."""
        text = ""
        for inline in inlines or ():
            style = inline.style  # Only a run of text has one.
            text += self.run(inline.text or "", style) if style else self._other_inline(inline)
        return text

    def run(self, text: str, style: Style) -> str:
        """Return a run of text, between `~~` if it is struck out. No other style changes what it says."""
        if style.strike and text.strip():
            return text.replace(text.strip(), f"~~{text.strip()}~~")
        return text

    def reference(self, note_id: str) -> str:
        """Format what stands in the text where a footnote is called."""
        return self._footnote_mark(note_id)

    def take_footnote(self, note_id: str) -> None:
        """Keep a footnote out of the list at the end."""
        self._footnotes.pop(note_id, None)

    def _footnote_mark(self, note_id: str) -> str:
        """Return a footnote's mark, such as `[^1]`. It gets the next number when it is first asked for."""
        number = self._footnote_numbers.setdefault(note_id, len(self._footnote_numbers) + 1)
        return f"[^{number}]"

    def _other_inline(self, inline: Inline) -> str:
        """Format a link, a picture, a footnote's mark, a line break, a formula or a checkbox.

        A picture gives only its description, and its place is remembered for the note to the user.
        """
        match inline.kind:
            case "link":
                text, target = self.inlines(inline.content), inline.target
                if not target or target.kind == "anchor" or target.value in (text, f"mailto:{text}"):
                    return text
                return f"[{text}]({target.value})"
            case "image":
                self._pictures.append(self.place)
                return marks.aside("picture", inline.alt) if inline.alt else ""
            case "note_ref":
                return self.reference(inline.note_id or "")
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return marks.tick(bool(inline.checked)) + " "
        return ""

    def _list(self, items: anydoc.List) -> str:
        """Format a list as Markdown, keeping its items' own labels and indenting their further lines."""
        kind = _LIST_KINDS.get(items.marker, "1")
        lines = []
        for number, item in enumerate(items.items, items.start):
            label = "-" if items.marker == "bullet" else marks.list_label(kind, number)
            text = self.blocks(item.blocks, "\n").replace("\n", "\n  ")
            lines.append(f"{item.marker_label or label} {text}")
        return "\n".join(lines)

    def _table(self, table: anydoc.Table) -> str:
        """Format a table as Markdown. One that only lays out a single column becomes paragraphs."""
        grid = table.grid
        if table.kind == "layout" and all(len(row) == 1 for row in grid):
            return "\n\n".join(self.blocks(row[0].cell.blocks) for row in grid if row[0].cell)
        width = max(map(len, grid), default=0)
        lines = []
        for row_number, row in enumerate(grid):
            cells = [self._cell(slot, row_number) for slot in row] + [""] * (width - len(row))
            lines.append(f"| {' | '.join(cells)} |")
            if row_number == 0:
                lines.append("|" + " --- |" * len(cells))
        return "\n".join(lines)

    def _cell(self, slot: anydoc.CellSlot, row_number: int) -> str:
        """Format a table's cell on one line. A place that a merged cell covers gets a mark that says so."""
        cell = slot.cell
        if cell is None:
            return marks.AS_LEFT if slot.origin_row == row_number else marks.AS_ABOVE
        return self.blocks(cell.blocks, "\n").replace("|", "\\|").replace("\n", "<br>")
