"""Reading votes, rankings, options and grades."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from council_flow.records.messages import Answer
from council_flow.records.replies import ReplySpec, Unreadable
from council_flow.replies import kind_named
from council_flow.replies.outcome import Poll
from council_flow.replies.packaging import answer_text
from tests.verdict.material import OPTIONS, SEEN, message, read

VOTE = ReplySpec("vote", OPTIONS)
LABELS = {"Response A": "M002", "Response B": "M001", "Response C": "M003"}
RANK = ReplySpec("rank", labels=LABELS, candidates=("Response C", "Response A"))
BALLOT = '{"text": "Fix the lock.", "choice": "revise"}'


@pytest.mark.parametrize(
    "reply",
    [
        BALLOT,
        f"```json\n{BALLOT}\n```",
        f"Here is my vote: {BALLOT} Thanks!",
        f'Given {{"limit": 3}} and {{x}} and {{"broken": , I say\n{BALLOT}',
        f"{BALLOT}\n{BALLOT}",
        '{"text": "Fix the lock.", "position": "Revise.", "condition": "None", "choice": "revise"}',
        '{"Text": "Fix the lock.", "CHOICE": "Revise "}',
        '{"text": "Fix the lock.", "choice": "**revise**."}',
        'Fix the lock.\n```json\n{"choice": "revise"}\n```',
    ],
)
def test_a_vote_is_read_through_its_packaging(reply):
    assert read(VOTE, reply) == Answer("Fix the lock.", "revise")


@pytest.mark.parametrize(
    ("reply", "problem", "kept"),
    [
        ("I vote approve.", "no JSON object", "I vote approve."),
        ('{"text": "I approve.", "choice": "approve with changes"}', "must be one of", "I approve."),
        ('{"text": "I approve.", "choice": ["approve"]}', "is a list", "I approve."),
        ('{"text": "I approve."}', "is missing", "I approve."),
        ('{"text": "", "choice": "approve"}', "your reasons", None),
        ('{"text": "x", "choice": "approve", "choice": "reject"}', "given twice", None),
        (f'{BALLOT} or rather {{"text": "No.", "choice": "reject"}}', "several different", None),
        ('{"text": "cut off', "not valid", None),
        (" \n", "empty", ""),
    ],
)
def test_a_vote_is_never_guessed(reply, problem, kept):
    with pytest.raises(Unreadable, match=problem) as caught:
        read(VOTE, reply)
    assert caught.value.text == (reply if kept is None else kept)


def test_a_ballot_quoted_inside_the_text_is_only_text():
    assert read(VOTE, {"text": f"They sent {BALLOT}", "choice": "reject"}).choice == "reject"


def test_options_that_look_alike_stay_apart():
    assert read(ReplySpec("vote", ("3.1", "3.10")), '{"text": "x", "choice": 3.10}').choice == "3.10"
    assert read(ReplySpec("vote", ("Go", "go")), {"text": "x", "choice": "go"}).choice == "go"
    with pytest.raises(Unreadable):
        read(ReplySpec("vote", ("Go", "go")), {"text": "x", "choice": "GO"})


def test_half_a_surrogate_pair_can_be_written_out():
    assert read(VOTE, r'{"text": "a \ud83d b", "choice": "revise"}').text.encode() == "a \ufffd b".encode()


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (" <think>plan\nmore</think>\n\nAnswer.", "Answer."),
        ("<think>a</think><THINKING>b</THINKING>Answer.", "Answer."),
        ("<think>never closed", ""),
        ("Use a <think>tag</think> here.", "Use a <think>tag</think> here."),
    ],
)
def test_only_leading_reasoning_is_dropped(raw, text):
    assert answer_text(raw) == text


@pytest.mark.parametrize("ranking", [["Response A", "Response C"], ["a", " response c"]])
def test_labels_are_mapped_back_to_messages(ranking):
    assert tuple(read(RANK, {"text": "Why.", "ranking": ranking}).values["ranking"]) == ("M002", "M003")


@pytest.mark.parametrize(
    ("ranking", "problem"),
    [
        (["Response A", "Response Z"], "not to be ranked"),
        (["Response B", "Response A", "Response C"], "not to be ranked"),
        (["Response A"], 'lacks "Response C"'),
        (["Response A", "A", "Response C"], "repeats"),
        ("Response A > Response C", "not a list"),
    ],
)
def test_a_faulty_ranking_is_refused(ranking, problem):
    with pytest.raises(Unreadable, match=problem):
        read(RANK, {"text": "Response A is best, then Response C.", "ranking": ranking})


@pytest.mark.parametrize(
    ("listed", "options"),
    [
        (["Use Postgres", "postgres.", " Use  MySQL "], ("Use Postgres", "Use MySQL")),
        (["Ship now", "Do not ship now", ""], ("Ship now", "Do not ship now")),
        (["1. Ship now", "2) Wait", "Option C: Drop it"], ("Ship now", "Wait", "Drop it")),
        (["A. Smith", "Nobody"], ("A. Smith", "Nobody")),
        (["C", "C++", "C#"], ("C", "C++", "C#")),
        (["Option A", "Option B"], ("Option A", "Option B")),
        (["Go before Rust", "Rust before Go"], ("Go before Rust", "Rust before Go")),
    ],
)
def test_near_duplicate_options_are_merged(listed, options):
    assert tuple(read(ReplySpec("options"), {"options": listed}).values["options"]) == options


@pytest.mark.parametrize("listed", [["Yes", "yes."], list("bcdefg"), "yes or no", [{"name": "yes"}, "no"]])
def test_too_few_or_too_many_options_are_refused(listed):
    with pytest.raises(Unreadable, match='"options"'):
        read(ReplySpec("options"), {"options": listed})


def test_a_grade_is_added_up_by_code_and_kept_in_range():
    points = {"fit": 15, "friction": "20", "synthesis": 30.0, "actionability": 0}
    grade = {name: {"reason": "Because.", "points": value} for name, value in points.items()}
    assert read(ReplySpec("judge"), {**grade, "total": 99}).grade.total == 65
    for bad in (16, -1, 7.5, None):
        with pytest.raises(Unreadable, match="0 to 15"):
            read(ReplySpec("judge"), {**grade, "fit": {"reason": "", "points": bad}})


@pytest.mark.parametrize(
    ("text", "cites"),
    [
        ("[M002] is wrong, M003's price too.", ("M002", "M003")),
        ("As I said in M001, and M004, M999 and XM002.", ()),
        ("The Operator is right, and so is the buyer cfo.", ("M002", "M003")),
        ("Any operator knows what a buyer wants.", ()),
        ("As the Systems Architect, I stand by Response A.", ()),
    ],
)
def test_references_by_id_and_name(text, cites):
    assert read(ReplySpec("text"), text, persona="architect").cites == cites


@pytest.mark.parametrize(
    ("text", "cites"),
    [
        ("Response A's point stands.", ("M002",)),
        ("Responses A, B and C overlap.", ("M002", "M003")),
        ("In response a team would ask. Response Codes matter. See Response A2, M002 and the Operator.", ()),
    ],
)
def test_references_in_an_anonymous_round_are_by_label(text, cites):
    assert read(ReplySpec("text", labels=LABELS), text, persona="architect").cites == cites


def test_a_name_stands_for_the_latest_message_unless_one_is_given():
    seen = (*SEEN, message(5, "operator", "Later."))
    assert read(ReplySpec("text"), "Operator errs.", persona="buyer", seen=seen).cites == ("M005",)
    assert read(ReplySpec("text"), "Operator errs in M002.", persona="buyer", seen=seen).cites == ("M002",)


@given(
    st.text().filter(str.strip), st.sampled_from(OPTIONS), st.sampled_from(["{}", "```\n{}\n```", "Sure: {}"])
)
def test_no_text_changes_the_choice(text, choice, wrapper):
    answer = read(VOTE, wrapper.format(json.dumps({"text": text, "choice": choice})))
    assert (answer.text, answer.choice) == (text.strip(), choice)


@given(st.lists(st.sampled_from([*OPTIONS, None])))
def test_every_counted_vote_is_in_the_tally_once(choices):
    ballots = [
        replace(SEEN[0], persona=str(n), answer=Answer("x", choice)) for n, choice in enumerate(choices)
    ]
    count = kind_named("vote").count(Poll(ballots, OPTIONS))
    tally = count.tally
    assert tally == {option: choices.count(option) for option in OPTIONS if option in choices}
    assert list(tally.values()) == sorted(tally.values(), reverse=True)
    assert set(count.leaders) == {option for option in tally if tally[option] == max(tally.values())}


def ballot(ranking):
    return replace(SEEN[0], answer=Answer("x", values={"ranking": list(ranking)}))


def borda(ballots):
    answers = [replace(SEEN[0], id=name) for name in "abcde"]
    return kind_named("rank").count(Poll(ballots, reviewed=answers)).figures["points"]


@given(st.permutations("abcde"), st.sets(st.sampled_from("abcde"), max_size=2))
def test_an_answer_that_every_ballot_puts_first_wins(order, spoiled):
    ballots = [ballot(m for m in order if m != ranker) for ranker in order if ranker not in spoiled]
    points = borda(ballots)
    assert next(iter(points)) == order[0]
    assert sum(points.values()) == 6 * len(ballots)
    assert list(borda(ballots[::-1]).items()) == list(points.items())


def test_spoiling_a_ballot_does_not_lift_ones_own_answer():
    points = borda([ballot([]), ballot("cad"), ballot("abd"), ballot("cab")])
    assert list(points.items())[:2] == [("c", 4), ("a", 4)]
