"""Choosing a council's chair: each candidate chairs the same seats' answers, and the results are graded.

`tune --chair` compares chairs on the cases that are graded for them all, and every pair of chairs shares the
0.05. A case in which a seat failed under one chair and answered under another is left out until the command
is run again. With no rubric or `expect`, each chair meets each other. A seat's turn that follows one of the
chair's is bought for each chair.
"""

import dataclasses
import json
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from council_flow.batch.cases import Case
from council_flow.batch.driver import Driver
from council_flow.batch.folder import safe_name, state_of
from council_flow.batch.jobs import Job, Work
from council_flow.batch.results import RESULTS, Json, replacing
from council_flow.batch.session import BatchOptions
from council_flow.batch.tries import best_try, tries_of
from council_flow.errors import LimitError, UsageError, option_name
from council_flow.evaluation.arms import markable, takes_a_vote
from council_flow.evaluation.expect import shuffled
from council_flow.evaluation.graded import Graded, GradedCase, model_grader_for
from council_flow.evaluation.graders import Matching
from council_flow.evaluation.kinds import cases_to_grade, only_picks_options
from council_flow.evaluation.marking import final_choice
from council_flow.evaluation.model_graders import model_named
from council_flow.evaluation.open_arms import gradable
from council_flow.evaluation.open_session import GradedBatch
from council_flow.evaluation.scores import arm_figures, paired_figures
from council_flow.files import write_atomic
from council_flow.journal.state import State
from council_flow.plan.assign_models import split_model_flag
from council_flow.plan.change_models import with_limits
from council_flow.plan.records import Plan
from council_flow.records.messages import Message
from council_flow.records.spec import CHAIR, Model, Spec
from council_flow.tuning.ballots import MOST_CANDIDATES
from council_flow.tuning.chair_summary import chair_page
from council_flow.tuning.session import PAGE, REPORT

_PREFIX = "chair-"
"""Begins the name of each candidate's arm, and of its run's folder."""


class Chairs(Work):
    """The runs of each case: the council under each candidate, taking over the replies of the others."""

    def __init__(self, work: Work, names: Sequence[str], is_choice: bool) -> None:
        """Take over the council's work. `is_choice` says that its answer is matched with `expect`."""
        super().__init__(**vars(work))
        self._names, self._is_choice = names, is_choice

    @cached_property
    def _models(self) -> dict[str, Model]:
        return {name: model_named(self, name, "chair") for name in self._names}

    def plan(self, case: Case) -> Plan:
        """Plan the council under the first candidate. Refuse one whose chair has nothing to do."""
        plan = self._under(super().plan(case), self._names[0])
        plan = markable(plan) if self._is_choice else gradable(plan)
        if not any(turn.persona == CHAIR for turn in plan.turns.values()):
            raise UsageError(f"{plan.name} has no chair to choose", "give a council such as fuse")
        if not self._is_choice:
            return plan
        if plan.options == "auto":
            raise UsageError(
                "the case has no options", f"give it options, or give {option_name('option')} for each"
            )
        return shuffled(plan, case)

    def jobs(self, case: Case) -> Iterator[Job]:
        """Yield a run for each candidate. Each may reuse every reply that the case has stored by then."""
        home, plan = self.folder.case_dir(case.id), self.plan(case)
        recorded: dict[str, Message] = {}
        closed: set[Path] = set()
        for place, name in enumerate(self._names):
            for path in sorted(set(home.glob(f"{_PREFIX}*")) - closed):
                state = state_of(path)
                if state:
                    recorded |= _reusable(state)
                    if state.is_closed:  # It will not change, and so is not read again.
                        closed.add(path)
            setup = dataclasses.replace(self.setup, recorded=dict(recorded))
            borrowed = _before_the_chair(plan) if place else frozenset()
            yield Job(self._run_dir(case, name), self._under(plan, name), setup, _PREFIX + name, borrowed)

    def heard_the_same(self, case: Case) -> bool:
        """Tell whether every candidate's run has the same answers from the seats."""
        heard = []
        for name in self._names:
            tries = tries_of(self._run_dir(case, name))
            if not tries:
                return False
            state = tries[best_try(tries)]
            answered = _before_the_chair(state.plan) & state.messages.keys()
            heard.append({turn_id: state.messages[turn_id].text for turn_id in answered})
        return all(answers == heard[0] for answers in heard)

    def _run_dir(self, case: Case, name: str) -> Path:
        return self.folder.case_dir(case.id) / f"{_PREFIX}{safe_name(name)}"

    def _under(self, plan: Plan, name: str) -> Plan:
        """Return the plan with a candidate in the chair, under the limits that the flags give every model."""
        seated = plan.with_chains({CHAIR: (self._models[name],)})
        return with_limits(seated, self.plan_options.max_output_tokens, self.plan_options.reasoning)


def _reusable(state: State) -> dict[str, Message]:
    """Collect a run's replies by the key of their request, less spoiled ballots that it may ask for again."""
    messages = state.messages.values()
    return {said.key: said for said in messages if not said.answer.spoiled or said.round in state.closed}


