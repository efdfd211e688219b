"""Compressing a prompt's pictures when they are too large together for one request."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from council_flow import limits
from council_flow.journal.pictures import store_picture
from council_flow.plan.records import Plan
from council_flow.prompting.render import RenderedPrompt
from council_flow.records.pictures import Picture


class Compressor:
    """Makes smaller copies of one run's pictures, each once, and stores them beside the originals."""

    def __init__(self, run_dir: Path, plan: Plan) -> None:
        self._run_dir, self._plan = run_dir, plan
        self._copies: dict[tuple[Picture, int], Picture] = {}
        """By the original and the most bytes that its copy may have."""
        self._lock = asyncio.Lock()

    async def fitted(self, prompt: RenderedPrompt) -> RenderedPrompt:
        """Return the prompt with its largest pictures compressed, so that all fit `SENT_PICTURE_BYTES`.

        Reserve a call's cost only after this, since a picture that is scaled down can take one more tile.
        """
        sizes = [picture.size for picture in prompt.pictures.values()]
        if sum(sizes) <= limits.SENT_PICTURE_BYTES:
            return prompt
        # The whole run's share gives every seat the same copies, so that providers can cache them. A prompt's
        # own share is the smaller only if it shows a document twice.
        share = min(
            _fair_share(each, limits.SENT_PICTURE_BYTES) for each in (self._plan.picture_sizes, sizes)
        )
        parts = list(prompt.parts)
        for index, picture in prompt.pictures.items():
            if picture.size > share:
                parts[index] = parts[index]._replace(picture=await self._copy(picture, share))
        return replace(prompt, parts=tuple(parts))

    async def _copy(self, picture: Picture, most_bytes: int) -> Picture:
        """Return a copy of a picture within that many bytes, making and storing it if need be."""
        from council_flow.sources.readers.picture import compressed

        async with self._lock:
            if (picture, most_bytes) not in self._copies:
                copy = await asyncio.to_thread(compressed, picture, most_bytes)
                self._copies[picture, most_bytes] = store_picture(copy, self._run_dir)
        return self._copies[picture, most_bytes]


def _fair_share(sizes: list[int], room: int) -> int:
    """Find the most that each size may be for all to fit the room. What small ones leave goes to the rest."""
    spare = room
    for index, size in enumerate(sorted(sizes)):
        share = spare // (len(sizes) - index)
        if size > share:
            return share
        spare -= size
    return room
