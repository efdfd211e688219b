"""Read a Word file. What anydoc would drop or misread is first rewritten as ordinary text."""

import re
from collections import defaultdict
from contextlib import suppress

from lxml import etree

from council_flow.sources.readers import InputFile, blocks, marks
from council_flow.sources.readers.archive import Archive, Element, attribute, local_name, parse_xml, text_of
from council_flow.sources.readers.text_size import streamed, words_size
from council_flow.sources.readers.word_excerpt import WordExcerpt

_OFF = ("0", "false", "off")
_KEEP_SPACES = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
_TRACKED = ("ins", "del", "moveFrom", "moveTo")
_NOT_SHOWN = ("{*}del", "{*}moveFrom", "{*}Fallback")
"""What was deleted, was moved away, or is stored a second time for older programs."""
_STORED_TEXT = re.compile(rb"<w:t[ >][^<]*")
_NEEDS_A_LOOK = (
    *("vertAlign", "position", "vanish", "framePr", "ffData", "showingPlcHdr"),
    *("sym", "noBreakHyphen", "ruby", "textpath", "commentReference", "altChunk", "object", *_TRACKED),
)
_SYMBOLS = {
    "Wingdings": dict(zip(b"\x6f\x71\x72\xa8\x78\xfd\xfe\xfb\xfc\xdf\xe0", "☐☐☐☐☒☒☑✗✓←→", strict=True)),
    "Wingdings 2": dict(zip(b"\xa3\x4f\x50\x51\x52\x53\x54", "☐✗✓☒☑☒☒", strict=True)),
    "Symbol": dict(
        zip(b"\x2d\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae\xb7abmpsDSW", "−≤≥±×÷≠≈°→•αβµπσΔΣΩ", strict=True)
    ),
}
"""The commonest characters of the fonts that have codes of their own."""


def read(file: InputFile) -> str:
    """Return the headers, the body with its comments and footnotes, and the footers.

    What was left out, such as hidden text, is noted on `file`.
    """
    archive = Archive(file, "docx")
    main = archive.main_part("word/document.xml")
    editor = _Editor(archive, main)
    for part in (main, *(link.part for link in archive.relationships(main, "footnotes", "endnotes"))):
        xml = archive.read(part)
        excerpt = WordExcerpt(xml, _NEEDS_A_LOOK, editor.telling_texts())
        if editor.edit(excerpt.root):
            xml = excerpt.whole_part()
            archive.replace(part, xml)
        _require_small_text(file, xml)
    headers = editor.margin_texts("header")
    footers = editor.margin_texts("footer")
    body = blocks.Writer(file, blocks.parse(file, archive.pack(), "docx")).write()
    editor.report(file)
    return "\n\n".join([*headers, body.rstrip("\n"), *footers]) + "\n"


def _require_small_text(file: InputFile, xml: bytes) -> None:
    """Refuse a part that shows too much text. Its hidden text must have been taken out already."""
    # Parsing the part a second time would slow down every long file, and most store too little to need it.
    stored_sizes = (text.end() - text.start() for text in _STORED_TEXT.finditer(xml))
    if len(xml) <= file.text_limit or sum(stored_sizes) <= file.text_limit:
        return
    size = 0
    with suppress(etree.XMLSyntaxError):  # anydoc gets past slips that lxml does not.
        for paragraph in streamed(xml, "p"):
            if _is_shown(paragraph):
                etree.strip_elements(paragraph, *_NOT_SHOWN)
                size += words_size(text_of(paragraph))
                file.require_text_size(size)


def _is_shown(paragraph: Element) -> bool:
    """Tell whether a paragraph is sure to be shown. One in a merged cell may be covered by another."""
    if next(paragraph.iterancestors(*_NOT_SHOWN), None) is not None:
        return False
    # A cell's properties come first, so its many paragraphs need not be searched.
    properties = [cell[0] for cell in paragraph.iterancestors("{*}tc")]
    return not any(
        local_name(setting) in ("vMerge", "hMerge") for settings in properties for setting in settings
    )


