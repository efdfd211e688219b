"""`--encoding` names the encoding of the text files that are not UTF-8, wherever a command reads them."""

from pathlib import Path

import pytest

from council_flow import Project, compile_spec, load_spec
from tests.hosting.client import connected
from tests.runner.councils import TOPIC, write_spec
from tests.sources.researching import asks, research_spec, results
from tests.sources.test_research import cut_journal
from tests.spec.conftest import git, write

OFFER = "Accept Müller’s offer of 1200 €?"
WESTERN = b"id;topic\r\na;Accept M\xfcller\x92s offer of 1200 \x80?\r\n"
"""A CSV file as Excel saves it on a Western Windows."""
JAPANESE = bytes.fromhex("96bc914f2c8f5a8f8a0d0aeee08bb48f7e2c96bc8cc389ae0d0a")
"""And on a Japanese one."""


@pytest.fixture(autouse=True)
def files():
    write({"data/western.csv": WESTERN, "japanese.csv": JAPANESE})


def sent(server):
    return "".join(seen.prompt for seen in server.requests)


@pytest.mark.parametrize(
    ("arguments", "keys"),
    [
        (["data/western.csv"], {}),
        (["--topic-file", "data"], {}),
        (["-"], {}),
        ([TOPIC, "--context-file", "data/western.csv"], {}),
        ([TOPIC, "--context-file", "data/*.csv"], {}),
        ([TOPIC], {"context": ["data/western.csv"]}),
        ([TOPIC], {"personas": {"a": {"model": "a", "context": ["data"]}}}),
    ],
)
def test_a_topic_or_context_is_read_with_the_flag_and_refused_without(council, server, arguments, keys):
    command = ("run", write_spec("a", ["one"], **keys), *arguments, "-y")
    refused = council(*command, input=WESTERN)
    assert (refused.exit_code, "--encoding" in refused.stderr, server.requests) == (2, True, [])
    assert council(*command, "--encoding", "Windows-1252", input=WESTERN).exit_code == 0
    assert OFFER in sent(server)


def test_the_context_of_a_pack_is_read_with_the_flag(council):
    write({"p.yaml": "version: 1\npersonas: {a: {mission: Check., context: [japanese.csv]}}\n"})
    done = council("run", "quick", TOPIC, "--pack", "p.yaml", "--encoding", "cp932", "--dry-run")
    assert "髙橋淳,名古屋" in done.stdout, done.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["validate", "c.yaml"],
        ["plan", "c.yaml", "japanese.csv"],
        ["plan", "c.yaml", "--resolved"],
        ["estimate", "c.yaml", "japanese.csv"],
        ["init", "c.yaml", "japanese.csv"],
        ["diff", "HEAD:c.yaml", "c.yaml", "japanese.csv"],
    ],
    ids=" ".join,
)
def test_every_command_that_reads_a_specs_context_takes_the_flag(council, server, command):
    write_spec("a", ["one"], context=["japanese.csv"])
    git("init"), git("add", "."), git("commit", "-m", "Start")
    refused = council(*command)
    assert (refused.exit_code, "--encoding" in refused.output) == (2, True)
    done = council(*command, "--encoding", "cp932")
    assert done.exit_code == 0, done.output


def test_a_follow_up_reads_its_question_and_context_with_the_flag(start, council, server):
    start(write_spec("a", ["one"]))
    write({"question.txt": "Is £5 enough?".encode("cp1252")})
    flags = ("--parent", "run", "--context-file", "data/western.csv", "--encoding", "cp1252", "-y")
    assert council("ask", "question.txt", *flags).exit_code == 0
    assert OFFER in sent(server) and "Is £5 enough?" in sent(server)


