"""The catalog of built-in embedded models: where each comes from, and what it can do.

It is plain data below every other layer, because a plan settles the model and its profile without a provider.
"""

from council_flow.record import Record

DEFAULT_LOCAL = "local:smollm3"
"""The model that `local` names. A plan stores this id, so that a run keeps its model across releases."""


class Builtin(Record):
    """A model on Hugging Face, as safetensors at a pinned revision, which is converted on this machine."""

    repo: str
    revision: str
    download_gb: float
    profile: str
    window: int
    pre_tokenizer: str
    """llama.cpp's name for the way in which the model's tokenizer splits text."""
    quantization: str = "Q4_0"
    weights: tuple[str, ...] = ("model.safetensors",)
    template_file: str = "tokenizer_config.json"
    """The file that holds the chat template."""
    checks_reliably: bool = False
    """Whether its rulings as a checker may raise a warning. Set it only if benchmarks/checker.py says so."""

    @property
    def title(self) -> str:
        """Return the model's name without its owner."""
        return self.repo.partition("/")[2]

    @property
    def files(self) -> tuple[str, ...]:
        """List every file that the conversion reads."""
        return ("config.json", "tokenizer.json", self.template_file, *self.weights)


_TWO_PARTS = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")

BUILTINS = {
    "local:smollm3": Builtin(
        "HuggingFaceTB/SmolLM3-3B",
        "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        download_gb=6.2,
        profile="standard",
        window=16_384,
        pre_tokenizer="llama-bpe",
        weights=_TWO_PARTS,
        template_file="chat_template.jinja",
    ),
    "local:granite": Builtin(
        "ibm-granite/granite-3.3-2b-instruct",
        "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
        download_gb=5.1,
        profile="standard",
        window=16_384,
        pre_tokenizer="gpt-2",
        weights=_TWO_PARTS,
    ),
    "local:smollm2": Builtin(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "31b70e2e869a7173562077fd711b654946d38674",
        download_gb=3.4,
        profile="small",
        window=8192,
        pre_tokenizer="smollm",
    ),
    "local:tiny": Builtin(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        download_gb=0.27,
        profile="small",
        window=8192,
        pre_tokenizer="smollm",
        quantization="Q8_0",
    ),
}


def builtin_for(model_id: str) -> Builtin | None:
    """Return the built-in model that an id names, if it names one."""
    return BUILTINS.get(DEFAULT_LOCAL if model_id in ("local", "local:") else model_id)
