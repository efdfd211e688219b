import pytest

from council_flow.errors import LimitError, UsageError
from council_flow.spec.dealing import seat, take
from council_flow.spec.packs import builtin_pack


def packs(names):
    return tuple(map(builtin_pack, names.split("+")))


def taken(names, size):
    return take(packs(names), size, builtin_pack("strategy"))


def ids(personas):
    return " ".join(persona.id for persona in personas)


@pytest.mark.parametrize(
    ("names", "size", "expected"),
    [
        ("sales", 2, "enterprise-ae sales-engineer"),
        ("product+engineering", 3, "product-strategist systems-architect ux-lead"),
        ("ops+strategy", None, "operator strategist finance-lens people-lens customer-lens"),
        (
            "ops",
            7,
            "operator finance-lens people-lens risk-compliance execution-coach strategist customer-lens",
        ),
    ],
)
def test_seats_are_dealt_in_turn_then_drawn_from_strategy_with_no_id_twice(names, size, expected):
    assert ids(taken(names, size)) == expected


def test_no_size_seats_a_whole_pack_and_someone_from_each_pack_of_a_wide_mix():
    assert len(taken("plain", None)) == 12
    wide = "engineering+sales+support+product+growth+ops"
    assert "+".join(persona.pack for persona in taken(wide, None)) == wide


@pytest.mark.parametrize(
    ("names", "size", "message"),
    [
        ("ops", 10, "ops has 5 seats, and strategy adds 4\nhelp: use a size of 9 or less"),
        ("strategy", 6, "strategy has 5 seats\nhelp: use a size of 5 or less"),
        ("sales", 0, "seats nobody"),
        ("sales", 101, "limit of 100"),
    ],
)
def test_a_size_that_cannot_be_filled_is_refused(names, size, message):
    with pytest.raises(UsageError, match=message):
        taken(names, size)


def test_entries_amend_unseat_and_add():
    entries = {
        "api_partner": {"mission": "Speak for partners."},
        "systems-architect": {"addons": ("devils-advocate",)},
        "pragmatic-engineer": None,
        "product-engineer": {"model": "second"},
    }
    seats = seat(taken("engineering", 3), packs("engineering"), entries)
    assert ids(seats) == "systems-architect reliability-engineer api_partner product-engineer"
    originals = builtin_pack("engineering").personas
    assert (seats[0].addons, seats[0].mission) == (("devils-advocate",), originals[0].mission)
    assert (seats[3].model, seats[3].mission) == ("second", originals[4].mission)
    assert seats[2].name == "Api Partner"


def test_a_seat_drawn_from_strategy_can_be_amended():
    last = seat(taken("sales", 6), packs("sales"), {"strategist": {"model": "big"}})[-1]
    assert (last.pack, last.model) == ("strategy", "big")


def test_under_auto_an_entry_displaces_a_routed_seat_and_inherits_nothing():
    seats = seat(taken("sales", 2), (), {"enterprise-ae": {"model": "big"}, "buyer-cfo": {}})
    assert ids(seats) == "enterprise-ae sales-engineer buyer-cfo"
    assert [bool(persona.mission) for persona in seats] == [False, True, False]


def test_a_council_has_from_one_to_a_hundred_seats():
    assert len(seat((), (), {f"p{n}": {} for n in range(100)})) == 100
    with pytest.raises(LimitError, match="limit of 100"):
        seat((), (), {f"p{n}": {} for n in range(101)})
    with pytest.raises(UsageError, match="no seats"):
        seat(taken("sales", 1), packs("sales"), {"enterprise-ae": None})
