"""What a later push must not lose: a fix in another file, a merged place, and any part's ruling.

The reviews are played in memory, on piped diffs of new files.
"""

import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import council_flow
from council_flow.journal.log import read_state
from council_flow.records.change import Excerpt
from council_flow.sources.diffs import change_in
from tests.review.conftest import finding
from tests.review.test_gate_property import played
from tests.review.test_parts_property import CHECK, FIND
from tests.runner.councils import write_spec

FAULTY = {"a.py": "share = total / count"}
DIVIDES = finding(quote=FAULTY["a.py"], file="a.py")
GUARD = {"b.py": "count = max(count, 1)"}
PARTS = {"id": "parts", "each": "change", "objective": None, "rounds": [FIND]}


def change_of(files):
    return change_in(
        "".join(f"--- /dev/null\n+++ b/{p}\n@@ -0,0 +1 @@\n+{line}\n" for p, line in files.items())
    )


class Branch:
    """A series of reviews. Seat a reports, and `ruling` is a word or a function of turn and entry."""

    def __init__(self, rounds=(PARTS, CHECK)):
        self.spec = council_flow.load_spec(write_spec("abc", list(rounds), output={"chair": False}))
        plan = council_flow.compile_spec(self.spec, change_of(FAULTY), model="openai:z")
        council_flow.create_run(plan, council_flow.RunOptions(fail_on=["major"]), run_dir="run")
        self.started = read_state(Path("run")).started
        self.previous = None

    def push(self, files, found=(), ruling="confirmed", *, split=False, messages="", **flags):
        self.found, self.ruling, self.prompts = found, ruling, {}
        change = replace(change_of(files), messages=messages)
        if split:
            change = replace(change, parts=tuple((Excerpt(index, 0, 1),) for index in range(len(files))))
        plan = council_flow.compile_spec(self.spec, change, model="openai:z", previous=self.previous, **flags)
        self.result = played(replace(self.started, plan=plan), self)
        self.previous = "earlier.json"
        Path(self.previous).write_text(json.dumps(self.result.to_dict()))
        return self.result.exit_code, [(item["file"], item["status"]) for item in self.result.findings]

    def reply(self, turn, prompt):
        self.prompts[turn] = prompt
        found = [item for item in self.found if turn.endswith(".a") and f"## {item['file']}" in prompt]
        checks = []
        for entry in map(json.loads, re.findall(r'(?m)^\{"id".*"fix".*', prompt)):
            said = self.ruling(turn, entry) if callable(self.ruling) else self.ruling
            word, _, original = said.partition(" ")
            checks.append({"finding": entry["id"], "ruling": word, "same_as": original})
        return json.dumps({"text": "Done.", "findings": found, "checks": checks})


@pytest.fixture
def mended(server):
    """A branch whose finding in a.py was ruled fixed by a push to b.py and c.py."""
    branch = Branch()
    branch.push(FAULTY, [DIVIDES])
    assert branch.push(FAULTY | GUARD | {"c.py": "x = 1"}, ruling="fixed") == (0, [("a.py", "fixed")])
    return branch


@pytest.mark.parametrize(("revert", "status"), [({}, "unchecked"), ({"b.py": "pass"}, "confirmed")])
def test_a_finding_comes_back_when_its_fix_in_another_file_is_reverted(mended, revert, status):
    others = {"c.py": "x = 1", "d.py": "y = 1"}
    assert mended.push(FAULTY | GUARD | others) == (0, [("a.py", "fixed")])
    assert all(turn.startswith("find") for turn in mended.prompts)
    assert mended.push(FAULTY | revert | others) == (6, [("a.py", status)])


@pytest.mark.parametrize("ruling", ["fixed", "rejected"])
def test_a_fix_that_remains_is_shown_to_the_verifiers_and_is_still_watched(mended, ruling):
    assert mended.push(FAULTY | GUARD | {"c.py": "x = 2"}, ruling=ruling) == (0, [("a.py", "fixed")])
    assert GUARD["b.py"] in mended.prompts["check.b"]
    assert mended.push(FAULTY | {"c.py": "x = 2"})[0] == 6


