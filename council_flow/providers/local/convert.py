"""Convert a built-in model's BF16 safetensors to a GGUF file, one tensor at a time and without torch."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from council_flow.local_catalog import Builtin
from council_flow.record import Record

_ROWS_AT_ONCE = 512
_GENERATION_TAG = re.compile(r"\{%-? *(?:end)?generation *-?%\}")
"""Marks the assistant's part of a chat template for training. Only transformers knows this tag."""


class _Tensor(Record):
    """One tensor of a safetensors file."""

    name: str
    shape: list[int]
    file: Path
    offset: int

    def read_rows(self) -> NDArray[np.uint16]:
        """Read the tensor from its file as a matrix of raw BF16 bits."""
        values = np.fromfile(self.file, "<u2", math.prod(self.shape), offset=self.offset)
        return values.reshape(-1, self.shape[-1])


def convert(builtin: Builtin, folder: Path, target: Path, progress: Callable[[float], None]) -> None:
    """Write `target` from the model's files in `folder`.

    `progress` is given the share that is done, and may raise to stop the work.
    """
    config = json.loads((folder / "config.json").read_bytes())
    tensors = list(_list_tensors([folder / name for name in builtin.weights]))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{builtin.quantization}"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, builtin, folder, config)
    for tensor in tensors:
        kind = _stored_type(tensor, builtin)
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind))
        name = str(names.get_name(tensor.name, try_suffixes=(".weight",)))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors, 1):
            rows = tensor.read_rows()
            if count := heads.get(tensor.name.split(".")[-2]):
                # ggml rotates neighbouring pairs of a head's rows; transformers pairs its two halves.
                rows = rows.reshape(count, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
            writer.write_tensor_data(_quantize(rows, _stored_type(tensor, builtin)))
            progress(done / len(tensors))
    finally:
        writer.close()


def _list_tensors(files: Sequence[Path]) -> Iterator[_Tensor]:
    """Yield each tensor's name, shape and position from the files' headers, without reading its values."""
    # The safetensors package cannot hand BF16 to numpy, and its header is only JSON.
    for path in files:
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            data_start = file.tell()
        header.pop("__metadata__", None)
        for name, entry in header.items():
            yield _Tensor(name, entry["shape"], path, data_start + entry["data_offsets"][0])


def _stored_type(tensor: _Tensor, builtin: Builtin) -> gguf.GGMLQuantizationType:
    """Choose a tensor's type: F32 for a vector, Q8_0 for the embeddings, else the model's quantization."""
    if len(tensor.shape) == 1:
        return gguf.GGMLQuantizationType.F32
    # The embeddings double as the output layer, where precision matters most.
    return gguf.GGMLQuantizationType["Q8_0" if "embed_tokens" in tensor.name else builtin.quantization]


def _quantize(rows: NDArray[np.uint16], kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    """Quantize rows of BF16 values, each of which is the upper half of a float32."""
    quantized = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        widened = rows[start : start + _ROWS_AT_ONCE].astype(np.uint32) << 16
        quantized.append(gguf.quantize(widened.view(np.float32), kind))
    return np.concatenate(quantized)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    """Write the network's dimensions and constants to the GGUF header."""
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, builtin: Builtin, folder: Path, config: dict[str, Any]
) -> None:
    """Write the vocabulary, the merges and the chat template to the GGUF header."""
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(builtin.pre_tokenizer)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    merges = tokenizer["model"]["merges"]  # Each is either "a b" or ["a", "b"].
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)

    template = (folder / builtin.template_file).read_text(encoding="utf-8")
    if builtin.template_file.endswith(".json"):
        template = json.loads(template)["chat_template"]
    writer.add_chat_template(_GENERATION_TAG.sub("", template))
