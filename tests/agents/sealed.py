"""One call to a real agent CLI, and the model server that it talks to. Run inside a network namespace.

Reads a job as JSON on standard input. Prints the reply and every request that the server got.
"""

import asyncio
import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from council_flow.journal.format import from_stored, to_stored
from council_flow.providers.base import Request
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model
from council_flow.records.usage import Session

PORT = 8765
URL = f"http://127.0.0.1:{PORT}"
INPUT, CACHED, OUTPUT = 100, 30, 7


def anthropic(text, ending, number):
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 0}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "claude-sonnet-5"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if ending == "tool":
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": "Read", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": "{}"}
    stop = {"cut": "max_tokens", "blocked": "refusal", "tool": "tool_use"}.get(ending, "end_turn")
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def openai(text, ending, number):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": INPUT + OUTPUT,
    }
    response = {"id": f"resp_{number}", "usage": usage}
    last = {"type": "response.completed", "response": response}
    if reason := {"cut": "max_output_tokens", "blocked": "content_filter"}.get(ending):
        last = {
            "type": "response.incomplete",
            "response": {**response, "incomplete_details": {"reason": reason}},
        }
    return [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "item": {**item, "id": f"msg_{number}"}},
        last,
    ]


def google(text, ending, number):
    part = {"functionCall": {"name": "read_file", "args": {}}} if ending == "tool" else {"text": text}
    finish = {"cut": "MAX_TOKENS", "blocked": "SAFETY"}.get(ending, "STOP")
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT - 2,
        "thoughtsTokenCount": 2,
        "totalTokenCount": INPUT + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": finish}
    return [{"candidates": [candidate], "usageMetadata": usage}]


ROUTES = {"/v1/messages?": anthropic, "/v1/responses": openai, ":streamGenerateContent": google}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        events = next((events for route, events in ROUTES.items() if route in self.path), None)
        if events is None:
            return self.send_error(404)
        requests, endings = self.server.requests, self.server.job.get("endings", [])
        ending = endings[len(requests)] if len(requests) < len(endings) else "stop"
        requests.append(json.loads(body))
        if isinstance(ending, int):
            error = {
                "type": "error",
                "error": {"code": ending, "type": "api_error", "message": "the mock says no"},
            }
            return self.answer(ending, "application/json", json.dumps(error))
        text = "" if ending == "empty" else f"Answer {len(requests)}."
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events(text, ending, len(requests))
        )
        return self.answer(200, "text/event-stream", stream)

    def answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def main():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a loopback-only namespace"
    job = json.load(sys.stdin)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.job, server.requests = job, []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    reply = None
    if "argv" in job:
        subprocess.run(job["argv"], input=job["prompt"].encode(), stdout=sys.stderr, timeout=90, check=True)
    else:
        request = Request(
            "SYSTEM-MARK",
            (job["prompt"],),
            1000,
            session=job["session"] and from_stored(Session, job["session"]),
            call_dir=Path(job["call_dir"]),
            seat_dir=Path(job["seat_dir"]),
        )
        provider = provider_for(Model(job["model"], session=job["mode"], reasoning=job["reasoning"]))
        reply = asyncio.run(asyncio.wait_for(provider.complete(request, lambda text: None), 90))
    json.dump({"reply": to_stored(reply), "requests": server.requests}, sys.stdout)


if __name__ == "__main__":
    main()
