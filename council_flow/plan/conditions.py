"""When a planned round is not worth running."""

from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Stage

FEWEST_TO_RANK = 3
FEWEST_PASSES = 2
"""`until` lets this many passes run, whatever the votes."""


def skip_reason(discussion: Discussion, stage: Stage) -> str | None:
    """Why a stage whose parents have ended should be skipped, if it should."""
    if stage.round.ballot == "rank" and len(discussion.ranked_in(stage)) < FEWEST_TO_RANK:
        return f"a ranking needs at least {FEWEST_TO_RANK} answers, since nobody ranks their own"
    if stage.round.until is None or stage.number <= FEWEST_PASSES:
        return None
    last = discussion.plan.stage[stage.after[0]]
    if last.id in discussion.skipped:
        return discussion.skipped[last.id]
    votes = _votes(discussion, last)
    if None in votes:
        return None
    if stage.round.until == "unanimous":
        settled = len(set(votes)) == 1
    else:
        settled = votes == _votes(discussion, discussion.plan.stage[last.after[0]])
    return f"the vote was {stage.round.until} after {last.id}" if settled else None


def _votes(discussion: Discussion, stage: Stage) -> list[str | None]:
    """Each speaker's choice. A missing or spoiled ballot settles nothing."""
    choice = {message.persona: message.answer.choice for message in discussion.said_in(stage)}
    return [choice.get(speaker) for speaker in stage.speakers]
