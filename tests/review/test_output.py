"""Findings in the terminal, the reports, a comment, SARIF, annotations, MCP and the GitHub Action."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

import council_flow
from tests.hosting.client import connected
from tests.review.conftest import AFTER, DIVIDES, ROUNDS, commit, finding, seats
from tests.runner.councils import write_spec
from tests.spec.conftest import git
from tests.support.outside import REPOSITORY, TOOLS, require

HOSTILE = "a,b: 5%\n::error::x <img src=x> [link](http://x.invalid)"


def unknown_keys(value):
    """The keys that the model of SARIF keeps without knowing them."""
    if isinstance(value, list):
        yield from (key for each in value for key in unknown_keys(each))
    elif hasattr(value, "model_extra"):
        yield from (*(value.model_extra or ()), *unknown_keys(list(vars(value).values())))


@pytest.fixture
def rendered(council, review, server):
    """Review into a folder, with one finding of each status, and give a function that renders it."""

    def run(to="run", title=HOSTILE):
        found = [
            finding(title),
            finding("Slow", "total = sum", severity="critical"),
            finding("Nit", "def mean"),
        ]
        rulings = ["F001 confirmed", "F003 rejected"]
        seats(server, {"a": found}, b=[*rulings, "F002 confirmed"], c=[*rulings, "F002 rejected"])
        review(to=to)
        return lambda form: council("render", to, "--to", form).stdout

    return run


def test_short_forms_mark_the_disputed_and_leave_the_rejected_to_the_full_report(rendered, capsys):
    render = rendered()
    council_flow.open_run("run").status().show()
    terminal = capsys.readouterr().out
    assert terminal.index("critical (disputed) src/stats.py:5 Slow") < terminal.index("major src/stats.py:6")
    assert DIVIDES in terminal
    assert "Fix: Return 0 for it." in terminal
    for short in (terminal, *map(render, ("comment", "sarif", "github"))):
        assert "disputed" in short.lower()
        assert "Nit" not in short
    assert all("Nit" in render(form) and DIVIDES in render(form) for form in ("md", "html"))
    pages = [render("html"), *(MarkdownIt().render(render(form)) for form in ("md", "comment"))]
    assert not any("<img" in page or 'href="http://x' in page for page in pages)


def test_a_users_template_lists_the_findings_that_stand(rendered):
    Path("own.j2").write_text(
        "{% for f in findings %}{{ f.severity }} {{ f.status }} {{ f.place }} {{ f.title }}\n\n{% endfor %}"
    )
    write_spec("abc", ROUNDS, output={"chair": False, "template": "./own.j2"})
    commit()
    git("branch", "-f", "main", "HEAD")
    commit({"src/stats.py": AFTER + "\n"})
    page = MarkdownIt().render(rendered()("md"))
    assert page.startswith("<p>critical disputed src/stats.py:5 Slow</p>\n<p>major confirmed src/stats.py:6 ")
    assert "Nit" not in page
    assert "<img" not in page


def test_annotations_are_one_line_each_whatever_a_seat_wrote(rendered, monkeypatch):
    render = rendered()
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    first, second = render("github").splitlines()
    assert first.startswith(
        "::error file=src/stats.py,line=5,title=Disputed%3A Slow::An empty list raises.%0A"
    )
    assert second.startswith("::warning file=src/stats.py,line=6,title=a%2Cb%3A 5%25%0A%3A%3Aerror")


def test_sarif_is_valid_and_its_fingerprints_survive_a_push(rendered):
    text = rendered()("sarif")
    parsed = Sarif.model_validate_json(text)
    assert parsed.model_dump(mode="json", by_alias=True, exclude_unset=True) == json.loads(text)
    assert set(unknown_keys(parsed)) <= {"toolExecutionNotifications"}  # The standard has it; the model not.
    commit({"src/stats.py": f"# Statistics.\n\n{AFTER}"})
    later = Sarif.model_validate_json(rendered("run2", "Other words")("sarif"))
    before, after = (each.runs[0].results for each in (parsed, later))
    assert [r.locations[0].physical_location.region.start_line for r in before + after] == [5, 6, 7, 8]
    assert [r.partial_fingerprints for r in before] == [r.partial_fingerprints for r in after]
    assert before[0].partial_fingerprints != before[1].partial_fingerprints


def test_a_comment_fits_a_screen_and_counts_what_it_leaves_out(council, review, server):
    many = [finding(f"defect{n}") | {"detail": "word " * 500} for n in range(10)]
    seats(server, dict.fromkeys("abc", many))
    review()
    comment = council("render", "run", "--to", "comment").stdout
    assert len(comment.splitlines()) < 15
    assert len(comment) < 2500
    assert "And 4 more" in comment


def test_a_comment_mentions_nobody(rendered):
    comment = rendered(title="@property hides `@cache` from _@org/team_ at a@b.c")("comment")
    shown = "@\u200bproperty hides <code>@cache</code> from <em>@\u200borg/team</em> at a@b.c"
    assert shown in MarkdownIt().render(comment)


def test_sarif_does_not_call_a_review_successful_when_a_reply_was_unreadable(council, review, server):
    seats(server, {"a": [finding(severity="awful")]})
    assert review().status == "complete"
    [run] = json.loads(council("render", "run", "--to", "sarif").stdout)["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_a_council_with_no_findings_has_a_comment_but_no_sarif(council, server):
    council("run", "review", "Ship it?", "-m", "openai:m", "-y", "--run-dir", "run")
    assert council("render", "run", "--to", "comment").stdout.startswith("### Verdict: approve\n")
    assert "reports no findings" in council("render", "run", "--to", "sarif").stderr


def test_an_agent_reviews_a_change_with_the_council_of_its_base(server, repository):
    seats(server, {"a": [finding()]}, b=["F001 confirmed"], c=["F001 confirmed"])
    Path("c.yaml").write_text("The branch broke the spec.\n")
    with connected("--max-usd", 5) as agent:
        assert agent("estimate", spec="c.yaml", base="main")["calls"] >= 3
        assert "needs a spec and a topic" in agent.refused("estimate", spec="c.yaml")
        assert "another topic" in agent.refused("start", spec="c.yaml", base="main", topic="Ship it?")
        assert "no revision '--help'" in agent.refused("start", spec="c.yaml", base="--help")
        [found] = agent("start", spec="c.yaml", base="main", wait=100)["findings"]
    assert (found["file"], found["line"], found["status"]) == ("src/stats.py", 6, "confirmed")


@pytest.mark.parametrize(("cap", "status"), [("2", 6), ("0", 3)])
def test_the_actions_script_annotates_summarises_and_gates(server, repository, tmp_path_factory, cap, status):
    seats(server, {"a": [finding()]}, b=["F001 confirmed"], c=["F001 confirmed"])
    temp = tmp_path_factory.mktemp("runner")
    (program := temp / "council-flow/bin/council").parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P -m council_flow "$@"\n')
    program.chmod(0o755)
    action = yaml.safe_load((REPOSITORY / "action.yml").read_text())
    inputs = {name: each["default"] for name, each in action["inputs"].items()}
    inputs |= {"base": "main", "council": "c.yaml", "max-usd": cap}
    step = action["runs"]["steps"][-1]
    variables = {
        name: inputs[value.split()[1].removeprefix("inputs.")] for name, value in step["env"].items()
    }
    files = {"RUNNER_TEMP": temp, "GITHUB_STEP_SUMMARY": temp / "summary", "GITHUB_OUTPUT": temp / "output"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        env={**os.environ, **variables, **files, "GITHUB_ACTIONS": "true"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
    assert outputs.keys() == action["outputs"].keys()
    [run] = json.loads(Path(outputs["sarif"]).read_text())["runs"]
    reviewed = status == 6
    assert run["invocations"][0]["executionSuccessful"] == reviewed
    assert ("::warning file=src/stats.py,line=6," in done.stdout) == reviewed
    assert (temp / "summary").read_text().startswith("# 1 finding" if reviewed else "# Partial review")


@pytest.mark.outside
def test_actionlint_passes_the_workflows():
    found = shutil.which("actionlint", path=f"{TOOLS / 'actionlint/bin'}{os.pathsep}{os.environ['PATH']}")
    program = require(found, "actionlint is not installed; .ci/run installs it")
    # Used as a local action, action.yml is checked too, and so are the inputs that the example gives it.
    example = (REPOSITORY / "docs/examples/code-review-workflow.yml").read_text()
    shutil.copytree(REPOSITORY / ".github", ".github")
    shutil.copy(REPOSITORY / "action.yml", ".")
    Path(".git").mkdir()
    Path(".github/workflows/example.yml").write_text(example)
    Path(".github/workflows/local.yml").write_text(example.replace("OWNER/council_flow@COMMIT", "./"))
    done = subprocess.run([program], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
