"""Each code has a folder under broken/, whose expected.txt is what `validate spec.yaml` prints there."""

import re
import shutil
from pathlib import Path

import pytest

from council_flow import SpecError, load_spec
from council_flow.spec.problems import WARNINGS
from tests.spec.conftest import ROOT, write

BROKEN = Path(__file__).with_name("broken")
HEAD = "version: 1\nextends: engineering\n"
ERRORS, DOCUMENTED_WARNINGS = (
    re.findall(r"(?m)^\| \[`([a-z-]+)`\]\(\.\./\.\./tests/spec/broken/\1/expected\.txt\)", table)
    for table in (ROOT / "docs/reference/diagnostics.md").read_text().split("| Code | Cause |")[1:]
)


def test_the_manual_lists_each_code_with_its_severity():
    assert set(DOCUMENTED_WARNINGS) == set(WARNINGS)
    assert not set(ERRORS) & set(WARNINGS)


def test_no_code_lacks_a_fixture():
    assert {folder.name for folder in BROKEN.iterdir()} == {*ERRORS, *WARNINGS}
    source = "".join(path.read_text() for path in (ROOT / "council_flow/spec").glob("*.py"))
    reported = set(re.findall(r'(?:\badd|_report)\(\s*"([a-z-]+)",', source))
    assert len(reported) > 20
    assert reported <= {*ERRORS, *WARNINGS}


@pytest.mark.parametrize("code", [*ERRORS, *WARNINGS])
def test_fixture(code, council, project):
    shutil.copytree(BROKEN / code, project, dirs_exist_ok=True)
    result = council("validate", ".council.yaml" if code == "user-only" else "spec.yaml")
    printed = result.stdout.rpartition("\nChecked ")[0]
    assert printed == (BROKEN / code / "expected.txt").read_text()
    assert set(re.findall(r": (?:error|warning)\[([a-z-]+)\]", printed)) == {code}
    assert result.exit_code == (0 if code in WARNINGS else 2)


EVERYTHING = {
    "councils/spec.yaml": """\
version: 1
extends: base.yaml
pack: packs/team.yaml
modles: {}
quorum: most
inputs: {who: {default: us}}
models:
  fast: {id: local, fallback: [slow]}
  slow: {id: "ollama:m", fallback: [fast], api_key: hunter2}
personas:
  critic: {addons: [nagger], model: fsat}
  guest: {use: legal/counsel}
  guest: {}
rounds:
  - {id: one, must_cite: true, speakers: [nobody]}
  - id: two
    objective: "{% if round.last %}{{ inputs.whom }}{% else %}{{ topci }}{% endif %}"
    sees: [three]
  - {id: three, prompt: prompts/three.j2, sees: [zero]}
output: {format: formats/memo.yaml, template: prompts/report.j2}
""",
    "councils/base.yaml": "version: 1\nrounds:\n  - {id: one}\n  - {id: two, repeat: 2, until: stable}\n",
    "councils/packs/team.yaml": "version: 1\npersonas:\n  builder: {grounded_in: [executon]}\n",
    "councils/formats/memo.yaml": "version: 1\nsections:\n  - {id: memo, knd: list}\n",
    "councils/prompts/three.j2": '{% extends "turn" %}\n{% block rules %}{{ 1 + }}{% endblock %}\n',
    "councils/prompts/report.j2": "{% if choice %}\n{{ round.four.title }}\n{% endif %}\n",
}


def test_every_problem_at_once_each_in_its_own_file(problems):
    write(EVERYTHING)
    assert sorted(line.removeprefix("councils/") for line in problems("spec")) == sorted(
        [
            "spec.yaml:4:1 unknown-key",
            "spec.yaml:5:9 wrong-type",
            "spec.yaml:8:32 cycle",
            "spec.yaml:9:44 literal-key",
            "spec.yaml:11:21 unknown-addon",
            "spec.yaml:11:37 unknown-model",
            "spec.yaml:12:16 unknown-pack",
            "spec.yaml:13:3 duplicate-key",
            "spec.yaml:15:15 nothing-to-cite",
            "spec.yaml:15:43 unknown-persona",
            "spec.yaml:17:46 unknown-input",
            "spec.yaml:17:66 undefined-name",
            "spec.yaml:18:12 sees-later-round",
            "spec.yaml:19:50 unknown-round",
            "base.yaml:4:26 until-without-vote",
            "packs/team.yaml:3:27 bad-value",
            "formats/memo.yaml:3:16 unknown-key",
            "prompts/three.j2:2:25 template-syntax",
            "prompts/report.j2:2:10 unknown-round",
        ]
    )


