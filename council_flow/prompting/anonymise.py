"""Labels and display order for rounds in which authors are hidden or answers are ranked."""

import random
from collections.abc import Mapping, Sequence

from council_flow.evidence.references import MESSAGE_ID
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Step, Turn
from council_flow.records.messages import Message


def labels_for(discussion: Discussion, step: Step) -> dict[str, str]:
    """The label of every turn that the step may see, by message id. All of its speakers share this map."""
    seen = discussion.visible_steps(step) + ([step] if step.round.order == "sequential" else [])
    authors = sorted({speaker for earlier in seen for speaker in earlier.speakers})
    random.Random(f"{discussion.plan.seed}:{step.id}").shuffle(authors)
    letter = {author: _letters(index) for index, author in enumerate(authors)}
    return {
        turn.message_id: f"Response {letter[turn.persona]}{number if len(seen) > 1 else ''}"
        for number, earlier in enumerate(seen, 1)
        for turn in discussion.plan.turns_of(earlier)
    }


def relabelled(text: str, labels: Mapping[str, str]) -> str:
    """Text that code wrote, with each message id in it replaced by the reader's label for that message."""
    return MESSAGE_ID.sub(lambda found: labels.get(found[0], found[0]), text) if labels else text


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def rotated(messages: Sequence[Message], reader: Turn, seat_number: int) -> list[Message]:
    """The messages from the reader's own onwards, so that across readers each takes each place once."""
    own = (index for index, message in enumerate(messages) if message.persona == reader.persona)
    start = next(own, seat_number % len(messages))
    return [*messages[start:], *messages[:start]]
