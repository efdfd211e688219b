import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.report import realistic
from tests.report.material import as_html, visible
from tests.support.outside import require
from tests.verdict.conftest import cast, hold  # noqa: F401


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    executable = require(shutil.which("chromium"), "chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def read(project):
    return lambda name: (project / "r" / name).read_text(encoding="utf-8")


@pytest.fixture
def billing(council, server, project):
    """Run the realistic council into `r`. `billing.script` is what its models say."""

    def run(topic=realistic.TOPIC, *flags, **keys):
        (project / "billing.yaml").write_text(json.dumps(realistic.spec(**keys), ensure_ascii=False))
        arguments = ("run", "billing.yaml", "-", "--run-dir", "r", "-y", *flags)
        # Playwright keeps an event loop running on this thread, and a run needs its own.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(council, *arguments, input=topic).result()

    server.script = run.script = realistic.Council()
    return run


@pytest.fixture
def both(read):
    """The words that a reader sees in report.md and in report.html."""
    return lambda: [visible(as_html(read("report.md"))), visible(read("report.html"))]