@pytest.mark.parametrize(("title", "ruling"), [(DIVIDES["title"], "confirmed"), ("Crash", "duplicate F001")])
def test_a_fixed_finding_hides_no_new_report(mended, title, ruling):
    files = {"a.py": f"  {FAULTY['a.py']}", **GUARD, "c.py": "x = 1"}
    assert mended.push(files, [DIVIDES | {"title": title}], ruling)[0] == 6


def test_after_parts_the_verifiers_see_a_fix_in_another_file(server):
    branch = Branch()
    branch.push(FAULTY, [DIVIDES])
    branch.push({"a.py": f"  {FAULTY['a.py']}"} | GUARD, split=True)
    assert "reviewed in parts" in branch.prompts["check.b"] and GUARD["b.py"] in branch.prompts["check.b"]


def test_a_merged_finding_stays_open_at_the_place_that_was_not_mended(server):
    branch, copy = Branch(), {"b.py": "part = whole / count"}
    both = [DIVIDES, finding(quote=copy["b.py"], file="b.py")]

    def merge(turn, entry):
        return "duplicate F001" if entry["id"] == "F002" else "confirmed"

    assert branch.push(FAULTY | copy, both, merge, split=True) == (6, [("a.py", "confirmed")])
    fingerprint = branch.result.findings[0]["fingerprint"]
    branch.push(FAULTY | copy | {"c.py": "x = 1"})
    assert copy["b.py"] in branch.prompts["check.b"]
    assert branch.push({"a.py": "share = 0"} | copy) == (6, [("b.py", "confirmed")])
    assert branch.push({"a.py": "share = 0"} | copy, dismiss=fingerprint) == (0, [("b.py", "dismissed")])


@pytest.mark.parametrize("confirming_part", "12")
def test_one_parts_ruling_does_not_replace_anothers(server, confirming_part):
    branch = Branch([PARTS | {"rounds": [FIND, CHECK]}])
    branch.push(FAULTY, [DIVIDES])

    def by_part(turn, entry):
        return "confirmed" if confirming_part in turn else "fixed"

    edited = {"a.py": f"  {FAULTY['a.py']}"} | GUARD
    assert branch.push(edited, ruling=by_part, split=True) == (6, [("a.py", "disputed")])


def test_ignoring_a_file_neither_closes_its_finding_nor_marks_it_reviewed(server):
    branch = Branch()
    branch.push(FAULTY | GUARD, [DIVIDES], split=True)
    files = FAULTY | {"b.py": "pass", "c.py": "x = 1"}
    assert branch.push(files, ignore=["a.py", "b.py"]) == (6, [("a.py", "confirmed")])
    branch.push(files)
    assert re.findall(r"## (\w+\.py)", branch.prompts["find.a"]) == ["a.py", "b.py"]


def test_a_stored_change_is_split_afresh_once_files_are_skipped(server):
    branch = Branch()
    branch.push(GUARD)
    assert branch.push(GUARD | FAULTY, [DIVIDES], split=True) == (6, [("a.py", "confirmed")])


def test_many_skipped_files_leave_room_for_the_one_that_changed(server):
    spec = Branch().spec
    files = {f"services/billing/handlers/module_{number}.py": "x = 1" for number in range(250)}
    memory = council_flow.compile_spec(spec, change_of(files), model="openai:z").memory
    reviewed = {"council": memory.council, "files": memory.files}
    Path("earlier.json").write_text(json.dumps({"findings": [], "reviewed": reviewed}))
    plan = council_flow.compile_spec(
        spec, change_of(files | FAULTY), model="openai:z", previous="earlier.json"
    )
    assert plan.topic.count("module_") == 200 and "and 50 more" in plan.topic
    assert len(plan.change.not_reviewed) == 250


