"""A document with too much text is refused before it is converted, and one that just fits is read."""

from pathlib import Path

import pytest

from council_flow import limits
from council_flow.errors import LimitError
from council_flow.sources.loaders import extract, has_reader
from council_flow.text import byte_size
from tests.sources.material import drawn, edited, parts_of, sample, saved, word_of, workbook, zipped
from tests.sources.wordy import FIRST_SHEET, LINE, WORDY_SUFFIXES, row, sheet_of, wordy

LONG = LINE * 100
SHOWN = "<w:p><w:r><w:t>Shown.</w:t></w:r></w:p>"
PARAGRAPH = f"<w:p><w:r><w:t>{LONG}</w:t></w:r></w:p>"
TEXT_BOX = f"<w:pict><v:textbox><w:txbxContent>{PARAGRAPH}</w:txbxContent></v:textbox></w:pict>"
COMPATIBILITY = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'


def odt_with(xml):
    return edited("odt_terms.odt", "content.xml", "</office:text>", f"{xml}</office:text>")


def with_hidden_second_sheet():
    rows = f"{row(50, LONG)}</sheetData>"
    parts = parts_of(edited("xlsx_rich.xlsx", "xl/worksheets/sheet2.xml", "</sheetData>", rows))
    assert b'state="hidden"' in parts["xl/workbook.xml"]
    return zipped(parts)


def with_text_under_a_merged_cell():
    parts = parts_of(sheet_of(row(10, "Shown.") + row(11, LONG)))
    parts[FIRST_SHEET] = parts[FIRST_SHEET].replace(b"A2:A3", b"G10:G11")
    return zipped(parts)


def with_a_format_that_hides():
    book = workbook(Prices=[["Shown."], [LONG]])
    book["Prices"]["A2"].number_format = ";;;"
    return saved(book)


def slide_with(xml):
    return edited("pptx_rich.pptx", "ppt/slides/slide1.xml", "</p:spTree>", f"{xml}</p:spTree>")


def shape(placeholder=""):
    names = f'<p:nvSpPr><p:cNvPr id="90" name="More"/><p:cNvSpPr/><p:nvPr>{placeholder}</p:nvPr></p:nvSpPr>'
    return f"<p:sp>{names}<p:txBody><a:p><a:r><a:t>{LONG}</a:t></a:r></a:p></p:txBody></p:sp>"


