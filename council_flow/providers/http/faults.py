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

from council_flow.providers.base import failure_cause
from council_flow.providers.http.endpoint import Endpoint
from council_flow.records.spec import Model
from council_flow.records.usage import Failure, FailureKind

_REASON_LENGTH = 600
SIGN_IN = {
    "azure": "export AZURE_OPENAI_API_KEY=YOUR_KEY, or sign in with `az login`",
    "bedrock": "export AWS_BEARER_TOKEN_BEDROCK=YOUR_KEY, or sign in with `aws sso login` or `aws configure`",
    "vertex": "sign in with `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS",
}

# Codes and phrases, matched against the whole error. Providers disagree on the status for each of these.
_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(usage|spend)_limit_(exceeded|reached)|billing_error"
    r"|billing_hard_limit|credit balance is too low|available credits|any credits|\"quotaId\": \"\w*PerDay"
    r"|(usage|spend(ing)?|key|credit) limits? (is |was |has been )?(exceeded|reached)"
    r"|(reached|exceeded) (your|its|the) [\w ]{0,30}(usage|spend(ing)?) limit|budget (has been )?exceeded",
    re.IGNORECASE,
)
_AUTH = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|(incorrect|invalid|valid)[ _]api[ _]key", re.I)
_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|prompt is too long|maximum prompt length"
    r"|input token count|input is too long",
    re.I,
)
_FILTERED = re.compile(r"content.filter|content_policy_violation|moderation|(was|been) flagged", re.I)
_POLICY_CODE = re.compile(r'"(code|type)": "(\w+_policy|\w*policy_violation|content_filter)"', re.I)
"""A code such as `cyber_policy`, which means a refusal under any status."""
_LONG_ALLOWANCE = re.compile(r"per.?(day|week|month)|daily|weekly|monthly|\b[RT]PD\b", re.I)
_SHORT_ALLOWANCE = re.compile(r"per.?min|\bTPM\b", re.I)
_SOON = re.compile(r"again in ([01]m)?[\d.]+ ?(m?s\b|sec)")
_ONE_REQUEST = re.compile(r"request (is )?too large", re.I)
_LIMIT_AND_REQUESTED = re.compile(
    r"limit:? (\d{1,9}(?:,\d{3})*), (?:used:? [\d,]+ )?requested:? ~?(\d{1,9}(?:,\d{3})*)", re.I
)
_BAD_GENERATION = re.compile(r"json_validate_failed|output_parse_failed|tool_use_failed")
_QUOTED = ("failed_generation", "flagged_input", "input")
"""The fields in which an error quotes the prompt or the reply, whose words say nothing about its kind."""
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
    "invalid_request": 400,
    "invalid_prompt": 400,
    "data_residency_mismatch": 400,
    "context_length_exceeded": 400,
    "validationException": 400,
    "throttlingException": 429,
}
_LOST_ON_THE_WAY = (408, 499, 502, 504, 520, 524)
"""A gateway gave up, and the model behind it may have run."""


def api_failure(
    model: Model, endpoint: Endpoint, status: int, headers: Mapping[str, str], body: Any
) -> Failure:
    """Turn an error's body into a failure. A `status` of 200 means that it came inside a reply."""
    body = endpoint.hide_key(body)
    error, whole = _error_in(body), json.dumps(_without_quotations(body))
    code = status if status != 200 else _status_within(error, whole)
    wait = _retry_after(headers, whole)
    kind = _kind(code, whole, wait)
    place = f"HTTP {status}" if status != 200 else "an error inside its reply"
    return Failure(
        kind,
        f"{endpoint.host} sent {place}: {_reason(error)}",
        _fix(kind, code, whole, model, endpoint),
        retry=kind in ("rate-limit", "server", "timeout", "protocol"),
        retry_after=wait,
        billed=status == 200 or status in _LOST_ON_THE_WAY or kind == "protocol",
        cause=failure_cause(kind, code, _reason(error)),
    )


def complaint(body: Any) -> str:
    """Return the parameter that an error names, if any, followed by its reason, as one line."""
    error = _error_in(_without_quotations(body))
    param = error.get("param") if isinstance(error, dict) else None
    return f"{param or ''} {_reason(error)}"


def _error_in(body: Any) -> Any:
    """Return the `error` field of a body, or the body itself if it has none."""
    return (body.get("error") or body) if isinstance(body, dict) else body


def _without_quotations(value: Any) -> Any:
    """Drop the fields in which an error quotes the prompt or the reply."""
    if isinstance(value, dict):
        return {name: _without_quotations(item) for name, item in value.items() if name not in _QUOTED}
    if isinstance(value, list):
        return [_without_quotations(item) for item in value]
    return value


def network_failure(model: Model, endpoint: Endpoint, error: Exception) -> Failure:
    """Turn an exception from the connection into a failure. One that never connected was not billed."""
    reason = endpoint.hide_key(str(error) or type(error).__name__)
    if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Failure("network", f"the connection to {endpoint.host} broke: {reason}", retry=True)
    message = f"cannot connect to {endpoint.host}: {reason}"
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        fix = "set SSL_CERT_FILE to a bundle that trusts it"
        return Failure("network", message, fix, billed=False, cause="unreachable")
    if model.provider == "ollama":
        fix = f"start it with `ollama serve`, or check {endpoint.url_source}"
    else:
        fix = f"check the network and {endpoint.url_source}"
    return Failure("network", message, fix, retry=True, billed=False, cause="unreachable")


