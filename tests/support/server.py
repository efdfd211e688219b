"""A loopback server that answers as model APIs do, from a script.

    with ScriptedServer() as server:
        server.script = lambda seen: Response(status=429) if "Architect" in seen.prompt else None
        ...  # OPENAI_BASE_URL=f"{server.url}/v1", ANTHROPIC_BASE_URL=server.url, OLLAMA_HOST=server.url
        assert server.requests[0].model == "m"

Under any path prefix it speaks OpenAI's two APIs, Anthropic's (also as Bedrock and Vertex do) and Ollama's.
`script` gets each request as a `Seen`, on the request's own thread, and returns a `Response`, a text, a dict
(sent as JSON text), or `None` for the default answer. The default depends on the request alone: prose that
cites the first message id in the prompt, or an instance of the request's JSON Schema (the first enum value,
every label of a ranking, three distinct items in a list, true quotations of earlier default answers).

`python -m tests.support.server [SECONDS]` prints its URL and serves default answers, each after that delay,
until standard input closes.
"""

import contextlib
import json
import socket
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from council_flow.records.usage import Usage
from tests.support.answers import default_text
from tests.support.wire import APIS


@dataclass
class Seen:
    """A request. `text` and `usage` are set once it is being answered, and stay `None` on an error status."""

    api: str
    """`openai`, `responses`, `anthropic` or `ollama`."""
    model: str
    system: str
    prompt: str
    schema: dict | None
    max_tokens: int | None
    body: dict = field(repr=False)
    headers: dict = field(repr=False)
    """Names are in lower case."""
    path: str
    text: str | None = None
    usage: Usage | dict | None = None
    finished: bool = False
    """Whether the server got as far as sending the end of its response."""


@dataclass
class Response:
    text: str | dict | None = None
    """`None` is the default answer."""
    status: int = 200
    error: dict | str | bytes | None = None
    """A body, or a message to put in the API's own envelope. With status 200 it follows `text` in the
    stream, or is the whole body under `stream=False`. Bytes are sent as the whole body, as they are."""
    headers: dict = field(default_factory=dict)
    delay: float = 0
    """Seconds to wait before answering."""
    hold: threading.Event | None = None
    """Answer only once this is set."""
    pause: threading.Event | None = None
    """Send the text, and its ending only once this is set."""
    finish: str | None = "stop"
    """`stop` and `length` are translated for each API. `None` ends the stream cleanly after the text."""
    usage: Usage | dict | bool = True
    """`True` counts four bytes a token, up to the limit. `False` sends none. A dict is sent as it is."""
    drop: bool = False
    """Cut the connection after `text`, or before any response when there is no `text`."""
    reasoning: str = ""
    parts: bool = False
    """Send content as a list of parts."""
    stream: bool | None = None
    """`False` answers a request for a stream with plain JSON."""
    events: list | None = None
    """The stream's events, in place of the generated ones."""
    piece: int = 64
    """Characters in each streamed piece."""


def tokens(text):
    return (len(text.encode("utf-8", "surrogatepass")) + 3) // 4


class ScriptedServer:
    def __init__(self, script=None):
        self.script = script
        self.requests = []
        self.peak_concurrency = 0
        self._active = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._connections = set()
        self._errors = []

    def __enter__(self):
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        socket.create_connection(self._http.server_address).close()  # wakes the accepting thread
        self._thread.join()
        self._http.server_close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]

    def _serve(self):
        while not self._closing.is_set():
            self._http.handle_request()

    def _wait(self, event):
        while event and not event.wait(0.05) and not self._closing.is_set():
            pass

    @contextlib.contextmanager
    def _counting(self, seen):
        with self._lock:
            self.requests.append(seen)
            self._active += 1
            self.peak_concurrency = max(self.peak_concurrency, self._active)
        try:
            yield
        finally:
            with self._lock:
                self._active -= 1


class _Listener(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        """A client may hang up. Anything else is a bug in a script, raised when the server closes."""
        if not isinstance(sys.exception(), OSError):
            self.owner._errors.append(sys.exception())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.owner = self.server.owner
        self.owner._connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.owner._connections.discard(self.connection)

    def do_POST(self):
        length = int(self.headers["content-length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        body, path = json.loads(data), self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            last = self.whole(Response(status=404), b"404 page not found")
        else:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = api.implied(path) | body
            seen = Seen(api.name, body.get("model"), *api.read(body), body, headers, self.path)
            with self.owner._counting(seen):
                last = self.answer(api, seen)
            seen.finished = last is not None
        # The end goes out after the bookkeeping, so a client that has its reply sees the final counts.
        if last is None:
            self.close_connection = True
        else:
            self.wfile.write(last)

    def answer(self, api, seen):
        """Send all but the end of the response, and return the end. `None` cuts the connection."""
        response = self.owner.script(seen) if self.owner.script else None
        if not isinstance(response, Response):
            response = Response(text=response)
        self.owner._closing.wait(response.delay)
        self.owner._wait(response.hold)
        if self.owner._closing.is_set() or (response.drop and response.text is None and not response.events):
            return None
        error = api.error(response.error) if isinstance(response.error, str) else response.error
        if response.status != 200:
            return self.whole(response, api.error("scripted fault") if error is None else error)
        streamed = seen.body.get("stream") and response.stream is not False
        if isinstance(error, bytes) or (error and not streamed):
            return self.whole(response, error)
        self.compose(seen, response)
        return (
            self.stream(api, seen, response, error)
            if streamed
            else self.whole(response, api.whole(seen, response))
        )

    def compose(self, seen, response):
        text = response.text
        if text is None:
            text = default_text(seen.model, seen.system, seen.prompt, seen.schema)
        seen.text = text if isinstance(text, str) else json.dumps(text)
        if response.usage is True:
            output = tokens(seen.text + response.reasoning)
            seen.usage = Usage(tokens(seen.system + seen.prompt), min(output, seen.max_tokens or output))
        else:
            seen.usage = response.usage or None

    def stream(self, api, seen, response, error):
        pieces = [seen.text[i : i + response.piece] for i in range(0, len(seen.text), response.piece)]
        opening = api.opening(seen, response, pieces) if response.events is None else response.events
        headers = {"Content-Type": api.content_type, "Transfer-Encoding": "chunked"}
        self.wfile.write(self.head(response, headers) + _chunk(api, opening))
        self.owner._wait(response.pause)
        if response.drop:
            return None
        closing = [error] if error else []
        if not error and response.finish and response.events is None:
            closing = api.closing(seen, response)
        return _chunk(api, closing) + b"0\r\n\r\n"

    def whole(self, response, body):
        kind = "text/html" if isinstance(body, bytes) else "application/json"
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.head(response, {"Content-Type": kind, "Content-Length": len(data)}) + data

    def head(self, response, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in {**headers, **response.headers}.items())
        return f"HTTP/1.1 {response.status} Scripted\r\n{lines}\r\n".encode()


def _chunk(api, events):
    frames = (event if isinstance(event, bytes) else api.frame(event) for event in events)
    data = b"".join(frame if isinstance(frame, bytes) else frame.encode() for frame in frames)
    return b"%x\r\n%s\r\n" % (len(data), data) if data else b""


if __name__ == "__main__":
    seconds = float(sys.argv[1]) if sys.argv[1:] else 0
    with ScriptedServer(lambda seen: Response(delay=seconds)) as server:
        print(server.url, flush=True)
        sys.stdin.read()
