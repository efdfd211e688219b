"""Anyone's Markdown as HTML or as a short excerpt. Lists, emphasis and code are read, and nothing else."""

import functools
import re
from collections.abc import Container, Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

from markupsafe import Markup

from council_flow.evidence.references import MESSAGE_ID
from council_flow.records.messages import Quote
from council_flow.report.escape import RIGHT_TO_LEFT, direction, one_line
from council_flow.text import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Span = tuple[int, int]

# These bracket a highlight while the text is parsed. `printable` spells out any that a model wrote.
_ON, _OFF = "\x01", "\x02"
_PIECES = re.compile(f"(<[^>]*>|{_ON}|{_OFF})")
_BLOCK = re.compile(r"(<(?:p|li|h5)\b)(?=(.*?)(?:</p>|</li>|</h5>|<[ou]l))", re.DOTALL)
_MARKUP = re.compile(r"[*`]|(?<!\w)_|^[ \t]*(?:[-+#>~]|\d+[.)] )", re.MULTILINE)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n\s*")
_LEAD = re.compile(r"(?:[\W_]|\d{1,9}[.)] )*+")
_LONGEST_PARSED = 20_000
"""Characters. Some inputs take the parser quadratic time, so a longer text is shown unformatted."""
_DEEPEST = 20


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sort spans, and make overlapping ones one."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start < found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start, end))
    return found


class Highlights:
    """The quoted words of each message, and the element that a citation of them leads to."""

    def __init__(self, quotes: Iterable[Quote]) -> None:
        spans: dict[str, list[Span]] = {}
        for quote in quotes:
            if quote.start is not None and quote.end is not None:
                spans.setdefault(quote.message, []).append((quote.start, quote.end))
        self.marks = {
            message: {span: f"q{message}-{number}" for number, span in enumerate(merged(found), 1)}
            for message, found in spans.items()
        }

    def target(self, quote: Quote) -> str:
        """The id of the citation's words if they were found, and else of its message."""
        marks = self.marks.get(quote.message, {}).items() if quote.start is not None else ()
        return next((id_ for (start, end), id_ in marks if start <= (quote.start or 0) < end), quote.message)


def excerpt(text: str, most: int) -> str:
    """Shorten text to one line of at most `most` characters. An ellipsis shows where it was cut."""
    line = one_line(text)
    if len(line) <= most:
        return line
    whole_words = line[:most].rpartition(" ")[0]
    return (whole_words if 2 * len(whole_words) > most else line[: most - 1]).rstrip(",;:") + "…"


def gist(text: str, most: int) -> str:
    """Shorten a reply to plain words. It keeps both ends, since the reason often comes last."""
    if len(text) <= _LONGEST_PARSED and _MARKUP.search(text):
        blocks = (
            "".join(t.content or " " * ("break" in t.type) for t in b.children or [b])
            for b in _parser().parse(text)
        )
        text = " ".join(re.sub(r"(?<=\w)$", ".", block) for block in blocks)
    if len(line := one_line(text)) <= most:
        return line
    ending = line[-most // 2 :]
    return f"{excerpt(line, most // 2)} {ending.split('. ' if '. ' in ending else ' ', 1)[-1]}"


def prose(text: str, marks: Mapping[Span, str] | None = None, linked: Container[str] = ()) -> Markup:
    """Format text. `marks` gives each span to highlight its id, and message ids in `linked` become links."""
    marks = marks or {}
    markup = _formatted(_bracketed(text, marks))
    if RIGHT_TO_LEFT.search(text):
        markup = _BLOCK.sub(lambda m: f'{m[1]} dir="{direction(_PIECES.sub("", m[2]))}"', markup)
    if marks:
        markup = _highlighted(markup, marks.values())
    if linked:
        # No tag made so far holds a bare message id: a highlight's id has a letter before it.
        markup = MESSAGE_ID.sub(lambda m: f'<a href="#{m[0]}">{m[0]}</a>' if m[0] in linked else m[0], markup)
    return Markup(f'<div class="prose" dir="{direction(text)}">{markup}</div>')


def _bracketed(text: str, spans: Iterable[Span]) -> str:
    """Brackets go inside a span's outer punctuation, where they cannot change what the Markdown means."""
    pieces, done = [], 0
    for start, end in spans:
        lead = _LEAD.match(text, start, end)
        start = lead.end() if lead and lead.end() < end else start
        while end > start + 1 and not text[end - 1].isalnum():
            end -= 1
        pieces += [printable(text[done:start]), _ON, printable(text[start:end]), _OFF]
        done = end
    return "".join([*pieces, printable(text[done:])])


def _formatted(text: str) -> str:
    if len(text) <= _LONGEST_PARSED and _MARKUP.search(text):
        parser = _parser()
        tokens = parser.parse(text)
        # The parser drops what is nested too deeply.
        if all(token.level < _DEEPEST - 2 for token in tokens):
            for token in tokens:
                if token.type == "fence":
                    label = token.info.strip() and f"<small>{escape(token.info.strip(), quote=False)}</small>"
                    code = escape(token.content, quote=False)
                    token.type, token.content = "html_block", f"<pre>{label}<code>{code}</code></pre>"
                elif token.type.startswith("heading"):
                    token.tag = "h5"
                elif token.type == "list_item_open" and token.info.isdecimal():
                    token.attrSet("value", token.info)
            return str(parser.renderer.render(tokens, parser.options, {}))
    paragraphs = _PARAGRAPH_BREAK.split(escape(text.strip("\n"), quote=False))
    return "".join(f'<p class="plain">{paragraph}</p>' for paragraph in paragraphs)


@functools.cache
def _parser() -> "MarkdownIt":
    """A parser with no rule for HTML, entities, images or links."""
    from markdown_it import MarkdownIt

    rules = ["list", "code", "fence", "blockquote", "heading", "emphasis", "backticks", "newline"]
    return MarkdownIt("zero", {"breaks": True, "maxNesting": _DEEPEST}).enable(rules)


def _highlighted(markup: str, ids: Iterable[str]) -> str:
    """A highlight may cross tags, so each run of text in it gets its own <mark>. The first has the id."""
    remaining, pieces = iter(ids), []
    opening = ""
    for piece in _PIECES.split(markup):
        if piece == _ON:
            opening = f'<mark id="{next(remaining)}" tabindex="-1">'
        elif piece == _OFF:
            opening = ""
        elif opening and piece.strip() and not piece.startswith("<"):
            pieces.append(f"{opening}{piece}</mark>")
            opening = "<mark>"
        else:
            pieces.append(piece)
    return "".join(pieces)
