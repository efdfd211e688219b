"""Which column of a file of cases holds which field, and what to say when that is not clear."""

import difflib
import functools
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from council_flow.batch.rows import field_name
from council_flow.errors import UsageError

FIELDS = ("id", "topic", "context", "context_file", "private_context", "inputs", "options", "expect")
INPUT, PRIVATE = "inputs.", "private_context."
"""These begin the names of the columns that hold one input, or one private text."""

_OTHER_NAMES = {
    "topic": ("question", "input", "prompt", "problem", "query", "instruction", "text", "title"),
    "context": ("passage", "background"),
    "options": ("choices",),
    "expect": ("expected", "answer", "target", "correct_answer", "label", "gold", "ideal", "output"),
}
"""What other tools call the fields. These are only ever suggested."""
_SHOWN = 20


def is_field(name: str) -> bool:
    return name in FIELDS or name.startswith((INPUT, PRIVATE))


class Columns:
    """The columns of one file. `flags` holds the values of `--column`: a column's name for each field."""

    def __init__(self, path: Path, flags: Mapping[str, str]) -> None:
        self._path = path
        self._source = {field_name(field): field_name(name) for field, name in flags.items()}
        for field, name in self._source.items():
            if not is_field(field):
                fix = f"write FIELD=NAME, where FIELD is one of {', '.join(FIELDS)} or {INPUT}NAME"
                raise UsageError(f"--column names {field!r}, which is not a field", fix)
            if not name:
                raise UsageError(f"--column {field}= names no column", "write FIELD=NAME")
        self.has_header = False
        self.found: dict[str, None] = {}
        """The names in the records that have been read."""
        self.ignored: dict[str, None] = {}
        """Those of them that hold no field."""

    def fields_of(self, name: str) -> list[str]:
        """The fields that a column holds."""
        named = [field for field, source in self._source.items() if source == name]
        return named or [name] * (is_field(name) and name not in self._source)

    def find_header(self, rows: Sequence[tuple[int, list[str]]]) -> int:
        """The place of the header: the first row that names the topic and as many other fields as any."""

        def likeness(at: int) -> tuple[bool, bool, int, int]:
            names = set(rows[at][1]) - {""}
            fields = {field for name in names for field in self.fields_of(name)}
            known = len(fields) + sum(not names.isdisjoint(each) for each in _OTHER_NAMES.values())
            return (
                {"id", "topic"} <= fields,
                "topic" in fields,
                known,
                len(names) if known else len(names) > 1,
            )

        line, names = rows[best := max(range(len(rows)), key=likeness)]
        self.require(list(filter(None, names)), f"{self._path}:{line}: the header has no {{}} column")
        self.has_header, self.found = True, dict.fromkeys(filter(None, names))
        return best

    def require(self, names: Collection[str], lacks: str) -> None:
        """Refuse names that lack the topic, or a column that a flag gives. `lacks` is the message's form."""
        for name in dict.fromkeys([*self._source.values(), self._source.get("topic", "topic")]):
            if name not in names:
                found = f"the fields found are {_listed(names)}"
                raise UsageError(f"{name.join(lacks.rsplit('{}', 1))}; {found}", self.advice("topic", names))

    def advice(self, field: str, names: Collection[str]) -> str:
        """The flags that would find a missing field among those names, with any others that seem meant."""
        flags = {each: name for each, name in self._source.items() if name in names}
        for each, others in _OTHER_NAMES.items():
            free = [name for name in others if name in names and name not in flags.values()]
            if free and each not in flags and each not in names:
                flags[each] = free[0]
        if field not in flags and field not in names:
            return f"say which one holds the {field} with --column {field}=NAME"
        written = " ".join(f"--column {shlex.quote(f'{each}={name}')}" for each, name in flags.items())
        return f"give {written}" if written else "name one of those in --column, or leave it out"

    def known(self, row: Sequence[tuple[str, Any]]) -> dict[str, Any]:
        """The values in a record, by field."""
        self.found |= dict.fromkeys(name for name, _ in row if name)
        fields: dict[str, Any] = {}
        for name, value in row:
            if held := self.fields_of(name):
                if not fields.keys().isdisjoint(held):
                    raise UsageError(f"{name} is given twice", "keep one of them")
                fields |= dict.fromkeys(held, value)
            elif (meant := _misspelt(name)) and meant not in self._source and meant not in dict(row):
                fix = f"write {meant}, or a name that is less like it"
                flag = f", or give --column {shlex.quote(f'{meant}={name}')}" * (meant != "inputs")
                raise UsageError(f"{name!r} is not a field", fix + flag)
            elif name:
                self.ignored[name] = None
            elif str(value).strip() and fields:
                raise UsageError(
                    f"{str(value)[:40]!r} is in a column with no name",
                    "name the column, or put double quotes around text that holds the separator",
                )
        return fields


def _listed(names: Collection[str]) -> str:
    shown = [name if len(name) <= 40 else f"{name[:40]}..." for name in list(names)[:_SHOWN]]
    return ", ".join(shown) + f" and {len(names) - _SHOWN:,} more" * (len(names) > _SHOWN) or "none"


@functools.lru_cache(maxsize=256)
def _misspelt(name: str) -> str | None:
    head, dot, rest = re.sub(r"^(private_context)_?(\d+)$", r"\1.\2", name).partition(".")
    return next((near + dot + rest for near in difflib.get_close_matches(head, FIELDS, 1, 0.82)), None)
