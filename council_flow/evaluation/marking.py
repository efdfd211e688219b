"""Reading the choice that each arm made on a case, and marking it as right or wrong."""

from collections.abc import Container, Mapping

from council_flow.batch.cases import Case
from council_flow.evaluation.arms import COUNCIL, ONE_CALL, OPENING, VOTE, WITHOUT
from council_flow.evaluation.comparison import Cost, Mark, cost_of
from council_flow.evaluation.expect import first_vote
from council_flow.evaluation.graders import ArmAnswer, Matching
from council_flow.journal.state import State
from council_flow.model_ids import HOST
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.records.spec import CHAIR
from council_flow.replies.base import Ballot
from council_flow.replies.outcome import NOTHING_COUNTED, Outcome, Poll
from council_flow.runner.schedule import awaiting_recovery, run_status
from council_flow.verdict.votes import verdict


def marks(runs: Mapping[str, State | None], case: Case, plan: Plan) -> dict[str, Mark]:
    """Mark each arm's answer to one case as right or wrong, and return the marks by arm.

    `runs` holds the case's runs by arm, and must have the keys `COUNCIL` and `VOTE`. A run that is `None` is
    left out. The one call is read from the blind vote's run, and the opening vote from the
    council's. An arm that drops a seat is also charged for the turns that it reused from the council's run.
    """
    council, vote = runs[COUNCIL], runs[VOTE]
    # The arms are reported in this order.
    answers = {
        ONE_CALL: _one_call(vote) if vote else ArmAnswer(),
        VOTE: ArmAnswer(),
        OPENING: _opening(council) if council else ArmAnswer(),
    }
    for arm, state in runs.items():
        answers[arm] = final_choice(state) if state else ArmAnswer()
    marked = {}
    for arm, grade in Matching().grades(case, plan, answers).items():
        answer, state = answers[arm], runs.get(arm)
        cost = answer.cost
        if arm.startswith(WITHOUT) and state and council:
            # The question is what the smaller council would cost by itself.
            reused = {turn for turn, message in state.messages.items() if message.origin == "reused"}
            cost += cost_of(council, reused)
        failure, left_out = None, False
        if answer.text is None:
            failure, left_out = answer.failure, _lacks_a_reply(arm, runs)
        marked[arm] = Mark(answer.text, bool(grade.score), answer.tie, failure, cost, left_out)
    return marked


def _lacks_a_reply(arm: str, runs: Mapping[str, State | None]) -> bool:
    """Tell whether an arm could not be run, or one of its calls failed. An unreadable reply is a reply."""
    state = runs[{ONE_CALL: VOTE, OPENING: COUNCIL}.get(arm, arm)]
    if state is None or (state.stopped and state.stopped.status == "failed"):
        return True
    own_turns: Container[str] = list(state.plan.turns)[:1] if arm == ONE_CALL else state.plan.turns
    for turn_id in state.failed | awaiting_recovery(state):
        if turn_id in own_turns and not _was_unreadable(state, turn_id):
            return True
    return False


def chair_was_unreadable(state: State) -> bool:
    """Tell whether a turn of the chair failed for a reply that could not be read, and not for a lost call."""
    own_turns = [turn.id for turn in state.plan.turns.values() if turn.persona == CHAIR]
    return any(turn_id in state.failed and _was_unreadable(state, turn_id) for turn_id in own_turns)


def _was_unreadable(state: State, turn_id: str) -> bool:
    """Tell whether a turn's last call brought a reply that could not be read."""
    calls = state.tries.get(turn_id)
    return bool(calls and calls[-1].rejected)


def overrode_right_vote(council: State, case: Case) -> bool:
    """Tell whether the deciding vote had one winner, which was right, and the chair chose otherwise."""
    result = verdict(council)
    if not result.overrides_vote or result.tie:
        return False
    vote = {"vote": _winner(council, result.basis, Cost())}
    return bool(Matching().grades(case, council.plan, vote)["vote"].score)


def _one_call(vote: State) -> ArmAnswer:
    """Read the one-call arm's answer from the first turn of the blind vote's run.

    That ballot is counted alone, so that the other voters lend it neither a spelling nor a range.
    """
    turn = next(iter(vote.plan.turns.values()))
    kind, ballot, cost = turn.step.kind, vote.messages.get(turn.id), cost_of(vote, {turn.id})
    if ballot is None:
        return ArmAnswer(failure=vote.failed.get(turn.id) or why_no_answer(vote), cost=cost)
    if ballot.answer.spoiled or not isinstance(kind, Ballot):
        return ArmAnswer(failure=ballot.answer.spoiled, cost=cost)
    names = {turn.persona: vote.plan.speaker[turn.persona].name}
    counted = kind.count(Poll([ballot], vote.options, turn.step.ballot_settings, names=names))
    return ArmAnswer(counted.leaders[0], None, cost, len(counted.leaders) > 1, counted)


def _opening(council: State) -> ArmAnswer:
    """Read the winner of the council's first vote, as the answer of the opening arm.

    Its cost is that of its own round and of every round that leads into its prompts.
    """
    plan, vote = council.plan, first_vote(council.plan)
    needed = [vote]
    for step in needed:  # The list grows as it is read.
        needed += [seen for seen in Discussion(plan).visible_steps(step) if seen not in needed]
    cost = cost_of(council, {turn.id for step in needed for turn in plan.turns_of(step)})
    outcome = council.outcome(vote) if vote.id in council.closed else None
    return _winner(council, outcome, cost)


def final_choice(state: State) -> ArmAnswer:
    """Read the chair's choice, or else the winner of the last count, with the whole run's cost.

    The count is used if no model chairs, or if the synthesis makes no choice, and only once every vote has
    ended. A model chair that wrote no synthesis does not fall back on the count.
    """
    result, cost = verdict(state), cost_of(state, state.plan.turns)
    unchaired = state.plan.chair[0].id == HOST or not state.plan.chair_prompt
    if not unchaired and (result.choice or not state.synthesis):
        counted = result.basis or NOTHING_COUNTED
        return ArmAnswer(result.choice, why_no_answer(state), cost, result.tie, counted, state.plan)
    votes = [step for step in state.plan.rounds if step.kind.picks]
    ended = all(step.id in state.closed or step.id in state.skipped for step in votes)
    return _winner(state, result.finals[-1] if ended and result.finals else None, cost)


def _winner(state: State, outcome: Outcome | None, cost: Cost) -> ArmAnswer:
    """Make an answer from the winner of a count. With no count or no quorum, the answer is a failure."""
    if outcome is None:
        return ArmAnswer(failure=why_no_answer(state), cost=cost)
    if not outcome.has_quorum:
        return ArmAnswer(failure=f"no quorum: {outcome.turnout}", cost=cost)
    return ArmAnswer(
        outcome.winner, why_no_answer(state), cost, len(outcome.leaders) > 1, outcome, state.plan
    )


def why_no_answer(state: State) -> str:
    """Say why a run gave no answer."""
    status = run_status(state)
    return status.reason or f"it gave no answer, and is {status.status}"
