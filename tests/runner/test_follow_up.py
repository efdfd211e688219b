"""`ask`, `runs`, `render --template`, and `--reuse` with no topic."""

import asyncio
import json
import shutil
import signal
import threading
from pathlib import Path

import jsonschema
import pytest

import council_flow as cf
from tests.hosting.client import connected
from tests.hosting.replies import CREDENTIAL
from tests.support.answers import default_text
from tests.support.outside import REPOSITORY

SPEC = """\
version: 1
name: pair
options: [ship, wait]
models: {default: {id: "openai:m", price: {input: 1, output: 2}}}
personas: {ann: {context: [private.md]}, bob: {}, cy: {}}
rounds: [{id: opening, ballot: vote}, {id: final, ballot: vote}]
output: {format: recommendation}
"""


@pytest.fixture
def call(council, server, monkeypatch):
    """Run a command with --json. `server.requests` then holds only its requests."""
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    Path("pair.yaml").write_text(SPEC)
    for name in ("private", "shared", "fact"):
        Path(f"{name}.md").write_text(f"THE-{name.upper()}")

    def run(*arguments, code=0):
        server.requests.clear()
        done = council(*arguments, "--json")
        assert done.exit_code == code, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def parent(call):
    return call("run", "pair.yaml", "Launch the walrus?", "--context-file", "shared.md", "-y")


def waiting(seen):
    """Everyone but Cy now chooses to wait."""
    reply = json.loads(default_text(seen.model, seen.system, seen.prompt, seen.schema))
    return reply | {"choice": "ship" if "labelled Cy" in seen.prompt else "wait"}


def test_a_follow_up_is_one_round_and_the_chair(parent, call, server):
    journal = Path(parent["run_dir"], "journal.jsonl").read_bytes()
    said = [message.text[:40] for message in cf.open_run(parent["run_dir"]).status().messages]
    result = call("ask", "What about tusks?", "--context-file", "fact.md", "-y")
    prompts = [seen.prompt for seen in server.requests]
    assert (result["status"], result["parent"], len(prompts)) == ("complete", parent["run_dir"], 4)
    wanted = ["Launch the walrus?", "THE-SHARED", "THE-FACT", "What about tusks?", "Verdict: ship", *said]
    assert all(text in prompt for text in wanted for prompt in prompts)
    assert ["THE-PRIVATE" in p for p in prompts] == ["labelled Ann" in p for p in prompts]
    assert "M00" not in prompts[0]
    assert (result["verdict"]["choice"], result["score"]) == (None, None)
    assert Path(parent["run_dir"], "journal.jsonl").read_bytes() == journal


def test_a_revote_down_a_chain_opens_with_who_moved(parent, call, council, server):
    call("ask", "FIRST-QUESTION", "--seat", "chair", "-y")
    shutil.rmtree(parent["run_dir"])
    server.script = waiting
    result = call("ask", "It leaks <b>oil</b>.", "--revote", "--fail-on", "wait", "-y", code=6)
    assert len(server.requests) == 4
    assert all("FIRST-QUESTION" in s.prompt and "Verdict: ship" in s.prompt for s in server.requests)
    jsonschema.validate(result, json.loads((REPOSITORY / "schemas/result.schema.json").read_text()))
    revote = result["follow_up"]["revote"]
    assert (revote["changed"], [move["persona"] for move in revote["moves"]]) == (True, ["ann", "bob"])
    opening = (
        "# Verdict changed: wait\n\n**The verdict changed.** It was “ship”, and is now “wait”. Ann moved"
    )
    assert council("render").stdout.startswith(opening)
    assert "Bob moved from “ship” to “wait”." in council("render", "--template", "adr").stdout
    assert "It leaks &lt;b&gt;oil" in council("render", "--to", "html").stdout
    call("ask", "Sure?", "--revote", "-y")
    assert "**The verdict stands.** It is still “wait”. No seat moved." in council("render").stdout


def test_a_glob_of_new_facts_leaves_private_context_private(parent, call, server):
    call("ask", "And now?", "--context-file", "*.md", "--seat", "bob", "-y")
    (seen,) = server.requests
    assert [seen.prompt.count(f"THE-{name}") for name in ("FACT", "SHARED", "PRIVATE")] == [1, 1, 0]
    Path("shared.md").write_text("THE-CORRECTION")
    call("ask", "And now?", "--context-file", "*.md", "--seat", "bob", "-y")
    assert "THE-CORRECTION" in server.requests[0].prompt


