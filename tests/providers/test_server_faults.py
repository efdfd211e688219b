"""Whole councils against servers that refuse part of a request, or answer in unusual ways."""

import json
import threading

import pytest
from msgspec.structs import replace

from council_flow.records.usage import Usage
from tests.providers.calls import BALLOT, REQUEST, at, calls, run, write_spec
from tests.support.server import Response

SEATS_AND_CHAIR = 5
ONE_SEAT = {"spec": {"personas": {"a": {}}, "rounds": [{"id": "talk"}]}}
PRICE = {"input": 2, "output": 10}


@pytest.fixture
def hold(council, server, project, monkeypatch):
    """Hold a `quick` council, one call at a time, and return the command's result."""
    monkeypatch.setattr("council_flow.runner.retry.FIRST_WAIT", 0.001)

    def held(script, id="openai:m", *flags, spec=None, **model):
        server.script = script
        settings = {"base_url": server.url, "price": PRICE, "concurrency": 1, **model}
        return run(council, write_spec(project, spec, id=id, **settings), *flags)

    return held


def refused(server):
    return [seen for seen in server.requests if seen.text is None]


def completed(result):
    assert result.exit_code == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["status"] == "complete"
    return report


def failures(project):
    events = map(json.loads, (project / "run" / "journal.jsonl").read_text().splitlines())
    return [event["failure"] for event in events if "failure" in event]


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def sends(word):
    return lambda seen: f'"{word}"' in json.dumps(seen.body)


@pytest.mark.parametrize(
    ("model", "offends", "refusal"),
    [
        *(
            (
                {"id": f"{api}:m"},
                lambda seen: seen.body["stream"],
                "Your organization must be verified to stream.",
            )
            for api in ("openai", "anthropic", "ollama")
        ),
        ({"api": "responses"}, lambda seen: seen.body["stream"], error("Unsupported value.", param="stream")),
        ({}, sends("stream_options"), "stream_options is not allowed when you stream"),
        ({}, lambda seen: seen.system, "Unsupported value: 'messages[0].role' does not support 'system'."),
        ({"reasoning": "low"}, sends("reasoning_effort"), "Unrecognized request argument: reasoning_effort"),
        ({"id": "ollama:m", "reasoning": "high"}, sends("think"), '"m" does not support thinking'),
        ({"id": "anthropic:m"}, sends("cache_control"), "cache_control: Extra inputs are not permitted"),
        ({"id": "openrouter:m"}, sends("plugins"), "Unknown field: plugins"),
        ({}, lambda seen: seen.api == "openai", "This model is only supported in v1/responses."),
    ],
)
def test_a_part_that_the_server_cannot_take_is_refused_once(hold, server, model, offends, refusal):
    completed(hold(lambda seen: Response(status=400, error=refusal) if offends(seen) else None, **model))
    assert len(refused(server)) == 1
    assert len(server.requests) == SEATS_AND_CHAIR + 1


def test_several_refusals_use_up_no_attempts(hold, server):
    def script(seen):
        for word in ("stream_options", "response_format", "reasoning_effort"):
            if word in seen.body:
                return Response(status=400, error=f"{word} is not supported")
        return Response(status=400, error="streaming is off") if seen.body["stream"] else answers[seen.prompt]

    completed(hold(None))
    answers = {seen.prompt: seen.text for seen in server.requests}
    server.requests.clear()
    completed(hold(script, "openai:m", "--run-dir", "again", reasoning="low"))
    assert len(refused(server)) == 4


def test_a_model_that_cannot_stop_reasoning_is_asked_for_little(hold, server):
    refusal = Response(status=400, error="'reasoning_effort' does not support 'none' with this model.")
    completed(
        hold(lambda seen: refusal if seen.body["reasoning_effort"] == "none" else None, reasoning="none")
    )
    assert [seen.body["reasoning_effort"] for seen in server.requests] == ["none"] + ["low"] * SEATS_AND_CHAIR


def test_a_system_prompt_that_is_refused_goes_before_the_prompt(server):
    server.script = lambda seen: Response(status=400, error="No system role.") if seen.system else None
    calls(at(server, "openai"), REQUEST, REQUEST)
    assert server.requests[1].prompt == f"{REQUEST.system}\n\n{REQUEST.prompt}"


