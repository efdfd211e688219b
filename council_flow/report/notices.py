"""What a reader is told besides the verdict: warnings above it, and notes on how the run went."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from council_flow.plan.output import CHECKER
from council_flow.report.claims import Citation, objection
from council_flow.report.next_commands import next_commands
from council_flow.text import count
from council_flow.verdict import caveats
from council_flow.verdict.rulings import weak_checker
from council_flow.verdict.votes import left_out

if TYPE_CHECKING:
    from council_flow.report.view import ReportView

_UNFINISHED = {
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
"""What happened, by status."""


class Notice(NamedTuple):
    label: str
    text: str
    command: str = ""
    citations: tuple[Citation, ...] = ()
    """The citations that it is about."""

    @property
    def body(self) -> str:
        return f"{self.text} `{self.command}`" if self.command else self.text

    def __str__(self) -> str:
        return f"{self.label}. {self.body}"


def warnings(view: "ReportView") -> Iterator[Notice]:
    """Yield what stands above the verdict, most serious first."""
    if not view.complete:
        yield _partial(view)
    yield from _no_quorum(view)
    yield from (Notice(gap.label, gap.text) for gap in view.gaps)
    yield from _shut_gate(view)
    yield from _about_the_vote(view)
    yield from _failed_checks(view)


def _about_the_vote(view: "ReportView") -> Iterator[Notice]:
    verdict, basis = view.verdict, view.verdict.basis
    reason = f"Its reason: {verdict.reason}" if verdict.reason else "It gave no reason."
    if basis and verdict.overrides_vote:
        text = f"It chose “{verdict.choice}” against the vote ({basis.headline}). {reason}"
        yield Notice("The chair overrode the vote", text)
    elif verdict.tie:
        text = " and ".join(f"“{option}”" for option in verdict.leaders)
        votes = basis and basis.tally.get(verdict.leaders[0])
        text += f" have {count(votes, 'vote')} each." if votes else " are level."
        if verdict.choice and view.sections:
            text += f" The chair chose “{verdict.choice}”. {reason}"
        elif verdict.reason:
            text += f" {verdict.reason}"
        yield Notice("The vote is a tie", text)
    if dropped := left_out(view.state, verdict.dissent):
        text = f"The synthesis neither cites nor names {view.names(dropped)}, who voted otherwise."
        yield Notice("The chair left out dissent", text)


def _failed_checks(view: "ReportView") -> Iterator[Notice]:
    if failed := tuple(citation for citation in view.citations if not citation.verified):
        where = ", ".join(dict.fromkeys(citation.section_title for citation in failed))
        yield Notice(f"{count(len(failed), 'citation')} failed the check", f"See {where}.", citations=failed)
    if figures := view.checks.figures:
        text = f"No source and no message has {', '.join(figures)}."
        yield Notice("Figures with no source", text)
    for ruling in view.checks.contradicted:
        text = f"It {objection(ruling)}."
        if not ruling.item.choice:
            text = (
                f"In {ruling.item.section.title}: “{ruling.item.claim.text}” The checker {objection(ruling)}."
            )
        yield Notice("The checker found a contradiction", text)
    for ruling in view.checks.unsupported_facts:
        yield Notice("The recommendation states an unsupported fact", f"The checker {objection(ruling)}.")
    if CHECKER in view.plan.assessors and CHECKER in view.state.failed:
        yield Notice("The checker did not answer", _sentence(view.state.failed[CHECKER]))


def _shut_gate(view: "ReportView") -> Iterator[Notice]:
    """Say why a complete run does not pass `--fail-on`."""
    gate = view.gate
    if not gate or not view.complete:
        return
    if gate.result == "matched":
        yield Notice("The gate is shut", gate.reason)
    elif gate.result == "cannot-tell":
        already_shown = {gap.label for gap in view.gaps}
        causes = [gap.text for gap in gate.gaps if gap.label not in already_shown]
        yield Notice("The gate cannot tell", " ".join([*causes, "It stays shut, since not all was read."]))


def _partial(view: "ReportView") -> Notice:
    """Give each cause of an incomplete run once, then what is missing and the command that continues."""
    state, text = view.state, _UNFINISHED[view.status.status]
    models_by_cause: dict[str, dict[str, None]] = {}
    for turn in (turn for turn in state.missing() if turn.id in state.failed):
        # Several models often fail for one cause, and a reason opens with its model's id.
        cause = state.failed[turn.id].removeprefix(f"{turn.model.id}: ")
        models_by_cause.setdefault(cause, {})[turn.model.id] = None
    failures = [f"{', '.join(models)}: {cause}" for cause, models in models_by_cause.items()]
    # The status gives these failures by turn id, and `_no_quorum` tells of the rounds that fell short.
    own_reason = state.cut_short if view.status.status in ("failed", "partial") else view.status.reason
    causes = " ".join(map(_sentence, filter(None, [own_reason, *failures])))
    text += f": {causes}" if own_reason else f". {causes}".rstrip()
    missing = []
    for step, group in groupby(state.missing(), lambda turn: turn.step):
        names = [view.name(turn.persona) for turn in group]
        if not step.in_discussion:
            missing.append(f"the {step.title.lower()}")
        elif len(names) == len(step.speakers) > 1:
            missing.append(f"all {len(names)} turns of {step.title}")
        else:
            missing.append(f"{', '.join(names)} in {step.title}")
    text += f" Missing: {'; '.join(missing)}." if missing else ""
    steps = next_commands(state, view.status, Path(view.run_dir))
    way = next((command for command in steps if not command.only_reads), None)
    if way is None:
        return Notice("Partial", text)
    lead = "To ask for them, repeat the command with" if way.repeats else "To continue:"
    return Notice("Partial", f"{text} {lead}", way.command)


def _no_quorum(view: "ReportView") -> Iterator[Notice]:
    """Name the rounds that fell short. One that is merely under way has not."""
    for step in view.plan.rounds:
        outcome, said, needed = view.outcomes.get(step.id), view.said_in(step.id), view.state.quorum_of(step)
        failed = any(f"{step.id}.{seat}" in view.state.failed for seat in step.speakers)
        if outcome and not outcome.has_quorum and (outcome.spoiled or failed or view.state.is_closed):
            got = outcome.turnout if outcome.ballots else "no ballot counted"
            yield Notice(
                "No quorum",
                f"{step.title} needs {count(needed, 'valid ballot')} ({got}), so it has no result.",
            )
        elif not outcome and failed and len(said) < needed:
            yield Notice(
                "No quorum", f"{step.title} has {len(said)} of the {count(needed, 'answer')} that it needs."
            )


def follow_up(view: "ReportView") -> Iterator[Notice]:
    """Open a follow-up's report: what its ballot changed, then its question."""
    if not view.plan.follow_up:
        return
    if again := view.revote:
        text = (
            f"It was “{again.before}”, and is now “{again.after}”."
            if again.changed
            else f"It is still “{again.after}”."
        )
        moves = [
            f"{view.name(move.persona)} moved from “{move.before}” to “{move.after}”." for move in again.moves
        ]
        nobody = ["No seat moved."] if view.verdict.basis else []
        yield Notice(
            "The verdict changed" if again.changed else "The verdict stands",
            " ".join([text, *(moves or nobody)]),
        )
    yield Notice("Follow-up question", " ".join(view.plan.follow_up_question.split()))


