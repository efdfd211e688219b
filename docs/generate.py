"""Rewrite the docs' reference tables and the result's schema from the code that defines them.

python docs/generate.py [--check]

A table goes between `<!-- generated: NAME -->` and `<!-- end -->`. The rest of a page is edited by hand.
"""

import argparse
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from jinja2 import nodes

from council_flow.cli.main import COMMANDS, cli
from council_flow.report.result_schema import result_schema_text
from council_flow.spec.schema import branches, schema_of
from council_flow.spec.template_checks import prompt_variables, report_variables
from council_flow.spec.template_files import builtin_templates
from council_flow.templates import bounds, sandbox

RESULT_SCHEMA = Path(__file__).parents[1] / "schemas" / "result.schema.json"
PAGES = ("spec.md", "settings.md", "commands.md", "templates.md")
BLOCKS = {
    "history": "The chat that led up to the topic, if there was one.",
    "question": "The topic and the original ask.",
    "context": "The files that every seat gets.",
    "options": "The options to vote on.",
    "transcript": "The messages that the reader sees, and the notes.",
    "task": "Everything addressed to this seat. Empty in `base`; in `turn` it holds the three below.",
    "objective": "The round's objective.",
    "rules": "The length target, and the demand to cite.",
    "persona": "The seat's name, brief, add-ons and own evidence.",
}
"""The blocks of the built-in round prompts."""
FlagRow = tuple[str, str]
"""A flag's usage and its meaning."""
_SHARED_FROM = 3
"""A flag that this many commands have is described under "Shared flags"."""
_REGION = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_TYPES = {"string": "text", "integer": "whole number", "array": "list", "object": "mapping"}
_BY_ID = {
    "inputs": ("inputs.NAME", "The value of one of the spec's inputs, as text."),
    "standard": ("standard.BLOCK", "One of the standard report's blocks, already rendered."),
    "section": ("section.ID", "One of `sections`, by its id."),
    "round": (
        "round.ID",
        "One of `rounds`, by its id. A repeated round's id stands for the passes that ran.",
    ),
}


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Write a Markdown table."""
    text = ""
    for line in [head, ["---"] * len(head), *rows]:
        cells = [cell.replace("|", "\\|") for cell in line]
        text += f"| {' | '.join(cells)} |\n"
    return text


def code_list(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def keys(kind: str, path: str = "") -> str:
    """Tabulate the keys of a kind of file, or of the mapping at a dotted path in it."""
    schema = schema_of(kind)
    for step in path.split(".") if path else ():
        schema = _mapping_schema(schema["properties"][step])
    rows = []
    for key, key_schema in schema["properties"].items():
        meaning = key_schema["description"]
        if "default" in key_schema:
            meaning += f" Default: `{str(key_schema['default']).lower()}`."
        if key in schema.get("required", ()):
            meaning += " Required."
        rows.append((f"`{key}`", _describe_type(key_schema), meaning))
    return table(("Key", "Value", "Meaning"), rows)


def _mapping_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Find the schema of the mapping with fixed keys that a value is, or holds."""
    schema = branches(schema).get("object", schema)
    if "properties" in schema:
        return schema
    return _mapping_schema(schema.get("items") or schema["additionalProperties"])


def _describe_type(schema: dict[str, Any]) -> str:
    """Say in the reader's words what values a schema allows."""
    words = []
    for kind, branch in branches(schema).items():
        if "enum" in branch and kind != "null":
            words.append(code_list(filter(None, branch["enum"])))
        elif "enum" in branch.get("items", ()) and kind == "array":
            words.append(f"list of {code_list(branch['items']['enum'])}")
        elif kind != "null":
            words.append(_TYPES.get(kind, kind))
    return ", or ".join(words)


def variables(kind: str) -> str:
    """Tabulate the variables of a `prompt` or a `report`, or those that only the `chair` has."""
    if kind == "prompt":
        shapes = prompt_variables()
    elif kind == "chair":
        common = prompt_variables()
        shapes = {name: shape for name, shape in prompt_variables(kind).items() if name not in common}
    else:
        shapes = report_variables() | {"standard": {}}
    seen: dict[int, str] = {}
    rows: list[tuple[str, str]] = []
    for name, shape in shapes.items():
        rows.extend(_variable_rows(name, shape, seen))
    return table(("Variable", "Meaning"), rows)


def _variable_rows(name: str, shape: Any, seen: dict[int, str]) -> Iterator[tuple[str, str]]:
    """Yield a row for each value under a variable. `seen` names the mappings that are already described."""
    if isinstance(shape, str):
        yield f"`{name}`", shape
    elif isinstance(shape, list):
        yield from _variable_rows(f"{name}[]", shape[0], seen)
    elif not shape:
        yield f"`{_BY_ID[name][0]}`", _BY_ID[name][1]
    elif id(shape) in seen:
        yield f"`{name}`", f"Has the attributes of `{seen[id(shape)]}`."
    else:
        seen[id(shape)] = name
        for key, child in shape.items():
            yield from _variable_rows(f"{name}.{key}", child, seen)


