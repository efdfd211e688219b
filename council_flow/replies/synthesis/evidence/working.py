"""Working out the arithmetic that a text shows between its figures, such as "2,400 less 310"."""

import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

_LONGEST_GAP = 50
"""Characters between two figures of one sum, which leaves room for a unit: "40 seats a month × $12"."""
_SENTENCE_BREAK = re.compile(r"[.!?;](?:\s|$)|[=≈\n。]")
_OPERATORS = (
    (re.compile(r"\+|\bplus\b"), operator.add, 0),
    (re.compile(r"−|\s[-–]\s|\bminus\b|\bless\b(?! than)"), operator.sub, 0),
    (re.compile(r"[×·]|(?<!\*)\*(?!\*)|\b(?:x|times|multiplied by)\b"), operator.mul, 1),
    (re.compile(r"÷|(?<!\w)/(?![a-z])|\b(?:divided by|out of)\b"), operator.truediv, 1),
)
_PERCENT_OF = re.compile(r" of\b")


class Operation(NamedTuple):
    """What the words between two figures do to them."""

    apply: Callable[[Decimal, Decimal], Decimal]
    precedence: int
    brackets_before: int
    brackets_after: int
    """The brackets that open, less those that close, on each side of the operator."""


def operation_in(gap: str, after_percent: bool) -> Operation | None:
    """Read the words between two figures as one operation. Return `None` if they are not one.

    `after_percent` says that the first figure is a percentage, after which "of" multiplies.
    """
    if len(gap) > _LONGEST_GAP or _SENTENCE_BREAK.search(gap):
        return None
    found = []
    for pattern, apply, precedence in _OPERATORS:
        for match in pattern.finditer(gap):
            before, after = gap[: match.start()], gap[match.end() :]
            found.append(Operation(apply, precedence, _opened(before), _opened(after)))
    if not found and after_percent and _PERCENT_OF.match(gap):
        return Operation(operator.mul, 1, 0, _opened(gap))
    return found[0] if len(found) == 1 else None


def evaluate(values: Sequence[Decimal], operations: Sequence[Operation]) -> Decimal:
    """Work out values with an operation between each two, by the usual order. Raises `ArithmeticError`."""
    if not operations:
        return values[0]
    depth, binding = 0, []
    for index, operation in enumerate(operations):
        depth += operation.brackets_before
        binding.append((depth, operation.precedence, -index))
        depth += operation.brackets_after
    # The operation that binds least is done last. Among equals, that is the one furthest to the right.
    last = binding.index(min(binding))
    left = evaluate(values[: last + 1], operations[:last])
    right = evaluate(values[last + 1 :], operations[last + 1 :])
    return operations[last].apply(left, right)


def _opened(text: str) -> int:
    """Count the brackets that a text opens, less those that it closes."""
    return text.count("(") - text.count(")")
