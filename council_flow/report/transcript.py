"""Everything that was said, in plan order, and what each speaker had seen."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import asdict

from council_flow.journal.state import State
from council_flow.records.messages import Message, Note


def entries(state: State) -> list[Message | Note]:
    """List the messages in plan order, with each note before the first message that saw it."""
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
        **lookups_json(entry),
    }


def lookups_json(message: Message) -> dict[str, Any]:
    """The key `lookups`, with what each found, for a message that asked for any."""
    lookups = [
        {
            **asdict(lookup),
            "note": result.note if result else None,
            "sources": [
                {"id": s.id, "path": s.path, "line": s.first_line, "page": s.first_page, "text": s.text}
                for s in (result.sources if result else ())
            ],
        }
        for lookup, result in message.lookups
    ]
    return {"lookups": lookups} if lookups else {}


def transcript_jsonl(state: State) -> str:
    return "".join(json.dumps(record(entry)) + "\n" for entry in entries(state))


class Visibility:
    """Says what a turn saw, in a few words however long the transcript is."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._round_of = {message.id: message.round for message in state.spoken()}
        self._sizes = Counter(self._round_of.values())
        self._known: dict[tuple[str, ...], str] = {}

    def describe(self, saw: tuple[str, ...]) -> str:
        """`Opening, Challenge (M004 to M007), N001`, or `no other message`."""
        if saw not in self._known:
            self._known[saw] = ", ".join(self._parts(saw)) or "no other message"
        return self._known[saw]

    def label_key(self, round_id: str) -> str:
        """Say what the labels of an anonymous round stood for. Empty for any other round."""
        messages = self._state.said_in(self._state.plan.step[round_id])
        labels = {label: id_ for message in messages for label, id_ in (message.labels or {}).items()}
        key = ", ".join(f"{label} is {labels[label]}" for label in sorted(labels, key=lambda x: (len(x), x)))
        return key and f"Authors were hidden: {key}."

    def _parts(self, saw: Sequence[str]) -> list[str]:
        plan, parts = self._state.plan, []
        seen: dict[str, list[str]] = {step: [] for step in self._sizes}
        for message_id in filter(self._round_of.__contains__, saw):
            seen[self._round_of[message_id]].append(message_id)
        for whole, group in groupby(seen, lambda step: len(seen[step]) == self._sizes[step]):
            if whole:
                titles = [plan.step[step].title for step in group]
                parts.append(
                    f"all {len(titles)} rounds" if len(titles) == len(plan.rounds) > 2 else _span(titles)
                )
            else:
                parts += [
                    f"{plan.step[step].title} ({_ids(sorted(seen[step]))})" for step in group if seen[step]
                ]
        return [*parts, *filter(None, [_ids([note for note in saw if note not in self._round_of])])]


def _span(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} to {names[-1]}"


def _ids(ids: Sequence[str]) -> str:
    runs = groupby(enumerate(ids), lambda pair: int(pair[1][1:]) - pair[0])
    return ", ".join(_span([name for _, name in run]) for _, run in runs)
