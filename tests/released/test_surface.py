"""Everything that the first release offered is still offered. `surface.json` lists it."""

import json

import pytest

from tests.released import surface
from tests.released.stage import HERE

RELEASED = json.loads((HERE / "surface.json").read_text())
TODAY = {
    "commands": lambda server: surface.commands(),
    "python": lambda server: surface.python(),
    "mcp": lambda server: surface.mcp(),
    "schemas": lambda server: surface.schemas(),
    "built_ins": lambda server: surface.built_ins(RELEASED["built_ins"]),
    "outputs": surface.outputs,
    "templates": lambda server: surface.templates(server, RELEASED["template_names"]),
}
RELAXED = {("estimate", "requires ['spec', 'topic']"): "requires ['spec']"}
"""Arguments that were required and no longer are, which breaks no caller."""


@pytest.mark.parametrize("part", TODAY)
def test_nothing_released_is_gone(part, server, specs):
    today = TODAY[part](server)
    gone = [
        f"{subject}: {fact}"
        for subject, facts in RELEASED[part].items()
        for fact in facts
        if RELAXED.get((subject, fact), fact) not in today.get(subject, ())
    ]
    assert not gone, "\n".join(gone)
