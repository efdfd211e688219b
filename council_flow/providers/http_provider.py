"""One streamed call to an HTTP API. A subclass supplies the request's body and reads the events."""

import asyncio
import json
from abc import abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import httpx2

from council_flow.errors import UsageError
from council_flow.providers.base import OnText, Provider, Reply, Request
from council_flow.providers.endpoint import Endpoint, endpoint_for
from council_flow.providers.faults import api_failure, excerpt, network_failure
from council_flow.providers.incoming import TOO_LONG, Incoming, Malformed, TooLong, section
from council_flow.providers.params import check_params
from council_flow.providers.transport import Rejected, new_client, parsed, server_events
from council_flow.records.spec import Model
from council_flow.records.usage import Failure

Body = dict[str, Any]
Post = Callable[[bytes], Awaitable[httpx2.Response]]

# A server that keeps the stream open must not turn a finished reply into a timeout.
_SECONDS_FOR_USAGE = 10.0
_SECONDS_TO_CLOSE = 0.25


class HttpProvider(Provider):
    sdk_maker: str | None = None
    """The provider whose SDK this adapter uses."""
    broken_connection: tuple[type[Exception], ...] = (httpx2.RequestError, OSError)

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._client: httpx2.AsyncClient | None = None
        self._post: Post | None = None

    @abstractmethod
    def connect(self, client: httpx2.AsyncClient) -> Post:
        """Import the SDK, and give the function that posts a body through it."""

    @abstractmethod
    def body(self, request: Request) -> Body: ...

    @abstractmethod
    def incoming(self, on_text: OnText) -> Incoming: ...

    @abstractmethod
    def reconsider(self, request: Request, sent: Body, reply: Reply) -> Reply:
        """Learn from the outcome. A refusal that the next body will avoid is marked for retry."""

    def events(self, response: httpx2.Response) -> AsyncGenerator[str]:
        return server_events(response)

    @cached_property
    def endpoint(self) -> Endpoint:
        return endpoint_for(self.model)

    def check(self) -> None:
        check_params(self.model)
        self.endpoint = endpoint_for(self.model)

    async def prepare(self, notify: OnText) -> None:
        self._connected()

    async def aclose(self) -> None:
        client, self._client, self._post = self._client, None, None
        if client:
            await client.aclose()

    async def complete(self, request: Request, on_text: OnText) -> Reply:
        post = self._connected()
        body = self.body(request)
        incoming = self.incoming(on_text)
        try:
            # ASCII, because a lone surrogate in a peer's reply has no UTF-8 form.
            failure = await self._read(await post(json.dumps(body).encode("ascii")), incoming)
        except Rejected as rejected:
            incoming.error = rejected.body
            failure = self._api_failure(rejected.status, rejected.headers, incoming)
        except self.broken_connection as error:
            # Once the finish reason has come the answer is whole, and paid for.
            failure = None if incoming.finish else network_failure(self.model, self.endpoint, error)
        failure = failure or incoming.failure(request.max_output_tokens)
        return self.reconsider(request, body, self._reply(incoming, failure))

    def _connected(self) -> Post:
        if self._post is None:
            self.check()
            own_account = self.model.provider == self.sdk_maker and not self.model.base_url
            try:
                self._client = new_client(self.endpoint, own_account=own_account)
            except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
                raise UsageError(
                    f"cannot set up a connection for {self.model.id}: {error}",
                    "check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE",
                ) from None
            self._post = self.connect(self._client)
        return self._post

    async def _read(self, response: httpx2.Response, incoming: Incoming) -> Failure | None:
        try:
            with suppress(TimeoutError):
                async with aclosing(self.events(response)) as events, asyncio.timeout(None) as deadline:
                    async for data in events:
                        _take(data, incoming)
                        if incoming.done or incoming.finish or incoming.error:
                            wait = (
                                _SECONDS_TO_CLOSE if incoming.done or incoming.error else _SECONDS_FOR_USAGE
                            )
                            _bring_forward(deadline, wait)
        except TooLong:
            return TOO_LONG
        except Malformed as error:
            incoming.error = str(error)
            text = excerpt(self.endpoint.hide_key(incoming.error))
            message = f"{self.endpoint.host} sent something that is not a reply of this API: {text}"
            torn = incoming.error.startswith("{")
            return Failure("protocol", message, f"check {self.endpoint.url_source}", retry=torn)
        except self.broken_connection:
            if not incoming.error:
                raise
        finally:
            await response.aclose()
        return self._api_failure(200, response.headers, incoming) if incoming.error else None

    def _api_failure(self, status: int, headers: httpx2.Headers, incoming: Incoming) -> Failure:
        if isinstance(incoming.error, dict) and section(incoming.error, "usage") and status != 200:
            incoming.take(incoming.error)
        failure = api_failure(
            self.model, self.endpoint, status, headers, self.endpoint.hide_key(incoming.error)
        )
        return replace(failure, billed=True) if incoming.usage() else failure

    def _reply(self, incoming: Incoming, failure: Failure | None) -> Reply:
        raw = {
            "finish_reason": incoming.finish,
            "usage": incoming.reported,
            "reasoning": "".join(incoming.reasoning),
            "refusal": incoming.refusal,
            "error": incoming.error,
        }
        hide = self.endpoint.hide_key
        return Reply(
            text=self.endpoint.hide_key_in_answer("".join(incoming.text)),
            usage=incoming.usage(),
            failure=failure and replace(failure, message=self.endpoint.hide_key_in_answer(failure.message)),
            raw={name: hide(value) for name, value in raw.items() if value},
        )


def through_sdk(sdk: Any, path: str, connection_error: type[Exception], headers: dict[str, Any]) -> Post:
    """Post with an official SDK's client, taking the response unparsed.

    Its typed methods walk the whole prompt and build a model for every chunk, and they hide an error body.
    """

    async def post(content: bytes) -> httpx2.Response:
        try:
            response: httpx2.Response = await sdk.post(
                path, cast_to=httpx2.Response, content=content, stream=True, options={"headers": headers}
            )
        except connection_error as error:
            raise error.__cause__ or OSError(str(error)) from None
        return response

    return post


def _take(data: str, incoming: Incoming) -> None:
    data = data.strip()
    if data == "[DONE]":
        incoming.done = True
    elif data and not incoming.done:
        event = parsed(data)
        if isinstance(event, list) and len(event) == 1:  # Gemini wraps an error in a list
            event = event[0]
        if not isinstance(event, dict):
            if incoming.finish or incoming.error:
                return
            raise Malformed(data)
        if event.get("error") or event.get("object") == "error":
            incoming.error = event
        incoming.take(event)


def _bring_forward(deadline: asyncio.Timeout, seconds: float) -> None:
    when, current = asyncio.get_running_loop().time() + seconds, deadline.when()
    if current is None or when < current:
        deadline.reschedule(when)