@pytest.mark.parametrize(
    ("api", "refusal"),
    [
        ("openai", "This model writes at most 1,000 tokens"),
        ("openai", "max_tokens is too large: {}. This model supports at most 1000 completion tokens."),
        ("openai", "Invalid max_tokens value, the valid range of max_tokens is [1, 1000]"),
        (
            "openai",
            "`max_tokens` must be less than or equal to `1000`, which is less than the `context_window`",
        ),
        ("gemini", "maxOutputTokens of {} but the supported range is from 1 (inclusive) to 1001 (exclusive)"),
        ("anthropic", "max_tokens: {} > 1000, which is the maximum number of output tokens for m-1106"),
    ],
)
def test_a_token_limit_that_the_user_never_set_gives_way(hold, server, api, refusal):
    def script(seen):
        return Response(status=400, error=refusal.format(seen.max_tokens)) if seen.max_tokens > 1000 else None

    completed(hold(script, f"{api}:m-1106"))
    assert [seen.max_tokens for seen in server.requests[1:]] == [1000] * SEATS_AND_CHAIR


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        (400, "The maximum context length is 8192 tokens. You requested {total} (7192 in, {limit} out)."),
        (400, "input length and `max_tokens` exceed context limit: 7192 + {limit} > 8192"),
        (413, "Request too large on tokens per minute (TPM): Limit 8192, Requested {total}."),
    ],
)
def test_such_a_limit_also_gives_way_to_the_prompt_beside_it(hold, server, status, refusal):
    def script(seen):
        reason = refusal.format(limit=seen.max_tokens, total=7192 + seen.max_tokens)
        return Response(status=status, error=reason) if seen.max_tokens > 1000 else None

    completed(hold(script))
    assert [seen.max_tokens for seen in server.requests if seen.text] == [1000] * SEATS_AND_CHAIR


def test_a_token_limit_that_the_user_set_stands(hold, server):
    refusal = Response(status=400, error="This model writes at most 1,000 tokens")
    result = hold(lambda seen: refusal, max_output_tokens=2000)
    assert (result.exit_code, {seen.max_tokens for seen in server.requests}) == (1, {2000})
    assert "lower the model's `max_output_tokens` to 1000" in result.stderr


def test_a_reply_cut_off_at_the_models_largest_output_is_not_bought_again(hold, server):
    def script(seen):
        if seen.max_tokens > 1000:
            return Response(status=400, error="This model writes at most 1,000 tokens")
        return Response(finish="length")

    result = hold(script)
    paid = [seen.prompt for seen in server.requests if seen.text]
    assert len(paid) == len(set(paid)) > 0 and "limit of 1,000 tokens" in result.stderr


def test_a_schema_that_is_too_large_goes_in_words(hold, server):
    completed(hold(None, "anthropic:m"))
    chair = server.requests[-1]
    refusal = Response(status=400, error="The compiled grammar is too large, which would be slow.")
    server.requests.clear()

    def script(seen):
        return None if seen.prompt != chair.prompt else refusal if seen.schema else chair.text

    completed(hold(script, "anthropic:m", "--run-dir", "again"))
    assert [bool(seen.schema) for seen in server.requests[-2:]] == [True, False]


def test_other_schemas_are_still_sent_after_that(server):
    refusal = Response(status=400, error="Invalid schema for response_format 'reply': too many values.")
    server.script = lambda seen: refusal if "ranking" in str(seen.schema) else None
    large, small = replace(REQUEST, schema=BALLOT), replace(REQUEST, schema={"type": "string"})
    calls(at(server, "openai"), large, large, small)
    assert [bool(seen.schema) for seen in server.requests] == [True, False, True]


def test_json_that_the_server_found_invalid_is_asked_for_again(hold, server):
    slip = error("Failed to validate JSON.", code="json_validate_failed", failed_generation="context window")
    completed(hold(lambda seen: Response(status=400, error=slip) if len(server.requests) == 1 else None))
    assert server.requests[0].body == server.requests[1].body


@pytest.mark.parametrize("id", ["openai:m", "anthropic:m"])
@pytest.mark.parametrize("label", ["text/plain", "application/json"])
def test_a_mislabelled_stream_is_read(hold, server, id, label):
    assert completed(hold(lambda seen: Response(headers={"Content-Type": label}), id))["cost"]["usd"] > 0
    assert len(server.requests) == SEATS_AND_CHAIR


@pytest.mark.parametrize(
    ("api", "status", "body", "kind", "advice"),
    [
        ("openrouter", 429, "Rate limit exceeded: free-models-per-day.", "quota", "resets"),
        ("openai", 429, "Limit reached on tokens per day (TPD). Try again in 47m3s.", "quota", "resets"),
        ("anthropic", 400, "You have reached your specified API usage limits.", "quota", "raise the limit"),
        ("openrouter", 403, "Key limit exceeded (total limit).", "quota", "raise the limit"),
        (
            "openrouter",
            403,
            error("m requires moderation.", metadata={"flagged_input": "credit limit exceeded"}),
            "refused",
            "reword",
        ),
        (
            "openai",
            413,
            "Request too large on tokens per minute: Limit 600, Requested 9000",
            "plan-limit",
            "plan",
        ),
        (
            "openai",
            429,
            "Request too large on tokens per min: Limit 600, Requested 9000",
            "plan-limit",
            "plan",
        ),
        (
            "anthropic",
            400,
            "This key needs the anthropic-workspace-id header.",
            "bad-request",
            "WORKSPACE_ID",
        ),
    ],
)
def test_a_refusal_that_waiting_cannot_cure_is_final(hold, server, project, api, status, body, kind, advice):
    result = hold(lambda seen: Response(status=status, error=body), f"{api}:m")
    assert result.exit_code == 1 and advice in result.stderr
    assert {(failure["kind"], failure["billed"]) for failure in failures(project)} == {(kind, False)}
    assert len({seen.prompt for seen in server.requests}) == len(server.requests)


