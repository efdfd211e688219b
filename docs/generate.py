"""Rewrite the docs' reference tables and the result's schema from the code that defines them.

python docs/generate.py [--check]

A table stands between `<!-- generated: NAME -->` and `<!-- end -->`. The rest of a page is edited by hand.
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
    lines = [head, ["---"] * len(head), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def code_list(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def keys(kind: str, path: str = "") -> str:
    """The keys of a kind of file, or of the mapping at a dotted path in it."""
    schema = schema_of(kind)
    for step in path.split(".") if path else ():
        schema = _entry(schema["properties"][step])
    rows = []
    for key, each in schema["properties"].items():
        default = f" Default: `{str(each['default']).lower()}`." if "default" in each else ""
        required = " Required." if key in schema.get("required", ()) else ""
        rows.append((f"`{key}`", _type(each), each["description"] + default + required))
    return table(("Key", "Value", "Meaning"), rows)


def _entry(schema: dict[str, Any]) -> dict[str, Any]:
    """The mapping with fixed keys that a value is, or holds."""
    schema = branches(schema).get("object", schema)
    return schema if "properties" in schema else _entry(schema.get("items") or schema["additionalProperties"])


def _type(schema: dict[str, Any]) -> str:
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
    shapes = prompt_variables() if kind == "prompt" else report_variables() | {"standard": {}}
    if kind == "chair":
        shapes = {
            name: each for name, each in prompt_variables(kind).items() if name not in prompt_variables()
        }
    seen: dict[int, str] = {}
    return table(("Variable", "Meaning"), (r for name, s in shapes.items() for r in _rows(name, s, seen)))


def _rows(name: str, shape: Any, seen: dict[int, str]) -> Iterator[tuple[str, str]]:
    if isinstance(shape, str):
        yield f"`{name}`", shape
    elif isinstance(shape, list):
        yield from _rows(f"{name}[]", shape[0], seen)
    elif not shape:
        yield f"`{_BY_ID[name][0]}`", _BY_ID[name][1]
    elif (first := seen.setdefault(id(shape), name)) != name:
        yield f"`{name}`", f"Has the attributes of `{first}`."
    else:
        for key, child in shape.items():
            yield from _rows(f"{name}.{key}", child, seen)


def blocks(kind: str = "prompt") -> str:
    names, described = (
        (("base", "turn"), BLOCKS) if kind == "prompt" else (("report",), report_variables()["standard"])
    )
    trees = {name: sandbox.parse(builtin_templates()[name]) for name in names}
    found = {block.name for tree in trees.values() for block in tree.find_all(nodes.Block)}
    if found != described.keys():
        raise SystemExit(
            f"the {kind} blocks and their descriptions differ in {sorted(found ^ described.keys())}"
        )
    return table(("Block", "Holds"), ((f"`{name}`", holds) for name, holds in described.items()))


def language() -> str:
    offered = {"Filters": sandbox.language().filters, "Functions": sandbox.language().globals}
    offered["Methods"] = dict(bounds.METHODS)
    rows = ((kind, code_list(sorted(filter(str.isidentifier, names)))) for kind, names in offered.items())
    return table(("Kind", "Names"), rows)


def commands() -> str:
    """Flags that three or more commands have are described once, grouped by the commands that have them."""
    context = click.Context(cli)
    found = {
        name: command for name in cli.list_commands(context) if (command := cli.get_command(context, name))
    }
    users: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, command in found.items():
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                users[_flag(option)].append(name)
    parts = []
    for title, group in COMMANDS.items():
        parts.append(f"## {title}\n")
        for name in group:
            arguments = [each for each in found[name].params if isinstance(each, click.Argument)]
            usage = " ".join(["council", name, *map(_argument, arguments)])
            parts += [f"### {name}\n", f"`{usage}`\n", _prose(found[name].help or "")]
            if own := [flag for flag, names in users.items() if name in names and len(names) < 3]:
                parts.append(table(("Flag", "Meaning"), own))
    shared: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
    for flag, names in users.items():
        if len(names) >= 3:
            shared[tuple(names)].append(flag)
    parts.append("## Shared flags\n")
    for having in sorted(shared, key=len, reverse=True):
        others = [name for name in found if name not in having]
        who = f"every command but {code_list(others)}" if len(others) < len(having) else code_list(having)
        parts += [f"On {who if others else 'every command'}:\n", table(("Flag", "Meaning"), shared[having])]
    return "\n".join(parts)


def _flag(option: click.Option) -> tuple[str, str]:
    choices = "|".join(map(str, getattr(option.type, "choices", ())))
    value = "" if option.is_flag else f" {option.metavar or choices or option.type.name.upper()}"
    meaning = _text(option.help or "") + (" Required." if option.required else "")
    meaning += f" Default: `{option.default}`." if option.show_default is True else ""
    return f"`{', '.join([*option.opts, *option.secondary_opts])}{value}`", meaning


def _argument(argument: click.Argument) -> str:
    if argument.metavar:
        return argument.metavar
    name = "|".join(getattr(argument.type, "choices", ())) or str(argument.name).upper()
    return (name if argument.required else f"[{name}]") + ("..." if argument.nargs == -1 else "")


def _prose(docstring: str) -> str:
    """Python 3.13 dedents docstrings and 3.11 does not, so no indentation is relied on."""
    paragraphs = []
    for each in inspect.cleandoc(docstring).split("\n\n"):
        verbatim = each.startswith("\b\n")
        paragraphs.append(f"```console\n{each[2:]}\n```" if verbatim else _text(each))
    return "\n\n".join(paragraphs) + "\n"


def _text(words: str) -> str:
    return " ".join(words.split())


def regenerated(text: str) -> str:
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
