"""Counting ballots. Only the structured fields count, never the prose."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from council_flow.records.messages import Message


def count_votes(messages: Iterable[Message], options: Sequence[str]) -> dict[str, int]:
    """Votes by option, most first. Level options keep their order, and one with no vote is left out."""
    votes = Counter(message.answer.choice for message in messages)
    return {option: votes[option] for option in sorted(options, key=lambda o: -votes[o]) if votes[option]}


def leaders(tally: Mapping[str, int]) -> tuple[str, ...]:
    """The options with the most votes: several in a tie, none when nobody voted."""
    most = max(tally.values(), default=0)
    return tuple(option for option, votes in tally.items() if votes == most)


def borda(ballots: Sequence[Message]) -> dict[str, int]:
    """Points by message id, best first. A ballot gives an answer one point for each that it ranks lower."""
    return {message: sum(points) for message, points in borda_points(ballots).items()}


def borda_points(ballots: Sequence[Message]) -> dict[str, list[int]]:
    """The points that each ballot gave an answer, by message id, best first."""
    given: dict[str, list[int]] = {}
    for ballot in ballots:
        for points, message in enumerate(reversed(ballot.answer.ranking)):
            given.setdefault(message, []).append(points)
    return dict(sorted(given.items(), key=lambda item: (-per_ballot(item[1]), len(item[0]), item[0])))


def per_ballot(points: Sequence[int]) -> Fraction:
    """What orders answers.

    Nobody ranks their own answer, so a member whose ballot is spoiled appears on one ballot more than the
    others do. Ordering by totals would reward spoiling it.
    """
    return Fraction(sum(points), len(points))
