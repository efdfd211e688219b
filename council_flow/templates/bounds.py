"""The limits on one rendering. Anything that could grow is measured before it is built."""

import re
import sys
import time
from collections.abc import (
    Callable,
    ItemsView,
    Iterable,
    Iterator,
    KeysView,
    Mapping,
    MappingView,
    Sized,
    ValuesView,
)
from contextvars import ContextVar
from typing import Any

from jinja2 import TemplateRuntimeError, Undefined

from council_flow.errors import LimitError
from council_flow.limits import MIB, PROMPT_BYTES, REPLY_BYTES
from council_flow.templates import marks

SECONDS = 1.0
MEMORY_BYTES = 128 * MIB
ITEMS = 100_000
_ITEM_WEIGHT = 32

Arguments = tuple[Any, ...]


class Meter:
    """The memory and time that a rendering has used. It counts CPU time, so a busy machine fails nothing."""

    def __init__(self) -> None:
        self.deadline = time.thread_time() + SECONDS
        self.memory = 0

    def tick(self) -> None:
        if time.thread_time() > self.deadline:
            raise LimitError(f"ran past the limit of {SECONDS:g} s", "shorten its loops")

    def charge(self, size: int) -> None:
        self.tick()
        self.memory += size
        if self.memory > MEMORY_BYTES:
            raise LimitError(f"built more than the limit of {MEMORY_BYTES // MIB} MiB", "build less text")


METER: ContextVar[Meter | None] = ContextVar("meter", default=None)


def meter() -> Meter:
    """The current meter. There is none during compiling, so Jinja cannot evaluate constants unmetered."""
    if (current := METER.get()) is None:
        raise TemplateRuntimeError("not rendering")
    return current


def require(size: float, limit: int = PROMPT_BYTES) -> None:
    if size > limit:
        named = f"{limit // MIB} MiB" if limit >= MIB else f"{limit:,}"
        raise LimitError(f"made or used a value past the limit of {named}", "work on smaller values")


def weigh(value: Any, limit: int = 4 * PROMPT_BYTES) -> int:
    """About the length of a value written out. A part that is shared counts each time it appears."""
    if isinstance(value, str):
        return len(value)
    total, level, depth = 0, [value], 0
    while level:
        meter().tick()
        below: list[Any] = []
        for item in level:
            if isinstance(item, str):
                total += len(item)
            elif isinstance(item, list | tuple | range | dict | KeysView | ValuesView | ItemsView):
                total += len(item) * (_ITEM_WEIGHT * 2 + 8 * depth)
                require(total, limit)
                below += [*item, *item.values()] if isinstance(item, dict) else item
            elif isinstance(item, int) and item.bit_length() > 64:
                raise LimitError("used a number past the limit of 64 bits", "use smaller numbers")
        require(total, limit)
        level, depth = below, depth + 1
    return total


def made(value: Any) -> Any:
    """Account for a value that the template has just built."""
    if isinstance(value, Iterator):
        value = list(value)
    if isinstance(value, str):
        require(len(value))
        meter().charge(sys.getsizeof(value))
        return value if type(value) is str else "".join((value, ""))  # Markup would escape what joins it.
    weigh(value)
    meter().charge(len(value) * 2 * _ITEM_WEIGHT if isinstance(value, list | tuple | dict) else 0)
    return value


def written(value: Any) -> str:
    """A value as output. Only data is written: never a macro, a module or another object."""
    if isinstance(value, str):
        return value
    _require_data(value)
    weigh(value, REPLY_BYTES)
    text: str = made(str(value))
    return text


def joined(parts: Iterable[str]) -> str:
    kept, size = [], 0
    for part in parts:
        if (size := size + len(part)) > PROMPT_BYTES:
            raise LimitError(f"wrote more than the limit of {PROMPT_BYTES // MIB} MiB", "give it less text")
        kept.append(part)
    text = marks.join(kept)
    meter().charge(sys.getsizeof(text) if len(kept) > 1 else 0)
    return text


def check_operation(operator: str, left: Any, right: Any) -> None:
    if operator == "**":
        weigh(left)
        require(abs(right) if isinstance(right, int) else 0, 64)
    elif operator == "%" and isinstance(left, str):
        _formats(left, right if isinstance(right, tuple) else (right,))
    elif operator == "*":
        for times, repeated in ((left, right), (right, left)):
            if isinstance(times, int):
                require(times * weigh(repeated))
    elif isinstance(left, str):
        require(len(left) + weigh(right))


def _require_data(value: Any) -> None:
    if not isinstance(
        value, str | int | float | list | tuple | dict | range | MappingView | Undefined | None
    ):
        raise TemplateRuntimeError("only text, numbers, lists and mappings can be written or filtered")


def _free(value: Any, arguments: Arguments) -> None:
    """Allow a call that takes no more time or room than its input."""


def on_numbers(value: Any, arguments: Arguments) -> None:
    """Keep text out of Jinja's tests of parity, which apply `%` and so would format it."""
    if isinstance(value, str):
        raise TemplateRuntimeError("text is neither odd nor even")
    weigh((value, *arguments))


