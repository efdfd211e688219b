"""The flags that shape a run, and the way from them to a plan. Most come from the API's option records."""

import os
import re
import shlex
import sys
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from council_flow import Plan, PlanOptions, Preview, Project, RunOptions, Spec, limits, load_spec
from council_flow.cli import options as o
from council_flow.cli.output import interactive, say
from council_flow.errors import UsageError
from council_flow.text import decode, read_text

_TOPIC_NOTICES = "topic_notices"
"""The key in Click's `meta` for what was left out of the file that the topic was read from."""
_FIELDS = {field.name: field for field in (*fields(PlanOptions), *fields(RunOptions))}


def flags_for(*names: str) -> o.Decorator:
    """The flags for those fields of `PlanOptions` or `RunOptions`."""
    return o.stacked(*(_flag_for(_FIELDS[name]) for name in names))


def _flag_for(field: Field[Any]) -> o.Decorator:
    about = field.metadata
    names = filter(None, (about["short"], f"--{field.name.replace('_', '-')}"))
    if field.default is False:
        return o.switch(*names, help=about["help"])
    pairs = about["type"] is dict
    return click.option(
        *names,
        multiple=pairs or field.default == (),
        type=str if pairs else about["type"],
        metavar=about["metavar"],
        help=about["help"],
        callback=as_pairs if pairs else None,
    )


def _flag_names(record: type) -> list[str]:
    return [field.name for field in fields(record) if field.metadata.get("help")]


