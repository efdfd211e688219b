"""Reading the chat that led up to a topic, with the pictures in its messages."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.records.spec import Document
from council_flow.sources.picture_count import require_picture_limit
from council_flow.sources.readers import InputFile
from council_flow.text import require_text

_ROLES = ("user", "assistant", "system")
_TEXT_PARTS = ("text", "input_text", "output_text")
_PICTURE_PARTS = ("image_url", "input_image")


def read_history(messages: Sequence[Mapping[str, Any]]) -> tuple[Document, ...]:
    """Check a chat's earlier messages, and make a document of each text and each picture in them.

    A message's `content` is a text, or a list of parts as OpenAI's two APIs write them.
    """
    parts = _checked_parts(messages)
    require_picture_limit(sum(not isinstance(part, str) for _, part in parts), "the chat")
    documents = []
    pictures = 0
    for role, part in parts:
        if isinstance(part, str):
            documents.append(Document(role, part))
        else:
            pictures += 1
            documents.append(replace(_read_picture(part, f"picture {pictures} of the chat"), name=role))
    return tuple(documents)


def _checked_parts(messages: Sequence[Mapping[str, Any]]) -> list[tuple[str, str | Mapping[str, Any]]]:
    """List each text that is not blank and each part that holds a picture, with its message's role."""
    found: list[tuple[str, str | Mapping[str, Any]]] = []
    for number, message in enumerate(messages, 1):
        where = f"message {number} of the history"
        fields = message if isinstance(message, Mapping) else {}
        role, content = fields.get("role"), fields.get("content")
        if role not in _ROLES or not isinstance(content, str | list | tuple):
            raise UsageError(
                f"{where} is not a chat's message",
                f"give each as a mapping with `content`, its text, and a `role`: {', '.join(_ROLES)}",
            )
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for part in parts:
            if len(found) >= limits.HISTORY_PARTS:
                raise LimitError(
                    f"the history is past the limit of {limits.HISTORY_PARTS:,} texts and pictures",
                    "leave out its oldest messages",
                )
            kind = part.get("type") if isinstance(part, Mapping) else None
            if kind in _PICTURE_PARTS:
                found.append((str(role), part))
            elif kind not in _TEXT_PARTS or not isinstance(part.get("text"), str):
                fix = "give each part as a mapping whose `type` is `text` or `image_url`"
                raise UsageError(f"{where} has a part that is neither text nor a picture", fix)
            elif part["text"].strip():
                found.append((str(role), require_text(part["text"], where)))
    return found


def _read_picture(part: Mapping[str, Any], name: str) -> Document:
    """Make a document of a part that holds a picture as a `data:` URL. An address is never fetched."""
    from council_flow.sources.readers import picture

    url = part.get("image_url")
    if isinstance(url, Mapping):
        url = url.get("url")
    fix = "send the picture itself, as data:image/png;base64,..."
    head, _, encoded = url.partition(",") if isinstance(url, str) else ("", "", "")
    if not (head.lower().startswith("data:") and head.lower().endswith(";base64")):
        raise UsageError(f"{name} is not given as data, and no address or file id is fetched", fix)
    try:
        # What is past the limit by this much is refused for its size, so the rest need not be decoded.
        data = base64.b64decode(encoded[: 2 * limits.PICTURE_BYTES])
    except ValueError:
        raise UsageError(f"{name} is not valid base64", fix) from None
    file = InputFile(data, name)
    text = picture.read(file)
    return Document(name, text, extracted=True, notices=tuple(file.notes), pictures=tuple(file.pictures))
