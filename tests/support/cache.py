"""Anthropic's documented prompt cache, simulated for the scripted server. A token is four bytes.

    server.script = SimulatedCache(lambda seen: "a reply")

An entry belongs to one model and one `output_config`, ends at a block with `cache_control`, and can be read
once its writer has begun to respond. A request may mark four blocks, and each mark looks back over 20.
Entries do not expire, as if no two rounds were five minutes apart.
"""

import hashlib
import json
import threading
import time

from council_flow.records.usage import Usage
from tests.support.server import Response, tokens

WRITE, READ = 1.25, 0.1
MOST_MARKS, LOOKBACK = 4, 20


class SimulatedCache:
    def __init__(self, answer, fewest_tokens=1024, first_token_seconds=0.0):
        self._answer, self._fewest, self._seconds = answer, fewest_tokens, first_token_seconds
        self._entries = set()
        self._lock = threading.Lock()

    def __call__(self, seen):
        parts = seen.body["messages"][0]["content"]
        marks = [index for index, part in enumerate(parts) if "cache_control" in part]
        if len(marks) > MOST_MARKS:
            return Response(status=400, error=f"at most {MOST_MARKS} blocks may have cache_control")
        prefixes = _prefixes(seen, parts)
        marks = [mark for mark in marks if prefixes[mark][1] >= self._fewest]
        reached = [prefixes[at] for mark in marks for at in range(max(mark - LOOKBACK + 1, 0), mark + 1)]
        with self._lock:
            read = max((size for key, size in reached if key in self._entries), default=0)
        time.sleep(self._seconds)
        with self._lock:
            self._entries.update(prefixes[mark][0] for mark in marks if prefixes[mark][1] > read)
        written = prefixes[marks[-1]][1] - read if marks else 0
        text = self._answer(seen)
        return Response(text, usage=Usage(prefixes[-1][1], tokens(text), read, written))


def _prefixes(seen, parts):
    """The key and the tokens of the request up to each block. The schema comes first, and is paid for."""
    digest = hashlib.sha256(json.dumps([seen.model, seen.body.get("output_config"), seen.system]).encode())
    size = tokens(seen.system + (json.dumps(seen.schema) if seen.schema else ""))
    prefixes = []
    for part in parts:
        digest.update(json.dumps(part["text"]).encode())
        size += tokens(part["text"])
        prefixes.append((digest.hexdigest(), size))
    return prefixes


def input_cost(usages):
    """In plain input tokens."""
    return sum(u.input + (WRITE - 1) * u.cache_write + (READ - 1) * u.cache_read for u in usages)
