"""The scripted models and the clean environment that the fixtures of ee4671d were recorded with."""

import json
import os
import sys
from pathlib import Path

from click.testing import CliRunner

from council_flow.cli.main import cli
from tests.support.answers import default_text
from tests.support.server import Response

HERE = Path(__file__).parent
PROJECT = HERE / "project"
STORED = ("runs", "batch", "eval")
TOPIC = "Move billing to a queue?"
COMMAND = [sys.executable, "-m", "council_flow"]
BATCH = ["batch", "quick", "cases.csv", "-m", "openai:gpt-5-mini", "--output", "batch", "--jobs", "1", "-y"]
EVAL = ["eval", "panel.yaml", "cases.csv", "--output", "eval", "--jobs", "1", "-y"]
SYNTHESIS = "Choice: ship\n\n## Answer\nShip it [M001].\n"


def environment(server):
    """Every address is the server's, and no agent CLI is on the path."""
    return {
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "ANTHROPIC_BASE_URL": server.url,
        "OLLAMA_HOST": server.url,
        "OPENAI_API_KEY": "dummy-openai-key",
        "ANTHROPIC_API_KEY": "dummy-anthropic-key",
        "HF_HUB_OFFLINE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "PATH": os.devnull,
    }


def models(seen):
    """`down` refuses, `vague` spoils its opening ballot, and `contrary` changes its vote to dissent."""
    fields = (seen.schema or {}).get("properties", {})
    opening = "Open for" in seen.prompt
    if seen.model == "down":
        return Response(status=400, error="no such model")
    if seen.model == "vague" and opening:
        return "Hard to say."
    if "options" in fields:
        return {"options": ["ship", "wait"]}
    if seen.model == "contrary" and "choice" in fields and not opening:
        return {**json.loads(default_text(seen.model, "", seen.prompt, seen.schema)), "choice": "wait"}
    return None


def council(*arguments, input=None):
    """Run a command with `--json` in this process, and give its exit code and what it printed."""
    done = CliRunner().invoke(cli, [*map(str, arguments), "--json"], input=input, catch_exceptions=False)
    assert done.stdout, done.stderr
    return done.exit_code, json.loads(done.stdout)


def write(command, run_dir, text, *flags):
    """Give a run the host's text, at its present revision."""
    revision = council("status", run_dir)[1]["revision"]
    flags = ["--run-dir", run_dir, "--message-file", "-", "--expect-revision", revision, *flags]
    return council(command, *flags, input=text)
