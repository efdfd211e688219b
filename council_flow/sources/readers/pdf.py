"""The text of a PDF, page by page."""

import io
import logging

from council_flow import limits
from council_flow.errors import LimitError
from council_flow.sources.readers import InputFile, NotText
from council_flow.text import count, some_of


def read(file: InputFile) -> str:
    data, name, notice = file.data, file.name, file.notes.append
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each slip that it gets past.
    reader = pypdf.PdfReader(io.BytesIO(data))
    # A PDF that only forbids printing or editing opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise NotText(name, "it is encrypted", "open it with its password, and save a copy without one")
    if len(reader.pages) > limits.PAGES:
        message = f"{name} has {len(reader.pages):,} pages, past the limit of {limits.PAGES:,}"
        raise LimitError(message, "split it, or export only the pages that matter")
    pages, unpacked = [], 0
    for page in reader.pages:
        unpacked += len(contents.get_data()) if (contents := page.get_contents()) is not None else 0
        if unpacked > limits.UNPACKED_BYTES:
            message = f"{name} unpacks to more than the limit of {limits.UNPACKED_BYTES // limits.MIB} MiB"
            raise LimitError(message, "split it, or export only the pages that matter")
        pages.append(page.extract_text().strip())
    if not any(pages):
        raise NotText(name, "it is a scan, or has no text for another reason", "run it through OCR first")
    if blank := [str(number) for number, text in enumerate(pages, 1) if not text]:
        notice(f"{name} has no text on {count(len(blank), 'page')}, which may be scanned: {some_of(blank)}")
    return "\n".join(f"[page {number}]\n{text}\n" for number, text in enumerate(pages, 1))
