"""`--to events` when its reader is slow or gone, or the user interrupts it."""

import json
import signal
import subprocess
import sys
import threading
import time

import pytest

import council_flow as cf
from tests.runner.councils import TOPIC, faults, write_spec
from tests.support.server import Response


def printing():
    spec = write_spec("ab", ["one"])
    command = ["-m", "council_flow", "run", spec, TOPIC, "--run-dir", "run", "-y", "--to", "events"]
    return subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_full_pipe_holds_up_no_call_and_loses_no_event(server):
    long_reply = "Queue the work. " * 10_000
    faults(server, a=Response(text=long_reply, piece=4000), b=Response(delay=0.2))
    with printing() as process:
        chair_was_called = eventually(lambda: len(server.requests) >= 3)
        events = [json.loads(line) for line in process.communicate()[0].splitlines()]
    assert chair_was_called and events[-1]["type"] == "finished"
    pieces = [event["text"] for event in events if event["type"] == "text" and event["turn"] == "one.a"]
    assert "".join(pieces) == long_reply


def test_a_reader_that_leaves_costs_no_reply(server):
    with printing() as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert cf.open_run("run").status().status == "complete"


@pytest.mark.skipif(sys.platform == "win32", reason="a child cannot be sent SIGINT")
def test_an_interrupt_ends_the_stream_with_one_stop(server):
    faults(server, z=Response(hold=threading.Event()))
    with printing() as process:
        assert eventually(lambda: len(server.requests) == 3)
        process.send_signal(signal.SIGINT)
        events = [json.loads(line) for line in process.communicate()[0].splitlines()]
    assert process.returncode == 130
    assert [event for event in events if event["type"] == "stopped"] == [events[-1]]
    numbers = [event["seq"] for event in events if "seq" in event]
    assert numbers == list(range(1, len(numbers) + 1))
