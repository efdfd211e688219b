"""Requests past each limit of `council serve`, which benchmarks/limits.py measures."""

import base64
import contextlib
import http.client
import itertools
import json
import select
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.pictures.material import claiming
from tests.spec.oversized import MIB

TOKEN = "dummy-token-of-the-benchmark"
PATIENCE = 60
CHAT, FILES = "/v1/chat/completions", "/app/files"


@dataclass
class ServedCase:
    says: str
    status: int
    route: str
    body: Callable[[], Any]
    """Bytes, or an iterator of them, which is sent with no stated length."""
    requests: int = 1
    """How many are sent at once, each with a new body. The first response is the one that counts."""

    def ask(self, port: int) -> tuple[int, str, float]:
        """Return the status and the body of the response, and how long after the last request it came."""
        kind = "multipart/form-data; boundary=EDGE" if self.route == FILES else "application/json"
        headers = {"authorization": f"Bearer {TOKEN}", "content-type": kind}
        with contextlib.ExitStack() as closing:
            connections = {}
            for _ in range(self.requests):
                connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
                closing.callback(connection.close)
                connection.request("POST", self.route, self.body(), headers)
                connections[connection.sock] = connection
            began = time.perf_counter()
            answered, _, _ = select.select(connections, [], [], PATIENCE)
            if not answered:
                return 0, "no response", PATIENCE
            response = connections[answered[0]].getresponse()
            return response.status, response.read().decode(), time.perf_counter() - began


def chat(content: Any, **fields: Any) -> bytes:
    return json.dumps(
        {"model": "single", "messages": [{"role": "user", "content": content}], **fields}
    ).encode()


def upload(size: int) -> bytes:
    head = b'--EDGE\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
    return head + b"x" * size + b"\r\n--EDGE--\r\n"


def pictures(count: int, side: int) -> bytes:
    parts: list[Any] = [{"type": "text", "text": "What is this?"}]
    for number in range(count):
        data = base64.b64encode(claiming("PNG", side) + bytes(number)).decode()
        parts.append({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}})
    return chat(parts)


def history(messages: int, text: str) -> bytes:
    return chat("", messages=[{"role": "user", "content": text}] * messages)


def typed(schema: Any) -> bytes:
    return chat(
        "Why?", response_format={"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    )


def with_files(count: int) -> bytes:
    return json.dumps({"council": "fuse-fast", "question": "Why?", "files": ["a"] * count}).encode()


SERVED = {
    "served body of 17 MiB": ServedCase("16 MiB", 413, CHAT, lambda: chat("x" * 17 * MIB)),
    "served body of no stated length": ServedCase(
        "16 MiB", 413, CHAT, lambda: itertools.repeat(bytes(MIB), 64)
    ),
    "served question of 15 MiB": ServedCase("8 MiB", 400, CHAT, lambda: chat("word " * 3 * MIB)),
    "served history of 300,000 messages": ServedCase("10,000", 400, CHAT, lambda: history(300_000, "x" * 20)),
    "served schema of 15 MiB": ServedCase("100 KiB", 400, CHAT, lambda: typed({"enum": [0] * 5 * MIB})),
    "served picture of 256 million pixels": ServedCase("80 million", 400, CHAT, lambda: pictures(1, 16_000)),
    "served pictures, 2,000": ServedCase("limit of 100", 400, CHAT, lambda: pictures(2000, 1)),
    "served upload of 65 MiB": ServedCase("64 MiB", 413, FILES, lambda: upload(65 * MIB)),
    "served attachment of 63 MiB": ServedCase("limit of 32", 400, FILES, lambda: upload(63 * MIB)),
    "served question with 21 files": ServedCase("20 files", 400, "/app/ask", lambda: with_files(21)),
    "served run number 129": ServedCase(
        "128 runs", 400, CHAT, lambda: chat(f"Why {uuid.uuid4()}?"), requests=129
    ),
}
