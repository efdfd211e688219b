"""The names that the released user docs show, which `documented.yaml` lists, still exist."""

import inspect
import json
import operator
from pathlib import Path

import click
import pytest
import yaml

import council_flow as cf
import council_flow.sharing
from council_flow.cli.main import cli
from tests.hosting.client import connected
from tests.released.stage import HERE, TOPIC, council
from tests.support.outside import REPOSITORY

DOCUMENTED = yaml.safe_load((HERE / "documented.yaml").read_text())


def missing(documented, offered):
    return sorted(set(documented.split()) - set(offered))


def test_commands_and_their_flags():
    context = click.Context(cli, **cli.context_settings)
    for name, flags in DOCUMENTED["commands"].items():
        command = cli.get_command(context, name)
        assert command, name
        offered = [flag for parameter in command.params for flag in parameter.opts]
        assert not missing(flags, offered), name


def test_python_names_and_keyword_arguments():
    assert not missing(DOCUMENTED["exports"], cf.__all__)
    for name, keywords in DOCUMENTED["python"].items():
        function = operator.attrgetter(name)(cf)
        assert not missing(keywords, inspect.signature(function).parameters), name


def test_python_attributes(specs):
    result = cf.run(cf.compile_spec(cf.load_spec("panel.yaml"), TOPIC, model="host"))
    instances = {"Result": result, "HostTurn": result.host_turns[0]}
    for name, attributes in DOCUMENTED["attributes"].items():
        offered = dir(instances.get(name, getattr(cf, name)))
        # A field with no default is only an annotation on its class.
        for base in getattr(cf, name).__mro__:
            offered += inspect.get_annotations(base)
        assert not missing(attributes, offered), name


def test_mcp_tools_and_their_arguments():
    with connected() as agent:
        tools = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}
    for name, arguments in DOCUMENTED["mcp"].items():
        assert not missing(arguments, tools[name].input_schema["properties"]), name


def test_result_keys():
    schema = json.loads((REPOSITORY / "schemas/result.schema.json").read_text())
    assert not missing(DOCUMENTED["result_keys"], schema["properties"])


def printing(variable):
    """Write Jinja that prints a variable such as `rounds[].title`, with a loop for each list on the way."""
    *lists, last = variable.split("[]")
    item, loops = "", ""
    for depth, step in enumerate(lists):
        loops += f"{{% for item{depth} in {item}{step} %}}"
        item = f"item{depth}"
    return loops + f"{{{{ {item}{last} }}}}" + "{% endfor %}" * len(lists) + "\n"


def errors_in(template, role):
    """Validate a spec that uses the template in that role. `validate` checks every name on every branch."""
    uses = {
        "prompt": "rounds: [{id: reply, prompt: own.j2}]",
        "chair": "output: {prompt: own.j2}",
        "report": "output: {template: own.j2}",
    }
    Path("own.j2").write_text(template)
    Path("own.yaml").write_text(
        f"version: 1\nextends: panel.yaml\ninputs: {{team: {{default: payments}}}}\n{uses[role]}\n"
    )
    diagnostics = council("validate", "own.yaml")[1]["diagnostics"]
    return [diagnostic["message"] for diagnostic in diagnostics if diagnostic["severity"] == "error"]


@pytest.mark.parametrize("role", DOCUMENTED["variables"])
def test_template_variables(role, specs):
    template = "".join(map(printing, DOCUMENTED["variables"][role].split()))
    assert not errors_in(template, role)
    assert errors_in(template + printing("options[].never_offered"), role)


@pytest.mark.parametrize(
    ("parent", "role"),
    [("turn", "prompt"), ("synthesis", "chair"), ("report", "report"), ("report-html", "report")],
)
def test_template_blocks(parent, role, specs):
    template = f'{{% extends "{parent}" %}}'
    for block in DOCUMENTED["blocks"][parent].split():
        template += f"{{% block {block} %}}{{{{ super() }}}}{{% endblock %}}"
    assert not errors_in(template, role)
    assert errors_in(template + "{% block never_offered %}{% endblock %}", role)
