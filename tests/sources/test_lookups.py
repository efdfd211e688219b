"""What each lookup gives a seat, through the command."""

import json
import random
import re
from pathlib import Path

import pytest

from council_flow import limits
from tests.runner.councils import default, turn_of, write_spec
from tests.sources.material import pdf
from tests.sources.researching import asking, asks, prompt_of, research_spec, results
from tests.spec.conftest import git, write

FILLER = "".join(f"Filler sentence number {number} says little.\n" for number in range(150))
KEY_LINES = [f"MIIE{number:02}" + "qW3rTy7" * 8 + "Zx" for number in range(400)]
KEY = "\n".join(["-----BEGIN " + "RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----\n"])


@pytest.fixture
def look(start, server):
    """Run a council whose one seat makes these lookups in lib/, and return their results."""

    def run(*lookups, flags=()):
        asks(server, a=lookups)
        run.outcome = start(research_spec(lookups=len(lookups), library=["lib"]), *flags)
        assert run.outcome.status == "complete"
        return results()

    return run


def text_of(result):
    return "".join(source["text"] for source in result.get("sources", ()))


IDENTIFIERS = {
    "shipping rate": "const cost = getShippingRate(order);",
    "server timeout": "class HTTPServerTimeout: pass",
    "retry budget": "MAX_RETRY_BUDGET = 3",
    "parseInvoiceDate": "def parse_invoice_date(): pass",
    "javascript": "It is written in JavaScript.",
    "GitHub": "Ask on github.",
    "decoder": "new Base64Decoder()",
}
TYPESETTING = {
    "confidentiality": "The duty of conﬁdentiality lasts.",
    "ofﬁce": "Our office is shut.",
    "insurance": "The tenant pays for the insur-\nance of the roof.",
    "Kündigung": "Die Kündi-\ngungen sind gültig.",
    "known": "It is a well-\nknown rule.",
    "warranty": "No war\u00adranty is given.",
    "strasse": "Die Straße ist gesperrt.",
    "résumé": "Send a re\u0301sume\u0301.",
    "vat": "ＶＡＴ is due.",
}
INFLECTIONS = {
    "Vertrag": "In allen Verträgen steht das.",
    "Häuser": "Das Haus ist alt.",
    "Kündigungsfristen": "Die Kündigungsfrist gilt.",
    "résilier": "Les baux sont résiliés.",
    "pagar": "Ya pagamos todo.",
    "fatture": "La fattura manca.",
    "avtal": "Enligt avtalet gäller det.",
    "sözleşme": "Sözleşmelerin süresi doldu.",
    "umowa": "Zgodnie z umową.",
    "договоры": "По договору нельзя.",
    "цена": "Цены выросли.",
    "σύμβαση": "Οι ΣΥΜΒΑΣΕΙΣ λήγουν.",
    "عقد": "ينتهي العَقد غدا",
    "חוזה": "כל החוזים נחתמו",
    "किताब": "किताबों की सूची",
    "환불을": "환불은 가능합니다",
    "返金する": "返金しました。",
}


@pytest.mark.parametrize("cases", [IDENTIFIERS, TYPESETTING, INFLECTIONS], ids=["names", "type", "languages"])
def test_a_search_finds_another_spelling_of_a_word_in_a_long_file(look, cases):
    write({f"lib/{number}.txt": f"{FILLER}{line}\n{FILLER}" for number, line in enumerate(cases.values())})
    found = look(*(f"search {query}" for query in cases))
    missed = [
        query for query, result in zip(cases, found, strict=True) if cases[query] not in text_of(result)
    ]
    assert missed == []


def test_the_identifier_as_typed_comes_before_its_other_spellings(look):
    write({f"lib/{number}.py": "stream_reader = stream_reader.copy()\n" for number in range(9)})
    write({"lib/z.py": f"{FILLER}class StreamReader: pass\n"})
    assert look("search StreamReader")[0]["sources"][0]["path"] == "lib/z.py"


def test_a_word_that_only_starts_alike_is_not_found(look):
    write({"lib/a.txt": "We refuse to generate a contrast. कातिब"})
    found = look("search refund", "search rate", "search contract", "search किताब")
    assert [text_of(result) for result in found] == [""] * 4


@pytest.mark.parametrize(
    ("name", "title", "section"),
    [
        ("adr.md", "# Storage\n", "## {}\n```sh\n# a comment\n```\n"),
        ("adr.rst", "Storage\n=======\n", "\n{}\n---------------------\n"),
        ("adr.adoc", "= Storage\n", "== {}\n"),
    ],
)
def test_a_passage_has_its_heading_and_line_numbers(look, server, name, title, section):
    decision, rejected = section.format("Decision"), section.format("Rejected alternatives")
    text = f"{title}{decision}{FILLER}{rejected}{FILLER}Use MongoDB.\n{FILLER}"
    write({f"lib/{name}": text})
    line = text.splitlines().index("Use MongoDB.") + 1
    look("search mongodb", f"read lib/{name}:20-21")
    prompt = prompt_of(server, "talk.a")
    assert re.findall('heading="(.*?)"', prompt) == ["Storage > Rejected alternatives", "Storage > Decision"]
    assert f"\n{line}: Use MongoDB.\n" in prompt


