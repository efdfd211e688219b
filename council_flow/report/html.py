"""report.html: one file that loads nothing and runs no script."""

from collections.abc import Iterable, Iterator

from council_flow.evidence.claims import is_verified
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.plan.records import JUDGE
from council_flow.records.messages import Claim, Message, Quote, Score
from council_flow.replies.judge import PARTS
from council_flow.report import notices
from council_flow.report.escape import one_line
from council_flow.report.html_charts import dag, timeline, vote_chart
from council_flow.report.html_rounds import Rounds
from council_flow.report.html_text import prose
from council_flow.report.notices import Notice
from council_flow.report.page import Content, Html, bar, join, page, table, tag
from council_flow.report.summary import (
    BORDA,
    MATCH_LIMIT,
    RANKING_COLUMNS,
    SCORE_LIMIT,
    SEAT_COLUMNS,
    SUPPORT,
    Summary,
    Written,
    excerpt,
    tally_line,
)
from council_flow.text import count

_DISSENTERS_QUOTED = 3


def report_html(state: State, standing: RunStatus, run_dir: str) -> str:
    return html_of(Summary(state, standing, run_dir))


def html_of(summary: Summary) -> str:
    report = _Report(summary)
    parts = {
        "Synthesis": report.synthesis(),
        "Votes": report.votes(),
        "Ranking": report.ranking(),
        "Discussion": report.rounds.content(),
        "Score": report.scores(),
        "Run": report.run(),
    }
    shown = {title: markup for title, content in parts.items() if (markup := join(content))}
    links = tag("nav", (tag("a", title, href=f"#{title.lower()}") for title in shown), aria_label="Sections")
    sections = (
        tag("section.part", tag("h2", title), markup, id=title.lower()) for title, markup in shown.items()
    )
    body = tag("main", report.head(), report.verdict(), links, sections)
    return page(f"{summary.headline} · {summary.title}", body)


def _notice(style: str, notice: Notice) -> Html:
    return tag(style, tag("strong", f"{notice.label}."), " ", notice.text)


