"""Read a saved mail, or a web page saved as one file (MHTML), with its attachments."""

import email
import email.policy
import mimetypes
from email.message import EmailMessage
from typing import cast

from council_flow import limits
from council_flow.errors import LimitError, UsageError
from council_flow.records.sources import PLACE_MARK
from council_flow.sources.loaders import extract
from council_flow.sources.readers import InputFile, NotText, marks
from council_flow.sources.readers.html import PageReader

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")


def read(file: InputFile) -> str:
    """Return the headers that a mail program shows, the body, and each attachment under its name."""
    data = file.data.removeprefix(b"\xef\xbb\xbf").lstrip()
    reader = _MailReader(file)
    text = reader.message(email.message_from_bytes(data, policy=email.policy.default))
    reader.pages.report()
    return text + "\n"


class _MailReader:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._attached_bytes = 0
        self.pages = PageReader(file)

    def message(self, message: EmailMessage) -> str:
        """Return a mail's main headers, then its body and attachments, as text."""
        headers = [f"{name}: {value}" for name in _HEADERS for value in message.get_all(name, [])]
        return "\n\n".join(filter(None, ["\n".join(headers), self._part(message)]))

    def _part(self, part: EmailMessage) -> str:
        """Return the text of one MIME part, which may be a body, an attachment or a group of parts."""
        kind = part.get_content_type()
        if part.is_multipart():
            return self._container(part)
        if kind in _SIGNATURES:
            return ""
        data = cast(bytes, part.get_payload(decode=True) or b"")
        if part.defects:
            self._file.note(f"has a damaged part, which may not be read whole: {part.get_filename() or kind}")
        if part.get_filename() or kind not in ("text/plain", "text/html"):
            return self._attachment(part, data)
        if kind == "text/html":
            return self.pages.convert(data, part.get_content_charset()).strip()
        text = self._file.decode(data, part.get_content_charset())
        if str(part.get_param("format")).lower() == "flowed":
            # A line that ends in a space goes on in the next, and with `delsp` the space is no part of it.
            text = text.replace(" \n", "" if str(part.get_param("delsp")).lower() == "yes" else " ")
        return text.strip()

    def _container(self, part: EmailMessage) -> str:
        """Return the text of a part that holds other parts, using only one of a body's alternatives.

        Refuses an encrypted part.
        """
        kind = part.get_content_type()
        children = cast(list[EmailMessage], part.get_payload())
        if part.defects:
            self._file.note("is cut short or damaged, and may not be read whole")
        if kind == "multipart/encrypted":
            raise NotText(self._file.name, "it is encrypted", "open it, and save its text")
        if kind in ("message/rfc822", "message/global"):
            return "\n\n".join(f"[attached mail]\n{self.message(child)}" for child in children)
        if kind == "multipart/alternative":
            # The last form of the body is the one that people see. An invitation stands beside it.
            bodies = [child for child in children if child.get_content_type() != "text/calendar"]
            body = next(filter(None, map(self._part, reversed(bodies))), "")
            invitations = [self._part(child) for child in children if child not in bodies]
            return "\n\n".join([body, *invitations])
        if kind == "multipart/related":
            # The page's reader has already noted its pictures.
            children = [child for child in children if not _is_decoration(child)]
        return "\n\n".join(filter(None, map(self._part, children)))

    def _attachment(self, part: EmailMessage, data: bytes) -> str:
        """Return an attachment's text under its name, or a mark that says it was not read.

        An attachment that is too large, alone or with the others, raises `LimitError` for the whole mail.
        """
        suffix = mimetypes.guess_extension(part.get_content_type()) or ""
        name = " ".join((part.get_filename() or f"unnamed{suffix}").split())
        try:
            document = extract(
                data,
                name,
                limits.DOCUMENT_BYTES,
                encoding=self._file.encoding,
                declared_encoding=part.get_content_charset(),
            )
        except LimitError as error:
            raise LimitError(
                f"{self._file.name} has an attachment, and {error.unspelt_message}", error.unspelt_help
            ) from None
        except UsageError as error:
            self._file.note(f"has an attachment that no seat is shown: {error.message}")
            return marks.aside("attachment that was not read", name)
        self._attached_bytes += len(document.text)
        self._file.require_unpacked(self._attached_bytes)
        for notice in document.notices:
            self._file.note(f"has an attachment, and {notice}")
        # Its pages are not the mail's, so a citation must not take them for that.
        text = PLACE_MARK.sub(lambda mark: f"[{name}, {mark[0][1:]}", document.text)
        return f"{marks.aside('attachment', name)}\n{text.strip()}"


def _is_decoration(part: EmailMessage) -> bool:
    """Tell whether a part is a picture, a font or a style sheet."""
    return part.get_content_maintype() in ("image", "font") or part.get_content_type() == "text/css"
