"""Reads an API's error: what kind it is, whether it can pass, and what the user can do."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from council_flow.providers.http.endpoint import Endpoint
from council_flow.records.spec import Model
from council_flow.records.usage import Failure, FailureKind

_REASON_LENGTH = 600

# Codes and phrases, matched against the whole error. Providers disagree on the status for each of these.
_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(usage|spend)_limit_(exceeded|reached)|billing_error"
    r"|billing_hard_limit|credit balance is too low|available credits|any credits|\"quotaId\": \"\w*PerDay",
    re.IGNORECASE,
)
_AUTH = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|(incorrect|invalid|valid)[ _]api[ _]key", re.I)
_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|prompt is too long|maximum prompt length|input token count", re.I
)
_FILTERED = re.compile(r"content_filter|content_policy_violation")
_RETRY_DELAY = re.compile(r'"retryDelay": "([\d.]+)s"')

_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
_LOST_ON_THE_WAY = (408, 499, 502, 504, 520, 524)
"""A gateway gave up, and the model behind it may have run."""


def api_failure(
    model: Model, endpoint: Endpoint, status: int, headers: Mapping[str, str], body: Any
) -> Failure:
    """The failure that `body` reports. A `status` of 200 means that the error came inside a reply."""
    body = endpoint.hide_key(body)
    error = (body.get("error") or body) if isinstance(body, dict) else body
    whole = json.dumps(body)
    code = status if status != 200 else _status_within(error)
    wait = _retry_after(headers, whole)
    kind = _kind(code, whole, wait)
    place = f"HTTP {status}" if status != 200 else "an error inside its reply"
    return Failure(
        kind,
        f"{endpoint.host} sent {place}: {_reason(error)}",
        _fix(kind, code, model, endpoint),
        retry=kind in ("rate-limit", "server", "timeout"),
        retry_after=wait,
        billed=status == 200 or status in _LOST_ON_THE_WAY,
    )


def network_failure(model: Model, endpoint: Endpoint, error: Exception) -> Failure:
    reason = endpoint.hide_key(str(error) or type(error).__name__)
    if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Failure("network", f"the connection to {endpoint.host} broke: {reason}", retry=True)
    message = f"cannot connect to {endpoint.host}: {reason}"
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        return Failure("network", message, "set SSL_CERT_FILE to a bundle that trusts it", billed=False)
    first = (
        "start it with `ollama serve`, or check" if model.provider == "ollama" else "check the network and"
    )
    return Failure("network", message, f"{first} {endpoint.url_source}", retry=True, billed=False)


def excerpt(text: str) -> str:
    """Shorten a server's text to one line. The attempt's record has all of it."""
    line = " ".join(text.split())
    return line if len(line) <= _REASON_LENGTH else f"{line[:_REASON_LENGTH]} [shortened]"


def _reason(error: Any) -> str:
    if not isinstance(error, dict):
        return excerpt(str(error)) or "no reason given"
    reason = str(error.get("message") or error.get("detail") or json.dumps(error))
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter, passing on its upstream's reason
        reason += f": {metadata['raw']}"
    return excerpt(reason)


def _status_within(error: Any) -> int:
    fields = [str(error.get(name)) for name in ("code", "type")] if isinstance(error, dict) else []
    for value in fields:
        if re.fullmatch(r"[45]\d\d", value):
            return int(value)
        if value in _STATUS_OF_TYPE:
            return _STATUS_OF_TYPE[value]
    return 500


def _kind(status: int, error: str, wait: float | None) -> FailureKind:
    if status == 402:  # OpenRouter gives a delay when the credit is only held by calls in flight
        return "quota" if wait is None else "rate-limit"
    if _QUOTA.search(error):
        return "quota"
    if status == 429:
        return "rate-limit"
    if status in (401, 403, 407) or (status == 400 and _AUTH.search(error)):
        return "auth"
    if status == 413 or _OVERFLOW.search(error):
        return "overflow"
    if status in (408, 504, 524):
        return "timeout"
    if status == 409 or (status >= 499 and status != 501):
        return "server"
    return "refused" if _FILTERED.search(error) else "bad-request"


def _fix(kind: FailureKind, status: int, model: Model, endpoint: Endpoint) -> str:
    if kind == "auth":
        if variable := endpoint.key_variable:
            return f"export {variable}=YOUR_KEY, with a key that may use {model.name}"
        return "no key was sent: name the variable that holds it in the model's `api_key_env`"
    if status < 400:
        return f"redirects are not followed: put the final address in {endpoint.url_source}"
    if status == 404:
        if model.provider == "ollama":
            return f"run `ollama pull {model.name}`"
        return f"check that the provider still offers {model.name!r}, and check {endpoint.url_source}"
    return {
        "quota": "add credit or raise the limit in the provider's console, or choose another model",
        "rate-limit": "wait, or lower the model's `concurrency`",
        "overflow": "shorten the context, narrow the round's `sees`, or choose a model with a larger window",
        "refused": "reword the topic, or choose another model",
        "bad-request": "check the model's id, `params` and `max_output_tokens`",
    }.get(kind, "try again later, or give the model a `fallback`")


def _retry_after(headers: Mapping[str, str], error: str) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    delay = _RETRY_DELAY.search(error)
    for text, unit in (
        (headers.get("retry-after-ms", ""), 0.001),
        (value, 1),
        (delay[1] if delay else "", 1),
    ):
        if re.fullmatch(r"\d+(\.\d+)?", text) and math.isfinite(seconds := float(text) * unit):
            return seconds
    return None
