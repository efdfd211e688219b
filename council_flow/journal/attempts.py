"""`attempts/`: what each call asked and what came back.

`TURN.N.json` holds one call. Prompts repeat each other, so their blocks are stored once, in
`blocks.jsonl`, and a call lists their ids.
"""

import errno
import hashlib
import json
import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from council_flow.files import private, storing, write_atomic
from council_flow.journal.events import Attempt
from council_flow.journal.format import from_stored, to_stored
from council_flow.providers.base import Request

_BYTES_PER_OUTPUT_TOKEN = 16
"""Disk space, generously: a reply is stored here and in the journal, with escapes."""


class Attempts:
    """The `attempts/` folder of one run."""

    def __init__(self, run_dir: Path) -> None:
        self._folder = run_dir.absolute() / "attempts"
        self._blocks = self._folder / "blocks.jsonl"
        self._ids: dict[str, str] = {}
        self._stored: set[str] | None = None

    def located(self, request: Request, attempt_id: str, persona: str) -> Request:
        """Return the request with the folders in which its provider may work, for the call and for the seat.

        The folders are not created.
        """
        return replace(request, call_dir=self._folder / attempt_id, seat_dir=self._folder / "seats" / persona)

    def require_room(self, prompt_bytes: int, output_tokens: int) -> None:
        """Raise `StorageError` if the disk could not hold a request and replies of this many tokens."""
        with storing(self._folder):
            disk = shutil.disk_usage(self._folder.parent)
            # Some mounts report no size at all.
            if disk.total and disk.free < prompt_bytes + output_tokens * _BYTES_PER_OUTPUT_TOKEN:
                raise OSError(errno.ENOSPC, "No space left on device for the next reply")

    def store_blocks(self, texts: tuple[str, ...]) -> tuple[str, ...]:
        """Store the texts that are new, and return the id of each text."""
        with storing(self._blocks):
            stored = self._stored_ids()
            new = {}
            for text in texts:
                if text not in self._ids:
                    self._ids[text] = hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]
                if self._ids[text] not in stored:
                    new[self._ids[text]] = json.dumps({"id": self._ids[text], "text": text}) + "\n"
            if new:
                with open(self._blocks, "ab", opener=private) as file:
                    file.write("".join(new.values()).encode())
                stored.update(new)
        return tuple(self._ids[text] for text in texts)

    def _stored_ids(self) -> set[str]:
        """Return the ids in `blocks.jsonl`. The first use reads the file, and cuts off a torn last line."""
        if self._stored is None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            data = self._blocks.read_bytes() if self._blocks.exists() else b""
            if data and not data.endswith(b"\n"):
                os.truncate(self._blocks, data.rfind(b"\n") + 1)
            ids = [_block_id(line) for line in data.split(b"\n")[:-1]]
            self._stored = {block_id for block_id in ids if block_id}
        return self._stored

    def write(self, attempt: Attempt) -> None:
        """Store an attempt. One with a reply has been paid for, so it is synced before anything reads it."""
        text = json.dumps(to_stored(attempt), separators=(",", ":"), default=repr) + "\n"
        write_atomic(self._folder / f"{attempt.id}.json", text, sync=attempt.reply is not None)

    def read(self, attempt_id: str) -> Attempt | None:
        """Load a stored attempt, or return `None` if its file is missing or cannot be read.

        A power cut can take the file of an attempt that held no reply yet.
        """
        try:
            return from_stored(Attempt, json.loads((self._folder / f"{attempt_id}.json").read_bytes()))
        except (OSError, ValueError, KeyError):
            return None


def _block_id(line: bytes) -> str | None:
    """Read the id on a line of `blocks.jsonl`. A damaged line has none, so its block is stored again."""
    try:
        return str(json.loads(line)["id"])
    except (ValueError, KeyError, TypeError):
        return None
