"""Each format is read right, or the user is told what was not read. Every case goes through the command."""

import base64
import json
import random
import re
import subprocess
import sys
import threading
from email.message import EmailMessage
from html import escape
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import docx
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart
from openpyxl.styles import Font

from council_flow import UsageError, compile_spec, limits, load_spec
from council_flow.sources import loaders
from tests.runner.councils import write_spec
from tests.sources.material import (
    drawn,
    edited,
    many_sheets,
    many_slides,
    parts_of,
    pdf,
    sample,
    saved,
    word_of,
    workbook,
    zipped,
)
from tests.sources.researching import asks, research_spec, results
from tests.spec.conftest import write
from tests.test_mutated_input import mutated

PICTURE = base64.b64encode(random.Random(0).randbytes(600)).decode()


@pytest.fixture
def attempt(council):
    def run(name, content=None):
        if not name.startswith("http"):
            write({name: sample(name) if content is None else content})
        return council("run", "quick", "Ship?", "--dry-run", "--context-file", name)

    return run


@pytest.fixture
def read(attempt):
    """Return the text that the seats are shown, and the notes on standard error."""

    def run(name, content=None):
        done = attempt(name, content)
        assert done.exit_code == 0, done.stderr
        text = re.search(r'<context id="S002" name=".*?">\n(.*?)\n</context>', done.stdout, re.DOTALL)[1]
        return text.strip(), "\n".join(re.findall("^note: (.*)", done.stderr, re.MULTILINE))

    return run


def check(found, text, note=""):
    assert text in found[0]
    assert note in found[1] if note else found[1] == ""