def as_pairs(_: click.Context, flag: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """The values of a repeatable flag such as `--set NAME=VALUE`, by name."""
    for pair in pairs:
        if "=" not in pair:
            raise UsageError(f"{flag.opts[0]} {pair} has no value", f"write {flag.opts[0]} {flag.metavar}")
    return dict(pair.split("=", 1) for pair in pairs)


def _format(synthesis: str | None, prose_synthesis: bool) -> str | None:
    if prose_synthesis and synthesis not in (None, "prose"):
        raise UsageError("--prose-synthesis and --synthesis contradict each other", "give one of them")
    return "prose" if prose_synthesis else synthesis


@dataclass(frozen=True)
class Topic:
    """The topic as it was given: as TOPIC, --topic or --topic-file. Only the first is guessed at."""

    topic: str | None
    topic_text: str | None
    topic_file: str | None

    def given(self, shaping: PlanOptions) -> str | None:
        if sum(source is not None for source in (self.topic, self.topic_text, self.topic_file)) > 1:
            raise UsageError("the topic is given twice", "use one of TOPIC, --topic and --topic-file")
        if self.topic_file is not None:
            return _read_topic(self.topic_file, shaping)
        return self.topic_text if self.topic is None else text_or_file(self.topic, shaping)

    def required(self, shaping: PlanOptions) -> str:
        """The topic that was given or, on a terminal, the one that the user now types."""
        if (topic := self.given(shaping)) is not None:
            return topic
        if not interactive():
            raise UsageError(
                "there is no topic",
                "give it as text, as a file, or as - to read standard input",
                code="empty-topic",
            )
        while typed := click.prompt(
            "Topic (text or a file; empty to cancel)", "", show_default=False, err=True
        ):
            try:
                return text_or_file(typed.strip(), shaping)
            except UsageError as error:
                say(error.message)
        raise UsageError("cancelled: there is no topic", code="empty-topic")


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
"""Gives a command `topic: Topic`. It goes with `shaping_options`, which takes --original-ask."""
shaping_options = o.stacked(
    flags_for(*(name for name in _flag_names(PlanOptions) if name not in ("original_ask", "base"))),
    o.gathered("synthesis", _format, o.switch("--prose-synthesis", help="The same as --synthesis prose.")),
    o.gathered("shaping", PlanOptions, o.cwd_option),
)
"""Gives a command `shaping: PlanOptions`."""
run_options = o.gathered("options", RunOptions, flags_for(*_flag_names(RunOptions)))
"""Gives a command `options: RunOptions`. The next two do the same, with only some of the flags."""
reuse_options = o.gathered("options", RunOptions, flags_for("reuse", "continue_as_debate"))
permission_options = o.gathered(
    "options", RunOptions, flags_for("allow_host", "redact", "allow_secrets", "config_reviewed")
)


def read_input(path: Path, limit: int) -> str:
    """A file's text, or standard input's for `-`."""
    if str(path) == "-":
        return decode(_standard_input(limit), "standard input", limit)
    return read_text(path, limit)


def _standard_input(limit: int) -> bytes:
    """Read one byte past the limit at most, which is enough to refuse the input."""
    if sys.stdin is None:
        raise UsageError("standard input is closed", "pipe the text in, or name a file in place of -")
    return sys.stdin.buffer.read(limit + 1)


def _read_topic(name: str, shaping: PlanOptions) -> str:
    """Read a topic, less the blank lines at its end, which would make it another topic."""
    data = None
    if name == "-":
        name, data = "standard input", _standard_input(limits.INPUT_BYTES)
    text, notices = Project(shaping.cwd).read_topic(name, data, encoding=shaping.encoding)
    for notice in notices:
        say(f"note: {notice}")
    click.get_current_context().meta[_TOPIC_NOTICES] = notices
    line_end = text.find("\n", len(text.rstrip()))
    return text if line_end < 0 else text[: line_end + 1]


def with_topic_notices(plan: Plan) -> Plan:
    """Keep what was left out of the topic's file in the plan, so that the report says it too."""
    notices = click.get_current_context().meta.get(_TOPIC_NOTICES)
    if not notices or plan.change:  # A change was read again, by its own lines.
        return plan
    return replace(plan, topic_notices=(*plan.topic_notices, *notices))


def text_or_file(word: str, shaping: PlanOptions) -> str:
    # Unlike Path's, these checks do not raise on a sentence that is too long to be a file name.
    if os.path.isdir(word) or re.fullmatch(r"[\w./-]*\*[\w.*/-]*[./][\w*]+", word):  # noqa: PTH112
        path = shlex.quote(word)
        raise UsageError(
            f"{word} is a folder or a glob, and no question was given",
            f'ask about it with: {_command()} "QUESTION" --context-file {path}\n'
            f"      or make its files the topic with --topic-file {path}",
        )
    if word == "-" or os.path.exists(word) or re.fullmatch(r"(?i)https?://\S+", word):  # noqa: PTH110
        _check_not_expanded(word)
        return _read_topic(word, shaping)
    if re.fullmatch(r"\S+\.(md|txt|rst|pdf|docx|xlsx|pptx|odt|rtf|epub|html|eml|ipynb)", word, re.IGNORECASE):
        raise UsageError(
            f"there is no file {word}", "check the path, or use --topic if these words are the topic"
        )
    if re.fullmatch(r"[\w./\\~-]+\.[a-z]{2,5}", word):
        say(f"warning: {word} is not a file, so that word itself is the topic")
    return word


def _check_not_expanded(word: str) -> None:
    """Catch `--context-file src/*.py`, which the shell turns into one context file and a topic."""
    typed, path = click.get_current_context().meta.get("typed", []), Path(word)
    for flag, first, second in zip(typed, typed[1:], typed[2:], strict=False):
        if flag not in ("--context-file", "--library") or second != word or not path.suffix:
            continue
        alike = sorted(each for each in path.parent.glob(f"[!.]*{path.suffix}"))
        if alike == [Path(first), path]:
            glob = shlex.quote(str(path.with_name(f"*{path.suffix}")))
            cause = f"{word} is taken for the topic, but it looks as if the shell expanded {glob}"
            fix = f'quote the glob, and ask a question: {_command()} "QUESTION" {flag} {glob}'
            fix += f"\n      or, if that file is the topic, write --topic-file {shlex.quote(word)}"
            # A proposal beside its notes looks just the same, and is as likely.
            if path.suffix.lower() not in (".md", ".txt", ".rst"):
                raise UsageError(cause, fix)
            say(f"warning: {cause}\nhelp: {fix}")


def _command() -> str:
    """The command as it was typed, up to its council."""
    context = click.get_current_context()
    return " ".join(filter(None, ["council", context.info_name, context.params.get("spec")]))


def spec_for(spec_name: str, shaping: PlanOptions) -> Spec:
    """Load a spec, and show its warnings."""
    spec = load_spec(spec_name, cwd=shaping.cwd, base=shaping.base, encoding=shaping.encoding)
    for warning in spec.warnings:
        say(f"{warning}\n")
    return spec


def preview_options(run_flags: o.Decorator) -> o.Decorator:
    """Gives a command, in place of its `spec` argument, the `preview` of the run that its flags describe."""

    def preview(spec: str, topic: Topic, shaping: PlanOptions, caps: o.Caps, options: RunOptions) -> Preview:
        loaded, earlier = spec_for(spec, shaping), options.continue_as_debate
        has_topic = earlier or options.reuse or shaping.base is not None
        text = topic.given(shaping) if has_topic else topic.required(shaping)
        if text and (name := topic.topic_file or topic.topic):
            text = Project(shaping.cwd).file_as_topic(loaded, name, text)
        plan = shaping.compile(loaded, text, continuing=earlier, reusing=options.reuse)
        for notice in plan.notices:
            say(f"note: {notice}")
        return Preview(with_topic_notices(plan).capped(*caps), options)

    return o.gathered(
        "preview", preview, topic_options, flags_for("base"), shaping_options, o.cap_options, run_flags
    )
