"""What pictures are estimated to cost, and that the cap holds with them."""

import math
import random
import shutil

import pytest
from msgspec.structs import replace

import council_flow
from council_flow.records.pictures import Picture
from council_flow.records.spec import Model
from council_flow.vision import tokens_of
from tests.pictures.material import sent, write_picture
from tests.runner.councils import OPTIONS, TOPIC, events, write_spec
from tests.runner.test_cap import SHAPES, Greedy


def input_tokens(model, *names):
    spec = council_flow.load_spec(write_spec("a", ["one"], models={"a": {"id": model}}))
    plan = council_flow.compile_spec(spec, TOPIC, context_file=names)
    return council_flow.Preview(plan).estimate().to_dict()["rounds"][0]["input_tokens"]


@pytest.mark.parametrize(
    ("model", "size", "tokens"),
    [
        ("anthropic:claude-sonnet-5-5", (1000, 1000), 1296),
        ("bedrock:us.anthropic.claude-sonnet-5-5", (1920, 1080), 2691),
        ("anthropic:claude-haiku-4-5", (1920, 1080), 1568),
        ("openai:gpt-4o", (1024, 1024), 765),
        ("openai:gpt-4o-mini", (1024, 1024), 25_501),
        ("openai:gpt-5.1", (1000, 2000), 910),
        ("openai:gpt-4.1-mini", (1024, 1024), 1659),
        ("openrouter:openai/gpt-6-luna", (1024, 1024), 1229),
        ("gemini:gemini-2.5-flash", (960, 540), 1548),
        ("gemini:gemini-3.5-flash", (10, 10), 1120),
    ],
)
def test_an_estimate_follows_the_maker_s_rule(model, size, tokens):
    more = input_tokens(model, write_picture(size=size)) - input_tokens(model)
    assert 25 < more - tokens < 45  # the words that name the picture


@pytest.mark.parametrize(
    ("model", "size", "documented"),
    [
        ("gemini:gemini-2.0-flash", (1024, 1024), 1290),
        ("gemini:gemini-2.5-flash", (700, 700), 2048),
        ("azure:gpt-41-mini", (1024, 1024), 1659),
        ("azure:gpt-4-1-nano", (1024, 1024), 2520),
        ("azure:gpt-5-2", (1024, 1024), 1229),
        ("azure:gpt-54", (1024, 1024), 1229),
        ("azure:gpt-4omini", (1024, 1024), 25_501),
        ("azure:support-bot", (1024, 1024), 25_501),
    ],
)
def test_no_less_is_reserved_than_the_maker_documents(model, size, documented):
    assert tokens_of(Model(model), [Picture("", "image/png", *size, 1)]).most >= documented


@pytest.mark.parametrize(
    ("model", "most"),
    [
        (Model("openai:support-bot"), 25_565),
        (Model("anthropic:support-bot"), 25_565),
        (Model("openrouter:support-bot", base_url="http://127.0.0.1:4000/v1"), 25_565),
        (Model("openrouter:qwen/qwen3-vl"), 8_064),
        (Model("ollama:qwen3-vl", base_url="http://127.0.0.1:4000"), 8_064),
    ],
)
def test_a_name_that_a_gateway_may_have_given_reserves_the_dearest_rule(model, most):
    assert tokens_of(model, [Picture("", "image/png", 1024, 1024, 1)]) == (1369, 1369, most)


def test_a_picture_counts_against_the_window(server, start):
    spec = write_spec("a", ["one"], models={"a": {"context_window": 2000}})
    refused = start(spec, "--context-file", write_picture(size=(1400, 1400)))
    assert "do not fit the 2,000-token window" in refused.error["message"] and not server.requests
    assert start(spec, "--context-file", write_picture()).status == "complete"


RULES = {
    "claude-sonnet-5-5": lambda width, height: math.ceil(width / 28) * math.ceil(height / 28) + 3,
    "gpt-4o-mini": lambda width, height: 2833 + 5667 * 4,
    "gpt-6-luna": lambda width, height: math.ceil(math.ceil(width / 32) * math.ceil(height / 32) * 1.2),
    "unknown": lambda width, height: 2833 + 5667 * 4,  # A gateway's name for gpt-4o-mini.
}


class GreedyForPictures(Greedy):
    """It also charges each picture at the most that its model's rule allows."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.for_pictures = []

    def __call__(self, seen):
        response = super().__call__(seen)
        tokens = sum(RULES[seen.model](*image.size) for image in sent(seen))
        if response.usage:
            response.usage = replace(response.usage, input=response.usage.input + tokens)
        if response.status in (200, 502):
            self.for_pictures.append(tokens * self.prices[seen.model]["input"] / 1e6)
        return response


@pytest.mark.parametrize("name", RULES)
def test_spending_never_passes_the_cap(server, name):
    price = {"input": 10, "output": 1}
    pictures = [write_picture(f"{number}.png", size=(1000, 1000)) for number in range(3)]
    one_call = 3 * RULES[name](1000, 1000) * price["input"] / 1e6 + 0.02
    personas = {"a": {"model": "a", "context": pictures[2:]}, "b": {"model": "b"}}
    every = {"id": f"openai:{name}", "price": price}
    closest = []
    for seed, shape in enumerate(SHAPES):
        dice = random.Random(seed)
        server.script = greedy = GreedyForPictures(seed, {name: price})
        spec = write_spec("ab", shape, options=OPTIONS, every=every, personas=personas, context=pictures[:2])
        shutil.rmtree("run", ignore_errors=True)
        run = council_flow.Preview(council_flow.compile_spec(council_flow.load_spec(spec), TOPIC)).create(
            "run"
        )
        max_usd = 0
        for _ in range(4):
            max_usd += dice.uniform(0.5, 2) * one_call
            run.advance(confirm=True, max_usd=max_usd)
            spent = sum(greedy.charges) + sum(greedy.for_pictures)
            assert spent <= max_usd
            closest.append(spent / max_usd)
        reserved = {event["attempt"]: event["reserved"] for event in events("call-started")}
        assert all(event.get("usd", 0) <= reserved[event["attempt"]] for event in events("call-ended"))
    assert max(closest) > 0.6, "no case came near its cap"
