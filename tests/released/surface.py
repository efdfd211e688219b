"""What the installed code offers its users, found through the command and the public API.

Each function gives a mapping from a subject to the facts about it, as text. `surface.json` holds what they
gave for the first release. They expect to run in a copy of `project/`, with the scripted models.
"""

import dataclasses
import inspect
import json
import re
from collections import defaultdict
from pathlib import Path
from signal import SIGINT

import click

import council_flow as cf
from council_flow.cli.main import cli
from tests.hosting.client import connected
from tests.released.stage import SYNTHESIS, TOPIC, council, models, refusing, stop, write

OPAQUE = ("Plan", "Spec")
"""Documented as being only for passing on."""
RESULT_ATTRIBUTES = (
    "status reason next missing verdict sections dissent caveats score calls tokens cost run_dir revision "
    "spec topic options report exit_code warnings"
)
NAMED_BY_DATA = ("templates", "recorded", "raw", "schema", "labels")
"""Objects in stored files whose keys are content, not format."""


def commands():
    context = click.Context(cli, **cli.context_settings)
    found = {"council": cli} | {
        n: cli.get_command(context, n) for n in [*cli.list_commands(context), "resume"]
    }
    return {name: list(_parameters(command, context)) for name, command in found.items()}


def _parameters(command, context):
    for place, argument in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"argument {place}"
        if not argument.required:
            yield f"argument {place} is optional"
        if argument.nargs == -1:
            yield f"argument {place} repeats"
        yield from (f"argument {place} = {choice}" for choice in getattr(argument.type, "choices", ()))
    options = [p for p in command.params if isinstance(p, click.Option)]
    # A command keeps the help flags of the first context that asked, which may be another test's.
    yield from context.help_option_names if command.add_help_option else ()
    yield " ".join(["requires", *(sorted(o.opts[0] for o in options if o.required) or ["no flag"])])
    for option in options:
        for flag in option.opts + option.secondary_opts:
            yield flag if option.is_flag else f"{flag} VALUE"
            if option.multiple:
                yield f"{flag} repeats"
            yield from (f"{flag} = {choice}" for choice in getattr(option.type, "choices", ()))


def python():
    found = {"__all__": list(cf.__all__)}
    for name in set(cf.__all__) - set(OPAQUE):
        thing = getattr(cf, name)
        found[name] = [] if name == "Result" else list(_signature(thing))
        if not inspect.isclass(thing):
            continue
        found[name] += [f"is a {base.__name__}" for base in thing.__mro__[1:] if base.__name__ in cf.__all__]
        if issubclass(thing, cf.CouncilError):
            found[name].append(f"exit code {thing.exit_code}")
            continue
        fields = (
            [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        )
        for member in (each for each in {*dir(thing), *fields} if not each.startswith("_")):
            if inspect.isfunction(method := getattr(thing, member, None)):
                found[f"{name}.{member}"] = list(_signature(method))
            elif name != "Result":
                found[name].append(f".{member}")
    found["Provider"].append(f"a subclass must write {sorted(cf.Provider.__abstractmethods__)}")
    result = cf.run(cf.compile_spec(cf.load_spec("panel.yaml"), TOPIC, model="host"))
    found["Result"] += [f".{name}" for name in RESULT_ATTRIBUTES.split() if hasattr(result, name)]
    try:
        Path("bad.yaml").write_text("version: 1\nroundz: []\n")
        cf.load_spec("bad.yaml")
    except cf.SpecError as error:
        found["SpecError"] += [f".{n}" for n in ("message", "help", "diagnostics") if hasattr(error, n)]
    return found


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    yield "async" if inspect.iscoroutinefunction(function) else "not async"
    required = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    yield f"requires ({', '.join(required)})"
    for place, parameter in enumerate(parameters):
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            yield f"argument {place} is {parameter.name}"
        if parameter.default is not parameter.empty:
            yield f"{parameter.name}={parameter.default!r}"


def mcp():
    with connected() as agent:
        tools = agent.portal.call(agent.client.list_tools).tools
        found = {
            tool.name: [*_schema_keys(tool.input_schema), f"requires {tool.input_schema.get('required', [])}"]
            for tool in tools
        }
        council("run", "panel.yaml", TOPIC, "-y", "--run-dir", "served")
        estimate = agent("estimate", spec="panel.yaml", topic=TOPIC)
        return found | {"an estimate": list(estimate), "a run": list(agent("status", run_dir="served"))}


def schemas():
    folder = Path(__file__).parents[2] / "schemas"
    names = ("spec", "pack", "format", "result")
    return {n: list(_schema_keys(json.loads((folder / f"{n}.schema.json").read_text()))) for n in names}


def _schema_keys(schema, path="", root=None):
    """Every key that a JSON Schema describes, and every value that it lists."""
    if not isinstance(schema, dict) or path.count(".") > 8:
        return
    root = root or schema
    inner = [(path, each) for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, [])]
    inner += [(path, schema.get(key)) for key in ("then", "else")]
    inner += [(f"{path}[]", schema.get("items")), (f"{path}.*", schema.get("additionalProperties"))]
    if "$ref" in schema:
        inner.append((path, root["$defs"][schema["$ref"].rpartition("/")[2]]))
    for key, each in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        inner.append((f"{path}.{key}", each))
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    yield from (f"{path} = {value}" for value in values if value is not None)
    for where, each in inner:
        yield from _schema_keys(each, where, root)


