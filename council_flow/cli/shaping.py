"""From a command's arguments to a plan."""

import os
import re
import sys
from pathlib import Path

import click

from council_flow import limits
from council_flow.cli.options import Flags, picked
from council_flow.cli.output import interactive, say
from council_flow.errors import UsageError
from council_flow.plan.compile import compile_spec
from council_flow.plan.records import Plan
from council_flow.records.spec import Spec
from council_flow.spec.load import load_spec
from council_flow.text import decode, read_text


def read_input(path: Path, limit: int) -> str:
    """A file's text, or standard input's for `-`."""
    if str(path) == "-":
        return decode(sys.stdin.buffer.read(limit + 1), "standard input", limit)
    return read_text(path, limit)


def given_topic(flags: Flags) -> str | None:
    """The topic from TOPIC, --topic or --topic-file. Only the positional one is guessed at."""
    positional, text, file = (flags.get(name) for name in ("topic", "topic_text", "topic_file"))
    if sum(source is not None for source in (positional, text, file)) > 1:
        raise UsageError("the topic is given twice", "use one of TOPIC, --topic and --topic-file")
    if file is not None:
        return _read_topic(file)
    return text if positional is None else _text_or_file(positional)


def _read_topic(path: Path) -> str:
    """Without the blank lines that an editor leaves at the end, which would make it another topic."""
    text = read_input(path, limits.INPUT_BYTES)
    line_end = text.find("\n", len(text.rstrip()))
    return text if line_end < 0 else text[: line_end + 1]


def _text_or_file(word: str) -> str:
    # Unlike Path's, these checks do not raise on a sentence that is too long to be a file name.
    if word == "-" or (os.path.exists(word) and not os.path.isdir(word)):  # noqa: PTH110, PTH112
        return _read_topic(Path(word))
    if re.fullmatch(r"\S+\.(md|txt|rst)", word, re.IGNORECASE):
        raise UsageError(
            f"there is no file {word}", "check the path, or use --topic if these words are the topic"
        )
    if re.fullmatch(r"[\w./\\~-]+\.[a-z]{2,5}", word) or os.path.isdir(word):  # noqa: PTH112
        say(f"warning: {word} is not a file, so that word itself is the topic")
    return word


def required_topic(flags: Flags) -> str:
    if (topic := given_topic(flags)) is not None:
        return topic
    if not interactive():
        raise UsageError("there is no topic", "give it as text, as a file, or as - to read standard input")
    while answer := click.prompt("Topic (text or a file; empty to cancel)", "", show_default=False, err=True):
        try:
            return _text_or_file(answer.strip())
        except UsageError as error:
            say(error.message)
    raise UsageError("cancelled: there is no topic")


def compile_options(flags: Flags) -> Flags:
    """The keywords of `compile_spec` among a command's flags."""
    if flags["prose_synthesis"] and flags["synthesis"] not in (None, "prose"):
        raise UsageError("--prose-synthesis and --synthesis contradict each other", "give one of them")
    for pair in flags["set"]:
        if "=" not in pair:
            raise UsageError(f"--set {pair} has no value", "write --set NAME=VALUE")
    return {
        **picked(flags, "model", "context_file", "option", "pack", "size", "addon", "rounds", "seed", "cwd"),
        **picked(flags, "original_ask", "max_usd", "max_calls"),
        "set": dict(pair.split("=", 1) for pair in flags["set"]),
        "synthesis": "prose" if flags["prose_synthesis"] else flags["synthesis"],
    }


def spec_for(spec_name: str, flags: Flags) -> Spec:
    """The spec, once its warnings have been shown."""
    spec = load_spec(spec_name, cwd=flags["cwd"])
    for warning in spec.warnings:
        say(f"{warning}\n")
    return spec


def plan_for(spec_name: str, flags: Flags) -> Plan:
    spec, options = spec_for(spec_name, flags), compile_options(flags)
    if source := flags.get("continue_as_debate"):
        from council_flow.runner.reuse import compile_sequel

        return compile_sequel(spec, given_topic(flags), source, options)
    return compile_spec(spec, required_topic(flags), **options)
