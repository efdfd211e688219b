"""What becomes of a picture's file, as people really save one."""

import io
import random
from pathlib import Path

import pytest
from PIL import Image

import council_flow
from council_flow import limits
from council_flow.sources.readers.pdf_inspection import Inspector
from tests.pictures.material import BLUE, RED, claiming, colour_at, data_url, encoded, scan, write_picture
from tests.sources.material import sample

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def compiled(*names, **options):
    spec = council_flow.load_spec("quick")
    return council_flow.compile_spec(spec, "Why?", model="openai:m", context_file=names, **options)


def read(data, name="shot.png"):
    Path(name).write_bytes(data)
    plan = compiled(name)
    (picture,) = plan.context[0].pictures
    image = Image.open(io.BytesIO(picture.data))
    assert (image.size, image.mode) == ((picture.width, picture.height), "RGB")
    return image, picture.data, " ".join(plan.notices)


def halves(mode, left, right):
    image = Image.new(mode, (40, 20), right)
    image.paste(Image.new(mode, (20, 20), left))
    return image


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
def test_a_photograph_is_turned_upright_and_loses_its_metadata(file_format):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "PRIVATE author"
    metadata = {"exif": exif, "comment": b"PRIVATE", "xmp": b"PRIVATE", "icc_profile": b"PRIVATE" * 30}
    image, data, _ = read(encoded(halves("RGB", RED, BLUE), file_format, **metadata), "lies.gif")
    assert (image.size, colour_at(image), colour_at(image, (0, 39))) == ((20, 40), RED, BLUE)
    assert b"PRIVATE" not in data and not image.getexif() and "icc_profile" not in image.info


@pytest.mark.parametrize(
    ("image", "file_format", "left", "right"),
    [
        (halves("RGBA", (0, 0, 0, 255), (0, 0, 0, 0)), "PNG", BLACK, WHITE),
        (halves("RGBA", (255, 255, 255, 255), (255, 255, 255, 0)), "WEBP", WHITE, BLACK),
        (halves("RGBA", (0, 0, 0, 255), (0, 0, 0, 0)), "GIF", BLACK, WHITE),
        (halves("LA", (0, 0), (0, 0)), "PNG", WHITE, WHITE),
        (halves("CMYK", (0, 255, 255, 0), (0, 0, 0, 0)), "JPEG", RED, WHITE),
        (halves("I;16", 5_000, 60_000), "PNG", BLACK, WHITE),
        (halves("1", 0, 1), "PNG", BLACK, WHITE),
    ],
)
def test_what_is_drawn_stays_visible_in_every_mode(image, file_format, left, right):
    shown, _, _ = read(encoded(image, file_format), "no-suffix")
    assert (colour_at(shown), colour_at(shown, (39, 0))) == (left, right)


@pytest.mark.parametrize("file_format", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame_and_a_note(file_format):
    first, second = Image.new("RGB", (9, 9), RED), Image.new("RGB", (9, 9), BLUE)
    image, _, notes = read(encoded(first, file_format, save_all=True, append_images=[second]))
    assert colour_at(image) == RED and "only its first frame" in notes


def test_a_large_picture_is_scaled_down_and_a_photograph_becomes_a_jpeg():
    image, _, notes = read(encoded(Image.new("RGB", (60, 6000))))
    assert (image.size, image.format) == ((20, 2000), "PNG") and "small text may be lost" in notes
    noise = Image.frombytes("RGB", (800, 700), random.Random(0).randbytes(800 * 700 * 3))
    image, _, notes = read(encoded(noise, compress_level=0))
    assert (image.size, image.format, notes) == ((800, 700), "JPEG", "")


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.png", lambda: claiming("PNG", 9_000), "limit of 80 million pixels"),
        ("a.jpg", lambda: encoded(Image.linear_gradient("L"), "JPEG")[:-300], "it is damaged (image file is"),
        ("a.png", lambda: encoded(Image.linear_gradient("L"))[:-200], "it is damaged (image file is"),
        ("a.png", lambda: b"<html>Sign in</html>", "is not a PNG, JPEG, WebP or GIF"),
        ("a.png", lambda: encoded(Image.new("L", (1, 1)), "TIFF"), "is not a PNG, JPEG, WebP or GIF"),
        ("a.heic", lambda: b"\0\0\0\x18ftypheic", "save it as a PNG or a JPEG"),
    ],
)
def test_a_bad_picture_is_refused_with_its_cause(council, name, data, words):
    Path(name).write_bytes(data())
    done = council("run", "quick", "Why?", "--context-file", name, "--dry-run")
    assert done.exit_code == 2 and words in done.stderr


def test_a_damaged_picture_never_gives_a_traceback():
    dice = random.Random(1)
    refusals = 0
    for file_format in ("PNG", "JPEG", "WEBP", "GIF") * 5:
        data = bytearray(encoded(halves("RGB", RED, BLUE), file_format))
        for _ in range(3):
            data[dice.randrange(len(data))] = dice.randrange(256)
        try:
            read(bytes(data))
        except council_flow.UsageError:
            refusals += 1
    assert 0 < refusals < 20


