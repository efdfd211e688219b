"""Labels, masked names and display order for rounds in which authors are hidden or answers are ranked."""

import random
import re
from collections.abc import Iterable, Mapping, Sequence

from council_flow.evidence.references import MESSAGE_ID
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.plan.steps import Step, Turn
from council_flow.records.messages import Message

MASK = "[name]"
_ASSISTANTS = ("ChatGPT", "Claude", "DeepSeek", "Gemini", "Gemma", "GPT", "Granite", "Grok", "Kimi", "Llama",
               "Mistral", "Qwen", "SmolLM")  # fmt: skip
"""What models call themselves, whatever their ids are."""
_SHORTEST_NAME = 3
"""A shorter name, such as `A`, cannot be told from a word or a label."""


class Names:
    """Masks the names of a council's seats and models in what an anonymous reader gets.

    A name that may be an ordinary word, or that the council was asked about, is masked only where it
    introduces or signs a text, so that the argument can still be followed.
    """

    def __init__(self, plan: Plan) -> None:
        seats = {name for seat in plan.members for name in (seat.name, seat.id)}
        models = [model for seat in plan.members for model in seat.models]
        ids = {name for model in models for name in (model.id, model.name, model.name.rpartition("/")[2])}
        names = {name for name in seats | ids if len(name) >= _SHORTEST_NAME}
        material = [plan.topic, plan.original_ask, *plan.options, *plan.inputs.values()]
        asked = _spaced("\n".join([*material, *(document.text for document in plan.context)]))
        free = {name for name in names if not re.search(rf"\b{re.escape(_spaced(name))}\b", asked)}
        distinctive = _any_of(name for name in free if re.search(r"[\s\d:_-]", name))
        capitalised = _any_of(
            seat.name for seat in plan.members if seat.name in free and not seat.name.islower()
        )
        anyone = _any_of([*names, *_ASSISTANTS])
        # "As the" and "I am" introduce a writer, where "such as" and "as good as" do not.
        introduction = (
            r"(?:(?:^|(?<=[.!?,;:] )|(?<=speaking )|(?<=role ))as|\bI am|\bI['’]m|\bmy name is)"
            r" (?:(?:the|an?|your) )?\*{0,2}"
        )
        self._patterns = [
            re.compile(pattern, re.IGNORECASE | re.MULTILINE)
            for pattern in (
                rf"(){distinctive}",
                rf"({introduction}){anyone}",
                rf"((?:^|[—–] ?|-- ?)\*{{0,2}}(?:the )?){anyone}(?=[*.]{{0,3}}\s*+\Z| here[,.:])",
                rf"(?<=[\w,] )()(?-i:{capitalised})",
            )
        ]

    def masked(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub(rf"\1{MASK}", text)
        return text


def _spaced(text: str) -> str:
    return text.casefold().replace("-", " ").replace("_", " ")


def _any_of(names: Iterable[str]) -> str:
    """A pattern for any of the names as a whole word, with spaces or hyphens. The longest comes first."""
    forms = ("[ _-]".join(map(re.escape, re.split("[ _-]", n))) for n in sorted(names, key=len, reverse=True))
    return rf"(?<![A-Za-z0-9])(?:{'|'.join(forms) or '(?!)'})(?![A-Za-z0-9])"


def unsigned_steps(plan: Plan) -> set[str]:
    """The ids of the anonymous steps and of all that lead to one: an anonymous reader may get their text."""
    found: set[str] = set()
    for step in reversed(plan.steps):
        if step.round.anonymous or step.id in found:
            found.update((step.id, *step.after))
    return found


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
