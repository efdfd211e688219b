import json
import re
import shlex

import pytest
import yaml

from tests.spec.conftest import ROOT, write

WARNS = "version: 1\nextends: engineering\nsize: 7\n"
FAILS = "version: 1\nextends: full\nmodles: {}\n"


@pytest.mark.parametrize("folder", ["", "packs", "formats"])
def test_every_builtin_passes_strict_by_name_and_as_a_users_copy(folder, council):
    """A load trusts built-in files, so the copy is what puts them through the schema."""
    paths = [path for path in (ROOT / "specs" / folder).glob("*.yaml") if path.stem != "addons"]
    write({f"councils/{folder}/my-{path.name}": path.read_text() for path in paths})
    result = council("validate", "--strict")
    assert (result.exit_code, result.stdout) == (0, f"Checked {len(paths)} files: no problems.\n")
    if not folder:
        assert council("validate", "--strict", *(path.stem for path in paths)).exit_code == 0


@pytest.mark.parametrize("name", ["turn", "rebuttal", "ranking", "verify", "adr"])
def test_every_builtin_template_passes_as_a_users_copy(name, problems):
    use = "output: {template: t.j2}" if name == "adr" else "rounds: [{id: final, prompt: t.j2}]"
    write(
        {"spec.yaml": f"version: 1\nextends: full\n{use}", "t.j2": (ROOT / f"prompts/{name}.j2").read_text()}
    )
    assert problems() == []


def test_a_warning_fails_only_under_strict(council):
    write({"spec.yaml": WARNS})
    assert council("validate", "spec.yaml").exit_code == 0
    result = council("validate", "spec.yaml", "--strict")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (2, "Checked 1 file: 0 errors, 1 warning.")
    assert json.loads(council("validate", "spec.yaml", "--strict", "--json").stdout)["valid"] is False
    assert "warning[many-seats]" in council("run", "spec.yaml", "Ship?", "--dry-run").stderr


def test_json(council):
    write({"spec.yaml": "version: 1\nextends: full\nsize: 3\nsize: 4\n"})
    result = council("validate", "spec.yaml", "--json")
    assert result.exit_code == 2
    assert json.loads(result.stdout) == {
        "version": 1,
        "valid": False,
        "errors": 1,
        "warnings": 0,
        "diagnostics": [
            {
                **{"path": "spec.yaml", "line": 4, "column": 1, "severity": "error", "code": "duplicate-key"},
                "message": "`size` is given twice, at line 3 and line 4",
                "help": "merge the two or rename one",
                "related": {"path": "spec.yaml", "line": 3, "column": 1},
            }
        ],
    }


def test_a_missing_spec_does_not_hide_the_others(problems):
    write({"b.yaml": FAILS})
    assert problems("a.yaml", "b.yaml") == ["a.yaml:1:1 unreadable-file", "b.yaml:3:1 unknown-key"]


def test_github_annotations_start_from_the_workspace(council, project, monkeypatch):
    write({"team/a,b.yaml": FAILS, "team/w.yaml": WARNS})
    monkeypatch.chdir("team")
    assert "::" not in council("validate", "w.yaml").stdout
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project))
    error, warning = council("validate", "a,b.yaml", "w.yaml").stdout.splitlines()[-2:]
    assert error == (
        "::error file=team/a%2Cb.yaml,line=3,col=1,title=unknown-key"
        "::unknown key `modles`%0Ahelp: did you mean `models`?"
    )
    assert warning.startswith("::warning file=team/w.yaml,line=3,col=7,title=many-seats::")
    assert json.loads(council("validate", "w.yaml", "--json").stdout)["warnings"] == 1


def test_a_spec_cannot_command_the_github_runner_or_the_terminal(council):
    write({"spec.yaml": FAILS + '::add-mask::x: 1\n"\\e[2J\\n::notice::hi": 1\n'})
    output = council("validate", "spec.yaml", "--github").stdout
    token = re.match(r"::stop-commands::(\w+)\n", output)[1]
    obeyed = output.partition(f"\n::{token}::\n")[2].splitlines()
    assert [line.split(",")[0] for line in obeyed] == ["::error file=spec.yaml"] * 3
    assert "\x1b" not in output


def test_the_pre_commit_hook_checks_a_spec_that_a_template_broke(council):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = shlex.split(hook["entry"])
    assert (program, hook["pass_filenames"]) == ("council", False)
    spec = "version: 1\nextends: full\nrounds: [{id: final, prompt: prompts/p.j2}]"
    write({"councils/a.yml": spec, "councils/prompts/p.j2": "{{ topic }}"})
    assert council(*arguments).exit_code == 0
    write({"councils/prompts/p.j2": "{{ topci }}"})
    assert re.search(hook["files"], "councils/prompts/p.j2")
    assert council(*arguments).exit_code == 2


def test_nothing_to_check_is_an_error(council):
    result = council("validate")
    assert (result.exit_code, "council new" in result.stderr) == (2, True)


def test_a_folder_stands_for_its_files(problems, council):
    write({"team/a.yaml": FAILS, "team/packs/p.yml": "version: 1\npersona: {a: {}}", "full/notes.txt": ""})
    assert problems("team") == ["team/a.yaml:3:1 unknown-key", "team/packs/p.yml:2:1 unknown-key"]
    assert problems("packs", "--cwd", "team") == ["team/packs/p.yml:2:1 unknown-key"]
    assert problems("full") == []
    assert council("validate", "./full").exit_code == 2
