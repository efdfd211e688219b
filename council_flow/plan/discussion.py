"""How the ballots of a discussion count, and what its rounds hand on to later ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import asdict

from council_flow.plan.inner_plan import plan_of
from council_flow.plan.maps import is_other_copy
from council_flow.plan.steps import Step
from council_flow.plan.transcript import Transcript
from council_flow.records.carried import Carried
from council_flow.records.messages import Message
from council_flow.records.replies import ReplySpec
from council_flow.replies.base import Ballot
from council_flow.replies.outcome import Outcome, Poll


@dataclass
class Discussion(Transcript):
    """A `Transcript` that also counts each round's ballots, and gathers the findings for later rounds."""

    _counted: dict[str, tuple[list[Message], Outcome]] = field(default_factory=dict, init=False)
    """Each round's latest outcome, with the messages that it counted."""

    def answers_in(self, step: Step) -> int:
        """Count the messages of a round that go towards its quorum, which are all but the spoiled ballots."""
        return sum(not message.answer.spoiled for message in self.said_in(step))

    def quorum_of(self, step: Step) -> int:
        """Count the answers that a round needs. A speaker with nothing to do counts as having answered."""
        excused = len(step.speakers) - len(self.speakers_in(step))
        return max(plan_of(self.plan, step.sitting).quorum_of(step) - excused, 0)

    def failed_its_item(self, step: Step) -> bool:
        """Tell whether a step that has ended lies in a map and lacks a quorum, which fails its item."""
        if not step.copy or step.id in self.skipped:
            return False
        return self.answers_in(step) < self.quorum_of(step)

    def failed_items_before(self, step: Step) -> list[str]:
        """Name the items that failed in the maps which a step follows, so that its speakers miss none."""
        entry = self.plan.entry
        failed = self.holding(entry).failed_items_before(entry) if entry else []
        if not self.plan.copies or not step.round.sees:
            return failed
        for earlier in self.plan.in_order(self.plan.ancestors(step)):
            if self.failed_its_item(earlier) and not is_other_copy(earlier, step):
                failed.append(earlier.about)
        return list(dict.fromkeys(failed))

    def all_carried(self, before: Step | None = None) -> list[Carried]:
        """Build the state that rounds hand on, such as findings, with one object for each type in the plan.

        With `before`, only the steps that lead to that step contribute. An inner council builds its own, and
        that joins this council's where its entry stands. Each starts from what an earlier review left open.
        """
        steps = [step for step in self.plan.rounds if step.kind.carries or step.round.council]
        earlier = self.plan.ancestors(before) if before else self.plan.step
        recalled = self.plan.memory.carried if self.plan.memory else {}
        by_type: dict[type[Carried], Carried] = {}
        added: set[str] = set()
        for step in steps:
            if step.round.council:
                for inner in self.within(step).all_carried():
                    carried = by_type.get(type(inner)) or type(inner).starting_from(recalled)
                    by_type[type(inner)] = carried.joined(inner) if step.id in earlier else carried
                if step.id in earlier:
                    added.add(step.id)
                continue
            state_type = step.kind.carries
            assert state_type
            carried = by_type.get(state_type) or state_type.starting_from(recalled)
            if step.id in earlier and step.id not in self.skipped:
                # What a map's other copies have added was not handed to this one.
                has_others = bool(step.copy) and not added <= self.plan.ancestors(step)
                handed = self.carried_into(step) if has_others else carried
                added.add(step.id)
                carried = step.kind.carry(carried, self.said_in(step), round_spec(step, handed))
            by_type[state_type] = carried
        return list(by_type.values())

    def carried_into(self, step: Step) -> Carried | None:
        """Return the state that earlier rounds hand to a step. `None` if its kind of reply carries none."""
        if not step.kind.carries:
            return None
        return next(carried for carried in self.all_carried(step) if type(carried) is step.kind.carries)

    def outcome(self, step: Step) -> Outcome | None:
        """Return the count of a round's ballots so far. `None` if it takes none, or has no real ones yet."""
        kind = step.kind
        if not isinstance(kind, Ballot):
            return None
        holder = self.holding(step)
        if holder is not self:
            return holder.outcome(step)
        said = self.said_in(step)
        if not said or has_placeholder(said):
            return None
        if step.id not in self._counted or self._counted[step.id][0] != said:
            self._counted[step.id] = said, self._count(step, kind, said)
        return self._counted[step.id][1]

    def _count(self, step: Step, kind: Ballot, said: list[Message]) -> Outcome:
        """Count the ballots among a step's messages."""
        valid = tuple(message for message in said if not message.answer.spoiled)
        options, names = self.options_in(step), self.plan.names
        carried = self.carried_into(step)
        count = kind.count(Poll(valid, options, step.ballot_settings, self.reviewed_in(step), names, carried))
        return Outcome(
            **asdict(count),
            kind=step.round.ballot or "",
            subject=step.subject,
            steers=bool(step.round.options),
            round=step.id,
            title=step.title,
            speakers=len(self.speakers_in(step)),
            quorum=self.quorum_of(step),
            ballots=valid,
            spoiled=tuple(message for message in said if message.answer.spoiled),
            blind=self._is_blind(step),
            same=partial(kind.is_same, settings=step.ballot_settings, count=count),
            backs=partial(kind.backs, settings=step.ballot_settings, count=count),
        )

    def outcomes(self) -> list[Outcome]:
        """List the outcome of every round that has one, in plan order."""
        return [outcome for step in self.plan.rounds if (outcome := self.outcome(step))]

    def final_outcomes(self) -> list[Outcome]:
        """List the outcomes that decide the verdict, in plan order. There is usually one.

        Each has a quorum, and no later round replaces it.
        """
        last = {outcome.round: outcome for outcome in self._last_outcomes()}
        counted_steps = [self.plan.step[step_id] for step_id in last]
        return [last[step.id] for step in self.plan.deciding(counted_steps)]

    def other_outcomes(self) -> list[Outcome]:
        """List the last counts that do not decide the verdict, such as a ranking beside a vote."""
        finals = {outcome.round for outcome in self.final_outcomes()}
        return [outcome for outcome in self._last_outcomes() if outcome.round not in finals]

    def _last_outcomes(self) -> list[Outcome]:
        """List the outcomes with a quorum that no later one replaces, in plan order.

        A round replaces only its ancestors on the same subject and in the same scope. So votes that run side
        by side each keep their own result, and an estimate never replaces a vote.
        """
        last: list[Outcome] = []
        replaced: dict[tuple[str, str], set[str]] = {}
        for outcome in reversed(self.outcomes()):
            scope = self.plan.step[outcome.round].scope
            earlier = replaced.setdefault((scope, outcome.subject), set())
            if outcome.has_quorum and outcome.round not in earlier:
                last.insert(0, outcome)
                earlier |= self.plan.ancestors(self.plan.step[outcome.round])
        return last

    def _is_blind(self, step: Step) -> bool:
        """Tell whether a step's speakers have read no other seat, even by way of their own past messages."""
        if step.round.sees != "own":
            return not self._reads_others(step)
        for earlier in self.visible_steps(step):
            shares_a_speaker = not set(earlier.speakers).isdisjoint(step.speakers)
            if shares_a_speaker and self._reads_others(earlier):
                return False
        return True

    def _reads_others(self, step: Step) -> bool:
        """Tell whether a step's prompts may hold other seats' messages, judging by its order and `sees`."""
        if step.round.sees == "own":
            return False
        return step.round.order == "sequential" or bool(self.visible_steps(step))


def round_spec(step: Step, carried: Carried | None) -> ReplySpec:
    """Describe what all the replies of a step have in common, given the state that it is handed."""
    return ReplySpec(step.round.reply, settings=step.ballot_settings, carried=carried, speakers=step.speakers)


def has_placeholder(messages: Sequence[Message]) -> bool:
    """Tell whether any of the messages is a dry run's substitute for a reply."""
    return any(message.origin == "placeholder" for message in messages)
