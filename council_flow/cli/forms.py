"""Plain-text forms for the replies that a model gives as JSON, so that a person need not write any."""

import json

from council_flow.errors import UsageError
from council_flow.records.messages import ReplySpec
from council_flow.replies.markdown import items
from council_flow.replies.rubric import PARTS
from council_flow.replies.shapes import FEWEST_OPTIONS, MOST_OPTIONS, fields_in_words, listed

_FIRST_LINE = {"vote": "Choice", "rank": "Ranking"}


def blank_form(ask: ReplySpec) -> str:
    match ask.kind:
        case "vote" | "rank":
            return f"{_FIRST_LINE[ask.kind]}: \n\n"
        case "judge":
            return json.dumps({name: {"points": None, "reason": ""} for name in PARTS}, indent=2) + "\n"
        case "synthesis":
            ballot = ["Choice: \nReason: "] if ask.options else []
            return "\n\n".join([*ballot, *(f"## {section.title}" for section in ask.sections), ""])
    return ""


def directions(ask: ReplySpec) -> str:
    """How to fill the form in. It stands where a model is told the JSON fields."""
    match ask.kind:
        case "vote":
            return f"After `Choice:` give one of {listed(ask.options)}. Write your argument under it."
        case "rank":
            return (
                f"After `Ranking:` list {listed(ask.candidates)}, best first, with commas between them. "
                "Write your reasons under it."
            )
        case "options":
            return f"Write {FEWEST_OPTIONS} to {MOST_OPTIONS} different options, one a line."
        case "synthesis":
            ballot = f"After `Choice:` give one of {listed(ask.options)}. " if ask.options else ""
            lines = (f"- {section.title}: {section.instruction}" for section in ask.sections)
            return "\n".join([f"{ballot}Write under each heading, and cite messages as [M001].", *lines])
    return fields_in_words(ask)


def as_message(ask: ReplySpec, filled: str) -> str:
    """What `Run.host` takes. JSON is passed on as it is."""
    if filled.startswith("{"):
        return filled
    if ask.kind == "options":
        return json.dumps({"options": [item for line in filled.split("\n") for item in items(line)]})
    if ask.kind not in _FIRST_LINE:
        return filled
    first, _, text = filled.partition("\n")
    label, _, value = map(str.strip, first.partition(":"))
    if label.casefold() != _FIRST_LINE[ask.kind].casefold() or not value or not text.strip():
        raise UsageError(f"the ballot is not filled in. {directions(ask)}")
    if ask.kind == "vote":
        return json.dumps({"text": text.strip(), "choice": value})
    return json.dumps({"text": text.strip(), "ranking": [name.strip() for name in value.split(",")]})