class _Editor:
    """Edits the parts of one file, and remembers what the user is to be told."""

    def __init__(self, archive: Archive, main: str) -> None:
        """Read the file's styles and comments. `main` names the part that holds the body."""
        self._archive = archive
        self._main = main
        self._style_effects = self._read_styles()
        self._comments = self._read_comments()
        self._has_hidden_text = False
        self._has_tracked_changes = False
        self._unseen: defaultdict[str, list[str]] = defaultdict(list)

    def telling_texts(self) -> list[str]:
        """List the strings whose presence in a paragraph's XML shows that it may need editing.

        They match the styles that hide, raise or lower text, the fonts of symbols, and WordArt. They add to
        the elements in `_NEEDS_A_LOOK`.
        """
        return [f'"{style}"' for style in self._style_effects] + ['"Symbol"', '"Wingdings', ":textpath"]

    def edit(self, root: Element) -> bool:
        """Rewrite in place whatever anydoc would get wrong under `root`, and tell whether there was any.

        Hidden text, tracked changes and embedded files are remembered for `report`.
        """
        found = defaultdict(list)
        for element in root.iter(*(f"{{*}}{name}" for name in (*_NEEDS_A_LOOK, "rStyle", "pStyle"))):
            found[local_name(element)].append(element)
        self._has_tracked_changes |= any(found[name] for name in _TRACKED)
        self._unseen["embedded file"] += [""] * len(found["altChunk"] + found["object"])
        edits = {
            "sym": self._write_symbol,
            "noBreakHyphen": lambda hyphen: _write_in_run(hyphen, "-"),
            "textpath": lambda art: _write_in_run(art, attribute(art, "string")),
            "ruby": _write_ruby,
            "ffData": _write_form_field,
            "showingPlcHdr": _mark_placeholder,
            "commentReference": self._write_comment,
            "del": _remove_deleted_row,
            "framePr": _join_drop_cap,
        }
        changed = _translate_symbol_fonts(root)
        for name, edit in edits.items():
            for element in found[name]:
                edit(element)
                changed = True
        for run in self._formatted_runs(found):
            changed |= self._apply_effect(run)
        return changed

    def margin_texts(self, kind: str) -> list[str]:
        """Format each different header, or each different footer, once.

        `kind` is "header" or "footer". Their pictures are remembered for `report`.
        """
        texts = []
        for link in self._archive.relationships(self._main, kind):
            root = self._archive.xml(link.part)
            # A text box is stored twice, the second time for older programs.
            for fallback in list(root.iter("{*}Fallback")):
                fallback.clear()
            self.edit(root)
            self._unseen["picture"] += [kind for _ in root.iter("{*}blip", "{*}imagedata")]
            text = marks.spell_out(text_of(root))
            if text:
                texts.append(marks.aside(kind, text))
        return list(dict.fromkeys(texts))

    def report(self, file: InputFile) -> None:
        """Tell the user what was left out."""
        if self._has_hidden_text:
            file.note_hidden_text()
        if self._has_tracked_changes:
            file.note_tracked_changes()
        self._unseen["chart"] += ["" for _ in self._archive.relationships(self._main, "chartEx")]
        for noun, places in self._unseen.items():
            file.note_unseen(noun, places)

    def _part(self, kind: str) -> bytes:
        """Read the part of a kind, such as "styles". Return empty bytes if the file has none."""
        links = self._archive.relationships(self._main, kind)
        part = links[0].part if links else f"word/{kind}.xml"
        return self._archive.read(part) if part in self._archive else b""

    def _read_comments(self) -> dict[str, Element]:
        """Map the id of each comment in the file to its element."""
        xml = self._part("comments")
        if not xml:
            return {}
        comments = {}
        for comment in parse_xml(xml).iter("{*}comment"):
            comments[attribute(comment, "id")] = comment
        return comments

    def _read_styles(self) -> dict[str, dict[str, str]]:
        """Find the styles that hide, raise or lower text, by themselves or by the style they are based on.

        Each style's id maps to its effects, in the form that `_effects` gives.
        """
        xml = self._part("styles")
        if not any(setting in xml for setting in (b"vanish", b"vertAlign", b"position")):
            return {}
        own, bases = {}, {}
        for style in parse_xml(xml).iterchildren("{*}style"):
            style_id = attribute(style, "styleId")
            own[style_id] = _effects(next(style.iterchildren("{*}rPr"), None))
            bases[style_id] = attribute(next(style.iterchildren("{*}basedOn"), None), "val")
        styles = {}
        for style_id in own:
            effects: dict[str, str] = {}
            ancestor = style_id
            for _ in range(20):  # A damaged file's styles may be based on each other.
                if ancestor not in own:
                    break
                effects = own[ancestor] | effects
                ancestor = bases[ancestor]
            if any(effects.values()):
                styles[style_id] = effects
        return styles

    def _formatted_runs(self, found: dict[str, list[Element]]) -> list[Element]:
        """List the runs that may be hidden, raised or lowered, each once.

        `found` holds a part's elements by tag name. A run is Word's stretch of text with one formatting.
        """
        settings = found["vertAlign"] + found["position"] + found["vanish"]
        for style in found["rStyle"] + found["pStyle"]:
            if self._style_effects and attribute(style, "val") in self._style_effects:
                settings.append(style)
        runs: list[Element] = []
        for setting in settings:
            if local_name(setting) == "pStyle":
                runs += next(setting.iterancestors("{*}p"), setting).iter("{*}r")
            else:
                owner = next(setting.iterancestors("{*}r", "{*}p"), None)
                if owner is not None and local_name(owner) == "r":
                    runs.append(owner)
        return list(dict.fromkeys(runs))

    def _apply_effect(self, run: Element) -> bool:
        """Blank a run of hidden text, or mark a raised or lowered one. Tell whether it was edited."""
        paragraph = next(run.iterancestors("{*}p"), run)
        effects: dict[str, str] = {}
        if self._style_effects:
            # A paragraph's properties come first, so its many runs need not be searched.
            for style in (paragraph[0].find("{*}pStyle"), run.find("{*}rPr/{*}rStyle")):
                effects |= self._style_effects.get(attribute(style, "val"), {})
        effects |= _effects(run.find("{*}rPr"))
        texts = run.findall("{*}t")
        if effects.get("hidden"):
            self._has_hidden_text |= any((text.text or "").strip() for text in texts)
            for text in texts:
                text.text = ""
        elif effects.get("height"):
            mark = marks.raised if effects["height"] == "superscript" else marks.lowered
            for text in texts:
                text.text = mark(text.text or "")
        else:
            return False
        return bool(texts)

    def _write_symbol(self, symbol: Element) -> None:
        """Insert a symbol's character into its run. An unknown one becomes `[symbol]`, and is noted."""
        code = int(attribute(symbol, "char", "0"), 16) & 0xFF
        character = _SYMBOLS.get(attribute(symbol, "font"), {}).get(code)
        if character is None:
            self._unseen["special symbol"].append("")
        _write_in_run(symbol, character or "[symbol]")

    def _write_comment(self, reference: Element) -> None:
        """Insert a comment's author and text after the first run that refers to it."""
        comment = self._comments.pop(attribute(reference, "id"), None)
        run = next(reference.iterancestors("{*}r"), None)
        if comment is None or run is None:
            return
        self.edit(comment)
        # It gets a run of its own, since the reference's may be hidden or deleted.
        anchor = next(run.iterancestors("{*}del", "{*}moveFrom"), run)
        anchor.addnext(_new_run(run, " " + marks.comment(attribute(comment, "author"), text_of(comment))))