def blocks(kind: str = "prompt") -> str:
    """Tabulate the blocks of the built-in prompts or report, and fail if one has no description."""
    if kind == "prompt":
        names, described = ["base", "turn"], BLOCKS
    else:
        names, described = ["report"], report_variables()["standard"]
    found: set[str] = set()
    for name in names:
        tree = sandbox.parse(builtin_templates()[name])
        found.update(block.name for block in tree.find_all(nodes.Block))
    if found != described.keys():
        raise SystemExit(
            f"the {kind} blocks and their descriptions differ in {sorted(found ^ described.keys())}"
        )
    return table(("Block", "Holds"), ((f"`{name}`", holds) for name, holds in described.items()))


def language() -> str:
    """Tabulate the filters, functions and methods that a template may use."""
    offered = {"Filters": sandbox.language().filters, "Functions": sandbox.language().globals}
    offered["Methods"] = dict(bounds.METHODS)
    rows = ((kind, code_list(sorted(filter(str.isidentifier, names)))) for kind, names in offered.items())
    return table(("Kind", "Names"), rows)


def commands() -> str:
    """Describe every command. A flag that three or more commands have is described once, at the end."""
    context = click.Context(cli)
    by_name: dict[str, click.Command] = {}
    users: dict[FlagRow, list[str]] = defaultdict(list)
    for name in cli.list_commands(context):
        command = cli.get_command(context, name)
        if command is None:
            continue
        by_name[name] = command
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                users[_flag_row(option)].append(name)
    parts = []
    for title, group in COMMANDS.items():
        parts.append(f"## {title}\n")
        for name in group:
            own_flags = [flag for flag, names in users.items() if name in names and len(names) < _SHARED_FROM]
            parts += _command_section(name, by_name[name], own_flags)
    parts += _shared_flags_section(users, list(by_name))
    return "\n".join(parts)


def _command_section(name: str, command: click.Command, flags: Sequence[FlagRow]) -> list[str]:
    """Write one command's heading, usage, help and table of flags."""
    arguments = [_argument_usage(param) for param in command.params if isinstance(param, click.Argument)]
    usage = " ".join(["council", name, *arguments])
    parts = [f"### {name}\n", f"`{usage}`\n", _help_as_markdown(command.help or "")]
    if flags:
        parts.append(table(("Flag", "Meaning"), flags))
    return parts


def _shared_flags_section(users: dict[FlagRow, list[str]], all_commands: Sequence[str]) -> list[str]:
    """Write a table of flags for each set of commands that shares some, the largest set first."""
    flags_by_commands: dict[tuple[str, ...], list[FlagRow]] = defaultdict(list)
    for flag, names in users.items():
        if len(names) >= _SHARED_FROM:
            flags_by_commands[tuple(names)].append(flag)
    parts = ["## Shared flags\n"]
    for having in sorted(flags_by_commands, key=len, reverse=True):
        others = [name for name in all_commands if name not in having]
        if not others:
            who = "every command"
        elif len(others) < len(having):
            who = f"every command but {code_list(others)}"
        else:
            who = code_list(having)
        parts += [f"On {who}:\n", table(("Flag", "Meaning"), flags_by_commands[having])]
    return parts


def _flag_row(option: click.Option) -> FlagRow:
    choices = "|".join(map(str, getattr(option.type, "choices", ())))
    value = "" if option.is_flag else f" {option.metavar or choices or option.type.name.upper()}"
    meaning = _one_line(option.help or "") + (" Required." if option.required else "")
    meaning += f" Default: `{option.default}`." if option.show_default is True else ""
    return f"`{', '.join([*option.opts, *option.secondary_opts])}{value}`", meaning


def _argument_usage(argument: click.Argument) -> str:
    """Write an argument as a usage line shows it."""
    if argument.metavar:
        return argument.metavar
    name = "|".join(getattr(argument.type, "choices", ())) or str(argument.name).upper()
    return (name if argument.required else f"[{name}]") + ("..." if argument.nargs == -1 else "")


def _help_as_markdown(docstring: str) -> str:
    """Convert a command's help to Markdown. Python 3.13 dedents docstrings and 3.11 does not."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        if paragraph.startswith("\b\n"):  # Click's mark for a paragraph that must not be wrapped.
            paragraphs.append(f"```console\n{paragraph[2:]}\n```")
        else:
            paragraphs.append(_one_line(paragraph))
    return "\n\n".join(paragraphs) + "\n"


def _one_line(words: str) -> str:
    return " ".join(words.split())


def regenerated(text: str) -> str:
    """Return a page's text with every generated region written afresh."""
    makers = {maker.__name__: maker for maker in (keys, variables, blocks, language, commands)}

    def region(match: re.Match[str]) -> str:
        name, *arguments = match[2].split()
        return f"{match[1]}\n{makers[name](*arguments)}\n{match[3]}"

    return _REGION.sub(region, text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    check = parser.parse_args().check
    wanted = {RESULT_SCHEMA: result_schema_text()}
    for name in PAGES:
        page = Path(__file__).with_name("reference") / name
        wanted[page] = regenerated(page.read_text(encoding="utf-8"))
    stale = []
    for path, text in wanted.items():
        if text != path.read_text(encoding="utf-8"):
            stale.append(path.name)
            if not check:
                path.write_text(text, encoding="utf-8", newline="\n")
    if check and stale:
        sys.exit(f"Stale: {', '.join(stale)}. Run python docs/generate.py")


if __name__ == "__main__":
    main()
