"""Reading a file of cases, as JSON Lines or CSV, and reporting all of its bad lines at once."""

import contextlib
import csv
import difflib
import functools
import io
import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from council_flow.errors import UsageError
from council_flow.limits import MIB
from council_flow.project import enters_git
from council_flow.text import count, read_text, require_text

FIELDS = ("id", "topic", "context", "context_file", "inputs", "options", "expect")
_INPUT = "inputs."
FILE_BYTES = 256 * MIB
_SEPARATORS = ",;\t"
_ROWS_ABOVE_HEADER = 100
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_SHOWN = 20
_LINES_SHOWN = 5

Row = list[tuple[str, Any]] | UsageError
"""The names and values in one record of the file, or why it cannot be read."""


@dataclass(frozen=True, slots=True)
class Case:
    """One question to put to the council. A field that the file does not give is empty."""

    line: int
    id: str
    topic: str
    context: str
    context_file: Path | None
    inputs: Mapping[str, str]
    options: tuple[str, ...]
    expect: str


@dataclass(frozen=True)
class Cases:
    """The cases of one file."""

    path: Path
    cases: tuple[Case, ...]
    ignored: tuple[str, ...]
    """The file's other columns or keys."""


def read_cases(path: Path, project: Path) -> Cases:
    """Read a file of cases, or raise a `UsageError` that names every bad line."""
    problems, rows = Problems(path), 0
    cases: dict[str, Case] = {}
    ignored: dict[str, None] = {}
    for line, row in read_rows(path):
        rows += 1
        with problems.at(line):
            case = _case(line, _known(row, ignored), path.parent, project)
            if case.id in cases:
                raise UsageError(
                    f"the id {case.id!r} is taken by line {cases[case.id].line}", "give each case its own"
                )
            cases[case.id] = case
    problems.raise_any(rows)
    if not cases:
        raise UsageError(f"{path} holds no cases", "add a row with an id and a topic")
    return Cases(path, tuple(cases.values()), tuple(ignored))


def _known(row: Row, ignored: dict[str, None]) -> dict[str, Any]:
    """The fields that mean something. The names of the others go into `ignored`."""
    if isinstance(row, UsageError):
        raise row
    fields: dict[str, Any] = {}
    for name, value in row:
        if name in fields:
            raise UsageError(f"{name} is given twice", "keep one of them")
        if name in FIELDS or name.startswith(_INPUT):
            fields[name] = value
        elif (meant := _misspelt(name)) and meant not in dict(row):
            raise UsageError(f"{name!r} is not a field", f"write {meant}, or a name that is less like it")
        elif name:
            ignored[name] = None
        elif str(value).strip() and fields:
            raise UsageError(
                f"{str(value)[:40]!r} is in a column with no name",
                "name the column, or put double quotes around text that holds the separator",
            )
    return fields


@functools.lru_cache(maxsize=256)
def _misspelt(name: str) -> str | None:
    head, dot, rest = name.partition(".")
    return next((near + dot + rest for near in difflib.get_close_matches(head, FIELDS, 1, 0.82)), None)


def _case(line: int, fields: Mapping[str, Any], folder: Path, project: Path) -> Case:
    def text(name: str) -> str:
        return _text(fields.get(name), name)

    return Case(
        line=line,
        id=require_text(text("id"), "the id"),
        topic=require_text(text("topic"), "the topic"),
        context=text("context"),
        context_file=_confined(text("context_file"), folder, project) if text("context_file") else None,
        inputs=_inputs(fields),
        options=_options(fields.get("options")),
        expect=text("expect"),
    )


def _text(value: Any, name: str) -> str:
    if isinstance(value, list | dict):
        raise UsageError(f"{name} is not text", "give one string")
    text = "" if value is None else json.dumps(value) if isinstance(value, bool) else value.strip()
    return text and require_text(text, name)


def _options(value: Any) -> tuple[str, ...]:
    given = value if isinstance(value, list) else _text(value, "options").split("|")
    options = tuple(filter(None, (_text(option, "an option") for option in given)))
    if options and len({option.casefold() for option in options}) < max(len(options), 2):
        raise UsageError("a vote needs at least two options, all different", "in CSV, separate them with |")
    return options


def _inputs(fields: Mapping[str, Any]) -> dict[str, str]:
    given = fields.get("inputs") or {}
    if not isinstance(given, dict):
        raise UsageError(
            "inputs is not a mapping", "give an object or, in CSV, a column inputs.NAME for each"
        )
    given |= {name.removeprefix(_INPUT): value for name, value in fields.items() if name.startswith(_INPUT)}
    return {name: text for name, value in given.items() if (text := _text(value, _INPUT + name))}


def _confined(name: str, folder: Path, project: Path) -> Path:
    """The path of a case's context file. Strangers may write cases, so they read only what a spec may."""
    if not name.isprintable():
        raise UsageError(f"context_file {name!r} is not a path", "name one file, with / between folders")
    path = folder / name.replace("\\", "/")
    real, *homes = (Path(os.path.realpath(each)) for each in (path, project, folder))
    roots = [root for root in homes if real.is_relative_to(root)]
    if not roots or enters_git(real, roots[-1]):
        raise UsageError(
            f"context_file {name!r} leads outside the project and the folder of the cases, or into .git",
            "copy the file next to the cases",
        )
    return path


