"""What is due, as pure functions of a run's state."""

from council_flow.journal import events as ev
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.plan.conditions import skip_reason
from council_flow.plan.records import JUDGE, OPTIONS, SYNTHESIS, Stage, Turn, is_host
from council_flow.score.total import score


def _settled(state: State, turn_id: str) -> bool:
    return turn_id in state.messages or turn_id in state.failed


def _ended(state: State, stage_id: str) -> bool:
    return stage_id in state.closed or stage_id in state.skipped


def live_stages(state: State) -> list[Stage]:
    """The stages whose inputs exist and which have not ended."""
    if state.cut_short is not None or (OPTIONS in state.plan.turns and OPTIONS not in state.messages):
        return []
    return [
        stage
        for stage in state.plan.stages
        if not _ended(state, stage.id) and all(_ended(state, parent) for parent in stage.after)
    ]


def discussion_over(state: State) -> bool:
    return state.cut_short is not None or all(_ended(state, stage.id) for stage in state.plan.stages)


def due(state: State) -> list[Turn]:
    """The turns whose inputs exist and which are neither answered nor given up."""
    plan = state.plan
    if state.score:
        return []
    if discussion_over(state):
        last = plan.turns.get(JUDGE if SYNTHESIS in state.messages else SYNTHESIS)
        return [last] if last and not _settled(state, last.id) else []
    if OPTIONS in plan.turns and not _settled(state, OPTIONS):
        return [plan.turns[OPTIONS]]
    turns = []
    for stage in live_stages(state):
        waiting = [turn for turn in plan.turns_of(stage) if not _settled(state, turn.id)]
        turns += waiting[:1] if stage.round.order == "sequential" else waiting
    return turns


def next_derived_event(state: State) -> ev.Event | None:
    """The next event that follows from the state alone: a round ends or is skipped, or the run closes."""
    if state.score:
        return None
    if SYNTHESIS in state.messages:
        return ev.Closed(score(state)) if not state.plan.judge or _settled(state, JUDGE) else None
    for stage in live_stages(state):
        if reason := skip_reason(state, stage):
            return ev.RoundSkipped(stage.id, reason)
        over = all(_settled(state, turn.id) for turn in state.plan.turns_of(stage))
        needed = len(stage.speakers) if state.plan.on_failure == "halt" else state.plan.quorum_of(stage)
        if over and len(state.said_in(stage)) >= needed:
            return ev.RoundClosed(stage.id)
    return None


def awaiting_recovery(state: State) -> dict[str, str]:
    """Under `halt`, with no writer: the turns that failed or were left in doubt, and why."""
    if state.plan.on_failure != "halt":
        return {}
    pending = {turn_id: state.failed[turn_id] for turn_id in state.open_failures()}
    for turn_id, calls in state.tries.items():
        end = calls[-1].end
        if _settled(state, turn_id):
            continue
        if end is None or calls[-1].in_doubt:
            pending[turn_id] = "the run stopped during the call, so its outcome is in doubt"
        elif end.failure and turn_id != JUDGE:
            pending[turn_id] = end.failure.message
    return pending


def standing(state: State, running: bool = False) -> RunStatus:
    if state.score:
        missing = state.missing_ids()
        if not missing:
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
    if next_derived_event(state) or not all(map(is_host, turns)):
        return RunStatus("ready", None, ids)
    if turns:
        return RunStatus("awaiting-synthesis" if ids == (SYNTHESIS,) else "awaiting-host", None, ids)
    failures = {turn_id: state.failed[turn_id] for turn_id in state.open_failures()}
    short = [
        f"{stage.id} has {len(state.said_in(stage))} of the {state.plan.quorum_of(stage)} answers it needs. "
        for stage in live_stages(state)
    ]
    return RunStatus("failed", "".join(short) + _reasons(failures), tuple(failures))


def _reasons(by_turn: dict[str, str]) -> str:
    """Each reason once, after the turns that it struck."""
    turns: dict[str, list[str]] = {}
    for turn_id, reason in by_turn.items():
        turns.setdefault(reason, []).append(turn_id)
    return "; ".join(f"{', '.join(ids)}: {reason}" for reason, ids in turns.items())
