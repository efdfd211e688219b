"""Sending one request to a provider, and deciding whether what came back is a reply or a failure."""

from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from council_flow import limits
from council_flow.cost.bounds import highest_limit
from council_flow.cost.budget import costs_money
from council_flow.errors import CouncilError, UsageError
from council_flow.journal.format import from_stored, to_stored
from council_flow.prompting.render import RenderedPrompt
from council_flow.providers.base import Provider, Recoverable, Reply, Request
from council_flow.records.usage import Failure, Usage
from council_flow.replies.packaging import answer_text
from council_flow.text import byte_size

T = TypeVar("T")


async def complete(provider: Provider, request: Request, on_text: Callable[[str], None]) -> Reply:
    """Send a request, and turn a timeout or a provider's exception into a failed reply.

    The timeout limits the provider's silence, and not the whole call. `on_text` gets the text as it streams
    in. A `CouncilError` other than a `UsageError` is raised, and not turned into a reply.
    """
    seconds = provider.allowed_silence(request)
    try:
        async with request.heartbeat.timeout(seconds):
            reply = await provider.complete(request, on_text)
        if isinstance(reply, Reply):
            return _storable(reply)
        failure = Failure("protocol", f"the provider returned {type(reply).__name__}, and not a Reply")
    except TimeoutError:
        failure = Failure(
            "timeout", f"no more of the reply within {seconds:g} s", "raise the model's timeout", retry=True
        )
    except CouncilError as error:
        if not isinstance(error, UsageError):
            raise
        failure = Failure("bad-request", error.message, error.help)
    except Exception as error:  # A plug-in's bug must not cost the other seats their replies.
        failure = Failure("protocol", f"the provider raised {type(error).__name__}: {error}")
    return Reply(failure=failure)


def _storable(reply: Reply) -> Reply:
    """Give a reply's fields their declared types, since the run could not read any others back.

    A plug-in often passes on an SDK's values, where `None` stands for no text or for an unknown count.
    Raises `ValueError` for a text or a failure that has some other type.
    """
    usage = reply.usage
    if usage and usage.usd is None and (usage.input is None or usage.output is None):
        usage = None
    try:
        usage = usage and _retyped(Usage, usage)
    except ValueError:
        usage = None  # The reply is kept, and the call counts at its worst case.
    failure = reply.failure and _retyped(Failure, reply.failure)
    return replace(reply, text=from_stored(str, reply.text or ""), usage=usage, failure=failure)


def _retyped(kind: type[T], record: T) -> T:
    """Read a record back as it would be stored, with its default for each field that holds `None`."""
    given = {name: value for name, value in to_stored(record).items() if value is not None}
    return from_stored(kind, given)


def final_at_highest_limit(prompt: RenderedPrompt, request: Request, reply: Reply) -> Reply:
    """Turn a paid reply's `truncated` failure into `overflow` if its token limit can grow no more.

    That rules out a retry. Any other reply is returned unchanged, and so is that of a model with its own
    `max_output_tokens`.
    """
    model, failure = prompt.model, reply.failure
    if not (failure and failure.kind == "truncated" and costs_money(model)) or model.max_output_tokens:
        return reply
    if request.max_output_tokens < highest_limit(prompt):
        return reply
    fix = "ask for fewer words, lower --reasoning, or choose another model"
    return replace(reply, failure=replace(failure, kind="overflow", help=fix))


def captured_after_timeout(provider: Provider, request: Request, reply: Reply) -> Reply:
    """Replace a timeout by the whole reply, if a program wrote one and then hung."""
    if reply.failure and reply.failure.kind == "timeout" and isinstance(provider, Recoverable):
        captured = provider.captured(request)
        if captured and not captured.failure:
            return captured
    return reply


def checked_reply(reply: Reply) -> Reply:
    """Return the reply, with a failure added if it holds no answer or is past the size limit.

    A reply that has already failed is returned unchanged. Of the two new failures, only the empty reply's
    allows a retry.
    """
    if reply.failure:
        return reply
    if byte_size(reply.text) > limits.REPLY_BYTES:
        return replace(
            reply,
            failure=Failure(
                "overflow", f"the reply is past the limit of {limits.REPLY_BYTES // limits.MIB} MiB"
            ),
        )
    if not answer_text(reply.text).strip():
        return replace(reply, failure=Failure("empty", "the reply held no answer", retry=True))
    return reply
