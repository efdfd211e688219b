"""The synthesis as reports show it: each claim with its citations and with what the checks found."""

import itertools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote as url_quote

from council_flow.journal.state import State
from council_flow.records.messages import Claim, Quote
from council_flow.records.sources import Source
from council_flow.replies.checker import Ruling
from council_flow.text import count
from council_flow.verdict.checks import Checks
from council_flow.verdict.votes import sections

_SUPPORT = {"quoted": "quoted", "cited": "cited only", "unsupported": "unsupported"}
_BACKING = {"source": "from a source", "members": "said only by members", None: ""}


class Citation(NamedTuple):
    anchor: str
    section_title: str
    quote: Quote
    verified: bool
    place: str = ""
    """For a source: its path, with the line or page."""
    link: str = ""
    """For a file of the project: its address from the run's directory."""

    @property
    def parts(self) -> Sequence[str]:
        """The words before the quotation in its sentence, the quotation, and the words after it."""
        return self.quote.sentence or ("", self.quote.text, "")

    @property
    def remark(self) -> str:
        if self.quote.corrected_from:
            return f"corrected by code: the chair cited {self.quote.corrected_from}"
        return "matched by code" if self.verified and self.quote.by == "code" else ""


class ClaimView(NamedTuple):
    """A claim. `support` is its level as result.json gives it, and `finding` is that level in words."""

    text: str
    support: str | None
    finding: str
    problem: str
    citations: Sequence[Citation]
    basis: str = ""
    """Whether its quotations come from a source, or only from members."""
    check: str | None = None
    ruling: str = ""
    """What the checker made of it, as a sentence."""


class SectionView(NamedTuple):
    id: str
    title: str
    kind: str
    role: str | None
    claims: Sequence[ClaimView]


def section_views(state: State, found: Checks, run_dir: str) -> list[SectionView]:
    anchors = (f"c{number}" for number in itertools.count(1))
    sources = {source.id: source for source in state.sources()}

    def citation(title: str, quote: Quote) -> Citation:
        source = sources.get(quote.message) if quote.check != "unseen" else None
        where = _where(source, quote, state.plan.project, run_dir) if source else ()
        return Citation(next(anchors), title, quote, quote.is_verified, *where)

    def claim_view(title: str, claim: Claim, ruling: Ruling | None) -> ClaimView:
        return ClaimView(
            claim.text,
            claim.support,
            _SUPPORT[claim.support] if claim.support else "",
            claim.problem or "",
            [citation(title, quote) for quote in claim.quotes],
            _BACKING[claim.backing(state.plan.recaps)]
            if claim.support and any(q.sentence for q in claim.quotes)
            else "",
            ruling.check if ruling else None,
            f"The checker: {ruling.check}. {ruling.reason}".rstrip() if ruling else "",
        )

    rulings = found.rulings or {}
    return [
        SectionView(
            *(s.id, s.title, s.kind, s.role),
            [claim_view(s.title, claim, rulings.get((s.id, at))) for at, claim in enumerate(claims)],
        )
        for s, claims in sections(state)
    ]


def _where(source: Source, quote: Quote, project: str, run_dir: str) -> tuple[str, str]:
    """A cited source's place in words, and the link to it if it is a file of the project."""
    location = source.locate(quote.start) if quote.start is not None else None
    if not source.in_project:
        return str(location or source.path), ""
    link = url_quote(Path(os.path.relpath(Path(project, source.path), run_dir)).as_posix())
    if location and (location.page or location.line):
        link += f"#page={location.page}" if location.page else f"#L{location.line}"
    return str(location or source.path), link


def summary(shown: Sequence[SectionView]) -> str:
    """What the checks found, in one line. Empty when no claim was checked."""
    claims = [claim for section in shown for claim in section.claims]
    levels = Counter(claim.finding for claim in claims if claim.finding)
    parts = []
    if levels:
        found = ", ".join(f"{levels[level]} {level}" for level in _SUPPORT.values() if levels[level])
        backed = sum(claim.basis == _BACKING["source"] for claim in claims)
        parts.append(f"{count(levels.total(), 'claim')} checked: {found}; {backed or 'none'} from a source")
    if rulings := Counter(claim.check for claim in claims if claim.check):
        parts.append("the checker found " + ", ".join(f"{n} {check}" for check, n in rulings.most_common()))
    return "; ".join(parts)
