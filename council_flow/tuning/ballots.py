"""Gathering one blind ballot from each candidate model on each case, and writing line-ups as specs."""

import hashlib
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import yaml

from council_flow.api.options import PlanOptions
from council_flow.batch.cases import Case, Cases
from council_flow.batch.folder import state_of
from council_flow.batch.preflight import Job, Work
from council_flow.errors import LimitError, UsageError
from council_flow.evaluation.arms import is_right, shuffled
from council_flow.evaluation.comparison import Cost, cost_of
from council_flow.frozen import frozen
from council_flow.journal.state import State
from council_flow.model_ids import HOST, split_id
from council_flow.plan.records import Plan
from council_flow.project import StrPath
from council_flow.records.spec import Model, Spec
from council_flow.spec.load import load_spec
from council_flow.spec.problems import RESERVED_SEATS
from council_flow.text import fill_template, printable
from council_flow.tuning.choice import RIGHT, Lineup, Row

MOST_CANDIDATES = 12


@frozen
class Panel:
    """The candidates, and the way in which they are asked."""

    names: Mapping[str, str]
    """Each candidate as `-m` named it, by the id of its seat."""
    has_options: bool
    options: tuple[str, ...]
    """The options, if every case has the same ones."""
    inputs: Mapping[str, str]
    language: str

    @classmethod
    def of(cls, cases: Cases, shaping: PlanOptions) -> "Panel":
        """The panel for those cases and flags."""
        options = [case.options or tuple(shaping.option) for case in cases.cases]
        same = len(set(map(frozenset, options))) == 1
        named, given = {name: "" for case in cases.cases for name in case.inputs}, dict(shaping.set or {})
        # A column in another letter case overrides the flag's input, as it does in a batch.
        respelt = {name.casefold() for name in given if name not in named}
        inputs = {name: "" for name in named if name.casefold() not in respelt} | given
        return cls(_seats(shaping.model), any(options), options[0] * same, inputs, shaping.language or "")

    def spec(self, cwd: StrPath | None) -> Spec:
        """The council in which every candidate votes. Flags give it its models, as they may be aliases."""
        everyone = Lineup(tuple(range(len(self.names))))
        text = self.spec_text(everyone, {}, "ballots", "Each candidate answers without seeing the others.")
        return load_spec(yaml.safe_load(text), cwd=cwd)

    def spec_text(
        self,
        lineup: Lineup,
        models: Mapping[str, Model],
        name: str,
        description: str,
        remarks: Sequence[str] = (),
    ) -> str:
        """A line-up as YAML, under a comment with a paragraph for each remark. `models` goes by seat."""
        ids = list(self.names)
        seats: dict[str, str | None] = dict.fromkeys(ids[place] for place in lineup.seats)
        aliases = {}
        for seat in seats.keys() & models.keys():
            if len(settings := _settings(models[seat])) > 1:
                aliases[f"{seat}-model"] = settings
            seats[seat] = f"{seat}-model" if len(settings) > 1 else models[seat].id
        return fill_template(
            Path(__file__).with_name("council.yaml.j2"),
            {"yaml": _in_one_line},
            **vars(self),
            name=name,
            description=description,
            remarks="\n\n".join(textwrap.fill(printable(each), 108) for each in remarks).splitlines(),
            aliases=dict(sorted(aliases.items())),
            seats=seats,
            voters=[ids[place] for place in lineup.voters],
            decider=None if lineup.decider is None else ids[lineup.decider],
        )


def _seats(flags: Sequence[str]) -> dict[str, str]:
    """The candidates by seat id, in an order that does not depend on the order of the flags."""
    names = sorted(set(flags))
    for name in names:
        if "=" in name.partition(":")[0] or name == HOST:
            raise UsageError(
                f"-m {name} is no candidate", "give a model's id, or an alias from your settings"
            )
    if len(names) < 2:
        raise UsageError("tune needs two or more different models to choose from", "give -m once for each")
    if len(names) > MOST_CANDIDATES:
        raise LimitError(f"{len(names)} models are past the limit of {MOST_CANDIDATES}", "leave some out")
    seats: dict[str, str] = {}
    for name in names:
        seat = "-".join(re.findall("[a-z0-9]+", (split_id(name)[1] or name).lower()))[-40:].strip("-")
        if seat in ("", *RESERVED_SEATS, *seats):
            seat = f"{seat or 'model'}-{_digest(name)}"
        seats[seat] = name
    return seats


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:8]


