"""Mark the text that a web page's styles raise, lower, strike out or hide."""

import re

from council_flow.sources.readers import marks
from council_flow.sources.readers.archive import Element, surround

_HIDDEN_STYLE = re.compile(r"(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_HEIGHT_STYLE = re.compile(r"vertical-align\s*:\s*(super|sub)|(?<![\w-])top\s*:\s*(-?)0?\.[3-5]\d*em", re.I)
_STRUCK_STYLE = re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.I)
_SIMPLE_SELECTOR = re.compile(r"\w*(\.[\w-]+)|\w+")


def styles_in(sheet: str) -> dict[str, str]:
    """Find the rules that raise, lower, strike out or hide a class or a tag, as word processors write them.

    The keys are such as `.c3` and `comment`. Longer selectors, and rules for some screens only, are ignored.
    """
    styles = {}
    depth = 0
    for rule in re.sub(r"/\*[^{}]{0,500}?\*/", "", sheet).split("}"):
        depth += rule.count("{")
        selectors, _, style = rule.rpartition("{")
        if depth == 1 and any(kind.search(style) for kind in (_HEIGHT_STYLE, _STRUCK_STYLE, _HIDDEN_STYLE)):
            for selector in selectors.rpartition(";")[2].split(","):
                simple = _SIMPLE_SELECTOR.fullmatch(selector.strip())
                if simple:
                    styles[simple[1] or simple[0]] = style
        depth = max(depth - 1, 0)
    return styles


def apply_styles(page: Element, sheet_styles: dict[str, str]) -> None:
    """Mark raised, lowered, struck and hidden text. Hidden text is kept, since a click may show it.

    It edits the page in place, and removes the `style` and `hidden` attributes. `sheet_styles` is what
    `styles_in` returned.
    """
    for element in page.iterfind("body//*"):
        style = element.attrib.pop("style", "")
        if sheet_styles:
            selectors = [str(element.tag), *(f".{name}" for name in element.get("class", "").split())]
            style += "".join(f";{sheet_styles.get(selector, '')}" for selector in selectors)
        height = _height(element, style)
        if element.tag in ("sup", "sub"):
            element.tag = "span"
        if height == "sup":
            _surround_text(element, marks.RAISED, marks.END_RAISED)
        elif height == "sub":
            _surround_text(element, marks.LOWERED, "")
        if _STRUCK_STYLE.search(style) and element.tag not in ("s", "del", "strike"):
            _surround_text(element, "~~", "~~")
        if element.attrib.pop("hidden", None) is not None or _HIDDEN_STYLE.search(style):
            _surround_text(element, "[hidden: ", "]")


def _height(element: Element, style: str) -> str:
    """Return `sup` for raised text, `sub` for lowered text, and otherwise the element's tag."""
    found = _HEIGHT_STYLE.search(style)
    if not found or element.tag not in ("span", "a", "font", "small"):
        return str(element.tag)
    if found[1]:
        return found[1].lower()[:3]
    return "sup" if found[2] else "sub"


def _surround_text(element: Element, before: str, after: str) -> None:
    """Put marks around an element's text. In a table or a list they go into each cell or item."""
    if element.tag in ("table", "thead", "tbody", "tfoot", "tr", "ul", "ol"):
        for child in element:
            _surround_text(child, before, after)
    elif any(text.strip() for text in element.itertext()):
        surround(element, before, after)
