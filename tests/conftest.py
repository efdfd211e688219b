import asyncio
import gc
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import tests.support.outside  # noqa: F401
from council_flow.model_ids import URL_VARIABLES

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

INHERITED = re.compile(
    r"(OPENAI|ANTHROPIC|CLAUDE|CODEX|GEMINI|GOOGLE|XAI|GROK|OPENROUTER|OLLAMA|AZURE|COUNCIL|TEMPORAL|GITHUB|XDG)"
    r"|AWS_|BOTO_|CLOUD_ML_|CLOUDSDK_|GCE_|GCLOUD_|IDENTITY_|IMDS_|MSI_|LITELLM_"
    r"|.*_API_KEY$|(HF_TOKEN|EDITOR|VISUAL|NO_COLOR|FORCE_COLOR)$"
)
NOWHERE = "127.0.0.1:1"
"""A loopback port on which nothing listens."""
SEALED = {
    **dict.fromkeys(URL_VARIABLES.values(), f"http://{NOWHERE}"),
    # A council that names no model gets the embedded one, which must not be downloaded by accident.
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Left alone, each cloud's library asks a metadata address when it finds no login.
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "GCE_METADATA_HOST": NOWHERE,
    "GCE_METADATA_IP": NOWHERE,
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}


def pytest_collection_finish():
    """Keep the cycle collector from walking every test and library again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def scratch(tmp_path_factory, request):
    """A folder for one test, which is kept only if the test fails.

    pytest numbers its own by listing all the others, and deletes them in a later run. Both are slow.
    """
    folder = tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp(), prefix="test-")
    failures_before = request.session.testsfailed
    yield Path(folder)
    if request.session.testsfailed == failures_before:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def tmp_path(scratch):
    (scratch / "project").mkdir()
    return scratch / "project"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """No test can cut the power, so none need wait for a sync. `test_durability` checks when each is made."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def project(tmp_path, scratch, monkeypatch):
    """Every test runs in an empty project, with a scratch home, no key and no address that answers."""
    for name in filter(INHERITED.match, list(os.environ)):
        monkeypatch.delenv(name)
    for name, value in SEALED.items():
        monkeypatch.setenv(name, value)
    (scratch / "home").mkdir()
    monkeypatch.setenv("HOME", str(scratch / "home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)  # An interrupted command replaces it.
    return tmp_path


class SkippingClock:
    """Time that passes only when someone waits for a model, and then at once."""

    def __init__(self):
        self.seconds = 0.0
        self.waits = []

    def now(self):
        self.seconds += 1e-6
        return self.seconds

    async def sleep(self, seconds):
        self.waits.append(seconds)
        end = self.seconds + seconds
        await asyncio.sleep(0)
        self.seconds = max(self.seconds, end)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """No test in this process really waits for a model, or inherits another test's pace."""
    from council_flow.runner import pacer

    monkeypatch.setattr(pacer, "clock", SkippingClock())
    monkeypatch.setattr(pacer, "_pacers", {})
    return pacer.clock


@pytest.fixture
def server(monkeypatch):
    from tests.support.server import ScriptedServer

    with ScriptedServer() as started:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{started.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", started.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy-openai-key")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-anthropic-key")
        yield started


@pytest.fixture
def council():
    """Run the command in this process. An exception that the command lets through fails the test."""
    from council_flow.cli.main import cli

    def invoke(*arguments, input=None):
        return CliRunner().invoke(cli, [str(a) for a in arguments], input=input, catch_exceptions=False)

    return invoke