@pytest.mark.parametrize(
    "command",
    [["batch", "c.yaml"], ["eval", "c.yaml"], ["tune", "-m", "openai:gpt-4o-mini", "-m", "openai:gpt-4o"]],
    ids=lambda command: command[0],
)
def test_cases_and_their_context_are_read_with_the_flag(council, server, command):
    write_spec("ab", [{"id": "one", "ballot": "vote"}], options=["yes", "no"])
    rows = [f"Pay £{number}?;yes|no;yes;data/western.csv" for number in range(4)]
    write({"cases.csv": "\r\n".join(["topic;options;expect;context_file", *rows]).encode("cp1252")})
    write({"shared.txt": "Señor".encode("cp1252")})
    command = (*command, "cases.csv", "--context-file", "shared.txt", "--output", "out", "-y")
    refused = council(*command)
    assert (refused.exit_code, "--encoding" in refused.stderr, server.requests) == (2, True, [])
    done = council(*command, "--encoding", "cp1252")
    assert done.exit_code == 0, done.stderr
    assert all(words in sent(server) for words in ("Pay £3?", OFFER, "Señor"))


def test_a_resumed_run_reads_its_library_in_the_same_encoding(start, advance, server):
    asks(server, a=["search 名古屋", "grep 髙橋"])
    start(research_spec(library=["japanese.csv"]), "--encoding", "cp932")
    cut_journal("looked-up")
    write({"japanese.csv": JAPANESE + b"\r\n"})  # So that this process has to read it again.
    assert advance().status == "complete"
    assert ["髙橋淳,名古屋" in result["sources"][0]["text"] for result in results()] == [True, True]


def test_a_library_notes_the_flag_and_garbles_nothing(start, server):
    asks(server, a=["read japanese.csv", "search offer"])
    result = start(research_spec(library=["data", "japanese.csv"]))
    for name in ("japanese.csv", "western.csv"):
        for shown in (result.stderr, Path("run/report.md").read_text()):
            assert any(name in line and "--encoding" in line for line in shown.splitlines())
    japanese, western = (found["sources"][0]["text"] for found in results())
    assert japanese.split() == ["[unreadable],[unreadable]"] * 2
    assert western == "id;topic\na;Accept [unreadable] offer of 1200 [unreadable]?\n"


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
def test_utf_8_and_a_byte_order_mark_win_over_the_flag(council, saved_as):
    write({"offer.txt": OFFER.encode(saved_as)})
    assert OFFER in council("run", "quick", "offer.txt", "--encoding", "cp932", "--dry-run").stdout


def test_utf_16_without_a_mark_is_read_when_it_is_named(council):
    write({"offer.txt": OFFER.encode("utf-16-le")})
    assert OFFER in council("run", "quick", "offer.txt", "--encoding", "utf-16-le", "--dry-run").stdout


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (b"plain", "klingon", "--encoding 'klingon' is not a known encoding"),
        (b"plain", "", "is not a known encoding"),
        (b"plain", "base64", "--encoding 'base64' is not an encoding of text files"),
        (b"plain", "rot13", "is not an encoding of text files"),
        (b"plain", "unicode_escape", "is not an encoding of text files"),
        (JAPANESE, "shift_jis", "is not text in UTF-8 or in shift_jis, at line 2"),
        (b"\xef\xbb\xbfcaf\xe9", "cp1252", "is not text in UTF-8, at line 1"),
        (b"\x89\x00\x01", "cp1252", "is not text"),
    ],
)
def test_a_wrong_encoding_is_refused(council, content, encoding, cause):
    write({"topic.txt": content})
    done = council("run", "quick", "topic.txt", "--encoding", encoding, "--dry-run")
    assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr


def test_python_takes_the_keyword():
    spec = load_spec(write_spec("a", ["one"], context=["data/western.csv"]), encoding="cp1252")
    topic, _ = Project().read_topic("japanese.csv", encoding="cp932")
    plan = compile_spec(spec, topic, context_file="japanese.csv", encoding="cp932")
    assert [source.text.splitlines()[1] for source in plan.sources] == [
        "髙橋淳,名古屋",
        f"a;{OFFER}",
        "髙橋淳,名古屋",
    ]


def test_an_mcp_caller_gives_it_as_an_argument(server):
    spec = write_spec("a", ["one"], context=["data/western.csv"])
    arguments = {"spec": spec, "topic": TOPIC, "context_file": ["data"]}
    with connected() as agent:
        assert "encoding" in agent.refused("estimate", **arguments)
        assert agent("estimate", **arguments, encoding="cp1252")["calls"] == 2