def _effects(properties: Element | None) -> dict[str, str]:
    """Read `hidden` and `height` from a run's properties. One that is switched off is "".

    `height` is "superscript" or "subscript". An effect that the properties do not set has no key.
    """
    effects: dict[str, str] = {}
    if properties is None:
        return effects
    for setting in properties.iterchildren("{*}vanish", "{*}vertAlign", "{*}position"):
        name, value = local_name(setting), attribute(setting, "val")
        if name == "vanish":
            effects["hidden"] = "" if value in _OFF else "yes"
        elif name == "vertAlign":
            effects["height"] = "" if value == "baseline" else value
        elif value.isdigit() and int(value) >= 6:  # In half points. Less only evens out a line.
            effects.setdefault("height", "superscript")
    return effects


def _translate_symbol_fonts(root: Element) -> bool:
    """Replace the text in a font of symbols with those symbols, and tell whether such a font is used."""
    namespaces = {"w": str(root.tag).rpartition("}")[0].lstrip("{") or "none"}
    path = "//w:rFonts[@w:ascii='Symbol' or starts-with(@w:ascii, 'Wingdings')]"
    settings = root.xpath(path, namespaces=namespaces)
    for fonts in settings:
        symbols = _SYMBOLS.get(attribute(fonts, "ascii"), {})
        private_codes = {0xF000 + code: character for code, character in symbols.items()}
        for text in fonts.getparent().itersiblings("{*}t"):
            text.text = (text.text or "").translate(symbols | private_codes)
    return bool(settings)


