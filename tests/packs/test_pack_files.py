import json

import jsonschema
import pytest
import yaml

from council_flow.resources import builtin_path
from council_flow.spec.packs import builtin_pack, builtin_packs

ROUTED = ["engineering", "sales", "support", "product", "growth", "ops", "strategy"]


@pytest.mark.parametrize("name", [*ROUTED, "security", "plain"])
def test_a_pack_file_fits_the_schema(name):
    schema = json.loads(builtin_path("schemas", "pack.schema.json").read_bytes())
    jsonschema.validate(yaml.safe_load(builtin_path("specs", "packs", f"{name}.yaml").read_bytes()), schema)


@pytest.mark.parametrize("name", [*ROUTED, "security"])
def test_five_briefs_fit_the_prompt_and_cover_every_concern(name):
    personas = builtin_pack(name).personas
    assert len(personas) == 5
    assert any("execution" in persona.grounded_in for persona in personas[:3])
    assert {need for persona in personas for need in persona.grounded_in} == {"execution", "customer", "risk"}
    for persona in personas:
        assert persona.mission.index(".") == len(persona.mission) - 1
        for phrase in (persona.optimizes_for, persona.distrusts):
            assert phrase[0].islower() and not phrase.endswith(".")


def test_plain_members_have_no_brief():
    assert {(p.mission, p.optimizes_for, p.distrusts) for p in builtin_pack("plain").personas} == {
        ("", "", "")
    }


def test_only_routed_packs_have_keywords():
    assert {pack.name for pack in builtin_packs() if pack.keywords} == set(ROUTED)


@pytest.mark.parametrize("name", ROUTED)
def test_no_term_has_two_weights_in_a_pack(name):
    terms = [term.strip() for line in builtin_pack(name).keywords for term in line.split(",")]
    assert sorted(terms) == sorted(set(terms))