def test_the_api_and_a_run_give_the_same_diagnostics(council, problems):
    write(EVERYTHING)
    with pytest.raises(SpecError) as raised:
        load_spec("spec")
    assert [f"{d.place} {d.code}" for d in raised.value.diagnostics] == problems("spec")
    result = council("run", "spec", "Ship?")
    assert (result.exit_code, result.stderr) == (2, f"{raised.value}\n")
    assert "hunter2" not in result.stderr
    assert not Path(".council").exists()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("version: 1\nextends: ful\nrounds: [{id: x, after: [opening], speakers: [a]}]", "unknown-spec"),
        (HEAD + "pack: nope.yaml\nrounds: [{id: final, speakers: [counsel]}]", "unreadable-file"),
        (HEAD + "modles: {fast: local}\noutput: {model: fast}", "unknown-key"),
        (HEAD + "inputs: [a]\nrounds: [{id: final, objective: '{{ inputs.a }}'}]", "wrong-type"),
        (HEAD + "personas: [a]\nrounds: [{id: final, speakers: [a]}]", "wrong-type"),
        (HEAD + "addons: [a]\npersonas: {x: {addons: [a]}}", "wrong-type"),
        (HEAD + "rounds: [{di: extra}, {id: last, after: [extra]}]", "unknown-key"),
        (HEAD + "rounds: [{id: final, ballot: vot, repeat: 2, until: stable}]", "bad-value"),
        (HEAD + "rounds: [{id: final, after: [chalenge], sees: [opening]}]", "unknown-round"),
        (HEAD + "rounds: [{id: final, objective: &o '{{ x }}'}, {id: z, objective: *o}]", "undefined-name"),
        (HEAD + "models: {a: {id: 'openai:m', api_key: sk-" + "a1" * 20 + "}}", "literal-key"),
        (HEAD + "models: {a: {id: 'openai:m', api_key_env: sk-" + "a1" * 20 + "}}", "literal-key"),
        (HEAD + "models: {a: {id: 'openai:m', base_url: 'http://u:a1a1a1a1@localhost'}}", "literal-key"),
        ("verison: 1\nextends: full", "unknown-key"),
        ("", "wrong-type"),
    ],
)
def test_one_mistake_is_one_problem(text, code, problems, council):
    write({"spec.yaml": text})
    assert [line.split()[1] for line in problems()] == [code]
    assert "a1a1" not in council("validate", "spec.yaml").output


def test_a_template_that_two_specs_share_is_reported_once(problems):
    spec = HEAD + "rounds: [{id: opening, prompt: p.j2}, {id: final, prompt: p.j2}]"
    write({"a.yaml": spec, "b.yaml": spec, "p.j2": "\n  {{ persona.nmae }}"})
    assert problems("a.yaml", "b.yaml") == ["p.j2:2:14 undefined-name"]


def test_cycles_across_files_are_printed(council):
    write({"a.yaml": "version: 1\nextends: b.yaml", "b.yaml": "version: 1\nextends: a.yaml"})
    expected = "b.yaml:2:10: error[cycle]: `extends` forms a cycle: a.yaml -> b.yaml -> a.yaml"
    assert council("validate", "a.yaml").stdout.startswith(expected)
    write({"c.yaml": HEAD + "rounds: [{id: final, prompt: p.j2}]", "p.j2": "{% include 'p.j2' %}"})
    assert "templates form a cycle: p.j2 -> p.j2" in council("validate", "c.yaml").stdout


