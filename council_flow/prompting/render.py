"""A turn's prompt. Runs, dry runs, estimates and briefs all render through here."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from council_flow import limits
from council_flow.errors import LimitError
from council_flow.frozen import frozen
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Step, Turn
from council_flow.profiles import PROFILES
from council_flow.prompting.variables import Variables, fence
from council_flow.records.messages import Answer, Message
from council_flow.records.replies import ReplySpec
from council_flow.records.spec import Model
from council_flow.templates.sandbox import templates_for
from council_flow.text import byte_size

BYTES_PER_TOKEN = 4
TOKENS_PER_WORD = 1.4
LONG_PREFIX_BYTES = 4096
"""Providers cache no shorter prefix, and its token count would hardly lower a reservation."""

Span = tuple[str, ...]
"""A prefix of a prompt, named by its first and last round. The question and its context alone have none."""


def target_tokens(step: Step) -> int:
    """The tokens of a reply of the length that the step asks for."""
    return round(step.round.words * TOKENS_PER_WORD)


@frozen
class Prompt:
    """What one model is sent for one turn."""

    turn: Turn
    model: Model
    system: str
    blocks: tuple[str, ...]
    """The prompt, cut after the question, each document and each message."""
    prefixes: tuple[tuple[Span, int], ...]
    """The openings that other turns may share, each with the index of its last block."""
    reply: ReplySpec
    saw: tuple[str, ...]
    """The ids of the messages and notes in it."""
    tasks_seen: tuple[str, ...]
    """The ids of the earlier tasks, such as `options`, whose replies it holds."""
    cache_after: tuple[int, ...] = ()
    constrained: bool = True
    """Whether the schema is sent. The runner sets these two just before a call."""

    @property
    def text(self) -> str:
        return "".join(self.blocks)

    @cached_property
    def schema(self) -> dict[str, Any] | None:
        return self.turn.step.kind.schema(self.reply) if self.constrained else None

    @property
    def counted_schema(self) -> dict[str, Any] | None:
        return self.turn.step.kind.counted_schema(self.reply) if self.constrained else None

    def tokens_through(self, block: int) -> int:
        return sum(map(byte_size, self.blocks[: block + 1])) // BYTES_PER_TOKEN

    @cached_property
    def size(self) -> int:
        """Its size in bytes, with the system text and any reply schema that the model reads."""
        schema = json.dumps(self.schema) if self.schema and not self.reply.profile.steered else ""
        return sum(map(byte_size, (self.system, schema, *self.blocks)))

    @cached_property
    def long_prefixes(self) -> tuple[tuple[str, int], ...]:
        """A digest of each long opening that other turns may share, and its bytes, shortest first."""
        ends = {end for _, end in self.prefixes}
        digest, size, found = hashlib.sha256(), 0, []
        for index, block in enumerate((self.system, *self.blocks[: max(ends, default=-1) + 1]), -1):
            digest.update(data := block.encode("utf-8", "surrogatepass"))
            size += len(data)
            if index in ends and size >= LONG_PREFIX_BYTES:
                found.append((digest.hexdigest()[:16], size))
        return tuple(found)

    @property
    def expected_input(self) -> int:
        return self.size // BYTES_PER_TOKEN

    @property
    def expected_output(self) -> int:
        return min(target_tokens(self.turn.step) + self.extra_tokens, self.output_limit)

    @property
    def least_output(self) -> int:
        """The fewest tokens that leave room for a reply which runs long."""
        return max(3 * self.turn.step.round.words + self.extra_tokens, 512)

    @property
    def output_limit(self) -> int:
        """The user's token limit, or a generous one for the reply. `cost.bounds` adapts the second kind."""
        words = self.turn.step.round.words
        return self.model.max_output_tokens or self.reply.profile.spare_tokens + 4 * words + self.extra_tokens

    @property
    def extra_tokens(self) -> int:
        """The tokens that the reply takes beyond its prose, such as a ballot's fields."""
        return self.turn.step.kind.extra_tokens(self.reply)

    @cached_property
    def key(self) -> str:
        """A digest that is equal for equal requests. It includes the turn, so that neutral seats differ."""
        model = self.model
        head = [self.turn.id, model.id, model.base_url, dict(model.params), self.output_limit, self.schema]
        head += [model.reasoning] if model.reasoning else []
        digest = hashlib.sha256(json.dumps([*head, self.system], sort_keys=True).encode())
        for block in self.blocks:
            digest.update(block.encode("utf-8", "surrogatepass"))
        return digest.hexdigest()[:32]

    def message(self, answer: Answer, model: str) -> Message:
        """The record of an answer to this prompt."""
        turn, labels = self.turn, self.reply.labels or None
        round_id = turn.step.id if turn.step.by_seats else ""
        return Message(
            turn.id, turn.message_id, round_id, turn.persona, model, answer, self.saw, labels, self.key
        )


