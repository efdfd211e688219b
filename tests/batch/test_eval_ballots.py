"""`council eval` knows a ballot only through its kind and its outcome."""

import re
import sys
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from council_flow import load_spec
from council_flow.records.messages import Answer
from council_flow.replies import kind_named
from council_flow.replies.base import Ballot, Field
from council_flow.replies.outcome import tally_of
from tests.batch.conftest import is_chair, results, write_cases, write_spec
from tests.batch.test_eval import follow


class Guess(Ballot):
    """A kind that eval has never heard of: a whole number, with no options, right when it is near."""

    picks = True

    def ballot_fields(self, spec):
        return [Field("guess", {"type": "string"}, "a whole number.")]

    def read_ballot(self, spec, fields):
        return Answer(choice=fields["guess"])

    def count(self, poll):
        choices = {ballot.persona: ballot.answer.choice for ballot in poll.ballots}
        return replace(tally_of(choices, list(dict.fromkeys(choices.values()))), options=())

    def is_right(self, choice, expected, settings):
        return expected.isdigit() and abs(int(choice) - int(expected)) <= settings["within"]


@pytest.fixture
def guessing(monkeypatch, server):
    def load(*arguments, **names):
        spec = load_spec(*arguments, **names)
        round_ = replace(spec.rounds[0], ballot="guess", ballot_settings={"within": 2})
        return replace(spec, rounds=(round_,), options=())

    def script(seen):
        guess = "90" if re.search("Member 1|Ann", seen.prompt) else "41"
        return None if is_chair(seen) else {"text": "It feels right.", "guess": guess}

    monkeypatch.setitem(sys.modules, "council_flow.replies.guess", SimpleNamespace(KIND=Guess()))
    monkeypatch.setattr("council_flow.cli.plan_flags.load_spec", load)
    server.script = script
    yield
    kind_named.cache_clear()


@pytest.mark.parametrize("flags", [(), ("-m", "chair=host")])
def test_every_arm_is_asked_and_marked_by_the_council_s_kind_of_ballot(batch, guessing, flags):
    write_cases(1, expect="42")
    assert batch(*flags, command="eval").exit_code == 0
    row = results()["c0"]
    assert (row["options"], row["expect"]) == ([], "42")
    assert {name: (arm["choice"], arm["right"]) for name, arm in row["arms"].items()} == {
        "one-call": ("90", False),
        "vote": ("41", True),
        "opening": ("41", True),
        "council": ("41", True),
    }


def test_an_expected_answer_that_no_ballot_could_match_is_refused(batch, guessing, server):
    write_cases(1, expect="many")
    assert "expect 'many' is no answer for `ballot: guess`" in batch(command="eval").stderr
    assert not server.requests


def test_a_round_without_a_quorum_gives_no_answer(batch, server):
    write_cases(1, expect="yes")
    server.script = follow([("y??", "y", "y??")])
    batch(command="eval", spec=write_spec("unchaired", "output: {model: host}"))
    arms = results()["c0"]["arms"]
    assert {name: arm["choice"] for name, arm in arms.items()} == {
        "one-call": "yes",
        "vote": None,
        "opening": None,
        "council": None,
    }
    assert all(arms[name]["failure"] for name in ("vote", "opening", "council"))
