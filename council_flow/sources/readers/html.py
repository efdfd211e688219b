"""Read a web page. What html-to-markdown would drop or misread is first rewritten as ordinary text."""

import re
from collections import defaultdict
from urllib.parse import quote

import html_to_markdown
from lxml import etree

from council_flow.sources.readers import InputFile, NotText, marks
from council_flow.sources.readers.archive import Element
from council_flow.sources.readers.html_styles import apply_styles, styles_in
from council_flow.sources.readers.text_size import tree_size
from council_flow.text import count

_BACKSLASH = "\ufdd3"
"""What stands for the page's own backslashes, so that those which the converter adds can be taken out."""
_DECLARED = re.compile(rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)""", re.I)
_INLINE_DATA = re.compile(r"data:[\w.+/-]{0,80};base64,[A-Za-z0-9+/=]{64,}")
"""A picture or a font that is saved inside the page."""
_UNSEEN = {
    "img": "picture",
    "svg": "picture",
    "canvas": "picture",
    "video": "recording",
    "audio": "recording",
}
_UNSEEN |= dict.fromkeys(("iframe", "frame", "object", "embed"), "embedded page")
_TYPE_STYLES = ("b", "strong", "i", "em", "u", "mark", "ins", "font")
_HEAD_TAGS = ("title", "meta", "link", "base", "style", "script", "noscript", "template")
_MOST_MERGED_CELLS = 200_000


def read(file: InputFile) -> str:
    """Return the page as Markdown, with its headings, lists, tables and links. Refuses one with no text."""
    reader = PageReader(file)
    text = reader.convert(file.data, file.declared_encoding)
    if not text:
        raise NotText(file.name, "the page holds no text, and may need a browser", "print it to a PDF")
    reader.report()
    return text


class PageReader:
    """Converts the pages in one file, such as a book's chapters, and remembers what it leaves out."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._unseen: defaultdict[str, list[str]] = defaultdict(list)
        self.shared_styles: dict[str, str] = {}
        """What `styles_in` found in style sheets outside the pages."""
        self._scripts = 0
        self._asks_for_password = False
        self._merged_cells = 0

    def convert(self, data: bytes, declared_encoding: str | None = None, place: str = "") -> str:
        """Convert a page to Markdown in which nothing is escaped, so that it can be quoted.

        `declared_encoding` comes before any charset that the page names. `place` is as for `convert_text`.
        """
        declaration = _DECLARED.search(data, 0, 65536)
        if declaration and not declared_encoding:
            declared_encoding = declaration[1].decode()
        return self.convert_text(self._file.decode(data, declared_encoding), place)

    def convert_text(self, html: str, place: str = "") -> str:
        """Convert a page that is already decoded to Markdown. Returns "" if it has no text.

        `place` names the page within its file, such as a chapter, for the notes on what is left out. Without
        one, the page's title is put first unless the text already has it.
        """
        html = _INLINE_DATA.sub("data:,", html)
        self._file.require_unpacked(len(html))
        page = self._parse(html)
        if page is None:
            return ""
        title = " ".join((page.findtext("head/title") or "").split())
        sheet_styles = dict(self.shared_styles)
        for sheet in page.iter("style"):
            sheet_styles |= styles_in(sheet.text or "")
        self._remove_unseen(page, place)
        self._write_controls(page)
        unshown_size = sum(map(tree_size, page.iter("head", "rp")))
        self._file.require_text_size(tree_size(page) - unshown_size)
        apply_styles(page, sheet_styles)
        for numbered in list(page.iter("ol")):
            _write_numbers(numbered)
        for table in list(page.iter("table")):
            self._square_table(table)
        etree.strip_tags(page, *_TYPE_STYLES)
        text = self._to_markdown(etree.tostring(page, method="html", encoding="unicode"))
        if text and title and not place and title not in text:
            text = f"{marks.aside('title', title)}\n\n{text}"
        return text and text + "\n"

    def report(self) -> None:
        """Add notes to the file on what the pages left out, and on any field that asks for a password."""
        if self._asks_for_password:
            self._file.note(
                "asks for a password, so it may be a sign-in page and not the page that was meant"
            )
        if self._scripts:
            self._file.note(f"has {count(self._scripts, 'script')}, which no seat is shown and nothing runs")
        for noun, places in self._unseen.items():
            self._file.note_unseen(noun, places)

    def _too_deep(self) -> NotText:
        """Make the error for HTML that is broken or nested too deeply."""
        return NotText(self._file.name, "its HTML is broken or nested too deeply", "print it to a PDF")

    def _parse(self, html: str) -> Element | None:
        """Parse HTML into a tree, or return `None` if it is empty. Refuses a page that lxml gives up on."""
        # Browsers show what follows these tags, such as a mailing list's footer, and lxml would not.
        html = re.sub(r"(?i)</(?:body|html)\s*>", "", html)
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
        page: Element | None = etree.fromstring(html.encode("utf-8", "replace") or b" ", parser)
        if any(error.level_name == "FATAL" for error in parser.error_log):
            raise self._too_deep()
        if page is not None:
            _move_content_out_of_head(page)
        return page

    def _to_markdown(self, html: str) -> str:
        """Convert HTML to Markdown without the converter's escapes, and note what it could not read."""
        options = html_to_markdown.ConversionOptions(
            # Preprocessing drops navigation and forms.
            preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
            hidden_content="all",
            inline_data_media="alt_text_only",
            extract_metadata=False,
            compact_tables=True,
            autolinks=False,
            bullets="-",
        )
        result = html_to_markdown.convert(html.replace("\\", _BACKSLASH), options)
        if any(
            warning.kind == html_to_markdown.WarningKind.DEPTH_LIMIT_EXCEEDED for warning in result.warnings
        ):
            raise self._too_deep()
        for warning in result.warnings:
            self._file.note(f"may not be read whole: {warning.message}")
        # Only a pipe stays escaped, since it would otherwise part a table's cell in two.
        text = re.sub(r"\\(?!\|)", "", result.content or "").replace(_BACKSLASH, "\\")
        text = text.replace(quote(_BACKSLASH), "\\")  # As it stands in a link's address.
        return marks.spell_out(text).strip()

    def _remove_unseen(self, page: Element, place: str) -> None:
        """Remove scripts and styles, and replace pictures and other media with their descriptions."""
        self._scripts += len(page.findall(".//script"))
        etree.strip_elements(page, "script", "style", "template", "datalist", with_tail=False)
        for element in list(page.iter(*_UNSEEN)):
            noun = _UNSEEN[str(element.tag)]
            self._unseen[noun].append(place)
            if element.tag in ("embed", "frame"):  # These have no end, so lxml may put what follows inside.
                element.tag = "span"
                continue
            words = element.get("alt") or element.get("aria-label") or " ".join(element.itertext())
            _turn_into_text(element, marks.aside(noun, words) if words.strip() else "")

    def _write_controls(self, page: Element) -> None:
        """Replace a form's fields in the tree with text that says what is ticked, chosen and typed.

        The values of hidden and password fields are left out, and a password field is remembered for
        `report`.
        """
        for field in list(page.iter("input")):
            kind = field.get("type", "text").lower()
            self._asks_for_password |= kind == "password"
            if kind in ("checkbox", "radio"):
                _turn_into_text(field, marks.tick(field.get("checked") is not None) + " ")
            elif kind not in ("hidden", "password") and field.get("value"):
                _turn_into_text(field, f" {field.get('value')} ")
        for menu in list(page.iter("select")):
            options = list(menu.iter("option"))
            chosen = {option for option in options if option.get("selected") is not None}
            if not chosen and menu.get("multiple") is None:
                chosen = set(options[:1])
            ticks = [f"{marks.tick(option in chosen)} {''.join(option.itertext())}" for option in options]
            _turn_into_text(menu, f" {marks.aside('drop-down', ' '.join(ticks))} ")

    def _square_table(self, table: Element) -> None:
        """Give a table a cell for each place that a merged cell covers, or unwrap one that is only layout."""
        rows = table.findall("tr") + table.findall("*/tr")
        cells = [cell for row in rows for cell in row]
        if table.find(".//table") is not None and all(cell.tag != "th" for cell in cells):
            for element in (table, *table, *rows, *cells):
                element.tag = "div"
            return
        for group in dict.fromkeys(row.getparent() for row in rows):
            if group is not None:
                self._fill_merged_cells(group.findall("tr"))

    def _fill_merged_cells(self, rows: list[Element]) -> None:
        """Add a marked cell for each place that a merged cell covers, so that the columns line up."""
        covered: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for row_number, row in enumerate(rows):
            marks_by_column = covered[row_number]
            cells: dict[int, Element] = {}
            column = 0
            for cell in row.iterchildren("td", "th"):
                while column in marks_by_column:
                    column += 1
                cells[column] = cell
                width = _span(cell, "colspan") or 1
                rows_left = len(rows) - row_number
                height = min(_span(cell, "rowspan") or rows_left, rows_left)
                self._count_merged_cells(width * height - 1)
                is_filled = width * height > 1 and any(text.strip() for text in cell.itertext())
                as_left, as_above = (marks.AS_LEFT, marks.AS_ABOVE) if is_filled else ("", "")
                marks_by_column.update(dict.fromkeys(range(column + 1, column + width), as_left))
                for below in range(row_number + 1, row_number + height):
                    covered[below].update(dict.fromkeys(range(column, column + width), as_above))
                column += 1
            if marks_by_column:
                row_width = max(*marks_by_column, *cells, 0) + 1
                self._count_merged_cells(row_width - len(cells) - len(marks_by_column))
                for column in range(row_width):
                    if column not in cells:
                        cells[column] = row.makeelement("td")
                        cells[column].text = marks_by_column.get(column, "")
                    row.append(cells[column])

    def _count_merged_cells(self, added: int) -> None:
        """Add to the count of cells that merging has made, and refuse the file once there are too many."""
        self._merged_cells += added
        if self._merged_cells > _MOST_MERGED_CELLS:
            raise NotText(self._file.name, "its merged cells cover too much", "print it to a PDF")


