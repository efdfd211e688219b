"""How each API spells a request and a reply. A stream is a list of events: JSON values or raw text."""

import base64
import json
import re
import struct
import zlib
from urllib.parse import unquote

from council_flow.records.usage import Usage


def joined(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def role_text(body, *roles):
    return "".join(joined(m["content"]) for m in body.get("messages", ()) if m["role"] in roles)


class Api:
    def implied(self, path):
        """The fields of a request that this API takes from its route, or has as defaults."""
        return {}


class OpenAI(Api):
    name = "openai"
    content_type = "text/event-stream"

    def read(self, body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        limit = body.get("max_completion_tokens", body.get("max_tokens"))
        return role_text(body, "system", "developer"), role_text(body, "user"), schema, limit

    def error(self, message):
        return {"error": {"message": message, "type": "scripted", "code": None}}

    def usage(self, usage):
        if not isinstance(usage, Usage):
            return usage
        return {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
            **({} if usage.usd is None else {"cost": usage.usd}),
        }

    def opening(self, seen, response, pieces):
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": response.reasoning}] if response.reasoning else []
        deltas += [{"content": [{"type": "text", "text": p}] if response.parts else p} for p in pieces]
        return [self.chunk(seen, [{"index": 0, "delta": d, "finish_reason": None}]) for d in deltas]

    def closing(self, seen, response):
        events = [self.chunk(seen, [{"index": 0, "delta": {}, "finish_reason": response.finish}])]
        if seen.usage is not None and seen.body.get("stream_options", {}).get("include_usage"):
            events.append({**self.chunk(seen, []), "usage": self.usage(seen.usage)})
        return [*events, "[DONE]"]

    def chunk(self, seen, choices):
        kind = "chat.completion.chunk"
        return {"id": "scripted", "object": kind, "created": 0, "model": seen.model, "choices": choices}

    def whole(self, seen, response):
        content = [{"type": "text", "text": seen.text}] if response.parts else seen.text
        message = {"role": "assistant", "content": content, "reasoning_content": response.reasoning or None}
        body = self.chunk(seen, [{"index": 0, "message": message, "finish_reason": response.finish}])
        return {**body, "object": "chat.completion", "usage": self.usage(seen.usage)}

    def frame(self, event):
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


class Anthropic(Api):
    name = "anthropic"
    content_type = "text/event-stream"

    def read(self, body):
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        return joined(body.get("system")), role_text(body, "user"), schema, body.get("max_tokens")

    def error(self, message):
        return {"type": "error", "error": {"type": "api_error", "message": message}}

    def usage(self, usage):
        if not isinstance(usage, Usage):
            return usage or {}
        return {
            "input_tokens": usage.input - usage.cache_read - usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "output_tokens": usage.output,
            "output_tokens_details": {"thinking_tokens": usage.reasoning},
        }

    def reason(self, finish):
        return {"stop": "end_turn", "length": "max_tokens"}.get(finish, finish)

    def opening(self, seen, response, pieces):
        early = {k: v for k, v in self.usage(seen.usage).items() if not k.startswith("output")}
        message = self.message(seen, [], None, {**early, "output_tokens": 1} if early else {})
        events = [{"type": "message_start", "message": message}, {"type": "ping"}]
        blocks = [("thinking", [response.reasoning])] if response.reasoning else []
        for index, (kind, parts) in enumerate([*blocks, ("text", pieces)]):
            block = {"type": kind, kind: ""}
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [
                {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", kind: p}}
                for p in parts
            ]
            events.append({"type": "content_block_stop", "index": index})
        return events

    def closing(self, seen, response):
        late = {k: v for k, v in self.usage(seen.usage).items() if k.startswith("output")}
        delta = {"stop_reason": self.reason(response.finish)}
        return [{"type": "message_delta", "delta": delta, "usage": late}, {"type": "message_stop"}]

    def message(self, seen, content, reason, usage):
        head = {"id": "scripted", "type": "message", "role": "assistant", "model": seen.model}
        return {**head, "content": content, "stop_reason": reason, "usage": usage}

    def whole(self, seen, response):
        content = [{"type": "thinking", "thinking": response.reasoning}] if response.reasoning else []
        content.append({"type": "text", "text": seen.text})
        return self.message(seen, content, self.reason(response.finish), self.usage(seen.usage))

    def frame(self, event):
        if isinstance(event, str):
            return f"data: {event}\n\n"
        return f"event: {event.get('type', 'error')}\ndata: {json.dumps(event)}\n\n"


class Vertex(Anthropic):
    def implied(self, path):
        return {"model": unquote(re.search(r"/models/(.+):", path)[1])}


class Bedrock(Anthropic):
    content_type = "application/vnd.amazon.eventstream"

    def implied(self, path):
        return {"model": unquote(path.split("/")[-2]), "stream": path.endswith("stream")}

    def error(self, message):
        return {"message": message}

    def frame(self, event):
        """One of AWS's binary frames. An event with no `type` is sent as a throttling exception."""
        names = {":message-type": "exception", ":exception-type": "throttlingException"}
        if "type" in event:
            names = {":message-type": "event", ":event-type": "chunk"}
            event = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
        headers = b"".join(
            struct.pack(
                f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode()
            )
            for name, value in names.items()
        )
        payload = json.dumps(event).encode()
        prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
        message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
        return message + struct.pack(">I", zlib.crc32(message))


class Responses(OpenAI):
    name = "responses"

    def read(self, body):
        schema = body.get("text", {}).get("format", {}).get("schema")
        prompt = role_text({"messages": body["input"]}, "user")
        return body.get("instructions", ""), prompt, schema, body.get("max_output_tokens")

    def usage(self, usage):
        if not isinstance(usage, Usage):
            return usage
        return {
            "input_tokens": usage.input,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.input + usage.output,
        }

    def opening(self, seen, response, pieces):
        events = [{"type": "response.created", "response": {"status": "in_progress", "error": None}}]
        if response.reasoning:
            events.append({"type": "response.reasoning_text.delta", "delta": response.reasoning})
        events.append({"type": "response.output_item.added", "item": {"type": "message"}})
        return events + [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]

    def closing(self, seen, response):
        whole = self.whole(seen, response)
        return [{"type": f"response.{whole['status']}", "response": whole}]

    def whole(self, seen, response):
        reason = {"stop": None, "length": "max_output_tokens"}.get(response.finish, response.finish)
        return {
            "object": "response",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": [
                {"type": "reasoning", "content": [{"type": "reasoning_text", "text": response.reasoning}]},
                {"type": "message", "content": [{"type": "output_text", "text": seen.text}]},
            ],
            "usage": self.usage(seen.usage),
        }


class Ollama(Api):
    name = "ollama"
    content_type = "application/x-ndjson"

    def implied(self, path):
        return {"stream": True}

    def read(self, body):
        limit = body.get("options", {}).get("num_predict")
        return role_text(body, "system"), role_text(body, "user"), body.get("format"), limit

    def error(self, message):
        return {"error": message}

    def opening(self, seen, response, pieces):
        messages = [{"content": "", "thinking": response.reasoning}] if response.reasoning else []
        messages += [{"content": piece} for piece in pieces]
        return [{"model": seen.model, "message": {"role": "assistant", **m}, "done": False} for m in messages]

    def closing(self, seen, response):
        usage = seen.usage or {}
        if isinstance(usage, Usage):
            usage = {"prompt_eval_count": usage.input, "eval_count": usage.output}
        message = {"role": "assistant", "content": ""}
        return [{"message": message, "done": True, "done_reason": response.finish, **usage}]

    def whole(self, seen, response):
        message = {"role": "assistant", "content": seen.text, "thinking": response.reasoning}
        return {**self.closing(seen, response)[0], "message": message}

    def frame(self, event):
        return f"{event if isinstance(event, str) else json.dumps(event)}\n"


APIS = {
    "/chat/completions": OpenAI(),
    "/messages": Anthropic(),
    "/api/chat": Ollama(),
    "/responses": Responses(),
    ("/invoke", "/invoke-with-response-stream"): Bedrock(),
    (":rawPredict", ":streamRawPredict"): Vertex(),
}
"""Each API by how its routes end."""
