import pytest

from tests.runner.conftest import advance, ask, start  # noqa: F401
from tests.spec.conftest import problems, turns  # noqa: F401


@pytest.fixture(autouse=True)
def no_default_address(monkeypatch, server):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
