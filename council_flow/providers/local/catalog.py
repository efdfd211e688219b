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
    window: int
    profile: str
    pre_tokenizer: str
    """llama.cpp's name for the way that the model's tokenizer splits text."""
    weights: tuple[str, ...] = ("model.safetensors",)
    template_file: str = "tokenizer_config.json"

    @property
    def files(self) -> tuple[str, ...]:
        return ("config.json", "tokenizer.json", self.template_file, *self.weights)

    @property
    def title(self) -> str:
        return self.repo.partition("/")[2]


@dataclass(frozen=True)
class HubFile:
    """A ready GGUF file on Hugging Face."""

    repo: str
    filename: str


Source = Builtin | HubFile | Path

_TWO_PARTS = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")

BUILTINS = {
    "smollm3": Builtin(
        "HuggingFaceTB/SmolLM3-3B",
        "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        "Q4_0",
        window=16_384,
        profile="standard",
        pre_tokenizer="llama-bpe",
        weights=_TWO_PARTS,
        template_file="chat_template.jinja",
    ),
    "granite": Builtin(
        "ibm-granite/granite-3.3-2b-instruct",
        "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
        "Q4_0",
        window=16_384,
        profile="standard",
        pre_tokenizer="gpt-2",
        weights=_TWO_PARTS,
    ),
    "smollm2": Builtin(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "31b70e2e869a7173562077fd711b654946d38674",
        "Q4_0",
        window=8192,
        profile="small",
        pre_tokenizer="smollm",
    ),
    "tiny": Builtin(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        "Q8_0",
        window=8192,
        profile="small",
        pre_tokenizer="smollm",
    ),
}
BUILTINS[""] = BUILTINS["smollm3"]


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


def profile(model: Model) -> str:
    """The profile of an embedded model. A file of unknown strength is steered."""
    return BUILTINS[model.name].profile if model.name in BUILTINS else "small"
