"""The values that a turn's template is given. `prompts/variables.yaml` lists the public names."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from council_flow.evidence.excerpts import excerpts
from council_flow.frozen import frozen
from council_flow.plan.discussion import Discussion, has_placeholder
from council_flow.plan.records import CHECKER, Step, Turn
from council_flow.prompting.anonymise import Names, labels_for, relabelled, rotated, unsigned_steps
from council_flow.prompting.lookups import ShownLookups
from council_flow.records.messages import Message
from council_flow.records.replies import ReplySpec
from council_flow.records.spec import Document
from council_flow.replies.checker import items_to_check
from council_flow.replies.outcome import Outcome

Groups = list[tuple[Step, list[Message]]]
Json = dict[str, Any]
UNCOUNTED = "[[the count of the ballots]]"


def fence(tag: str, text: str, /, **attributes: str | None) -> str:
    """Wrap text, unchanged, in a tag that it cannot close: if it holds that tag, the tag gets a number."""
    if taken := set(re.findall(rf"</?\s*{tag}(?:-(\d+))?", text, re.IGNORECASE)):
        tag += f"-{next(number for number in range(1, len(taken) + 2) if str(number) not in taken)}"
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in attributes.items() if value}
    shown = "".join(f" {name}={value}" for name, value in quoted.items()).replace("</", "<\\/")
    end = "" if text.endswith("\n") else "\n"
    return f"<{tag}{shown}>\n{text}{end}</{tag}>"


@frozen
class PromptInputs:
    """Everything that goes into one turn's prompt."""

    variables: Json
    reply: ReplySpec
    saw: tuple[str, ...]
    pieces: list[list[str]]
    """The delimited texts in order: first the question with its context, then a group for each round."""
    shared: int
    """How many of those groups other turns get in the same order."""


