"""Stored entries are rewritten as they are read."""

import json

from council_flow.journal.format import read_entry, to_stored
from council_flow.plan.change_models import with_model_flags
from tests.released.stage import PROJECT


def started_on_bare_local():
    entry = json.loads((PROJECT / "runs/local/journal.jsonl").read_text().splitlines()[0])
    del entry["seq"], entry["at"], entry["hash"]
    return entry


def test_a_bare_local_is_the_same_model_in_the_plan_the_calls_and_the_messages():
    plan = read_entry(started_on_bare_local()).plan
    call = {"type": "call-started", "attempt": "a.1", "turn": "a", "model": "local", "link": 0, "reserved": 0}
    message = {"turn": "a", "id": "M001", "round": "r", "persona": "p", "model": "local", "answer": {}}
    assert {model.id for model in plan.models} == {"local:smollm2"}
    assert read_entry(call).model == "local:smollm2"
    assert read_entry({"type": "accepted", "message": message}).message.model == "local:smollm2"


def test_an_alias_for_a_bare_local_still_names_the_seats_model():
    entry = started_on_bare_local()
    entry["plan"]["aliases"] = {"small": {"id": "local"}}
    plan = with_model_flags(read_entry(entry).plan, ["small=local:tiny"], {})
    assert {model.id for model in plan.models} == {"local:tiny"}


def test_a_more_expensive_change_of_models_keeps_its_stored_key():
    entry = {"type": "models-changed", "chains": {}, "dearer": True}
    assert read_entry(entry).may_cost_more
    assert to_stored(read_entry(entry)) == entry
