"""Making the most of providers' prompt caches.

A write to a cache costs more than plain input, so a prefix is marked only if another turn sends it to the
same cache. Anthropic and OpenAI put the reply schema before the prompt, so each schema has its own cache.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from council_flow.model_ids import ANTHROPIC_API
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.plan.steps import Step
from council_flow.prompting.render import Prompt, Span, spans
from council_flow.providers.prices import cache_rates
from council_flow.records.spec import Model

LONG_TOKENS = 4096
"""Every model caches a prefix this long."""
WORTH_A_SCHEMA_USD = 0.005
"""The least saving for which a call goes without structured output."""

PROSE, OWN = "prose", "own"
"""Two shapes of reply: with no schema, and with one that no other turn has. A shared schema is a third."""


class Breakpoints:
    """Decides where the prompts of one plan are marked for caching."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def arranged(self, prompt: Prompt, repair: bool) -> Prompt:
        """The prompt with its breakpoints.

        A schema of the turn's own would forfeit the cache, so on Anthropic's API it is left out if the prefix
        is long. The prompt names the fields, code checks the reply, and a repair always has the schema.
        """
        shape = _shape(prompt.turn.step)
        if shape == OWN and repair:
            return prompt
        model, fallback = prompt.model, prompt.model != prompt.turn.model
        ends = []
        for span, end in prompt.prefixes:
            shapes: list[str] = [] if shape == OWN else [shape]
            if shape in (PROSE, OWN) and _outweighs_schema(model, prompt.tokens_through(end)):
                shapes = [PROSE, OWN]
            if sum(self._senders[model.id, fallback, each, span] for each in shapes) > 1:
                ends.append(end)
        # The API takes four. A lookup reaches back only 20 blocks, so earlier rounds' ends are marked again.
        cache_after = tuple(dict.fromkeys([*ends[:1], *ends[-3:]]))
        return replace(prompt, cache_after=cache_after, constrained=not (shape == OWN and ends))

    @cached_property
    def _senders(self) -> Counter[tuple[str, bool, str, Span]]:
        """How many turns send each prefix to each model. Fallbacks are counted apart."""
        senders: Counter[tuple[str, bool, str, Span]] = Counter()
        for step in self._plan.steps:
            chains = (turn.models for turn in self._plan.turns_of(step))
            models = Counter((model.id, index > 0) for chain in chains for index, model in enumerate(chain))
            for span in spans([seen.id for seen in self._seen_alike(step)]):
                senders.update({(*model, _shape(step), span): n for model, n in models.items()})
        return senders

    def _seen_alike(self, step: Step) -> list[Step]:
        """The rounds that the step's speakers all read in the transcript's own order."""
        if not step.read_alike:
            return []
        return Discussion(self._plan).visible_steps(step) + [step] * (step.round.order == "sequential")


def _shape(step: Step) -> str:
    """A name that is equal for the steps whose replies have the same schema."""
    if not step.kind.structured:
        return PROSE
    return (
        f"{step.round.reply} {step.round.lookups} {step.ballot_settings}"
        if step.in_discussion and not step.kind.reviews
        else OWN
    )


def _outweighs_schema(model: Model, tokens: int) -> bool:
    if not (model.provider in ANTHROPIC_API and (rates := cache_rates(model))):
        return False
    plain_rate, _, read_rate = rates
    return tokens >= LONG_TOKENS and tokens * (plain_rate - read_rate) / 1e6 >= WORTH_A_SCHEMA_USD


FEWEST_TOKENS = 1024
"""Most models cache nothing shorter."""
WORTH_WAITING_USD = 0.002
"""The least saving per sibling that is worth one time-to-first-token."""
LONGEST_WAIT = 15.0
"""Seconds. A call that stalls, or that reasons in silence, holds the others back no longer."""


class Warming:
    """Lets one call fill the provider's cache before the calls that share its prefix start."""

    def __init__(self) -> None:
        self._readable: dict[tuple[str, str, tuple[str, ...]], asyncio.Event] = {}
        """By model, reply schema and prefix. Set once no one should wait for that prefix any more."""

    async def wait(self, prompt: Prompt) -> Callable[[], None]:
        """Wait while another call writes this prefix. Call the result when this one responds, or ends."""
        if not (rates := cache_rates(prompt.model)):
            return _nothing
        _, write_rate, read_rate = rates
        cache = (prompt.model.id, json.dumps(prompt.schema))
        sizes = {(*cache, prompt.blocks[: end + 1]): prompt.tokens_through(end) for end in prompt.cache_after}
        sizes = {prefix: tokens for prefix, tokens in sizes.items() if tokens >= FEWEST_TOKENS}
        # Whoever wakes first may go on to write a longer prefix, so each is looked up in its turn.
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT):
                for prefix in sizes:
                    if prefix in self._readable:
                        await self._readable[prefix].wait()
        new = [prefix for prefix in sizes if prefix not in self._readable]
        if not new:
            return _nothing
        cached = max((tokens for prefix, tokens in sizes.items() if prefix not in new), default=0)
        saving = (sizes[new[-1]] - cached) * (write_rate - read_rate) / 1e6
        written = asyncio.Event()
        if saving < WORTH_WAITING_USD:
            written.set()
        self._readable |= dict.fromkeys(new, written)
        return written.set


def _nothing() -> None:
    pass
