"""The hooks for a kind of reply that carries state from round to round, such as a pool of findings.

A kind names its subclass of `Carried` in `ReplyKind.carries`. The rest of the program passes that state on,
and asks it for its part of the gate, the result and the report, without knowing what it holds.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from council_flow.record import Record
from council_flow.records.change import Change
from council_flow.records.gate import Gap, Gate

SeatName = Callable[[str], str]
"""Gives a seat's name for its id."""


class ReportFacts(Record):
    """What a part of the report is told about the rest of the run."""

    seat_name: SeatName
    change: Change | None
    complete: bool
    gaps: Sequence[Gap]
    gate: Gate | None


class Styled(NamedTuple):
    """Plain text for a terminal, with the name of a Rich style."""

    text: str
    style: str = ""


class TerminalEntry(NamedTuple):
    heading: Sequence[Styled]
    """The pieces of one line, which is never wrapped."""
    paragraphs: Sequence[Styled]


class ReportPart(ABC):
    """Carried state as the reports show it. Its texts are plain, and each format escapes them."""

    template: ClassVar[str]
    """The stem of its templates: `STEM.md.j2`, `STEM.html.j2` and `STEM-comment.md.j2`."""

    @abstractmethod
    def headline(self) -> str:
        """Return the report's title, for a council that makes no choice."""

    @abstractmethod
    def terminal_entries(self) -> Sequence[TerminalEntry]:
        """Return what the terminal shows under the warnings."""

    @abstractmethod
    def set_aside(self) -> str:
        """Return a text on what a short report leaves to the full one, or "" if it leaves nothing out."""

    @abstractmethod
    def template_variables(self, inline: Callable[[str], str], prose: Callable[[str], str]) -> dict[str, Any]:
        """Return the variables for a user's report template, escaped with the given functions.

        `inline` escapes a text that goes within a line, and `prose` one that may have paragraphs.
        """

    def export(self, form: str, notices: Sequence[str], inline: Callable[[str], str]) -> str | None:
        """Return the part in a format for machines, such as `sarif`. Return `None` if it has no such form.

        `inline` escapes a text as one line of Markdown.
        """
        return None


class Carried(ABC):
    """State that rounds hand on to later rounds. It is immutable, and starts as `starting_from` says."""

    gate_words: ClassVar[Sequence[str]] = ()
    """What `--fail-on` may name in it."""
    gate_noun: ClassVar[str] = ""
    """What such a word is, for an error message."""

    @classmethod
    @abstractmethod
    def recall(
        cls,
        result: Mapping[str, Any] | None,
        dismiss: Sequence[str],
        change: Change | None,
        unchanged: Collection[str],
    ) -> Mapping[str, Any]:
        """Return what a new plan takes over from an earlier run's `result` and from `--dismiss`, as JSON.

        `change` is the whole change as it is now, and `unchanged` its files that will not be shown again.
        """

    @classmethod
    @abstractmethod
    def starting_from(cls, recalled: Mapping[str, Any]) -> Self:
        """Return the state before any round, given what `recall` returned, or `{}`."""

    @abstractmethod
    def has_open_items(self) -> bool:
        """Tell whether a round with `when: found` should run."""

    @abstractmethod
    def excused_by_intent(self) -> set[str]:
        """Collect the files in which an item was closed because the change's author asked for it."""

    @abstractmethod
    def joined(self, inner: "Carried") -> "Carried":
        """Return this state with that of an inner council added, which is of the same type."""

    @abstractmethod
    def gaps(self, seat_name: SeatName) -> list[Gap]:
        """List the parts of the run that went unread and could have changed this state."""

    @abstractmethod
    def gate(self, words: Sequence[str], seat_name: SeatName) -> Gate:
        """Decide `--fail-on` for some of the `gate_words`, once the run is complete."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Return the keys and values that this state adds to `result.json`."""

    @abstractmethod
    def report_part(self, facts: ReportFacts) -> ReportPart:
        """Return its part of the report."""
