"""The commands that call no model, against importing the five libraries that the core needs."""

from benchmarks.measure import COUNCIL, PYTHON, environment, measure, medians, scratch, table
from benchmarks.peers.workload import MODEL, TOPIC

IMPORT = "import yaml, jsonschema, jinja2, networkx, click"
_HERE = ["--cwd", "."]
_CASES = {
    "validate full": ["validate", "full", *_HERE],
    "run full TOPIC --dry-run": ["run", "full", TOPIC, "--dry-run", *_HERE],
    f"run full TOPIC --dry-run -m openai:{MODEL}": [
        "run",
        "full",
        TOPIC,
        "--dry-run",
        "-m",
        f"openai:{MODEL}",
        *_HERE,
    ],
    "--help": ["--help"],
    "status": ["status", "--run-dir", "run"],
}


def startup(repeats: int) -> None:
    from benchmarks.serve import reply
    from tests.support.server import ScriptedServer

    print(f"### Start-up (median of {repeats})\n")
    commands = [[PYTHON, "-c", IMPORT], *([COUNCIL, *arguments] for arguments in _CASES.values())]
    with scratch() as folder:
        with ScriptedServer(reply) as server:
            run = [COUNCIL, "run", "full", TOPIC, "-m", f"openai:{MODEL}", "-y", "--run-dir", "run", *_HERE]
            measure(run, folder, environment(folder, server.url))
        passes = [[measure(c, folder, environment(folder)) for c in commands] for _ in range(repeats)]
    bare, *results = map(medians, zip(*passes, strict=True))
    rows: list[list[object]] = [[f"`{IMPORT}`", f"{bare.wall:.3f}", f"{bare.cpu:.3f}", ""]]
    for name, s in zip(_CASES, results, strict=True):
        rows.append([f"`council {name}`", f"{s.wall:.3f}", f"{s.cpu:.3f}", f"{s.wall / bare.wall:.2f}"])
    table(["", "Wall s", "CPU s", "Ratio of wall time"], rows)
