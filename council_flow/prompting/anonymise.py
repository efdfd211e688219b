"""Labels and display order for rounds in which authors are hidden or answers are ranked."""

import random
from collections.abc import Sequence

from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Stage, Turn
from council_flow.records.messages import Message


def labels_for(discussion: Discussion, stage: Stage) -> dict[str, str]:
    """The label of every turn that the stage may see, by turn id. All of its speakers share this map."""
    seen = discussion.visible_stages(stage) + ([stage] if stage.round.order == "sequential" else [])
    authors = sorted({speaker for earlier in seen for speaker in earlier.speakers})
    random.Random(f"{discussion.plan.seed}:{stage.id}").shuffle(authors)
    letter = {author: _letters(index) for index, author in enumerate(authors)}
    return {
        f"{earlier.id}.{speaker}": f"Response {letter[speaker]}{number if len(seen) > 1 else ''}"
        for number, earlier in enumerate(seen, 1)
        for speaker in earlier.speakers
    }


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def rotated(messages: Sequence[Message], reader: Turn, seat_number: int) -> list[Message]:
    """Start at the reader's own message, so that across readers each other message takes each place once."""
    own = (index for index, message in enumerate(messages) if message.persona == reader.persona)
    start = next(own, seat_number % len(messages))
    return [*messages[start:], *messages[:start]]