class Prompter:
    """Renders the prompts of one discussion."""

    def __init__(self, discussion: Discussion) -> None:
        self._plan = discussion.plan
        self._variables = Variables(discussion)
        self._templates = templates_for(discussion.plan.templates)
        self._system = self._templates.render("system", {"language": self._plan.language}).strip()

    def prompt(self, turn: Turn, model: Model | None = None) -> Prompt:
        """The turn's prompt as things stand, for its own model or for a fallback."""
        model, step, position = model or turn.model, turn.step, self._plan.position
        inputs = self._variables.of(turn)
        reply = replace(inputs.reply, profile=PROFILES[model.profile])
        reply_format = step.kind.in_words(reply)
        variables = {**inputs.variables, "reply_format": reply_format, "objective": ""}
        variables["objective"] = self._templates.render_inline(step.round.objective, variables).strip()
        text = self._templates.render(step.round.prompt, variables)
        text = text.rstrip() if reply_format in text else f"{text.rstrip()}\n\n{reply_format}"
        if byte_size(text) > limits.PROMPT_BYTES:
            raise LimitError(
                f"the prompt of {turn.id} is past the limit of {limits.PROMPT_BYTES // limits.MIB} MiB",
                "let the round see less, or shorten the context",
            )
        blocks, ends = _cut(text, inputs.pieces)
        rounds = [earlier["id"] for earlier in variables["transcript"]]
        prefixes = tuple(
            (span, end) for span, end in zip(spans(rounds), ends[: inputs.shared], strict=False) if end >= 0
        )
        tasks = tuple(task.id for task in self._plan.tasks if position[task.id] < position[step.id])
        return Prompt(turn, model, self._system, blocks, prefixes, reply, inputs.saw, tasks)

    def repair(self, prompt: Prompt, reply: str, problem: str) -> Prompt:
        """The prompt again, followed by the reply that could not be read and what was wrong with it."""
        addition = self._templates.render("repair", {"reply": fence("reply", reply), "problem": problem})
        return replace(prompt, blocks=(*prompt.blocks, addition.rstrip()))


def spans(rounds: Sequence[str]) -> list[Span]:
    """The prefixes of a prompt that holds these rounds, shortest first."""
    return [(), *((rounds[0], last) for last in rounds)]


def _cut(text: str, groups: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], list[int]]:
    """Cut a prompt after each piece in it, and give the index of the block that ends each group of pieces.

    A user's template may move, filter or drop a piece, so only the rendered text shows where it went.
    The index is -1 until a piece has been found.
    """
    blocks: list[str] = []
    ends: list[int] = []
    start = 0
    for group in groups:
        for piece in group:
            if (found := text.find(piece, start)) < 0:
                break
            blocks.append(text[start : found + len(piece)])
            start = found + len(piece)
        ends.append(len(blocks) - 1)
    return (*blocks, text[start:]) if text[start:] else tuple(blocks), ends
