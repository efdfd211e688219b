"""The flags that a failed run needs when asking again would fail again, and might be paid for again."""

from council_flow.journal.state import State


def outgrew_window(state: State) -> bool:
    """Whether a failed turn's prompt is too long for its model."""
    return any(t in state.too_long or _last_failure(state, t) == "overflow" for t in state.open_failures())


def model_flags(state: State) -> str:
    """The flags that give the failed turns another model. Once one seat outgrows a window, the rest will."""
    failed = dict.fromkeys(state.plan.turns[turn].persona for turn in state.open_failures())
    everyone = failed.keys() >= state.plan.seat.keys() or (
        outgrew_window(state) and failed.keys() & state.plan.seat
    )
    return "-m MODEL" if everyone or not failed else " ".join(f"-m {speaker}=MODEL" for speaker in failed)


def needed_flags(state: State) -> str:
    """What `advance` must change for the failed turns to succeed. Empty if asking again may be enough."""
    if outgrew_window(state):
        return model_flags(state)
    cut_off = [state.tries[t][-1] for t in state.open_failures() if _last_failure(state, t) == "truncated"]
    if fixed := [call.model.max_output_tokens for call in cut_off if call.model.max_output_tokens]:
        return f"--max-output-tokens {4 * max(fixed)}"
    return ""


def _last_failure(state: State, turn_id: str) -> str | None:
    end = state.tries[turn_id][-1].end if turn_id in state.tries else None
    return end.failure.kind if end and end.failure else None
