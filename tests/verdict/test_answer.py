"""`ballot: answer`, wherever a vote works."""

import json
from pathlib import Path

import pytest

import council_flow as cf
from tests.runner.councils import TOPIC, default, write_spec

ROUND = {"id": "one", "ballot": "answer"}


def answering(server, *answers, chair=None):
    """Seats a, b and c give these answers. The chair takes the first that it is offered, unless told."""

    def script(seen):
        if seen.model == "z" and "sections" in seen.schema["properties"]:
            return json.loads(default(seen)) | ({"choice": chair} if chair else {})
        return {"text": "So I reckon.", "answer": answers["abcz".index(seen.model) % len(answers)]}

    server.script = script


def run(ballot="answer", **keys):
    spec = write_spec("abc", [{**ROUND, "ballot": ballot, **keys}])
    return cf.run(cf.compile_spec(cf.load_spec(spec), TOPIC), confirm=True)


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        ("Paris", ' "paris". ', True),
        ("Paris", "“Paris.”", True),
        ("1,000", "1000.0", True),
        ("1e3", 1000, True),
        ("-0.5", "−.50", True),
        ("true", True, True),
        ("1,5", "15", False),
        ("12345678901234567890123456789012", "12345678901234567890123456789013", False),
        ("a b", "a  b", False),
        ("' '", "'  '", False),
        ("Wait...", "Wait..", False),
        ("5", "5%", False),
    ],
)
def test_which_answers_are_equal(server, first, second, equal):
    answering(server, first, second, "Other")
    tally = run().verdict["tally"]
    assert tally == ({first: 2, "Other": 1} if equal else {first: 1, second: 1, "Other": 1})


def test_case_can_be_made_to_count(server):
    answering(server, "UppEr", "'UppEr'", "upper")
    assert run({"kind": "answer", "case": True}).verdict["tally"] == {"UppEr": 2, "upper": 1}


def test_the_verdict_the_prompts_and_the_reports_have_the_count(server):
    answering(server, "Lyon", "Paris", "paris.", chair="Paris")
    result = run()
    assert (result.verdict["choice"], [each["persona"] for each in result.dissent]) == ("Paris", ["a"])
    assert result.outcomes["one"]["tally"] == {"Paris": 2, "Lyon": 1}
    chair = server.requests[-1]
    assert chair.schema["properties"]["choice"]["enum"] == ["Lyon", "Paris"]
    assert 'answer="paris."' in chair.prompt
    assert "2 for “Paris”, 1 for “Lyon”" in chair.prompt
    assert "2 for “Paris”" in result.report
    assert "Lyon" in (result.run_dir / "report.html").read_text()


def test_until_ends_a_round_whose_answers_agree(server):
    answering(server, "42", "42.0", "'42'")
    result = run(repeat=4, until="unanimous")
    assert [each["round"] for each in result.caveats["skipped"]] == ["one-3", "one-4"]


@pytest.mark.parametrize("bad", ["", ["Paris"], "x" * 1001])
def test_an_answer_that_is_no_short_text_is_spoiled(server, bad):
    answering(server, "Paris", "Paris", bad)
    result = run()
    assert (result.verdict["tally"], len(result.caveats["spoiled"])) == ({"Paris": 2}, 1)


def test_a_host_answers_on_a_form(server):
    answering(server, "Paris")
    spec = write_spec("abc", [ROUND], models={"a": {"id": "host", "price": None}})
    waiting = cf.run(cf.compile_spec(cf.load_spec(spec), TOPIC), confirm=True)
    [turn] = waiting.host_turns
    filled = turn.form.replace("Answer: ", "Answer: Lyon") + "It is bigger than it looks."
    result = cf.open_run(waiting.run_dir).host(turn.from_form(filled), expect_revision=waiting.revision)
    assert result.verdict["tally"] == {"Paris": 2, "Lyon": 1}


def test_a_dry_run_needs_no_options(council):
    printed = council("run", write_spec("abc", [ROUND]), TOPIC, "--dry-run").stdout
    assert 'answer="[[the answer of one.a]]"' in printed


def test_eval_marks_equal_answers_right(server, council):
    answering(server, "1,000")
    cases = [{"id": "a", "topic": "Ten cubed?", "expect": "1000"}, {"id": "b", "topic": "Or?", "expect": "9"}]
    Path("cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    done = council("eval", write_spec("abc", [ROUND]), "cases.jsonl", "-y", "--json")
    assert {arm["right"] for arm in json.loads(done.stdout)["arms"]} == {1}


@pytest.mark.parametrize(
    ("ballot", "problem"),
    [
        ({"kind": "vote", "case": True}, "`case` is not a setting of the ballot `vote`"),
        ({"kind": "anser"}, "did you mean `answer`"),
        ({"kind": "options"}, "is not a kind of ballot"),
        ({"kind": "answer", "case": "often"}, "wrong-type"),
        ({"case": True}, "missing-key"),
    ],
)
def test_a_mistake_in_the_settings_is_named(council, ballot, problem):
    done = council("validate", write_spec("abc", [{**ROUND, "ballot": ballot}], options=["x", "y"]))
    assert (done.exit_code, problem in done.output) == (2, True), done.output


def test_a_ballot_replaces_an_inherited_one_whole(server):
    answering(server, "A", "a", "b")
    write_spec("abc", [{**ROUND, "ballot": {"kind": "answer", "case": True}}])
    Path("d.yaml").write_text(
        "version: 1\nname: d\nextends: c.yaml\nrounds: [{id: one, ballot: {kind: answer}}]"
    )
    result = cf.run(cf.compile_spec(cf.load_spec("d.yaml"), TOPIC), confirm=True)
    assert result.verdict["tally"] == {"A": 2, "b": 1}
