"""Groups, loops and maps, as the models meet them."""

import json
import random
from pathlib import Path

import pytest

import council_flow as cf
from tests.compiler.councils import MODEL, TAG, as_json, dry, heard, hold, refusal, reply, turn_of, write
from tests.compiler.grouped import (
    DRAFT,
    LAST,
    POLISH,
    PRICED,
    REVIEW,
    approving,
    documents,
    each,
    failing,
    report,
    spec,
)
from tests.runner.councils import validate
from tests.support.server import Response


def test_a_loop_ends_at_the_ballot_that_settles_it(server):
    path = spec(DRAFT, POLISH, answer=["draft", "rewrite"])
    result, asked = hold(server, path, approving("review-2.bob"))
    assert sorted(asked) == ["draft.ann", "review-1.bob", "review-2.bob", "rewrite-1.ann"]
    assert (result.status, result.answer["text"]) == ("complete", "SAID<rewrite-1.ann>")
    assert validate(result.to_dict())["loops"] == {"polish": {"passes": 2, "settled": True}}
    assert "did not settle" not in report(result)

    result, asked = hold(server, path, approving("review-1.bob"))
    assert (len(asked), result.answer["round"], result.loops["polish"]["passes"]) == (2, "draft", 1)


def test_a_loop_that_does_not_settle_is_a_warning_above_the_answer(server, council):
    result, _ = hold(server, spec(DRAFT, POLISH, answer=["draft", "rewrite"]), approving())
    assert (result.status, result.loops) == ("complete", {"polish": {"passes": 3, "settled": False}})
    assert report(result).index("Polish did not settle") < report(result).index("rewrite-3.ann")
    shown = council("render", result.run_dir, "--to", "answer")
    assert shown.stdout.strip() == "SAID<rewrite-3.ann>" and "did not settle" in shown.stderr


@pytest.mark.parametrize(("until", "passes"), [("unanimous", 1), ("stable", 2), (None, 3)])
def test_the_other_ways_to_end_a_loop(server, until, passes):
    result, _ = hold(server, spec({**POLISH, "until": until}, LAST))
    assert result.loops == {"polish": {"passes": passes, "settled": True if until else None}}


def test_a_groups_when_is_tested_once_for_all_of_it(server):
    vote = {**REVIEW, "id": "vote"}
    group = {"id": "fix", "when": {"choice": "change"}, "rounds": [REVIEW, DRAFT]}
    _, asked = hold(server, spec(vote, group, LAST), approving("review.bob"))
    assert heard(asked["last.chair"]) == ["vote.bob", "review.bob", "draft.ann"]
    _, asked = hold(server, spec(vote, group, LAST), approving("vote.bob"))
    assert sorted(asked) == ["last.chair", "vote.bob"]


def test_each_copy_reads_its_own_document_and_later_rounds_see_how_each_ended(server):
    notes = {"id": "notes", "objective": TAG + " ITEM<{{ item }}>"}
    path = spec({"id": "first", "speakers": ["bob"]}, each("context", notes, DRAFT), LAST)
    result, asked = hold(server, path, context_file=documents("a.md", "b.md"))
    read = sorted(turn for turn in asked if "TEXT<b.md>" in asked[turn].prompt)
    assert read == ["draft-2.ann", "notes-2.ann", "notes-2.bob"]
    assert "ITEM<b.md>" in asked["notes-2.ann"].prompt and "a.md" not in asked["draft-2.ann"].prompt
    assert heard(asked["draft-2.ann"]) == ["first.bob", "notes-2.ann", "notes-2.bob"]
    assert heard(asked["last.chair"]) == ["first.bob", "draft-1.ann", "draft-2.ann"]
    assert "## Draft (b.md)" in asked["last.chair"].prompt
    assert (result.run_dir / "checkpoints" / "notes-2.json").exists()


def test_items_that_are_alike_or_no_file_names_do_not_overwrite_each_other(server):
    items = ["a/../b", "A", "a", "a", "{{ 7 * 7 }}\n## x"]
    result, asked = hold(server, spec(each(items, DRAFT), LAST))
    assert heard(asked["last.chair"]) == [f"draft-{number}.ann" for number in range(1, 6)]
    assert "## Draft ({{ 7 * 7 }} ## x)" in asked["last.chair"].prompt
    assert len(list((result.run_dir / "checkpoints").iterdir())) == 6


