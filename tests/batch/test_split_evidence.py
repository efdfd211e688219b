"""The split-evidence cases and the protocol that pools facts, against a reader that needs every fact."""

import json
from pathlib import Path

from council_flow.batch.cases import read_cases
from tests.support.answers import default_text
from tests.support.outside import REPOSITORY

CASES = REPOSITORY / "benchmarks" / "split-evidence.jsonl"
POOL_FIRST = REPOSITORY / "docs" / "examples" / "pool-first.yaml"


def test_the_cases_can_be_marked():
    cases = read_cases(CASES, REPOSITORY).cases
    assert len(cases) == 20
    for case in cases:
        assert (len(case.options), len(case.private_context)) == (3, 3)
        assert case.expect in case.options


def test_pooling_puts_every_fact_before_each_voter(batch, server):
    Path("cases.jsonl").write_text(CASES.read_text().splitlines()[0])
    (case,) = read_cases(Path("cases.jsonl"), Path.cwd()).cases
    lure = next(option for option in case.options if option != case.expect)

    def reader(seen):
        known = [fact for fact in case.private_context if fact in seen.prompt]
        if seen.schema is None:
            return " ".join(known) or None
        reply = json.loads(default_text(seen.model, seen.system, seen.prompt, seen.schema))
        return reply | {"choice": case.expect if len(known) == 3 else lure}

    server.script = reader
    done = batch("--baseline", POOL_FIRST, "-m", "openai:m", spec="full", command="eval")
    assert done.exit_code == 0
    arms = {arm["id"]: (arm["right"], arm["calls"]) for arm in done.summary["arms"]}
    assert arms == {
        "one-call": (0, 1),
        "vote": (0, 16),
        "opening": (0, 5),
        "council": (1, 16),
        "all-facts": (1, 1),
        "baseline-pool-first": (1, 6),
    }
    assert "One call, all facts" in Path("out/eval.html").read_text()
