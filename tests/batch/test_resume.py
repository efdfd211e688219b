"""A batch goes on after what an upgrade changed, and never after what its user changed."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from council_flow import PlanOptions, UsageError, compile_spec, load_spec
from council_flow.batch import Batch, BatchOptions, resume
from council_flow.batch.folder import state_of
from council_flow.plan import compile as compiling
from tests.batch.conftest import results, write_cases
from tests.released.stage import PROJECT, TOPIC

BUILT_IN = "version: 1\nextends: quick\noptions: [a, b]\nmodels: {default: 'openai:m'}\n"
OWN = BUILT_IN + "rounds: [{id: opening, objective: Say it in verse.}]\n"


@pytest.mark.parametrize(("first", "then"), [(BUILT_IN, OWN), (OWN, BUILT_IN)])
@pytest.mark.parametrize("first_release", [False, True])
def test_wording_that_the_user_adds_or_takes_away_is_refused(batch, first, then, first_release):
    write_cases(1)
    Path("panel.yaml").write_text(first)
    assert batch().exit_code == 0
    if first_release:
        manifest = json.loads(Path("out/batch.json").read_text())
        del manifest["wordings"]
        Path("out/batch.json").write_text(json.dumps(manifest))
    Path("panel.yaml").write_text(then)
    assert "its rounds changed" in batch().stderr


def with_instruction(text):
    plan = compile_spec(load_spec("quick"), "Ship it?", model="openai:m")
    return replace(plan, format=replace(plan.format, instruction=text))


@pytest.mark.parametrize(
    ("stored", "asked", "goes_on"),
    [
        ("Old.", "New.", True),
        ("", "New.", True),
        ("Old.", "", True),
        ("Kept.", "Also kept.", False),
        ("Kept.", "", False),
        ("Old.", "Mine.", False),
        ("Mine.", "New.", False),
    ],
)
def test_only_an_earlier_release_s_text_may_become_this_one_s(monkeypatch, stored, asked, goes_on):
    earlier, current = (
        frozenset(map(resume._digest, ["", "Kept.", "Also kept.", own])) for own in ("Old.", "New.")
    )
    monkeypatch.setattr(resume, "current_wording", lambda: current)
    plans = with_instruction(stored), with_instruction(asked)
    if goes_on:
        assert resume.require_same(*plans, [earlier, current])
    else:
        with pytest.raises(UsageError, match="its output format changed"):
            resume.require_same(*plans, [earlier, current])


@pytest.mark.parametrize("command", ["batch", "eval"])
def test_a_case_keeps_its_seats_when_an_upgrade_routes_its_topic_elsewhere(batch, monkeypatch, command):
    write_cases(1, expect="a")
    Path("panel.yaml").write_text(BUILT_IN)
    flags = ["--ablate"] if command == "eval" else []
    assert batch("--max-calls", 3, *flags, command=command).exit_code == 3
    seats = {path.name.split(".")[1] for path in Path("out").rglob("opening.*.1.json")}
    route = compiling.route
    monkeypatch.setattr(compiling, "route", lambda _, *rest: route("A discount for the sales quota?", *rest))
    assert set(compile_spec(load_spec("panel.yaml"), "Question <0>?").seat) != seats
    assert "its seats" in batch("--size", 2, *flags, command=command).stderr
    assert batch("--max-calls", 100, *flags, command=command).exit_code == 0
    if flags:
        assert {f"without-{seat}" for seat in seats} <= set(results()["c0"]["arms"])


@pytest.mark.parametrize(
    ("stored", "asked", "upgraded", "goes_on"),
    [("small", "", True, True), ("small", "", False, False), ("standard", "small", True, False)],
)
def test_only_an_upgrade_may_settle_another_profile(stored, asked, upgraded, goes_on):
    plan = compile_spec(load_spec("quick"), "Ship it?", model="openai:m")
    plans = [plan.with_models(lambda model, p=each: replace(model, profile=p)) for each in (stored, asked)]
    releases = [resume.first_wording() if upgraded else resume.current_wording()]
    if goes_on:
        resume.require_same(*plans, releases)
    else:
        with pytest.raises(UsageError, match="its models changed"):
            resume.require_same(*plans, releases)


@pytest.mark.parametrize(("model", "goes_on"), [("local", True), ("local:tiny", False)])
def test_a_first_release_batch_on_local_goes_on_with_its_own_model(model, goes_on):
    shutil.copytree(PROJECT / "runs/local", "out/runs/begun")
    Path("out/batch.json").write_text('{"version": 1, "kind": "batch", "max_usd": null, "max_calls": null}')
    Path("cases.csv").write_text(f"id,topic\nbegun,{TOPIC}\nnext,Another?\n")
    options = BatchOptions(Path("cases.csv"), Path("out"), shaping=PlanOptions(model=[model]))
    for _ in range(2):  # The second time, the folder holds what this release wrote.
        batch = Batch(load_spec("quick"), options)
        with batch.folder:
            (begun,), (unstarted,) = (batch.work.jobs(case) for case in batch.cases.cases)
            state = state_of(begun.run_dir)
            if goes_on:
                batch.work.require_same(begun, state)
                assert {each.id for each in unstarted.plan.models} == {state.plan.chair[0].id}
            else:
                with pytest.raises(UsageError, match="its models changed"):
                    batch.work.require_same(begun, state)
            batch.folder.create(batch.folder.budget)
