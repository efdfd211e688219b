"""Read an OpenDocument text. What anydoc would drop or misread is first rewritten as ordinary text."""

from council_flow.sources.readers import InputFile, NotText, blocks, marks
from council_flow.sources.readers.archive import (
    Archive,
    Element,
    attribute,
    local_name,
    replace_with_text,
    surround,
)
from council_flow.sources.readers.text_size import tree_size

_MARGINS = ("header", "header-left", "header-first", "footer", "footer-left", "footer-first")
_MAY_NOT_BE_SHOWN = ("{*}tracked-changes", "{*}binary-data", "{*}covered-table-cell", "{*}desc", "{*}title")
_MANIFEST = "META-INF/manifest.xml"


def read(file: InputFile) -> str:
    """Return the headers, the body with its comments and footnotes, and the footers."""
    archive = Archive(file, "odt")
    if _MANIFEST in archive and b"encryption-data" in archive.read(_MANIFEST):
        raise NotText(file.name, "it is encrypted", "open it with its password, and save a copy without one")
    content = archive.xml("content.xml")
    roots = [archive.xml("styles.xml"), content] if "styles.xml" in archive else [content]
    # Both parts name styles of their own alike, so the first must not see the second's.
    styles: dict[str, dict[str, str]] = {}
    had_hidden_text = False
    for root in roots:
        _read_styles(root, styles)
        had_hidden_text |= _apply_styles(root, styles)
    if had_hidden_text:
        file.note_hidden_text()
    if content.find(".//{*}changed-region") is not None:
        file.note_tracked_changes()
    for shape in list(content.iter("{*}custom-shape", "{*}rect", "{*}ellipse")):
        text = _text_of(shape)
        if text:
            replace_with_text(shape, f" {marks.aside('text box', text)} ")
    _write_comments(content)
    _write_controls(content)
    unshown_size = sum(map(tree_size, content.iter(*_MAY_NOT_BE_SHOWN)))
    file.require_text_size(tree_size(content) - unshown_size)
    archive.replace("content.xml", content)
    body = blocks.Writer(file, blocks.parse(file, archive.pack(), "odt")).write()
    margins = _margin_texts(roots[0])
    headers = [text for text in margins if text.startswith("[header")]
    footers = [text for text in margins if text.startswith("[footer")]
    return "\n\n".join([*headers, body.rstrip("\n"), *footers]) + "\n"


def _read_styles(root: Element, styles: dict[str, dict[str, str]]) -> None:
    """Add each style's `text-position` and `display`, with those that it inherits, to `styles`."""
    for style in root.iter("{*}style"):
        effects = dict(styles.get(attribute(style, "parent-style-name"), {}))
        for name in ("text-position", "display"):
            value = attribute(style.find("{*}text-properties"), name)
            if value:
                effects[name] = value
        styles[attribute(style, "name")] = effects


def _apply_styles(root: Element, styles: dict[str, dict[str, str]]) -> bool:
    """Mark raised and lowered text, take out hidden text, and tell whether any was hidden."""
    had_hidden_text = False
    for element in list(root.iter("{*}span", "{*}p", "{*}h", "{*}section")):
        effects = styles.get(attribute(element, "style-name"), {})
        # A position is `super`, `sub` or a percentage, and then the size of the type.
        height = effects.get("text-position", "0").split()[0].removesuffix("%")
        if "none" in (effects.get("display"), attribute(element, "display")):
            had_hidden_text |= bool(_text_of(element))
            replace_with_text(element)
        elif local_name(element) != "span" or element.find("{*}note") is not None:
            continue
        elif height == "sub" or height.startswith("-"):
            surround(element, marks.LOWERED, "")
        elif height == "super" or float(height) > 0:
            surround(element, marks.RAISED, marks.END_RAISED)
    return had_hidden_text


def _write_comments(content: Element) -> None:
    """Replace each comment in the tree with text that gives its author and its words."""
    for comment in list(content.iter("{*}annotation")):
        text = " ".join(_text_of(paragraph) for paragraph in comment.iter("{*}p"))
        replace_with_text(comment, f" {marks.comment(comment.findtext('{*}creator'), text)} ")


def _write_controls(content: Element) -> None:
    """Replace each checkbox, drop-down list and field of a form in the tree with its state as text."""
    states = {}
    for control in content.iterfind(".//{*}form/*"):
        if local_name(control) in ("checkbox", "radio"):
            state = attribute(control, "current-state") or attribute(control, "current-selected")
            value = f"{marks.tick(state in ('checked', 'true'))} {attribute(control, 'label')}"
        else:
            options = control.iter("{*}option")
            chosen = [option for option in options if attribute(option, "current-selected") == "true"]
            value = ", ".join(attribute(option, "label") for option in chosen)
        states[attribute(control, "id")] = value or attribute(control, "current-value")
    for shape in list(content.iter("{*}control")):
        replace_with_text(shape, states.get(attribute(shape, "control"), ""))
    # These are the fields of a form that was made in Word.
    for field in list(content.iter("{*}fieldmark", "{*}fieldmark-start")):
        settings = [(attribute(setting, "name"), attribute(setting, "value")) for setting in field]
        kind = attribute(field, "type")
        if kind.endswith("FORMCHECKBOX"):
            replace_with_text(field, marks.tick(("Checkbox_Checked", "true") in settings))
        elif kind.endswith("FORMDROPDOWN") and local_name(field) == "fieldmark":
            entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
            index = int(dict(settings).get("Dropdown_Selected", "0"))
            replace_with_text(field, "".join(entries[index : index + 1]))


def _margin_texts(styles: Element) -> list[str]:
    """List the distinct headers and footers that are shown, each as `[header: ...]` or `[footer: ...]`."""
    texts = []
    for margin in styles.iter(*(f"{{*}}{name}" for name in _MARGINS)):
        text = marks.spell_out(_text_of(margin))
        if text and attribute(margin, "display") != "false":
            texts.append(marks.aside(local_name(margin).partition("-")[0], text))
    return list(dict.fromkeys(texts))


def _text_of(element: Element) -> str:
    """Return an element's text on one line. It edits the tree, adding a space for each gap and paragraph."""
    for gap in element.iter("{*}s", "{*}tab", "{*}line-break", "{*}p"):
        gap.text = " " + (gap.text or "")
    return " ".join("".join(element.itertext()).split())
