import dataclasses
from dataclasses import field

import pytest

from council_flow.frozen import frozen


def declared(decorator):
    @decorator
    class Record:
        name: str
        secret: str = field(default="", repr=False)
        note: str = field(default="", compare=False)
        settings: dict = field(default_factory=dict, hash=False)

    return Record


@pytest.mark.parametrize("changed", [{}, {"name": "b"}, {"secret": "s"}, {"note": "n"}, {"settings": {1: 2}}])
def test_a_frozen_record_compares_hashes_and_prints_as_a_frozen_dataclass_does(changed):
    def behaviour(record):
        first = record("a")
        second = dataclasses.replace(first, **changed)
        return first == second, hash(first) == hash(second), repr(second), first == declared(frozen)("a")

    assert behaviour(declared(frozen)) == behaviour(declared(dataclasses.dataclass(frozen=True)))


def test_a_frozen_record_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        declared(frozen)("a").name = "b"
