"""Walking the rest of a plan without calling anyone, for dry runs and estimates."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace

from council_flow.plan.conditions import skip_reason
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import OPTIONS, Turn
from council_flow.prompting.render import Prompt, Prompter
from council_flow.prompting.variables import UNWRITTEN
from council_flow.records.messages import Answer, Message


@dataclass(frozen=True)
class PlannedPrompt:
    prompt: Prompt
    """With a marked placeholder for each reply that does not exist yet."""
    reused: bool


def recall(recorded: Mapping[str, Message], prompt: Prompt) -> Message | None:
    """The message of an earlier run that answers this prompt, as a message of this run."""
    turn = prompt.turn
    earlier = recorded and (recorded.get(turn.id) or recorded.get(prompt.key))
    if not earlier:
        return None
    # Under the same labels an anonymous prompt can stand for other ids, when a seat came or went.
    ids = {old: prompt.ask.labels.get(label, old) for label, old in (earlier.labels or {}).items()}
    cites, ranking = (
        tuple(ids.get(i, i) for i in old) for old in (earlier.answer.cites, earlier.answer.ranking)
    )
    answer = replace(earlier.answer, cites=cites, ranking=ranking)
    return replace(prompt.message(answer, earlier.model), origin="reused")


def rehearse(
    discussion: Discussion, recorded: Mapping[str, Message], steps: Container[str] | None = None
) -> Iterator[PlannedPrompt]:
    """Each turn still to come, in plan order, or only those of the given rounds and nodes."""
    plan = discussion.plan
    scratch = Discussion(plan, dict(discussion.messages), discussion.notes, dict(discussion.skipped))
    prompter = Prompter(scratch)
    for turn in plan.turns.values():
        if turn.id in scratch.messages or (steps is not None and turn.step not in steps):
            continue
        if (
            turn.stage
            and turn.persona == turn.stage.speakers[0]
            and (reason := skip_reason(scratch, turn.stage))
        ):
            scratch.skipped[turn.step] = reason
        if turn.step in scratch.skipped:
            continue
        prompt = prompter.prompt(turn)
        known = recall(recorded, prompt)
        scratch.messages[turn.id] = known or replace(placeholder(turn), labels=prompt.ask.labels or None)
        yield PlannedPrompt(prompt, known is not None)


def placeholder(turn: Turn) -> Message:
    """Stands in for a reply that does not exist yet."""
    votes = turn.stage is not None and turn.stage.round.ballot == "vote"
    answer = Answer(
        text=f"[[the reply of {turn.id}]]",
        choice=f"[[the vote of {turn.id}]]" if votes else None,
        options=("[[the options that the chair lists]]",) if turn.id == OPTIONS else (),
    )
    return Message(
        turn.id, turn.message_id, turn.stage.id if turn.stage else "", turn.persona, "", answer, key=UNWRITTEN
    )
