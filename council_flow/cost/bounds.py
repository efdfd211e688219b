"""How many tokens a call may take and is likely to take, given what its model has done in the run so far."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

from council_flow.frozen import frozen
from council_flow.journal.state import Call
from council_flow.model_ids import AGENT_CLIS
from council_flow.prompting.render import BYTES_PER_TOKEN, Prompt, target_tokens
from council_flow.providers import facts, prices
from council_flow.records.spec import Model
from council_flow.records.usage import Usage

FRAMING_TOKENS = 512
"""Allowed for what a provider adds around a request, such as its instructions for a reply schema."""
REASONING_ROOM = 25_000
"""The room for a model that was not known to reason, and turns out to."""
LARGEST_LIMIT = 64_000
"""A limit grows no further by itself."""


@frozen
class Bounds:
    """The most tokens that one call can be charged for."""

    model: Model
    input: int
    limit: int
    """The token limit that it is sent with when there is money to spare."""
    floor: int
    """The lowest limit worth paying for. It equals `limit` if the user set that."""
    allowance: int
    """Reserved for reasoning that the provider bills outside the limit."""
    overrun: float
    """The model's dearest call among those that cost more than was reserved."""

    def usd(self, limit: int) -> float:
        """The worst case under a limit. A model that has charged past a reservation is trusted less."""
        if prices.billing(self.model) == "unpriced":
            return 0.0
        price = self.model.price
        worst = prices.worst_case(price, self.input, limit + self.allowance) if price else 0.0
        return max(worst, 2 * self.overrun)

    def limit_within(self, usd: float) -> int:
        """The highest limit whose worst case that much pays for, or else the floor."""
        if self.usd(self.limit) <= max(usd, 0.0):
            return self.limit
        return self.floor + bisect_right(range(self.floor + 1, self.limit + 1), usd, key=self.usd)


class History:
    """What a run's calls to one model have shown about it."""

    def __init__(self, model: Model, calls: Iterable[Call], *, must_reason: bool = False) -> None:
        """`must_reason` says that the server has refused `reasoning: none`, and is asked for `low`."""
        self._model = model
        same = [c for c in calls if c.end and (c.model.id, c.model.base_url) == (model.id, model.base_url)]
        answered = [(c, c.end.usage) for c in same if c.end and c.end.usage and not c.end.failure]
        self._overrun = max((c.charge for c in same if c.charge > c.start.reserved), default=0.0)
        self._cut_off = [c for c in same if c.end and c.end.failure and c.end.failure.kind == "truncated"]
        # Another effort starts afresh.
        alike = [c for c in same if c.model.reasoning == model.reasoning]
        known = facts.reasoning(replace(model, reasoning="low") if must_reason else model)
        reasoned = max((c.end.usage.reasoning for c in alike if c.end and c.end.usage), default=0)
        self._room = max(known.room or (REASONING_ROOM if reasoned else 0), 2 * reasoned)
        """The tokens to allow for reasoning."""
        self.unbounded = bool(self._room) and reasons_past_limit(model, reasoned > 0)
        extras = [
            max(u.output - target_tokens(c.step) - c.start.ballot_tokens, 0)
            for c, u in answered
            if c.model.reasoning == model.reasoning
        ]
        self.guess = 0 if extras else known.expected
        """The tokens of reasoning that are assumed, until a reply has shown them."""
        self._extras = extras or [self.guess]
        """How far each reply, with its reasoning, went past the length that was asked for."""
        self._counts: dict[str, int] = {}
        """By a prefix's digest: the most input tokens reported for a prompt that began with it."""
        for call, usage in answered:
            for digest in call.start.prefixes if usage.input else ():
                self._counts[digest] = max(usage.input, self._counts.get(digest, 0))
        self.reports_usage = bool(answered) or not any(c.end and not c.end.failure for c in same)
        """False if it answers with no token counts, so that each call keeps its whole reservation."""
        read = any(usage.cache_read for _, usage in answered)
        self.caches = read if read or len(answered) >= 3 else None
        """Whether its provider's cache is being read. `None` until a few calls have shown."""

    def bounds(self, prompt: Prompt, unwritten: int = 0) -> Bounds:
        """The bounds of a call. `unwritten` is the tokens of replies that its prompt does not hold yet."""
        counted, size = self._counted(prompt)
        # No tokenizer makes more tokens than a text has bytes, so this bound holds in any language.
        most_input = min(counted + size, prompt.size) + unwritten + FRAMING_TOKENS
        limit = floor = prompt.output_limit
        if self._model.max_output_tokens is None:
            limit = self._grown_limit(prompt)
            # A turn that was cut off is not paid for again with no more room than it had.
            own = [2 * (c.start.limit or floor) for c in self._cut_off if c.start.turn == prompt.turn.id]
            floor = max([prompt.least_output + (0 if self.unbounded else max(self._extras)), *own])
        limit = _within_window(prompt, limit)
        allowance = self._room if self.unbounded else 0
        return Bounds(self._model, most_input, limit, min(floor, limit), allowance, self._overrun)

    def expected(self, prompt: Prompt, bounds: Bounds, unwritten: int) -> Usage:
        """The tokens that a call is likely to take, with nothing cached."""
        counted, size = self._counted(prompt)
        sent = counted + size // BYTES_PER_TOKEN + unwritten
        output = prompt.expected_output + round(sum(self._extras) / len(self._extras))
        return Usage(sent, min(output, bounds.limit + bounds.allowance))

    def _counted(self, prompt: Prompt) -> tuple[int, int]:
        """The reported tokens that cover the prompt's longest known prefix, and the bytes that follow it."""
        for digest, size in reversed(prompt.long_prefixes if self._counts else ()):
            if digest in self._counts:
                return self._counts[digest], prompt.size - size
        return 0, prompt.size

    def _grown_limit(self, prompt: Prompt) -> int:
        """The default limit, raised for good by each reply that reached its limit and by reasoning."""
        usual = prompt.output_limit
        # A steered model that reaches its limit is repeating itself, which says nothing about other turns.
        steered = prompt.reply.profile.steered
        cut_off = [call for call in self._cut_off if not steered or call.start.turn == prompt.turn.id]
        room = 0 if self.unbounded else self._room
        grown = max([usual + room, *(2 * (call.start.limit or usual) for call in cut_off)])
        return min(grown, highest_limit(prompt))


def highest_limit(prompt: Prompt) -> int:
    """The limit past which a call's own never grows, however often its replies are cut off."""
    highest = max(LARGEST_LIMIT, prompt.output_limit)
    return _within_window(prompt, min(highest, facts.largest_output(prompt.model) or highest))


def _within_window(prompt: Prompt, limit: int) -> int:
    if window := prompt.model.context_window:
        return max(min(limit, window - prompt.expected_input), prompt.expected_output)
    return limit


def reasons_past_limit(model: Model, seen_to_reason: bool = False) -> bool:
    """Whether an API bills the model's reasoning on top of a call's token limit."""
    if model.provider in AGENT_CLIS:
        return False
    return not facts.limit_bounds_output(model) or (seen_to_reason and model.provider == "xai")
