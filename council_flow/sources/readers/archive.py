"""The ZIP archive of XML parts that an Office, OpenDocument or EPUB file is."""

import io
import posixpath
import zipfile
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from council_flow.sources.readers import InputFile, NotText

Element = etree._Element  # noqa: SLF001

_OLE = b"\xd0\xcf\x11\xe0"
"""How the container starts in which Office keeps an encrypted file, and kept every file before 2007."""
_NEVER_OPENED = (
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".emf", ".wmf", ".wdp", ".svm"),
    *(".mp3", ".m4a", ".wav", ".mp4", ".m4v", ".mov", ".wmv", ".avi"),
    *(".odttf", ".fntdata", ".ttf", ".otf", ".woff", ".woff2"),
)
"""Pictures, sound, film and fonts, which do not count towards the unpacked size."""
_LARGEST_UNTOUCHED = 1024 * 1024
"""Up to this many bytes of them are quicker to leave in the archive than to take out."""


class Relationship(NamedTuple):
    """A link from one part of an Office file to another."""

    id: str
    kind: str
    """The last word of its type, such as `header` or `slide`."""
    part: str


class Archive:
    """A file's parts. A reader edits those in which anydoc would misread something, and packs them again."""

    def __init__(self, file: InputFile, suffix: str) -> None:
        """Open a file as a ZIP archive. Refuses one that is encrypted, in the old format or too large.

        The size that counts is the unpacked one. `suffix` is the format that a refusal tells the user to save
        it in.
        """
        if file.data.startswith(_OLE):
            fix = f"open it, and save it as .{suffix} with no password"
            raise NotText(file.name, "it is encrypted, or in Office's older format", fix)
        self._data = file.data
        self._zip = zipfile.ZipFile(io.BytesIO(file.data))
        self._changed: dict[str, bytes] = {}
        # Office takes a part's name in either case.
        self._entries = {entry.filename.lower(): entry for entry in self._zip.infolist()}
        self._unopened_bytes = 0
        unpacked_bytes = 0
        for entry in self._zip.infolist():
            if entry.filename.lower().endswith(_NEVER_OPENED):
                self._unopened_bytes += entry.file_size
            else:
                unpacked_bytes += entry.file_size
        # The stated sizes can be trusted, since `zipfile` never unpacks more than that.
        file.require_unpacked(unpacked_bytes)

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._entries

    def parts(self) -> list[str]:
        """List the names of all parts, in lower case."""
        return list(self._entries)

    def read(self, part: str) -> bytes:
        """Unpack a part. A picture, sound, film or font comes back empty.

        It gives the original bytes, whatever `replace` was given. Raises `ValueError` if the part is missing.
        """
        if part not in self:
            raise ValueError(f"its part {part} is missing")
        if part.lower().endswith(_NEVER_OPENED):
            return b""
        entry = self._entries[part.lower()]
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size)

    def xml(self, part: str) -> Element:
        """Parse a part's original bytes into a new tree. Edits to it are kept only if given to `replace`."""
        return parse_xml(self.read(part))

    def replace(self, part: str, content: Element | bytes) -> None:
        """Give a part, which may be new, the content that `pack` is to write."""
        name = self._entries[part.lower()].filename if part in self else part
        self._changed[name] = (
            content if isinstance(content, bytes) else etree.tostring(content, encoding="utf-8")
        )

    def relationships(self, part: str, *kinds: str) -> list[Relationship]:
        """List the parts that a part links to: all, or those of some kinds. The file itself is part ""."""
        if relationships_part(part) not in self:
            return []
        found = []
        for link in self.xml(relationships_part(part)).iter("{*}Relationship"):
            kind = link.get("Type", "").rpartition("/")[2]
            target = resolve(part, link.get("Target", ""))
            if (not kinds or kind in kinds) and link.get("TargetMode") != "External":
                found.append(Relationship(link.get("Id", ""), kind, target))
        return found

    def main_part(self, usual: str) -> str:
        """Return the name of the part that holds an Office file's body, or `usual` if the file names none."""
        links = self.relationships("", "officeDocument")
        return links[0].part if links else usual

    def pack(self) -> bytes:
        """Return the file with its edits. Large pictures are emptied, so that anydoc never unpacks them."""
        if not self._changed and self._unopened_bytes <= _LARGEST_UNTOUCHED:
            return self._data
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_STORED) as archive:
            for entry in self._entries.values():
                if entry.filename not in self._changed:
                    archive.writestr(entry.filename, self.read(entry.filename))
            for part, content in self._changed.items():
                archive.writestr(part, content)
        return packed.getvalue()


def parse_xml(xml: bytes) -> Element:
    """Parse XML. No entity is expanded, and nothing is fetched."""
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True))


def relationships_part(part: str) -> str:
    """Name the part that lists another part's relationships."""
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def resolve(part: str, target: str) -> str:
    """Name the part that a link in another part points to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(target))).lstrip("/")


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """Read an attribute in whichever namespace, since Office's strict format has namespaces of its own."""
    if element is not None:
        for key, value in element.items():
            if key.rpartition("}")[2] == name:
                return value
    return default


def relationship_id(element: Element) -> str:
    """Read the `r:id` of an element, and not the plain `id` that a slide also has. It is empty if absent."""
    return next((value for key, value in element.items() if key.endswith("}id")), "")


def text_of(element: Element) -> str:
    """Join the text of an Office element's runs, with a space between paragraphs and for each break."""
    pieces = []
    for node in element.iter("{*}t", "{*}p", "{*}tab", "{*}ptab", "{*}br"):
        pieces.append(node.text or "" if local_name(node) == "t" else " ")
    return " ".join("".join(pieces).split())


def local_name(element: Element) -> str:
    """Return an element's tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def replace_with_text(element: Element, text: str = "") -> None:
    """Take an element out of its parent, and leave some text in its place."""
    parent, previous = element.getparent(), element.getprevious()
    if parent is None:
        return
    text += element.tail or ""
    if text and previous is not None:
        previous.tail = (previous.tail or "") + text
    elif text:
        parent.text = (parent.text or "") + text
    parent.remove(element)


def surround(element: Element, before: str, after: str) -> None:
    """Put text at the start and at the end of an element's content."""
    element.text = before + (element.text or "")
    if len(element):
        element[-1].tail = (element[-1].tail or "") + after
    else:
        element.text += after