def _before_the_chair(plan: Plan) -> frozenset[str]:
    """Find the seats' turns that follow no turn of the chair, and so are the same under every candidate."""
    chaired = {step.id for step in plan.steps if CHAIR in step.speakers}
    turn_ids: set[str] = set()
    for step in plan.rounds:
        is_spoken_to = step.id in chaired and step.round.order == "sequential"
        if not is_spoken_to and chaired.isdisjoint(plan.ancestors(step)):
            turn_ids.update(turn.id for turn in plan.turns_of(step) if turn.persona != CHAIR)
    return frozenset(turn_ids)


def _refuse_a_fixed_chair(model_flags: Sequence[str]) -> None:
    """Raise `UsageError` if a `--model` flag names the chair, since each candidate would replace it."""
    for flag in model_flags:
        name, model = split_model_flag(flag)
        if name == CHAIR:
            raise UsageError(
                f"{option_name('model')} gives the chair {model!r}, but the chair is what is being chosen",
                f"drop {flag!r}, and give that model with {option_name('chair')} to try it too",
            )


class ChairTuning(GradedBatch):
    """Candidates for one council's chair, over cases that are graded as `eval` grades them."""

    kind = "tune"

    def __init__(self, spec: Spec, given: BatchOptions, chairs: Sequence[str], grader: str | None) -> None:
        """Set up the batch. Raise `UsageError` for too few or too many candidates, or a missing grader."""
        self._names = list(dict.fromkeys(chairs))
        if len(self._names) < 2:
            raise UsageError(
                "tune needs two or more different chairs to choose from",
                f"give {option_name('chair')} once for each",
            )
        if len(self._names) > MOST_CANDIDATES:
            raise LimitError(
                f"{len(self._names)} chairs are past the limit of {MOST_CANDIDATES}", "leave some out"
            )
        _refuse_a_fixed_chair(given.plan_options.model)
        cases = cases_to_grade(spec, given, grader)
        super().__init__(spec, given, cases)
        if grader and not only_picks_options(spec, given, cases):
            self._chairs = Chairs(self.work, self._names, is_choice=False)
            self.work = Graded(self._chairs, model_grader_for(self._chairs, cases, grader))
        elif takes_a_vote(spec):
            self._chairs = Chairs(self.work, self._names, is_choice=True)
            self.work = Graded(self._chairs, Matching(), final_choice)
        else:
            raise UsageError(
                f"{spec.name} takes no vote, so only a model can grade its answers",
                f"name one with {option_name('grader')}",
            )

    def _write_results(self, driver: Driver) -> Json:
        """Write the results file, `tune.json` and `tune.html`, and return the report."""
        summary, graded = self.work.results(self.cases.cases, driver)
        with replacing(self.folder.path / RESULTS) as lines:
            for case in graded:
                lines.write(json.dumps(case.to_json()) + "\n")
        # A tuning's `spec` is the file that it wrote, and this one writes none.
        report = {**summary, "spec": None, "council": summary["spec"], **self._choose(graded)}
        write_atomic(self.folder.path / REPORT, json.dumps(report, indent=2) + "\n")
        write_atomic(self.folder.path / PAGE, chair_page(report))
        return report

    def _choose(self, graded: Sequence[GradedCase]) -> Json:
        """Recommend the chair with the highest mean score, or the cheapest of several that have it.

        A case counts only if every chair heard the same answers and has a grade, since a failed call is no
        chair's fault. A reply that cannot be read is, and has the lowest grade.
        """
        cases = [case.arms for case in graded]
        whole = []
        for case in graded:
            is_graded = all(scored.score is not None for scored in case.arms.values())
            if is_graded and self._chairs.heard_the_same(case.case):
                whole.append(case.arms)
        chairs = []
        for name in self._names if cases else ():
            figures = arm_figures([case[_PREFIX + name] for case in cases])
            compared = arm_figures([case[_PREFIX + name] for case in whole])
            chairs.append({"chair": name, **figures, **{key: compared[key] for key in ("score", "interval")}})
        choice: Json = {"marked": len(cases), "compared": len(whole), "chairs": chairs}
        if not whole:
            return {**choice, "recommended": None, "differences": []}
        chairs.sort(key=_rank)
        best, *others = (chair["chair"] for chair in chairs)
        # The best was picked after the fact, so every pair shares the allowance for false alarms.
        pairs = math.comb(len(chairs), 2)
        differences = []
        for other in others:
            difference = paired_figures(whole, _PREFIX + best, _PREFIX + other, pairs) or {}
            differences.append({"against": other, **difference})
        return {**choice, "recommended": {"chair": best}, "differences": differences}


def _rank(chair: Json) -> tuple[float, float, str]:
    """Order chairs by score and then by cost. One whose cost is unknown is not taken for free."""
    usd = math.inf if chair["usd"] is None else chair["usd"]
    return -round(chair["score"], 9), usd, chair["chair"]
