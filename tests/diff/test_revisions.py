"""`council diff GITREF:path ...`."""

from pathlib import Path

import pytest

from tests.compiler.councils import as_json, refusal, write

SPEC = "councils/team.yaml"


def lay_out(word):
    """The spec itself never changes. Everything that it names does."""
    write(SPEC, extends="../shared/base.yaml")
    write(
        "shared/base.yaml",
        pack="pack.yaml",
        context=["facts.md"],
        rounds=[{"id": "a", "prompt": "turn.j2", "objective": f"{word}-objective"}],
        output={"format": "format.yaml"},
    )
    write("shared/pack.yaml", personas={"ann": {"mission": f"{word}-mission", "grounded_in": ["execution"]}})
    write("shared/format.yaml", sections=[{"id": "s", "title": "S", "instruction": f"{word}-section"}])
    Path("shared/facts.md").write_text(f"{word}-fact")
    Path("shared/turn.j2").write_text(
        '{% extends "turn" %}{% block rules %}{% include "part.j2" %}{% endblock %}'
    )
    Path("shared/part.j2").write_text(f"{word}-template\n")


def signed(found, sign):
    lines = (line for edit in found["prompts"]["edits"] for line in edit["lines"])
    return "\n".join(line for line in lines if line[0] == sign)


@pytest.mark.parametrize(
    ("sides", "old", "new"),
    [
        ((f"main:{SPEC}", SPEC), "second", "third"),
        (("HEAD~1:team", "HEAD:team"), "first", "second"),
        (("team", f"HEAD~1:{SPEC}"), "third", "first"),
    ],
)
def test_every_file_comes_from_the_side_s_own_revision(council, commit, sides, old, new):
    for word in ("first", "second"):
        lay_out(word)
        commit()
    lay_out("third")
    found = as_json(council("diff", *sides, "--json"))
    for part in ("objective", "mission", "section", "fact", "template"):
        assert f"{old}-{part}" in signed(found, "-")
        assert f"{new}-{part}" in signed(found, "+")
    assert Path("shared/facts.md").read_text() == "third-fact"


def test_it_works_from_a_subfolder_and_with_cwd(council, commit, project, monkeypatch, tmp_path_factory):
    lay_out("first")
    commit()
    monkeypatch.chdir("councils")
    for side in (f"HEAD:{SPEC}", "HEAD:./team.yaml"):
        assert as_json(council("diff", side, "team.yaml", "--json"))["status"] == "unchanged"
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert as_json(council("diff", "HEAD:team", "team", "--cwd", project, "--json"))["status"] == "unchanged"


@pytest.mark.parametrize("name", [SPEC, "team"])
def test_a_new_spec_and_a_deleted_one(council, commit, name):
    commit()
    lay_out("first")
    found = as_json(council("diff", f"HEAD:{SPEC}", name, "--json"))
    assert (found["status"], found["before"], found["after"]["calls"]) == ("added", None, 2)
    assert "first-template" in signed(found, "+")
    assert "a new council" in council("diff", f"HEAD:{SPEC}", name, "--to", "md").stdout
    commit()
    Path(SPEC).unlink()
    found = as_json(council("diff", f"HEAD:{SPEC}", name, "--json"))
    assert (found["status"], found["after"], found["prompts"]["removed"]) == (
        "removed",
        None,
        ["a.ann", "synthesis"],
    )
    for form in ("text", "md"):
        assert "deleted" in council("diff", f"HEAD:{SPEC}", name, "--to", form).stdout


@pytest.mark.parametrize(
    ("sides", "cause"),
    [
        ((f"HEAD:{SPEC}", "councils/taem.yaml"), "no spec file councils/taem.yaml"),
        (("HEAD:councils/taem.yaml", SPEC), "no spec file HEAD:councils/taem.yaml"),
        (("HEAD:gone.yaml", "gone.yaml"), "no spec file"),
        ((f"mian:{SPEC}", SPEC), "no revision 'mian'"),
        (("HEAD:", SPEC), "HEAD:"),
    ],
)
def test_a_slip_is_not_taken_for_a_new_or_deleted_spec(council, commit, sides, cause):
    lay_out("first")
    commit()
    assert cause in refusal(council("diff", *sides))


def test_a_mistake_at_a_revision_is_placed_there(council, commit):
    lay_out("first")
    Path("shared/part.j2").unlink()
    commit()
    lay_out("first")
    assert "HEAD:shared/turn.j2:1:" in refusal(council("diff", f"HEAD:{SPEC}", SPEC))


def test_a_file_whose_name_has_a_colon_is_a_file_and_a_revision_needs_a_repository(council):
    path = write("v1:team.yaml", extends="quick")
    assert council("diff", path, path).exit_code == 0
    assert "repository" in refusal(council("diff", "v2:team.yaml", path))
