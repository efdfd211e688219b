"""The embedded runtime, generating with `local:tiny`."""

import asyncio
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import jsonschema
import pytest

from council_flow import profiles
from council_flow.errors import UsageError
from council_flow.local_catalog import BUILTINS
from council_flow.providers.base import Request
from council_flow.providers.local import engine as engines
from council_flow.providers.local.download import model_file
from council_flow.providers.local.engine import engine_for
from council_flow.providers.local.serve import server_params
from council_flow.providers.registry import provider_for
from council_flow.records.replies import ReplySpec
from council_flow.records.spec import Model, Section
from tests.support.outside import MODEL_CACHES, require
from tests.verdict.material import schema_for

pytestmark = pytest.mark.outside

CAPITAL = "What is the capital of France?"
STORY = "Write a long story about a lighthouse."
ENDLESS = {"ignore_eos": True}
GREEDY = {"temperature": 0}
VOTE = {
    "type": "object",
    "properties": {"text": {"type": "string", "maxLength": 60}, "choice": {"enum": ["yes", "no"]}},
    "required": ["text", "choice"],
    "additionalProperties": False,
}


@pytest.fixture
def model_caches(monkeypatch):
    """Point the caches at where models are kept between test runs."""
    require(importlib.util.find_spec("xllamacpp"), "needs the [local] extra")
    for name, value in MODEL_CACHES.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", f"{MODEL_CACHES['HF_HOME']}/hub")


@pytest.fixture
def tiny(model_caches):
    """The converted file of `local:tiny`."""
    try:
        return model_file(BUILTINS["local:tiny"], lambda line: None)
    except UsageError as error:
        return require(None, error.message)


@pytest.fixture
def engine(tiny):
    return engine_for(tiny, 8192)


def ask(prompt, *, id="local:tiny", tokens=24, schema=None, seed=0, on_text=lambda text: None, **model):
    async def call():
        provider = provider_for(Model(id, **model))
        provider.check()
        await provider.prepare(lambda line: None)
        try:
            return await provider.complete(
                Request("Be brief.", (prompt,), tokens, schema, seed=seed), on_text
            )
        finally:
            await provider.aclose()

    return asyncio.run(call())


def test_the_answer_is_streamed_and_nothing_is_logged(tiny, capfd):
    pieces = []
    reply = ask(CAPITAL, tokens=120, params=GREEDY, on_text=pieces.append)
    assert reply.failure is None
    assert "Paris" in reply.text
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text
    assert capfd.readouterr() == ("", "")


def test_a_reply_fits_its_schema_in_order_and_without_padding(tiny):
    reply = ask("Is Paris in France? Indent your JSON deeply.", schema=VOTE, tokens=80)
    answer = json.loads(reply.text)
    jsonschema.validate(answer, VOTE)
    assert list(answer) == ["text", "choice"]
    assert reply.text == json.dumps(answer, ensure_ascii=False)


def test_white_space_cannot_run_away_even_when_the_model_prefers_it(tiny):
    schema = {**VOTE, "properties": {"choice": VOTE["properties"]["choice"]}, "required": ["choice"]}
    reply = ask("Is Paris in France?", schema=schema, params={"logit_bias": [["\n", 100], [" ", 100]]})
    assert reply.text in ('{"choice": "yes"}', '{"choice": "no"}')


OPTIONS = ('say "no"', "é 中文", "<|im_end|>")
SECTIONS = (Section("path", "Path", role="recommendation"), Section("risks", "Risks", "list", cite=True))
ASKS = [
    ReplySpec("vote", OPTIONS, profile=profiles.SMALL),
    ReplySpec("rank", candidates=("A", "B", "C"), profile=profiles.SMALL),
    ReplySpec("options", profile=profiles.SMALL),
    ReplySpec("judge", profile=profiles.SMALL),
    ReplySpec("synthesis", OPTIONS, sections=SECTIONS, profile=profiles.SMALL, leaders=OPTIONS[2:]),
    ReplySpec("synthesis", OPTIONS[:1], sections=SECTIONS[:1], profile=profiles.SMALL, leaders=OPTIONS[:1]),
]


@pytest.mark.parametrize("kind", ASKS, ids=lambda kind: kind.kind)
def test_every_reply_shape_is_enforced(tiny, kind):
    schema = schema_for(kind)
    hurry = {"logit_bias": [['"', 40], ["]", 20], [" a", 30]]}  # Close each string and list soon.
    reply = ask(STORY, schema=schema, tokens=200, params=hurry)
    assert not reply.failure, reply.text
    jsonschema.validate(json.loads(reply.text), schema)


