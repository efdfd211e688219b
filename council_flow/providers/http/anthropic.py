"""Anthropic's Messages API."""

from typing import Any, ClassVar

import httpx2

from council_flow.errors import UsageError
from council_flow.providers.base import OnText, Request
from council_flow.providers.http.incoming import Incoming, amount, objects, section, string, tokens
from council_flow.providers.http.outgoing import CACHE_CONTROL, Body, strict, text_parts
from council_flow.providers.http.provider import HttpProvider
from council_flow.records.usage import Usage

_SAMPLING = ("temperature", "top_p", "top_k")


class AnthropicProvider(HttpProvider):
    optional: ClassVar = {"format": r"output.format|output_config\.format|structured output|schema is too"}

    def check(self) -> None:
        super().check()
        for name in _SAMPLING:
            if name in self.model.params and not self.model.base_url:
                raise UsageError(
                    f"params of {self.model.id} sets {name!r}, which Anthropic's API does not take",
                    "remove it; `output_config: {effort: low}` and `thinking` steer these models",
                )

    def connect(self, client: httpx2.AsyncClient) -> Any:
        import anthropic

        self.sdk_error = (anthropic.APIConnectionError,)
        key = self.endpoint.key or "unsent"  # without one it would look for tokens and profiles
        return anthropic.AsyncAnthropic(
            api_key=key, base_url=self.endpoint.url, http_client=client, max_retries=0
        )

    def send(self, body: Body) -> Any:
        extra = dict(body)
        named = {name: extra.pop(name) for name in ("model", "messages", "max_tokens", "stream")}
        return self.sdk.messages.with_streaming_response.create(**named, extra_body=extra)

    def incoming(self, on_text: OnText) -> Incoming:
        return _Events(on_text)

    def body(self, request: Request) -> Body:
        body: Body = {
            **self.model.params,
            "model": self.model.name,
            "max_tokens": request.max_output_tokens,
            "stream": True,
            "messages": [{"role": "user", "content": text_parts(request, CACHE_CONTROL)}],
        }
        if request.system:
            body["system"] = request.system
        if request.schema and "format" not in self.lacks:
            reply_format = {"type": "json_schema", "schema": strict(request.schema)}
            body["output_config"] = {**body.get("output_config", {}), "format": reply_format}
        return body


class _Events(Incoming):
    _counts_are_final = False

    def take(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._take_block(section(event, "delta"))
            case "content_block_start":
                self._take_block(section(event, "content_block"))
            case "message_start":
                self.reported = section(section(event, "message"), "usage")
                self._on_text("")  # the prompt is cached by now, however long the model then thinks
            case "message_delta":
                self._take_ending(section(event, "delta"), section(event, "usage"))
            case "message_stop":
                self.done = True
            case "message":
                for block in objects(event, "content"):
                    self._take_block(block)
                self._take_ending(event, section(event, "usage"))

    def _take_block(self, block: dict[str, Any]) -> None:
        if block.get("type") in ("text", "text_delta"):
            self.add_text(string(block, "text"))
        else:
            self.add_reasoning(string(block, "thinking"))

    def _take_ending(self, ending: dict[str, Any], counts: dict[str, Any]) -> None:
        self.finish = string(ending, "stop_reason") or self.finish
        # Counts only grow, so a null or a zero here must not wipe out what message_start said.
        self.reported |= {name: value for name, value in counts.items() if value or name not in self.reported}
        self._counts_are_final = amount(counts, "output_tokens") is not None

    def usage(self) -> Usage | None:
        counts = self.reported
        read, written = (
            tokens(counts, "cache_read_input_tokens"),
            tokens(counts, "cache_creation_input_tokens"),
        )
        sent = tokens(counts, "input_tokens") + read + written
        if not (self._counts_are_final and sent):
            return None
        reasoning = tokens(section(counts, "output_tokens_details"), "thinking_tokens")
        return Usage(sent, tokens(counts, "output_tokens"), read, written, reasoning)