def built_ins(only=None):
    """The built-in ids, and what each council and format is made of, or `only` those named."""
    listed = council("list")[1]
    kinds = ("councils", "packs", "personas", "addons", "formats")
    found = {kind: [each["name"] for each in listed[kind] if not each["path"]] for kind in kinds}
    Path("sections.j2").write_text("{% for s in sections %}@{{ s.id }} ({{ s.role }})\n{% endfor %}")

    def sections(parent, seats=(), **flags):
        Path("child.yaml").write_text(f"version: 1\nextends: {parent}\noutput: {{template: sections.j2}}\n")
        plan = cf.compile_spec(cf.load_spec("child.yaml"), TOPIC, model=["host", *seats], **flags)
        return [f"section {name}" for name in re.findall("@(.*)", cf.run(plan).report.replace("\\", ""))]

    for name in (only or found)["councils"]:
        plan = council("plan", name, "-m", "host" if name == "hosted" else "openai:m")[1]
        found[f"council {name}"] = [
            "rounds " + ", ".join(f"{r['id']} ({r['ballot'] or 'no ballot'})" for r in plan["rounds"]),
            "seats " + ", ".join(seat["id"] for seat in plan["seats"]),
            f"{plan['calls']} calls",
            *sections(name, ["grok=host", "claude=host"] if name == "hosted" else []),
        ]
    for name in (only or found)["formats"]:
        found[f"format {name}"] = sections("panel.yaml", synthesis=name)
    uses = {name: f"rounds: [{{id: reply, prompt: {name}}}]" for name in ("turn", "rebuttal", "ranking")}
    uses |= {"base": "rounds: [{id: reply, prompt: own.j2}]", "adr": "output: {template: adr}"}
    Path("own.j2").write_text('{% extends "base" %}{% block task %}{{ objective }}{% endblock %}')
    for name, use in uses.items():
        Path("child.yaml").write_text(f"version: 1\nextends: panel.yaml\n{use}\n")
        found.setdefault("prompts", []).extend([name] if council("validate", "child.yaml")[0] == 0 else [])
    return found


def templates(server, names):
    """Of the given blocks and variables, those that reach a prompt or a report with a value in them."""
    blocks = "".join(f"{{% block {b} %}}\n@{b}=x\n{{{{ super() }}}}{{% endblock %}}" for b in names["blocks"])
    Path("blocks.j2").write_text('{% extends "turn" %}' + blocks)
    Path("turn.j2").write_text("{{ objective }}\n" + "".join(map(_shown, names["prompt"])))
    Path("report.j2").write_text("".join(map(_shown, names["report"])))
    Path("every.yaml").write_text(
        "version: 1\nextends: rich.yaml\noutput: {template: report.j2}\npersonas: {ann: {model: default}}\n"
        "rounds: [{id: review, prompt: turn.j2}, {id: final, prompt: turn.j2},"
        " {id: opening, prompt: blocks.j2}]"
    )
    code, result = council("init", "every.yaml", TOPIC, "--original-ask", "Should we?", "--run-dir", "every")
    assert code == 0, result
    write("note", "every", "Finance has agreed.")
    result = cf.open_run("every").advance(confirm=True)
    assert result.status == "complete", result.reason
    prompts = "".join(seen.prompt for seen in server.requests)
    shown = r"@([\w.\[\]]+)=(?!None\n|False\n|\n)"
    return {
        "blocks": [name for name in names["blocks"] if f"@{name}=x" in prompts],
        "prompt": [name for name in re.findall(shown, prompts) if name in names["prompt"]],
        "report": re.findall(shown, result.report),
    }


