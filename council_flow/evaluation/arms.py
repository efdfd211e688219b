"""The ways of answering that `eval` compares, each a run of its own."""

import hashlib
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from council_flow.api.options import PlanOptions
from council_flow.batch.cases import Case, Cases
from council_flow.batch.folder import safe_name, state_of
from council_flow.batch.preflight import Job, Work
from council_flow.errors import UsageError
from council_flow.journal.state import State
from council_flow.model_ids import HOST
from council_flow.plan.compile import compile_spec
from council_flow.plan.graph import unroll
from council_flow.plan.records import Plan, Seat, Step, is_host
from council_flow.records.spec import Round, Spec
from council_flow.replies import kind_named
from council_flow.replies.base import Ballot
from council_flow.replies.fields import written_number
from council_flow.resources import builtin_path
from council_flow.spec.load import load_spec

ONE_CALL, VOTE, OPENING, COUNCIL = "one-call", "vote", "opening", "council"
"""The names of the arms that every eval has."""
ALL_FACTS = "all-facts"
"""The arm that a case with private context has too."""
WITHOUT, BASELINE = "without-", "baseline-"
"""These begin the names of the arms that drop a seat, and of those that run another spec."""

_FORMATTED_NUMBER = re.compile(
    r"[-−]?\d+(?:(?:[.\s]\d{3})*,\d+|(?:\s\d{3})+(?:\.\d+)?|．\d+)|\(\d[\d,]*(?:\.\d+)?\)|\d[\d.,]*-"
)
"""A number as some spreadsheets show it: `12,5`, `1 200`, `(0.25)` or `0.25-`."""


class Arms(Work):
    """The runs of each case: the council, a blind vote, any baselines, and the council less each seat."""

    def __init__(self, council: Work, ablate: bool, baselines: Sequence[Spec]) -> None:
        super().__init__(**vars(council))
        for each in (self.spec, *baselines):
            if not any(round_.ballot and kind_named(round_.ballot).picks for round_ in each.rounds):
                raise UsageError(
                    f"{each.name} takes no vote, so it has no answer to mark",
                    "give a round `ballot: vote`, in a spec that extends it if need be",
                )
        if len({each.name for each in baselines}) < len(baselines):
            raise UsageError("two baselines have the same name", "give each spec its own `name`")
        self._ablate = ablate
        self._vote = compile_spec(
            load_spec(builtin_path("specs", "baselines", "vote.yaml")), None, model=HOST, cwd=self.shaping.cwd
        )
        self._baselines = {each.name: self._baseline(each) for each in baselines}

    def _baseline(self, spec: Spec) -> Work:
        """Another spec gets the council's material and default models, and keeps its own seats and rounds."""
        given, researches = self.shaping, any(round_.lookups for round_ in spec.rounds)
        flags = (flag.removeprefix("default=") for flag in given.model)
        shared = PlanOptions(
            model=[flag for flag in flags if "=" not in flag.partition(":")[0]],
            set={name: value for name, value in (given.set or {}).items() if name in spec.inputs},
            seed=given.seed,
            language=given.language,
            max_output_tokens=given.max_output_tokens,
            reasoning=given.reasoning,
            cwd=given.cwd,
            withhold=given.withhold,
            library=given.library if researches else (),
            tool=given.tool if researches else (),
        )
        return Work(spec, shared, self.setup, self.folder, self.context)

    def jobs(self, case: Case) -> Iterator[Job]:
        home, plan = self.folder.case_dir(case.id), self.plan(case)

        def job(arm: str, plan: Plan) -> Job:
            return Job(home / safe_name(arm), plan, self.setup, arm)

        yield job(COUNCIL, plan)
        council = state_of(home / COUNCIL)
        yield job(VOTE, self._blind_vote(plan, council, state_of(home / VOTE)))
        if case.private_context:
            yield job(ALL_FACTS, self._all_facts(plan))
        for name, rival in self._baselines.items():
            known = {input_.casefold() for input_ in rival.spec.inputs}
            inputs = {key: value for key, value in case.inputs.items() if key.casefold() in known}
            other = rival.plan(replace(case, inputs=inputs, options=tuple(plan.options)))
            yield job(BASELINE + name, _markable(other))
        if self._ablate:
            recorded = {message.key: message for message in council.messages.values()} if council else {}
            setup = replace(self.setup, recorded=recorded)
            # The stored council is the one to take a seat from, since an upgrade may have reworded it.
            whole = replace(council.plan, budget=plan.budget) if council else plan
            for seat in whole.seats:
                if smaller := _without(whole, seat.id):
                    borrowed = _blind_turns(smaller).difference(council.failed if council else ())
                    yield replace(job(WITHOUT + seat.id, smaller), setup=setup, borrowed=borrowed)

    def plan(self, case: Case) -> Plan:
        """The council's plan, with the options in an order of the case's own, which every arm shares."""
        plan = super().plan(case)
        if plan.options == "auto":
            raise UsageError("the case has no options", "give it options, or give --option for each")
        return _markable(shuffled(plan, case))

    def _all_facts(self, plan: Plan) -> Plan:
        """The one call, with what every seat knows in private added to the shared context."""
        vote = self._blind_vote(plan, None, None)
        member = replace(vote.seats[0], persona=replace(vote.seats[0].persona, context=()))
        return replace(
            vote,
            context=tuple(dict.fromkeys(plan.documents)),
            seats=(member,),
            unrolled=unroll([vote.rounds[0].round], [member.id]),
        )

    def _blind_vote(self, plan: Plan, council: State | None, earlier: State | None) -> Plan:
        """A neutral voter for each call of the council, with that call's model and private evidence."""
        taken = [turn for turn in plan.turns.values() if not is_host(turn)]
        for skipped in council.skipped if council else ():
            # A vote that was seated while the council stood failed knows only the skips until then.
            if not earlier or len(taken) > len(earlier.plan.seats):
                taken = [turn for turn in taken if turn.step.id != skipped]
        member = self._vote.seats[0].persona
        seats = tuple(
            Seat(
                replace(
                    member,
                    id=f"member-{number}",
                    name=f"Member {number}",
                    context=plan.seat[turn.persona].persona.context if turn.step.by_seats else (),
                ),
                tuple(replace(model, session="fresh") for model in turn.models),
            )
            for number, turn in enumerate(taken, 1)
        )
        like = first_vote(plan).round
        round_ = replace(
            self._vote.rounds[0].round,
            words=like.words,
            ballot=like.ballot,
            ballot_settings=like.ballot_settings,
        )
        return replace(
            self._vote,
            seats=seats,
            # The first release's blind votes waited for a host to sum them up.
            chair_prompt=earlier.plan.chair_prompt if earlier else None,
            unrolled=unroll([round_], [seat.id for seat in seats]),
            **{name: getattr(plan, name) for name in _CARRIED},
        )


