"""Text that can be told from its surroundings after a template has written it.

To a template these are strings like any other. Writing one out keeps it whole, and filtering it gives plain
text. So a rendering comes back as the list of its pieces, and nothing has to be searched for.
"""

from collections.abc import Sequence


class Marked(str):
    """A piece of text with a mark that says what it is."""

    __slots__ = ("mark",)
    mark: object

    def __str__(self) -> str:
        return self  # Jinja calls `str` on all that it writes, which would otherwise drop the mark.


class _Composed(str):
    """Text that was joined from pieces, some of which are marked."""

    __slots__ = ("pieces",)
    pieces: Sequence[str]

    def __str__(self) -> str:
        return self


def marked(text: str, mark: object) -> Marked:
    piece = Marked(text)
    piece.mark = mark
    return piece


def join(texts: Sequence[str]) -> str:
    """Join texts into one that remembers the marked pieces in them."""
    whole = "".join(texts)
    kinds = set(map(type, texts))
    if Marked not in kinds and _Composed not in kinds:
        return whole
    composed = _Composed(whole)
    composed.pieces = texts
    if _Composed in kinds:  # A macro or `super()` has joined some of them already.
        composed.pieces = [piece for text in texts for piece in pieces_of(text)]
    return composed


def pieces_of(text: str) -> Sequence[str]:
    """List the pieces that a text was joined from, marked and plain, in order.

    A text that `join` did not make from marked pieces is its own only piece.
    """
    return text.pieces if isinstance(text, _Composed) else (text,)
