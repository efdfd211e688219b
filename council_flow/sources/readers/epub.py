"""Read an EPUB book, whose chapters are web pages."""

from council_flow.sources.readers import InputFile, NotText
from council_flow.sources.readers.archive import Archive, resolve
from council_flow.sources.readers.html import PageReader
from council_flow.sources.readers.html_styles import styles_in

_ENCRYPTION = "META-INF/encryption.xml"


def read(file: InputFile) -> str:
    """Return the chapters as one Markdown text, in their reading order. Refuses an encrypted book."""
    archive = Archive(file, "epub")
    chapters = _chapters(archive)
    if _ENCRYPTION in archive:
        # Books that anyone may read list their fonts here.
        references = archive.xml(_ENCRYPTION).iter("{*}CipherReference")
        if any(resolve("", reference.get("URI", "")) in chapters for reference in references):
            raise NotText(file.name, "it is encrypted", "give a copy that has no copy protection")
    reader = PageReader(file)
    for part in archive.parts():
        if part.endswith(".css"):
            reader.shared_styles |= styles_in(archive.read(part).decode("latin-1"))
    texts = [reader.convert(archive.read(chapter), place=chapter) for chapter in chapters]
    reader.report()
    return "\n".join(filter(None, texts))


def _chapters(archive: Archive) -> list[str]:
    """List the names of the parts that hold the book's chapters, in their reading order."""
    contents = archive.xml("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path", "")
    book = archive.xml(contents)
    parts = {item.get("id"): resolve(contents, item.get("href", "")) for item in book.iter("{*}item")}
    return list(dict.fromkeys(parts[entry.get("idref")] for entry in book.iter("{*}itemref")))