_CARRIED = ("topic", "original_ask", "context", "inputs", "options", "language", "seed", "project")
"""What the blind vote takes from the council. Not the budget: a vote reserves all its calls at once."""


def shuffled(plan: Plan, case: Case) -> Plan:
    """The plan with its options in an order of the case's own. A case that cannot be marked is refused."""
    expected(case, plan)

    def place(option: str) -> bytes:
        return hashlib.sha256(f"{plan.seed}\0{case.id}\0{option}".encode()).digest()

    return replace(plan, options=tuple(sorted(plan.options, key=place)))


def require_expect(cases: Cases) -> None:
    """Refuse a file whose right answers seem to stand under another name."""
    if cases.ignored and not any(case.expect for case in cases.cases):
        raise UsageError(
            f"no case of {cases.path} has expect; the fields found are {', '.join(cases.columns.found)}",
            cases.columns.advice("expect", cases.columns.found.keys() - {"expect"}),
        )


def expected(case: Case, plan: Plan) -> str:
    """A case's right answer. Where the seats choose from options, it is spelt as the option is."""
    step = first_vote(plan)
    if not case.expect:
        raise UsageError("the case has no expect", "give it the right answer")
    if not step.kind.needs_options:
        if _FORMATTED_NUMBER.fullmatch(case.expect) and written_number(case.expect) is None:
            # Compared as text, it would make every arm's right answer wrong.
            raise UsageError(
                f"expect {case.expect!r} may be a number, but would not be compared as one",
                "write it like -1234.5 or, if it is text, put 'quotation marks' around it",
            )
        if is_right(case.expect, case.expect, plan, plan):
            return case.expect
        raise UsageError(
            f"expect {case.expect!r} is no answer for `ballot: {step.round.ballot}`",
            "write it as a seat would",
        )
    if match := next(
        (option for option in plan.options if option.casefold() == case.expect.casefold()), None
    ):
        return match
    options = ", ".join(sorted(plan.options))
    raise UsageError(f"expect {case.expect!r} is not an option", f"choose from {options}")


def is_right(choice: str, expect: str, council: Plan, arm: Plan) -> bool:
    """Mark a choice by the council's ballot or, if the arm takes another kind of ballot, by either."""
    rules = {step.round.ballot: step for step in (first_vote(arm), first_vote(council))}.values()
    return any(
        isinstance(s.kind, Ballot) and s.kind.is_right(choice, expect, s.ballot_settings) for s in rules
    )


def first_vote(plan: Plan) -> Step:
    """The first round that takes the kind of ballot on which the council decides."""
    votes = plan.deciding(plan.rounds)
    return next(step for step in votes if step.round.ballot == votes[-1].round.ballot)


def _markable(plan: Plan) -> Plan:
    """The plan without its judge and checker, who change no choice.

    One that would wait for a host is refused.
    """
    if any(is_host(turn) for turn in plan.turns.values() if turn.step.by_seats):
        raise UsageError(f"{plan.name} waits for a host's turns", "give that seat a model: -m PERSONA=MODEL")
    return replace(plan, judge=(), checker=())


def _without(plan: Plan, seat_id: str) -> Plan | None:
    """The council less one seat, and less the rounds in which it spoke alone. `None` if it cannot answer."""
    steps: list[Step] = []
    stand_ins: dict[str, tuple[str, ...]] = {}
    for step in plan.unrolled:
        after = tuple(dict.fromkeys(a for parent in step.after for a in stand_ins.get(parent, (parent,))))
        if speakers := tuple(speaker for speaker in step.speakers if speaker != seat_id):
            steps.append(replace(step, speakers=speakers, after=after))
        else:
            stand_ins[step.id] = after
    if first_vote(plan).subject not in {step.subject for step in steps}:
        return None
    kept = {step.round.id for step in steps}
    return replace(
        plan,
        seats=tuple(seat for seat in plan.seats if seat.id != seat_id),
        unrolled=tuple(replace(step, round=_seeing_only(step.round, kept)) for step in steps),
    )


def _seeing_only(round_: Round, kept: Container[str]) -> Round:
    if isinstance(round_.sees, str):
        return round_
    return replace(round_, sees=tuple(name for name in round_.sees if name in kept))


def _blind_turns(plan: Plan) -> frozenset[str]:
    """The turns that see no message, and so do not change when another seat leaves."""
    blind = (s for s in plan.unrolled if s.round.order == "parallel" and not (s.after and s.round.sees))
    return frozenset(turn.id for step in blind for turn in plan.turns_of(step))
