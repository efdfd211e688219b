"""Replays recorded councils, and shows what code alone makes of an honest synthesis and of a false one.

    python -m benchmarks.syntheses FILE

FILE is JSON. Under the name of a built-in council it has `topic`, `context` (a list of `name` and `text`),
`options`, `messages` (`turn`, `text` and any `choice`), and `honest_synthesis` or `false_synthesis`, each as
a chair writes it. Every turn is supplied as a host's, so no model is called. The exit code is 1 if an honest
claim is flagged, or if a false synthesis passes.
"""

import json
import os
import sys
from pathlib import Path

from benchmarks.measure import environment, scratch, table
from council_flow import create_run, load_spec
from council_flow.plan.compile import compile_spec
from council_flow.resources import builtin_path
from council_flow.spec.load import load_format


def replay(name, council, synthesis, folder):
    """The result of the recorded council, closed with this synthesis."""
    for document in council["context"]:
        (folder / Path(document["name"]).name).write_text(document["text"], encoding="utf-8")
    formats = (path.stem for path in sorted(builtin_path("specs", "formats").glob("*.yaml")))
    written = set(synthesis["sections"])
    seats = list(dict.fromkeys(message["turn"].partition(".")[2] for message in council["messages"]))
    spec = {"version": 1, "name": "replay", "extends": name, "pack": "engineering", "size": len(seats)}
    (folder / "replay.yaml").write_text(json.dumps(spec))
    plan = compile_spec(
        load_spec(folder / "replay.yaml", cwd=folder),
        council["topic"],
        model="host",
        option=council["options"],
        context_file=[folder / Path(document["name"]).name for document in council["context"]],
        synthesis=next(f for f in formats if {section.id for section in load_format(f).sections} == written),
        cwd=folder,
    )
    run = create_run(plan)
    for message in council["messages"]:
        ballot = json.dumps({"text": message["text"], "choice": message.get("choice")})
        reply = ballot if "choice" in message else message["text"]
        run.host(reply, turn=message["turn"], expect_revision=run.status().revision)
    return run.finalize(json.dumps(synthesis), expect_revision=run.status().revision).to_dict()


def main(path):
    rows, problems, wrong = [], [], False
    for name, council in json.loads(Path(path).read_text(encoding="utf-8")).items():
        for kind in (kind for kind in ("honest", "false") if f"{kind}_synthesis" in council):
            with scratch() as folder:
                settings = environment(folder)
                os.environ.clear()
                os.environ.update(settings)
                result = replay(name, council, council[f"{kind}_synthesis"], folder)
            claims = [claim for section in result["sections"].values() for claim in section]
            flagged, score = [claim for claim in claims if claim["problem"]], result["score"]
            rows.append([name, kind, len(claims), len(flagged), score["total"], score["passed"]])
            problems += [f"- {name}, {kind}: {claim['text']} ({claim['problem']})" for claim in flagged]
            wrong |= bool(flagged) or not score["passed"] if kind == "honest" else score["passed"]
    table(["Council", "Synthesis", "Claims", "Flagged", "Score", "Passed"], rows)
    print("\n".join(problems))
    return wrong


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
