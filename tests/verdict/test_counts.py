"""Counts that were once wrong: spellings, units, years, level scores, and formulas in JSON."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import council_flow as cf
from council_flow.replies.fields import find_object
from council_flow.replies.number import KIND
from tests.runner.councils import write_spec
from tests.verdict.test_arithmetic import MATRIX, count, estimate, run, scored

NO_CHAIR = {"output": {"chair": False}}


def answer(text):
    return {"text": "So I reckon.", "answer": text}


def run_once(server, ballot, replies, **keys):
    """Run one round in which the seats a, b and c give these replies."""
    said = dict(zip("abc", replies, strict=True))
    return run(server, lambda seat, _: said[seat], [{"id": "one", "ballot": ballot}], **keys)


@pytest.mark.parametrize(
    ("answers", "tally"),
    [
        (["3.1", "3.10", "3.10"], {"3.10": 3}),
        (["3.1", "3.10", "3.10."], {"3.10": 3}),
        (["2134", "02134", "02134"], {"02134": 3}),
        (["paris", "Paris", "Paris"], {"Paris": 3}),
        (["20", "$18", "18"], {"18": 2, "20": 1}),
        (["20", "$18", "18 dollars"], {"$18": 2, "20": 1}),
        (["20", "3 hours", "3"], {"3": 2, "20": 1}),
        (["20", r"$\boxed{18}$", "**18**"], {r"$\boxed{18}$": 2, "20": 1}),
        (["5", "-$5", "-5.00"], {"-5.00": 2, "5": 1}),
        (["18", "$18", "€18"], {"18": 1, "$18": 1, "€18": 1}),
        (["18", "18 million", "18%"], {"18": 1, "18 million": 1, "18%": 1}),
        (["3 hours", "3 days", "3 days"], {"3 days": 2, "3 hours": 1}),
    ],
)
def test_equal_answers_are_counted_together_under_their_usual_spelling(server, answers, tally):
    result = run_once(server, "answer", map(answer, answers), **NO_CHAIR)
    assert (result.verdict["tally"], result.verdict["choice"]) == (tally, next(iter(tally)))


def test_a_stored_chair_that_chose_another_spelling_did_not_override_the_vote(server, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("council_flow.replies.answer._usual_spelling", lambda answers: answers[0])
        stored = run_once(server, "answer", map(answer, ["paris", "Paris", "Paris"]))
    result = cf.open_run(stored.run_dir).status()
    assert (result.verdict["choice"], result.verdict["tally"]) == ("paris", {"Paris": 3})
    assert (result.verdict["overrides_vote"], result.dissent) == (False, [])


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["18", "$18", "€18", "18.0", "18 euros", "20", "x"]), min_size=1), st.randoms()
)
def test_the_votes_for_each_answer_do_not_depend_on_the_seating(answers, random):
    replies = [(str(seat), answer(text)) for seat, text in enumerate(answers)]
    before = count({"kind": "answer"}, dict(replies))
    random.shuffle(replies)
    after = count({"kind": "answer"}, dict(replies))
    for seat, choice in before.choices.items():
        assert before.tally[choice] == after.tally[after.choices[seat]]


@pytest.fixture
def marked(council, server):
    """Run an eval of one case, in which each model gives its reply, and say which arms were right."""

    def evaluate(ballot, replies, expect, **keys):
        server.script = lambda seen: replies["abc".index(seen.model)]
        Path("cases.jsonl").write_text(json.dumps({"topic": "Which?", "expect": expect}))
        spec = write_spec("abc", [{"id": "one", "ballot": ballot}], **NO_CHAIR, **keys)
        done = council("eval", spec, "cases.jsonl", "-y", "--json")
        assert done.exit_code == 0, done.stderr
        return {arm["id"] for arm in json.loads(done.stdout)["arms"] if arm["right"]}

    return evaluate


TOGETHER = {"vote", "opening", "council"}
ALL = {"one-call", *TOGETHER}


@pytest.mark.parametrize(
    ("answers", "expect", "right"),
    [
        (["3.1", "3.10", "3.10"], "'3.10'", TOGETHER),
        (["3.10", "3.1", "3.1"], "'3.10'", {"one-call"}),
        (["2134"] * 3, '"02134"', set()),
        (["3.1"] * 3, "3.10", ALL),
        (["$18"] * 3, "18", ALL),
        (["€18"] * 3, "$18", set()),
    ],
)
def test_a_quoted_expect_is_text_and_any_other_may_be_a_number(marked, answers, expect, right):
    assert marked("answer", [answer(text) for text in answers], expect) == right


@pytest.mark.parametrize(
    ("replies", "expect", "right"),
    [
        ([estimate(1820, 1800, 1850)] * 3, "1969", set()),
        ([estimate(1965, 1960, 1975)] * 3, "1969", ALL),
        ([estimate(1820, 1800, 1850), *[estimate(1965, 1960, 1975)] * 2], "1969", TOGETHER),
        ([estimate(0.333)] * 3, "0.33333", ALL),
        ([estimate(1968)] * 3, "1969", set()),
    ],
)
def test_an_estimate_is_right_only_if_its_own_range_holds_the_answer(marked, replies, expect, right):
    assert marked("number", replies, expect) == right


def test_years_that_lie_outside_each_others_ranges_are_not_unanimous(server):
    replies = [estimate(2030, 2028, 2035), estimate(2040, 2032, 2060), estimate(2200, 2150, 2300)]
    result = run_once(server, "number", replies)
    assert (result.verdict["choice"], result.outcomes["one"]["unanimous"]) == ("2040", False)
    assert [vote["persona"] for vote in result.dissent] == ["a", "c"]
    assert not any(year in result.report + result.html for year in ("2,030", "2,040", "2,200"))


def test_of_two_seats_with_one_value_only_the_one_whose_range_excludes_the_median_dissents():
    replies = {"a": estimate(2030, 2029, 2031), "b": estimate(2030, 2020, 2050)}
    replies |= {seat: estimate(2035, 2025, 2045) for seat in "cde"}
    counted = count({"kind": "number"}, replies)
    assert [seat for seat in replies if not KIND.backs(seat, "2035", KIND.defaults, counted)] == ["a"]


def test_a_seat_that_leaves_its_range_has_moved_and_the_vote_is_not_stable(server):
    years = {seat: iter([2030, 2100, 2101, 2101]) for seat in "abc"}

    def reply(seat, _):
        year = next(years[seat])
        return estimate(year, year - 5, year + 5)

    rounds = [{"id": "one", "ballot": "number", "repeat": 4, "until": "stable"}]
    result = run(server, reply, rounds)
    assert list(result.outcomes) == ["one-1", "one-2", "one-3"]
    assert (result.outcomes["one-3"]["unanimous"], len(result.verdict["moves"])) == (True, 3)


def test_a_seat_that_scores_two_options_alike_is_level_and_no_dissent(server):
    kafka = scored([1, 1, 1, 5, 5, 5])
    result = run_once(server, MATRIX, [scored([3] * 6), kafka, kafka], options=["SQS", "Kafka"], **NO_CHAIR)
    assert (result.verdict["choice"], result.dissent) == ("Kafka", [])
    assert result.messages[0].choice == "level: SQS = Kafka"
    assert "level: SQS = Kafka" in result.report
    assert "level: SQS = Kafka" in result.html


def test_a_level_seat_dissents_from_a_third_option_and_breaks_no_tie(server):
    level, last = scored([5] * 6 + [1] * 3, "xyz"), scored([1] * 6 + [5] * 3, "xyz")
    result = run_once(server, MATRIX, [level, last, last], options=list("xyz"), **NO_CHAIR)
    assert [(vote["persona"], vote["choice"]) for vote in result.dissent] == [("a", "level: x = y")]
    replies = [scored([3] * 6, "xy"), scored([2, 2, 2, 4, 4, 4], "xy"), scored([4, 4, 4, 2, 2, 2], "xy")]
    tied = run_once(server, MATRIX, replies, options=list("xy"), **NO_CHAIR)
    assert (tied.verdict["tie"], tied.verdict["choice"]) == (True, "y")


def text_of(written, ending="}"):
    return find_object('{"text": "' + written + '"' + ending, ["text"])[0]["text"]


@pytest.mark.parametrize("ending", ["}", ",}"], ids=["valid", "with a slip"])
@pytest.mark.parametrize(
    "formula",
    [
        r"$\frac{1}{2} + \beta$",
        r"$2 \times 3 \neq \theta$",
        r"$x \to \nu$, and \(a \ne b\)",
        r"$\left(\tau\right) \nabla \rho$",
        r"5 \text{ kg}",
        r"$\alpha \underline{x} \tan y$",
        r"the pattern \bword\b",
        r"C:\temp\new\data",
        r"C:\temp\new",
        r"copy D:\repos\tools\run.txt to C:\tmp",
        r"in src\temp\dir",
    ],
)
def test_single_backslashes_stay_and_line_breaks_beside_them_still_break(formula, ending):
    assert text_of(formula, ending) == formula
    assert (
        text_of(rf"So:\n{formula} \nand then\n\tindented", ending) == f"So:\n{formula} \nand then\n\tindented"
    )


@pytest.mark.parametrize(
    "text",
    [
        "one\ntwo\tthree\r\nnothing\nnote\n\tthe end",
        "u = 0\nu += 1\ni = 2\ne.g. this\n\text := 1\n\tto = 3",
        "cp $src\ni=$dest",
        "$$\ne = mc^2\n$$",
        "Option A:\nwait\tor go",
        "Plan C:\tempty the queue\nD:\testimate it\nETA:\test. 3 days",
        "$\\frac{1}{2}$\nu is the speed",
        "page one\fPage two",
    ],
)
def test_well_escaped_text_is_read_as_json_has_it(text):
    assert text_of(json.dumps(text)[1:-1]) == text


def test_a_formula_reaches_the_verdict_and_the_report(server):
    reply = r'{"text": "Half, and $\beta$ more.", "answer": "$\frac{1}{2} + \beta$"}'
    result = run_once(server, "answer", [reply] * 3, **NO_CHAIR)
    assert result.verdict["choice"] == r"$\frac{1}{2} + \beta$"
    assert result.messages[0].text == r"Half, and $\beta$ more."
