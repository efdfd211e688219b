"""Only a reply's answer is used, and it is used unharmed, however a model wraps or misspells it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_flow.records.replies import Unreadable
from council_flow.replies.fields import find_object
from council_flow.replies.packaging import answer_text, own_words
from tests.runner.councils import faults, lines, turn_of, write_spec, write_vote

DRAFT = 'MUSING {"text": "A draft.", "choice": "proceed"}'
BALLOT = '{"text": "It needs work.", "choice": "revise"}'
MARKED = [
    "{}</think>{}",
    "{}\n</think>\n\n{}",
    "{} </think> {}",
    "<thought>{}</thought>{}",
    "<reasoning>{}</reasoning>{}",
    "<seed:think>{}</seed:think>{}",
    "[THINK]{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<think>{} about `</think>` MUSING</think>\n<answer>{}</answer>",
    "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|channel>thought\n{}<channel|>{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
]
NAMED = {"a": {"name": "Systems Architect", "model": "a"}, "b": {"name": "Skeptic", "model": "b"}}


def said(turn):
    return next(line["text"] for line in lines("run/transcript.jsonl") if line.get("turn") == turn)


def test_reasoning_with_no_opening_mark_reaches_nobody_and_spoils_no_ballot(server, start):
    faults(server, one_a="MUSING</think>Use a queue.", two_a=f"{DRAFT}</think>{BALLOT}")
    result = start(write_spec("a", ["one", {"id": "two", "ballot": "vote"}], options=["proceed", "revise"]))
    assert (said("one.a"), result.verdict["tally"], result.calls["made"]) == (
        "Use a queue.",
        {"revise": 1},
        3,
    )
    assert not [seen for seen in server.requests if "MUSING" in seen.prompt]


@pytest.mark.parametrize("marks", MARKED)
@pytest.mark.parametrize("answer", [BALLOT, "Use a queue.", "Drop the `</think>` tag."])
def test_each_vendors_marks_are_known(marks, answer):
    assert answer_text(marks.format(DRAFT, answer)) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "Split on `</think>` first.",
        "The parser splits on </think> and keeps the rest.",
        "It stops at </think>.",
        "It stops at </think>\nand loses the rest.",
        "</think> is all that it sends.",
        "<think> tags leak into the log.",
        'It sent "a</think>b" once.',
        "It sends:\n```\nmusing\n</think>\nanswer\n```\nWe must cope.",
        "It sends <think>a</think>b.",
        json.dumps({"text": 'It sent "x"\n</think>\nonce.', "choice": "revise"}),
    ],
)
def test_a_reply_that_talks_about_the_marks_is_whole(reply):
    assert answer_text(reply) == reply


def test_a_slip_in_a_ballot_costs_no_call(server, start):
    faults(server, a='{"text": "It is "fine", for now.", "choice": "revise",}')
    result = start(write_vote("a"))
    assert (result.verdict["tally"], result.calls["made"]) == ({"revise": 1}, 2)
    assert said("one.a") == 'It is "fine", for now.'


@pytest.mark.parametrize(
    ("reply", "text", "choice"),
    [
        ("{'text': 'It\\'s 1.50, isn't it', 'choice': 'go'}", "It's 1.50, isn't it", "go"),
        ('Here: {text: "x", choice: go} See {this}.', "x", "go"),
        ("{“text”: “x y”, “choice”: “go”}", "x y", "go"),
        ('{"text": "x"\n "choice": 3.10}', "x", "3.10"),
        ('{"text": "see http://a/b", // why\n "choice": "go", "sure": True}', "see http://a/b", "go"),
        (r'{"text": "C:\temp\dir \(\frac\)\nSo.", "choice": "go"}', "C:\\temp\\dir \\(\\frac\\)\nSo.", "go"),
        ('Like {choice: no}: {"text": "x", "choice": "go"}', "x", "go"),
    ],
)  # fmt: skip
def test_the_usual_slips_are_read(reply, text, choice):
    fields = find_object(reply, ["text", "choice"])[0]
    assert (fields["text"], fields["choice"]) == (text, choice)


@pytest.mark.parametrize(
    "reply",
    [
        '{"text": "x", "choice": "go", "choice": "no",}',
        '{"text": "x", "choice": "go",} or {"text": "x", "choice": "no"}',
        '{"text": "He wrote "a", "choice": "go" there", "choice": "no"}',
        "{'choice': 'go', 'text': '}",
        '{"text": "x", "ranking": ["A", "B"}',
        *(pytest.param('{"text": ' + unit * 100_000 + "}", id=unit) for unit in ("[", "{a:", '"x" ', "\\q")),
    ],
)
def test_what_would_take_a_guess_is_refused(reply):
    with pytest.raises(Unreadable):
        find_object(reply, ["text", "choice"])


TEXTS = st.text(st.sampled_from("ab 1.,:{}[]\"'\\/\n#`é😀"), max_size=20)


@given(TEXTS, st.booleans())
def test_any_text_survives_a_trailing_comma(text, in_ascii):
    ballot = {"text": text, "choice": "go"}
    assert find_object(json.dumps(ballot, ensure_ascii=in_ascii)[:-1] + ",}", ["choice"])[0] == ballot


@given(TEXTS, st.data())
def test_a_reply_that_is_cut_off_anywhere_fails(text, data):
    whole = json.dumps({"choice": "go", "list": [{"a": 1}], "text": text})
    with pytest.raises(Unreadable):
        find_object(whole[: data.draw(st.integers(0, len(whole) - 1))], ["choice"])


def test_an_echoed_wrapper_and_the_seats_own_label_are_dropped(server, start):
    wrapped = '<message id="M001" author="Skeptic">\nSystems Architect: Use a queue.\n</message>'
    faults(server, two_a=wrapped, three_a={"text": wrapped, "choice": "revise"})
    rounds = ["one", "two", {"id": "three", "ballot": "vote"}]
    start(write_spec("ab", rounds, personas=NAMED, options=["proceed", "revise"]))
    assert said("two.a") == said("three.a") == "Use a queue."


@pytest.mark.parametrize(
    "reply",
    [
        "**Skeptic:** No.",
        "**Skeptic**: No.",
        "## The Skeptic\n\nNo.",
        "[skeptic]: No.",
        "Skeptic (M002): No.",
        '<message-1 label="Response A">No.',
        "No.\n</message>",
    ],
)
def test_other_forms_of_them_are_dropped(reply):
    assert own_words(reply, "Skeptic") == "No."


@pytest.mark.parametrize(
    "reply",
    [
        "Architect: you are wrong.",
        "Skeptic or not, no.",
        "<message> elements are parsed twice.",
        '<message id="M001">\nYes.\n</message>\nI disagree.',
        "The file ends:\n<message>\n</message>",
    ],
)
def test_what_only_looks_like_them_is_kept(reply):
    assert own_words(reply, "Skeptic") == reply


def test_anonymous_readers_get_no_names_and_their_writers_are_told(server, start):
    signed = "Speaking as the Systems Architect, on big-model-7, I doubt our Skeptic. I am Claude.\n— Skeptic"
    faults(server, one_b=signed)
    rounds = ["one", {"id": "two", "anonymous": True}, "three"]
    start(write_spec("ab", rounds, personas=NAMED, models={"a": {"id": "openai:big-model-7"}}))
    prompts = {turn_of(seen): seen.prompt for seen in server.requests}
    assert "Speaking as the [name], on [name], I doubt our [name]. I am [name].\n— [name]" in prompts["two.b"]
    assert signed in prompts["three.b"] and said("one.b") == signed
    assert ["do not sign" in prompts[f"{step}.b"] for step in ("one", "two", "three")] == [True, True, False]


def test_names_that_are_words_or_the_subject_stay_readable(server, council):
    argument = "Skeptic or not, a skeptic would hire a Systems Architect and tools such as Claude."
    faults(server, one_a=f"As the Systems Architect, I agree. {argument}")
    spec = write_spec("ab", ["one", {"id": "two", "anonymous": True}], personas=NAMED)
    council("run", spec, "Should we hire a systems architect?", "-y")
    [prompt] = [seen.prompt for seen in server.requests if turn_of(seen) == "two.b"]
    assert f"As the [name], I agree. {argument}" in prompt


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("Skeptic here. I object.", "I object."),
        ("Skeptic here is wrong.", "Skeptic here is wrong."),
    ],
)
def test_a_greeting_in_the_seats_own_name_is_dropped(reply, kept):
    assert own_words(reply, "Skeptic") == kept
