"""What the name after `local:` stands for. Imports nothing heavy."""

from dataclasses import dataclass
from pathlib import Path

from council_flow.errors import UsageError
from council_flow.providers.local.header import trained_window
from council_flow.records.spec import Model

WINDOW_CAP = 16_384
"""Memory for the whole window is taken at once, so a longer one is used only when the spec asks."""


@dataclass(frozen=True)
class Builtin:
    """Safetensors weights at a pinned revision, converted on this machine."""

    repo: str
    revision: str
    quantization: str
    window: int = 8192

    @property
    def title(self) -> str:
        return self.repo.partition("/")[2]


@dataclass(frozen=True)
class HubFile:
    """A ready GGUF file on Hugging Face."""

    repo: str
    filename: str


Source = Builtin | HubFile | Path

BUILTINS = {
    "": Builtin("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", "Q4_0"),
    "tiny": Builtin(
        "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "Q8_0"
    ),
}


def source_of(model: Model) -> Source:
    """`a/b/c.gguf` is a path if there is a folder `a` here, and otherwise a file on Hugging Face."""
    if model.name in BUILTINS:
        return BUILTINS[model.name]
    if not model.name.lower().endswith(".gguf"):
        raise UsageError(
            f"{model.id!r} is not a local model",
            "write local, local:tiny, local:FILE.gguf or local:OWNER/REPO/FILE.gguf",
        )
    first, *rest = model.name.split("/", 2)
    if len(rest) == 2 and first[:1].isalnum() and not Path(first).is_dir():
        return HubFile(f"{first}/{rest[0]}", rest[1])
    return (Path(model.name).expanduser() if first == "~" else Path(model.name)).resolve()


def file_window(path: Path) -> int:
    return min(trained_window(path), WINDOW_CAP)


def window(model: Model) -> int | None:
    """The tokens that a prompt and its reply share, or `None` while there is no file to say so."""
    if model.context_window:
        return model.context_window
    try:
        source = source_of(model)
        if isinstance(source, Path):
            return file_window(source)
    except UsageError:
        return None  # The provider's `check` reports it, and planning needs no model file.
    return source.window if isinstance(source, Builtin) else None
