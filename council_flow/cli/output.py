"""Results go to standard output and the rest to standard error. No terminal or CI log obeys the text.

With `--json`, these commands print:

- `plan`: `name`, `description`, `pack`, `pack_reason`, `options`, `seats`, `chair`, `judge`, `rounds`,
  `calls`, `min_calls`, `host_turns` and `critical_path`. A round has `after`, `speakers`, `sees` and `calls`.
- `plan --resolved`: `values`, each `{key, value, path, line, builtin}`, without the defaults.
- `run --dry-run`: `{pack, turns}`, each turn with `id`, `persona`, `model`, `sees`, `system`, `prompt` and
  `schema`.
- `add`, `update`: `sources`, each `{name, url, ref, before, commit, files}`, and `councils`, each `{council,
  comparison, problem}`. A `comparison` is what `diff` prints.
- `runs`: `usd`, and `runs`, each `{run_dir, started, council, title, parent, status, reason, choice, usd}`.
  An unreadable run has the status `damaged`.

`brief` adds `turns` and `snapshot` to the result. The snapshot holds `topic`, `original_ask`, `context`,
`messages` and `notes`.
"""

import contextlib
import json
import os
import re
import stat
import sys
from collections.abc import Mapping, Sequence
from typing import IO, Any, Literal, NoReturn

import click

from council_flow.text import printable

INTERRUPTED = 130
"""The exit code after Ctrl-C."""
_UNSEEN = "\u00ad\u034f\u200b-\u200f\u2060-\u2064\ufeff"
"""Characters that the runner's comparison of strings may pass over."""


def in_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def defused(text: str, stream: IO[str], form: Literal["text", "json", "html"] = "text") -> str:
    """Return the text with GitHub Actions' workflow commands escaped, if `stream` may lead to a job's log.

    Outside GitHub Actions, or for a stream that is an ordinary file, the text is unchanged. Actions obeys
    `::` at the start of a line, and `##[` anywhere. Each gets an escape that suits `form`, so JSON, HTML and
    Markdown prose read as they did.
    """
    if not in_github_actions() or _is_file(stream):
        return text
    colon, bracket = {"text": ("\\:", "\\["), "json": (":", "\\u005b"), "html": ("&#58;", "&#91;")}[form]
    gap = f"[{_UNSEEN}]*+"
    text = re.sub(rf"(?m)^((?:[^\S\n]|[{_UNSEEN}])*+):(?={gap}:)", lambda found: found[1] + colon, text)
    return re.sub(rf"(#{gap}#{gap})\[", lambda found: found[1] + bracket, text)


def _is_file(stream: IO[str]) -> bool:
    """Tell whether a stream is redirected to an ordinary file."""
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError, AttributeError):
        return False


def emit(text: str) -> None:
    """Print prose or JSON to standard output, made safe for a terminal and for a GitHub Actions log."""
    text = printable(text).removesuffix("\n")
    is_json = in_github_actions() and _is_json(text)  # Elsewhere nothing is escaped, so it is not parsed.
    click.echo(defused(text, sys.stdout, "json" if is_json else "text"))


def emit_exactly(text: str) -> None:
    """Print text to a pipe or a file as UTF-8, with no newline added and only `defused` applied.

    A terminal would obey control characters in it, and so gets `emit` instead.
    """
    if sys.stdout.isatty():
        emit(text)
    else:
        click.echo(defused(text, sys.stdout).encode(), nl=False)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def emit_json(data: Any) -> None:
    """Print a result as indented JSON."""
    click.echo(defused(json.dumps(data, indent=2), sys.stdout, "json"))


def emit_page(html: str) -> None:
    """Print an HTML page, in the UTF-8 that it declares, whatever the locale says."""
    click.echo(defused(html, sys.stdout, "html").encode(), nl=False)


def emit_workflow_commands(text: str) -> None:
    """Print lines that GitHub Actions is meant to obey. The caller has escaped all outside text in them."""
    click.echo(printable(text).removesuffix("\n"))


def emit_either(as_json: bool, document: Mapping[str, Any], text: str) -> None:
    """Print `document` as JSON with `"version": 1` added if `as_json`, and otherwise print `text`."""
    if as_json:
        emit_json({"version": 1, **document})
    else:
        emit(text)


def say(text: str) -> None:
    """Print a line to standard error, made safe as by `emit`, and ignore a failure to write.

    A closed pipe or a full log must not end a run that is being paid for.
    """
    with contextlib.suppress(OSError):
        click.echo(defused(printable(text), sys.stderr), err=True)


def interactive() -> bool:
    """Tell whether a person is at the terminal to answer a question."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Return rows as text in aligned columns. The first `left` columns align left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for index, cell in enumerate(row):
            cells.append(cell.ljust(widths[index]) if index < left else cell.rjust(widths[index]))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def exit_interrupted() -> NoReturn:
    """End the command after Ctrl-C or a stop signal."""
    # An interrupt can leave an object half made, whose finaliser would then print a traceback.
    sys.unraisablehook = lambda failure: None
    sys.exit(INTERRUPTED)
