"""What each adapter makes of a response with status 200."""

import asyncio
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_flow.limits import REPLY_BYTES
from council_flow.providers.registry import provider_for
from council_flow.records.usage import Usage
from tests.providers.calls import APIS, REQUEST, answered, at, call
from tests.support.server import Response

each_api = pytest.mark.parametrize("api", APIS)
AWKWARD = '{{ x }} {"a": 1} 架构\u2028师\x85\r\n\ndata: [DONE]\n\n\x1b[31m \U0001f600 end'


def chunk(content=None, finish=None, **fields):
    return {"choices": [{"delta": {"content": content}, "finish_reason": finish}], **fields}


@each_api
def test_a_reply_is_streamed_and_counted(server, api):
    pieces = []
    reply = call(at(server, api), on_text=pieces.append)
    (seen,) = server.requests
    assert (seen.api, seen.model, seen.max_tokens, seen.body["stream"]) == (api, "m", 500, True)
    assert (seen.system, seen.prompt) == (REQUEST.system, REQUEST.prompt)
    assert (reply.text, reply.usage, reply.failure) == (seen.text, seen.usage, None)
    assert len(pieces) > 1 and "".join(pieces) == reply.text


@each_api
def test_awkward_text_goes_both_ways_unchanged(server, api):
    server.script = lambda seen: Response(seen.prompt, piece=3)
    assert call(at(server, api), blocks=(AWKWARD,)).text == AWKWARD


@each_api
def test_half_a_surrogate_pair_is_sent_as_a_replacement_mark(server, api):
    server.script = lambda seen: "Half \ud83d"
    assert call(at(server, api), blocks=("Half \ud83d",)).text == "Half \ud83d"
    assert server.requests[0].prompt == "Half \ufffd"


@pytest.mark.parametrize(
    ("api", "frame"),
    [
        ("openai", 'data: {"choices":[{"delta":{"content":"%s"},"finish_reason":"stop"}]}\r\n\r\n'),
        ("ollama", '{"message":{"content":"%s"},"done":true,"done_reason":"stop"}\n'),
    ],
)
def test_unescaped_line_separators_do_not_split_an_event(server, api, frame):
    text = "一\u2028二\x85三"
    assert answered(server, api, Response(events=[(frame % text).encode()])).text == text


@each_api
def test_plain_json_in_answer_to_a_stream_request(server, api):
    reply = answered(server, api, Response("Yes.", stream=False, reasoning="Hmm."))
    assert (reply.text, reply.usage, reply.failure) == ("Yes.", server.requests[0].usage, None)


@pytest.mark.parametrize("stream", [None, False])
def test_content_as_a_list_of_parts(server, stream):
    assert answered(server, "openai", Response("Go ahead.", parts=True, stream=stream)).text == "Go ahead."


def test_a_thinking_part_is_not_the_answer(server):
    parts = [{"type": "thinking", "text": "Hmm."}, {"type": "text", "text": "Yes."}]
    assert answered(server, "openai", Response(events=[chunk(parts, "stop")])).text == "Yes."


@each_api
def test_reasoning_is_recorded_apart_and_never_streamed(server, api):
    server.script = lambda seen: Response("Yes.", reasoning="Private.")
    pieces = []
    reply = call(at(server, api), on_text=pieces.append)
    assert (reply.text, "".join(pieces), reply.raw["reasoning"]) == ("Yes.", "Yes.", "Private.")
    assert pieces[0] == "", "calls that wait for this one's cache entry need not wait for its reasoning"


@each_api
@pytest.mark.parametrize("text", ["", " \n"])
def test_reasoning_with_no_answer_is_a_failure(server, api, text):
    reply = answered(server, api, Response(text, reasoning="Private."))
    assert (reply.failure.kind, reply.failure.billed) == ("empty", True)
    assert "reasoning but no answer" in reply.failure.message
    assert reply.usage == server.requests[0].usage


@each_api
@pytest.mark.parametrize("text", ["Half a sen", ""])
def test_a_cut_off_reply_fails_and_its_cost_counts(server, api, text):
    reply = answered(server, api, Response(text, finish="length", usage=Usage(20, 500)))
    assert (reply.failure.kind, reply.failure.retry, reply.text) == ("truncated", False, text)
    assert "500 tokens" in reply.failure.message and "max_output_tokens" in reply.failure.help
    assert reply.usage == Usage(20, 500)


