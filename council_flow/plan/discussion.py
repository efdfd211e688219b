"""What has been said so far, and who may see it."""

from dataclasses import dataclass, field

from council_flow.plan.records import OPTIONS, Plan, Stage, Turn
from council_flow.records.messages import Message, Note


@dataclass
class Discussion:
    plan: Plan
    messages: dict[str, Message] = field(default_factory=dict)
    """By turn id. Holds `options`, `synthesis` and `judge` too."""
    notes: list[Note] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why a stage did not run, by its id."""

    @property
    def options(self) -> tuple[str, ...]:
        if self.plan.options != "auto":
            return self.plan.options
        listed = self.messages.get(OPTIONS)
        return listed.answer.options if listed else ()

    def said_in(self, stage: Stage) -> list[Message]:
        """A stage's messages, in seat order."""
        found = (self.messages.get(f"{stage.id}.{speaker}") for speaker in stage.speakers)
        return [message for message in found if message]

    def spoken(self) -> list[Message]:
        """The seats' messages, in plan order."""
        return [message for stage in self.plan.stages for message in self.said_in(stage)]

    def ballots(self, kind: str) -> list[Stage]:
        """The `vote` or `rank` stages in which someone has spoken, in plan order."""
        return [stage for stage in self.plan.stages if stage.round.ballot == kind and self.said_in(stage)]

    def last_ballots(self, kind: str) -> list[Message]:
        """The messages of the last of those stages: the ones that the verdict counts."""
        return [message for stage in self.ballots(kind)[-1:] for message in self.said_in(stage)]

    def missing(self) -> list[Turn]:
        """The seats' turns that are required and have no message."""
        turns = self.plan.turns.values()
        return [t for t in turns if t.stage and t.stage.id not in self.skipped and t.id not in self.messages]

    def visible_stages(self, stage: Stage) -> list[Stage]:
        """The earlier stages that a stage's speakers see, in plan order."""
        sees = stage.round.sees
        if sees == "previous":
            chosen = {self._last_pass(parent) for parent in stage.after}
        elif sees == "all":
            chosen = self._ancestors(stage)
        else:  # The loader has checked that these rounds come first. Only a round's own passes may not.
            passes = (each for round_id in sees for each in self.plan.passes[round_id])
            chosen = {e.id for e in passes if e.round.id != stage.round.id or e.number < stage.number}
        ran = (stage_id for stage_id in chosen if stage_id not in self.skipped)
        return [self.plan.stage[stage_id] for stage_id in sorted(ran, key=self.plan.position.__getitem__)]

    def ranked_in(self, stage: Stage) -> list[Message]:
        """What a `rank` stage ranks: the last other round that it sees, however often it repeats."""
        seen = sorted(self.visible_stages(stage), key=lambda earlier: earlier.round.id != stage.round.id)
        return next(filter(None, map(self.said_in, reversed(seen))), [])

    def visible(self, turn: Turn) -> list[tuple[Stage, list[Message]]]:
        """What a turn's prompt holds. It follows from the plan alone, never from what else has finished."""
        stage = turn.stage
        if stage is None:
            stages = [] if turn.id == OPTIONS else list(self.plan.stages)
        else:
            stages = self.visible_stages(stage)
        groups = [(earlier, self.said_in(earlier)) for earlier in stages]
        if stage and stage.round.order == "sequential":
            before = set(stage.speakers[: stage.speakers.index(turn.persona)])
            groups.append((stage, [message for message in self.said_in(stage) if message.persona in before]))
        return [group for group in groups if group[1]]

    def _last_pass(self, stage_id: str) -> str:
        while stage_id in self.skipped and self.plan.stage[stage_id].number > 1:
            stage_id = self.plan.stage[stage_id].after[0]
        return stage_id

    def _ancestors(self, stage: Stage) -> set[str]:
        found: set[str] = set()
        waiting = list(stage.after)
        while waiting:
            if (stage_id := waiting.pop()) not in found:
                found.add(stage_id)
                waiting.extend(self.plan.stage[stage_id].after)
        return found
