"""The counted result of a round. Prompts, conditions, reports and `eval` read ballots only through it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import field

from council_flow.record import Record
from council_flow.records.carried import Carried
from council_flow.records.messages import Message


class Poll(Record):
    """What a kind of ballot is given to count."""

    ballots: Sequence[Message]
    """The valid ballots of one round, in seat order."""
    options: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    reviewed: Sequence[Message] = ()
    """The messages that the round reviews, if it reviews any."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The seats' names by id."""
    carried: Carried | None = None
    """What the rounds before it handed on, for a kind that carries state."""


class Table(NamedTuple):
    """Figures for a reader, as plain text."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]


def json_number(number: Decimal) -> float:
    """Convert a decimal for JSON: to an int if it is whole, and otherwise to a float."""
    return int(number) if number == number.to_integral_value() else float(number)


def in_figures(number: Decimal, unit: str = "") -> str:
    """Format an estimate with its unit. Four digits take no comma, since they may be a year."""
    separator = "," if abs(number) >= 10_000 else ""
    return f"{json_number(number):{separator}} {unit}".rstrip()


class Range(NamedTuple):
    """An estimate between its bounds."""

    low: Decimal
    value: Decimal
    high: Decimal


class Placing(NamedTuple):
    """A message's result in a ranking. Level messages share a `place`."""

    place: int
    message: Message
    points: int
    ballots: int
    """How many ballots ranked it."""


class Count(Record, kw_only=True):
    """What a kind of ballot makes of a poll."""

    headline: str
    """The result in one line that names no seat, such as `3 for “ship”, 2 for “wait”`."""
    agreed: bool = False
    """Whether the valid ballots all agree."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each seat's choice by the seat's id. Equal choices are spelt alike."""
    level: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The options that share first place on a seat's ballot, by the id of each seat that has several."""
    leaders: tuple[str, ...] = ()
    """The winning choice, or several in a tie."""
    options: tuple[str, ...] = ()
    """What a chair may choose after this count."""
    ruled_out: tuple[str, ...] = ()
    """The options that cannot win, and that a chair may not choose either. If that is all, none leads."""
    tally: Mapping[str, int] = field(default_factory=dict)
    """How many seats made each choice, most first."""
    ranking: tuple[Placing, ...] = ()
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """Each seat's estimate by the seat's id."""
    median: Range | None = None
    details: tuple[str, ...] = ()
    """The items that were counted, one to a line, for the chair to read."""
    table: Table | None = None
    remarks: tuple[str, ...] = ()
    """What else a reader should know about the count, in whole sentences."""
    figures: Mapping[str, Any] = field(default_factory=dict)
    """The kind's own keys in `result.json`."""


NOTHING_COUNTED = Count(headline="no ballot counted")


class Outcome(Count, kw_only=True):
    """A count, with the facts of its round."""

    kind: str
    subject: str
    """What the seats chose, such as one of the options. Empty when they chose nothing, as in a ranking."""
    steers: bool = False
    """Whether it is on its round's own options, so that it steers the protocol and answers nothing."""
    round: str
    title: str
    speakers: int
    quorum: int
    ballots: tuple[Message, ...]
    spoiled: tuple[Message, ...]
    blind: bool
    """Whether the speakers had seen no other seat's message."""
    same: Callable[[str, str], bool]
    """Says whether two choices agree. One of them may come from another round."""
    backs: Callable[[str, str], bool]
    """Says whether the ballot of a seat, given by its id, agrees with a choice."""

    @property
    def has_quorum(self) -> bool:
        """Say whether enough valid ballots were cast for the count to be used."""
        return len(self.ballots) >= self.quorum

    @property
    def whole(self) -> bool:
        """Say whether every speaker cast a valid ballot."""
        return len(self.ballots) == self.speakers

    @property
    def unanimous(self) -> bool:
        """Say whether every speaker cast a valid ballot, and they all agree."""
        return self.whole and self.agreed

    @property
    def winner(self) -> str | None:
        """Return the leading choice, or `None` if there is none. A tie goes to the earliest seat's choice.

        The quorum is not checked.
        """
        for choice in self.choices.values():
            if choice in self.leaders:
                return choice
        return self.leaders[0] if self.leaders else None

    @property
    def turnout(self) -> str:
        """Say in words how many ballots were counted, or return "" if all were."""
        if self.whole:
            return ""
        counted = len(self.ballots)
        return f"{counted} of {self.speakers} seats, {self.speakers - counted} not counted"

    @property
    def in_a_line(self) -> str:
        """Word the count in one line, with its turnout when some ballots were not counted."""
        return f"{self.headline} ({self.turnout})" if self.turnout else self.headline

    def to_json(self) -> dict[str, Any]:
        """Return the count as `result.json` holds it."""
        return {
            "kind": self.kind,
            "counted": len(self.ballots),
            "speakers": self.speakers,
            "has_quorum": self.has_quorum,
            "unanimous": self.unanimous,
            **self.figures,
        }


def tally_of(choices: Mapping[str, str], options: Sequence[str]) -> Count:
    """Count the votes in `choices`, which maps each seat's id to one of the `options`.

    Options that tie keep their order, and one with no vote is left out of the tally.
    """
    votes = Counter(choices.values())
    most_votes_first = sorted(options, key=lambda option: -votes[option])
    tally = {option: votes[option] for option in most_votes_first if votes[option]}
    most = max(tally.values(), default=0)
    return Count(
        headline=", ".join(f"{number} for “{option}”" for option, number in tally.items())
        or NOTHING_COUNTED.headline,
        agreed=len(tally) == 1,
        choices=choices,
        leaders=tuple(option for option, number in tally.items() if number == most),
        options=tuple(options),
        tally=tally,
        figures={"tally": tally},
    )
