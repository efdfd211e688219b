"""Results go to standard output and the rest to standard error. The terminal never obeys the text."""

import contextlib
import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from council_flow.text import printable


def emit(text: str) -> None:
    click.echo(printable(text).removesuffix("\n"))


def emit_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def say(text: str) -> None:
    """Print to standard error. A closed pipe or a full log must not end a run that is being paid for."""
    with contextlib.suppress(OSError):
        click.echo(printable(text), err=True)


def run_flag(run_dir: Path) -> str:
    """The flag that names a run, ready to be pasted into a shell."""
    return f"--run-dir {shlex.quote(str(run_dir))}"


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
