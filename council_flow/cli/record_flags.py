"""Flags that are made from the fields of the API's option records, `PlanOptions` and `RunOptions`."""

from dataclasses import Field, fields
from typing import Any

import click

from council_flow import PlanOptions, RunOptions
from council_flow.cli import options as o
from council_flow.errors import UsageError

_FIELDS = {field.name: field for field in (*fields(PlanOptions), *fields(RunOptions))}


def flags_for(*names: str) -> o.Decorator:
    """Return a decorator that adds the flags for the named fields of `PlanOptions` or `RunOptions`."""
    return o.stacked(*(_flag_for(_FIELDS[name]) for name in names))


def _flag_for(field: Field[Any]) -> o.Decorator:
    """Make a field's flag. A default of `False` gives a switch, and a tuple or a dict a repeatable flag."""
    about = field.metadata
    names = [f"--{field.name.replace('_', '-')}"]
    if about["short"]:
        names.insert(0, about["short"])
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


def flag_names(record: type) -> list[str]:
    """List the fields of an option record that have a flag."""
    return [field.name for field in fields(record) if field.metadata.get("help")]


def as_pairs(_: click.Context, flag: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """Parse the values of a repeatable flag such as `--set NAME=VALUE` into a dict.

    This is a Click callback. A value with no `=` raises `UsageError`, and the last of a repeated name wins.
    """
    for pair in pairs:
        if "=" not in pair:
            raise UsageError(f"{flag.opts[0]} {pair} has no value", f"write {flag.opts[0]} {flag.metavar}")
    return dict(pair.split("=", 1) for pair in pairs)


run_options = o.gathered("options", RunOptions, flags_for(*flag_names(RunOptions)))
"""Gives a command `options: RunOptions`. The next two do the same, with only some of the flags."""
reuse_options = o.gathered("options", RunOptions, flags_for("reuse", "continue_as_debate"))
permission_options = o.gathered(
    "options", RunOptions, flags_for("allow_host", "redact", "allow_secrets", "config_reviewed")
)