def low_score(view: "ReportView") -> Notice | None:
    score, least = view.state.score, view.plan.min_score
    if not score or score.passes(least):
        return None
    if score.failures:
        text = f"{score.total} out of 100 does not pass, since the synthesis failed a check."
        return Notice("Low score", " ".join([text, *score.failures]))
    worst = sorted(score.parts, key=lambda part: part.points - part.out_of)
    advice = " ".join(part.advice for part in worst[:2] if part.advice)
    text = f"{score.total} out of 100 is not above the minimum of {least}."
    return Notice("Low score", f"{text} To raise it: {advice}" if advice else text)


def _unread_in_library(view: "ReportView") -> list[str]:
    """Gather what the lookups found that they could not read. A resumed run may have said it twice."""
    results = [result for message in view.state.spoken() for result in message.results]
    return list(dict.fromkeys(notice for result in results for notice in result.notices))


def notes(view: "ReportView") -> Iterator[Notice]:
    state = view.state
    yield from (
        Notice("Not read", _sentence(notice))
        for notice in [*state.plan.topic_notices, *state.plan.notices, *_unread_in_library(view)]
    )
    if state.plan.follow_up:
        yield Notice("Follow-up", f"This continues the run {state.plan.follow_up.parent}.")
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
    changes: dict[tuple[str, str], list[caveats.ChangedModel]] = {}
    for change in caveats.changed_models(state):
        changes.setdefault((change.before, change.after), []).append(change)
    for (before, after), same in changes.items():
        who = ", ".join(view.name(change.persona) for change in same)
        since = ", ".join(turn for change in same for turn in change.turns) or "no turn yet"
        yield Notice("Model changed", f"{who} went from {before} to {after}, which answered {since}.")
    if failed := [turn for turn in state.missing_ids() if turn in state.failed]:
        yield Notice("Failed turns", f"Any calls of {', '.join(failed)} are recorded in the folder attempts.")
    if doubtful := caveats.in_doubt(state, view.status):
        text = f"{count(len(doubtful), 'call')} had no known outcome, and may have been billed"
        yield Notice("Calls in doubt", f"{text}: {', '.join(doubtful)}.")
    for ballot in view.verdict.spoiled:
        why = _sentence(ballot.answer.spoiled or "")
        yield Notice("Spoiled ballot", f"{view.byline(ballot.id)}, is not counted: {why}")
    if uncited := ", ".join(message.id for message in caveats.uncited(state)):
        yield Notice("Uncited replies", f"{uncited} had to refer to another seat's message, and did not.")
    for reason, skipped in groupby(caveats.skipped(state).items(), lambda pair: pair[1]):
        yield Notice("Skipped rounds", f"{', '.join(step for step, _ in skipped)}: {_sentence(reason)}")
    for recovery in state.recoveries:
        if recovery.action == "discard":
            yield Notice("Discarded attempt", f"{recovery.turn}: {_sentence(recovery.reason)}")
    if model := weak_checker(state):
        text = f"{model} is too often wrong as a checker, so its rulings do not count. Name a stronger one."
        yield Notice("Weak checker", text)
    if state.synthesis and state.synthesis.origin == "host":
        yield Notice("The host wrote the synthesis", "Code checked it as it would a model's.")
    for turn in (turn for turn in view.plan.turns.values() if turn.id in state.failed):
        if turn.step.optional and turn.id != CHECKER:
            yield Notice(f"No grade from the {turn.persona}", _sentence(state.failed[turn.id]))


def _sentence(text: str) -> str:
    return text.rstrip(". ") + "."
