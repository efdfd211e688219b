"""A crowded server sends its answers first, and still writes every run's files."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import council_flow as cf
from council_flow.runner import backlog
from tests.servers.chats import CHAT, chat, runs, write_pair
from tests.support.server import Response
from tests.support.serving import serving, wait_until

RUNS = Path(".council/runs")
CHATS = 3


@pytest.fixture(autouse=True)
def small_crowd(monkeypatch):
    write_pair()
    monkeypatch.setattr(backlog, "CROWD", CHATS - 1)
    monkeypatch.setattr(backlog, "DELAY_SECONDS", 600)


def ask_together(served, server):
    """Have all the chats under way at once, and wait for their answers."""
    release = threading.Event()
    server.script = lambda seen: Response(hold=release)
    with ThreadPoolExecutor(CHATS) as threads:
        asked = [threads.submit(served.client.post, CHAT, json=chat(f"Queue {n}?")) for n in range(CHATS)]
        wait_until(lambda: len(server.requests) == 2 * CHATS)
        release.set()
    assert [answer.result().status_code for answer in asked] == [200] * CHATS


def reports():
    return list(RUNS.glob("*/report.html"))


def test_the_answers_come_before_the_reports_which_a_shutdown_still_writes(server, council):
    with serving("pair") as served:
        ask_together(served, server)
        assert not reports()
        assert council("runs").stdout.count("pair, complete") == CHATS
    for name in runs():
        result = cf.open_run(RUNS / name).status()
        assert (RUNS / name / "report.html").read_text() == result.rendered("html")
        assert json.loads((RUNS / name / "result.json").read_text())["status"] == "complete"


def test_the_reports_follow_while_the_server_is_up(server, monkeypatch):
    monkeypatch.setattr(backlog, "DELAY_SECONDS", 0.01)
    with serving("pair") as served:
        ask_together(served, server)
        wait_until(lambda: len(reports()) == CHATS)


def test_a_run_that_is_deleted_meanwhile_stays_deleted_and_holds_up_no_other(server):
    with serving("pair") as served:
        ask_together(served, server)
        shutil.rmtree(RUNS / runs()[0])
    assert len(runs()) == len(reports()) == CHATS - 1


def test_a_lone_chat_has_its_report_by_the_time_of_its_answer(server):
    with serving("pair") as served:
        assert served.client.post(CHAT, json=chat()).status_code == 200
        assert len(reports()) == 1
