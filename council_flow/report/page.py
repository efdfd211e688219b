"""HTML in which every string is text unless it was built here, and the page that holds it."""

import base64
import functools
import hashlib
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import TypeAlias

from council_flow.text import printable


class Html(str):
    """Markup that is safe to put in a page as it is."""


Content: TypeAlias = "str | Iterable[Content] | None"


def join(content: Content) -> Html:
    return Html(_markup(content))


def _markup(content: Content) -> str:
    if isinstance(content, str):
        return content if type(content) is Html else escape(printable(content), quote=False)
    return "".join(map(_markup, content)) if content else ""


def tag(name: str, *content: Content, **attributes: str | float | None) -> Html:
    """`tag("p.note.small", "Text", aria_label="A note")`. An attribute that is `None` is left out."""
    name, opening = _opening(name)
    for key, value in attributes.items():
        if value is not None:
            shown = escape(printable(value)) if isinstance(value, str) else f"{value:g}"
            opening += f' {key.replace("_", "-")}="{shown}"'
    return Html(f"<{opening}>{_markup(content)}</{name}>")


@functools.cache
def _opening(selector: str) -> tuple[str, str]:
    name, _, classes = selector.partition(".")
    return name, f'{name} class="{escape(classes.replace(".", " "))}"' if classes else name


def scroller(label: str, *content: Content) -> Html:
    """Something wide, which scrolls by itself, by keyboard too, so that the page does not."""
    return tag("div.scroll", content, tabindex=0, role="group", aria_label=label)


def table(label: str, head: Sequence[str], rows: Iterable[Sequence[Content]], numbers: int = 0) -> Html:
    """A table whose first column names the rows, and whose last `numbers` columns hold figures."""
    styles = [".number" if column >= len(head) - numbers else "" for column in range(len(head))]
    top = tag(
        "tr", (tag("th" + style, title, scope="col") for style, title in zip(styles, head, strict=True))
    )
    body = (
        tag("tr", tag("th", row[0], scope="row"), map(tag, ("td" + style for style in styles[1:]), row[1:]))
        for row in rows
    )
    return scroller(label, tag("table", tag("thead", top), tag("tbody", body)))


def bar(share: float, style: str = "accent") -> Html:
    """A bar filled to `share` of its width. It is SVG because the page's policy allows no inline style."""
    filled = tag(f"rect.fill.{style}", width=f"{100 * share:.1f}%", height="100%", rx=3)
    return tag("svg.bar", tag("rect.track", width="100%", height="100%", rx=3), filled, aria_hidden="true")


def page(title: str, *body: Content) -> str:
    """A whole document. Its policy allows its own style sheet and nothing else: no script, no request."""
    head = f"<head>{_head()}{tag('title', title)}</head>"
    return f'<!doctype html>\n<html lang="en">{head}{tag("body", body)}</html>\n'


@functools.cache
def _head() -> str:
    style = Path(__file__).with_name("templates").joinpath("page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><style>{style}</style>'
    )
