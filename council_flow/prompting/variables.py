"""What a turn's template is given. `spec/variables.py` lists the public names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from council_flow.plan.discussion import Discussion
from council_flow.plan.records import JUDGE, OPTIONS, SYNTHESIS, Seat, Stage, Turn
from council_flow.prompting.anonymise import labels_for, rotated
from council_flow.prompting.fence import fence
from council_flow.records.messages import Message, ReplySpec
from council_flow.records.spec import Document
from council_flow.replies.tally import borda, count_votes, leaders

UNWRITTEN = "unwritten"
"""The key of a message that stands in for a reply which does not exist yet."""

Groups = list[tuple[Stage, list[Message]]]


@dataclass(frozen=True)
class View:
    variables: dict[str, Any]
    ask: ReplySpec
    saw: tuple[str, ...]
    pieces: list[list[str]]
    """The delimited texts in order: first the question with its context, then a group for each round."""
    shared: int
    """How many of those groups other turns get in the same order."""


class Variables:
    def __init__(self, discussion: Discussion) -> None:
        self._discussion = discussion
        self._plan = plan = discussion.plan
        self._fence = cache(fence)
        # A stage's labels change only when a stage is skipped.
        self._labels = lru_cache(8)(lambda stage, _skipped: labels_for(discussion, stage))
        self._legends: dict[tuple[str, ...], str] = {}
        ask = [fence("original-ask", plan.original_ask)] if plan.original_ask else []
        self._fixed: dict[str, Any] = {
            "topic": plan.topic,
            "original_ask": plan.original_ask,
            "question": "\n\n".join([fence("topic", plan.topic), *ask]),
            "inputs": dict(plan.inputs),
            "context": self._documents("context", plan.context),
        }

    def of(self, turn: Turn) -> View:
        stage, discussion = turn.stage, self._discussion
        groups = discussion.visible(turn)
        notes = discussion.notes
        saw = (*(message.id for _, said in groups for message in said), *(note.id for note in notes))
        labels = self._labels(stage, len(discussion.skipped)) if stage and stage.round.anonymous else {}
        reordered = stage is not None and (stage.round.anonymous or stage.round.ballot == "rank")
        if stage and reordered:
            seat_number = stage.speakers.index(turn.persona)
            by_label = [(s, sorted(said, key=lambda m: labels.get(m.turn, ""))) for s, said in groups]
            groups = [(earlier, rotated(said, turn, seat_number)) for earlier, said in by_label]
        transcript = [self._round(earlier, said, turn, labels) for earlier, said in groups]
        variables = {
            **self._fixed,
            "options": list(discussion.options),
            "transcript": transcript,
            "notes": [
                {"id": n.id, "text": n.text, "block": self._fence("note", n.text, id=n.id)} for n in notes
            ],
        }
        if stage:
            ask = self._seat_ask(turn, stage, groups, labels)
            variables |= self._seat_variables(self._plan.seat[turn.persona], stage, transcript, ask)
        else:
            ask = self._node_ask(turn)
            variables |= self._chair_variables() if turn.id == SYNTHESIS else {}
            variables |= self._judge_variables() if turn.id == JUDGE else {}
        head = [self._fixed["question"], *(document["block"] for document in self._fixed["context"])]
        pieces = [head, *([message["block"] for message in earlier["messages"]] for earlier in transcript)]
        return View(variables, ask, saw, pieces, 1 if reordered else len(pieces))

    def _documents(self, tag: str, documents: Sequence[Document]) -> list[dict[str, str]]:
        return [
            {"name": d.name, "text": d.text, "block": self._fence(tag, d.text, name=d.name)}
            for d in documents
        ]

    def _round(
        self, stage: Stage, said: list[Message], reader: Turn, labels: Mapping[str, str]
    ) -> dict[str, Any]:
        return {
            "id": stage.id,
            "title": stage.title,
            "legend": "" if labels else self._legend(said),
            "messages": [self._message(message, reader, labels.get(message.turn)) for message in said],
        }

    def _legend(self, said: list[Message]) -> str:
        """Worked out once, since each of a round's messages carries a label for every message that it saw."""
        turns = tuple(message.turn for message in said)
        if turns not in self._legends:
            meant = {label: id_ for message in said for label, id_ in (message.labels or {}).items()}
            self._legends[turns] = ", ".join(f"{label} means {meant[label]}" for label in sorted(meant))
        return self._legends[turns]

    def _message(self, message: Message, reader: Turn, label: str | None) -> dict[str, Any]:
        choice = message.answer.choice
        author = "" if label else self._plan.seat[message.persona].name
        name = {"label": label} if label else {"id": message.id}
        return {
            "label": label or message.id,
            "author": author,
            "own": reader.stage is not None and message.persona == reader.persona,
            "text": message.text,
            "choice": choice,
            "block": self._fence("message", message.text, **name, author=author, vote=choice),
        }

    def _seat_ask(self, turn: Turn, stage: Stage, groups: Groups, labels: Mapping[str, str]) -> ReplySpec:
        ballot = stage.round.ballot
        answers = {message.turn for message in self._discussion.ranked_in(stage)} if ballot == "rank" else ()
        ranked = [message for _, said in groups for message in said if message.turn in answers]
        return ReplySpec(
            ballot or "text",
            options=self._discussion.options if ballot == "vote" else (),
            labels={labels[m.turn]: m.id for _, said in groups for m in said} if labels else {},
            candidates=tuple(labels.get(m.turn, m.id) for m in ranked if m.persona != turn.persona),
        )

    def _node_ask(self, turn: Turn) -> ReplySpec:
        if turn.id != SYNTHESIS:
            return ReplySpec("options" if turn.id == OPTIONS else "judge")
        votes, options = self._discussion.last_ballots("vote"), self._discussion.options
        ahead = leaders(count_votes(votes, options))
        return ReplySpec(
            "synthesis", options if votes else (), sections=self._plan.format.sections, leaders=ahead
        )

    def _seat_variables(
        self, seat: Seat, stage: Stage, transcript: list[dict[str, Any]], ask: ReplySpec
    ) -> dict[str, Any]:
        persona, round_ = seat.persona, stage.round
        shown = [message for earlier in transcript for message in earlier["messages"]]
        return {
            "objective": "",
            "persona": {
                "id": persona.id,
                "name": persona.name,
                "mission": persona.mission,
                "optimizes_for": persona.optimizes_for,
                "distrusts": persona.distrusts,
                "grounded_in": list(persona.grounded_in),
                "addons": [{"name": addon.name, "instruction": addon.instruction} for addon in seat.addons],
                "context": self._documents("evidence", persona.context),
            },
            "round": {
                "id": stage.id,
                "title": stage.title,
                "number": stage.number,
                "first": stage.number == 1,
                "last": stage.number == (round_.repeat or 1),
                "words": round_.words,
                "ballot": round_.ballot,
                "must_cite": round_.must_cite,
                "anonymous": round_.anonymous,
                "own": [message["label"] for message in shown if message["own"]],
                "others": [message["label"] for message in shown if not message["own"]],
                "candidates": list(ask.candidates),
            },
        }

    def _chair_variables(self) -> dict[str, Any]:
        discussion, seat = self._discussion, self._plan.seat
        votes, ranks = discussion.last_ballots("vote"), discussion.last_ballots("rank")
        uncounted = any(message.key == UNWRITTEN for message in (*votes, *ranks))
        tally = {} if uncounted else count_votes(votes, discussion.options)
        points = {} if uncounted else borda(ranks)
        return {
            "instruction": self._plan.format.instruction,
            "missing": [turn.id for turn in discussion.missing()],
            "uncounted": "[[the count of the ballots]]" if uncounted else "",
            "ranking": [{"label": label, "points": total} for label, total in points.items()],
            "leaders": list(leaders(tally)),
            "tally": [
                {
                    "option": option,
                    "votes": total,
                    "voters": [seat[m.persona].name for m in votes if m.answer.choice == option],
                }
                for option, total in tally.items()
            ],
        }

    def _judge_variables(self) -> dict[str, Any]:
        answer = self._discussion.messages[SYNTHESIS].answer
        lines = [answer.text] if answer.text else []
        for section in self._plan.format.sections:
            if claims := (answer.sections or {}).get(section.id):
                lines += [f"{section.title}:", *(f"- {claim.text}" for claim in claims)]
        return {
            "synthesis": fence("synthesis", "\n".join(lines), choice=answer.choice),
            "seats": [seat.name for seat in self._plan.seats],
        }
