"""Calling an adapter, as the runner does or through the command."""

import asyncio
import json

from msgspec.structs import replace

from council_flow.providers.base import Request
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model

APIS = ("openai", "anthropic", "ollama")
TOPIC = "Should we move billing to a queue?"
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


def run(council, *arguments):
    return council("run", "--topic", TOPIC, "--run-dir", "run", "--json", "-y", *arguments)


def write_spec(project, spec=None, **model):
    """Write a council, `quick` unless `spec` gives another, whose every seat has this model."""
    spec = {"version": 1, "name": "one", **(spec or {"extends": "quick"}), "models": {"default": model}}
    (project / "one.yaml").write_text(json.dumps(spec))
    return "one.yaml"


def everything_written(project, result):
    files = [path.read_text() for path in (project / "run").rglob("*") if path.is_file()]
    return "".join([result.stdout, result.stderr, *files])
