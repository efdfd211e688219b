"""A repository with one change, and seats that report and rule as a test says."""

import json
import re

import pytest

from tests.runner.conftest import ask  # noqa: F401
from tests.runner.councils import faults, write_spec
from tests.spec.conftest import git, write

HEAD = "import os\n\n\ndef mean(values):\n"
BEFORE = HEAD + "    if not values:\n        return 0\n    return sum(values) / len(values)\n"
AFTER = HEAD + "    total = sum(values)\n    return total / len(values)\n"
DIVIDES = "return total / len(values)"
ROUNDS = [{"id": "find", "ballot": "findings"}, {"id": "check", "ballot": "verify", "when": "found"}]


def commit(files=(), message="Change it"):
    write(dict(files))
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", message)


def finding(title="Division by zero", quote=DIVIDES, file="src/stats.py", severity="major", line=99):
    said = {"detail": "An empty list raises.", "fix": "Return 0 for it."}
    return {"file": file, "line": line, "quote": quote, "severity": severity, "title": title, **said}


def seats(server, found, **rulings):
    """Script each seat's findings, and its rulings as `F001 confirmed` or `F002 duplicate F001`."""
    script = {f"find_{seat}": {"text": "I read it.", "findings": found.get(seat, [])} for seat in "abc"}
    for seat in "abc":
        checks = [
            dict(zip(("finding", "ruling", "same_as"), each.split(), strict=False), reason="I traced it.")
            for each in rulings.get(seat, ())
        ]
        script[f"check_{seat}"] = {"text": "I checked.", "checks": checks}
    faults(server, **script)


def numbered(prompt):
    """The numbered lines of a blind prompt, by path."""
    parts = re.split(r"(?m)^## (.+) \(.*\)$", prompt)
    return {
        path: {int(n): text for n, text in re.findall(r"(?m)^ *(\d+) [+ ] (.*)$", lines)}
        for path, lines in zip(parts[1::2], parts[2::2], strict=True)
    }


@pytest.fixture
def repository(monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "openai:z")  # A chair would otherwise be the embedded model.
    git("init", "-q", "-b", "main")
    write_spec("abc", ROUNDS, output={"chair": False})
    commit({"src/stats.py": BEFORE, ".gitignore": "run*/\n"}, "Start")
    git("checkout", "-q", "-b", "work")
    commit({"src/stats.py": AFTER}, "Simplify the mean")


@pytest.fixture
def review(ask, server, repository):  # noqa: F811
    return lambda *flags, to="run": ask("run", "c.yaml", "--base", "main", "--run-dir", to, "-y", *flags)


@pytest.fixture
def shown(council, repository):
    """The first prompt of a dry run."""

    def prompt(*topic, input=None):
        done = council("run", "c.yaml", *(topic or ("--base", "main")), "--dry-run", "--json", input=input)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)["turns"][0]["prompt"]

    return prompt