class Variables:
    """Gathers the inputs of each prompt of one discussion."""

    def __init__(self, discussion: Discussion) -> None:
        self._discussion = discussion
        self._plan = plan = discussion.plan
        self._fence = cache(fence)
        # A step's labels change only when a step is skipped.
        self._labels = lru_cache(8)(lambda step, _skipped: labels_for(discussion, step))
        self._unsigned = unsigned_steps(plan)
        self._masked = cache(Names(plan).masked) if self._unsigned else str
        self._shown: dict[str, tuple[Message, Json]] = {}
        self._legends: dict[tuple[str, ...], str] = {}
        asked = [fence("original-ask", plan.original_ask)] if plan.original_ask else []
        self._fixed: Json = {
            "topic": plan.topic,
            "original_ask": plan.original_ask,
            "question": "\n\n".join([fence("topic", plan.topic, id=plan.sources[0].id), *asked]),
            "inputs": dict(plan.inputs),
            "language": plan.language,
            "context": self._documents("context", plan.context),
        }

    def of(self, turn: Turn) -> PromptInputs:
        step, discussion = turn.step, self._discussion
        groups, notes = discussion.visible(turn), discussion.notes
        saw = (*(message.id for _, said in groups for message in said), *(note.id for note in notes))
        labels = self._labels(step, len(discussion.skipped)) if step.round.anonymous else {}
        if step.round.anonymous or step.kind.reviews:
            seat_number = step.speakers.index(turn.persona)
            by_label = [(s, sorted(said, key=lambda m: labels.get(m.id, ""))) for s, said in groups]
            groups = [(earlier, rotated(said, turn, seat_number)) for earlier, said in by_label]
        lookups = ShownLookups(self._fence)
        transcript = [self._round(earlier, said, turn, labels, lookups) for earlier, said in groups]
        if step.by_seats:
            own, reply = self._for_seat(turn, groups, labels)
        else:
            own, reply = self._for_checker(turn, groups) if step.id == CHECKER else self._for_task(step)
        variables = {
            **self._fixed,
            **own,
            "options": list(discussion.options),
            "transcript": transcript,
            "notes": [
                {"id": n.id, "text": n.text, "block": self._fence("note", n.text, id=n.id)} for n in notes
            ],
        }
        head = [self._fixed["question"], *(document["block"] for document in self._fixed["context"])]
        pieces = [head, *([message["block"] for message in earlier["messages"]] for earlier in transcript)]
        return PromptInputs(variables, reply, saw, pieces, len(pieces) if step.read_alike else 1)

    def _documents(self, tag: str, documents: Sequence[Document]) -> list[dict[str, str]]:
        return [
            {
                "id": (id_ := self._plan.source_of[each].id),
                "name": each.name,
                "path": each.label,
                "text": each.text,
                "block": self._fence(tag, each.text, id=id_, name=each.label),
            }
            for each in documents
        ]

    def _round(
        self, step: Step, said: list[Message], reader: Turn, labels: Mapping[str, str], lookups: ShownLookups
    ) -> Json:
        count = ""
        if step.round.ballot and step.id != reader.step.id and reader.step.round.sees != "own":
            outcome = self._discussion.outcome(step)
            count = self._fence("count", relabelled(_in_a_line(outcome), labels) if outcome else UNCOUNTED)
        return {
            "id": step.id,
            "title": step.title,
            "legend": "" if labels else self._legend(said),
            "messages": [self._message(step, message, reader, labels, lookups) for message in said],
            "count": count,
        }

    def _legend(self, said: list[Message]) -> str:
        """What the labels of an anonymous round meant. It is cached, since every message carries them all."""
        turns = tuple(message.turn for message in said)
        if turns not in self._legends:
            meant = {label: id_ for message in said for label, id_ in (message.labels or {}).items()}
            self._legends[turns] = ", ".join(f"{label} means {meant[label]}" for label in sorted(meant))
        return self._legends[turns]

    def _message(
        self, step: Step, message: Message, reader: Turn, labels: Mapping[str, str], lookups: ShownLookups
    ) -> Json:
        shown = self._as_shown(step, message, labels) if labels else self._signed(step, message)
        masked = self._masked if message.id in labels else str
        found = lookups.after(message, masked) if message.answer.lookups else ""
        own = reader.step.by_seats and message.persona == reader.persona
        return {**shown, "own": own, "block": shown["block"] + found}

    def _signed(self, step: Step, message: Message) -> Json:
        """A message under its author's name. Every reader gets the same, so it is made once."""
        known = self._shown.get(message.turn)
        if not known or known[0] is not message:
            known = self._shown[message.turn] = message, self._as_shown(step, message, {})
        return known[1]

    def _as_shown(self, step: Step, message: Message, labels: Mapping[str, str]) -> Json:
        label, ballot = labels.get(message.id), step.kind.label(message.answer)
        if labels and step.kind.reviews:
            ballot = {name: relabelled(value, labels) for name, value in ballot.items()}
        text = self._masked(message.text) if label else message.text
        if label:
            chosen = message.answer.choice
            ballot = {name: v if v == chosen else self._masked(v) for name, v in ballot.items()}
        author = "" if label else self._plan.seat[message.persona].name
        name = {"label": label} if label else {"id": message.id}
        block = self._fence("message", text, **name, author=author, **ballot)
        return {
            "label": label or message.id,
            "author": author,
            "text": text,
            "choice": message.answer.choice,
            "block": block,
        }

    def _for_seat(self, turn: Turn, groups: Groups, labels: Mapping[str, str]) -> tuple[Json, ReplySpec]:
        step, round_, seat = turn.step, turn.step.round, self._plan.seat[turn.persona]
        persona = seat.persona
        shown = {labels.get(message.id, message.id): message for _, said in groups for message in said}
        others = [label for label, message in shown.items() if message.persona != persona.id]
        reviewed = {message.id for message in self._discussion.reviewed_in(step)}
        reply = ReplySpec(
            round_.reply,
            options=self._discussion.options,
            labels={label: message.id for label, message in shown.items()} if labels else {},
            candidates=tuple(label for label in others if shown[label].id in reviewed) if reviewed else (),
            settings=self._plan.reply_settings(step),
            persona=persona.id,
            carried=self._discussion.carried_into(step),
        )
        variables = {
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
                "id": step.id,
                "title": step.title,
                "number": step.number,
                "first": step.number == 1,
                "last": step.number == (round_.repeat or 1),
                "words": round_.words,
                "style": round_.style,
                "ballot": round_.ballot,
                "must_cite": round_.must_cite,
                "anonymous": round_.anonymous,
                "unsigned": step.id in self._unsigned,
                "own": [label for label, message in shown.items() if message.persona == persona.id],
                "others": others,
                "rival": self._rival(turn, shown) if others else "",
                "candidates": list(reply.candidates),
            },
        }
        return variables, reply

    def _rival(self, turn: Turn, shown: Mapping[str, Message]) -> str:
        """The label of the latest message of the next seat that chose otherwise, else of the next seat."""
        latest = {message.persona: label for label, message in shown.items()}
        chose = {
            message.persona: message.answer.choice for message in shown.values() if message.answer.choice
        }
        seats = list(self._plan.seat)
        own = seats.index(turn.persona)
        following = [seat for seat in (*seats[own + 1 :], *seats[:own]) if seat in latest]
        seat = next((each for each in following if chose.get(each) != chose.get(turn.persona)), following[0])
        return latest[seat]

    def _for_task(self, step: Step) -> tuple[Json, ReplySpec]:
        discussion, plan = self._discussion, self._plan
        cast = [each for each in plan.rounds if each.round.ballot and discussion.said_in(each)]
        uncounted = any(has_placeholder(discussion.said_in(each)) for each in cast)
        finals = [] if uncounted else discussion.final_outcomes()
        others = [] if uncounted else discussion.other_outcomes()
        options = [*(discussion.options if any(each.kind.needs_options for each in cast) else ())]
        options += [option for outcome in finals for option in outcome.options]
        if uncounted and not options and any(each.kind.picks for each in cast):
            options = ["[[what the members chose]]"]
        leaders = tuple(dict.fromkeys(leader for outcome in finals for leader in outcome.leaders))
        counts = [self._count(outcome) for outcome in (*others, *finals)]
        ranking = next((outcome.ranking for outcome in reversed(others) if outcome.ranking), ())
        variables = {
            "instruction": plan.format.instruction,
            "missing": [turn.id for turn in discussion.missing() if turn.step.by_seats],
            "uncounted": UNCOUNTED if uncounted else "",
            "counts": counts,
            "choices": list(dict.fromkeys(options)),
            "leaders": list(leaders),
            "tally": counts[-1]["tally"] if finals else [],
            "ranking": [{"label": p.message.id, "points": p.points} for p in ranking],
            "synthesis": self._synthesis(),
            "seats": [seat.name for seat in plan.seats],
        }
        reply = ReplySpec(
            step.id, tuple(dict.fromkeys(options)), sections=plan.format.sections, leaders=leaders
        )
        return variables, reply

    def _for_checker(self, turn: Turn, groups: Groups) -> tuple[Json, ReplySpec]:
        """The claims to check, with each cited text before the first claim that cites it."""
        discussion, synthesis = self._discussion, self._discussion.synthesis
        texts = {s.id: ("source", s.text, {"name": s.path}) for s in discussion.visible_sources(turn)}
        texts |= {note.id: ("note", note.text, {}) for note in discussion.notes}
        for step, message in ((step, message) for step, said in groups for message in said):
            about = {"author": self._plan.seat[message.persona].name, **step.kind.label(message.answer)}
            texts[message.id] = ("message", message.text, about)
        if not synthesis or has_placeholder([synthesis]):  # At worst the chair will cite all of every text.
            blocks = [self._fence(tag, text, id=id_, **about) for id_, (tag, text, about) in texts.items()]
            claims = [*blocks, "[[the claims of the synthesis]]"]
            variables = {"claims": claims, "has_choice": True, "has_recommendation": True}
            return variables, ReplySpec(CHECKER, candidates=("C1",))
        items, blocks = items_to_check(self._plan.format.sections, synthesis.answer), []
        recommendation = "\n".join(item.claim.text for item in items if item.recommends)
        unshown = dict(texts)
        outcomes = (*discussion.other_outcomes(), *discussion.final_outcomes())
        unshown_counts = [self._count(outcome)["block"] for outcome in outcomes]
        for item in items:
            cited = list(dict.fromkeys(quote.message for quote in item.cited))
            # A recommendation seldom cites, and its facts may come from anything that the chair read.
            for id_ in texts if item.recommends else cited:
                if id_ not in unshown:
                    continue
                tag, text, about = unshown.pop(id_)
                quotes = [quote for other in items for quote in other.cited if quote.message == id_]
                if tag == "source" or not recommendation:
                    text = excerpts(text, quotes, recommendation)
                if text:
                    blocks.append(fence(tag, text, id=id_, **about))
            if item.recommends:
                blocks += unshown_counts
                unshown_counts = []
                about = {"role": "recommendation", "cites": "every text above"}
            else:
                about = {"cites": " ".join(cited), "choice": item.choice or ""}
            blocks.append(fence("claim", item.claim.text, id=item.label, **about))
        variables = {
            "claims": blocks,
            "has_choice": any(item.choice for item in items),
            "has_recommendation": bool(recommendation),
        }
        return variables, ReplySpec(CHECKER, candidates=tuple(item.label for item in items))

    def _count(self, outcome: Outcome) -> Json:
        """A final count as the chair gets it, with who chose what."""
        voters: dict[str, list[str]] = {}
        for seat, choice in outcome.choices.items():
            voters.setdefault(choice, []).append(self._plan.seat[seat].name)
        tally = [f"- “{choice}”: {', '.join(voters[choice])}" for choice in outcome.tally]
        table = map(" | ".join, [outcome.table.head, *outcome.table.rows] if outcome.table else [])
        text = "\n".join([_in_a_line(outcome), *tally, *table, *outcome.details, *outcome.remarks])
        return {
            "title": outcome.title,
            "tally": [{"option": o, "votes": n, "voters": voters[o]} for o, n in outcome.tally.items()],
            "block": fence("count", text, round=outcome.title),
        }

    def _synthesis(self) -> str:
        if not (synthesis := self._discussion.synthesis):
            return ""
        answer = synthesis.answer
        lines = [answer.text] if answer.text else []
        for section in self._plan.format.sections:
            if claims := (answer.sections or {}).get(section.id):
                lines += [f"{section.title}:", *(f"- {claim.text}" for claim in claims)]
        return fence("synthesis", "\n".join(lines), choice=answer.choice)


def _in_a_line(outcome: Outcome) -> str:
    return f"{outcome.headline} ({outcome.turnout})" if outcome.turnout else outcome.headline
