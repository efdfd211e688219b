"""What a reader is told besides the verdict: warnings above it, and notes on how the run went."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from council_flow.evidence.claims import is_verified
from council_flow.plan.records import JUDGE, SYNTHESIS
from council_flow.report.summary import Summary, tally_line
from council_flow.text import count
from council_flow.verdict import caveats
from council_flow.verdict.votes import left_out

_WHY = {
    "partial": "The run was closed with turns missing",
    "ready": "The run has not finished",
    "running": "The run is still going",
    "awaiting-host": "The run is waiting for the host's turn",
    "awaiting-synthesis": "The run is waiting for the host's synthesis",
    "awaiting-consent": "The run is waiting for consent to spend",
    "capped": "The budget stopped the run",
    "failed": "The run failed",
    "pending-recovery": "The run is waiting for recovery",
}


class Notice(NamedTuple):
    label: str
    text: str

    def __str__(self) -> str:
        return f"{self.label}. {self.text}"


def partial(summary: Summary) -> Notice:
    standing = summary.standing
    text = _WHY[standing.status] + (f": {_sentence(standing.reason)}" if standing.reason else ".")
    if missing := _missing(summary):
        text += f" Missing: {', '.join(missing)}."
    if not summary.state.is_closed:
        text += f" To see how to go on: council status --run-dir {shlex.quote(summary.run_dir)}"
    return Notice("Partial", text)


def _missing(summary: Summary) -> list[str]:
    """Turn ids, with a round that nobody answered named once."""
    steps: dict[str, list[str]] = {}
    for turn_id in summary.state.missing_ids():
        steps.setdefault(summary.plan.turns[turn_id].step.id, []).append(turn_id)
    named = []
    for step, turns in steps.items():
        whole = len(turns) > 1 and len(turns) == len(summary.plan.step[step].speakers)
        named += [f"all {len(turns)} turns of {step}"] if whole else turns
    return named


def warnings(summary: Summary) -> Iterator[Notice]:
    state, votes = summary.state, summary.votes
    if not summary.complete:
        yield partial(summary)
    reason = f"Its reason: {votes.reason}" if votes.reason else "It gave no reason."
    if votes.overrides_vote:
        text = f"It chose “{votes.choice}” against the vote ({tally_line(votes.tally)}). {reason}"
        yield Notice("The chair overrode the vote", text)
    elif votes.tie:
        level = " and ".join(f"“{option}”" for option in votes.leaders)
        broken = f" The chair chose “{votes.choice}”. {reason}" if votes.choice else ""
        each = count(votes.tally[votes.leaders[0]], "vote")
        yield Notice("The vote is a tie", f"{level} have {each} each.{broken}")
    if dropped := left_out(state, votes.dissent):
        text = f"The synthesis neither cites nor names {summary.names(dropped)}, who voted otherwise."
        yield Notice("The chair left out dissent", text)
    faulty = [
        section.title
        for section, claims in summary.sections
        for claim in claims
        for quote in claim.quotes
        if not is_verified(quote)
    ]
    if faulty:
        where = ", ".join(dict.fromkeys(faulty))
        yield Notice(f"{count(len(faulty), 'citation')} failed the check", f"See {where}.")
    if state.score and state.score.total <= summary.plan.min_score:
        worst = sorted(state.score.parts, key=lambda part: part.points - part.out_of)
        advice = " ".join(part.advice for part in worst[:2] if part.advice)
        text = f"{state.score.total} out of 100 is not above the minimum of {summary.plan.min_score}."
        yield Notice("Low score", f"{text} To raise it: {advice}" if advice else text)


def notes(summary: Summary) -> Iterator[Notice]:
    state = summary.state
    if model := caveats.one_model(state):
        yield Notice(
            "One model for every seat", f"All ran on {model}, so their agreement is not independent."
        )
    stood_in: dict[tuple[str, str, str], list[str]] = {}
    for swap in caveats.substitutions(state):
        stood_in.setdefault((swap.used, swap.planned, swap.reason), []).append(swap.turn)
    for (used, planned, reason), turns in stood_in.items():
        text = f"{used} stood in for {planned} in {', '.join(turns)}"
        yield Notice("Fallback", text + (f": {_sentence(reason)}" if reason else "."))
    if doubtful := caveats.in_doubt(state, summary.standing):
        text = f"{count(len(doubtful), 'call')} had no known outcome, and may have been billed"
        yield Notice("Calls in doubt", f"{text}: {', '.join(doubtful)}.")
    for ballot in summary.votes.spoiled:
        why = _sentence(ballot.answer.spoiled or "")
        yield Notice("Spoiled ballot", f"{summary.author(ballot.id)}, is not counted: {why}")
    if uncited := caveats.uncited(state):
        ids = ", ".join(message.id for message in uncited)
        yield Notice("Uncited replies", f"{ids} had to refer to another seat's message, and did not.")
    skipped: dict[str, list[str]] = {}
    for stage, reason in caveats.skipped(state).items():
        skipped.setdefault(reason, []).append(stage)
    for reason, stages in skipped.items():
        yield Notice("Skipped rounds", f"{', '.join(stages)}: {_sentence(reason)}")
    for recovery in state.recoveries:
        if recovery.action == "discard":
            yield Notice("Discarded attempt", f"{recovery.turn}: {_sentence(recovery.reason)}")
    if SYNTHESIS in state.messages and state.messages[SYNTHESIS].origin == "host":
        yield Notice("The host wrote the synthesis", "Code checked it as it would a model's.")
    if JUDGE in state.failed:
        yield Notice("No grade from the judge", _sentence(state.failed[JUDGE]))


def labels(notices: Iterable[Notice]) -> str:
    """`One model, fallback, skipped`."""
    return ", ".join(dict.fromkeys(notice.label for notice in notices)).capitalize()


def _sentence(text: str) -> str:
    return text.rstrip(". ") + "."
