"""Pictures that do not fit one request together: too large ones are compressed, and too many are refused."""

import json
import random
import re
from pathlib import Path

import pytest
from PIL import Image

import council_flow
from council_flow import limits
from council_flow.journal.log import read_state
from tests.pictures.material import encoded, sent, write_picture
from tests.runner.councils import contents, turn_of, write_spec

ROOM = 60_000


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(limits, "SENT_PICTURE_BYTES", ROOM)


def write_photo(name, size=(240, 180)):
    """Write a picture of noise. At the default size, one fits the room and two do not."""
    noise = Image.frombytes("RGB", size, random.Random(name).randbytes(3 * size[0] * size[1]))
    Path(name).write_bytes(encoded(noise, Path(name).suffix[1:]))
    return name


def flags(*names):
    return [f"--context-file={name}" for name in names]


def sent_bytes(seen):
    return [image.fp.getvalue() for image in sent(seen)]


@pytest.mark.parametrize("seed", range(5))
def test_the_largest_are_compressed_until_all_fit(server, start, seed):
    draw = random.Random(seed)
    sizes = [(draw.randint(240, 400), draw.randint(240, 400)) for _ in range(draw.randint(2, 6))]
    photos = [
        write_photo(f"{n}.{draw.choice(['png', 'jpeg', 'webp'])}", size) for n, size in enumerate(sizes)
    ]
    result = start(write_spec("ab", ["one"]), *flags(write_picture(), *photos))
    assert result.status == "complete"
    assert result.stderr.count("has the largest compressed") == 1
    assert "has the largest compressed" in Path("run/report.md").read_text()

    stored = contents("run/pictures")
    assert len(stored) == 1 + 2 * len(photos)
    for seen in server.requests:
        assert sum(map(len, sent_bytes(seen))) <= ROOM
        small, *others = sent(seen)
        assert (small.format, small.size) == ("PNG", (64, 48))
        shapes = [image.width / image.height for image in others]
        assert shapes == pytest.approx([width / height for width, height in sizes], rel=0.02)
        attempt = json.loads(Path("run/attempts/one.a.1.json").read_text())
        assert [stored[name] for name in attempt["pictures"]] == sent_bytes(seen)


def test_pictures_that_just_fit_are_sent_as_they_are(server, start, monkeypatch):
    spec = write_spec("a", ["one"], context=[write_photo("a.jpeg"), write_photo("b.jpeg")])
    plan = council_flow.compile_spec(council_flow.load_spec(spec), "Why?")
    whole = [document.pictures[0].data for document in plan.context]
    monkeypatch.setattr(limits, "SENT_PICTURE_BYTES", sum(map(len, whole)))
    assert "compressed" not in start(spec).stderr
    assert sent_bytes(server.requests[0]) == whole


def test_a_prompt_with_few_of_them_loses_nothing(server, start):
    personas = {
        "a": {"model": "a", "context": [write_photo("a.jpeg")]},
        "b": {"model": "b", "context": [write_photo("b.jpeg"), write_photo("c.jpeg")]},
    }
    start(write_spec("ab", ["one"], personas=personas))
    plan = read_state(Path("run")).plan
    whole = {seat.id: [document.pictures[0].size for document in seat.persona.context] for seat in plan.seats}
    sizes = {turn_of(seen): list(map(len, sent_bytes(seen))) for seen in server.requests}
    assert sizes["one.a"] == whole["a"]
    assert sum(sizes["one.b"]) <= ROOM < sum(whole["b"])


def test_a_seat_s_own_picture_does_not_change_the_shared_copies(server, start):
    personas = {"a": {"model": "a", "context": [write_photo("own.jpeg")]}, "b": {"model": "b"}}
    start(write_spec("ab", ["one"], personas=personas), *flags(write_photo("a.jpeg"), write_photo("b.jpeg")))
    pictures = {turn_of(seen): sent_bytes(seen) for seen in server.requests}
    assert pictures["one.a"][:2] == pictures["one.b"]
    assert sum(map(len, pictures["one.a"])) <= ROOM


def test_a_refusal_for_the_window_gives_the_pictures_sizes(server, start):
    spec = write_spec("a", ["one"], models={"a": {"context_window": 2000}})
    refused = start(spec, *flags(write_picture(), write_photo("large.jpeg", (1400, 1400))))
    assert re.search(r"largest files are large.jpeg \(1,\d{3} KB\)", str(refused.error))


def test_a_call_reserves_for_the_pictures_as_they_are_sent(server, start, monkeypatch):
    photos = [write_photo(f"{number}.jpeg", (600, 600)) for number in range(2)]
    spec = write_spec("a", ["one"], every={"id": "openai:claude-sonnet-5-5"}, context=photos)
    start(spec)
    patches = sum(-(-image.width // 28) * -(-image.height // 28) for image in sent(server.requests[0]))
    monkeypatch.setattr(limits, "SENT_PICTURE_BYTES", 100 * ROOM)
    start(spec, to="whole")
    small, whole = (read_state(Path(run)).calls["one.a.1"] for run in ("run", "whole"))
    tokens_saved = (whole.start.reserved - small.start.reserved) * 1e6 / whole.model.price.input
    assert tokens_saved == pytest.approx(2 * 22 * 22 - patches, rel=0.05)


def test_a_later_run_knows_the_pictures_that_were_compressed(server, start, ask):
    spec = write_spec("a", ["one"], context=[write_photo("a.jpeg")])
    start(spec, *flags(write_photo("b.jpeg"), write_photo("c.jpeg")))
    server.requests.clear()
    assert ask("run", spec, "--reuse", "run", "-y").status == "complete"
    assert not server.requests

    plan = council_flow.open_run("run").follow_up("And?", context_file=["b.jpeg", write_photo("d.jpeg")])
    council_flow.Preview(plan).create("next")
    assert ask("advance", "--run-dir", "next", "-y").status == "complete"
    sizes = list(map(len, sent_bytes(server.requests[-1])))
    assert len(sizes) == 4 and sum(sizes) <= ROOM


@pytest.mark.parametrize("flag", ["--reuse", "--continue-as-debate"])
def test_an_earlier_run_s_pictures_count_towards_the_limit(server, start, ask, monkeypatch, flag):
    monkeypatch.setattr(limits, "PICTURES", 3)
    spec = write_spec("ab", ["one", "two"])
    start(spec, *flags(write_picture("a.png"), write_picture("b.png")))
    server.requests.clear()
    refused = ask("run", spec, flag, "run", "-y", *flags(write_picture("c.png"), write_picture("d.png")))
    assert "4 pictures, past the limit of 3" in refused.error["message"] and not server.requests