def _new_text(run: Element, text: str) -> Element:
    """Make a text element in the same XML namespace as `run`, without adding it to the document."""
    element = run.makeelement(str(run.tag).removesuffix("r") + "t", _KEEP_SPACES)
    element.text = text
    return element


def _new_run(like: Element, text: str) -> Element:
    """Make an unformatted run of text in the namespace of the run `like`, without adding it anywhere."""
    run = like.makeelement(like.tag)
    run.append(_new_text(like, text))
    return run


def _write_in_run(element: Element, text: str) -> None:
    """Put text into the run that holds an element, at the element's place."""
    for ancestor in element.iterancestors():
        if local_name(ancestor) == "r":
            element.addnext(_new_text(ancestor, text))
            return
        element = ancestor


def _write_ruby(ruby: Element) -> None:
    """Replace a word that has its pronunciation printed above it with `word(pronunciation)`."""
    base = "".join(text_of(part) for part in ruby.iter("{*}rubyBase"))
    guide = "".join(text_of(part) for part in ruby.iter("{*}rt"))
    _write_in_run(ruby, f"{base}({guide})")
    ruby.clear()


def _write_form_field(field: Element) -> None:
    """Insert as text the state of a checkbox or a drop-down list of the kind that Word had before 2007."""
    run = next(field.iterancestors("{*}r"), None)
    if run is None:
        return
    for box in field.iterchildren("{*}checkBox"):
        states = box.findall("{*}checked") or box.findall("{*}default")
        is_ticked = bool(states) and attribute(states[0], "val") not in _OFF
        run.addprevious(_new_run(run, marks.tick(is_ticked)))
    for menu in field.iterchildren("{*}ddList"):
        choices = menu.findall("{*}result") or menu.findall("{*}default")
        chosen = int(attribute(choices[0], "val", "0")) if choices else 0
        for entry in menu.findall("{*}listEntry")[chosen : chosen + 1]:
            run.addprevious(_new_run(run, attribute(entry, "val")))


def _mark_placeholder(setting: Element) -> None:
    """Wrap the prompt of an empty field as `[not filled in: ...]`, so that it does not read as an answer."""
    field = next(setting.iterancestors("{*}sdt"), setting)
    texts = list(field.iter("{*}t"))
    if texts and attribute(setting, "val") not in _OFF:
        texts[0].text = f"[not filled in: {texts[0].text or ''}"
        texts[-1].text = f"{texts[-1].text or ''}]"


def _remove_deleted_row(deletion: Element) -> None:
    """Remove the table row that a tracked deletion marks. Leave any other kind of deletion alone."""
    properties = deletion.getparent()
    if properties is not None and local_name(properties) == "trPr":
        row = next(properties.iterancestors())
        next(row.iterancestors()).remove(row)


def _join_drop_cap(frame: Element) -> None:
    """Move a paragraph's large first letter, which is stored as a paragraph, back to its word."""
    paragraph = next(frame.iterancestors("{*}p"), None)
    if paragraph is None or attribute(frame, "dropCap", "none") == "none":
        return
    following = next(paragraph.itersiblings("{*}p"), None)
    if following is not None:
        start = len(following.findall("{*}pPr"))
        letters = paragraph.findall("{*}r")
        following[start:start] = letters
