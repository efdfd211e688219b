"""How a prompt shows a message's lookups and what they found."""

from collections.abc import Callable

from council_flow.records.messages import Message
from council_flow.records.sources import LookupResult, Source

Fence = Callable[..., str]


class ShownLookups:
    """The lookups of one prompt. Seats often find the same passage, whose text is then shown only once."""

    def __init__(self, fence: Fence) -> None:
        self._fence = fence
        self._first: dict[tuple[str, int, str], str] = {}

    def after(self, message: Message, masked: Callable[[str], str]) -> str:
        """What follows a message's own block: each of its lookups, with the result."""
        is_planned = message.origin == "placeholder"
        unmade = LookupResult(note="[[the result of each lookup]]" if is_planned else "It was not made.")
        blocks = []
        for lookup, result in message.lookups:
            found = result or unmade
            text = "\n".join(filter(None, [*map(self._passage, found.sources), found.note]))
            blocks.append(self._fence("lookup", text, tool=lookup.tool, input=masked(lookup.input)))
        return "".join(f"\n{block}" for block in blocks)

    def _passage(self, source: Source) -> str:
        first = self._first.setdefault((source.path, source.first_line, source.text), source.id)
        text = source.text if first == source.id else f"The same as {first}."
        lines = f"{source.first_line}-{source.last_line}" if source.in_project else None
        page = source.first_page and str(source.first_page)
        return self._fence("source", text, id=source.id, path=source.path, lines=lines, page=page)
