import shutil

import pytest

from tests.released.stage import PROJECT, STORED, environment, models


@pytest.fixture(autouse=True)
def server(project, server, monkeypatch):
    server.script = models
    for name, value in environment(server).items():
        monkeypatch.setenv(name, value)
    return server


@pytest.fixture
def specs(project):
    """The user's specs, templates and cases, without what was run from them."""
    shutil.copytree(PROJECT, project, dirs_exist_ok=True, ignore=shutil.ignore_patterns(*STORED))