@pytest.mark.parametrize(
    ("api", "finish", "kind"),
    [
        ("openai", "content_filter", "refused"),
        ("openai", "tool_calls", "protocol"),
        ("openai", "error", "incomplete"),
        ("gemini", "content_filter: RECITATION", "refused"),
        ("gemini", "SAFETY", "refused"),
        ("gemini", "MAX_TOKENS", "truncated"),
        ("gemini", "OTHER", "incomplete"),
        ("gemini", "STOP", None),
        ("anthropic", "stop_sequence", None),
        ("anthropic", "model_context_window_exceeded", "overflow"),
        ("anthropic", "refusal", "refused"),
        ("anthropic", "schema_enforcement_failed", "incomplete"),
        ("anthropic", "tool_use", "protocol"),
        ("anthropic", "pause_turn", "protocol"),
        ("ollama", "unload", "incomplete"),
    ],
)
def test_finish_reasons(server, api, finish, kind):
    reply = answered(server, api, Response("Text.", finish=finish))
    assert (reply.failure and reply.failure.kind) == kind
    assert reply.usage == server.requests[0].usage


def test_a_refusal_field_gives_the_models_words(server):
    choice = {"message": {"content": None, "refusal": "I cannot help."}, "finish_reason": "stop"}
    failure = answered(server, "openai", Response(error={"choices": [choice]}, stream=False)).failure
    assert (failure.kind, failure.retry) == ("refused", False)
    assert "I cannot help." in failure.message


@each_api
@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (Response("Half", finish=None), "incomplete"),
        (Response("Half", drop=True), "network"),
        (Response("Half", error="The engine died."), "server"),
    ],
)
def test_a_stream_that_stops_early_is_billed_at_an_unknown_cost(server, api, response, kind):
    reply = answered(server, api, response)
    assert (reply.failure.kind, reply.failure.retry, reply.failure.billed) == (kind, True, True)
    assert (reply.text, reply.usage) == ("Half", None)


@each_api
def test_an_error_as_the_body_of_a_200(server, api):
    failure = answered(server, api, Response(error="The engine died.", stream=False)).failure
    assert (failure.kind, failure.billed) == ("server", True)
    assert "The engine died." in failure.message


@pytest.mark.parametrize(
    ("api", "error", "kind", "retry"),
    [
        ("openrouter", {"code": 402, "message": "No credit"}, "quota", False),
        ("openrouter", {"code": 429, "message": "Slow down"}, "rate-limit", True),
        ("openai", {"type": "insufficient_quota", "message": "No credit"}, "quota", False),
        ("anthropic", {"type": "overloaded_error", "message": "Overloaded"}, "server", True),
        ("anthropic", {"type": "invalid_request_error", "message": "Bad"}, "bad-request", False),
    ],
)
def test_an_error_event_is_judged_by_its_own_code(server, api, error, kind, retry):
    failure = answered(server, api, Response("Half", error={"error": error})).failure
    assert (failure.kind, failure.retry, failure.billed) == (kind, retry, True)


def test_an_error_event_outlives_a_broken_connection(server):
    events = [chunk("Half"), {"error": {"code": 402, "message": "No credit"}}]
    assert answered(server, "openrouter", Response(events=events, drop=True)).failure.kind == "quota"


COUNTS = {"prompt_tokens": 10, "completion_tokens": 3}


@pytest.mark.parametrize(
    ("events", "usage"),
    [
        ([chunk("a", usage=COUNTS)], None),
        ([chunk("a", usage=COUNTS), chunk("b", "stop")], None),
        ([chunk("a", usage=COUNTS), chunk(finish="stop")], Usage(10, 3)),
        ([chunk("a"), {"choices": [], "usage": COUNTS}], Usage(10, 3)),
        ([chunk("a"), {"error": {"message": "Died"}, "usage": COUNTS}], Usage(10, 3)),
    ],
)
def test_only_final_counts_are_believed(server, events, usage):
    assert answered(server, "openai", Response(events=events)).usage == usage


