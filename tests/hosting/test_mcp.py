"""`council mcp`, driven by the SDK's client over standard input and output."""

import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.hosting.client import connected
from tests.hosting.replies import CREDENTIAL, SYNTHESIS, reply_to
from tests.support.server import Response
from tests.support.standins import alive, wait_until

METERED = """\
version: 1
name: metered
personas: {a: {}, b: {}}
models: {default: {id: "openai:m", price: {input: 0, output: 1000}, max_output_tokens: 100}}
rounds: [{id: opening}]
output: {format: prose}
"""
"""Three calls of at most $0.10 each."""


@pytest.fixture(autouse=True)
def councils(project, monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "host")
    (project / "councils").mkdir()
    (project / "councils" / "metered.yaml").write_text(METERED)
    return project / "councils"


def at_full_price(seen):
    return Response(usage={"prompt_tokens": 10, "completion_tokens": 100, "total_tokens": 110})


def runs(project):
    return sorted(project.glob(".council/runs/*"))


def test_a_client_drives_the_hosted_council(project, standins, council):
    (project / "T.md").write_text("NOT-THE-TOPIC")
    (project / "E.md").write_text("THE-EVIDENCE")
    with connected("--config-reviewed", "--cwd", project, cwd=project.parent) as agent:
        tools = agent.portal.call(agent.client.list_tools).tools
        names = "list validate estimate start status brief host note finalize ask"
        assert [tool.name for tool in tools] == names.split()
        assert "hosted" in [entry["name"] for entry in agent("list", kind="councils")["councils"]]
        assert agent("estimate", spec="hosted", topic="T.md")["calls"] == 10

        status = agent("start", spec="hosted", topic="T.md", context_file=["E.md"])
        run = {"run_dir": status["run_dir"]}
        for number in range(4):
            assert status["status"] == "awaiting-host"
            if number == 1:
                stale = agent("brief", **run)["revision"]
                agent("note", **run, message="THE-NOTE", expect_revision=stale)
                assert "lacks N001" in agent.refused("host", **run, message="x", expect_revision=stale)
            revision = agent("brief", **run)["revision"]
            status = agent("host", **run, message=f"turn {number}", expect_revision=revision, wait=100)
        assert status["status"] == "awaiting-synthesis"
        assert sum("answered" in line for line in agent.progress) == 10
        done = agent(
            "finalize", **run, message=f"{SYNTHESIS}- See [M099].", expect_revision=status["revision"]
        )

    assert (done["status"], len(standins.calls())) == ("complete", 10)
    assert "Shard by customer" in done["report"]
    assert "M099 does not exist" in done["warnings"][0]
    last = standins.calls()[-1].prompt
    assert [text in last for text in ("T.md", "THE-EVIDENCE", "THE-NOTE", "NOT-THE")] == [True] * 3 + [False]
    assert (
        json.loads(council("status", "--json", "--run-dir", done["run_dir"]).stdout).items() <= done.items()
    )


def test_sub_agents_answer_at_the_same_time():
    with connected() as agent:
        run = {"run_dir": agent("start", spec="quick", topic="Shard?", model=["host"])["run_dir"]}
        while (brief := agent("brief", **run))["status"] == "awaiting-host":
            sent = [
                agent.begin(
                    "host", **run, turn=t["id"], message=reply_to(t), expect_revision=brief["revision"]
                )
                for t in reversed(brief["turns"])
            ]
            assert not any(future.result().is_error for future in sent)
        [turn] = brief["turns"]
        done = agent("finalize", **run, message=reply_to(turn), expect_revision=brief["revision"])
    assert (done["status"], sum(done["verdict"]["tally"].values())) == ("complete", 3)


def test_a_run_goes_on_in_the_background_and_outlives_a_cancelled_wait(server):
    held = threading.Event()
    server.script = lambda seen: Response(hold=held)
    with connected("--max-usd", 1) as agent:
        started = agent("start", spec="metered", topic="Shard?")
        run = {"run_dir": started["run_dir"]}
        assert started["status"] == "running"
        waiting = agent.begin("status", **run, wait=100)
        wait_until(lambda: sum("asking" in line for line in agent.progress) == 2)
        waiting.cancel()
        assert "making calls" in agent.refused("note", **run, message="x", expect_revision=1)
        assert agent("start", **run, wait=0.1)["status"] == "running"
        held.set()
        report = Path(run["run_dir"], "result.json")
        wait_until(lambda: json.loads(report.read_text())["status"] == "complete")
        done = agent("status", wait=100)
        assert (done["status"], len(server.requests)) == ("complete", 3)
        assert any("synthesis: answered" in line for line in done["progress"])
        assert agent("status")["progress"] == []


