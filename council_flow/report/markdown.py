"""report.md: the verdict, the synthesis with its evidence, and how the run went. It holds no timing."""

from collections.abc import Iterable, Iterator, Sequence

from council_flow.errors import CouncilError
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.plan.records import JUDGE
from council_flow.records.messages import Score
from council_flow.replies.judge import PARTS
from council_flow.report import notices
from council_flow.report.claims import claims_markdown
from council_flow.report.escape import cell, inline, one_line, quote
from council_flow.report.notices import Notice
from council_flow.report.summary import (
    BORDA,
    MATCH_LIMIT,
    RANKING_COLUMNS,
    SCORE_LIMIT,
    SEAT_COLUMNS,
    Summary,
    Written,
)

_LONGEST_TOPIC = 4_000
"""A longer one, such as a diff, is left to the transcript."""


def report_markdown(state: State, standing: RunStatus, run_dir: str) -> str:
    return markdown_of(Summary(state, standing, run_dir))


def markdown_of(summary: Summary) -> str:
    warnings = list(notices.warnings(summary))
    if summary.plan.report_template:
        from council_flow.report.template import fill_template

        try:
            text = fill_template(summary, summary.plan.report_template).strip("\n") + "\n"
        except CouncilError as error:
            warnings.append(Notice("This is the standard report", f"The run is safe, but {error.message}"))
        else:
            return text if summary.complete else f"{_notice(warnings[0])}\n\n{text}"
    blocks = [
        *_verdict(summary, warnings),
        *_sections(summary, summary.other_sections),
        *_votes(summary),
        *_ranking(summary),
        *_scores(summary),
        *_record(summary),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _verdict(summary: Summary, warnings: Sequence[Notice]) -> Iterator[str]:
    votes, score = summary.votes, summary.state.score
    yield f"# {inline(summary.headline)}".replace(" #", " \\#")
    yield f"**Topic:** {inline(summary.title)}"
    yield from (f"> {_notice(warning)}" for warning in warnings)
    facts = {
        "Status": f"{summary.standing.status} ({summary.council})",
        "Vote": summary.vote,
        summary.opening_label: summary.opening,
        "Ranking": summary.winners,
        "Dissent": summary.names(votes.dissent) or summary.no_dissent,
        "Evidence": summary.evidence,
        "Score": score and f"{score.total} out of 100",
        "Cost": summary.cost,
    }
    yield "\n".join(f"- **{name}:** {inline(value)}" for name, value in facts.items() if value)
    yield from _sections(summary, summary.recommendation)
    if votes.reason and not (votes.tie or votes.overrides_vote):
        yield f"The chair's reason for its choice: {inline(votes.reason)}"
    yield from _sections(summary, [*summary.next_action, *summary.disputed])
    if votes.dissent:
        yield "## Dissent, in the seats' own words"
    for vote in votes.dissent:
        name, choice = inline(summary.name(vote.persona)), inline(vote.answer.choice or "")
        yield f"**{name}** voted “{choice}” ({vote.id}):"
        yield quote(vote.text)


def _notice(notice: Notice) -> str:
    return f"**{notice.label}.** {inline(notice.text)}"


def _sections(summary: Summary, written: Iterable[Written]) -> Iterator[str]:
    for section, claims in written:
        yield f"## {inline(section.title)}"
        yield claims_markdown(summary, section, claims) or "The chair wrote nothing here."


def _votes(summary: Summary) -> Iterator[str]:
    rounds = summary.votes.history
    if not rounds:
        return
    yield "## Votes"
    head = ["Seat", *(vote.title + (" (blind)" if vote.blind else "") for vote in rounds)]
    rows = []
    for seat in summary.plan.seats:
        ballots = [summary.state.messages.get(f"{vote.round}.{seat.id}") for vote in rounds]
        if any(ballots):
            rows.append(
                [seat.name, *(f"{b.answer.choice or 'spoiled'} ({b.id})" if b else "" for b in ballots)]
            )
    yield _table(head, rows)


def _ranking(summary: Summary) -> Iterator[str]:
    if summary.votes.ranking:
        yield "## Ranking"
        rows = (
            [str(p.place), summary.author(p.message.id), p.message.model, str(p.points), str(p.ballots)]
            for p in summary.votes.ranking
        )
        yield _table(RANKING_COLUMNS, rows, numbers=2)
        yield BORDA


def _scores(summary: Summary) -> Iterator[str]:
    if score := summary.state.score:
        yield f"## Score: {score.total} out of 100"
        yield SCORE_LIMIT
        yield _parts(score)
    judge = summary.state.messages.get(JUDGE)
    if judge and (grade := judge.answer.grade):
        yield f"## A model's grade: {grade.total} out of 100"
        yield f"This is the opinion of {inline(judge.model)}. It is no part of the score."
        yield _parts(grade)


def _parts(score: Score) -> str:
    return "\n".join(
        f"- **{PARTS[part.id].title}, {part.points} of {part.out_of}.** {inline(part.reason)}"
        + (f" To raise it: {inline(part.advice)}" if part.advice else "")
        for part in score.parts
    )


def _record(summary: Summary) -> Iterator[str]:
    plan = summary.plan
    if notes := list(notices.notes(summary)):
        yield "## How the run went"
        yield "\n".join(f"- {_notice(note)}" for note in notes)
    if rows := summary.seat_rows():
        yield "## Cost by seat"
        yield _table(SEAT_COLUMNS, rows, numbers=4)
    if len(plan.topic) <= _LONGEST_TOPIC and one_line(plan.topic) != summary.title:
        yield from ("## Topic", quote(plan.topic))
    if plan.original_ask:
        yield from ("## The question as first asked", quote(plan.original_ask))
    yield "---"
    yield MATCH_LIMIT if summary.evidence else ""
    yield "The whole topic and every message are in `transcript.md`."


def _table(head: Sequence[str], rows: Iterable[Sequence[str]], numbers: int = 0) -> str:
    rule = ["---"] * (len(head) - numbers) + ["--:"] * numbers
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in (head, rule, *rows))
