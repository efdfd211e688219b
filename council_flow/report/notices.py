"""What a reader is told besides the verdict: warnings above it, and notes on how the run went."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from council_flow.plan.loops import loop_results
from council_flow.plan.records import FUSING_ONE_MODEL
from council_flow.records.conditions import in_plain_words
from council_flow.records.sources import Source
from council_flow.records.web import WEB
from council_flow.replies.council import warnings_in
from council_flow.replies.synthesis.rulings import weak_checker
from council_flow.replies.synthesis.sections import left_out
from council_flow.report.claims import Citation, objection
from council_flow.report.facts import RunFacts
from council_flow.report.links import pages_if_none_linked, unread_links
from council_flow.report.next_commands import next_commands
from council_flow.text import count, some_of
from council_flow.verdict import caveats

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
    """A warning or a note: a label of a few words, its text, and any command that the text leads up to."""

    label: str
    text: str
    command: str = ""
    citations: tuple[Citation, ...] = ()
    """The citations that it is about."""

    @property
    def body(self) -> str:
        """Return the text followed by the command."""
        return f"{self.text} `{self.command}`" if self.command else self.text

    def __str__(self) -> str:
        """Return the label, a full stop and the body, as in `Partial. The run failed.`"""
        return f"{self.label}. {self.body}"


def warnings(facts: RunFacts) -> Iterator[Notice]:
    """Yield the warnings that come above the verdict, most serious first."""
    if not facts.complete:
        yield _partial_warning(facts)
    yield from _group_warnings(facts)
    yield from _quorum_warnings(facts)
    for gap in facts.gaps:
        yield Notice(gap.label, gap.text)
    yield from _web_warnings(facts)
    yield from _gate_warnings(facts)
    yield from _vote_warnings(facts)
    yield from _check_warnings(facts)
    yield from _inner_warnings(facts)


def _inner_warnings(facts: RunFacts) -> Iterator[Notice]:
    """Repeat the warnings that came with each inner council's answer, under its entry's title."""
    gaps = [(gap.label, gap.text) for gap in facts.gaps]  # These are the whole run's already.
    for step in facts.plan.rounds:
        for message in facts.state.said_in(step) if step.round.council else ():
            for label, text in warnings_in(message.answer):
                if (label, text) not in gaps:
                    yield Notice(f"{step.title}: {label}", text)


def _web_warnings(facts: RunFacts) -> Iterator[Notice]:
    """Warn of web searches that failed, and of an answer that links unread pages or none that were read."""
    if not facts.plan.web:
        return
    failures: list[str] = []
    found: list[Source] = []
    for message in facts.state.spoken():
        found += message.sources
        for lookup, result in message.lookups:
            if lookup.tool == WEB and result:
                failures += result.notices
    if failures:
        reasons = " ".join(dict.fromkeys(failure.rstrip(".") + "." for failure in failures))
        yield Notice("Web search failed", f"{count(len(failures), 'lookup')} went unanswered: {reasons}")
    if facts.answer_message:
        unread = unread_links(facts.answer_message.text, facts.state.sources())
        if unread:
            yield Notice("Unchecked links", f"No source that the council read has {some_of(unread)}.")
        if pages := pages_if_none_linked(facts.answer_message.text, found):
            yield Notice("No source is linked", f"The research found these pages: {' '.join(pages)}")


def _partial_warning(facts: RunFacts) -> Notice:
    """Say why the run is incomplete, what is missing, and which command continues it."""
    sentences = [_why_incomplete(facts)]
    missing = _describe_missing_turns(facts)
    if missing:
        sentences.append(f"Missing: {'; '.join(missing)}.")
    answer = facts.answer_message
    if answer and facts.plan.step[answer.round].round.id not in facts.plan.answer_rounds:
        sentences.append(f"The answer so far is only {answer.author}'s own, from {answer.model}.")
    elif answer and any(turn.step.round.id in facts.plan.answer_rounds for turn in facts.state.missing()):
        sentences.append(f"The answer so far is from {answer.round_title}.")
    for command in next_commands(facts.state, facts.status, Path(facts.run_dir)):
        if not command.only_reads:
            sentences.append(
                "To ask for them, repeat the command with" if command.repeats else "To continue:"
            )
            return Notice("Partial", " ".join(sentences), command.command)
    return Notice("Partial", " ".join(sentences))


def _why_incomplete(facts: RunFacts) -> str:
    """Say what stopped the run, giving each cause once."""
    state, status = facts.state, facts.status
    # Several models often fail for one cause, and a failure's text begins with its model's id.
    models_by_cause: dict[str, list[str]] = {}
    for turn in state.missing():
        if turn.id in state.failed and not turn.step.round.council:
            cause = state.failed[turn.id].removeprefix(f"{turn.model.id}: ")
            models_by_cause.setdefault(cause, []).append(turn.model.id)
    failures = []
    for cause, models in models_by_cause.items():
        failures.append(_sentence(f"{', '.join(dict.fromkeys(models))}: {cause}"))

    # The reason of these two statuses would only repeat the failures and the warnings about quorums.
    reason = state.cut_short if status.status in ("failed", "partial") else status.reason
    if state.stopped and state.stopped.status == "failed":
        reason = state.stopped.reason
    what_happened = _UNFINISHED[status.status]
    first_sentence = f"{what_happened}: {_sentence(reason)}" if reason else f"{what_happened}."
    return " ".join([first_sentence, *failures])


def _describe_missing_turns(facts: RunFacts) -> list[str]:
    """Describe the turns that have no message, in one phrase for each step."""
    phrases = []
    for step, turns in groupby(facts.state.missing(), lambda turn: turn.step):
        names = [facts.name(turn.persona) for turn in turns]
        if not step.in_discussion:
            phrases.append(step.title if step.sitting else f"the {step.title.lower()}")
        elif step.round.council:
            phrases.append(f"the answer of {step.title}")
        elif len(names) == len(step.speakers) > 1:
            phrases.append(f"all {len(names)} turns of {step.title}")
        else:
            phrases.append(f"{', '.join(names)} in {step.title}")
    return phrases


def _group_warnings(facts: RunFacts) -> Iterator[Notice]:
    """Name the items that a map went on without, and warn of each loop that ended before it settled."""
    own_steps = [step for step in facts.state.failed_item_steps() if step.round.id in facts.plan.passes]
    failed = list(dict.fromkeys(step.about for step in own_steps))
    if failed:
        yield Notice(f"{count(len(failed), 'item')} failed", f"There is no result for {'; '.join(failed)}.")
    for loop in loop_results(facts.state):
        is_over = facts.state.is_closed or facts.state.has_ended(loop.last_step)
        if loop.settled is False and loop.passes and is_over:
            title = f"{loop.group.title} ({loop.about})" if loop.about else loop.group.title
            passes = "1 pass" if loop.passes == 1 else f"{loop.passes} passes"
            until = in_plain_words(f"until {loop.group.until}")
            text = f"It was to repeat {until}, and ended after {passes}."
            if loop.last_count:
                text += _sentence(f" The last count was {loop.last_count.in_a_line}")
            yield Notice(f"{title} did not settle", text)


def _quorum_warnings(facts: RunFacts) -> Iterator[Notice]:
    """Warn of each round that fell short of its quorum, but not of one that is merely still under way."""
    state = facts.state
    already_named = {step.id for step in state.failed_item_steps()}
    for step in facts.plan.rounds:
        if step.id in already_named:
            continue
        outcome = facts.outcomes.get(step.id)
        needed = state.quorum_of(step)
        a_turn_failed = any(step.turn_id(seat) in state.failed for seat in step.speakers)
        if outcome:
            if not outcome.has_quorum and (outcome.spoiled or a_turn_failed or state.is_closed):
                turnout = outcome.turnout if outcome.ballots else "no ballot counted"
                text = f"{step.title} needs {count(needed, 'valid ballot')} ({turnout}), so it has no result."
                yield Notice("No quorum", text)
        elif len(step.speakers) == 1 and not step.round.ballot and not facts.complete:
            continue  # The first warning already says that its only speaker is missing.
        elif a_turn_failed:
            answered = len(facts.said_in(step.id))
            if answered < needed:
                text = f"{step.title} has {answered} of the {count(needed, 'answer')} that it needs."
                yield Notice("No quorum", text)


def _gate_warnings(facts: RunFacts) -> Iterator[Notice]:
    """Say why a complete run does not pass `--fail-on`. Yield nothing if it passes, or is incomplete."""
    gate = facts.gate
    if not gate or not facts.complete:
        return
    if gate.result == "matched":
        yield Notice("The gate is shut", gate.reason)
    elif gate.result == "cannot-tell":
        already_shown = {gap.label for gap in facts.gaps}
        causes = [gap.text for gap in gate.gaps if gap.label not in already_shown]
        yield Notice("The gate cannot tell", " ".join([*causes, "It stays shut, since not all was read."]))


def _vote_warnings(facts: RunFacts) -> Iterator[Notice]:
    """Warn of a chair that overrode the vote, of a tie, and of dissent that the synthesis left out."""
    verdict, basis = facts.verdict, facts.verdict.basis
    reason = f"Its reason: {verdict.reason}" if verdict.reason else "It gave no reason."
    if basis and verdict.overrides_vote:
        text = f"It chose “{verdict.choice}” against the vote ({basis.headline}). {reason}"
        yield Notice("The chair overrode the vote", text)
    elif verdict.tie:
        text = " and ".join(f"“{option}”" for option in verdict.leaders)
        votes = basis.tally.get(verdict.leaders[0]) if basis else None
        text += f" have {count(votes, 'vote')} each." if votes else " are level."
        if verdict.choice and facts.sections:
            text += f" The chair chose “{verdict.choice}”. {reason}"
        elif verdict.reason:
            text += f" {verdict.reason}"
        yield Notice("The vote is a tie", text)
    ignored = left_out(facts.proceedings)
    if ignored:
        text = f"The synthesis neither cites nor names {facts.names(ignored)}, who voted otherwise."
        yield Notice("The chair left out dissent", text)


def _check_warnings(facts: RunFacts) -> Iterator[Notice]:
    """Warn of what code and the checker found wrong in the synthesis, and of a checker that failed."""
    failed = tuple(citation for citation in facts.citations if not citation.verified)
    if failed:
        where = ", ".join(dict.fromkeys(citation.section_title for citation in failed))
        yield Notice(f"{count(len(failed), 'citation')} failed the check", f"See {where}.", citations=failed)
    if facts.checks.figures:
        text = f"No source and no message has {', '.join(facts.checks.figures)}."
        yield Notice("Figures with no source", text)
    for ruling in facts.checks.contradicted:
        item = ruling.item
        if item.choice:
            text = f"It {objection(ruling)}."
        else:
            text = f"In {item.section.title}: “{item.claim.text}” The checker {objection(ruling)}."
        yield Notice("The checker found a contradiction", text)
    for ruling in facts.checks.unsupported_facts:
        yield Notice("The recommendation states an unsupported fact", f"The checker {objection(ruling)}.")
    for step in facts.plan.asides:
        if step.kind.failure_warning and step.id in facts.state.failed:
            yield Notice(step.kind.failure_warning, _sentence(facts.state.failed[step.id]))


def follow_up(facts: RunFacts) -> Iterator[Notice]:
    """Yield the first lines of a follow-up's report: what its ballot changed, then its question.

    Yield nothing for a run that is not a follow-up.
    """
    if not facts.plan.follow_up:
        return
    revote = facts.revote
    if revote:
        if revote.changed:
            label = "The verdict changed"
            sentences = [f"It was “{revote.before}”, and is now “{revote.after}”."]
        else:
            label = "The verdict stands"
            sentences = [f"It is still “{revote.after}”."]
        for move in revote.moves:
            sentences.append(f"{facts.name(move.persona)} moved from “{move.before}” to “{move.after}”.")
        if facts.verdict.basis and not revote.moves:
            sentences.append("No seat moved.")
        yield Notice(label, " ".join(sentences))
    yield Notice("Follow-up question", " ".join(facts.plan.follow_up_question.split()))


def low_score(facts: RunFacts) -> Notice | None:
    """Say why the score does not pass and what would raise it. Return `None` if it passes or is absent."""
    score, minimum = facts.state.score, facts.plan.min_score
    if not score or score.passes(minimum):
        return None
    if score.failures:
        text = f"{score.total} out of 100 does not pass, since the synthesis failed a check."
        return Notice("Low score", " ".join([text, *score.failures]))
    most_points_lost_first = sorted(score.parts, key=lambda part: part.points - part.out_of)
    advice = " ".join(part.advice for part in most_points_lost_first[:2] if part.advice)
    text = f"{score.total} out of 100 is not above the minimum of {minimum}."
    if advice:
        text += f" To raise it: {advice}"
    return Notice("Low score", text)


def notes(facts: RunFacts) -> Iterator[Notice]:
    """Yield the notes on how the run went, which come at the end of a report."""
    plan = facts.plan
    for unread in [*plan.topic_notices, *plan.unread, *_unread_in_library(facts)]:
        yield Notice("Not read", _sentence(unread))
    if plan.follow_up:
        yield Notice("Follow-up", f"This continues the run {plan.follow_up.parent}.")
    yield from _notes_on_models(facts)
    yield from _notes_on_turns(facts)
    yield from _notes_on_the_synthesis(facts)


def _unread_in_library(facts: RunFacts) -> list[str]:
    """List the notices about what the lookups could not read, once each. A resumed run may repeat one."""
    unread: list[str] = []
    for message in facts.state.spoken():
        for lookup, result in message.lookups:
            if result and lookup.tool != WEB:  # A search that failed is a warning.
                unread.extend(result.notices)
    return list(dict.fromkeys(unread))


def _notes_on_models(facts: RunFacts) -> Iterator[Notice]:
    """Note one model in every seat, the fallbacks that answered, and models changed during the run."""
    only_model = caveats.one_model(facts.state)
    if only_model:
        text = f"All ran on {only_model}, so their agreement is not independent."
        if facts.plan.fused_with_itself:
            text += f" {FUSING_ONE_MODEL}"
        yield Notice("One model for every seat", text)

    turns_by_fallback: dict[tuple[str, str, str], list[str]] = {}
    for swap in caveats.substitutions(facts.state):
        turns_by_fallback.setdefault((swap.used, swap.planned, swap.reason), []).append(swap.turn)
    for (used, planned, reason), turns in turns_by_fallback.items():
        text = f"{used} stood in for {planned} in {', '.join(turns)}"
        yield Notice("Fallback", f"{text}: {_sentence(reason)}" if reason else f"{text}.")

    changes_by_models: dict[tuple[str, str], list[caveats.ChangedModel]] = {}
    for change in caveats.changed_models(facts.state):
        changes_by_models.setdefault((change.before, change.after), []).append(change)
    for (before, after), changes in changes_by_models.items():
        who = ", ".join(facts.name(change.persona) for change in changes)
        answered = ", ".join(chain.from_iterable(change.turns for change in changes)) or "no turn yet"
        yield Notice("Model changed", f"{who} went from {before} to {after}, which answered {answered}.")


def _notes_on_turns(facts: RunFacts) -> Iterator[Notice]:
    """Note the turns that failed, are in doubt, do not count, broke a rule, or were skipped or discarded."""
    state = facts.state
    failed = ", ".join(turn for turn in state.missing_ids() if turn in state.failed)
    if failed:
        yield Notice("Failed turns", f"Any calls of {failed} are recorded in the run's “attempts” folder.")
    doubtful = caveats.in_doubt(state, facts.status)
    if doubtful:
        text = f"{count(len(doubtful), 'call')} had no known outcome, and may have been billed"
        yield Notice("Calls in doubt", f"{text}: {', '.join(doubtful)}.")
    for ballot in facts.verdict.spoiled:
        why = _sentence(ballot.answer.spoiled or "")
        yield Notice("Spoiled ballot", f"{facts.byline(ballot.id)}, is not counted: {why}")
    uncited = ", ".join(message.id for message in caveats.uncited(state))
    if uncited:
        yield Notice("Uncited replies", f"{uncited} had to refer to another seat's message, and did not.")
    reason_by_round = caveats.skipped(state)
    for reason, round_ids in groupby(reason_by_round, lambda round_id: reason_by_round[round_id]):
        yield Notice("Skipped rounds", f"{', '.join(round_ids)}: {_sentence(reason)}")
    for recovery in state.recoveries:
        if recovery.action == "discard":
            yield Notice("Discarded attempt", f"{recovery.turn}: {_sentence(recovery.reason)}")


def _notes_on_the_synthesis(facts: RunFacts) -> Iterator[Notice]:
    """Note a checker that is not trusted, a synthesis by the host, and a judge that gave no grade."""
    state = facts.state
    model = weak_checker(facts.proceedings)
    if model:
        text = (
            f"{model} is too often wrong as a checker, so its rulings do not count. It read the claims, but "
            "only code has checked them. Name a stronger model in `output.checker`."
        )
        yield Notice("Weak checker", text)
    if state.synthesis and state.synthesis.origin == "host":
        yield Notice("The host wrote the synthesis", "Code checked it as it would a model's.")
    for turn in facts.plan.turns.values():
        if turn.id in state.failed and turn.step.optional and not turn.step.kind.failure_warning:
            yield Notice(f"No grade from the {turn.persona}", _sentence(state.failed[turn.id]))


def _sentence(text: str) -> str:
    """End text with exactly one full stop."""
    return text.rstrip(". ") + "."