def test_a_map_over_the_options_follows_the_flags_and_its_votes_decide_nothing(server):
    path = spec(each("options", {"id": "vote", "ballot": "vote"}), answer=None, options=["x", "y"])
    result, asked = hold(server, path, option=["red", "green", "blue"])
    assert "The item: blue" in asked["vote-3.ann"].prompt
    assert (len(result.outcomes), result.verdict["choice"], result.answer) == (3, None, None)


def test_after_and_sees_reach_any_depth(server):
    inner = {"id": "inner", "rounds": [{"id": "notes", "speakers": ["bob"]}, DRAFT]}
    early = {"id": "early", "speakers": ["ann"], "after": ["notes"]}
    named = {"id": "named", "speakers": ["ann"], "after": ["map"], "sees": ["notes"]}
    _, asked = hold(server, spec(each(["x", "y"], inner), early, named, {**LAST, "sees": ["inner"]}))
    assert heard(asked["early.ann"]) == heard(asked["named.ann"]) == ["notes-1.bob", "notes-2.bob"]
    assert heard(asked["last.chair"]) == ["draft-1.ann", "draft-2.ann"]


def test_each_copy_has_a_loop_of_its_own_and_hands_on_what_was_approved(server):
    path = spec(each(["x", "y"], DRAFT, POLISH), LAST)
    result, asked = hold(server, path, approving("review-1-2.bob"))
    assert result.loops == {
        "polish-1": {"passes": 2, "settled": True},
        "polish-2": {"passes": 3, "settled": False},
    }
    assert heard(asked["last.chair"]) == ["rewrite-1-1.ann", "review-1-2.bob", "rewrite-2-3.ann"]
    assert "Polish (y) did not settle" in report(result)


def test_no_copy_sees_another_in_a_later_pass_of_a_loop(server):
    loop = {"id": "loop", "repeat": 2, "rounds": [each(["x", "y"], DRAFT), REVIEW]}
    _, asked = hold(server, spec(loop, LAST))
    assert heard(asked["draft-2-2.ann"]) == ["draft-1-2.ann", "review-1.bob"]


def test_a_ranking_after_a_map_ranks_every_copy(server):
    rank = {"id": "rank", "speakers": ["bob"], "ballot": "rank"}
    result, _ = hold(server, spec(each(["x", "y", "z"], DRAFT), rank, answer=None))
    assert len(result.outcomes["rank"]["points"]) == 3


@pytest.mark.parametrize("items", [[], "options"])
def test_a_map_with_no_items_is_skipped(server, items):
    result, asked = hold(server, spec(each(items, DRAFT, POLISH), LAST))
    assert (result.status, list(asked)) == ("complete", ["last.chair"])
    assert result.caveats["skipped"][0] == {"round": "draft", "reason": "map has no items to go through"}
    assert result.loops == {"polish": {"passes": 0, "settled": None}}
    assert hold(server, spec(each(items, DRAFT), answer=None))[0].status == "complete"


def test_a_skipped_map_holds_nothing_up(server):
    path = spec(REVIEW, each(["x", "y"], DRAFT, when={"choice": "change"}), {**LAST, "sees": "previous"})
    result, asked = hold(server, path, approving("review.bob"))
    assert (result.status, heard(asked["last.chair"])) == ("complete", ["review.bob"])


def test_a_map_over_no_document_is_refused(council):
    path = spec(each("context", DRAFT), LAST)
    assert "--context-file" in refusal(council("run", path, "t", "--dry-run"))
    assert council("plan", path).exit_code == 0


