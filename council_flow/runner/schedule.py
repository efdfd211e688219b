"""What is due and where a run stands, as pure functions of its state and the plan's graph."""

from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.plan.conditions import idle_turns, skip_reason
from council_flow.plan.output import SYNTHESIS
from council_flow.plan.steps import Step, Turn, is_host


def _settled(state: State, turn_id: str) -> bool:
    message = state.messages.get(turn_id)
    if message:
        return not message.awaits_results
    return turn_id in state.failed or turn_id in state.excused


def _all_settled(state: State, step: Step) -> bool:
    return all(_settled(state, turn.id) for turn in state.plan.turns_of(step))


def live_steps(state: State) -> list[Step]:
    """The steps that have not ended and whose parents all have, in plan order.

    It follows the graph's edges where the steps hold them, since loading networkx would add half to the time
    of `status` and a seventh to the memory of a run.
    """
    if state.is_closed:
        return []
    left = {step.id: step for step in state.plan.steps if not state.has_ended(step)}
    return [step for step in left.values() if left.keys().isdisjoint(step.after)]


def due(state: State) -> list[Turn]:
    """The turns whose inputs exist and which are neither answered nor given up."""
    turns = []
    for step in live_steps(state):
        waiting = [turn for turn in state.plan.turns_of(step) if not _settled(state, turn.id)]
        turns += waiting[:1] if step.round.order == "sequential" else waiting
    return [turn for turn in turns if turn.id not in state.messages]


def due_lookups(state: State) -> list[Turn]:
    """The turns whose messages still await the results of their lookups."""
    said = (message for step in live_steps(state) if step.round.lookups for message in state.said_in(step))
    return [state.plan.turns[message.turn] for message in said if message.awaits_results]


def next_derived_event(state: State) -> ev.Event | None:
    """The next event that follows from the state alone: a round ends or is skipped, or the run closes."""
    if not (live := live_steps(state)):
        from council_flow.verdict.score import score

        scored = state.plan.chair_prompt and not state.plan.follow_up  # The score rates a whole discussion.
        return None if state.is_closed else ev.Closed(score(state) if scored else None)
    for step in live:
        if reason := skip_reason(state, step):
            return ev.RoundSkipped(step.id, reason)
        if not step.in_discussion:
            continue
        for turn_id, reason in idle_turns(state, step).items():
            # An earlier release asked idle speakers too, and such a call may have been paid for.
            if not _settled(state, turn_id) and turn_id not in state.tries:
                return ev.TurnExcused(turn_id, reason)
        everyone = len(state.said_in(step)) == len(state.speakers_in(step))
        over = _all_settled(state, step) and (everyone or state.plan.on_failure != "halt")
        if over and _answers(state, step) >= state.quorum_of(step):
            return ev.RoundClosed(step.id)
    return None


def _answers(state: State, step: Step) -> int:
    """How many of a round's messages count towards its quorum."""
    return sum(not message.answer.spoiled for message in state.said_in(step))


def _short_rounds(state: State) -> list[Step]:
    """The rounds in which everyone has had their turn, and which still lack a quorum."""
    over = (step for step in live_steps(state) if step.in_discussion and _all_settled(state, step))
    return [step for step in over if _answers(state, step) < state.quorum_of(step)]


def blocking_ballots(state: State) -> dict[str, str]:
    """The spoiled ballots that leave a round short of its quorum: why each is spoiled, by turn id."""
    said = (message for step in _short_rounds(state) for message in state.said_in(step))
    return {message.turn: message.answer.spoiled for message in said if message.answer.spoiled}


def awaiting_recovery(state: State) -> dict[str, str]:
    """The turns at which `on_failure: halt` has stopped a run that has no writer, and why."""
    if state.plan.on_failure != "halt":
        return {}
    pending = {turn_id: state.failed[turn_id] for turn_id in state.open_failures()}
    for turn_id, calls in state.tries.items():
        end = calls[-1].end
        if turn_id in state.messages or turn_id in state.failed:
            continue
        if end is None or calls[-1].in_doubt:
            pending[turn_id] = "the run stopped during the call, so its outcome is in doubt"
        elif end.failure and not state.plan.turns[turn_id].step.optional:
            pending[turn_id] = end.failure.message
    return pending


def run_status(state: State, running: bool = False) -> RunStatus:
    """Where the run stands. `running` says that a process is writing to it."""
    if state.is_closed:
        if not (missing := state.missing_ids()):
            return RunStatus("complete")
        return RunStatus("partial", state.cut_short or _reasons({t: state.failed[t] for t in missing}))
    turns = due(state)
    ids = tuple(turn.id for turn in turns)
    if running:
        return RunStatus("running", None, ids)
    if pending := awaiting_recovery(state):
        return RunStatus("pending-recovery", _reasons(pending), tuple(pending))
    if state.stopped:
        return RunStatus(state.stopped.status, state.stopped.reason, ids)
    if next_derived_event(state) or due_lookups(state) or not all(map(is_host, turns)):
        return RunStatus("ready", None, ids)
    if turns:
        concluding = all(turn.id == SYNTHESIS for turn in turns)
        return RunStatus("awaiting-synthesis" if concluding else "awaiting-host", None, ids)
    failures = {turn_id: state.failed[turn_id] for turn_id in state.open_failures()}
    failures |= {turn_id: f"spoiled ballot: {why}" for turn_id, why in blocking_ballots(state).items()}
    short = "".join(
        f"{step.id} has {_answers(state, step)} of the {state.quorum_of(step)} answers it needs. "
        for step in _short_rounds(state)
    )
    return RunStatus("failed", short + _reasons(failures), tuple(failures))


def _reasons(by_turn: dict[str, str]) -> str:
    """Each reason once, after the turns that it struck."""
    turns: dict[str, list[str]] = {}
    for turn_id, reason in by_turn.items():
        turns.setdefault(reason, []).append(turn_id)
    return "; ".join(f"{', '.join(ids)}: {reason}" for reason, ids in turns.items())
