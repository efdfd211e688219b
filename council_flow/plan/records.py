"""A compiled council: everything that a run needs, frozen. Importing this loads no library."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from council_flow.model_ids import HOST
from council_flow.records.spec import Addon, Budget, Document, Format, Model, Persona, Round

OPTIONS, SYNTHESIS, JUDGE = "options", "synthesis", "judge"
CHAIR = "chair"


@dataclass(frozen=True)
class Seat:
    persona: Persona
    models: tuple[Model, ...]
    """Its model, then the whole fallback chain."""
    addons: tuple[Addon, ...] = ()

    @property
    def id(self) -> str:
        return self.persona.id

    @property
    def name(self) -> str:
        return self.persona.name


@dataclass(frozen=True)
class Stage:
    """One pass of a round. Users call it a round too: `opening`, `debate-2`."""

    id: str
    round: Round
    number: int
    speakers: tuple[str, ...]
    after: tuple[str, ...] = ()
    """The stages that must end first."""

    @property
    def title(self) -> str:
        return f"{self.round.title} {self.number}" if self.round.repeat else self.round.title


@dataclass(frozen=True)
class Turn:
    """A node of the DAG. `options`, `synthesis` and `judge` have no stage and no message id."""

    id: str
    persona: str
    models: tuple[Model, ...]
    stage: Stage | None = None
    message_id: str = ""

    @property
    def model(self) -> Model:
        return self.models[0]

    @property
    def step(self) -> str:
        """The id of its stage, or its own."""
        return self.stage.id if self.stage else self.id


def is_host(turn: Turn) -> bool:
    """Whether a person or a calling agent takes the turn."""
    return turn.model.id == HOST


@dataclass(frozen=True)
class Plan:
    name: str
    sha256: str
    topic: str
    seats: tuple[Seat, ...]
    stages: tuple[Stage, ...]
    """In an order in which each follows its parents."""
    chair: tuple[Model, ...]
    format: Format
    templates: Mapping[str, str]
    seed: int
    project: str
    """The folder that holds `.council/`."""
    description: str = ""
    original_ask: str = ""
    context: tuple[Document, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    options: Literal["auto"] | tuple[str, ...] = ()
    """`auto` only when a round votes."""
    pack: str | None = None
    """The pack that was seated, such as `product+engineering`."""
    pack_reason: str = ""
    """Why, when the topic was routed."""
    judge: tuple[Model, ...] = ()
    report_template: str | None = None
    min_score: int = 70
    budget: Budget = field(default_factory=Budget)
    on_failure: Literal["continue", "halt"] = "continue"
    quorum: int | None = None

    @cached_property
    def seat(self) -> Mapping[str, Seat]:
        return {seat.id: seat for seat in self.seats}

    @cached_property
    def stage(self) -> Mapping[str, Stage]:
        return {stage.id: stage for stage in self.stages}

    @cached_property
    def position(self) -> Mapping[str, int]:
        """Each stage's place in `stages`."""
        return {stage.id: index for index, stage in enumerate(self.stages)}

    @cached_property
    def passes(self) -> Mapping[str, tuple[Stage, ...]]:
        """The stages of each round, by the round's id."""
        return {id_: tuple(stages) for id_, stages in groupby(self.stages, lambda stage: stage.round.id)}

    @cached_property
    def turns(self) -> Mapping[str, Turn]:
        """Every node by id, in plan order."""
        turns = [Turn(OPTIONS, CHAIR, self.chair)] if self.options == "auto" else []
        spoken = ((stage, speaker) for stage in self.stages for speaker in stage.speakers)
        for number, (stage, speaker) in enumerate(spoken, 1):
            turns.append(
                Turn(f"{stage.id}.{speaker}", speaker, self.seat[speaker].models, stage, f"M{number:03}")
            )
        turns.append(Turn(SYNTHESIS, CHAIR, self.chair))
        if self.judge:
            turns.append(Turn(JUDGE, JUDGE, self.judge))
        return {turn.id: turn for turn in turns}

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """Every model that a turn may call, fallbacks included, once each."""
        found: list[Model] = []
        for turn in {turn.persona: turn for turn in self.turns.values()}.values():
            found.extend(model for model in turn.models if model not in found)
        return tuple(found)

    def capped(self, max_usd: float | None, max_calls: int | None) -> "Plan":
        return replace(self, budget=self.budget.with_caps(max_usd, max_calls))

    def turns_of(self, stage: Stage) -> list[Turn]:
        return [self.turns[f"{stage.id}.{speaker}"] for speaker in stage.speakers]

    def quorum_of(self, stage: Stage) -> int:
        speakers = len(stage.speakers)
        return min(self.quorum, speakers) if self.quorum else speakers // 2 + 1
