"""Calling an adapter as the runner does."""

import asyncio
from dataclasses import replace

from council_flow.providers.base import Request
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model

APIS = ("openai", "anthropic", "ollama")
REQUEST = Request("Be brief.", ("Shared text. ", "M007 said so. ", "You are the critic."), 500)
BALLOT = {
    "type": "object",
    "properties": {
        "text": {"type": "string", "minLength": 1},
        "ranking": {
            "type": "array",
            "items": {"type": "string", "enum": ["A", "B"]},
            "minItems": 2,
            "maxItems": 2,
            "uniqueItems": True,
        },
        "minimum": {"type": "integer", "minimum": 1, "maximum": 5},
    },
    "required": ["text"],
}


def at(server, provider, name="m", **settings):
    """A model whose `base_url` is the scripted server."""
    return Model(f"{provider}:{name}", base_url=server.url, **settings)


def calls(model, *requests, on_text=lambda text: None):
    """The replies of one provider to each request in turn."""

    async def main():
        provider = provider_for(model)
        provider.check()
        await provider.prepare(print)
        try:
            async with asyncio.timeout(60):
                return [await provider.complete(request, on_text) for request in requests]
        finally:
            await provider.aclose()

    return asyncio.run(main())


def call(model, on_text=lambda text: None, **changes):
    return calls(model, replace(REQUEST, **changes), on_text=on_text)[0]


def answered(server, provider, response, **settings):
    server.script = lambda seen: response
    return call(at(server, provider, **settings))
