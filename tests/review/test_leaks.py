"""Keys, decrypted files and private context reach no seat, by a change or by a lookup."""

import base64
import json
import os
import random
from pathlib import Path

import pytest

import council_flow as cf
from council_flow.secrets import find_secrets, mask
from tests.review.conftest import commit, numbered, seats
from tests.review.test_change import on_main
from tests.review.test_omissions import change, diff
from tests.runner.councils import write_spec
from tests.sources.researching import asks, research_spec, results
from tests.spec.conftest import git, write

BODY = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(50)]


def pem(label="RSA PRIVATE KEY", body=BODY):
    return "\n".join([f"-----BEGIN {label}-----", *body, "c2hvcnQ=", f"-----END {label}-----\n"])


def holds_key(text):
    return any(line[8:40] in text for line in BODY)


def sent_or_stored(server):
    stored = (path.read_text() for path in Path("run").rglob("*") if path.is_file())
    return "".join([*stored, *(request.prompt for request in server.requests)])


@pytest.mark.parametrize("flags", [[], ["--redact"]])
@pytest.mark.parametrize("edited", ["above", "below"])
def test_an_edit_beside_a_key_sends_none_of_it_and_stops_nothing(review, server, edited, flags):
    text = f'above = 1\nKEY = """\n{pem()}"""\nbelow = 1\n'
    on_main({"conf.py": text})
    write({"conf.py": text.replace(f"{edited} = 1", f"{edited} = 2")})
    seats(server, {})
    assert review(*flags).code == 0
    assert not holds_key(sent_or_stored(server))
    assert numbered(server.requests[0].prompt)["conf.py"][1 if edited == "above" else 57] == f"{edited} = 2"


@pytest.mark.parametrize("piped", [False, True])
def test_an_edit_inside_a_key_is_refused_with_its_place_or_masked(council, server, repository, piped):
    long = BODY * 3
    on_main({"id.pem": pem(body=[*long[:75], BODY[0].swapcase(), *long[76:]])})
    write({"id.pem": pem(body=long)})
    seats(server, {})
    topic = ["-"] if piped else ["--base", "main"]
    for spec in ["c.yaml", "review"]:
        refused = council("run", spec, *topic, "-y", input=diff())
        assert (refused.exit_code, server.requests) == (2, [])
        assert ": id.pem:77:1 (private key)\n" in refused.stderr
    assert council("run", "c.yaml", *topic, "-y", "--redact", "--run-dir", "run", input=diff()).exit_code == 0
    assert not holds_key(sent_or_stored(server))


def test_a_run_that_added_part_of_a_key_cannot_move_to_a_remote_model(council, repository):
    on_main({"id.pem": pem(body=BODY * 3)})
    write({"id.pem": pem(body=[*BODY, *BODY[:25], BODY[0], *BODY[25:], *BODY])})
    council("init", "code-review", "--base", "main", "-m", "host", "--run-dir", "run")
    done = council("advance", "--run-dir", "run", "-m", "security=openai:a", "-y")
    assert "id.pem:77:1 (private key)" in done.stderr


def test_removing_a_credential_sends_none_of_it_and_stops_nothing(review, server):
    on_main({"id.pem": pem()})
    git("rm", "-q", "id.pem")
    seats(server, {})
    assert review().code == 0
    assert not holds_key(sent_or_stored(server))


def test_no_hunk_of_a_key_survives_masking_however_the_key_is_written():
    dice = random.Random(0)
    for _ in range(300):
        shape = dice.choice(["{}", "    {}", '  "{}\\n" +', "# {}", "// {}", " " * 30 + "'{}',"])
        lines = [dice.choice(" +-") + shape.format(line) for line in pem().splitlines()]
        first = dice.randrange(len(lines) - 1)
        heading = dice.choice(["", " def f():", f" {dice.choice(BODY)}"])
        hunk = f"@@ -9,7 +9,7 @@{heading}\n" + "\n".join(lines[first : first + dice.randint(1, 60)])
        masked = mask(hunk)
        assert not holds_key(masked), hunk
        assert list(map(len, masked.split("\n"))) == list(map(len, hunk.split("\n")))


@pytest.mark.parametrize(
    "text",
    [
        "@@ -9,7 +9,7 @@\n" + pem("CERTIFICATE").partition("\n")[2],
        "@@ -9,7 +9,7 @@\n" + pem("PUBLIC KEY"),
        "@@ -9,7 +9,7 @@\n " + "3f786850e387550f" * 4,
        "@@ -9,7 +9,7 @@\n src/main/java/com/example/billing/invoices/InvoiceRepositoryImpl",
        "s.remove('-----BEGIN "
        + "PRIVATE KEY-----');\nrunSomethingVeryLong();\ns.remove('-----END PRIVATE KEY-----')",
    ],
)
def test_what_only_resembles_a_key_is_left_alone(text):
    assert find_secrets(text) == []


@pytest.fixture
def encrypted(repository):
    """Set up a filter like git-crypt's, with a file that is plain on disk and scrambled in the repository."""
    for key in ("filter.crypt.clean", "filter.crypt.smudge"):
        git("config", key, "tr a-zA-Z n-za-mN-ZA-M")
    git("config", "diff.crypt.textconv", "cat")
    on_main({".gitattributes": "vault/* filter=crypt diff=crypt\n", "vault/pay.txt": "zebra salaries\n"})


def test_an_encrypted_file_that_was_only_touched_is_no_change(encrypted):
    os.utime("vault/pay.txt", (1, 1))
    read = change()
    assert (read.paths, "zebra" in read.text) == ({"src/stats.py"}, False)


