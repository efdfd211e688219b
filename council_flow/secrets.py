"""Finding and hiding credentials in text. Every pattern is bounded or possessive, so a scan is linear."""

import re
from collections.abc import Iterator

from council_flow.frozen import frozen

# Each pattern starts with a literal, which `re` searches for quickly. Group 1, if any, is the secret part.
_TOKENS = (
    ("Anthropic API key", r"sk-ant-[\w-]{20,}+"),
    ("OpenRouter API key", r"sk-or-[\w-]{20,}+"),
    ("OpenAI API key", r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20,}+|[A-Za-z0-9]{20,}+)"),
    ("Stripe key", r"sk_live_[A-Za-z0-9]{16,}+"),
    ("Stripe key", r"rk_live_[A-Za-z0-9]{16,}+"),
    ("xAI API key", r"xai-[A-Za-z0-9]{20,}+"),
    ("Groq API key", r"gsk_[A-Za-z0-9]{30,}+"),
    ("Google API key", r"AIza[\w-]{30,}+"),
    ("Hugging Face token", r"hf_[A-Za-z0-9]{30,}+"),
    ("AWS access key", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}+"),
    ("GitHub token", r"github_pat_\w{30,}+"),
    ("GitLab token", r"glpat-[\w-]{20,}+"),
    ("npm token", r"npm_[A-Za-z0-9]{36,}+"),
    ("PyPI token", r"pypi-AgE[\w-]{40,}+"),
    ("Slack token", r"x(?:ox[abeprs]|app)-\d[A-Za-z0-9-]{10,}+"),
    ("Slack webhook", r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,}+)"),
    ("JSON Web Token", r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+"),
    ("bearer token", r"Bearer +(?=[\w.~+/-]{0,40}\d)([\w.~+/-]{20,}+=*)"),
    ("password in a header", r"Authorization: (?:Basic|basic) ([A-Za-z0-9+/]{12,}+=*)"),
)
_URL = r"://[^\s/:@]{0,128}+:([^\s/@]{1,256}+)@[\w\[]"
_KEY_START = r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_END = r"-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = r"(?:[\s\"'+>#-]{0,16}+(?:\\[nr])*+[A-Za-z0-9+/=]{16,}+)*+"
_NAMES = ("password", "passwd", "passphrase", "secret", "token", "key")
_KEY_KINDS = ("api", "secret", "access", "private", "account", "auth", "encryption", "signing")
_ASSIGNED = (
    r"""["']?[ \t]{0,8}(?:=>|:=|[:=]|[ ]is[ ])[ \t]{0,8}"""
    r"""(?:"([^\s"]{6,512}+)"|'([^\s']{6,512}+)'|([^\s"'`,;()\[\]{}<>]{6,512}+)(?![(\[]))"""
)
_PLACEHOLDER = (
    r"(?i)^[$%<{\[/~]|^(?:pass(?:word|wd)?|pwd|secret)$|\*\*\*|xxxx|\.\.\.|your|changeme|placeholder|redacted"
    r"|(?-i:EXAMPLE)"
)
# Names in code and prose: `settings.db_password`, `oauth2_token`, `base64-encoded`, `2024-01-01`.
_WORDS = (
    r"(?:[A-Za-z]++\d{0,3}+|\d++|v\d++)?(?:[._:/-]++(?:[A-Za-z]++\d{0,3}+[a-z]*+|\d++))++[.:!?]?"
    r"|[A-Za-z]++[.:!?]?|(?:[A-Z]?[a-z]{2,}+\d{0,3}+)(?:[A-Z][a-z]{2,}+)++"
    r"|[A-Z][A-Za-z]{0,8}+\d{1,5}+(?:[A-Z][a-z]{2,}+){2,}+"
)
# What a table of translations or of validation rules says about a field that is named `password`.
_LABEL = (
    r"[A-Z][a-z]++:?|(?:required|optional|nullable|sometimes|confirmed|string|hashed|hidden|invalid|missing)"
    r"(?:\|[\w:,]++)*+"
)


@frozen
class Secret:
    """Where a credential starts. Lines and columns count from 1. It never holds the credential."""

    kind: str
    line: int
    column: int


def find_secrets(text: str) -> list[Secret]:
    found = []
    line, line_start, position = 1, 0, 0
    for start, _, kind in _spans(text):
        line += text.count("\n", position, start)
        line_start = max(line_start, text.rfind("\n", position, start) + 1)
        position = start
        found.append(Secret(kind, line, start - line_start + 1))
    return found


def redact(text: str) -> str:
    """The text with each credential replaced by `[REDACTED kind]`."""
    return _replace(text, keep_columns=False)


def mask(text: str) -> str:
    """The text with each character of a credential replaced by `*`, so that positions still hold."""
    return _replace(text, keep_columns=True)


def _replace(text: str, keep_columns: bool) -> str:
    parts, position = [], 0
    for start, end, kind in _spans(text):
        cover = re.sub(".", "*", text[start:end]) if keep_columns else f"[REDACTED {kind}]"
        parts += [text[position:start], cover]
        position = end
    return "".join([*parts, text[position:]])


def _spans(text: str) -> list[tuple[int, int, str]]:
    """The start, end and kind of each credential, in order. Those that overlap take the first one's kind."""
    found = [*_private_keys(text), *_tokens(text), *_url_passwords(text), *_assignments(text)]
    spans: list[tuple[int, int, str]] = []
    for start, end, kind in sorted(found, key=lambda span: span[0]):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]), spans[-1][2])
        else:
            spans.append((start, end, kind))
    return spans


