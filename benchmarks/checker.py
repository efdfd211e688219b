"""Measures the checker on labelled claims: how many wrong ones it catches, and how many right ones it flags.

Each line of FILE is JSON with a `source` and its `claims`, each with `text` and `supported`. A line becomes
one run, in which a host writes every turn and the model makes one call, as the checker. The runs are kept in
--output, so the same command continues where it stopped and asks nothing twice.

A contradiction counts only when code finds the checker's words in the source.
"""

import argparse
import hashlib
import json
from collections import Counter
from pathlib import Path

from benchmarks.measure import table
from council_flow import compile_spec, create_run, load_spec, open_run
from council_flow.journal.log import read_state
from council_flow.replies.synthesis.checker import said_about
from council_flow.replies.synthesis.rulings import verified_rulings
from council_flow.verdict.closing import proceedings_of

COLUMNS = ("Contradicted", "Contradicted with no words found", "Unclear", "Supported", "No ruling")


def columns_of(run_dir, claims):
    """Return the column of the table for each claim, even if a run would not trust this model."""
    state = read_state(run_dir)
    verified = verified_rulings(proceedings_of(state))
    if verified is None:
        return ["No ruling"] * len(claims)
    said = dict(said_about(state.messages["checker"].answer, [ruling.item for ruling in verified]))
    columns = []
    for ruling in verified:
        unproven = said[ruling.item].check == "contradicted" and ruling.check != "contradicted"
        columns.append("Contradicted with no words found" if unproven else ruling.check.capitalize())
    return columns


def spec_for(model, folder):
    spec = {
        "version": 1,
        "name": "checker-benchmark",
        "models": {"default": "host", "measured": model},
        "personas": {"reader": {"mission": "Read the source."}},
        "rounds": [{"id": "reading"}],
        "output": {"checker": "measured", "sections": [{"id": "claims", "kind": "list", "cite": True}]},
    }
    (folder / "council.yaml").write_text(json.dumps(spec))
    return load_spec(folder / "council.yaml", cwd=folder)


def checked(case, spec, run_dir):
    """Finish the run that checks one source's claims, continued from wherever it stands."""
    if run_dir.exists():
        run = open_run(run_dir)
    else:
        run = create_run(compile_spec(spec, case["source"], cwd=run_dir.parent), run_dir=run_dir)
    if not run.status().messages:
        run.host("I have read it.", expect_revision=run.status().revision)
    if not run.status().to_dict()["sections"]:
        claims = [{"text": claim["text"], "cites": ["S001"]} for claim in case["claims"]]
        synthesis = json.dumps({"sections": {"claims": claims}})
        run.finalize(synthesis, expect_revision=run.status().revision, advance=False)
    return run.advance(confirm=True).to_dict()


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.checker", description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--profile", choices=["standard", "small"], help="small asks for no reasons")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N sources")
    args = parser.parse_args(arguments)
    lines = [line for line in args.file.read_text(encoding="utf-8").split("\n") if line.strip()][: args.limit]
    folder = args.output.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = {"id": args.model} | ({"profile": args.profile} if args.profile else {})
    spec, found, tokens = spec_for(model, folder), Counter(), Counter()
    for number, line in enumerate(lines, 1):
        case, name = json.loads(line), hashlib.sha256(f"{model}{line}".encode()).hexdigest()[:12]
        result = checked(case, spec, folder / name)
        rulings = columns_of(folder / name, case["claims"])
        found.update(zip((claim["supported"] for claim in case["claims"]), rulings, strict=True))
        tokens.update(result["tokens"])
        print(f"{number} of {len(lines)}: {result['status']}, {dict(Counter(rulings))}", flush=True)
    print(f"\n{args.model}: {tokens['input']:,} tokens in, {tokens['output']:,} out\n")
    counts = {right: [found[right, column] for column in COLUMNS] for right in (False, True)}
    table(
        ["Claims", "In all", *COLUMNS],
        [["Right" if right else "Wrong", sum(row), *row] for right, row in counts.items()],
    )
    wrong, right = counts[False], counts[True]
    print(f"Caught {wrong[0]} of {sum(wrong)} wrong claims. Wrongly flagged {right[0]} of {sum(right)}.")


if __name__ == "__main__":
    main()