def test_a_comment_in_code_is_no_heading(look):
    write({"lib/a.py": f"# Licence\n{FILLER}import mongodb\n"})
    assert "heading" not in look("search mongodb")[0]["sources"][0]


@pytest.mark.parametrize("seed", range(3))
def test_lines_that_several_seats_found_are_shown_once(start, server, seed):
    dice = random.Random(seed)
    write({"lib/a.txt": FILLER})
    spans = [sorted(dice.sample(range(1, 151), 2)) for _ in range(4)]
    reads = [f"read lib/a.txt:{first}-{last}" for first, last in spans]
    asks(server, a=reads[:2], b=[*reads[2:], "search 75"])
    start(research_spec("ab", library=["lib"]))
    shown = re.findall(r"Filler sentence number (\d+)", prompt_of(server, "z"))
    found = re.findall(r"Filler sentence number (\d+)", "".join(map(text_of, results())))
    assert len(found) > len(shown)
    assert sorted(shown) == sorted(set(found))


def test_a_file_that_is_rewritten_during_a_run_gives_the_text_that_was_indexed(start, server):
    write({"lib/a.txt": f"{FILLER}The broker is rabbit.\n", "lib/b.txt": "An anchor."})
    replies = [asking("search anchor"), asking("search broker", "grep broker", "read lib/a.txt:151")]

    def rewrite_between_passes(seen):
        if turn_of(seen) != "dig.a":
            return None
        if len(replies) == 1:
            write({"lib/a.txt": "Something unrelated.\n" * 900})
        return replies.pop(0)

    server.script = rewrite_between_passes
    start(research_spec(library=["lib"], repeat=2))
    assert ["The broker is rabbit." in text_of(result) for result in results()] == [False, True, True, True]


def test_grep_gives_every_line_with_that_exact_text(look):
    write(
        {
            "lib/a.py": "def pay(x):\n    Pay(x)\n    paying(x)\n    return pay(pay(x))\n",
            "lib/b.py": "\r\n\r\npay(1)",
            "lib/c.pdf": pdf("Welcome.", "We pay\\(ish\\)."),
            "lib/d.min.js": "x" * 9000 + "pay(2)" + "y" * 9000,
        }
    )
    found, pattern = look("grep pay(", "grep p.y")
    lines = text_of(found).splitlines()
    assert lines[:3] == [
        "lib/a.py:1: def pay(x):",
        "lib/a.py:4:     return pay(pay(x))",
        "lib/b.py:3: pay(1)",
    ]
    assert re.fullmatch(r"lib/c\.pdf:\d+ \[page 2\]: We pay\(ish\)\.", lines[3])
    assert re.fullmatch(r"lib/d\.min\.js:1: …x+pay\(2\)y+…", lines[4])
    assert (len(lines), "note" in found) == (5, False)
    assert pattern["note"].startswith("No line holds that exact text.")


def test_grep_counts_the_lines_that_do_not_fit(look, server):
    write({f"lib/{number}.py": "charge(card)\n" * 400 for number in range(3)})
    (found,) = look("grep charge(")
    assert f"{1200 - text_of(found).count('charge(')} more lines, in 3 files" in found["note"]
    (shown,) = re.findall(r"(?s)<lookup .*?>\n(.*?)</lookup>", prompt_of(server, "talk.a"))
    assert 0.9 * limits.RESULT_BYTES < len(shown.encode()) <= limits.RESULT_BYTES


def test_a_quotation_from_a_grep_is_placed_in_its_file(start, server):
    write(
        {
            "lib/a.py": "RETRIES = 1  # that is the default\n",
            "lib/b.py": "\nMAX_RETRIES = 7  # after a timeout\n",
        }
    )

    def chair(seen):
        if seen.model != "z":
            return asking("grep RETRIES") if turn_of(seen) == "dig.a" else None
        reply = json.loads(default(seen))
        claims = reply["sections"]["remaining-disagreement"]
        cites = next(key for key, value in claims[0].items() if isinstance(value, list))
        quote = {"message": "S002", "quote": "MAX_RETRIES = 7  # after a timeout"}
        claims[:] = [{"text": "MAX_RETRIES is 7.", cites: [quote]}]
        return reply

    server.script = chair
    assert start(research_spec(library=["lib"])).sections["remaining-disagreement"][0]["support"] == "quoted"
    assert "lib/b.py:2" in Path("run/report.md").read_text()


