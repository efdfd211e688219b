"""Azure OpenAI, and Claude on Bedrock and on Vertex. Without a key, each signs in as its cloud's tools do."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

import httpx2

from council_flow.errors import UsageError
from council_flow.providers.http.anthropic import AnthropicProvider
from council_flow.providers.http.endpoint import NO_KEY, URLS
from council_flow.providers.http.openai import OpenAIProvider
from council_flow.providers.http.outgoing import Body
from council_flow.records.spec import Model

_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"


class AzureProvider(OpenAIProvider):
    """`azure:DEPLOYMENT`, through the route on which Azure speaks OpenAI's own API."""

    _token: Callable[[], str] | None = None

    def check(self) -> None:
        """Make the usual checks, and require the [azure] extra if the user's login stands in for a key."""
        super().check()
        if self.endpoint.signs_in:
            _extra(self.model, "azure.identity", " unless AZURE_OPENAI_API_KEY is set")

    def connect(self, client: httpx2.AsyncClient) -> Any:
        """Return OpenAI's client. If the user's login stands in for a key, set up a source of tokens too."""
        if self.endpoint.signs_in:
            from azure.core.exceptions import AzureError
            from azure.identity import DefaultAzureCredential, get_bearer_token_provider

            logging.getLogger("azure.identity").addHandler(logging.NullHandler())  # we report its failure
            self.sign_in_errors = (AzureError,)
            self._token = get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)
        return super().connect(client)

    @asynccontextmanager
    async def send(self, body: Body, **options: Any) -> AsyncIterator[Any]:
        """Open the response as for OpenAI, first fetching a token if the user's login is in use."""
        if self._token:  # A header of the call's own outranks any that the environment adds for OpenAI.
            options["headers"] = {"Authorization": f"Bearer {await asyncio.to_thread(self._token)}"}
        async with super().send(body, **options) as opened:
            yield opened


class _ClaudeInCloud(AnthropicProvider):
    """Claude in a cloud whose address the SDK works out from the region."""

    def _connect(self, client_class: Any, client: httpx2.AsyncClient, key_name: str, **place: Any) -> Any:
        """Create the SDK's client for a cloud, and set `endpoint` to the address that it chose.

        `key_name` is the argument in which `client_class` takes a key. `place` holds its other arguments,
        such as the region.
        """
        import anthropic

        self.sdk_error = (anthropic.APIConnectionError,)
        self.sign_in_errors += (RuntimeError, anthropic.CredentialsError)
        url = None if self.endpoint.url == URLS[self.model.provider] else self.endpoint.url
        key = None if self.endpoint.signs_in else self.endpoint.key or NO_KEY
        sdk = client_class(base_url=url, http_client=client, max_retries=0, **{key_name: key}, **place)
        self.endpoint = replace(self.endpoint, url=str(sdk.base_url))
        return sdk


class BedrockProvider(_ClaudeInCloud):
    """`bedrock:M`."""

    def check(self) -> None:
        """Make the usual checks, require the [bedrock] extra and a region, and keep that for `connect`."""
        super().check()
        boto3, errors = _extra(self.model, "boto3"), import_module("botocore.exceptions")
        self.sign_in_errors = (errors.BotoCoreError, errors.ClientError)
        try:
            region = os.environ.get("AWS_REGION") or boto3.Session().region_name
        except errors.BotoCoreError as error:
            raise UsageError(f"cannot read the AWS settings: {error}", "check AWS_PROFILE") from None
        self._region = _setting(self.model, "AWS_REGION", region)

    def connect(self, client: httpx2.AsyncClient) -> Any:
        from anthropic import AsyncAnthropicBedrock

        async def pass_on(request: Any, call_next: Any) -> Any:
            return await call_next(request)

        # Given any middleware, the SDK turns AWS's binary frames into the usual events.
        place = {"aws_region": self._region, "middleware": [pass_on]}
        return self._connect(AsyncAnthropicBedrock, client, "api_key", **place)


class VertexProvider(_ClaudeInCloud):
    """`vertex:M`."""

    def check(self) -> None:
        """Make the usual checks, require a project, and keep it and the region for `connect`.

        The [vertex] extra is required only if the user's login stands in for a key.
        """
        super().check()
        if self.endpoint.signs_in:
            self.sign_in_errors = (_extra(self.model, "google.auth.exceptions").GoogleAuthError,)
        project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")
        self._place = {
            "project_id": _setting(self.model, "ANTHROPIC_VERTEX_PROJECT_ID", project),
            "region": _setting(self.model, "CLOUD_ML_REGION", os.environ.get("CLOUD_ML_REGION") or "global"),
        }

    def connect(self, client: httpx2.AsyncClient) -> Any:
        from anthropic import AsyncAnthropicVertex

        return self._connect(AsyncAnthropicVertex, client, "access_token", **self._place)


def _extra(model: Model, module: str, unless: str = "") -> Any:
    """Import a module that the provider's extra installs. Raises `UsageError` if it is missing.

    `unless` is added to the message, to say when the extra is not needed.
    """
    try:
        return import_module(module)
    except ImportError:
        raise UsageError(
            f"{model.id} needs the [{model.provider}] extra{unless}, and {module} is not installed",
            f'run `pip install ".[{model.provider}]"` in a clone of council_flow, or '
            f'`pip install "council-flow[{model.provider}] @ git+URL"` with its URL',
            code="missing-extra",
        ) from None


def _setting(model: Model, variable: str, value: str | None) -> str:
    """Return `value`, a region or a project, once it is checked as safe to put in an address.

    Raises `UsageError`, naming the environment `variable` to set, if it is missing or malformed.
    """
    if not (value and re.fullmatch(r"[\w.:-]+", value, re.ASCII)):
        problem = f"{value!r} is not one" if value else "it is not set"
        raise UsageError(f"{model.id} needs a name in {variable}, and {problem}", f"export {variable}=NAME")
    return value