SAMPLES = {
    "word_clause_numbers.docx": "1. Payment\n\nInvoices fall due in a month.\n\n2. Liability\n\n"
    "It is capped at the fees.\n\n3. Ending",
    "word_legal_levels.docx": "Article 1 Fees\n  1.1 Invoices\n\nPlain words.\n\nArticle 2 Liability\n"
    "  2.1 Cap\n  2.2 Exceptions\n    (a) fraud\n    (b) injury",
    "word_merged_rows.docx": "| Northwind | $4100 | $310 |\n| [as above] | $5200 | $275 |",
    "word_pipe.docx": "| read\\|write | 40 |",
    "word_superscript.docx": "holds 10^6 messages",
    "word_drop_cap.docx": "None of the sites passed the audit.",
    "word_checkboxes.docx": "☒ Yes\n\n☐ No",
    "word_checkboxes_b.docx": "☐ Yes\n\n☒ No",
    "word_legacy_ticks.docx": "☒ Yes\n\n☐ No",
    "word_simple_field.docx": "The price is 48,200 euros in all.",
    "word_comments.docx": "We launch in March. [comment by Reviewer: Legal has not cleared this date.]",
    "word_header.docx": "[header: Withdrawn: see the autumn list]\n\nA seat costs twelve euros.",
    "word_hidden.docx": ("The fee is 900 euros.", "has hidden text, which is left out"),
    "word_tracked.docx": ("Pay in sixty days.", "has tracked changes"),
    "word_plain_marks.docx": "Set max_retry_count to 3 * n [see A&B] if x < 5.",
    "page_price.html": "It costs $19^99 a month.",
    "page_ticks.html": ("☒ Yes\n\n☐ No\n\n[hidden: Old price 5]", "has 1 script"),
    "page_no_end_tags.html": "| Plan | Price |\n| --- | --- |\n| Basic | 10 |\n| Premium | 20 |",
    "pdf_superscript.pdf": "payroll: 4,800^2\n2 An estimate",
    "pdf_form_text.pdf": "Amount requested:\n[field amount: 86400 euros]",
    "pdf_annotation.pdf": "thirty days.\n[comment: Changed by phone to ninety days]",
    "pdf_empty_cells.pdf": "| Item | Debit | Credit |\n| Rent | 1450 |  |\n| Refund |  | 9275 |",
    "pdf_ligature.pdf": "The duty of confidentiality lasts",
    "pdf_scan_with_stamp.pdf": ("[page 4]\nEXH-004", "on 4 pages, which may be scanned: 1, 2, 3, 4"),
    "pdf_one_scan_in_twelve.pdf": ("Part 12.2 of", "on 1 page, which may be scanned: 6"),
    "pdf_glyph_numbers.pdf": ("[page 1]\n[this page could not be read]", "1 page could not be read: 1"),
    "pdf_three_pages.pdf": ("[page 3]\nGamma is on page three.", "no text on 1 page"),
    "pdf_searchable_scan.pdf": ("[page 2]\nPart 2.0 of the agreement", "has pictures"),
    "pdf_letterhead.pdf": ("we accept your offer of 4,100 euros.", "beside a large picture"),
    "pdf_bare_numbers.pdf": "Units ordered:\n758",
    "xlsx_rich.xlsx": (
        "| EU | Basic | $1,200.50 | 15.5% | 2026-03-01 |\n| [as above] | Premium | $2,000.00 | 84.5% | "
        "2026-03-02 |\n|  | Total | $3,200.50 |  |  |\n\n[comment on C2: Quote expired]",
        "hidden rows on sheet Plan, left out: 5\nxlsx_rich.xlsx has 1 hidden sheet, left out: Old",
    ),
    "xlsx_uncached.xlsx": ("| Total | =SUM(B2:B3) |", "no stored value on sheet Sheet, shown as written: B4"),
    "pptx_rich.pptx": "| [as above] | Premium | 20 |\n\n[speaker's notes: Do not promise a date]\n\n"
    "[slide 2]\n\n## Sales\n\n|  | Units |\n| --- | --- |\n| Q1 | 731 |\n| Q2 | 842 |\n\n[slide 3]",
    "rtf.rtf": "The café owes € 7300 in rent.",
    "odt_terms.odt": "The limit is 10^6 cycles.[^1]\n\n3. Payment\n4. Liability\n\n| Plan | Price |",
    "epub_terms.epub": "The limit is 10^6 cycles.[^1](#fn1)\n\n3. Payment\n4. Liability\n\n| Plan | Price |",
    "mail_base64.eml": "Subject: Offer\n\nWe can hold the price until Friday, and no longer.",
    "mail_html_attachment.eml": "Subject: Prüfung\n\nThe offer is 4 100 €.\n\n[attachment: terms.pdf]\n"
    "[terms.pdf, page 1]\nThe duty of confidentiality",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_read_right(read, name):
    expected = SAMPLES[name]
    found = read(name)
    check(found, *([expected] if isinstance(expected, str) else expected))
    assert "Our floor" not in found[0]


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


RAISED = '<w:vertAlign w:val="superscript"/>'
WORD = {
    "a heading's number": (
        '<w:pPr><w:outlineLvl w:val="0"/><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr>'
        + run("Scope"),
        "# 1. Scope",
    ),
    "a power in two runs": (run("10") + run("1", RAISED) + run("2", RAISED) + run("m"), "10^(12)m"),
    "an ordinal": (run("the 1") + run("st", RAISED) + run(" day"), "the 1st day"),
    "a base": (run("101") + run("2", '<w:vertAlign w:val="subscript"/>'), "101_2"),
    "a raised position": (run("10") + run("6", '<w:position w:val="8"/>'), "10^6"),
    "struck text": (run("pay ") + run("40", "<w:strike/>") + run(" 50"), "pay ~~40~~ 50"),
    "hiding switched off": (run("shown", '<w:vanish w:val="0"/>'), "shown"),
    "a hyphen that never breaks": (run("10") + "<w:r><w:noBreakHyphen/></w:r>" + run("20"), "10-20"),
    "a symbol": ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>' + run("5"), "≥5"),
    "a font of symbols": (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 µg"),
    "an unknown symbol": (
        '<w:r><w:sym w:font="Webdings" w:char="F021"/></w:r>',
        "[symbol]",
        "1 special symbol",
    ),
    "an older drop-down": (
        '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/><w:listEntry '
        'w:val="Low"/><w:listEntry w:val="High"/></w:ddList></w:ffData></w:fldChar></w:r>'
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
        "High",
    ),
    "an empty drop-down": (
        f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Choose')}</w:sdtContent></w:sdt>",
        "[not filled in: Choose]",
    ),
    "an equation": (
        "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
        "</m:oMath>",
        "\\frac{1}{2}",
    ),
    "a text box": (
        f"<w:r><w:pict><v:shape><v:textbox><w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
        "</v:textbox></v:shape></w:pict></w:r>",
        "Boxed",
    ),
    "a watermark": ('<w:r><w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict></w:r>', "DRAFT"),
    "a pronunciation guide": (
        f"<w:r><w:ruby><w:rt>{run('かん')}</w:rt><w:rubyBase>{run('漢')}</w:rubyBase></w:ruby></w:r>",
        "漢(かん)",
    ),
    "an embedded file": (run("See") + "<w:r><w:object/></w:r>", "See", "1 embedded file"),
}


@pytest.mark.parametrize("kind", WORD)
def test_word(read, kind):
    paragraph, *expected = WORD[kind]
    check(read("a.docx", word_of(f"<w:p>{paragraph}</w:p>")), *expected)


def test_word_s_paragraphs_are_read_alike_alone_and_among_others(read):
    """Paragraphs are edited apart from their file, unless another prefix than `w` rules that out."""
    dice = random.Random(0)
    paragraphs = [f"<w:p>{case[0]}</w:p>" for case in WORD.values()] + ["<w:p/>", '<w:p w:rsidR="1"/>']
    for _ in range(15):
        data = word_of("".join(dice.choices(paragraphs, k=5)) + f"<w:p>{run('End')}</w:p>")
        parts = parts_of(data)
        xml = parts["word/document.xml"].replace(b"w:", b"word:").replace(b"xmlns:w=", b"xmlns:word=")
        assert read("a.docx", data) == read("a.docx", zipped(parts | {"word/document.xml": xml}))


def test_word_s_styles_footers_and_deleted_rows(read):
    document = docx.Document()
    document.styles.add_style("Secret", 1).font.hidden = True
    document.styles.add_style("More secret", 1).base_style = document.styles["Secret"]
    document.styles.add_style("Power", 2).font.superscript = True
    document.add_paragraph("Our floor", style="More secret")
    document.add_paragraph("10").add_run("6", style="Power")
    document.sections[0].footer.paragraphs[0].text = "Void after May"
    table = document.add_table(2, 1)
    table.cell(0, 0).text, table.cell(1, 0).text = "Kept", "Deleted"
    table.rows[1]._tr.get_or_add_trPr().append(docx.oxml.OxmlElement("w:del"))
    text, notes = read("a.docx", saved(document))
    assert text.startswith("10^6") and text.endswith("[footer: Void after May]")
    assert "Kept" in text and "Deleted" not in text
    assert "hidden text" in notes and "tracked changes" in notes


def test_a_diagram_s_words_are_read(read):
    office = "http://schemas.openxmlformats.org"
    prefixes = f'xmlns:a="{office}/drawingml/2006/main" xmlns:d="{office}/drawingml/2006/diagram"'
    parts = parts_of(
        word_of(
            f'<w:p><w:r><w:drawing><i:inline xmlns:i="{office}/drawingml/2006/wordprocessingDrawing" '
            f'{prefixes}><a:graphic><a:graphicData uri="{office}/drawingml/2006/diagram">'
            '<d:relIds r:dm="flow"/></a:graphicData></a:graphic></i:inline></w:drawing></w:r></w:p>'
        )
    )
    kind = f"{office}/officeDocument/2006/relationships/diagramData"
    link = f'<Relationship Id="flow" Type="{kind}" Target="d.xml"/>'
    links = "word/_rels/document.xml.rels"
    parts[links] = parts[links].replace(b"</Relationships>", f"{link}</Relationships>".encode())
    point = '<d:pt modelId="1"><d:t><a:p><a:r><a:t>Approve</a:t></a:r></a:p></d:t></d:pt>'
    parts["word/d.xml"] = f"<d:dataModel {prefixes}><d:ptLst>{point}</d:ptLst></d:dataModel>"
    check(read("a.docx", zipped(parts)), "Approve")


@pytest.mark.parametrize("suffix", ["docx", "html"])
def test_any_sentence_reaches_the_seats_as_it_was_typed(suffix):
    dice = random.Random(0)
    pieces = [*"*_`~[]()<>&#\\$!.-+=é語", "**", "1.", "&amp;", "word", " a "]
    lines = ["".join(dice.choices(pieces, k=8)).replace("  ", " ").strip() for _ in range(200)]
    if suffix == "docx":
        write({"a.docx": word_of("".join(f"<w:p>{run(escape(line))}</w:p>" for line in lines))})
    else:
        write({"a.html": "".join(f"<p><b>{escape(line)}</b></p>" for line in lines)})
    plan = compile_spec(load_spec("quick"), "Ship?", context_file=f"a.{suffix}")
    assert plan.context[0].text.strip().split("\n\n") == lines


def test_a_workbook_s_sheets_and_what_lies_outside_its_cells(read):
    book = workbook(Empty=[], Costs=[["Item", "Margin", "Cost"], ["Old", "Private", 5]], Last=[["End"]])
    costs = book["Costs"]
    costs.column_dimensions["B"].hidden = True
    costs["A2"].font = Font(strike=True)
    costs["A3"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    costs.oddFooter.center.text = "R&&D only"
    costs.add_chart(BarChart(), "F1")
    text, notes = read("a.xlsx", saved(book))
    assert text == (
        "[sheet Costs]\n| Item | Cost |\n| --- | --- |\n| Old | 5 |\n| 10^6 |  |\n\n"
        "[cells that are struck out: A2]\n\n[footer: R&D only]\n\n[sheet Last]\n| End |\n| --- |"
    )
    assert "hidden columns on sheet Costs, left out: B" in notes
    assert "1 chart, which no seat is shown: sheet Costs" in notes


def test_a_zero_that_only_stands_in_for_a_formula_s_value_is_not_believed(read):
    data = edited("xlsx_rich.xlsx", "xl/worksheets/sheet1.xml", "<v>3200.5</v>", "<v>0</v>")
    check(read("a.xlsx", data), "| Total | =SUM(C2:C3) |", "no stored value")


def test_a_hidden_slide_is_left_out_and_keeps_its_number(read):
    text, notes = read(
        "a.pptx", edited("pptx_rich.pptx", "ppt/slides/slide2.xml", "<p:sld ", '<p:sld show="0" ')
    )
    assert "Sales" not in text and "[slide 2]" not in text and "[slide 3]\n\nUntitled third slide" in text
    assert notes == "a.pptx has 1 hidden slide, left out: 2"


def test_a_slide_s_raised_text_and_comments(read):
    power = '<a:t>10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>6</a:t>'
    parts = parts_of(
        edited("pptx_rich.pptx", "ppt/slides/slide3.xml", "<a:t>Untitled third slide</a:t>", power)
    )
    links, link = (
        "ppt/slides/_rels/slide3.xml.rels",
        b'<Relationship Id="c" Type="x/comments" Target="../c.xml"/>',
    )
    parts[links] = parts[links].replace(b"</Relationships>", link + b"</Relationships>")
    parts["ppt/c.xml"] = "<cmLst><cm><text>Too &lt; high</text></cm></cmLst>"
    check(read("a.pptx", zipped(parts)), "[slide 3]\n\n[comment: Too < high]\n\n10^6")


def test_opendocument_s_comments_and_hidden_text(read):
    added = (
        "<text:p>Soon.<office:annotation><text:p>Not cleared</text:p></office:annotation></text:p>"
        '<text:section text:display="none"><text:p>Our floor</text:p></text:section></office:text>'
    )
    found = read("a.odt", edited("odt_terms.odt", "content.xml", "</office:text>", added))
    check(found, "Soon. [comment: Not cleared]", "hidden text")
    assert "Our floor" not in found[0]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"10{\super 6} and \b bold\b0  {\i type}, 2\super 8\nosupersub .", ["10^6 and bold type, 2^8."]),
        (r"Pay in {\deleted thirty}{\revised sixty} days", ["Pay in sixty days", "tracked changes"]),
        (r"Fee{\v  floor 600}: 900", ["Fee: 900", "hidden text"]),
        (r"{\header Draft\par}Go{\*\annotation Too soon}", ["[header: Draft]\nGo [comment: Too soon]"]),
        (r"C:\\b\\v and 101{\sub 2}", ["C:\\b\\v and 101_2"]),
        (r"A {\shp{\*\shpinst{\shptxt Boxed\par}}}", ["Boxed"]),
    ],
)
def test_rich_text(read, source, expected):
    check(read("a.rtf", rf"{{\rtf1\ansi {source}\par}}"), *expected)