def _tokens(text: str) -> Iterator[tuple[int, int, str]]:
    for kind, pattern in _TOKENS:
        for match in re.finditer(pattern, text, re.ASCII):
            before = text[max(match.start() - 2, 0) : match.start()]
            inside_word = before[-1:].isascii() and before[-1:].isalnum() and before not in ("\\n", "\\t")
            if not inside_word and not re.search("(?i:x{12}|your)|EXAMPLE", match[0]):
                yield *match.span(match.lastindex or 0), kind


def _private_keys(text: str) -> Iterator[tuple[int, int, str]]:
    starts = list(re.finditer(_KEY_START, text))
    for match, following in zip(starts, [*starts[1:], None], strict=False):
        stop = following.start() if following else len(text)
        closed = re.compile(_KEY_END).search(text, match.end(), stop)
        body = closed or re.compile(_KEY_BODY).match(text, match.end(), stop)
        if body and re.compile("[A-Za-z0-9+/]{16}").search(text, match.end(), body.end()):
            yield match.start(), body.end(), "private key"


def _url_passwords(text: str) -> Iterator[tuple[int, int, str]]:
    for match in re.finditer(_URL, text):
        if not re.search(_PLACEHOLDER, match[1]):
            yield *match.span(1), "password in a URL"


def _assignments(text: str) -> Iterator[tuple[int, int, str]]:
    for name in _NAMES:
        for spelling in filter(text.__contains__, (name, name.title(), name.upper())):
            for match in re.finditer(spelling + _ASSIGNED, text):
                prefix = text[max(match.start() - 12, 0) : match.start()].lower().rstrip("_- ")
                if name == "key" and not prefix.endswith(_KEY_KINDS):
                    continue
                group, is_password = match.lastindex or 0, name.startswith("pass")
                is_entry = re.match(r"\w+\W?\s*(?:=>|:[^=])", match[0])
                if is_entry and re.fullmatch(_LABEL, match[group]):
                    continue
                if _is_literal(match[group], is_password, quoted=group < 3):
                    yield *match.span(group), "password" if is_password else "secret value"


def _is_literal(value: str, is_password: bool, quoted: bool) -> bool:
    """Whether an assigned value is a credential, and not a variable, a placeholder or a word."""
    if not value.isascii() or "://" in value or re.search(_PLACEHOLDER, value):
        return False
    if is_password and quoted:
        return "password" not in value.lower() or any(map(str.isdigit, value))
    mixed = any(map(str.isalpha, value)) and any(map(str.isdigit, value))
    return mixed and len(value) >= (7 if is_password else 12) and not re.fullmatch(_WORDS, value)
