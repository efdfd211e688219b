import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_flow.plan.routing import Vocabulary, route, split_words
from council_flow.spec.packs import builtin_pack, builtin_packs

SUBJECTS = {
    "engineering": "Kubernetes and Postgres",
    "sales": "quota and territory",
    "support": "helpdesk and CSAT",
    "product": "roadmap and wireframes",
    "growth": "SEO and newsletter",
    "ops": "headcount and reorg",
}


def routed(topic, size=5):
    return route(topic, size, builtin_packs())


@pytest.mark.parametrize(
    ("name", "floor"),
    [("tuned", 0.85), ("fresh-plain", 0.85), ("fresh-mixed", 0.85), ("fresh-oblique", 0.45)],
)
def test_labelled_topics_get_exactly_their_pack(name, floor):
    lines = (Path(__file__).parent / "topics" / f"{name}.tsv").read_text("utf-8").splitlines()[1:]
    rows = (line.split("\t") for line in lines)
    right = [set(routed(topic).pack.split("+")) == set(label.split("+")) for label, topic in rows]
    assert sum(right) / len(right) >= floor


@pytest.mark.parametrize(
    ("topic", "reason"),
    [
        ("Shorten the CI pipeline?", 'engineering for "ci pipeline"'),
        ("Shorten the SALES-PIPELINES?", 'sales for "sales pipelines"'),
        ("Shorten the hiring pipeline?", 'ops for "hiring pipeline"'),
        ("Tea or coffee?", "strategy, since no domain's words stand out"),
        ("How to deal with tea?", "strategy, since no domain's words stand out"),
        ("", "strategy, since no domain's words stand out"),
    ],
)
def test_the_longest_phrase_decides_and_is_named(topic, reason):
    assert routed(topic).reason == reason


@pytest.mark.parametrize(
    ("term", "text", "matches"),
    [
        ("query", "queries", True),
        ("ship", "shipping", True),
        ("price", "priced", True),
        ("prioritize", "prioritising", True),
        ("ad", "added", False),
        ("marketing", "markets", False),
        ("c++", "C", False),
        ("cold call", "It is cold. Call me", False),
    ],
)
def test_word_forms(term, text, matches):
    assert bool(Vocabulary([("label", term, 1)]).find(split_words(text))) == matches


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("managers", "manager"),
        ("conversations", "conversation"),
        ("products", "product"),
        ("migrating", "migrate"),
    ],
)
def test_words_with_one_stem_stay_apart(text, label):
    listed = ["managed", "manager", "conversion", "conversation", "production", "product", "migrate"]
    assert list(Vocabulary((word, word, 1) for word in listed).find([text])) == [label]


def test_routing_loads_only_the_english_stemmer():
    code = (
        "import sys; from council_flow.plan.routing import Vocabulary;"
        "Vocabulary([('label', 'query', 1)]).find(['queries']);"
        "print(*(name.split('.')[-1] for name in sys.modules if name.endswith('_stemmer')))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["english_stemmer"]


def test_a_topic_that_spans_domains_gets_a_mix():
    routing = routed("Put offline mode on the roadmap, or first move the API to Postgres?")
    assert routing.pack == "product+engineering"
    assert [persona.pack for persona in routing.personas[:2]] == ["product", "engineering"]


def test_a_repeated_word_does_not_swamp_the_rest():
    assert (
        routed("ticket " * 5000 + "Shard Postgres, add Redis and deploy on Kubernetes?").pack == "engineering"
    )


def test_a_diff_is_engineering_whatever_it_is_about():
    diff = "diff --git a/d.py b/d.py\n@@ -1 +1 @@\n-discount = quota\n+discount = prospect.deal.commission\n"
    assert routed(diff).pack == "engineering"


def test_the_reason_says_why_a_seat_was_swapped_in():
    routing = routed("Keep passwords in Redis?", 3)
    assert [persona.id for persona in routing.personas][1:] == ["pragmatic-engineer", "security-engineer"]
    assert routing.reason.endswith('; a risk seat for "passwords"')


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    domains=st.lists(st.sampled_from(list(SUBJECTS)), unique=True, max_size=4),
    customer=st.sampled_from(["", "shoppers", "subscribers"]),
    risk=st.sampled_from(["", "$40", "personal data", "a leak"]),
    size=st.sampled_from([1, 2, 3, 3, 3, 4, 5, None]),
)
def test_routed_seats_cover_the_topic(domains, customer, risk, size):
    routing = routed(". ".join([*(SUBJECTS[name] for name in domains), customer, risk]), size)
    grounded = {need for persona in routing.personas for need in persona.grounded_in}
    assert len({persona.id for persona in routing.personas}) == len(routing.personas) == (size or 5)
    assert "execution" in grounded
    if len(routing.personas) >= 3:
        assert "customer" in grounded or not customer
        assert "risk" in grounded or not risk
        assert {persona.pack for persona in routing.personas} == set(routing.pack.split("+"))
    if len(domains) > 1 and size != 1:
        assert "+" in routing.pack


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(st.characters()))
def test_any_text_gets_seats_from_a_pack_with_keywords(topic):
    routing = routed(topic, 9)
    assert len(routing.personas) == 9
    assert all(builtin_pack(name).keywords for name in routing.pack.split("+"))