@pytest.mark.parametrize(
    ("api", "counts", "usage"),
    [
        ("openai", Usage(100, 50, 60, 30, 20), Usage(100, 50, 60, 30, 20)),
        ("anthropic", Usage(100, 50, 60, 30, 20), Usage(100, 50, 60, 30, 20)),
        ("openrouter", {**COUNTS, "cost": 0.25}, Usage(10, 3, usd=0.25)),
        (
            "openrouter",
            {**COUNTS, "cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}},
            Usage(10, 3, usd=1.25),
        ),
        (
            "xai",
            {
                **COUNTS,
                "total_tokens": 53,
                "completion_tokens_details": {"reasoning_tokens": 40},
                "cost_in_usd_ticks": 5 * 10**9,
            },
            Usage(10, 43, reasoning=40, usd=0.5),
        ),
        ("gemini", {**COUNTS, "total_tokens": 53}, Usage(10, 43, reasoning=40)),
        ("openai", {**COUNTS, "prompt_tokens_details": None, "cost": -1}, Usage(10, 3)),
        ("openai", {"prompt_tokens": 0, "completion_tokens": 0}, None),
        ("openai", {"prompt_tokens": 10}, None),
        *((api, False, None) for api in APIS),
    ],
)
def test_usage_is_normalised(server, api, counts, usage):
    reply = answered(server, api, Response("Yes.", usage=counts))
    assert (reply.usage, reply.failure) == (usage, None)


def test_a_finished_answer_survives_a_connection_that_breaks_before_the_usage(server):
    reply = answered(server, "openai", Response(events=[chunk("Yes.", "stop")], drop=True))
    assert (reply.text, reply.usage, reply.failure) == ("Yes.", None, None)


def test_a_finished_answer_does_not_wait_for_a_stream_left_open(server):
    response = Response(events=[chunk("Yes.", "stop"), "[DONE]"], pause=threading.Event())
    reply = answered(server, "openai", response)
    assert (reply.text, reply.failure) == ("Yes.", None)


def test_comments_and_chunks_without_choices_are_passed_over(server):
    events = [b": PROCESSING\n\n", {"prompt_filter_results": []}, {"choices": None}, chunk("Yes.", "stop")]
    reply = answered(server, "openai", Response(events=events))
    assert (reply.text, reply.failure) == ("Yes.", None)


def test_unknown_anthropic_events_and_blocks_are_passed_over(server):
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}},
        {"type": "novelty", "text": "No."},
        {"type": "content_block_start", "content_block": {"type": "summary", "text": "No."}},
        {"type": "content_block_start", "content_block": {"type": "text", "text": "Yes."}},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"input_tokens": None, "output_tokens": 4},
        },
    ]
    reply = answered(server, "anthropic", Response(events=events))
    assert (reply.text, reply.usage, reply.failure) == ("Yes.", Usage(9, 4), None)


@each_api
def test_a_web_page_is_not_a_reply(server, api):
    failure = answered(server, api, Response(error=b"<html>Sign in to the Wi-Fi</html>")).failure
    assert (failure.kind, failure.retry) == ("protocol", False)
    assert "Sign in to the Wi-Fi" in failure.message and "base_url" in failure.help


@each_api
def test_a_stream_cut_inside_an_event_can_be_tried_again(server, api):
    torn = b'{"message": {"cont' if api == "ollama" else b'data: {"choices": [{"del\n\n'
    assert answered(server, api, Response(events=[torn])).failure.retry


@each_api
@pytest.mark.parametrize("stream", [None, False])
def test_the_reply_limit_counts_bytes(server, api, stream):
    text = "é" * (REPLY_BYTES // 2)
    assert answered(server, api, Response(text, piece=50_000, stream=stream)).text == text
    failure = answered(server, api, Response(text + "!", piece=50_000, stream=stream)).failure
    assert (failure.kind, failure.retry, failure.billed) == ("overflow", False, True)
    assert "1 MiB" in failure.message


@each_api
def test_a_line_that_never_ends_is_not_read_to_its_end(server, api):
    endless = Response(events=[b"data: " + b"x" * (9 * REPLY_BYTES)], pause=threading.Event())
    assert answered(server, api, endless).failure.kind == "overflow"


@each_api
def test_cancelling_a_call_leaves_the_provider_usable(server, api):
    server.script = lambda seen: Response("Half", pause=threading.Event())

    async def main():
        provider, speaking = provider_for(at(server, api)), asyncio.Event()
        task = asyncio.create_task(provider.complete(REQUEST, lambda text: speaking.set()))
        await speaking.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        server.script = lambda seen: "Whole."
        reply = await provider.complete(REQUEST, lambda text: None)
        await provider.aclose()
        return reply

    assert asyncio.run(main()).text == "Whole."


def test_the_client_does_not_limit_concurrency(server):
    everyone = threading.Barrier(120, timeout=30)
    server.script = lambda seen: f"Number {everyone.wait()}."

    async def main():
        provider = provider_for(at(server, "openai"))
        replies = await asyncio.gather(*(provider.complete(REQUEST, lambda text: None) for _ in range(120)))
        await provider.aclose()
        return replies

    assert len({reply.text for reply in asyncio.run(main())}) == server.peak_concurrency == 120


NAMES = (
    "choices delta message content finish_reason usage prompt_tokens completion_tokens error type text "
    "message_start message_delta content_block_delta stop_reason output_tokens done eval_count code stop"
)
FIELDS = st.sampled_from(NAMES.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | FIELDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=10,
)


@each_api
@settings(max_examples=40)
@given(values=st.lists(JSON, min_size=1, max_size=3), status=st.sampled_from([200, 200, 400, 429]))
def test_any_json_from_a_server_gives_a_reply_or_a_failure(server, api, values, status):
    events = [json.dumps(value) for value in values]
    response = Response(events=events) if status == 200 else Response(status=status, error=events[0].encode())
    reply = answered(server, api, response)
    assert reply.failure or reply.text.strip()
    json.dumps(reply.raw, allow_nan=False)
