"""Records what the first release stored, and what it offered.

It was run once against the released commit, ee4671d, from a checkout of that commit:

    PYTHONPATH=. .venv/bin/python PATH/TO/tests/released/record.py

The fixtures are never regenerated: they stand for what users have on disk. When a test of them fails, the
code is wrong. This file stays to show how they were made, and is the only one here that names internals.
"""

# ruff: noqa: E402, I001
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from signal import SIGINT, SIGKILL

import tests

tests.__path__.append(str(Path(__file__).parents[1]))

from council_flow.spec.report_variables import report_variables
from council_flow.spec.variables import BLOCKS, TURN_VARIABLES
from tests.released import surface
from tests.released.stage import (
    BATCH,
    EVAL,
    HERE,
    PROJECT,
    STORED,
    SYNTHESIS,
    TOPIC,
    council,
    environment,
    models,
    refusing,
    stop,
    write,
)
from tests.support.server import ScriptedServer

DIE_BEFORE_ACCEPTING = """
import os
from council_flow.cli.main import main
from council_flow.journal import events, log
append = log.Journal.append
log.Journal.append = lambda j, e, **k: os._exit(9) if isinstance(e, events.Accepted) else append(j, e, **k)
main()
"""


def new(name, *flags, spec="panel.yaml", command="run"):
    return [command, spec, TOPIC, "--run-dir", f"runs/{name}", *flags]


def record_runs(server):
    council(*new("complete", "--original-ask", "Should we?", spec="rich.yaml", command="init"))
    write("note", "runs/complete", "Finance has agreed.")
    council("advance", "--run-dir", "runs/complete", "-y", "--max-usd", 2)
    council(*new("gated", "-y", "--fail-on", "ship"))
    council(*new("reusing", "--reuse", "runs/gated", "--synthesis", "prose", "--fail-on", "ship"))
    council(*new("awaiting-consent", "--confirm", "-m", "openai:gpt-5-mini", spec="debate"))
    council(*new("capped", "-y", "--max-calls", 4))
    council(*new("partial", "-y", "--max-calls", 3))
    write("finalize", "runs/partial", SYNTHESIS, "--partial", "--reason", "Late")
    council(*new("awaiting-host", "-y", "-m", "bob=host"))
    write("host", "runs/awaiting-host", '{"text": "Not yet.", "choice": "wait"}')
    council("advance", "--run-dir", "runs/awaiting-host")
    council(*new("awaiting-synthesis", "-y", "-m", "chair=host"))
    council(*new("local", "-m", "local", spec="quick", command="init"))
    stop(server, 5, SIGINT, *new("interrupted", "-y"))
    stop(server, 5, SIGKILL, *new("killed", "-y"))
    subprocess.run([sys.executable, "-c", DIE_BEFORE_ACCEPTING, *new("unread", "-y")], check=False)
    server.script = refusing("Bob", "Cy")
    council(*new("failed", "-y"))
    council("advance", "--run-dir", "runs/failed")
    council(*new("pending-recovery", "-y", spec="halting.yaml"))
    council("recover", "--run-dir", "runs/pending-recovery", "--discard", "--reason", "Try again")
    council("advance", "--run-dir", "runs/pending-recovery")
    server.script = models
    for name in ("killed", "unread"):  # A killed run's result.json is out of date.
        Path(f"runs/{name}.json").write_text(
            json.dumps(council("status", f"runs/{name}")[1], indent=2) + "\n"
        )


def variables(tree, path=""):
    if isinstance(tree, list):
        return variables(tree[0], f"{path}[]")
    if isinstance(tree, dict):
        return [name for key, each in tree.items() for name in variables(each, f"{path}.{key}".lstrip("."))]
    return [path]


def record_surface(server):
    names = {
        "blocks": list(BLOCKS),
        "prompt": variables({**TURN_VARIABLES, "inputs": {"team": ""}}),
        "report": variables(report_variables(["team"], ["answer"], ["final"])),
    }
    shown = surface.templates(server, names)
    found = {name: getattr(surface, name)() for name in ("commands", "python", "mcp", "schemas", "built_ins")}
    found |= {"outputs": surface.outputs(server), "template_names": names, "templates": shown}
    tidy = {part: {name: sorted(set(facts)) for name, facts in found[part].items()} for part in found}
    (HERE / "surface.json").write_text(json.dumps(tidy, indent=1, sort_keys=True) + "\n")


def record_folders(server):
    record_runs(server)
    stop(server, 7, SIGINT, *BATCH, "--max-usd", "5", grace=2)
    stop(server, 17, SIGINT, *EVAL)
    for folder in STORED:
        shutil.copytree(folder, PROJECT / folder, ignore=shutil.ignore_patterns("*.html"))


def main():
    for made, record in ((PROJECT / "runs", record_folders), (HERE / "surface.json", record_surface)):
        if made.exists():
            continue
        home = tempfile.mkdtemp()
        os.chdir(shutil.copytree(PROJECT, f"{home}/project", ignore=shutil.ignore_patterns(*STORED)))
        with ScriptedServer(models) as server:
            os.environ.clear()
            os.environ.update(environment(server), HOME=home)
            record(server)


if __name__ == "__main__":
    main()
