"""Delimiters that the text inside them cannot close."""

import json
import re


def fence(tag: str, text: str, **attributes: str | None) -> str:
    """Wrap text, unchanged, in a tag. If the text holds that tag itself, the tag gets a number it lacks."""
    if taken := set(re.findall(rf"</?\s*{tag}(?:-(\d+))?", text, re.IGNORECASE)):
        tag += f"-{next(number for number in range(1, len(taken) + 2) if str(number) not in taken)}"
    shown = "".join(f" {name}={_quoted(value)}" for name, value in attributes.items() if value)
    end = "" if text.endswith("\n") else "\n"
    return f"<{tag}{shown}>\n{text}{end}</{tag}>"


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("</", "<\\/")