def test_grep_sees_a_text_formats_own_lines_and_read_sees_those_of_tracked_html(look):
    page = '<html>\n<body>\n<p onclick="needle()">Hello</p>\n</body>\n</html>\n'
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "source": ["needle()"]}
    files = {
        "lib/a.eml": "Subject: Hi\nX-Trace: needle()\n\nHello\n",
        "lib/a.ipynb": json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}, indent=1),
        "lib/a.rtf": "{\\rtf1\\ansi\n{\\b needle()}\\par\n}\n",
        "lib/saved.html": page,
        "lib/tracked.html": page,
    }
    write(files)
    git("init"), git("add", "lib/tracked.html")
    found, tracked = look("grep needle()", "read lib/tracked.html")
    expected = []
    for path, text in files.items():
        expected += [f"{path}:{n}: {line}" for n, line in enumerate(text.split("\n"), 1) if "needle" in line]
    assert text_of(found).splitlines() == expected
    assert text_of(tracked) == page


def test_a_seat_lists_the_files(look):
    write({"lib/a.md": "A", "lib/src/b.py": "B", "lib/src/deep/c.py": "C", "other.py": "D"})
    whole, folder, glob, outside = look("list .", "list lib/src/deep", "list **/*.py", "list ..")
    assert text_of(whole) == "lib/a.md\nlib/src/b.py\nlib/src/deep/c.py\n"
    assert text_of(folder) == "lib/src/deep/c.py\n"
    assert text_of(glob) == "lib/src/b.py\nlib/src/deep/c.py\n"
    assert outside == {"note": "The library has no such folder or file."}


def test_a_long_list_counts_what_it_does_not_name(look):
    write({f"lib/logs/a-rather-long-name-{number:03}.txt": "A" for number in range(400)} | {"lib/z.md": "Z"})
    whole, folder = look("list .", "list lib/logs")
    assert text_of(whole) == "lib/logs/ (400 files)\nlib/z.md\n"
    assert f"Not shown: {400 - len(text_of(folder).splitlines())} more files." in folder["note"]


def test_grep_and_list_reach_nothing_that_is_withheld(start, server):
    barred = ["lib/.env", "lib/out.log", "lib/mine.md", "lib/untracked.md", "elsewhere.md"]
    write(dict.fromkeys([*barred, "lib/open.md"], "A needle.\n") | {".gitignore": "*.log\n"})
    Path("lib/link.md").symlink_to("../elsewhere.md")
    git("init"), git("add", "lib/.env", "lib/mine.md", "lib/open.md", "lib/link.md", "elsewhere.md")
    personas = {"a": {"model": "a"}, "b": {"model": "b", "context": ["lib/mine.md"]}}
    rounds = [{"id": "dig", "lookups": 3, "speakers": ["a"], "tracked": True}]
    asks(server, a=["grep needle", "list .", "list *"])
    start(write_spec("ab", rounds, personas=personas, library=["lib"]))
    assert list(map(text_of, results())) == ["lib/open.md:1: A needle.\n", "lib/open.md\n", "lib/open.md\n"]
    assert not any(name in prompt_of(server, "z") for name in [*barred, "link.md"])


def test_no_lookup_sends_or_matches_the_middle_of_a_private_key(look, server):
    write({"lib/deploy.txt": f"{KEY}The end.\n"})
    middle = KEY_LINES[200]
    found = look("read lib/deploy.txt:5-9", "read lib/deploy.txt:200-204", "search end", "grep ****")
    assert [bool(text_of(result)) for result in found] == [True] * 4
    assert not any("qW3rTy7" in seen.prompt for seen in server.requests)
    assert "qW3rTy7" not in Path("run/journal.jsonl").read_text()
    Path("run").rename("first")
    assert [text_of(result) for result in look(f"search {middle}", f"grep {middle[:9]}")] == ["", ""]


def test_what_the_library_could_not_read_is_noted_for_the_user_and_not_named_to_seats(look, server):
    write(
        {
            "lib/broken.docx": b"PK not a document",
            "lib/scan.pdf": pdf(""),
            "lib/partly.pdf": pdf("Rent is due.", "", "So is the deposit."),
            "lib/prices.csv": "Café;£12\n".encode("cp1252"),
        }
    )
    nothing, _ = look("search zebra", "grep zebra")
    reports = [Path("run", name).read_text() for name in ("report.md", "report.html")]
    for shown in (look.outcome.stderr, *reports):
        assert [shown.count(name) for name in ("broken.docx", "scan.pdf", "prices.csv")] == [1, 1, 1]
        assert re.search(r"partly\.pdf.*\b2\b", shown)
    assert "4 files could not be read, or not in full." in nothing["note"]
    assert not any(re.search("broken|scan.pdf|partly", seen.prompt) for seen in server.requests)