def test_one_cap_holds_across_runs_and_no_caller_raises_it(server, council, councils):
    server.script = at_full_price
    (councils / "rich.yaml").write_text("version: 1\nextends: ./metered.yaml\nbudget: {max_usd: 99}\n")
    with connected("--max-usd", 0.85) as agent:
        started = [
            agent.begin("start", spec="rich", topic=f"Case {n}", max_usd=50, wait=100) for n in range(4)
        ]
        results = [future.result().structured_content for future in started]
        assert sorted(result["status"] for result in results) == ["capped"] * 2 + ["complete"] * 2
        assert len(server.requests) == 6
        assert sum(result["cost"]["usd"] for result in results) == pytest.approx(0.6)
        cap = agent("estimate", spec="metered", topic="x")["server_cap"]
        assert cap == {"max_usd": 0.85, "left_usd": pytest.approx(0.25)}

        assert "not expected to fit" in agent("estimate", spec="metered", topic="x")["warnings"][0]

        run = next({"run_dir": r["run_dir"]} for r in results if r["status"] == "capped")
        assert agent("start", **run, wait=100)["status"] == "capped"
        assert "takes no max_usd" in agent.refused("start", **run, max_usd=9)
        assert "no price is known" in agent.refused(
            "start", spec="quick", topic="x", model=["openai:nameless"]
        )
        assert len(server.requests) == 6

    with connected("--max-usd", 0.65) as agent:
        assert agent("start", **run, wait=100)["status"] == "complete"
        lower = agent("start", spec="metered", topic="x", max_usd=0.25, wait=100)
        assert (lower["status"], lower["cost"]["usd"]) == ("capped", 0)
        assert "not expected to fit" in lower["warnings"][0]
        assert agent("start", run_dir=lower["run_dir"], wait=100)["status"] == "capped"
        # A cap that the user gave a run after it began is the run's own too.
        council("init", "metered", "x", "--run-dir", "later")
        council("advance", "--run-dir", "later", "--max-usd", 0.05)
        stopped = agent("start", run_dir="later", wait=100)
        assert "the cap of $0.05" in stopped["reason"]
    assert len(server.requests) == 9


