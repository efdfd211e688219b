"""Read a PDF page by page, with what is filled into its forms and written in its margins."""

import io
import logging
import re
import unicodedata
from collections import defaultdict
from typing import Any

import pypdf
from msgspec.structs import replace

from council_flow import limits
from council_flow.errors import LimitError, option_name
from council_flow.records.pictures import Picture
from council_flow.sources.readers import InputFile, NotText, marks
from council_flow.sources.readers.pdf_inspection import Inspector
from council_flow.sources.readers.pdf_layout import Layout
from council_flow.sources.readers.pdf_size import require_small
from council_flow.text import count, some_of

_PRINTED_FORMS = re.compile("[\u2f00-\u2fd5\ufb00-\ufdcf\ufe70-\ufefc]+")
"""Ligatures and other shapes of ordinary letters. Normalising all the text would also turn 10² into 102."""
_NOT_ASCII_TEXT = re.compile(r"[^\n -~]")
_LITTLE_TEXT = 300
"""A page that is filled by a picture and has fewer characters than this may be a scan with a stamp."""
_NOTES = {
    "blank": "has no text on {pages}, which may be scanned: {numbers}",
    "scanned": "has little text beside a large picture on {pages}, which may be scanned: {numbers}",
    "unreadable": "has fonts that do not say what their letters are, so {pages} could not be read: {numbers}",
    "unmapped": "has fonts that do not say what their letters are, so {pages} may be misread: {numbers}",
    "picture": "has pictures, which no seat is shown, on {pages}: {numbers}",
    "table": "may have a table whose figures are not under the right columns, on {pages}: {numbers}",
    "struck": "has text that a reader struck out, and that is read as it stood, on {pages}: {numbers}",
    "damaged": "is damaged, so that a picture, a field or a comment may be missed on {pages}: {numbers}",
    "attachment": "has attached files, which no seat is shown, on {pages}: {numbers}",
}
_SHOWN_AS_PICTURES = {"blank", "scanned", "unreadable"}
"""The keys of `_NOTES` for a page whose text is not what a reader would see on it."""


def read(file: InputFile) -> str:
    """Return each page under a line `[page N]`.

    What may be missing or misread is noted on the file, and scanned pages are added to its `pictures` if
    those are wanted. Refuses a PDF that needs a password, gives neither text nor a picture, or is past the
    limits on pages and unpacked size.
    """
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each slip that it gets past.
    reader = pypdf.PdfReader(io.BytesIO(file.data))
    # A PDF that only forbids printing or editing opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise NotText(file.name, "it is encrypted", "open it with its password, and save a copy without one")
    file.require_pages(len(reader.pages), "pages")
    require_small(file, reader)
    texts = []
    flagged_pages = defaultdict(list)
    scanned_pages = []
    with Inspector(file.data) as inspector:
        for index, page in enumerate(reader.pages):
            text, flags = _read_page(page, index, inspector)
            texts.append(text)
            for flag in flags:
                flagged_pages[flag].append(str(index + 1))
            if flags & _SHOWN_AS_PICTURES:
                scanned_pages.append(index)
        _add_pictures(file, inspector, scanned_pages, has_text=any(texts))
    if not (any(texts) or file.pictures):
        fix = "run it through OCR first"
        if file.wanted_pictures != "all":
            fix += f", or name it with {option_name('context_file')}, which shows its pages as pictures"
        raise NotText(file.name, "it is a scan, or has no text for another reason", fix)
    for flag, note in _NOTES.items():
        numbers = flagged_pages[flag]
        if numbers:
            file.note(note.format(pages=count(len(numbers), "page"), numbers=some_of(numbers)))
    if file.pictures:
        numbers = [str(picture.page) for picture in file.pictures]
        file.note(
            f"has {count(len(numbers), 'page')} that only a model which can see is shown: {some_of(numbers)}"
        )
    if "/XFA" in _entry(reader.root_object, "/AcroForm", {}):
        file.note("is an XFA form, and what was filled in may be missing: print it to a PDF")
    if "/EmbeddedFiles" in _entry(reader.root_object, "/Names", {}):
        file.note_unseen("attached file", list(reader.attachments))
    return "\n".join(f"[page {number}]\n{text}\n" for number, text in enumerate(texts, 1))


def _add_pictures(file: InputFile, inspector: Inspector, indexes: list[int], *, has_text: bool) -> None:
    """Add the pages at these indexes to the file's `pictures`, if those are wanted.

    If they cannot all be shown, a PDF that has text gets a note and no pictures. Any other is refused.
    """
    is_wanted = file.wanted_pictures == "all" or (file.wanted_pictures == "pages" and has_text)
    if not (is_wanted and indexes):
        return
    try:
        pictures = _pictures_of(file.name, inspector, indexes)
    except Exception as error:  # PDFium can raise anything on a damaged file.
        if not has_text:
            raise
        why = error.message if isinstance(error, LimitError) else "they are damaged"
        file.note(f"has pages that cannot be shown as pictures: {why}")
        return
    file.pictures += [replace(picture, optional=has_text) for picture in pictures]


