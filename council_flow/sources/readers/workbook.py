"""Read an Excel workbook: each sheet that is not hidden, as a table of the values that Excel shows."""

import re
from collections import defaultdict

from anydoc import Block
from lxml import etree

from council_flow.sources.readers import InputFile, blocks, marks
from council_flow.sources.readers.archive import Archive, Element, relationship_id, text_of
from council_flow.sources.readers.workbook_size import require_small_text
from council_flow.text import count, some_of

_ON = ("1", "true")
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Z])')
"""A code in a header or footer, such as `&C` for the centre or `&P` for the page's number."""


def read(file: InputFile) -> str:
    """Return each sheet under a line `[sheet NAME]`, followed by its comments and text boxes.

    Hidden and empty sheets are left out. What is hidden is noted on `file`. A workbook with too many sheets
    is refused.
    """
    archive = Archive(file, "xlsx")
    main = archive.main_part("xl/workbook.xml")
    book = archive.xml(main)
    entries = book.findall("{*}sheets/{*}sheet")
    file.require_pages(len(entries), "sheets")
    parts = {link.id: link.part for link in archive.relationships(main)}
    shown_sheets, hidden_sheets = {}, []
    for entry in entries:
        name = entry.get("name", "")
        if entry.get("state", "visible") == "visible":
            shown_sheets[name] = parts[relationship_id(entry)]
        else:
            hidden_sheets.append(name)
    require_small_text(file, archive, main, shown_sheets.values())
    editor = _SheetEditor(file, archive, main, book)
    asides = {name: editor.edit_sheet(name, part) for name, part in shown_sheets.items()}
    if hidden_sheets:
        file.note(f"has {count(len(hidden_sheets), 'hidden sheet')}, left out: {some_of(hidden_sheets)}")
    for noun, places in editor.unseen.items():
        file.note_unseen(noun, places)

    document = blocks.parse(file, archive.pack(), "xlsx")
    tables = _tables_by_sheet(blocks.Writer(file, document), document.blocks, next(iter(asides), ""))
    sheets = []
    for name in dict.fromkeys([*asides, *tables]):
        content = [*tables.get(name, ()), *asides.get(name, ())]
        if content:
            sheets.append(f"[sheet {name}]\n" + "\n\n".join(content) + "\n")
    return marks.spell_out("\n".join(sheets))


def _tables_by_sheet(writer: blocks.Writer, parsed: list[Block], first_sheet: str) -> dict[str, list[str]]:
    """Format anydoc's blocks as text, and group them by the name of their sheet.

    anydoc heads each sheet with its name, unless there is only one. `first_sheet` is the name in that case.
    """
    tables = defaultdict(list)
    name = first_sheet
    for block in parsed:
        if block.kind == "heading":
            name = writer.inlines(block.content)
        else:
            tables[name].append(writer.block(block))
    return tables