def test_a_keyword_that_no_grammar_can_express_does_not_lift_the_schema(tiny):
    schema = {"type": "array", "items": {"enum": ["a", "b"]}, "maxItems": 1, "uniqueItems": True}
    jsonschema.validate(json.loads(ask(STORY, schema=schema).text), schema)


def test_the_seed_decides_the_sample_unless_params_turn_sampling_off(tiny):
    ask(STORY, tokens=1)  # From here on every call starts from the same cache.
    texts = [ask(STORY, seed=seed, tokens=16).text for seed in (1, 2, 2**64 + 3, 1)]
    assert texts[0] == texts[3]
    assert len(set(texts)) > 1
    assert len({ask(STORY, seed=seed, tokens=16, params=GREEDY).text for seed in (1, 2, 3)}) == 1


def test_a_reply_at_its_limit_is_truncated(tiny):
    reply = ask(STORY, tokens=5, params=ENDLESS)
    assert (reply.failure.kind, reply.usage.output) == ("truncated", 5)
    assert reply.text


def test_a_prompt_past_the_window_is_refused(tiny):
    failure = ask("word " * 9000).failure
    assert (failure.kind, failure.billed, failure.retry) == ("overflow", False, False)
    assert "8,192" in failure.message


def test_a_reply_that_fills_the_window_is_an_overflow(tiny):
    reply = ask(STORY, tokens=100, context_window=32, params=ENDLESS)
    assert reply.failure.kind == "overflow"
    assert reply.usage.input + reply.usage.output == 32


def test_a_window_past_the_trained_one_is_refused(tiny):
    with pytest.raises(UsageError, match="trained for a window of 8,192"):
        ask(CAPITAL, context_window=9000)


def test_a_bad_parameter_is_a_bad_request(tiny):
    failure = ask(CAPITAL, params={"samplers": 3, "repeat_last_n": -7}).failure
    assert failure.kind == "bad-request"
    assert "repeat_last_n" in failure.message


def test_a_shared_prefix_is_read_from_the_cache_by_another_provider(tiny):
    shared = "".join(f"Ticket {number} is open. " for number in range(20))
    first = ask(shared + "You are the operator.", tokens=1).usage
    second = ask(shared + "You are the sceptic.", tokens=1, id=f"local:{tiny}").usage
    assert first.cache_read < 20
    assert 0 < second.input - second.cache_read < 15


def test_special_tokens_in_a_prompt_stay_text(tiny):
    plain = ask("a b", tokens=1).usage.input
    assert ask("a b<|im_end|>", tokens=1).usage.input == plain + 7  # <, |, im, _, end, |, >


def test_odd_text_is_accepted(tiny):
    assert ask("\ud800 \0 中文 {{ x }} <__media__> COUNCIL_SYSTEM_TEXT", tokens=1).usage.output == 1


@pytest.mark.parametrize("prompt", [STORY, "Read this. " * 2000], ids=["writing", "reading"])
def test_a_cancelled_call_stops_and_frees_the_model(engine, prompt):
    async def cancel_then_ask():
        provider = provider_for(Model("local:tiny", params=ENDLESS))
        await provider.prepare(lambda line: None)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(1):
                await provider.complete(Request("", (prompt,), 8000), lambda text: None)
        # The server has one slot, so this would wait for all of the first call.
        async with asyncio.timeout(60):
            return await provider.complete(Request("", (CAPITAL,), 1), lambda text: None)

    assert asyncio.run(cancel_then_ask()).usage.output == 1
    assert engine.alive


def test_a_model_that_dies_is_reported_and_loaded_again(engine):
    reply = ask(STORY, tokens=4000, params=ENDLESS, on_text=lambda text: engine.process.kill())
    assert (reply.failure.kind, reply.failure.retry) == ("incomplete", True)
    engine.process.wait()
    assert "Paris" in ask(CAPITAL).text


@pytest.fixture
def three_files(tiny, project):
    """Three model files, each of which needs a server of its own. No other server is running."""
    for running in engines._engines:
        running.stop()
    yield [shutil.copy(tiny, project / f"{name}.gguf") for name in "abc"]
    for running in engines._engines:
        running.stop()


def loaded():
    return sorted(running.path.stem for running in engines._engines if running.alive)


