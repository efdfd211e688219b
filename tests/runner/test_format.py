"""Format 1 is kept for good. `format-1/` holds runs as they were first written, and is never regenerated.

Both runs are councils of scripted models. `half` was stopped with one reply stored but not accepted, one call
in flight, and a torn last line. `fields.txt` lists every event and field of the format, and
`defaults.json` each default that is not empty.
`report.html` is left out of both.
"""

import json
import re
import shutil
import typing
from pathlib import Path

import msgspec
import pytest

from council_flow.journal import format as stored
from council_flow.journal.events import Attempt, TurnFailed
from council_flow.record import Record, as_dict
from council_flow.records.messages import Note
from tests.runner.councils import contents, lines

FIXTURES = Path(__file__).parent / "format-1"


def fields(kind, path, within=()):
    """Yield each stored field of a record and of those inside it, with its dotted path."""
    if not (isinstance(kind, type) and issubclass(kind, Record)):
        for inner in typing.get_args(kind):
            yield from fields(inner, path, within)
    elif kind not in within:
        for field in msgspec.structs.fields(kind):
            yield f"{path}.{field.encode_name}", kind, field
            yield from fields(field.type, f"{path}.{field.encode_name}", (*within, kind))


RECORDS = {**stored.ENTRIES, "attempt": Attempt}


def all_fields():
    return [found for name, kind in RECORDS.items() for found in fields(kind, name)]


def holds_upgraded(new, old):
    """Say whether a record that was read has all that was stored, with the keys that have moved."""
    if isinstance(old, dict):
        new = {**new, **new.get("assessors", {}), **new.get("values", {})}
        return all(key in new and holds_upgraded(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_upgraded, new, old))
    return new == old or (old, new) == ("local", "local:smollm2")


def test_nothing_that_a_release_stored_is_lost_in_reading_it():
    folders = [FIXTURES, FIXTURES.parents[1] / "released"]
    journals = [path for folder in folders for path in folder.rglob("journal.jsonl")]
    assert len(journals) > 15
    for line in (line for path in journals for line in path.read_text().split("\n")[:-1]):
        old, given = json.loads(line), json.loads(line)
        for key in ("seq", "at", "hash"):
            del old[key], given[key]
        entry = stored.read_entry(given)
        new = {"type": old["type"], **as_dict(entry)}
        new["link"] = new.get("fallback_index")
        if "plan" in new:
            new["plan"]["stages"] = new["plan"]["unrolled"]
        assert holds_upgraded(new, old)
        assert stored.read_entry(json.loads(json.dumps(stored.to_stored(entry)))) == entry


def test_a_prompt_that_was_too_long_is_known_in_the_first_releases_words_and_in_any_other():
    reason = "a prompt and its reply do not fit the 8,192-token window of openai:a"
    assert stored.read_entry({"type": "turn-failed", "turn": "one.a", "reason": reason}).too_long
    for entry in (TurnFailed("one.a", "it does not fit", too_long=True), TurnFailed("one.a", reason)):
        assert stored.read_entry(stored.to_stored(entry)) == entry


def test_a_stored_value_of_the_wrong_type_is_refused():
    with pytest.raises(ValueError, match="text"):
        stored.from_stored(Note, {"id": "N001", "text": ["not", "text"]})


def test_the_format_only_grows_and_only_by_optional_fields():
    then = set((FIXTURES / "fields.txt").read_text().replace("plan.judge", "plan.assessors").split())
    then = {re.sub(r"answer\.(ranking|options)$", "answer.values", path) for path in then}
    now = dict.fromkeys(RECORDS, False) | {path: field.required for path, _, field in all_fields()}
    assert then - now.keys() == set()
    added = now.keys() - then
    assert [path for path in added if now[path] and path.rpartition(".")[0] in then] == []


def test_no_stored_field_changes_its_default():
    """A field at its default is not stored, so a new default would change what stored runs say."""
    defaults = {}
    for _, kind, field in all_fields():
        if field.default is not msgspec.NODEFAULT and field.default:
            defaults[f"{kind.__name__}.{field.encode_name}"] = stored.to_stored(field.default)
    assert defaults == json.loads((FIXTURES / "defaults.json").read_text())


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
    return new == old or (old, new) == ("local", "local:smollm2")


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