def test_a_follow_up_takes_another_model(parent, call, server):
    call("ask", "Why?", "--seat", "chair", "-m", "chair=ollama:other", "-y")
    call("ask", "Why?", "-m", "ann=ollama:hers", "-y")
    assert sorted(seen.model for seen in server.requests) == ["hers", "m", "m", "other"]


def test_the_earlier_discussion_is_no_source_for_a_claim(parent, call, server):
    said, fact = cf.open_run(parent["run_dir"]).status().messages[0].text.split(".")[0], "The ice is thin now"

    def script(seen):
        reply = json.loads(default_text(seen.model, seen.system, seen.prompt, seen.schema))
        if "council's chair" in seen.prompt:
            quoting = (("S003", said), ("S004", fact))
            reply["sections"]["consequences"] = [
                {"text": "So.", "cites": [{"message": id_, "quote": words}]} for id_, words in quoting
            ]
        return reply

    server.script = script
    claims = call("ask", f"{fact}.", "--revote", "-y")["sections"]["consequences"]
    assert [(c["support"], c["backing"]) for c in claims] == [("quoted", "members"), ("quoted", "source")]


@pytest.mark.parametrize("seat", ["ann", "bob", "chair"])
def test_one_seat_is_one_call(seat, parent, call, council, server):
    server.script = lambda seen: "Because of the ice."
    assert call("ask", "Why?", "--seat", seat, "-y")["status"] == "complete"
    assert [("THE-PRIVATE" in seen.prompt) for seen in server.requests] == [seat == "ann"]
    assert "Because of the ice." in council("render").stdout


def test_consent_and_permissions_are_not_inherited(call, council, server):
    call("run", "pair.yaml", f"Rotate {CREDENTIAL}?", "--allow-secrets", "-y")
    assert "looks like a credential" in council("ask", "Why?", "-y").stderr
    waits = call("ask", f"And {CREDENTIAL}?", "--redact", code=4)
    assert (waits["status"], server.requests) == ("awaiting-consent", [])
    assert CREDENTIAL not in Path(waits["run_dir"], "journal.jsonl").read_text()
    assert "has not ended" in council("ask", "Why?", "--parent", waits["run_dir"]).stderr
    assert call("advance", "-y")["status"] == "complete"


def test_what_cannot_be_asked_says_why(call, council):
    assert "no finished run" in council("ask", "Why?").stderr
    call("run", "peer-review", "Name it", "-m", "openai:gpt-5-mini", "--size", "3", "-y")
    for flags, cause in [
        (["Why?", "--revote"], "no ballot"),
        (["Why?", "--seat", "chiar"], "did you mean `chair`"),
        (["Why?", "--seat", "chair", "--revote"], "drop --seat or --revote"),
        ([" "], "the question is empty"),
    ]:
        refused = council("ask", *flags)
        assert (refused.exit_code, cause in refused.stderr) == (2, True), refused.stderr
    assert call("ask", "Why?", "-y")["status"] == "complete"


def test_an_estimate_is_taken_again(call, council):
    call("run", "delphi", "How many?", "--set", "unit=seals", "-m", "openai:gpt-5-mini", "-y")
    assert call("ask", "Ice is thin.", "--revote", "-y")["follow_up"]["revote"]["changed"] is False


def test_an_agent_asks_under_the_servers_cap(parent):
    with connected("--max-usd", "5") as agent:
        assert "outside the project" in agent.refused("ask", question="Why?", context_file=["../x"])
        result = agent("ask", question="Why?", revote=True, context="A fact.", wait=100)
    assert (result["status"], result["parent"], result["calls"]["made"]) == ("complete", parent["run_dir"], 4)
    with connected() as agent:
        assert "no spending cap" in agent.refused("ask", question="Why?")


def test_reuse_with_no_topic_takes_the_runs_own(call, server):
    flags = ("--context-file", "shared.md", "--option", "a", "--option", "b", "--original-ask", "Well?")
    first = call("run", "pair.yaml", "Launch?", *flags, "-y")
    Path("shared.md").unlink()
    again = call("run", "pair.yaml", "--reuse", first["run_dir"], "--offline")
    assert (again["topic"], again["options"], again["calls"]["reused"]) == ("Launch?", ["a", "b"], 7)


