"""Documents for the tests, written by the libraries that people's programs use."""

import io
import zipfile
from pathlib import Path

import docx
import openpyxl
import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf(*pages, password=None):
    """A PDF with a line of text on each page. An empty text gives a page as a scanner leaves it."""
    writer = pypdf.PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    for text in pages:
        page = writer.add_blank_page(600, 800)
        if text:
            fonts = DictionaryObject({NameObject("/F1"): font})
            page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
            stream = DecodedStreamObject()
            stream.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
            page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def word(before, rows, after):
    """A Word file with a table between two paragraphs."""
    document = docx.Document()
    document.add_paragraph(before)
    table = document.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.add_paragraph(after)
    document.save(file := io.BytesIO())
    return file.getvalue()


def sample(name):
    """The bytes of one of the small files in tests/sources/documents, whose contents are made up."""
    return (Path(__file__).parent / "documents" / name).read_bytes()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(name, part, old, new, added=()):
    """A sample with one text replaced in one of its parts, and any further parts."""
    parts = parts_of(sample(name))
    assert old.encode() in parts[part]
    parts[part] = parts[part].replace(old.encode(), new.encode(), 1)
    return zipped(parts | dict(added))


def word_of(body):
    """A Word file around some XML. It has a numbered list 1, and Word's usual prefixes."""
    office = "http://schemas.openxmlformats.org"
    prefixes = (
        f'xmlns:w="{office}/wordprocessingml/2006/main" xmlns:m="{office}/officeDocument/2006/math" '
        f'xmlns:r="{office}/officeDocument/2006/relationships" xmlns:v="urn:schemas-microsoft-com:vml"'
    )
    document = f"<w:document {prefixes}><w:body>{body}</w:body></w:document>"
    return zipped(parts_of(sample("word_clause_numbers.docx")) | {"word/document.xml": document})


def workbook(**sheets):
    """A workbook with some rows on each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(document):
    """The bytes of a workbook or a Word document."""
    document.save(file := io.BytesIO())
    return file.getvalue()


def drawn(*pages, annotations=()):
    """A PDF whose pages hold these drawing operators, with the font /F1."""
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(*["x"] * len(pages))))
    for page, operators in zip(writer.pages, pages, strict=True):
        stream = DecodedStreamObject()
        stream.set_data(operators.encode("latin-1"))
        page.replace_contents(stream)
    for source in annotations:
        writer.add_annotation(0, DictionaryObject.read_from_stream(io.BytesIO(source.encode()), None))
    writer.write(file := io.BytesIO())
    return file.getvalue()


def many_slides(number):
    entries = '<p:sldId id="900" r:id="none"/>' * (number - 3)
    return edited("pptx_rich.pptx", "ppt/presentation.xml", "</p:sldIdLst>", f"{entries}</p:sldIdLst>")


def many_sheets(number):
    entries = '<sheet name="More" sheetId="9" r:id="rId1"/>' * (number - 2)
    return edited("xlsx_rich.xlsx", "xl/workbook.xml", "</sheets>", f"{entries}</sheets>")
