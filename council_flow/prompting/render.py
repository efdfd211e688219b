"""A turn's prompt. Runs, dry runs, estimates and briefs all render through here."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from council_flow import limits
from council_flow.errors import LimitError
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import JUDGE, OPTIONS, Turn
from council_flow.prompting.fence import fence
from council_flow.prompting.variables import Variables
from council_flow.records.messages import Answer, Message, ReplySpec
from council_flow.records.spec import Model
from council_flow.replies.shapes import fields_in_words, schema_for
from council_flow.templates.sandbox import templates_for
from council_flow.text import byte_size

BYTES_PER_TOKEN = 4
TOKENS_PER_WORD = 1.4
_NODE_WORDS = {OPTIONS: 40, JUDGE: 200}
_SECTION_WORDS = 80

Span = tuple[str, ...]
"""Names a prefix by the first and the last round in it. The question and its context alone have none."""


@dataclass(frozen=True)
class Prompt:
    turn: Turn
    model: Model
    system: str
    blocks: tuple[str, ...]
    """The prompt, cut after the question, each document and each message."""
    prefixes: tuple[tuple[Span, int], ...]
    """The openings that other turns may share, each with the index of its last block."""
    ask: ReplySpec
    saw: tuple[str, ...]
    words: int
    cache_after: tuple[int, ...] = ()
    constrained: bool = True
    """Whether the schema is sent. The runner sets these two just before a call."""

    @property
    def text(self) -> str:
        return "".join(self.blocks)

    @cached_property
    def schema(self) -> dict[str, Any] | None:
        return schema_for(self.ask) if self.constrained else None

    def tokens_through(self, block: int) -> int:
        return sum(map(byte_size, self.blocks[: block + 1])) // BYTES_PER_TOKEN

    @cached_property
    def size(self) -> int:
        """In bytes, with the system text and the reply schema. The embedded model never reads the schema."""
        schema = json.dumps(self.schema) if self.schema and not self.ask.small else ""
        return sum(map(byte_size, (self.system, schema, *self.blocks)))

    @property
    def expected_input(self) -> int:
        return self.size // BYTES_PER_TOKEN

    @property
    def expected_output(self) -> int:
        return min(round(self.words * TOKENS_PER_WORD), self.output_limit)

    @property
    def output_limit(self) -> int:
        """Generous, because a reply that reaches it is lost. Reasoning counts towards it."""
        spare = 128 if self.model.provider == "local" else 2048
        return self.model.max_output_tokens or spare + 4 * self.words

    @cached_property
    def key(self) -> str:
        """Equal for equal requests. It includes the turn, so that neutral seats stay distinct."""
        model = self.model
        head = [self.turn.id, model.id, model.base_url, dict(model.params), self.output_limit, self.schema]
        digest = hashlib.sha256(json.dumps([*head, self.system], sort_keys=True).encode())
        for block in self.blocks:
            digest.update(block.encode("utf-8", "surrogatepass"))
        return digest.hexdigest()[:32]

    def message(self, answer: Answer, model: str) -> Message:
        """The record of an answer to this prompt."""
        turn = self.turn
        stage = turn.stage.id if turn.stage else ""
        labels = self.ask.labels or None
        return Message(
            turn.id, turn.message_id, stage, turn.persona, model, answer, self.saw, labels, self.key
        )


class Prompter:
    """Renders the prompts of one discussion."""

    def __init__(self, discussion: Discussion) -> None:
        self._plan = discussion.plan
        self._variables = Variables(discussion)
        self._templates = templates_for(discussion.plan.templates)
        self._system = self._templates.render("system", {}).strip()

    def prompt(self, turn: Turn, model: Model | None = None) -> Prompt:
        """The turn's prompt as things stand, for its own model or for a fallback."""
        model = model or turn.model
        view = self._variables.of(turn)
        ask = replace(view.ask, small=model.provider == "local")
        reply_format = fields_in_words(ask)
        variables = {**view.variables, "reply_format": reply_format}
        if turn.stage:
            round_ = turn.stage.round
            objective = self._templates.render_inline(round_.objective, variables).strip()
            text = self._templates.render(round_.prompt, {**variables, "objective": objective})
            words = round_.words
        else:
            text = self._templates.render(turn.id, variables)
            words = _NODE_WORDS.get(turn.id) or _SECTION_WORDS * max(len(self._plan.format.sections), 4)
        text = text.rstrip() if reply_format in text else f"{text.rstrip()}\n\n{reply_format}"
        if byte_size(text) > limits.PROMPT_BYTES:
            raise LimitError(
                f"the prompt of {turn.id} is past the limit of {limits.PROMPT_BYTES // limits.MIB} MiB",
                "let the round see less, or shorten the context",
            )
        blocks, ends = _cut(text, view.pieces)
        rounds = [earlier["id"] for earlier in variables["transcript"]]
        prefixes = tuple(zip(spans(rounds), ends[: view.shared], strict=False))
        return Prompt(turn, model, self._system, blocks, prefixes, ask, view.saw, words)

    def repair(self, prompt: Prompt, reply: str, problem: str) -> Prompt:
        addition = self._templates.render("repair", {"reply": fence("reply", reply), "problem": problem})
        return replace(prompt, blocks=(*prompt.blocks, addition.rstrip()))


def spans(rounds: Sequence[str]) -> list[Span]:
    """The prefixes of a prompt that holds these rounds, shortest first."""
    return [(), *((rounds[0], last) for last in rounds)]


def _cut(text: str, groups: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], list[int]]:
    """Cut after each piece that the template used. Also gives the index of the block that ends each group."""
    blocks: list[str] = []
    ends: list[int] = []
    start = 0
    for group in groups:
        for piece in group:
            if (found := text.find(piece, start)) < 0:
                break
            blocks.append(text[start : found + len(piece)])
            start = found + len(piece)
        if blocks:
            ends.append(len(blocks) - 1)
    return (*blocks, text[start:]) if text[start:] else tuple(blocks), ends
