import asyncio
import itertools

from council_flow.providers.base import Request
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model


class Seat:
    """Calls one agent CLI as the runner does."""

    def __init__(self, program, folder, name="", **model):
        self.provider = provider_for(Model(f"{program}-cli:{name}".rstrip(":"), **model))
        self.folder, self.numbers, self.streamed = folder / "run", itertools.count(1), []

    def request(self, prompt="Hello.", **fields):
        call_dir = self.folder / "attempts" / str(next(self.numbers))
        self.last = Request(
            "Be brief.", (prompt,), 500, call_dir=call_dir, seat_dir=self.folder / "seat", **fields
        )
        return self.last

    def ask(self, prompt="Hello.", **fields):
        return asyncio.run(self.provider.complete(self.request(prompt, **fields), self.streamed.append))
