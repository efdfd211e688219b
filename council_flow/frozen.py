"""`@frozen`: a frozen dataclass that is quick to define.

`dataclass` compiles its own `__eq__`, `__hash__` and `__repr__` for each class, and with over a hundred
records that is a fifth of a command's start-up. These three are shared, and behave the same.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(record: type[T]) -> type[T]:
    record.__doc__ = record.__doc__ or record.__name__  # Or `dataclass` would work one out.
    made: Any = dataclass(record, frozen=True, eq=False, repr=False)
    compared = _values(each.name for each in fields(made) if each.compare)
    hashed = _values(each.name for each in fields(made) if (each.compare if each.hash is None else each.hash))
    made.__eq__ = lambda a, b: compared(a) == compared(b) if type(a) is type(b) else NotImplemented
    made.__hash__ = lambda self: hash(hashed(self))
    made.__repr__ = _repr
    return record


def _values(names: Iterable[str]) -> Callable[[object], object]:
    return attrgetter("__class__", *names)


def _repr(record: Any) -> str:
    shown = (f"{each.name}={getattr(record, each.name)!r}" for each in fields(record) if each.repr)
    return f"{type(record).__qualname__}({', '.join(shown)})"
