"""Where a model's requests go, and the one key that may go with them."""

import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2

from council_flow.errors import UsageError
from council_flow.model_ids import API_KEYS, is_loopback
from council_flow.records.spec import Model

_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "xai": "https://api.x.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "127.0.0.1",
}
_URL_VARIABLES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "ollama": "OLLAMA_HOST"}
_OLLAMA_PORT = 11434
_REAL_KEY_LENGTH = 16
"""A shorter key may be a placeholder such as `none`, which is also a word."""
_HIDDEN = "[key hidden]"


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str = field(repr=False)
    """Empty when none is sent."""
    key_variable: str | None
    url_source: str
    """What to edit to change the URL."""

    @property
    def host(self) -> str:
        """The host and port, without any password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def hide_key(self, value: Any) -> Any:
        """A JSON value from the server, without the key that it may have echoed."""
        if isinstance(value, dict):
            return {self.hide_key_in_answer(name): self.hide_key(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide_key(item) for item in value]
        if not (self.key and isinstance(value, str)):
            return value
        if len(self.key) >= _REAL_KEY_LENGTH:
            return value.replace(self.key, _HIDDEN)
        return re.sub(rf"(?<!\w){re.escape(self.key)}(?!\w)", _HIDDEN, value)

    def hide_key_in_answer(self, text: str) -> str:
        return text.replace(self.key, _HIDDEN) if len(self.key) >= _REAL_KEY_LENGTH else text


def endpoint_for(model: Model) -> Endpoint:
    """Raises `UsageError` for a bad URL, or a key that is needed and missing."""
    url, source = _url(model)
    # A spec chooses `base_url`, and may be a stranger's, so it gets only a key that it names.
    variable = model.api_key_env or (None if model.base_url else API_KEYS.get(model.provider))
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not key and (model.api_key_env or not is_loopback(url)):
        raise UsageError(
            f"{model.id} needs an API key, and {variable} is not set", f"export {variable}=YOUR_KEY"
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(
            f"{variable} holds a line break or another character that no key has",
            f"copy the key again, then export {variable}=YOUR_KEY",
        )
    return Endpoint(url, key, variable, source)


def _url(model: Model) -> tuple[str, str]:
    variable = _URL_VARIABLES.get(model.provider)
    if model.base_url or not variable:
        url, source = model.base_url or _URLS[model.provider], "the model's base_url"
    else:
        url, source = os.environ.get(variable, "").strip() or _URLS[model.provider], variable
    try:
        if model.provider == "ollama":
            url = _ollama_url(url)
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.port != 0 and bool(httpx2.URL(url).host)
    except (ValueError, httpx2.InvalidURL):
        valid = False
    if not valid:
        raise UsageError(
            f"{source} is not a URL, so {model.id} cannot be reached", "write it as https://HOST/PATH"
        )
    # People paste the address of the whole route, and the client appends the route again.
    route = {"anthropic": r"(/v1(/messages)?)?", "ollama": r"(/v1|/api(/chat)?)?"}
    return re.sub(route.get(model.provider, "(/chat/completions)?") + "/*$", "", url, count=1), source


def _ollama_url(text: str) -> str:
    """OLLAMA_HOST is often the address that the server listens on, such as `0.0.0.0` or `:8080`."""
    parts = urlsplit(text if "://" in text else f"http://{text}")
    host = "127.0.0.1" if parts.hostname in (None, "0.0.0.0", "::") else parts.hostname
    url = httpx2.URL(
        scheme=parts.scheme, host=host, port=parts.port or (None if "://" in text else _OLLAMA_PORT)
    )
    return str(url.copy_with(path=parts.path, username=parts.username, password=parts.password))
