"""Make one call to a loaded model, through llama.cpp's native routes, which take a prompt as tokens."""

import json
import re
from collections.abc import Mapping
from typing import Any

import httpx2

from council_flow.providers.base import OnText, Reply, Request
from council_flow.providers.local.engine import LocalEngine
from council_flow.providers.silence import Heartbeat
from council_flow.records.usage import Failure, Usage

SAMPLING = {
    "temperature": 0.4,
    "top_k": 40,
    "top_p": 0.95,
    "min_p": 0.05,
    "repeat_penalty": 1.05,
    "repeat_last_n": 64,
    # DRY breaks loops. It looks back only a short way, so the topic and earlier messages can be quoted.
    "dry_multiplier": 0.8,
    "dry_allowed_length": 8,
    "dry_penalty_last_n": 256,
}
QUOTING = {"dry_allowed_length": 48}
"""For a model that writes quotations. One often repeats its claim's words, which DRY would garble."""
_GRAMMAR_OPTIONS = {
    # By default any amount of white space may stand between values, and each piece costs a token.
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    # Otherwise one keyword that the grammar cannot express silently lifts the whole schema.
    "lenient": True,
}
_BARE_BRACKET = (" [", -20)
"""A bias against the token that starts a list on a new line. Denied that line, a model writes junk items."""
_RANDOM_SEED = 2**32 - 1
"""llama.cpp takes this seed to mean "any", so ours stay below it."""
_PLACEHOLDERS = {"system": "COUNCIL_SYSTEM_TEXT", "user": "COUNCIL_USER_TEXT"}
_OVERFLOW_HELP = "shorten the topic or context, or use a model with a larger window"


async def complete(
    engine: LocalEngine, window: int, params: Mapping[str, Any], request: Request, on_text: OnText
) -> Reply:
    """Send a request to the server and stream its reply. Cancelling makes the server drop the call.

    `window` is the number of tokens that the prompt and the reply share, and `params` override `SAMPLING`. A
    prompt that is too long, a refused request or a stopped server comes back as the reply's failure.
    """
    pieces: list[str] = []
    headers = {"Authorization": f"Bearer {engine.key}"}
    # Plain HTTP on loopback: no proxy applies, and no certificates need loading.
    client = httpx2.AsyncClient(
        base_url=engine.url, headers=headers, timeout=None, trust_env=False, verify=False
    )
    try:
        async with client:
            tokens = await _prompt_tokens(client, request)
            room = window - len(tokens)
            if room <= 0:
                message = f"the prompt has {len(tokens):,} tokens, and the model's window holds {window:,}"
                return Reply(failure=Failure("overflow", message, _OVERFLOW_HELP, billed=False))
            body = {
                **SAMPLING,
                "seed": request.seed % _RANDOM_SEED,
                **params,
                "prompt": tokens,
                "n_predict": min(request.max_output_tokens, room),
                "stream": True,
                "return_progress": True,  # The server notices a closed connection when it next writes.
            }
            if request.schema is not None:
                body["json_schema"] = {
                    **(request.counted_schema or request.schema),
                    "x-guidance": _GRAMMAR_OPTIONS,
                }
                body["logit_bias"] = [_BARE_BRACKET, *params.get("logit_bias", ())]
            last = await _stream(client, body, pieces, on_text, request.heartbeat)
    except _Refused as error:
        return Reply("".join(pieces), failure=Failure("bad-request", str(error), billed=False))
    except httpx2.TransportError:
        last = {}
    return _reply("".join(pieces), last, len(tokens) if last else 0, window)


class _Refused(Exception):
    """The server refused a request, for the reason that this carries."""


async def _post(client: httpx2.AsyncClient, route: str, **body: Any) -> Any:
    """Post `body` as JSON and return the parsed answer. Raises `_Refused` if that is an error."""
    answer = (await client.post(route, json=body)).json()
    if "error" in answer:
        raise _Refused(answer["error"]["message"])
    return answer


async def _prompt_tokens(client: httpx2.AsyncClient, request: Request) -> list[int]:
    """Tokenize the prompt in the model's chat template. Only the template can hold special tokens."""

    async def tokenize(text: str, *, special: bool, first: bool = False) -> list[int]:
        """Tokenize a text. `special` reads special tokens in it, and `first` adds any start token."""
        answer = await _post(client, "/tokenize", content=text, parse_special=special, add_special=first)
        return list(answer["tokens"])

    said = {"system": request.system, "user": request.prompt}
    texts = {_PLACEHOLDERS[role]: text.encode(errors="replace").decode() for role, text in said.items()}
    messages = [{"role": role, "content": mark} for role, mark in _PLACEHOLDERS.items() if texts[mark]]
    frame = await _post(
        client, "/apply-template", messages=messages, chat_template_kwargs={"enable_thinking": False}
    )
    parts = re.split(f"({'|'.join(texts)})", frame["prompt"])
    plain = "\n".join(texts.values())
    if await tokenize(plain, special=True) == await tokenize(plain, special=False):
        # In one piece where that is safe, because some tokenizers put a space before every piece.
        return await tokenize("".join(texts.get(part, part) for part in parts), special=True, first=True)
    tokens = []
    for index, part in enumerate(parts):
        tokens += await tokenize(texts.get(part, part), special=part not in texts, first=index == 0)
    return tokens


async def _stream(
    client: httpx2.AsyncClient,
    body: Mapping[str, Any],
    pieces: list[str],
    on_text: OnText,
    heartbeat: Heartbeat,
) -> dict[str, Any]:
    """Add the text to `pieces` as it comes, and return the closing event, or {} if there was none.

    Each piece also goes to `on_text`. Raises `_Refused` if the server reports an error.
    """
    async with client.stream("POST", "/completion", json=body) as response:
        if response.is_error:
            raise _Refused(json.loads(await response.aread())["error"]["message"])
        async for message in httpx2.EventSource(response):
            heartbeat.progress()  # Events also come while a long prompt is being read.
            event: dict[str, Any] = json.loads(message.data)
            if "error" in event:
                raise _Refused(event["error"]["message"])
            if event["content"]:
                pieces.append(event["content"])
                on_text(event["content"])
            if event["stop"]:
                return event
    return {}


def _reply(text: str, last: Mapping[str, Any], prompt_tokens: int, window: int) -> Reply:
    """Build the reply from its text and the stream's closing event, which is empty if none came.

    The reply has a failure if that event is missing, if a token limit was reached or if the text is blank.
    """
    if not last:
        fix = "if it stops again, free some memory or set a smaller context_window"
        return Reply(
            text, failure=Failure("incomplete", "the local model's process stopped", fix, retry=True)
        )
    usage = Usage(prompt_tokens, last["tokens_predicted"], cache_read=last["timings"]["cache_n"])
    failure = None
    if last["stop_type"] == "limit" and (last["truncated"] or usage.input + usage.output >= window):
        message = f"the prompt of {usage.input:,} tokens and its reply filled the window of {window:,}"
        failure = Failure("overflow", message, _OVERFLOW_HELP)
    elif last["stop_type"] == "limit":
        message = f"the reply reached its limit of {usage.output:,} tokens"
        failure = Failure("truncated", message, "raise max_output_tokens", retry=True)
    elif not text.strip():
        failure = Failure("empty", "the model wrote nothing", retry=True)
    return Reply(text, usage, failure, raw={"finish_reason": last["stop_type"], "timings": last["timings"]})
