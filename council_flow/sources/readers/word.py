"""The text of a Word file as Markdown, with its tables, lists and footnotes, and tracked changes accepted."""

import io
import zipfile

from council_flow import limits
from council_flow.errors import LimitError
from council_flow.sources.readers import InputFile, NotText
from council_flow.sources.web import html_as_markdown
from council_flow.text import count

_OLE = b"\xd0\xcf\x11\xe0"
"""How the container starts in which Word keeps an encrypted file, and kept every file before 2007."""


def read(file: InputFile) -> str:
    data, name, notice = file.data, file.name, file.notes.append
    import mammoth

    if data.startswith(_OLE):
        fix = "open it in Word, and save it as .docx with no password"
        raise NotText(name, "it is encrypted, or in Word's older format", fix)
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    # `zipfile` never unpacks more than a part's stated size, and pictures are never opened.
    read = (part for part in parts if not part.filename.startswith("word/media/"))
    if sum(part.file_size for part in read) > limits.UNPACKED_BYTES:
        message = f"{name} unpacks to more than the limit of {limits.UNPACKED_BYTES // limits.MIB} MiB"
        raise LimitError(message, "split it")
    pictures: list[object] = []

    def leave_out(picture: object) -> list[object]:
        pictures.append(picture)
        return []

    html = mammoth.convert_to_html(io.BytesIO(data), convert_image=leave_out).value
    if pictures:
        notice(f"{name} has {count(len(pictures), 'picture')}, which no seat is shown")
    return html_as_markdown(html)