def field_name(written: str) -> str:
    """The field that a heading names: `Context File` is `context_file`. An input's name stays as it is."""
    head, dot, rest = written.strip().partition(".")
    return re.sub(r"[\s-]+", "_", head.strip().casefold()) + dot + rest.strip()


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Each record of the file, with the line that it starts on."""
    if path.suffix.lower() in _WORKBOOKS:
        raise UsageError(f"{path} is a workbook", "save the sheet as CSV UTF-8")
    text = read_text(path, FILE_BYTES)
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r"\s*(\[\s*)?\{", text):
        return _json_rows(path, text)
    return _csv_rows(path, text) if text.strip() else iter(())


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, Row]]:
    fix = 'write each case as one JSON object on one line: {"id": "a", "topic": "..."}'
    if re.match(r"\s*(\[|\{\s*\n)", text):
        raise UsageError(f"{path} is a JSON document, not JSON Lines", fix)
    objects: list[list[tuple[str, Any]]] = []

    def keep(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """A dict would hide a key that is given twice."""
        objects.append(pairs)
        return dict(pairs)

    for number, line in enumerate(io.StringIO(text), 1):
        if not line.strip():
            continue
        objects.clear()
        try:
            # Numbers stay as they were written, so that 1.10 is not the id 1.1.
            record = json.loads(
                line, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=keep
            )
        except json.JSONDecodeError as error:
            yield number, UsageError(f"not JSON at column {error.pos + 1}: {error.msg}", fix)
        except RecursionError:
            yield number, UsageError("the JSON is nested too deeply", fix)
        else:
            if isinstance(record, dict):
                yield number, [(field_name(key), value) for key, value in objects[-1]]
            else:
                yield number, UsageError("the line is not a JSON object", fix)


def _csv_rows(path: Path, text: str) -> Iterator[tuple[int, Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), FILE_BYTES))
    lines = io.StringIO(text)
    above, separator = _find_header(path, list(itertools.islice(lines, _ROWS_ABOVE_HEADER)))
    lines.seek(0)
    reader = csv.reader(
        itertools.islice(lines, above, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    names: list[str] = []
    while True:
        line = above + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # A quote that is never closed would swallow the rows after it.
            fix = 'close the quoted cell right before its separator, and write a quote inside it as ""'
            yield line, UsageError("the row's double quotes do not pair up", fix)
            return
        as_names = [field_name(cell[:200]) for cell in cells]
        names = names or as_names
        if as_names == names or not "".join(cells).strip():
            continue
        if "".join(cells[len(names) :]).strip():
            fix = f"put double quotes around text that holds {separator!r}"
            yield line, UsageError(f"the row has {len(cells)} cells, and the header has {len(names)}", fix)
        else:
            yield line, list(zip(names, cells, strict=False))


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines stand above the header, and its separator."""
    lacking = None
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            absent = {"id", "topic"} - {field_name(cell) for cell in cells}
            if not absent:
                return above, separator
            if len(absent) == 1:
                lacking = lacking or f"{path}:{above + 1}: the header has no {absent.pop()} column"
    raise UsageError(
        lacking or f"{path} has no header with the columns id and topic",
        "name the columns id and topic, separated by commas, semicolons or tabs; or use JSON Lines",
    )


class Problems:
    """Collects the errors of many cases, to raise them as one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[tuple[str, str], list[int]] = {}

    @contextlib.contextmanager
    def at(self, line: int) -> Iterator[None]:
        """Note the error that the block raises, and go on."""
        try:
            yield
        except UsageError as error:
            self._lines.setdefault((error.message, error.help), []).append(line)

    def raise_any(self, cases: int) -> None:
        if not self._lines:
            return
        (cause, lines), *_ = self._lines.items()
        if len(lines) == cases > 1:
            raise UsageError(f"every case of {self._path}: {cause[0]}", cause[1])
        parts = [self._describe(*cause, lines) for cause, lines in list(self._lines.items())[:_SHOWN]]
        if len(self._lines) > _SHOWN:
            parts.append(f"... and {count(len(self._lines) - _SHOWN, 'more problem')}")
        bad = sum(map(len, self._lines.values()))
        raise UsageError("\n".join([f"{count(bad, 'bad case')}; nothing was run", *parts]))

    def _describe(self, message: str, fix: str, lines: list[int]) -> str:
        others = ", ".join(map(str, lines[1 : _LINES_SHOWN + 1]))
        if len(lines) > _LINES_SHOWN + 1:
            others += f" and {len(lines) - _LINES_SHOWN - 1:,} more"
        also = f" (also on line{'s' * (len(lines) > 2)} {others})" if others else ""
        return f"{self._path}:{lines[0]}: {message}{also}" + (f"\n  help: {fix}" if fix else "")
