"""The chair's list of options, which `options: auto` asks for before the first round."""

import json
import re
from collections.abc import Sequence

from council_flow.records.messages import Answer
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.replies import grammar
from council_flow.replies.base import Field, ReplyKind
from council_flow.replies.fields import find_object, string
from council_flow.replies.schemas import Prose, array_of

FEWEST, MOST = 2, 5
_NUMBERING = re.compile(r"\s*(?:(?i:option) )?(?:\d|[A-Ea-e])[.):]\s+(?=\S)")
_FILLER = ("a", "an", "the", "we", "should", "use", "using", "choose", "go", "with", "option")


class Options(ReplyKind):
    """A list of options, less any numbering and any that only reword an earlier one."""

    is_aside = True

    def fields(self, spec: ReplySpec) -> Sequence[Field]:
        most = grammar.most_options(MOST, spec.profile)
        words = f"{FEWEST} to {most} different options, a few words each."
        return [Field("options", array_of(Prose(), most, FEWEST), words)]

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Read the list of options, dropping any numbering and any option that only rewords an earlier one.

        Raises `Unreadable` unless two to five options remain.
        """
        given = find_object(text, ["options"])[0]["options"]
        if not isinstance(given, list) or not all(isinstance(item, str) for item in given):
            raise Unreadable('"options" must be a list of strings')
        if all(map(_NUMBERING.match, given)):
            given = [_NUMBERING.sub("", item, count=1) for item in given]
        distinct: dict[Sequence[str], str] = {}
        for item in given:
            option = " ".join(string(item).split()).rstrip(".")
            if option:
                distinct.setdefault(_gist(option), option)
        if not FEWEST <= len(distinct) <= MOST:
            raise Unreadable(f'"options" needs {FEWEST} to {MOST} different options, not {len(distinct)}')
        return Answer(values={"options": list(distinct.values())})

    def placeholder(self, turn_id: str) -> Answer:
        return Answer(values={"options": ["[[the options that the chair lists]]"]})

    def directions(self, spec: ReplySpec) -> str:
        return f"Write {FEWEST} to {MOST} different options, one a line."

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        """Turn a form with one option on each line into a JSON reply, without bullets or numbers."""
        from council_flow.replies.markdown import list_items  # Only a host's reply needs it.

        options = []
        for line in filled.split("\n"):
            options += list_items(line)
        return json.dumps({"options": options})


def listed_options(answer: Answer) -> tuple[str, ...]:
    """Return the options that the chair's reply lists."""
    return tuple(answer.values["options"])


def _gist(option: str) -> tuple[str, ...]:
    """Reduce an option to its words without the filler. Order and symbols stay: `C` is not `C++`."""
    parts = [part.strip(",.;:!\"'") for part in option.casefold().replace("-", " ").split()]
    return tuple(part for part in parts if part not in _FILLER) or tuple(parts[-1:])


KIND = Options()
