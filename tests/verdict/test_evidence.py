"""Checking a chair's claims, and finding the sentence for a chair that cannot cite."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_flow import profiles
from council_flow.records.replies import Unreadable
from tests.verdict.material import SEEN, SYNTHESIS, claim, message, read, synthesis

LOCKS = "locks the orders table"
SMALL = replace(SYNTHESIS, profile=profiles.SMALL)


def worry(written, ask=SYNTHESIS, **context):
    return read(ask, synthesis(main_worry=written), **context).sections["main-worry"][0]


@pytest.mark.parametrize(
    ("quote", "span"),
    [
        (LOCKS, LOCKS),
        ("“we can't roll it back in under an hour…”", "We can’t roll it\nback in **under an hour"),
        ("orders table.  We can't", "orders table. We can’t"),
    ],
)
def test_a_real_quotation_is_found_with_its_place(quote, span):
    checked = worry(claim("Rollback is slow.", ("M001", quote)))
    assert (checked.support, checked.problem) == ("quoted", None)
    assert SEEN[0].text[checked.quotes[0].start : checked.quotes[0].end] == span


@pytest.mark.parametrize(
    ("cite", "check", "support", "problem"),
    [
        (("M001", f"{LOCKS} and loses data"), "not-found", "unsupported", "unverified"),
        (("M003", LOCKS), "not-found", "unsupported", "not in M003"),
        (("M002", "safe to deploy on Friday"), "not-found", "unsupported", "unverified"),
        (("M001", "orders table. We can"), "not-found", "unsupported", "unverified"),
        (("M003", "Licences cost 5"), "not-found", "unsupported", "unverified"),
        (("M003", "Customers do ... want a new dashboard"), "not-found", "unsupported", "unverified"),
        (("M001", "ship the billing service"), "not-found", "unsupported", "in the topic or context"),
        (("M004", "came too late"), "unseen", "unsupported", "could not see M004"),
        (("M099", LOCKS), "no-such-message", "unsupported", "M099 does not exist"),
        (("M001", "schema"), "no-quote", "cited", "3 words or more"),
        (("[m1]", ""), "no-quote", "cited", "no quotation"),
    ],
)
def test_a_weak_citation_is_kept_and_explained(cite, check, support, problem):
    checked = worry(claim("Something.", cite))
    assert (checked.text, checked.quotes[0].check, checked.support) == ("Something.", check, support)
    assert problem in checked.problem


def test_a_real_quotation_does_not_hide_an_invented_one():
    checked = worry(claim("Both.", ("M001", LOCKS), ("M002", "we all love this plan")))
    assert (checked.support, checked.problem) == ("cited", "the quotation is unverified: it is not in M002")


def test_a_false_citation_is_exposed_where_none_was_asked_for():
    (path,) = read(SYNTHESIS, synthesis(path='Ship, as M002 "is keen to ship".')).sections["path"]
    assert (path.support, path.quotes[0].check) == (None, "not-found")
    assert "unverified" in path.problem


def test_a_quotation_in_a_script_without_spaces():
    seen = (message(1, "buyer", "我们认为迁移成本太高了。"),)
    assert worry(claim("成本", ("M001", "迁移成本太高")), seen=seen).support == "quoted"


@pytest.mark.parametrize(
    ("cites", "support"),
    [
        ([("M001", LOCKS), ("M002", LOCKS)], "quoted"),
        ([("M001", LOCKS), ("M002", "")], "cited"),
        ([("M001", LOCKS), ("M005", LOCKS)], "unsupported"),
        ([("M001", LOCKS), ("M003", LOCKS)], "unsupported"),
        ([("M001", LOCKS), ("N001", "freeze starts on Monday")], "unsupported"),
        ([], "unsupported"),
    ],
)
def test_agreement_needs_two_different_seats(cites, support):
    seen = (*SEEN, message(5, "architect", f"Again, it {LOCKS}."))
    answer = read(SYNTHESIS, synthesis(agreed=[claim("It locks.", *cites)]), seen=seen)
    assert answer.sections["agreed"][0].support == support


def test_nothing_is_dropped_to_fit_the_format():
    answer = read(SYNTHESIS, synthesis(agreed=["One.", "Two.", "Three."], caveat="Mind the freeze."))
    assert [item.text for item in answer.sections["agreed"]] == ["One.", "Two.", "Three."]
    assert answer.sections["_other"][0].text == "caveat: Mind the freeze."


@pytest.mark.parametrize(
    ("reply", "tally", "problem"),
    [
        (synthesis("reject"), None, "goes against the vote"),
        (synthesis("revise"), {"approve": 1, "revise": 1}, "breaks a tie"),
        (synthesis("maybe"), None, "must be one of"),
        (synthesis(path=" "), None, "says nothing"),
        (synthesis(path="", main_worry="Locks."), None, '"path" must not be empty'),
        ({"choice": "revise", "sections": {"path": "Revise."}}, None, 'lacks "agreed", "main-worry"'),
        (synthesis(agreed=[["nested"]]), None, "holds a list"),
        (synthesis(agreed=[{"text": "x", "source": "M001"}]), None, 'the field "source"'),
        (synthesis(agreed=[claim("x", ("M001", f"w{n}")) for n in range(1001)]), None, "limit of 1,000"),
    ],
)
def test_a_synthesis_that_needs_a_repair(reply, tally, problem):
    with pytest.raises(Unreadable, match=problem):
        read(SYNTHESIS, reply, tally=tally)


def test_code_finds_the_sentences_for_a_small_chair():
    answer = read(SMALL, synthesis(agreed=["Members agree that schema changes lock the orders table."]))
    (agreed,) = answer.sections["agreed"]
    assert agreed.support == "quoted"
    assert {(quote.message, quote.by) for quote in agreed.quotes} == {("M001", "code"), ("M002", "code")}
    assert agreed.quotes[1].text == "The schema change locks the orders table."


@pytest.mark.parametrize(
    "text",
    [
        "Customers want a new dashboard this quarter.",
        "The schema change does not lock the orders table.",
        "It is safe to deploy on Friday.",
        "Licences cost 9,000 dollars a month.",
        "The orders table needs an index and a new owner.",
        "The billing service rewrite ships lots of bugs.",
        "Hiring more engineers would raise the support budget.",
    ],
)
def test_code_finds_nothing_for_a_claim_that_says_something_else(text):
    more = "The billing service rewrite ships on time. Hiring fewer engineers would raise the support budget."
    checked = worry(text, SMALL, seen=(*SEEN, message(5, "buyer", more)))
    assert (checked.support, checked.quotes) == ("unsupported", ())


def test_a_half_matched_claim_is_not_called_quoted():
    checked = worry("Customers don't want a new dashboard. They will all leave for a rival.", SMALL)
    assert (checked.support, [quote.message for quote in checked.quotes]) == ("cited", ["M003"])


WORDS = st.lists(st.sampled_from(["lock", "table", "İz", "straße", "5,000", "can’t", "café"]), min_size=3)


@given(WORDS, WORDS, WORDS, st.sampled_from([" ", "\n", "\u00a0 ", " \t"]))
def test_any_run_of_words_is_found_until_its_ending_is_invented(before, words, after, gap):
    words = ["budget", *words]
    text = gap.join([*before, *words, *after])
    seen = (message(1, "buyer", text),)
    (quote,) = worry(claim("x", ("M001", " ".join(words))), seen=seen).quotes
    assert text[quote.start : quote.end].split() == words
    assert worry(claim("x", ("M001", " ".join([*words, "forever"]))), seen=seen).support == "unsupported"
