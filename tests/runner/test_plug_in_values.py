"""A plug-in that passes on an SDK's loose values loses no reply, and leaves a journal that opens."""

import pytest

import council_flow as cf
from council_flow.runner import pool
from tests.runner.councils import TOPIC, write_spec


@pytest.fixture
def run_with(server, monkeypatch):
    def run(reply):
        class Acme(cf.Provider):
            async def complete(self, request, on_text):
                return reply

        monkeypatch.setattr(pool, "provider_for", Acme)
        spec = cf.load_spec(write_spec("a", ["one"], output={"chair": False}))
        cf.run(cf.compile_spec(spec, TOPIC), confirm=True, run_dir="run")
        return cf.open_run("run").status()

    return run


@pytest.mark.parametrize(
    ("usage", "is_known"),
    [
        (cf.Usage(input=3, output=4, cache_read=None), True),
        (cf.Usage(input=3.0, output="4"), True),
        (cf.Usage(input=None, output=None), False),
        (cf.Usage(input=3.5, output=4), False),
    ],
)
def test_a_reply_with_loose_counts_is_kept(run_with, usage, is_known):
    result = run_with(cf.Reply("Move it.", usage))
    assert (result.answer["text"], result.cost["known"]) == ("Move it.", is_known)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (cf.Reply(None, cf.Usage(input=3, output=4)), "held no answer"),
        (cf.Reply(failure=cf.Failure("auth", "Bad key", retry=None)), "Bad key"),
        (cf.Reply(["Move it."]), "Expected `str`"),
    ],
)
def test_a_loose_failure_fails_its_turn_alone(run_with, reply, reason):
    result = run_with(reply)
    assert result.status == "failed" and reason in result.reason
