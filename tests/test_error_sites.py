"""Every place in the source that builds an error leaves the spelling of its options to the front end."""

import ast
import re
from functools import cache
from pathlib import Path

import click

import council_flow
from council_flow.cli.main import COMMANDS, cli

PACKAGE = Path(council_flow.__file__).parent
FLAG = re.compile(r"(?<![\w-])(?:--[a-z][a-z-]*[a-z]|-m\b)")
MENTIONS = ("option_name", "command_name", "hint")


@cache
def modules():
    return {path: ast.parse(path.read_text("utf-8")) for path in sorted(PACKAGE.rglob("*.py"))}


@cache
def error_classes():
    classes = [node for tree in modules().values() for node in ast.walk(tree) if type(node) is ast.ClassDef]
    names = {"CouncilError"}
    for _ in range(3):  # The depth of the hierarchy.
        names |= {node.name for node in classes if names & {ast.unparse(base) for base in node.bases}}
    return names


@cache
def command_flags():
    flags = set()
    for group in COMMANDS.values():
        for name in group:
            for parameter in cli.get_command(click.Context(cli), name).params:
                flags.update(parameter.opts)
    return flags - {"--help"}


def calls(tree, names):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names:
            yield node


def strings_behind(node, assigned, seen):
    """Yield the string constants of an expression, and of what was assigned to the variables in it."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    elif isinstance(node, ast.Name) and node.id not in seen:
        for value in assigned.get(node.id, ()):
            yield from strings_behind(value, assigned, seen | {node.id})
    elif not (isinstance(node, ast.Call) and ast.unparse(node.func) in MENTIONS):
        for child in ast.iter_child_nodes(node):
            yield from strings_behind(child, assigned, seen)


def assignments(nodes):
    assigned = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AugAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            assigned.setdefault(ast.unparse(target), []).append(node.value)
    return assigned


def spelt_flags(tree):
    """Find the lines on which a flag of the command is written into an error."""
    lines = set()
    for function in ast.walk(tree):
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        for call in calls(function, error_classes()):
            assigned = assignments(tree.body) | assignments(ast.walk(function))
            for string in strings_behind(call, assigned, set()):
                if command_flags() & set(FLAG.findall(string.value)):
                    lines.add(string.lineno)
    return sorted(lines)


def test_the_search_finds_a_flag_in_a_variable_and_passes_those_of_other_programs():
    source = """
FIX = "give --max-usd"
def refuse():
    raise UsageError("run git fetch --unshallow", f"{FIX} or {option_name('model', flag='-m')}")
"""
    assert spelt_flags(ast.parse(source)) == [2]


def test_no_error_outside_the_command_spells_a_flag():
    places = []
    for path, tree in modules().items():
        if path.parent.name != "cli":
            places += [f"{path.relative_to(PACKAGE)}:{line}" for line in spelt_flags(tree)]
    assert places == [], "name the option with errors.option_name"
