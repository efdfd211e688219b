"""`council run` on real inference: the embedded runtime, and both HTTP adapters against llama.cpp."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.providers.test_local import ENDLESS, engine, model_caches, tiny  # noqa: F401

pytestmark = [pytest.mark.outside, pytest.mark.usefixtures("tiny")]

TOPIC = "Should we move our nightly jobs from cron to a queue?"


def write_spec(project, models, seats):
    spec = {
        "version": 1,
        "name": "trial",
        "models": models,
        "personas": {f"seat-{number}": {"model": alias} for number, alias in enumerate(seats)},
        "rounds": [{"id": "opening", "words": 20}],
        "output": {"sections": [{"id": "answer", "title": "Answer"}]},
    }
    (project / "trial.yaml").write_text(json.dumps(spec))
    return "trial.yaml"


def test_a_council_of_three_providers_completes_on_llama_cpp(engine, project, council, monkeypatch):  # noqa: F811
    monkeypatch.setenv("LLAMA_KEY", engine.key)
    served = {"api_key_env": "LLAMA_KEY", "price": {"input": 0, "output": 0}}
    models = {
        # The chair is steered to close its string soon, and the members stop after a sentence.
        "default": {"id": "local:tiny", "params": {"logit_bias": [['."', 12], ['"}', 12]], "temperature": 0}},
        "embedded": {"id": "local:tiny", "params": {"stop": ["."], "temperature": 0}},
        "chat": {
            "id": "openai:tiny",
            "base_url": f"{engine.url}/v1",
            "params": {"stop": ["."], "temperature": 0},
            **served,
        },
        "messages": {
            "id": "anthropic:tiny",
            "base_url": engine.url,
            "params": {"stop_sequences": ["."], "temperature": 0},
            **served,
        },
    }
    spec = write_spec(project, models, ["embedded", "chat", "messages"])
    done = council("run", spec, TOPIC, "--run-dir", "run", "--json", "-y")
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout)["sections"]["answer"][0]["text"]
    assert "demo quality" in done.stderr
    said = [json.loads(line) for line in (project / "run/transcript.jsonl").read_text().splitlines()]
    assert {line["model"] for line in said if line["text"]} == {"local:tiny", "openai:tiny", "anthropic:tiny"}
    assert not [f for f in (project / "run").rglob("*") if f.is_file() and engine.key in f.read_text()]


def test_ctrl_c_ends_the_run_and_its_model_cleanly(project):
    models = {"default": {"id": "local:tiny", "max_output_tokens": 6000, "params": ENDLESS}}
    spec = write_spec(project, models, ["default", "default"])
    command = [sys.executable, "-m", "council_flow", "run", spec, TOPIC, "--run-dir", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        try:
            while run.poll() is None and not any(project.glob("run/attempts/*")):
                time.sleep(0.1)
            time.sleep(1)
            os.killpg(run.pid, signal.SIGINT)
            errors = run.communicate(timeout=60)[1]
        finally:
            run.kill()
    assert run.returncode == 130, errors
    assert "Traceback" not in errors
    with pytest.raises(ProcessLookupError):
        os.killpg(run.pid, 0)
