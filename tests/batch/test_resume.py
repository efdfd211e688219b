"""A batch goes on after what an upgrade changed, and never after what its user changed."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from council_flow import PlanOptions, UsageError, compile_spec, load_spec
from council_flow.batch import Batch, BatchOptions, resume
from council_flow.batch.folder import state_of
from council_flow.plan import seating
from council_flow.records import spec as records
from council_flow.sources import loaders
from tests.batch.conftest import CALLS, PANEL, results, write_cases, write_spec
from tests.released.stage import PROJECT, TOPIC

BUILT_IN = "version: 1\nextends: quick\noptions: [a, b]\nmodels: {default: 'openai:m'}\n"
OWN = BUILT_IN + "rounds: [{id: opening, objective: Say it in verse.}]\n"
WARNING = "began under another release"


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def edit(name, old, new):
    assert old in Path(name).read_text()
    write(name, Path(name).read_text().replace(old, new))


@pytest.mark.parametrize(("first", "then"), [(BUILT_IN, OWN), (OWN, BUILT_IN)])
def test_wording_that_the_user_adds_or_takes_away_is_refused(batch, first, then):
    write_cases(1)
    Path("panel.yaml").write_text(first)
    assert batch().exit_code == 0
    Path("panel.yaml").write_text(then)
    assert "its rounds changed" in batch().stderr


@pytest.fixture
def rich(batch):
    """Run a batch that uses each kind of file that a user can give, and return a function that reruns it."""
    write_cases(1, inputs={"tone": "dry"})
    write("notes/a.md", "First note.")
    write("facts.md", "A fact.")
    write("turn.j2", "{% extends 'turn' %}{# Mine. #}")
    write("crew.yaml", "version: 1\npersonas: {dee: {mission: Doubt.}}")
    write("memo.yaml", "version: 1\nsections: [{id: answer, title: Answer}]")
    spec = write_spec("rich", "inputs: {tone: {}}\nrounds: [{id: opening, prompt: turn.j2}]")
    flags = ["--context-file", "notes", "--context-file", "facts.md", "--pack", "crew.yaml"]

    def run(*more):
        return batch(*flags, "--synthesis", "memo.yaml", *more, spec=spec)

    first = run()
    assert first.exit_code == 0, first.stderr
    return run


EDITS = [
    # The file, its old and new text, what the refusal names, and whether that needs no digests.
    ("cases.jsonl", "Question", "Query", "topic", True),
    ("cases.jsonl", "dry", "warm", "inputs", True),
    ("notes/a.md", "First", "Second", "context", True),
    ("facts.md", "fact", "guess", "context", True),
    ("turn.j2", "Mine", "Ours", "templates", True),
    ("panel.yaml", '"no"', '"never"', "options", True),
    ("panel.yaml", "openai:m", "openai:n", "models", True),
    ("panel.yaml", "max_output_tokens: 400", "max_output_tokens: 500", "models", True),
    ("panel.yaml", "words: 20", "words: 30", "rounds", False),
    ("panel.yaml", "name: panel", "quorum: 2", "quorum", False),
    ("crew.yaml", "Doubt", "Trust", "seats", False),
    ("memo.yaml", "title: Answer", "title: Reply", "output format", False),
]


def test_each_edit_is_refused_by_name_until_it_is_undone(rich, server):
    calls = len(server.requests)
    for name, old, new, what, _ in EDITS:
        edit(name, old, new)
        assert f"cases.jsonl:1: its {what} changed since" in rich().stderr
        edit(name, new, old)
    assert "its seed changed" in rich("--seed", 0).stderr
    write("notes/b.md", "Another note.")
    assert "its context changed" in rich().stderr
    Path("notes/b.md").unlink()
    done = rich()
    assert (done.exit_code, len(server.requests)) == (0, calls)
    assert WARNING not in done.stderr


def test_a_run_with_no_digests_is_checked_for_what_is_surely_the_user_s_and_then_gets_them(rich):
    shutil.rmtree("out/digests")
    for name, old, new, what, is_noticed in EDITS:
        if is_noticed:
            edit(name, old, new)
            assert f"cases.jsonl:1: its {what} changed since" in rich().stderr
            edit(name, new, old)
    assert rich().exit_code == 0
    edit("crew.yaml", "Doubt", "Trust")
    assert "its seats changed" in rich().stderr


def test_edits_on_which_no_answer_depends_go_on_without_a_warning(rich):
    edit("panel.yaml", "concurrency: 4}", "timeout: 90}\n  unused: 'openai:other'")
    edit("rich.yaml", "name: rich", "name: richer\nbudget: {max_calls: 50}  # A comment")
    Path("notes/photo.png").write_bytes(b"\x89PNG\0")
    done = rich()
    assert done.exit_code == 0 and WARNING not in done.stderr


def test_an_edit_to_a_baseline_is_refused(batch):
    write_cases(1, expect="yes")
    flags = ["--baseline", write_spec("rival", "rounds: [{id: opening, words: 30}]")]
    assert batch(*flags, command="eval").exit_code == 0
    edit("rival.yaml", "30", "40")
    assert "its rounds changed" in batch(*flags, command="eval").stderr


def test_a_run_that_holds_a_credential_does_not_go_on_under_redact(batch):
    write_cases(1, context="The key is AKIA" + "Q7RZ2M4XK9PL3WVB")
    assert batch("--allow-secrets").exit_code == 0
    assert "its --redact changed" in batch("--redact").stderr


def with_another_round(monkeypatch):
    def newer(*arguments, **names):
        spec = load_spec(*arguments, **names)
        second = replace(spec.rounds[0], id="second", after=("opening",))
        return replace(spec, rounds=(*spec.rounds, second))

    monkeypatch.setattr("council_flow.cli.plan_flags.load_spec", newer)


def with_another_profile(monkeypatch):
    monkeypatch.setattr(records, "default_profile", lambda _: "small")


def with_a_reader_for(suffix):
    def upgrade(monkeypatch):
        reader_for = loaders._reader_for
        monkeypatch.setattr(
            loaders, "_reader_for", lambda name: (lambda _: "New.") if name == suffix else reader_for(name)
        )

    return upgrade


UPGRADES = {
    "rounds": with_another_round,
    "profile": with_another_profile,
    "other text from a file": with_a_reader_for("txt"),
    "other text from a folder": with_a_reader_for("md"),
    "a file that was skipped": with_a_reader_for("png"),
}


@pytest.mark.parametrize("has_digests", [True, False])
@pytest.mark.parametrize("upgrade", UPGRADES)
def test_what_an_upgrade_changes_goes_on_with_a_warning(batch, server, monkeypatch, upgrade, has_digests):
    write_cases(1)
    write("facts.txt", "A fact.")
    write("notes/a.md", "A note.")
    Path("notes/photo.png").write_bytes(b"\x89PNG\0")
    write("panel.yaml", PANEL + "context: [facts.txt, notes]\n")
    assert batch("--max-calls", 3).exit_code == 3
    if not has_digests:
        shutil.rmtree("out/digests")
    UPGRADES[upgrade](monkeypatch)
    done = batch("--max-calls", 100)
    assert (done.exit_code, len(server.requests)) == (0, CALLS), done.stderr
    assert WARNING in done.stderr


@pytest.mark.parametrize("command", ["batch", "eval"])
def test_a_case_keeps_its_seats_when_an_upgrade_routes_its_topic_elsewhere(batch, monkeypatch, command):
    write_cases(1, expect="a")
    Path("panel.yaml").write_text(BUILT_IN)
    flags = ["--ablate"] if command == "eval" else []
    assert batch("--max-calls", 3, *flags, command=command).exit_code == 3
    seats = {path.name.split(".")[1] for path in Path("out").rglob("opening.*.1.json")}
    route = seating.route
    monkeypatch.setattr(seating, "route", lambda _, *rest: route("A discount for the sales quota?", *rest))
    assert set(compile_spec(load_spec("panel.yaml"), "Question <0>?").seat) != seats
    assert "its seats" in batch("--size", 2, *flags, command=command).stderr
    assert batch("--max-calls", 100, *flags, command=command).exit_code == 0
    if flags:
        assert {f"without-{seat}" for seat in seats} <= set(results()["c0"]["arms"])


@pytest.mark.parametrize(("model", "goes_on"), [("local", True), ("local:tiny", False)])
def test_a_first_release_batch_on_local_goes_on_with_its_own_model(model, goes_on):
    shutil.copytree(PROJECT / "runs/local", "out/runs/begun")
    Path("out/batch.json").write_text('{"version": 1, "kind": "batch", "max_usd": null, "max_calls": null}')
    Path("cases.csv").write_text(f"id,topic\nbegun,{TOPIC}\nnext,Another?\n")
    options = BatchOptions(Path("cases.csv"), Path("out"), plan_options=PlanOptions(model=[model]))
    for max_calls in (10, 20):  # The second time, the folder holds what this release wrote.
        batch = Batch(load_spec("quick"), options)
        with batch.folder:
            (begun,), (unstarted,) = (batch.work.jobs(case) for case in batch.cases.cases)
            state = state_of(begun.run_dir)
            if goes_on:
                resume.require_same(batch.work, batch.cases.cases[0], begun, state)
                assert {model.id for model in unstarted.plan.models} == {state.plan.chair[0].id}
            else:
                with pytest.raises(UsageError, match="its models changed"):
                    resume.require_same(batch.work, batch.cases.cases[0], begun, state)
            batch.folder.create(records.Budget(max_calls=max_calls))


def test_a_manifest_that_was_left_empty_or_is_longer_is_written_whole(batch):
    write_cases(1)
    write("out/batch.json", "")
    assert batch("--max-calls", 1_000_000).exit_code == 0
    assert batch("--max-calls", 9).exit_code == 0
    assert json.loads(Path("out/batch.json").read_text())["max_calls"] == 9
