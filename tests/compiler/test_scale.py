"""The work grows no faster than the prompts do. It is counted, so that a busy machine changes nothing."""

import cProfile
import pstats

import pytest

from council_flow import compile_spec, load_spec
from council_flow.plan.graph import turn_graph
from tests.compiler.councils import dry, spec


def seats(number):
    return " ".join(f"s{index}" for index in range(number))


@pytest.mark.parametrize("order", ["parallel", "sequential"])
def test_there_is_no_edge_per_pair_of_turns(order):
    plan = compile_spec(load_spec(spec([{"id": "r", "repeat": 10, "order": order}], seats(100))), "t")
    assert len(plan.turns) == 1001
    assert turn_graph(plan).number_of_edges() < 3 * len(plan.turns)


@pytest.mark.parametrize(
    ("keys", "small", "large"),
    [
        ({}, (4, 4), (24, 4)),
        ({"anonymous": True, "order": "sequential"}, (4, 4), (24, 4)),
        ({"sees": "none"}, (2, 20), (2, 200)),
        ({"sees": "previous"}, (2, 20), (2, 200)),
    ],
)
def test_function_calls_per_byte_of_prompt_do_not_grow(council, keys, small, large):
    def calls_per_byte(personas, passes):
        path = spec([{"id": "r", "repeat": passes, **keys}], seats(personas))
        with cProfile.Profile() as profile:
            planned = dry(council, path, "t")
        return pstats.Stats(profile).total_calls / sum(len(turn["prompt"]) for turn in planned.values())

    calls_per_byte(*small)  # Imports and compiles templates.
    assert calls_per_byte(*large) < 1.5 * calls_per_byte(*small)
