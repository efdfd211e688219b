"""Reading a reply. Packaging is forgiven; a ballot is never guessed from prose."""

import re
from collections.abc import Sequence
from typing import Any

from council_flow.evidence.references import cited_messages
from council_flow.evidence.words import word_set
from council_flow.records.messages import Answer, ReplyContext, ReplySpec, Score, ScorePart, Unreadable
from council_flow.replies.fields import Fields, find_object, pick, read_choice, shown, string
from council_flow.replies.rubric import PARTS
from council_flow.replies.shapes import FEWEST_OPTIONS, MOST_OPTIONS, listed
from council_flow.replies.synthesis import read_host_synthesis, read_synthesis

__all__ = ["ReplyContext", "Unreadable", "answer_text", "read_host_synthesis", "read_reply"]

_THINKING = re.compile(r"(?:\s*+<(think|thinking)>.*?(?:</\1>|\Z))*+", re.DOTALL | re.IGNORECASE)
_POINTS = re.compile(r"([0-9]{1,3})(?:\.0+)?")
_FILLER = word_set("a an the we should use using choose go with option")


def answer_text(raw: str) -> str:
    """A reply without its leading reasoning. A think block that never closes leaves nothing."""
    thinking = _THINKING.match(raw)
    return raw[thinking.end() if thinking else 0 :].strip()


def read_reply(ask: ReplySpec, text: str, context: ReplyContext) -> Answer:
    text = string(text)
    if not text:
        raise Unreadable("the reply is empty")
    match ask.kind:
        case "text":
            return Answer(text, cites=cited_messages(text, ask, context))
        case "vote" | "rank":
            return _ballot(ask, text, context)
        case "options":
            return Answer(options=_options(find_object(text, ["options"])[0]["options"]))
        case "judge":
            return Answer(grade=_grade(find_object(text, PARTS)[0]))
        case "synthesis":
            return read_synthesis(ask, text, context)


def _ballot(ask: ReplySpec, text: str, context: ReplyContext) -> Answer:
    prose = text
    try:
        fields, around = find_object(text, ["text", "choice" if ask.kind == "vote" else "ranking"])
        argument = string(fields.get("text")) or around
        prose = argument or text
        choice = read_choice(fields.get("choice"), ask.options) if ask.kind == "vote" else None
        ranking = _ranking(fields.get("ranking"), ask) if ask.kind == "rank" else ()
        if not argument:
            raise Unreadable('"text" must give your reasons, as one string')
    except Unreadable as error:
        raise Unreadable(error.problem, prose) from None
    return Answer(prose, choice, ranking, cites=cited_messages(prose, ask, context))


def _ranking(value: Any, ask: ReplySpec) -> tuple[str, ...]:
    rule = f"it must list each of {listed(ask.candidates)} once"
    if not isinstance(value, list):
        raise Unreadable(f'"ranking" is not a list; {rule}')
    ranked: list[str] = []
    for item in value:
        label = pick(item, ask.candidates) or pick(f"Response {string(item)}", ask.candidates)
        if label is None:
            raise Unreadable(f'"ranking" holds {shown(item)}, which is not to be ranked; {rule}')
        if label in ranked:
            raise Unreadable(f'"ranking" repeats {shown(label)}; {rule}')
        ranked.append(label)
    if missing := [label for label in ask.candidates if label not in ranked]:
        raise Unreadable(f'"ranking" lacks {listed(missing)}; {rule}')
    return tuple(ask.labels.get(label, label) for label in ranked)


def _options(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise Unreadable('"options" must be a list of strings')
    distinct: dict[Sequence[str], str] = {}
    for item in value:
        if option := " ".join(string(item).split()).rstrip("."):
            distinct.setdefault(_gist(option), option)
    if not FEWEST_OPTIONS <= len(distinct) <= MOST_OPTIONS:
        raise Unreadable(
            f'"options" needs {FEWEST_OPTIONS} to {MOST_OPTIONS} different options, not {len(distinct)}'
        )
    return tuple(distinct.values())


def _gist(option: str) -> tuple[str, ...]:
    """What is left of an option without its filler. Order and symbols stay: `C` is not `C++`."""
    parts = [part.strip(",.;:!\"'") for part in option.casefold().replace("-", " ").split()]
    return tuple(part for part in parts if part not in _FILLER) or tuple(parts[-1:])


def _grade(fields: Fields) -> Score:
    parts = []
    for name, part in PARTS.items():
        given = fields.get(name)
        graded = given if isinstance(given, dict) else {"points": given}
        points = _POINTS.fullmatch(string(graded.get("points")))
        if not points or int(points[1]) > part.out_of:
            raise Unreadable(f'"{name}" needs "points", a whole number from 0 to {part.out_of}')
        parts.append(ScorePart(name, int(points[1]), part.out_of, string(graded.get("reason"))))
    return Score(sum(part.points for part in parts), tuple(parts))