PAGES = {
    "merged cells": (
        "<table><tr><th>A<th>B<th>C<tr><td rowspan=2>x<td>1<td>2<tr><td>3<td>4"
        "<tr><td colspan=2>y<td>5</table>",
        "| x | 1 | 2 |\n| [as above] | 3 | 4 |\n| y | [as left] | 5 |",
    ),
    "a table in a layout": (
        "<table><tr><td>Menu<td><table><tr><th>A<th>B<tr><td>1<td>2</table></table>",
        "| A | B |\n| --- | --- |\n| 1 | 2 |",
    ),
    "a drop-down": ("<select><option>No<option selected>Yes</select>", "[drop-down: ☐ No ☒ Yes]"),
    "a filled field": ("<form>Sum <input value=55><input type=hidden value=token></form>", "Sum 55"),
    "navigation": ("<nav>Prices end in May</nav><p>Text", "Prices end in May"),
    "letters": ("<ol type=a start=2><li>x<li value=5>y</ol>", "- b. x\n- e. y"),
    "a style sheet": (
        "<style>.c3{vertical-align:super}@media print{.c4{display:none}}</style>"
        "<p class=c4>10<span class=c3>6</span> <span style='text-decoration:line-through'>40</span>.",
        "10^6 ~~40~~.",
    ),
    "an equation": ("<math><msup><mn>10</mn><mn>6</mn></msup></math>", "10^6"),
    "text after the end": ("<html><body><p>Offer</p></body></html><p>Ends in May", "Ends in May"),
    "a frame": ("<p>Prices<iframe src=x></iframe>", "Prices", "1 embedded page"),
    "a declared charset": ("<meta charset=iso-8859-1><p>£5 or €6".encode("cp1252"), "£5 or €6"),
    "an outdated charset": ("<meta charset=iso-8859-1><p>£5 or €6".encode(), "£5 or €6"),
    "UTF-16": ("<p>£5 or €6".encode("utf-16"), "£5 or €6"),
}


