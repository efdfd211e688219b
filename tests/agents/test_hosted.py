"""The `hosted` council from the command line, with stand-ins for Grok and Claude."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from council_flow.spec.config import config_paths
from tests.support.standins import alive, wait_until

SYNTHESIS = """\
## Recommendation
Shard by customer [M002].
## Evidence-backed agreement
- Writes are the limit [M003].
## Unresolved dissent
- The cost of moving [M013].
## Next checks
- Replay a day of writes.
"""


@pytest.fixture
def killed(host, standins):
    """Round two, with the runner killed while Claude is still at work. Gives that call."""
    standins.script("claude", {}, {"wait": True, "text": "The orphan's reply."})
    host.init()
    host.round()
    host.speak()
    runner = host.start_advance()
    call = wait_until(lambda: standins.calls("claude")[1:])[0]
    runner.kill()
    runner.wait()
    assert alive(call.pid)
    host("advance", exit_code=5)
    assert host.status()["status"] == "pending-recovery"
    return call


def test_four_rounds_are_ten_calls_that_each_hold_all_that_came_before(host, council, standins, project):
    awkward = 'A <b>"reply"</b> & {{ x }} {% y 漢字\n\n    indented\n/cost'
    standins.script("grok", {"text": awkward})
    assert council("doctor", "--cwd", project).exit_code == 0
    host.init()
    assert standins.calls() == []
    assert "THE-TOPIC" in host("brief").stdout
    host.round()
    host.send("note", "THE-NOTE")
    for _ in range(3):
        assert host.status()["status"] == "awaiting-host"
        host.round()
    assert host.status()["status"] == "awaiting-synthesis"
    host.send("finalize", SYNTHESIS)

    status, calls, messages = host.status(), standins.calls(), host.transcript()
    assert (status["status"], status["calls"]["made"], len(calls)) == ("complete", 10, 10)
    assert [call.program for call in calls[:8]] == ["grok", "claude"] * 4
    assert [message["persona"] for message in messages[:12]] == ["host", "grok", "claude"] * 4
    assert messages[1]["text"] == awkward
    for number, program in enumerate(("grok", "claude"), 1):
        own = standins.calls(program)
        assert [call.resumed for call in own] == [None] + [own[0].session] * 4
        for turn, (call, seen) in enumerate(zip(own, [*range(number, 12, 3), 12], strict=True)):
            assert [m["text"] in call.prompt for m in messages[:14]] == [n < seen for n in range(14)]
            assert "THE-TOPIC" in call.prompt
            assert "THE-CONTEXT" in call.prompt
            assert ("THE-NOTE" in call.prompt) == (turn > 0)
    assert messages[12]["saw"] == messages[13]["saw"]
    assert {message["id"] for message in messages[:12]} <= set(messages[12]["saw"])
    assert "Shard by customer" in (host.run_dir / "report.md").read_text()


def test_a_large_context_arrives_whole_and_a_named_file_does_not(host, standins):
    context = "".join(f"line {number} of the evidence\n" for number in range(9000))
    secret = host.file("secret.txt", "SECRET")
    standins.script("grok", {"text": f"See @{secret}"})
    host.init(context=context)
    host.speak(f"See @{secret}")
    host("advance")
    assert len(context) > 200_000
    assert [(context in call.prompt, "SECRET" in call.prompt) for call in standins.calls()] == [
        (True, False)
    ] * 2


@pytest.mark.parametrize("program", ["grok", "claude"])
@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ({"fault": "api-error"}, "it broke"),
        ({"fault": "denied"}, "permission"),
        ({"fault": "unknown-shape"}, "unknown shape"),
        ({"fault": "no-session"}, "no usable session id"),
        ({"fault": "new-session"}, "changed its session id"),
        ({"fault": "flood"}, "8 MiB"),
        ({"text": "word " * 220_000}, "1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_halts_until_it_is_discarded(host, standins, program, step, reason):
    standins.script(program, {}, step)
    host.init()
    host.round()
    host.round(exit_code=5)
    made = 3 if program == "grok" else 4
    assert reason in host.status()["reason"]
    host("advance", exit_code=5)
    host("recover", "--accept", exit_code=2)
    assert (len(standins.calls()), len(host.transcript())) == (made, made + 1)

    host("recover", "--discard", "--reason", "it failed")
    assert len(standins.calls()) == made
    host("advance")
    again = standins.calls(program)[-1]
    other = standins.calls("claude" if program == "grok" else "grok")
    assert (again.resumed, other[1].resumed) == (None, other[0].session)
    assert all(message["text"] in again.prompt for message in host.transcript()[: made + 1])
    assert (host.status()["status"], len(host.transcript())) == ("awaiting-host", 6)


def test_a_timeout_halts_and_leaves_no_process(host, standins):
    standins.script("grok", {"wait": True, "child": True})
    host.init(host.file("hasty.yaml", "version: 1\nextends: hosted\nmodels: {grok: {timeout: 2}}\n"))
    host.round(exit_code=5)
    [call] = standins.calls()
    wait_until(lambda: not alive(call.pid) and not alive(call.child), 10)
    host("recover", "--accept", exit_code=2)
    host("recover", "--discard", "--reason", "too slow")


def test_ctrl_c_ends_the_program(host, standins):
    standins.script("grok", {"wait": True, "child": True})
    host.init()
    host.speak()
    runner = host.start_advance()
    [call] = wait_until(standins.calls)
    runner.send_signal(signal.SIGINT)
    assert runner.wait(60) == 130
    wait_until(lambda: not alive(call.pid) and not alive(call.child), 10)


def test_accept_commits_what_the_orphan_wrote_without_a_call(host, standins, killed):
    host("recover", "--accept", exit_code=2)
    message = ("--message-file", host.file("S.md", SYNTHESIS), "--expect-revision", host.status()["revision"])
    refused = host.council("finalize", "--run-dir", host.run_dir, *message, "--partial", "--reason", "tired")
    assert refused.exit_code in (2, 5)
    assert "recover" in refused.stderr
    standins.release()
    wait_until(lambda: not alive(killed.pid))

    host("recover", "--accept")
    host("advance")
    assert (len(standins.calls()), host.transcript()[-1]["text"]) == (4, "The orphan's reply.")
    host.round()
    assert standins.calls("claude")[-1].resumed == killed.session


def test_discard_waits_for_the_orphan_to_end(host, standins, killed):
    assert "--confirm-stopped" in host("recover", "--discard", "--reason", "lost", exit_code=2).stderr
    os.kill(killed.pid, signal.SIGKILL)
    wait_until(lambda: not alive(killed.pid))
    host("recover", "--accept", exit_code=2)
    host("recover", "--discard", "--reason", "lost")
    host("advance")
    assert (len(standins.calls()), standins.calls()[-1].resumed) == (5, None)


def test_confirm_stopped_is_taken_at_its_word_and_the_late_reply_is_ignored(host, standins, killed):
    host("recover", "--discard", "--reason", "lost", "--confirm-stopped")
    standins.release()
    wait_until(lambda: not alive(killed.pid))
    host("advance")
    assert (host.transcript()[-1]["text"], standins.calls()[-1].resumed) == ("claude reply 3", None)


def test_accept_keeps_a_whole_reply_from_a_program_that_then_hung(host, standins):
    standins.script("grok", {"linger": True, "text": "Said in time."})
    host.init(host.file("hasty.yaml", "version: 1\nextends: hosted\nmodels: {grok: {timeout: 5}}\n"))
    host.round(exit_code=5)
    printed = re.search("was captured: council (.*)", host("status").stdout)[1]
    assert host.council(*shlex.split(printed)).exit_code == 0
    assert (len(standins.calls()), host.transcript()[-1]["text"]) == (1, "Said in time.")
    assert host.status()["tokens"]["input"] == 100


def test_without_halt_such_a_reply_is_used_and_not_asked_for_again(host, standins):
    standins.script("grok", {"linger": True, "text": "Said in time."})
    spec = "version: 1\nextends: hosted\non_failure: continue\nmodels: {grok: {timeout: 5}}\n"
    host.init(host.file("hasty.yaml", spec))
    host.round()
    assert (len(standins.calls("grok")), host.transcript()[1]["text"]) == (1, "Said in time.")


def test_one_failed_assessment_is_asked_again_on_the_same_snapshot(host, standins):
    standins.script("grok", {}, {"fault": "api-error"})
    host.init(rounds=1)
    host.round(exit_code=5)
    assert "recover" in host.refused("finalize", SYNTHESIS, "--partial", "--reason", "x", exit_code=5)
    assert "needs a reason" in host("recover", "--discard", exit_code=2).stderr
    host("recover", "--discard", "--reason", "it failed")
    assert "closing round" in host.refused("note", "Too late.")
    host("advance")
    assert "claude reply 2" not in standins.calls("grok")[-1].prompt
    assert (host.status()["status"], len(standins.calls())) == ("awaiting-synthesis", 5)
    assert "no attempt awaits" in host("recover", "--accept", exit_code=2).stderr


@pytest.mark.parametrize("peers", [("grok", "claude"), ("codex", "gemini")], ids="-".join)
def test_running_totals_are_counted_once(host, standins, peers):
    """Each call of a stand-in uses 100 and 7 tokens. Codex prints the thread's total, and Claude its cost."""
    settings = config_paths("user", Path())[0]  # as on an enterprise login
    settings.parent.mkdir(parents=True)
    settings.write_text("models: {mine: {id: gemini-cli, price: {input: 0, output: 0}}}")
    aliases = f"{{grok: {{id: {peers[0]}-cli}}, claude: {{id: {peers[1]}-cli}}}}"
    host.init(host.file("peers.yaml", f"version: 1\nextends: hosted\nmodels: {aliases}\n"), rounds=2)
    host.round()
    host.round()
    status = host.status()
    assert [call.resumed is not None for call in standins.calls()] == [False] * 2 + [True] * 4
    assert (status["tokens"]["input"], status["tokens"]["output"], status["cost"]["usd"]) == (600, 42, 0)
