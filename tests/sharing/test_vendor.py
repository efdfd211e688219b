"""`add` and `update` between two scratch repositories, with the real git."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from council_flow import load_spec, sharing
from council_flow.spec.lock import read_lock

GATE = """\
version: 1
extends: review
pack: packs/team.yaml
size: null
context: [rules.md]
rounds: [{id: extra, prompt: prompts/extra.j2}]
"""
PUBLISHED = {
    "gate.yaml": GATE,
    "other.yaml": "version: 1\nextends: quick\n",
    "rules.md": "No breaking changes.\n",
    "packs/team.yaml": "version: 1\npersonas:\n  builder: {use: engineering/pragmatic-engineer, name: Bo}\n"
    "  partner: {mission: Speak for partners.}\n",
    "prompts/extra.j2": '{% extends "turn" %}{% block rules %}Be brief.{% endblock %}\n',
}


def git(folder, *arguments):
    settings = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "protocol.file.allow=always",
    ]
    done = subprocess.run(
        ["git", *settings, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def publish(repository, files):
    for name, text in files.items():
        path = repository / "councils" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)
    git(repository, "add", "--all")
    git(repository, "commit", "--allow-empty", "--message", "Change")
    return git(repository, "rev-parse", "HEAD")


def tree(folder):
    return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def platform(tmp_path_factory):
    repository = tmp_path_factory.mktemp("upstream") / "platform"
    git(repository.parent, "init", "--initial-branch=main", "platform")
    publish(repository, PUBLISHED)
    return repository


@pytest.fixture
def vendored(platform, council, project):
    assert council("add", platform.as_uri()).exit_code == 0
    assert council("new", "mine", "--from", "vendor/platform/gate").exit_code == 0
    return project / "councils/vendor/platform"


def test_adds_at_once_keep_every_pin(platform, project):
    names = ["one", "two", "three"]
    with ThreadPoolExecutor(len(names)) as threads:
        list(threads.map(lambda name: sharing.add(platform.as_uri(), name=name, cwd=project), names))
    assert sorted(read_lock(project)) == sorted(names)


def test_vendored_files_are_used_by_name_with_the_source_gone(vendored, platform, council):
    assert tree(vendored) == PUBLISHED
    shutil.rmtree(platform)
    listed = json.loads(council("list", "--json").stdout)
    assert [each["name"] for each in listed["councils"][:2]] == ["mine", "vendor/platform/gate"]
    assert listed["packs"][0]["name"] == "vendor/platform/team"
    assert "extends: vendor/platform/gate.yaml" in Path("councils/mine.yaml").read_text()
    assert council("validate", "--strict").exit_code == 0
    prompt = council("run", "mine", "Ship?", "--dry-run", "--turn", "extra.builder", "-m", "host").stdout
    mission = load_spec("engineering").packs[0].personas[1].mission
    assert all(text in prompt for text in ("No breaking changes.", "Be brief.", "You are Bo", mission))
    assert "partner" in council("plan", "quick", "--pack", "vendor/platform/team").stdout
    assert "did you mean `vendor/platform/gate`" in council("plan", "vendor/platform/gat").stderr


def test_update_shows_the_effect_on_each_affected_council(vendored, platform, council):
    assert "No council is affected" in council("update").stdout
    commit = publish(platform, {"prompts/extra.j2": PUBLISHED["prompts/extra.j2"].replace("brief", "bold")})
    (vendored / ".keep").write_text("mine")
    printed = council("update").stdout
    assert f"-> {commit[:12]}, 1 file changed" in printed
    assert printed.index("mine: changed") < printed.index("vendor/platform/gate: changed")
    assert "Be bold." in printed
    assert "other" not in printed.split("@@")[0]
    assert (vendored / ".keep").read_text() == "mine"
    publish(platform, {"gate.yaml": None})
    effects = {each["council"]: each for each in json.loads(council("update", "--json").stdout)["councils"]}
    assert effects.keys() == {"mine", "vendor/platform/gate"}
    assert "does not exist" in effects["mine"]["problem"]
    assert effects["vendor/platform/gate"]["comparison"]["status"] == "removed"


def test_a_ref_is_remembered(platform, council):
    first = git(platform, "rev-parse", "HEAD")
    git(platform, "tag", "--annotate", "v1", "--message", "One")
    second = publish(platform, {"rules.md": "None.\n"})

    def commit(*arguments):
        return json.loads(council(*arguments, "--json").stdout)["sources"][0]["commit"]

    assert commit("add", os.path.relpath(platform), "--ref", "v1", "--name", "p") == first
    assert commit("update") == first
    assert commit("update", "p", "--ref", "main") == second
    assert commit("update", "--ref", first) == first
    assert "already added" in council("add", platform, "--name", "P").stderr


def test_an_edit_is_reported_and_never_overwritten(vendored, platform, council):
    (vendored / "gate.yaml").write_bytes(GATE.replace("\n", "\r\n").encode())
    assert council("validate", "--strict").exit_code == 0
    (vendored / "rules.md").write_text("Anything goes.\n")
    (vendored / "notes.md").write_text("Mine.\n")
    (vendored / "other.yaml").unlink()
    printed = council("validate", "councils/vendor/lock.yaml").stdout
    assert all(s in printed for s in ("rules.md` was edited", "notes.md` was added", "yaml` was deleted"))
    before = tree(vendored.parent)
    publish(platform, {"rules.md": "New.\n"})
    refused = council("update")
    assert (refused.exit_code, tree(vendored.parent)) == (2, before)
    assert "would be lost: notes.md, rules.md" in refused.stderr
    shutil.rmtree(vendored)
    assert council("update").exit_code == council("validate", "--strict").exit_code == 0


@pytest.mark.parametrize(
    "line",
    [
        "context: [../../../secret.md]",
        "context: [../../..]",
        "context: ['../../../*.md']",
        "context: ['*/../../../../*.md']",
        "extends: ../../mine.yaml",
        "rounds: [{id: x, prompt: prompts/in.j2}]",
    ],
)
def test_a_vendored_council_reads_only_its_own_folder(line, platform, council, project):
    (project / "secret.md").write_text("private")
    nosy = f"version: 1\n{line}\n" + ("" if line.startswith("extends") else "extends: quick\n")
    publish(platform, {"nosy.yaml": nosy, "prompts/in.j2": '{% include "../../../../secret.md" %}'})
    assert "vendor/platform/nosy: cannot be used here" in council("add", platform).stdout
    Path("councils/child.yaml").write_text("version: 1\nextends: vendor/platform/nosy.yaml\n")
    assert "outside the folder of the vendored council" in council("validate", "child").stdout


def test_no_hook_or_filter_runs(platform, council, project):
    hooks = Path.home() / "hooks"
    hooks.mkdir()
    publish(platform, {".gitattributes": "* filter=mark\n", "../.gitattributes": "* filter=mark\n"})
    for name in ("post-checkout", "reference-transaction", "mark"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {project}/ran\n")
        (hooks / name).chmod(0o755)
    git(project, "config", "--global", "core.hooksPath", hooks)
    git(project, "config", "--global", "filter.mark.smudge", hooks / "mark")
    assert council("add", platform).exit_code == 0
    assert list(project.iterdir()) == [project / "councils"]
    assert tree(project / "councils/vendor/platform") == PUBLISHED


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--name", "p", "--", "--upload-pack=touch ran"], "cannot fetch HEAD from --upload-pack"),
        (["URL", "--ref=--upload-pack=true"], "cannot fetch --upload-pack=true"),
        (["URL", "--ref", "main:other"], "not a branch"),
        (["URL", "--ref", "v9"], "cannot fetch v9"),
        (["URL", "--name", "../up"], "cannot name"),
        (["file://me:hunter2@/nowhere/p.git"], "holds a credential"),
        (["ext::touch ran", "--name", "p"], "not allowed"),
    ],
)
def test_a_bad_request_changes_nothing(arguments, cause, platform, council, project):
    refused = council("add", *(platform if each == "URL" else each for each in arguments))
    assert (refused.exit_code, list(project.iterdir())) == (2, [])
    assert cause in refused.stderr
    assert "hunter2" not in refused.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda folder: (folder / "link.md").symlink_to("rules.md"), "is a symbolic link"),
        (lambda folder: (folder / "a\\b.md").write_text("x"), "on every system"),
        (lambda folder: (folder / "big.md").write_bytes(b"x" * (17 << 20)), "past the limit"),
        (shutil.rmtree, "has no councils/ folder"),
    ],
)
def test_what_cannot_be_copied_is_refused(change, cause, platform, council, project):
    change(platform / "councils")
    publish(platform, {})
    refused = council("add", platform)
    assert (refused.exit_code, list(project.iterdir())) == (2, [])
    assert cause in refused.stderr


def test_a_pack_uses_only_built_in_personas(council):
    Path("p.yaml").write_text("version: 1\npersonas:\n  a: {use: engineering/pragmatic-enginer}\n")
    assert (
        "did you mean `engineering/pragmatic-engineer`" in council("plan", "quick", "--pack", "p.yaml").stderr
    )


def test_diff_reads_a_submodule_at_the_pinned_commit(platform, council, project):
    git(project, "init")
    git(project, "submodule", "add", platform, "shared")
    publish(project, {"mine.yaml": "version: 1\nextends: ../shared/councils/gate.yaml\n"})
    publish(project / "shared", {"rules.md": "Break anything.\n"})
    for spec in ("mine", "shared/councils/gate.yaml"):
        printed = council("diff", f"HEAD:{spec}", spec).stdout
        assert "- No breaking changes." in printed
        assert "+ Break anything." in printed
    git(project, "submodule", "deinit", "--force", "shared")
    assert "git submodule update --init" in council("diff", "HEAD:mine", "quick").stderr


def test_update_keeps_hidden_files_at_any_depth(vendored, platform, council):
    mine = {"packs/.notes": "a", ".drafts/next.md": "b", "prompts/.old/deep/extra.j2": "c"}
    for name, text in mine.items():
        (vendored / name).parent.mkdir(parents=True, exist_ok=True)
        (vendored / name).write_text(text)
    publish(platform, {"rules.md": "New.\n"})
    assert council("update").exit_code == 0
    assert tree(vendored) == PUBLISHED | mine | {"rules.md": "New.\n"}


def test_a_name_whose_accents_were_respelt_is_no_edit(vendored, platform, council):
    publish(platform, {"\u00e9quipe.md": "Us.\n"})
    assert council("update").exit_code == 0
    (vendored / "\u00e9quipe.md").rename(vendored / "e\u0301quipe.md")
    lock = vendored.parent / "lock.yaml"
    assert council("validate", "--strict", lock).exit_code == 0
    lock.write_bytes(lock.read_bytes().replace("\u00e9".encode(), "e\u0301".encode()))
    assert council("validate", "--strict", lock).exit_code == council("update").exit_code == 0
