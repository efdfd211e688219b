"""Checking a chair's claims, and finding the sentence for a chair that cannot cite."""

import json
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import replace

from council_flow import profiles
from council_flow.records.messages import Answer
from council_flow.records.replies import Unreadable
from council_flow.records.sources import Source
from council_flow.records.spec import Section
from council_flow.replies import kind_named
from tests.verdict.material import SEEN, SYNTHESIS, claim, leading, message, read, reading, synthesis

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


@pytest.mark.parametrize(
    "text",
    [
        "Buyer CFO says that it locks.",
        "The CFO also warned that it locks.",
        "It locks, according to the Buyer CFO.",
        "Buyer CFO: it locks.",
        "As the Buyer CFO put it, it locks.",
        "It locks (Buyer CFO).",
        "Per the Buyer CFO, it locks.",
        "In the Buyer CFO's view it locks.",
        "It was noted by the Buyer CFO that it locks.",
        "Buyer CFO's main worry is the lock.",
        "Operator and Buyer CFO want no lock.",
        "Buyer CFO meint, dass es die Tabelle sperrt und nicht sicher ist.",
    ],
)
def test_a_claim_that_gives_one_seats_words_to_another_fails(text):
    checked = worry(claim(text, ("M001", "We can't roll it back")))
    assert (checked.support, checked.quotes[0].check) == ("unsupported", "misattributed")
    assert "M001 is by Systems Architect" in checked.problem


@pytest.mark.parametrize(
    "text",
    [
        "Systems Architect says that it locks.",
        "Buyer CFO says it is dear, and the Systems Architect that it locks.",
        "It locks, which answers the Buyer CFO.",
        "The CFO disagrees with the Architect, for whom it locks.",
        "It locks, which was overlooked by the Buyer CFO.",
        "Buyer demand may suffer from the lock.",
        "Operator says that it locks.",  # The Operator used these words too.
    ],
)
def test_a_claim_that_only_names_another_seat_is_quoted(text):
    assert worry(claim(text, ("M001", LOCKS))).support == "quoted"


def test_a_seat_may_be_quoted_for_what_it_reports_of_another():
    assert (
        quoting("The CFO told me it is dear.", "it is dear", "The CFO says it is dear.").support == "quoted"
    )


def test_code_matches_a_small_chairs_claim_only_with_the_seat_that_it_credits():
    said = "says the schema change locks the orders table."
    assert [quote.message for quote in worry(f"Operator {said}", SMALL).quotes] == ["M002"]
    assert worry(f"CFO {said}", SMALL).support == "unsupported"


def test_code_does_not_match_a_comparison_that_is_turned_round():
    seen = (message(1, "buyer", "Renting servers is cheaper than buying racks."),)
    assert worry("Renting servers is cheaper than buying racks.", SMALL, seen=seen).support == "quoted"
    assert worry("Buying racks is cheaper than renting servers.", SMALL, seen=seen).support == "unsupported"


@pytest.mark.parametrize(
    ("quote", "support"),
    [
        ("Wait for the audit. The vendor is late", "quoted"),
        ("costs would rise. Wait for the audit", "unsupported"),  # It leaves out "I do not think that".
        ("The vendor is late. Wait for the audit.", "quoted"),
        ("Wait for the vendor is late", "unsupported"),
    ],
)
def test_a_quotation_may_join_a_seats_position_and_its_text(quote, support):
    text = "The vendor is late. I do not think that costs would rise."
    voted = replace(SEEN[0], answer=Answer(text, "revise", {"position": "Wait for the audit"}))
    assert worry(claim("Wait.", ("M001", quote)), seen=(voted,)).support == support


@pytest.mark.parametrize(
    "text",
    [
        "«Move the import of the client» under `if TYPE_CHECKING`.",
        "With `x is not None` «the guard holds for lists».",
        "«Guard the import like this»\n```python\nif DEBUG:\n    import client\n```",
        "«limit = base + extra»\nif not is_ready(job):\n    return",
        "name,owner,tested\nsearch,ann,not yet\n«billing,bob,yes»\nmail,none,no\n",
        "year,seats,cost\n2024,12,300\n«2025,14,3100»\n",
    ],
)
def test_code_and_other_rows_are_no_part_of_a_quotations_sentence(text):
    checked = quoting(re.sub("[«»]", "", text), re.search("«(.*)»", text)[1])
    assert (checked.support, checked.problem) == ("quoted", None)


def from_a_file(path, text, *cites, seen=SEEN):
    sources = (Source("S001", "topic", "Ship it?"), Source("S002", path, text, in_project=True))
    reply = json.dumps(synthesis(main_worry=claim("Something.", *cites)))
    answer = kind_named("synthesis").read(
        leading(SYNTHESIS, None), reply, replace(reading(seen=seen), sources=sources)
    )
    return answer.sections["main-worry"][0]


