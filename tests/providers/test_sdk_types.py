"""The scripted server and the adapters are both ours. The installed SDKs' own types keep them honest."""

from collections.abc import Iterator

import pydantic
import pytest
from msgspec.structs import replace

from council_flow.records.spec import Model
from council_flow.records.usage import Usage
from tests.providers.calls import BALLOT, call
from tests.support.server import Response

USAGE = Usage(input=900, output=70, cache_read=500, cache_write=300, reasoning=40)


def known_to(kind, body):
    """What is left of a body once the SDK's type has checked it and dropped the fields that it lacks."""

    def whole(value):
        if isinstance(value, dict):
            return {name: whole(item) for name, item in value.items()}
        return [whole(item) for item in value] if isinstance(value, list | Iterator) else value

    adapter = pydantic.TypeAdapter(kind)
    return whole(adapter.validate_python(body))


@pytest.mark.parametrize("name", ["gpt-5", "gpt-5.6"])
def test_openai(server, name):
    import openai
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    server.script = lambda seen: Response("Yes.", usage=USAGE)
    reply = call(Model(f"openai:{name}"), schema=BALLOT, cache_after=(1,))
    body = server.requests[0].body
    assert known_to(CompletionCreateParamsStreaming, body) == body
    with openai.OpenAI() as sdk:
        *chunks, last = sdk.chat.completions.create(**body)
    prompt, output = last.usage.prompt_tokens_details, last.usage.completion_tokens_details
    counts = Usage(last.usage.prompt_tokens, last.usage.completion_tokens, prompt.cached_tokens)
    counts = replace(counts, cache_write=prompt.cache_write_tokens, reasoning=output.reasoning_tokens)
    assert reply.usage == counts == USAGE
    assert reply.text == "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Yes."


def test_anthropic(server):
    import anthropic
    from anthropic.types import OutputConfigParam, TextBlockParam

    server.script = lambda seen: Response("Yes.", usage=USAGE, reasoning="Hmm.")
    # The SDK refuses a limit this high unless the call is streamed.
    reply = call(Model("anthropic:m"), schema=BALLOT, cache_after=(1,), max_output_tokens=32_000)
    body = server.requests[0].body
    parts = body["messages"][0]["content"]
    assert known_to(list[TextBlockParam], parts) == parts
    assert known_to(OutputConfigParam, body["output_config"]) == body["output_config"]
    assert body.pop("stream") is True
    with anthropic.Anthropic() as sdk, sdk.messages.stream(**body) as stream:
        text, usage = stream.get_final_text(), stream.get_final_message().usage
    read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    counts = Usage(usage.input_tokens + read + written, usage.output_tokens, read, written)
    assert reply.usage == replace(counts, reasoning=usage.output_tokens_details.thinking_tokens) == USAGE
    assert reply.text == text == "Yes."
    ours, theirs = (seen.headers for seen in server.requests)
    assert all(ours[name] == theirs[name] for name in ("authorization", "anthropic-version"))


def test_the_sdks_own_streams_lose_what_the_adapters_keep(server):
    """The adapters read events themselves for these reasons. Once this fails, they may not have to."""
    import anthropic
    import openai

    ask = {"model": "m", "messages": [], "max_tokens": 9, "stream": True}
    with openai.OpenAI() as chat, anthropic.Anthropic() as claude:
        server.script = lambda seen: Response("Yes.", stream=False)
        assert list(chat.chat.completions.create(**ask)) == list(claude.messages.create(**ask)) == []
        died = {"error": {"message": "Died"}, "usage": {"prompt_tokens": 10, "completion_tokens": 3}}
        server.script = lambda seen: Response(events=[died])
        with pytest.raises(openai.APIError) as caught:
            list(chat.chat.completions.create(**ask))
        assert caught.value.body == died["error"]


def test_openais_responses(server):
    import openai
    from openai.types.responses import ResponseUsage
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    server.script = lambda seen: Response("Yes.", usage=USAGE)
    reply = call(
        Model("openai:gpt-6-luna", api="responses", reasoning="low"), schema=BALLOT, cache_after=(1,)
    )
    body = server.requests[0].body
    assert known_to(ResponseCreateParamsStreaming, body) == body
    with openai.OpenAI() as sdk:
        theirs = list(sdk.responses.create(**body))[-1].response
    assert ResponseUsage.model_validate(theirs.usage.to_dict()).output_tokens == USAGE.output
    assert (reply.text, reply.usage) == (theirs.output_text, USAGE)