def _turn_into_text(element: Element, text: str) -> None:
    """Make an element a `span` that holds only this text, dropping its children and attributes."""
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text


def _span(cell: Element, name: str) -> int:
    """Remove a cell's `colspan` or `rowspan`, and return its value, or 1 if it has none.

    A `rowspan` of 0 reaches to the last row.
    """
    digits = re.match(r"\s*(\d{1,5})", cell.attrib.pop(name, ""))
    if not digits:
        return 1
    return min(int(digits[1]), 1000) if name == "colspan" else int(digits[1])


def _move_content_out_of_head(page: Element) -> None:
    """Start the body where a browser does. With no `<body>` tag, lxml leaves a `<main>` in the head."""
    head = page.find("head")
    if head is None:
        return
    content = [element for element in head if element.tag not in _HEAD_TAGS]
    if not content:
        return
    body = page.find("body")
    if body is None:
        body = etree.SubElement(page, "body")
    content[-1].tail = (content[-1].tail or "") + (body.text or "")
    body.text = None
    body[:0] = content


def _write_numbers(numbered: Element) -> None:
    """Turn an `ol` that does not simply count up in digits into a `ul` with a label in each item."""
    items = numbered.findall("li")
    kind, is_reversed = numbered.get("type", "1"), numbered.get("reversed") is not None
    if kind == "1" and not is_reversed and all(item.get("value") is None for item in items):
        return
    number = _integer(numbered.get("start"), len(items) if is_reversed else 1)
    numbered.tag = "ul"
    for item in items:
        number = _integer(item.get("value"), number)
        first = item[0] if len(item) and item[0].tag == "p" and not (item.text or "").strip() else item
        first.text = f"{marks.list_label(kind, number)} {(first.text or '').lstrip()}"
        number += -1 if is_reversed else 1


def _integer(text: str | None, default: int) -> int:
    """Parse an attribute as a whole number, or return `default` if it is missing or is not one."""
    return int(text) if text and re.fullmatch(r"-?\d{1,9}", text) else default
