"""Measuring a PDF before its pages are read, which takes seconds. `text_size` says what a count may hold."""

import re

import pypdf

from council_flow.sources.readers import InputFile

_STRING = re.compile(rb"(?<!\\)\(((?:[^()\\]++|\\.)*+)\)")
_PROPERTY = re.compile(rb"/\w++\s*+" + _STRING.pattern)
"""A string that describes what is drawn, such as `/ActualText (...)`."""
_ESCAPE = re.compile(rb"\\(?:[0-7]{1,3}|.)")
_INLINE_PICTURE = re.compile(rb"\bBI\s*/")
_NOT_PRINTABLE = bytes([*range(0x20), *range(0x7F, 0x100)])


def require_small(file: InputFile, reader: pypdf.PdfReader) -> None:
    """Refuse a PDF that unpacks to too much or holds too much text."""
    pages = []
    unpacked_bytes = 0
    for page in reader.pages:
        contents = page.get_contents()
        pages.append(b"" if contents is None else contents.get_data())
        unpacked_bytes += len(pages[-1])
        file.require_unpacked(unpacked_bytes)
    if unpacked_bytes > file.text_limit:  # A page's text is a part of its contents.
        file.require_text_size(sum(map(_strings_size, pages)))


def _strings_size(contents: bytes) -> int:
    """Count the plain characters in the strings that a page draws, with one for each gap between words.

    Hexadecimal strings are left out. Most take four bytes for a letter, so a PDF with too much text in them
    is usually past the limit on its unpacked size.
    """
    if _INLINE_PICTURE.search(contents):  # Its bytes could pass for strings.
        return 0
    drawn = _STRING.findall(_PROPERTY.sub(b"", contents))
    strings = _ESCAPE.sub(b"", b"".join(drawn))
    return len(b" ".join(strings.translate(None, _NOT_PRINTABLE).split()))
