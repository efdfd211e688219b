"""Format 1 is kept for good. `format-1/` holds runs as they were first written, and is never regenerated.

Both runs are councils of scripted models. `half` was stopped with one reply stored but not accepted, one call
in flight, and a torn last line. `fields.txt` lists every event and field of the format.
`report.html` is left out of both.
"""

import dataclasses
import json
import shutil
import typing
from pathlib import Path

import pytest

from council_flow.journal import format as stored
from council_flow.journal.events import Attempt, TurnFailed
from council_flow.records.messages import Note
from tests.runner.councils import contents, lines

FIXTURES = Path(__file__).parent / "format-1"


def fields(kind, path, within=()):
    """Each field's dotted path, and whether a record must have it."""
    if not dataclasses.is_dataclass(kind):
        return {k: v for inner in typing.get_args(kind) for k, v in fields(inner, path, within).items()}
    found, declared = {}, {field.name: field for field in dataclasses.fields(kind)}
    for key, (attribute, hint, _) in () if kind in within else stored.keys_of(kind).items():
        field = declared[attribute]
        found[f"{path}.{key}"] = field.default is field.default_factory is dataclasses.MISSING
        found |= fields(hint, f"{path}.{key}", (*within, kind))
        if key == "*":  # The released keys that now stand for entries of that mapping.
            found |= {f"{path}.ranking": False, f"{path}.options": False}
    return found


def format_now():
    records = {**{name: kind for name, (kind, _) in stored.EVENTS.items()}, "attempt": Attempt}
    return dict.fromkeys(records, False) | {
        path: required for name, kind in records.items() for path, required in fields(kind, name).items()
    }


@pytest.mark.parametrize("record", stored.RECORDS, ids=lambda record: record.__name__)
def test_the_format_says_what_becomes_of_every_attribute(record):
    listed = [entry.strip("-*?").rpartition("=")[2] for entry in stored.RECORDS[record].split()]
    assert sorted(listed) == sorted(field.name for field in dataclasses.fields(record))


def test_nothing_that_a_release_stored_is_lost_in_reading_it():
    folders = [FIXTURES, FIXTURES.parents[1] / "released"]
    journals = [path for folder in folders for path in folder.rglob("journal.jsonl")]
    assert len(journals) > 15
    for line in (line for path in journals for line in path.read_text().split("\n")[:-1]):
        record = json.loads(line)
        kind = stored.EVENTS[record["type"]][0]
        record = {key: value for key, value in record.items() if key not in ("seq", "at", "type", "hash")}
        again = stored.to_stored(stored.from_stored(kind, record))
        if "plan" in again:
            again["plan"] |= again["plan"].get("assessors", {})  # Each had a key of its own.
        assert holds(again, record)


def test_an_attribute_is_renamed_without_changing_a_stored_byte(monkeypatch):
    renamed = dataclasses.make_dataclass("Remark", [("name", str), ("words", str)])
    monkeypatch.setitem(stored.RECORDS, renamed, "id=name text=words")
    written = stored.to_stored(Note("N001", "Mind the freeze."))
    assert stored.from_stored(renamed, written) == renamed("N001", "Mind the freeze.")
    assert json.dumps(stored.to_stored(renamed("N001", "Mind the freeze."))) == json.dumps(written)


def test_a_prompt_that_was_too_long_is_known_in_the_first_releases_words_and_in_any_other():
    old = {"turn": "one.a", "reason": "a prompt and its reply do not fit the 8,192-token window of openai:a"}
    assert stored.from_stored(TurnFailed, old).too_long
    reworded = TurnFailed("one.a", "it does not fit", too_long=True)
    assert stored.from_stored(TurnFailed, stored.to_stored(reworded)) == reworded


def test_a_stored_value_of_the_wrong_type_is_refused():
    with pytest.raises(ValueError, match="text"):
        stored.from_stored(Note, {"id": "N001", "text": ["not", "text"]})


def test_the_format_only_grows_and_only_by_optional_fields():
    then, now = set((FIXTURES / "fields.txt").read_text().split()), format_now()
    then = {path.replace("started.plan.judge", "started.plan.assessors") for path in then}
    assert then - now.keys() == set()
    added = now.keys() - then
    assert [path for path in added if now[path] and path.rpartition(".")[0] in then] == []


@pytest.fixture(autouse=True)
def copies(project):
    for name in ("finished", "half"):
        shutil.copytree(FIXTURES / name, project / name)


def holds(new, old):
    """Whether `new` says all that `old` did. It may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_finished_run_reads_as_it_did(ask, council):
    recorded, before = json.loads(Path("finished/result.json").read_text()), contents("finished")
    transcript = lines("finished/transcript.jsonl")
    assert holds(vars(ask("status", "finished")), recorded)
    assert ask("advance", "--run-dir", "finished").status == "complete"
    report = council("render", "finished").stdout
    assert all(claim["text"] in report for claims in recorded["sections"].values() for claim in claims)
    assert holds(lines("finished/transcript.jsonl"), transcript)
    assert contents("finished")["journal.jsonl"] == before["journal.jsonl"]


def test_a_half_finished_run_continues_under_its_own_templates(ask, advance, server):
    before = ask("status", "half")
    assert (before.status, before.next) == ("ready", ["final.a", "final.b", "final.c"])
    result = advance(to="half")
    assert (result.status, result.calls["in_doubt"]) == ("complete", 1)
    assert sorted(seen.model for seen in server.requests) == ["b", "c", "z"]
    assert result.cost["usd"] > before.cost["usd"] > 0


def test_a_finished_run_continues_as_a_debate(ask, server):
    result = ask("debate", "--continue-as-debate", "finished", "-y")
    assert (result.status, result.calls["reused"]) == ("complete", 3)
