"""The schemas that providers are sent, and the built-in formats."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from council_flow import profiles
from council_flow.records.replies import ReplySpec, Unreadable
from council_flow.records.spec import Section
from council_flow.replies import kind_named
from council_flow.spec.load import load_format
from tests.support.answers import default_text
from tests.verdict.material import (
    OPTIONS,
    SYNTHESIS,
    fields_in_words,
    read,
    read_host_synthesis,
    reading,
    schema_for,
)

FORMATS = ["quick", "recommendation", "decision-lens", "verified", "best-answer", "prose"]
ASKS = [
    ReplySpec("vote", OPTIONS),
    ReplySpec("rank", candidates=("M001", "M002")),
    ReplySpec("options"),
    ReplySpec("judge"),
    SYNTHESIS,
]


def assert_strict(schema):
    """Only the keywords that OpenAI's strict mode and Anthropic both take."""
    assert set(schema) <= {"type", "properties", "required", "additionalProperties", "items", "enum"}
    if schema["type"] == "object":
        assert (schema["required"], schema["additionalProperties"]) == (list(schema["properties"]), False)
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        assert_strict(inner)


@pytest.mark.parametrize("ask", ASKS, ids=lambda ask: ask.kind)
def test_a_schema_is_strict_and_the_prompt_names_its_fields(ask):
    schema = schema_for(ask)
    assert_strict(schema)
    assert all(f'"{name}"' in fields_in_words(ask) for name in schema["properties"])


@pytest.mark.parametrize("ask", ASKS, ids=lambda ask: ask.kind)
def test_a_grammar_is_told_how_long_each_list_may_be(ask):
    counted = json.dumps(kind_named(ask.kind).counted_schema(ask))
    assert (
        counted.count('"maxItems"')
        == counted.count('"array"')
        == json.dumps(schema_for(ask)).count('"array"')
    )


@pytest.mark.parametrize(("kind", "empty", "said"), [("text", "", "Ship."), ("list", [], ["Ship."])])
def test_a_grammar_allows_no_empty_recommendation(kind, empty, said):
    ask = ReplySpec("synthesis", sections=(Section("path", "Path", kind=kind, role="recommendation"),))
    grammar = jsonschema.Draft202012Validator(kind_named("synthesis").counted_schema(ask))
    assert [grammar.is_valid({"sections": {"path": each}}) for each in (empty, said)] == [False, True]
    assert_strict(schema_for(ask))


def test_a_grammar_allows_no_empty_text():
    ask = ReplySpec("synthesis", sections=(Section("why", "Why"),))
    grammar = jsonschema.Draft202012Validator(kind_named("synthesis").counted_schema(ask))
    assert [grammar.is_valid({"sections": {"why": each}}) for each in ("", "No.")] == [False, True]


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_a_reply_that_fits_a_formats_schema_is_read(name, small):
    sections = load_format(name).sections
    ask = ReplySpec(
        "synthesis", OPTIONS, sections=sections, profile=profiles.SMALL if small else profiles.STANDARD
    )
    schema = schema_for(ask)
    assert all(next(iter(each["properties"])) == "choice" for each in schema.get("anyOf", [schema]))
    answer = read(ask, default_text("m", "", "M001", schema))
    assert list(answer.sections) == [section.id for section in sections]
    assert all(section.instruction in fields_in_words(ask) for section in sections)


@pytest.mark.parametrize("name", ["quick", "recommendation"])
def test_the_common_ending(name):
    titles = [section.title for section in load_format(name).sections]
    assert titles[-4:] == ["Recommended path", "Key tradeoffs", "Open questions", "Next action"]


def small_chair(choice, path):
    return {
        "choice": choice,
        "sections": {"agreed": ["Both want to see a rehearsal first."], "main-worry": "cost", "path": path},
    }


@pytest.mark.parametrize(
    ("leaders", "choice", "needs_reason"),
    [(("revise",), "revise", False), (("revise",), "reject", True), (("approve", "revise"), "revise", True)],
)
def test_a_small_chair_writes_a_reason_only_when_it_must(leaders, choice, needs_reason):
    validator = jsonschema.Draft202012Validator(
        schema_for(replace(SYNTHESIS, profile=profiles.SMALL, leaders=leaders))
    )
    reply = small_chair(choice, f"{choice.title()}, because of this")
    assert validator.is_valid(reply) != needs_reason
    assert validator.is_valid({**reply, "reason": "why"}) == needs_reason


def test_a_small_chair_answers_a_yes_or_no_question_with_yes_or_no():
    ask = ReplySpec(
        "synthesis", sections=(Section("go", "Go?", opens_with=("Yes", "No")),), profile=profiles.SMALL
    )
    validator = jsonschema.Draft202012Validator(schema_for(ask))
    assert validator.is_valid({"sections": {"go": "No, because nobody objects."}})
    assert not validator.is_valid({"sections": {"go": "There are no open questions."}})


def test_a_small_chair_can_only_recommend_what_it_chose():
    options = ("use C++ (v2.0)", "wait")
    ask = replace(SYNTHESIS, profile=profiles.SMALL, options=options, leaders=options[:1])
    validator = jsonschema.Draft202012Validator(schema_for(ask))
    assert validator.is_valid(small_chair(options[0], "Use C++ (v2.0), because it is fast."))
    assert not validator.is_valid(small_chair(options[0], "Wait, because it is early."))


KEYS = "text choice ranking options sections agreed main-worry path cites message quote fit points reason"


def nested(inner):
    return st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)


VALUES = st.recursive(
    st.sampled_from([None, True, 3, 1e400, "", "revise", "M001", "\ud800"]),
    nested,
)


@given(st.sampled_from(ASKS), st.dictionaries(st.sampled_from(KEYS.split()), VALUES))
def test_json_of_any_shape_is_read_or_refused_in_words(ask, fields):
    text = json.dumps({"choice": "revise", **fields})
    for reader in (lambda: read(ask, text), lambda: read_host_synthesis(SYNTHESIS, text, reading())):
        try:
            outcome = repr(reader())
        except Unreadable as error:
            outcome = error.problem
        assert outcome.encode()
