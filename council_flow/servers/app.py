"""The application of `council serve`: its routes behind the guard, and the server that runs it.

- The daily cap's account is in `.council/serve/spending`, and only one server at a time can keep it. A call
  that a kill left in doubt counts at its worst case. A run under way holds up to twice its worst case, and
  later runs wait for what it does not use.
- With over eight runs under way, an answer goes out first, and its run's reports follow a few seconds later.
  If a kill comes in between, `council render` writes them.
- Ctrl-C waits for the calls in flight, and a second one drops them.
- A browser trades the token for an HttpOnly cookie. A `Host` or an `Origin` that is not the server's own or
  named by `--origin` is refused, except that under `--host 0.0.0.0` the `Host` may be an IP address. There is
  no CORS and no WebSocket, and pages load no inline script and no remote picture.
- A question in the web app takes up to 20 files of 32 MiB each. They wait in your cache folder, where a later
  upload deletes any that are a day old. A run keeps what it read.
- The web app can continue a run that the command started, if the server could have started it.
"""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from council_flow.errors import CouncilError, UsageError, option_name
from council_flow.servers.addresses import Addresses
from council_flow.servers.guard import HEALTH_PATH, Guard
from council_flow.servers.openai.routes import model_routes
from council_flow.servers.refusals import Refusal, respond_to_error
from council_flow.servers.service import Service
from council_flow.servers.web.routes import sign_in_page, web_routes

_THREADS = 16
"""They mostly wait for the disk, which commits many syncs as fast as one. The default would be far fewer."""
_SECONDS_FOR_RESPONSES = 2
"""How long a shutdown waits for responses to end, once the calls in flight have."""


def create_app(service: Service, token: str, addresses: Addresses) -> Guard:
    """Build the ASGI application. A handler finds the service at `request.app.state.service`."""

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        yield
        await service.aclose()

    routes: list[BaseRoute] = [Route(HEALTH_PATH, _health), *model_routes(service), *web_routes(service)]
    foreseen = (Refusal, HTTPException, CouncilError, ClientDisconnect)
    handlers = dict.fromkeys((*foreseen, Exception), respond_to_error)
    app = Starlette(routes=routes, exception_handlers=handlers, lifespan=lifespan)
    app.state.service = service
    return Guard(app, app.routes, token, addresses, sign_in_page)


async def _health(request: Request) -> Response:
    return Response()


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket, or refuse with the reason why it cannot be opened."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, UnicodeError, TypeError) as error:
        raise UsageError(
            f"cannot listen on port {port} of {host}: {error}",
            f"choose another {option_name('port')} or {option_name('host')}",
        ) from None
    # Connections inherit this. Without it, each body would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    """A uvicorn server that lets the calls in flight be answered and stored before it ends."""

    def __init__(self, app: Guard, service: Service, say: Callable[[str], None]) -> None:
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="on",
            log_level="warning",
            access_log=False,  # An address that signs in holds the token.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_FOR_RESPONSES,
        )
        super().__init__(config)
        self._service, self._say = service, say

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stop every run and wait for its calls, unless the user interrupts again. Then shut down."""
        self._service.stop_all()
        if self._service.jobs:
            self._say("Waiting for the calls in flight, which are paid for. Press Ctrl-C again to drop them.")
        while self._service.jobs and not self.force_exit:
            await asyncio.sleep(0.1)
        self._service.drop_calls()
        # Forced to exit, uvicorn would cancel the requests, each with a traceback, before they had an answer.
        self.force_exit = False
        await super().shutdown(sockets)
