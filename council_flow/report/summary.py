"""What every report says, as plain text. Each kind of report escapes it in its own way."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from council_flow.cost.spending import Bill, spending
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.records.messages import Claim, Message
from council_flow.records.spec import Section
from council_flow.report.escape import one_line
from council_flow.text import count, dollars
from council_flow.verdict.votes import sections, verdict

SUPPORT = {"quoted": "quoted", "cited": "cited only", "unsupported": "unsupported"}
SCORE_LIMIT = "Computed by code. It rates the discussion, not the decision."
MATCH_LIMIT = "A quotation that matches shows that the words were said, not that they are true."
BORDA = "A ballot gives an answer one point for each that it ranks lower. Places go by points per ballot."
RANKING_COLUMNS = ("Place", "Answer", "Model", "Borda points", "Ballots")
SEAT_COLUMNS = ("Seat", "Model", "Calls", "Tokens in", "Tokens out", "Cost")

Written = tuple[Section, tuple[Claim, ...]]


class Summary:
    def __init__(self, state: State, standing: RunStatus, run_dir: str) -> None:
        self.state, self.standing, self.run_dir = state, standing, run_dir
        self.plan = state.plan
        self.votes = verdict(state)
        self.spent = spending(state)
        self.sections = sections(state)
        self.by_id = {message.id: message for message in state.spoken()}
        self.complete = standing.status == "complete"
        self.title = _title(state.plan.topic)

        self.recommendation = self._with_role("recommendation") or self.sections[:1]
        """A format that gives no section this role leads with its first."""
        self.next_action = [s for s in self._with_role("next-action") if s not in self.recommendation]
        disputed = [] if self.votes.history else self._with_role("dissent")
        self.disputed = [s for s in disputed if s not in self.recommendation]
        """With no vote, the chair's account of the disagreement stands in for the dissent."""
        leading = (*self.recommendation, *self.next_action, *self.disputed)
        self.other_sections = [s for s in self.sections if s not in leading]

    def _with_role(self, role: str) -> list[Written]:
        return [written for written in self.sections if written[0].role == role]

    def name(self, persona: str) -> str:
        seat = self.plan.seat.get(persona)
        return one_line(seat.name) if seat else persona.title()

    def author(self, message_id: str) -> str:
        """`Ann, M001`, or the id alone for a note or a message that does not exist."""
        message = self.by_id.get(message_id)
        return f"{self.name(message.persona)}, {message_id}" if message else message_id

    def names(self, messages: Iterable[Message]) -> str:
        return ", ".join(self.name(message.persona) for message in messages)

    def voters(self, option: str) -> str:
        """Who voted for it in the last vote round."""
        return self.names(b for b in self.votes.finals[-1].ballots if b.answer.choice == option)

    @property
    def date(self) -> str:
        return datetime.fromtimestamp(self.state.started_at, UTC).date().isoformat()

    @property
    def headline(self) -> str:
        if not self.sections:
            return "Partial: no verdict yet"
        label = "Verdict" if self.complete else "Partial verdict"
        return f"{label}: {self.votes.choice}" if self.votes.choice else label

    @property
    def council(self) -> str:
        ran = sum(bool(self.state.said_in(stage)) for stage in self.plan.rounds)
        return f"council {self.plan.name}, {count(len(self.plan.seats), 'seat')}, {count(ran, 'round')}"

    @property
    def vote(self) -> str:
        if not self.votes.history:
            return ""
        return tally_line(self.votes.tally) + (" (a tie)" if self.votes.tie else "")

    @property
    def opening(self) -> str:
        """The first vote and who moved after it. Empty when it was also the last."""
        return (
            " ".join([f"{tally_line(self.votes.opening.tally)}.", *self.moves]) if self.votes.opening else ""
        )

    @property
    def moves(self) -> list[str]:
        movers: dict[tuple[str, str], list[str]] = {}
        for move in self.votes.moves:
            movers.setdefault((move.before, move.after), []).append(self.name(move.persona))
        moves = [f"{', '.join(who)} moved from “{old}” to “{new}”." for (old, new), who in movers.items()]
        return moves or ["Every seat ended where it began."]

    @property
    def opening_label(self) -> str:
        return "Blind opening vote" if self.votes.opening and self.votes.opening.blind else "First vote"

    @property
    def no_dissent(self) -> str:
        """What to say in place of dissent. Empty when there is some, or no verdict to dissent from."""
        agreed = self.votes.choice and self.votes.tally and not self.votes.dissent
        return "None: every counted vote is for the verdict." if agreed else ""

    @property
    def winners(self) -> str:
        first = [place for place in self.votes.ranking if place.place == 1]
        ranked = ", ".join(f"{self.name(p.message.persona)} ({count(p.points, 'point')})" for p in first)
        return ranked and f"{ranked} {'tied for' if len(first) > 1 else 'ranked'} first"

    @property
    def evidence(self) -> str:
        claims = (claim for _, written in self.sections for claim in written)
        levels = Counter(SUPPORT[claim.support] for claim in claims if claim.support)
        found = ", ".join(f"{levels[level]} {level}" for level in SUPPORT.values() if levels[level])
        return found and f"{count(levels.total(), 'claim')} checked: {found}"

    @property
    def cost(self) -> str:
        spent = self.spent
        calls = count(spent.calls, "call")
        if spent.usd is None:
            parts = [f"unknown for {calls}, since there is no price for {', '.join(spent.unpriced)}"]
        elif spent.calls and spent.unmetered == spent.calls:
            parts = [f"not metered: {calls} on a subscription"]
        else:
            parts = [f"{dollars(spent.usd)}{'' if spent.known else ' reported'} for {calls}"]
        if spent.unreported:
            parts.append(f"up to {dollars(spent.held)} more for {spent.unreported} that reported no usage")
        if 0 < spent.unmetered < spent.calls:
            parts.append(f"{spent.unmetered} on a subscription are not metered")
        if spent.cache_saved:
            effect = "the cache saved" if spent.cache_saved > 0 else "writing to the cache added"
            parts.append(f"{effect} {dollars(abs(spent.cache_saved))}")
        if spent.reused:
            parts.append(f"{count(spent.reused, 'turn')} reused at no cost")
        return "; ".join(parts)

    def seat_rows(self) -> list[tuple[str, ...]]:
        """Name, models, calls, tokens in, tokens out and cost, for each of `spent.by_seat`."""
        models: dict[str, set[str]] = {}
        for call in self.state.calls.values():
            models.setdefault(self.plan.turns[call.start.turn].persona, set()).add(call.start.model)
        return [
            (
                self.name(seat),
                ", ".join(sorted(models[seat])),
                *(f"{number:,}" for number in (bill.calls, bill.tokens.input, bill.tokens.output)),
                _amount(bill),
            )
            for seat, bill in self.spent.by_seat.items()
        ]


def _title(topic: str) -> str:
    """The first line that has words, past any front matter and without the marks of a Markdown heading."""
    body = re.sub(r"\A---\n(?:[^\n]*+\n){0,50}?---\n", "", topic.lstrip())
    if not (word := re.search(r"[^\W_]", body)):
        return excerpt(topic, 160)
    line = body[body.rfind("\n", 0, word.start()) + 1 :].partition("\n")[0]
    return excerpt(re.sub(r"\A *#{1,6} +", "", line), 160)


def _amount(bill: Bill) -> str:
    if bill.unmetered == bill.calls:
        return "not metered"
    if bill.usd is not None and bill.unreported:
        return f"up to {dollars(bill.usd + bill.held)}"
    return dollars(bill.usd)


def tally_line(tally: Mapping[str, int]) -> str:
    return ", ".join(f"{votes} for “{option}”" for option, votes in tally.items()) or "no ballot counted"


def excerpt(text: str, most: int) -> str:
    """One line of at most `most` characters. An ellipsis shows where it was cut."""
    line = one_line(text)
    if len(line) <= most:
        return line
    whole_words = line[:most].rpartition(" ")[0]
    return (whole_words if 2 * len(whole_words) > most else line[: most - 1]).rstrip(",;:") + "…"
