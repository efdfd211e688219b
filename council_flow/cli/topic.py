"""The topic as the user gives it: as text, a file, a folder, an address or standard input."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import click
from msgspec.structs import replace

from council_flow import Plan, PlanOptions, Project, Spec, limits
from council_flow.cli import options as o
from council_flow.cli.output import interactive, say
from council_flow.cli.record_flags import flags_for
from council_flow.errors import UsageError
from council_flow.text import decode, read_text

_GLOB = r"[\w./-]*\*[\w.*/-]*[./][\w*]+"
_ADDRESS = r"(?i)https?://\S+"
_DOCUMENT_NAME = r"\S+\.(md|txt|rst|pdf|docx|xlsx|pptx|odt|rtf|epub|html|eml|ipynb)"
_LIKE_A_FILE_NAME = r"[\w./\\~-]+\.[a-z]{2,5}"
_TOPIC_NOTICES = "topic_notices"
"""The key in Click's `meta` for what was left out of the file that the topic was read from."""


@dataclass(frozen=True)
class Topic:
    """The topic as it was given: as TOPIC, --topic or --topic-file. Only TOPIC may be text or a file."""

    topic: str | None
    topic_text: str | None
    topic_file: str | None

    def given(self, plan_options: PlanOptions, spec: Spec | None = None) -> str | None:
        """Return the topic's text, reading any file that was named, or `None` if there is no topic.

        Raise `UsageError` if it was given in more than one way. `spec` is as for `Project.read_topic`.
        """
        if sum(source is not None for source in (self.topic, self.topic_text, self.topic_file)) > 1:
            raise UsageError("the topic is given twice", "use one of TOPIC, --topic and --topic-file")
        if self.topic_file is not None:
            return _read_topic(self.topic_file, plan_options, spec)
        if self.topic is not None:
            return text_or_file(self.topic, plan_options, spec)
        return self.topic_text

    def required(self, plan_options: PlanOptions, spec: Spec | None = None) -> str:
        """Return the topic that was given or, on a terminal, ask the user to type one.

        Raise `UsageError` if there is no topic and no terminal, or if the user types nothing.
        """
        topic = self.given(plan_options, spec)
        if topic is not None:
            return topic
        if not interactive():
            raise UsageError(
                "there is no topic",
                "give it as text, as a file, or as - to read standard input; "
                "to review a branch, give --base BRANCH",
                code="empty-topic",
            )
        while True:
            typed = click.prompt("Topic (text or a file; empty to cancel)", "", show_default=False, err=True)
            if not typed:
                raise UsageError("cancelled: there is no topic", code="empty-topic")
            try:
                return text_or_file(typed.strip(), plan_options, spec)
            except UsageError as error:
                say(error.message)


topic_options = o.gathered(
    "topic",
    Topic,
    click.argument("topic", required=False),
    click.option("--topic", "topic_text", metavar="TEXT", help="The topic, never taken for a file name."),
    click.option(
        "--topic-file",
        metavar="PATH",
        help="Read the topic from a file, folder, quoted glob or http(s) address, or - for standard input.",
    ),
    flags_for("original_ask"),
)
"""Gives a command `topic: Topic`. It goes with `plan_flags`, which takes --original-ask."""


def read_input(path: Path, limit: int) -> str:
    """Read a file's text, or standard input's for `-`. Refuse more than `limit` bytes."""
    if str(path) == "-":
        return decode(_standard_input(limit), "standard input", limit)
    return read_text(path, limit)


def _standard_input(limit: int) -> bytes:
    """Read at most `limit` + 1 bytes of standard input, so that the caller can tell if it is too long.

    Raise `UsageError` if standard input is closed.
    """
    if sys.stdin is None:
        raise UsageError("standard input is closed", "pipe the text in, or name a file in place of -")
    return sys.stdin.buffer.read(limit + 1)


def _read_topic(name: str, plan_options: PlanOptions, spec: Spec | None) -> str:
    """Read a topic from a file, folder, glob or address, or from standard input for `-`.

    Notices of what was left out are printed, and kept for `with_topic_notices`. Blank lines at the end are
    dropped, so that they do not change the prompts.
    """
    data = None
    if name == "-":
        name, data = "standard input", _standard_input(limits.INPUT_BYTES)
    text, notices = Project(plan_options.cwd).read_topic(
        name, data, encoding=plan_options.encoding, spec=spec
    )
    for notice in notices:
        say(f"note: {notice}")
    click.get_current_context().meta[_TOPIC_NOTICES] = notices
    line_end = text.find("\n", len(text.rstrip()))
    return text if line_end < 0 else text[: line_end + 1]


def with_topic_notices(plan: Plan) -> Plan:
    """Return the plan with the notices of what `_read_topic` left out, so that the report shows them too."""
    notices = click.get_current_context().meta.get(_TOPIC_NOTICES)
    if not notices:
        return plan
    return replace(plan, topic_notices=(*plan.topic_notices, *notices))


def text_or_file(word: str, plan_options: PlanOptions, spec: Spec | None = None) -> str:
    """Read the file or address that a word names, or standard input for `-`. Otherwise return the word.

    A folder, a glob or the name of a missing document is refused, since it is unlikely to be the question.
    """
    # Unlike Path's, these checks do not raise on a sentence that is too long to be a file name.
    if os.path.isdir(word) or re.fullmatch(_GLOB, word):  # noqa: PTH112
        path = shlex.quote(word)
        raise UsageError(
            f"{word} is a folder or a glob, and no question was given",
            f'ask about it with: {_typed_command()} "QUESTION" --context-file {path}\n'
            f"      or make its files the topic with --topic-file {path}",
        )
    if word == "-" or os.path.exists(word) or re.fullmatch(_ADDRESS, word):  # noqa: PTH110
        _check_not_expanded(word)
        return _read_topic(word, plan_options, spec)
    if re.fullmatch(_DOCUMENT_NAME, word, re.IGNORECASE):
        raise UsageError(
            f"there is no file {word}", "check the path, or use --topic if these words are the topic"
        )
    if re.fullmatch(_LIKE_A_FILE_NAME, word):
        say(f"warning: {word} is not a file, so that word itself is the topic")
    return word


def _check_not_expanded(word: str) -> None:
    """Refuse a topic that seems to come from an unquoted glob after `--context-file` or `--library`.

    A `.md`, `.txt` or `.rst` file may well be the topic, so it gets only a warning.
    """
    typed = click.get_current_context().meta.get("typed", [])
    path = Path(word)
    for flag, first, second in zip(typed, typed[1:], typed[2:], strict=False):
        if flag not in ("--context-file", "--library") or second != word or not path.suffix:
            continue
        alike = sorted(path.parent.glob(f"[!.]*{path.suffix}"))
        if alike == [Path(first), path]:
            glob = shlex.quote(str(path.with_name(f"*{path.suffix}")))
            cause = f"{word} is taken for the topic, but it looks as if the shell expanded {glob}"
            fix = f'quote the glob, and ask a question: {_typed_command()} "QUESTION" {flag} {glob}'
            fix += f"\n      or, if that file is the topic, write --topic-file {shlex.quote(word)}"
            # A proposal beside its notes looks just the same, and is as likely.
            if path.suffix.lower() not in (".md", ".txt", ".rst"):
                raise UsageError(cause, fix)
            say(f"warning: {cause}\nhelp: {fix}")


def _typed_command() -> str:
    """Return the command as it was typed, up to its council."""
    context = click.get_current_context()
    return " ".join(filter(None, ["council", context.info_name, context.params.get("spec")]))
