"""The tags that set users' and models' text apart from a prompt's own words."""

import json
import re


def fence(tag: str, text: str, /, **attributes: str | None) -> str:
    """Wrap text, unchanged, in an XML-like tag that the text cannot close.

    If the text itself holds the tag, the wrapper's name gets a number, as in `<topic-1>`. Empty attributes
    are left out.
    """
    taken = set(re.findall(rf"</?\s*{tag}(?:-(\d+))?", text, re.IGNORECASE))
    if taken:
        number = 1
        while str(number) in taken:
            number += 1
        tag = f"{tag}-{number}"
    shown = ""
    for name, value in attributes.items():
        if value:
            shown += f" {name}={json.dumps(value, ensure_ascii=False)}".replace("</", "<\\/")
    line_end = "" if text.endswith("\n") else "\n"
    return f"<{tag}{shown}>\n{text}{line_end}</{tag}>"