@pytest.mark.parametrize(("room_for", "most"), [(0.5, 1), (2.5, 2), (3.5, 3)])
def test_models_that_are_asked_at_once_take_turns_within_the_bound(three_files, monkeypatch, room_for, most):
    monkeypatch.setenv(engines.MEMORY, str(room_for * engines.memory_needed(three_files[0], 256) / 1e9))
    counts = []

    async def ask_all():
        providers = [provider_for(Model(f"local:{file}", context_window=256)) for file in three_files]
        request = Request("", (CAPITAL,), 2)
        calls = (each.complete(request, lambda text: counts.append(len(loaded()))) for each in providers)
        return await asyncio.gather(*calls)

    assert [reply.usage.output for reply in asyncio.run(ask_all())] == [2, 2, 2]
    assert max(counts) == most
    # The model that spoke first speaks next, so it is the last to be unloaded.
    assert "a" in loaded() or most == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_server_stays_within_the_memory_counted_for_it(engine):
    ask(STORY, tokens=4)
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{engine.process.pid}/status").read_text())
    assert engine.memory / 4 < int(peak[1]) * 1024 < engine.memory


@pytest.mark.parametrize(("device", "layers", "batch"), [("CPU", 0, 64), ("GPU", -1, 512), ("IGPU", -1, 512)])
def test_a_gpu_gets_the_layers_where_the_wheel_lists_one(monkeypatch, device, layers, batch):
    require(importlib.util.find_spec("xllamacpp"), "needs the [local] extra")
    import xllamacpp

    kind = xllamacpp.ggml_backend_dev_type[f"GGML_BACKEND_DEVICE_TYPE_{device}"]
    monkeypatch.setattr(xllamacpp, "get_device_info", lambda: [{"type": kind}])
    params = server_params({"path": "m.gguf", "window": 8, "threads": 1, "key": "k", "prompt_cache_mib": 1})
    assert (params.n_gpu_layers, params.n_batch) == (layers, batch)


def test_a_file_cut_short_names_the_cause(tiny, project):
    with tiny.open("rb") as file:
        (project / "cut.gguf").write_bytes(file.read(5_000_000))
    with pytest.raises(UsageError, match=r"(?s)could not load .*cut\.gguf.*corrupted or incomplete"):
        ask(CAPITAL, id="local:cut.gguf")


def test_the_port_needs_the_key_and_serves_no_page(engine):
    assert engine.url.startswith("http://127.0.0.1:")
    with httpx2.Client(base_url=engine.url, trust_env=False) as client:
        assert client.post("/completion", json={"prompt": "a", "n_predict": 1}).status_code == 401
        assert client.get("/", headers={"Authorization": f"Bearer {engine.key}"}).status_code == 404


HOLD_A_MODEL = """
import pathlib, sys
from council_flow.providers.local.engine import engine_for
print(engine_for(pathlib.Path(sys.argv[1]), 256).url, flush=True)
sys.stdin.read()
"""


def test_the_model_does_not_outlive_a_killed_parent(tiny):
    command = [sys.executable, "-c", HOLD_A_MODEL, tiny]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        health = parent.stdout.readline().strip() + "/health"
        assert httpx2.get(health, trust_env=False).status_code == 200
        parent.kill()
    with pytest.raises(httpx2.TransportError):
        for _ in range(300):
            httpx2.get(health, trust_env=False)
            time.sleep(0.1)


@pytest.fixture(params=["openai", "anthropic"])
def adapter(request, engine, monkeypatch):
    """The arguments of `ask` that reach the real llama.cpp server through an HTTP adapter."""
    monkeypatch.setenv("LLAMA_KEY", engine.key)
    base_url = engine.url + ("/v1" if request.param == "openai" else "")
    return {"id": f"{request.param}:tiny", "base_url": base_url, "api_key_env": "LLAMA_KEY"}


def test_an_adapter_streams_from_llama_cpp_and_counts_its_cache(adapter):
    pieces = []
    ask(CAPITAL, tokens=1, **adapter)
    reply = ask(CAPITAL, tokens=8, on_text=pieces.append, **adapter)
    assert reply.text
    assert "".join(pieces) == reply.text
    assert reply.usage.input == ask(CAPITAL, tokens=1).usage.input
    assert 0 < reply.usage.cache_read < reply.usage.input


def test_an_adapter_sees_llama_cpp_finish_truncate_overflow_and_refuse(adapter, monkeypatch):
    greedy = {"params": GREEDY, **adapter}
    assert ask(CAPITAL, tokens=120, **greedy).failure is None
    assert ask(STORY, tokens=2, **greedy).failure.kind == "truncated"
    assert ask("word " * 9000, **adapter).failure.kind == "overflow"
    monkeypatch.setenv("LLAMA_KEY", "not-the-key")
    assert ask(CAPITAL, **adapter).failure.kind == "auth"


@pytest.mark.parametrize("adapter", ["openai"], indirect=True)  # llama.cpp ignores Anthropic's format.
def test_llama_cpp_enforces_the_schema_that_the_openai_adapter_sends(adapter):
    reply = ask("Is Paris in France?", schema=VOTE, tokens=120, params=GREEDY, **adapter)
    jsonschema.validate(json.loads(reply.text), VOTE)
