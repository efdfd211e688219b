"""Which file a local model id stands for, and what that file's header says about the model.

Planning imports this module, so it imports nothing heavy.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO

from council_flow.errors import UsageError
from council_flow.local_catalog import BUILTINS, Builtin, builtin_for
from council_flow.record import Record
from council_flow.records.spec import Model

WINDOW_CAP = 16_384
"""Memory for the whole window is taken at once, so a longer one is used only when the spec asks."""

_STRING, _ARRAY = 8, 9
_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_INTEGERS = (4, 5, 10, 11)
_LONGEST_KEY = 65_535


class HubFile(Record):
    """A ready GGUF file on Hugging Face."""

    repo: str
    filename: str


WeightsSource = Builtin | HubFile | Path


def source_of(model: Model) -> WeightsSource:
    """Find where a model's weights come from.

    `a/b/c.gguf` is a path if there is a folder `a` here, and otherwise a file on Hugging Face.

    Raises `UsageError` for an id that names neither a built-in model nor a `.gguf` file.
    """
    if builtin := builtin_for(model.id):
        return builtin
    if not model.name.lower().endswith(".gguf"):
        raise UsageError(
            f"{model.id!r} is not a local model",
            f"write local, {', '.join(BUILTINS)}, local:FILE.gguf or local:OWNER/REPO/FILE.gguf",
        )
    first, *rest = model.name.split("/", 2)
    if len(rest) == 2 and first[:1].isalnum() and not Path(first).is_dir():
        return HubFile(f"{first}/{rest[0]}", rest[1])
    return (Path(model.name).expanduser() if first == "~" else Path(model.name)).resolve()


def window(model: Model) -> int | None:
    """Return the number of tokens that a prompt and its reply share, without downloading anything.

    Unless the model sets `context_window`, it is `None` for a file on Hugging Face, an unreadable file or a
    bad id.
    """
    if model.context_window:
        return model.context_window
    try:
        source = source_of(model)
        if isinstance(source, Path):
            return read_header(source).default_window
    except UsageError:
        return None  # The provider's `check` reports it, and planning needs no model file.
    return source.window if isinstance(source, Builtin) else None


class Header(Record):
    """What the start of a GGUF file says about its model."""

    trained_window: int
    bytes_per_token: int
    """The memory that each token of the window takes."""

    @property
    def default_window(self) -> int:
        """Return the window for a model that sets none: the trained one, up to `WINDOW_CAP`."""
        return min(self.trained_window, WINDOW_CAP)


def read_header(path: Path) -> Header:
    """Read a GGUF file's header. Raises `UsageError` for any other kind of file."""
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UsageError(
                    f"{path} is not a GGUF file",
                    "download the .gguf file itself, not its web page or its Git LFS pointer",
                )
            sizes = _read_sizes(file)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", "check the path") from None
    except (struct.error, ValueError):
        raise UsageError(f"{path} is damaged or incomplete", "download it again") from None
    if "context_length" not in sizes:
        raise UsageError(f"{path} states no context length", "use the GGUF file of a chat model")
    heads = sizes.get("attention.head_count") or 1
    head_size = sizes.get("attention.key_length", sizes.get("embedding_length", 0) // heads)
    per_layer = sizes.get("attention.head_count_kv", heads) * head_size
    # Each layer keeps a key and a value for each token, as 16-bit numbers.
    return Header(sizes["context_length"], sizes.get("block_count", 0) * per_layer * 2 * 2)


def _read_sizes(file: BinaryIO) -> dict[str, int]:
    """Read the header's whole numbers, by their keys without the leading architecture.

    `gguf.GGUFReader` would import numpy and parse the whole vocabulary first.
    """
    sizes: dict[str, int] = {}
    _version, _tensors, fields = struct.unpack("<IQQ", file.read(20))
    for _ in range(fields):
        key = file.read(min(_read_number(file, "Q"), _LONGEST_KEY)).decode()
        if key.startswith("tokenizer.") and "context_length" in sizes:
            break
        kind = _read_number(file, "I")
        if kind in _INTEGERS:
            sizes[key.partition(".")[2]] = _read_number(file, _SCALARS[kind])
        else:
            _skip_values(file, kind)
    return sizes


def _read_number(file: BinaryIO, code: str) -> int:
    """Read one little-endian integer, whose type is the `struct` format `code`."""
    return int(struct.unpack(f"<{code}", file.read(struct.calcsize(code)))[0])


def _skip_values(file: BinaryIO, kind: int, count: int = 1) -> None:
    """Move past `count` values of one type in a GGUF header."""
    if kind in _SCALARS:
        file.seek(count * struct.calcsize(_SCALARS[kind]), os.SEEK_CUR)
        return
    if kind not in (_STRING, _ARRAY):
        raise ValueError(kind)
    for _ in range(count):
        if kind == _STRING:
            file.seek(_read_number(file, "Q"), os.SEEK_CUR)
        else:
            _skip_values(file, _read_number(file, "I"), _read_number(file, "Q"))