def _shown(variable):
    """Jinja that writes `@variable=value`, looping over each list on the way."""
    *lists, last = variable.split("[]")
    value, loops = "", ""
    for depth, step in enumerate(lists):
        loops += f"{{% for each{depth} in {value}{step} %}}"
        value = f"each{depth}"
    return f"{loops}@{variable}={{{{ {value}{last} }}}}\n" + "{% endfor %}" * len(lists)


def outputs(server):
    """The exit codes and JSON keys of a tour through every command, and the keys of the files it leaves."""
    found = defaultdict(list)

    def note(name, outcome):
        found[name] += [f"exit code {outcome[0]}", *_keys(outcome[1])]

    def new(name, *flags, spec="panel.yaml", command="run"):
        note(name, council(command, spec, TOPIC, "--run-dir", f"tour/{name}", *flags))

    def on(command, name, *flags):
        note(command, council(command, "--run-dir", f"tour/{name}", *flags))

    new("run", "-y", spec="rich.yaml")
    new("gated", "-y", "--fail-on", "ship")
    new("reusing", "--reuse", "tour/gated", "--offline")
    new("awaiting-consent")
    new("capped", "-y", "--max-calls", 3)
    new("dry-run", "--dry-run")
    new("error", spec="absent")
    new("init", "-m", "ann=host", "-m", "chair=host", "--context-file", "facts.md", command="init")
    note("note", write("note", "tour/init", "Finance has agreed."))
    note("host", write("host", "tour/init", '{"text": "Go.", "choice": "ship"}'))
    on("advance", "init", "-y")
    for command in ("brief", "status", "render"):
        on(command, "init")
    note(
        "finalize", write("finalize", "tour/init", SYNTHESIS + "See [M099].", "--partial", "--reason", "Late")
    )
    server.script = refusing("Bob", "Cy")
    new("failed", "-y")
    council("advance", "--run-dir", "tour/failed")
    new("pending-recovery", "-y", spec="halting.yaml")
    on("recover", "pending-recovery", "--discard", "--reason", "Try again")
    server.script = models
    code = stop(
        server, 1, SIGINT, "run", "panel.yaml", TOPIC, "-m", "ollama:m", "--run-dir", "tour/interrupted"
    )
    found["interrupted"].append(f"exit code {code}")
    Path("bad.yaml").write_text("version: 1\nroundz: []\n")
    Path("one.jsonl").write_text('{"id": "a", "topic": "Ship?", "expect": "ship"}\n')
    for line in (
        "debate Ship? -m openai:gpt-5-mini --rounds 1 -y",
        "doctor",
        "new mine",
        "list",
        "validate panel.yaml",
        "validate bad.yaml",
        "plan rich.yaml",
        "plan rich.yaml --resolved",
        "estimate rich.yaml Ship?",
        "diff panel.yaml rich.yaml Ship?",
        "diff rich.yaml halting.yaml Ship?",
        "batch panel.yaml one.jsonl --output batch",
        "batch panel.yaml one.jsonl --output batch -y",
        "eval panel.yaml one.jsonl --output eval -y",
    ):
        note(line, council(*line.split()))
    for pattern in (
        "tour/*/result.json",
        "tour/*/transcript.jsonl",
        "tour/*/checkpoints/*.json",
        "tour/*/attempts/*.json",
        "tour/*/attempts/blocks.jsonl",
        "tour/*/journal.jsonl",
        "batch/batch.json",
        "batch/results.jsonl",
        "eval/batch.json",
        "eval/eval.json",
        "eval/results.jsonl",
    ):
        for path in Path().glob(pattern):
            for text in path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]:
                data = json.loads(text)
                found[f"file {pattern.removeprefix('tour/*/')}"] += _keys(data, data.get("type", ""))
    found["file batch/results.csv"] = (
        Path("batch/results.csv").read_text("utf-8-sig").splitlines()[0].split(",")
    )
    return found


def _keys(data, path=""):
    if isinstance(data, list):
        for item in data:
            yield from _keys(item, f"{path}[]")
    elif isinstance(data, dict):
        for key, value in data.items():
            yield f"{path}.{key}"
            if key not in NAMED_BY_DATA:
                yield from _keys(value, f"{path}.{key}")