@pytest.mark.parametrize("spoils", [False, True])
def test_an_item_that_fails_is_named_and_only_it_is_bought_again(server, spoils):
    path = spec(each("context", REVIEW, DRAFT), LAST)
    files = documents("a.md", "b.md", "c.md")

    def script(seen):
        if turn_of(seen) != "review-1.bob":
            return reply(seen)
        return "I abstain." if spoils else Response(status=400, error="no")

    result, asked = hold(server, path, script, context_file=files)
    assert (result.status, result.missing) == ("partial", ["review-1.bob"])
    assert validate(result.to_dict())["caveats"]["failed_items"] == [{"item": "a.md", "round": "review-1"}]
    assert "no result for a.md" in result.reason and "There is no result for a.md." in report(result)
    assert "draft-1.ann" not in asked and "matters:\n- a.md\n" in asked["last.chair"].prompt

    server.script = reply
    server.requests.clear()
    plan = cf.compile_spec(cf.load_spec(path), "Do we ship?", context_file=files)
    assert cf.run(plan, reuse=result.run_dir, confirm=True).status == "complete"
    assert list(map(turn_of, server.requests)) == ["review-1.bob", "draft-1.ann", "last.chair"]


def test_a_map_whose_every_item_fails_stops_where_it_can_be_resumed(server, council):
    result, asked = hold(server, spec(each(["x", "y"], DRAFT), LAST), failing("draft"))
    assert result.status == "failed" and "last.chair" not in asked
    server.script = reply
    assert as_json(council("advance", "--run-dir", result.run_dir, "-y", "--json"))["status"] == "complete"


def test_halt_stops_at_a_failed_item(server):
    result, asked = hold(server, spec(each(["x", "y"], DRAFT), LAST, on_failure="halt"), failing("draft-2"))
    assert result.status == "pending-recovery" and "last.chair" not in asked


def test_a_resumed_loop_keeps_its_place_and_its_budget(server, council):
    server.script = approving()
    path = spec(each(["x", "y"], DRAFT, POLISH), LAST)
    capped = council("run", path, "t", "-y", "--max-calls", 7, "--run-dir", "run", "--json")
    assert (json.loads(capped.stdout)["status"], len(server.requests)) == ("capped", 6)
    council("advance", "--run-dir", "run", "-y")
    assert len(server.requests) == 6
    assert (
        as_json(council("advance", "--run-dir", "run", "-y", "--max-calls", 15, "--json"))["status"]
        == "complete"
    )
    assert sorted(map(turn_of, server.requests)) == sorted(dry(council, path, "t"))


def test_the_cap_weighs_a_whole_map_with_the_answer_that_reads_it(server, council):
    server.script = reply
    path = spec(each(list("abcdefgh"), DRAFT), LAST, models=PRICED)
    expected = as_json(council("estimate", path, "t", "--json"))["expected_usd"]
    capped = json.loads(council("run", path, "t", "-y", "--max-usd", expected * 0.95, "--json").stdout)
    assert (capped["status"], server.requests) == ("capped", [])
    assert "draft-1, with 7 more like it, and the answer need" in capped["reason"]


def test_one_consent_buys_one_round_of_every_copy(server):
    server.script = reply
    plan = cf.compile_spec(cf.load_spec(spec(each(["x", "y"], DRAFT, REVIEW), LAST, models=PRICED)), "t")
    result = cf.run(plan, confirm="round")
    assert (result.status, result.next) == ("awaiting-consent", ["review-1.bob", "review-2.bob"])


def test_a_host_takes_the_turns_of_each_copy(council):
    path = spec(each(["x", "y"], DRAFT), LAST, models={"default": "host"})
    council("run", path, "t", "--run-dir", "run")
    for turn in ("draft-2.ann", "draft-1.ann", "last.chair"):
        brief = as_json(council("brief", "--run-dir", "run", "--json"))
        Path("said.md").write_text(f"SAID<{turn}>")
        council(
            "host",
            "--run-dir",
            "run",
            "--turn",
            turn,
            "--expect-revision",
            brief["revision"],
            "--message-file",
            "said.md",
        )
    assert "## Draft (x)" in brief["turns"][0]["prompt"]
    assert as_json(council("status", "--run-dir", "run", "--json"))["answer"]["text"] == "SAID<last.chair>"


def test_the_estimate_and_the_plan_hold_every_nested_turn(council):
    path = spec(each(["x", "y"], DRAFT, {**POLISH, "repeat": {"default": 3, "max": 4}}), LAST)
    estimate = as_json(council("estimate", path, "t", "--json"))
    outline = as_json(council("plan", path, "--json"))
    assert (
        (estimate["calls"], estimate["least"]["calls"]) == (outline["calls"], outline["min_calls"]) == (15, 5)
    )
    assert len(dry(council, path, "t", "--rounds", 1)) == 7
    chart = council("plan", path, "--to", "mermaid").stdout.split("\n")
    assert sum("subgraph" in line for line in chart) == sum(line.strip() == "end" for line in chart) == 8


