"""Councils on a real Ollama, and on a real LiteLLM proxy in front of it, with `local:tiny` as the model."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import httpx2
import pytest

from council_flow.records.spec import Model
from tests.conftest import NOWHERE
from tests.providers.calls import call, run
from tests.providers.test_local import model_caches, tiny  # noqa: F401
from tests.support.outside import TOOLS, require

pytestmark = pytest.mark.outside

OLLAMA, LITELLM = TOOLS / "ollama" / "bin" / "ollama", TOOLS / "litellm" / "bin" / "litellm"
KEY = "sk-dummy-litellm-key-0123456789"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(home, **variables):
    """Nothing is inherited, and every address but loopback leads nowhere."""
    nowhere = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://{NOWHERE}")
    return {"HOME": str(home), "PATH": os.defpath, "NO_PROXY": "127.0.0.1", **nowhere, **variables}


@contextlib.contextmanager
def serving(command, env, ready_url, log):
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        deadline = time.monotonic() + 180
        while True:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            with contextlib.suppress(httpx2.TransportError):
                if httpx2.get(ready_url, trust_env=False).is_success:
                    break
            time.sleep(0.2)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def create(name, file, url, home, *parameters):
    """Add a model file to the Ollama at `url`."""
    lines = (f"PARAMETER {each}\n" for each in ("num_thread 1", "temperature 0", *parameters))
    (home / "Modelfile").write_text(f"FROM {file}\n{''.join(lines)}")
    env = environment(home, OLLAMA_HOST=url, OLLAMA_NO_CLOUD="1")
    subprocess.run([OLLAMA, "create", name], env=env, cwd=home, check=True, capture_output=True)


@pytest.fixture
def ollama(tiny, tmp_path_factory):  # noqa: F811
    require(OLLAMA.exists(), "needs the Ollama that .ci/run installs")
    home, url = tmp_path_factory.mktemp("ollama"), f"http://127.0.0.1:{free_port()}"
    env = environment(home, OLLAMA_HOST=url, OLLAMA_NO_CLOUD="1")
    with serving([OLLAMA, "serve"], env, url, home / "log"):
        # A model this small may ramble past its limit, so a seat stops at one sentence. A chair writes JSON.
        create("tiny", tiny, url, home, 'stop "."')
        create("chair", tiny, url, home)
        yield url


@pytest.fixture
def litellm(ollama, tmp_path_factory):
    require(LITELLM.exists(), "needs the LiteLLM that .ci/run installs")
    home, port = tmp_path_factory.mktemp("litellm"), free_port()
    model = {"model_name": "tiny", "litellm_params": {"model": "ollama_chat/tiny", "api_base": ollama}}
    (home / "config.yaml").write_text(json.dumps({"model_list": [model]}))
    env = environment(
        home, OLLAMA_API_BASE=ollama, LITELLM_MASTER_KEY=KEY, LITELLM_LOCAL_MODEL_COST_MAP="True"
    )
    command = [LITELLM, "--config", home / "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    url = f"http://127.0.0.1:{port}"
    with serving(command, env, f"{url}/health/liveliness", home / "log"):
        yield url


def hold(council, project, url, **settings):
    """Seat one member on each adapter, and check that each was answered and counted."""
    adapters = {
        "chat": {"id": "openai:tiny", "base_url": f"{url}/v1"},
        "responses": {"id": "openai:tiny", "base_url": f"{url}/v1", "api": "responses"},
        "messages": {"id": "anthropic:tiny", "base_url": url},
    }
    # On these routes Ollama would otherwise sample at a temperature of 1.
    settings["params"] = {"temperature": 0}
    models = {name: model | settings for name, model in adapters.items()}
    models |= {"native": {"id": "ollama:tiny"}, "chair": {"id": "ollama:chair"}}
    spec = {
        "version": 1,
        "name": "real",
        "models": {name: model | {"profile": "small"} for name, model in models.items()},
        "personas": {name: {"model": name} for name in [*adapters, "native"]},
        "rounds": [{"id": "answer", "words": 20}],
        "output": {"model": "chair", "format": "line.yaml"},
    }
    (project / "line.yaml").write_text("version: 1\nsections: [{id: answer, role: recommendation}]")
    (project / "real.yaml").write_text(json.dumps(spec))
    result = run(council, "real.yaml", "--topic", "What is the capital of France?")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (0, "complete"), result.stderr
    events = map(json.loads, (project / "run" / "journal.jsonl").read_text().splitlines())
    ended = [event for event in events if "billing" in event]
    assert all("failure" not in event and event["usage"]["output"] > 0 for event in ended), ended
    assert len(ended) == len(models)


def test_ollama_serves_each_adapter(council, project, ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama)
    hold(council, project, ollama)


def test_litellm_serves_each_adapter(council, project, ollama, litellm, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama)
    monkeypatch.setenv("PROXY_KEY", KEY)
    hold(council, project, litellm, api_key_env="PROXY_KEY")


def test_a_window_that_ollama_clamps_is_named_as_the_cause(ollama, tiny, project):  # noqa: F811
    import gguf

    reader = gguf.GGUFReader(shutil.copy(tiny, project / "short.gguf"), "r+")
    reader.get_field("llama.context_length").parts[-1][0] = 64
    reader.data.flush()
    create("short", "short.gguf", ollama, project)
    story = ("Write a long story about a lighthouse.",)
    failure = call(Model("ollama:short", base_url=ollama), system="", blocks=story).failure
    assert failure.kind == "overflow" and "the model's window" in failure.message
