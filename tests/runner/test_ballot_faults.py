"""Ballots at their edges: reused, carried into a debate, typed by a person, or written another way."""

import json
from pathlib import Path

import pytest

from council_flow.records.replies import Unreadable
from council_flow.replies import kind_named
from tests.runner.councils import default, turn_of, write_spec
from tests.runner.test_counting import OPENING, OPTIONS, script
from tests.verdict.material import read
from tests.verdict.test_arithmetic import MATRIX, SCORES, count, estimate, reply_spec, scored

QUEUES = ("SQS", "Kafka")


def test_reused_scores_are_weighed_again(server, start):
    script(server, "", one=[scored(SCORES[seat]) for seat in "abc"])
    spec = write_spec("abc", [{"id": "one", "ballot": MATRIX}], options=QUEUES, output={"chair": False})
    assert start(spec).verdict["choice"] == "SQS"
    weights = [word for each in ("cost=1", "speed=9", "safety=1") for word in ("--criterion", each)]
    again = start(spec, *weights, "--reuse", "run", to="again")
    assert (again.calls["made"], again.verdict["choice"], again.dissent) == (0, "Kafka", [])
    assert again.outcomes["one"]["unanimous"]


def test_seats_are_not_unanimous_for_an_option_that_the_medians_do_not_put_first():
    ballot = {"kind": "matrix", "criteria": {"x": 1, "y": 1, "z": 1}}
    rows = ([5, 1, 1], [1, 5, 1], [1, 1, 5])
    counted = count(ballot, {str(row): scored([*row, 2, 2, 2], criteria="xyz") for row in rows}, QUEUES)
    assert (set(counted.choices.values()), counted.leaders, counted.agreed) == ({"SQS"}, ("Kafka",), False)


def test_a_large_weight_is_written_in_full():
    ballot = {"kind": "matrix", "criteria": {"x": 1_000_000, "y": 10}}
    counted = count(ballot, {"a": scored([1, 2, 3, 4], criteria="xy")}, QUEUES)
    assert [row[1] for row in counted.table.rows] == ["1,000,000", "10", ""]


def test_a_decimal_comma_is_not_read_as_thousands():
    with pytest.raises(Unreadable, match="0,125"):
        read(reply_spec({"kind": "number"}), estimate("0,125"))


def test_an_accent_counts_the_same_however_it_is_encoded():
    said = {"a": "caf\u00e9", "b": "cafe\u0301"}
    answers = {seat: {"text": "So.", "answer": each} for seat, each in said.items()}
    assert count({"kind": "answer"}, answers).tally == {"caf\u00e9": 2}
    votes = {seat: {"text": "So.", "choice": each} for seat, each in said.items()}
    assert count({"kind": "vote"}, votes, ("cafe\u0301", "tea")).tally == {"cafe\u0301": 2}


@pytest.mark.parametrize(
    ("filled", "expected"),
    [
        ("Choice: reject\n\nPosition: Too soon.\nCondition: No tests.\n\nWhy: see above.", "Why: see above."),
        ("Choice: reject\n\nPosition: Too soon.\nCondition: No tests.", "Too soon. No tests."),
    ],
)
def test_a_position_may_stand_under_the_form_s_empty_line(filled, expected):
    reply = json.loads(kind_named("vote").from_form(reply_spec({"kind": "vote"}, OPTIONS), filled))
    assert reply == {"text": expected, "choice": "reject", "position": "Too soon.", "condition": "No tests."}


def test_a_debate_keeps_the_votes_and_the_language_of_the_run_that_it_continues(server, start, council):
    script(server, "approve", opening=["approve", "approve", "reject"])
    start(write_spec("abc", [OPENING], options=OPTIONS, language="German"))
    turns = json.loads(council("debate", "--continue-as-debate", "run", "--dry-run", "--json").stdout)[
        "turns"
    ]
    rebuttal = next(turn for turn in turns if turn["id"] == "debate-2.a")
    assert 'vote="reject"' in rebuttal["prompt"]
    assert "German" in rebuttal["system"]


def test_dissent_is_not_left_out_when_an_equal_answer_is_heard(server, start):
    said = dict(zip("abcde", ["Rome", "Rome", "Rome", "Paris", "paris."], strict=True))

    def answer(seen):
        if seen.model != "z":
            return {"text": f"I am {turn_of(seen)}.", "answer": said[seen.model]}
        reply = json.loads(default(seen))
        claim = {"text": "One seat differs.", "cites": [{"message": "M004", "quote": "I am one.d."}]}
        return reply | {"sections": reply["sections"] | {"recommended-path": claim}}

    server.script = answer
    result = start(write_spec("abcde", [{"id": "one", "ballot": "answer"}]))
    assert [each["left_out"] for each in result.dissent] == [False, False]
    assert "left out dissent" not in Path("run/report.md").read_text()


RANKINGS = [
    {"text": "So.", "ranking": each} for each in (["M002", "M003"], ["M003", "M001"], ["M002", "M001"])
]


@pytest.mark.parametrize(
    ("rounds", "heading", "shown"),
    [
        ([OPENING, {"id": "draft", "speakers": ["a"]}], "# Verdict: reject", "Plan one."),
        (["draft", {"id": "order", "ballot": "rank"}], "# Verdict", "Plan two."),
    ],
)
def test_with_no_chair_the_report_shows_the_words_that_the_run_ended_on(
    server, start, rounds, heading, shown
):
    drafts = ["Plan one.", "Plan two.", "Plan three."]
    script(server, "", opening=["reject"] * 3, draft=drafts, order=RANKINGS)
    start(write_spec("abc", rounds, options=OPTIONS, output={"chair": False}))
    report = Path("run/report.md").read_text()
    assert (report.splitlines()[0], [each for each in drafts if each in report]) == (heading, [shown])


def test_estimates_that_are_only_close_are_not_called_the_same(server, start):
    one = [estimate(n, 80, 120) for n in (95, 100, 105)]
    two = [estimate(n, 80, 120) for n in (98, 100, 102)]
    script(server, "100", one=one, two=two)
    start(write_spec("abc", [{"id": each, "ballot": "number"} for each in ("one", "two")]))
    report = Path("run/report.md").read_text()
    assert "No estimate moved by more than the tolerance." in report


def test_a_criterion_needs_a_name(council):
    ballot = {"kind": "matrix", "criteria": {"": 1, "cost": 2}}
    done = council("validate", write_spec("ab", [{"id": "one", "ballot": ballot}], options=QUEUES))
    assert (done.exit_code, "a criterion has no name" in done.output) == (2, True)


def test_a_format_is_refused_when_no_chair_would_write_it(council):
    spec = write_spec("ab", [OPENING], options=OPTIONS, output={"chair": False})
    done = council("run", spec, "Ship it?", "--dry-run", "--synthesis", "recommendation")
    assert (done.exit_code, "writes no synthesis" in done.stderr) == (2, True)


def test_a_matrix_is_estimated_for_as_many_options_as_the_chair_may_list(ask):
    def tokens(*flags):
        rounds = ask("estimate", "matrix", "Which queue?", "-m", "openai:gpt-4.1", *flags).rounds
        return next(each["output_tokens"] for each in rounds if each["id"] == "scores")

    assert tokens() == tokens(*(word for option in "abcde" for word in ("--option", option)))