def test_diff_shows_a_change_to_a_group(council):
    Path(spec(each(["x"], DRAFT, POLISH), LAST)).rename("old.yaml")
    shown = council(
        "diff", "old.yaml", spec(each(["x", "y"], DRAFT, {**POLISH, "repeat": 2}), LAST), "--json"
    )
    changes = {
        (*change["ids"], change["key"]): change["after"] for change in json.loads(shown.stdout)["changes"]
    }
    assert changes == {("map", "each"): ["x", "y"], ("polish", "repeat"): 2, ("name",): "spec"}


def test_a_rerun_maps_over_the_earlier_runs_documents_and_a_follow_up_reads_none(server, council):
    path = spec(each("context", DRAFT), LAST)
    result, _ = hold(server, path, context_file=documents("a.md", "b.md"))
    assert list(dry(council, path, "--reuse", result.run_dir)) == ["draft-1.ann", "draft-2.ann", "last.chair"]
    server.script = None
    server.requests.clear()
    assert (
        as_json(council("ask", "--parent", result.run_dir, "Which first?", "-y", "--json"))["status"]
        == "complete"
    )
    assert all("SAID<draft-2.ann>" in seen.prompt and "TEXT<" not in seen.prompt for seen in server.requests)


def test_too_many_turns_are_refused_before_any_step_is_made(council, monkeypatch):
    monkeypatch.setattr("council_flow.plan.expand.Step", None)
    path = spec(each("options", each("options", {**DRAFT, "repeat": 1000}, name="pairs")), LAST)
    refused = council("run", path, "t", "--dry-run", *["--option", "a", "--option", "b", "--option", "c"])
    assert "9,001 turns, past the limit of 5,000" in refusal(refused)


def test_extends_amends_adds_moves_and_removes_at_any_depth(council):
    Path(spec(DRAFT, {"id": "outer", "rounds": [POLISH]}, LAST)).rename("base.yaml")

    def steps(*rounds):
        path = write(extends="./base.yaml", rounds=list(rounds))
        return " ".join(dry(council, path, "t"))

    once = {"id": "polish", "repeat": 1}
    assert (
        steps(once, {"id": "rewrite", "speakers": ["bob"]})
        == "draft.ann review-1.bob rewrite-1.bob last.chair"
    )
    added = {"id": "facts", "speakers": ["bob"], "before": "review"}
    assert steps(once, added) == "draft.ann facts-1.bob review-1.bob rewrite-1.ann last.chair"
    assert steps({"id": "outer", "remove": True}) == "draft.ann last.chair"
    twice = {"id": "twice", "repeat": 2, "before": "last", "rounds": [{"id": "draft"}]}
    assert steps({"id": "outer", "remove": True}, twice) == "draft-1.ann draft-2.ann last.chair"
    inside_itself = write(extends="./base.yaml", rounds=[{"id": "outer", "before": "review"}])
    assert "would be inside itself" in council("validate", inside_itself).output


def nested(depth):
    return {"id": f"g{depth}", "rounds": [nested(depth - 1)]} if depth else DRAFT