@pytest.mark.parametrize("kind", PAGES)
def test_a_web_page(read, kind):
    page, *expected = PAGES[kind]
    check(read("a.html", page), *expected)


def test_a_saved_page_s_pictures_are_left_out(read):
    address = f"data:image/png;base64,{PICTURE}"
    page = f'<p style="background:url({address})">Up <a href="{address}"><img src="{address}" alt=Sales></a>'
    assert read("a.html", page) == ("Up [picture: Sales]", "a.html has 1 picture, which no seat is shown")


def test_a_notebook_s_plots_are_left_out(read):
    plot = {"output_type": "display_data", "data": {"image/png": PICTURE, "text/plain": ["<Figure>"]}}
    table = {"text/html": "<table><tr><th>n<tr><td>7</table>", "text/plain": "<pandas.Styler>"}
    outputs = [
        {"output_type": "stream", "text": ["\x1b[1m42\x1b[0m\n"]},
        plot,
        {"output_type": "execute_result", "data": table},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Sales\n", f"![](data:image/png;base64,{PICTURE})"]},
        {"cell_type": "code", "source": "print(42)", "outputs": outputs},
    ]
    text, notes = read("a.ipynb", json.dumps({"cells": cells}))
    assert text == (
        "[cell 1]\n# Sales\n![](left-out)\n\n[cell 2]\n```\nprint(42)\n```\n[output]\n42\n"
        "[output]\n<Figure>\n[output]\n| n |\n| --- |\n| 7 |"
    )
    assert notes == "a.ipynb has 2 pictures, which no seat is shown: cell 1, cell 2"


