"""Documents with any amount of text. The tests assert their refusal, and benchmarks/limits.py measures it."""

from tests.sources.material import drawn, edited, parts_of, sample, word_of, zipped

LINE = (
    "The supplier delivers the goods in time, and the buyer pays for them within thirty days of the "
    "invoice, unless both agree otherwise."
)
WORDY_SUFFIXES = ("docx", "xlsx", "pptx", "odt", "html", "pdf")
FIRST_SHEET = "xl/worksheets/sheet1.xml"
_LINES_ON_A_PAGE = 50


def sheet_of(rows, before=""):
    """A workbook whose first sheet ends with the XML of some rows. `before` is XML that precedes all rows."""
    parts = parts_of(sample("xlsx_rich.xlsx"))
    sheet = parts[FIRST_SHEET].decode().replace("<sheetData>", f"{before}<sheetData>")
    return zipped(parts | {FIRST_SHEET: sheet.replace("</sheetData>", f"{rows}</sheetData>")})


def row(number, text, attributes=""):
    cell = f'<c r="G{number}" t="inlineStr"><is><t>{text}</t></is></c>'
    return f'<row r="{number}" {attributes}>{cell}</row>'


def wordy(suffix, lines):
    """A document that shows `LINE` that many times."""
    if suffix == "docx":
        return word_of(f"<w:p><w:r><w:t>{LINE}</w:t></w:r></w:p>" * lines)
    if suffix == "xlsx":
        return sheet_of("".join(row(10 + number, LINE) for number in range(lines)))
    if suffix == "pptx":
        paragraphs = f"<a:p><a:r><a:t>{LINE}</a:t></a:r></a:p>" * lines
        return edited("pptx_rich.pptx", "ppt/slides/slide1.xml", "</p:txBody>", f"{paragraphs}</p:txBody>")
    if suffix == "odt":
        paragraphs = f"<text:p>{LINE}</text:p>" * lines
        return edited("odt_terms.odt", "content.xml", "</office:text>", f"{paragraphs}</office:text>")
    if suffix == "html":
        return f"<table>{f'<tr><td>1</td><td>{LINE}</td><td>paid</td></tr>' * lines}</table>".encode()
    page = "\n".join(
        f"BT /F1 8 Tf 20 {780 - 15 * line} Td ({LINE}) Tj ET" for line in range(_LINES_ON_A_PAGE)
    )
    return drawn(*[page] * (lines // _LINES_ON_A_PAGE))
