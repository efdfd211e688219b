"""Read Rich Text Format.

anydoc follows bold and italic type through RTF's nested groups, but not raised, hidden or deleted text, and
it skips headers and comments. Bold and italic type are not written out, so their control words are lent:
raised text reaches anydoc as bold, hidden and deleted text as italic, and a header or comment as a footnote.
"""

import re

from anydoc import Document, Style

from council_flow.sources.readers import InputFile, NotText, blocks, marks

_ASIDE = "\ufdd3"
"""What opens a footnote that stands for a header, a footer or a comment."""
_CONTROL_WORD = re.compile(
    rb"\\\\|(?:\\\*\s*)?\\(b|i|super|nosupersub|up|sub|v|deleted|(?:header|footer)[lrf]?|annotation)"
    rb"(?![a-zA-Z])(-?\d+)? ?"
)
"""The control words that are rewritten. An escaped backslash is matched too, so that it is passed over."""
_UNSEEN = {
    "checkbox or drop-down list": rb"FORMCHECKBOX|FORMDROPDOWN",
    "embedded file": rb"\\objdata(?![a-z])",
}


def read(file: InputFile) -> str:
    """Return the text, with its headers, footers and comments where they are stored."""
    data = file.data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not data.startswith(rb"{\rtf"):
        raise NotText(file.name, "it is not in Rich Text Format", "give it the suffix of its real format")
    file.require_unpacked(len(data) - _picture_bytes(data))
    writer = _RtfWriter(file, blocks.parse(file, _CONTROL_WORD.sub(_lend, data), "rtf"))
    text = writer.write()
    groups = re.sub(rb"\\[\\{}]", b"", data)  # An escaped brace is text.
    # Raw binary data may hold any braces.
    if groups.count(b"{") > groups.count(b"}") and rb"\bin" not in groups:
        file.note("seems to be cut short, so its end may be missing")
    if re.search(rb"\\(deleted|revised)(?![a-z0])", data):
        file.note_tracked_changes()
    if writer.left_text_out and re.search(rb"\\v(?![a-z0])", data):
        file.note_hidden_text()
    for noun, sign in _UNSEEN.items():
        file.note_unseen(noun, [""] * len(re.findall(sign, data)))
    return text


def _picture_bytes(data: bytes) -> int:
    """Measure the long stretches of hexadecimal digits, which are pictures."""
    return sum(match.end() - match.start() for match in re.finditer(rb"(?:[0-9a-fA-F]{64,}\s*)++", data))


def _lend(match: re.Match[bytes]) -> bytes:
    """Rewrite a control word that the parser ignores as one that it reports.

    Bold then marks raised text, italics mark hidden text, and a footnote holds a comment, header or footer.
    """
    if match[1] is None:
        return match[0]
    word, is_off = match[1].decode(), match[2] == b"0"
    if word in ("b", "i"):
        replacement = r"\ul0 "  # It does nothing, but still ends the control word before it.
    elif word in ("super", "up", "nosupersub"):
        replacement = r"\b0 " if is_off or word == "nosupersub" else r"\b "
    elif word in ("v", "deleted"):
        replacement = r"\i0 " if is_off else r"\i "
    elif word == "sub":
        replacement = r"\b0 " + _character(marks.LOWERED)
    else:
        label = "comment" if word == "annotation" else word[:6]
        replacement = rf"\footnote {_character(_ASIDE)}{label}: "
    return replacement.encode()


def _character(character: str) -> str:
    """Return the RTF group that stands for one character from U+8000 to U+FFFF."""
    return rf"{{\uc0\u{ord(character) - 0x10000} }}"


class _RtfWriter(blocks.Writer):
    def __init__(self, file: InputFile, document: Document) -> None:
        """Take the footnotes that stand for headers, footers and comments out of the real footnotes."""
        super().__init__(file, document)
        self.left_text_out = False
        self._written_margins: set[str] = set()
        self._asides = {}
        for note in document.notes:
            beginning = note.blocks[0].content if note.blocks else None
            if beginning and (beginning[0].text or "").startswith(_ASIDE):
                self._asides[note.id] = note
                self.take_footnote(note.id)

    def run(self, text: str, style: Style) -> str:
        """Format a run of text. After `_lend`, bold means raised, and italic means hidden or deleted.

        Hidden and deleted text is dropped, which sets `left_text_out`.
        """
        text = super().run(text, style)
        if style.italic:
            self.left_text_out |= bool(text.strip())
            return ""
        return marks.raised(text) if style.bold else text

    def reference(self, note_id: str) -> str:
        """Format a comment, header or footer where it occurs, and a real footnote's mark as usual.

        A header or footer that is empty or was already given returns no text.
        """
        if note_id not in self._asides:
            return super().reference(note_id)
        label, _, text = self.blocks(self._asides[note_id].blocks).removeprefix(_ASIDE).partition(":")
        aside = marks.aside(label, text)
        if label == "comment":
            return f" {aside} "
        # Each section repeats its header and footer.
        if not text.strip() or aside in self._written_margins:
            return ""
        self._written_margins.add(aside)
        return f"{aside}\n"
