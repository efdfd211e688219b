"""eval.html: its cases, its word on cost, and its layout in Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.batch.conftest import PANEL, write_cases
from tests.batch.test_eval import SCRIPT, follow
from tests.report.material import visible

OUTSIDE_SCREEN = """[...document.querySelectorAll('svg text, svg circle, svg line')].filter(each => {
    const box = each.getBoundingClientRect(), frame = each.closest('.scroll').getBoundingClientRect()
    return box.left < frame.left - 1 || box.right > frame.right + 1 }).map(each => each.outerHTML)"""


@pytest.fixture
def evaluate(council, server, project):
    def run(script):
        Path("panel.yaml").write_text(PANEL)
        write_cases(len(script), expect="yes")
        server.script = follow(script)
        with ThreadPoolExecutor(1) as thread:  # Playwright keeps an event loop running on this one.
            thread.submit(council, "eval", "panel.yaml", "cases.jsonl", "--output", "out", "-y").result()
        return project / "out/eval.html"

    return run


def test_each_missed_or_failed_case_links_to_its_report(evaluate):
    page = evaluate(SCRIPT).read_text()
    links = re.findall(r'<a href="([^"]+)">(\w+)</a>', page)
    assert [name for _, name in links] == ["c2", "c4"]
    for address, name in links:
        assert f"Question <{name[1]}>?" in visible(Path("out", address).read_text())
    words = visible(page)
    assert all(text in words for text in ("It chose “no”.", "It failed: ", "Within noise:", "Blind vote:"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (("yyy", "y", "nnnn"), r"times as much as one call: \$[\d.]+ more for each extra right answer"),
        (("yyy", "y", "yyyy"), "these cases do not show that it is worth it"),
        (("nnn", "n", "yyyy"), "and does worse, so it is not worth it"),
    ],
)
def test_it_says_whether_the_gain_is_worth_the_cost(evaluate, line, words):
    assert re.search(words, visible(evaluate([line] * 6).read_text()))


@pytest.mark.outside
def test_the_plots_fit_a_phone(evaluate, chromium):
    page = chromium.new_page(viewport={"width": 360, "height": 720})
    page.goto(evaluate(SCRIPT).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") == 0
    assert page.locator("svg circle").count() == 11
    assert page.evaluate(OUTSIDE_SCREEN) == []
    page.locator("#missed a").first.click()
    assert page.locator("h1").inner_text() == "Question <2>?"
    page.close()


@pytest.mark.outside
def test_a_notebook_shows_a_report_whose_links_stay_inside_it(billing, chromium, project):
    from council_flow import open_run

    billing()
    (project / "notebook.html").write_text(f"<meta charset=utf-8>{open_run('r').status()._repr_html_()}")
    page = chromium.new_page()
    page.goto((project / "notebook.html").as_uri())
    frame = page.frame_locator("iframe")
    frame.locator(".against a").first.click()
    assert frame.locator("#dissent:target").count() == 1
    page.close()