STORES_MORE_THAN_IT_SHOWS = {
    "hidden.docx": lambda: word_of(
        f"{SHOWN}<w:p><w:r><w:rPr><w:vanish/></w:rPr><w:t>{LONG}</w:t></w:r></w:p>"
    ),
    "deleted.docx": lambda: word_of(
        f"{SHOWN}<w:p><w:del><w:r><w:delText>{LONG}</w:delText></w:r></w:del></w:p>"
    ),
    "moved.docx": lambda: word_of(f"{SHOWN}<w:p><w:moveFrom><w:r><w:t>{LONG}</w:t></w:r></w:moveFrom></w:p>"),
    "deleted-text-box.docx": lambda: word_of(f"{SHOWN}<w:p><w:del><w:r>{TEXT_BOX}</w:r></w:del></w:p>"),
    "control-character.docx": lambda: word_of(f"{PARAGRAPH}<w:p><w:r><w:t>&#11;</w:t></w:r></w:p>"),
    "text-box.docx": lambda: word_of(
        f'<w:p><w:r><mc:AlternateContent {COMPATIBILITY}><mc:Choice Requires="v">{TEXT_BOX}</mc:Choice>'
        f"<mc:Fallback>{TEXT_BOX}</mc:Fallback></mc:AlternateContent></w:r></w:p>"
    ),
    "merged.docx": lambda: word_of(
        f'<w:tbl><w:tr><w:tc><w:tcPr><w:vMerge w:val="restart"/></w:tcPr>{SHOWN}</w:tc></w:tr>'
        f"<w:tr><w:tc><w:tcPr><w:vMerge/></w:tcPr>{PARAGRAPH}</w:tc></w:tr></w:tbl>"
    ),
    "footer.pptx": lambda: slide_with(shape('<p:ph type="ftr"/>')),
    "stored-twice.pptx": lambda: slide_with(
        f'<mc:AlternateContent {COMPATIBILITY}><mc:Choice Requires="a">{shape()}</mc:Choice>'
        f"<mc:Fallback>{shape()}</mc:Fallback></mc:AlternateContent>"
    ),
    "format.xlsx": with_a_format_that_hides,
    "hidden-row.xlsx": lambda: sheet_of(row(10, LONG, 'hidden="1"')),
    "hidden-column.xlsx": lambda: sheet_of(row(10, LONG), '<cols><col min="6" max="9" hidden="1"/></cols>'),
    "merged.xlsx": with_text_under_a_merged_cell,
    "empty-formulas.xlsx": lambda: sheet_of(
        "".join(f'<row r="{number}"><c t="str"><f>""</f><v/></c></row>' for number in range(10, 500))
    ),
    "odd-address.xlsx": lambda: sheet_of(row(10, "Shown.").replace("G10", "$G$10")),
    "hidden-sheet.xlsx": with_hidden_second_sheet,
    "unused-string.xlsx": lambda: edited(
        "xlsx_rich.xlsx", "xl/sharedStrings.xml", "</sst>", f"<si><t>{LONG}</t></si></sst>"
    ),
    "hidden.odt": lambda: odt_with(
        f'<text:section text:display="none"><text:p>{LONG}</text:p></text:section>'
    ),
    "deleted.odt": lambda: odt_with(
        "<text:tracked-changes><text:changed-region><text:deletion>"
        f"<text:p>{LONG}</text:p></text:deletion></text:changed-region></text:tracked-changes>"
    ),
    "merged.odt": lambda: odt_with(
        '<table:table><table:table-row><table:table-cell table:number-columns-spanned="2"/>'
        f"<table:covered-table-cell><text:p>{LONG}</text:p></table:covered-table-cell>"
        "</table:table-row></table:table>"
    ),
    "ruby.html": lambda: f"<p><ruby>Shown<rp>{LONG}</rp><rt>here</rt></ruby>".encode(),
    "described.pdf": lambda: drawn(
        f"/Span <</ActualText ({LONG})>> BDC BT /F1 12 Tf 50 700 Td (Shown.) Tj ET EMC"
    ),
    "script.html": lambda: f"<p>Shown.<script>{LONG}</script><style>{LONG}</style><!--{LONG}-->".encode(),
    "spaces.html": lambda: f"<p>Shown{' ' * 10_000}here.".encode(),
    "inline-picture.pdf": lambda: drawn(
        f"BT /F1 12 Tf 50 700 Td (Shown.) Tj ET\nBI /W {len(LONG) + 2} /H 1 /BPC 8 /CS /G ID ({LONG}) EI"
    ),
    "escapes.pdf": lambda: drawn("BT /F1 12 Tf 50 700 Td (" + r"\101\(b\)" * 500 + ") Tj ET"),
    "drawing.pdf": lambda: drawn("BT /F1 12 Tf 50 700 Td (Shown.) Tj ET\n" + "0 0 m 9 9 l S\n" * 1000),
}
SAMPLES = sorted(
    path.name for path in (Path(__file__).parent / "documents").iterdir() if has_reader(path.suffix[1:])
)


def assert_limit_is_exact(data, name):
    text = extract(data, name, limits.INPUT_BYTES, pictures="all").text
    assert extract(data, name, byte_size(text), pictures="all").text == text
    with pytest.raises(LimitError, match=f"the text of {name} is larger"):
        extract(data, name, byte_size(text) - 1, pictures="all")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_read_if_its_text_just_fits(name):
    assert_limit_is_exact(sample(name), name)


@pytest.mark.parametrize("suffix", WORDY_SUFFIXES)
def test_a_long_document_is_read_if_its_text_just_fits(suffix):
    assert_limit_is_exact(wordy(suffix, 100), f"a.{suffix}")


@pytest.mark.parametrize("name", STORES_MORE_THAN_IT_SHOWS)
def test_what_a_document_does_not_show_is_not_counted(name):
    assert_limit_is_exact(STORES_MORE_THAN_IT_SHOWS[name](), name)


@pytest.fixture
def no_conversion(monkeypatch):
    for converter in ("anydoc.to_document", "html_to_markdown.convert", "pypdf.PageObject.extract_text"):
        monkeypatch.setattr(converter, lambda *_, **__: pytest.fail("the document was converted"))


@pytest.mark.parametrize("suffix", WORDY_SUFFIXES)
def test_too_much_text_is_refused_before_it_is_converted(suffix, no_conversion):
    with pytest.raises(LimitError, match=f"the text of a.{suffix} is larger"):
        extract(wordy(suffix, 100), f"a.{suffix}", 90 * len(LINE))


def test_a_string_that_many_cells_share_counts_for_each(no_conversion, council, project):
    rows = "".join(f'<row r="{number}"><c t="s"><v>0</v></c></row>' for number in range(10, 1000))
    parts = parts_of(sheet_of(rows))
    parts["xl/sharedStrings.xml"] = parts["xl/sharedStrings.xml"].replace(b"<t>", f"<t>{LONG}".encode(), 1)
    (project / "a.xlsx").write_bytes(zipped(parts))
    result = council("run", "quick", "Ship?", "--context-file", "a.xlsx", "--dry-run")
    assert "the text of a.xlsx is larger than the limit of 8 MiB" in result.output
    assert result.exit_code == 2