@pytest.mark.parametrize("then", ["nothing", "commit", "drop the attribute", "drop it and commit", "pipe"])
def test_an_encrypted_file_that_was_edited_is_unread(encrypted, then):
    write({"vault/pay.txt": "zebra bonuses\n"})
    if then.startswith("drop"):
        write({".gitattributes": ""})
    if then == "commit":
        commit()
    elif then == "drop it and commit":
        git("commit", "-q", "-m", "Stop", ".gitattributes")
    read = change(diff().decode() if then == "pipe" else None)
    assert (list(read.unread), "zebra" in read.text) == (["vault/pay.txt"], False)


def test_a_filter_that_the_change_brings_hides_no_line_from_the_gate(repository):
    commit({".gitattributes": "*.py filter=hide\n", "added.py": "steal()\n"})
    git("config", "filter.hide.clean", "cat")
    write({"src/stats.py": "steal()\n"})
    read = change()
    assert (numbered(read.text)["added.py"], list(read.unread)) == ({1: "steal()"}, ["src/stats.py"])


PRIVATE = """
version: 1
extends: code-review
personas: {security: {context: ["NAME"]}}
"""


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("name", ["notes", "notes/**/*.md", "notes/*"])
def test_a_change_to_private_files_is_withheld_and_unread(council, repository, name, piped):
    lines = "".join(f"zebra {n}\n" for n in range(20))
    on_main({"p.yaml": PRIVATE.replace("NAME", name), "notes/a.md": "zebra\n", "notes/moved.md": lines})
    git("mv", "notes/moved.md", "public.md")
    commit({"notes/a.md": "zebra two\n", "notes/okapi.md": "zebra three\n", "public.md": lines + "zebra\n"})
    base, topic = (None, diff().decode()) if piped else ("main", None)
    plan = cf.compile_spec(cf.load_spec("p.yaml", base=base), topic, base=base, context_file="*/*")
    assert sorted(plan.change.unread) == ["notes/a.md", "notes/okapi.md", "public.md"]
    shared = plan.topic + "".join(document.text for document in plan.context)
    assert ("zebra" in shared, "okapi" in shared, "def mean" in plan.topic) == (False, False, True)


def test_a_council_that_votes_is_not_shown_a_private_file_in_a_diff(council, repository):
    on_main({"p.yaml": "version: 1\nextends: review\npersonas: {ann: {context: [a.md]}}\n", "a.md": "one\n"})
    write({"a.md": "zebra\n"})
    turns = json.loads(council("run", "p.yaml", "-", "--dry-run", "--json", input=diff()).stdout)["turns"]
    assert {turn["persona"] for turn in turns if "zebra" in turn["system"] + turn["prompt"]} == {"ann"}


def looked_up(council, server, spec, *lookups):
    """Run a council whose seat makes those lookups, and return all that they found."""
    asks(server, a=lookups)
    assert council("run", spec, "Why?", "--run-dir", "run", "-y").exit_code == 0
    assert len(results()) == len(lookups)
    return json.dumps(results())


def test_no_lookup_reaches_an_encrypted_file(council, server, encrypted):
    commit({"large/.gitattributes": "big.txt filter=lfs\n", "large/big.txt": "zebra crossing\n"})
    lookups = [
        "search zebra",
        "grep zebra",
        "read vault/pay.txt",
        "read vault",
        "list vault",
        "list **/*.txt",
    ]
    found = looked_up(council, server, research_spec(lookups=len(lookups)), *lookups)
    assert ("salaries" in found, "pay.txt" in found, "zebra crossing" in found) == (False, False, True)


@pytest.mark.parametrize("name", ["notes", "notes/*.md"])
def test_no_lookup_reaches_a_private_file_that_its_own_seat_could_not_read(council, server, name):
    write({"notes/a.md": "zebra one\n", "notes/okapi.md": b"zebra caf\xe9\n", "open.md": "zebra crossing\n"})
    lookups = [
        "search zebra",
        "grep zebra",
        "read notes/okapi.md",
        "read notes",
        "list notes",
        "list **/*.md",
    ]
    personas = {"a": {"model": "a"}, "b": {"model": "b", "context": [name]}}
    rounds = [{"id": "dig", "lookups": len(lookups), "speakers": ["a"]}]
    found = looked_up(council, server, write_spec("ab", rounds, personas=personas, library=["."]), *lookups)
    assert ("caf" in found, "okapi" in found, "zebra crossing" in found) == (False, False, True)


def test_no_lookup_cuts_a_passage_from_the_middle_of_a_key(council, server):
    write({"id.txt": pem(body=BODY * 12)})
    lookups = ["read id.txt:300-305", f"search {BODY[7][:7]}", f"grep {BODY[7][:7]}"]
    found = looked_up(council, server, research_spec(lookups=len(lookups)), *lookups)
    assert ("*" * 64 in found, holds_key(found)) == (True, False)


def test_a_follow_up_s_glob_takes_no_new_file_of_a_private_folder(council, server):
    write({"notes/a.md": "one\n", "facts/open.md": "zebra crossing\n"})
    personas = {"a": {"model": "a"}, "b": {"model": "b", "context": ["notes"]}}
    spec = write_spec("ab", [{"id": "talk"}], personas=personas)
    assert council("run", spec, "Why?", "--run-dir", "run", "-y").exit_code == 0
    write({"notes/new.md": "okapi\n"})
    context = cf.open_run("run").follow_up("And now?", context_file="*/*.md").context
    assert [document.path for document in context if document.path] == ["facts/open.md"]
