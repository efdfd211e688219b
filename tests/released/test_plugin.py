"""A provider plug-in that was written against the first release still works."""

import json
import os
import subprocess
from pathlib import Path

from tests.released.stage import COMMAND, HERE, TOPIC

SPEC = """\
version: 1
extends: panel.yaml
models:
  default: {id: "acme:large", price: {input: 1000, output: 2000}, max_output_tokens: 700}
"""


def run(**variables):
    """Installed packages are looked for once in a process, so the command gets its own."""
    Path("acme.yaml").write_text(SPEC)
    return subprocess.run(
        [*COMMAND, "run", "acme.yaml", TOPIC, "-y", "--json"],
        env={**os.environ, "PYTHONPATH": str(HERE / "plugin"), **variables},
        capture_output=True,
        text=True,
    )


def test_a_plugin_serves_a_whole_council(specs):
    done = run(ACME_KEY="dummy")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["status"], result["verdict"]["tally"]) == ("complete", {"ship": 3})
    assert (result["calls"]["made"], result["tokens"]["input"], result["cost"]["usd"]) == (7, 600, 0.72)
    assert "Acme is warming up" in done.stderr
    log = [json.loads(line) for line in Path("acme.jsonl").read_text().splitlines()]
    assert [entry["event"] for entry in log] == ["prepare", *["complete"] * 6, "aclose"]
    for call in log[1:-1]:
        assert (call["model"], call["limit"]) == ("large", 700)
        assert call["system"]
        assert TOPIC in call["prompt"]


def test_a_plugin_can_refuse_to_start(specs):
    done = run()
    assert done.returncode == 2
    assert "ACME_KEY is not set" in done.stderr
    assert "get a key from Acme" in done.stderr
