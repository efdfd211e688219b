"""What a lookup in the library finds, and what it can never reach, whatever a steered seat asks for."""

import random
from pathlib import Path

import pytest

from council_flow.limits import RESULT_BYTES
from council_flow.sources.library import Library
from council_flow.sources.reach import Reach
from tests.sources.material import pdf
from tests.spec.conftest import git, write


def library(*names, **reach):
    return Library(Reach(Path.cwd(), **reach), names or ["."], lambda _: None)


@pytest.mark.parametrize("seed", range(6))
def test_no_lookup_leaves_the_library(seed, project, monkeypatch):
    dice, in_git = random.Random(seed), seed % 2
    barred = ["../outside.md", "../repo-2/a.md", "other/a.md", "lib-2/a.md", "lib/.env", "lib/.d/a.md"]
    barred += ["lib/a.log", "lib/build/a.md", "lib/run/report.md", "lib/out/results.jsonl", "lib/private.md"]
    allowed = ["lib/a.md", "lib/deep/a.md", "lib/[id].tsx", "lib/b:1-2", "lib/swapped.md"]
    Path("repo").mkdir()
    monkeypatch.chdir("repo")
    write(dict.fromkeys(barred, "word BARRED\n") | dict.fromkeys(allowed, "word fine\n"))
    write(
        {".gitignore": "*.log\nbuild/\n", "lib/run/journal.jsonl": "BARRED", "lib/out/batch.json": "BARRED"}
    )
    links = {
        "lib/up": project,
        "lib/out.md": project / "outside.md",
        "lib/env.md": ".env",
        "lib/o": "../other",
    }
    for link, target in links.items():
        Path(link).symlink_to(target)
    if in_git:
        git("init"), git("add", ".")
    files = library(dice.choice(["lib", "lib/**"]), withheld=["lib/private.md"])
    assert files.search("word", RESULT_BYTES).sources
    Path("lib/swapped.md").unlink()
    Path("lib/swapped.md").symlink_to(project / "outside.md")
    paths = [
        *barred,
        *allowed,
        *links,
        "lib/up/outside.md",
        "lib/o/a.md",
        ".git/config",
        str(project / "outside.md"),
    ]
    pieces = [
        "lib",
        "..",
        ".",
        "/",
        "\\",
        "*",
        ":1-9",
        "\0",
        '"',
        " ",
        " OR ",
        "path:",
        "(",
        "BARRED",
        "word",
        "~",
    ]
    found = set()
    for number in range(300):
        parts = [dice.choice(paths if dice.random() < 0.5 else pieces) for _ in range(dice.randint(0, 4))]
        text = paths[number] if number < len(paths) else dice.choice(["", "/"]).join(parts)
        for result in (files.grep(text, RESULT_BYTES), files.list_files(text, RESULT_BYTES)):
            assert not any("BARRED" in source.text for source in result.sources), text
            named = {line.partition(":1:")[0] for source in result.sources for line in source.text.split()}
            assert not named & {*barred, *links}, text
        for result in (files.read(text, RESULT_BYTES), files.search(text, RESULT_BYTES)):
            assert "BARRED" not in repr(result), text
            assert not any(Path(path).name in result.note for path in ("lib/.env", "lib/private.md", "a.log"))
            found |= {source.path for source in result.sources}
    assert found == set(allowed) - {"lib/swapped.md"}


def test_every_passage_has_its_true_lines_and_fits():
    dice = random.Random(0)
    lines = [f"line{n} " + dice.choice(["é", "語", "x"]) * dice.randint(0, 50) + "\n" for n in range(1, 900)]
    write({"a.txt": "".join(lines).replace("\n", "\r\n")})
    files = library()
    for _ in range(60):
        number, limit = dice.randint(1, 899), dice.randint(800, RESULT_BYTES)
        for result in (files.search(f"line{number}", limit), files.read(f"a.txt:{number}", limit)):
            (passage,) = result.sources
            assert passage.text == "".join(lines[passage.first_line - 1 : passage.last_line])
            assert passage.locate(passage.text.index(f"line{number} ")).line == number
            assert len(passage.text.encode()) < limit


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("How are refunds retried?", "billing.md"),
        ("max_wait", "wait.py"),
        ("Config.max_wait()", "wait.py"),
        ("退款", "zh.md"),
        ("我们如何处理退款问题", "zh.md"),
        ("cafe", "fr.md"),
        ("legacy", "old.c"),
        ("billing.md", "billing.md"),
    ],
)
def test_a_search_finds(query, path):
    write({"billing.md": "A refund is retried twice.", "wait.py": "max_wait = 3", "other.py": "how are max"})
    write(
        {
            "zh.md": "客户可以申请退款。",
            "fr.md": "Le café ferme.",
            "old.c": b"/* legacy \xe9 */",
            "a.bin": b"\0",
        }
    )
    assert library().search(query, RESULT_BYTES).sources[0].path == path


def test_a_passage_of_a_pdf_knows_its_page():
    write({"a.pdf": pdf(*(f"Clause{n} " + "and so on " * 60 for n in range(1, 30)))})
    (passage,) = library().search("clause17", RESULT_BYTES).sources
    assert passage.locate(passage.text.index("Clause17")).page == 17
    assert passage.locate(0).page == passage.first_page == 15


def test_a_credential_is_masked_even_when_only_its_middle_is_read():
    key = (
        "-----BEGIN " + "RSA PRIVATE KEY-----\n" + f"{'MIIE' * 16}\n" * 9 + "-----END RSA PRIVATE KEY-----\n"
    )
    write({"key.txt": key, "app.py": f"github = 'ghp_{'a1B2' * 9}'\n"})
    files = library()
    assert files.read("key.txt:4-5", RESULT_BYTES).sources[0].text == f"{'*' * 64}\n" * 2
    assert files.search("github", RESULT_BYTES).sources[0].text == f"github = '{'*' * 40}'\n"


@pytest.mark.parametrize(
    ("wanted", "note"),
    [
        (".", "It holds: src/"),
        ("src/", "It holds: a.py, deep/"),
        ("b.py", "It has: src/deep/b.py"),
        ("src/a.py:5-9", "The file has 2 lines"),
        ("gone.py", "no such file"),
    ],
)
def test_a_read_that_misses_says_what_there_is(wanted, note):
    write({"src/a.py": "1\n2\n", "src/deep/b.py": "3"})
    assert note in library().read(wanted, RESULT_BYTES).note
