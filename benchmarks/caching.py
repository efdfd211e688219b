"""The input cost of `full` on a long document, against a server that simulates Anthropic's prompt cache."""

import json
from pathlib import Path

from benchmarks.measure import COUNCIL, environment, measure, scratch, table
from benchmarks.serve import REPLY_BYTES, Remembering
from council_flow.records.usage import Usage
from tests.support.answers import Writer
from tests.support.cache import READ, WRITE, SimulatedCache, input_cost
from tests.support.server import ScriptedServer

_GENERATED_BYTES = 34_314
"""The size of PEP 722."""
_FIRST_TOKEN_SECONDS = 0.5
_PRICE = {"input": 2, "output": 10}


def caching(document: Path | None) -> None:
    generated = Writer("document", None, []).prose("", 600)[:_GENERATED_BYTES].encode()
    data = document.read_bytes() if document else generated
    source = document.name if document else "generated text"
    print(f"### Anthropic's prompt cache, simulated: `full` on {source}")
    print(f"\n{len(data):,} bytes of context, {REPLY_BYTES:,}-byte replies.\n")
    # At a price with dear writes and no discount on reads, calls wait for each other but all keep their
    # schema. That run's tokens are the baseline, and its replies answer the same prompts in the second run.
    replies = Remembering()
    plain = _run(data, _PRICE | {"cache_write": 4, "cache_read": 2}, replies)
    cached = _run(data, _PRICE | {"cache_write": 2 * WRITE, "cache_read": 2 * READ}, replies)
    if len(cached) != len(plain):
        raise SystemExit(f"the two runs made {len(plain)} and {len(cached)} calls")
    uncached = sum(usage.input for usage in plain)
    rows = [["No cache", len(plain), f"{uncached:,}", 0, 0, "1.00"]]
    for name, usages in (
        ("Cached, every reply with its schema", plain),
        ("Cached, as council_flow sends it", cached),
    ):
        counts = [sum(getattr(u, field) for u in usages) for field in ("input", "cache_write", "cache_read")]
        ratio = input_cost(usages) / uncached
        rows.append([name, len(usages), *(f"{count:,}" for count in counts), f"{ratio:.2f}"])
    table(
        ["", "Calls", "Tokens sent", f"Written at {WRITE}", f"Read at {READ}", "Input cost"],
        rows,
    )


def _run(document: bytes, price: dict[str, float], replies: Remembering) -> list[Usage]:
    cache = SimulatedCache(replies, first_token_seconds=_FIRST_TOKEN_SECONDS)
    model = {"id": "anthropic:simulated", "price": price}
    with scratch() as folder, ScriptedServer(cache) as server:
        (folder / "document.txt").write_bytes(document)
        spec = {"version": 1, "name": "bench", "extends": "full", "models": {"default": model}}
        (folder / "spec.yaml").write_text(json.dumps(spec))
        arguments = ["spec.yaml", "Should this proposal be accepted?", "--context-file", "document.txt"]
        measure([COUNCIL, "run", *arguments, "-y", "--cwd", "."], folder, environment(folder, server.url))
    return [seen.usage for seen in server.requests]