def excerpt(text: str) -> str:
    """Shorten a server's text to one line. The attempt's record has all of it."""
    line = " ".join(text.split())
    return line if len(line) <= _REASON_LENGTH else f"{line[:_REASON_LENGTH]} [shortened]"


def _reason(error: Any) -> str:
    """Extract the message of an error, as one line."""
    if not isinstance(error, dict):
        return excerpt(str(error)) or "no reason given"
    reason = str(error.get("message") or error.get("detail") or json.dumps(error))
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter, passing on its upstream's reason
        reason += f": {metadata['raw']}"
    return excerpt(reason)


def _status_within(error: Any, text: str) -> int:
    """Work out the HTTP status that an error inside a reply would have had by itself.

    `text` is the whole error as JSON. An unknown error gives 500, or 400 if it speaks of a content filter.
    """
    fields = [str(error.get(name)) for name in ("code", "type")] if isinstance(error, dict) else []
    for value in fields:
        if re.fullmatch(r"[45]\d\d", value):
            return int(value)
        if value in _STATUS_OF_TYPE:
            return _STATUS_OF_TYPE[value]
    # An error of no known type is taken for the server's, unless it speaks of a content filter.
    is_servers = "server_error" in fields or "api_error" in fields
    return 400 if _FILTERED.search(text) and not is_servers else 500


def tokens_over_plan(error: str) -> int | None:
    """Read by how many tokens a request exceeds the account's limit for a minute.

    The result is zero or less if the request fits, and `None` unless the error gives both figures.
    """
    match = _LIMIT_AND_REQUESTED.search(error)
    if match is None:
        return None
    limit, requested = (int(number.replace(",", "")) for number in match.groups())
    return requested - limit


def _kind(status: int, error: str, wait: float | None) -> FailureKind:
    """Classify an error by its status and its words. `wait` is any delay that the server asked for."""
    if status == 402:  # OpenRouter gives a delay when the credit is only held by calls in flight
        return "quota" if wait is None else "rate-limit"
    if _QUOTA.search(error):
        return "quota"
    if _POLICY_CODE.search(error):
        return "refused"
    if _BAD_GENERATION.search(error):  # the model's slip, which the server caught
        return "protocol"
    too_large = status == 413 or (status == 429 and _ONE_REQUEST.search(error))
    if too_large and _SHORT_ALLOWANCE.search(error):
        # OpenAI also says "too large" of a request that will fit once the minute's other calls have passed.
        excess = tokens_over_plan(error)
        return "rate-limit" if excess is not None and excess <= 0 else "plan-limit"
    if status == 429:
        spent = _LONG_ALLOWANCE.search(error) and not (_SHORT_ALLOWANCE.search(error) or _SOON.search(error))
        return "quota" if spent else "rate-limit"
    if status == 403 and _FILTERED.search(error):
        return "refused"
    if status in (401, 403, 407) or (status == 400 and _AUTH.search(error)):
        return "auth"
    if status == 413 or _OVERFLOW.search(error):
        return "overflow"
    if status in (408, 504, 524):
        return "timeout"
    if status == 409 or (status >= 499 and status != 501):
        return "server"
    return "refused" if _FILTERED.search(error) else "bad-request"


def _fix(kind: FailureKind, status: int, error: str, model: Model, endpoint: Endpoint) -> str:
    """Return advice on what the user can do about a failure."""
    if "anthropic-workspace-id" in error.lower():
        return "export ANTHROPIC_WORKSPACE_ID=ID, with the workspace that this key should bill"
    if kind == "quota" and _LONG_ALLOWANCE.search(error):
        return "the allowance is spent: wait until it resets, add credit, or choose another model"
    if kind == "auth":
        if endpoint.signs_in:
            return f"{SIGN_IN[model.provider]}, as someone who may use {model.name}"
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
        "plan-limit": "one call needs more tokens than your plan allows in a minute: move to a higher plan, "
        "send less, or choose another model",
        "protocol": "try again, or choose another model",
        "rate-limit": "wait, or lower the model's `concurrency`",
        "overflow": "shorten the context, narrow the round's `sees`, or choose a model with a larger window",
        "refused": "reword the topic, or choose another model",
        "bad-request": "check the model's id, `params` and `max_output_tokens`",
    }.get(kind, "try again later, or give the model a `fallback`")


def _retry_after(headers: Mapping[str, str], error: str) -> float | None:
    """Read the seconds that the server asks us to wait, from a header or from Google's error body.

    Return `None` if it asks for no delay.
    """
    value = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    delay = _RETRY_DELAY.search(error)
    candidates = [(headers.get("retry-after-ms", ""), 0.001), (value, 1.0)]
    if delay:
        candidates.append((delay[1], 1.0))
    for text, seconds_per_unit in candidates:
        if re.fullmatch(r"\d+(\.\d+)?", text) and math.isfinite(float(text)):
            return float(text) * seconds_per_unit
    return None
