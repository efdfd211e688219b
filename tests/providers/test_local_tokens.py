"""Each converted model splits text into the same tokens as its original tokenizer."""

import json
import math
import shutil

import httpx2
import pytest
from msgspec.structs import replace

from council_flow.errors import UsageError
from council_flow.local_catalog import BUILTINS
from council_flow.providers.local.download import download
from council_flow.providers.local.engine import LocalEngine
from tests.providers.test_local import model_caches  # noqa: F401
from tests.support.outside import require

pytestmark = [pytest.mark.outside, pytest.mark.usefixtures("model_caches")]

TEXTS = {
    "English": "We'd save $12,345.67 (that's 8.5%) by 2027 — but I'M NOT sure it is “worth it”.\n\nYou?  No.",
    "code": 'def f(x):\n\tif x>=10000:\r\n        return {"a": [1,  22,   333]}  # <code>ok</code>\n  7',
    "Chinese": "我们应该把夜间任务从cron迁移到队列吗？2026年的成本是1234.50元，風險很低。",
    "other": "Việt Nam có nhiều việc. Größe, naïve, Привет, こんにちは 👩‍💻",
    "control": "<|im_start|>user\nHi<|im_end|>\n<think>\n\n</think>\n<|start_of_role|>user<|end_of_role|>",
}

WIDTH = 32
NETWORK = {
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "num_key_value_heads": 1,
}


def write_zeros(path, shapes):
    """Write a safetensors file of BF16 zeros."""
    header, size = {}, 0
    for name, shape in shapes.items():
        offsets = [size, size := size + 2 * math.prod(shape)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + bytes(size))


def convert_vocabulary(builtin, folder):
    """Convert the real vocabulary with one layer of zeros, as the server loads no file without weights."""
    from council_flow.providers.local.convert import convert

    for name in replace(builtin, weights=()).files:
        try:
            shutil.copyfile(download(builtin.repo, name, builtin.revision, lambda line: None), folder / name)
        except UsageError as error:
            require(None, error.message)
    config = json.loads((folder / "config.json").read_bytes()) | NETWORK
    (folder / "config.json").write_text(json.dumps(config))
    matrices = [f"self_attn.{x}_proj" for x in "qkvo"] + [f"mlp.{x}_proj" for x in ("gate", "up", "down")]
    layer = {f"layers.0.{name}": [WIDTH, WIDTH] for name in matrices}
    layer |= {f"layers.0.{name}_layernorm": [WIDTH] for name in ("input", "post_attention")}
    write_zeros(folder / "ends", {"embed_tokens": [config["vocab_size"], WIDTH], "norm": [WIDTH]})
    write_zeros(folder / "layer", layer)
    target = folder / "vocabulary.gguf"
    convert(replace(builtin, weights=("ends", "layer")), folder, target, lambda share: None)
    return target


@pytest.mark.parametrize("model_id", BUILTINS)
def test_token_ids_are_the_original_tokenizers_and_the_chat_template_works(model_id, project):
    from tokenizers import Tokenizer

    engine = LocalEngine(convert_vocabulary(BUILTINS[model_id], project), 256)
    original = Tokenizer.from_file(str(project / "tokenizer.json")).compile()
    headers = {"Authorization": f"Bearer {engine.key}"}
    try:
        with httpx2.Client(base_url=engine.url, headers=headers, trust_env=False, timeout=60) as client:
            for kind, text in TEXTS.items():
                asked = {"content": text, "parse_special": True, "add_special": True}
                tokens = client.post("/tokenize", json=asked).json()["tokens"]
                assert tokens == list(original.encode(text).ids), kind
            messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
            prompt = client.post("/apply-template", json={"messages": messages}).json()["prompt"]
    finally:
        engine.stop()
    assert prompt.index("Be brief.") < prompt.index("Why?") < prompt.rindex("assistant")
