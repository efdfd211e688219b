"""A synthesis as a person or an agent writes it."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from council_flow.records.replies import ReplySpec, Unreadable
from tests.verdict.material import PATH, SYNTHESIS, claim, read_host_synthesis, reading, synthesis

NO_VOTE = replace(SYNTHESIS, options=())
BODY = """Choice: revise

{}
- It locks: M001 "locks the orders table", [M002] “locks the orders table”.

{}
Cost [M003].

{}
Split the change.
"""
TITLES = ("Agreed points", "Main worry", "Recommended path")


def read(text, ask=SYNTHESIS):
    return read_host_synthesis(ask, text, reading())


def texts(answer):
    return {section: [item.text for item in claims] for section, claims in answer.sections.items()}


@pytest.mark.parametrize(
    "style", ["## {}", "# {} #", "**{}**", "**{}:**", "__{}__:", "{}:", "### 2. **{}**", "{}\n---"]
)
@pytest.mark.parametrize("case", [str, str.upper])
def test_titles_as_people_write_them(style, case):
    answer, warnings = read(
        BODY.format(*(style.format(case(title)) for title in TITLES)).replace("\n", "\r\n")
    )
    assert (answer.choice, warnings) == ("revise", [])
    assert [claims[0].support for claims in answer.sections.values()] == ["quoted", "cited", None]
    assert texts(answer)["path"] == ["Split the change."]


@pytest.mark.parametrize(
    "ballot",
    [
        "Choice: Reject\nReason: Too risky.",
        "**Choice:** reject\n\n**Reason**: Too risky.",
        "## Choice\n\n`reject`\n\n## Reason\n\nToo risky.",
        "**Choice: reject**\nReason: Too risky.",
    ],
)
@pytest.mark.parametrize("layout", ["{}\n\n**Recommended path:** Stop.", "## Recommended path\nStop.\n\n{}"])
def test_the_choice_and_its_reason(ballot, layout):
    answer, _ = read(layout.format(ballot))
    assert (answer.choice, answer.text, texts(answer)) == ("reject", "Too risky.", {"path": ["Stop."]})


def test_a_reason_line_inside_a_section_stays_there():
    answer, _ = read(
        "Choice: revise\n## Recommended path\nSplit it.\nReason: it locks.\n## Main worry\nCost."
    )
    assert texts(answer)["path"] == ["Split it.\nReason: it locks."]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("## Recommended path\nI choose revise.", "needs a line `Choice: OPTION`"),
        ("Choice: reject\n## Recommended path\nStop.", "`Reason:` line"),
        ("Choice: revise\nChoice: approve\n## Recommended path\nGo.", "several different"),
        ("Choice: revise", "says nothing"),
        pytest.param("Choice: revise\n" + "- - - a\n" * 5000, "limit of 5,000 lines", id="too-long"),
        ('{"choice": "revise", "sections": {', "not valid"),
    ],
)
def test_what_is_refused(text, problem):
    with pytest.raises(Unreadable, match=problem):
        read(text)


def test_warnings_name_absent_sections_and_false_ids():
    answer, warnings = read(
        "Hello.\n## Main worry\nSee [M042].\n### Detail\nMore.\n## Appendix\nRaw data.", NO_VOTE
    )
    assert texts(answer) == {
        "main-worry": ["See [M042].\n### Detail\nMore."],
        "_other": ["Hello.\n## Appendix\nRaw data."],
    }
    assert warnings == [
        'the section "Agreed points" is absent',
        'in "Main worry": M042 does not exist',
        'the section "Recommended path" is absent',
        'text outside the sections is kept under "Other remarks"',
    ]


def test_lists_keep_nested_items_code_and_the_overflow():
    text = "## Agreed points\n1. One\n   - nested\n2. Two\nwrapped\n```\n## Main worry\n- x\n```\n\nThree."
    answer, warnings = read(text, NO_VOTE)
    assert texts(answer) == {
        "agreed": ["One\n   - nested", "Two\nwrapped\n```\n## Main worry\n- x\n```", "Three."]
    }
    assert '"Agreed points" asks for at most 2; all 3 are kept' in warnings


@pytest.mark.parametrize("fence", ["````\n```\n## Main worry\n````", "~~~\n```\n## Main worry\n~~~"])
def test_a_fence_ends_only_at_its_own_mark(fence):
    answer, _ = read(f"## Agreed points\n• One\n{fence}\n• Two\n## Recommended path\nGo.", NO_VOTE)
    assert texts(answer) == {"agreed": [f"One\n{fence}", "Two"], "path": ["Go."]}


def test_none_is_an_empty_list_and_no_claim():
    assert texts(read("## Agreed points\nNone.\n## Recommended path\nGo.", NO_VOTE)[0])["agreed"] == []


@pytest.mark.parametrize(
    "text",
    [
        '[M001] "roll it back" [M003] "a new dashboard"',
        '"roll it back" (M001), "a new dashboard" (M003)',
        '[M001: "roll it back"] but M003 says "a new dashboard", and the "so-called fix" is none',
    ],
)
def test_each_quotation_goes_with_its_id(text):
    (worry,) = read(f"## Main worry\n{text}", NO_VOTE)[0].sections["main-worry"]
    assert [(q.message, q.text) for q in worry.quotes] == [
        ("M001", "roll it back"),
        ("M003", "a new dashboard"),
    ]


def test_a_format_of_one_section_needs_no_title():
    answer, warnings = read("# Verdict\nGo ahead.", ReplySpec("synthesis", sections=(PATH,)))
    assert (texts(answer), warnings) == ({"path": ["# Verdict\nGo ahead."]}, [])


@pytest.mark.parametrize("wrapper", ["{}", "```json\n{}\n```"])
def test_json_serves_too(wrapper):
    written = synthesis(main_worry=claim("Cost.", ("M003", "5,000 dollars a month")))
    answer, warnings = read(wrapper.format(json.dumps(written, indent=2)))
    assert (answer.sections["main-worry"][0].support, warnings) == ("quoted", [])


LINES = [
    "",
    "## Main worry",
    "**Agreed points**",
    "## Aside",
    "```",
    "Recommended path: @",
    "- @",
    "  - @",
    "@",
    "# @",
]


@given(st.lists(st.sampled_from([*LINES, "Reason: @", "## Reason", "---"]), max_size=12))
def test_no_word_is_ever_lost(lines):
    text = "\n".join(line.replace("@", f"<{number}>") for number, line in enumerate(lines))
    answer, _ = read(f"Choice: revise\nHello.\n{text}")
    kept = answer.text + str(texts(answer))
    assert all(kept.count(f"<{number}>") == 1 for number, line in enumerate(lines) if "@" in line)


@given(st.lists(st.sampled_from([*LINES, "Choice:", "## Choice", "revise", "{", '"sections"', "**", ":"])))
def test_any_text_is_read_or_refused_in_words(lines):
    with contextlib.suppress(Unreadable):
        assert read("\n".join(lines))[0].choice == "revise"
