"""Every page's examples are run, in order, in a scratch project against a scripted server.

A block is written to a file when its first line is `# PATH` (YAML) or `{# PATH #}` (Jinja), or when
`<!-- file: PATH -->` stands before it. `sh` and `python` blocks are run. `console` blocks are only shown.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runner.test_reasoning import thinks
from tests.support.outside import REPOSITORY

PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "CHANGELOG.md",
    REPOSITORY / "benchmarks" / "README.md",
    *sorted((REPOSITORY / "docs").rglob("*.md")),
]
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n+)?(```+)(\w*)\n(.*?)^\2$", re.MULTILINE | re.DOTALL)
NAMED = re.compile(r"(?:# |\{# )(\S+\.\w+)(?: #\})?\n")
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def exported_model(page):
    """The model that a page tells its reader to export."""
    found = re.search(r"^\$ export COUNCIL_MODEL=(\S+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return found and found[1]


@pytest.mark.parametrize("tokens", [0, 3500, 7000])
def test_the_readmes_first_paid_run_completes_on_a_model_that_thinks(council, server, monkeypatch, tokens):
    readme = PAGES[0].read_text(encoding="utf-8")
    [spec] = re.findall(r"```yaml\n(# councils/api-review.yaml\n.*?)```", readme, re.DOTALL)
    Path("councils").mkdir()
    Path("councils/api-review.yaml").write_text(spec)
    monkeypatch.setenv("COUNCIL_MODEL", exported_model(PAGES[0]))
    server.script = thinks(tokens)
    done = council(*shlex.split(re.search("^council (run .*--confirm.*)", readme, re.M)[1], comments=True))
    assert done.exit_code == 0, done.stderr
    assert len({seen.system + seen.prompt for seen in server.requests}) == len(server.requests)
    assert "not expected to fit" not in done.stderr and "installed SDK says" not in done.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(b[2] in RUNNERS for b in blocks(page))], ids=lambda page: page.stem
)
def test_examples_work(page, project, server, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("COUNCIL_MODEL", exported_model(page) or "openai:gpt-6-luna")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    subprocess.run(["git", "init", "--quiet", "--initial-branch", "main"], check=True)
    shutil.copytree(REPOSITORY / "docs" / "examples", project / "docs" / "examples")
    for path, _, language, text in blocks(page):
        if not path and language in ("yaml", "jinja") and (named := NAMED.match(text)):
            path = named[1]
        if path:
            (project / path).parent.mkdir(parents=True, exist_ok=True)
            (project / path).write_text(text, encoding="utf-8")
        elif language in RUNNERS:
            done = subprocess.run(
                [*RUNNERS[language], text], stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


def anchors(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    titles = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_pages_that_other_files_name_exist():
    places = ("benchmarks", "council_flow", "docs/examples", "prompts", "schemas", "specs")
    named = {
        (file.name, path)
        for place in places
        for file in (REPOSITORY / place).rglob("*.*")
        if file.suffix in (".j2", ".json", ".md", ".py", ".yaml")
        for path in re.findall(r"\b(?:docs|benchmarks)/[\w/-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert named
    assert not [(name, path) for name, path in named if not (REPOSITORY / path).exists()]