def test_a_row_of_a_csv_file_stands_alone_however_it_is_spaced():
    checked = from_a_file(
        "t.csv", "search, ann, not yet\nbilling, bob, yes\nmail, cy, no\n", ("S002", "billing, bob, yes")
    )
    assert (checked.support, checked.backing(())) == ("quoted", "source")


@pytest.mark.parametrize(
    ("printed", "quote"),
    [
        ("the migra-\ntion takes a whole night", "the migration takes a whole night"),
        ("the migra-\ntion takes a whole night", "the migra- tion takes a whole night"),
        ("the migra\u00adtion takes a whole night", "the migration takes a whole night"),
        ("the long-\nterm plan takes a night", "the long-term plan takes a night"),
        ("the longterm plan takes a night", "the long-term plan takes a night"),
        ("the migration takes\n\n[page 2]\na whole night", "the migration takes a whole night"),
        ("the migra-\n1\n\n[page 2]\ntion takes a night", "the migration takes a night"),
    ],
)
@pytest.mark.parametrize("cited", ["S002", "M001"])
def test_a_quotation_may_cross_a_hyphen_or_a_page_and_is_from_its_source(printed, quote, cited):
    text = f"[page 1]\nWe know {printed}. So be it.\n"
    checked = from_a_file("plan.pdf", text, (cited, quote), seen=(message(1, "buyer", f"It says: {quote}."),))
    found = checked.quotes[-1]
    assert (checked.support, checked.backing(())) == ("quoted", "source")
    assert (found.message, text[found.start : found.end]) == ("S002", printed)
    assert "[page" not in "".join(found.sentence)


def test_a_negation_on_the_page_before_still_governs_a_quotation():
    text = "[page 1]\nThe new server does not\n\n[page 2]\nsupport the old client.\n"
    assert (
        from_a_file("plan.pdf", text, ("S002", "support the old client")).quotes[0].check == "out-of-context"
    )


GIVEN = "We have 1,800 seats at $25 each, 240 have lapsed, and churn is 15%. Rows: 7.5,8.25"


@pytest.mark.parametrize(
    ("written", "invented"),
    [
        ("1,800 seats less the 240 that lapsed leaves 1,560.", ()),
        ("Keep 1,560 (1,800 − 240).", ()),
        ("(1,800 - 240) × $25 × 12 months = $468,000, and 468,000 / 1,800 = 260.", ()),
        ("15% of 1,800 is 270, and 240 / 1,800 = 13.3%.", ()),
        ("1,800 - 240 is about 1,600, and 7.5 + 8.25 = 15.75.", ()),
        ("1,800 - 240 = 1,600.", ("1,600",)),
        ("1,800 - 240 × 25 = 39,000.", ("39,000",)),
        ("1,800 less 300 is 1,500.", ("300", "1,500")),
        ("It cuts `40%` and saves `$90,000`, if `width: 80%` and `$1` stay.", ("40%", "90,000")),
        ("1,800 / 0 = 99.", ("99",)),
        ("Of 1,800 seats, 240 lapsed. That leaves 1,560.", ("1,560",)),
        ("Use `port=5432`, as https://example.com/4711 says:\n```\nPORT = 6543\n```\nIt saves 77.", ("77",)),
    ],
)
def test_working_that_is_shown_and_right_passes_and_code_is_not_checked(written, invented):
    answer = read(SYNTHESIS, synthesis(path=written), seen=(message(1, "buyer", GIVEN),))
    assert answer.sections["path"][0].invented == invented


@given(st.integers(100, 10**6), st.integers(100, 10**6), st.sampled_from("+−×"), st.integers(0, 1))
def test_only_the_right_result_of_any_working_passes(first, second, sign, error):
    result = {"+": first + second, "−": abs(first - second), "×": first * second}[sign] + error
    assume(result > len(SEEN) and result not in (first, second))
    reply = synthesis(
        main_worry=f"It is {result}.", path=f"{max(first, second)} {sign} {min(first, second)} = {result}."
    )
    answer = read(SYNTHESIS, reply, seen=(message(1, "buyer", f"It is {first} or {second}."),))
    assert answer.sections["main-worry"][0].invented == (str(result),) * error


def test_a_deadline_that_the_chair_sets_for_the_next_action_needs_no_source():
    ask = replace(SYNTHESIS, sections=(*SYNTHESIS.sections, Section("next", "Next", role="next-action")))
    answer = read(ask, synthesis(next="Run the drill within 14 days, to save 35 hours."))
    assert answer.sections["next"][0].invented == ("35",)