def _settings(model: Model) -> dict[str, Any]:
    """A model as a spec writes it, without what is the default."""
    default = asdict(Model(model.id))
    settings: dict[str, Any] = {"id": model.id}
    settings |= {key: v for key, v in asdict(model).items() if v != default[key]}
    if "price" in settings:
        settings["price"] = {key: rate for key, rate in settings["price"].items() if rate is not None}
    return settings


def _in_one_line(value: Any) -> str:
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style=style,
        width=sys.maxsize,
        allow_unicode=True,
        sort_keys=False,
    )
    return text.strip()[1:-1]


@frozen
class Ballot:
    """One candidate's answer to one case."""

    choice: str | None
    right: bool
    cost: Cost


class Ballots(Work):
    """The run of each case, in which every candidate votes.

    Each set of candidates has a run of its own, which takes over the ballots of the case's earlier runs.
    """

    def __init__(self, work: Work, panel: Panel) -> None:
        super().__init__(**vars(work))
        self.panel = panel
        flags = [f"{seat}={name}" for seat, name in panel.names.items()]
        self.shaping = replace(self.shaping, model=[next(iter(panel.names.values())), *flags])
        self._run_name = f"ballots-{_digest(' '.join(flags))}"

    def run_dir(self, case: Case) -> Path:
        return self.folder.case_dir(case.id) / self._run_name

    def other_runs(self, case: Case) -> list[State]:
        """The case's runs with other sets of candidates."""
        paths = sorted(self.folder.case_dir(case.id).glob("ballots-*"))
        return [s for path in paths if not path.name.startswith(self._run_name) and (s := state_of(path))]

    def jobs(self, case: Case) -> Iterator[Job]:
        recorded = {m.key: m for state in self.other_runs(case) for m in state.messages.values()}
        yield Job(self.run_dir(case), self.plan(case), replace(self.setup, recorded=recorded))

    def plan(self, case: Case) -> Plan:
        if case.private_context:
            raise UsageError(
                "tune cannot deal private_context, since it has yet to choose the seats",
                "put the facts in context, or measure a council on them with `council eval`",
            )
        if self.panel.has_options and not (case.options or self.shaping.option):
            raise UsageError("the case has no options, and others do", "give it some, or tune it separately")
        plan = shuffled(super().plan(case), case)
        # A fallback's answer would be put down to the model that it stood in for.
        return plan.with_chains({s.id: (replace(s.models[0], fallback=()),) for s in plan.seats})


def ballots_in(state: State, runs: Sequence[State], expect: str) -> dict[str, Ballot]:
    """Each seat's ballot in a run. One that was reused costs what it did in whichever of `runs` bought it."""
    plan, ballots = state.plan, {}
    outcome = state.outcome(plan.rounds[0])
    bought = {m.key: (run, m.turn) for run in runs for m in run.messages.values() if m.origin != "reused"}
    for turn in plan.turns.values():
        message, choice = state.messages.get(turn.id), outcome.choices.get(turn.persona) if outcome else None
        reused = message and message.origin == "reused" and bought.get(message.key)
        payer, paid_turn = reused or (state, turn.id)
        right = choice is not None and is_right(choice, expect, plan, plan)
        ballots[turn.persona] = Ballot(choice, right, cost_of(payer, {paid_turn}))
    return ballots


def as_row(ballots: Sequence[Ballot]) -> Row:
    """Ballots as numbers. The count has already spelt equal answers alike."""
    choices = [ballot.choice for ballot in ballots]
    answers = (
        None if b.choice is None else RIGHT if b.right else 1 + choices.index(b.choice) for b in ballots
    )
    return Row(tuple(answers), tuple(ballot.cost.usd or 0.0 for ballot in ballots))
