"""Who speaks when, and who sees what: as a record, as tables for a terminal, or as a flowchart."""

import io
import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from council_flow.plan.conditions import skip_reason
from council_flow.plan.discussion import Discussion
from council_flow.plan.graph import critical_path
from council_flow.plan.output import CHECKER, JUDGE
from council_flow.plan.records import Plan
from council_flow.plan.steps import Step, is_host, own_id
from council_flow.prompting.dry_run import placeholder
from council_flow.record import Record
from council_flow.records.conditions import in_plain_words
from council_flow.records.spec import CHAIR, Model, Persona
from council_flow.records.web import OPEN, WEB
from council_flow.report.escape import one_line
from council_flow.text import count, fill_template

_MOST_LISTED = 12
"""Past this many seats, those that are set up alike share a row."""
_TASK_REPLIES = {
    "options": "the options",
    "synthesis": "the verdict",
    "judge": "a grade",
    "checker": "rulings",
}
"""What the Reply column calls a task's reply, where its id would not do."""


class Member(Record):
    """A seat, the chair or the judge."""

    id: str
    name: str
    model: str
    fallback: tuple[str, ...]
    addons: tuple[str, ...]
    context: tuple[str, ...]


class StepOutline(Record):
    """A pass of a round, or `options`, `synthesis` or `judge`."""

    id: str
    title: str
    after: tuple[str, ...]
    speakers: tuple[str, ...]
    sees: tuple[str, ...]
    """The steps whose messages it gets when no pass is skipped. `options` goes to everyone."""
    calls: int
    order: str
    anonymous: bool
    ballot: str | None
    must_cite: bool
    until: str | None
    """Set on the passes that a settled vote would skip."""
    when: str | None
    """The result of the nearest earlier vote on which it runs."""
    own_only: bool
    """Whether each speaker sees only its own messages."""
    skipped: str | None
    """Why it can never run."""
    by_seats: bool
    lookups: int | None
    """How many lookups each speaker may ask for, in a research round or in place of a ballot."""
    if_asked: bool
    """Whether it runs only if somebody asked for a lookup in the pass before."""
    options: tuple[str, ...] = ()
    """Its round's own options."""
    groups: tuple[str, ...] = ()
    """The groups around it, outermost first. Each has the number of its pass or item, if any."""
    item: str = ""
    """What its copy of a map is about."""
    has_schema: bool = False
    """Whether its reply is JSON that follows a schema of the user's."""
    council: str | None = None
    """The name of the inner council whose answer it gives, with no call."""


class Outline(Record):
    """The shape of a plan. `plan --json` prints it."""

    name: str
    description: str
    pack: str | None
    pack_reason: str
    options: str | tuple[str, ...]
    seats: tuple[Member, ...]
    chair: Member
    judge: Member | None
    checker: Member | None
    rounds: tuple[StepOutline, ...]
    calls: int
    """With every pass, and every turn answered at the first attempt."""
    min_calls: int
    """When every `until` is met as early as it can be, and no round with `when` runs."""
    host_turns: int
    critical_path: tuple[str, ...]
    library: tuple[str, ...]
    tools: tuple[str, ...]


def outline_of(plan: Plan) -> Outline:
    """Build a plan's outline, assuming that every turn is answered.

    A step is marked as skipped only if that is certain before the run.
    """
    discussion = Discussion(plan, {turn.id: placeholder(turn) for turn in plan.turns.values()})
    for step in plan.steps:
        # Only a skip that follows from the number of speakers is known before the run.
        if reason := skip_reason(discussion, step):
            discussion.skipped[step.id] = reason
            for turn in plan.turns_of(step):
                del discussion.messages[turn.id]
    steps = [_step(discussion.holding(step), step) for step in plan.steps]
    calls = sum(step.calls for step in steps)
    assessors = {id_: _member(plan.speaker[id_].persona, chain) for id_, chain in plan.assessors.items()}
    seats = [*plan.seats]
    for council in plan.councils:
        seats += council.speakers
    asked = [step for step in steps if not (step.skipped or step.council)]
    return Outline(
        name=plan.name,
        description=plan.description,
        pack=plan.pack,
        pack_reason=plan.pack_reason,
        options=plan.options,
        seats=tuple(_member(seat.persona, seat.models) for seat in seats),
        chair=_member(Persona(CHAIR, "Chair"), plan.chair),
        judge=assessors.get(JUDGE),
        checker=assessors.get(CHECKER),
        rounds=tuple(steps),
        calls=calls,
        min_calls=calls - sum(step.calls for step in steps if step.until or step.when or step.if_asked),
        host_turns=sum(len(step.speakers) for step in asked) - calls,
        critical_path=tuple(critical_path(plan, discussion.skipped)),
        library=plan.library,
        tools=(WEB, OPEN, *plan.tools) if plan.web else tuple(plan.tools),
    )


