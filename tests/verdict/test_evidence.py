"""Checking a chair's claims, and finding the sentence for a chair that cannot cite."""

import re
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
        (("Engineer", "Nobody said this"), "no-such-message", "unsupported", "is not the id of a message"),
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


def quoting(text, words, said="Something."):
    return worry(claim(said, ("M001", words)), seen=(message(1, "buyer", text),))


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("It is cheap, and nothing shows that «the cache helps us».", "nothing"),
        ("I don’t think, given the load, that «the cache helps us».", "don’t"),
        ("It is not true that costs fall and «the cache helps us».", "not"),
        ("We should not raise prices, «drop the free plan», or hire.", "not"),
        ("This is a long line of a wrapped document, which does not\n«support the old client».", "not"),
        ("«The cache is safe» for nobody.", "nobody"),
        ("If the drill passes, and only then, «we can ship it».", "If"),
        ("«We can ship it», unless the drill fails.", "unless"),
        ("«We cannot ship it» without a drill.", "without"),
        ("The risk is assuming that «the cache helps us».", "assuming"),
        ("Ich glaube nicht, dass «der Cache uns hilft».", "nicht"),
        ("Nous ne pensons pas que «le cache est utile».", "ne"),
        ("No creo que «el cambio sea seguro».", "No"),
        ("Мы не считаем, что «миграция решит проблему».", "не"),
        ("没有证据表明«迁移能解决问题»。", "没"),
        ("如果演练通过，«我们就可以上线»。", "如果"),
        ("«この移行は安全»ではない。", "ない"),
    ],
)
def test_a_quotation_cut_from_its_negation_or_condition_fails(text, word):
    checked = quoting(re.sub("[«»]", "", text), re.search("«(.*)»", text)[1])
    assert (checked.support, checked.quotes[0].check) == ("unsupported", "out-of-context")
    assert f"“{word}”" in checked.problem
    assert "".join(checked.quotes[0].sentence) == " ".join(re.sub("[«»]", "", text).split())


@pytest.mark.parametrize(
    "text",
    [
        "It is not free: «the cache costs money».",
        "There is no fallback, so «the job stops dead».",
        "There is no fallback and «the job stops dead».",
        "«The job stops dead», and nobody is told.",
        "«The job stops dead» in every region, not only in one.",
        "I need a key, a path that never blocks, and «one line of logging».",
        "It is cheap if we wait, but «the cache costs money».",
        "Even if it works, «the cache costs money».",
        "«We can migrate tonight» without any downtime.",
        "Nobody objects. «The cache costs money» (not that I mind).",
        "- No backups\n- «The cache costs money» each month",
        "Nobody says the cache costs money. In fact «the cache costs money».",
        "Это не бесплатно, но «миграция решит проблему».",
        "这不仅便宜，«迁移能解决问题»。",
    ],
)
def test_a_negation_or_condition_of_another_clause_is_no_fault(text):
    checked = quoting(re.sub("[«»]", "", text), re.search("«(.*)»", text)[1])
    assert (checked.support, checked.problem) == ("quoted", None)


def test_a_claim_that_states_the_condition_is_not_quoted_but_does_not_fail():
    checked = quoting("We can ship it if the drill passes.", "We can ship it", "It ships if a drill passes.")
    assert (checked.support, checked.quotes[0].check) == ("cited", "no-quote")


def test_in_a_language_that_code_cannot_read_only_a_whole_sentence_is_quoted():
    text = "यह बदलाव हमारे लिए सुरक्षित नहीं है। पहले अभ्यास करना होगा।"
    part = quoting(text, "यह बदलाव हमारे लिए सुरक्षित")
    assert (part.support, "cannot read this language" in part.problem) == ("cited", True)
    assert quoting(text, "पहले अभ्यास करना होगा।").support == "quoted"


@pytest.mark.parametrize(
    ("said", "written", "invented"),
    [
        ("It has 40 services.", "It saves 40%.", ("40%",)),
        ("It has 40 services.", "It saves forty percent, or $2.5 million.", ("forty percent", "2.5 million")),
        ("It costs 5,000 a month.", "It costs 500, or 5.5.", ("500", "5.5")),
        ("It costs 5,000 a month.", "It costs $5k, 5000 or five thousand.", ()),
        ("It is two hundred and fifty users over twelve weeks.", "250 users, 12 weeks.", ()),
        ("It saves 30 to 40 percent, or 0.15 of it.", "It saves 30%, 40% or 15%.", ()),
        ("It is 1.500,50 or 1,500,000.", "It is 1,500.5 or 1.5M.", ()),
        ("It is fine.", "Step 4: use S3, v2.7 and SHA-256 in Q4. 7. Then 2 of 3 agree.", ()),
        ("It is fine.", "67% of the members agree.", ()),
        ("我们的成本是九千元，能省百分之三十。", "成本是9000元，能省30%，甚至百分之四十。", ("百分之四十",)),
        ("التكلفة هي ٩٠٠٠ دولار", "التكلفة 9000 أو ٧٥٠", ("٧٥٠",)),
    ],
)
def test_a_figure_must_stand_in_what_the_chair_was_given(said, written, invented):
    answer = read(SYNTHESIS, synthesis(path=written), seen=(message(1, "buyer", said),))
    assert answer.sections["path"][0].invented == invented


@given(st.text("0123456789.,%k -万十٣\u00a0'", max_size=40))
def test_a_figure_that_was_said_is_never_flagged(figure):
    text = f"It is {figure} now."
    answer = read(SYNTHESIS, synthesis(path=text), seen=(message(1, "buyer", text),))
    assert answer.sections["path"][0].invented == ()


def test_a_wrong_id_is_not_corrected_when_the_claim_names_the_wrong_seat():
    cite = ("M001", "Licences cost 5,000 dollars")
    assert worry(claim("Licences are dear.", cite)).quotes[0].message == "M003"
    assert worry(claim("Systems Architect finds it dear.", cite)).quotes[0].check == "not-found"
