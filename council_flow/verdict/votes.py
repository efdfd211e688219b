"""What the ballots say, counted by code whatever the chair wrote."""

from collections.abc import Mapping
from dataclasses import dataclass

from council_flow.journal.state import State
from council_flow.plan.records import SYNTHESIS, Stage
from council_flow.records.messages import Message
from council_flow.replies.tally import borda_points, count_votes, leaders, per_ballot


@dataclass(frozen=True)
class VoteRound:
    stage: Stage
    tally: Mapping[str, int]
    ballots: Mapping[str, Message]
    """By seat. A spoiled one has no `answer.choice`."""
    blind: bool
    """Whether the voters had seen no other message."""


@dataclass(frozen=True)
class Move:
    """A seat whose last vote is not its first."""

    persona: str
    before: str
    after: str
    message: str
    """The id of the message in which it last changed its vote."""


@dataclass(frozen=True)
class Place:
    """An answer's result in a ranking. Level answers share a `place`."""

    place: int
    message: Message
    points: int
    ballots: int
    """How many ballots ranked it."""


@dataclass(frozen=True)
class Verdict:
    choice: str | None
    """The chair's. `None` with no vote or no synthesis."""
    reason: str
    """The chair's reason for it."""
    rounds: tuple[VoteRound, ...]
    moves: tuple[Move, ...]
    dissent: tuple[Message, ...]
    """The last vote of each seat that did not vote for `choice`, in seat order."""
    spoiled: tuple[Message, ...]
    """Votes and rankings that do not count. `answer.spoiled` says why."""
    ranking: tuple[Place, ...]
    """From the last rank round, best first."""

    @property
    def tally(self) -> Mapping[str, int]:
        """The last vote round that ran."""
        return self.rounds[-1].tally if self.rounds else {}

    @property
    def opening(self) -> VoteRound | None:
        """The first vote round, when a later one can be set beside it."""
        return self.rounds[0] if len(self.rounds) > 1 else None

    @property
    def leaders(self) -> tuple[str, ...]:
        return leaders(self.tally)

    @property
    def tie(self) -> bool:
        return len(self.leaders) > 1

    @property
    def overrides_vote(self) -> bool:
        """Whether another option has more votes than the chair's."""
        return self.choice is not None and bool(self.tally) and self.choice not in self.leaders


def verdict(state: State) -> Verdict:
    synthesis = state.messages.get(SYNTHESIS)
    choice = synthesis.answer.choice if synthesis else None
    rounds = tuple(_vote_round(state, stage) for stage in state.ballots("vote"))
    cast = [votes for seat in state.plan.seats if (votes := _counted_votes(seat.id, rounds))]
    return Verdict(
        choice=choice,
        reason=synthesis.text if synthesis else "",
        rounds=rounds,
        moves=tuple(move for votes in cast if (move := _move(votes))),
        dissent=tuple(votes[-1] for votes in cast if choice not in (None, votes[-1].answer.choice)),
        spoiled=tuple(message for message in state.spoken() if message.answer.spoiled),
        ranking=_ranking(state),
    )


def _vote_round(state: State, stage: Stage) -> VoteRound:
    ballots = state.said_in(stage)
    return VoteRound(
        stage,
        count_votes(ballots, state.options),
        {ballot.persona: ballot for ballot in ballots},
        blind=stage.round.order == "parallel" and not state.visible_stages(stage),
    )


def _counted_votes(seat: str, rounds: tuple[VoteRound, ...]) -> list[Message]:
    ballots = (vote.ballots.get(seat) for vote in rounds)
    return [ballot for ballot in ballots if ballot and ballot.answer.choice is not None]


def _move(votes: list[Message]) -> Move | None:
    choices = [vote.answer.choice or "" for vote in votes]
    if choices[0] == choices[-1]:
        return None
    changed = max(index for index in range(1, len(votes)) if choices[index] != choices[index - 1])
    return Move(votes[0].persona, choices[0], choices[-1], votes[changed].id)


def _ranking(state: State) -> tuple[Place, ...]:
    stages = state.ballots("rank")
    if not stages:
        return ()
    by_id = {message.id: message for message in state.spoken()}
    given = borda_points(state.said_in(stages[-1]))
    means = [per_ballot(points) for points in given.values()]
    return tuple(
        Place(means.index(mean) + 1, by_id[message], sum(points), len(points))
        for (message, points), mean in zip(given.items(), means, strict=True)
    )
