"""`eval` claims no more than its cases show, and `tune` loses no edit."""

import json
from pathlib import Path

import pytest

from council_flow.evaluation.comparison import sign_test
from tests.batch.conftest import results, write_cases, write_spec
from tests.batch.test_eval import by, follow


@pytest.mark.parametrize(
    ("wins", "losses", "chance"), [(0, 0, 1), (4, 0, 0.125), (0, 6, 0.03125), (9, 1, 22 / 1024), (5, 5, 1)]
)
def test_the_sign_test_gives_the_binomial_tails(wins, losses, chance):
    assert sign_test(wins, losses) == chance


def test_a_clean_sweep_of_four_cases_is_within_noise(batch, server):
    write_cases(4, expect="yes")
    server.script = follow([("yyy", "y", "nnnn")] * 4)
    against_one = by(batch(command="eval").summary["differences"], "against")["one-call"]
    assert (against_one["wins"], against_one["within_noise"]) == (4, True)


def test_one_of_several_dropped_seats_needs_more_cases_to_stand_out(batch, server):
    write_cases(6, expect="yes")
    with_bob, without_bob = follow([("nyn", "y", "nnnn")] * 6), follow([("nyn", "n", "nnnn")] * 6)
    server.script = lambda seen: (with_bob if "Bob" in seen.prompt else without_bob)(seen)
    differences = by(batch("--ablate", command="eval").summary["differences"], "against")
    readings = [
        (differences[arm]["wins"], differences[arm]["within_noise"]) for arm in ("one-call", "without-bob")
    ]
    assert readings == [(6, False), (6, True)]


@pytest.mark.parametrize(("rounds", "given"), [("", True), (", {id: talk, before: opening}", False)])
def test_neutral_voters_get_the_instructions_of_a_blind_first_vote(batch, server, rounds, given):
    write_cases(1, expect="yes", private_context=["Ann knows this."])
    batch(
        command="eval", spec=write_spec("told", f"rounds: [{{id: opening, objective: THE-POLICY}}{rounds}]")
    )
    assert {"THE-POLICY" in seen.prompt for seen in server.requests if "Member " in seen.prompt} == {given}


@pytest.fixture
def tune(council, server):
    def invoke():
        models = ["-m", "openai:gpt-5-mini", "-m", "openai:gpt-5"]
        done = council("tune", "cases.jsonl", *models, "--output", "out", "-y", "--json")
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    return invoke


def test_tune_marks_each_model_by_its_own_spelling(tune, server):
    write_cases(2, expect="'3.10'")
    server.script = lambda seen: {"text": "So.", "answer": "3.1" if seen.model == "gpt-5" else "3.10"}
    tune()
    ballots = results()["c0"]["ballots"].values()
    assert sorted((ballot["choice"], ballot["right"]) for ballot in ballots) == [
        ("3.1", False),
        ("3.10", True),
    ]


def test_tune_keeps_an_edited_spec_beside_the_new_one(tune):
    write_cases(2, options=["yes", "no"], expect="yes")
    spec = Path(tune()["spec"])
    written = spec.read_text()
    tune()
    assert list(Path("out").glob("*.yaml")) == [spec]
    edits = {written + "language: French\n", written.replace("name: tuned", "name: mine")}
    for edited in edits:
        spec.write_text(edited)
        tune()
    assert spec.read_text() == written
    assert {path.read_text() for path in Path("out").glob("council.edited-*.yaml")} == edits