def test_what_a_child_breaks_in_its_parent_is_placed_in_the_child(problems):
    base = "version: 1\npersonas: {a: {}, b: {}}\nrounds: [{id: x}, {id: y, sees: [x], speakers: [a]}]"
    child = "version: 1\nextends: base.yaml\npersonas: {a: null}\nrounds: [{id: x, remove: true}]"
    write({"base.yaml": base, "spec.yaml": child})
    assert problems() == ["spec.yaml:3:12 unknown-persona", "spec.yaml:4:18 unknown-round"]


@pytest.mark.parametrize(
    "scalar",
    [
        "Weigh {{ topci }}.",
        "'It''s {{ topci }}'",
        '"A \\"topci\\"\\n{{ topci }}"',
        "|\n      First topci.\n\n      {% if round.first %}{{ topci }}{% endif %}",
        ">-  # topci\n      One\n      {{ topic }} and {{ topci }}",
        "一个问题 {{ topci }}",
    ],
)
def test_a_name_in_an_inline_template_is_placed_exactly(scalar, problems):
    text = HEAD + f"rounds:\n  - id: final\n    objective: {scalar}\n"
    write({"spec.yaml": text})
    before = text[: text.rindex("topci")].split("\n")
    assert problems() == [f"spec.yaml:{len(before)}:{len(before[-1]) + 1} undefined-name"]


def test_seats_with_no_brief_draw_no_warning(problems):
    write({"spec.yaml": "version: 1\npersonas: {a: {}, b: {}}\nrounds: [{id: r}]"})
    assert problems() == []


def test_one_brief_on_two_models_is_no_twin(problems):
    seat = "{mission: Build., grounded_in: [execution]}"
    models = "models: {default: ['ollama:a', 'ollama:b']}"
    write({"spec.yaml": f"version: 1\npersonas: {{a: {seat}, b: {seat}}}\nrounds: [{{id: r}}]\n{models}"})
    assert problems() == []


def test_amending_a_routed_seat_draws_a_warning_whose_fix_works(problems, council):
    routed = "version: 1\nextends: full\npersonas: {ux-lead: {%saddons: [budget-hawk]}}"
    write({"spec.yaml": routed % ""})
    assert problems() == ["spec.yaml:3:12 not-amended"]
    assert "`use: product/ux-lead`" in council("validate", "spec.yaml").stdout
    write({"spec.yaml": routed % "use: product/ux-lead, "})
    assert problems() == []


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "personas: {systems-architect: {model: local}}",
        HEAD + "personas: {system-architect: {mission: Draw it.}}",
        HEAD + "personas: {system-architect: {name: Ann}}",
        HEAD + "rounds: [{id: challenge-2}]",
        HEAD + "rounds: [{id: challenges, before: final}]",
        HEAD + "rounds: [{id: final, remove: true}, {id: finale}]",
        "version: 1\nextends: debate\npersonas: {member-13: {}}",
    ],
)
def test_what_is_plainly_meant_draws_no_warning(text, problems):
    write({"spec.yaml": text})
    assert problems() == []


COURT = (
    "version: 1\npersonas: {options: {}, synthesis: {}, judge: {model: 'openai:%s'}}\nrounds: [{id: chair}]\n"
)


def test_only_the_ids_that_would_clash_are_reserved(council, server, problems):
    write({"a.yaml": COURT % "a", "b.yaml": COURT % "b", "c.yaml": COURT % "a" + "output: {judge: local}"})
    ran = council("run", "a.yaml", "Guilty?", "-y", "-m", "openai:m", "--json")
    assert (ran.exit_code, sorted(seen.model for seen in server.requests)) == (0, ["a", "m", "m", "m"])
    assert "openai:a -> openai:b" in council("diff", "a.yaml", "b.yaml").stdout
    assert [line.split()[1] for line in problems("c.yaml")] == ["conflict"]


def test_a_pack_given_by_flag_cannot_seat_a_second_judge(council):
    write({"spec.yaml": HEAD + "output: {judge: local}", "p.yaml": "version: 1\npersonas: {judge: {}}"})
    result = council("plan", "spec.yaml", "--pack", "p.yaml")
    assert (result.exit_code, "output.judge" in result.stderr) == (2, True)
