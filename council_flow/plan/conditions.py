"""The conditions under which a planned round is skipped."""

from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Step

FEWEST_PASSES = 2
"""`until` lets this many passes run, whatever the votes."""


def skip_reason(discussion: Discussion, step: Step) -> str | None:
    """Why a step whose parents have ended should be skipped, if it should."""
    return step.kind.skip_reason(len(discussion.reviewed_in(step))) or _settled(discussion, step)


def _settled(discussion: Discussion, step: Step) -> str | None:
    """Why `until` ends a repeated round before this pass. A missing or spoiled ballot settles nothing."""
    if step.round.until is None or step.number <= FEWEST_PASSES:
        return None
    before, last = discussion.plan.passes[step.round.id][step.number - 3 : step.number - 1]
    if last.id in discussion.skipped:
        return discussion.skipped[last.id]
    outcome, earlier = discussion.outcome(last), discussion.outcome(before)
    if outcome is None or not outcome.whole:
        return None
    was = earlier.choices if earlier else {}
    stable = all(seat in was and outcome.same(choice, was[seat]) for seat, choice in outcome.choices.items())
    settled = outcome.unanimous if step.round.until == "unanimous" else stable
    return f"the vote was {step.round.until} after {last.id}" if settled else None