@pytest.mark.parametrize(
    ("words", "charset", "transfer"),
    [
        ("Größe: 5 €", "iso-8859-15", "quoted-printable"),
        ("Größe: 5 €", "windows-1252", "8bit"),
        ("価格は五円", "iso-2022-jp", "7bit"),
        ("Цена пять", "koi8-r", "base64"),
        ("Größe: 5 €", "utf-16", "base64"),
    ],
)
def test_a_mail_s_encodings(read, words, charset, transfer):
    body = words.encode(charset)
    mail = EmailMessage()
    mail["Subject"] = words
    mail.set_content(body, "text", "plain", cte=transfer, params={"charset": charset})
    assert read("a.eml", bytes(mail)) == (f"Subject: {words}\n\n{words}", "")


def test_a_mail_s_attachments_are_read_or_noted(read):
    inner, mail = EmailMessage(), EmailMessage()
    inner.set_content("Forwarded words")
    mail.set_content("Open this in a browser")
    mail.add_alternative("<p>10<sup>6</sup>", subtype="html")
    mail.add_attachment(inner)
    mail.add_attachment(sample("word_hidden.docx"), "application", "octet-stream", filename="fee.docx")
    mail.add_attachment(b"\x89PNG\0", "image", "png", filename="shot.png")
    text, notes = read("a.eml", bytes(mail))
    assert text == (
        "10^6\n\n[attached mail]\nForwarded words\n\n[attachment: fee.docx]\nThe fee is 900 euros.\n\n"
        "[attachment that was not read: shot.png]"
    )
    assert "fee.docx has hidden text" in notes and "shot.png is not text" in notes
    assert "cut short" in read("a.eml", bytes(mail)[:-60])[1]