def test_a_daily_allowance_that_frees_up_in_seconds_is_waited_for(hold, server):
    soon = Response(status=429, error="Limit reached on tokens per day (TPD). Try again in 1.5s.")
    completed(hold(lambda seen: soon if len(server.requests) == 1 else None))


def test_a_finished_reply_is_kept_when_the_timeout_ends_before_its_usage(hold, server):
    late = Response(events=said(ANSWER), pause=threading.Event())
    completed(hold(lambda seen: None if seen.schema else late, "openai:m", timeout=2, **ONE_SEAT))
    assert len(server.requests) == 2 and "Public." in server.requests[-1].prompt


@pytest.mark.parametrize(
    ("category", "text", "billed"),
    [("cyber", "", False), (None, "", False), ("bio", "", True), ("cyber", "Half an answer", True)],
)
def test_anthropics_refusal_shows_its_category_and_costs_what_is_billed(hold, category, text, billed):
    ending = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "category": category}}
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 9000}}},
        {"type": "content_block_start", "content_block": {"type": "text", "text": text}},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": len(text)}},
    ]
    result = hold(lambda seen: Response(events=events), "anthropic:m")
    cost = json.loads(result.stdout)["cost"]
    assert f"category {category or 'none'}" in result.stderr
    assert (cost["usd"] > 0, cost["held_usd"]) == (billed, 0)


def test_a_reply_that_ollamas_smaller_window_cut_off_names_the_window(hold, server):
    result = hold(lambda seen: Response(finish="length", usage=Usage(1900, 148)), "ollama:m")
    assert "window of 2,048 tokens" in result.stderr and "max_output_tokens" not in result.stderr
    assert len({seen.prompt for seen in server.requests}) == len(server.requests)


def said(*deltas):
    return [{"choices": [{"delta": d}]} for d in deltas] + [{"choices": [{"finish_reason": "stop"}]}]


ANSWER = {"content": "Public."}


@pytest.mark.parametrize(
    ("api", "events"),
    [
        ("chat", said({"reasoning": "PRIVATE"}, ANSWER)),
        ("chat", said({"reasoning_details": [{"type": "reasoning.text", "text": "PRIVATE"}]}, ANSWER)),
        ("chat", said({"content": [{"type": "text", "text": "PRIVATE", "thought": True}]}, ANSWER)),
        ("chat", said({"content": "PRIVATE", "extra_content": {"google": {"thought": True}}}, ANSWER)),
        (
            "responses",
            [
                {"type": "response.reasoning_summary_text.delta", "delta": "PRIVATE"},
                {"type": "response.output_item.added", "item": {"type": "message", "phase": "commentary"}},
                {"type": "response.output_text.delta", "delta": "PRIVATE"},
                {"type": "response.output_item.added", "item": {"type": "message", "phase": "final_answer"}},
                {"type": "response.output_text.delta", "delta": "Public."},
                {"type": "response.completed", "response": {"status": "completed"}},
            ],
        ),
    ],
)
def test_reasoning_that_a_server_marks_never_reaches_the_text(hold, server, api, events):
    result = hold(lambda seen: None if seen.schema else Response(events=events), api=api, **ONE_SEAT)
    assert "Public." in server.requests[-1].prompt
    assert "PRIVATE" not in server.requests[-1].prompt + result.stdout


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_an_option_with_a_quotation_mark_comes_back_as_typed(council, server, project, api):
    refusal = Response(status=400, error='Invalid schema: " is not allowed in string literals.')

    def enums(value):
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        own = value.get("enum", []) if isinstance(value, dict) else []
        return [*own, *(found for item in inner for found in enums(item))]

    server.script = lambda seen: refusal if "\\" in json.dumps(enums(seen.schema)) else None
    options = ['the 27" screen', "the 27' screen", "C:\\temp"]
    flags = [flag for option in options for flag in ("--option", option)]
    verdict = completed(run(council, write_spec(project, id="openai:m", api=api), *flags))["verdict"]
    assert (verdict["choice"], refused(server)) == (options[0], [])
    assert {choice for choice, votes in verdict["tally"].items() if votes} == {options[0]}
