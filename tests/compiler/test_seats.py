"""Who is seated, and which model serves them."""

import pytest

from council_flow import compile_spec, load_spec
from tests.compiler.councils import as_json, dry, refusal, write

ROUNDS = [{"id": "a"}]


@pytest.fixture(autouse=True)
def packs():
    write("red.yaml", personas={name: {"mission": f"RED {name}"} for name in ("r1", "r2", "r3", "operator")})
    write("blue.yaml", personas={"b1": {}, "b2": {}})


def seats(topic="t", options=None, **keys):
    plan = compile_spec(load_spec(write(rounds=ROUNDS, **keys)), topic, **(options or {}))
    return {seat.id: seat.persona for seat in plan.seats}


def test_size_takes_the_first_seats_after_the_specs_are_merged():
    write("base.yaml", pack="red.yaml", size=3, rounds=ROUNDS)
    assert list(seats(extends="base.yaml")) == ["r1", "r2", "r3"]
    assert list(seats(extends="base.yaml", size=2)) == ["r1", "r2"]
    assert list(seats(extends="base.yaml", options={"size": 1})) == ["r1"]
    assert list(seats(extends="base.yaml", options={"pack": "blue.yaml", "size": 2})) == ["b1", "b2"]


def test_an_id_of_the_pack_amends_its_seat_and_seats_it_if_need_be():
    seated = seats(pack="red.yaml", size=2, personas={"r3": {"name": "Three"}, "r1": {"name": "One"}})
    assert [(p.name, p.mission) for p in seated.values()] == [
        ("One", "RED r1"),
        ("R2", "RED r2"),
        ("Three", "RED r3"),
    ]


def test_null_unseats_with_no_refill_and_another_id_adds_a_seat():
    assert list(seats(pack="red.yaml", size=2, personas={"r1": None})) == ["r2"]
    assert list(seats(pack="red.yaml", size=2, personas={"z": {}, "y": {}})) == ["r1", "r2", "z", "y"]


def test_under_auto_an_entry_adds_a_seat_and_displaces_a_routed_one():
    routed = seats(pack="auto", size=3)
    first = next(iter(routed))
    seated = seats(pack="auto", size=3, personas={first: {"name": "Mine"}, "extra": {}})
    assert set(seated) == {*routed, "extra"}
    assert routed[first].mission
    assert (seated[first].name, seated[first].mission) == ("Mine", "")


def test_a_size_above_the_pack_draws_on_strategy_and_seats_no_id_twice():
    strategy = list(seats(pack="strategy"))
    seated = seats(pack="red.yaml", size=8)
    assert list(seated) == ["r1", "r2", "r3", "operator", *(id for id in strategy if id != "operator")]
    assert seated["operator"].mission == "RED operator"


def test_a_mix_takes_from_each_pack_in_turn():
    assert list(seats(pack="red.yaml+blue.yaml", size=4)) == ["r1", "b1", "r2", "b2"]


def test_use_starts_from_a_pack_s_persona():
    seated = seats(personas={"mine": {"use": "red.yaml/r2", "name": "Mine"}})
    assert (seated["mine"].name, seated["mine"].mission) == ("Mine", "RED r2")


@pytest.mark.parametrize("name", ["chair", "default"])
def test_chair_and_default_are_not_persona_ids(council, name):
    assert "reserved" in refusal(council("plan", write(rounds=ROUNDS, personas={name: {}})))


@pytest.mark.parametrize("size", [3, 7])
def test_with_no_topic_auto_is_strategy_and_says_so(council, size):
    path = write(rounds=ROUNDS, pack="auto", size=size)
    shown = as_json(council("plan", path, "--json"))
    assert (shown["pack"], len(shown["seats"])) == ("strategy", size)
    assert "no topic" in council("plan", path).stdout


def test_the_routed_pack_is_named_once_with_its_reason(council):
    outcome = council("run", write(rounds=ROUNDS, pack="auto"), "Shard the Postgres database?", "--dry-run")
    assert outcome.stderr.count("engineering") == 1
    assert "postgres" in outcome.stderr.lower()


@pytest.mark.parametrize(("models", "expected"), [("", 3), ("a", 3), ("a b", 2), ("a b c d", 4)])
def test_size_models_gives_a_seat_per_default_model(models, expected):
    options = {"model": [f"openai:{name}" for name in models.split()]}
    assert len(seats(pack="plain", size="models", options=options)) == expected


