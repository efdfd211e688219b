"""Which model `local` names: the default in a new plan, and the same one for as long as a run or batch lasts.

The hub here has no files, so each command stops once it has said which model it needs.
"""

import json
import shutil

import pytest

import council_flow as cf
from council_flow.journal.log import read_state
from tests.providers.test_local_files import hub  # noqa: F401
from tests.released.stage import PROJECT

pytestmark = pytest.mark.usefixtures("hub")

NEW, OLD = "SmolLM3-3B needs a download", "SmolLM2-1.7B-Instruct needs a download"
SPEC = """\
version: 1
name: panel
extends: quick
options: [yes, no]
models:
  default: {id: local, timeout: 5, fallback: [spare]}
  spare: local:granite
"""


def stored_models(run_dir):
    return {(seat.models[0].id, seat.models[0].profile) for seat in read_state(run_dir).plan.seats}


def test_a_plan_names_the_model_and_keeps_its_settings(project):
    (project / "panel.yaml").write_text(SPEC)
    plan = cf.compile_spec(cf.load_spec("panel.yaml"), "Why?")
    assert [(model.id, model.timeout) for model in plan.chair] == [
        ("local:smollm3", 5),
        ("local:granite", None),
    ]


def test_the_catalog_gives_the_profile_unless_the_spec_does(project):
    (project / "panel.yaml").write_text(SPEC.replace("timeout: 5", "profile: small"))
    spec = cf.load_spec("panel.yaml")
    assert cf.compile_spec(spec, "Why?").chair[0].profile == "small"
    plan = cf.compile_spec(spec, "Why?", model=["local", "local:granite", "local:smollm2"])
    assert [seat.models[0].profile for seat in plan.seats] == ["standard", "standard", "small"]


def test_a_new_run_stores_the_default_by_name(council, project):
    assert NEW in council("run", "quick", "Why?", "--run-dir", "run").stderr
    assert stored_models(project / "run") == {("local:smollm3", "standard")}


def test_a_run_of_the_first_release_continues_on_smollm2(council, project):
    shutil.copytree(PROJECT / "runs/local", "run")
    said = council("advance", "--run-dir", "run").stderr
    assert OLD in said
    assert NEW not in said
    assert stored_models(project / "run") == {("local:smollm2", "small")}


@pytest.mark.parametrize("kind", ["batch", "eval"])
@pytest.mark.parametrize(
    ("recorded", "model_id", "needs"),
    [
        (None, "local:smollm3", NEW),
        ({}, "local:smollm2", OLD),
        ({"local": "local"}, "local:smollm2", OLD),
        ({"local": "local:smollm2"}, "local:smollm2", OLD),
    ],
    ids=["new", "first-release", "bare-id", "another-default"],
)
def test_a_folder_keeps_its_model_for_cases_to_come(council, project, kind, recorded, model_id, needs):
    (project / "panel.yaml").write_text(SPEC)
    folder = project / "out"
    if recorded is not None:
        folder.mkdir()
        manifest = {"version": 1, "kind": kind, "max_usd": None, "max_calls": None, **recorded}
        (folder / "batch.json").write_text(json.dumps(manifest))
    for name in ("first", "second"):
        with (project / "cases.jsonl").open("a") as cases:
            print(json.dumps({"id": name, "topic": f"The {name}?", "expect": "yes"}), file=cases)
        said = council(kind, "panel.yaml", "cases.jsonl", "--output", folder, "-y").stderr
        assert needs in said
        assert "changed since" not in said
        journals = list((folder / "runs" / name).rglob("journal.jsonl"))
        assert set.union(*(stored_models(journal.parent) for journal in journals)) == {
            (model_id, "standard" if needs == NEW else "small")
        }
