"""A field that is added to a record shows in `diff`, and stops a batch, with no change to either."""

from dataclasses import field, make_dataclass, replace

import pytest

from council_flow import UsageError, compile_spec, load_spec
from council_flow.batch.resume import current_wording, require_same
from council_flow.diff.settings import changed_settings


def with_mood(record, mood):
    """The record as a later release might define it, with one more field."""
    new_field = ("mood", object, field(default=None))
    kind = KINDS.setdefault(
        type(record), make_dataclass("Later", [new_field], bases=(type(record),), frozen=True)
    )
    return kind(**{name: getattr(record, name) for name in record.__dataclass_fields__}, mood=mood)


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
    # record: how to change it inside a plan, its area and key in a diff, and its name in a refusal
    "plan": (lambda plan, add: add(plan), "settings", "mood", "mood"),
    "round": (in_round, "rounds", "mood", "rounds"),
    "persona": (in_persona, "seats", "mood", "seats"),
    "model": (in_model, "models", "mood", "models"),
    "format": (in_format, "settings", "output.format.mood", "output format"),
    "section": (in_section, "sections", "mood", "output format"),
}


@pytest.fixture(params=PLACES)
def place(request):
    change, *names = PLACES[request.param]
    plan = compile_spec(load_spec("quick"), "Ship it?", model="openai:m")
    return *(change(plan, lambda record, m=mood: with_mood(record, m)) for mood in ("calm", "grim")), *names


def test_diff_shows_a_new_field(place):
    before, after, area, key, _ = place
    found = [(each.area, each.key, each.before, each.after) for each in changed_settings(before, after)]
    assert found == [(area, key, "calm", "grim")]


def test_a_batch_checks_a_new_field(place):
    before, after, _, _, name = place
    assert require_same(before, before, [current_wording()]) is False
    with pytest.raises(UsageError, match=f"its {name} changed"):
        require_same(before, after, [current_wording()])
