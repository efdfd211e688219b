"""A field that is added to a record shows in `diff`, with no change to it."""

import pytest
from msgspec import defstruct
from msgspec.structs import asdict, replace

from council_flow import compile_spec, load_spec
from council_flow.diff.settings import changed_settings


def with_mood(record, mood):
    """The record as a later release might define it, with one more field."""
    kind = KINDS.setdefault(type(record), defstruct("Later", [("mood", object, None)], bases=(type(record),)))
    return kind(**asdict(record), mood=mood)


def first(records, change):
    return (change(records[0]), *records[1:])


def in_round(plan, add):
    return replace(plan, unrolled=first(plan.unrolled, lambda step: replace(step, round=add(step.round))))


def in_persona(plan, add):
    return replace(plan, seats=first(plan.seats, lambda seat: replace(seat, persona=add(seat.persona))))


def in_model(plan, add):
    return replace(plan, chair=first(plan.chair, add))


def in_format(plan, add):
    return replace(plan, format=add(plan.format))


def in_section(plan, add):
    return in_format(plan, lambda format_: replace(format_, sections=first(format_.sections, add)))


KINDS = {}
PLACES = {
    # record: how to change it inside a plan, and its area and key in a diff
    "plan": (lambda plan, add: add(plan), "settings", "mood"),
    "round": (in_round, "rounds", "mood"),
    "persona": (in_persona, "seats", "mood"),
    "model": (in_model, "models", "mood"),
    "format": (in_format, "settings", "output.format.mood"),
    "section": (in_section, "sections", "mood"),
}


@pytest.fixture(params=PLACES)
def place(request):
    change, *names = PLACES[request.param]
    plan = compile_spec(load_spec("quick"), "Ship it?", model="openai:m")
    return *(change(plan, lambda record, m=mood: with_mood(record, m)) for mood in ("calm", "grim")), *names


def test_diff_shows_a_new_field(place):
    before, after, area, key = place
    found = [(each.area, each.key, each.before, each.after) for each in changed_settings(before, after)]
    assert found == [(area, key, "calm", "grim")]
