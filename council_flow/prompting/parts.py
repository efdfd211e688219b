"""A prompt as a list of parts: the chat's history, the question, each document and message, and so on."""

from typing import Literal, NamedTuple

from council_flow.templates.marks import Marked, pieces_of

PartKind = Literal["history", "question", "context", "message", "instructions"]


class Role(NamedTuple):
    """What a delimited text is to a prompt. The templates carry it along as that text's mark."""

    kind: PartKind
    round: str = ""
    """The id of the step that a message was written in."""


class Part(NamedTuple):
    """One piece of a prompt. It ends with a delimited text, and begins with the words that lead up to it."""

    kind: PartKind
    round: str
    text: str


class PartMaker:
    """Makes the parts of a discussion's prompts. Prompts repeat each other, so equal parts are shared."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, str, object], Part] = {}

    def parts_of(self, rendered: str, ending: str = "") -> tuple[Part, ...]:
        """Split what a template wrote into parts. `ending` is a last paragraph to add.

        Each marked text ends a part, and whatever follows the last of them becomes the instructions.
        """
        parts: list[Part] = []
        plain = ""
        shown: set[int] = set()
        for piece in pieces_of(rendered):
            # The instructions may repeat a document. That is their own text, which no other turn shares.
            if type(piece) is Marked and id(piece) not in shown:
                shown.add(id(piece))
                key = (plain, piece, piece.mark)
                parts.append(self._made.get(key) or self._make(*key))
                plain = ""
            else:
                plain += piece
        instructions = plain.rstrip()
        if ending:
            instructions += f"\n\n{ending}"
        if instructions:
            parts.append(Part("instructions", "", instructions))
        return tuple(parts)

    def _make(self, lead_in: str, piece: str, role: object) -> Part:
        """Make the part for a delimited text and the words before it, and keep it for later prompts."""
        assert isinstance(role, Role)
        part = self._made[lead_in, piece, role] = Part(*role, "".join((lead_in, piece)))
        return part
