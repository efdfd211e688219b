"""`council runs` in a project that holds 1,000 runs."""

import os
import shutil
import subprocess

from benchmarks.measure import COUNCIL, environment, measure, medians, scratch, table
from benchmarks.peers.workload import MODEL, TOPIC

RUNS = 1_000


def history(repeats: int) -> None:
    from benchmarks.serve import reply
    from tests.support.server import ScriptedServer

    print(f"### {RUNS:,} copies of a run of `full`, one of them damaged (median of {repeats})\n")
    with scratch() as folder:
        env = environment(folder)
        subprocess.run(["git", "init", "--quiet"], cwd=folder, env=env, check=True)
        with ScriptedServer(reply) as server:
            run = [COUNCIL, "run", "full", TOPIC, "-m", f"openai:{MODEL}", "-y", "--run-dir", "run"]
            measure(run, folder, environment(folder, server.url))
        for number in range(RUNS):
            (copy := folder / ".council" / "runs" / str(number)).mkdir(parents=True)
            for name in ("journal.jsonl", "result.json"):
                shutil.copy2(folder / "run" / name, copy)
        os.truncate(copy / "journal.jsonl", 100)
        rows = []
        for arguments in (["runs"], ["runs", "no-such-word"]):
            s = medians([measure([COUNCIL, *arguments], folder, env) for _ in range(repeats)])
            rows.append([f"`council {' '.join(arguments)}`", f"{s.wall:.2f}", f"{s.cpu:.2f}"])
    table(["", "Wall s", "CPU s"], rows)