def _pictures_of(name: str, inspector: Inspector, indexes: list[int]) -> list[Picture]:
    """Draw the pages at these indexes, leaving out empty ones. Raises `LimitError` past a limit."""
    from council_flow.sources.readers.picture import encoded, too_many_pixels

    fix = "export only the pages that matter, or run it through OCR first"
    pages = [index for index in indexes if not inspector.is_empty(index)]
    if len(pages) > limits.PICTURES:
        message = f"{name} has {len(pages):,} scanned pages, past the limit of {limits.PICTURES} pictures"
        raise LimitError(message, fix)
    pictures = []
    for index in pages:
        if inspector.most_pixels(index) > limits.PICTURE_PIXELS:
            raise too_many_pixels(f"page {index + 1} of {name}")
        pictures.append(replace(encoded(inspector.drawn(index), try_png=False), page=index + 1))
    return pictures


def _read_page(page: pypdf.PageObject, index: int, inspector: Inspector) -> tuple[str, set[str]]:
    """Return a page's text with its fields and comments, and the keys of `_NOTES` that apply to it."""
    layout = Layout()
    text = layout.restore(page.extract_text(visitor_text=layout.add)).strip()
    text = _PRINTED_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    flags = {"table"} if layout.has_unclear_table else set()
    # A damaged picture, font or annotation is no reason to refuse the text that pypdf could read.
    try:
        text = _inspect(page, index, inspector, text, layout, flags)
    except Exception:
        flags.add("damaged")
    lines = [text]
    for reference in _entry(page, "/Annots", ()):
        try:
            lines.append(_annotation(reference.get_object(), flags))
        except Exception:
            flags.add("damaged")
    return "\n".join(filter(None, lines)), flags


def _inspect(
    page: pypdf.PageObject, index: int, inspector: Inspector, text: str, layout: Layout, flags: set[str]
) -> str:
    """Add to `flags` the keys of `_NOTES` for a page whose text may not be all that it shows.

    Returns `text` unchanged, or a placeholder if the page's fonts make it unreadable.
    """
    if not text:
        flags.add("blank")
        return text
    if "/XObject" in _entry(page, "/Resources", {}) or len(text) < _LITTLE_TEXT:
        share = inspector.picture_share(index)
        if share > 0.5 and len(text) < _LITTLE_TEXT:
            flags.add("scanned")
        elif share > 0.02:  # Less is a logo or an icon.
            flags.add("picture")
    share = inspector.unmapped_share(index) if layout.has_font_without_map else 0
    # Such a font's codes are often those of ASCII all the same, and the text is then worth keeping.
    if share > 0.5 and len(_NOT_ASCII_TEXT.findall(text)) > len(text) / 10:
        flags.add("unreadable")
        return "[this page could not be read]"
    if share:
        flags.add("unmapped")
    return text


def _annotation(annotation: Any, flags: set[str]) -> str:
    """Format a form's field or a reader's comment, or return "" for any other annotation.

    A strike-out, a redaction or an attached file cannot be shown as text, so it adds a key to `flags`.
    """
    kind = _entry(annotation, "/Subtype", "")
    if kind in ("/StrikeOut", "/Redact"):
        flags.add("struck")
    elif kind == "/FileAttachment":
        flags.add("attachment")
    if kind == "/Widget":
        return _form_field(annotation)
    if kind in ("/Link", "/Popup") or not _text(annotation, "/Contents"):
        return ""
    return marks.comment(_text(annotation, "/T"), _text(annotation, "/Contents"))


def _form_field(widget: Any) -> str:
    """Format a field of a form with its value, as `[field amount: 86400 euros]`.

    Returns "" for a push button, and for an empty field that is no checkbox or radio button.
    """
    name = widget.get_inherited("/TU", "") or widget.get_inherited("/T", "")
    kind, value = widget.get_inherited("/FT"), widget.get_inherited("/V")
    if kind == "/Btn":
        if int(widget.get_inherited("/Ff", 0)) & 1 << 16:  # A button to push holds nothing.
            return ""
        state = _entry(widget, "/AS", value or "/Off")
        # Each button of a group is known by the name of its state when it is on.
        states = _entry(_entry(widget, "/AP", {}), "/N", {})
        labels = [label[1:] for label in states if label != "/Off"] if "/T" not in widget else []
        return marks.aside(f"field {name}", " ".join([marks.tick(state != "/Off"), *labels[:1]]))
    if not value:
        return ""
    if kind == "/Sig":
        return marks.aside(f"field {name}", "signed")
    # A list may store a code, and show other words for it.
    options = [option.get_object() for option in widget.get_inherited("/Opt", ())]
    shown = {_as_text(option[0]): _as_text(option[1]) for option in options if isinstance(option, list)}
    values = [_as_text(item) for item in (value if isinstance(value, list) else [value])]
    return marks.aside(f"field {name}", ", ".join(shown.get(item, item) for item in values))


def _entry(dictionary: Any, key: str, default: Any) -> Any:
    """Look up a key of a PDF dictionary, following a reference.

    Returns `default` if the dictionary or the value is null or absent.
    """
    if not isinstance(dictionary, dict) or key not in dictionary:
        return default
    value = dictionary[key]
    return default if isinstance(value, pypdf.generic.NullObject) else value


def _text(dictionary: Any, key: str) -> str:
    """Return the stripped text under a key of a PDF dictionary, or "" if there is none."""
    return _as_text(_entry(dictionary, key, pypdf.generic.TextStringObject(""))).strip()


def _as_text(value: Any) -> str:
    """Convert a PDF value to a string, following a reference and decoding a stream. Null gives no text."""
    value = value.get_object()
    if isinstance(value, pypdf.generic.StreamObject):
        value = pypdf.generic.create_string_object(value.get_data())
    return "" if isinstance(value, pypdf.generic.NullObject) else str(value)
