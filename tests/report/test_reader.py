"""What a reader needs from a report: its title, its sources, its counts, and what went wrong."""

import re

import pytest

import council_flow
from council_flow.replies.outcome import Count, Table
from council_flow.replies.rank import Rank
from council_flow.replies.vote import Vote
from council_flow.report.topic import read_topic
from tests.report.material import as_html, visible
from tests.report.realistic import EVERYTHING, KEEP, PILOT, REASON, VOTES
from tests.support.server import Response

DIFF = """\
diff --git a/billing/invoice.py b/billing/invoice.py
--- a/billing/invoice.py
+++ b/billing/invoice.py
@@ -1,2 +1,3 @@
 # Issue an invoice
-def issue(*rows, **flags):
+def issue(*rows, key, **flags):
+    "```"
"""
CODE = "import os\n\ndef issue(rows):\n    total = sum(rows)\n    return save(total)\n"


@pytest.mark.parametrize(
    ("topic", "title", "is_code"),
    [
        (DIFF, "Changes to billing/invoice.py", True),
        (
            "".join(DIFF.replace("invoice.py", f"{n}.py") for n in "abcd"),
            "Changes to billing/a.py, billing/b.py and 2 more",
            True,
        ),
        ("--- a.txt\t2026\n+++ a.txt\t2026\n@@ -1 +1 @@\n-x\n+y\n", "Changes to a.txt", True),
        (f"Is this safe?\n\n{DIFF}", "Is this safe?", True),
        (f"From 1a2b3c4d Mon\nFrom: A\nSubject: [PATCH 1/2] Add a\n key\n\n---\n{DIFF}", "Add a key", True),
        (f"commit 1a2b3c4d\nAuthor: A\nDate:   Mon\n\n    Add a key\n\n{DIFF}", "Add a key", True),
        (f"```diff\n{DIFF}```", "Changes to billing/invoice.py", False),
        (CODE, "Code that defines issue", True),
        (f"Is this safe?\n\n{CODE}", "Is this safe?", True),
        ('{\n  "plan": "pro",\n  "seats": 4\n}', "4 lines of code or data", True),
        ("---\nid: a7\ntitle: 'ADR 7: Use a queue'\n---\n\n## Context\n", "ADR 7: Use a queue", False),
        ("<!-- lint: off -->\n[![build](b.svg)](ci)\n\n# Use a [queue](q)\n", "Use a queue", False),
        ("Copyright 2026 Us\n\n**Use a queue**\n", "Use a queue", False),
        (
            "Should we move the\ninvoice run? It is slow.\nFacts.",
            "Should we move the invoice run? It is slow.",
            False,
        ),
        ("Is 2*3*4 in <b> a_b_c?", "Is 2*3*4 in <b> a_b_c?", False),
        ("Which one?\n\n- cron;\n- a queue;\n- neither;\n", "Which one?", False),
        ("Question: do we ship?\nDeadline: May\n\nMore facts.", "Question: do we ship?", False),
        ("???", "???", False),
    ],
)
def test_a_topic_gets_the_title_that_a_person_would_give_it(topic, title, is_code):
    found = read_topic(topic)
    assert (found.title, bool(found.code)) == (title, is_code)
    assert (found.prose + found.code).replace("\n", "") == topic.replace("\n", "")


def test_a_diff_stays_code_and_comes_last(billing, read):
    billing(DIFF)
    for page in (as_html(read("report.md")), read("report.html"), as_html(read("transcript.md"))):
        (code,) = re.findall(r"(?s)<pre><code[^>]*>(diff.*?)</code></pre>", page)
        assert visible(code) == " ".join(DIFF.split())
    for text in (visible(as_html(read("report.md"))), visible(read("report.html"))):
        assert "Changes to billing/invoice.py" in text[:200]
        assert text.endswith(" ".join(DIFF.split()))


def test_the_report_lists_what_the_council_read(billing, project, both):
    (project / "runbook.md").write_text("One.\nTwo.\n")
    (project / "ledger.txt").write_text("Totals.\n")
    personas = {
        "a": {"name": "Ann", "model": "openai:m0", "context": ["ledger.txt"]},
        "b": {"model": "openai:m2"},
    }
    billing(context=["runbook.md"], personas=personas)
    for text in both():
        assert re.search(r"runbook.md:? 2 lines\W+(read by )?every seat", text)
        assert re.search(r"ledger.txt:? 1 line\W+(read by )?only Ann", text)