def test_a_caller_changes_a_stopped_runs_model_within_the_grants(server, councils, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")  # With it, Claude Code would be a paid model.
    server.script = lambda seen: Response(status=401) if seen.model == "m" else None
    with connected("--max-usd", 1) as agent:
        failed = agent("start", spec="metered", topic="Shard?", wait=100)
        run = {"run_dir": failed["run_dir"]}
        for model, why in (
            ("openai:nameless", "no price"),
            ("claude-cli", "login"),
            ("local:/x.gguf", "outside"),
        ):
            assert why in agent.refused("start", **run, model=[model])
        assert agent("status", **run)["revision"] == failed["revision"]
        done = agent("start", **run, model=["openai:gpt-6-luna"], max_output_tokens=900, wait=100)
    assert (done["status"], len(done["caveats"]["changed_models"])) == ("complete", 3)
    assert [seen.max_tokens for seen in server.requests if seen.model != "m"] == [900] * 3


def test_a_caller_gets_nothing_that_the_user_did_not_grant(
    project, server, standins, council, councils, monkeypatch
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")  # With it, Claude Code would be a paid model.
    # Not a loopback name to the guard, though it is this test's server.
    address = server.url.replace("127.0.0.1", "127.1")
    elsewhere = f"{{id: 'openai:m', base_url: '{address}', price: {{input: 0, output: 0}}}}"
    (councils / "far.yaml").write_text(f"version: 1\nextends: quick\nmodels: {{default: {elsewhere}}}\n")
    granted = {
        "cli": ("hosted", "--config-reviewed"),
        "far": ("far", "--allow-host", "127.1"),
        "leaky": ("quick", "--allow-secrets"),
        "paid": ("metered",),
    }
    for name, arguments in granted.items():
        assert council("init", *arguments, "--topic", "x", "--run-dir", name).exit_code == 0
    free = METERED.replace("output: 1000", "output: 0").replace("a: {}", "a: {model: host}")
    (councils / "free.yaml").write_text(free.replace("opening", "opening, order: sequential"))

    with connected() as agent:
        for spec, topic, run_dir, flag in (
            ("hosted", "x", "cli", "--config-reviewed"),
            ("far", "x", "far", "--allow-host"),
            ("free", CREDENTIAL, "leaky", "--allow-secrets"),
            ("metered", "x", "paid", "--max-usd"),
        ):
            for refusal in (
                agent.refused("start", spec=spec, topic=topic),
                agent.refused("start", run_dir=run_dir),
                agent.refused("host", run_dir=run_dir, message="x", expect_revision=1),
            ):
                assert flag in refusal
                assert "only the user" in refusal
            assert agent("status", run_dir=run_dir)["revision"] == 1
        for name in ("allow_secrets", "config_reviewed", "allow_host"):
            assert "only the user" in agent.refused("start", spec="hosted", topic="x", **{name: True})
        assert runs(project) == []
        run = {"run_dir": agent("start", spec="free", topic="x")["run_dir"]}
        for tool in ("host", "note"):
            assert "credential" in agent.refused(tool, **run, message=CREDENTIAL, expect_revision=1)
    assert (server.requests, standins.calls()) == ([], [])


def test_a_caller_cannot_leave_the_project(project, council, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "x.yaml").write_text("OUTSIDE: the project\n")
    assert council("init", "quick", "--topic", "OUTSIDE", "--run-dir", outside / "run").exit_code == 0
    (project / "link").symlink_to(outside)
    (project / "councils" / "alias").symlink_to(outside)
    (project / "shell").mkdir()
    (project / "shell" / "journal.jsonl").symlink_to(outside / "run" / "journal.jsonl")
    (project / ".git").mkdir()
    (project / ".git" / "config").write_text("OUTSIDE")
    (project / "notes.md").write_text(METERED)
    with connected() as agent:
        for folder in (str(outside), f"../{outside.name}", "link"):
            file = f"{folder}/x.yaml"
            for given in (
                {"spec": file},
                {"spec": "alias/x.yaml"},
                {"context_file": [file]},
                {"pack": f"product + {file}"},
                {"synthesis": file},
                {"model": [f"chair=local:{folder}/x.gguf"]},
            ):
                for tool in ("estimate", "start"):
                    assert "outside the project" in agent.refused(
                        tool, **{"spec": "quick", "topic": "x"} | given
                    )
            assert "outside the project" in agent.refused("validate", spec=file)
            for tool in ("status", "brief", "start"):
                assert "outside the project" in agent.refused(tool, run_dir=f"{folder}/run")
        assert "outside the project" in agent.refused("brief", run_dir="shell")
        quick = {"spec": "quick", "topic": "x"}
        assert ".git" in agent.refused("start", **quick, context_file=[".git/config"])
        assert "not a file" in agent.refused("estimate", **quick, model=["local:owner/repo/x.gguf"])
        assert "not a YAML file" in agent.refused("start", spec="notes.md", topic="x")
        (project / ".council").symlink_to(outside)
        assert "outside the project" in agent.refused("start", **quick)
    assert sorted(path.name for path in outside.iterdir()) == ["run", "x.yaml"]


def test_mistakes_name_their_cause_and_the_server_carries_on(council, councils):
    (councils / "broken.yaml").write_text("version: 1\nextends: quick\nsise: 3\n")
    quick = {"spec": "quick", "topic": "x"}
    with connected() as agent:
        for tool, arguments, cause in (
            ("start", {"spec": "quick"}, "needs a spec and a topic"),
            ("start", {**quick, "topic": " "}, "the topic is empty"),
            ("start", {**quick, "spec": "quik"}, "did you mean `quick`"),
            ("start", {**quick, "spec": "broken"}, "broken.yaml:3:1: error[unknown-key]"),
            ("start", {**quick, "max_dollars": 1}, "no argument 'max_dollars'"),
            ("start", {**quick, "max_usd": -1}, "greater than or equal to 0"),
            ("start", {**quick, "context_file": ["http://127.0.0.1:9/a"]}, "only the user can give"),
            ("start", {**quick, "context_file": ["a\0b"]}, "is not a path"),
            ("start", {**quick, "spec": "x" * 5000}, "no council named"),
            ("status", {}, "has no run"),
            ("status", {"run_dir": "x" * 5000}, "x" * 5000),
            ("brief", {"run_dir": "councils"}, "is not a run"),
            ("finalize", {"run_dir": "x", "partial": True}, "go together"),
        ):
            assert cause in agent.refused(tool, **arguments)
        assert agent("validate", spec="broken") == json.loads(council("validate", "broken", "--json").stdout)
        assert [agent("validate", spec="metered")["valid"], agent("validate")["valid"]] == [True, False]
        assert agent("list") == json.loads(council("list", "--json").stdout)


def test_a_halt_is_reported_and_the_run_continues_after_recovery(standins, council):
    standins.script("grok", {"fault": "denied"})
    with connected("--config-reviewed") as agent:
        run = {"run_dir": agent("start", spec="hosted", topic="x", rounds=2)["run_dir"]}
        halted = agent("host", **run, message="Mine.", expect_revision=1, wait=100)
        assert (halted["status"], "council recover" in halted["help"]) == ("pending-recovery", True)
        assert agent("start", **run, wait=100)["status"] == "pending-recovery"
        assert council("recover", "--discard", "--reason", "denied").exit_code == 0

        (standins.bin / "grok").rename(standins.bin / "away")
        assert "not on PATH" in agent("start", **run, wait=100)["error"]["message"]
        (standins.bin / "away").rename(standins.bin / "grok")
        going = agent("start", **run, wait=100)
        assert (going["status"], "error" in going) == ("awaiting-host", False)
        closing = {"message": SYNTHESIS, "expect_revision": going["revision"], "reason": "enough"}
        done = agent("finalize", **run, **closing, partial=True)
    assert (done["status"], done["missing"][0]) == ("partial", "discussion-2.host")


def test_a_run_that_the_user_is_advancing_can_be_awaited(host, standins):
    standins.script("grok", {"wait": True})
    host.init()
    host.speak()
    runner = host.start_advance()
    wait_until(standins.calls)
    with connected() as agent:
        waiting = agent.begin("status", run_dir="R", wait=100)
        assert agent("status", run_dir="R", wait=0.1)["status"] == "running"
        standins.release()
        assert waiting.result().structured_content["status"] == "awaiting-host"
    assert runner.wait(60) == 0


@pytest.mark.parametrize("ending", ["hang-up", "terminate"])
def test_output_is_all_protocol_and_members_end_with_the_server(standins, council, ending):
    standins.script("claude", {"wait": True, "child": True})
    command = [sys.executable, "-m", "council_flow", "mcp", "--config-reviewed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(method, params, **id_):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id_}), file=process.stdin
            )
            process.stdin.flush()
            return id_ and json.loads(process.stdout.readline())["result"]

        try:
            client = {"capabilities": {}, "clientInfo": {"name": "older", "version": "1"}}
            hello = send("initialize", {"protocolVersion": "2025-06-18", **client}, id=1)
            assert hello["serverInfo"]["name"] == "council"
            send("notifications/initialized", {})
            arguments = {"spec": "quick", "topic": "x", "model": ["claude-cli"]}
            started = send("tools/call", {"name": "start", "arguments": arguments}, id=2)
            assert started["structuredContent"]["status"] == "running"
            [call] = wait_until(standins.calls)
            process.stdin.close() if ending == "hang-up" else process.send_signal(signal.SIGTERM)
            assert process.wait(60) == (0 if ending == "hang-up" else 130)
            assert process.stdout.read() == ""
        finally:
            process.kill()
    wait_until(lambda: not alive(call.pid) and not alive(call.child), 10)
    status = json.loads(council("status", "--json").stdout)
    assert (status["status"], status["reason"]) == ("ready", "interrupted")


def test_a_missing_extra_or_a_bad_flag_names_the_fix(council, monkeypatch):
    for flags, cause in (
        (["--max-usd", "nan"], "not a cap"),
        (["--redact", "--allow-secrets"], "contradict"),
    ):
        result = council("mcp", *flags)
        assert (result.exit_code, result.stdout, cause in result.stderr) == (2, "", True)
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = council("mcp")
    assert (result.exit_code, result.stdout, 'pip install ".[mcp]"' in result.stderr) == (2, "", True)


def test_an_agent_holds_a_matrix_with_its_own_criteria(project):
    shaping = {"option": ["SQS", "Kafka"], "criterion": {"cost": 2}, "size": 1, "language": "Welsh"}
    with connected("--cwd", project) as agent:
        run = {"run_dir": agent("start", spec="matrix", topic="Which queue?", **shaping)["run_dir"]}
        brief = agent("brief", **run)
        assert "Write in Welsh" in brief["turns"][0]["system"]
        scores = [{"option": o, "criterion": "cost", "score": n} for o, n in (("SQS", 4), ("Kafka", 2))]
        message = json.dumps({"text": "It is cheaper.", "scores": scores})
        status = agent("host", **run, message=message, expect_revision=brief["revision"])
    assert status["outcomes"]["scores"]["totals"] == {"SQS": 4, "Kafka": 2}