def test_add_ons_stack_in_one_prompt_and_add_no_seat(council):
    addons = {name: {"instruction": f"ADDON-{name}"} for name in "xy"}
    path = write(rounds=ROUNDS, addons=addons, personas={"ann": {"addons": ["x"]}, "bob": {}})
    planned = dry(council, path, "t", "--addon", "ann=y", "--addon", "ann=x")
    assert list(planned) == ["a.ann", "a.bob", "synthesis"]
    assert [planned["a.ann"]["prompt"].count(f"ADDON-{name}") for name in "xy"] == [1, 1]
    assert "ADDON" not in planned["a.bob"]["prompt"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--addon", "nobody=budget-hawk"], "has no seat"),
        (["--addon", "ann=nothing"], "unknown add-on"),
        (["--size", 2], "no pack"),
        (["--pack", "plain", "--size", 0], "1 to 100"),
        (["--pack", "plain", "--size", 101], "1 to 100"),
        (["--pack", "blue.yaml", "--size", 50], "cannot be filled"),
        (["--pack", "faulty.yaml"], "faulty.yaml:5:7: error[unknown-addon]"),
        (["--model", "nobody=openai:x"], "no alias or persona"),
        (["--model", "gpt-5"], "unknown model"),
        (["--model", "ann="], "unknown model"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(council, flags, cause):
    write("faulty.yaml", personas={"p": {"addons": ["nothing"]}})
    path = write(rounds=ROUNDS, personas={"ann": {}})
    assert cause in refusal(council("run", path, "t", "--dry-run", *flags))


def cast(council, *flags, personas=None, **keys):
    """Each member's model and fallbacks, without the provider."""
    path = write(rounds=ROUNDS, personas=personas or {"ann": {}, "bob": {}, "cy": {}}, **keys)
    shown = as_json(council("plan", path, "--json", *(word for flag in flags for word in ("-m", flag))))
    chains = (">".join([each["model"], *each["fallback"]]) for each in (*shown["seats"], shown["chair"]))
    return " ".join(chains).replace("openai:", "")


def test_the_default_is_the_flag_then_the_spec_then_the_variable_then_local(council, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert cast(council) == " ".join(["local:smollm3"] * 4)
    monkeypatch.setenv("COUNCIL_MODEL", "openai:env")
    assert cast(council) == "env env env env"
    assert cast(council, models={"default": "openai:s"}) == "s s s s"
    assert cast(council, "openai:f", models={"default": "openai:s"}) == "f f f f"


def test_a_default_list_is_dealt_to_the_seats_that_name_no_model_and_its_first_chairs(council):
    personas = {"ann": {}, "bob": {"model": "openai:own"}, "cy": {}, "di": {"model": "default"}}
    models = {"default": ["one", "openai:2"], "one": "openai:1"}
    assert cast(council, personas=personas, models=models) == "1 own 2 1 1"
    assert cast(council, "openai:x", "one", personas=personas, models=models) == "x own 1 x x"


def test_the_flag_replaces_the_whole_default_entry():
    default = {"id": "openai:s", "fallback": ["openai:f"], "price": {"input": 1, "output": 2}}
    loaded = load_spec(write(rounds=ROUNDS, personas={"ann": {}}, models={"default": default}))
    assert [(m.id, bool(m.price)) for m in compile_spec(loaded, "t").models] == [
        ("openai:s", True),
        ("openai:f", False),
    ]
    assert [(m.id, m.price) for m in compile_spec(loaded, "t", model="openai:s").models] == [
        ("openai:s", None)
    ]


def test_name_equals_id_sets_an_alias_else_a_persona_or_the_chair(council):
    keys = {
        "personas": {"ann": {}, "bob": {"model": "ann"}, "cy": {}},
        "models": {"default": {"id": "openai:d", "fallback": ["ann"]}, "ann": "openai:a"},
    }
    assert cast(council, **keys) == "d>a a d>a d>a"
    assert cast(council, "ann=openai:x", **keys) == "d>x x d>x d>x"
    assert cast(council, "cy=openai:x", **keys) == "d>a a x d>a"
    assert cast(council, "chair=ann", **keys) == "d>a a d>a a"
    assert cast(council, "default=openai:x", **keys) == "x a x x"
    assert cast(council, "openai:ft=1", **keys) == "ft=1 a ft=1 ft=1"


def test_output_model_chairs_until_the_flag_names_the_chair(council):
    assert cast(council, "openai:x", output={"model": "openai:c"}) == "x x x c"
    assert cast(council, "openai:x", "chair=openai:y", output={"model": "openai:c"}) == "x x x y"


def test_fallbacks_are_followed_depth_first_and_each_once(council):
    models = {
        "default": {"id": "openai:d", "fallback": ["second", "openai:3", "openai:4"]},
        "second": {"id": "openai:2", "fallback": ["openai:4"]},
    }
    assert cast(council, personas={"ann": {}}, models=models) == "d>2>4>3 d>2>4>3"
    assert "host" in refusal(council("plan", "spec.yaml", "-m", "second=host"))