class _SheetEditor:
    """Edits the sheets of one workbook, and notes what is left out of them."""

    def __init__(self, file: InputFile, archive: Archive, main: str, book: Element) -> None:
        """Find the struck-out styles, and rewrite the archive's shared strings through `_mark_runs`.

        `main` names the workbook's main part, and `book` is that part's XML.
        """
        self._file = file
        self._archive = archive
        self.unseen: defaultdict[str, list[str]] = defaultdict(list)
        # Programs that cannot calculate store 0 for each formula, and ask Excel to work them all out.
        self._zero_is_no_value = any(calc.get("fullCalcOnLoad") in _ON for calc in book.iter("{*}calcPr"))
        self._struck_styles: set[str] = set()
        for link in archive.relationships(main, "styles"):
            self._struck_styles = _struck_styles(archive.xml(link.part))
        for link in archive.relationships(main, "sharedStrings"):
            strings = archive.xml(link.part)
            if _mark_runs(strings):
                archive.replace(link.part, strings)

    def edit_sheet(self, name: str, part: str) -> list[str]:
        """Rewrite what anydoc would misread in a sheet, and return the texts that stand outside its cells.

        Hidden rows and columns, and formulas with no stored value, are noted for the user.
        """
        sheet = self._archive.xml(part)
        uncalculated = self._write_formulas(sheet)
        if uncalculated:
            formulas = count(len(uncalculated), "formula")
            cells = some_of(uncalculated)
            self._file.note(f"has {formulas} with no stored value on sheet {name}, shown as written: {cells}")
        if _mark_runs(sheet) or uncalculated:
            self._archive.replace(part, sheet)
        self._note_hidden(name, sheet)
        return [
            *self._struck_cells(sheet),
            *self._comments(part),
            *self._drawings(name, part),
            *_margin_texts(sheet),
        ]

    def _write_formulas(self, sheet: Element) -> list[str]:
        """Put its formula into each cell that has no value, and list those cells' addresses, such as `B2`."""
        cells = []
        for formula in list(sheet.iter("{*}f")):
            cell = formula.getparent()
            if cell is None or not str(cell.tag).endswith("}c"):
                continue
            value = cell.findtext("{*}v")
            is_empty_text = value == "" and cell.get("t") == "str"
            if is_empty_text or (value and not (value == "0" and self._zero_is_no_value)):
                continue
            namespace = str(cell.tag).removesuffix("c")
            cell[:] = []
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
            text.text = f"={formula.text}" if formula.text else "[formula with no value]"
            cells.append(cell.get("r", "?"))
        return cells

    def _note_hidden(self, name: str, sheet: Element) -> None:
        """Tell the user which of a sheet's rows and columns are hidden, and so left out."""
        from openpyxl.utils import get_column_letter

        rows = [row.get("r", "?") for row in sheet.iter("{*}row") if row.get("hidden") in _ON and len(row)]
        if rows:
            self._file.note(f"has hidden rows on sheet {name}, left out: {some_of(rows)}")
        columns = []
        for span in sheet.iter("{*}col"):
            if span.get("hidden") in _ON:
                ends = [get_column_letter(int(span.get(end, "1"))) for end in ("min", "max")]
                columns.append(" to ".join(dict.fromkeys(ends)))
        if columns:
            self._file.note(f"has hidden columns on sheet {name}, left out: {some_of(columns)}")

    def _struck_cells(self, sheet: Element) -> list[str]:
        """Return a list of one remark that names the cells styled as struck out, or [] if there are none."""
        if not self._struck_styles:
            return []
        cells = []
        for cell in sheet.iter("{*}c"):
            if cell.get("s", "0") in self._struck_styles and len(cell):
                cells.append(cell.get("r", "?"))
        return [marks.aside("cells that are struck out", ", ".join(cells))] if cells else []

    def _comments(self, part: str) -> list[str]:
        """Format each comment on the sheet that is stored in `part`, with the address of its cell."""
        comments = []
        for link in self._archive.relationships(part, "comments"):
            for comment in self._archive.xml(link.part).iter("{*}comment"):
                comments.append(marks.aside(f"comment on {comment.get('ref')}", text_of(comment)))
        return comments

    def _drawings(self, name: str, part: str) -> list[str]:
        """Return a sheet's text boxes, and add its pictures, charts, controls and files to `unseen`."""
        place = f"sheet {name}"
        self.unseen["embedded file"] += [
            place for _ in self._archive.relationships(part, "oleObject", "package")
        ]
        self.unseen["form control"] += [
            place for _ in self._archive.relationships(part, "ctrlProp", "control")
        ]
        boxes = []
        for link in self._archive.relationships(part, "drawing"):
            drawing = self._archive.xml(link.part)
            self.unseen["picture"] += [place for _ in drawing.iter("{*}pic")]
            self.unseen["chart"] += [place for _ in drawing.iter("{*}graphicFrame")]
            texts = [text_of(box) for box in drawing.iter("{*}txBody")]
            boxes += [marks.aside("text box", text) for text in texts if text]
        return boxes


def _mark_runs(root: Element) -> bool:
    """Mark the raised, lowered and struck parts of cells' texts, and tell whether there were any."""
    changed = False
    for setting in root.iter("{*}vertAlign", "{*}strike"):
        text = next(setting.iterancestors("{*}r"), setting).find("{*}t")
        value = setting.get("val", "true")
        if text is None or not text.text or value in ("baseline", "0", "false"):
            continue
        if value == "superscript":
            text.text = marks.raised(text.text)
        elif value == "subscript":
            text.text = marks.lowered(text.text)
        else:
            text.text = f"~~{text.text}~~"
        changed = True
    return changed


def _struck_styles(styles: Element) -> set[str]:
    """Find the numbers of the cell styles whose font is struck out."""
    fonts = set()
    for number, font in enumerate(styles.iterfind("{*}fonts/{*}font")):
        if any(strike.get("val", "true") in _ON for strike in font.iter("{*}strike")):
            fonts.add(str(number))
    cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
    return {str(number) for number, style in enumerate(cell_styles) if style.get("fontId") in fonts}


def _margin_texts(sheet: Element) -> list[str]:
    """Format each different header and footer of a sheet, without its codes. A bare "Page" is left out."""
    texts = []
    for margin in sheet.iterfind("{*}headerFooter/*"):
        pieces = [_MARGIN_CODE.sub(" ", piece) for piece in (margin.text or "").split("&&")]
        text = "&".join(pieces).strip()
        if text not in ("", "Page"):
            texts.append(marks.aside("header" if "Header" in str(margin.tag) else "footer", text))
    return list(dict.fromkeys(texts))
