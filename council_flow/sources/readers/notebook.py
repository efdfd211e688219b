"""Read a Jupyter notebook: its prose, its code and the text that the code printed, without its plots."""

import json
import re
from collections import defaultdict
from typing import Any

from council_flow.sources.readers import InputFile, NotText
from council_flow.sources.readers.html import PageReader

_INLINE_DATA = re.compile(r"data:(?:image|audio|video)/[\w.+-]+;base64,[A-Za-z0-9+/=]+")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_STAND_IN = re.compile(r"<[^\n]*>|")
"""What Python prints for an object that has no text, such as `<IPython.core.display.HTML object>`."""


def read(file: InputFile) -> str:
    """Return each cell under a line `[cell N]`, followed by its output."""
    notebook = json.loads(file.decode(file.data))
    if not isinstance(notebook, dict) or "cells" not in notebook:
        raise NotText(file.name, "it is not a notebook of format 4", "open it in Jupyter, and save it again")
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    pages = PageReader(file)
    unseen: defaultdict[str, list[str]] = defaultdict(list)
    cells = []
    for number, cell in enumerate(notebook["cells"], 1):
        place = f"cell {number}"
        source = _joined(cell.get("source", "")).rstrip()
        parts = [f"```{language}\n{source}\n```" if source and cell["cell_type"] == "code" else source]
        for output in cell.get("outputs", ()):
            text = _output_text(output, pages, place)
            if text:
                parts.append(f"[output]\n{text}")
            kinds = list(output.get("data", ()))
            if any(kind.startswith("image/") for kind in kinds):
                unseen["picture"].append(place)
            elif any(kind.startswith("application/vnd.") for kind in kinds):
                unseen["interactive output"].append(place)
        text, pasted = _INLINE_DATA.subn("left-out", "\n".join(filter(None, parts)))
        unseen["picture"] += [place] * (pasted + len(cell.get("attachments") or ()))
        if text:
            cells.append(f"[{place}]\n{text}\n")
    for noun, places in unseen.items():
        file.note_unseen(noun, places)
    pages.report()
    return "\n".join(cells)


def _output_text(output: dict[str, Any], pages: PageReader, place: str) -> str:
    """Return a cell's output as plain text, or in a richer form if the plain one is a placeholder."""
    if output["output_type"] == "stream":
        return _COLOUR.sub("", _joined(output["text"])).rstrip()
    if output["output_type"] == "error":
        lines = output.get("traceback") or [f"{output['ename']}: {output['evalue']}"]
        return _COLOUR.sub("", "\n".join(lines)).rstrip()
    forms = output.get("data", {})
    plain = _COLOUR.sub("", _joined(forms.get("text/plain", ""))).rstrip()
    if not _STAND_IN.fullmatch(plain):
        return plain
    for kind in ("text/markdown", "text/latex"):
        if kind in forms:
            return _joined(forms[kind]).rstrip()
    if "text/html" in forms:
        return pages.convert_text(_joined(forms["text/html"]), place).rstrip()
    if "application/json" in forms:
        return json.dumps(forms["application/json"], ensure_ascii=False)
    return plain


def _joined(lines: str | list[str]) -> str:
    """Join a text that the notebook may store as a list of lines."""
    return "".join(lines)
