"""`timeout` counts silence: a reply that is still arriving is neither cut off nor bought again."""

import asyncio
import json
import os
import sys
import time

import pytest
from msgspec.structs import replace

from council_flow.providers import silence
from council_flow.providers.agents import process
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model
from tests.providers.calls import REQUEST, run, write_spec
from tests.support import server as scripted
from tests.support.server import Response

ONE_SEAT = {"personas": {"a": {}}, "rounds": [{"id": "talk"}], "output": {"format": "prose"}}
TIMEOUT = 1


def trickle(monkeypatch, frames):
    """Make the server send these frames slowly before its first answer, for longer than the timeout."""
    stream = scripted._Handler.stream

    def slow_stream(handler, api, seen, response, error):
        if len(handler.owner.requests) > 1:
            return stream(handler, api, seen, response, error)
        headers = {"Content-Type": api.content_type, "Transfer-Encoding": "chunked"}
        handler.wfile.write(handler.head(response, headers))
        for frame in frames:
            handler.wfile.write(scripted._chunk(api, [frame]))
            time.sleep(TIMEOUT / 10)
        events = [*api.opening(seen, response, [seen.text]), *api.closing(seen, response)]
        return scripted._chunk(api, events) + b"0\r\n\r\n"

    monkeypatch.setattr(scripted._Handler, "stream", slow_stream)


def hold(council, server, project, provider):
    spec = write_spec(project, ONE_SEAT, id=f"{provider}:m", base_url=server.url, timeout=TIMEOUT)
    return json.loads(run(council, spec).stdout)


@pytest.mark.parametrize(
    ("provider", "frame"),
    [
        ("openai", {"choices": [{"delta": {"content": "More. "}}]}),
        ("ollama", {"message": {"thinking": "Hmm. "}}),
    ],
)
def test_a_reply_that_is_being_written_outlasts_the_timeout(
    council, server, project, monkeypatch, provider, frame
):
    monkeypatch.setattr(silence, "KEEP_ALIVE_TIMEOUTS", 1)
    trickle(monkeypatch, [frame] * 15)
    assert (hold(council, server, project, provider)["status"], len(server.requests)) == ("complete", 2)


@pytest.mark.parametrize(("timeouts", "requests"), [(12, 2), (1, 3)])
def test_keep_alives_hold_a_call_but_not_for_ever(council, server, project, monkeypatch, timeouts, requests):
    monkeypatch.setattr(silence, "KEEP_ALIVE_TIMEOUTS", timeouts)
    trickle(monkeypatch, [b": still here\n\n"] * 20)
    assert (hold(council, server, project, "anthropic")["status"], len(server.requests)) == (
        "complete",
        requests,
    )


def test_what_is_written_unseen_gets_time_by_its_limit():
    def allowed(model_id, **settings):
        return provider_for(Model(model_id, **settings)).allowed_silence(
            replace(REQUEST, max_output_tokens=35_000)
        )

    assert allowed("openai:gpt-4o") == 300
    assert allowed("openai:gpt-6-luna") == allowed("openai:gpt-4o", stream=False) == 1000
    assert allowed("openai:gpt-6-luna", timeout=20) == 20


def test_a_programs_output_is_a_sign_of_life(project):
    program = "import time\nfor n in range(15): print(n, flush=True); time.sleep(0.1)"

    async def main():
        heartbeat = silence.Heartbeat()
        async with heartbeat.timeout(TIMEOUT):
            argv = (sys.executable, "-Sc", program)
            return await process.run(
                argv, env=os.environ, cwd=project, folder=project, on_output=heartbeat.keep_alive
            )

    assert asyncio.run(main()).exit_code == 0


def test_a_model_that_refuses_to_stop_reasoning_gets_room_for_it(council, server, project):
    refusal = Response(status=400, error="reasoning_effort does not support 'none'.")
    server.script = lambda seen: refusal if seen.body["reasoning_effort"] == "none" else None
    assert run(council, write_spec(project, ONE_SEAT, id="openai:m", reasoning="none")).exit_code == 0
    refused, retried, _chair = server.requests
    assert retried.max_tokens == refused.max_tokens + 8000
