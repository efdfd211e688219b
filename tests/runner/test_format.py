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

from council_flow.journal.attempts import Attempt
from council_flow.journal.log import EVENTS
from tests.runner.councils import contents, lines

FIXTURES = Path(__file__).parent / "format-1"


def fields(kind, path, within=()):
    """Each field's dotted path, and whether a record must have it."""
    if not dataclasses.is_dataclass(kind):
        return {k: v for inner in typing.get_args(kind) for k, v in fields(inner, path, within).items()}
    found, hints = {}, typing.get_type_hints(kind)
    for field in () if kind in within else dataclasses.fields(kind):
        name = f"{path}.{field.name}"
        found[name] = field.default is field.default_factory is dataclasses.MISSING
        found |= fields(hints[field.name], name, (*within, kind))
    return found


def format_now():
    records = {**EVENTS, "attempt": Attempt}
    return dict.fromkeys(records, False) | {
        path: required for name, kind in records.items() for path, required in fields(kind, name).items()
    }


def test_the_format_only_grows_and_only_by_optional_fields():
    then, now = set((FIXTURES / "fields.txt").read_text().split()), format_now()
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
