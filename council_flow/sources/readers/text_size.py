"""Counting a document's text before it is converted, so that one with too much is refused quickly.

Converting takes many times the memory and time that counting does. A count leaves out the marks and most of
the spaces that a reader adds, so a document that passes here is measured again once it is converted.

A count should not be above the converted text's size, or a document that fits would be refused. So it skips
whatever is, or may be, hidden, covered or deleted.
"""

import io
from collections.abc import Iterator

from lxml import etree

from council_flow.sources.readers import marks
from council_flow.sources.readers.archive import Element
from council_flow.text import byte_size


def words_size(text: str) -> int:
    """Count a text's bytes, with none for the space around it and one for each gap between its words."""
    return byte_size(" ".join(marks.spell_out(text).split()))


def tree_size(root: Element) -> int:
    """Count the bytes of all the text under an element."""
    return sum(words_size(str(piece)) for piece in root.itertext())


def streamed(xml: bytes, *names: str) -> Iterator[Element]:
    """Yield the elements of those names as each one ends, and then empty it, which keeps the tree small.

    An element that lies inside another of those names is empty by the time that the outer one is yielded.
    """
    tags = [f"{{*}}{name}" for name in names]
    for _, element in etree.iterparse(io.BytesIO(xml), tag=tags, resolve_entities=False, no_network=True):
        yield element
        element.clear()