def test_more_findings_than_a_verifier_can_be_shown_open_no_gate(ask, server):
    def reply(seen):
        if "checks" in seen.schema["properties"]:
            ids = re.findall(r'(?m)^\{"id": "(F\d+)".*"fix"', seen.prompt)
            return {"text": "No.", "checks": [{"finding": id_, "ruling": "rejected"} for id_ in ids]}
        found = [
            DIVIDES | {"title": f"Defect {number}", "detail": "It raises. " * 40} for number in range(60)
        ]
        return {"text": "Read.", "findings": found if seen.body["model"] == "a" else []}

    server.script = reply
    write_spec("abc", [PARTS, CHECK], output={"chair": False})
    Path("change.diff").write_text(f"--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+{FAULTY['a.py']}\n")
    flags = ("-m", "b=openai:gpt-4", "-m", "c=openai:gpt-4", "-y", "--fail-on", "major")
    result = ask("run", "c.yaml", "change.diff", *flags, "--run-dir", "run")
    assert "do not fit" in result.reason
    assert (result.code, result.gate["result"], result.reviewed["files"]) == (1, "cannot-tell", {})
    assert [item["status"] for item in result.findings] == ["unchecked"] * 60


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"vendor/moved.py": FAULTY["a.py"]}, 6),
        ({"vendor/a.py": FAULTY["a.py"], "a.py": "from vendor.a import share"}, 6),
        ({"vendor/other.py": "x = 1", "a.py": "share = 0"}, 0),
    ],
)
def test_a_finding_stays_open_when_its_file_moves_to_an_ignored_path(server, files, code):
    branch = Branch()
    branch.push(FAULTY, [DIVIDES], ignore=["vendor/"])
    for _ in range(2):
        assert branch.push(files, ignore=["vendor/"])[0] == code


@pytest.mark.parametrize("edit", [{"original_ask": "Tidy up."}, {"messages": "Tidy up.\n\nAdd b."}])
def test_a_rejection_as_intended_lasts_only_as_long_as_the_author_s_words(server, edit):
    branch, files = Branch(), FAULTY | GUARD
    said = {"original_ask": "Raise on zero.", "messages": "Let it raise."}
    assert branch.push(files, [DIVIDES], "intended", **said) == (0, [("a.py", "rejected")])
    said["messages"] += "\n\nAdd b."
    assert (branch.push(files, [DIVIDES], **said), branch.prompts) == ((0, []), {})
    assert branch.push(files, [DIVIDES], **said | edit) == (6, [("a.py", "confirmed")])
    assert branch.result.to_dict()["not_reviewed"] == ["b.py (unchanged since the earlier review)"]


def test_a_review_that_awaits_consent_is_not_headed_as_clean(server):
    plan = council_flow.compile_spec(Branch().spec, change_of(FAULTY), model="openai:z")
    assert council_flow.create_run(plan, run_dir="waits").advance().status == "awaiting-consent"
    assert Path("waits/report.md").read_text().startswith("# Partial review, with no result\n")


@pytest.mark.parametrize(("ignored", "code"), [("docs/guide.md", 0), ("docs/a.txt", 6)])
def test_deleting_a_file_closes_its_finding_though_an_unrelated_file_is_ignored(server, ignored, code):
    branch, rest = Branch(), GUARD | {ignored: "Some words."}
    branch.push(FAULTY | rest, [DIVIDES], ignore=["docs/"])
    assert branch.push(rest, ignore=["docs/"])[0] == code


def test_a_rejection_as_intended_covers_no_file_if_the_run_kept_no_record_of_the_intent(server):
    branch = Branch()
    branch.push(FAULTY, [DIVIDES], "intended", original_ask="Raise on zero.")
    plan = branch.result.plan
    older = replace(plan, memory=replace(plan.memory, intent=""))
    result = played(replace(branch.started, plan=older), branch)
    Path(branch.previous).write_text(json.dumps(result.to_dict()))
    assert branch.push(FAULTY, [DIVIDES], original_ask="Tidy up.") == (6, [("a.py", "confirmed")])