MISTAKES = [
    # The rounds, a part of the message, and the text that it points at.
    ([nested(5)], "past the limit of 4 levels", "rounds:"),
    ([nested(4), DRAFT], "`draft` is given twice", "draft"),
    ([each(["x"], {**DRAFT, "wrds": 3})], "unknown key `wrds`", "wrds"),
    ([each(["x"], {**DRAFT, "speakers": ["zed"]})], "who has no seat", "zed"),
    ([each(["x"], {**DRAFT, "objective": "{{ itm }}"})], "`itm`", "itm"),
    ([each(["x"], DRAFT, words=3)], "is a group, so it cannot have `words`", "words"),
    ([each(["x"], DRAFT, repeat=2)], "both `each` and `repeat`", ("each", "repeat")),
    ([each("contxt", DRAFT)], "cannot be `contxt`", "contxt"),
    ([each(["x"])], "has no rounds", "rounds"),
    ([{**DRAFT, "each": "context"}], "`each` belongs on a group", "each"),
    ([each("context", each("context", DRAFT, name="inner"))], "a group that already does", "context"),
    ([each(["x"], {**DRAFT, "after": ["map"]})], "forms a cycle", "map"),
    ([each(["x"], REVIEW), {**DRAFT, "when": "split"}], "needs an earlier vote", "when"),
    ([each(["x"], DRAFT), {"id": "draft-1"}], "also the id of a pass", "draft-1"),
    ([{**POLISH, "rounds": [DRAFT]}], "`until` needs votes", "until"),
    ([{**POLISH, "rounds": [each(["x"], REVIEW)]}], "`until` needs votes", "until"),
    ([{**POLISH, "until": {"all": "aprove"}}], "not an option of `review`", "aprove"),
    ([{**POLISH, "repeat": None}], "does not repeat", ("until", "repeat")),
    (
        [{**POLISH, "rounds": [REVIEW, {**REVIEW, "id": "b", "after": []}]}],
        "could test `review` or `b`",
        "until",
    ),
    ([{"id": "o", "repeat": 10**9, "rounds": [POLISH]}], "past the limit of 5,000", "1000000000"),
]


@pytest.mark.parametrize(("rounds", "message", "at"), MISTAKES)
def test_a_mistake_in_a_group_is_reported_once_where_it_is(rounds, message, at):
    with pytest.raises(cf.SpecError) as raised:
        cf.load_spec(spec(*json.loads(json.dumps(rounds)), LAST))
    [found] = [problem for problem in raised.value.diagnostics if problem.severity == "error"]
    line = Path("spec.yaml").read_text().split("\n")[found.place.line - 1]
    assert message in found.message and line[found.place.column - 1 :].startswith(at)


@pytest.mark.parametrize(
    ("answer", "message"),
    [("draft", "runs it for each item"), ("polish", "is a group"), ("rewrite", "could end with no answer")],
)
def test_the_answer_must_be_one_message_that_is_certain(council, answer, message):
    assert message in council("validate", spec(each(["x"], DRAFT), POLISH, answer=answer)).output


def test_an_editors_schema_checks_the_rounds_of_a_group():
    from jsonschema import Draft7Validator

    from council_flow.resources import builtin_path

    validator = Draft7Validator(json.loads(builtin_path("schemas", "spec.schema.json").read_text()))
    assert validator.is_valid({"version": 1, "rounds": [each(["x"], POLISH)]})
    assert not validator.is_valid({"version": 1, "rounds": [each(["x"], {"id": "a", "wrds": 1})]})


def test_revise_gives_the_version_that_was_approved(server, council):
    def script(seen):
        if not seen.schema:
            return "Second." if "again in full" in seen.prompt else "First."
        return {"text": "Read.", "choice": "approve" if "Second." in seen.prompt else "change"}

    server.script = script
    shown = council("run", "revise", "An on-call guide", "-m", MODEL, "-y")
    assert (shown.exit_code, shown.stdout.strip(), len(server.requests)) == (0, "Second.", 6)


@pytest.mark.parametrize("seed", range(6))
def test_any_item_may_fail_and_the_run_still_ends_and_names_it(server, seed):
    items = ["x", "y", "z"]
    path = spec(each(items, DRAFT, each(items[:2], REVIEW, name="inner")), LAST)
    draw = random.Random(seed)
    broken = draw.sample(["draft-1", "draft-2", "review-1-1", "review-2-2", "review-3-1"], draw.randint(1, 4))
    result, asked = hold(server, path, failing(*broken))
    reached = {step for step in broken if any(turn.startswith(step) for turn in asked)}
    assert result.status == "partial"
    assert {failed["round"] for failed in result.caveats["failed_items"]} == reached


def test_the_warning_about_an_unsettled_loop_gives_its_condition_in_plain_words(server):
    path = spec(POLISH | {"until": "stable", "repeat": 2}, LAST)
    result, _ = hold(server, path, approving("review-2.bob"))
    assert "It was to repeat until no vote changes, and" in report(result)