def test_each_move_names_its_round_and_message_even_a_move_back(billing, both, read):
    billing()
    for text in both():
        moves = re.findall(r"In (\w+ \(M\d+\)) ?, (\w+) \w+ moved from “(.*?)” to “(.*?)”", text)
        assert moves == [
            ("Challenge (M007)", "Reliability", EVERYTHING, PILOT),
            ("Challenge (M008)", "Finance", PILOT, KEEP),
            ("Final (M012)", "Finance", KEEP, PILOT),
        ]
    assert '<a href="#M012">Final (M012)</a>' in read("report.html")


def test_a_shortened_dissent_has_no_marks_and_keeps_its_last_words(billing, read):
    billing()
    (shown,) = re.findall(
        r'<blockquote dir="ltr">(.*?)</blockquote><a id="dM010" href="#M010">', read("report.html")
    )
    assert shown.startswith("Where I stand. I still disagree. A queue") and shown.endswith(REASON)
    assert "…" in shown and not re.search("[#*`]", shown)


def test_a_position_and_a_condition_are_shown_when_a_ballot_has_them(billing, both, read, monkeypatch):
    extra = {"position": "Split the run first.", "condition": "The audit passes."}
    monkeypatch.setattr(Vote, "label", lambda _, a: {"vote": a.choice, **(extra if a.choice == KEEP else {})})
    billing()
    for text in both():
        top = text[: text.index("Convergence")]
        assert "Split the run first." in top
        assert re.search("Condition of Pragmatic Engineer ?: The audit passes.", top)
    assert "Position: Split the run first. Condition: The audit passes." in read("transcript.md")


def test_ballots_that_were_not_counted_and_a_dissent_from_an_earlier_round(billing, both):
    billing.script.votes = [*VOTES[:2], [PILOT, "abstain", PILOT, PILOT]]
    billing()
    for text in both():
        top = text[: text.index("Convergence")]
        assert "3 of 4 seats, 1 not counted" in top
        assert "Pragmatic Engineer (in an earlier round)" in top
        assert "the earlier round Challenge" in top


def test_no_quorum_is_said_plainly_and_the_tally_names_its_round(billing, both):
    billing.script.votes = [*VOTES[:2], [PILOT, "abstain", "abstain", "abstain"]]
    assert billing().exit_code == 1
    for text in both():
        assert "No quorum. Final needs 3 valid ballots (1 of 4 seats, 3 not counted)" in text
        assert "Vote in Challenge" in text


def test_two_independent_votes_show_two_tallies_and_no_move(billing, both):
    billing.script.votes = [[KEEP] * 4, [PILOT] * 4]
    rounds = [
        {"id": name, "ballot": "vote", "after": [], "objective": f"This is vote number {number}."}
        for number, name in enumerate(("cheapest", "easiest"))
    ]
    billing(rounds=rounds)
    for text in both():
        assert re.search(f"Vote in Cheapest.{{0,9}}{KEEP}.*Vote in Easiest.{{0,9}}{PILOT}", text)
        assert "moved" not in text and "overrode" not in text


def test_a_failed_run_gives_titles_each_cause_once_and_a_command_that_continues(
    billing, server, council, both
):
    server.script = lambda seen: (
        Response(status=400, error="the gateway is closed")
        if "number 2" in seen.prompt
        else billing.script(seen)
    )
    assert billing().exit_code == 1
    for text in both():
        assert text.count("the gateway is closed") == 1
        assert "Vote in Challenge" in text
        assert "Missing: all 4 turns of Final; the synthesis." in text
        (command,) = re.findall(r"To continue: council (\w+ --run-dir \S+)", text)
    server.script = billing.script
    assert council(*command.split()).exit_code == 0


def test_right_to_left_text_is_isolated_in_markdown(billing, read):
    yes, no = "Kafka هو الخيار", "ننتظر"
    billing.script.votes, billing.script.choice = [[yes, no, yes, yes]] * 3, yes
    billing(options=[yes, no])
    assert f"3 for “\u2067{yes}\u2069”, 1 for “\u2067{no}\u2069”" in read("report.md")


def test_a_kind_of_ballot_that_the_reports_do_not_know_is_shown(hold, both, read, monkeypatch, capsys):
    figures = Count(headline="median 4 weeks", table=Table(["Figure", "Weeks"], [["Lowest | <b>", "3"]]))
    monkeypatch.setattr(Rank, "count", lambda *_: figures)
    monkeypatch.setattr(Rank, "label", lambda *_: {"low": "3", "high": "9"})
    hold("--size", "3", spec="peer-review")
    for text in both():
        assert "median 4 weeks" in text[: text.index("Starting point")]
        assert "Figure Weeks Lowest | <b> 3" in text
    assert all("Low: 3. High: 9." in read(name) for name in ("transcript.md", "report.html"))
    council_flow.open_run("r").status().show()
    assert "median 4 weeks" in capsys.readouterr().out
