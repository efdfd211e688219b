"""The reference pages say what the code does."""

import runpy
from pathlib import Path

import pytest

from council_flow.spec.template_checks import prompt_variables, report_variables
from tests.spec.conftest import ROOT, write

GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))


@pytest.mark.parametrize("page", GENERATOR["PAGES"])
def test_the_generated_tables_are_current(page):
    text = (ROOT / "docs" / "reference" / page).read_text(encoding="utf-8")
    assert "<!-- generated: " in text
    assert GENERATOR["regenerated"](text) == text, "run python docs/generate.py"


def reading(name, shape, depth=0):
    """Jinja that writes every value under a name."""
    if isinstance(shape, dict):
        return "".join(reading(f"{name}.{key}".lstrip("."), each, depth) for key, each in shape.items())
    if isinstance(shape, list):
        return f"{{% for v{depth} in {name} %}}{reading(f'v{depth}', shape[0], depth + 1)}{{% endfor %}}"
    return f"{{{{ {name} }}}}\n"


def test_every_documented_variable_exists_in_a_run(council, server):
    spec = """\
version: 1
extends: engineering
inputs: {who: {default: us}}
context: [facts.md]
personas: {systems-architect: {addons: [budget-hawk], context: [facts.md]}}
rounds: [{id: final, prompt: all.j2}]
output: {template: report.j2, sections: [{id: why, cite: true}]}
"""
    prompt = "ALL " + reading("", prompt_variables() | {"inputs": {"who": ""}})
    report = "ALL " + reading("", report_variables(["who"], ["why"], ["opening", "final"]))
    write({"spec.yaml": spec, "facts.md": "Facts.", "all.j2": prompt, "report.j2": report})
    assert council("run", "spec.yaml", "Ship?", "-m", "openai:m", "-y", "--run-dir", "run").exit_code == 0
    assert sum(seen.prompt.startswith("ALL Ship?") for seen in server.requests) == 5
    assert Path("run/report.md").read_text().startswith("ALL spec")