def at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET "


def test_a_pdf_s_raised_text_and_sparse_tables(read):
    head = at(50, 600, "Item") + at(200, 600, "Debit") + at(400, 600, "Credit")
    first = at(50, 700, "10") + at(61.1, 704, "6", 6) + head + at(50, 585, "Tax") + at(400, 585, "7")
    unclear = head + at(50, 585, "Rent") + at(330, 585, "1450")
    text, notes = read("a.pdf", drawn(first + at(200, 570, "12"), unclear))
    assert "10^6\n| Item | Debit | Credit |\n| Tax |  | 7 |\n|  | 12 |  |" in text
    assert text.endswith("Rent 1450")
    assert notes == "a.pdf may have a table whose figures are not under the right columns, on 1 page: 2"


def test_a_pdf_s_own_raised_digits_are_not_flattened(read):
    data = drawn(at(50, 700, "10\xb2 m")).replace(
        b"/Subtype /Type1", b"/Encoding /WinAnsiEncoding /Subtype /Type1"
    )
    check(read("a.pdf", data), "10² m")


def test_a_pdf_s_damaged_field_does_not_cost_its_text(read):
    data = drawn(at(50, 700, "Form"), annotations=["<</Subtype/Widget/FT/Btn/Ff(x)>>"])
    check(read("a.pdf", data), "Form", "is damaged")


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.partition("_")[0] not in ("word", "pdf")])
def test_a_damaged_file_is_read_or_refused_by_name(name):
    dice, data = random.Random(0), sample(name)
    for _ in range(25):
        if data.startswith(b"PK"):
            parts = parts_of(data)
            part = dice.choice(list(parts))
            damaged = zipped(parts | {part: mutated(parts[part], dice)})
        else:
            damaged = mutated(data, dice)
        try:
            assert loaders.extract(damaged, name, limits.INPUT_BYTES).text.strip()
        except UsageError as error:
            assert name in error.message