def test_only_a_name_or_a_glob_with_their_suffix_finds_pictures():
    write_picture("notes/a.png")
    Path("notes/b.md").write_text("B")
    Path("notes/c.pdf").write_bytes(scan(RED, BLUE))
    folder = compiled("notes")
    assert [document.name for document in folder.context] == ["b.md"]
    assert "notes/a.png (it is an image), notes/c.pdf (it is a scan" in folder.notices[0]
    globs = compiled("notes/*.png", "notes/*.pdf")
    assert [[picture.page for picture in found.pictures] for found in globs.context] == [[None], [1, 2]]


def test_a_picture_is_no_topic(council):
    done = council("run", "quick", "--topic-file", write_picture(), "--dry-run")
    assert done.exit_code == 2 and "--context-file" in done.stderr


def test_too_many_pictures_are_refused_but_a_pdf_with_text_only_loses_its_pages(monkeypatch):
    monkeypatch.setattr(limits, "PICTURES", 2)
    names = [write_picture(f"{number}.png") for number in range(3)]
    chat = [{"role": "user", "content": [{"type": "input_image", "image_url": data_url()}]}]
    with pytest.raises(council_flow.LimitError, match="at least 3 pictures, past the limit of 2"):
        compiled(*names[:2], history=chat)
    with pytest.raises(council_flow.LimitError, match="holds at least 3 pictures"):
        compiled("*.png")
    Path("terms.pdf").write_bytes(sample("pdf_one_scan_in_twelve.pdf"))
    plan = compiled("terms.pdf", *names[:2])
    assert [len(document.pictures) for document in plan.context] == [0, 1, 1]
    assert "too many pictures" in plan.notices[-1]


def test_too_many_pictures_are_refused_before_any_is_decoded(monkeypatch):
    monkeypatch.setattr(limits, "PICTURES", 2)
    names = ["a.png", "b.JPG", "c.gif"]
    for name in names:
        Path(name).write_bytes(b"damaged")
    with pytest.raises(council_flow.LimitError, match="the context holds at least 3 pictures"):
        compiled(*names)
    with pytest.raises(council_flow.LimitError, match="the context holds at least 3 pictures"):
        compiled("*.png", "*.JPG", "*.gif")
    Path("spec.yaml").write_text(f"version: 1\nname: album\nextends: quick\ncontext: {names}\n")
    with pytest.raises(council_flow.SpecError, match="the context holds at least 3 pictures"):
        council_flow.load_spec("spec.yaml")
    damaged = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
    with pytest.raises(council_flow.LimitError, match="the chat holds at least 3 pictures"):
        compiled(history=[{"role": "user", "content": [damaged] * 3}])


def test_the_pages_of_several_scans_are_counted_before_any_is_drawn(monkeypatch):
    monkeypatch.setattr(limits, "PICTURES", 3)
    for name in ("a.pdf", "b.pdf"):
        Path(name).write_bytes(scan(RED, BLUE))
    Path("spec.yaml").write_text("version: 1\nname: scans\nextends: quick\ncontext: ['*.pdf']\n")
    with monkeypatch.context() as patch:
        patch.delattr(Inspector, "drawn")
        for names in (["a.pdf", "b.pdf"], ["*.pdf"]):
            with pytest.raises(council_flow.LimitError, match="holds at least 4 pictures"):
                compiled(*names)
        with pytest.raises(council_flow.SpecError, match="holds at least 4 pictures"):
            council_flow.load_spec("spec.yaml")

    Path("b.pdf").write_bytes(sample("pdf_searchable_scan.pdf"))
    Path("c.pdf").write_bytes(b"%PDF-damaged")
    assert [len(document.pictures) for document in compiled("*.pdf").context] == [2, 0]


def test_a_picture_that_is_named_in_two_ways_counts_once(monkeypatch):
    monkeypatch.setattr(limits, "PICTURES", 3)
    names = [write_picture(f"{number}.png") for number in range(3)]
    assert len(set(compiled("*.png", *names, "./0.png").context)) == 3
    Path("a.pdf").write_bytes(scan(RED, BLUE))
    assert len(set(compiled("a.pdf", "./a.pdf", Path("a.pdf").absolute(), "0.png").context)) == 2


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (
            {"type": "image_url", "image_url": {"url": "http://127.0.0.1:1/a.png"}},
            "no address or file id is fetched",
        ),
        ({"type": "input_image", "file_id": "file-1"}, "no address or file id is fetched"),
        ({"type": "image_url", "image_url": {"url": "data:image/png;base64,A"}}, "not valid base64"),
        ({"type": "input_image", "image_url": "data:image/png;base64,AAAA"}, "is not a PNG"),
        ({"type": "input_audio"}, "neither text nor a picture"),
    ],
)
def test_a_chat_s_picture_must_be_data(part, words):
    with pytest.raises(council_flow.UsageError, match=words):
        compiled(history=[{"role": "user", "content": [part]}])
