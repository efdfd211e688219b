import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.runner.councils import TOPIC, validate


@pytest.fixture
def ask(council):
    """Run a command with --json, and hold what it prints, and result.json, to the schema."""

    def invoke(*arguments):
        done = council(*arguments, "--json")
        assert done.stdout, done.stderr
        document = json.loads(done.stdout)
        validate(document, "error" if "error" in document else "estimate" if "rounds" in document else None)
        if "run_dir" in document and arguments[0] != "status":
            stored = validate(json.loads(Path(document["run_dir"], "result.json").read_text()))
            assert stored == {key: value for key, value in document.items() if key != "estimate"}
        return SimpleNamespace(**document, code=done.exit_code, stderr=done.stderr)

    return invoke


@pytest.fixture
def start(ask, server):
    """Run a spec into run/, agreeing to the cost."""
    return lambda spec, *flags, to="run": ask("run", spec, TOPIC, "--run-dir", to, "-y", *flags)


@pytest.fixture
def advance(ask, server):
    return lambda *flags, to="run": ask("advance", "--run-dir", to, *flags)
