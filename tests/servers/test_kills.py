"""A retry finds the run that was paid for, at whatever moment the server was killed or the client left."""

import subprocess
import sys
from pathlib import Path

import pytest
from uvicorn.protocols.http.h11_impl import RequestResponseCycle

from council_flow.api.serving import create_if_affordable
from tests.runner.councils import write_spec
from tests.servers.chats import CALLS, CHAT, chat
from tests.support.server import Response
from tests.support.serving import serving, wait_until

UNDELIVERED = Path(".council/serve/requests")


@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_counts_as_delivered_only_once_all_of_it_is_sent(served, monkeypatch, stream):
    send, remembered = RequestResponseCycle.send, []

    async def watched(cycle, message):
        remembered.append(len(list(UNDELIVERED.iterdir())))
        await send(cycle, message)

    monkeypatch.setattr(RequestResponseCycle, "send", watched)
    assert served.client.post(CHAT, json=chat(stream=stream)).status_code == 200
    assert set(remembered) == {1}
    wait_until(lambda: not list(UNDELIVERED.iterdir()))


def test_a_write_that_is_cut_short_does_not_forget_a_failed_run(served, server, monkeypatch):
    server.script = lambda seen: Response(status=400)
    first = served.client.post(CHAT, json=chat())

    def cut_short(path, data):
        path.open("wb").close()
        raise OSError

    monkeypatch.setattr(Path, "write_bytes", cut_short)
    retries = [served.client.post(CHAT, json=chat()) for _ in range(2)]
    assert {retry.headers["x-council-run"] for retry in retries} == {first.headers["x-council-run"]}


def test_a_marked_retry_gets_the_answer_that_was_sent_as_its_client_timed_out(served, server):
    def run_of(retries):
        response = served.client.post(CHAT, json=chat(), headers={"x-stainless-retry-count": retries})
        assert response.status_code == 200
        return response.headers["x-council-run"]

    first, retried, regenerated, retried_again = map(run_of, "0101")
    assert first == retried != regenerated == retried_again
    assert len(server.requests) == 2 * CALLS


def test_a_stop_while_the_event_loop_is_being_made_prints_no_traceback(server):
    program = """
import signal, socket
from council_flow.cli.main import main
socket.socketpair = lambda: signal.raise_signal(signal.SIGTERM)
main()
"""
    arguments = ["serve", "quick", "-m", "openai:gpt-4o-mini", "--daily-usd", "1", "--port", "0", "--no-open"]
    ended = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert ended.returncode == 130
    assert "Traceback" not in ended.stderr


@pytest.mark.parametrize(
    "command", [["serve", "quick", "--port", "0", "--no-open"], ["run", "quick", "Ship?"]]
)
def test_a_stop_just_as_asyncio_takes_over_ctrl_c_prints_no_traceback(server, command):
    program = """
import functools, signal
from council_flow.cli.main import main
install = signal.signal
def install_and_stop(number, handler):
    earlier = install(number, handler)
    if isinstance(handler, functools.partial):  # Only asyncio's handler is one.
        signal.raise_signal(signal.SIGTERM)
    return earlier
signal.signal = install_and_stop
main()
"""
    consent = ["--daily-usd", "1"] if command[0] == "serve" else ["-y"]
    arguments = [*command, "-m", "openai:gpt-4o-mini", *consent]
    ended = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, timeout=60
    )
    assert "Traceback" not in ended.stderr
    assert ended.returncode == 130
    assert not server.requests


def test_a_run_that_was_never_advanced_offers_a_host_no_turn_in_a_skipped_round(server):
    spec = write_spec(
        "ab", [{"id": "look", "lookups": 2}, "two"], models={"a": {"id": "host", "price": None}}
    )
    with serving(spec) as served:
        offer = served.service.offer
        preview = offer.preview(offer.plan(offer.council("c"), "Which queue?"))
        run = create_if_affordable(preview, lambda needs_usd: None)
    assert [turn.id for turn in run.status().host_turns] == ["two.a"]
