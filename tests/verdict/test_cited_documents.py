"""Quotations from documents are found as a person would type them, and cited by page, slide or sheet."""

import pytest

from tests.sources.material import sample
from tests.verdict.material import claim

DISSENT = "remaining-disagreement"


@pytest.mark.parametrize(
    ("name", "quotation", "place"),
    [
        ("pptx_rich.pptx", "Untitled third slide", {"slide": 3}),
        ("xlsx_rich.xlsx", "EU | Basic | $1,200.50 | 15.5% | 2026-03-01", {"sheet": "Plan"}),
        ("pdf_hyphen.pdf", "carries the insurance for all goods in transit, and third-party", {"page": 1}),
        ("pdf_ligature.pdf", "The duty of confidentiality lasts", {"page": 1}),
        ("word_plain_marks.docx", "Set max_retry_count to 3 * n [see A&B] if x < 5.", {}),
    ],
)
def test_a_citation_names_its_place(hold, cast, project, name, quotation, place):
    (project / name).write_bytes(sample(name))
    cast.sections[DISSENT] = [claim(f"Cy: {quotation}", ("S002", quotation))]
    held = hold("--context-file", name)
    (quote,) = held.result["sections"][DISSENT][0]["quotes"]
    assert quote["check"] == "found"
    assert quote["location"] == {"path": name, "line": None, "page": None} | place
    for kind, value in place.items():
        assert f"{kind} {value}]" in held.report


def test_a_topic_s_file_is_cited_and_noted_as_context_is(hold, cast, project):
    (project / "plan.pdf").write_bytes(sample("pdf_three_pages.pdf"))
    cast.sections[DISSENT] = [claim("Cy: Gamma is on page three.", ("S001", "Gamma is on page three"))]
    held = hold(topic="plan.pdf")
    assert held.result["sections"][DISSENT][0]["quotes"][0]["location"]["page"] == 3
    assert held.stderr.count("note: plan.pdf has no text on 1 page") == 1
    assert "has no text on 1 page, which may be scanned: 2" in held.report