def _on_text(value: Any, arguments: Arguments) -> None:
    require(weigh(value, REPLY_BYTES), REPLY_BYTES)


def _on_items(value: Any, arguments: Arguments) -> None:
    require(len(value) if isinstance(value, Sized) else 0, ITEMS)
    weigh(arguments, REPLY_BYTES)


def _scans(value: Any, arguments: Arguments) -> None:
    if not isinstance(value, str):
        weigh(value, REPLY_BYTES)
    weigh(arguments, 2048)


def _sorts(value: Any, arguments: Arguments) -> None:
    _on_items(value, arguments)
    keys = 1 + sum(argument.count(",") for argument in arguments if isinstance(argument, str))
    meter().charge(weigh(value) * keys * 2)


def _width(arguments: Arguments) -> int:
    return sum(abs(argument) if isinstance(argument, int) else weigh(argument) for argument in arguments)


def _pads(value: Any, arguments: Arguments) -> None:
    _on_text(value, arguments)
    require(_width(arguments), ITEMS)


def _indents(value: Any, arguments: Arguments) -> None:
    _on_text(value, arguments)
    require((len(str(value).splitlines()) + 1) * _width(arguments))


def _wraps(value: Any, arguments: Arguments) -> None:
    require(weigh(value), ITEMS // 2)
    require(weigh(value) * weigh(arguments) // _ITEM_WEIGHT, REPLY_BYTES)


def _replaces(value: Any, arguments: Arguments) -> None:
    text, pieces = written(value), [written(argument) for argument in arguments]
    # Named arguments come in any order, so each piece is tried as the one that is searched for.
    for index, old in enumerate(pieces):
        others = [len(new) for position, new in enumerate(pieces) if position != index]
        if old or index == 0:
            require(len(text) + text.count(old) * max(others, default=0))


def _joins(value: Any, arguments: Arguments) -> None:
    _on_items(value, arguments)
    for item in value:
        _require_data(item)
        weigh(item, PROMPT_BYTES if isinstance(item, str) else REPLY_BYTES)
    require(weigh(value) + len(value) * sum(len(written(argument)) for argument in arguments))


def _formats(value: Any, arguments: Arguments) -> None:
    text = written(value)
    require(len(text), ITEMS)
    fields = re.findall(r"%(?:\([^%]*\))?[-#0 +]*+([0-9*.]*)", text)
    if any("*" in field for field in fields):
        raise TemplateRuntimeError("a width in a format must be written in digits")
    require(sum(int(digits[:12]) for field in fields for digits in re.findall("[1-9][0-9]*", field)), ITEMS)
    for argument in arguments:
        _require_data(argument)
    require(len(fields) * weigh(arguments, REPLY_BYTES), 2 * REPLY_BYTES)


def _small_numbers(value: Any, arguments: Arguments) -> None:
    _on_text(value, arguments)
    require(_width(arguments), 16)


def _sums(value: Any, arguments: Arguments) -> None:
    _on_items(value, arguments)
    if any(isinstance(argument, list | tuple) for argument in arguments):
        raise TemplateRuntimeError("`sum` adds numbers only")


def _batches(value: Any, arguments: Arguments) -> None:
    _on_items(value, arguments)
    require(_width(arguments), ITEMS)


Check = Callable[[Any, Arguments], None]

PASSING = ("count", "d", "default", "first", "last", "length")
"""Filters that hand back part of their input, or its size."""

FILTERS: Mapping[str, Check] = {
    **dict.fromkeys(("abs", "items", "reverse"), _free),
    **dict.fromkeys(("capitalize", "e", "escape", "float", "int", "lower", "safe", "string"), _on_text),
    **dict.fromkeys(("title", "upper", "urlencode", "wordcount"), _on_text),
    **dict.fromkeys(("list", "map", "reject", "rejectattr", "select", "selectattr"), _on_items),
    **dict.fromkeys(("dictsort", "groupby", "max", "min", "sort", "unique"), _sorts),
    **dict.fromkeys(("trim", "truncate"), _scans),
    **dict.fromkeys(("round", "tojson"), _small_numbers),
    "batch": _batches,
    "center": _pads,
    "format": _formats,
    "indent": _indents,
    "join": _joins,
    "replace": _replaces,
    "sum": _sums,
    "wordwrap": _wraps,
}

METHODS: Mapping[str, Check] = {
    **dict.fromkeys(("get", "items", "keys", "values", "count", "index", "find", "isdigit"), _free),
    **dict.fromkeys(("startswith", "endswith", "removeprefix", "removesuffix"), _free),
    **dict.fromkeys(("capitalize", "lower", "split", "splitlines", "title", "upper"), _on_text),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), _scans),
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), _pads),
    "join": lambda separator, arguments: _joins(arguments[0] if arguments else (), (separator,)),
    "replace": _replaces,
}


def checked(check: Check, value: Any, arguments: Arguments) -> None:
    """Refuse a filter or method call whose cost would be out of bounds."""
    for item in (value, *arguments):
        _require_data(item)
    check(value, arguments)
