"""The soak's provider. It misbehaves at random, and logs what it could charge for each request."""

import collections
import hashlib
import json
import random
import threading
import time

from council_flow.records.usage import Usage
from tests.support.answers import default_text
from tests.support.server import Response, ScriptedServer, tokens

TIMEOUT = 1.0
"""Seconds that a model is given. A stall lasts longer."""
FAULT_RATE = 0.2
FAULTS = {
    "429": {"status": 429, "headers": {"Retry-After": "0"}},
    "500": {"status": 500},
    "stall": {"delay": 3 * TIMEOUT},
    "dropped stream": {"drop": True},
    "bad JSON on the wire": {"events": [b'data: {"choices": [{"delta\n\n']},
    "bad JSON in the reply": {"text": '{"text": "Half a thought", "choice'},
    "cut at the limit": {"finish": "length"},
}
LIMITED, WINDOW = 5, 0.1
"""One council in so many has a rate limit, of one request in so many seconds, over all its models."""
_OVER_THE_LIMIT = "over the rate limit"


def price_of(model):
    dice = random.Random(model)
    rate = round(dice.uniform(0.1, 15), 2)
    return {"input": rate, "output": round(dice.uniform(1, 75), 2), "cache_write": rate}


def digest(system, prompt):
    return hashlib.sha256(f"{system}\0{prompt}".encode()).hexdigest()


def serve(folder, seed):
    """Answer until killed. A model's name is `NUMBER-SEAT`, and each council has a log."""
    counts, lock = collections.Counter(), threading.Lock()
    last_taken = collections.defaultdict(float)

    def over_the_limit(council):
        if not council.isdecimal() or int(council) % LIMITED:
            return False
        if time.monotonic() - last_taken[council] < WINDOW:
            return True
        last_taken[council] = time.monotonic()
        return False

    def script(seen):
        with lock:
            counts[seen.model] += 1
            dice = random.Random(f"{seed} {seen.model} {counts[seen.model]}")
            fault = dice.choice(list(FAULTS)) if dice.random() < FAULT_RATE else None
            council, faulty = seen.model.partition("-")[0], FAULTS.get(fault, {})
            if over_the_limit(council):
                fault, faulty = _OVER_THE_LIMIT, {"status": 429}
            # Salted, so that no two replies are alike.
            text = default_text(f"{seen.model} {counts[seen.model]}", seen.system, seen.prompt, seen.schema)
            if options := (seen.schema or {}).get("properties", {}).get("choice", {}).get("enum"):
                text = json.dumps(json.loads(text) | {"choice": dice.choice(options)})
            usage = Usage(
                tokens(seen.system + seen.prompt), dice.randint(seen.max_tokens // 2, seen.max_tokens)
            )
            fields = {"text": text, "usage": usage, "delay": dice.random() / 30, **faulty}
            price = price_of(seen.model)
            usd = (usage.input * price["input"] + usage.output * price["output"]) / 1e6
            entry = {
                "request": [seen.model, digest(seen.system, seen.prompt)],
                "text": fields["text"],
                "fault": fault,
                "usd": 0 if "status" in fields else usd,
            }
            with (folder / f"{council}.log").open("a") as log:
                log.write(json.dumps(entry) + "\n")
        return Response(**fields)

    with ScriptedServer(script) as server:
        (folder / "url.tmp").write_text(server.url)
        (folder / "url.tmp").rename(folder / "url")
        threading.Event().wait()