def test_a_pdf_s_ticks_lists_and_marks(read):
    annotations = [
        "<</Subtype/Widget/FT/Btn/T(encrypted)/V/Yes/AS/Yes>>",
        "<</Subtype/Widget/FT/Btn/T(audited)/AS/Off>>",
        "<</Subtype/Widget/FT/Ch/T(plan)/V(2)/Opt[[(1)(Basic)][(2)(Gold)]]>>",
        "<</Subtype/StrikeOut/T(Legal)/Contents(Drop this)>>",
    ]
    check(
        read("a.pdf", drawn(at(50, 700, "Form"), annotations=annotations)),
        "[field encrypted: ☒]\n[field audited: ☐]\n[field plan: Gold]\n[comment by Legal: Drop this]",
        "struck out, and that is read as it stood, on 1 page: 1",
    )


@pytest.mark.parametrize(
    ("name", "words", "place"),
    [
        ("pptx_rich.pptx", "842", "slide 2"),
        ("xlsx_rich.xlsx", "Premium", "sheet Plan"),
        ("pdf_three_pages.pdf", "Gamma", "page 3"),
    ],
)
def test_a_source_knows_the_place_of_its_words(name, words, place):
    write({name: sample(name)})
    source = compile_spec(load_spec("quick"), "Ship?", context_file=name).sources[1]
    assert str(source.locate(source.text.index(words))) == f"{name}, {place}"


def test_the_report_says_what_was_not_read(start):
    write({"costs.xlsx": sample("xlsx_rich.xlsx")})
    start(write_spec("a", ["one"]), "--context-file", "costs.xlsx")
    assert "has 1 hidden sheet, left out: Old" in Path("run/report.md").read_text()


@pytest.mark.parametrize(
    ("name", "word"), [("pdf_hyphen.pdf", "insurance"), ("pdf_ligature.pdf", "confidentiality")]
)
def test_a_word_that_a_pdf_prints_in_another_shape_can_be_searched_for(start, server, name, word):
    write({f"library/{name}": sample(name)})
    asks(server, a=[f"search {word}"])
    start(research_spec(library=["library"]))
    assert [source["path"] for source in results()[0]["sources"]] == [f"library/{name}"]


@pytest.mark.parametrize(
    ("name", "content", "encoding", "words"),
    [
        ("a.csv", sample("csv_1252.csv"), "cp1252", "Müller’s offer of 1200 €"),
        ("a.csv", sample("csv_932.csv"), "cp932", "髙橋淳,名古屋"),
        ("a.html", "<p>£5".encode("cp1252"), "cp1252", "£5"),
        ("a.eml", "Subject: Price\n\n£5".encode("cp1252"), "cp1252", "£5"),
    ],
)
def test_an_undeclared_encoding_is_never_guessed(council, attempt, name, content, encoding, words):
    refusal = attempt(name, content)
    assert refusal.exit_code == 2 and "--encoding" in refusal.stderr
    flags = ("--dry-run", "--context-file", name, "--encoding", encoding)
    assert words in council("run", "quick", "Ship?", *flags).stdout


def too_much(part):
    return zipped({part: b" " * (limits.UNPACKED_BYTES + 1)})


def attached(name, data):
    mail = EmailMessage()
    mail.add_attachment(data, "application", "octet-stream", filename=name)
    return bytes(mail)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"a.{suffix}", lambda: too_much("a.xml"), "32 MiB") for suffix in ("xlsx", "pptx", "odt", "epub")),
        *((f"a.{suffix}", lambda: b"PK\3\4 torn", "damaged") for suffix in ("xlsx", "pptx", "odt", "epub")),
        ("a.docx", lambda: too_much("word/media/document.xml"), "32 MiB"),
        ("a.eml", lambda: attached("b.docx", too_much("a.xml")), "32 MiB"),
        ("a.pptx", lambda: many_slides(limits.PAGES + 1), "2,001 slides, past the limit of 2,000"),
        ("a.xlsx", lambda: many_sheets(limits.PAGES + 1), "2,001 sheets, past the limit of 2,000"),
        ("a.xlsx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "it is encrypted"),
        ("a.xls", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as .xlsx"),
        ("a.html", lambda: "<p>£5".encode("cp1252"), "--encoding"),
        ("a.html", lambda: "<table><tr>" + "<td colspan=1000>x" * 300, "merged cells"),
        ("a.html", lambda: "<div>word" * 3000, "nested too deeply"),
        ("a.html", lambda: "<script>draw()</script>", "may need a browser"),
        ("a.ipynb", lambda: '{"worksheets": []}', "save it again"),
        ("a.rtf", lambda: "Plain words", "not in Rich Text Format"),
    ],
)
def test_a_refusal_names_the_cause(attempt, name, content, cause):
    done = attempt(name, content())
    assert done.exit_code == 2
    assert name in done.stderr and cause in done.stderr


