"""OpenAI's Chat Completions, which Gemini, xAI, OpenRouter and most self-hosted servers also speak."""

import hashlib
import re
from typing import Any, ClassVar

import httpx2

from council_flow.providers.base import OnText, Request
from council_flow.providers.http.incoming import Incoming, amount, objects, section, string, tokens
from council_flow.providers.http.outgoing import CACHE_CONTROL, Body, chat_messages, strict, text_parts
from council_flow.providers.http.provider import HttpProvider
from council_flow.records.usage import Usage

_OPENAI_HOST = re.compile(r"(^|\.)(openai\.com|azure\.com|azure\.us)(:\d+)?$")
_OPENAI_NAME = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt-)")
_GPT_VERSION = re.compile(r"gpt-(\d)(?:\.(\d+))?\b")
_FIRST_WITH_BREAKPOINTS = (5, 6)
_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_TICKS_PER_DOLLAR = 1e10


class OpenAIProvider(HttpProvider):
    optional: ClassVar = {
        "max_tokens": "use .?max_completion_tokens",
        "response_format": "response.format|json.schema|structured output",
        "stream_options": "stream_options|include_usage",
        "prompt_cache_key": "prompt_cache_key",
        "prompt_cache_options": "prompt_cache_(options|breakpoint)",
    }

    def connect(self, client: httpx2.AsyncClient) -> Any:
        import openai

        self.sdk_error = (openai.APIConnectionError,)
        url = httpx2.URL(self.endpoint.url)
        return openai.AsyncOpenAI(
            api_key=self.endpoint.key or "unsent",  # without one it would look in the environment
            base_url=url.copy_with(query=None),
            default_query=dict(url.params),
            http_client=client,
            max_retries=0,
        )

    def send(self, body: Body) -> Any:
        # The SDK walks every named argument to check its type, and passes `extra_body` on as it is.
        create = self.sdk.chat.completions.with_streaming_response.create
        return create(model=body["model"], messages=[], extra_body=body)

    def incoming(self, on_text: OnText) -> Incoming:
        return _Chunks(on_text)

    def body(self, request: Request) -> Body:
        model = self.model
        hosted = model.provider == "openai" and bool(_OPENAI_HOST.search(self.endpoint.host))
        # OPENAI_BASE_URL may lead to a gateway or to another server altogether. The model's name tells which.
        openai_itself = (
            model.provider == "openai"
            and not model.base_url
            and (hosted or bool(_OPENAI_NAME.match(model.name)))
        )
        # Other servers may ignore the newer name, and then nothing would bound the cost.
        newer_name = hosted or openai_itself or "max_tokens" in self.lacks
        body: Body = {
            "model": model.name,
            "max_completion_tokens" if newer_name else "max_tokens": request.max_output_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        content: str | list[dict[str, Any]] = request.prompt
        if openai_itself and request.cache_after:
            shared = f"{request.system}{request.blocks[0]}".encode()
            body["prompt_cache_key"] = hashlib.sha256(shared).hexdigest()[:32]
        if openai_itself and _has_breakpoints(model.name) and "prompt_cache_options" not in self.lacks:
            # Left alone, these models charge extra to cache the whole prompt, whose end no other call shares.
            body["prompt_cache_options"] = {"mode": "explicit"}
            content = text_parts(request, _BREAKPOINT)
        if model.provider == "openrouter":
            body["transforms"] = []  # or it may cut the middle out of a long prompt
            if model.name.lstrip("~").startswith("anthropic/"):
                content = text_parts(request, CACHE_CONTROL)
        if request.schema:
            reply_format = {"name": "reply", "strict": True, "schema": strict(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": reply_format}
        body["messages"] = chat_messages(request.system, content)
        return {name: value for name, value in body.items() if name not in self.lacks} | dict(model.params)


def _has_breakpoints(name: str) -> bool:
    version = _GPT_VERSION.match(name)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= _FIRST_WITH_BREAKPOINTS


class _Chunks(Incoming):
    _counts_are_final = False

    def take(self, event: dict[str, Any]) -> None:
        choices = objects(event, "choices")
        if choices:
            self._take_choice(choices[0])
        if usage := section(event, "usage"):
            self.reported = usage
            # Some servers send running counts with every piece. Final ones come alone, or with the end.
            self._counts_are_final = not choices or "message" in choices[0]

    def _take_choice(self, choice: dict[str, Any]) -> None:
        delta = section(choice, "delta") or section(choice, "message")
        text = string(delta, "content")
        reasoning = string(delta, "reasoning_content") or string(delta, "reasoning")
        for part in objects(delta, "content"):
            if part.get("type", "text") in ("text", "output_text"):
                text += string(part, "text")
            self.refusal += string(part, "refusal")
        if text or reasoning:
            self.reported = {}  # any counts so far leave this piece out
            self.add_reasoning(reasoning)
            self.add_text(text)
        self.refusal += string(delta, "refusal")
        self.finish = self.finish or string(choice, "finish_reason") or None
        if choice.get("error"):
            self.error = choice

    def usage(self) -> Usage | None:
        counts = self.reported
        sent = tokens(counts, "prompt_tokens")
        if (
            not (self.finish or self._counts_are_final)
            or not sent
            or amount(counts, "completion_tokens") is None
        ):
            return None
        prompt = section(counts, "prompt_tokens_details")
        reasoning = tokens(section(counts, "completion_tokens_details"), "reasoning_tokens")
        stated = tokens(counts, "completion_tokens")
        # xAI and Gemini leave reasoning out of completion_tokens, but not out of the total.
        output = max(stated, tokens(counts, "total_tokens") - sent)
        if reasoning > output:
            output = stated + reasoning
        return Usage(
            input=sent,
            output=output,
            cache_read=tokens(prompt, "cached_tokens") or tokens(counts, "prompt_cache_hit_tokens"),
            cache_write=tokens(prompt, "cache_write_tokens"),
            reasoning=reasoning or output - stated,
            usd=_charge(counts),
        )


def _charge(counts: dict[str, Any]) -> float | None:
    if (ticks := amount(counts, "cost_in_usd_ticks")) is not None:
        return ticks / _TICKS_PER_DOLLAR
    usd = amount(counts, "cost")
    if usd is None or not counts.get("is_byok"):
        return usd
    # With the user's own upstream key, OpenRouter's `cost` is only its fee.
    upstream = amount(section(counts, "cost_details"), "upstream_inference_cost")
    return None if upstream is None else usd + upstream
