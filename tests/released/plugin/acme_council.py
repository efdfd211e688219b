"""A provider plug-in as the first release documented it. It stands for other people's code: never edit it."""

import json
import os
from pathlib import Path

from council_flow import Failure, Provider, Reply, Usage, UsageError


def log(event, **fields):
    with Path("acme.jsonl").open("a") as file:
        print(json.dumps({"event": event, **fields}), file=file)


class Acme(Provider):
    concurrency = 1
    timeout = 60.0
    busy = True

    def check(self):
        if "ACME_KEY" not in os.environ:
            raise UsageError("ACME_KEY is not set", "get a key from Acme")

    async def prepare(self, notify):
        notify("Acme is warming up")
        log("prepare")

    async def complete(self, request, on_text):
        if self.busy:
            self.busy = False
            return Reply(failure=Failure("rate-limit", "busy", retry=True, retry_after=0.01, billed=False))
        log(
            "complete",
            model=self.model.name,
            system=request.system,
            prompt=request.prompt,
            limit=request.max_output_tokens,
        )
        text = json.dumps(instance(request.schema)) if request.schema else "M001 is right."
        on_text(text)
        return Reply(text, Usage(input=100, output=10))

    async def aclose(self):
        log("aclose")


def instance(schema):
    """The simplest value that a reply's JSON Schema accepts."""
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: instance(field) for name, field in schema["properties"].items()}
    return [] if schema.get("type") == "array" else "Acme says so."
