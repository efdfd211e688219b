"""Results go to standard output and the rest to standard error. The terminal never obeys the text."""

import contextlib
import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from council_flow.text import printable


def emit(text: str) -> None:
    click.echo(printable(text).removesuffix("\n"))


def emit_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def emit_either(as_json: bool, document: Mapping[str, Any], text: str) -> None:
    """Print a command's result: as a JSON document of version 1, or as text."""
    if as_json:
        emit_json({"version": 1, **document})
    else:
        emit(text)


def say(text: str) -> None:
    """Print to standard error. A closed pipe or a full log must not end a run that is being paid for."""
    with contextlib.suppress(OSError):
        click.echo(printable(text), err=True)


def interactive() -> bool:
    """Whether there is someone to ask."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns. The first `left` are text, and the rest are numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )
