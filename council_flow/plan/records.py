"""A compiled council: everything that a run needs, frozen, and the graph of its steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

from council_flow.frozen import frozen
from council_flow.limits import PASSAGES
from council_flow.model_ids import AGENT_CLIS, HOST
from council_flow.records.change import Change
from council_flow.records.sources import PLACE_MARK, Source, source_id
from council_flow.records.spec import Addon, Document, Format, Model, Persona, Round, Settings
from council_flow.replies import kind_named
from council_flow.replies.base import THE_OPTIONS, Ballot, ReplyKind

if TYPE_CHECKING:
    import networkx as nx

OPTIONS, SYNTHESIS, JUDGE, CHECKER = "options", "synthesis", "judge", "checker"
CHAIR = "chair"
FEWEST_PASSES = 2
"""`until` lets this many passes run, whatever the votes."""
_WORDS_PER_SECTION = 80


@frozen
class Seat:
    """A persona with the models that speak for it."""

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


@frozen
class Step:
    """A node of the plan's graph: one pass of a round, such as `debate-2`, or a task such as `synthesis`."""

    id: str
    round: Round
    number: int
    speakers: tuple[str, ...]
    after: tuple[str, ...] = ()
    """The steps that must end first."""
    models: tuple[Model, ...] = ()
    """The model that does a task, then its fallbacks. Empty for a round, in which the seats speak."""
    closing: bool = False
    """Whether it still runs when the discussion is cut short."""
    optional: bool = False
    """Whether the run is complete without it."""

    @property
    def by_seats(self) -> bool:
        return not self.models

    @property
    def title(self) -> str:
        return f"{self.round.title} {self.number}" if self.round.repeat else self.round.title

    @property
    def read_alike(self) -> bool:
        """Whether its speakers all get the same messages in the same order."""
        return not (self.round.anonymous or self.kind.reviews or self.round.sees == "own")

    @property
    def condition(self) -> str | None:
        """The condition on which it runs, such as `when split`, if a count can skip it."""
        if self.round.lookups and self.number > 1:
            return "while seats ask for lookups"
        if self.round.until and self.number > FEWEST_PASSES:
            return f"until {self.round.until}"
        return self.round.when and f"when {self.round.when}"

    @property
    def kind(self) -> ReplyKind:
        """The kind of reply that it asks for."""
        return kind_named(self.round.reply if self.by_seats else self.id)

    @property
    def subject(self) -> str:
        """What its ballot chooses. Empty when its speakers choose nothing."""
        return self.kind.subject(self.ballot_settings) if isinstance(self.kind, Ballot) else ""

    @property
    def ballot_settings(self) -> dict[str, Any]:
        """The settings of its ballot, with the defaults filled in."""
        return {**self.kind.defaults, **self.round.ballot_settings} if isinstance(self.kind, Ballot) else {}


@frozen
class Turn:
    """One speaker's part in a step. Only a seat's turn has a message id."""

    id: str
    persona: str
    models: tuple[Model, ...]
    step: Step
    message_id: str = ""

    @property
    def model(self) -> Model:
        return self.models[0]


def is_host(turn: Turn) -> bool:
    """Whether a person or a calling agent takes the turn."""
    return turn.model.id == HOST


@frozen
class Standing:
    """Where an earlier run's last ballot left things, for a follow-up to be compared with."""

    round: Round
    choice: str | None
    count: str
    choices: Mapping[str, str]
    """By seat."""


@frozen
class FollowUp:
    """What ties a run to the closed one that it continues. Its question is its last piece of context."""

    parent: str
    """That run's directory, from the project's root if it lies there."""
    recaps: tuple[int, ...]
    """The places in its context of the earlier discussions, one for each run before it in the chain."""
    before: Standing | None = None


@frozen
class Plan(Settings):
    """A spec compiled for one topic."""

    name: str
    sha256: str
    topic: str
    seats: tuple[Seat, ...]
    unrolled: tuple[Step, ...]
    """Every pass of the spec's rounds, parents first. `steps` joins them to the tasks."""
    chair: tuple[Model, ...]
    format: Format
    templates: Mapping[str, str]
    seed: int
    project: str
    """The folder that holds `.council/`."""
    original_ask: str = ""
    context: tuple[Document, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    options: Literal["auto"] | tuple[str, ...] = ()
    """`auto` only when a round needs options."""
    pack: str | None = None
    """The pack that was seated, such as `product+engineering`."""
    pack_reason: str = ""
    """Why, when the topic was routed."""
    judge: tuple[Model, ...] = ()
    checker: tuple[Model, ...] = ()
    report_template: str | None = None
    min_score: int = 70
    chair_prompt: str | None = SYNTHESIS
    """The template of the synthesis, or `None` for a council that ends on its last count."""
    aliases: Mapping[str, Model] = field(default_factory=dict)
    """The spec's models by name, so that `advance --model` can name them too."""
    library: tuple[str, ...] = ()
    """The files, folders and globs that research rounds look in, from `library_root`."""
    library_root: str = ""
    """The project's folder, which a run with a library has to record."""
    withheld: tuple[str, ...] = ()
    """The files, folders and globs that no lookup may reach: private context, and a file of cases."""
    tracked: bool = False
    """Whether every lookup reaches only the files that git tracks."""
    tools: Mapping[str, str] = field(default_factory=dict)
    """Each `SERVER/TOOL` that the user granted, with what it says of itself once it has been asked."""
    encoding: str | None = None
    """The user's `--encoding`, by which a resumed run reads its library as it did at the start."""
    topic_notices: tuple[str, ...] = field(default=(), compare=False)
    """What was left out of the file that the topic was read from. The command said so as it read the file."""
    follow_up: FollowUp | None = None
    change: Change | None = None
    """The change under review. The topic is its text."""
    touched_by_change: tuple[str, ...] = field(default=(), compare=False)
    """The files of the council and its settings that the topic's diff touches. A gate refuses any."""

    @property
    def reads_changes(self) -> bool:
        """Tell whether any round reviews a change line by line."""
        return any(step.kind.reads_changes for step in self.rounds)

    @property
    def material(self) -> tuple[Document, ...]:
        """The `documents` and each changed file, for naming the largest."""
        changed = self.change.files if self.change else ()
        return (*self.documents, *(Document(each.path, each.text) for each in changed))

    @property
    def follow_up_question(self) -> str:
        return self.context[-1].text if self.follow_up else ""

    @property
    def recaps(self) -> set[str]:
        """The ids of the sources that hold earlier discussions, and so only what members said."""
        places = self.follow_up.recaps if self.follow_up else ()
        return {self.source_of[self.context[place]].id for place in places}

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The nodes of the graph, each after its parents. This is the one place that adds the tasks."""
        steps = list(self.unrolled)
        if self.options == "auto":
            steps = [step if step.after else replace(step, after=(OPTIONS,)) for step in steps]
            steps.insert(0, _task(OPTIONS, CHAIR, self.chair, (), words=40))
        followed = {parent for step in steps for parent in step.after}
        last = tuple(step.id for step in steps if step.id not in followed)
        words = _WORDS_PER_SECTION * max(len(self.format.sections), 4)
        if self.chair_prompt:
            steps.append(_task(SYNTHESIS, CHAIR, self.chair, last, words, self.chair_prompt, closing=True))
        if self.judge:
            steps.append(_task(JUDGE, JUDGE, self.judge, (SYNTHESIS,), 200, closing=True, optional=True))
        if self.checker:
            steps.append(
                _task(CHECKER, CHECKER, self.checker, (SYNTHESIS,), 200, closing=True, optional=True)
            )
        return tuple(steps)

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        """The steps by id, with an edge from each to those that wait for it."""
        import networkx as nx  # It takes longer to import than a dry run takes.

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.step)
        graph.add_edges_from((parent, step.id) for step in self.steps for parent in step.after)
        return graph

    @cached_property
    def step(self) -> Mapping[str, Step]:
        return {step.id: step for step in self.steps}

    @cached_property
    def rounds(self) -> tuple[Step, ...]:
        """The steps in which the seats speak."""
        return tuple(step for step in self.steps if step.by_seats)

    @cached_property
    def tasks(self) -> tuple[Step, ...]:
        """The steps that the chair, the judge or the checker takes alone."""
        return tuple(step for step in self.steps if not step.by_seats)

    @cached_property
    def position(self) -> Mapping[str, int]:
        """Each step's place in `steps`, by its id."""
        return {step.id: index for index, step in enumerate(self.steps)}

    @cached_property
    def passes(self) -> Mapping[str, tuple[Step, ...]]:
        """The passes of each round, by the round's id."""
        return {id_: tuple(steps) for id_, steps in groupby(self.rounds, lambda step: step.round.id)}

    @cached_property
    def seat(self) -> Mapping[str, Seat]:
        return {seat.id: seat for seat in self.seats}

    @cached_property
    def turns(self) -> Mapping[str, Turn]:
        """Every turn by its id, in plan order."""
        turns: list[Turn] = []
        spoken = 0
        for step in self.steps:
            for speaker in step.speakers:
                if step.by_seats:
                    spoken += 1
                    models = self.seat[speaker].models
                    turns.append(Turn(turn_id(step, speaker), speaker, models, step, f"M{spoken:03}"))
                else:
                    turns.append(Turn(step.id, speaker, step.models, step))
        return {turn.id: turn for turn in turns}

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """Every model that a turn may call, fallbacks included, once each."""
        found: list[Model] = []
        for turn in {turn.persona: turn for turn in self.turns.values()}.values():
            found.extend(model for model in turn.models if model not in found)
        return tuple(found)

    @property
    def documents(self) -> tuple[Document, ...]:
        """Every document that a prompt may hold: the shared ones, then each seat's own."""
        return (*self.context, *(document for seat in self.seats for document in seat.persona.context))

    @property
    def notices(self) -> list[str]:
        """What the user should know was left out of the council's material."""
        notices = list(dict.fromkeys(notice for document in self.documents for notice in document.notices))
        if self.first_source and not (self.library or self.tools):
            notices.append("the research is skipped, since there is no library: give one with --library")
        return notices

    @cached_property
    def source_of(self) -> Mapping[Document, Source]:
        """Each of the `documents` as a source. They are numbered after the topic."""
        return {
            each: Source(source_id(number), each.label, each.text, bool(each.path), each.extracted)
            for number, each in enumerate(dict.fromkeys(self.documents), 2)
        }

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        """The sources that a run starts with: the topic, the shared context, then the seats' own."""
        has_places = PLACE_MARK.match(self.topic) is not None  # It was read from a PDF, slides or a workbook.
        return (Source(source_id(1), "topic", self.topic, extracted=has_places), *self.source_of.values())

    @cached_property
    def first_source(self) -> Mapping[str, int]:
        """For each research turn, the first of the source numbers set aside for it, whenever it runs."""
        first, number = {}, len(self.sources) + 1
        for turn in self.turns.values():
            if lookups := turn.step.round.lookups:
                first[turn.id], number = number, number + lookups * PASSAGES
        return first

    def reply_settings(self, step: Step) -> dict[str, Any]:
        """The settings of the reply that a round asks for."""
        if step.round.lookups:
            return {"lookups": step.round.lookups, "library": self.library, "tools": self.tools}
        return step.ballot_settings

    def with_documents(self, change: Callable[[Document], Document]) -> "Plan":
        """The plan with each of its `documents` changed."""
        personas = (replace(s.persona, context=tuple(map(change, s.persona.context))) for s in self.seats)
        seats = tuple(replace(s, persona=persona) for s, persona in zip(self.seats, personas, strict=True))
        return replace(self, context=tuple(map(change, self.context)), seats=seats)

    @property
    def chains(self) -> dict[str, tuple[Model, ...]]:
        """The model and the fallbacks of each seat by its id, and of the chair, the judge and the checker."""
        others = {CHAIR: self.chair, JUDGE: self.judge, CHECKER: self.checker}
        return {seat.id: seat.models for seat in self.seats} | {k: v for k, v in others.items() if v}

    def with_chains(self, chains: Mapping[str, tuple[Model, ...]]) -> "Plan":
        """The plan with those of its `chains` replaced."""
        seats = tuple(replace(seat, models=chains.get(seat.id, seat.models)) for seat in self.seats)
        judge = self.judge and chains.get(JUDGE, self.judge)
        checker = self.checker and chains.get(CHECKER, self.checker)
        return replace(self, seats=seats, chair=chains.get(CHAIR, self.chair), judge=judge, checker=checker)

    def with_models(self, change: Callable[[Model], Model]) -> "Plan":
        """The plan with each of its models changed."""
        seats = tuple(replace(seat, models=tuple(map(change, seat.models))) for seat in self.seats)
        chair, judge, checker = (tuple(map(change, c)) for c in (self.chair, self.judge, self.checker))
        return replace(self, seats=seats, chair=chair, judge=judge, checker=checker)

    @property
    def agent_clis(self) -> list[str]:
        """The agent CLIs that a run would start on the user's own login."""
        return list(dict.fromkeys(model.provider for model in self.models if model.provider in AGENT_CLIS))

    def capped(self, max_usd: float | None, max_calls: int | None) -> "Plan":
        return replace(self, budget=self.budget.with_caps(max_usd, max_calls))

    def ancestors(self, step: Step) -> set[str]:
        """The ids of all the steps that must end before this one."""
        found: set[str] = set()
        waiting = list(step.after)
        while waiting:
            if (step_id := waiting.pop()) not in found:
                found.add(step_id)
                waiting.extend(self.step[step_id].after)
        return found

    def deciding(self, steps: Sequence[Step]) -> list[Step]:
        """Those of the steps that choose what the verdict chooses.

        A chair picks among the options if the seats did. Otherwise the last ballot says what is decided.
        """
        subjects = [step.subject for step in steps if step.subject]
        decided = [THE_OPTIONS] if self.chair_prompt and THE_OPTIONS in subjects else subjects[-1:]
        return [step for step in steps if step.subject in decided]

    def turns_of(self, step: Step) -> list[Turn]:
        return list(self._turns_by_step[step.id])

    @cached_property
    def _turns_by_step(self) -> dict[str, list[Turn]]:
        return {s.id: [self.turns[turn_id(s, speaker)] for speaker in s.speakers] for s in self.steps}

    def quorum_of(self, step: Step) -> int:
        """How many answers a round needs. In a round with a ballot, only valid ballots are answers."""
        speakers = len(step.speakers)
        return min(self.quorum, speakers) if self.quorum else speakers // 2 + 1


def turn_id(step: Step, speaker: str) -> str:
    return f"{step.id}.{speaker}" if step.by_seats else step.id


def _task(
    name: str,
    speaker: str,
    models: tuple[Model, ...],
    after: tuple[str, ...],
    words: int,
    prompt: str = "",
    **flags: bool,
) -> Step:
    """A step for one model. Its kind of reply bears its name, and so by default does its prompt."""
    return Step(
        name,
        Round(name, name.title(), prompt=prompt or name, words=words),
        1,
        (speaker,),
        after,
        models,
        **flags,
    )