class _Report:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.rounds = Rounds(summary)
        self.notes = list(notices.notes(summary))

    def head(self) -> Html:
        summary, plan = self.summary, self.summary.plan
        status = (
            tag("span.status.good", "Complete") if summary.complete else tag("span.status.warn", "Partial")
        )
        asked = [("The whole topic", plan.topic)] if one_line(plan.topic) != summary.title else []
        asked += [("The question as first asked", plan.original_ask)] if plan.original_ask else []
        return tag(
            "header.top",
            tag("p.eyebrow", status, f" {summary.council} · ", tag("time", summary.date)),
            tag("h1", summary.title, dir="auto"),
            (
                tag("details", tag("summary", title), tag("p.topic", text, dir="auto"))
                for title, text in asked
            ),
            (_notice("p.warning", warning) for warning in notices.warnings(summary)),
        )

    def verdict(self) -> Html:
        summary, votes = self.summary, self.summary.votes
        label, _, choice = summary.headline.partition(": ")
        if votes.choice and votes.tally:
            label += f" · {votes.tally.get(votes.choice, 0)} of {count(sum(votes.tally.values()), 'vote')}"
        explained = votes.reason and not (votes.tie or votes.overrides_vote)
        main = tag(
            "div.answer",
            tag("h2", tag("span.kicker", label), " ", choice and tag("span.choice", choice)),
            self._sections(summary.recommendation, "section.lead"),
            tag("p.small", f"The chair's reason for its choice: {votes.reason}") if explained else None,
            self._sections(summary.next_action, "section.next"),
            self._dissent(),
        )
        score = summary.state.score
        facts = {
            "Vote": self._tally(),
            "Ranking": summary.winners,
            "Evidence": summary.evidence,
            "Score": score and [tag("a", f"{score.total} out of 100", href="#score"), " for the discussion"],
            "Cost": summary.cost,
            "Notes": self.notes and tag("a", notices.labels(self.notes), href="#run"),
        }
        side = tag(
            "dl.facts", (tag("div", tag("dt", name), tag("dd", fact)) for name, fact in facts.items() if fact)
        )
        return tag(
            f"section.verdict.{self.rounds.colour(votes.choice) if votes.choice else 'accent'}",
            main,
            side,
            id="verdict",
        )

    def _tally(self) -> list[Content]:
        summary, votes = self.summary, self.summary.votes
        total = sum(votes.tally.values())
        rows: list[Content] = [
            tag(
                "div.tally", tag("span", option), tag("b", str(n)), bar(n / total, self.rounds.colour(option))
            )
            for option, n in votes.tally.items()
        ]
        if votes.opening:
            rows.append(tag("p.small", f"{summary.opening_label}: {tally_line(votes.opening.tally)}"))
        return rows or ([summary.vote] if summary.vote else [])

    def _dissent(self) -> Html:
        summary, dissent = self.summary, self.summary.votes.dissent
        if summary.no_dissent:
            return tag("section", tag("h3", "Dissent"), tag("p", summary.no_dissent))
        if not dissent:
            return join(self._sections(summary.disputed, "section"))
        voices = [self._voice(vote) for vote in dissent]
        rest = voices[_DISSENTERS_QUOTED:]
        more = tag("details", tag("summary", f"{len(rest)} more dissented"), rest) if rest else None
        return tag(
            "section.dissent",
            tag("h3", "Dissent, in the seats' own words"),
            voices[:_DISSENTERS_QUOTED],
            more,
        )

    def _voice(self, vote: Message) -> Html:
        choice, name = vote.answer.choice, tag("b", self.summary.name(vote.persona))
        link = tag("a", f"Read {vote.id}", href=f"#{vote.id}")
        return tag(
            f"figure.voice.{self.rounds.colour(choice)}",
            tag("figcaption", name, " voted ", self.rounds.chip(choice)),
            tag("blockquote", excerpt(vote.text, 260), " ", link),
        )

    def synthesis(self) -> Iterator[Content]:
        if self.summary.other_sections:
            yield tag("div.columns", self._sections(self.summary.other_sections, "section.card"))
        if self.summary.evidence:
            yield tag("p.small", f"Code checked each citation against the transcript. {MATCH_LIMIT}")

    def _sections(self, written: Iterable[Written], style: str) -> Iterator[Html]:
        for section, claims in written:
            if not claims:
                body = tag("p.small", "The chair wrote nothing here.")
            elif section.kind == "list":
                body = tag("ul.claims", (tag("li.claim", self._claim(claim)) for claim in claims))
            else:
                body = join(tag("div.claim", self._claim(claim)) for claim in claims)
            yield tag(style, tag("h3", section.title), body)

    def _claim(self, claim: Claim) -> Iterator[Content]:
        yield prose(claim.text)
        if claim.support or claim.problem:
            badge = claim.support and tag(f"span.status.{claim.support}", SUPPORT[claim.support])
            yield tag("p.finding", badge, " ", claim.problem)
        yield map(self._citation, claim.quotes)

    def _citation(self, quote: Quote) -> Html:
        words = quote.text and tag("q", quote.text)
        if not is_verified(quote):
            return tag(
                "p.citation.false", tag("b", "Failed the check"), f", attributed to {quote.message} ", words
            )
        link = tag("a", self.summary.author(quote.message), href=self.rounds.target(quote))
        return tag("p.citation", words, " ", link, " (matched by code)" if quote.by == "code" else "")

    def votes(self) -> Iterator[Content]:
        summary, votes = self.summary, self.summary.votes
        if not any(vote.tally for vote in votes.history):
            return
        chip, options = self.rounds.chip, dict.fromkeys([*votes.tally, *summary.state.options])
        if not votes.opening:
            cast = ([chip(o), summary.voters(o), str(votes.tally.get(o, 0))] for o in options)
            yield tag("div.card", table("Votes", ["Option", "Seats", "Votes"], cast, numbers=1))
            return
        rows = ([chip(o), str(votes.opening.tally.get(o, 0)), str(votes.tally.get(o, 0))] for o in options)
        counted = table("Votes", ["Option", summary.opening_label, "Last vote"], rows, numbers=2)
        moves = (tag("p", move) for move in summary.moves)
        yield tag(
            "div.pair", tag("div.card", vote_chart(summary, self.rounds)), tag("div.card", counted, moves)
        )

    def ranking(self) -> Iterator[Content]:
        places = self.summary.votes.ranking
        if not places:
            return
        most = max(1, *(place.points for place in places))
        rows = (
            [
                str(place.place),
                [
                    tag("a", self.summary.author(place.message.id), href=f"#{place.message.id}"),
                    bar(place.points / most),
                ],
                place.message.model,
                str(place.points),
                str(place.ballots),
            ]
            for place in places
        )
        ranked = table("Ranking", RANKING_COLUMNS, rows, numbers=2)
        yield tag("div.card", ranked, tag("p.small", BORDA))

    def scores(self) -> Iterator[Content]:
        state = self.summary.state
        if state.score:
            about = f"{SCORE_LIMIT} It passes above {state.plan.min_score}."
            yield _score(f"{state.score.total} out of 100", about, state.score)
        judge = state.messages.get(JUDGE)
        if judge and (grade := judge.answer.grade):
            about = f"This is the opinion of {judge.model}. It is no part of the score."
            yield _score(f"A model's grade: {grade.total} out of 100", about, grade)

    def run(self) -> Iterator[Content]:
        summary = self.summary
        if notes := [_notice("li", note) for note in self.notes]:
            yield tag("div.card", tag("h3", "How the run went"), tag("ul.notes", notes))
        plan = tag("div.card", tag("h3", "Who saw what"), dag(summary, self.rounds))
        rows = summary.seat_rows()
        yield tag("div.pair.narrow", plan, rows and tag("div.card", tag("h3", "Timeline"), timeline(summary)))
        if rows:
            costs = table("Cost by seat", SEAT_COLUMNS, rows, numbers=4)
            yield tag("div.card.costs", tag("h3", "Cost by seat"), costs)


def _score(title: str, about: str, score: Score) -> Html:
    parts = (
        tag(
            "div",
            tag(
                "div.tally",
                tag("span", PARTS[p.id].title),
                tag("b", f"{p.points} / {p.out_of}"),
                bar(p.points / p.out_of),
            ),
            tag("p.small", p.reason),
            p.advice and tag("p.small", tag("b", "To raise it: "), p.advice),
        )
        for p in score.parts
    )
    return tag("div.card", tag("h3.total", title), tag("p.small", about), tag("div.parts", parts))
