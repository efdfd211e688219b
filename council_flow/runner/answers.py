"""From a reply's text to a message, and from a message to what follows from it."""

import json
from dataclasses import replace

from council_flow import codec
from council_flow.journal import events as ev
from council_flow.journal.attempts import Attempt
from council_flow.journal.log import Journal
from council_flow.journal.state import State
from council_flow.prompting.render import Prompt
from council_flow.records.messages import Answer, Message
from council_flow.replies.parse import ReplyContext, answer_text, read_reply
from council_flow.replies.tally import count_votes
from council_flow.report.files import write_checkpoint
from council_flow.runner.schedule import next_derived_event
from council_flow.text import SURROGATE


def reading(state: State, prompt: Prompt) -> ReplyContext:
    """What a reply to the prompt is checked against."""
    plan, saw, spoken = state.plan, set(prompt.saw), state.spoken()
    return ReplyContext(
        persona=prompt.turn.persona,
        seen=tuple(message for message in spoken if message.id in saw),
        everything=tuple(spoken),
        names={seat.id: seat.name for seat in plan.seats},
        notes=tuple(note for note in state.notes if note.id in saw),
        tally=count_votes(state.last_ballots("vote"), state.options),
        source=""
        if prompt.turn.stage
        else "\n".join([plan.topic, *(document.text for document in plan.context)]),
    )


def read(state: State, prompt: Prompt, text: str) -> Answer:
    """Raises `Unreadable`."""
    return read_reply(prompt.ask, answer_text(text), reading(state, prompt))


def message_of(prompt: Prompt, answer: Answer, attempt: Attempt | None = None) -> Message:
    """An attempt knows what was asked when it was sent, which a later note must not change."""
    # JSON can spell half a surrogate pair, which no later request could encode.
    stored, replaced = SURROGATE.subn("\ufffd", json.dumps(codec.dump(answer), ensure_ascii=False))
    message = prompt.message(codec.load(Answer, json.loads(stored)) if replaced else answer, prompt.model.id)
    return replace(message, saw=attempt.saw, key=attempt.key) if attempt else message


def settle(journal: Journal) -> None:
    """Record whatever follows from the state, and write the checkpoint of each round that ends."""
    state = journal.state
    while event := next_derived_event(state):
        journal.append(event)
        if isinstance(event, ev.RoundClosed):
            write_checkpoint(journal.run_dir, state, state.plan.stage[event.round])