def _member(persona: Persona, models: Sequence[Model]) -> Member:
    """Build a speaker's record for the outline. `models` holds its model and then the fallbacks."""
    first, *fallbacks = (model.id for model in models)
    context = tuple(document.label for document in persona.context)
    return Member(persona.id, persona.name, first, tuple(fallbacks), persona.addons, context)


def _step(discussion: Discussion, step: Step) -> StepOutline:
    """Outline one step: who speaks, what they see, and how many calls it makes."""
    plan, round_, skipped = discussion.plan, step.round, discussion.skipped.get(step.id)
    # The judge and the checker also read the synthesis, which is no part of the discussion.
    conclusions = [parent for parent in step.after if parent == plan.synthesis_turn]
    # A step of an inner council shares the groups and the conditions of the entries around it.
    holders = [*plan.entries_around(step), step]
    untils, whens, groups, sees = [], [], [], []
    for holder in holders:
        untils += [place.group.until for place in holder.within if place.tested_passes]
        whens += [*(place.group.when for place in holder.within), holder.round.when]
        for name, number in holder.instance(len(holder.within)):
            groups.append(f"{name} {number}" if number else name)
        if holder.round.council:
            groups.append(holder.id)
        sees += [earlier.id for earlier in discussion.holding(holder).visible_steps(holder)]
    if round_.until and step.number > round_.fewest_passes:
        untils.append(round_.until)
    return StepOutline(
        id=step.id,
        title=step.title,
        after=plan.waits_for(step),
        speakers=step.speakers,
        sees=(*sees, *conclusions),
        calls=0 if skipped or round_.council else sum(not is_host(turn) for turn in plan.turns_of(step)),
        order=round_.order,
        anonymous=round_.anonymous,
        ballot=round_.ballot,
        must_cite=round_.must_cite,
        until=" or ".join(map(str, untils)) or None,
        when=" and ".join(str(when) for when in whens if when) or None,
        own_only=round_.sees == "own",
        skipped=skipped,
        by_seats=step.in_discussion,
        lookups=round_.lookups,
        if_asked=round_.is_research and step.number > 1,
        options=round_.options,
        groups=tuple(groups),
        item=", ".join(holder.about for holder in holders if holder.about),
        has_schema=round_.schema is not None,
        council=round_.council,
    )


def as_table(outline: Outline, width: int) -> str:
    """Format the outline as two tables, of seats and of rounds, at most `width` columns wide."""

    def paragraph(text: str) -> str:
        return textwrap.fill(one_line(text), width, subsequent_indent="  ", break_on_hyphens=False) + "\n"

    filters = {"paragraph": paragraph, "table": partial(_table, width=width), "counted": count}
    return _fill("outline.txt.j2", outline, filters).rstrip()


def as_mermaid(outline: Outline) -> str:
    """Draw the outline as a flowchart. Arrows mean "waits for", and the thick ones are the critical path."""
    return _fill("outline.mmd.j2", outline, {"entities": _entities, "shared": _shared_groups}).rstrip()


def _shared_groups(step: StepOutline, other: StepOutline | None) -> int:
    """Count the groups, from the outermost, in whose same pass or copy two steps lie."""
    shared = 0
    for own, others in zip(step.groups, other.groups if other else (), strict=False):
        if own != others:
            break
        shared += 1
    return shared


def _fill(template: str, outline: Outline, filters: dict[str, Any]) -> str:
    """Render one of this package's outline templates, with the given Jinja filters.

    The template gets the outline, the rows of the seats' table, each step described in words, and the number
    of each step's turns that lie on the critical path.
    """
    seats = [seat.id for seat in outline.seats]
    steps = [
        (step, _speakers(step, seats), sees, _reply(step))
        for step, sees in zip(outline.rounds, _what_each_sees(outline.rounds), strict=True)
    ]
    step_ids = {step.id for step in outline.rounds if not step.by_seats}  # An aside's turn bears its id.
    path = Counter(turn if turn in step_ids else turn.rpartition(".")[0] for turn in outline.critical_path)
    thick: list[str] = []  # An entry makes no call, but the path leaves its council through it.
    for step in outline.rounds:
        if step.id in path or (step.council and thick and thick[-1].startswith(f"{step.id}.")):
            thick.append(step.id)
    file = Path(__file__).with_name(template)
    return fill_template(
        file, filters, outline=outline, seats=_seats(outline), steps=steps, path=path, thick=thick
    )


