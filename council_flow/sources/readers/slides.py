"""Read a PowerPoint file: each slide that is not hidden, with its tables, charts, notes and comments."""

import posixpath
import re
from collections import defaultdict
from copy import deepcopy
from xml.sax.saxutils import escape

from anydoc import Block
from lxml import etree

from council_flow.sources.readers import InputFile, blocks, marks
from council_flow.sources.readers.archive import (
    Archive,
    Element,
    relationship_id,
    relationships_part,
    replace_with_text,
    text_of,
)
from council_flow.sources.readers.text_size import tree_size
from council_flow.text import count, some_of

_SLIDE_MARK = re.compile(r"\[(slide \d+)\]")
_DIVIDER = """<p:sld xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main"
xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><p:cSld><p:spTree><p:sp><p:txBody>{}</p:txBody>
</p:sp></p:spTree></p:cSld></p:sld>"""
_UNSEEN = {"chartEx": "chart", "oleObject": "embedded file", "package": "embedded file", "media": "recording"}
"""What the user is told for each kind of part that anydoc does not read."""


def read(file: InputFile) -> str:
    """Return each slide's text under a line `[slide N]`, or "" if no slide has any.

    A hidden slide is left out with a note, but still counts in the numbering, as in PowerPoint.
    """
    archive = Archive(file, "pptx")
    main = archive.main_part("ppt/presentation.xml")
    presentation = archive.xml(main)
    entries = presentation.findall("{*}sldIdLst/{*}sldId")
    file.require_pages(len(entries), "slides")
    parts = {link.id: link.part for link in archive.relationships(main)}
    links = archive.xml(relationships_part(main))
    hidden_slides = []
    text_bytes = 0
    unseen: defaultdict[str, list[str]] = defaultdict(list)
    for number, entry in enumerate(entries, 1):
        part, place = parts[relationship_id(entry)], f"slide {number}"
        slide = archive.xml(part)
        if slide.get("show") in ("0", "false"):
            hidden_slides.append(str(number))
            replace_with_text(entry)
            continue
        unseen["hidden shape"] += [place] * _remove_hidden_shapes(slide)
        text_bytes += _text_size(slide)
        file.require_text_size(text_bytes)
        _mark_runs(slide)
        archive.replace(part, slide)
        divider_lines = [f"[{place}]"]
        for link in archive.relationships(part):
            if link.kind == "notesSlide":
                notes = archive.xml(link.part)
                _mark_runs(notes)
                archive.replace(link.part, notes)
            elif link.kind == "comments":
                divider_lines += _comments(archive.xml(link.part))
            elif link.kind in _UNSEEN:
                unseen[_UNSEEN[link.kind]].append(place)
        # anydoc does not say where a slide begins, so a slide that says so is put before each.
        divider = f"divider{number}"
        archive.replace(posixpath.join(posixpath.dirname(main), f"{divider}.xml"), _slide_of(divider_lines))
        _list_before(entry, divider, links)
    archive.replace(main, presentation)
    archive.replace(relationships_part(main), links)

    if hidden_slides:
        file.note(f"has {count(len(hidden_slides), 'hidden slide')}, left out: {some_of(hidden_slides)}")
    for noun, places in unseen.items():
        file.note_unseen(noun, places)
    text = _SlideWriter(file, blocks.parse(file, archive.pack(), "pptx")).write()
    return text if _SLIDE_MARK.sub("", text).strip() else ""


class _SlideWriter(blocks.Writer):
    def block(self, block: Block) -> str:
        """Format a block, with a quotation as the speaker's notes. A line `[slide N]` also sets `place`."""
        if block.kind == "block_quote":  # This is how anydoc gives the notes.
            return marks.aside("speaker's notes", self.blocks(block.blocks))
        text = super().block(block)
        mark = _SLIDE_MARK.fullmatch(text)
        if mark:
            self.place = mark[1]
        return text


def _text_size(slide: Element) -> int:
    """Count the bytes of a slide's text, without its margins or what is stored again for older programs."""
    unshown = list(slide.iter("{*}Fallback"))
    for placeholder in slide.iter("{*}ph"):
        if placeholder.get("type") in ("hdr", "ftr", "dt", "sldNum"):
            unshown += placeholder.iterancestors("{*}sp")
    skipped = {text for element in unshown for text in element.iter("{*}t")}
    return sum(tree_size(text) for text in slide.iter("{*}t") if text not in skipped)


def _slide_of(lines: list[str]) -> Element:
    """Build the XML of a slide that holds these lines, one paragraph each."""
    paragraphs = [f"<a:p><a:r><a:t>{escape(line)}</a:t></a:r></a:p>" for line in lines]
    return etree.fromstring(_DIVIDER.format("".join(paragraphs)))


def _list_before(entry: Element, name: str, links: Element) -> None:
    """Add the slide in the part `NAME.xml` to the presentation, just before the slide of `entry`."""
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide"
    etree.SubElement(links, links[0].tag, Id=name, Type=kind, Target=f"{name}.xml")
    new_entry = deepcopy(entry)
    for key in new_entry.attrib:
        if key.endswith("}id"):
            new_entry.set(key, name)
    entry.addprevious(new_entry)


def _remove_hidden_shapes(slide: Element) -> int:
    """Remove a slide's hidden shapes from its tree, and return how many there were."""
    hidden = [names for names in slide.iter("{*}cNvPr") if names.get("hidden") in ("1", "true")]
    for names in hidden:
        _, shape, *_ = names.iterancestors()
        replace_with_text(shape)
    return len(hidden)


def _mark_runs(root: Element) -> None:
    """Mark the text of each raised or lowered run in the tree as a superscript or a subscript."""
    for properties in root.iter("{*}rPr"):
        height = float(properties.get("baseline", "0").removesuffix("%"))
        for text in properties.itersiblings("{*}t"):
            if height > 0:
                text.text = marks.raised(text.text or "")
            elif height < 0:
                text.text = marks.lowered(text.text or "")


def _comments(root: Element) -> list[str]:
    """Format a slide's comments. Older ones hold plain text, and newer ones hold runs and replies."""
    texts = [plain.text or "" for plain in root.iter("{*}text")]
    texts += [text_of(body) for body in root.iter("{*}txBody")]
    return [marks.comment(None, text) for text in texts]
