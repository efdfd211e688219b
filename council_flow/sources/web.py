"""Reading an http(s) address. Only an address that the user typed may be brought here."""

import mimetypes
import re
import time
from dataclasses import replace
from urllib.parse import urlsplit

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.records.spec import Document
from council_flow.secrets import redact
from council_flow.sources.loaders import extract
from council_flow.sources.readers import NotText
from council_flow.text import plain_text

_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_FIX = "check the address, or save the page and name the file"


def is_address(name: object) -> bool:
    """Whether a name is an http(s) address. A `Path` never is."""
    return isinstance(name, str) and re.fullmatch(r"(?i)https?://\S+", name) is not None


def read_address(address: str, limit: int, encoding: str | None = None) -> Document:
    """The page or file at an address. Its name drops any password and query, which may be credentials."""
    name = redact(re.sub(r"(?<=//)[^/?#]*@|[?#].*", "", address))
    data, media_type, charset = _download(address, name)
    if media_type in ("text/html", "application/xhtml+xml"):
        if len(data) > limit:
            raise LimitError(f"{name} is larger than the limit of {limit // limits.MIB} MiB", _FIX)
        try:
            text = plain_text(html_as_markdown(data, charset))
        except Exception as error:  # Tags that are never closed can nest deeper than Python's stack.
            raise NotText(name, "its HTML is broken or nested too deeply", "print it to a PDF") from error
        if not text.strip():
            raise NotText(name, "the page holds no text, and may need a browser", "print it to a PDF")
        return Document(name, text, extracted=True)
    suffix = ".docx" if media_type == _WORD else mimetypes.guess_extension(media_type) or ""
    if suffix in ("", ".bin"):
        suffix = urlsplit(name).path.rpartition(".")[2]
    return replace(
        extract(data, name, limit, suffix.lstrip(".").lower() or "txt", encoding=encoding), name=name
    )


def _download(address: str, name: str) -> tuple[bytes, str, str | None]:
    """The body of the response, its media type and its character set."""
    import httpx2

    body, deadline = bytearray(), time.monotonic() + limits.SOURCE_SECONDS
    try:
        with httpx2.stream("GET", address, follow_redirects=True, timeout=limits.SOURCE_SECONDS) as response:
            if not response.is_success:
                raise UsageError(f"cannot read {name}: the server answered {response.status_code}", _FIX)
            for piece in response.iter_bytes():
                body += piece
                if len(body) > limits.DOCUMENT_BYTES:
                    most = limits.DOCUMENT_BYTES // limits.MIB
                    raise LimitError(f"{name} is larger than the limit of {most} MiB", _FIX)
                if time.monotonic() > deadline:
                    raise LimitError(f"{name} took longer than the limit of {limits.SOURCE_SECONDS} s", _FIX)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise UsageError(f"cannot read {name}: {redact(str(error)) or type(error).__name__}", _FIX) from None
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return bytes(body), media_type, response.charset_encoding


def html_as_markdown(html: str | bytes, charset: str | None = None) -> str:
    """A page's words with its headings, lists and tables. Nothing is escaped, so that it can be quoted."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    converter = MarkdownConverter(
        heading_style="ATX",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        strip=["img", "b", "strong", "i", "em"],
    )
    return converter.convert_soup(BeautifulSoup(html, "html.parser", from_encoding=charset)).strip() + "\n"
