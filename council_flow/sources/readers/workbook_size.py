"""Counting the text that a workbook's cells show, without building any sheet's tree."""

import re
from collections.abc import Iterable, Iterator

from lxml import etree

from council_flow.sources.readers import InputFile
from council_flow.sources.readers.archive import Archive, Element, local_name
from council_flow.sources.readers.text_size import streamed, tree_size

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_ADDRESS = re.compile(r"([A-Za-z]{1,3})\d+")
_MERGED_ROWS = re.compile(rb"""mergeCell\s+ref=["'][A-Za-z]+(\d{1,7}):[A-Za-z]+(\d{1,7})""")
_INLINE_TEXT = re.compile(rb"<t[ >][^<]*")
_SHARED_STRING = re.compile(rb't="s"[^<>]{0,99}><v>(\d+)')
_BETWEEN_CELLS = len(" | ")


def require_small_text(file: InputFile, archive: Archive, main: str, sheet_parts: Iterable[str]) -> None:
    """Refuse a workbook whose sheets show too much text. `main` names the workbook's main part.

    A shared string is stored once and may fill any number of cells, so a small file can show a great deal.
    """
    sheets = [archive.read(part) for part in dict.fromkeys(sheet_parts)]
    links = archive.relationships(main, "sharedStrings")
    strings_xml = archive.read(links[0].part) if links else b"<none/>"
    # Parsing would slow down every workbook, and most store too little to need it.
    if _rough_size(sheets, strings_xml) <= file.text_limit:
        return
    strings = streamed(strings_xml, "si")
    shared_sizes = {str(number): _string_size(stored) for number, stored in enumerate(strings)}
    hiding_styles = _styles_that_may_hide(archive, main)
    size = 0
    for sheet in sheets:
        for cell in _shown_cells(sheet):
            cell_size = _cell_size(cell, shared_sizes)
            if cell_size and cell.get("s", "0") not in hiding_styles:
                size += cell_size + _BETWEEN_CELLS
        file.require_text_size(size)


def _rough_size(sheets: list[bytes], strings_xml: bytes) -> int:
    """Estimate the sheets' text from above, without parsing. It includes what is hidden, and some XML."""
    shared_sizes = {b"%d" % number: len(xml) for number, xml in enumerate(strings_xml.split(b"<si>")[1:])}
    size = 0
    for sheet in sheets:
        size += sheet.count(b"</c>") * (1 + _BETWEEN_CELLS)
        size += sum(len(found[0]) for found in _INLINE_TEXT.finditer(sheet))
        size += sum(shared_sizes.get(found[1], 0) for found in _SHARED_STRING.finditer(sheet))
    return size


def _styles_that_may_hide(archive: Archive, main: str) -> set[str]:
    """Find the numbers of the cell styles whose format has sections. An empty section, as in `;;;`, hides."""
    links = archive.relationships(main, "styles")
    if not links:
        return set()
    styles = archive.xml(links[0].part)
    formats = {each.get("numFmtId") for each in styles.iter("{*}numFmt") if ";" in each.get("formatCode", "")}
    cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
    return {str(number) for number, style in enumerate(cell_styles) if style.get("numFmtId") in formats}


def _cell_size(cell: Element, shared_sizes: dict[str, int]) -> int:
    """Count the bytes of a cell's string. Any other value counts as one, since its format sets its size."""
    if cell.get("t") == "inlineStr":
        return sum(map(_string_size, cell.iterchildren("{*}is")))
    value = cell.findtext("{*}v", "")
    if cell.get("t") == "s":
        return shared_sizes.get(value, 0)
    return 1 if value else 0


def _string_size(stored: Element) -> int:
    """Count the bytes of a stored string, without any guide to its pronunciation."""
    etree.strip_elements(stored, "{*}rPh")
    return tree_size(stored)


def _shown_cells(sheet_xml: bytes) -> Iterator[Element]:
    """Yield the cells that a sheet is sure to show: none that is hidden, or that a merged cell may cover."""
    merged_rows = _merged_rows(sheet_xml)
    hidden_columns: set[int] = set()
    row_number = 0
    for element in streamed(sheet_xml, "col", "row"):
        is_hidden = element.get("hidden") in ("1", "true")
        if local_name(element) == "row":
            stated = element.get("r", "")
            row_number = int(stated) if stated.isdecimal() else row_number + 1
            if not is_hidden and row_number not in merged_rows:
                yield from _cells_outside(element, hidden_columns)
        elif is_hidden:
            first, last = (int(element.get(end, "1")) for end in ("min", "max"))
            hidden_columns.update(range(first, min(last, _MOST_COLUMNS) + 1))


def _cells_outside(row: Element, hidden_columns: set[int]) -> Iterator[Element]:
    """Yield a row's cells that are in none of those columns. A cell with no address follows the last."""
    from openpyxl.utils import column_index_from_string

    column = 0
    for cell in row.iterchildren("{*}c"):
        address = _ADDRESS.fullmatch(cell.get("r", ""))
        column = column_index_from_string(address[1]) if address else column + 1
        if column not in hidden_columns:
            yield cell


def _merged_rows(sheet_xml: bytes) -> set[int]:
    """Collect the numbers of the rows that hold any part of a merged cell."""
    spans = sorted((int(first), int(last)) for first, last in _MERGED_ROWS.findall(sheet_xml))
    rows: set[int] = set()
    next_row = 0
    for first, last in spans:
        rows.update(range(max(first, next_row), min(last, _MOST_ROWS) + 1))
        next_row = max(next_row, last + 1)
    return rows
