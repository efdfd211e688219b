"""Anthropic's Messages API."""

import re
from dataclasses import replace
from typing import Any

import httpx2

from council_flow.errors import UsageError
from council_flow.providers.base import OnText, Reply, Request
from council_flow.providers.blocks import CACHE_CONTROL, text_parts
from council_flow.providers.http_provider import Body, HttpProvider, Post, through_sdk
from council_flow.providers.incoming import Incoming, amount, objects, section, string, tokens
from council_flow.providers.strict_schema import strict
from council_flow.providers.transport import TIMEOUT
from council_flow.records.usage import Usage

_SAMPLING = ("temperature", "top_p", "top_k")
_NO_FORMAT = re.compile(r"output.format|output_config\.format|structured output|schema is too", re.IGNORECASE)


class AnthropicMessages(HttpProvider):
    sdk_maker = "anthropic"
    _lacks_format = False

    def check(self) -> None:
        super().check()
        for name in _SAMPLING:
            if name in self.model.params and not self.model.base_url:
                raise UsageError(
                    f"params of {self.model.id} sets {name!r}, which Anthropic's API does not take",
                    "remove it; `output_config: {effort: low}` and `thinking` steer these models",
                )

    def connect(self, client: httpx2.AsyncClient) -> Post:
        import anthropic

        sdk = anthropic.AsyncAnthropic(
            api_key=self.endpoint.key or "unsent",  # without one it would look for tokens and profiles
            base_url=self.endpoint.url,
            http_client=client,
            max_retries=0,
            timeout=TIMEOUT,
        )
        self.broken_connection += (anthropic.APIConnectionError,)  # it also wraps errors in a stream
        headers = {} if self.endpoint.key else {"Authorization": anthropic.omit}
        return through_sdk(sdk, "/v1/messages", anthropic.APIConnectionError, headers)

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
        if request.schema and not self._lacks_format:
            reply_format = {"type": "json_schema", "schema": strict(request.schema)}
            body["output_config"] = {**body.get("output_config", {}), "format": reply_format}
        return body

    def reconsider(self, request: Request, sent: Body, reply: Reply) -> Reply:
        failure = reply.failure
        asked = "format" in section(sent, "output_config")
        if not (asked and failure and failure.kind == "bad-request" and _NO_FORMAT.search(failure.message)):
            return reply
        self._lacks_format = True
        fix = "the next attempt does without output_config.format"
        return replace(reply, failure=replace(failure, retry=True, retry_after=0, help=fix))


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