def _table(rows: Sequence[Sequence[str]], *headings: str, width: int) -> str:
    """Lay out a table whose cells wrap, leaving out any column with nothing in it."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    used = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    table = Table(box=None, pad_edge=False)
    for index in used:
        table.add_column(
            headings[index], overflow="fold", justify="right" if headings[index] == "Calls" else "left"
        )
    for row in rows:
        table.add_row(*(Text(one_line(row[index])) for index in used))
    out = io.StringIO()
    Console(file=out, width=width, height=25, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in out.getvalue().rstrip().split("\n"))


def _seats(outline: Outline) -> list[list[str]]:
    """Build the rows of the table of seats, with the chair, the judge and the checker last."""

    def setup(member: Member) -> tuple[str, ...]:
        return member.model, ", ".join(member.fallback), ", ".join(member.addons), ", ".join(member.context)

    others = [member for member in (outline.chair, outline.judge, outline.checker) if member]
    if len(outline.seats) <= _MOST_LISTED:
        rows = [[seat.id, seat.name, *setup(seat)] for seat in outline.seats]
    else:
        alike: dict[tuple[str, ...], list[str]] = {}
        for seat in outline.seats:
            alike.setdefault(setup(seat), []).append(seat.id)
        rows = [[", ".join(ids), "", *shared] for shared, ids in alike.items()]
    return rows + [[member.id, "", *setup(member)] for member in others]


def _speakers(step: StepOutline, seats: Sequence[str]) -> str:
    """Name a step's speakers, as `all but ann` where that is shorter than listing them."""
    if step.council:
        return "its council"
    council, dot, _ = step.speakers[0].rpartition(".")
    if dot:  # The step's id already names the inner council.
        seats = [
            own_id(seat)
            for seat in seats
            if seat.rpartition(".")[0] == council and own_id(seat) not in (CHAIR, CHECKER)
        ]
        step = replace(step, speakers=tuple(map(own_id, step.speakers)))
    else:
        seats = [seat for seat in seats if "." not in seat]
    in_turn = step.order == "sequential"
    speaking = set(step.speakers)
    absent = [seat for seat in seats if seat not in speaking]
    in_seat_order = list(step.speakers) == [seat for seat in seats if seat in speaking]
    if len(speaking) > max(2, 2 * len(absent)) and (in_seat_order or not in_turn):
        who = f"all but {', '.join(absent)}" if absent else f"all {len(seats)}"
        return f"{who}, in turn" if in_turn else who
    return (" then " if in_turn else ", ").join(step.speakers)


def _what_each_sees(steps: Sequence[StepOutline]) -> list[str]:
    """Return a phrase for each step that names the messages it sees, such as `all earlier rounds`."""
    position = {step.id: index for index, step in enumerate(steps)}
    described = []
    earlier_rounds: set[str] = set()
    for step in steps:
        if len(step.sees) > 2 and earlier_rounds <= set(step.sees):
            seen = ["all earlier rounds"]
        else:
            seen = _abridged(step.sees, position)
        if step.order == "sequential" and len(step.speakers) > 1:
            seen.append("earlier speakers")
        if step.own_only:
            seen = ["its own messages"] if step.sees else []
        hidden = " (anonymous)" if step.anonymous and seen else ""
        described.append((", ".join(seen) or "nobody") + hidden)
        if step.by_seats:
            earlier_rounds.add(step.id)
    return described


def _abridged(step_ids: Sequence[str], position: Mapping[str, int]) -> list[str]:
    """List step ids, shortening four or more that follow each other in the plan to `first ... last`."""
    runs: list[list[str]] = []
    for step_id in step_ids:
        if runs and position[step_id] == position[runs[-1][-1]] + 1:
            runs[-1].append(step_id)
        else:
            runs.append([step_id])
    names = []
    for run in runs:
        names += run if len(run) <= 3 else [f"{run[0]} ... {run[-1]}"]
    return names


def _reply(step: StepOutline) -> str:
    """Describe a step's kind of reply and the conditions, such as `vote, when the vote is split`."""
    if step.council:
        words = [f"the answer of {step.council}"]
    elif step.lookups and not step.ballot:
        words = [f"up to {count(step.lookups, 'lookup')}"]
    elif step.has_schema:
        words = ["JSON"]
    elif step.by_seats:
        words = [step.ballot or "text"]
    else:
        words = [_TASK_REPLIES.get(own_id(step.id), step.id)]
    if step.options:
        words[0] += f" on {' | '.join(step.options)}"
    if step.lookups and step.ballot:
        words.append(f"a seat may first make {count(step.lookups, 'lookup')}, in one more call")
    if step.item:
        words.append(f"for {step.item}")
    if step.must_cite:
        words.append("must cite")
    if step.if_asked:
        words.append("while seats ask")
    if step.when:
        words.append(_conditions_in_words("when", step.when, " and "))
    if step.until:
        words.append(_conditions_in_words("until", step.until, " or "))
    return ", ".join(words)


def _conditions_in_words(key: str, conditions: str, joiner: str) -> str:
    """Put a step's `when` or `until` in plain words. If it has several, `joiner` is between them."""
    clauses = [in_plain_words(f"{key} {condition}") for condition in conditions.split(joiner)]
    return f"{key} " + joiner.join(clause.removeprefix(f"{key} ") for clause in clauses)


def _entities(text: str) -> str:
    """Escape a label, in which Mermaid would read quotes, HTML, Markdown, icons and directives."""
    return re.sub(r"[^\w ,.()-]|_", lambda match: f"#{ord(match[0])};", one_line(text))
