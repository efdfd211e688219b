"""Everything that was said, in plan order, with each note in its place."""

import json
from collections.abc import Iterable
from typing import Any

from council_flow.journal.state import State
from council_flow.records.messages import Message, Note
from council_flow.report.escape import inline, quote
from council_flow.report.sight import Sight
from council_flow.report.summary import Summary


def entries(state: State) -> list[Message | Note]:
    """A note stands before the first message that saw it."""
    waiting = {note.id: note for note in state.notes}
    found: list[Message | Note] = []
    for message in state.spoken():
        if waiting:
            found.extend(waiting.pop(seen) for seen in message.saw if seen in waiting)
        found.append(message)
    return [*found, *waiting.values()]


def record(entry: Message | Note) -> dict[str, Any]:
    if isinstance(entry, Note):
        blank = {"turn": None, "round": None, "persona": None, "model": None}
        return {"id": entry.id, **blank, "text": entry.text, "saw": []}
    answer = entry.answer
    ballot = {"choice": answer.choice, **answer.values, "spoiled": answer.spoiled}
    return {
        "id": entry.id,
        "turn": entry.turn,
        "round": entry.round,
        "persona": entry.persona,
        "model": entry.model,
        "text": entry.text,
        "saw": entry.saw,
        **{key: value for key, value in {**ballot, "labels": entry.labels}.items() if value},
    }


def transcript_jsonl(state: State) -> str:
    return "".join(json.dumps(record(entry)) + "\n" for entry in entries(state))


def transcript_markdown(summary: Summary) -> str:
    plan, sight = summary.plan, Sight(summary)
    blocks = ["# Transcript", "## Topic", quote(plan.topic)]
    if plan.original_ask:
        blocks += ["## The question as first asked", quote(plan.original_ask)]
    current = None
    for entry in entries(summary.state):
        if isinstance(entry, Note):
            blocks += [f"### {entry.id}: a note from the host", quote(entry.text)]
            continue
        if entry.round != current:
            current = entry.round
            blocks.append(f"## {inline(plan.step[current].title)}")
            if labels := label_key(summary.state.said_in(plan.step[current])):
                blocks.append(inline(labels))
        about = " ".join(
            filter(None, [f"Model: {entry.model}. Saw {sight.of(entry.saw)}.", ballot_line(entry)])
        )
        blocks += [f"### {entry.id}: {inline(summary.name(entry.persona))}", inline(about), quote(entry.text)]
    return "\n\n".join(blocks) + "\n"


def ballot_line(message: Message) -> str:
    answer = message.answer
    if answer.spoiled:
        return f"Spoiled ballot: {answer.spoiled}"
    if ranking := answer.values.get("ranking"):
        return f"Ranked, best first: {', '.join(ranking)}."
    return f"Voted “{answer.choice}”." if answer.choice else ""


def label_key(messages: Iterable[Message]) -> str:
    """What the labels of an anonymous round stood for."""
    labels = {label: id_ for message in messages for label, id_ in (message.labels or {}).items()}
    key = ", ".join(f"{label} is {labels[label]}" for label in sorted(labels, key=lambda x: (len(x), x)))
    return key and f"Authors were hidden: {key}."
