"""The project, the repository and the scripted models that the fixtures of d5e03a2 were recorded with."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import platformdirs

from tests.released.stage import HERE

RELEASE = HERE / "d5e03a2"
BATCH = ["batch", "quick", "cases.csv", "--output", "batch", "--jobs", "1", "-y"]
EVAL = ["eval", "panel.yaml", "cases.csv", "--output", "eval", "--jobs", "1", "-y"]
TUNE = ["tune", "cases.csv", "-m", "small", "-m", "large", "--output", "tune", "--jobs", "1", "-y"]

GIT = shutil.which("git")
HEADER = "def mean(values):\n"
BEFORE = HEADER + "    if not values:\n        return 0\n    return sum(values) / len(values)\n"
AFTER = HEADER + "    total = sum(values)\n    return total // len(values)\n"
CALLER = "from stats import mean\n\n\ndef average_order(orders):\n    return mean(orders)\n"
FINDINGS = {
    "Correctness": ("The mean is rounded down", "return total // len(values)", "major"),
    "Compatibility": ("An empty list now raises", "total = sum(values)", "critical"),
}


def install_settings():
    """Put the user's settings file, and the file of keys that it names, in the scratch home."""
    shutil.copytree(RELEASE / "settings", platformdirs.user_config_path("council-flow"), dirs_exist_ok=True)
    Path("~/keys.env").expanduser().write_text("OFFICE_API_KEY=dummy-office-key\n")


def git(*arguments):
    """Run git with a fixed author and date, so that each commit gets the id that it was recorded with."""
    variables = {"GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        variables[f"GIT_{role}_NAME"] = "test"
        variables[f"GIT_{role}_EMAIL"] = "test@example.invalid"
        variables[f"GIT_{role}_DATE"] = "2026-01-01T00:00:00Z"
    subprocess.run([GIT, *arguments], env=os.environ | variables, check=True, capture_output=True)


def build_repository():
    """Make the current folder a repository whose branch `work` changes one function of `main`."""
    Path("src").mkdir()
    Path("src/stats.py").write_text(BEFORE)
    Path("src/orders.py").write_text(CALLER)
    git("init", "--quiet", "--initial-branch", "main")
    git("add", "src", "docs", ".council.yaml")
    git("commit", "--quiet", "--message", "Start")
    git("checkout", "--quiet", "-b", "work")
    Path("src/stats.py").write_text(AFTER)
    git("commit", "--quiet", "--all", "--message", "Simplify the mean")


def models(seen):
    """Answer the turns that the server's default answers cannot, such as lookups and findings."""
    fields = (seen.schema or {}).get("properties", {})
    if "options" in fields:
        return {"options": ["ship", "wait"]}
    if "lookups" in fields:
        if "src/stats.py" in seen.prompt:
            return {"text": "I need the caller.", "lookups": [{"tool": "read", "input": "src/orders.py"}]}
        query = "rollback" if "lost no message" in seen.prompt else "queue tested"
        return {"text": "I will look.", "lookups": [{"tool": "search", "input": query}]}
    if "findings" in fields:
        return {"text": "I read it.", "findings": findings_of(seen.prompt)}
    if "checks" in fields:
        ids = sorted(set(re.findall(r"\bF\d{3}\b", seen.prompt)))
        checks = [{"finding": finding, "ruling": "confirmed", "reason": "I traced it."} for finding in ids]
        return {"text": "I checked.", "checks": checks}
    return None


def findings_of(prompt):
    for seat, (title, quote, severity) in FINDINGS.items():
        if re.search(f"(You are|labelled) {seat}", prompt):
            place = {"file": "src/stats.py", "line": 2, "quote": quote}
            return [{**place, "severity": severity, "title": title, "detail": f"{title}.", "fix": "Undo it."}]
    return []