def test_runs_are_found_by_a_word_and_totalled(parent, call, council):
    child = call("ask", "What about TUSKS?", "-y")
    other = call("run", "pair.yaml", "Hire a penguin?", code=4)
    listed = call("runs")
    assert [run["run_dir"] for run in listed["runs"]] == [r["run_dir"] for r in (other, child, parent)]
    assert listed["usd"] == pytest.approx(parent["cost"]["usd"] + child["cost"]["usd"])
    assert [run["title"] for run in call("runs", "Walrus", "tusks")["runs"]] == ["What about TUSKS?"]
    assert "pair, complete, verdict: ship, cost $0.0" in council("runs", "walrus").stdout
    assert call("runs", "--since", "2999-01-01")["runs"] == []
    assert call("runs", "--since", listed["runs"][-1]["started"][:10]) == listed


@pytest.mark.parametrize("stored", [None, "", "[]", '{"status": "complete"}'])
def test_a_damaged_run_hides_no_other(stored, parent, call):
    folder = Path(parent["run_dir"])
    journal = shutil.copytree(folder, folder.with_name("broken")) / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b"walrus", b"narwhal"))
    (folder / "result.json").unlink() if stored is None else (folder / "result.json").write_text(stored)
    found = {Path(run["run_dir"]).name: (run["status"], run["choice"]) for run in call("runs")["runs"]}
    assert found == {"broken": ("damaged", None), folder.name: ("complete", "ship")}


def test_a_stale_result_is_not_believed(call):
    result = Path(call("run", "pair.yaml", "Launch?", code=4)["run_dir"], "result.json")
    stale = result.read_text()
    call("advance", "-y")
    result.write_text(stale)
    assert call("runs")["runs"][0]["status"] == "complete"


def test_a_report_goes_through_any_template(parent, council, server, tmp_path_factory):
    report = council("render").stdout
    prompts, outside = Path("councils/prompts"), tmp_path_factory.mktemp("outside") / "far.j2"
    prompts.mkdir(parents=True)
    (prompts / "line.j2").write_text('{% include "./part.j2" %}')
    for path in (prompts / "part.j2", outside):
        path.write_text("{{ title }} {{ choice }}")
    (prompts / "bad.j2").write_text("{{ nonsense }}")
    (prompts / "link.j2").symlink_to(outside)
    assert council("render", "--template", "adr").stdout.startswith("# Decision record: Launch the walrus?")
    for name in ("line", prompts / "line.j2", outside):
        assert council("render", "--template", name).stdout == "Launch the walrus? ship\n"
    for name, cause in (("bad", "nonsense"), ("adrr", "did you mean `adr`"), ("link", "outside the project")):
        refused = council("render", "--template", name)
        assert (refused.exit_code, cause in refused.stderr) == (2, True), refused.stderr
    assert (Path(parent["run_dir"], "report.md").read_text(), len(server.requests)) == (report, 7)


def in_a_notebook(cell):
    """Run a function as a kernel runs a cell: inside an event loop, with Python's own handler for Ctrl-C."""

    async def kernel():
        return cell()

    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(kernel())
    finally:
        loop.close()


def test_a_notebook_runs_a_mapping_and_follows_it_up(call):
    spec = cf.load_spec({"version": 1, "extends": "pair.yaml", "context": (Path("shared.md"),)})
    result = in_a_notebook(lambda: cf.run(cf.compile_spec(spec, "Launch?"), confirm=True))
    child = in_a_notebook(lambda: cf.open_run(result.run_dir).ask("Why?", seat="bob", confirm=True))
    assert (child.status, child.parent) == ("complete", str(result.run_dir))
    assert result._repr_markdown_() == result.report
    with pytest.raises(cf.SpecError, match="did you mean `rounds`"):
        cf.load_spec({"version": 1, "extends": "quick", "ruonds": []})
    with pytest.raises(cf.UsageError, match="cannot be a spec"):
        cf.load_spec({"version": object()})


def test_an_interrupt_in_a_notebook_stops_the_run(call, server):
    once, over = threading.Lock(), threading.Event()

    def interrupt(seen):
        if once.acquire(blocking=False):
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)  # Not the waiting thread.
        over.wait(30)

    server.script = interrupt
    plan = cf.compile_spec(cf.load_spec("pair.yaml"), "Launch?")
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_a_notebook(lambda: cf.run(plan, run_dir="r", confirm=True))
    finally:
        signal.signal(signal.SIGINT, handler)
        over.set()
    run = cf.open_run("r")
    assert (run.is_busy, run.status().messages) == (False, [])
    assert run.advance().status == "complete"
