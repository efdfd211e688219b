"""A section's claims as Markdown, each with what code found when it checked it."""

from collections.abc import Sequence

from council_flow.evidence.claims import is_verified
from council_flow.records.messages import Claim, Quote
from council_flow.records.spec import Section
from council_flow.report.escape import inline, quote
from council_flow.report.summary import SUPPORT, Summary


def claims_markdown(summary: Summary, section: Section, claims: Sequence[Claim]) -> str:
    if section.kind == "list":
        return "\n".join(_item(summary, claim) for claim in claims)
    blocks = []
    for claim in claims:
        blocks += [quote(claim.text), _finding(claim), "\n".join(_citations(summary, claim))]
    return "\n\n".join(filter(None, blocks))


def _item(summary: Summary, claim: Claim) -> str:
    first = f"- {inline(claim.text)} {_finding(claim)}".rstrip()
    return "\n  ".join([first, *_citations(summary, claim)])


def _finding(claim: Claim) -> str:
    words = [SUPPORT[claim.support] if claim.support else "", inline(claim.problem or "")]
    finding = ": ".join(filter(None, words))
    return finding and (f"*({finding})*" if claim.support == "quoted" else f"**({finding})**")


def _citations(summary: Summary, claim: Claim) -> list[str]:
    return [f"- {inline(_citation(summary, cited))}" for cited in claim.quotes]


def _citation(summary: Summary, cited: Quote) -> str:
    words = f": “{cited.text}”" if cited.text else ""
    if not is_verified(cited):
        return f"Failed the check, attributed to {cited.message}{words}"
    return summary.author(cited.message) + words + (" (matched by code)" if cited.by == "code" else "")
