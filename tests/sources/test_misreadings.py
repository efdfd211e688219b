"""Ordinary files that a reader could garble, drop or raise a false alarm about."""

from pathlib import Path

import pytest

from tests.runner.councils import write_spec
from tests.sources.material import drawn
from tests.sources.researching import asks, research_spec, results
from tests.sources.test_readers import at, attempt, read  # noqa: F401
from tests.spec.conftest import git, write

# ruff: noqa: F811

PAGE = '<html>\n<body>\n<div id="root"></div>\n<script>eval(location.hash)</script>\n</body></html>\n'


def justified(y, sentence, gap):
    """Draw each word by itself, as a program does that stretches a line to the margin."""
    x, operators = 50, ""
    for word in sentence.split():
        operators += at(x, y, word)
        x += 5.2 * len(word) + gap
    return operators


@pytest.mark.parametrize("second", ["unless written notice arrives", "notwithstanding clause 12 above"])
def test_justified_prose_in_a_pdf_is_no_table(read, second):
    first = "payment falls due within thirty days"
    text, notes = read("a.pdf", drawn(justified(700, first, 16) + justified(688, second, 24)))
    assert (text, notes) == (f"[page 1]\n{first}\n{second}", "")


def test_a_dense_table_of_words_in_a_pdf_keeps_its_empty_cell(read):
    head = at(50, 600, "Responsibility") + at(150, 600, "Supplier") + at(210, 600, "Customer")
    row = at(50, 585, "Fire insurance") + at(210, 585, "Pays in full")
    assert "| Fire insurance |  | Pays in full |" in read("a.pdf", drawn(head + row))[0]


@pytest.mark.parametrize(
    "page",
    [
        "<title>Terms</title><main><p>Pay</p></main><p>now",
        "<title>Terms</title><nav>Pay</nav> now",
        "<meta charset=utf-8><article><p>Pay</p><p>now</p></article>",
    ],
)
def test_a_page_without_a_body_tag_is_read_whole(read, page):
    text, notes = read("a.html", page)
    assert (text.split()[-2:], notes) == (["Pay", "now"], "")


def test_rich_text_that_is_cut_short_is_noted(read):
    whole = r"{\rtf1\ansi Pay the \{ fee.\par Unless it is waived.\par}"
    assert read("a.rtf", whole)[1] == ""
    assert "cut short" in read("a.rtf", whole[:-16])[1]


@pytest.mark.parametrize(
    ("encoding", "word", "other"),
    [("cp932", "ﾃｽ", "名古屋"), ("cp1251", "Ні", "Так"), ("gbk", "模式", "价格表")],
)
def test_a_library_shows_no_word_that_is_utf_8_by_chance(start, server, encoding, word, other):
    assert word.encode(encoding).decode() != word
    write({"lib/a.csv": f"id,12\n{word},{other}\n".encode(encoding)})
    asks(server, a=["read lib/a.csv"])
    assert "--encoding" in start(research_spec(library=["lib"])).stderr
    assert results()[0]["sources"][0]["text"] == "id,12\n[unreadable],[unreadable]\n"


def test_one_bad_byte_costs_a_library_s_utf_8_file_one_word(start, server):
    write({"lib/a.log": "Оплата прошла успешно, ".encode() + b"caf\xe9\n"})
    asks(server, a=["read lib/a.log"])
    start(research_spec(library=["lib"]))
    assert results()[0]["sources"][0]["text"] == "Оплата прошла успешно, [unreadable]\n"


@pytest.mark.parametrize("content", [PAGE, PAGE.replace("</div>", "Loading</div>")])
@pytest.mark.parametrize("given", [["app.html"], ["--topic-file", "app.html"], ["--base", "HEAD~1"]])
def test_a_review_sees_a_page_s_own_lines(council, content, given):
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    write({"app.html": content})
    git("add", ".")
    git("commit", "-m", "Add the page")
    done = council("run", "code-review", *given, "--dry-run")
    assert done.exit_code == 0, done.stderr
    assert "4 + <script>eval(location.hash)</script>" in done.stdout
    assert "no seat is shown" not in done.stderr


def test_another_council_sees_a_page_s_text(council):
    write({"app.html": PAGE.replace("</div>", "Loading</div>")})
    done = council("run", write_spec("a", [{"id": "talk"}]), "app.html", "--dry-run")
    assert "Loading" in done.stdout and "eval(" not in done.stdout


def test_a_review_reads_a_source_file_in_the_named_encoding(council):
    Path("menu.py").write_bytes('NAME = "café"\n'.encode("cp1252"))
    done = council("run", "code-review", "menu.py", "--encoding", "cp1252", "--dry-run")
    assert '1 + NAME = "café"' in done.stdout