def test_large_pictures_do_not_count_towards_the_unpacked_size(read):
    parts = parts_of(sample("word_pipe.docx")) | {"word/media/a.png": bytes(limits.UNPACKED_BYTES + 1)}
    check(read("a.docx", zipped(parts)), "| Mode | Price |")


@pytest.fixture
def site():
    pages = {
        "/plan": (302, {"Location": "/login?next=private"}, b""),
        "/login": (200, {"Content-Type": "text/html"}, b"<h1>Welcome</h1><input type=password>"),
        "/wiki": (302, {"Location": "/sso"}, b""),
        "/sso": (200, {"Content-Type": "text/html"}, b"<script>go()</script>"),
        "/docs": (301, {"Location": "/docs/"}, b""),
        "/docs/": (200, {"Content-Type": "text/html; charset=shift_jis"}, "<p>価格".encode("cp932")),
        "/a.csv": (200, {"Content-Type": "text/csv; charset=windows-1252"}, "Tea,£5".encode("cp1252")),
        "/a.xlsx": (200, {"Content-Type": "application/zip"}, sample("xlsx_uncached.xlsx")),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = pages[self.path.partition("?")[0]]
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def test_a_redirect_to_a_sign_in_page_is_noted(read, attempt, site):
    _, notes = read(f"{site}/plan")
    assert f"{site}/plan redirects to {site}/login, which looks like a sign-in page" in notes
    assert "private" not in notes
    done = attempt(f"{site}/wiki")
    assert done.exit_code == 2 and "looks like a sign-in page" in done.stderr


def test_a_server_s_charset_and_a_vague_media_type(read, site):
    assert read(f"{site}/docs") == ("価格", "")
    assert read(f"{site}/a.csv") == ("Tea,£5", "")
    assert "| Item | Cost |" in read(f"{site}/a.xlsx")[0]


def test_a_plug_in_wins_over_a_built_in_reader(read, project, monkeypatch, request):
    write(
        {
            "lib/own_rtf.py": "from council_flow import Loader\n\n\nclass Own(Loader):\n"
            "    def load(self, data, name, notice):\n        notice('Mine')\n        return 'My text'\n",
            "lib/own-1.dist-info/METADATA": "Name: own\nVersion: 1\n",
            "lib/own-1.dist-info/entry_points.txt": "[council_flow.loaders]\nrtf = own_rtf:Own\n",
        }
    )
    monkeypatch.syspath_prepend(project / "lib")
    loaders._plugins.cache_clear()
    request.addfinalizer(loaders._plugins.cache_clear)
    assert read("rtf.rtf") == ("My text", "Mine")


def test_a_command_that_reads_no_document_imports_no_reader_s_library():
    write({"notes.md": "Notes.", "a.pdf": pdf("Text.")})

    def imported(name):
        command = ["-X", "importtime", "-m", "council_flow", "run", "quick", "Ship?", "--dry-run"]
        done = subprocess.run(
            [sys.executable, *command, "--context-file", name], capture_output=True, text=True, check=True
        )
        modules = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
        return modules & {"anydoc", "html_to_markdown", "lxml", "openpyxl", "pypdf", "pypdfium2"}

    assert imported("notes.md") == set()
    assert "pypdf" in imported("a.pdf")
